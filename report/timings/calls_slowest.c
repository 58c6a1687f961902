/* opreport --slowest: the calls that optime --slowest kept, each with the calls beneath it. */
#include "report/print/report_rows.h"
#include "report/timings/calls_trace.h"

enum {
	MOST_PRINTED_BENEATH = 40
};

/* An outermost call, followed by those beneath it in the order of their starts. */
struct outlier {
	const struct traced_call *calls;
	size_t count;
};
typedef VECTOR(struct outlier) outliers;

static int compare_trees(const struct traced_call *a, const struct traced_call *b)
{
	int order = COMPARE(a->call->rank, b->call->rank);
	return order ? order : compare_traced_threads(a, b);
}

static int compare_members(const void *left, const void *right)
{
	int order = compare_trees(left, right);
	return order ? order : compare_traced_calls(left, right);
}

/* Several runs are ranked together. A call whose end was not seen has no wall time. */
static int compare_outliers(const void *left, const void *right)
{
	const struct traced_call *a = ((const struct outlier *)left)->calls,
				 *b = ((const struct outlier *)right)->calls;
	int order = COMPARE(b->call->wall, a->call->wall);
	return order ? order : compare_trees(a, b);
}

/* Filters choose among the outermost calls, and leave each tree whole. */
static struct error *choose_outliers(const struct calls_view *view, traced_calls *calls,
				     outliers *chosen)
{
	const struct profile *profile = view->report.profile;
	profile_for_each(call, &profile->calls) {
		if (call->rank)
			TRY(vector_push(calls, traced_call_of(profile, call)));
	}
	vector_sort(calls, compare_members);
	for (size_t first = 0, end = 0; first < calls->count; first = end) {
		const struct traced_call *root = &calls->items[first];
		while (end < calls->count && !compare_trees(root, &calls->items[end]))
			end++;
		if (call_is_chosen(view, root->call))
			TRY(vector_push(chosen, (struct outlier){root, end - first}));
	}
	vector_sort(chosen, compare_outliers);
	return NULL;
}

static uint64_t off_cpu_time(const struct call *call)
{
	return call->on_cpu < call->wall ? call->wall - call->on_cpu : 0;
}

static void print_heading(const struct traced_call *root, size_t rank, FILE *out)
{
	const struct call *call = root->call;
	if (call->returned)
		fprintf(out, "\n#%zu  %s%s, of which %s off the CPU, in ", rank,
			call->is_cut_short ? ">=" : "", format_call_time(call->wall).text,
			off_cpu_time(call) ? format_call_time(off_cpu_time(call)).text : "none");
	else
		fprintf(out, "\n#%zu  not timed, in ", rank);
	print_traced_thread(root, out);
}

/* An unended call may have slow callees, so it is shown before any that was timed. */
static int compare_lengths(const void *left, const void *right)
{
	const struct traced_call *a = *(const struct traced_call *const *)left,
				 *b = *(const struct traced_call *const *)right;
	int order = COMPARE(a->call->returned || a->probe->untimed,
			    b->call->returned || b->probe->untimed);
	order = order ? order : COMPARE(b->call->wall, a->call->wall);
	return order ? order : COMPARE(a, b);
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(*(const struct traced_call *const *)left,
		       *(const struct traced_call *const *)right);
}

static struct error *print_outlier(struct report *report, const struct outlier *outlier)
{
	VECTOR(const struct traced_call *) shown CLEANUP_VECTOR = {0};
	for (size_t i = 1; i < outlier->count; i++)
		TRY(vector_push(&shown, &outlier->calls[i]));
	vector_sort(&shown, compare_lengths);
	size_t hidden = shown.count > MOST_PRINTED_BENEATH ? shown.count - MOST_PRINTED_BENEATH : 0;
	shown.count -= hidden;
	vector_sort(&shown, compare_places);
	TRY(print_traced_call(report, outlier->calls));
	vector_for_each(traced, &shown)
		TRY(print_traced_call(report, *traced));
	if (hidden)
		fprintf(report->out,
			"    (these are the %d longest of the %s calls kept beneath it; " OPREPORT
			" --trace lists all)\n",
			MOST_PRINTED_BENEATH, group_digits(outlier->count - 1).text);
	if (report->profile->stacks.items[outlier->calls->stack].parent)
		fputs("    called from\n", report->out);
	return print_callers(report, outlier->calls->stack, CALLERS_INDENT);
}

static struct error *write_outliers(struct calls_view *view, const outliers *chosen)
{
	struct row_writer writer = calls_rows(view, "slowest");
	row_writer_add_columns(&writer, "rank");
	add_trace_columns(&writer);
	row_writer_add_columns(&writer, "off_cpu_ns", "omitted", "stack");
	row_writer_begin(&writer);
	for (size_t place = 0; place < chosen->count; place++) {
		for (size_t i = 0; i < chosen->items[place].count; i++) {
			const struct traced_call *traced = &chosen->items[place].calls[i];
			row_writer_number(&writer, place + 1);
			write_trace_cells(&view->report, &writer, traced);
			row_writer_number_or_empty(&writer, traced->call->returned,
						   off_cpu_time(traced->call));
			row_writer_number(&writer, traced->call->omitted);
			TRY(write_call_stack(&view->report, &writer, traced->stack));
		}
	}
	report_rows_end(&writer);
	return NULL;
}

struct error *show_slowest(struct calls_view *view)
{
	traced_calls calls CLEANUP_VECTOR = {0};
	outliers chosen CLEANUP_VECTOR = {0};
	TRY(choose_outliers(view, &calls, &chosen));
	if (!chosen.count)
		cli_say("%s", calls.count ? "none of the slowest calls matches the selection"
					  : "no call was kept as one of the slowest; " OPTIME
					    " --slowest N keeps them, if any call is timed");
	if (view->report.options->format != FORMAT_TEXT)
		return write_outliers(view, &chosen);
	/* The table's totals are of whole runs. */
	if (!selection_has_window(view->selected))
		TRY(print_calls(view));
	for (size_t i = 0; i < chosen.count; i++) {
		print_heading(chosen.items[i].calls, i + 1, view->report.out);
		TRY(print_outlier(&view->report, &chosen.items[i]));
	}
	return NULL;
}
