#include "daemon/calls/calls.h"

#include "daemon/calls/call_trace.h"
#include "daemon/calls/metric_sources.h"

void calls_init(struct calls *calls, const struct calls_options *options, uint64_t start_time,
		struct unwinder *unwinder)
{
	*calls = (struct calls){.options = *options,
				.start_time = start_time,
				.unwinder = unwinder,
				.batch = &unwinder->resolver->aggregator->batch,
				.threads = TABLE_OF(struct caller),
				.last_counts = TABLE_OF(struct last_count)};
	call_aggregator_init(&calls->aggregator, options->plan,
			     unwinder->resolver->images->strings);
}

void calls_deinit(struct calls *calls)
{
	for (size_t i = 0; i < calls->threads.count; i++)
		vector_free(&((struct caller *)table_at(&calls->threads, i))->calls);
	table_deinit(&calls->threads);
	table_deinit(&calls->last_counts);
	call_aggregator_deinit(&calls->aggregator);
}

static struct caller_key key_of(const struct record *record, enum metric_source_id source)
{
	return (struct caller_key){record->tid > 0 ? record->tid : -1 - record->cpu, source};
}

struct error *calls_apply_hit(struct calls *calls, const struct record *record,
			      const struct thread *thread)
{
	static const struct metric_source *const sources[METRIC_SOURCES] = {&time_metrics,
									    &counter_metrics};
	struct caller_key key =
		key_of(record, record->event < COUNTED_KINDS ? METRICS_TIME : METRICS_COUNTERS);
	struct hit hit = {
		.calls = calls, .source = sources[key.source], .record = record, .thread = thread};
	TRY_ALLOC(hit.caller = table_upsert(&calls->threads, &key, NULL));
	TRY(hit.source->read(&hit));
	if (record->event == COUNTED_SWITCH || record->pid == calls->options.own_pid)
		return NULL;
	enum hit_kind probe_event = record->event % HIT_KINDS;
	return probe_event == HIT_SYSCALL_ENTRY || probe_event == HIT_SYSCALL_EXIT
		       ? pair_syscall(&hit, probe_event == HIT_SYSCALL_ENTRY)
		       : pair_site(&hit);
}

struct error *calls_apply_sideband(struct calls *calls, const struct record *record)
{
	calls->losses += record->type == RECORD_LOSS;
	for (enum metric_source_id source = 0; source < METRIC_SOURCES; source++) {
		struct caller_key key = key_of(record, source);
		struct caller *caller = table_find(&calls->threads, &key);
		if (!caller)
			continue;
		if (record->type == RECORD_SUSPEND || record->type == RECORD_RESUME)
			time_metrics_apply_switch(caller, record);
		else if (record->type == RECORD_FORK)
			TRY(abandon_above(calls, caller, 0));
		/* The exec's system call goes on, but the user functions that made it are gone. */
		for (size_t i = 0; record->type == RECORD_EXEC && i < caller->calls.count; i++) {
			if (caller->calls.items[i].position.domain == DOMAIN_USER)
				caller->calls.items[i].is_stale = true;
		}
	}
	return NULL;
}

static bool is_gone(const void *context, int32_t tid)
{
	const struct processes *processes = context;
	return tid > 0 && !table_find(&processes->threads, &tid);
}

struct error *calls_flush(struct calls *calls, const struct processes *processes)
{
	for (size_t i = calls->threads.count; i--;) {
		struct caller *caller = table_at(&calls->threads, i);
		struct caller_key key = caller->key;
		if (!is_gone(processes, key.tid))
			continue;
		TRY(abandon_above(calls, caller, 0));
		vector_free(&caller->calls);
		table_remove(&calls->threads, &key);
	}
	for (size_t i = calls->last_counts.count; i--;) {
		struct last_count_key key =
			((struct last_count *)table_at(&calls->last_counts, i))->key;
		if (is_gone(processes, key.tid))
			table_remove(&calls->last_counts, &key);
	}
	TRY(call_aggregator_flush(&calls->aggregator, false, &calls->batch->calls));
	call_aggregator_forget(&calls->aggregator, is_gone, processes);
	return NULL;
}

static struct error *add_note(struct calls *calls, const char *text)
{
	TRY_ALLOC(text);
	return vector_push(&calls->batch->notes, text);
}

struct error *calls_finish(struct calls *calls, uint64_t end_time)
{
	uint64_t slow = calls->options.plan->request->slower_than;
	for (size_t i = 0; i < calls->threads.count; i++) {
		struct caller *caller = table_at(&calls->threads, i);
		/* A call that never ends is the slowest of all. */
		vector_for_each(call, &caller->calls) {
			if (slow && caller->key.source == METRICS_TIME &&
			    call->whole.start.values[READING_WALL] + slow <= end_time)
				call->is_traced = call_trace_claim(calls);
		}
		TRY(abandon_above(calls, caller, 0));
	}
	vector_for_each(caveat, &calls->options.plan->caveats)
		TRY(add_note(calls, pool_format(calls->aggregator.strings,
						"calls may be missing: %s", *caveat)));
	if (calls->untraced)
		TRY(add_note(
			calls,
			pool_format(
				calls->aggregator.strings,
				"the trace has only the first %s calls, and lacks %s more, which the totals include; --trace=N raises the limit",
				group_digits(calls->traced).text,
				group_digits(calls->untraced).text)));
	if (calls->too_deep)
		TRY(add_note(
			calls,
			pool_format(
				calls->aggregator.strings,
				"%s call%s nested more than %d deep, beyond which the kernel sets no return probe; --exits=instructions times them too",
				group_digits(calls->too_deep).text,
				calls->too_deep == 1 ? " was" : "s were", MAX_TRAMPOLINES)));
	return call_aggregator_flush(&calls->aggregator, true, &calls->batch->calls);
}
