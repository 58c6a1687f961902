/* The page's rows in time: each sample and each whole wait, or sums of them if they are too many.
 */
#include "lib/base/text.h"
#include "report/export/page_data.h"
#include "report/select/wait_cuts.h"

enum {
	MAX_TIME_BINS = 300,          /* of a timeline that is by the second */
	MIN_TIME_BINS = 100,          /* of one that was made coarser */
	MAX_ROWS = 1500000,           /* a browser filters these in a fraction of a second */
	MAX_TIMED_SAMPLES = 10000000, /* each takes about 130 bytes while the page is made */
};

static uint64_t wider_step(uint64_t step)
{
	static const uint64_t round_seconds[] = {2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600};
	for (uint64_t round = MILLISECOND; round <= SECOND; round *= 10) {
		if (round > step)
			return round;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(round_seconds); i++) {
		if (round_seconds[i] * SECOND > step)
			return round_seconds[i] * SECOND;
	}
	return 2 * step;
}

/* The coarsest of the runs that have samples. */
static uint64_t find_resolution(const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	uint64_t coarsest = 0;
	selection_for_each(group, selection) {
		uint64_t own =
			profile->runs.items[profile->tasks.items[group->key.task].run].resolution;
		own = own && own < SECOND ? own : SECOND;
		coarsest = own > coarsest ? own : coarsest;
	}
	return coarsest ? coarsest : SECOND;
}

static void take_in(uint64_t time, uint64_t *start, uint64_t *end)
{
	*start = time < *start ? time : *start;
	*end = time >= *end ? time + 1 : *end;
}

static void find_extent(struct page_time *time, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	const struct selection_options *options = selection->options;
	uint64_t end = 0;
	profile_for_each(run, &profile->runs) {
		if (run->first_slice > UINT32_MAX || run->duration / SECOND > UINT32_MAX)
			continue;
		uint64_t own = profile_time(profile, run, run->first_slice, run->duration);
		end = own > end ? own : end;
	}
	if (options->to)
		end = options->to < end ? options->to : end;
	else if (selection->end_slice <= end / SECOND)
		end = selection->end_slice * SECOND;
	uint64_t start = options->from ? options->from : selection->first_slice * SECOND;
	selection_for_each(group, selection) {
		if (!options->keeps_moments)
			take_in(group->key.slice * SECOND, &start, &end);
	}
	vector_for_each(moment, &selection->moments)
		take_in(moment->time, &start, &end);
	start = start < end && selection->first_slice <= UINT32_MAX ? start : 0;
	time->start = start - start % time->tick;
	time->end = (end / time->tick + (end % time->tick > 0 || !end)) * time->tick;
}

struct error *page_select_times(struct web_page *page, const struct report *report)
{
	uint64_t samples = 0, tick = find_resolution(report->selection);
	vector_for_each(column, &report->selection->columns)
		samples += column->total.count;
	if (tick < SECOND && samples > MAX_TIMED_SAMPLES) {
		tick = SECOND;
		cli_remark(
			&page->scope,
			"Times are by the second, as there are over %s samples; --from and --to choose fewer",
			group_digits(MAX_TIMED_SAMPLES).text);
	}
	struct selection_options *options = &page->detailed_options;
	*options = *report->selection->options;
	options->step = 0;
	options->keeps_moments = tick < SECOND;
	options->needed |= BY_LABELS | (options->keeps_moments ? 0 : BY_TIME);
	TRY(selection_make(report->profile, options, &page->detailed_selection));
	struct page_time *time = &page->time;
	time->step = time->tick = tick;
	find_extent(time, &page->detailed_selection);
	while (tick == SECOND && (time->end - time->start) / MAX_TIME_BINS > time->step)
		time->step = wider_step(time->step);
	return report_init(&page->detailed, report->options, &page->detailed_selection);
}

/* A thread's latest wait that reached the end of a slice, where the recorder cuts waits. */
struct open_wait {
	struct wait_cut cut;
	size_t row; /* an index plus 1 */
};

static struct error *add_wait(struct web_page *page, struct open_wait *open, struct page_row row,
			      const struct moment_sample *part)
{
	uint32_t *fields = row.key.fields;
	bool was_cut = wait_cut_pass(&open->cut, &page->detailed_selection, part, fields[ROW_SITE]);
	size_t kept = open->row;
	if (was_cut && page->rows.items[kept - 1].key.fields[ROW_NODE] == fields[ROW_NODE] &&
	    page->rows.items[kept - 1].key.fields[ROW_LABELS] == fields[ROW_LABELS]) {
		struct page_row *whole = &page->rows.items[kept - 1];
		whole->longest = whole->weight += row.weight;
	} else {
		fields[ROW_FLAGS] |= ROW_IS_INTERVAL | (was_cut ? ROW_CONTINUES : 0);
		row.longest = row.weight;
		TRY(vector_push(&page->rows, row));
		kept = page->rows.count;
	}
	if (open->cut.part == part)
		open->row = kept;
	return NULL;
}

