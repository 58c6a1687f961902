/* --modules: each module and the core kernel, its hottest functions, and whom it ran for. */
#include "lib/base/escape.h"
#include "report/common/labels.h"
#include "report/load/label_sets.h"
#include "report/print/layout.h"
#include "report/print/report_rows.h"
#include "report/views/views.h"

enum row_kind {
	ROW_MODULE,
	ROW_FUNCTION,
	ROW_APP,
	ROW_OUTSIDE,
	ROW_IDLE,
	ROW_RECORDER
};
static const char *const row_kind_names[] = {"module",  "function", "app",
					     "outside", "idle",     "recorder"};

struct module_row {
	struct module_key {
		const char *module;
		const char
			*context; /* of a ROW_APP that stands for interrupts, and for no process */
		uint32_t kind;
		row_id id; /* of the symbol or app */
	} key;
	const char *name;
};

struct module_view {
	struct report *report;
	struct grouping rows;
	struct cell *busy; /* by column */
	VECTOR(struct cell) rest;
	struct row_writer writer;
};

static void module_view_deinit(struct module_view *view)
{
	grouping_deinit(&view->rows);
	free(view->busy);
	vector_free(&view->rest);
}

static struct error *add_to(struct module_view *view, struct module_key key,
			    const struct sample_group *samples, const char *name)
{
	struct module_row *row = grouping_add(&view->rows, &key, samples);
	TRY_ALLOC(row);
	if (!row->name && key.kind == ROW_FUNCTION)
		TRY_ALLOC(name = symbol_label(view->report,
					      group_frame(view->report->profile, samples)->image,
					      key.id));
	row->name = row->name ? row->name : name;
	return NULL;
}

/* NULL in task context, and where the recording does not say. */
static const char *interrupt_of(const struct profile *profile, const struct sample_group *samples)
{
	const char *context = label_set_value(profile, samples->key.labels, CONTEXT_LABEL);
	return same_text(context, TASK_CONTEXT) ? NULL : context;
}

static struct error *add_group(struct module_view *view, const struct sample_group *samples)
{
	const struct report *report = view->report;
	enum cpu_mode mode = group_mode(report->profile, samples);
	const char *module = module_label(report->profile, samples);
	if (mode == MODE_RECORDER)
		return add_to(view, (struct module_key){.module = module, .kind = ROW_RECORDER},
			      samples, NULL);
	if (mode != MODE_IDLE)
		cell_add(&view->busy[samples->key.column], samples->cell);
	if (mode != MODE_KERNEL)
		return add_to(
			view,
			(struct module_key){.module = module,
					    .kind = mode == MODE_IDLE ? ROW_IDLE : ROW_OUTSIDE},
			samples, NULL);
	const struct frame *frame = group_frame(report->profile, samples);
	TRY(add_to(view, (struct module_key){.module = module, .kind = ROW_MODULE}, samples,
		   image_label(report, frame->image)));
	TRY(add_to(view, (struct module_key){module, NULL, ROW_FUNCTION, frame->symbol}, samples,
		   NULL));
	const char *context = interrupt_of(report->profile, samples);
	if (context)
		return add_to(view, (struct module_key){module, context, ROW_APP, 0}, samples,
			      context);
	return add_to(view, (struct module_key){module, NULL, ROW_APP, samples->key.app}, samples,
		      app_label(report, samples->key.app));
}

static const struct module_row *module_of(const struct module_view *view,
					  const struct module_row *row)
{
	bool is_nested = row->key.kind == ROW_FUNCTION || row->key.kind == ROW_APP;
	return is_nested ? table_find(&view->rows.rows,
				      &(struct module_key){.module = row->key.module,
							   .kind = ROW_MODULE})
			 : row;
}

static int compare_rows(const void *left, const void *right, const void *context)
{
	const struct module_view *view = context;
	const struct module_row *a = left, *b = right;
	const struct module_row *first = module_of(view, a), *second = module_of(view, b);
	int order = COMPARE(first->key.kind, second->key.kind);
	int heat = grouping_compare_heat(&view->rows, first, second);
	order = order ? order : view->report->options->reverse ? -heat : heat;
	order = order ? order : strcmp(a->key.module, b->key.module);
	order = order ? order : COMPARE(a->key.kind, b->key.kind);
	order = order ? order : grouping_compare_heat(&view->rows, a, b);
	return order ? order : strcmp(or_empty(a->name), or_empty(b->name));
}

static const struct cell *wholes_of(const struct module_view *view, const struct module_row *row)
{
	if (row->key.kind == ROW_IDLE || row->key.kind == ROW_RECORDER)
		return view->report->totals.items;
	const struct module_row *module = module_of(view, row);
	return module == row || view->report->options->global_percent
		       ? view->busy
		       : grouping_cells(&view->rows, module);
}

static void write_row(struct module_view *view, const struct module_row *row)
{
	struct cell_row cells = grouping_row(&view->rows, row);
	const struct cell *wholes = wholes_of(view, row);
	cell_row_for_each(column, cells) {
		if (!report_rows_counts(view->report, &view->writer, cells.cells, wholes, column))
			continue;
		row_writer_text(&view->writer,
				row->key.context ? "interrupt" : row_kind_names[row->key.kind]);
		row_writer_text(&view->writer, row->key.module);
		row_writer_text(&view->writer, row->name);
	}
}

