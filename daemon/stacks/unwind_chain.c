/* The user frames that the kernel found by following frame pointers. */
#include "daemon/stacks/unwind_walk.h"

#define MISSING_CALLER_NAME "[missing caller]"

static const struct live_image *image_of(const struct walk *walk, uint32_t frame)
{
	const struct unwinder *unwinder = walk->unwinder;
	return images_at(unwinder->images, aggregator_frame_at(unwinder->aggregator, frame)->image);
}

const struct unwind_arch *walk_frame_arch(const struct walk *walk, uint32_t frame)
{
	return unwind_table_arch(image_of(walk, frame)->unwind);
}

static struct error *replace_last_by_placeholder(struct walk *walk)
{
	__auto_type frames = &walk->unwinder->frames;
	return unknown_frame(
		walk->unwinder->resolver, MODE_USER, MISSING_CALLER_NAME,
		"a function that has not set up a frame pointer hides its caller; operf -g finds "
		"it by unwind data, except in a JIT's code",
		&frames->items[frames->count - 1]);
}

struct error *walk_mark_missing_caller(struct walk *walk)
{
	__auto_type frames = &walk->unwinder->frames;
	uint32_t outer = frames->items[frames->count - 1];
	TRY(replace_last_by_placeholder(walk));
	return vector_push(frames, outer);
}

/* A C library with no frame pointers ends every chain in its caller of main, or of a thread. */
bool walk_calls_main(const struct walk *walk, uint32_t frame)
{
	struct frame_rule *known = &walk->unwinder->rules.items[frame];
	if (!known->has_asked_calls_main)
		known->calls_main = unwind_table_calls_main(
			image_of(walk, frame)->unwind,
			aggregator_frame_at(walk->unwinder->aggregator, frame)->address);
	known->has_asked_calls_main = true;
	return known->calls_main;
}

/* Callers are looked up inside the call, as the return address may be in the next function. */
struct error *walk_follow_chain(struct walk *walk, uint32_t frame)
{
	uint32_t last = frame;
	for (size_t i = 1; frame; i++) {
		const struct unwind_arch *arch = walk_frame_arch(walk, frame);
		const struct unwind_rule *rule;
		TRY(walk_find_rule(walk, last = frame, i > 1, &rule));
		if (rule->go >= GO_INJECTED)
			return walk_follow_go_chain(walk, i, LOSS_STACK_SWITCHED);
		bool hides_caller = arch && rule_omits_frame_pointer(arch, rule);
		if (rule->kind == RULE_ROOT ||
		    (hides_caller && i > 1 && walk_calls_main(walk, frame)))
			return NULL;
		if (i >= walk->user.count || !walk->user.addresses[i])
			break;
		TRY(walk_add_user_frame(walk, walk->user.addresses[i] - 1, &frame));
		/* The chain has the method's replaced code where its caller should be. */
		if (frame && walk_is_in_osr(walk, last))
			TRY(replace_last_by_placeholder(walk));
		/* A probe's hit is at a function's entry, and its caller is found another way. */
		if (frame && hides_caller && (i > 1 || walk->record->event != NO_EVENT))
			TRY(walk_mark_missing_caller(walk));
	}
	const struct live_image *image = image_of(walk, last);
	if (frame && walk->chain_is_full)
		walk->end = LOSS_STACK_TOO_DEEP;
	else if (walk_calls_main(walk, last))
		walk->end = COMPLETE;
	/* Only a file that cannot be read leaves it open whether a thread starts there. */
	else if (walk->user.count == 1 || image->unwind || image->source.kind == IMAGE_ANONYMOUS)
		walk->end = LOSS_STACK_BAD_ADDRESS;
	return NULL;
}

/* Past the stack copy, the kernel's callchain holds while each function keeps a frame pointer. */
struct error *walk_continue_by_chain(struct walk *walk, const struct unwind_state *state,
				     const struct unwind_rule *rule)
{
	size_t links;
	uint32_t frame = 1;
	if (unwind_find_link(state, walk->record->sample.stack, &links)) {
		for (size_t i = links + 1; frame && i < walk->user.count; i++) {
			if (rule->go > GO_BY_DWARF)
				return walk_follow_go_chain(walk, i, LOSS_STACK_TOO_LARGE);
			if (!rule_keeps_frame_pointer(state->arch, rule))
				break;
			bool is_osr = i > links + 1 && walk_is_in_osr(walk, frame);
			TRY(walk_add_user_frame(walk, walk->user.addresses[i] - 1, &frame));
			if (frame && is_osr)
				TRY(replace_last_by_placeholder(walk));
			if (frame)
				TRY(walk_find_rule(walk, frame, true, &rule));
		}
	}
	walk->end = rule->kind == RULE_ROOT ? COMPLETE : LOSS_STACK_TOO_LARGE;
	return NULL;
}
