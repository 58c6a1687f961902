/*
 * report/top is optop: it follows a recording, builds pages of rows and draws them. Only this
 * folder uses ncurses, and it may start operf.
 *
 * The browser holds what is shown, and the trail of views that led there.
 */
#ifndef OPLITE_REPORT_TOP_BROWSER_H
#define OPLITE_REPORT_TOP_BROWSER_H

#include "report/top/code_page.h"
#include "report/top/own_recorder.h"

struct position {
	struct page_request request;
	size_t cursor, top;
	int shift; /* columns scrolled out on the left */
	/* Once the cursor has been put on a row, it stays with that row when the order changes. */
	bool is_anchored;
	struct row_key anchor;
};

struct browser {
	struct feed feed;
	struct functions functions;
	struct own_recorder recorder;
	struct source_search search;
	struct code_cache code;
	uint64_t window; /* seconds */
	size_t event;
	struct view_options by; /* the keys of VIEW_KEYS, with how to show them */
	size_t next_keys;
	bool shows_window, is_paused, is_typing, is_done;
	bool prefers_waits; /* as the first view, once the profile is known to have them */

	VECTOR(struct position) trail; /* never empty; the last is on the screen */
	struct page page;
	bool is_stale; /* the page must be made again */
	bool has_new_output;
	struct error *trouble; /* of the last read */
};

void browser_deinit(struct browser *browser);
/* Reads the profile if it is time to, and makes the page if it is stale. */
struct error *browser_update(struct browser *browser, bool *has_changed);
/* Groups VIEW_KEYS by the next of the profile's labels, and after those by the usual keys. */
struct error *browser_next_keys(struct browser *browser);
void browser_move_to(struct browser *browser, size_t row);

/* keys.c */
struct error *browser_press(struct browser *browser, int key);
/* The views that Tab goes through from here. Gives their number. */
size_t browser_tabs(const struct browser *browser, enum top_view *first);

/* draw.c */
void browser_draw(struct browser *browser);
size_t browser_visible_rows(const struct browser *browser);

static inline struct position *browser_position(const struct browser *browser)
{
	return &browser->trail.items[browser->trail.count - 1];
}

#endif
