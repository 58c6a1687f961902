#include "lib/symbols/unwind/cfi_row.h"

#include <dwarf.h>

#include "lib/symbols/unwind/unwind_expression.h"

enum {
	MAX_REMEMBERED = 8,
	OPERAND_BITS = 0x3f, /* of the three instructions that hold one in their first byte */
	/* The return address has a column of its own, even if that is no register's number. */
	RETURN_COLUMN = UNWIND_IP,
	IGNORED_COLUMN = UNWIND_REGISTERS
};

struct column {
	enum {
		COLUMN_SAME,
		COLUMN_UNDEFINED,
		COLUMN_SUM,
		COLUMN_EXPRESSION
	} kind;
	bool loads;
	uint8_t base;
	int64_t offset;
	const unsigned char *expression;
	size_t size;
};

struct row {
	struct column cfa, columns[UNWIND_REGISTERS + 1];
};

struct interpreter {
	const struct cfi_index *index;
	const struct cfi_fde *fde;
	const struct unwind_arch *arch;
	uint64_t location;
	struct row row, initial, remembered[MAX_REMEMBERED];
	int depth;
};

static int column_of(const struct interpreter *state, uint64_t number)
{
	if (number == state->fde->cie->return_column)
		return RETURN_COLUMN;
	int known = unwind_arch_register(state->arch, number);
	return known == UNWIND_NOTHING || known == UNWIND_IP ? IGNORED_COLUMN : known;
}

static uint8_t take_register(const struct interpreter *state, struct cursor *code)
{
	return (uint8_t)unwind_arch_register(state->arch, cursor_uleb128(code));
}

static int64_t take_factored(const struct interpreter *state, struct cursor *code, bool is_signed)
{
	uint64_t factor = is_signed ? (uint64_t)cursor_sleb128(code) : cursor_uleb128(code);
	return (int64_t)(factor * (uint64_t)state->fde->cie->data_alignment);
}

static void take_expression(struct cursor *code, struct column *column)
{
	column->kind = COLUMN_EXPRESSION;
	column->size = cursor_uleb128(code);
	column->expression = cursor_bytes(code, column->size);
}

static bool set_column(struct interpreter *state, unsigned operation, uint64_t number,
		       struct cursor *code)
{
	int index = column_of(state, number);
	struct column *column = &state->row.columns[index];
	*column = (struct column){.kind = COLUMN_SUM, .base = UNWIND_CFA};
	switch (operation) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		column->loads = true;
		column->offset = take_factored(state, code, operation == DW_CFA_offset_extended_sf);
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		column->offset = take_factored(state, code, operation == DW_CFA_val_offset_sf);
		return true;
	case DW_CFA_restore_extended:
		*column = state->initial.columns[index];
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		column->kind = operation == DW_CFA_undefined ? COLUMN_UNDEFINED : COLUMN_SAME;
		return true;
	case DW_CFA_register:
		column->base = take_register(state, code);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		column->loads = operation == DW_CFA_expression;
		take_expression(code, column);
		return true;
	default:
		return false;
	}
}

static bool execute(struct interpreter *state, struct cursor *code)
{
	unsigned operation = cursor_u8(code), operand = operation & OPERAND_BITS;
	uint64_t step = state->fde->cie->code_alignment;
	struct column *cfa = &state->row.cfa;
	switch (operation > OPERAND_BITS ? operation - operand : operation) {
	case DW_CFA_advance_loc:
		state->location += step * operand;
		return true;
	case DW_CFA_advance_loc1:
		state->location += step * cursor_u8(code);
		return true;
	case DW_CFA_advance_loc2:
		state->location += step * cursor_u16(code);
		return true;
	case DW_CFA_advance_loc4:
		state->location += step * cursor_u32(code);
		return true;
	case DW_CFA_set_loc:
		state->location = cfi_read_location(state->index, state->fde, code);
		return true;
	case DW_CFA_offset:
		return set_column(state, DW_CFA_offset_extended, operand, code);
	case DW_CFA_restore:
		return set_column(state, DW_CFA_restore_extended, operand, code);
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
		cfa->kind = COLUMN_SUM;
		cfa->base = take_register(state, code);
		if (operation != DW_CFA_def_cfa_register)
			cfa->offset = operation == DW_CFA_def_cfa
					      ? (int64_t)cursor_uleb128(code)
					      : take_factored(state, code, true);
		return true;
	case DW_CFA_def_cfa_offset:
		cfa->offset = (int64_t)cursor_uleb128(code);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		cfa->offset = take_factored(state, code, true);
		return true;
	case DW_CFA_def_cfa_expression:
		take_expression(code, cfa);
		return true;
	case DW_CFA_remember_state:
		if (state->depth == MAX_REMEMBERED)
			return false;
		state->remembered[state->depth++] = state->row;
		return true;
	case DW_CFA_restore_state:
		if (!state->depth)
			return false;
		state->row = state->remembered[--state->depth];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb128(code);
		return true;
	case DW_CFA_nop:
	case DW_CFA_GNU_window_save: /* arm64's negate_ra_state: every address is masked anyway */
		return true;
	default:
		return set_column(state, operation, cursor_uleb128(code), code);
	}
}

