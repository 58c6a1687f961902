/* opreport --deepest-stack: of all the profile's runs, the kernel stack that used the most bytes.
 */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "report/print/report_rows.h"
#include "report/timings/calls.h"

static const struct deepest_frame *find_deepest(const struct profile *profile)
{
	const struct deepest_frame *deepest = NULL;
	profile_for_each(frame, &profile->deepest_frames) {
		if (!deepest || frame->depth > deepest->depth)
			deepest = frame;
	}
	return deepest;
}

static void print_frames(const struct calls_view *view, const struct deepest_frame *deepest)
{
	const struct profile *profile = view->report.profile;
	const struct run *run = &profile->runs.items[deepest->run];
	FILE *out = view->report.out;
	if (!view->report.options->no_header) {
		fprintf(out, "The deepest kernel stack of any task used %s bytes, while recording ",
			group_digits(deepest->depth).text);
		put_visible(out, run->target);
		fprintf(out, " (%s)\n%7s %7s  %-16s %s\n", format_duration(run->duration).text,
			"depth", "size", "image", "function");
	}
	profile_for_each(frame, &profile->deepest_frames) {
		if (frame->run != deepest->run)
			continue;
		fprintf(out, "%7" PRIu64 " %7" PRIu64 "  ", frame->depth, frame->size);
		size_t width = put_visible(out, frame->module ? frame->module : "kernel");
		fprintf(out, "%*s", width < 16 ? (int)(17 - width) : 1, "");
		put_visible(out, frame->function);
		fprintf(out, "+0x%" PRIx64 "\n", frame->offset);
	}
}

static void write_frames(const struct calls_view *view, row_id run)
{
	struct row_writer writer = calls_rows(view, "deepest-stack");
	row_writer_add_columns(&writer, "position", "depth_bytes", "size_bytes", "image",
			       "function", "offset");
	row_writer_begin(&writer);
	profile_for_each(frame, &view->report.profile->deepest_frames) {
		if (frame->run != run)
			continue;
		row_writer_id(&writer, frame->position);
		row_writer_number(&writer, frame->depth);
		row_writer_number(&writer, frame->size);
		row_writer_text(&writer, frame->module ? frame->module : "kernel");
		row_writer_text(&writer, frame->function);
		row_writer_hex(&writer, frame->offset);
	}
	report_rows_end(&writer);
}

struct error *show_deepest_stack(const struct query *query, const struct calls_request *request,
				 const struct profile *profile)
{
	const struct deepest_frame *deepest = find_deepest(profile);
	if (!deepest)
		return error_new("this profile has no deepest stack; record it with " OPTIME
				 " --deepest-stack");
	if (request->detail || request->as_trace || request->with_histogram || request->keys ||
	    query->spec.filters.count || query->selected.included_symbols.count ||
	    query->selected.excluded_symbols.count)
		return error_new(
			"the deepest stack is shown whole; leave out the options that choose or group calls");
	struct calls_view view DEINIT(calls_view_deinit) = {
		.report = {.options = &query->shown, .profile = profile},
		.request = request,
		.selected = &query->selected};
	TRY(query_open_output(query, &view.report.out));
	if (query->shown.format == FORMAT_TEXT)
		print_frames(&view, deepest);
	else
		write_frames(&view, deepest->run);
	return cli_close_output(view.report.out, query->output_file);
}
