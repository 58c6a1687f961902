#include "daemon/records/decode.h"

#define TIME_FIELDS (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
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
	uint32_t losses, unthrottles;
};

struct exit {
	int32_t key; /* a tid */
	bool is_old;
	uint64_t time;
};

/* The counters of one sample, as perf_output_read_group and perf_output_read_one write them. */
struct counter_values {
	struct cursor bytes;
	uint64_t format, left;
};

struct group_sample {
	struct record head; /* only its task and time */
	uint64_t period, copy;
	struct counter_values values;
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

static void skip_fields(struct cursor *body, uint64_t fields)
{
	cursor_bytes(body, (uint64_t)__builtin_popcountll(fields) * sizeof(uint64_t));
}

static struct group_sample read_sample(const struct stream *stream, struct cursor body)
{
	struct group_sample sample = {0};
	uint64_t type = stream->sample_type, format = stream->read_format;
	skip_fields(&body, type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
	if (type & PERF_SAMPLE_TID)
		decode_task(&body, &sample.head);
	sample.head.time = type & PERF_SAMPLE_TIME ? cursor_u64(&body) : 0;
	skip_fields(&body, type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID));
	/* The stream id names the copy. perf records only the tid, which can change or recur. */
	sample.copy = type & PERF_SAMPLE_STREAM_ID ? cursor_u64(&body) : (uint32_t)sample.head.tid;
	sample.copy = stream->is_inherited ? sample.copy : 0;
	skip_fields(&body, type & PERF_SAMPLE_CPU);
	sample.period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : stream->period;
	uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(&body) : 1;
	skip_fields(&body, format & PERF_FORMAT_GROUP ? format & TIME_FIELDS : 0);
	sample.values = (struct counter_values){body, format, members};
	return sample;
}

static bool next_value(struct counter_values *values, uint64_t *value, uint64_t *id)
{
	if (!values->left)
		return false;
	values->left--;
	*value = cursor_u64(&values->bytes);
	skip_fields(&values->bytes,
		    values->format & PERF_FORMAT_GROUP ? 0 : values->format & TIME_FIELDS);
	*id = cursor_u64(&values->bytes);
	skip_fields(&values->bytes, values->format & FORMAT_LOST);
	return !values->bytes.failed;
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
			     const struct group_sample *sample)
{
	const struct last_value *last =
		table_find(&reads->last_values, &(struct counter_key){stream->key, sample->copy});
	if (last && last->unthrottles != stream->unthrottles)
		return 0;
	if (!sample->period || (last ? last->losses : 0) == reads->losses)
		return 1;
	struct counter_values values = sample->values;
	for (uint64_t value, id; next_value(&values, &value, &id);) {
		double periods = (double)gain_since(last, value) / (double)sample->period;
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
	struct group_sample sample = read_sample(stream, body);
	if (sample.values.bytes.failed || sample.values.left > decoder->streams.count)
		return NULL;
	reads->samples++;
	stream->has_sampled = true;
	double share = share_of_gains(reads, stream, &sample);
	for (uint64_t value, id; next_value(&sample.values, &value, &id);) {
		const struct stream *member = table_find(&decoder->streams, &id);
		if (!member)
			continue;
		struct counter_key key = {id, sample.copy};
		struct last_value *last = table_upsert(&reads->last_values, &key, NULL);
		TRY_ALLOC(last);
		uint64_t gain = gain_since(last, value);
		gain = share == 1 ? gain : (uint64_t)((double)gain * share + 0.5);
		*last = (struct last_value){key,
					    value,
					    sample.head.time,
					    stream->is_inherited ? sample.head.tid : WHOLE_CPU,
					    reads->losses,
					    stream->unthrottles};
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
