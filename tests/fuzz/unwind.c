/*
 * Unwind data and machine code. The first byte picks an architecture. The rest is at once the
 * file's only segment, its .eh_frame_hdr and the stack that the rules are applied to.
 */
#include <elf.h>

#include "daemon/stacks/unwind_step.h"
#include "lib/symbols/unwind/unwind_table.h"
#include "tests/fuzz/fuzz.h"

enum {
	MAX_PLACES = 256,
	SEGMENT_ADDRESS = 0x1000,
	STACK_ADDRESS = 0x10000
};

#define HEADERS(bits)                                                                              \
	struct {                                                                                   \
		Elf##bits##_Ehdr file;                                                             \
		Elf##bits##_Phdr segments[2];                                                      \
	} headers = {.file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##bits,      \
					  ELFDATA2LSB, EV_CURRENT},                                \
			      .e_type = ET_EXEC,                                                   \
			      .e_machine = (uint16_t)arch->machine,                                \
			      .e_version = EV_CURRENT,                                             \
			      .e_entry = SEGMENT_ADDRESS + (uint32_t)size - 16,                    \
			      .e_phoff = sizeof(headers.file),                                     \
			      .e_phentsize = sizeof(*headers.segments),                            \
			      .e_phnum = 2}};                                                      \
	for (int i = 0; i < 2; i++)                                                                \
		headers.segments[i] = (Elf##bits##_Phdr)                                           \
		{                                                                                  \
			.p_type = i ? PT_GNU_EH_FRAME : PT_LOAD, .p_flags = PF_R | PF_X,           \
			.p_offset = SEGMENT_ADDRESS, .p_vaddr = SEGMENT_ADDRESS,                   \
			.p_filesz = (uint32_t)size                                                 \
		}

static int file_with_headers(const struct unwind_arch *arch, size_t size)
{
	if (arch->word_size == 4) {
		HEADERS(32);
		return file_of((const uint8_t *)&headers, sizeof(headers));
	}
	HEADERS(64);
	return file_of((const uint8_t *)&headers, sizeof(headers));
}

static void apply(struct unwind_state state, const struct unwind_rule *rule)
{
	if (rule->kind != RULE_CALL && rule->kind != RULE_SIGNAL)
		return;
	for (int i = 0; i < UNWIND_REGISTERS; i++) {
		struct unwind_value value = rule->registers[i];
		require(value.base <= UNWIND_NOTHING);
		require(value.base != UNWIND_EXPRESSION ||
			(size_t)value.offset + (size_t)value.addend <= sizeof(rule->expressions));
	}
	rule_omits_frame_pointer(state.arch, rule);
	unwind_recover_sp(&state, rule);
	uint64_t sp = state.values[UNWIND_SP];
	if (unwind_step(&state, rule) == STEP_DONE)
		require(rule->kind == RULE_SIGNAL || rule->restores_sp ||
			state.values[UNWIND_SP] >= sp || sp == UINT64_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct unwind_arch *const arches[] = {&unwind_arch_x86_64, &unwind_arch_i386,
							   &unwind_arch_arm64};
	if (!size--)
		return 0;
	const struct unwind_arch *arch = arches[*data++ % ARRAY_LENGTH(arches)];
	int fd CLEANUP(close) = file_with_headers(arch, size);
	require(pwrite(fd, data, size, SEGMENT_ADDRESS) == (ssize_t)size);
	struct unwind_table *table;
	require(!unwind_table_open(fd, &table) && table);
	struct unwind_state state = {.arch = arch,
				     .known = (UINT64_C(1) << arch->register_count) - 1,
				     .memory = data,
				     .memory_address = STACK_ADDRESS,
				     .memory_size = size};
	for (int i = 0; i < arch->register_count; i++)
		state.values[i] = STACK_ADDRESS + 8 * (uint64_t)i;
	for (uint64_t i = 0; i < size && i < MAX_PLACES; i++) {
		uint64_t offset = SEGMENT_ADDRESS + size - 1 - i, target;
		struct unwind_rule rule = unwind_table_rule(table, arch, offset);
		if (rule.kind == RULE_MISSING)
			rule = unwind_table_infer_rule(table, offset, i % 2);
		apply(state, &rule);
		unwind_table_is_return_address(table, offset);
		unwind_table_call_target(table, offset, &target);
		unwind_table_calls_main(table, offset);
	}
	unwind_table_close(table);
	return 0;
}
