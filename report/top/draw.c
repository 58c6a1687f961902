/* The screen: a title, the tabs, the rows under their headings, a remark, and the keys. */
#include "lib/base/clock.h"
#include "lib/base/message.h"
#include "report/common/scope.h"
#include "report/top/browser.h"
#include "report/top/terminal.h"

enum {
	HEIGHT_FOR_TITLE = 3,
	HEIGHT_FOR_ALL = 8,
	SHARE_WIDTH = 8,
	COUNT_WIDTH = 10,
	BAR_WIDTH = 10,
	WIDTH_FOR_BESIDE = 40,
	WIDTH_FOR_TOTAL = 50,
	WIDTH_FOR_COUNT = 70,
	WIDTH_FOR_BAR = 100,
	WARM_PERCENT = 1,
	HOT_PERCENT = 10
};

static const struct {
	const char *tab, *beside, *name, *keys;
} views[] = {
	[VIEW_FUNCTIONS] = {"Functions", "Module", "Function", "Enter open|/ search|s sort"},
	[VIEW_MODULES] = {"Modules", "", "Module", "Enter functions|/ search|s sort"},
	[VIEW_PROCESSES] = {"Processes", "PID", "Program", "Enter functions|/ search|s sort"},
	[VIEW_KEYS] = {"Keys", "", "Value", "Enter functions|b next key|/ search"},
	[VIEW_WAITS] = {"Waits", "Woken by", "Function <- caller", "/ search|s sort"},
	[VIEW_CALLERS] = {"Callers", "Module", "Function, and its callers", "Enter open|l lines"},
	[VIEW_CALLEES] = {"Callees", "Module", "Function, and what it calls", "Enter open|l lines"},
	[VIEW_SOURCE] = {"Source", "Line", "", "n next hit|a assembly|/ search"},
	[VIEW_ASSEMBLY] = {"Assembly", "Address", "", "n next hit|l lines|/ search"},
	[VIEW_OUTPUT] = {"Output", "", "", "/ search"},
	[VIEW_HELP] = {"Help", "", "", ""},
};

/* Which columns there is a use and room for. */
struct columns {
	bool self, total, count, bar, by_total;
	int beside;
	uint64_t largest;
};

static struct pen line_pen(int y)
{
	return (struct pen){.y = y, .end = terminal_width()};
}

static void pen_right(struct pen *pen, enum style style, const char *text, int width)
{
	pen_fill(pen, style, pen->x + width - text_columns(text));
	pen_text(pen, style, text);
}

/* What most needs saying, and its length; NULL if nothing does. */
static const char *remark_of(const struct browser *browser, int *length)
{
	const char *warning = strstr(text_string(&browser->feed.warnings), "warning: ");
	const char *text = browser->recorder.has_failed ? OPERF " has failed; o shows why"
			   : browser->trouble && browser->feed.newest ? browser->trouble->message
			   : browser->page.remark && browser->page.rows.count ? browser->page.remark
			   : is_list(browser_position(browser)->request.view) ? warning
									      : NULL;
	*length = text ? (int)strcspn(text, "\n") : 0;
	return text;
}

size_t browser_visible_rows(const struct browser *browser)
{
	int height = terminal_height();
	if (height >= HEIGHT_FOR_ALL)
		return (size_t)(height - 4 - (remark_of(browser, &(int){0}) != NULL));
	return height >= HEIGHT_FOR_TITLE ? (size_t)height - 2 : 1;
}

