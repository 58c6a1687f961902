#include "lib/store/read/leaves.h"

bool leaves_suffice(const struct profile *profile)
{
	bool suffice = profile->wants_only_leaves && profile->files.count == 1;
	profile_for_each(run, &profile->runs)
		suffice &= run->origin != ORIGIN_OPTIME;
	profile_for_each(event, &profile->events)
		suffice &= !event->is_off_cpu;
	return suffice;
}

bool leaves_need_column(enum table_id table, const struct column *column)
{
	if (table == TABLE_STACK)
		return column->offset == offsetof(struct stack, frame);
	return column->offset == offsetof(struct frame, image) ||
	       column->offset == offsetof(struct frame, symbol) ||
	       column->offset == offsetof(struct frame, idle);
}

static inline struct error *find_leaf(struct profile *profile, const struct frame *frame,
				      id_list *known, row_id *id)
{
	size_t code = frame->symbol ? profile->images.count + frame->symbol : frame->image;
	row_id *leaf = &known->items[2 * code + frame->idle];
	if (profile->frames.items[*leaf].image != frame->image) {
		struct frame row = {
			.image = frame->image, .symbol = frame->symbol, .idle = frame->idle};
		TRY(profile_add_row(&profile->frames, row, leaf));
		TRY(vector_push(&profile->stacks, (struct stack){0, *leaf}));
	}
	*id = *leaf;
	return NULL;
}

struct error *leaves_add(struct profile *profile, struct profile_file *file, enum table_id table,
			 const void *rows, size_t count, id_list *known)
{
	id_list *ids = &file->leaves[table];
	TRY(vector_reserve(ids, ids->count + count));
	row_id *id = ids->items + ids->count;
	ids->count += count;
	if (table == TABLE_STACK) {
		for (size_t i = 0; i < count; i++)
			id[i] = ((const struct stack *)rows)[i].frame;
		return NULL;
	}
	TRY(vector_extend_to(known, 2 * (profile->images.count + profile->symbols.count)));
	for (size_t i = 0; i < count; i++)
		TRY(find_leaf(profile, (const struct frame *)rows + i, known, &id[i]));
	return NULL;
}
