/* x86-64 and i386 code, by Zydis. No other kind of machine has to probe it. */
#include "lib/symbols/calls/decoder.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>

struct decoded {
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Takes one instruction. If there is no valid one, it takes a byte and leaves *decoded zeroed. */
static bool decode(const struct call_arch *arch, struct cursor *code, struct decoded *decoded)
{
	bool is_64_bit = arch->word_size == 8;
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder,
			 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	bool is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->at, cursor_left(code),
							    &decoded->is, decoded->operands));
	if (!is_valid)
		*decoded = (struct decoded){0};
	cursor_bytes(code, is_valid ? decoded->is.length : 1);
	return is_valid;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == wanted;
}

/*
 * Compilers mark a switch's jump NOTRACK under CET. Otherwise it indexes a table of addresses, or
 * the instruction before has added a base to an entry from a table of offsets.
 */
static bool is_switch(const struct decoded *jump, const struct decoded *before)
{
	const ZydisDecodedOperand *target = &jump->operands[0];
	if (jump->is.attributes & ZYDIS_ATTRIB_HAS_NOTRACK)
		return true;
	if (target->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return target->mem.index && !target->mem.base;
	return before->is.mnemonic == ZYDIS_MNEMONIC_ADD &&
	       is_register(&before->operands[0], target->reg.value);
}

/* The target of a direct jump or call, or a RIP-relative access to memory, which LEA is not. */
static bool is_relative(const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return operand->imm.is_relative;
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && operand->mem.base == ZYDIS_REGISTER_RIP;
}

static struct instruction classify(uint64_t address, const struct decoded *decoded,
				   const struct decoded *before)
{
	const ZydisDecodedInstruction *is = &decoded->is;
	struct instruction found = {.address = address};
	const ZydisDecodedOperand *relative = NULL;
	for (size_t i = 0; i < is->operand_count_visible; i++) {
		if (is_relative(&decoded->operands[i]))
			relative = &decoded->operands[i];
	}
	if (relative)
		ZydisCalcAbsoluteAddress(is, relative, address, &found.target);
	bool is_direct = relative && relative->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	bool is_near = is->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
	if (is->mnemonic == ZYDIS_MNEMONIC_INVALID)
		found.kind = INSTRUCTION_INVALID;
	else if (is->mnemonic == ZYDIS_MNEMONIC_RET && is_near)
		found.kind = INSTRUCTION_RETURN;
	else if (is->mnemonic == ZYDIS_MNEMONIC_JMP && is_direct)
		found.kind = INSTRUCTION_JUMP;
	else if (is->mnemonic == ZYDIS_MNEMONIC_JMP && is_near)
		found.kind =
			is_switch(decoded, before) ? INSTRUCTION_OTHER : INSTRUCTION_INDIRECT_JUMP;
	else if (is->meta.category == ZYDIS_CATEGORY_COND_BR && is_direct)
		found.kind = INSTRUCTION_BRANCH;
	else if (is->mnemonic == ZYDIS_MNEMONIC_CALL && is_near)
		found.kind = is_direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
	else if (relative && !is_direct)
		found.kind = INSTRUCTION_LOAD;
	return found;
}

static struct error *disassemble(const struct call_arch *arch, struct code_piece *piece)
{
	struct decoded decoded, before = {0};
	for (struct cursor code = piece->bytes; cursor_left(&code); before = decoded) {
		uint64_t address = piece->address + (uint64_t)(code.at - piece->bytes.at);
		decode(arch, &code, &decoded);
		TRY(vector_push(&piece->instructions, classify(address, &decoded, &before)));
	}
	return NULL;
}

/*
 * In arch/x86/kernel/uprobes.c, is_prefix_bad refuses LOCK and the ES, CS, SS and DS prefixes, and
 * uprobe_init_insn the traps. branch_setup_xol_ops looks up a VEX or EVEX opcode as if it were a
 * legacy one, and so can take a vector instruction for a jump and emulate that.
 */
static bool can_probe(const struct call_arch *arch, struct cursor code)
{
	static const uint8_t bad_prefixes[] = {0xf0, 0x26, 0x2e, 0x36, 0x3e};
	struct decoded decoded;
	const ZydisDecodedInstruction *is = &decoded.is;
	if (!decode(arch, &code, &decoded) || is->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return false;
	for (size_t i = 0; i < is->raw.prefix_count; i++) {
		if (memchr(bad_prefixes, is->raw.prefixes[i].value, sizeof(bad_prefixes)))
			return false;
	}
	return is->mnemonic != ZYDIS_MNEMONIC_INT3 && is->mnemonic != ZYDIS_MNEMONIC_INT &&
	       is->mnemonic != ZYDIS_MNEMONIC_HLT;
}

/* branch_setup_xol_ops takes direct calls and jumps, and push_setup_xol_ops a push of a register.
 */
static bool is_emulated(const struct call_arch *arch, struct cursor code)
{
	struct decoded decoded;
	const ZydisDecodedInstruction *is = &decoded.is;
	if (!decode(arch, &code, &decoded))
		return false;
	if (is->mnemonic == ZYDIS_MNEMONIC_PUSH)
		return (is->opcode & 0xf8) == 0x50 &&
		       (is->length == 1 || (is->length == 2 && is->raw.prefixes[0].value == 0x41));
	bool is_counted_loop = (is->opcode & 0xfc) == 0xe0; /* LOOP and JRCXZ */
	return is->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && is->raw.imm[0].is_relative &&
	       !is->raw.prefix_count && !is_counted_loop;
}

/* It compares RSP, or R12 for a large frame, with g.stackguard0, and jumps if below or equal. */
static size_t go_prologue_size(const struct call_arch *arch, struct cursor code)
{
	enum {
		LATEST_COMPARISON = 24,
		STACKGUARD0 = 16 /* in the goroutine's g, which R14 points to */
	};
	const unsigned char *start = code.at;
	struct decoded decoded;
	const ZydisDecodedOperand *value = &decoded.operands[0], *limit = &decoded.operands[1];
	while (code.at - start < LATEST_COMPARISON && decode(arch, &code, &decoded)) {
		if (decoded.is.mnemonic != ZYDIS_MNEMONIC_CMP ||
		    !(is_register(value, ZYDIS_REGISTER_RSP) ||
		      is_register(value, ZYDIS_REGISTER_R12)) ||
		    limit->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    limit->mem.base != ZYDIS_REGISTER_R14 || limit->mem.disp.value != STACKGUARD0)
			continue;
		decode(arch, &code, &decoded);
		return decoded.is.mnemonic == ZYDIS_MNEMONIC_JBE ? (size_t)(code.at - start) : 0;
	}
	return 0;
}

/* Probe events call RAX and EAX "ax", but R8 "r8". */
static const char *fetch_name(ZydisRegister id)
{
	return ZydisRegisterGetString(id) + (id < ZYDIS_REGISTER_R8 || id > ZYDIS_REGISTER_R15);
}

static struct short_text target_fetch(const struct call_arch *arch, struct cursor code)
{
	struct short_text fetch = {""};
	struct decoded decoded;
	const ZydisDecodedOperand *target = &decoded.operands[0];
	if (!decode(arch, &code, &decoded))
		return fetch;
	if (target->type == ZYDIS_OPERAND_TYPE_REGISTER)
		snprintf(fetch.text, sizeof(fetch.text), "%%%s", fetch_name(target->reg.value));
	else if (target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base &&
		 !target->mem.index && !(decoded.is.attributes & ZYDIS_ATTRIB_HAS_SEGMENT))
		snprintf(fetch.text, sizeof(fetch.text), "%+d(%%%s)",
			 (int)(target->mem.disp.value +
			       (target->mem.base == ZYDIS_REGISTER_RIP ? decoded.is.length : 0)),
			 fetch_name(target->mem.base));
	return fetch;
}

const struct instruction_decoder native_instruction_decoder = {disassemble, can_probe, is_emulated,
							       go_prologue_size, target_fetch};
#endif
