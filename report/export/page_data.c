#include "report/export/page_data.h"

#include "report/aggregate/wait_site.h"
#include "report/common/labels.h"
#include "report/common/latency.h"
#include "report/common/quality_warnings.h"
#include "report/common/scope.h"
#include "report/load/label_sets.h"

static const char *measure_of(const struct selection *selection, size_t column)
{
	return weight_measure(
		&selection->profile->events.items[selection->columns.items[column].key.event]);
}

static struct web_page empty_page(void)
{
	return (struct web_page){.lines = TABLE_OF(struct page_line),
				 .processes = TABLE_OF(struct page_process),
				 .threads = TABLE_OF(struct page_thread),
				 .sites = SET_OF(struct page_site),
				 .label_sets = SET_OF(row_id),
				 .texts = SET_OF(const char *),
				 .time = {.step = SECOND, .tick = SECOND}};
}

void web_page_deinit(struct web_page *page)
{
	text_deinit(&page->scope);
	text_deinit(&page->warnings);
	flame_deinit(&page->flame);
	flame_diff_deinit(&page->diff);
	vector_free(&page->events);
	table_deinit(&page->lines);
	table_deinit(&page->processes);
	table_deinit(&page->threads);
	table_deinit(&page->sites);
	table_deinit(&page->label_sets);
	table_deinit(&page->texts);
	vector_free(&page->rows);
	report_deinit(&page->detailed);
	selection_deinit(&page->detailed_selection);
}

struct error *page_index_of(struct table *table, const void *key, uint32_t *index)
{
	const void *entry = table_upsert(table, key, NULL);
	TRY_ALLOC(entry);
	*index = table_index(table, entry);
	return NULL;
}

struct error *page_find_thread(struct web_page *page, row_id app, row_id task, uint32_t *index)
{
	const struct report *report = page->reports[0];
	const struct task *own = &report->profile->tasks.items[task];
	struct process_key process = {app_label(report, app), own->pid};
	struct thread_key key = {.tid = own->tid};
	TRY(page_index_of(&page->processes, &process, &key.process));
	TRY(page_index_of(&page->threads, &key, index));
	struct page_thread *thread = table_at(&page->threads, *index);
	thread->task = task > thread->task ? task : thread->task;
	return NULL;
}

static const char *frame_label(struct report *report, row_id id)
{
	const struct frame *frame = &report->profile->frames.items[id];
	return id ? symbol_label(report, frame->image, frame->symbol) : "-";
}

/* As opreport --waits names and counts it. Only the runnable part after a wake-up has a waker. */
static struct error *describe_wait(struct web_page *page, const struct sample_group *group,
				   uint32_t *fields)
{
	struct report *report = &page->detailed;
	const char *state = label_set_value(report->profile, group->key.labels, STATE_LABEL);
	bool is_runnable = state && !strcmp(state, STATE_RUNNABLE);
	bool was_woken =
		is_runnable && label_set_value(report->profile, group->key.labels, WAKER_LABEL);
	fields[ROW_STATE] = is_runnable ? PAGE_RUNNABLE : state ? PAGE_BLOCKED : PAGE_WAITING;
	fields[ROW_FLAGS] = was_woken ? ROW_CONTINUES : 0;
	struct wait_site site = wait_site_find(report->selection, &group->key);
	struct page_site names = {site.cause ? site.cause : frame_label(report, site.function),
				  frame_label(report, site.caller)};
	TRY_ALLOC(names.function && names.caller);
	TRY(error_first(pool_adopt(&report->strings, &names.function),
			pool_adopt(&report->strings, &names.caller)));
	TRY(page_index_of(&page->sites, &names, &fields[ROW_SITE]));
	fields[ROW_SITE]++;
	return NULL;
}

static struct error *describe_group(struct web_page *page, const struct sample_group *group,
				    uint32_t node, uint32_t *fields)
{
	const struct report *report = &page->detailed;
	const struct frame *frame = group_frame(report->profile, group);
	fields[ROW_EVENT] = group->key.column;
	fields[ROW_NODE] = node;
	TRY(page_find_thread(page, group->key.app, group->key.task, &fields[ROW_THREAD]));
	TRY(page_index_of(&page->label_sets, &group->key.labels, &fields[ROW_LABELS]));
	/* A call's time is not that of its function's first line. */
	if (frame->file && !report->selection->options->self_time_event) {
		struct line_key line = {call_node_at(&page->flame.tree, node)->key.function,
					frame->line, file_label(report, frame->file)};
		TRY(page_index_of(&page->lines, &line, &fields[ROW_LINE]));
		fields[ROW_LINE]++;
	}
	return group->cell.waiting ? describe_wait(page, group, fields) : NULL;
}

