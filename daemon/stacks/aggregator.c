#include "daemon/stacks/aggregator.h"

struct known_frame {
	struct batch_frame key;
};

struct recent_frame {
	uint64_t address;
	uint32_t image, number;
};

struct stack_branch {
	struct stack key;
	uint32_t number;
};

enum {
	RECENT_FRAME_BITS = 13,
	MAX_BATCH_COUNTERS = 100000,
	MAX_BATCH_TIMES = 400000
};

struct known_label {
	struct label key;
	uint64_t hash; /* of the whole set's content */
};

struct label_key {
	uint64_t key;
	uint32_t values;
};

struct timed_sample {
	uint32_t counter; /* its index in `samples` or `skidded` */
	bool is_skidded;
	struct sample_time time;
};

struct sample_count {
	struct sample_key key;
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
		.branches = TABLE_OF(struct stack_branch),
		.labels = TABLE_OF(struct known_label),
		.admitted = {TABLE_OF(struct label_key), SET_OF(uint64_t), SET_OF(uint64_t)},
		.samples = TABLE_OF(struct sample_count),
		.skidded = TABLE_OF(struct skidded_count),
		.losses = TABLE_OF(struct loss_count),
		.throttled = TABLE_OF(struct throttled_event),
	};
}

void aggregator_deinit(struct aggregator *aggregator)
{
	table_deinit(&aggregator->frames);
	vector_free(&aggregator->recent_frames);
	vector_free(&aggregator->stacks);
	table_deinit(&aggregator->branches);
	table_deinit(&aggregator->labels);
	table_deinit(&aggregator->admitted.keys);
	table_deinit(&aggregator->admitted.values);
	table_deinit(&aggregator->admitted.combinations);
	vector_free(&aggregator->timed);
	table_deinit(&aggregator->samples);
	table_deinit(&aggregator->skidded);
	table_deinit(&aggregator->losses);
	table_deinit(&aggregator->throttled);
	vector_free(&aggregator->roots);
	vector_free(&aggregator->last_path);
}

static struct error *number_frame(struct aggregator *aggregator, const struct batch_frame *frame,
				  uint32_t *number)
{
	bool added;
	const void *entry = table_upsert(&aggregator->frames, frame, &added);
	TRY_ALLOC(entry);
	*number = table_index(&aggregator->frames, entry) + 1;
	return added ? vector_push(&aggregator->batch->frames, *frame) : NULL;
}

struct error *aggregator_frame(struct aggregator *aggregator, const struct batch_frame *frame,
			       uint32_t *number)
{
	if (frame->section || frame->generation)
		return number_frame(aggregator, frame, number);
	TRY(vector_extend_to(&aggregator->recent_frames, 1 << RECENT_FRAME_BITS));
	uint64_t hash = (frame->address + frame->image) * 0x9e3779b97f4a7c15;
	struct recent_frame *recent =
		&aggregator->recent_frames.items[hash >> (64 - RECENT_FRAME_BITS)];
	if (!recent->number || recent->address != frame->address || recent->image != frame->image) {
		TRY(number_frame(aggregator, frame, number));
		*recent = (struct recent_frame){frame->address, frame->image, *number};
	}
	*number = recent->number;
	return NULL;
}

const struct batch_frame *aggregator_frame_at(const struct aggregator *aggregator, uint32_t number)
{
	return table_at(&aggregator->frames, number - 1);
}

static struct error *add_stack(struct aggregator *aggregator, struct stack node, uint32_t *number)
{
	TRY(vector_push(&aggregator->batch->stacks, node));
	TRY(vector_push(&aggregator->stacks, node));
	*number = (uint32_t)aggregator->stacks.count;
	return NULL;
}

/*
 * The new part of a path gets consecutive numbers. So most stacks come right after their parents,
 * where they are found with no hashing, and in memory that has just been read.
 */