static void draw_title(const struct browser *browser)
{
	const struct feed *feed = &browser->feed;
	const struct page *page = &browser->page;
	struct pen pen = line_pen(0);
	bool has_ended = browser->recorder.was_started && !browser->recorder.pid;
	pen_text(&pen, LOOK_BAND, " " OPTOP " ");
	pen_text(&pen,
		 browser->is_paused ? LOOK_WARNING
		 : feed->is_live    ? LOOK_WARM
				    : LOOK_STRONG,
		 browser->is_paused ? " PAUSED "
		 : feed->is_live    ? " LIVE "
		 : has_ended        ? " ENDED "
				    : " SAVED ");
	if (!feed->newest)
		return;
	struct short_text span = format_duration(feed->span);
	if (feed->wanted.window && feed->span < 120 * SECOND)
		snprintf(span.text, sizeof(span.text), "%d s", (int)(feed->span / SECOND));
	const struct selection_options *chosen = &feed->query->selected;
	bool is_cut = selection_has_window(chosen);
	pen_text(&pen, LOOK_PLAIN,
		 message_format(" %s %s, %s sample%s of %s  ",
				feed->wanted.window ? "last"
				: is_cut            ? "part of"
						    : "all",
				span.text, group_digits(page->all.count).text,
				plural(page->all.count), or_empty(page->event))
			 .text);
	struct text filter DEINIT(text_deinit) = {0};
	scope_describe(&feed->newest->profile, chosen, RUNS_OF_SAMPLES, &filter);
	remarks_for_each(line, &filter)
		pen_text(&pen, LOOK_ACCENT, path_format("%s  ", line).text);
	pen_text(&pen, LOOK_FAINT, or_empty(last_run(&feed->newest->profile)->target));
}

static void draw_tabs(const struct browser *browser)
{
	const struct page_request *request = &browser_position(browser)->request;
	const struct page_filter *filter = &request->filter;
	struct pen pen = line_pen(1);
	enum top_view first;
	size_t count = browser_tabs(browser, &first);
	for (enum top_view view = first; view < first + count; view++) {
		bool is_shown = view == request->view;
		if (is_shown || pen.end >= WIDTH_FOR_COUNT)
			pen_text(&pen, is_shown ? LOOK_STRONG : LOOK_FAINT,
				 path_format(is_shown ? "[%s]" : " %s ", views[view].tab).text);
	}
	struct text where DEINIT(text_deinit) = {0};
	if (filter->function)
		text_add(&where, " %.2f%% in %s",
			 cell_percent(browser->page.whole, browser->page.all),
			 function_at(&browser->functions, filter->function)->name);
	else if (filter->module)
		text_add(&where, " in %s", filter->module);
	if (filter->keys)
		text_add(&where, " with %s", filter->keys);
	if (filter->program)
		text_add(&where, " of %s (pid %d)", filter->program, filter->pid);
	pen_text(&pen, LOOK_ACCENT, text_string(&where));
}

static struct columns choose_columns(const struct browser *browser)
{
	const struct position *position = browser_position(browser);
	const struct page *page = &browser->page;
	enum top_view view = position->request.view;
	int width = terminal_width();
	if (view >= VIEW_OUTPUT)
		return (struct columns){0};
	bool has_total = page->has_stacks && !has_only_self(view);
	struct columns columns = {
		.by_total = has_total && (is_code(view) || position->request.order == ORDER_TOTAL),
		.count = width >= WIDTH_FOR_COUNT,
		.bar = width >= WIDTH_FOR_BAR && is_list(view),
		.beside = text_columns(views[view].beside)};
	columns.total = has_total && (columns.by_total || width >= WIDTH_FOR_TOTAL);
	columns.self = !columns.by_total || width >= WIDTH_FOR_TOTAL;
	size_t end = position->top + browser_visible_rows(browser);
	for (size_t i = 0; i < page->rows.count; i++) {
		const struct row *row = &page->rows.items[i];
		uint64_t weight = columns.by_total ? row->total.weight : row->self.weight;
		int beside =
			i >= position->top && i < end ? text_columns(or_empty(row->beside)) : 0;
		columns.largest = weight > columns.largest ? weight : columns.largest;
		columns.beside = beside > columns.beside ? beside : columns.beside;
	}
	columns.beside = width < WIDTH_FOR_BESIDE     ? 0
			 : columns.beside < width / 4 ? columns.beside
						      : width / 4;
	return columns;
}

static void draw_beside(struct pen *pen, enum style style, const char *text, int width,
			enum top_view view)
{
	if (!width)
		return;
	struct pen cell = {.y = pen->y, .x = pen->x, .end = pen->x + width};
	bool is_number = is_code(view) || view == VIEW_PROCESSES;
	pen_right(&cell, style, text, is_number ? width : 0);
	pen->x = cell.x;
	pen_fill(pen, style, cell.end + 2);
}

