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

void tally_init(struct tally *tally)
{
	*tally = (struct tally){
		.frames = TABLE_OF(struct known_frame),
		.stacks = TABLE_OF(struct known_stack),
		.samples = TABLE_OF(struct sample_count),
		.skidded = TABLE_OF(struct skidded_count),
		.losses = TABLE_OF(struct loss_count),
		.throttled = TABLE_OF(struct throttled_event),
	};
}

void tally_deinit(struct tally *tally)
{
	table_deinit(&tally->frames);
	table_deinit(&tally->stacks);
	table_deinit(&tally->samples);
	table_deinit(&tally->skidded);
	table_deinit(&tally->losses);
	table_deinit(&tally->throttled);
	vector_free(&tally->roots);
	vector_free(&tally->last_path);
	batch_deinit(&tally->batch);
}

struct error *tally_frame(struct tally *tally, const struct batch_frame *frame, uint32_t *number)
{
	bool added;
	const void *entry = table_upsert(&tally->frames, frame, &added);
	TRY_ALLOC(entry);
	*number = table_index(&tally->frames, entry) + 1;
	return added ? vector_push(&tally->batch.frames, *frame) : NULL;
}

const struct batch_frame *tally_frame_at(const struct tally *tally, uint32_t number)
{
	return table_at(&tally->frames, number - 1);
}

struct error *tally_stack(struct tally *tally, uint32_t frame, uint32_t *stack)
{
	bool added, is_root = !*stack;
	if (is_root && frame < tally->roots.count && tally->roots.items[frame]) {
		*stack = tally->roots.items[frame];
		return NULL;
	}
	struct stack node = {*stack, frame};
	const void *entry = table_upsert(&tally->stacks, &node, &added);
	TRY_ALLOC(entry);
	if (added)
		TRY(vector_push(&tally->batch.stacks, node));
	*stack = table_index(&tally->stacks, entry) + 1;
	if (is_root) {
		TRY(vector_extend_to(&tally->roots, (size_t)frame + 1));
		tally->roots.items[frame] = *stack;
	}
	return NULL;
}

struct error *tally_path(struct tally *tally, const uint32_t *frames, size_t count, uint32_t *stack)
{
	__auto_type last = &tally->last_path;
	size_t shared = 0;
	while (shared < count && shared < last->count &&
	       last->items[shared].frame == frames[count - 1 - shared])
		shared++;
	last->count = shared;
	*stack = shared ? last->items[shared - 1].stack : 0;
	for (size_t i = count - shared; i--;) {
		TRY(tally_stack(tally, frames[i], stack));
		TRY(vector_push(last, (struct path_step){frames[i], *stack}));
	}
	return NULL;
}

uint32_t tally_stack_parent(const struct tally *tally, uint32_t stack)
{
	return ((const struct known_stack *)table_at(&tally->stacks, stack - 1))->key.parent;
}

uint32_t tally_stack_frame(const struct tally *tally, uint32_t stack)
{
	return ((const struct known_stack *)table_at(&tally->stacks, stack - 1))->key.frame;
}

struct error *tally_sample(struct tally *tally, const struct record *record, uint32_t task,
			   uint32_t stack)
{
	struct sample_key key = {record->event, task, stack, record->cpu};
	struct sample_count *counted = table_upsert(&tally->samples, &key, NULL);
	TRY_ALLOC(counted);
	counted->count++;
	counted->weight += record->sample.period;
	return NULL;
}

struct error *tally_skidded_sample(struct tally *tally, const struct record *record, uint32_t task,
				   uint32_t stack, struct precise_leaf leaf)
{
	struct skidded_key key = {{record->event, task, stack, record->cpu}, leaf};
	struct skidded_count *counted = table_upsert(&tally->skidded, &key, NULL);
	TRY_ALLOC(counted);
	counted->count++;
	counted->weight += record->sample.period;
	return NULL;
}

struct error *tally_loss(struct tally *tally, const struct record *record, enum loss_cause cause,
			 uint64_t count, uint64_t nanoseconds)
{
	/* All events share a ring, so what overflowed it is no one event's. */
	bool has_event = cause != LOSS_OVERFLOW && record->event != NO_EVENT;
	struct loss_key key = {has_event ? record->event + 1 : 0, record->cpu, cause};
	struct loss_count *counted = table_upsert(&tally->losses, &key, NULL);
	TRY_ALLOC(counted);
	counted->count += count;
	counted->nanoseconds += nanoseconds;
	return NULL;
}

struct error *tally_throttling(struct tally *tally, const struct record *record)
{
	struct loss_key key = {record->event, record->cpu, LOSS_THROTTLED};
	struct throttled_event *event = table_upsert(&tally->throttled, &key, NULL);
	TRY_ALLOC(event);
	if (record->type == RECORD_THROTTLE) {
		event->since = record->time;
		return tally_loss(tally, record, LOSS_THROTTLED, 1, 0);
	}
	if (!event->since)
		return NULL;
	/* It is lifted at the next tick. The kernel says so later if the task has stopped running.
	 */
	uint64_t length = record->time > event->since ? record->time - event->since : 0;
	event->since = 0;
	return tally_loss(tally, record, LOSS_THROTTLED, 0,
			  length < LONGEST_TICK ? length : LONGEST_TICK);
}

static struct error *add_to_batch(struct batch *batch, struct sample_key key, uint64_t count,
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

struct error *tally_close_batch(struct tally *tally)
{
	struct batch *batch = &tally->batch;
	for (size_t i = 0; i < tally->samples.count; i++) {
		const struct sample_count *counted = table_at(&tally->samples, i);
		TRY(add_to_batch(batch, counted->key, counted->count, counted->weight));
	}
	for (size_t i = 0; i < tally->skidded.count; i++) {
		const struct skidded_count *counted = table_at(&tally->skidded, i);
		struct batch_skid skid = {counted->key.leaf, (uint32_t)batch->samples.count};
		TRY(add_to_batch(batch, counted->key.sample, counted->count, counted->weight));
		TRY(vector_push(&batch->skids, skid));
	}
	for (size_t i = 0; i < tally->losses.count; i++) {
		const struct loss_count *counted = table_at(&tally->losses, i);
		struct loss loss = {.event = counted->key.event,
				    .slice = tally->batch.slice,
				    .cpu = counted->key.cpu,
				    .cause = counted->key.cause,
				    .count = counted->count,
				    .nanoseconds = counted->nanoseconds};
		TRY(vector_push(&tally->batch.losses, loss));
	}
	table_clear(&tally->samples);
	table_clear(&tally->skidded);
	table_clear(&tally->losses);
	return NULL;
}
