/*
 * The short way through ordinary frames, which most frames are. Each step needs the one before, so
 * its cost is that of its cache misses. One entry here gives a caller's frame and its rule.
 */
#include "daemon/stacks/unwind_walk.h"

enum {
	RECENT_CALL_BITS = 13
};

/* From 1. It is 0 for a frame whose rule is not known yet, or is not all that a step needs. */
static uint32_t rule_number(const struct unwinder *unwinder, uint32_t frame)
{
	if (frame >= unwinder->rules.count || unwinder->rules.items[frame].is_osr)
		return 0;
	return unwinder->rules.items[frame].number;
}

static struct recent_call *place_of(const struct unwinder *unwinder, uint32_t image,
				    uint64_t offset)
{
	uint64_t hash = (offset + image) * 0x9e3779b97f4a7c15;
	return &unwinder->recent_calls.items[hash >> (64 - RECENT_CALL_BITS)];
}

/* Code that is made at run time gets a new frame whenever its address is used again. */
static bool has_lasting_frames(const struct unwinder *unwinder, const struct mapping *mapping)
{
	return !mapping->label && !images_at(unwinder->images, mapping->image)->may_hold_jit_code;
}

/* `mapping` has the address, unless it is NULL. */
static struct error *add_caller(struct walk *walk, const struct mapping *mapping, uint64_t address,
				uint32_t *frame, uint32_t *rule)
{
	struct unwinder *unwinder = walk->unwinder;
	uint64_t offset = mapping ? address - mapping->start + mapping->offset : 0;
	struct recent_call *recent = mapping ? place_of(unwinder, mapping->image, offset) : NULL;
	if (recent && recent->rule && recent->offset == offset && recent->image == mapping->image) {
		*frame = recent->frame;
		*rule = recent->rule;
		return vector_push(&unwinder->frames, *frame);
	}
	TRY(walk_add_user_frame(walk, address, frame));
	*rule = rule_number(unwinder, *frame);
	if (recent && *rule && offset <= UINT32_MAX && has_lasting_frames(unwinder, mapping))
		*recent = (struct recent_call){(uint32_t)offset, mapping->image, *frame, *rule};
	return NULL;
}

struct error *walk_plain_frames(struct walk *walk, struct unwind_state *state, uint32_t *frame,
				bool *is_caller)
{
	struct unwinder *unwinder = walk->unwinder;
	TRY(vector_extend_to(&unwinder->recent_calls, 1 << RECENT_CALL_BITS));
	const struct mapping *mapping = NULL;
	uint32_t rule = walk->end == COMPLETE ? rule_number(unwinder, *frame) : 0;
	while (rule && unwinder->frames.count < MAX_FRAMES &&
	       unwind_step_plainly(state, &unwinder->plain_rules.items[rule - 1])) {
		uint64_t address = state->values[UNWIND_IP] - 1;
		if (!mapping || address < mapping->start || address >= mapping->end)
			mapping = address_space_find(&walk->process->maps, address);
		*is_caller = true;
		TRY(add_caller(walk, mapping, address, frame, &rule));
	}
	return NULL;
}