static void draw_headings(const struct browser *browser, const struct columns *columns, int y)
{
	const struct page_request *request = &browser_position(browser)->request;
	const char *mark = !is_list(request->view) ? "" : MB_CUR_MAX > 1 ? "\u25be" : "*";
	bool by_name = request->order == ORDER_NAME;
	struct pen pen = line_pen(y);
	pen_fill(&pen, LOOK_BAND, 1);
	if (columns->self)
		pen_right(&pen, LOOK_BAND,
			  path_format("%sSelf", by_name || columns->by_total ? "" : mark).text,
			  SHARE_WIDTH - 1);
	if (columns->total)
		pen_right(&pen, LOOK_BAND,
			  path_format("%sTotal", columns->by_total ? mark : "").text,
			  SHARE_WIDTH - !columns->self);
	if (columns->count)
		pen_right(&pen, LOOK_BAND, browser->page.shows_time ? "Time" : "Samples",
			  COUNT_WIDTH);
	pen_fill(&pen, LOOK_BAND, pen.x + 2 + (columns->bar ? BAR_WIDTH : 0));
	draw_beside(&pen, LOOK_BAND, views[request->view].beside, columns->beside, request->view);
	const char *name = views[request->view].name;
	if (request->view == VIEW_SOURCE && browser->page.rows.count)
		name = base_name(or_empty(
			browser->page.rows.items[browser_position(browser)->cursor].key.text));
	pen_text(&pen, LOOK_BAND, path_format("%s%s", name, by_name ? mark : "").text);
	pen_fill(&pen, LOOK_BAND, pen.end);
}

static enum style heat_of(double percent)
{
	return percent >= HOT_PERCENT ? LOOK_HOT : percent >= WARM_PERCENT ? LOOK_WARM : LOOK_PLAIN;
}

static void draw_share(struct pen *pen, struct cell cell, struct cell whole, bool is_cursor,
		       int until)
{
	double percent = cell_percent(cell, whole);
	struct short_text share = {""};
	if (cell.count)
		snprintf(share.text, sizeof(share.text), "%.2f%%", percent);
	pen_right(pen, is_cursor ? LOOK_CURSOR : heat_of(percent), share.text, until - pen->x);
}

static void draw_row(const struct browser *browser, const struct columns *columns, size_t index,
		     int y)
{
	const struct position *position = browser_position(browser);
	const struct page *page = &browser->page;
	const struct row *row = &page->rows.items[index];
	enum top_view view = position->request.view;
	bool is_cursor =
		index == position->cursor && (view < VIEW_OUTPUT || *position->request.search);
	enum style plain = is_cursor ? LOOK_CURSOR : LOOK_PLAIN;
	struct cell counted = columns->by_total ? row->total : row->self;
	struct pen pen = line_pen(y);
	pen_text(&pen, plain, is_cursor ? ">" : " ");
	if (columns->self)
		draw_share(&pen, row->self, page->whole, is_cursor, SHARE_WIDTH);
	if (columns->total)
		draw_share(&pen, row->total, page->whole, is_cursor,
			   SHARE_WIDTH * (1 + columns->self));
	if (columns->count)
		pen_right(&pen, plain,
			  !counted.count     ? ""
			  : page->shows_time ? format_call_time(counted.weight).text
					     : group_digits(counted.count).text,
			  COUNT_WIDTH);
	int bar_end = pen.x + (view >= VIEW_OUTPUT ? 0 : 2) + (columns->bar ? BAR_WIDTH : 0);
	if (columns->bar && columns->largest) {
		pen_fill(&pen, plain, pen.x + 1);
		pen_bar(&pen, LOOK_ACCENT, (double)counted.weight / (double)columns->largest,
			BAR_WIDTH);
		pen_fill(&pen, LOOK_PLAIN, bar_end - 1);
	}
	pen_fill(&pen, plain, bar_end);
	draw_beside(&pen, is_cursor ? plain : LOOK_FAINT, or_empty(row->beside), columns->beside,
		    view);
	if (!row->is_heading && position->request.filter.function && view != VIEW_SOURCE)
		pen_text(&pen, plain,
			 view == VIEW_CALLERS   ? "<- "
			 : view == VIEW_CALLEES ? "-> "
						: "  ");
	pen.skip = position->shift;
	enum style heading = is_code(view) ? LOOK_ACCENT : LOOK_STRONG;
	pen_text(&pen, row->is_heading && !is_cursor ? heading : plain, row->name);
	pen_fill(&pen, plain, pen.end);
}

