/* From the bytes of a perf_event record to a struct record. */
#ifndef OPLITE_DAEMON_RECORDS_DECODE_H
#define OPLITE_DAEMON_RECORDS_DECODE_H

#include <linux/perf_event.h>

#include "daemon/records/group_reads.h"
#include "daemon/records/record.h"
#include "lib/base/cursor.h"
#include "lib/base/table.h"

/* PERF_FORMAT_LOST, of Linux 6.0. */
enum {
	FORMAT_LOST = 1 << 4
};
#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* A counter's value, its times unless its group has them, its id and its lost samples. */
static inline size_t counter_value_size(uint64_t format)
{
	uint64_t fields =
		PERF_FORMAT_ID | FORMAT_LOST | (format & PERF_FORMAT_GROUP ? 0 : FORMAT_TIMES);
	return (1 + (size_t)__builtin_popcountll(format & fields)) * sizeof(uint64_t);
}

/* Each of our own events has these in its sample type, and has sample_id_all set. */
#define BASE_SAMPLE_TYPE                                                                           \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* What the kernel's id of an opened event stands for. */
struct stream {
	uint64_t key; /* the id */
	/* From its attributes: what its samples hold. */
	uint64_t sample_type, read_format, branch_type, user_registers, interrupt_registers;
	/* RECORD_SAMPLE, RECORD_HIT, or the module record that a tracepoint's samples become. */
	enum record_type makes;
	enum access_kind access_kind;
	uint32_t event, origin;
	bool is_timer, outruns_limit;
	/* Of a hardware event: PEBS or IBS gives its address; the modes that were not asked for. */
	bool is_precise, lacks_kernel, lacks_user;
	bool filters_modes; /* the PMU samples those modes all the same */
	bool keeps_fields;  /* of its tracepoint */
	/* If not NULL, samples get their interrupt context; and whether only that needs the
	 * callchain. */
	const struct context_markers *markers;
	bool drops_chain;
	bool has_sampled, has_forked;
	bool reads_group, is_inherited; /* see group_reads.h */
	uint64_t period;                /* for samples that come with none */
	bool is_off_cpu;
	bool keeps_only_inherited; /* another event samples the thread that it was opened on */
	bool has_cpu;              /* for samples that come with none */
	int32_t cpu;
	/* Of a timer: when it last found its CPU idle, and its samples since. */
	uint64_t last_idle, busy_samples;
	uint32_t field_offset; /* in the tracepoint's data: of a module's name, or a hit's first
				  field */
	uint32_t values;       /* how many a hit brings */
};

struct decoder {
	struct table streams;
	uint64_t first_sample_time; /* earlier samples are no part of the recording */
	bool marks_origins;
	bool reports_suspends;
	/*
	 * The sample type by which a record's id is found, and which shapes the end of all records
	 * but samples. With no id in it, every record is the first stream's.
	 */
	uint64_t id_layout;
	bool lacks_trailers; /* sample_id_all is not set */
	struct stack_arena *arena;
	struct group_reads *group_reads;    /* may be NULL if no stream reads its group */
	const struct unwind_arch *archs[2]; /* of 64-bit and 32-bit tasks; either may be NULL */
};

/* Skips kinds of record that we have no use for, and malformed ones. A sample or a fork updates its
 * stream.
 */
struct error *decode_record(const struct decoder *decoder, const void *bytes, size_t size, int cpu,
			    struct record_batch *records);

/* decode_sample.c: the part of decode_record that reads what follows a sample's header. */
struct error *decode_sample(const struct decoder *decoder, struct stream *stream,
			    struct cursor body, uint16_t misc, int cpu,
			    struct record_batch *records);

/* group_reads.c: in the place of decode_sample, for a stream that reads its group. */
struct error *decode_group_sample(const struct decoder *decoder, struct stream *stream,
				  struct cursor body, uint16_t misc, int cpu,
				  struct record_batch *records);

/* group_reads.c: for the body of a PERF_RECORD_UNTHROTTLE of such a stream. */
void decode_group_unthrottle(const struct decoder *decoder, const struct stream *stream,
			     struct cursor body, int32_t tid);

/* A sample's parts, still in its ring. */
struct raw_sample {
	struct record record;
	uint64_t data_source, latency;
	struct cursor counters, tracepoint_data, chain, registers, memory;
	struct cursor branches;
	uint64_t register_width, stream_id, data_address;
};

/* decode_sample.c: reads the fields up to and including the counters' values. */
void decode_sample_head(const struct stream *stream, struct cursor *body, struct raw_sample *raw);

/* decode_hit.c. Makes a RECORD_HIT of the sample's record, keeping its stack. */
struct error *decode_hit(const struct decoder *decoder, const struct stream *stream,
			 struct raw_sample *raw, struct record_batch *records);

/* decode_sched.c. Makes a RECORD_LEAVING or a RECORD_WAKEUP. */
struct error *decode_sched(const struct stream *stream, const struct raw_sample *raw,
			   struct record_batch *records);

static inline void decode_task(struct cursor *body, struct record *record)
{
	record->pid = (int32_t)cursor_u32(body);
	record->tid = (int32_t)cursor_u32(body);
}

#endif
