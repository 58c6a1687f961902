#include <sys/syscall.h>

#include "daemon/calls/call_text.h"
#include "daemon/calls/call_trace.h"
#include "daemon/calls/metric_sources.h"
#include "daemon/calls/outliers.h"
#include "daemon/probes/plan/syscalls.h"

static struct error *read_clocks(const struct hit *hit)
{
	struct caller *caller = hit->caller;
	if (hit->record->time > caller->now.values[READING_WALL]) {
		caller->now.values[READING_WALL] = hit->record->time;
		caller->now.values[READING_CPU] = hit->record->time - caller->off_total;
	}
	return NULL;
}

void time_metrics_apply_switch(struct caller *caller, const struct record *record)
{
	uint64_t since = caller->off_since, last_hit = caller->now.values[READING_WALL];
	/* A hit after the switch-out means that a switch record was lost. */
	if (record->type == RECORD_RESUME && since && since >= last_hit && record->time > since)
		caller->off_total += record->time - since;
	caller->off_since = record->type == RECORD_SUSPEND ? record->time : 0;
}

static void count_span(struct calls *calls, const struct span *span)
{
	call_aggregator_timing(&calls->aggregator, span->timing)->calls++;
}

static struct error *add_span(struct calls *calls, const struct span *span,
			      const struct readings *passed)
{
	struct timing *timing = call_aggregator_timing(&calls->aggregator, span->timing);
	timing->on_cpu += passed->values[READING_CPU];
	timing->self += passed->values[READING_WALL] - span->in_callees;
	timing->recursive_wall += span->recursive.values[READING_WALL];
	timing->recursive_on_cpu += span->recursive.values[READING_CPU];
	return call_aggregator_time(&calls->aggregator, span->timing, passed->values[READING_WALL]);
}

static void begin_call(const struct hit *hit, struct open_call *call)
{
	struct calls *calls = hit->calls;
	const struct hit_values *values = hit->record->values;
	call->value_count = values ? (uint8_t)values->count : 0;
	if (values)
		memcpy(call->values, values->items, call->value_count * sizeof(uint64_t));
	const struct probe_fetches *fetches =
		call_aggregator_probe(&calls->aggregator, call->probe)->fetches;
	if (fetches_follow_user_pointer(fetches))
		page_faults_mark_reads(&hit->caller->faults, hit->record, calls->lossy_until,
				       fetches, call->values + 1);
	call->is_traced =
		call->choice == CALL_CHOSEN && (keeps_outliers(calls) || call_trace_claim(calls));
	outliers_begin_call(calls, hit->caller, call);
	calls->too_deep += call_swaps_return_address(call) && call->trampolines > MAX_TRAMPOLINES;
	calls->sink.counted++;
}

static struct error *end_call(const struct hit *hit, const struct open_call *call)
{
	struct calls *calls = hit->calls;
	struct timing *timing = call_aggregator_timing(&calls->aggregator, call->whole.timing);
	timing->jumps += call->has_jumped;
	timing->errors +=
		hit->position.domain == DOMAIN_SYSCALL && is_syscall_error(hit->record->hit.result);
	if (call->is_traced)
		return call_trace_add(calls, hit->caller, call, &hit->caller->now,
				      call->has_jumped ? NULL : hit_result(hit));
	return NULL;
}

static struct error *count_unseen_entry(const struct hit *hit, uint32_t syscall, bool failed)
{
	uint32_t probe;
	struct span span;
	/* Its arguments were not seen, so it cannot be shown to meet a condition. */
	if (hit->calls->options.plan->request->expressions.has_condition) {
		hit->calls->unjudged++;
		return NULL;
	}
	TRY(call_aggregator_syscall(&hit->calls->aggregator, syscall, &probe));
	TRY(begin_span(hit, (struct timing_key){.probe = probe}, &span));
	call_aggregator_timing(&hit->calls->aggregator, span.timing)->errors += failed;
	hit->calls->sink.counted++;
	return NULL;
}

/* As strace does, we count the exec that starts a command, and calls that seccomp turns away. */
static struct error *see_syscall(const struct hit *hit, bool is_entry)
{
	struct calls *calls = hit->calls;
	const struct record *record = hit->record;
	bool was_watched = hit->caller->has_made_syscall;
	hit->caller->has_made_syscall = true;
	if (calls->options.begins_in_exec) {
		calls->options.begins_in_exec = false;
		TRY(count_unseen_entry(hit, SYS_execve, false));
	}
	const int_list *cpus = calls->options.cpus;
	bool was_turned_away = !is_entry && is_syscall_error(record->hit.result) && was_watched &&
			       !calls->losses && !(cpus && cpus->count) &&
			       syscall_name(record->hit.site) &&
			       !call_stack_find(&hit->caller->calls, 0);
	return was_turned_away ? count_unseen_entry(hit, record->hit.site, true) : NULL;
}

const struct metric_source time_metrics = {
	.read = read_clocks,
	.add_span = add_span,
	.see_syscall = see_syscall,
	.begin_span = count_span,
	.begin_call = begin_call,
	.end_call = end_call,
};