static int compare_parts(const void *left, const void *right)
{
	return wait_parts_compare(left, right);
}

static struct page_row running_row(struct page_row row)
{
	row.key.fields[ROW_STATE] = PAGE_RUNNING;
	row.key.fields[ROW_SITE] = row.key.fields[ROW_FLAGS] = 0;
	return row;
}

static struct error *add_moments(struct web_page *page, const struct page_row_key *templates)
{
	const struct profile *profile = page->detailed.profile;
	VECTOR(struct open_wait) open CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&open, page->threads.count));
	if (page->sites.count)
		vector_sort(&page->detailed_selection.moments, compare_parts);
	vector_for_each(moment, &page->detailed_selection.moments) {
		const struct event *event = &profile->events.items[moment->event];
		struct page_row row = {templates[moment->group], moment->count, moment->weight, 0};
		row.key.time = moment->time;
		if (!event->is_off_cpu)
			TRY(vector_push(&page->rows, running_row(row)));
		else if (row.count != 1)
			TRY(vector_push(&page->rows, row));
		else
			TRY(add_wait(page, &open.items[row.key.fields[ROW_THREAD]], row, moment));
	}
	vector_free(&page->detailed_selection.moments);
	return NULL;
}

/* A group can hold both waits and clock samples, if the two have one stack. */
static struct error *add_seconds(struct web_page *page, const struct page_row_key *templates)
{
	const struct selection *selection = &page->detailed_selection;
	selection_for_each(group, selection) {
		struct cell cell = group->cell;
		struct page_row row = {templates[table_index(&selection->groups, group)],
				       cell.count, cell.waiting, 0};
		row.key.time = group->key.slice * SECOND;
		if (cell.waiting) {
			TRY(vector_push(&page->rows, row));
			row.count = 0;
		}
		row.weight = cell.weight - cell.waiting;
		if (row.weight || !cell.waiting)
			TRY(vector_push(&page->rows, running_row(row)));
	}
	return NULL;
}

/* Adds up the rows of each step, in place. A wait of a step or longer stays an interval. */
static struct error *merge_rows(struct web_page *page)
{
	struct merged_row {
		struct page_row_key key;
		uint64_t index;
	};
	struct table merged DEINIT(table_deinit) = TABLE_OF(struct merged_row);
	const struct page_time *time = &page->time;
	size_t kept = 0;
	vector_for_each(each, &page->rows) {
		struct page_row row = *each;
		if (row.key.fields[ROW_FLAGS] & ROW_IS_INTERVAL && row.weight >= time->step) {
			page->rows.items[kept++] = row;
			continue;
		}
		row.key.fields[ROW_FLAGS] &= ~(uint32_t)ROW_IS_INTERVAL;
		row.key.time -= (row.key.time - time->start) % time->step;
		/* Rows are nearly in time order, so the table need not hold the earlier steps. */
		if (merged.count > MAX_ROWS / 100 &&
		    ((struct merged_row *)table_at(&merged, merged.count - 1))->key.time <
			    row.key.time &&
		    time->tick < SECOND)
			table_clear(&merged);
		bool is_new;
		struct merged_row *found = table_upsert(&merged, &row.key, &is_new);
		TRY_ALLOC(found);
		if (is_new) {
			page->rows.items[found->index = kept++] = row;
			continue;
		}
		struct page_row *sum = &page->rows.items[found->index];
		sum->count += row.count;
		sum->weight += row.weight;
		sum->longest = row.longest > sum->longest ? row.longest : sum->longest;
	}
	page->rows.count = kept;
	return NULL;
}

struct error *page_add_timed_rows(struct web_page *page, const struct page_row_key *templates)
{
	struct page_time *time = &page->time;
	if (!page->detailed_options.keeps_moments) {
		TRY(add_seconds(page, templates));
		return merge_rows(page);
	}
	TRY(add_moments(page, templates));
	while (page->rows.count > MAX_ROWS) {
		uint64_t wider = time->step < SECOND ? wider_step(time->step) : 10 * time->step;
		/* Stacks that seldom repeat hardly add up, and are not worth the whole timeline. */
		if (wider > (time->end - time->start) / MIN_TIME_BINS)
			break;
		time->step = wider;
		TRY(merge_rows(page));
	}
	if (time->step > time->tick)
		cli_remark(
			&page->scope,
			"Times are rounded to %s, as there are over %s samples; --from and --to choose fewer",
			format_duration(time->step).text, group_digits(MAX_ROWS).text);
	return NULL;
}
