#include "report/top/page.h"

#include "report/common/by_keys.h"
#include "report/common/labels.h"

enum {
	MAX_DEPTH = 2048 /* frames further out than this get no share, which bounds the work */
};

struct step {
	const struct frame *frame;
	row_id function;
};

struct aggregator {
	struct page_maker *maker;
	struct table *rows;
	struct feed_file *file;
	struct report *report; /* of that file */
	const struct sample_group *group;
	uint64_t group_number;
	VECTOR(struct step) steps; /* of the sample group, from where it fell outwards */
};

static void aggregator_deinit(struct aggregator *aggregator)
{
	vector_free(&aggregator->steps);
}

void page_deinit(struct page *page)
{
	vector_free(&page->rows);
	pool_deinit(&page->strings);
	*page = (struct page){0};
}

bool row_matches(const struct row *row, const char *search)
{
	return strcasestr(row->name, search) || strcasestr(or_empty(row->beside), search);
}

static struct error *count(struct aggregator *aggregator, struct row_key key, bool is_self)
{
	struct row *row = table_upsert(aggregator->rows, &key, NULL);
	TRY_ALLOC(row);
	if (is_self)
		cell_add(&row->self, aggregator->group->cell);
	if (row->last_group != aggregator->group_number)
		cell_add(&row->total, aggregator->group->cell);
	row->last_group = aggregator->group_number;
	return NULL;
}

static struct error *count_spot(struct aggregator *aggregator, const struct frame *frame,
				bool is_self)
{
	const struct profile *profile = &aggregator->file->profile;
	struct page_maker *maker = aggregator->maker;
	struct row_key key = {.number = frame->address};
	TRY(count(aggregator, key, is_self));
	struct spot *spot = table_find(aggregator->rows, &key);
	if (!spot->file && frame->file) {
		spot->file = profile->source_files.items[frame->file].path;
		spot->line = frame->line;
	}
	if (!maker->location.profile)
		maker->location = (struct code_location){profile, frame->image, frame->symbol};
	return NULL;
}

static struct error *count_in_function(struct aggregator *aggregator)
{
	const struct page_request *request = aggregator->maker->request;
	const struct step *steps = aggregator->steps.items;
	bool is_inside = false;
	for (size_t i = 0; i < aggregator->steps.count; i++) {
		if (steps[i].function != request->filter.function)
			continue;
		is_inside = true;
		if (is_code(request->view)) {
			TRY(count_spot(aggregator, steps[i].frame, !i));
			continue;
		}
		/*
		 * The function's own row has an empty text in its key, which tells it from a
		 * recursive call's.
		 */
		TRY(count(aggregator, (struct row_key){"", steps[i].function}, !i));
		if (request->view == VIEW_CALLERS && i + 1 < aggregator->steps.count)
			TRY(count(aggregator, (struct row_key){NULL, steps[i + 1].function}, !i));
		if (request->view == VIEW_CALLEES && i)
			TRY(count(aggregator, (struct row_key){NULL, steps[i - 1].function},
				  i == 1));
	}
	if (is_inside)
		cell_add(&aggregator->maker->page->whole, aggregator->group->cell);
	return NULL;
}

static struct error *count_stack(struct aggregator *aggregator)
{
	struct page_maker *maker = aggregator->maker;
	const struct page_request *request = maker->request;
	const struct profile *profile = &aggregator->file->profile;
	aggregator->steps.count = 0;
	for (row_id id = aggregator->group->key.stack; id && aggregator->steps.count < MAX_DEPTH;
	     id = profile->stacks.items[id].parent) {
		struct step step = {&profile->frames.items[profile->stacks.items[id].frame], 0};
		TRY(function_of(maker->functions, aggregator->file, aggregator->group, step.frame,
				&step.function));
		TRY(vector_push(&aggregator->steps, step));
	}
	if (request->filter.function)
		return count_in_function(aggregator);
	vector_for_each(step, &aggregator->steps) {
		const char *module = function_at(maker->functions, step->function)->image;
		if (request->filter.module && module != request->filter.module)
			continue;
		TRY(count(aggregator,
			  request->view == VIEW_MODULES ? (struct row_key){module, 0}
							: (struct row_key){NULL, step->function},
			  step == aggregator->steps.items));
	}
	return NULL;
}

static struct error *describe_keys(struct aggregator *aggregator, const char **keys)
{
	struct text text DEINIT(text_deinit) = {0};
	by_describe(aggregator->maker->by, 0, aggregator->report, aggregator->group, &text);
	TRY(text_check(&text));
	*keys = text_string(&text);
	return pool_adopt(&aggregator->maker->functions->strings, keys);
}

