#include "daemon/between/intervals.h"

#include "daemon/calls/call_aggregator.h"
#include "daemon/calls/call_site.h"
#include "daemon/records/trace_flags.h"

enum {
	MAX_OPEN = 1 << 17,
	INTERVAL_PROBE = 1,
	COMMON_FLAGS_OFFSET = 2 /* in a tracepoint's data */
};

/* Why a start has no time. */
enum unpaired {
	UNPAIRED_UNENDED,
	UNPAIRED_REPEATED,
	UNPAIRED_LOSS,
	UNPAIRED_GIVEN_UP,
	UNPAIRED_CAUSES
};

struct interval_key {
	uint64_t parts[MAX_KEY_PARTS];
	int64_t pid; /* 0 unless keys are per process */
};

/* It is counted only as it closes, since its thread's rows may have been forgotten by then. */
struct open_interval {
	struct interval_key key;
	uint64_t start, sequence, thread_serial;
	struct timing_key timing;
	int32_t tid;
	uint32_t losses; /* the count of losses at its start */
	bool awaits_copy;
};

/* The process that last started an interval with these values. */
struct starter {
	struct interval_key key;
	int64_t pid;
};

struct intervals {
	struct sink sink;
	struct intervals_options options;
	struct plan plan; /* for the aggregator; its only probe is the interval */
	struct call_aggregator aggregator;
	struct table open, starters;
	/* Arguments of user functions, such as addresses, can be equal in unrelated processes. */
	bool is_per_process;
	uint32_t losses;
	uint64_t gap_end;
	uint64_t unpaired[UNPAIRED_CAUSES], stray_ends, traced, untraced;
};

static void deinit(struct sink *sink)
{
	struct intervals *intervals = (struct intervals *)sink;
	table_deinit(&intervals->open);
	table_deinit(&intervals->starters);
	call_aggregator_deinit(&intervals->aggregator);
	plan_deinit(&intervals->plan);
}

static struct error *trace(struct intervals *intervals, const struct open_interval *open,
			   struct call row)
{
	const struct probe_request *request = intervals->plan.request;
	if (!request->trace_limit || row.wall < request->slower_than)
		return NULL;
	if (intervals->traced == request->trace_limit) {
		intervals->untraced++;
		return NULL;
	}
	intervals->traced++;
	struct text key DEINIT(text_deinit) = {0};
	endpoints_add_key_text(intervals->options.endpoints, open->key.parts, &key);
	row.arguments = key.data;
	row.start = open->start - intervals->sink.context.start_time;
	row.wall = row.returned ? row.wall : 0;
	TRY(pool_adopt(intervals->sink.context.strings, &row.arguments));
	return vector_push(&intervals->sink.context.batch->calls.calls, row);
}

/* Counts it and removes it. `row.wall` is how long it is known to have lasted. */
static struct error *close_interval(struct intervals *intervals, const struct open_interval *open,
				    struct call row)
{
	struct call_aggregator *aggregator = &intervals->aggregator;
	TRY(call_aggregator_find(aggregator, open->timing, open->tid, &row.timing));
	struct timing *timing = call_aggregator_timing(aggregator, row.timing);
	timing->calls++;
	if (row.returned) {
		timing->self += row.wall;
		TRY(call_aggregator_time(aggregator, row.timing, row.wall));
	}
	TRY(trace(intervals, open, row));
	struct interval_key key = open->key, values = key;
	values.pid = 0;
	const struct starter *starter = table_find(&intervals->starters, &values);
	if (starter && starter->pid == key.pid)
		table_remove(&intervals->starters, &values);
	table_remove(&intervals->open, &key);
	return NULL;
}

/* Its end and the next start may both have been lost, so an end with its key proves nothing. */
static bool spans_loss(const struct intervals *intervals, const struct open_interval *open)
{
	return open->losses != intervals->losses || open->start < intervals->gap_end;
}

static struct error *abandon(struct intervals *intervals, const struct open_interval *open,
			     enum unpaired cause, uint64_t lasted)
{
	bool is_lost = spans_loss(intervals, open);
	intervals->unpaired[is_lost ? UNPAIRED_LOSS : cause]++;
	return close_interval(intervals, open, (struct call){.wall = is_lost ? 0 : lasted});
}

