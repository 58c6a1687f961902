#include "daemon/calls/call_aggregator.h"

#include "daemon/probes/plan/syscalls.h"

struct seen_syscall {
	uint64_t key;
	struct planned_probe probe;
};

struct timing_number {
	struct timing_key key;
	uint32_t number;
};

struct open_timing {
	uint32_t key; /* its number */
	int32_t tid;
	struct timing row;
	bool has_changed;
};

struct open_bucket {
	struct bucket_key {
		uint64_t timing, least;
	} key;
	uint64_t count;
	uint32_t number;
	bool has_changed;
};

struct open_counter {
	struct counter_key {
		uint32_t timing, counter;
	} key;
	uint64_t calls, total;
	uint32_t number;
	bool has_changed;
};

void call_aggregator_init(struct call_aggregator *aggregator, const struct plan *plan,
			  struct pool *strings)
{
	*aggregator = (struct call_aggregator){.plan = plan,
					       .strings = strings,
					       .syscalls = TABLE_OF(struct seen_syscall),
					       .numbers = TABLE_OF(struct timing_number),
					       .timings = TABLE_OF(struct open_timing),
					       .buckets = TABLE_OF(struct open_bucket),
					       .counters = TABLE_OF(struct open_counter)};
}

void call_aggregator_deinit(struct call_aggregator *aggregator)
{
	table_deinit(&aggregator->syscalls);
	table_deinit(&aggregator->numbers);
	table_deinit(&aggregator->timings);
	table_deinit(&aggregator->buckets);
	table_deinit(&aggregator->counters);
	vector_free(&aggregator->dropped);
}

struct error *call_aggregator_syscall(struct call_aggregator *aggregator, uint32_t syscall,
				      uint32_t *probe)
{
	bool is_new;
	struct seen_syscall *seen =
		table_upsert(&aggregator->syscalls, &(uint64_t){syscall}, &is_new);
	TRY_ALLOC(seen);
	*probe = (uint32_t)aggregator->plan->probes.count +
		 table_index(&aggregator->syscalls, seen) + 1;
	if (!is_new)
		return NULL;
	struct probe *row = &seen->probe.row;
	*row = aggregator->plan->syscall;
	seen->probe.ending = row->untimed ? ENDING_UNSEEN : ENDING_RETURN_PROBE;
	row->address = syscall & ~(uint32_t)SYSCALL_OF_32_BITS;
	if (syscall != row->address)
		row->image = row->image_path = "[32-bit syscall]";
	if (syscall < aggregator->plan->typed_syscalls.count) {
		seen->probe.signature = aggregator->plan->typed_syscalls.items[syscall].signature;
		seen->probe.fetches = aggregator->plan->typed_syscalls.items[syscall].fetches;
	}
	row->name = row->address == INVALID_SYSCALL ? "[invalid]" : syscall_name(syscall);
	TRY_ALLOC(row->name = row->name ? row->name
					: pool_format(aggregator->strings, "syscall_%u",
						      (unsigned)row->address));
	return NULL;
}

const struct planned_probe *call_aggregator_probe(const struct call_aggregator *aggregator,
						  uint32_t number)
{
	size_t planned = aggregator->plan->probes.count;
	return number <= planned ? plan_probe(aggregator->plan, number)
				 : &((const struct seen_syscall *)table_at(&aggregator->syscalls,
									   number - planned - 1))
					    ->probe;
}

struct error *call_aggregator_find(struct call_aggregator *aggregator, struct timing_key key,
				   int32_t tid, uint32_t *number)
{
	struct timing_number *known = table_upsert(&aggregator->numbers, &key, NULL);
	TRY_ALLOC(known);
	*number = known->number;
	if (*number)
		return NULL;
	*number = known->number = ++aggregator->last_timing;
	struct open_timing *timing = table_upsert(&aggregator->timings, number, NULL);
	TRY_ALLOC(timing);
	*timing = (struct open_timing){*number,
				       tid,
				       {.probe = key.probe,
					.task = key.task,
					.cpu = key.cpu,
					.stack = key.stack,
					.labels = key.labels,
					.is_tail_call = key.is_tail_call},
				       true};
	return NULL;
}

struct error *call_aggregator_drop(struct call_aggregator *aggregator, uint32_t probe)
{
	if (probe >= aggregator->dropped.count)
		TRY(vector_extend_to(&aggregator->dropped, (size_t)probe + 1));
	aggregator->dropped.items[probe]++;
	return NULL;
}

struct timing *call_aggregator_timing(struct call_aggregator *aggregator, uint32_t number)
{
	struct open_timing *timing = table_find(&aggregator->timings, &number);
	timing->has_changed = true;
	return &timing->row;
}

struct error *call_aggregator_time(struct call_aggregator *aggregator, uint32_t number,
				   uint64_t wall)
{
	struct timing *timing = call_aggregator_timing(aggregator, number);
	timing->shortest = !timing->timed++ || wall < timing->shortest ? wall : timing->shortest;
	timing->longest = wall > timing->longest ? wall : timing->longest;
	timing->wall += wall;
	struct open_bucket *bucket = table_upsert(
		&aggregator->buckets, &(struct bucket_key){number, bucket_start(wall)}, NULL);
	TRY_ALLOC(bucket);
	bucket->number = bucket->count++ ? bucket->number : ++aggregator->last_bucket;
	bucket->has_changed = true;
	return NULL;
}

struct error *call_aggregator_counter(struct call_aggregator *aggregator, uint32_t number,
				      uint32_t counter, uint64_t increase)
{
	struct open_counter *sum =
		table_upsert(&aggregator->counters, &(struct counter_key){number, counter}, NULL);
	TRY_ALLOC(sum);
	sum->number = sum->calls++ ? sum->number : ++aggregator->last_counter;
	sum->total += increase;
	sum->has_changed = true;
	return NULL;
}

