/* The scheduler's tracepoints, which tell why a thread left its CPU and what woke it. */
#include "daemon/records/decode.h"
#include "daemon/records/trace_flags.h"

/* Of prev_state. For a preempted task, __trace_sched_switch_state sets only a higher bit. */
enum {
	REPORTS_UNINTERRUPTIBLE = 0x02,
	REPORTS_STOPPED_OR_TRACED = 0x04 | 0x08,
	REPORTED_STATES = 0xff
};

static enum wait_state state_of(uint32_t reported)
{
	return reported & REPORTS_UNINTERRUPTIBLE     ? WAIT_UNINTERRUPTIBLE
	       : reported & REPORTS_STOPPED_OR_TRACED ? WAIT_STOPPED
	       : reported & REPORTED_STATES           ? WAIT_SLEEPING
						      : WAIT_RUNNABLE;
}

static enum waker_kind waker_of(uint8_t flags, int32_t current)
{
	return flags & (TRACE_FLAG_HARDIRQ | TRACE_FLAG_NMI) ? WAKER_HARDIRQ
	       : flags & TRACE_FLAG_SOFTIRQ                  ? WAKER_SOFTIRQ
	       : current                                     ? WAKER_TASK
							     : WAKER_IDLE;
}

struct error *decode_sched(const struct stream *stream, const struct raw_sample *raw,
			   struct record_batch *records)
{
	struct cursor common = raw->tracepoint_data, field = common;
	cursor_u16(&common);
	uint8_t flags = cursor_u8(&common);
	cursor_u8(&common);
	int32_t current = (int32_t)cursor_u32(&common);
	cursor_bytes(&field, stream->field_offset);
	uint32_t value = cursor_u32(&field);
	struct record record = {.type = stream->makes,
				.time = raw->record.time,
				.cpu = raw->record.cpu,
				.pid = raw->record.pid,
				.tid = raw->record.tid,
				.event = NO_EVENT};
	if (record.type == RECORD_WAKEUP) {
		record.wakeup.global_tid = (int32_t)value;
		record.wakeup.waker = waker_of(flags, current);
	} else {
		record.leaving.global_tid = current;
		record.leaving.state = state_of(value);
	}
	return common.failed || field.failed ? NULL : record_batch_add(records, record, NULL);
}
