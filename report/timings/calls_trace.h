/* What the views of single calls share. */
#ifndef OPLITE_REPORT_TIMINGS_CALLS_TRACE_H
#define OPLITE_REPORT_TIMINGS_CALLS_TRACE_H

#include "report/timings/calls.h"

struct traced_call {
	const struct call *call;
	const struct task *task;
	const struct probe *probe;
	int32_t cpu;
	row_id stack;
};
typedef VECTOR(struct traced_call) traced_calls;

struct traced_call traced_call_of(const struct profile *profile, const struct call *call);
/* By the specification, -i, -e, --from and --to. */
bool call_is_chosen(const struct calls_view *view, const struct call *call);
int compare_traced_threads(const struct traced_call *a, const struct traced_call *b);
/* By thread, and then by start. */
int compare_traced_calls(const void *left, const void *right);

void print_traced_thread(const struct traced_call *traced, FILE *out);
struct error *print_traced_call(struct report *report, const struct traced_call *traced);
void add_trace_columns(struct row_writer *writer);
void write_trace_cells(struct report *report, struct row_writer *writer,
		       const struct traced_call *traced);

#endif
