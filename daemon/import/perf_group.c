#include "daemon/import/perf_group.h"

#define FIELDS_BEFORE_VALUES                                                                       \
	(BASE_SAMPLE_TYPE | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |            \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define TIME_FIELDS (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct reading {
	struct reading_key {
		uint64_t id;
		int64_t tid; /* an inherited counter is read for each thread, from Linux 6.12 on */
	} key;
	uint64_t value;
};

static void skip_fields(struct cursor *body, uint64_t fields)
{
	cursor_bytes(body, (uint64_t)__builtin_popcountll(fields) * sizeof(uint64_t));
}

static const struct perf_event_attr *find_leader(const struct perf_source *source, uint32_t event)
{
	vector_for_each(each, &source->file.header.attrs) {
		if (each->has_row && each->event == event)
			return &each->attr;
	}
	return NULL;
}

static struct error *add_member(struct perf_source *source, const struct perf_record *sample,
				struct reading now, struct record_batch *records)
{
	const struct stream *stream = table_find(&source->decoder.streams, &now.key.id);
	if (!stream)
		return NULL;
	struct reading *last = table_upsert(&source->readings, &now.key, NULL);
	TRY_ALLOC(last);
	/* It falls only when a new thread has an old one's id. */
	uint64_t gain = now.value >= last->value ? now.value - last->value : now.value;
	last->value = now.value;
	size_t at = records->all.count;
	if (gain)
		TRY(decode_record(&source->decoder, sample->whole.at, sample->header.size, -1,
				  records));
	if (records->all.count > at) {
		/* A tracepoint's fields are only the leader's. */
		if (records->all.items[at].event != stream->event)
			hit_values_release(TAKE(records->all.items[at].values));
		records->all.items[at].event = stream->event;
		records->all.items[at].sample.period = gain;
	}
	return NULL;
}

struct error *perf_group_split(struct perf_source *source, const struct perf_record *sample,
			       struct record_batch *records)
{
	struct record *last = &records->all.items[records->all.count - 1];
	const struct perf_event_attr *leader = find_leader(source, last->event);
	if (!leader || !(leader->sample_type & PERF_SAMPLE_READ) ||
	    !(leader->read_format & PERF_FORMAT_ID))
		return NULL;
	if (!source->readings.key_size)
		source->readings = TABLE_OF(struct reading);
	struct reading now = {.key.tid = leader->inherit ? last->tid : 0};
	record_deinit(last);
	records->all.count--;

	struct cursor body = sample->body;
	skip_fields(&body, leader->sample_type & FIELDS_BEFORE_VALUES);
	uint64_t format = leader->read_format;
	bool is_group = format & PERF_FORMAT_GROUP;
	uint64_t members = is_group ? cursor_u64(&body) : 1;
	skip_fields(&body, is_group ? format & TIME_FIELDS : 0);
	for (uint64_t i = 0; i < members && i < source->known_attrs; i++) {
		now.value = cursor_u64(&body);
		skip_fields(&body, is_group ? 0 : format & TIME_FIELDS);
		now.key.id = cursor_u64(&body);
		skip_fields(&body, format & FORMAT_LOST);
		if (!body.failed)
			TRY(add_member(source, sample, now, records));
	}
	return NULL;
}
