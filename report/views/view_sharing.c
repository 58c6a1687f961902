/* --sharing: the cache lines that CPUs fight over, with who touches which part of each. */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/cli/cli.h"
#include "report/aggregate/shared_lines.h"
#include "report/common/labels.h"
#include "report/common/latency.h"
#include "report/print/grid.h"
#include "report/print/report_rows.h"
#include "report/views/views.h"

enum {
	MAX_LISTED = 4
};

static const struct {
	const char *word, *sentence;
} verdicts[] = {
	[SHARING_UNKNOWN] = {"unknown", "only one thread or CPU was sampled on it"},
	[SHARING_FALSE] = {"false", "FALSE SHARING: they use different bytes, so give each its "
				    "own 64-byte line"},
	[SHARING_TRUE] = {"true",
			  "TRUE SHARING: they use the same bytes, so padding will not help"},
	[SHARING_BOTH] = {"both", "FALSE AND TRUE SHARING: some bytes are shared, and others only "
				  "lie beside them"},
	[SHARING_PROBABLY_FALSE] = {"probably false",
				    "probably false sharing: they read different bytes, but the "
				    "writes were not sampled"},
	[SHARING_PROBABLY_TRUE] =
		{"probably true", "probably true sharing: they read the same bytes, but the writes "
				  "were not sampled"},
};

static const struct task *task_of(const struct report *report, const struct line_use *use)
{
	return &report->profile->tasks.items[use->key.task];
}

static const struct frame *frame_of(const struct report *report, const struct line_use *use)
{
	return &report->profile->frames.items[use->key.frame];
}

