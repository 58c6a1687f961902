#include "daemon/stacks/aggregator.h"

struct known_frame {
	struct batch_frame key;
};

struct known_stack {
	struct stack key;
};

struct sample_count {
	struct sample_key {
		uint32_t event, task, stack;
		int32_t cpu;
	} key;
	uint64_t count, weight;
};

struct skidded_count {
	struct skidded_key {
		struct sample_key sample;
		struct precise_leaf leaf;
	} key;
	uint64_t count, weight;
};

struct loss_key {
	uint32_t event;
	int32_t cpu;
	enum loss_cause cause;
};

struct loss_count {
	struct loss_key key;
	uint64_t count, nanoseconds;
};

struct throttled_event {
	struct loss_key key;
	uint64_t since;
};

void aggregator_init(struct aggregator *aggregator, struct row_batch *batch)
{
	*aggregator = (struct aggregator){
		.batch = batch,
		.frames = TABLE_OF(struct known_frame),
		.stacks = TABLE_OF(struct known_stack),
		.samples = TABLE_OF(struct sample_count),
		.skidded = TABLE_OF(struct skidded_count),
		.losses = TABLE_OF(struct loss_count),
		.throttled = TABLE_OF(struct throttled_event),
	};
}

void aggregator_deinit(struct aggregator *aggregator)
{
	table_deinit(&aggregator->frames);
	table_deinit(&aggregator->stacks);
	table_deinit(&aggregator->samples);
	table_deinit(&aggregator->skidded);
	table_deinit(&aggregator->losses);
	table_deinit(&aggregator->throttled);
	vector_free(&aggregator->roots);
	vector_free(&aggregator->last_path);
}

struct error *aggregator_frame(struct aggregator *aggregator, const struct batch_frame *frame,
			       uint32_t *number)
{
	bool added;
	const void *entry = table_upsert(&aggregator->frames, frame, &added);
	TRY_ALLOC(entry);
	*number = table_index(&aggregator->frames, entry) + 1;
	return added ? vector_push(&aggregator->batch->frames, *frame) : NULL;
}

const struct batch_frame *aggregator_frame_at(const struct aggregator *aggregator, uint32_t number)
{
	return table_at(&aggregator->frames, number - 1);
}

struct error *aggregator_stack(struct aggregator *aggregator, uint32_t frame, uint32_t *stack)
{
	bool added, is_root = !*stack;
	if (is_root && frame < aggregator->roots.count && aggregator->roots.items[frame]) {
		*stack = aggregator->roots.items[frame];
		return NULL;
	}
	struct stack node = {*stack, frame};
	const void *entry = table_upsert(&aggregator->stacks, &node, &added);
	TRY_ALLOC(entry);
	if (added)
		TRY(vector_push(&aggregator->batch->stacks, node));
	*stack = table_index(&aggregator->stacks, entry) + 1;
	if (is_root) {
		TRY(vector_extend_to(&aggregator->roots, (size_t)frame + 1));
		aggregator->roots.items[frame] = *stack;
	}
	return NULL;
}

struct error *aggregator_path(struct aggregator *aggregator, const uint32_t *frames, size_t count,
			      uint32_t *stack)
{
	__auto_type last = &aggregator->last_path;
	size_t shared = 0;
	while (shared < count && shared < last->count &&
	       last->items[shared].frame == frames[count - 1 - shared])
		shared++;
	last->count = shared;
	*stack = shared ? last->items[shared - 1].stack : 0;
	for (size_t i = count - shared; i--;) {
		TRY(aggregator_stack(aggregator, frames[i], stack));
		TRY(vector_push(last, (struct path_step){frames[i], *stack}));
	}
	return NULL;
}

uint32_t aggregator_stack_parent(const struct aggregator *aggregator, uint32_t stack)
{
	return ((const struct known_stack *)table_at(&aggregator->stacks, stack - 1))->key.parent;
}

uint32_t aggregator_stack_frame(const struct aggregator *aggregator, uint32_t stack)
{
	return ((const struct known_stack *)table_at(&aggregator->stacks, stack - 1))->key.frame;
}

