/*
 * The length of an x86 instruction, and what it does to the general registers, by the opcode maps
 * of Intel's manual (volume 2, appendix A). Vector instructions are taken to change none: they
 * never write the registers that a frame is found by.
 *
 * Zydis is not used here: it takes three times as long, and every recorder would have to load it.
 */
#include "lib/symbols/unwind/unwind_scan.h"

/*
 * What follows each opcode. `.` nothing; `m` a ModRM byte; `b` a byte; `z` two or four bytes;
 * `B` and `Z` a ModRM byte and then those; `w` two bytes; `v` a whole operand; `a` an address;
 * `p` another opcode, as this is a prefix; `x` marks what is invalid or is no use to follow.
 */
static const char one_byte_map[] = "mmmmbzxxmmmmbzxx"
				   "mmmmbzxxmmmmbzxx"
				   "mmmmbzp.mmmmbzp."
				   "mmmmbzp.mmmmbzp."
				   "................"
				   "................"
				   "xxxmppppzZbB...."
				   "bbbbbbbbbbbbbbbb"
				   "BZxBmmmmmmmmmmmm"
				   "..........x....."
				   "aaaa....bz......"
				   "bbbbbbbbvvvvvvvv"
				   "BBw.xxBZx.xxxbxx"
				   "mmmmxxx.mmmmmmmm"
				   "bbbbbbbbzzxb...."
				   "pxppx.mm......mm";
static const char two_byte_map[] = "mmmmx.xxxxxxxm.B"
				   "mmmmmmmmmmmmmmmm"
				   "xxxxxxxxmmmmmmmm"
				   "x.x..xxxxxxxxxxx"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm"
				   "BBBBmmm.mmmmmmmm"
				   "zzzzzzzzzzzzzzzz"
				   "mmmmmmmmmmmmmmmm"
				   "xx.mBmxxxxxmBmmm"
				   "mmmmmmmmmxBmmmmm"
				   "mmBmBBBm........"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmx";

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

struct decoding {
	struct cursor code;
	bool is_64_bit, has_short_operand, has_short_address, is_vector;
	unsigned rex, map, opcode; /* map 0 is that of one byte, 1 of 0F, 2 of 0F38, 3 of 0F3A */
	/* From ModRM: `rm` is a register operand, and `base` a plain memory operand's register. */
	unsigned extension;
	int reg, rm, base;
	int32_t displacement, immediate;
	struct scan_instruction result;
};

static int register_of(const struct decoding *x86, unsigned field, unsigned rex_bit)
{
	static const uint8_t low[] = {4, 5, 6, 3, UNWIND_SP, UNWIND_FP, 7, 8};
	return x86->rex & rex_bit ? 9 + (int)(field & 7) : low[field & 7];
}

static int32_t take_signed(struct cursor *code, unsigned size)
{
	return size == 1   ? (int8_t)cursor_u8(code)
	       : size == 2 ? (int16_t)cursor_u16(code)
			   : (int32_t)cursor_u32(code);
}

/* VEX, EVEX and AMD's XOP. In 32-bit code their first bytes are also older instructions. */
static bool take_vector_prefix(struct decoding *x86)
{
	unsigned first = x86->opcode, next = cursor_left(&x86->code) ? *x86->code.at : 0;
	bool is_vex = first == 0xc4 || first == 0xc5 || first == 0x62;
	if (is_vex ? !x86->is_64_bit && next < 0xc0 : first != 0x8f || (next & 0x1f) < 8)
		return false;
	x86->map = first == 0xc5 ? 1 : next & (first == 0x62 ? 7 : 0x1f);
	cursor_bytes(&x86->code, first == 0xc5 ? 1 : first == 0x62 ? 3 : 2);
	return x86->is_vector = true;
}

