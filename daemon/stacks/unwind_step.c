#include "daemon/stacks/unwind_step.h"

#define BIT(index) (UINT64_C(1) << (index))

struct unwind_state unwind_begin(const struct sampled_stack *stack)
{
	struct unwind_state state = {.arch = stack->arch,
				     .known = stack->known_registers,
				     .memory = sampled_stack_memory(stack),
				     .memory_address = stack->registers[UNWIND_SP],
				     .memory_size = stack->memory_size};
	for (int i = 0; i < stack->arch->register_count; i++)
		state.values[i] = stack->arch->word_size == 4 ? (uint32_t)stack->registers[i]
							      : stack->registers[i];
	return state;
}

static inline enum step_result evaluate(const struct unwind_state *state,
					const struct unwind_rule *rule, struct unwind_value value,
					uint64_t *result)
{
	if (value.base == UNWIND_EXPRESSION) {
		enum step_result status = unwind_expression_evaluate(
			cursor_over(rule->expressions + value.offset, (size_t)value.addend), state,
			result);
		return status == STEP_DONE && value.loads ? unwind_read_word(state, *result, result)
							  : status;
	}
	if (!(state->known & BIT(value.base)))
		return STEP_IMPOSSIBLE;
	*result = state->values[value.base] + (uint64_t)(int64_t)value.offset;
	if (!value.loads)
		return STEP_DONE;
	enum step_result status = unwind_read_word(state, *result, result);
	*result += (uint64_t)(int64_t)value.addend;
	return status;
}

static enum step_result find_caller(struct unwind_state *state, const struct unwind_rule *rule,
				    uint64_t *ip, uint64_t *sp)
{
	state->known &= ~BIT(UNWIND_CFA);
	enum step_result status = evaluate(state, rule, rule->registers[UNWIND_SP], sp);
	if (status == STEP_DONE) {
		state->values[UNWIND_CFA] = *sp;
		state->known |= BIT(UNWIND_CFA);
		status = evaluate(state, rule, rule->registers[UNWIND_IP], ip);
	}
	if (status == STEP_DONE && rule->restores_sp)
		status = evaluate(state, rule, rule->saved_sp, sp);
	/* A signal can lead to a stack that lies below its handler's, where the copy starts. */
	if (status == STEP_IMPOSSIBLE && state->values[UNWIND_SP] < state->memory_address)
		return STEP_BEYOND_COPY;
	/* SP may stay the same only if the return address is in a register. */
	bool may_change_stacks = rule->kind == RULE_SIGNAL || rule->restores_sp;
	if (status == STEP_DONE && !may_change_stacks &&
	    *sp < state->values[UNWIND_SP] + rule->registers[UNWIND_IP].loads)
		return STEP_IMPOSSIBLE;
	return status;
}

enum step_result unwind_step(struct unwind_state *state, const struct unwind_rule *rule)
{
	uint64_t ip = 0, sp = 0, restored[UNWIND_REGISTERS], found = 0, lost = 0;
	enum step_result status = find_caller(state, rule, &ip, &sp);
	if (status != STEP_DONE)
		return status;
	for (uint64_t left = rule->changed; left; left &= left - 1) {
		int i = __builtin_ctzll(left);
		struct unwind_value value = rule->registers[i];
		status = evaluate(state, rule, value, &restored[i]);
		/* In an epilogue its slot can lie below the stack pointer: it has been restored. */
		if (status == STEP_DONE)
			found |= BIT(i);
		else if (status == STEP_BEYOND_COPY || !value.loads ||
			 !(state->known & BIT(value.base)))
			lost |= BIT(i);
	}
	state->known = (state->known | found) & ~lost;
	for (; found; found &= found - 1)
		state->values[__builtin_ctzll(found)] = restored[__builtin_ctzll(found)];
	state->values[UNWIND_IP] = ip & state->arch->address_mask;
	state->values[UNWIND_SP] = sp;
	return STEP_DONE;
}

bool unwind_find_link(const struct unwind_state *state, const struct sampled_stack *stack,
		      size_t *links)
{
	uint64_t link = unwind_begin(stack).values[UNWIND_FP];
	for (*links = 0; link != state->values[UNWIND_FP]; ++*links) {
		uint64_t below = link;
		/* The last link may lead down, to another stack. */
		if (unwind_read_word(state, link, &link) != STEP_DONE ||
		    (link <= below && link != state->values[UNWIND_FP]))
			return false;
	}
	return state->known & BIT(UNWIND_FP);
}

/* Whether the caller's frame pointer is saved just below the return address. */
static bool saves_frame_record(const struct unwind_arch *arch, const struct unwind_rule *rule)
{
	const struct unwind_value *ip = &rule->registers[UNWIND_IP],
				  *fp = &rule->registers[UNWIND_FP];
	return rule->kind == RULE_CALL && ip->loads && fp->loads && ip->base == fp->base &&
	       (int64_t)ip->offset - fp->offset == arch->word_size;
}

void unwind_recover_sp(struct unwind_state *state, const struct unwind_rule *rule)
{
	struct unwind_value cfa = rule->registers[UNWIND_SP], fp = rule->registers[UNWIND_FP];
	if (state->arch->pushes_return_address || !saves_frame_record(state->arch, rule) ||
	    cfa.base != UNWIND_SP || cfa.loads || (fp.base != UNWIND_CFA && fp.base != UNWIND_SP))
		return;
	int64_t height = (int64_t)fp.offset + (fp.base == UNWIND_CFA ? cfa.offset : 0);
	state->values[UNWIND_SP] = state->values[UNWIND_FP] - (uint64_t)height;
}

bool rule_keeps_frame_pointer(const struct unwind_arch *arch, const struct unwind_rule *rule)
{
	const struct unwind_value *fp = &rule->registers[UNWIND_FP];
	if (rule->go > GO_BY_DWARF)
		return rule->go != GO_UNLINKED && rule->go != GO_UNLINKED_SWITCH && fp->loads;
	/* gcc's realigned frames say only this, and copy the return address beside it. */
	if (rule->kind == RULE_CALL && fp->loads && fp->base == UNWIND_FP && !fp->offset)
		return true;
	/* On x86 RBP may be pushed as an ordinary register, so the CFA must be based on it. */
	return saves_frame_record(arch, rule) &&
	       (!arch->pushes_return_address || rule->registers[UNWIND_SP].base == UNWIND_FP);
}

bool rule_omits_frame_pointer(const struct unwind_arch *arch, const struct unwind_rule *rule)
{
	if (rule->kind != RULE_CALL)
		return rule->kind == RULE_SIGNAL;
	if (rule->go == GO_BY_DWARF)
		return rule->registers[UNWIND_SP].offset ==
		       arch->at_entry.registers[UNWIND_SP].offset;
	return !rule->is_doubtful && !rule_keeps_frame_pointer(arch, rule) &&
	       !(rule->is_inferred && saves_frame_record(arch, rule));
}
