/*
 * Unwinds code with no CFI. If it has no frame of its own, the frame pointer is its caller's, and
 * following that would skip the caller. So each step here is checked against the stack's contents.
 */
#include "daemon/stacks/unwind_walk.h"

/* The mapping that holds a return address, or NULL if the word cannot be one. */
static struct error *find_return(const struct walk *walk, uint64_t word,
				 const struct mapping **result)
{
	const struct mapping *mapping = *result =
		address_space_find(&walk->process->maps, word - 1);
	if (!mapping || mapping->label)
		return NULL;
	TRY(resolve_image(walk->unwinder->resolver, mapping->image));
	struct unwind_table *table = images_at(walk->unwinder->images, mapping->image)->unwind;
	if (table &&
	    !unwind_table_is_return_address(table, word - mapping->start + mapping->offset))
		*result = NULL;
	return NULL;
}

/* The function whose frame returns to this address, if a direct call says which. Otherwise 0. */
static uint64_t called_function(const struct walk *walk, const struct mapping *mapping,
				uint64_t return_address)
{
	uint64_t bias = mapping->start - mapping->offset, target;
	if (return_address < mapping->start || return_address >= mapping->end)
		return 0;
	const struct live_image *image = images_at(walk->unwinder->images, mapping->image);
	return unwind_table_call_target(image->unwind, return_address - bias, &target)
		       ? target + bias
		       : 0;
}

/*
 * On x86, a frameless function has its return address between SP and FP. One with a frame may have
 * stale ones there. But if the frame's owner is known and starts below the IP, only an address
 * between that start and the IP can be the return address of a call that it made.
 */
static struct error *check_below_frame(const struct walk *walk, const struct unwind_state *state,
				       const struct mapping *own, bool *may_skip)
{
	uint64_t ip = state->values[UNWIND_IP], fp = state->values[UNWIND_FP], word;
	uint64_t owner = unwind_read_word(state, fp + state->arch->word_size, &word) == STEP_DONE
				 ? called_function(walk, own, word)
				 : 0;
	bool has_owner = owner && owner <= ip;
	const struct mapping *found = NULL;
	for (uint64_t slot = state->values[UNWIND_SP];
	     !found && slot < fp && unwind_read_word(state, slot, &word) == STEP_DONE;
	     slot += state->arch->word_size) {
		if (!has_owner || (word > owner && word <= ip))
			TRY(find_return(walk, word, &found));
	}
	*may_skip = found != NULL;
	return NULL;
}

/*
 * JIT code cannot be read, and its frames are full of stale addresses. So a leaf checks only the
 * top word, or the next one if FP has just been pushed. A code address there may be the caller's or
 * a stale one, so the walk inserts a placeholder frame and goes on.
 */
static struct error *check_top_of_stack(const struct walk *walk, const struct unwind_state *state,
					bool *may_skip)
{
	uint64_t sp = state->values[UNWIND_SP], word;
	const struct mapping *found = NULL;
	if (unwind_read_word(state, sp, &word) != STEP_DONE)
		return NULL;
	if (word != state->values[UNWIND_FP] ||
	    unwind_read_word(state, sp + state->arch->word_size, &word) == STEP_DONE)
		TRY(find_return(walk, word, &found));
	*may_skip = found != NULL;
	return NULL;
}

/*
 * If the frame returns to compiled code, it may be that of the compiled function that entered the
 * JIT's code. That function has then left the return address of an indirect call below it. Only
 * a leaf, or a frame that a direct call made, is suspect enough to risk meeting a stale one.
 */
static struct error *check_entry_to_jit(const struct walk *walk, const struct unwind_state *state,
					bool is_caller, bool *may_skip)
{
	uint64_t fp = state->values[UNWIND_FP], word;
	if (unwind_read_word(state, fp + state->arch->word_size, &word) != STEP_DONE)
		return NULL;
	const struct mapping *found = address_space_find(&walk->process->maps, word - 1);
	if (!found || found->label)
		return NULL;
	uint32_t frame;
	const struct unwind_rule *rule;
	TRY(resolve_user_address(walk->unwinder->resolver, walk->process, word - 1,
				 walk->record->time, &frame));
	if (!frame)
		return NULL;
	TRY(walk_find_rule(walk, frame, true, &rule));
	if (rule->is_inferred || rule == &state->arch->in_frame ||
	    (is_caller && !called_function(walk, found, word)))
		return NULL;
	for (uint64_t slot = state->values[UNWIND_SP];
	     !*may_skip && slot < fp && unwind_read_word(state, slot, &word) == STEP_DONE;
	     slot += state->arch->word_size) {
		TRY(find_return(walk, word, &found));
		*may_skip = found && !found->label && !called_function(walk, found, word);
	}
	return NULL;
}

/*
 * On arm64, a leaf with no frame has its return address in the link register. One with a frame has
 * the same address in both, or else the link register is left from a call that it made itself.
 */
static const struct mapping *linked_caller(const struct walk *walk,
					   const struct unwind_state *state)
{
	uint64_t mask = state->arch->address_mask, link = state->values[UNWIND_LINK] & mask, saved;
	if (unwind_read_word(state, state->values[UNWIND_FP] + 8, &saved) == STEP_DONE &&
	    (saved & mask) == link)
		return NULL;
	return address_space_find(&walk->process->maps, link);
}

/* Sets *rule to NULL if the frame pointer may not be this function's own. */
static struct error *choose_guess(struct walk *walk, const struct unwind_state *state,
				  bool is_caller, const struct unwind_rule **rule)
{
	const struct unwind_arch *arch = state->arch;
	const struct mapping *own =
		address_space_find(&walk->process->maps, state->values[UNWIND_IP] - is_caller);
	bool may_skip = !own;
	*rule = &arch->in_frame;
	if (own && !arch->pushes_return_address) {
		const struct mapping *caller = is_caller ? NULL : linked_caller(walk, state);
		may_skip = caller == own && !own->label;
		*rule = caller && caller != own ? &arch->at_entry : *rule;
	} else if (own && !own->label) {
		TRY(check_below_frame(walk, state, own, &may_skip));
	} else if (own) {
		if (!is_caller)
			TRY(check_top_of_stack(walk, state, &walk->may_have_skipped));
		TRY(check_entry_to_jit(walk, state, is_caller, &may_skip));
	}
	*rule = may_skip ? NULL : *rule;
	return NULL;
}

struct error *walk_step_without_data(struct walk *walk, struct unwind_state *state, bool is_caller,
				     const struct unwind_rule **rule, enum step_result *step)
{
	if ((*rule)->is_inferred) {
		struct unwind_state caller = *state;
		const struct mapping *found = NULL;
		*step = unwind_step(&caller, *rule);
		if (*step == STEP_BEYOND_COPY && !(*rule)->is_doubtful)
			return NULL;
		if (*step == STEP_DONE)
			TRY(find_return(walk, caller.values[UNWIND_IP], &found));
		if (found) {
			*state = caller;
			return NULL;
		}
	}
	const struct unwind_rule *guess;
	TRY(choose_guess(walk, state, is_caller, &guess));
	*rule = guess ? guess : *rule;
	*step = guess ? unwind_step(state, guess) : STEP_IMPOSSIBLE;
	if (walk->may_have_skipped && *step != STEP_DONE)
		*step = STEP_IMPOSSIBLE;
	return NULL;
}
