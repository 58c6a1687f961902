/* opreport --trace: each call that was kept, nested, for each thread. */
#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "report/print/report_rows.h"
#include "report/timings/calls.h"

enum {
	DEEPEST_INDENT = 32
};

struct traced_call {
	const struct call *call;
	const struct task *task;
	const struct probe *probe;
	int32_t cpu;
};
typedef VECTOR(struct traced_call) traced_calls;

static int compare_threads(const struct traced_call *a, const struct traced_call *b)
{
	int order = COMPARE(a->probe->run, b->probe->run);
	order = order ? order : COMPARE(a->task->pid, b->task->pid);
	order = order ? order : COMPARE(a->task->tid, b->task->tid);
	/* Each CPU's idle task has the same number. */
	return order || a->task->tid ? order : COMPARE(a->cpu, b->cpu);
}

static int compare_calls(const void *left, const void *right)
{
	const struct traced_call *a = left, *b = right;
	int order = compare_threads(a, b);
	order = order ? order : COMPARE(a->call->start, b->call->start);
	return order ? order : COMPARE(a->call->depth, b->call->depth);
}

static struct error *choose_calls(const struct calls_view *view, traced_calls *calls)
{
	const struct profile *profile = view->report.profile;
	profile_for_each(call, &profile->calls) {
		const struct timing *timing = &profile->timings.items[call->timing];
		const struct probe *probe = &profile->probes.items[timing->probe];
		if (view->rows.row_of_timing.items[call->timing] &&
		    call_is_in_window(profile, view->selected, call))
			TRY(vector_push(calls, (struct traced_call){
						       call, &profile->tasks.items[timing->task],
						       probe, timing->cpu}));
	}
	vector_sort(calls, compare_calls);
	return NULL;
}

static void print_times(const struct traced_call *traced, FILE *out)
{
	const struct call *call = traced->call;
	if (!call->returned) {
		fputs(traced->probe->untimed ? "" : "   (its end was not seen)", out);
		return;
	}
	fprintf(out, "   %s%s", call->is_cut_short ? ">=" : "", format_call_time(call->wall).text);
	if (call->on_cpu < call->wall && traced->probe->kind != PROBE_INTERVAL)
		fprintf(out, " (CPU %s)", format_call_time(call->on_cpu).text);
}

static struct error *print_call(struct report *report, const struct traced_call *traced)
{
	const struct call *call = traced->call;
	FILE *out = report->out;
	int indent = call->depth < 0                ? 0
		     : call->depth < DEEPEST_INDENT ? call->depth
						    : DEEPEST_INDENT;
	fprintf(out, "%12.6f  %*s", (double)call->start / (double)SECOND, 2 * indent, "");
	if (call->depth > indent)
		fprintf(out, "[%d] ", call->depth);
	const char *name =
		(call->arguments ? probe_short_label : probe_name_label)(report, traced->probe);
	TRY_ALLOC(name);
	put_visible(out, name);
	if (call->arguments) {
		fputc('(', out);
		put_visible(out, call->arguments);
		fputc(')', out);
	}
	if (call->result) {
		fputs(" = ", out);
		put_visible(out, call->result);
	}
	print_times(traced, out);
	fputc('\n', out);
	return NULL;
}

static struct error *print_trace(struct report *report, const traced_calls *calls)
{
	vector_for_each(traced, calls) {
		if (traced == calls->items || compare_threads(traced - 1, traced) ||
		    traced[-1].task->comm != traced->task->comm) {
			fprintf(report->out, "%sthread %d (", traced == calls->items ? "" : "\n",
				traced->task->tid);
			put_visible(report->out, traced->task->comm);
			fprintf(report->out, ") of process %d\n", traced->task->pid);
		}
		TRY(print_call(report, traced));
	}
	return NULL;
}

static void write_trace(struct calls_view *view, const traced_calls *calls)
{
	struct row_writer writer = calls_rows(view, "trace");
	row_writer_add_columns(&writer, "function", "image", "run", "pid", "tid", "comm", "cpu",
			       "depth", "start_ns", "wall_ns", "cpu_ns", "arguments", "result");
	row_writer_begin(&writer);
	vector_for_each(traced, calls) {
		const struct call *call = traced->call;
		row_writer_text(&writer, probe_name_label(&view->report, traced->probe));
		row_writer_text(&writer, probe_image_label(&view->report, traced->probe));
		row_writer_number(&writer, traced->probe->run);
		row_writer_id(&writer, traced->task->pid);
		row_writer_id(&writer, traced->task->tid);
		row_writer_text(&writer, traced->task->comm);
		row_writer_id(&writer, traced->cpu);
		row_writer_id(&writer, call->depth);
		row_writer_number(&writer, call->start);
		row_writer_number_or_empty(&writer, call->returned, call->wall);
		row_writer_number_or_empty(&writer,
					   call->returned && traced->probe->kind != PROBE_INTERVAL,
					   call->on_cpu);
		row_writer_text(&writer, call->arguments);
		row_writer_text(&writer, call->result);
	}
	report_rows_end(&writer);
}

struct error *show_trace(struct calls_view *view)
{
	traced_calls calls CLEANUP_VECTOR = {0};
	TRY(choose_calls(view, &calls));
	if (view->report.options->format == FORMAT_TEXT)
		return print_trace(&view->report, &calls);
	write_trace(view, &calls);
	return NULL;
}