static struct error *add_samples(struct web_page *page)
{
	id_list ends CLEANUP_VECTOR = {0};
	TRY(flame_add(&page->flame, &page->detailed, &ends));
	VECTOR(struct page_row_key) templates CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&templates, ends.count));
	for (size_t i = 0; i < ends.count; i++)
		TRY(describe_group(page, table_at(&page->detailed_selection.groups, i),
				   ends.items[i], templates.items[i].fields));
	return page_add_timed_rows(page, templates.items);
}

struct error *web_page_of_report(struct web_page *page, struct report *report)
{
	const struct selection *selection = report->selection;
	*page = empty_page();
	page->reports[0] = report;
	page->flame = flame_of(flame_is_flat(selection));
	TRY_ALLOC(table_upsert(&page->label_sets, &(row_id){0}, NULL));
	scope_describe(report->profile, selection->options, RUNS_OF_SAMPLES | RUNS_OF_CALLS,
		       &page->scope);
	scope_describe_multiplexing(selection, false, &page->scope);
	if (report->profile->probes.count > 1 && selection_has_window(selection->options))
		cli_remark(
			&page->scope,
			"Counted the calls of the whole recording, as they are not kept by the second");
	/* A page without stacks shows no callers, and so needs no warning of that. */
	TRY(quality_list_warnings(selection, true, selection->groups.count && !page->flame.is_flat,
				  &page->warnings));
	for (size_t i = 0; i < selection->columns.count; i++) {
		const char *name = event_label(selection, selection->columns.items[i].key.event);
		TRY(vector_push(&page->events,
				(struct page_event){name, flame_unit_of(selection, i),
						    measure_of(selection, i)}));
	}
	TRY(page_select_times(page, report));
	TRY(add_samples(page));
	return flame_link(&page->flame);
}

/* Two recordings share no times, process ids or line numbers. */
static struct error *add_changes(struct web_page *page, uint32_t event)
{
	for (uint32_t node = 1; node < page->flame.tree.nodes.rows.count; node++) {
		for (enum side side = OLD; side < SIDES; side++) {
			struct cell own = cell_of_amount(
				&flame_diff_at(&page->diff, node, event)->own.sides[side]);
			struct page_row row = {
				.key.fields =
					{[ROW_SIDE] = side, [ROW_EVENT] = event, [ROW_NODE] = node},
				.count = own.count,
				.weight = own.weight};
			if (flame_diff_at(&page->diff, node, event)->own.sides[side].samples)
				TRY(vector_push(&page->rows, row));
		}
	}
	return NULL;
}

struct error *web_page_of_comparison(struct web_page *page, struct comparison *comparison)
{
	*page = empty_page();
	for (enum side side = OLD; side < SIDES; side++)
		page->reports[side] = &comparison->sides[side].report;
	TRY(flame_diff_make(&page->diff, &page->flame, comparison));
	comparison_describe(comparison, &page->scope);
	for (enum side side = OLD; side < SIDES; side++) {
		struct text own DEINIT(text_deinit) = {0};
		TRY(quality_list_warnings(&comparison->sides[side].selection, true,
					  !page->flame.is_flat, &own));
		remarks_for_each(line, &own)
			cli_remark(&page->warnings, "%s (%s)", line, side == OLD ? "old" : "new");
	}
	TRY_ALLOC(table_upsert(&page->processes, &(struct process_key){"all", 0}, NULL));
	TRY_ALLOC(table_upsert(&page->threads, &(struct thread_key){0}, NULL));
	TRY_ALLOC(table_upsert(&page->label_sets, &(row_id){0}, NULL));
	for (uint32_t i = 0; i < comparison->events.count; i++) {
		const struct compared_event *event = &comparison->events.items[i];
		const struct selection *new = &comparison->sides[NEW].selection;
		enum flame_unit unit = flame_unit_of(new, event->columns[NEW]);
		TRY(vector_push(&page->events,
				(struct page_event){event->name, unit,
						    measure_of(new, event->columns[NEW])}));
		TRY(add_changes(page, i));
	}
	return NULL;
}
