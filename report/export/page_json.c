#include <inttypes.h>

#include "lib/base/escape.h"
#include "report/common/labels.h"
#include "report/common/scope.h"
#include "report/export/page_data.h"
#include "report/load/label_sets.h"
#include "report/load/targets.h"
#include "report/views/views.h"

static struct error *put_name(struct web_page *page, FILE *out, const char *name)
{
	TRY_ALLOC(name = visible_copy(&page->flame.strings, or_empty(name)));
	put_json(out, name);
	return NULL;
}

/* Starts the object at an index of a list, with its name. */
static struct error *begin_named(struct web_page *page, FILE *out, size_t index, const char *name)
{
	fprintf(out, "%s{\"name\":", json_comma(index));
	return put_name(page, out, name);
}

static struct error *write_recording(struct web_page *page, FILE *out, struct report report,
				     size_t side)
{
	const struct profile *profile = report.profile;
	uint64_t duration = 0;
	profile_for_each(run, &profile->runs)
		duration += run->duration;
	struct text title DEINIT(text_deinit) = {0};
	add_profile_title(profile, &title);
	TRY(begin_named(page, out, side, text_string(&title)));
	/*
	 * Selects again, because the page adds off-CPU time to the clock and --info keeps it apart.
	 */
	struct selection_options selected = *report.selection->options;
	selected.needed = info_keys(profile);
	selected.merged &= ~(unsigned)BY_FREQUENCY;
	selected.needs_squares = false;
	/* The event of self time, which is the last, was not recorded. */
	struct profile recorded = *profile;
	recorded.events.count -= selected.self_time_event != 0;
	selected.self_time_event = 0;
	struct selection selection DEINIT(selection_deinit) = {0};
	TRY(selection_make(&recorded, &selected, &selection));
	struct report described DEINIT(report_deinit) = {0};
	TRY(report_init(&described, report.options, &selection));
	fprintf(out, ",\"duration\":%" PRIu64 ",\"info\":", duration);

	char *info CLEANUP(free) = NULL;
	size_t length;
	TRY_ALLOC(described.out = open_memstream(&info, &length));
	struct error *error = view_info(&described);
	TRY(error_first(error, fclose(described.out) ? error_no_memory() : NULL));
	put_json(out, info);
	fputc('}', out);
	return NULL;
}

static struct error *write_names(struct web_page *page, FILE *out)
{
	static const char *const unit_names[] = {"events", "clock", "wall", "calls"};
	static const char *const role_names[] = {"app", "image", "function"};
	fputs(",\n\"events\":[", out);
	for (size_t i = 0; i < page->events.count; i++) {
		TRY(begin_named(page, out, i, page->events.items[i].name));
		if (page->events.items[i].measure) {
			fputs(",\"measure\":", out);
			put_json(out, page->events.items[i].measure);
		}
		fprintf(out, ",\"unit\":\"%s\"}", unit_names[page->events.items[i].unit]);
	}
	fputs("],\n\"places\":[", out);
	for (uint32_t i = 0; i < page->flame.locations.count; i++) {
		const struct flame_location_key *location = flame_location_at(&page->flame, i);
		TRY(begin_named(page, out, i, location->name));
		fprintf(out, ",\"kind\":\"%s\"}", flame_kind_names[location->kind]);
	}
	fputs("],\n\"functions\":[", out);
	for (size_t i = 0; i < page->flame.functions.count; i++) {
		const struct flame_frame_key *function = table_at(&page->flame.functions, i);
		TRY(begin_named(page, out, i, function->name));
		fprintf(out, ",\"place\":%" PRIu32 ",\"role\":\"%s\"}", function->location,
			role_names[function->role]);
	}
	fputs("],\n\"lines\":[", out);
	for (size_t i = 0; i < page->lines.count; i++) {
		const struct line_key *line = table_at(&page->lines, i);
		TRY(begin_named(page, out, i, line->file));
		fprintf(out, ",\"line\":%" PRId32 ",\"func\":%" PRIu32 "}", line->line,
			line->function);
	}
	fputs("],\n\"processes\":[", out);
	for (size_t i = 0; i < page->processes.count; i++) {
		const struct process_key *process = table_at(&page->processes, i);
		TRY(begin_named(page, out, i, process->name));
		fprintf(out, ",\"pid\":%" PRId64 "}", process->pid);
	}
	fputc(']', out);
	return NULL;
}