static double share_of(const struct shared_lines *shared, const struct shared_line *line)
{
	uint64_t part = shared->is_inferred ? line->counts.timed.weight : line->counts.contended;
	uint64_t whole = shared->is_inferred ? shared->total.timed.weight : shared->total.contended;
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Gives "0-3,6", of the CPUs or else the threads. NULL if out of memory. */
static const char *list_ids(struct report *report, const struct line_use *use,
			    const struct line_use *end, bool of_cpus)
{
	int_list ids CLEANUP_VECTOR = {0};
	for (; use < end; use++) {
		int id = of_cpus ? use->key.cpu : task_of(report, use)->tid;
		struct error *error CLEANUP(error_free) = id < 0 ? NULL : vector_push(&ids, id);
		if (error)
			return NULL;
	}
	vector_sort(&ids, compare_ints);
	struct text text DEINIT(text_deinit) = {0};
	size_t listed = 0, unlisted = 0;
	for (size_t first = 0, last = 0; first < ids.count; first = ++last) {
		while (last + 1 < ids.count &&
		       ids.items[last + 1] - ids.items[last] <= (of_cpus ? 1 : 0))
			last++;
		if (listed++ >= MAX_LISTED)
			unlisted += (size_t)(ids.items[last] - ids.items[first]) + 1;
		else if (ids.items[last] == ids.items[first])
			text_add(&text, "%s%d", first ? "," : "", ids.items[first]);
		else
			text_add(&text, "%s%d-%d", first ? "," : "", ids.items[first],
				 ids.items[last]);
	}
	if (unlisted)
		text_add(&text, " +%zu", unlisted);
	return text.failed ? NULL : pool_intern(&report->strings, text.length ? text.data : "-");
}

static const char *describe_code(struct report *report, const struct frame *frame)
{
	const struct symbol *symbol = &report->profile->symbols.items[frame->symbol];
	const char *name = symbol_label(report, frame->image, frame->symbol);
	const char *file = file_label(report, frame->file);
	const char *place =
		name && symbol->named
			? pool_format(&report->strings, "%s+0x%" PRIx64, name,
				      frame->address - symbol->address)
			: pool_format(&report->strings, "%s+0x%" PRIx64,
				      image_label(report, frame->image), frame_vma(report, frame));
	return place && file ? pool_format(&report->strings, "%s %s:%d", place, file, frame->line)
			     : place;
}

/* The threads and CPUs that ran one instruction on one offset share a row. */
static void add_row(struct report *report, struct grid *grid, const struct line_use *first,
		    const struct line_use *end)
{
	struct access_counts counts = {0};
	for (const struct line_use *use = first; use < end; use++)
		access_counts_add(&counts, &use->counts);
	grid_add(grid, first->key.offset);
	const uint64_t numbers[] = {counts.contended, counts.loads, counts.stores, counts.locked};
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		grid_add(grid, pool_format(&report->strings, "%" PRIu64, numbers[i]));
	grid_add(grid, format_mean_latency(counts.timed).text);
	grid_add(grid, list_ids(report, first, end, false));
	grid_add(grid, list_ids(report, first, end, true));
	grid_add(grid, first->key.data);
	grid_add(grid, describe_code(report, frame_of(report, first)));
}

static struct error *print_uses(struct report *report, const struct shared_line *line)
{
	static const char *const numbers[] = {"contended", "loads", "stores", "locked", "latency"};
	static const char *const texts[] = {"threads", "CPUs", "data", "code"};
	struct grid grid DEINIT(grid_deinit) = {0};
	grid_add_text_column(&grid, "offset");
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		grid_add_number_column(&grid, numbers[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		grid_add_text_column(&grid, texts[i]);
	for (const struct line_use *first = line->uses, *end = first; first < line->end;
	     first = end) {
		while (end < line->end && !strcmp(end->key.offset, first->key.offset) &&
		       !strcmp(end->key.data, first->key.data) &&
		       !shared_lines_compare_code(report->profile, first, end))
			end++;
		add_row(report, &grid, first, end);
	}
	TRY(grid_measure(&grid));
	for (size_t row = report->options->no_header; row < grid.cells.count / grid.columns;
	     row++) {
		fputs("  ", report->out);
		grid_print_row(&grid, row, report->out);
	}
	return NULL;
}

static struct error *print_line(struct report *report, const struct shared_lines *shared,
				const struct shared_line *line)
{
	struct text title DEINIT(text_deinit) = {0};
	struct table seen DEINIT(table_deinit) = SET_OF(const char *);
	for (const struct line_use *use = line->uses; use < line->end; use++) {
		bool is_new;
		TRY_ALLOC(table_upsert(&seen, &use->key.data, &is_new));
		if (is_new)
			text_add_item(&title, ", ", use->key.data);
	}
	const char *cpus = list_ids(report, line->uses, line->end, true);
	TRY_ALLOC(cpus);
	text_add(&title, " (cacheline:%s): ", line->uses->key.line);
	if (shared->is_inferred)
		text_add(&title, "%.1f%% of the loads' latency", share_of(shared, line));
	else
		text_add(&title, "%s contended sample%s, %.1f%%",
			 group_digits(line->counts.contended).text, plural(line->counts.contended),
			 share_of(shared, line));
	if (*cpus != '-')
		text_add(&title, ", on CPUs %s", cpus);
	TRY(text_check(&title));
	fprintf(report->out, "\n#%td ", line - shared->lines.items + 1);
	put_visible(report->out, title.data);
	fprintf(report->out, "\n  %s\n", verdicts[line->sharing].sentence);
	return print_uses(report, line);
}

static void print_summary(const struct report *report, const struct shared_lines *shared,
			  size_t shown)
{
	const struct access_counts *total = &shared->total;
	fprintf(report->out, "Of %s sampled load%s and %s store%s, ",
		group_digits(total->loads).text, plural(total->loads),
		group_digits(total->stores).text, plural(total->stores));
	if (shared->is_inferred)
		fprintf(report->out,
			"none says whose cache had its line. %s line%s written on one CPU and "
			"missed on another",
			group_digits(shared->lines.count).text,
			shared->lines.count == 1 ? " was" : "s were");
	else
		fprintf(report->out,
			"%s took a line from another core's cache (HITM), in %s line%s",
			group_digits(total->contended).text, group_digits(shared->lines.count).text,
			plural(shared->lines.count));
	if (shown < shared->lines.count)
		fprintf(report->out, "; %zu %s shown (see --top)", shown,
			shown == 1 ? "is" : "are");
	fputs(".\n", report->out);
}

static struct error *write_use(struct report *report, struct row_writer *writer,
			       const struct line_use *use)
{
	const struct frame *frame = frame_of(report, use);
	const struct task *task = task_of(report, use);
	const char *symbol = symbol_label(report, frame->image, frame->symbol);
	TRY_ALLOC(symbol);
	row_writer_text(writer, use->key.data);
	row_writer_number(writer, strtoull(use->key.offset, NULL, 16));
	row_writer_number(writer, use->counts.contended);
	row_writer_number(writer, use->counts.loads);
	row_writer_number(writer, use->counts.stores);
	row_writer_number(writer, use->counts.locked);
	row_writer_decimal(writer, mean_latency(use->counts.timed), 2);
	row_writer_id(writer, task->pid);
	row_writer_id(writer, task->tid);
	row_writer_text(writer, task->comm);
	row_writer_id(writer, use->key.cpu);
	row_writer_text(writer, image_label(report, frame->image));
	row_writer_text(writer, symbol);
	row_writer_hex(writer, frame_vma(report, frame));
	row_writer_text(writer, file_label(report, frame->file));
	row_writer_id(writer, frame->file ? frame->line : NO_NUMBER);
	return NULL;
}

static struct error *write_rows(struct report *report, const struct shared_lines *shared,
				size_t shown)
{
	struct row_writer writer = plain_rows(report->options, report->out);
	row_writer_add_columns(&writer, "rank", "cacheline", "sharing", "line_contended", "percent",
			       "data", "offset", "contended", "loads", "stores", "locked",
			       "mean_latency", "pid", "tid", "comm", "cpu", "image", "symbol",
			       "address", "file", "line");
	report_rows_begin(report, &writer, "sharing");
	for (size_t i = 0; i < shown; i++) {
		const struct shared_line *line = &shared->lines.items[i];
		for (const struct line_use *use = line->uses; use < line->end; use++) {
			row_writer_number(&writer, i + 1);
			row_writer_text(&writer, use->key.line);
			row_writer_text(&writer, verdicts[line->sharing].word);
			row_writer_number(&writer, line->counts.contended);
			row_writer_decimal(&writer, share_of(shared, line), 4);
			TRY(write_use(report, &writer, use));
		}
	}
	report_rows_end(&writer);
	return NULL;
}

struct error *view_sharing(struct report *report)
{
	const struct view_options *options = report->options;
	struct shared_lines shared DEINIT(shared_lines_deinit) = {0};
	TRY(shared_lines_find(report->selection, &shared));
	if (shared.contended_without_line)
		cli_say("warning: there were too many lines to keep, so %s of the %s contended "
			"samples are in none; a line loses only its first few",
			group_digits(shared.contended_without_line).text,
			group_digits(shared.total.contended).text);
	size_t shown = 0;
	while (shown < shared.lines.count && (!options->top || shown < options->top) &&
	       share_of(&shared, &shared.lines.items[shown]) >= options->threshold)
		shown++;
	if (options->format != FORMAT_TEXT)
		return write_rows(report, &shared, shown);
	if (!options->no_header)
		print_summary(report, &shared, shown);
	for (size_t i = 0; i < shown; i++)
		TRY(print_line(report, &shared, &shared.lines.items[i]));
	return NULL;
}