/* Gives the opcode's letter in the maps. */
static char take_opcode(struct decoding *x86)
{
	for (;;) {
		x86->opcode = cursor_u8(&x86->code);
		bool is_rex = x86->is_64_bit && x86->opcode >> 4 == 4;
		if (!is_rex && one_byte_map[x86->opcode] != 'p')
			break;
		x86->rex = is_rex ? x86->opcode : 0;
		x86->has_short_operand |= x86->opcode == 0x66;
		x86->has_short_address |= x86->opcode == 0x67;
	}
	if (x86->opcode == 0x0f) {
		unsigned next = cursor_left(&x86->code) ? *x86->code.at : 0;
		x86->map = next == 0x38 ? 2 : next == 0x3a ? 3 : 1;
		cursor_bytes(&x86->code, x86->map > 1);
	} else if (!take_vector_prefix(x86)) {
		return one_byte_map[x86->opcode];
	}
	x86->opcode = cursor_u8(&x86->code);
	if (x86->map == 1)
		return two_byte_map[x86->opcode];
	return x86->map == 3 || x86->map == 8 ? 'B' : 'm';
}

static void take_modrm(struct decoding *x86)
{
	unsigned byte = cursor_u8(&x86->code), mode = byte >> 6, field = byte & 7;
	x86->extension = byte >> 3 & 7;
	x86->reg = register_of(x86, x86->extension, REX_R);
	if (mode == 3) {
		x86->rm = register_of(x86, field, REX_B);
		return;
	}
	bool has_index = false;
	if (field == 4) {
		unsigned sib = cursor_u8(&x86->code);
		has_index = register_of(x86, sib >> 3, REX_X) != UNWIND_SP;
		field = sib & 7;
	}
	bool has_base = mode || field != 5;
	if (mode || !has_base)
		x86->displacement = take_signed(&x86->code, mode == 1 ? 1 : 4);
	if (has_base && !has_index && !x86->has_short_address)
		x86->base = register_of(x86, field, REX_B);
}

static void take_operands(struct decoding *x86, char form)
{
	if (form == 'm' || form == 'B' || form == 'Z')
		take_modrm(x86);
	/* Of their groups, only TEST has an immediate. */
	if (!x86->map && (x86->opcode | 1) == 0xf7 && x86->extension < 2)
		form = x86->opcode & 1 ? 'Z' : 'B';
	bool is_wide = x86->rex & REX_W;
	if (form == 'b' || form == 'B')
		x86->immediate = take_signed(&x86->code, 1);
	else if (form == 'w')
		cursor_u16(&x86->code);
	else if (form == 'a')
		cursor_bytes(&x86->code, x86->is_64_bit && !x86->has_short_address ? 8 : 4);
	else if (form == 'v' && is_wide)
		cursor_u64(&x86->code);
	else if (form == 'z' || form == 'Z' || form == 'v')
		x86->immediate =
			take_signed(&x86->code, x86->has_short_operand && !is_wide ? 2 : 4);
}

static int32_t word_size(const struct decoding *x86)
{
	return x86->is_64_bit ? 8 : 4;
}

static void push(struct decoding *x86, int subject)
{
	scan_add_effect(&x86->result, EFFECT_SET, UNWIND_SP, UNWIND_SP, -word_size(x86));
	scan_add_effect(&x86->result, EFFECT_STORE, subject, UNWIND_SP, 0);
}

static void pop(struct decoding *x86, int subject)
{
	scan_add_effect(&x86->result, EFFECT_LOAD, subject, UNWIND_SP, 0);
	if (subject != UNWIND_SP)
		scan_add_effect(&x86->result, EFFECT_SET, UNWIND_SP, UNWIND_SP, word_size(x86));
}

/* The moves and sums of whole words that a prologue or an epilogue is made of. */
static bool decode_word_move(struct decoding *x86)
{
	struct scan_instruction *result = &x86->result;
	if (x86->is_64_bit ? !(x86->rex & REX_W) : x86->has_short_operand)
		return false;
	bool is_register = x86->rm != UNWIND_NOTHING;
	bool adds = x86->extension == 0, subtracts = x86->extension == 5;
	if (x86->opcode == 0x89 && is_register)
		scan_add_effect(result, EFFECT_SET, x86->rm, x86->reg, 0);
	else if (x86->opcode == 0x8b && is_register)
		scan_add_effect(result, EFFECT_SET, x86->reg, x86->rm, 0);
	else if (x86->opcode == 0x89 || x86->opcode == 0x8b || x86->opcode == 0x8d)
		scan_add_effect(result,
				x86->opcode == 0x89   ? EFFECT_STORE
				: x86->opcode == 0x8b ? EFFECT_LOAD
						      : EFFECT_SET,
				x86->reg, x86->base, x86->displacement);
	else if ((x86->opcode | 2) == 0x83 && x86->rm == UNWIND_SP && (adds || subtracts) &&
		 x86->immediate != INT32_MIN)
		scan_add_effect(result, EFFECT_SET, UNWIND_SP, UNWIND_SP,
				adds ? x86->immediate : -x86->immediate);
	return result->effect_count != 0;
}