static struct error *count_group(struct aggregator *aggregator)
{
	struct page_maker *maker = aggregator->maker;
	const struct page_filter *filter = &maker->request->filter;
	const struct profile *profile = &aggregator->file->profile;
	const struct sample_group *group = aggregator->group;
	const struct app *app = &profile->apps.items[group->key.app];
	const char *program = maker->functions->shown->long_names ? app->path : app->name;
	int32_t pid = profile->tasks.items[group->key.task].pid;
	cell_add(&maker->page->all, group->cell);
	maker->page->has_stacks |= profile->stacks.items[group->key.stack].parent != 0;
	if (filter->program && (pid != filter->pid || !same_text(program, filter->program)))
		return NULL;
	const char *keys = NULL;
	if (filter->keys || maker->request->view == VIEW_KEYS)
		TRY(describe_keys(aggregator, &keys));
	if (filter->keys && keys != filter->keys)
		return NULL;
	if (maker->request->view == VIEW_KEYS)
		return count(aggregator, (struct row_key){keys, 0}, true);
	if (maker->request->view != VIEW_PROCESSES)
		return count_stack(aggregator);
	TRY(pool_adopt(&maker->functions->strings, &program));
	return count(aggregator, (struct row_key){program, (uint32_t)pid}, true);
}

/* The order of the columns changes with their samples, but that of the events does not. */
static size_t find_column(const struct selection *selection, size_t rank)
{
	for (size_t i = 0; i < selection->columns.count; i++) {
		size_t before = 0;
		vector_for_each(other, &selection->columns)
			before += other->key.event < selection->columns.items[i].key.event;
		if (before == rank % selection->columns.count)
			return i;
	}
	return SIZE_MAX;
}

static struct error *count_column(struct aggregator *aggregator, size_t index)
{
	const struct feed_file *file = aggregator->file;
	selection_for_each(group, &file->selection) {
		if (group->key.column != index || group->key.slice < file->first_shown)
			continue;
		aggregator->group = group;
		aggregator->group_number++;
		TRY(count_group(aggregator));
	}
	return NULL;
}

static struct error *count_file(struct aggregator *aggregator, struct feed_file *file)
{
	struct page *page = aggregator->maker->page;
	const struct selection *selection = &file->selection;
	size_t index = find_column(selection, aggregator->maker->event);
	if (index == SIZE_MAX)
		return NULL;
	const struct report_column *column = &selection->columns.items[index];
	TRY_ALLOC(page->event =
			  pool_intern(&page->strings, event_label(selection, column->key.event)));
	page->shows_time = column->has_off_cpu;
	struct report report DEINIT(report_deinit) = {0};
	TRY(report_init(&report, aggregator->maker->by, selection));
	aggregator->file = file;
	aggregator->report = &report;
	struct error *error = count_column(aggregator, index);
	aggregator->report = NULL;
	return error;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = left, *b = right;
	enum order by = *(const enum order *)context;
	int self = COMPARE(b->self.weight, a->self.weight);
	int total = COMPARE(b->total.weight, a->total.weight);
	int order = COMPARE(b->is_heading, a->is_heading);
	if (!order && by != ORDER_NAME)
		order = by == ORDER_TOTAL ? (total ? total : self) : (self ? self : total);
	order = order ? order : strcasecmp(a->name, b->name);
	return order ? order : COMPARE(a->key.number, b->key.number);
}

static struct error *list_row(struct page_maker *maker, struct row row)
{
	enum top_view view = maker->request->view;
	row.name = row.key.text;
	if (view == VIEW_PROCESSES) {
		TRY_ALLOC(row.beside =
				  pool_format(&maker->page->strings, "%d", (int)row.key.number));
	} else if (view != VIEW_MODULES && view != VIEW_KEYS) {
		const struct function_key *function =
			function_at(maker->functions, (row_id)row.key.number);
		row.is_heading = row.key.text != NULL;
		row.name = function->name;
		row.beside = function->image;
	}
	bool is_shown = row.is_heading || row_matches(&row, maker->request->search);
	return is_shown ? vector_push(&maker->page->rows, row) : NULL;
}

struct error *page_make(struct page_maker *maker)
{
	const struct page_request *request = maker->request;
	struct page *page = maker->page;
	struct table rows DEINIT(table_deinit) = TABLE_OF(struct row);
	maker->spots = (struct table){.key_size = rows.key_size, .entry_size = sizeof(struct spot)};
	struct aggregator aggregator DEINIT(aggregator_deinit) = {
		.maker = maker, .rows = is_code(request->view) ? &maker->spots : &rows};
	if (request->view == VIEW_WAITS) {
		TRY(waits_page_make(maker));
	} else {
		feed_for_each(file, maker->feed)
			TRY(count_file(&aggregator, file));
	}
	if (!request->filter.function)
		page->whole = page->all;
	for (size_t i = 0; i < rows.count; i++)
		TRY(list_row(maker, *(struct row *)table_at(&rows, i)));
	vector_sort_with(&page->rows, compare_rows, &request->order);
	if (request->filter.function && rows.count && !page->has_stacks)
		page->remark = "This profile has no call stacks; recording with -g gives them.";
	return NULL;
}