static void print_row(const struct module_view *view, const struct module_row *row, bool is_first)
{
	FILE *out = view->report->out;
	bool is_nested = module_of(view, row) != row;
	if (is_first && is_nested)
		fputs(row->key.kind == ROW_FUNCTION ? "\thottest functions:\n" : "\tran for:\n",
		      out);
	else if (row->key.kind == ROW_IDLE)
		fputs("\nIdle, as a share of all samples; the shares above leave it out:\n", out);
	else if (row->key.kind == ROW_RECORDER)
		fputs("\nThe recorder, as a share of all samples; the shares above leave it out:\n",
		      out);
	fputs(is_nested ? "\t" : "", out);
	print_aligned_counts(view->report, grouping_cells(&view->rows, row), wholes_of(view, row));
	fputs(row->key.context ? "[" : "", out);
	put_visible(out, is_nested ? row->name : row->key.module);
	fputs(row->key.context ? "]" : "", out);
	if (!is_nested && row->name && strcmp(row->name, row->key.module) != 0) {
		fputs(" (", out);
		put_visible(out, row->name);
		fputc(')', out);
	}
	fputc('\n', out);
}

static struct error *print_rest(struct module_view *view, const void *const *rows, size_t count)
{
	view->rest.count = 0;
	TRY(vector_extend_to(&view->rest, view->report->totals.count));
	for (size_t i = 0; i < count; i++) {
		struct cell_row cells = grouping_row(&view->rows, rows[i]);
		cell_row_for_each(column, cells)
			cell_add(&view->rest.items[column], cells.cells[column]);
	}
	fputc('\t', view->report->out);
	print_aligned_counts(view->report, view->rest.items, wholes_of(view, rows[0]));
	fprintf(view->report->out, "(%zu more)\n", count);
	return NULL;
}

/* `rows` are of one module and one kind. */
static struct error *show_rows(struct module_view *view, const void *const *rows, size_t count)
{
	const struct view_options *options = view->report->options;
	const struct module_row *module = module_of(view, rows[0]);
	if (!row_reaches_threshold(view->report, grouping_row(&view->rows, module),
				   wholes_of(view, module)))
		return NULL;
	size_t shown = options->top && options->top < count ? options->top : count;
	for (size_t i = 0; i < shown; i++) {
		if (options->format == FORMAT_TEXT)
			print_row(view, rows[i], i == 0);
		else
			write_row(view, rows[i]);
	}
	return shown < count && options->format == FORMAT_TEXT
		       ? print_rest(view, rows + shown, count - shown)
		       : NULL;
}

/* The frames below an interrupt entry were not called by the code that was interrupted. */
static bool is_interrupt_entry(const struct symbol *symbol)
{
	static const char *const prefixes[] = {
		"asm_sysvec_",          "asm_common_interrupt", "asm_exc_nmi", "common_interrupt",
		"apic_timer_interrupt", "el1h_64_irq",          "el1h_64_fiq", "el1_irq"};
	for (size_t i = 0; symbol->name && i < ARRAY_LENGTH(prefixes); i++) {
		if (starts_with(symbol->name, prefixes[i]))
			return true;
	}
	return false;
}

/* For each stack, the innermost call in a module with only the core kernel below it, or 0. */
static struct error *find_module_calls(const struct profile *profile, id_list *calls)
{
	TRY(vector_extend_to(calls, profile->stacks.count));
	profile_for_each(stack, &profile->stacks) {
		row_id id = profile_id_of(stack, &profile->stacks);
		const struct frame *frame = &profile->frames.items[stack->frame];
		enum image_kind kind = profile->images.items[frame->image].kind;
		if (kind == IMAGE_MODULE)
			calls->items[id] = id;
		else if (kind == IMAGE_KERNEL && calls->items[stack->parent] &&
			 !is_interrupt_entry(&profile->symbols.items[frame->symbol]))
			calls->items[id] = calls->items[stack->parent];
	}
	return NULL;
}

static struct error *add_groups(struct module_view *view)
{
	const struct report *report = view->report;
	id_list calls CLEANUP_VECTOR = {0};
	if (report->options->inclusive)
		TRY(find_module_calls(report->profile, &calls));
	selection_for_each(samples, report->selection) {
		struct sample_group charged = *samples;
		/* An interrupt is no process's work, not even that of the recorder. */
		if (interrupt_of(report->profile, samples))
			charged.key.app = 0;
		if (calls.count && calls.items[samples->key.stack] &&
		    group_mode(report->profile, &charged) == MODE_KERNEL)
			charged.key.stack = calls.items[samples->key.stack];
		TRY(add_group(view, &charged));
	}
	return NULL;
}

struct error *view_modules(struct report *report)
{
	struct module_view view DEINIT(module_view_deinit) = {
		.report = report,
		.rows = GROUPING_OF(struct module_row, report->selection),
		.writer = report_rows(report)};
	TRY_ALLOC(view.busy = calloc(report->totals.count + 1, sizeof(*view.busy)));
	TRY(add_groups(&view));
	TRY(grouping_sort(&view.rows, compare_rows, &view));

	row_writer_add_columns(&view.writer, "kind", "module", "name");
	if (report->options->format == FORMAT_TEXT)
		print_aligned_titles(report, "");
	else
		report_rows_begin(report, &view.writer, "modules");
	const void **rows = view.rows.order.items;
	for (size_t first = 0, end = 0; first < view.rows.order.count; first = end) {
		const struct module_key *group = rows[first];
		for (; end < view.rows.order.count; end++) {
			const struct module_key *key = rows[end];
			if (key->module != group->module || key->kind != group->kind)
				break;
		}
		TRY(show_rows(&view, rows + first, end - first));
	}
	report_rows_end(&view.writer);
	return NULL;
}
