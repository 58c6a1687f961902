#include "daemon/records/decode.h"

/* A gain of this many periods, after a loss, spans a sample that is missing. */
#define SPANS_A_LOSS 1.5

enum {
	WHOLE_CPU = -1
};

struct last_value {
	/* A task that inherits a group gets counters of its own, under their parents' ids. */
	struct counter_key {
		uint64_t id, copy;
	} key;
	uint64_t value, time;
	int32_t tid;
	uint32_t losses;
	bool was_throttled;
};

struct exit {
	int32_t key; /* a tid */
	bool is_old;
	uint64_t time;
};

void group_reads_deinit(struct group_reads *reads)
{
	table_deinit(&reads->last_values);
	table_deinit(&reads->exits);
}

struct error *group_reads_note(struct group_reads *reads, const struct record *record)
{
	reads->losses += record->type == RECORD_LOSS;
	if (record->type != RECORD_EXIT || !reads->last_values.count)
		return NULL;
	struct exit *gone = table_upsert(&reads->exits, &record->tid, NULL);
	TRY_ALLOC(gone);
	*gone = (struct exit){record->tid, false, record->time};
	return NULL;
}

/* A thread's last samples may be in a ring that was drained before the one that told of its exit.
 */
void group_reads_end_pass(struct group_reads *reads)
{
	for (size_t i = reads->exits.count ? reads->last_values.count : 0; i--;) {
		struct last_value last = *(struct last_value *)table_at(&reads->last_values, i);
		const struct exit *gone = table_find(&reads->exits, &last.tid);
		if (gone && gone->is_old && last.tid != WHOLE_CPU && last.time <= gone->time)
			table_remove(&reads->last_values, &last.key);
	}
	for (size_t i = reads->exits.count; i--;) {
		struct exit *gone = table_at(&reads->exits, i);
		if (gone->is_old)
			table_remove(&reads->exits, &(int32_t){gone->key});
		else
			gone->is_old = true;
	}
}

/* The stream id names the copy. perf records only the tid, which can change or recur. */
static uint64_t copy_of(const struct stream *stream, uint64_t stream_id, int32_t tid)
{
	if (!stream->is_inherited)
		return 0;
	return stream->sample_type & PERF_SAMPLE_STREAM_ID ? stream_id : (uint32_t)tid;
}

/* Each copy is throttled on its own. */
void decode_group_unthrottle(const struct decoder *decoder, const struct stream *stream,
			     struct cursor body, int32_t tid)
{
	struct table *last_values = &decoder->group_reads->last_values;
	cursor_bytes(&body, 2 * sizeof(uint64_t)); /* the time and the id */
	struct counter_key key = {stream->key, copy_of(stream, cursor_u64(&body), tid)};
	struct last_value *last = last_values->count ? table_find(last_values, &key) : NULL;
	if (last)
		last->was_throttled = true;
}

/* The id is last, or comes just before the number of lost samples. */
static bool next_value(struct cursor *counters, uint64_t format, uint64_t *value, uint64_t *id)
{
	size_t size = counter_value_size(format);
	const char *words = cursor_bytes(counters, size);
	if (!words)
		return false;
	memcpy(value, words, sizeof(*value));
	memcpy(id, words + size - (format & FORMAT_LOST ? 2 : 1) * sizeof(*id), sizeof(*id));
	return true;
}

/* A counter falls only when a new thread has an old one's id. */
static uint64_t gain_since(const struct last_value *last, uint64_t value)
{
	return last && value >= last->value ? value - last->value : value;
}

/*
 * The part of the counters' gains that this sample stands for. After lost samples that is one
 * period, or their events would all be charged to this address. After throttling it is nothing, as
 * perf_log_throttle's caller stops only the event that samples, and the others count on.
 */
static double share_of_gains(const struct group_reads *reads, const struct stream *stream,
			     const struct raw_sample *sample, uint64_t copy)
{
	const struct last_value *last =
		table_find(&reads->last_values, &(struct counter_key){stream->key, copy});
	uint64_t period = sample->record.sample.period;
	if (last && last->was_throttled)
		return 0;
	if (!period || (last ? last->losses : 0) == reads->losses)
		return 1;
	struct cursor counters = sample->counters;
	for (uint64_t value, id; next_value(&counters, stream->read_format, &value, &id);) {
		double periods = (double)gain_since(last, value) / (double)period;
		if (id == stream->key && periods > SPANS_A_LOSS)
			return 1 / periods;
	}
	return 1;
}

struct error *decode_group_sample(const struct decoder *decoder, struct stream *stream,
				  struct cursor body, uint16_t misc, int cpu,
				  struct record_batch *records)
{
	struct group_reads *reads = decoder->group_reads;
	if (!reads->last_values.key_size) {
		reads->last_values = TABLE_OF(struct last_value);
		reads->exits = TABLE_OF(struct exit);
	}
	struct raw_sample sample = {0};
	struct cursor head = body;
	decode_sample_head(stream, &head, &sample);
	size_t members = cursor_left(&sample.counters) / counter_value_size(stream->read_format);
	if (head.failed || members > decoder->streams.count)
		return NULL;
	reads->samples++;
	stream->has_sampled = true;
	uint64_t copy = copy_of(stream, sample.stream_id, sample.record.tid);
	double share = share_of_gains(reads, stream, &sample, copy);
	for (uint64_t value, id; next_value(&sample.counters, stream->read_format, &value, &id);) {
		const struct stream *member = table_find(&decoder->streams, &id);
		if (!member)
			continue;
		struct counter_key key = {id, copy};
		struct last_value *last = table_upsert(&reads->last_values, &key, NULL);
		TRY_ALLOC(last);
		uint64_t gain = gain_since(last, value);
		gain = share == 1 ? gain : (uint64_t)((double)gain * share + 0.5);
		*last = (struct last_value){.key = key,
					    .value = value,
					    .time = sample.record.time,
					    .tid = stream->is_inherited ? sample.record.tid
									: WHOLE_CPU,
					    .losses = reads->losses};
		size_t at = records->all.count;
		if (gain)
			TRY(decode_sample(decoder, stream, body, misc, cpu, records));
		if (records->all.count == at)
			continue;
		struct record *record = &records->all.items[at];
		/* A tracepoint's fields and a data address are only the sampling event's. */
		record->sample.is_read = member != stream;
		if (record->sample.is_read) {
			hit_values_release(TAKE(record->values));
			record->sample.access = (struct data_access){0};
		}
		record->event = member->event;
		record->sample.period = gain;
	}
	return NULL;
}