static bool run(struct interpreter *state, struct cursor code, uint64_t address)
{
	while (cursor_left(&code) && state->location <= address) {
		if (!execute(state, &code) || code.failed)
			return false;
	}
	return true;
}

struct rule_builder {
	struct unwind_rule rule;
	const struct unwind_arch *arch;
	uint64_t address;
	size_t expression_bytes;
};

static struct unwind_value value_of(struct rule_builder *builder, const struct column *column)
{
	struct unwind_value value = {column->base, column->loads, 0, (int32_t)column->offset};
	if (column->kind == COLUMN_SUM && value.offset == column->offset)
		return value;
	if (column->kind != COLUMN_EXPRESSION)
		return (struct unwind_value){.base = UNWIND_NOTHING};
	if (unwind_expression_reduce(cursor_over(column->expression, column->size), column->loads,
				     builder->arch, builder->address, &value))
		return value;
	size_t start = builder->expression_bytes;
	if (column->size > sizeof(builder->rule.expressions) - start)
		return (struct unwind_value){.base = UNWIND_NOTHING};
	memcpy(builder->rule.expressions + start, column->expression, column->size);
	builder->expression_bytes += column->size;
	return (struct unwind_value){UNWIND_EXPRESSION, column->loads, (int16_t)column->size,
				     (int32_t)start};
}

static struct unwind_rule rule_of(const struct interpreter *state, uint64_t address)
{
	const struct cfi_cie *cie = state->fde->cie;
	const struct column *columns = state->row.columns, *returns = &columns[RETURN_COLUMN];
	if (returns->kind == COLUMN_UNDEFINED)
		return (struct unwind_rule){.kind = RULE_ROOT};
	struct rule_builder builder = {.rule.kind = cie->is_signal ? RULE_SIGNAL : RULE_CALL,
				       .arch = state->arch,
				       .address = address};
	struct unwind_rule *rule = &builder.rule;
	struct unwind_value *values = rule->registers;
	int link = unwind_arch_register(state->arch, cie->return_column);
	bool has_link = link != UNWIND_IP && link != UNWIND_NOTHING;
	values[UNWIND_SP] = value_of(&builder, &state->row.cfa);
	values[UNWIND_IP] = returns->kind == COLUMN_SAME && has_link
				    ? (struct unwind_value){.base = (uint8_t)link}
				    : value_of(&builder, returns);
	if (values[UNWIND_SP].base == UNWIND_NOTHING || values[UNWIND_IP].base == UNWIND_NOTHING)
		return (struct unwind_rule){.kind = RULE_UNUSABLE};
	rule->restores_sp = columns[UNWIND_SP].kind >= COLUMN_SUM;
	if (rule->restores_sp)
		rule->saved_sp = value_of(&builder, &columns[UNWIND_SP]);
	for (int i = UNWIND_FP; i < state->arch->register_count; i++) {
		if (columns[i].kind != COLUMN_SAME)
			unwind_rule_set(rule, i, value_of(&builder, &columns[i]));
	}
	/* The call overwrote the caller's link register. */
	if (link == UNWIND_LINK && !state->arch->pushes_return_address && !cie->is_signal)
		unwind_rule_set(rule, link, (struct unwind_value){.base = UNWIND_NOTHING});
	return *rule;
}

struct unwind_rule cfi_rule_at(const struct cfi_index *index, const struct cfi_fde *fde,
			       const struct unwind_arch *arch, uint64_t address)
{
	/* The remembered rows are large, and are written before they are read. */
	struct interpreter state;
	state.index = index;
	state.fde = fde;
	state.arch = arch;
	state.location = fde->start;
	state.depth = 0;
	state.row = state.initial = (struct row){0};
	if (!run(&state, cursor_over(fde->cie->instructions, fde->cie->size), address))
		return (struct unwind_rule){.kind = RULE_UNUSABLE};
	state.initial = state.row;
	return run(&state, fde->instructions, address)
		       ? rule_of(&state, address)
		       : (struct unwind_rule){.kind = RULE_UNUSABLE};
}
