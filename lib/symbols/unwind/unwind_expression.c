#include "lib/symbols/unwind/unwind_expression.h"

#include <dwarf.h>

enum {
	MAX_DEPTH = 16,
	MAX_OPERATIONS = 256 /* an expression can loop */
};

struct machine {
	const struct unwind_state *state;
	const unsigned char *start;
	struct cursor code; /* `failed` stands for every fault of the expression */
	uint64_t stack[MAX_DEPTH];
	unsigned depth;
	enum step_result last_read;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_DEPTH)
		machine->code.failed = true;
	else
		machine->stack[machine->depth++] =
			machine->state->arch->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t peek(struct machine *machine, unsigned below_top)
{
	machine->code.failed |= below_top >= machine->depth;
	return below_top < machine->depth ? machine->stack[machine->depth - 1 - below_top] : 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);
	machine->depth -= machine->depth != 0;
	return value;
}

static int64_t as_signed(const struct machine *machine, uint64_t value)
{
	return machine->state->arch->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct machine *machine, uint64_t number)
{
	int index = unwind_arch_register(machine->state->arch, number);
	uint64_t offset = (uint64_t)cursor_sleb128(&machine->code);
	if (machine->state->known >> index & 1)
		push(machine, machine->state->values[index] + offset);
	else
		machine->code.failed = true;
}

static void load(struct machine *machine, unsigned size)
{
	uint64_t word = 0;
	machine->last_read = unwind_read_word(machine->state, pop(machine), &word);
	push(machine, size < sizeof(word) ? word & ((UINT64_C(1) << 8 * size) - 1) : word);
}

static void branch(struct machine *machine, bool is_taken)
{
	struct cursor *code = &machine->code;
	ptrdiff_t distance = (int16_t)cursor_u16(code);
	if (distance < machine->start - code->at || distance > code->end - code->at)
		code->failed = true;
	else if (is_taken)
		code->at += distance;
}

static uint64_t combine(struct machine *machine, unsigned operation)
{
	uint64_t right = pop(machine), left = pop(machine);
	int64_t a = as_signed(machine, left), b = as_signed(machine, right);
	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_shra:
		return (uint64_t)(a >> (right < 64 ? right : 63));
	case DW_OP_eq:
	case DW_OP_ne:
		return (a == b) == (operation == DW_OP_eq);
	case DW_OP_lt:
	case DW_OP_ge:
		return (a < b) == (operation == DW_OP_lt);
	case DW_OP_gt:
	case DW_OP_le:
		return (a > b) == (operation == DW_OP_gt);
	default:
		machine->code.failed = true;
		return 0;
	}
}

static uint64_t take_constant(struct cursor *code, unsigned operation)
{
	switch (operation) {
	case DW_OP_const1u:
		return cursor_u8(code);
	case DW_OP_const1s:
		return (uint64_t)(int8_t)cursor_u8(code);
	case DW_OP_const2u:
		return cursor_u16(code);
	case DW_OP_const2s:
		return (uint64_t)(int16_t)cursor_u16(code);
	case DW_OP_const4u:
		return cursor_u32(code);
	case DW_OP_const4s:
		return (uint64_t)(int32_t)cursor_u32(code);
	case DW_OP_constu:
		return cursor_uleb128(code);
	case DW_OP_consts:
		return (uint64_t)cursor_sleb128(code);
	default:
		return cursor_u64(code);
	}
}

static bool is_register_operation(unsigned operation)
{
	return operation >= DW_OP_breg0 && operation <= DW_OP_breg31;
}

static void execute(struct machine *machine)
{
	struct cursor *code = &machine->code;
	unsigned operation = cursor_u8(code);
	if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
		push(machine, operation - DW_OP_lit0);
	} else if (operation >= DW_OP_const1u && operation <= DW_OP_consts) {
		push(machine, take_constant(code, operation));
	} else if (is_register_operation(operation) || operation == DW_OP_bregx) {
		push_register(machine, operation == DW_OP_bregx ? cursor_uleb128(code)
								: operation - DW_OP_breg0);
	} else if (operation == DW_OP_deref || operation == DW_OP_deref_size) {
		load(machine, operation == DW_OP_deref ? sizeof(uint64_t) : cursor_u8(code));
	} else if (operation == DW_OP_plus_uconst) {
		push(machine, pop(machine) + cursor_uleb128(code));
	} else if (operation == DW_OP_neg || operation == DW_OP_not) {
		push(machine, ~pop(machine) + (operation == DW_OP_neg));
	} else if (operation == DW_OP_dup || operation == DW_OP_over || operation == DW_OP_pick) {
		push(machine, peek(machine, operation == DW_OP_pick ? cursor_u8(code)
								    : operation == DW_OP_over));
	} else if (operation == DW_OP_drop) {
		pop(machine);
	} else if (operation == DW_OP_swap) {
		uint64_t top = pop(machine), second = pop(machine);
		push(machine, top);
		push(machine, second);
	} else if (operation == DW_OP_skip || operation == DW_OP_bra) {
		branch(machine, operation == DW_OP_skip || pop(machine));
	} else if (operation != DW_OP_nop) {
		push(machine, combine(machine, operation));
	}
}

enum step_result unwind_expression_evaluate(struct cursor code, const struct unwind_state *state,
					    uint64_t *result)
{
	struct machine machine = {.state = state, .start = code.at, .code = code};
	if (state->known >> UNWIND_CFA & 1)
		push(&machine, state->values[UNWIND_CFA]);
	for (int count = 0; cursor_left(&machine.code); count++) {
		execute(&machine);
		if (machine.code.failed || count == MAX_OPERATIONS)
			return STEP_IMPOSSIBLE;
		if (machine.last_read != STEP_DONE)
			return machine.last_read;
	}
	*result = pop(&machine);
	return machine.code.failed ? STEP_IMPOSSIBLE : STEP_DONE;
}

static bool take_operation(struct cursor *code, int operation)
{
	return cursor_left(code) && *code->at == operation && cursor_bytes(code, 1);
}

bool unwind_expression_reduce(struct cursor code, bool loads, const struct unwind_arch *arch,
			      uint64_t address, struct unwind_value *value)
{
	struct cursor rest = code;
	unsigned first = cursor_u8(&rest);
	if (!is_register_operation(first))
		return false;
	int base = unwind_arch_register(arch, first - DW_OP_breg0);
	uint64_t offset = (uint64_t)cursor_sleb128(&rest), addend = 0;
	if (base == UNWIND_SP &&
	    take_operation(&rest, DW_OP_breg0 + arch->dwarf_numbers[UNWIND_IP])) {
		/* A PLT's adds to the SP an amount that depends on the low bits of the IP. */
		struct unwind_state stub = {.arch = arch,
					    .values[UNWIND_IP] = address,
					    .known = 1 << UNWIND_IP | 1 << UNWIND_SP};
		if (code.end[-1] != DW_OP_plus ||
		    unwind_expression_evaluate(code, &stub, &offset) != STEP_DONE)
			return false;
		rest.at = rest.end;
	} else if (!loads && take_operation(&rest, DW_OP_deref)) {
		loads = true;
		addend = take_operation(&rest, DW_OP_plus_uconst) ? cursor_uleb128(&rest) : 0;
	}
	*value = (struct unwind_value){(uint8_t)base, loads, (int16_t)addend, (int32_t)offset};
	return !rest.failed && !cursor_left(&rest) && value->addend == (int64_t)addend &&
	       value->offset == (int64_t)offset;
}
