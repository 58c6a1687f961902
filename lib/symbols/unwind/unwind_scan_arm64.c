/* What an A64 instruction does to the general registers, by the Arm manual's encoding index. */
#include "lib/symbols/unwind/unwind_scan.h"

static uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
	uint32_t sign = 1U << (count - 1);
	return (int32_t)(bits(word, lowest, count) ^ sign) - (int32_t)sign;
}

/* Number 31 is the stack pointer in some fields, and zero in the others. */
static int register_at(uint32_t word, unsigned lowest, bool may_be_sp)
{
	int number = (int)bits(word, lowest, 5);
	if (number == 31)
		return may_be_sp ? UNWIND_SP : UNWIND_NOTHING;
	return number >= 29 ? number - 29 + UNWIND_FP : number + UNWIND_LINK + 1;
}

static void decode_flow(uint32_t word, struct scan_instruction *result)
{
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		result->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		result->distance = 4 * (int64_t)signed_bits(word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
		bool tests_bit = (word & 0x7e000000) == 0x36000000; /* else b.cond or cbz */
		result->flow = FLOW_BRANCH;
		result->distance = 4 * (int64_t)signed_bits(word, 5, tests_bit ? 14 : 19);
	} else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret */
		static const enum scan_flow flows[] = {FLOW_INDIRECT_JUMP, FLOW_CALL, FLOW_RETURN,
						       FLOW_STOP};
		result->flow = flows[bits(word, 21, 2)];
		int link = register_at(word, 5, false);
		if (result->flow == FLOW_RETURN && link != UNWIND_NOTHING)
			scan_add_effect(result, EFFECT_SET, UNWIND_LINK, link, 0);
	} else if ((word & 0xffe00000) == 0xd4200000) { /* brk */
		result->flow = FLOW_STOP;
	}
}

static void transfer(struct scan_instruction *result, uint32_t word, unsigned field, bool is_whole,
		     int32_t offset)
{
	bool is_vector = bits(word, 26, 1), loads = bits(word, 22, 1);
	int subject = register_at(word, field, false);
	if (!is_vector && is_whole)
		scan_add_effect(result, loads ? EFFECT_LOAD : EFFECT_STORE, subject,
				register_at(word, 5, true), offset);
	else if (!is_vector && loads)
		scan_clobber(result, subject);
}

static void decode_memory(uint32_t word, struct scan_instruction *result)
{
	enum {
		POST_INDEX = 1,
		PRE_INDEX = 3
	};
	int base = register_at(word, 5, true);
	unsigned size = word >> 30, mode = 0;
	int32_t offset = 0;
	if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		mode = bits(word, 23, 2);
		offset = signed_bits(word, 15, 7) * (4 << (bits(word, 26, 1) ? size : size / 2));
		int32_t first = mode == POST_INDEX ? 0 : offset;
		transfer(result, word, 0, size == 2, first);
		transfer(result, word, 10, size == 2, first + 8);
	} else if ((word & 0x3b000000) == 0x39000000) { /* ldr, str with a scaled offset */
		transfer(result, word, 0, size == 3 && !bits(word, 23, 1),
			 (int32_t)bits(word, 10, 12) * 8);
	} else if ((word & 0x3b200000) == 0x38000000) { /* the same with a signed one */
		mode = bits(word, 10, 2);
		offset = signed_bits(word, 12, 9);
		transfer(result, word, 0, size == 3 && !bits(word, 23, 1),
			 mode == POST_INDEX ? 0 : offset);
	} else if ((word & 0xbe800000) == 0x0c800000) { /* ld1, st1 that advance their base */
		scan_clobber(result, base);
	} else {
		transfer(result, word, 0, false, 0);
	}
	if (mode == POST_INDEX || mode == PRE_INDEX)
		scan_add_effect(result, EFFECT_SET, base, base, offset);
}

struct scan_instruction scan_decode_arm64(struct cursor code)
{
	uint32_t word = cursor_u32(&code);
	struct scan_instruction result = {.size = sizeof(word)};
	if (word >> 16 == 0) { /* udf, or the end of the code */
		result.flow = FLOW_STOP;
	} else if ((word & 0x1c000000) == 0x14000000) {
		decode_flow(word, &result);
	} else if ((word & 0x0a000000) == 0x08000000) {
		decode_memory(word, &result);
	} else if ((word & 0xbf800000) == 0x91000000) { /* add, sub of a constant */
		int32_t amount = (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));
		scan_add_effect(&result, EFFECT_SET, register_at(word, 0, true),
				register_at(word, 5, true), bits(word, 30, 1) ? -amount : amount);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
		scan_add_effect(&result, EFFECT_SET, register_at(word, 0, false),
				register_at(word, 16, false), 0);
	} else if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000 ||
		   (word & 0xffa0f800) == 0x04205000) { /* add, sub, and, addvl, that can set SP */
		scan_clobber(&result, register_at(word, 0, true));
	} else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000) {
		scan_clobber(&result, register_at(word, 0, false));
	}
	return result;
}
