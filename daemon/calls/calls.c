#include "daemon/calls/calls.h"

#include "daemon/calls/call_choice.h"
#include "daemon/calls/metric_sources.h"
#include "daemon/calls/outliers.h"

static void free_caller(struct calls *calls, struct caller *caller)
{
	vector_free(&caller->calls);
	held_calls_truncate(&caller->unsettled, 0);
	vector_free(&caller->unsettled);
	outliers_forget_thread(calls, caller);
}

static void deinit(struct sink *sink)
{
	struct calls *calls = (struct calls *)sink;
	for (size_t i = 0; i < calls->threads.count; i++) {
		struct caller *caller = table_at(&calls->threads, i);
		free_caller(calls, caller);
	}
	slowest_deinit(&calls->slowest);
	table_deinit(&calls->threads);
	table_deinit(&calls->last_counts);
	call_aggregator_deinit(&calls->aggregator);
}

static struct caller_key key_of(const struct record *record, enum metric_source_id source)
{
	return (struct caller_key){record->tid > 0 ? record->tid : -1 - record->cpu, source};
}

static struct error *take_hit(struct calls *calls, const struct record *record,
			      struct thread *thread)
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
	TRY(tasks_find(calls->sink.context.tasks, thread, record->hit.cgroup));
	enum hit_kind kind = record->event % HIT_KINDS;
	if (kind == HIT_SYSCALL_ENTRY || kind == HIT_SYSCALL_EXIT)
		return pair_syscall(&hit, kind == HIT_SYSCALL_ENTRY);
	TRY(pair_site(&hit));
	if (record->event == HIT_USER_ENTRY)
		hit.caller->faults.user_address = 0;
	return NULL;
}

static struct error *take_fault(struct calls *calls, const struct record *record)
{
	struct caller_key key = key_of(record, METRICS_TIME);
	struct caller *caller = table_upsert(&calls->threads, &key, NULL);
	TRY_ALLOC(caller);
	page_faults_apply(&caller->faults, record);
	return NULL;
}

static struct error *take_sideband(struct calls *calls, const struct record *record)
{
	if (record->type == RECORD_FAULT)
		return take_fault(calls, record);
	calls->losses += record->type == RECORD_LOSS;
	/* A hit just after the gap may have had its faults within it. */
	if (record->type == RECORD_GAP && record->gap_end + MILLISECOND > calls->lossy_until)
		calls->lossy_until = record->gap_end + MILLISECOND;
	for (enum metric_source_id source = 0; source < METRIC_SOURCES; source++) {
		struct caller_key key = key_of(record, source);
		struct caller *caller = table_find(&calls->threads, &key);
		if (!caller)
			continue;
		if (record->type == RECORD_SUSPEND || record->type == RECORD_RESUME)
			time_metrics_apply_switch(caller, record);
		else if (record->type == RECORD_FORK)
			TRY(abandon_above(calls, caller, 0));
		/* A fork can reuse a thread id, and an exec can take over the leader's. */
		if (record->type == RECORD_FORK || record->type == RECORD_EXEC)
			caller->watched_until = 0;
		else if (record->type == RECORD_EXIT)
			caller->watched_until = record->time;
		/* The execve call continues, but the old program's user frames are gone. */
		for (size_t i = 0; record->type == RECORD_EXEC && i < caller->calls.count; i++) {
			if (caller->calls.items[i].position.domain == DOMAIN_USER)
				caller->calls.items[i].is_stale = true;
		}
	}
	return NULL;
}

static struct error *take(struct sink *sink, const struct record *record, struct thread *thread)
{
	struct calls *calls = (struct calls *)sink;
	return record->type == RECORD_HIT ? take_hit(calls, record, thread)
					  : take_sideband(calls, record);
}

/* Also forgets the threads that are gone. */
static struct error *flush(struct sink *sink, uint64_t time)
{
	(void)time;
	struct calls *calls = (struct calls *)sink;
	const struct processes *processes = sink->context.processes;
	for (size_t i = calls->threads.count; i--;) {
		struct caller *caller = table_at(&calls->threads, i);
		struct caller_key key = caller->key;
		if (!thread_is_gone(processes, key.tid))
			continue;
		TRY(abandon_above(calls, caller, 0));
		free_caller(calls, caller);
		table_remove(&calls->threads, &key);
	}
	for (size_t i = calls->last_counts.count; i--;) {
		struct last_count_key key =
			((struct last_count *)table_at(&calls->last_counts, i))->key;
		if (thread_is_gone(processes, key.tid))
			table_remove(&calls->last_counts, &key);
	}
	TRY(call_aggregator_flush(&calls->aggregator, false, &calls->sink.context.batch->calls));
	call_aggregator_forget(&calls->aggregator, thread_is_gone, processes);
	return slowest_flush(&calls->slowest, false, sink->context.strings,
			     &sink->context.batch->calls);
}