/* Those that write only a byte are left out: no register that holds an address meets them. */
static void decode_clobbers(struct decoding *x86)
{
	unsigned opcode = x86->opcode, extension = x86->extension;
	bool is_arithmetic = opcode < 0x38; /* CMP comes next, and writes nothing */
	if ((is_arithmetic && opcode % 8 == 1) || ((opcode | 2) == 0x83 && extension != 7) ||
	    opcode == 0x87 || opcode == 0x89 || opcode == 0xc1 || opcode == 0xc7 ||
	    (opcode | 2) == 0xd3 || (opcode == 0xf7 && extension / 2 == 1) ||
	    (opcode == 0xff && extension < 2))
		scan_clobber(&x86->result, x86->rm);
	if ((is_arithmetic && opcode % 8 == 3) || opcode == 0x63 || (opcode | 2) == 0x6b ||
	    opcode == 0x87 || opcode == 0x8b || opcode == 0x8d)
		scan_clobber(&x86->result, x86->reg);
	if (opcode >> 3 == 0xb8 >> 3 || opcode >> 4 == 4 || (opcode > 0x90 && opcode < 0x98))
		scan_clobber(&x86->result, register_of(x86, opcode, REX_B));
}

static enum scan_flow decode_one_byte(struct decoding *x86)
{
	unsigned opcode = x86->opcode, group = opcode == 0xff ? x86->extension : 0;
	if (opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3))
		return FLOW_BRANCH;
	if (opcode == 0xe9 || opcode == 0xeb)
		return FLOW_JUMP;
	if ((opcode | 1) == 0xc3)
		return FLOW_RETURN;
	/* A call of the next instruction only pushes its address, for i386 code to pop. */
	if ((opcode == 0xe8 && x86->immediate) || group == 2)
		return FLOW_CALL;
	if (group == 3 || group == 4 || group == 5 || group == 7)
		return group == 4 ? FLOW_INDIRECT_JUMP : FLOW_STOP;
	if (opcode >> 3 == 0x50 >> 3) {
		push(x86, register_of(x86, opcode, REX_B));
	} else if (opcode >> 3 == 0x58 >> 3) {
		pop(x86, register_of(x86, opcode, REX_B));
	} else if ((opcode | 2) == 0x6a || opcode == 0x9c || opcode == 0xe8 || group == 6) {
		push(x86, UNWIND_NOTHING);
	} else if (opcode == 0x9d || opcode == 0x8f) {
		pop(x86, x86->rm);
	} else if (opcode == 0xc9) {
		scan_add_effect(&x86->result, EFFECT_SET, UNWIND_SP, UNWIND_FP, 0);
		pop(x86, UNWIND_FP);
	} else if (!decode_word_move(x86)) {
		decode_clobbers(x86);
	}
	return FLOW_NEXT;
}

static enum scan_flow decode_two_byte(struct decoding *x86)
{
	unsigned opcode = x86->opcode;
	/* CMOV, IMUL, MOVZX and MOVSX */
	if (opcode >> 4 == 4 || opcode == 0xaf || (opcode | 9) == 0xbf)
		scan_clobber(&x86->result, x86->reg);
	return opcode >> 4 == 8 ? FLOW_BRANCH : FLOW_NEXT;
}

struct scan_instruction scan_decode_x86(struct cursor code, bool is_64_bit)
{
	struct decoding x86 = {
		.code = code, .is_64_bit = is_64_bit, .rm = UNWIND_NOTHING, .base = UNWIND_NOTHING};
	char form = take_opcode(&x86);
	take_operands(&x86, form);
	if (form == 'x' || x86.code.failed)
		return (struct scan_instruction){.flow = FLOW_STOP};
	if (!x86.is_vector && x86.map < 2)
		x86.result.flow = x86.map ? decode_two_byte(&x86) : decode_one_byte(&x86);
	x86.result.size = (unsigned)(x86.code.at - code.at);
	x86.result.distance = (int64_t)x86.result.size + x86.immediate;
	return x86.result;
}
