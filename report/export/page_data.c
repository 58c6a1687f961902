#include "report/export/page_data.h"

#include "lib/base/clock.h"
#include "report/common/labels.h"
#include "report/common/quality_warnings.h"
#include "report/common/scope.h"

enum {
	MAX_TIME_BINS = 300
};

static struct web_page empty_page(void)
{
	return (struct web_page){.lines = TABLE_OF(struct page_line),
				 .processes = TABLE_OF(struct page_process),
				 .rows = TABLE_OF(struct page_row),
				 .step = 1};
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
	table_deinit(&page->rows);
}

/* A long recording gets wider bins, which keeps the file small. */
static void plan_timeline(struct web_page *page, const struct selection *selection)
{
	static const uint64_t round_steps[] = {2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600};
	uint64_t end = 0;
	profile_for_each(run, &selection->profile->runs) {
		uint64_t run_end =
			run->first_slice + run->duration / SECOND + (run->duration % SECOND > 0);
		end = run_end > end && run_end <= UINT32_MAX ? run_end : end;
	}
	end = end < selection->end_slice ? end : selection->end_slice;
	selection_for_each(group, selection)
		end = group->key.slice >= end ? group->key.slice + UINT64_C(1) : end;
	page->first_slice = selection->first_slice < end ? selection->first_slice : 0;
	page->end_slice = end;
	for (size_t i = 0; end - page->first_slice > page->step * MAX_TIME_BINS; i++)
		page->step = i < ARRAY_LENGTH(round_steps) ? round_steps[i] : 2 * page->step;
}

static struct error *index_of(struct table *table, const void *key, uint32_t *index)
{
	const void *entry = table_upsert(table, key, NULL);
	TRY_ALLOC(entry);
	*index = table_index(table, entry);
	return NULL;
}

struct error *page_find_process(struct web_page *page, row_id app, row_id task, uint32_t *index)
{
	const struct report *report = page->reports[0];
	struct process_key process = {app_label(report, app),
				      report->profile->tasks.items[task].pid};
	return index_of(&page->processes, &process, index);
}

static struct error *add_row(struct web_page *page, const uint32_t *key, struct cell cell)
{
	struct page_row *row = table_upsert(&page->rows, key, NULL);
	TRY_ALLOC(row);
	cell_add(&row->cell, cell);
	return NULL;
}

static struct error *add_group(struct web_page *page, const struct sample_group *group,
			       uint32_t node)
{
	const struct report *report = page->reports[0];
	const struct frame *frame = group_frame(report->profile, group);
	uint32_t key[ROW_FIELDS] = {
		[ROW_EVENT] = group->key.column,
		[ROW_BIN] = (uint32_t)((group->key.slice - page->first_slice) / page->step),
		[ROW_NODE] = node};
	TRY(page_find_process(page, group->key.app, group->key.task, &key[ROW_PROCESS]));
	if (frame->file) {
		struct line_key line = {call_node_at(&page->flame.tree, node)->key.function,
					frame->line, file_label(report, frame->file)};
		TRY(index_of(&page->lines, &line, &key[ROW_LINE]));
		key[ROW_LINE]++;
	}
	return add_row(page, key, group->cell);
}

struct error *web_page_of_report(struct web_page *page, struct report *report)
{
	const struct selection *selection = report->selection;
	*page = empty_page();
	page->reports[0] = report;
	page->flame = flame_of(!count_runs_with_stacks(report->profile));
	plan_timeline(page, selection);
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
				(struct page_event){name, flame_unit_of(selection, i)}));
	}
	id_list ends CLEANUP_VECTOR = {0};
	TRY(flame_add(&page->flame, report, &ends));
	for (size_t i = 0; i < ends.count; i++)
		TRY(add_group(page, table_at(&selection->groups, i), ends.items[i]));
	return flame_link(&page->flame);
}

/* Two recordings share no times, process ids or line numbers. */
static struct error *add_changes(struct web_page *page, uint32_t event)
{
	for (uint32_t node = 1; node < page->flame.tree.nodes.rows.count; node++) {
		for (enum side side = OLD; side < SIDES; side++) {
			uint32_t key[ROW_FIELDS] = {
				[ROW_SIDE] = side, [ROW_EVENT] = event, [ROW_NODE] = node};
			const struct amount *own =
				&flame_diff_at(&page->diff, node, event)->own.sides[side];
			if (own->samples)
				TRY(add_row(page, key, cell_of_amount(own)));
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
	for (uint32_t i = 0; i < comparison->events.count; i++) {
		const struct compared_event *event = &comparison->events.items[i];
		enum flame_unit unit =
			flame_unit_of(&comparison->sides[NEW].selection, event->columns[NEW]);
		TRY(vector_push(&page->events, (struct page_event){event->name, unit}));
		TRY(add_changes(page, i));
	}
	return NULL;
}
