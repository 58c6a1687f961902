#include "daemon/calls/calls.h"

#include "daemon/calls/call_trace.h"
#include "daemon/calls/metric_sources.h"

void calls_init(struct calls *calls, const struct calls_options *options, uint64_t start_time,
		struct unwinder *unwinder)
{
	*calls = (struct calls){.options = *options,
				.start_time = start_time,
				.unwinder = unwinder,
				.batch = &unwinder->placer->tally->batch,
				.threads = TABLE_OF(struct caller),
				.readings = TABLE_OF(struct reading)};
	call_tally_init(&calls->tally, options->plan, unwinder->placer->images->strings);
}

void calls_deinit(struct calls *calls)
{
	for (size_t i = 0; i < calls->threads.count; i++)
		vector_free(&((struct caller *)table_at(&calls->threads, i))->calls);
	table_deinit(&calls->threads);
	table_deinit(&calls->readings);
	call_tally_deinit(&calls->tally);
}

static struct caller_key key_of(const struct record *record, enum meter_id meter)
{
	return (struct caller_key){record->tid > 0 ? record->tid : -1 - record->cpu, meter};
}

struct error *calls_apply_hit(struct calls *calls, const struct record *record,
			      const struct thread *thread)
{
	static const struct meter *const meters[METERS] = {&time_meter, &counter_meter};
	struct caller_key key =
		key_of(record, record->event < COUNTED_CHANNELS ? METER_TIME : METER_COUNTERS);
	struct hit hit = {
		.calls = calls, .meter = meters[key.meter], .record = record, .thread = thread};
	TRY_ALLOC(hit.caller = table_upsert(&calls->threads, &key, NULL));
	TRY(hit.meter->read(&hit));
	if (record->event == COUNTED_SWITCH || record->pid == calls->options.own_pid)
		return NULL;
	enum channel_id channel = record->event % CHANNELS;
	return channel == CHANNEL_SYSCALL_ENTRY || channel == CHANNEL_SYSCALL_EXIT
		       ? pair_syscall(&hit, channel == CHANNEL_SYSCALL_ENTRY)
		       : pair_site(&hit);
}

struct error *calls_apply_news(struct calls *calls, const struct record *record)
{
	calls->losses += record->type == RECORD_LOSS;
	for (enum meter_id meter = 0; meter < METERS; meter++) {
		struct caller_key key = key_of(record, meter);
		struct caller *caller = table_find(&calls->threads, &key);
		if (!caller)
			continue;
		if (record->type == RECORD_SUSPEND || record->type == RECORD_RESUME)
			time_meter_apply_switch(caller, record);
		else if (record->type == RECORD_FORK)
			TRY(abandon_above(calls, caller, 0));
		/* The exec's system call goes on, but the user functions that made it are gone. */
		for (size_t i = 0; record->type == RECORD_EXEC && i < caller->calls.count; i++) {
			if (caller->calls.items[i].place.domain == DOMAIN_USER)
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
	for (size_t i = calls->readings.count; i--;) {
		struct reading_key key = ((struct reading *)table_at(&calls->readings, i))->key;
		if (is_gone(processes, key.tid))
			table_remove(&calls->readings, &key);
	}
	TRY(call_tally_flush(&calls->tally, false, &calls->batch->calls));
	call_tally_forget(&calls->tally, is_gone, processes);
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
			if (slow && caller->key.meter == METER_TIME &&
			    call->whole.start.values[GAUGE_WALL] + slow <= end_time)
				call->is_traced = call_trace_claim(calls);
		}
		TRY(abandon_above(calls, caller, 0));
	}
	vector_for_each(doubt, &calls->options.plan->doubts)
		TRY(add_note(calls, pool_format(calls->tally.strings, "calls may be missing: %s",
						*doubt)));
	if (calls->untraced)
		TRY(add_note(
			calls,
			pool_format(
				calls->tally.strings,
				"the trace has only the first %s calls, and lacks %s more, which the totals include; --trace=N raises the limit",
				group_digits(calls->traced).text,
				group_digits(calls->untraced).text)));
	if (calls->too_deep)
		TRY(add_note(
			calls,
			pool_format(
				calls->tally.strings,
				"%s call%s nested more than %d deep, beyond which the kernel sets no return probe; --exits=instructions times them too",
				group_digits(calls->too_deep).text,
				calls->too_deep == 1 ? " was" : "s were", MAX_TRAMPOLINES)));
	return call_tally_flush(&calls->tally, true, &calls->batch->calls);
}
