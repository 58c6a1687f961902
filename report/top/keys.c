/* What each key does. */
#include "report/top/browser.h"
#include "report/top/terminal.h"

enum {
	SHIFT_STEP = 8,
	LONGEST_SHIFT = 4000
};

size_t browser_tabs(const struct browser *browser, enum top_view *first)
{
	const struct page_request *request = &browser_position(browser)->request;
	const struct page_filter *filter = &request->filter;
	if (request->view >= VIEW_OUTPUT) {
		*first = request->view;
		return 1;
	}
	*first = filter->function ? VIEW_CALLERS : VIEW_FUNCTIONS;
	return filter->function                  ? 4
	       : filter->module                  ? 1
	       : filter->program || filter->keys ? 2
						 : VIEW_CALLERS;
}

static struct position new_position(const struct browser *browser, enum top_view view,
				    struct page_filter filter)
{
	const struct page_request *from = &browser_position(browser)->request;
	enum order order = from->order;
	if (!from->filter.function != !filter.function)
		order = ORDER_TOTAL;
	return (struct position){.request = {.view = view, .filter = filter, .order = order}};
}

static struct error *go_down(struct browser *browser, enum top_view view, struct page_filter filter)
{
	struct position position = new_position(browser, view, filter);
	browser->is_stale = true;
	return vector_push(&browser->trail, position);
}

static void go_back(struct browser *browser)
{
	char *search = browser_position(browser)->request.search;
	if (*search)
		*search = '\0';
	else if (browser->trail.count > 1)
		browser->trail.count--;
	browser->is_stale = true;
}

static void choose_tab(struct browser *browser, int key)
{
	struct position *position = browser_position(browser);
	enum top_view first;
	size_t count = browser_tabs(browser, &first), tab = position->request.view - first;
	tab = key == PRESSED_TAB        ? (tab + 1) % count
	      : key == PRESSED_BACK_TAB ? (tab + count - 1) % count
					: (size_t)(key - '1');
	if (tab < count)
		*position = new_position(browser, (enum top_view)(first + tab),
					 position->request.filter);
	browser->is_stale = true;
}

/* Only a function has code: the one under the cursor, or the one whose code is shown. */
static struct error *show_code(struct browser *browser, enum top_view view)
{
	struct position *position = browser_position(browser);
	struct page_filter filter = position->request.filter;
	enum top_view from = position->request.view;
	if (is_code(from)) {
		choose_tab(browser, '1' + (int)view - VIEW_CALLERS);
		return NULL;
	}
	if (!is_list(from) || from == VIEW_MODULES || has_only_self(from) ||
	    !browser->page.rows.count)
		return NULL;
	filter.function = (row_id)browser->page.rows.items[position->cursor].key.number;
	return go_down(browser, view, filter);
}

/* Its source if there is any, or else its instructions. */
static struct error *show_best_code(struct browser *browser)
{
	TRY(show_code(browser, VIEW_SOURCE));
	TRY(browser_update(browser, &(bool){0}));
	return browser->page.rows.count ? NULL : show_code(browser, VIEW_ASSEMBLY);
}

static struct error *enter(struct browser *browser)
{
	const struct position *position = browser_position(browser);
	enum top_view view = position->request.view;
	if (!browser->page.rows.count || !is_list(view))
		return view == VIEW_SOURCE ? show_code(browser, VIEW_ASSEMBLY) : NULL;
	const struct row *row = &browser->page.rows.items[position->cursor];
	struct page_filter filter = position->request.filter;
	if (view == VIEW_PROCESSES) {
		filter.program = row->key.text;
		filter.pid = (int32_t)row->key.number;
	} else if (view == VIEW_KEYS) {
		filter.keys = row->key.text;
	} else if (view == VIEW_MODULES) {
		filter.module = row->key.text;
	} else if (row->is_heading || !browser->page.has_stacks) {
		return show_best_code(browser);
	} else {
		filter.function = (row_id)row->key.number;
		view = view == VIEW_CALLEES ? view : VIEW_CALLERS;
	}
	return go_down(browser, filter.function ? view : VIEW_FUNCTIONS, filter);
}

/* Looks from the row that is `offset` away, and goes round the ends. */
static void find_next(struct browser *browser, size_t offset, bool is_forward)
{
	const struct position *position = browser_position(browser);
	const char *search = position->request.search;
	size_t count = browser->page.rows.count;
	for (size_t i = offset; i < count; i++) {
		size_t at = (position->cursor + (is_forward ? i : count - i)) % count;
		const struct row *row = &browser->page.rows.items[at];
		if (*search ? row_matches(row, search) : row->total.count > 0) {
			browser_move_to(browser, at);
			return;
		}
	}
}

