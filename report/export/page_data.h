/* The HTML page: its fixed text, and the profile that its script reads. */
#ifndef OPLITE_REPORT_PAGE_DATA_H
#define OPLITE_REPORT_PAGE_DATA_H

#include "report/export/flame_diff.h"

/* Made from report/page/ during the build. It ends with a NUL. */
extern const unsigned char page_shell[];

struct page_line {
	struct line_key {
		uint32_t function;
		int32_t line;
		const char *file;
	} key;
};

struct page_process {
	struct process_key {
		const char *name;
		int64_t pid;
	} key;
};

struct page_thread {
	struct thread_key {
		uint32_t process;
		int32_t tid;
	} key;
	row_id task; /* its latest, which has its name */
};

/* The call by which a program entered a wait, and its own function that made it. */
struct page_site {
	const char *function, *caller;
};

/* In the order of STATES in report/page/data.js. */
enum page_state {
	PAGE_RUNNING,
	PAGE_WAITING, /* of unknown state */
	PAGE_BLOCKED,
	PAGE_RUNNABLE
};

enum row_flag {
	ROW_IS_INTERVAL = 1, /* one wait, from its time on for as long as its weight */
	ROW_CONTINUES = 2    /* it goes on with its thread's previous wait */
};

enum row_field {
	ROW_SIDE,
	ROW_EVENT,
	ROW_THREAD,
	ROW_LABELS,
	ROW_NODE,
	ROW_LINE, /* an index plus 1, or 0 */
	ROW_SITE, /* likewise */
	ROW_STATE,
	ROW_FLAGS,
	ROW_FIELDS
};

struct page_row {
	struct page_row_key {
		uint64_t time;
		uint32_t fields[ROW_FIELDS], unused;
	} key;
	uint64_t count, weight;
	uint64_t longest; /* of its waits; 0 if they have no times */
};

/* In nanoseconds. Times are multiples of `tick`, and all but intervals' are multiples of `step`. */
struct page_time {
	uint64_t start, end, step, tick;
};

struct page_event {
	const char *name;
	enum flame_unit unit;
	const char *measure; /* see weight_measure */
};

struct web_page {
	struct report *reports[SIDES]; /* one, or an old and a new */
	struct text scope, warnings;   /* remarks, for the heading */
	struct flame flame;
	struct flame_diff diff; /* has no events unless there are two */
	VECTOR(struct page_event) events;
	struct table lines, processes, threads, sites;
	struct table label_sets; /* of the profile's ids; the empty set is the first */
	struct table texts;      /* of the calls' callers and backtraces */
	VECTOR(struct page_row) rows;
	struct page_time time;
	/* The report's samples again, with their labels and times. */
	struct selection_options detailed_options;
	struct selection detailed_selection;
	struct report detailed;
};

/* Start from a zeroed page, which must then stay where it is. */
struct error *web_page_of_report(struct web_page *page, struct report *report);
struct error *web_page_of_comparison(struct web_page *page, struct comparison *comparison);
void web_page_deinit(struct web_page *page);
struct error *page_index_of(struct table *table, const void *key, uint32_t *index);
struct error *page_find_thread(struct web_page *page, row_id app, row_id task, uint32_t *index);

/* page_times.c */
/* Makes the page's detailed selection, and plans its timeline. */
struct error *page_select_times(struct web_page *page, const struct report *report);
/* `templates` has the fields of each sample group of the detailed selection. */
struct error *page_add_timed_rows(struct web_page *page, const struct page_row_key *templates);

/* As report/page/data.js describes it. */
struct error *page_write_json(struct web_page *page, FILE *out);
/* The items of its lists of calls, and of their callers and backtraces. */
struct error *page_write_calls(struct web_page *page, FILE *out);
struct error *page_write_origins(struct web_page *page, FILE *out);

static inline const char *json_comma(size_t index)
{
	return index ? "," : "";
}

#endif
