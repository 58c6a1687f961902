/* A sample's PERF_SAMPLE_BRANCH_STACK, from the ring until the sinks have had it. */
#ifndef OPLITE_DAEMON_RECORDS_BRANCH_STACK_H
#define OPLITE_DAEMON_RECORDS_BRANCH_STACK_H

#include "daemon/records/record.h"
#include "lib/base/cursor.h"

/* PERF_SAMPLE_BRANCH_COUNTERS, of Linux 6.8. */
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

/* A struct perf_branch_entry, whose bit fields the kernel's older headers lack. */
struct branch_entry {
	uint64_t from, to;
	bool is_mispredicted, is_predicted, is_abort;
	bool is_wrong_path;
	bool is_exception; /* so `from` need be no branch instruction */
	uint16_t cycles;   /* 0 if they are not known */
	const char *type;  /* NULL if it is not known */
};

/* Takes the whole field off a sample, and gives its entries. */
struct cursor branch_stack_take(struct cursor *body, uint64_t kinds);
/* Sets the record's `branches`. On failure the record is deinitialized. */
struct error *branch_stack_keep(struct record *record, uint64_t kinds, struct cursor entries,
				struct stack_arena *arena, struct record_batch *records);

/* The branch_sample_type; 0 if the sample has no branch stack. */
uint64_t branch_stack_kinds(const struct record *record);
size_t branch_stack_length(const struct record *record);
/* The newest is first. */
struct branch_entry branch_stack_entry(const struct record *record, size_t index);

/* A slot that the hardware has not filled since it was cleared. */
static inline bool branch_entry_is_empty(const struct branch_entry *entry)
{
	return !entry->from && !entry->to;
}

#endif
