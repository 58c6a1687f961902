/* A64 code. Its instructions have one length, so a few masks are enough. */
#include "lib/symbols/calls/decoder.h"

/* Also on CPUs that we cannot probe, where nothing calls it. */
#ifndef __x86_64__
/* A signed field that counts instructions, as an offset in bytes. */
static uint64_t offset_in(uint32_t word, unsigned low, unsigned bits)
{
	uint64_t field = (word >> low) & ((1U << bits) - 1), sign = UINT64_C(1) << (bits - 1);
	return ((field ^ sign) - sign) * 4;
}

static struct instruction decode(uint64_t address, uint32_t word, uint32_t before)
{
	struct instruction found = {.address = address};
	bool is_register_jump = (word & 0xfffffc1f) == 0xd61f0000;
	/* A switch adds its table's entry to a base in the register that it then jumps to. */
	bool follows_add =
		(before & 0xff000000) == 0x8b000000 && (before & 31) == ((word >> 5) & 31);
	if ((word & 0xfffffc1f) == 0xd65f0000 || (word & 0xfffffbff) == 0xd65f0bff) {
		found.kind = INSTRUCTION_RETURN;
	} else if (is_register_jump && !follows_add) {
		found.kind = INSTRUCTION_INDIRECT_JUMP;
	} else if ((word & 0xfffffc1f) == 0xd63f0000 || (word & 0xfefff800) == 0xd63f0800) {
		found.kind = INSTRUCTION_INDIRECT_CALL;
	} else if ((word & 0xfc000000) == 0x94000000) {
		found = (struct instruction){address, address + offset_in(word, 0, 26),
					     INSTRUCTION_CALL};
	} else if ((word & 0xfc000000) == 0x14000000) {
		found = (struct instruction){address, address + offset_in(word, 0, 26),
					     INSTRUCTION_JUMP};
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		found = (struct instruction){address, address + offset_in(word, 5, 19),
					     INSTRUCTION_BRANCH};
	} else if ((word & 0x3b000000) == 0x18000000) {
		found = (struct instruction){address, address + offset_in(word, 5, 19),
					     INSTRUCTION_LOAD};
	} else if ((word & 0x7e000000) == 0x36000000) {
		found = (struct instruction){address, address + offset_in(word, 5, 14),
					     INSTRUCTION_BRANCH};
	}
	return found;
}

static struct error *disassemble(const struct call_arch *arch, struct code_piece *piece)
{
	(void)arch;
	struct cursor bytes = piece->bytes;
	uint32_t before = 0;
	for (uint64_t at = piece->address; cursor_left(&bytes) >= 4; at += 4) {
		uint32_t word = cursor_u32(&bytes);
		TRY(vector_push(&piece->instructions, decode(at, word, before)));
		before = word;
	}
	return NULL;
}

/* NOP, BTI, and those that sign or strip a pointer (aarch64_insn_is_steppable_hint). */
static bool is_steppable_hint(unsigned number)
{
	static const uint8_t allowed[] = {0, 7, 8, 10, 24, 25, 26, 27, 32, 34, 36, 38};
	return memchr(allowed, (int)number, sizeof(allowed)) != NULL;
}

/* What arm_probe_decode_insn, in Linux 6.12's arch/arm64/kernel/probes/decode-insn.c, accepts. */
static bool can_probe(const struct call_arch *arch, struct cursor code)
{
	(void)arch;
	static const struct {
		uint32_t mask, value;
	} refused[] = {
		/* Loads of a literal. The kernel lets through those to a vector register, and runs
		 * them at another address, where they load the wrong data. */
		{0x3b000000, 0x18000000}, {0x3f800000, 0x08000000}, /* exclusive loads and stores */
		{0x3b200c00, 0x19000400}, /* the parts of a memory copy or set (MOPS) */
		{0xff000000, 0xd4000000}, /* SVC, BRK and other exceptions */
		{0xfff8f01f, 0xd500401f}, /* MSR from an immediate */
		{0xfff00000, 0xd5100000}, /* MSR from a register */
		{0xffffffe0, 0xd53b4220}, /* MRS from DAIF */
		{0xfe1ff800, 0xd61f0800}, /* branches and returns that authenticate */
		{0xffffffff, 0xd69f03e0}, /* ERET */
	};
	uint32_t word = cursor_u32(&code);
	for (size_t i = 0; i < ARRAY_LENGTH(refused); i++) {
		if ((word & refused[i].mask) == refused[i].value)
			return false;
	}
	bool is_hint = (word & 0xfffff01f) == 0xd503201f;
	return !code.failed && (!is_hint || is_steppable_hint((word >> 5) & 127));
}

static bool is_emulated(const struct call_arch *arch, struct cursor code)
{
	(void)arch;
	uint32_t word = cursor_u32(&code);
	bool is_address = (word & 0x1f000000) == 0x10000000;
	return is_address || decode(0, word, 0).kind != INSTRUCTION_OTHER;
}

/* It loads the goroutine's limit from 16(R28), compares, and branches if lower or the same. */
static size_t go_prologue_size(const struct call_arch *arch, struct cursor code)
{
	(void)arch;
	if (cursor_u32(&code) != 0xf9400b90)
		return 0;
	for (size_t size = 8; size <= 32; size += 4) {
		if ((cursor_u32(&code) & 0xff00001f) == 0x54000009)
			return size;
	}
	return 0;
}

static struct short_text target_fetch(const struct call_arch *arch, struct cursor code)
{
	(void)arch;
	struct short_text fetch;
	snprintf(fetch.text, sizeof(fetch.text), "%%x%u", (cursor_u32(&code) >> 5) & 31);
	return fetch;
}

const struct instruction_decoder native_instruction_decoder = {disassemble, can_probe, is_emulated,
							       go_prologue_size, target_fetch};
#endif
