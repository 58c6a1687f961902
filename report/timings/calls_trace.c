/* opreport --trace: each call that was kept, nested, for each thread. */
#include "report/timings/calls_trace.h"

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "report/print/report_rows.h"

enum {
	DEEPEST_INDENT = 32,
	START_WIDTH = 12
};

struct traced_call traced_call_of(const struct profile *profile, const struct call *call)
{
	const struct timing *timing = &profile->timings.items[call->timing];
	return (struct traced_call){call, &profile->tasks.items[timing->task],
				    &profile->probes.items[timing->probe], timing->cpu,
				    timing->stack};
}

bool call_is_chosen(const struct calls_view *view, const struct call *call)
{
	return view->rows.row_of_timing.items[call->timing] &&
	       call_is_in_window(view->report.profile, view->selected, call);
}

int compare_traced_threads(const struct traced_call *a, const struct traced_call *b)
{
	int order = COMPARE(a->probe->run, b->probe->run);
	order = order ? order : COMPARE(a->task->pid, b->task->pid);
	order = order ? order : COMPARE(a->task->tid, b->task->tid);
	/* Each CPU's idle task has the same number. */
	return order || a->task->tid ? order : COMPARE(a->cpu, b->cpu);
}

int compare_traced_calls(const void *left, const void *right)
{
	const struct traced_call *a = left, *b = right;
	int order = compare_traced_threads(a, b);
	order = order ? order : COMPARE(a->call->start, b->call->start);
	return order ? order : COMPARE(a->call->depth, b->call->depth);
}

static struct error *choose_calls(const struct calls_view *view, traced_calls *calls)
{
	const struct profile *profile = view->report.profile;
	profile_for_each(call, &profile->calls) {
		if (call_is_chosen(view, call))
			TRY(vector_push(calls, traced_call_of(profile, call)));
	}
	vector_sort(calls, compare_traced_calls);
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
	if (call->on_cpu < call->wall)
		fprintf(out, " (CPU %s)", format_call_time(call->on_cpu).text);
}

static int indent_of(const struct call *call)
{
	return call->depth < 0 ? 0 : call->depth < DEEPEST_INDENT ? call->depth : DEEPEST_INDENT;
}

struct error *print_traced_call(struct report *report, const struct traced_call *traced)
{
	const struct call *call = traced->call;
	FILE *out = report->out;
	int indent = indent_of(call);
	fprintf(out, "%*.6f  %*s", START_WIDTH, (double)call->start / (double)SECOND, 2 * indent,
		"");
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
	if (call->omitted)
		fprintf(out, "   [%s more call%s beneath it not kept]",
			group_digits(call->omitted).text, plural(call->omitted));
	fputc('\n', out);
	return NULL;
}

void print_traced_thread(const struct traced_call *traced, FILE *out)
{
	fprintf(out, "thread %d (", traced->task->tid);
	put_visible(out, traced->task->comm);
	fprintf(out, ") of process %d\n", traced->task->pid);
}

static struct error *print_trace(struct calls_view *view, const traced_calls *calls)
{
	struct report *report = &view->report;
	vector_for_each(traced, calls) {
		if (traced == calls->items || compare_traced_threads(traced - 1, traced) ||
		    traced[-1].task->comm != traced->task->comm) {
			fputs(traced == calls->items ? "" : "\n", report->out);
			print_traced_thread(traced, report->out);
		}
		TRY(print_traced_call(report, traced));
		if (view->detail == CALLS_BY_STACK)
			TRY(print_callers(report, traced->stack,
					  START_WIDTH + 2 * indent_of(traced->call) +
						  CALLERS_INDENT));
	}
	return NULL;
}

void add_trace_columns(struct row_writer *writer)
{
	row_writer_add_columns(writer, "function", "image", "run", "pid", "tid", "comm", "cpu",
			       "depth", "start_ns", "wall_ns", "cpu_ns", "arguments", "result");
}

void write_trace_cells(struct report *report, struct row_writer *writer,
		       const struct traced_call *traced)
{
	const struct call *call = traced->call;
	row_writer_text(writer, probe_name_label(report, traced->probe));
	row_writer_text(writer, probe_image_label(report, traced->probe));
	row_writer_number(writer, traced->probe->run);
	row_writer_id(writer, traced->task->pid);
	row_writer_id(writer, traced->task->tid);
	row_writer_text(writer, traced->task->comm);
	row_writer_id(writer, traced->cpu);
	row_writer_id(writer, call->depth);
	row_writer_number(writer, call->start);
	row_writer_number_or_empty(writer, call->returned, call->wall);
	row_writer_number_or_empty(writer, call->returned, call->on_cpu);
	row_writer_text(writer, call->arguments);
	row_writer_text(writer, call->result);
}

static struct error *write_trace(struct calls_view *view, const traced_calls *calls)
{
	bool is_cut = false, has_stacks = view->detail == CALLS_BY_STACK;
	profile_for_each(call, &view->report.profile->calls)
		is_cut |= call->omitted != 0;
	struct row_writer writer = calls_rows(view, "trace");
	add_trace_columns(&writer);
	if (has_stacks)
		row_writer_add_columns(&writer, "stack");
	if (is_cut)
		row_writer_add_columns(&writer, "omitted");
	row_writer_begin(&writer);
	vector_for_each(traced, calls) {
		write_trace_cells(&view->report, &writer, traced);
		if (has_stacks)
			TRY(write_call_stack(&view->report, &writer, traced->stack));
		if (is_cut)
			row_writer_number(&writer, traced->call->omitted);
	}
	report_rows_end(&writer);
	return NULL;
}

struct error *show_trace(struct calls_view *view)
{
	traced_calls calls CLEANUP_VECTOR = {0};
	TRY(choose_calls(view, &calls));
	return view->report.options->format == FORMAT_TEXT ? print_trace(view, &calls)
							   : write_trace(view, &calls);
}
