#include "daemon/calls/call_stack.h"

static bool has_ended(const struct open_call *call, struct call_position now)
{
	if (call->is_stale)
		return true;
	if (call->position.domain != now.domain || now.domain == DOMAIN_SYSCALL)
		return call->position.domain >= now.domain;
	uint64_t above = now.stack_pointer - call->position.stack_pointer;
	return above && above < (now.domain == DOMAIN_USER ? USER_STACK_SIZE : KERNEL_STACK_SIZE);
}

size_t call_stack_live(const call_stack *calls, struct call_position position)
{
	size_t live = calls->count;
	while (live && has_ended(&calls->items[live - 1], position))
		live--;
	return live;
}

bool call_stack_classify(const call_stack *calls, const struct plan *plan, uint32_t probe,
			 struct call_position position, enum entry_kind *kind)
{
	const struct open_call *top = calls->count ? &calls->items[calls->count - 1] : NULL;
	*kind = ENTRY_BY_CALL;
	if (!top || top->ending == ENDING_CALL_SITE || top->position.domain != position.domain ||
	    top->position.stack_pointer != position.stack_pointer)
		return true;
	/* Under a return probe, a tail call sees the trampoline as its return address. */
	bool is_same_caller = top->position.return_address == position.return_address;
	bool is_jump = top->ending == ENDING_RETURN_PROBE
			       ? position.is_swapped
			       : is_same_caller &&
					 table_find(&plan->jumps,
						    &(struct jump_key){
							    top->probe,
							    plan_probe(plan, probe)->row.address});
	*kind = top->probe == probe && plan_probe(plan, probe)->may_loop ? ENTRY_BY_LOOP
									 : ENTRY_BY_JUMP;
	return is_jump;
}

size_t call_stack_find_return(const call_stack *calls, uint32_t probe,
			      struct call_position position)
{
	size_t depth = calls->count;
	/* On x86 the return has taken its address off the stack, and in 32 bits perhaps one more
	 * word. */
	while (depth && (calls->items[depth - 1].probe != probe ||
			 position.stack_pointer - calls->items[depth - 1].position.stack_pointer >
				 sizeof(uint64_t)))
		depth--;
	return depth;
}

size_t call_stack_find_exit(const call_stack *calls, struct call_position position)
{
	for (size_t depth = calls->count; depth; depth--) {
		const struct open_call *call = &calls->items[depth - 1];
		if (call->position.domain != DOMAIN_USER)
			continue;
		if (call->position.stack_pointer > position.stack_pointer)
			break;
		if (call->ending == ENDING_INSTRUCTIONS &&
		    call->position.stack_pointer == position.stack_pointer &&
		    call->position.return_address == position.return_address)
			return depth;
	}
	return 0;
}

size_t call_stack_find(const call_stack *calls, uint32_t probe)
{
	size_t depth = calls->count;
	while (depth && (probe ? calls->items[depth - 1].probe != probe
			       : calls->items[depth - 1].position.domain != DOMAIN_SYSCALL))
		depth--;
	return depth;
}

size_t call_stack_find_chosen(const call_stack *calls, size_t depth)
{
	while (depth && calls->items[depth - 1].choice == CALL_DROPPED)
		depth--;
	return depth;
}
