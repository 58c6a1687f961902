#include <inttypes.h>

#include "lib/base/escape.h"
#include "report/common/labels.h"
#include "report/common/scope.h"
#include "report/export/page_data.h"
#include "report/load/targets.h"
#include "report/views/views.h"

/* Starts the object at an index of a list, with its name. */
static struct error *begin_named(struct web_page *page, FILE *out, size_t index, const char *name)
{
	TRY_ALLOC(name = visible_copy(&page->flame.strings, or_empty(name)));
	fprintf(out, "%s{\"name\":", json_comma(index));
	put_json(out, name);
	return NULL;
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
	struct selection selection DEINIT(selection_deinit) = {0};
	TRY(selection_make(profile, &selected, &selection));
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
	static const char *const unit_names[] = {"events", "clock", "wall"};
	static const char *const role_names[] = {"app", "image", "function"};
	fputs(",\n\"events\":[", out);
	for (size_t i = 0; i < page->events.count; i++) {
		TRY(begin_named(page, out, i, page->events.items[i].name));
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

/* A list for each field, as that packs far smaller than a list of rows. */
static void write_rows(const struct web_page *page, FILE *out, const uint32_t *numbers)
{
	static const char *const names[] = {"side", "event", "process", "bin",    "node",
					    "line", "count", "weight",  "waiting"};
	fputs(",\n\"rows\":{", out);
	for (size_t field = 0; field < ARRAY_LENGTH(names); field++) {
		fprintf(out, "%s\n\"%s\":[", json_comma(field), names[field]);
		for (size_t i = 0; i < page->rows.count; i++) {
			struct page_row row = *(struct page_row *)table_at(&page->rows, i);
			row.key[ROW_NODE] = numbers[row.key[ROW_NODE]];
			uint64_t amounts[] = {row.cell.count, row.cell.weight, row.cell.waiting};
			fprintf(out, "%s%" PRIu64, json_comma(i),
				field < ROW_FIELDS ? row.key[field] : amounts[field - ROW_FIELDS]);
		}
		fputc(']', out);
	}
	fputc('}', out);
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
	for (size_t side = 0; side < SIDES && page->reports[side]; side++)
		TRY(write_recording(page, out, *page->reports[side], side));
	fprintf(out,
		"],\n\"isFlat\":%s,\"time\":{\"start\":%" PRIu64 ",\"end\":%" PRIu64
		",\"step\":%" PRIu64 "}",
		page->flame.is_flat ? "true" : "false", page->first_slice, page->end_slice,
		page->step);
	/* Before the names, as it may add processes. */
	fputs(",\n\"calls\":[", out);
	if (!page->diff.tests.count)
		TRY(page_write_calls(page, out));
	fputc(']', out);
	TRY(error_first(text_check(&page->scope), text_check(&page->warnings)));
	fputs(",\n\"scope\":", out);
	put_json_lines(out, &page->scope);
	fputs(",\n\"warnings\":", out);
	put_json_lines(out, &page->warnings);
	TRY(write_names(page, out));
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