/* At least half go at once, so that the scan's cost is spread over many starts. */
static struct error *give_up_oldest(struct intervals *intervals)
{
	for (size_t i = intervals->open.count; i--;) {
		const struct open_interval *open = table_at(&intervals->open, i);
		if (open->sequence + MAX_OPEN / 2 <= intervals->sink.counted)
			TRY(abandon(intervals, open, UNPAIRED_GIVEN_UP, 0));
	}
	return NULL;
}

static struct interval_key key_of(const struct intervals *intervals, const struct record *record,
				  enum side side)
{
	struct interval_key key = {.pid = intervals->is_per_process ? record->pid : 0};
	endpoints_read_key(intervals->options.endpoints, record, side, key.parts);
	return key;
}

/* An interrupt that only happens to run on top of the recorder is not the recorder's work. */
static bool is_overhead(const struct intervals *intervals, const struct record *record)
{
	if (record->pid != intervals->options.own_pid)
		return false;
	if (record->type != RECORD_SAMPLE)
		return true;
	struct cursor fields = sample_fields(record);
	cursor_bytes(&fields, COMMON_FLAGS_OFFSET);
	return !(cursor_u8(&fields) & INTERRUPT_FLAGS);
}

static struct error *find_stack(struct intervals *intervals, const struct record *record,
				struct process *process, uint32_t *stack)
{
	const struct sink_context *context = &intervals->sink.context;
	const struct endpoints *endpoints = intervals->options.endpoints;
	const struct site *site = endpoints_site_of(endpoints, record);
	if (!site) {
		struct record sample = *record;
		sample.event = NO_EVENT;
		return record->sample.stack
			       ? unwind_sample(context->unwinder, &sample, process, stack)
			       : NULL;
	}
	struct call_site found = {0};
	call_site_keep_trampolines(endpoints->plan, record->hit.stack);
	TRY(call_site_find(context, record, process,
			   call_position_of(endpoints->plan, site, record, process), &found));
	*stack = found.stack;
	return NULL;
}

static struct error *take_start(struct intervals *intervals, const struct record *record,
				struct thread *thread)
{
	struct open_interval begun = {.key = key_of(intervals, record, SIDE_START),
				      .start = record->time,
				      .thread_serial = thread->serial,
				      .timing = {.probe = INTERVAL_PROBE, .cpu = record->cpu},
				      .tid = record->tid,
				      .losses = intervals->losses};
	struct open_interval *open = table_find(&intervals->open, &begun.key);
	if (open && open->awaits_copy && open->tid == record->tid &&
	    open->timing.cpu == record->cpu && !spans_loss(intervals, open)) {
		open->awaits_copy = false;
		open->start = record->time;
		return NULL;
	}
	begun.awaits_copy = intervals->options.endpoints->starts_may_come_twice;
	if (open)
		TRY(abandon(intervals, open, UNPAIRED_REPEATED, 0));
	const int_list *cpus = intervals->options.cpus;
	if (is_overhead(intervals, record) ||
	    (cpus->count && !int_list_contains(cpus, record->cpu)))
		return NULL;
	if (intervals->open.count == MAX_OPEN)
		TRY(give_up_oldest(intervals));
	TRY(tasks_find(intervals->sink.context.tasks, thread,
		       record->type == RECORD_HIT ? record->hit.cgroup : record->sample.cgroup));
	begun.timing.task = thread->task;
	begun.sequence = ++intervals->sink.counted;
	TRY(find_stack(intervals, record, thread->process, &begun.timing.stack));
	TRY_ALLOC(open = table_upsert(&intervals->open, &begun.key, NULL));
	*open = begun;
	if (!intervals->is_per_process)
		return NULL;
	begun.key.pid = 0;
	struct starter *starter = table_upsert(&intervals->starters, &begun.key, NULL);
	TRY_ALLOC(starter);
	starter->pid = record->pid;
	return NULL;
}

static struct error *take_end(struct intervals *intervals, const struct record *record)
{
	const struct endpoints *endpoints = intervals->options.endpoints;
	struct interval_key key = key_of(intervals, record, SIDE_END);
	const struct open_interval *open = table_find(&intervals->open, &key);
	if (!open && intervals->is_per_process) {
		key.pid = 0;
		const struct starter *starter = table_find(&intervals->starters, &key);
		key.pid = starter ? starter->pid : 0;
		open = table_find(&intervals->open, &key);
	}
	if (!open) {
		/* In these cases, an end with no start is expected, or is not the target's. */
		intervals->stray_ends += !endpoints->ends_anywhere && !endpoints->is_shared &&
					 !intervals->options.cpus->count &&
					 !is_overhead(intervals, record);
		return NULL;
	}
	if (spans_loss(intervals, open) || record->time < open->start)
		return abandon(intervals, open, UNPAIRED_LOSS, 0);
	return close_interval(intervals, open,
			      (struct call){.returned = true, .wall = record->time - open->start});
}