static struct error *write_contexts(struct web_page *page, FILE *out)
{
	const struct profile *profile = page->reports[0]->profile;
	fputs(",\n\"threads\":[", out);
	for (size_t i = 0; i < page->threads.count; i++) {
		const struct page_thread *thread = table_at(&page->threads, i);
		TRY(begin_named(page, out, i, profile->tasks.items[thread->task].comm));
		fprintf(out, ",\"tid\":%" PRId32 ",\"process\":%" PRIu32 "}", thread->key.tid,
			thread->key.process);
	}
	fputs("],\n\"labelSets\":[", out);
	for (size_t i = 0; i < page->label_sets.count; i++) {
		size_t written = 0;
		fprintf(out, "%s[", json_comma(i));
		label_set_for_each(label, profile, *(row_id *)table_at(&page->label_sets, i)) {
			TRY(begin_named(page, out, written++, label->key));
			fputs(",\"value\":", out);
			TRY(put_name(page, out, label->value));
			fputc('}', out);
		}
		fputc(']', out);
	}
	fputs("],\n\"sites\":[", out);
	for (size_t i = 0; i < page->sites.count; i++) {
		const struct page_site *site = table_at(&page->sites, i);
		TRY(begin_named(page, out, i, site->function));
		fputs(",\"caller\":", out);
		TRY(put_name(page, out, site->caller));
		fputc('}', out);
	}
	fputs("],\n\"texts\":[", out);
	for (size_t i = 0; i < page->texts.count; i++) {
		fputs(json_comma(i), out);
		put_json(out, *(const char **)table_at(&page->texts, i));
	}
	fputc(']', out);
	return NULL;
}

/* In the order of a walk, by which the script numbers them, so that a subtree is a range. */
static struct error *write_nodes(const struct web_page *page, FILE *out, uint32_t *numbers)
{
	const struct call_tree *tree = &page->flame.tree;
	id_list order CLEANUP_VECTOR = {0};
	for (struct call_walk walk = {0}; call_tree_step(tree, &walk);) {
		if (walk.leaving)
			continue;
		TRY(vector_push(&order, walk.node));
		numbers[walk.node] = (uint32_t)order.count;
	}
	fputs(",\n\"nodes\":{\"depth\":[0", out);
	vector_for_each(node, &order)
		fprintf(out, ",%" PRIu32, call_node_at(tree, *node)->depth + 1);
	fputs("],\n\"func\":[-1", out);
	vector_for_each(node, &order)
		fprintf(out, ",%" PRIu32, call_node_at(tree, *node)->key.function);
	fputs("]}", out);
	return NULL;
}

/* There may be 20 million of these, for which fprintf takes seconds. */
static void put_integer(FILE *out, uint64_t number)
{
	char digits[20];
	size_t length = 0;
	do
		digits[length++] = (char)('0' + number % 10);
	while (number /= 10);
	while (length)
		putc_unlocked(digits[--length], out);
}

/* A list for each field, as that packs far smaller than a list of rows. */
static void write_rows(const struct web_page *page, FILE *out, const uint32_t *numbers)
{
	static const char *const names[] = {"side",  "event", "thread", "labels",
					    "node",  "line",  "site",   "state",
					    "flags", "count", "weight", "longest"};
	fputs(",\n\"rows\":{\"time\":[", out);
	int64_t before = 0;
	vector_for_each(row, &page->rows) {
		int64_t ticks = (int64_t)((row->key.time - page->time.start) / page->time.tick);
		if (row != page->rows.items)
			putc_unlocked(',', out);
		if (ticks < before)
			putc_unlocked('-', out);
		put_integer(out, (uint64_t)llabs(ticks - before));
		before = ticks;
	}
	for (size_t field = 0; field < ARRAY_LENGTH(names); field++) {
		fprintf(out, "],\n\"%s\":[", names[field]);
		vector_for_each(row, &page->rows) {
			const uint32_t *fields = row->key.fields;
			uint64_t amounts[] = {row->count, row->weight,
					      fields[ROW_FLAGS] & ROW_IS_INTERVAL ? 0
										  : row->longest};
			if (row != page->rows.items)
				putc_unlocked(',', out);
			put_integer(out, field == ROW_NODE    ? numbers[fields[field]]
					 : field < ROW_FIELDS ? fields[field]
							      : amounts[field - ROW_FIELDS]);
		}
	}
	fputs("]}", out);
}

