#include "report/top/browser.h"

#include "report/aggregate/wait_rows.h"
#include "report/common/by_keys.h"
#include "report/load/label_sets.h"

static const char help[] =
	"Enter      go down: from a process, module or key to its functions, from a\n"
	"           function to its callers, and from there to its lines\n"
	"Esc        clear the search, or go back (also Backspace)\n"
	"Tab, 1-5   another view\n"
	"b          in Keys, group by the next key or label\n"
	"l, a       the source lines or the assembly of the function\n"
	"Arrows     move, and scroll sideways (also j, k, PgUp, PgDn, Home, End)\n"
	"/          search: narrows a list, and finds text in code\n"
	"n, N       the next or previous match, or else line with samples\n"
	"s          sort by self, total or name\n"
	"Space      pause the view; the recording goes on (also p)\n"
	"w          the recent window, or everything\n"
	"e          the next event\n"
	"o          warnings, and the output of the command\n"
	"q          quit\n"
	"\n"
	"Self       samples in the code itself\n"
	"Total      those, and the samples in all that it called\n"
	"In a function's views, shares are of that function's total.\n";

void browser_deinit(struct browser *browser)
{
	page_deinit(&browser->page);
	code_cache_deinit(&browser->code);
	feed_deinit(&browser->feed);
	functions_deinit(&browser->functions);
	own_recorder_deinit(&browser->recorder);
	vector_free(&browser->trail);
	error_free(browser->trouble);
}

static struct error *add_text(struct page *page, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n"), end = length;
		while (end && text[end - 1] == '\r')
			end--;
		/* Of a progress line that uses carriage returns, only the last state is kept. */
		const char *rewrite = memrchr(text, '\r', end),
			   *start = rewrite ? rewrite + 1 : text;
		struct row row = {
			.key.number = page->rows.count,
			.name = pool_copy(&page->strings, start, (size_t)(text + end - start))};
		TRY_ALLOC(row.name);
		TRY(vector_push(&page->rows, row));
		text += length + (text[length] != '\0');
	}
	return NULL;
}

static struct error *make_text_page(struct browser *browser, enum top_view view)
{
	struct page *page = &browser->page;
	page->rows.count = 0;
	page->remark = NULL;
	if (view == VIEW_HELP)
		return add_text(page, help);
	TRY(add_text(page, text_string(&browser->feed.warnings)));
	return add_text(page, text_string(&browser->recorder.tail));
}

static struct error *make_page(struct browser *browser)
{
	const struct page_request *request = &browser_position(browser)->request;
	struct page_maker maker = {&browser->feed, &browser->functions,    request,
				   browser->event, .page = &browser->page, .by = &browser->by};
	page_deinit(&browser->page);
	struct error *error = page_make(&maker);
	if (!error && is_code(request->view))
		error = code_page_make(&maker, &browser->code, &browser->search);
	table_deinit(&maker.spots);
	return error || request->view < VIEW_OUTPUT ? error
						    : make_text_page(browser, request->view);
}

void browser_move_to(struct browser *browser, size_t row)
{
	struct position *position = browser_position(browser);
	size_t count = browser->page.rows.count;
	if (!count)
		return;
	position->cursor = row < count ? row : count - 1;
	position->anchor = browser->page.rows.items[position->cursor].key;
	/*
	 * A cursor at the top of a list or the end of the output stays there, and does not follow
	 * its row.
	 */
	enum top_view view = position->request.view;
	position->is_anchored = view == VIEW_OUTPUT ? position->cursor + 1 < count
						    : position->cursor || !is_list(view);
}

static size_t starting_row(const struct page *page, enum top_view view)
{
	if (view == VIEW_OUTPUT)
		return SIZE_MAX;
	size_t hottest = 0;
	for (size_t i = 0; is_code(view) && i < page->rows.count; i++) {
		if (page->rows.items[i].total.weight > page->rows.items[hottest].total.weight)
			hottest = i;
	}
	return hottest;
}

static void find_cursor(struct browser *browser)
{
	struct position *position = browser_position(browser);
	const struct page *page = &browser->page;
	size_t row = position->is_anchored ? position->cursor
					   : starting_row(page, position->request.view);
	for (size_t i = 0; position->is_anchored && i < page->rows.count; i++) {
		if (!memcmp(&page->rows.items[i].key, &position->anchor, sizeof(position->anchor)))
			row = i;
	}
	size_t half = browser_visible_rows(browser) / 2;
	if (!position->is_anchored && is_code(position->request.view))
		position->top = row > half ? row - half : 0;
	browser_move_to(browser, row);
}

struct error *browser_next_keys(struct browser *browser)
{
	static const char *const usual[] = {"thread", "comm", "cpu", "mode", "cgroup"};
	string_list keys CLEANUP_VECTOR = {0};
	if (browser->feed.newest)
		TRY(list_label_keys(&browser->feed.newest->profile, &keys));
	for (size_t i = 0; i < ARRAY_LENGTH(usual); i++)
		TRY(vector_push(&keys, usual[i]));
	browser->is_stale = true;
	return by_parse(keys.items[browser->next_keys++ % keys.count], &browser->functions.strings,
			&browser->by);
}

struct error *browser_update(struct browser *browser, bool *has_changed)
{
	const struct page_request *request = &browser_position(browser)->request;
	struct selection_options needed = {
		.needed = request->view == VIEW_PROCESSES || request->filter.program ? BY_TASK : 0};
	if (request->view == VIEW_KEYS && !browser->by.by_count)
		TRY(browser_next_keys(browser));
	if (request->view == VIEW_KEYS || request->filter.keys)
		by_prepare_selection(&browser->by, &needed);
	struct feed_request wanted = {.window = browser->shows_window ? browser->window : 0,
				      .needs = needed.needed,
				      .needs_waits = request->view == VIEW_WAITS,
				      .is_frozen = browser->is_paused};
	if (feed_is_due(&browser->feed, wanted)) {
		error_free(browser->trouble);
		browser->trouble = feed_read(&browser->feed, wanted);
		browser->is_stale = true;
	}
	if (browser->prefers_waits && browser->feed.newest) {
		browser->prefers_waits = false;
		if (request->view == VIEW_FUNCTIONS &&
		    profile_has_waits(&browser->feed.newest->profile)) {
			browser_position(browser)->request.view = VIEW_WAITS;
			return browser_update(browser, has_changed);
		}
	}
	if (!browser->is_stale)
		return NULL;
	browser->is_stale = false;
	*has_changed = true;
	TRY(make_page(browser));
	find_cursor(browser);
	return NULL;
}
