/* The page's call timings. Each choice of threads has its own rows, with their percentiles. */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "report/common/labels.h"
#include "report/export/page_data.h"
#include "report/timings/calls.h"

static const struct call_grouping {
	const char *name;
	unsigned keys;
} groupings[] = {
	{"all", 0}, {"program", BY_APP}, {"process", BY_PID}, {"thread", BY_PID | BY_THREAD}};

static struct error *write_call(struct web_page *page, FILE *out, struct calls_view *view,
				const struct timing_row *row)
{
	const struct probe *probe = timing_row_probe(view, row);
	const char *name =
		visible_copy(&page->flame.strings, probe_name_label(&view->report, probe));
	const char *image = visible_copy(&page->flame.strings,
					 or_empty(probe_image_label(&view->report, probe)));
	TRY_ALLOC(name && image);
	uint32_t thread = 0;
	if (row->task)
		TRY(page_find_thread(page, view->report.profile->tasks.items[row->task].app,
				     row->task, &thread));
	fputs("\"name\":", out);
	put_json(out, name);
	fputs(",\"image\":", out);
	put_json(out, image);
	fprintf(out,
		",\"probe\":%" PRIu32 ",\"thread\":%" PRIu32 ",\"isExact\":%s,\"calls\":%" PRIu64
		",\"timed\":%" PRIu64 ",\"errors\":%" PRIu64 ",\"probeCost\":%" PRIu64
		",\"times\":[",
		row->key.probe, thread, row->is_exact ? "true" : "false", row->sum.calls,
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

static struct error *put_text(struct web_page *page, FILE *out, const char *before,
			      const char *text)
{
	uint32_t index;
	TRY_ALLOC(text && (text = *text ? visible_copy(&page->flame.strings, text) : ""));
	TRY(page_index_of(&page->texts, &text, &index));
	fprintf(out, "%s%" PRIu32, before, index);
	return NULL;
}

/* The callers from the innermost on, each as a function and a position in it. */
static struct error *write_frames(struct web_page *page, FILE *out, struct calls_view *view,
				  const struct timing_row *row)
{
	struct report *report = &view->report;
	const struct profile *profile = report->profile;
	if (view->detail == CALLS_BY_SITE) {
		TRY(put_text(page, out, "", caller_label(report, row->key.position)));
		return put_text(page, out, ",", site_label(report, row));
	}
	size_t written = 0;
	for (row_id stack = row->key.position; (stack = profile->stacks.items[stack].parent);) {
		row_id id = profile->stacks.items[stack].frame;
		const struct frame *frame = &profile->frames.items[id];
		TRY(put_text(page, out, json_comma(written++), caller_label(report, id)));
		TRY(put_text(page, out, ",",
			     frame->file ? line_label(report, frame->file, frame->line)
					 : image_label(report, frame->image)));
	}
	return NULL;
}

/* These have no percentiles, so the script can add up any choice of threads. */
struct error *page_write_origins(struct web_page *page, FILE *out)
{
	const struct report *report = page->reports[0];
	const struct profile *profile = report->profile;
	bool has_backtraces = false;
	profile_for_each(run, &profile->runs)
		has_backtraces |=
			run->callgraph &&
			profile_run_has_probes(profile, profile_id_of(run, &profile->runs));
	size_t written = 0;
	for (enum call_detail detail = CALLS_BY_SITE;
	     detail <= (has_backtraces ? CALLS_BY_STACK : CALLS_BY_SITE); detail++) {
		struct calls_view view DEINIT(calls_view_deinit) = {
			.report = {.options = report->options, .profile = profile},
			.detail = detail};
		TRY(timing_rows_make(profile, report->selection->options, BY_PID | BY_THREAD,
				     detail, &view.rows));
		vector_for_each(each, &view.rows.sorted) {
			const struct timing_row *row = *each;
			uint32_t thread;
			TRY(page_find_thread(page, profile->tasks.items[row->task].app, row->task,
					     &thread));
			fprintf(out,
				"%s\n{\"kind\":\"%s\",\"probe\":%" PRIu32 ",\"thread\":%" PRIu32
				",\"calls\":%" PRIu64 ",\"wall\":%" PRIu64 ",\"longest\":%" PRIu64
				",\"frames\":[",
				json_comma(written++),
				detail == CALLS_BY_SITE ? "caller" : "backtrace", row->key.probe,
				thread, row->sum.calls, row->sum.wall, row->sum.longest);
			TRY(write_frames(page, out, &view, row));
			fputs("]}", out);
		}
	}
	return NULL;
}
