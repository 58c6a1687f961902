/* The page's call timings. Each choice of processes has its own rows, with their percentiles. */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "report/common/labels.h"
#include "report/export/page_data.h"
#include "report/timings/calls.h"

static const struct call_grouping {
	const char *name;
	unsigned keys;
} groupings[] = {{"all", 0}, {"program", BY_APP}, {"process", BY_PID}};

static struct error *write_call(struct web_page *page, FILE *out, struct calls_view *view,
				const struct timing_row *row)
{
	const struct probe *probe = timing_row_probe(view, row);
	const char *name =
		visible_copy(&page->flame.strings, probe_name_label(&view->report, probe));
	const char *image = visible_copy(&page->flame.strings,
					 or_empty(probe_image_label(&view->report, probe)));
	TRY_ALLOC(name && image);
	uint32_t process = 0;
	if (row->task)
		TRY(page_find_process(page, view->report.profile->tasks.items[row->task].app,
				      row->task, &process));
	fputs("\"name\":", out);
	put_json(out, name);
	fputs(",\"image\":", out);
	put_json(out, image);
	fprintf(out,
		",\"probe\":%" PRIu32 ",\"process\":%" PRIu32 ",\"isExact\":%s,\"calls\":%" PRIu64
		",\"timed\":%" PRIu64 ",\"errors\":%" PRIu64 ",\"probeCost\":%" PRIu64
		",\"times\":[",
		row->key.probe, process, row->is_exact ? "true" : "false", row->sum.calls,
		row->sum.timed, row->sum.errors, probe->inner_cost);
	uint64_t times[CALL_TIMES];
	timing_row_times(view, row, times);
	for (size_t i = 0; i < CALL_TIMES; i++)
		fprintf(out, "%s%" PRIu64, json_comma(i), times[i]);
	fputs("],\"buckets\":[", out);
	for (size_t i = 0; i < row->buckets.count; i++)
		fprintf(out, "%s[%" PRIu64 ",%" PRIu64 "]", json_comma(i),
			row->buckets.items[i].least, row->buckets.items[i].count);
	fputc(']', out);
	return NULL;
}

struct error *page_write_calls(struct web_page *page, FILE *out)
{
	const struct report *report = page->reports[0];
	size_t written = 0;
	for (const struct call_grouping *grouping = groupings;
	     grouping < groupings + ARRAY_LENGTH(groupings); grouping++) {
		struct calls_view view DEINIT(calls_view_deinit) = {
			.report = {.options = report->options, .profile = report->profile}};
		TRY(timing_rows_make(report->profile, report->selection->options, grouping->keys,
				     CALLS_BY_FUNCTION, &view.rows));
		if (!grouping->keys)
			list_call_warnings(&view, &page->warnings);
		vector_for_each(row, &view.rows.sorted) {
			fprintf(out, "%s\n{\"scope\":\"%s\",", json_comma(written++),
				grouping->name);
			TRY(write_call(page, out, &view, *row));
			fputc('}', out);
		}
	}
	return NULL;
}
