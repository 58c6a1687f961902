/* --branches: the taken branches that the hardware recorded, by their two ends. */
#include <inttypes.h>
#include <math.h>

#include "lib/cli/cli.h"
#include "lib/symbols/find/binary.h"
#include "report/aggregate/branch_rows.h"
#include "report/common/labels.h"
#include "report/common/quality_warnings.h"
#include "report/print/grid.h"
#include "report/print/report_rows.h"
#include "report/views/views.h"

struct shown_edge {
	struct branch sum;
	const char *ends[2];
	uint64_t rank; /* what it is sorted by */
	double percent;
};

struct branch_view {
	struct report *report;
	VECTOR(struct shown_edge) edges;
	VECTOR(struct branch) totals; /* by event */
	bool has_several_events, has_lines, has_types, has_wrong_paths;
	bool has_names, has_several_images; /* an end with no name goes by its image anyway */
};

static void branch_view_deinit(struct branch_view *view)
{
	vector_free(&view->edges);
	vector_free(&view->totals);
}

static const struct frame *end_of(const struct report *report, const struct shown_edge *edge,
				  int end)
{
	return &report->profile->frames.items[end ? edge->sum.to : edge->sum.from];
}

/* A kernel's addresses are not stored if it hid them, or if the sample was of a guest. */
static bool has_address(const struct report *report, const struct frame *frame)
{
	const struct image *image = &report->profile->images.items[frame->image];
	bool is_foreign = image->mode == MODE_GUEST || image->mode == MODE_HYPERVISOR;
	return frame->image && strcmp(image->name, HIDDEN_KERNEL_NAME) != 0 &&
	       (frame->address || !is_foreign);
}

/* A function and an offset, or failing that an image and an address. NULL if out of memory. */
static const char *name_end(struct report *report, const struct frame *frame)
{
	const struct symbol *symbol = &report->profile->symbols.items[frame->symbol];
	if (!frame->image)
		return OTHER_LABEL_VALUE;
	if (!has_address(report, frame))
		return image_label(report, frame->image);
	if (!symbol->named)
		return pool_format(&report->strings, "%s%s%s+0x%" PRIx64,
				   image_label(report, frame->image), frame->section ? ":" : "",
				   or_empty(frame->section), frame_vma(report, frame));
	const char *name = function_label(report, symbol);
	/* Where the start of generated code is not known, its frames have whole addresses. */
	bool has_start = report->profile->images.items[frame->image].kind != IMAGE_JIT;
	return name ? pool_format(&report->strings, "%s%s0x%" PRIx64, name, has_start ? "+" : "@",
				  frame->address - (has_start ? symbol->address : 0))
		    : NULL;
}

static uint64_t rank_of(const struct branch *sum, enum branch_order order)
{
	return order == BRANCHES_BY_MISPREDICTED ? sum->mispredicted
	       : order == BRANCHES_BY_CYCLES     ? sum->cycles
						 : sum->count;
}

static int compare_edges(const void *left, const void *right, void *is_reversed)
{
	const struct shown_edge *a = left, *b = right;
	int order = COMPARE(b->rank, a->rank);
	order = order ? order : COMPARE(b->sum.count, a->sum.count);
	order = order ? order : strcmp(a->ends[0], b->ends[0]);
	order = order ? order : strcmp(a->ends[1], b->ends[1]);
	order = order ? order : COMPARE(a->sum.from, b->sum.from);
	return a->sum.event != b->sum.event ? COMPARE(a->sum.event, b->sum.event)
	       : *(const bool *)is_reversed ? -order
					    : order;
}

static struct error *add_edge(struct branch_view *view, const struct branch *sum)
{
	struct report *report = view->report;
	enum branch_order order = report->options->branch_order;
	struct shown_edge edge = {*sum, .rank = rank_of(sum, order)};
	uint64_t whole = rank_of(&view->totals.items[sum->event], order);
	edge.percent = whole ? 100 * (double)edge.rank / (double)whole : NAN;
	if ((whole ? edge.percent : 0) < report->options->threshold)
		return NULL;
	const struct shown_edge *first = view->edges.count ? view->edges.items : &edge;
	for (int end = 0; end < 2; end++) {
		const struct frame *frame = end_of(report, &edge, end);
		TRY_ALLOC(edge.ends[end] = name_end(report, frame));
		view->has_lines |= frame->file != 0;
		view->has_names |= report->profile->symbols.items[frame->symbol].named;
		view->has_several_images |= frame->image != end_of(report, first, 0)->image;
	}
	view->has_several_events |= sum->event != first->sum.event;
	view->has_types |= sum->type != NULL;
	view->has_wrong_paths |= sum->wrong_path != 0;
	return vector_push(&view->edges, edge);
}

