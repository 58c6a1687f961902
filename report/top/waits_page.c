/* The rows of opreport --waits, for the newest file. */
#include "lib/base/text.h"
#include "report/aggregate/wait_rows.h"
#include "report/top/page.h"

static struct error *add_row(struct page_maker *maker, const struct wait_row *wait)
{
	struct page *page = maker->page;
	struct text name DEINIT(text_deinit) = {0};
	text_add(&name, "%s", wait->key.function ? wait->key.function : "-");
	if (wait->key.caller)
		text_add(&name, " <- %s", wait->key.caller);
	struct row row = {.key.text = text_string(&name),
			  .self = {wait->count, wait->blocked + wait->runnable, 0}};
	TRY(pool_adopt(&maker->functions->strings, &row.key.text));
	if (wait->runnable)
		text_add(&name, ", runnable %s", format_call_time(wait->runnable).text);
	if (!wait->lacks_times)
		text_add(&name, ", max %s", format_call_time(wait->longest).text);
	TRY(text_check(&name));
	TRY_ALLOC(row.name = pool_intern(&page->strings, name.data));
	TRY_ALLOC(row.beside = waker_label(&page->strings, wait));
	row.total = row.self;
	cell_add(&page->all, row.self);
	return row_matches(&row, maker->request->search) ? vector_push(&page->rows, row) : NULL;
}

struct error *waits_page_make(struct page_maker *maker)
{
	struct page *page = maker->page;
	const struct feed_file *file = maker->feed->newest;
	page->event = "off-cpu";
	page->shows_time = true;
	if (!file)
		return NULL;
	if (!selection_has_off_cpu(&file->selection))
		page->remark = "This profile has no waits; recording with --off-cpu gives them.";
	struct report report DEINIT(report_deinit) = {0};
	struct wait_rows waits DEINIT(wait_rows_deinit) = {0};
	TRY(report_init(&report, maker->by, &file->selection));
	TRY(wait_rows_build(&waits, &report));
	vector_for_each(wait, &waits.all)
		TRY(add_row(maker, wait));
	return NULL;
}
