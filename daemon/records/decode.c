#include "daemon/records/decode.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

enum {
	KERNEL_BUILD_ID_SIZE = 20
};

#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t size_of_fields(uint64_t fields)
{
	return (size_t)__builtin_popcountll(fields) * sizeof(uint64_t);
}

static struct stream *find_stream(const struct decoder *decoder, struct cursor body, bool is_sample)
{
	uint64_t layout = decoder->id_layout;
	bool has_id = (layout & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) &&
		      (is_sample || !decoder->lacks_trailers);
	if (!has_id)
		return decoder->streams.count ? table_at(&decoder->streams, 0) : NULL;
	uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	if (layout & PERF_SAMPLE_IDENTIFIER)
		before = after = 0;
	cursor_bytes(&body, is_sample ? size_of_fields(layout & before)
				      : cursor_left(&body) - size_of_fields(layout & after) -
						sizeof(uint64_t));
	uint64_t id = cursor_u64(&body);
	return body.failed ? NULL : table_find(&decoder->streams, &id);
}

/* Takes the fields that sample_id_all adds off the end of the body. */
static bool decode_trailer(uint64_t type, struct cursor *body, struct record *record)
{
	size_t size = size_of_fields(type & TRAILER_FIELDS);
	if (cursor_left(body) < size)
		return false;
	body->end -= size;
	struct cursor trailer = cursor_over(body->end, size);
	if (type & PERF_SAMPLE_TID)
		decode_task(&trailer, record);
	record->time = type & PERF_SAMPLE_TIME ? cursor_u64(&trailer) : 0;
	cursor_bytes(&trailer, size_of_fields(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (type & PERF_SAMPLE_CPU)
		record->cpu = (int32_t)cursor_u32(&trailer);
	return true;
}

static struct error *decode_map(struct cursor *body, struct perf_event_header header,
				struct record record, struct record_batch *records)
{
	decode_task(body, &record);
	struct mapped_file map = {0};
	map.start = cursor_u64(body);
	map.size = cursor_u64(body);
	map.offset = cursor_u64(body);
	bool is_long = header.type == PERF_RECORD_MMAP2;
	if (is_long && (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		uint8_t size = cursor_u8(body);
		cursor_bytes(body, 3);
		const void *id = cursor_bytes(body, KERNEL_BUILD_ID_SIZE);
		if (id && size <= KERNEL_BUILD_ID_SIZE)
			map.build_id = build_id_from_bytes(id, size);
	} else if (is_long) {
		uint32_t major = cursor_u32(body), minor = cursor_u32(body);
		map.device = makedev(major, minor);
		map.inode = cursor_u64(body);
		map.generation = cursor_u64(body);
	}
	if (is_long) {
		map.is_inaccessible = cursor_u32(body) == PROT_NONE;
		map.is_shared = cursor_u32(body) & MAP_SHARED;
	}
	record.type = header.misc & PERF_RECORD_MISC_MMAP_DATA ? RECORD_DATA_MAP : RECORD_MAP;
	const char *path = cursor_string(body);
	if (body->failed || map.start + map.size <= map.start)
		return NULL;
	return record_batch_add_map(records, record, &map, path);
}

static void decode_family(struct cursor *body, struct record *record)
{
	record->pid = (int32_t)cursor_u32(body);
	record->parent.pid = (int32_t)cursor_u32(body);
	record->tid = (int32_t)cursor_u32(body);
	record->parent.tid = (int32_t)cursor_u32(body);
}

static const char *decode_code(struct cursor *body, struct record *record)
{
	record->code.start = cursor_u64(body);
	record->code.size = cursor_u32(body);
	record->code.is_bpf = cursor_u16(body) == PERF_RECORD_KSYMBOL_TYPE_BPF;
	bool removed = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	record->type = removed ? RECORD_CODE_REMOVED : RECORD_CODE_ADDED;
	return cursor_string(body);
}

/*
 * The kernel limits samples per tick, and an idle CPU stops its tick. That throttles a timer at any
 * rate, while the CPU is idle or just after, and only until its first tick. A virtual CPU can be
 * held up on the way there, so a few samples count as "just after" however long they took.
 */
static bool follows_stopped_tick(const struct stream *stream, const struct record *throttle)
{
	enum {
		FEW_SAMPLES = 10
	};
	bool was_idle = stream->last_idle && (stream->busy_samples <= FEW_SAMPLES ||
					      throttle->time <= stream->last_idle + LONGEST_TICK);
	return stream->is_timer && (!throttle->pid || (was_idle && !stream->outruns_limit));
}

/* Fills in a record that is no sample or mapping. False if it is of no use to us. */
static bool decode_other(struct cursor *body, struct perf_event_header header,
			 const struct stream *stream, struct record *record, const char **text)
{
	switch (header.type) {
	case PERF_RECORD_COMM:
		record->type =
			header.misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_RENAME;
		decode_task(body, record);
		*text = cursor_string(body);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->type = header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
		decode_family(body, record);
		return true;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		record->type =
			header.misc & PERF_RECORD_MISC_SWITCH_OUT ? RECORD_SUSPEND : RECORD_RESUME;
		if (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
			record->leaving.state = WAIT_RUNNABLE;
		return true;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		if (header.type == PERF_RECORD_LOST)
			cursor_u64(body); /* the id of whichever event wrote next */
		record->type = RECORD_LOSS;
		record->loss.cause = header.type == PERF_RECORD_LOST ? LOSS_OVERFLOW : LOSS_DROPPED;
		record->loss.count = cursor_u64(body);
		return true;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		record->type =
			header.type == PERF_RECORD_THROTTLE ? RECORD_THROTTLE : RECORD_UNTHROTTLE;
		return stream && stream->makes == RECORD_SAMPLE &&
		       !(record->type == RECORD_THROTTLE && follows_stopped_tick(stream, record));
	case PERF_RECORD_CGROUP:
		record->type = RECORD_CGROUP;
		record->cgroup = cursor_u64(body);
		*text = cursor_string(body);
		return true;
	case PERF_RECORD_KSYMBOL:
		*text = decode_code(body, record);
		return true;
	default:
		return false;
	}
}

struct error *decode_record(const struct decoder *decoder, const void *bytes, size_t size, int cpu,
			    struct record_batch *records)
{
	struct cursor body = cursor_over(bytes, size);
	struct perf_event_header header = {0};
	header.type = cursor_u32(&body);
	header.misc = cursor_u16(&body);
	cursor_u16(&body);
	struct stream *stream = find_stream(decoder, body, header.type == PERF_RECORD_SAMPLE);
	if (header.type == PERF_RECORD_SAMPLE && stream && stream->reads_group)
		return decode_group_sample(decoder, stream, body, header.misc, cpu, records);
	if (header.type == PERF_RECORD_SAMPLE)
		return stream ? decode_sample(decoder, stream, body, header.misc, cpu, records)
			      : NULL;
	struct record record = {.cpu = cpu};
	uint64_t trailer = stream ? stream->sample_type : decoder->id_layout;
	if (!decoder->lacks_trailers && !decode_trailer(trailer, &body, &record))
		return NULL;
	record.event = stream ? stream->event : 0;
	if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2)
		return decode_map(&body, header, record, records);
	const char *text = NULL;
	if (!decode_other(&body, header, stream, &record, &text) || body.failed ||
	    (record.type == RECORD_SUSPEND && !decoder->reports_suspends))
		return NULL;
	if (stream && record.type == RECORD_FORK)
		stream->has_forked = true;
	if (stream && stream->reads_group && record.type == RECORD_UNTHROTTLE)
		decode_group_unthrottle(decoder, stream, body, record.tid);
	if (decoder->group_reads)
		TRY(group_reads_note(decoder->group_reads, &record));
	return record_batch_add(records, record, text);
}