/* A new thread must not end what an earlier one with its tid started. */
static struct error *take_fork(struct intervals *intervals, const struct record *record)
{
	const struct between_request *request = intervals->options.endpoints->request;
	if (request->part_count != 1 || !between_key_has(request, KEY_FROM_THREAD))
		return NULL;
	const struct open_interval *open = table_find(
		&intervals->open, &(struct interval_key){.parts = {(uint32_t)record->tid}});
	return open ? abandon(intervals, open, UNPAIRED_UNENDED, 0) : NULL;
}

static struct error *take(struct sink *sink, const struct record *record, struct thread *thread)
{
	struct intervals *intervals = (struct intervals *)sink;
	const struct endpoints *endpoints = intervals->options.endpoints;
	intervals->losses += record->type == RECORD_LOSS;
	/* PERF_RECORD_LOST comes only after the gap, while other CPUs' records go on within it. */
	if (record->type == RECORD_GAP && record->gap_end > intervals->gap_end)
		intervals->gap_end = record->gap_end;
	if (!thread)
		return record->type == RECORD_FORK ? take_fork(intervals, record) : NULL;
	if (endpoints_match(endpoints, record, SIDE_END))
		TRY(take_end(intervals, record));
	return endpoints_match(endpoints, record, SIDE_START)
		       ? take_start(intervals, record, thread)
		       : NULL;
}

static struct error *flush(struct sink *sink, uint64_t time)
{
	(void)time;
	struct intervals *intervals = (struct intervals *)sink;
	TRY(call_aggregator_flush(&intervals->aggregator, false, &sink->context.batch->calls));
	call_aggregator_forget(&intervals->aggregator, thread_is_gone, sink->context.processes);
	return NULL;
}

static struct thread *find_thread(const struct intervals *intervals,
				  const struct open_interval *open)
{
	struct thread *thread = table_find(&intervals->sink.context.processes->threads, &open->tid);
	return thread && thread->serial == open->thread_serial ? thread : NULL;
}

/* A thread that has gone can get no new task row, so its open intervals close in the old tables. */
static struct error *close_old_tables(struct intervals *intervals, struct row_batch *last)
{
	struct sink_context *context = &intervals->sink.context;
	struct row_batch *batch = context->batch;
	struct pool *strings = context->strings;
	context->batch = last;
	context->strings = &last->strings;
	struct error *error = NULL;
	for (size_t i = intervals->open.count; !error && i--;) {
		const struct open_interval *open = table_at(&intervals->open, i);
		if (!find_thread(intervals, open))
			error = abandon(intervals, open, UNPAIRED_GIVEN_UP, 0);
	}
	context->batch = batch;
	context->strings = strings;
	TRY(error);
	struct call_aggregator old DEINIT(call_aggregator_deinit) = {0};
	TRY(call_aggregator_restart(&intervals->aggregator, &old));
	return call_aggregator_flush_sums(&old, &last->calls);
}

static struct error *carry_over(struct sink *sink, struct compaction *compaction)
{
	struct intervals *intervals = (struct intervals *)sink;
	TRY(close_old_tables(intervals, compaction->last_batch));
	for (size_t i = 0; i < intervals->open.count; i++) {
		struct open_interval *open = table_at(&intervals->open, i);
		struct thread *thread = find_thread(intervals, open);
		TRY(tasks_find(sink->context.tasks, thread, thread->cgroup));
		open->timing.task = thread->task;
		TRY(compaction_move_stack(compaction, thread->process->pid, open->start,
					  &open->timing.stack));
	}
	return NULL;
}

