#include "daemon/stacks/compaction.h"

struct error *compaction_begin(struct compaction *compaction, struct frame_resolver *resolver,
			       struct row_batch *last_batch)
{
	struct aggregator *aggregator = resolver->aggregator;
	*compaction = (struct compaction){
		.last_batch = last_batch, .resolver = resolver, .old = *aggregator};
	aggregator_init(aggregator, resolver->batch);
	aggregator->keeps_times = compaction->old.keeps_times;
	aggregator->throttled = compaction->old.throttled;
	compaction->old.throttled = (struct table){0};
	if (!last_batch->point)
		aggregator_take_admitted(aggregator, &compaction->old);
	TRY(image_mover_init(&compaction->images, resolver->images));
	return image_move(&compaction->images, &resolver->kernel_image);
}

void compaction_deinit(struct compaction *compaction)
{
	image_mover_deinit(&compaction->images);
	aggregator_deinit(&compaction->old);
}

struct error *compaction_move_frame(struct compaction *compaction, int32_t pid, uint64_t time,
				    uint32_t *number)
{
	if (!*number)
		return NULL;
	struct frame_resolver *resolver = compaction->resolver;
	struct images *images = resolver->images;
	struct batch_frame frame = *aggregator_frame_at(&compaction->old, *number);
	TRY(pool_adopt(images->strings, &frame.section));
	TRY(image_move(&compaction->images, &frame.image));
	TRY(resolve_frame(resolver, frame, number));
	if (images_at(images, frame.image)->source.kind != IMAGE_ANONYMOUS)
		return NULL;
	return jit_note_frame(resolver->jit, pid, *number, frame.address, time);
}

struct error *compaction_move_stack(struct compaction *compaction, int32_t pid, uint64_t time,
				    uint32_t *stack)
{
	VECTOR(uint32_t) frames CLEANUP_VECTOR = {0};
	for (uint32_t node = *stack; node; node = aggregator_stack_parent(&compaction->old, node))
		TRY(vector_push(&frames, aggregator_stack_frame(&compaction->old, node)));
	vector_for_each(frame, &frames)
		TRY(compaction_move_frame(compaction, pid, time, frame));
	return aggregator_path(compaction->resolver->aggregator, frames.items, frames.count, stack);
}