static const char *why_empty(const struct browser *browser)
{
	const struct page_request *request = &browser_position(browser)->request;
	if (request->view == VIEW_OUTPUT)
		return "There are no warnings and no output.";
	if (browser->page.remark)
		return browser->page.remark;
	if (*request->search && browser->page.all.count)
		return "Nothing matches; Esc clears the search.";
	if (browser->feed.is_live && browser->feed.span < 2 * SECOND)
		return "Waiting for the first samples...";
	if (!browser->feed.newest && browser->trouble)
		return browser->trouble->message;
	return browser->feed.wanted.window ? "No samples in this window; w shows everything."
					   : "No samples.";
}

static void draw_rows(const struct browser *browser, int y)
{
	struct position *position = browser_position(browser);
	size_t count = browser->page.rows.count, room = browser_visible_rows(browser);
	if (position->top + room > count)
		position->top = count > room ? count - room : 0;
	if (position->cursor < position->top)
		position->top = position->cursor;
	if (count && position->cursor >= position->top + room)
		position->top = position->cursor - room + 1;
	struct columns columns = choose_columns(browser);
	if (terminal_height() >= HEIGHT_FOR_ALL)
		draw_headings(browser, &columns, y++);
	for (size_t i = 0; i < room && position->top + i < count; i++)
		draw_row(browser, &columns, position->top + i, y + (int)i);
	if (!count)
		pen_text(&(struct pen){y, 1, terminal_width(), 0}, LOOK_PLAIN, why_empty(browser));
}

/* `keys` is such as "q quit|? help". Those that do not fit are left out. */
static void draw_hints(struct pen *pen, const char *keys)
{
	for (int length; *keys; keys += length + (keys[length] != '\0')) {
		int key = (int)strcspn(keys, " ");
		length = (int)strcspn(keys, "|");
		if (!length || pen->x + length + 1 > pen->end)
			continue;
		pen_text(pen, LOOK_STRONG, path_format(" %.*s", key, keys).text);
		pen_text(pen, LOOK_FAINT, path_format("%.*s", length - key, keys + key).text);
		pen->x++;
	}
}

static void draw_keys(const struct browser *browser)
{
	static const char last[] = "? help|q quit";
	const struct page_request *request = &browser_position(browser)->request;
	const struct feed *feed = &browser->feed;
	struct pen pen = line_pen(terminal_height() - 1);
	if (browser->is_typing || *request->search) {
		pen_text(&pen, LOOK_WARNING, path_format(" /%s", request->search).text);
		pen_text(&pen, browser->is_typing ? LOOK_BAND : LOOK_PLAIN, " ");
		draw_hints(&pen, browser->is_typing ? "Enter keep|Esc clear" : "Esc clear");
		if (browser->is_typing)
			return;
	} else if (browser->trail.count > 1) {
		draw_hints(&pen, "Esc back");
	}
	pen.end -= (int)sizeof(last) + 2;
	draw_hints(&pen, views[request->view].keys);
	if (request->view < VIEW_OUTPUT) {
		draw_hints(&pen, browser_tabs(browser, &(enum top_view){0}) > 1 ? "Tab view" : "");
		draw_hints(&pen, browser->is_paused ? "p resume" : feed->is_live ? "p pause" : "");
		draw_hints(&pen, browser->shows_window ? "w all" : feed->is_live ? "w recent" : "");
		draw_hints(&pen, feed->newest && feed->newest->selection.columns.count > 1
					 ? "e event"
					 : "");
		draw_hints(&pen, browser->recorder.tail.length ? "o output" : "");
	}
	pen.end = terminal_width();
	draw_hints(&pen, last);
}

void browser_draw(struct browser *browser)
{
	int height = terminal_height(), length;
	const char *remark = remark_of(browser, &length);
	terminal_clear();
	if (height >= HEIGHT_FOR_TITLE) {
		draw_title(browser);
		draw_keys(browser);
	}
	if (height >= HEIGHT_FOR_ALL)
		draw_tabs(browser);
	if (height >= HEIGHT_FOR_ALL && remark)
		pen_text(&(struct pen){height - 2, 1, terminal_width(), 0}, LOOK_WARNING,
			 path_format("%.*s", length, remark).text);
	draw_rows(browser, (height >= HEIGHT_FOR_TITLE) + (height >= HEIGHT_FOR_ALL));
	terminal_show();
}