static void type(struct browser *browser, int key)
{
	struct position *position = browser_position(browser);
	char *search = position->request.search;
	size_t length = strlen(search);
	browser->is_typing = key != PRESSED_ENTER && key != PRESSED_ESCAPE;
	if (key == PRESSED_ENTER)
		return;
	if (key == PRESSED_ESCAPE) {
		length = 0;
	} else if (key == PRESSED_BACKSPACE) {
		while (length && (search[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && length + 1 < SEARCH_SIZE) {
		search[length++] = (char)key;
	}
	search[length] = '\0';
	if (is_list(position->request.view)) {
		position->is_anchored = false;
		browser->is_stale = true;
	} else if (length) {
		find_next(browser, 0, true);
	}
}

static void move_by(struct browser *browser, size_t rows, bool is_down)
{
	struct position *position = browser_position(browser);
	/* Help has no cursor to see, so it scrolls at once. */
	if (position->request.view >= VIEW_OUTPUT)
		position->cursor =
			position->top + (is_down ? browser_visible_rows(browser) - 1 : 0);
	browser_move_to(browser, is_down                   ? position->cursor + rows
				 : position->cursor > rows ? position->cursor - rows
							   : 0);
}

static bool press_to_move(struct browser *browser, int key)
{
	struct position *position = browser_position(browser);
	switch (key) {
	case PRESSED_UP:
	case PRESSED_DOWN:
		move_by(browser, 1, key == PRESSED_DOWN);
		return true;
	case PRESSED_PAGE_UP:
	case PRESSED_PAGE_DOWN:
		move_by(browser, browser_visible_rows(browser), key == PRESSED_PAGE_DOWN);
		return true;
	case PRESSED_HOME:
	case PRESSED_END:
		browser_move_to(browser, key == PRESSED_END ? SIZE_MAX : 0);
		return true;
	case PRESSED_LEFT:
		position->shift -= position->shift ? SHIFT_STEP : 0;
		return true;
	case PRESSED_RIGHT:
		position->shift += position->shift < LONGEST_SHIFT ? SHIFT_STEP : 0;
		return true;
	default:
		return key == PRESSED_OTHER;
	}
}

static struct error *toggle_text(struct browser *browser, enum top_view view)
{
	enum top_view from = browser_position(browser)->request.view;
	browser->trail.count -= from >= VIEW_OUTPUT;
	browser->is_stale = true;
	return from == view ? NULL : go_down(browser, view, (struct page_filter){0});
}

static void sort_next(struct browser *browser)
{
	struct position *position = browser_position(browser);
	if (!is_list(position->request.view))
		return;
	bool has_total = browser->page.has_stacks && !has_only_self(position->request.view);
	enum order *order = &position->request.order;
	*order = *order == ORDER_SELF && !has_total ? ORDER_NAME : (*order + 1) % ORDERS;
	position->is_anchored = false;
}

static void press_to_change(struct browser *browser, int key)
{
	if (key == 's')
		sort_next(browser);
	else if (key == 'e')
		browser->event++;
	else if (key == 'w')
		browser->shows_window = !browser->shows_window;
	else if (key == ' ' || key == 'p')
		browser->is_paused = !browser->is_paused && browser->feed.is_live;
	else
		return;
	browser->is_stale = true;
}

struct error *browser_press(struct browser *browser, int key)
{
	if (press_to_move(browser, key))
		return NULL;
	if (browser->is_typing) {
		type(browser, key);
		return NULL;
	}
	switch (key) {
	case PRESSED_ENTER:
		return enter(browser);
	case 'b':
		browser_position(browser)->is_anchored &=
			browser_position(browser)->request.view != VIEW_KEYS;
		return browser_position(browser)->request.view == VIEW_KEYS
			       ? browser_next_keys(browser)
			       : NULL;
	case 'l':
	case 'a':
		return show_code(browser, key == 'l' ? VIEW_SOURCE : VIEW_ASSEMBLY);
	case '?':
	case 'h':
	case 'o':
		return toggle_text(browser, key == 'o' ? VIEW_OUTPUT : VIEW_HELP);
	case PRESSED_ESCAPE:
	case PRESSED_BACKSPACE:
		go_back(browser);
		break;
	case PRESSED_TAB:
	case PRESSED_BACK_TAB:
	case '1' ... '4':
		choose_tab(browser, key);
		break;
	case 'j':
	case 'k':
		move_by(browser, 1, key == 'j');
		break;
	case 'n':
	case 'N':
		find_next(browser, 1, key == 'n');
		break;
	case '/':
		*browser_position(browser)->request.search = '\0';
		browser->is_typing = browser->is_stale = true;
		break;
	case 'q':
		browser->is_done = true;
		break;
	default:
		press_to_change(browser, key);
	}
	return NULL;
}
