/* The part of a probe's record that is in its tracepoint's own data. */
#include "daemon/records/decode.h"
#include "daemon/records/hit.h"

enum {
	PROBE_ADDRESS_OFFSET = 8, /* after the fields that all tracepoints have */
};

static void read_syscall(const struct raw_sample *raw, struct cursor *fields, struct record *record)
{
	uint64_t number = cursor_u64(fields);
	record->hit.site = number < INVALID_SYSCALL ? (uint32_t)number : INVALID_SYSCALL;
	if (raw->register_width == PERF_SAMPLE_REGS_ABI_32)
		record->hit.site += SYSCALL_OF_32_BITS;
	struct cursor result = *fields;
	record->hit.result = cursor_u64(&result);
}

static void read_probe(const struct raw_sample *raw, struct cursor *fields, struct record *record)
{
	/* On x86 a kernel probe's sample has the address after its breakpoint. */
	struct cursor address = raw->tracepoint_data;
	cursor_bytes(&address, PROBE_ADDRESS_OFFSET);
	record->hit.address = cursor_u64(&address);
	record->hit.site = (uint32_t)cursor_u64(fields);
	record->hit.stack_pointer = cursor_u64(fields);
	record->hit.return_address = cursor_u64(fields);
}

struct error *decode_hit(const struct decoder *decoder, const struct stream *stream,
			 struct raw_sample *raw, struct record_batch *records)
{
	struct record record = raw->record;
	record.type = RECORD_HIT;
	record.hit = (__typeof__(record.hit)){.address = raw->record.sample.address,
					      .cgroup = raw->record.sample.cgroup,
					      .origin = raw->record.sample.origin,
					      .stack = raw->record.sample.stack};
	struct cursor fields = raw->tracepoint_data;
	cursor_bytes(&fields, stream->field_offset);
	enum hit_kind kind = stream->event % HIT_KINDS;
	bool is_syscall = kind == HIT_SYSCALL_ENTRY || kind == HIT_SYSCALL_EXIT;
	(is_syscall ? read_syscall : read_probe)(raw, &fields, &record);
	if (!stream->values)
		return record_batch_add(records, record, NULL);

	if (!(record.values = stack_arena_take_values(decoder->arena, stream->values))) {
		record_deinit(&record);
		return error_no_memory();
	}
	records->stack_bytes += sizeof(*record.values) + stream->values * sizeof(uint64_t);
	for (uint32_t i = 0; i < stream->values; i++) {
		if (stream->event < COUNTED_KINDS) {
			/* The first is the result, and a system call's entry has none. */
			record.values->items[i] = is_syscall && !i ? 0 : cursor_u64(&fields);
			continue;
		}
		record.values->items[i] = cursor_u64(&raw->counters);
		if (stream->read_format & FORMAT_LOST)
			cursor_u64(&raw->counters);
	}
	return record_batch_add(records, record, NULL);
}
