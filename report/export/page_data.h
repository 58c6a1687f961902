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

enum row_field {
	ROW_SIDE,
	ROW_EVENT,
	ROW_PROCESS,
	ROW_BIN,
	ROW_NODE,
	ROW_LINE, /* an index plus 1, or 0 */
	ROW_FIELDS
};

struct page_row {
	uint32_t key[ROW_FIELDS];
	struct cell cell;
};

struct page_event {
	const char *name;
	enum flame_unit unit;
};

struct web_page {
	struct report *reports[SIDES]; /* one, or an old and a new */
	struct text scope, warnings;   /* remarks, for the heading */
	struct flame flame;
	struct flame_diff diff; /* has no events unless there are two */
	VECTOR(struct page_event) events;
	struct table lines, processes, rows;
	uint64_t first_slice, end_slice, step; /* of the timeline */
};

/* Start from a zeroed page, which must then stay where it is. */
struct error *web_page_of_report(struct web_page *page, struct report *report);
struct error *web_page_of_comparison(struct web_page *page, struct comparison *comparison);
void web_page_deinit(struct web_page *page);
struct error *page_find_process(struct web_page *page, row_id app, row_id task, uint32_t *index);

/* As report/page/data.js describes it. */
struct error *page_write_json(struct web_page *page, FILE *out);
/* The items of its list of calls. */
struct error *page_write_calls(struct web_page *page, FILE *out);

static inline const char *json_comma(size_t index)
{
	return index ? "," : "";
}

#endif