struct carrying {
	struct calls *calls;
	struct compaction *compaction;
	struct call_aggregator old;
	struct thread *thread; /* whose calls are being carried over */
};

/* An open call is counted in the new row, where it will also be timed. */
static struct error *carry_span(struct carrying *carrying, const struct caller *caller,
				struct span *span)
{
	if (!span->timing)
		return NULL;
	struct calls *calls = carrying->calls;
	struct timing *old = call_aggregator_timing(&carrying->old, span->timing);
	struct timing_key key = {old->probe, carrying->thread->task, old->stack,
				 old->cpu,   old->is_tail_call,      old->labels};
	TRY(call_labels_move(calls, carrying->compaction, &key.labels));
	TRY(compaction_move_stack(carrying->compaction, carrying->thread->process->pid,
				  span->start.values[READING_WALL], &key.stack));
	TRY(call_aggregator_find(&calls->aggregator, key, caller->key.tid, &span->timing));
	if (caller->key.source == METRICS_TIME) {
		old->calls--;
		call_aggregator_timing(&calls->aggregator, span->timing)->calls++;
	}
	return NULL;
}

static struct error *carry_caller(struct carrying *carrying, struct caller *caller)
{
	const struct sink_context *context = &carrying->calls->sink.context;
	int32_t tid = caller->key.tid > 0 ? caller->key.tid : 0;
	struct thread *thread = carrying->thread = table_find(&context->processes->threads, &tid);
	if (!thread)
		caller->calls.count = 0;
	vector_for_each(call, &caller->calls) {
		TRY(tasks_find(context->tasks, thread, thread->cgroup));
		TRY(compaction_move_frame(carrying->compaction, thread->process->pid,
					  call->whole.start.values[READING_WALL],
					  &call->entry_frame));
		TRY(carry_span(carrying, caller, &call->whole));
		TRY(carry_span(carrying, caller, &call->line));
	}
	return NULL;
}

/* The sums so far are final. New rows begin, which reports add to the old ones. */
static struct error *carry_over(struct sink *sink, struct compaction *compaction)
{
	struct calls *calls = (struct calls *)sink;
	struct carrying carrying = {.calls = calls, .compaction = compaction};
	struct error *error = call_aggregator_restart(&calls->aggregator, &carrying.old);
	error = error ? error : outliers_carry_over(calls, compaction->last_batch);
	for (size_t i = 0; !error && i < calls->threads.count; i++)
		error = carry_caller(&carrying, table_at(&calls->threads, i));
	if (!error)
		error = call_aggregator_flush_sums(&carrying.old, &compaction->last_batch->calls);
	call_aggregator_deinit(&carrying.old);
	return error;
}

/* Calls in progress stay counted and untimed. */
static struct error *finish(struct sink *sink, uint64_t end_time)
{
	struct calls *calls = (struct calls *)sink;
	for (size_t i = 0; i < calls->threads.count; i++) {
		struct caller *caller = table_at(&calls->threads, i);
		caller->watched_until = caller->watched_until ? caller->watched_until : end_time;
		TRY(abandon_above(calls, caller, 0));
	}
	TRY(slowest_flush(&calls->slowest, true, sink->context.strings,
			  &sink->context.batch->calls));
	vector_for_each(caveat, &calls->options.plan->caveats)
		TRY(row_batch_add_note(sink->context.batch,
				       pool_format(calls->sink.context.strings,
						   "calls may be missing: %s", *caveat)));
	if (calls->untraced)
		TRY(row_batch_add_note(
			sink->context.batch,
			pool_format(
				calls->sink.context.strings,
				"the trace has only the first %s calls, and lacks %s more, which the totals include; --trace=N raises the limit",
				group_digits(calls->traced).text,
				group_digits(calls->untraced).text)));
	TRY(call_choice_add_notes(calls));
	if (calls->too_deep)
		TRY(row_batch_add_note(
			sink->context.batch,
			pool_format(
				calls->sink.context.strings,
				"%s call%s nested more than %d deep, beyond which the kernel sets no return probe; --exits=instructions times them too",
				group_digits(calls->too_deep).text,
				calls->too_deep == 1 ? " was" : "s were", MAX_TRAMPOLINES)));
	return call_aggregator_flush(&calls->aggregator, true, &calls->sink.context.batch->calls);
}

struct error *calls_add_sink(struct sinks *sinks, const struct calls_options *options)
{
	static const struct sink_ops ops = {.take = take,
					    .flush = flush,
					    .carry_over = carry_over,
					    .finish = finish,
					    .deinit = deinit};
	struct calls *calls = sinks_add(sinks, &ops, sizeof(*calls));
	TRY_ALLOC(calls);
	calls->options = *options;
	calls->slowest.limit = options->plan->request->slowest;
	calls->threads = TABLE_OF(struct caller);
	calls->last_counts = TABLE_OF(struct last_count);
	call_aggregator_init(&calls->aggregator, options->plan, sinks->context.strings);
	return NULL;
}