struct error *aggregator_stack(struct aggregator *aggregator, uint32_t frame, uint32_t *stack)
{
	struct stack node = {*stack, frame};
	uint32_t *known;
	if (!node.parent) {
		TRY(vector_extend_to(&aggregator->roots, (size_t)frame + 1));
		known = &aggregator->roots.items[frame];
	} else if (node.parent == aggregator->stacks.count) {
		return add_stack(aggregator, node, stack);
	} else if (!memcmp(&aggregator->stacks.items[node.parent], &node, sizeof(node))) {
		++*stack;
		return NULL;
	} else {
		struct stack_branch *branch = table_upsert(&aggregator->branches, &node, NULL);
		TRY_ALLOC(branch);
		known = &branch->number;
	}
	if (!*known)
		TRY(add_stack(aggregator, node, known));
	*stack = *known;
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
	return aggregator->stacks.items[stack - 1].parent;
}

uint32_t aggregator_stack_frame(const struct aggregator *aggregator, uint32_t stack)
{
	return aggregator->stacks.items[stack - 1].frame;
}

/* Field by field, as a table's key must have zeroes for padding. */
static void make_label(struct label *label, uint32_t parent, const char *key, const char *value,
		       uint32_t frame)
{
	memset(label, 0, sizeof(*label));
	label->parent = parent;
	label->key = key;
	label->value = value;
	label->frame = frame;
}

/* Not by pointers or by a frame's number, which a compaction changes. */
static uint64_t hash_label(const struct aggregator *aggregator, uint64_t seed,
			   const struct label *label)
{
	uint64_t hash = hash_text(hash_text(seed, label->key), label->value);
	if (!label->frame)
		return hash;
	const struct batch_frame *frame = aggregator_frame_at(aggregator, label->frame);
	return hash_bytes(hash_text(hash, frame->section), &frame->address, sizeof(frame->address));
}

struct error *aggregator_admit_value(struct aggregator *aggregator, struct label label,
				     uint32_t limit, bool *is_admitted)
{
	struct label_limits *admitted = &aggregator->admitted;
	uint64_t value = hash_label(aggregator, 0, &label);
	*is_admitted = table_find(&admitted->values, &value) ||
		       (label.value && !strcmp(label.value, OTHER_LABEL_VALUE));
	if (*is_admitted)
		return NULL;
	struct label_key *key =
		table_upsert(&admitted->keys, &(uint64_t){hash_text(0, label.key)}, NULL);
	TRY_ALLOC(key);
	*is_admitted = key->values < limit;
	key->values += *is_admitted;
	if (*is_admitted)
		TRY_ALLOC(table_upsert(&admitted->values, &value, NULL));
	return NULL;
}

static uint64_t hash_set(const struct aggregator *aggregator, const struct label *last)
{
	const struct known_label *parent =
		last->parent ? table_at(&aggregator->labels, last->parent - 1) : NULL;
	return hash_label(aggregator, parent ? parent->hash : 0, last);
}

static struct error *admit_combination(struct aggregator *aggregator, const struct label *label,
				       bool *is_admitted)
{
	const char *above =
		label->parent ? aggregator_label_at(aggregator, label->parent)->key : NULL;
	/* The context and the state have few values, so the key after them needs no other limit. */
	*is_admitted = !above || !strcmp(above, CONTEXT_LABEL) || !strcmp(above, STATE_LABEL);
	if (*is_admitted)
		return NULL;
	struct table *combinations = &aggregator->admitted.combinations;
	uint64_t hash = hash_set(aggregator, label);
	*is_admitted =
		combinations->count < MAX_LABEL_COMBINATIONS || table_find(combinations, &hash);
	if (*is_admitted)
		TRY_ALLOC(table_upsert(combinations, &hash, NULL));
	return NULL;
}

static struct error *apply_limits(struct aggregator *aggregator, struct label *label)
{
	static const char other[] = OTHER_LABEL_VALUE, overflow[] = OVERFLOW_LABEL_VALUE;
	bool is_admitted;
	TRY(aggregator_admit_value(aggregator, *label, MAX_LABEL_VALUES, &is_admitted));
	if (!is_admitted || (label->value && !strcmp(label->value, other))) {
		make_label(label, label->parent, label->key, other, 0);
		return NULL;
	}
	TRY(admit_combination(aggregator, label, &is_admitted));
	if (!is_admitted)
		make_label(label, label->parent, label->key, overflow, 0);
	return NULL;
}

