#include <elf.h>

#include "lib/symbols/elf/arch.h"
#include "lib/symbols/elf/unwind_rule.h"

#define BTI_C 0xd503245fU

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);
	return (value ^ sign) - sign;
}

/* Leaves the address at the instruction that it gives. */
static uint32_t first_instruction(struct code *code)
{
	uint32_t instruction = cursor_u32(&code->bytes);
	if (instruction != BTI_C)
		return instruction;
	code->address += 4;
	return cursor_u32(&code->bytes);
}

/* adrp x16, page; ldr x17, [x16, #offset] */
static uint64_t stub_slot(struct code code)
{
	uint32_t adrp = first_instruction(&code), ldr = cursor_u32(&code.bytes);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
	return (code.address & ~UINT64_C(0xfff)) + (pages << 12) +
	       (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

static uint64_t jump_target(struct code code)
{
	uint32_t branch = first_instruction(&code);
	if ((branch & 0xfc000000) != 0x14000000)
		return 0;
	return code.address + sign_extend(branch & 0x3ffffff, 26) * 4;
}

const struct symbol_arch symbol_arch_arm64 = {
	.machine = EM_AARCH64,
	.irelative = R_AARCH64_IRELATIVE,
	.stub_alignment = 4,
	.min_stub_size = 16,
	.max_stub_size = 24,
	.stub_slot = stub_slot,
	.jump_target = jump_target,
};

/* In a signal frame: past the siginfo, the ucontext's head and the fault address. 31 is SP, 32 PC.
 */
#define SIGNAL_REGISTER(number)                                                                    \
	{                                                                                          \
		UNWIND_SP, true, 0, 128 + 176 + 8 + 8 * (number)                                   \
	}

/* The registers in the order of enum unwind_register. DWARF and perf_event number them alike. */
#define EACH_REGISTER(X)                                                                           \
	{                                                                                          \
		X(32), X(31), X(29), X(30), X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8),  \
			X(9), X(10), X(11), X(12), X(13), X(14), X(15), X(16), X(17), X(18),       \
			X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27), X(28)       \
	}
#define NUMBER(number) number
#define ALL_CHANGED (((UINT64_C(1) << UNWIND_REGISTERS) - 1) >> UNWIND_FP << UNWIND_FP)

const struct unwind_arch unwind_arch_arm64 = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.register_count = UNWIND_REGISTERS,
	.dwarf_numbers = EACH_REGISTER(NUMBER),
	.perf_numbers = EACH_REGISTER(NUMBER),
	.address_mask = (UINT64_C(1) << 48) - 1,
	.at_entry = {RULE_CALL, .changed = 1 << UNWIND_LINK,
		     .registers = {{.base = UNWIND_LINK},
				   {.base = UNWIND_SP},
				   [UNWIND_LINK] = {.base = UNWIND_NOTHING}}},
	/* The frame record need not be at the top of its frame, so the SP is only a lower bound. */
	.in_frame = {RULE_CALL, .changed = ALL_CHANGED,
		     .registers = {{UNWIND_FP, true, 0, 8},
				   {UNWIND_FP, false, 0, 16},
				   {UNWIND_FP, true, 0, 0},
				   [UNWIND_LINK... UNWIND_REGISTERS -
					   1] = {.base = UNWIND_NOTHING}}},
	.signal_code = "\x68\x11\x80\xd2\x01\x00\x00\xd4", /* mov x8, #139; svc #0 */
	.signal_code_size = 8,
	.at_signal_code = {RULE_SIGNAL, .changed = ALL_CHANGED,
			   .registers = EACH_REGISTER(SIGNAL_REGISTER)},
};