struct error *aggregator_sample(struct aggregator *aggregator, const struct record *record,
				uint32_t task, uint32_t stack)
{
	struct sample_key key = {record->event, task, stack, record->cpu};
	struct sample_count *counted = table_upsert(&aggregator->samples, &key, NULL);
	TRY_ALLOC(counted);
	counted->count++;
	counted->weight += record->sample.period;
	return NULL;
}

struct error *aggregator_skidded_sample(struct aggregator *aggregator, const struct record *record,
					uint32_t task, uint32_t stack, struct precise_leaf leaf)
{
	struct skidded_key key = {{record->event, task, stack, record->cpu}, leaf};
	struct skidded_count *counted = table_upsert(&aggregator->skidded, &key, NULL);
	TRY_ALLOC(counted);
	counted->count++;
	counted->weight += record->sample.period;
	return NULL;
}

struct error *aggregator_loss(struct aggregator *aggregator, const struct record *record,
			      enum loss_cause cause, uint64_t count, uint64_t nanoseconds)
{
	/* All events share a ring, so an overflow cannot be charged to one event. */
	bool has_event = cause != LOSS_OVERFLOW && record->event != NO_EVENT;
	struct loss_key key = {has_event ? record->event + 1 : 0, record->cpu, cause};
	struct loss_count *counted = table_upsert(&aggregator->losses, &key, NULL);
	TRY_ALLOC(counted);
	counted->count += count;
	counted->nanoseconds += nanoseconds;
	return NULL;
}

struct error *aggregator_throttling(struct aggregator *aggregator, const struct record *record)
{
	struct loss_key key = {record->event, record->cpu, LOSS_THROTTLED};
	struct throttled_event *event = table_upsert(&aggregator->throttled, &key, NULL);
	TRY_ALLOC(event);
	if (record->type == RECORD_THROTTLE) {
		event->since = record->time;
		return aggregator_loss(aggregator, record, LOSS_THROTTLED, 1, 0);
	}
	if (!event->since)
		return NULL;
	/* Throttling lasts a tick, but for a descheduled task event_sched_in logs the end late. */
	uint64_t length = record->time > event->since ? record->time - event->since : 0;
	event->since = 0;
	return aggregator_loss(aggregator, record, LOSS_THROTTLED, 0,
			       length < LONGEST_TICK ? length : LONGEST_TICK);
}

static struct error *add_to_batch(struct row_batch *batch, struct sample_key key, uint64_t count,
				  uint64_t weight)
{
	struct sample sample = {.event = key.event,
				.task = key.task,
				.stack = key.stack,
				.cpu = key.cpu,
				.count = count,
				.weight = weight};
	return vector_push(&batch->samples, sample);
}

struct error *aggregator_close_batch(struct aggregator *aggregator)
{
	struct row_batch *batch = aggregator->batch;
	for (size_t i = 0; i < aggregator->samples.count; i++) {
		const struct sample_count *counted = table_at(&aggregator->samples, i);
		TRY(add_to_batch(batch, counted->key, counted->count, counted->weight));
	}
	for (size_t i = 0; i < aggregator->skidded.count; i++) {
		const struct skidded_count *counted = table_at(&aggregator->skidded, i);
		struct batch_skid skid = {counted->key.leaf, (uint32_t)batch->samples.count};
		TRY(add_to_batch(batch, counted->key.sample, counted->count, counted->weight));
		TRY(vector_push(&batch->skids, skid));
	}
	for (size_t i = 0; i < aggregator->losses.count; i++) {
		const struct loss_count *counted = table_at(&aggregator->losses, i);
		struct loss loss = {.event = counted->key.event,
				    .slice = aggregator->batch->slice,
				    .cpu = counted->key.cpu,
				    .cause = counted->key.cause,
				    .count = counted->count,
				    .nanoseconds = counted->nanoseconds};
		TRY(vector_push(&aggregator->batch->losses, loss));
	}
	table_clear(&aggregator->samples);
	table_clear(&aggregator->skidded);
	table_clear(&aggregator->losses);
	return NULL;
}
