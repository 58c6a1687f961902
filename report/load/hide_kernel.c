#include "report/load/hide_kernel.h"

/* A root such as "[already waiting]" stands for a whole stack, and not for kernel code. */
static bool is_hidden(const struct profile *profile, struct stack stack)
{
	const struct image *image =
		&profile->images.items[profile->frames.items[stack.frame].image];
	return image->mode == MODE_KERNEL && (stack.parent || image->kind != IMAGE_UNKNOWN);
}

static struct error *add_stand_in(struct profile *profile, struct frame model, row_id *stack)
{
	for (row_id id = 1; id < profile->frames.count; id++) {
		if (profile->images.items[model.image].kind != IMAGE_KERNEL &&
		    profile->images.items[profile->frames.items[id].image].kind == IMAGE_KERNEL)
			model.image = profile->frames.items[id].image;
	}
	const char *name = pool_intern(&profile->strings, model.idle ? "[idle]" : "[kernel]");
	TRY_ALLOC(name);
	struct frame frame = {
		.image = model.image, .symbol = (row_id)profile->symbols.count, .idle = model.idle};
	TRY(vector_push(&profile->symbols,
			(struct symbol){.image = model.image, .name = name, .named = true}));
	*stack = (row_id)profile->stacks.count;
	TRY(vector_push(&profile->stacks, (struct stack){0, (row_id)profile->frames.count}));
	return vector_push(&profile->frames, frame);
}

struct error *hide_kernel(struct profile *profile, id_list *moved)
{
	row_id count = (row_id)profile->stacks.count, stand_ins[2] = {0};
	if (count <= 1)
		return NULL;
	id_list folded CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&folded, count));
	/* A stack comes after its parent, so one pass does. */
	for (row_id id = 1; id < count; id++) {
		struct stack stack = profile->stacks.items[id];
		folded.items[id] = is_hidden(profile, stack) ? folded.items[stack.parent] : id;
	}
	for (row_id id = 1; id < count; id++) {
		if (folded.items[id])
			continue;
		struct frame frame = profile->frames.items[profile->stacks.items[id].frame];
		if (!stand_ins[frame.idle])
			TRY(add_stand_in(profile, frame, &stand_ins[frame.idle]));
		folded.items[id] = stand_ins[frame.idle];
	}
	for (row_id id = 0, stored = moved->count ? 0 : count; id < stored; id++)
		TRY(vector_push(moved, id));
	vector_for_each(stack, moved) {
		row_id now = folded.items[*stack];
		*stack = now != *stack && now < count ? now | FOLDED_STACK : now;
	}
	return NULL;
}