static void write_list(FILE *out, const char *name, const id_list *list)
{
	fprintf(out, ",\"%s\":[", name);
	for (size_t i = 0; i < list->count; i++)
		fprintf(out, "%s%" PRIu32, json_comma(i), list->items[i]);
	fputc(']', out);
}

/* The noise test runs only in C, so the page gets its verdicts. */
static struct error *write_marks(const struct web_page *page, FILE *out, const uint32_t *numbers,
				 size_t event)
{
	static const char *const names[][2] = {[PER_FUNCTION] = {"functionSelf", "functionTotal"},
					       [PER_LOCATION] = {"placeSelf", "placeTotal"}};
	fprintf(out, "%s{\"pace\":%.6g,\"whole\":%s", json_comma(event),
		flame_diff_pace(&page->diff, event),
		flame_diff_at(&page->diff, 0, event)->is_marked ? "true" : "false");
	id_list nodes CLEANUP_VECTOR = {0};
	for (uint32_t node = 1; node < page->flame.tree.nodes.rows.count; node++) {
		if (flame_diff_at(&page->diff, node, event)->is_marked)
			TRY(vector_push(&nodes, numbers[node]));
	}
	write_list(out, "nodes", &nodes);
	for (enum flame_grouping by = PER_FUNCTION; by <= PER_LOCATION; by++) {
		id_list own CLEANUP_VECTOR = {0}, total CLEANUP_VECTOR = {0};
		TRY(flame_diff_mark_groups(&page->diff, event, by, &own, &total));
		write_list(out, names[by][0], &own);
		write_list(out, names[by][1], &total);
	}
	fputc('}', out);
	return NULL;
}

struct error *page_write_json(struct web_page *page, FILE *out)
{
	fputs("{\"recordings\":[", out);
	for (size_t side = 0; side < (page->reports[NEW] ? SIDES : 1); side++)
		TRY(write_recording(page, out, *page->reports[side], side));
	fprintf(out,
		"],\n\"isFlat\":%s,\"time\":{\"start\":%" PRIu64 ",\"end\":%" PRIu64
		",\"step\":%" PRIu64 ",\"tick\":%" PRIu64 "}",
		page->flame.is_flat ? "true" : "false", page->time.start, page->time.end,
		page->time.step, page->time.tick);
	/* Before the names, as it may add threads. */
	fputs(",\n\"calls\":[", out);
	if (!page->diff.tests.count)
		TRY(page_write_calls(page, out));
	fputs("],\n\"origins\":[", out);
	if (!page->diff.tests.count)
		TRY(page_write_origins(page, out));
	fputc(']', out);
	TRY(error_first(text_check(&page->scope), text_check(&page->warnings)));
	fputs(",\n\"scope\":", out);
	put_json_lines(out, &page->scope);
	fputs(",\n\"warnings\":", out);
	put_json_lines(out, &page->warnings);
	TRY(write_names(page, out));
	TRY(write_contexts(page, out));
	uint32_t *numbers CLEANUP(free) =
		calloc(page->flame.tree.nodes.rows.count + (size_t)1, sizeof(*numbers));
	TRY_ALLOC(numbers);
	TRY(write_nodes(page, out, numbers));
	write_rows(page, out, numbers);
	fputs(",\n\"marks\":[", out);
	for (size_t event = 0; event < page->diff.tests.count; event++)
		TRY(write_marks(page, out, numbers, event));
	fputs("]}\n", out);
	return NULL;
}