static struct error *note_unpaired(struct intervals *intervals)
{
	static const char *const causes[UNPAIRED_CAUSES] = {
		[UNPAIRED_UNENDED] = "had no end",
		[UNPAIRED_REPEATED] = "gave way to a later start with the same key",
		[UNPAIRED_LOSS] = "overlapped a loss of records",
		[UNPAIRED_GIVEN_UP] = "had waited longest when memory for open intervals ran out"};
	struct text text DEINIT(text_deinit) = {0};
	for (enum unpaired cause = 0; cause < UNPAIRED_CAUSES; cause++) {
		uint64_t count = intervals->unpaired[cause];
		if (count)
			text_add(&text, "%s%s start%s %s", text.length ? "; " : "",
				 group_digits(count).text, plural(count), causes[cause]);
	}
	if (intervals->stray_ends)
		text_add(&text, "%s%s end%s had no start", text.length ? "; " : "",
			 group_digits(intervals->stray_ends).text, plural(intervals->stray_ends));
	const struct between_request *request = intervals->options.endpoints->request;
	if (intervals->sink.counted && !intervals->aggregator.last_bucket &&
	    between_key_has(request, KEY_FROM_THREAD))
		text_add(&text, ". If the end comes in another thread or an interrupt, "
				"name what the two events share with --key");
	return text.length ? row_batch_add_note(intervals->sink.context.batch,
						pool_format(intervals->sink.context.strings,
							    "unpaired, and so not timed: %s",
							    text_string(&text)))
			   : NULL;
}

static struct error *finish(struct sink *sink, uint64_t end_time)
{
	struct intervals *intervals = (struct intervals *)sink;
	const struct plan *probed = intervals->options.endpoints->plan;
	while (intervals->open.count) {
		const struct open_interval *open =
			table_at(&intervals->open, intervals->open.count - 1);
		TRY(abandon(intervals, open, UNPAIRED_UNENDED,
			    end_time > open->start ? end_time - open->start : 0));
	}
	TRY(note_unpaired(intervals));
	vector_for_each(caveat, &probed->caveats)
		TRY(row_batch_add_note(intervals->sink.context.batch,
				       pool_format(sink->context.strings,
						   "intervals may be missing: %s", *caveat)));
	if (intervals->untraced)
		TRY(row_batch_add_note(
			intervals->sink.context.batch,
			pool_format(
				sink->context.strings,
				"the trace lacks %s intervals, which the totals include; --trace=N raises the limit",
				group_digits(intervals->untraced).text)));
	struct probe *row = &plan_probe(&intervals->plan, INTERVAL_PROBE)->row;
	row->may_be_short = probed->syscall.may_be_short || probed->caveats.count;
	vector_for_each(probe, &probed->probes)
		row->missed += probe->row.missed;
	return call_aggregator_flush(&intervals->aggregator, true, &sink->context.batch->calls);
}

static const char *name_of(const struct endpoints *endpoints, enum side side)
{
	const struct tracepoint *tracepoint = &endpoints->traced[side].tracepoint;
	return tracepoint->id ? tracepoint->name : endpoints->request->events[side];
}

struct error *intervals_add_sink(struct sinks *sinks, const struct intervals_options *options)
{
	static const struct sink_ops ops = {.take = take,
					    .flush = flush,
					    .carry_over = carry_over,
					    .finish = finish,
					    .deinit = deinit};
	const struct endpoints *endpoints = options->endpoints;
	struct intervals *intervals = sinks_add(sinks, &ops, sizeof(*intervals));
	TRY_ALLOC(intervals);
	intervals->options = *options;
	intervals->open = TABLE_OF(struct open_interval);
	intervals->starters = TABLE_OF(struct starter);
	intervals->is_per_process = endpoints->has_user[SIDE_START] &&
				    endpoints->has_user[SIDE_END] &&
				    between_key_has(endpoints->request, KEY_FROM_EVENT);
	plan_init(&intervals->plan, endpoints->plan->request);
	call_aggregator_init(&intervals->aggregator, &intervals->plan, sinks->context.strings);
	struct planned_probe probe = {
		.row = {.kind = PROBE_INTERVAL,
			.name = pool_format(&intervals->plan.strings, "%s -> %s",
					    name_of(endpoints, SIDE_START),
					    name_of(endpoints, SIDE_END)),
			.image = "[interval]",
			.image_path = "[interval]"}};
	TRY_ALLOC(probe.row.name);
	/* The rest of the start's trap and the beginning of the end's lie within the interval. */
	vector_for_each(function, &endpoints->plan->probes) {
		if (function->row.cost > probe.row.inner_cost)
			probe.row.inner_cost = function->row.cost;
	}
	probe.row.cost = probe.row.inner_cost * endpoints->plan->request->functions.count;
	probe.row.inner_cost = probe.row.cost / 2;
	return vector_push(&intervals->plan.probes, probe);
}
