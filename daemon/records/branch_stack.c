/* A record's `branches` holds the kinds, and then the entries as the kernel wrote them. */
#include "daemon/records/branch_stack.h"

#include <linux/perf_event.h>

struct kernel_entry {
	uint64_t from, to;
	uint64_t mispredicted : 1, predicted : 1, in_transaction : 1, abort : 1, cycles : 16;
	uint64_t type : 4, speculation : 2, new_type : 4, reserved : 34;
};

enum {
	ENTRY_WORDS = sizeof(struct kernel_entry) / sizeof(uint64_t),
	SPECULATED_WRONG_PATH = 1,
	TYPE_IRQ = 12,
	TYPE_SYSTEM_ERROR = 13,
	TYPE_EXTENDED = 15
};

/* By PERF_BR_* and PERF_BR_NEW_*. */
static const char *const types[16] = {NULL,       "cond", "uncond",  "ind",    "call",
				      "ind_call", "ret",  "syscall", "sysret", "cond_call",
				      "cond_ret", "eret", "irq",     "serror", "no_tx"};
static const char *const extended_types[16] = {"fault_algn", "fault_data", "fault_inst", "arch_1",
					       "arch_2",     "arch_3",     "arch_4",     "arch_5"};

struct cursor branch_stack_take(struct cursor *body, uint64_t kinds)
{
	uint64_t count = cursor_u64(body);
	/* If the driver gave no stack, perf_output_sample writes only the count. */
	if ((kinds & PERF_SAMPLE_BRANCH_HW_INDEX) && (count || cursor_left(body)))
		cursor_u64(body);
	uint64_t size = count <= UINT16_MAX ? count * sizeof(struct kernel_entry) : UINT64_MAX;
	const void *entries = cursor_bytes(body, size);
	if (!entries)
		return cursor_over(body->at, 0);
	if (kinds & BRANCH_COUNTERS)
		cursor_bytes(body, count * sizeof(uint64_t));
	return cursor_over(entries, size);
}

struct error *branch_stack_keep(struct record *record, uint64_t kinds, struct cursor entries,
				struct stack_arena *arena, struct record_batch *records)
{
	size_t size = cursor_left(&entries);
	struct hit_values *words = record->sample.branches =
		stack_arena_take_values(arena, (uint32_t)(1 + size / sizeof(uint64_t)));
	if (!words) {
		record_deinit(record);
		return error_no_memory();
	}
	words->items[0] = kinds;
	memcpy(words->items + 1, entries.at, size);
	records->stack_bytes += sizeof(*words) + size;
	return NULL;
}

uint64_t branch_stack_kinds(const struct record *record)
{
	return record->sample.branches ? record->sample.branches->items[0] : 0;
}

size_t branch_stack_length(const struct record *record)
{
	return record->sample.branches ? (record->sample.branches->count - 1) / ENTRY_WORDS : 0;
}

struct branch_entry branch_stack_entry(const struct record *record, size_t index)
{
	struct kernel_entry raw;
	memcpy(&raw, record->sample.branches->items + 1 + index * ENTRY_WORDS, sizeof(raw));
	return (struct branch_entry){
		.from = raw.from,
		.to = raw.to,
		.is_mispredicted = raw.mispredicted,
		.is_predicted = raw.predicted && !raw.mispredicted,
		.is_abort = raw.abort,
		.is_wrong_path = raw.speculation == SPECULATED_WRONG_PATH,
		.is_exception = raw.type == TYPE_IRQ || raw.type == TYPE_SYSTEM_ERROR ||
				raw.type == TYPE_EXTENDED,
		.cycles = raw.cycles,
		.type = raw.type == TYPE_EXTENDED ? extended_types[raw.new_type] : types[raw.type]};
}