static struct error *find_edges(struct branch_view *view)
{
	const struct report *report = view->report;
	struct table rows DEINIT(table_deinit) = {0};
	TRY(edge_rows_build(report->selection, &rows));
	TRY(vector_extend_to(&view->totals, report->profile->events.count));
	TRY_ALLOC(view->totals.items);
	for (size_t i = 0; i < rows.count; i++) {
		const struct edge_row *row = table_at(&rows, i);
		branch_add(&view->totals.items[row->sum.event], &row->sum);
	}
	for (size_t i = 0; i < rows.count; i++)
		TRY(add_edge(view, &((const struct edge_row *)table_at(&rows, i))->sum));
	vector_sort_with(&view->edges, compare_edges, &report->options->reverse);
	return NULL;
}

static double mispredicted_percent(const struct branch *sum)
{
	uint64_t known = sum->predicted + sum->mispredicted;
	return known ? 100 * (double)sum->mispredicted / (double)known : NAN;
}

static double mean_cycles(const struct branch *sum)
{
	return sum->timed ? (double)sum->cycles / (double)sum->timed : NAN;
}

static void add_count(struct grid *grid, bool is_known, uint64_t count)
{
	grid_add(grid, is_known ? pool_format(&grid->strings, "%" PRIu64, count) : "-");
}

static void add_decimal(struct grid *grid, double value)
{
	grid_add(grid, isnan(value) ? "-" : pool_format(&grid->strings, "%.1f", value));
}

static void add_end(const struct branch_view *view, struct grid *grid,
		    const struct shown_edge *edge, int end)
{
	struct report *report = view->report;
	const struct frame *frame = end_of(report, edge, end);
	if (report->options->show_addresses)
		grid_add(grid, has_address(report, frame)
				       ? pool_format(&grid->strings, "%08" PRIx64,
						     frame_vma(report, frame))
				       : "-");
	if (view->has_names && view->has_several_images)
		grid_add(grid, frame->image ? image_label(report, frame->image) : "-");
	grid_add(grid, edge->ends[end]);
	if (view->has_lines)
		grid_add(grid, frame->file ? line_label(report, frame->file, frame->line) : "-");
}

static void add_cells(const struct branch_view *view, struct grid *grid,
		      const struct shown_edge *edge)
{
	const struct branch *sum = &edge->sum;
	if (view->has_several_events)
		grid_add(grid, event_label(view->report->selection, sum->event));
	add_count(grid, true, sum->count);
	add_decimal(grid, edge->percent);
	add_count(grid, sum->predicted || sum->mispredicted, sum->mispredicted);
	add_decimal(grid, mispredicted_percent(sum));
	add_decimal(grid, mean_cycles(sum));
	if (view->has_wrong_paths)
		add_count(grid, true, sum->wrong_path);
	if (view->has_types)
		grid_add(grid, sum->type ? sum->type : "-");
	add_end(view, grid, edge, 0);
	add_end(view, grid, edge, 1);
}

static void add_columns(const struct branch_view *view, struct grid *grid)
{
	static const char *const shares[] = {[BRANCHES_BY_COUNT] = "%",
					     [BRANCHES_BY_MISPREDICTED] = "% of misses",
					     [BRANCHES_BY_CYCLES] = "% of cycles"};
	const struct view_options *options = view->report->options;
	if (view->has_several_events)
		grid_add_text_column(grid, "event");
	grid_add_number_column(grid, "count");
	grid_add_number_column(grid, shares[options->branch_order]);
	grid_add_number_column(grid, "mispredicted");
	grid_add_number_column(grid, "miss %");
	grid_add_number_column(grid, "mean cycles");
	if (view->has_wrong_paths)
		grid_add_number_column(grid, "wrong path");
	if (view->has_types)
		grid_add_text_column(grid, "type");
	for (int end = 0; end < 2; end++) {
		if (options->show_addresses)
			grid_add_text_column(grid, "vma");
		if (view->has_names && view->has_several_images)
			grid_add_text_column(grid, "image");
		grid_add_text_column(grid, end ? "to" : "from");
		if (view->has_lines)
			grid_add_text_column(grid, "line");
	}
}