/* Sums are kept as counters, and are numbered after those of --events. */
struct error *call_aggregator_sum(struct call_aggregator *aggregator, uint32_t number,
				  uint32_t expression, int64_t value, bool *is_added)
{
	struct counter_key key = {number, MAX_COUNTERS + expression};
	const struct open_counter *sum = table_find(&aggregator->counters, &key);
	*is_added = !sum || !__builtin_add_overflow((int64_t)sum->total, value, &(int64_t){0});
	return *is_added ? call_aggregator_counter(aggregator, number, key.counter, (uint64_t)value)
			 : NULL;
}

static const char *counter_name(const struct probe_request *request, uint32_t counter)
{
	if (counter >= MAX_COUNTERS)
		return request->expressions.items[counter - MAX_COUNTERS].key;
	const struct event_spec *event = &request->counters.events.items[counter];
	return event->stands_for ? event->name : event->text;
}

static bool take_change(bool *has_changed)
{
	bool had = *has_changed;
	*has_changed = false;
	return had;
}

static struct error *flush_probes(struct call_aggregator *aggregator, bool is_last,
				  struct batch_calls *batch)
{
	while (aggregator->probes_sent <
	       aggregator->plan->probes.count + aggregator->syscalls.count) {
		uint32_t number = (uint32_t)++aggregator->probes_sent;
		const struct planned_probe *probe = call_aggregator_probe(aggregator, number);
		struct numbered_probe sent = {number, probe->row};
		if (number < aggregator->dropped.count)
			sent.row.dropped = aggregator->dropped.items[number];
		if (number > aggregator->plan->probes.count && is_last)
			sent.row.may_be_short = aggregator->plan->syscall.may_be_short;
		if (!probe->is_refused &&
		    !(probe->row.parent &&
		      call_aggregator_probe(aggregator, probe->row.parent)->is_refused))
			TRY(vector_push(&batch->probes, sent));
	}
	return NULL;
}

struct error *call_aggregator_flush(struct call_aggregator *aggregator, bool is_last,
				    struct batch_calls *batch)
{
	if (is_last)
		aggregator->probes_sent = 0;
	TRY(flush_probes(aggregator, is_last, batch));
	return call_aggregator_flush_sums(aggregator, batch);
}

struct error *call_aggregator_flush_sums(struct call_aggregator *aggregator,
					 struct batch_calls *batch)
{
	for (uint32_t i = 0; i < aggregator->timings.count; i++) {
		struct open_timing *timing = table_at(&aggregator->timings, i);
		if (take_change(&timing->has_changed) && timing->row.labels != PLACEHOLDER_LABELS)
			TRY(vector_push(&batch->timings,
					(struct numbered_timing){timing->key, timing->row}));
	}
	for (uint32_t i = 0; i < aggregator->buckets.count; i++) {
		struct open_bucket *bucket = table_at(&aggregator->buckets, i);
		struct bucket row = {(row_id)bucket->key.timing, bucket->key.least, bucket->count};
		if (take_change(&bucket->has_changed))
			TRY(vector_push(&batch->buckets,
					(struct numbered_bucket){bucket->number, row}));
	}
	for (uint32_t i = 0; i < aggregator->counters.count; i++) {
		struct open_counter *sum = table_at(&aggregator->counters, i);
		struct counter row = {sum->key.timing,
				      counter_name(aggregator->plan->request, sum->key.counter),
				      sum->calls, sum->total};
		if (take_change(&sum->has_changed))
			TRY(vector_push(&batch->counters,
					(struct numbered_counter){sum->number, row}));
	}
	return NULL;
}

struct error *call_aggregator_restart(struct call_aggregator *aggregator,
				      struct call_aggregator *old)
{
	*old = *aggregator;
	call_aggregator_init(aggregator, old->plan, old->strings);
	aggregator->dropped = old->dropped;
	memset(&old->dropped, 0, sizeof(old->dropped));
	aggregator->syscalls = old->syscalls;
	old->syscalls = TABLE_OF(struct seen_syscall);
	for (size_t i = 0; i < aggregator->syscalls.count; i++) {
		struct seen_syscall *seen = table_at(&aggregator->syscalls, i);
		TRY(pool_adopt(aggregator->strings, &seen->probe.row.name));
	}
	return NULL;
}

void call_aggregator_forget(struct call_aggregator *aggregator,
			    bool (*is_gone)(const void *context, int32_t tid), const void *context)
{
	size_t before = aggregator->timings.count;
	for (size_t i = aggregator->numbers.count; i--;) {
		struct timing_number known =
			*(struct timing_number *)table_at(&aggregator->numbers, i);
		if (is_gone(context,
			    ((struct open_timing *)table_find(&aggregator->timings, &known.number))
				    ->tid)) {
			table_remove(&aggregator->timings, &known.number);
			table_remove(&aggregator->numbers, &known.key);
		}
	}
	for (size_t i = before > aggregator->timings.count ? aggregator->buckets.count : 0; i--;) {
		struct bucket_key key =
			((struct open_bucket *)table_at(&aggregator->buckets, i))->key;
		if (!table_find(&aggregator->timings, &(uint32_t){(uint32_t)key.timing}))
			table_remove(&aggregator->buckets, &key);
	}
	for (size_t i = before > aggregator->timings.count ? aggregator->counters.count : 0; i--;) {
		struct counter_key key =
			((struct open_counter *)table_at(&aggregator->counters, i))->key;
		if (!table_find(&aggregator->timings, &key.timing))
			table_remove(&aggregator->counters, &key);
	}
}