static struct error *intern_label(struct aggregator *aggregator, const struct label *label,
				  uint32_t *labels)
{
	bool added;
	struct known_label *entry = table_upsert(&aggregator->labels, label, &added);
	TRY_ALLOC(entry);
	*labels = table_index(&aggregator->labels, entry) + 1;
	if (!added)
		return NULL;
	entry->hash = hash_set(aggregator, label);
	return vector_push(&aggregator->batch->labels, *label);
}

struct error *aggregator_label(struct aggregator *aggregator, const char *key, const char *value,
			       uint32_t frame, uint32_t *labels)
{
	struct label label;
	make_label(&label, *labels, key, value, frame);
	const struct known_label *entry = table_find(&aggregator->labels, &label);
	if (entry) {
		*labels = table_index(&aggregator->labels, entry) + 1;
		return NULL;
	}
	TRY(apply_limits(aggregator, &label));
	return intern_label(aggregator, &label, labels);
}

struct error *aggregator_bounded_label(struct aggregator *aggregator, const char *key,
				       const char *value, uint32_t *labels)
{
	struct label label;
	make_label(&label, *labels, key, value, 0);
	return intern_label(aggregator, &label, labels);
}

void aggregator_take_admitted(struct aggregator *aggregator, struct aggregator *old)
{
	struct label_limits empty = aggregator->admitted;
	aggregator->admitted = old->admitted;
	old->admitted = empty;
}

const struct label *aggregator_label_at(const struct aggregator *aggregator, uint32_t labels)
{
	return table_at(&aggregator->labels, labels - 1);
}

static struct error *note_time(struct aggregator *aggregator, uint32_t counter, bool is_skidded,
			       uint64_t time, uint64_t weight)
{
	if (!aggregator->keeps_times)
		return NULL;
	uint64_t offset = time > aggregator->slice_start ? time - aggregator->slice_start : 0;
	struct sample_time own = {(uint32_t)(offset < SECOND ? offset : SECOND - 1), weight};
	return vector_push(&aggregator->timed, (struct timed_sample){counter, is_skidded, own});
}

struct error *aggregator_sample(struct aggregator *aggregator, struct sample_key key, uint64_t time,
				uint64_t weight)
{
	struct sample_count *counted = table_upsert(&aggregator->samples, &key, NULL);
	TRY_ALLOC(counted);
	counted->count++;
	counted->weight += weight;
	return note_time(aggregator, table_index(&aggregator->samples, counted), false, time,
			 weight);
}

struct error *aggregator_skidded_sample(struct aggregator *aggregator, struct sample_key key,
					uint64_t time, uint64_t weight, struct precise_leaf leaf)
{
	struct skidded_count *counted =
		table_upsert(&aggregator->skidded, &(struct skidded_key){key, leaf}, NULL);
	TRY_ALLOC(counted);
	counted->count++;
	counted->weight += weight;
	return note_time(aggregator, table_index(&aggregator->skidded, counted), true, time,
			 weight);
}

bool aggregator_is_full(const struct aggregator *aggregator)
{
	return aggregator->samples.count + aggregator->skidded.count >= MAX_BATCH_COUNTERS ||
	       aggregator->timed.count >= MAX_BATCH_TIMES;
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
				.labels = key.labels,
				.count = count,
				.weight = weight};
	return vector_push(&batch->samples, sample);
}

/* A counting sort of the times by counter. The batch's samples are in the counters' order. */
static struct error *distribute_times(struct aggregator *aggregator)
{
	struct row_batch *batch = aggregator->batch;
	TRY(vector_extend_to(&batch->times, aggregator->timed.count));
	const struct sample_time *end = batch->times.items;
	vector_for_each(sample, &batch->samples)
		sample->times = end += sample->count;
	for (size_t i = aggregator->timed.count; i--;) {
		const struct timed_sample *timed = &aggregator->timed.items[i];
		struct sample *sample =
			&batch->samples.items[timed->counter +
					      (timed->is_skidded ? aggregator->samples.count : 0)];
		batch->times.items[--sample->times - batch->times.items] = timed->time;
	}
	aggregator->timed.count = 0;
	return NULL;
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
	if (aggregator->timed.count)
		TRY(distribute_times(aggregator));
	table_clear(&aggregator->samples);
	table_clear(&aggregator->skidded);
	table_clear(&aggregator->losses);
	return NULL;
}