static struct error *print_edges(const struct branch_view *view)
{
	struct grid grid DEINIT(grid_deinit) = {0};
	add_columns(view, &grid);
	vector_for_each(edge, &view->edges)
		add_cells(view, &grid, edge);
	return grid_print(&grid, view->report->options->no_header, view->report->out);
}

static struct error *write_end(struct report *report, struct row_writer *writer,
			       const struct frame *frame)
{
	const struct symbol *symbol = &report->profile->symbols.items[frame->symbol];
	const char *name = frame->symbol ? function_label(report, symbol) : NULL;
	TRY_ALLOC(name || !frame->symbol);
	row_writer_text(writer, image_label(report, frame->image));
	row_writer_text(writer, name);
	if (has_address(report, frame))
		row_writer_hex(writer, frame_vma(report, frame));
	else
		row_writer_text(writer, NULL);
	row_writer_text(writer, file_label(report, frame->file));
	row_writer_number_or_empty(writer, frame->file && frame->line > 0, (uint64_t)frame->line);
	return NULL;
}

static struct error *write_edges(const struct branch_view *view)
{
	struct report *report = view->report;
	struct row_writer writer = plain_rows(report->options, report->out);
	row_writer_add_columns(&writer, "from", "to", "count", "mispredicted", "cycles", "percent",
			       "mispredicted_percent", "mean_cycles", "wrong_path", "type", "event",
			       "from_image", "from_symbol", "from_address", "from_file",
			       "from_line", "to_image", "to_symbol", "to_address", "to_file",
			       "to_line");
	report_rows_begin(report, &writer, "branches");
	vector_for_each(edge, &view->edges) {
		const struct branch *sum = &edge->sum;
		row_writer_text(&writer, edge->ends[0]);
		row_writer_text(&writer, edge->ends[1]);
		row_writer_number(&writer, sum->count);
		row_writer_number_or_empty(&writer, sum->predicted || sum->mispredicted,
					   sum->mispredicted);
		row_writer_number_or_empty(&writer, sum->timed, sum->cycles);
		row_writer_decimal(&writer, edge->percent, 4);
		row_writer_decimal(&writer, mispredicted_percent(sum), 2);
		row_writer_decimal(&writer, mean_cycles(sum), 2);
		row_writer_number(&writer, sum->wrong_path);
		row_writer_text(&writer, sum->type);
		row_writer_text(&writer, event_label(report->selection, sum->event));
		TRY(write_end(report, &writer, end_of(report, edge, 0)));
		TRY(write_end(report, &writer, end_of(report, edge, 1)));
	}
	report_rows_end(&writer);
	return NULL;
}

/* Rows of several runs share an event's column, whatever kinds of branch each recorded. */
static void say_kinds(const struct branch_view *view)
{
	const struct profile *profile = view->report->profile;
	const char *first = NULL, *other = NULL;
	bool has_stacks = false;
	profile_for_each(event, &profile->events) {
		if (!event->branch_kinds ||
		    !spec_wants_event(view->report->selection->options->spec, event))
			continue;
		first = first ? first : event->branch_kinds;
		other = event->branch_kinds == first ? other : event->branch_kinds;
		has_stacks |= strstr(event->branch_kinds, "stack") != NULL;
	}
	if (other)
		cli_say("warning: these recordings kept different kinds of branch ('%s' and '%s'), so "
			"their counts do not compare",
			first, other);
	if (has_stacks)
		cli_say("the records are call stacks, so a count is of the samples that were inside a "
			"call, and not of calls; --tree shows the stacks");
}

static void explain_emptiness(const struct branch_view *view)
{
	const struct report *report = view->report;
	uint64_t records = 0, ranked = 0;
	vector_for_each(total, &view->totals) {
		records += total->count;
		ranked += rank_of(total, report->options->branch_order);
	}
	if (report->profile->branches.count <= 1)
		cli_say("the samples came with no branch records; a virtual machine may accept the "
			"request and give none");
	else if (!records)
		cli_say("no branch matches; filters look at the branch instruction, not its target");
	else if (!ranked)
		cli_say("the records have no %s to sort by",
			report->options->branch_order == BRANCHES_BY_CYCLES ? "cycles"
									    : "mispredictions");
}

struct error *view_branches(struct report *report)
{
	struct branch_view view DEINIT(branch_view_deinit) = {.report = report};
	TRY(find_edges(&view));
	say_kinds(&view);
	quality_warn_of_branches(report->selection);
	explain_emptiness(&view);
	return report->options->format == FORMAT_TEXT ? print_edges(&view) : write_edges(&view);
}
