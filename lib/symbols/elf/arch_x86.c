#include <elf.h>

#include "lib/symbols/elf/arch.h"
#include "lib/symbols/elf/unwind_rule.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define ENDBR32 "\xf3\x0f\x1e\xfb"
#define BND_PREFIX "\xf2"
#define MOV_TO_R11 "\x41\xbb" /* how mold passes the relocation's index */
#define JMP_INDIRECT "\xff\x25"
#define JMP_INDIRECT_EBX "\xff\xa3"
#define JMP_NEAR "\xe9"
#define JMP_SHORT "\xeb"

static bool take_opcode(struct code *code, const char *opcode)
{
	size_t length = strlen(opcode);
	if (cursor_left(&code->bytes) < length || memcmp(code->bytes.at, opcode, length) != 0)
		return false;
	cursor_bytes(&code->bytes, length);
	code->address += length;
	return true;
}

static uint64_t take_operand(struct code *code)
{
	code->address += 4;
	return (uint64_t)(int64_t)(int32_t)cursor_u32(&code->bytes);
}

static void skip_landing_pad(struct code *code)
{
	if (!take_opcode(code, ENDBR64))
		take_opcode(code, ENDBR32);
}

static uint64_t relative_target(struct code *code)
{
	uint64_t distance = take_operand(code);
	return code->bytes.failed ? 0 : code->address + distance;
}

static uint64_t stub_slot_64(struct code code)
{
	skip_landing_pad(&code);
	if (take_opcode(&code, MOV_TO_R11))
		take_operand(&code);
	take_opcode(&code, BND_PREFIX);
	return take_opcode(&code, JMP_INDIRECT) ? relative_target(&code) : 0;
}

static uint64_t stub_slot_32(struct code code)
{
	skip_landing_pad(&code);
	if (take_opcode(&code, JMP_INDIRECT_EBX))
		return (uint32_t)(code.got + take_operand(&code));
	return take_opcode(&code, JMP_INDIRECT) ? (uint32_t)take_operand(&code) : 0;
}

static uint64_t jump_target(struct code code)
{
	skip_landing_pad(&code);
	if (take_opcode(&code, JMP_SHORT))
		return code.address + 1 + (uint64_t)(int64_t)(int8_t)cursor_u8(&code.bytes);
	return take_opcode(&code, JMP_NEAR) ? relative_target(&code) : 0;
}

const struct symbol_arch symbol_arch_x86_64 = {
	.machine = EM_X86_64,
	.irelative = R_X86_64_IRELATIVE,
	.stub_alignment = 8,
	.min_stub_size = 8,
	.max_stub_size = 16,
	.stub_slot = stub_slot_64,
	.jump_target = jump_target,
};

const struct symbol_arch symbol_arch_i386 = {
	.machine = EM_386,
	.irelative = R_386_IRELATIVE,
	.stub_alignment = 8,
	.min_stub_size = 8,
	.max_stub_size = 16,
	.stub_slot = stub_slot_32,
	.jump_target = jump_target,
};

/* A call pushes the return address; a prologue then pushes the frame pointer and points at it. */
#define UNWIND_ARCH(word)                                                                          \
	.word_size = (word), .pushes_return_address = true,                                        \
	.perf_numbers = {8, 7, 6, 1, 0, 2, 3, 4, 5, 16, 17, 18, 19, 20, 21, 22, 23},               \
	.at_entry = {RULE_CALL,                                                                    \
		     .registers = {{UNWIND_SP, true, 0, 0}, {UNWIND_SP, false, 0, (word)}}},       \
	.in_frame = {RULE_CALL, .changed = UINT64_C(0x1ffff) >> UNWIND_FP << UNWIND_FP,            \
		     .registers = {{UNWIND_FP, true, 0, (word)},                                   \
				   {UNWIND_FP, false, 0, 2 * (word)},                              \
				   {UNWIND_FP, true, 0, 0},                                        \
				   [UNWIND_FP + 1 ... 16] = {.base = UNWIND_NOTHING}}}

/* The order is IP, SP, BP, BX, AX, CX, DX, SI, DI, and R8 to R15. */
const struct unwind_arch unwind_arch_x86_64 = {
	.machine = EM_X86_64,
	.register_count = 17,
	.dwarf_numbers = {16, 7, 6, 3, 0, 2, 1, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15},
	.address_mask = UINT64_MAX,
	UNWIND_ARCH(8),
};

const struct unwind_arch unwind_arch_i386 = {
	.machine = EM_386,
	.register_count = 9,
	.dwarf_numbers = {8, 4, 5, 3, 0, 1, 2, 6, 7},
	.address_mask = UINT32_MAX,
	UNWIND_ARCH(4),
};
