#include "daemon/pipeline/compaction.h"

enum {
	BYTES_PER_FRAME = 200,
	BYTES_PER_STACK = 48,
	BYTES_PER_TASK = 80,
	BYTES_PER_IMAGE = 600,
	BYTES_PER_STRING = 128
};

struct compaction {
	struct frame_resolver *resolver;
	struct pool *strings;
	struct images old_images;
	struct aggregator old_aggregator;
	struct cgroups old_cgroups;
	uint32_t *moved_images; /* by old number; 0 until it has moved */
};

static void compaction_deinit(struct compaction *compaction)
{
	images_deinit(&compaction->old_images);
	aggregator_deinit(&compaction->old_aggregator);
	cgroups_deinit(&compaction->old_cgroups);
	free(compaction->moved_images);
}

struct table_bytes compactable_bytes(const struct compactable *parts, uint32_t tasks)
{
	const struct frame_resolver *resolver = parts->resolver;
	return (struct table_bytes){
		.code = (uint64_t)resolver->aggregator->frames.count * BYTES_PER_FRAME +
			(uint64_t)resolver->aggregator->stacks.count * BYTES_PER_STACK,
		.other = (uint64_t)tasks * BYTES_PER_TASK +
			 resolver->images->all.count * BYTES_PER_IMAGE +
			 (uint64_t)resolver->images->strings->interned.count * BYTES_PER_STRING};
}

static struct error *move_image(struct compaction *compaction, uint32_t *number)
{
	uint32_t *moved = &compaction->moved_images[*number];
	if (*number && !*moved)
		TRY(images_take_over(compaction->resolver->images, &compaction->old_images, *number,
				     moved));
	*number = *moved;
	return NULL;
}

static struct error *move_process(struct compaction *compaction, struct process *process)
{
	TRY(pool_adopt(compaction->strings, &process->executable));
	TRY(pool_adopt(compaction->strings, &process->name_after_exec));
	process->anonymous_images = 0;
	vector_for_each(mapping, &process->maps) {
		TRY(pool_adopt(compaction->strings, &mapping->label));
		if (mapping->label)
			mapping->image = 0;
		TRY(move_image(compaction, &mapping->image));
	}
	return NULL;
}

/* A thread that is asleep gives no new sample, so the stack that it waits in must be kept. */
static struct error *move_wait(struct compaction *compaction, struct thread *thread)
{
	VECTOR(uint32_t) frames CLEANUP_VECTOR = {0};
	const struct aggregator *old = &compaction->old_aggregator;
	for (uint32_t node = thread->wait.stack; node; node = aggregator_stack_parent(old, node))
		TRY(vector_push(&frames, aggregator_stack_frame(old, node)));
	struct frame_resolver *resolver = compaction->resolver;
	thread->wait.stack = 0;
	for (size_t i = frames.count; i--;) {
		struct batch_frame frame = *aggregator_frame_at(old, frames.items[i]);
		uint32_t number;
		TRY(pool_adopt(compaction->strings, &frame.section));
		TRY(move_image(compaction, &frame.image));
		TRY(resolve_frame(resolver, frame, &number));
		if (images_at(resolver->images, frame.image)->source.kind == IMAGE_ANONYMOUS)
			TRY(jit_note_frame(resolver->jit, thread->process->pid, number,
					   frame.address, thread->wait.since));
		TRY(aggregator_stack(resolver->aggregator, number, &thread->wait.stack));
	}
	return NULL;
}

/* By way of the threads, as a process whose pid has been taken lingers only there. */
static struct error *move_threads(struct compaction *compaction, const struct compactable *parts)
{
	struct table moved DEINIT(table_deinit) = SET_OF(void *);
	for (size_t i = 0; i < parts->processes->threads.count; i++) {
		struct thread *thread = table_at(&parts->processes->threads, i);
		thread->task = 0;
		TRY(pool_adopt(compaction->strings, &thread->name));
		const char *cgroup = cgroups_known_path(&compaction->old_cgroups, thread->cgroup);
		if (cgroup)
			TRY(cgroups_add(parts->cgroups, thread->cgroup, cgroup));
		bool is_first;
		TRY_ALLOC(table_upsert(&moved, &thread->process, &is_first));
		if (is_first)
			TRY(move_process(compaction, thread->process));
		if (thread->exited)
			thread->wait.since = 0;
		if (thread->wait.since)
			TRY(move_wait(compaction, thread));
	}
	return NULL;
}

static struct error *move_range(struct compaction *compaction, struct kernel_range *range)
{
	TRY(pool_adopt(compaction->strings, &range->section));
	TRY(pool_adopt(compaction->strings, &range->module));
	return move_image(compaction, &range->image);
}

struct error *compact(const struct compactable *parts)
{
	struct frame_resolver *resolver = parts->resolver;
	struct compaction compaction DEINIT(compaction_deinit) = {
		.resolver = resolver,
		.strings = resolver->images->strings,
		.old_images = *resolver->images,
		.old_aggregator = *resolver->aggregator,
		.old_cgroups = *parts->cgroups};
	images_init(resolver->images, compaction.strings);
	resolver->images->keeps_unwind_data = compaction.old_images.keeps_unwind_data;
	resolver->images->keeps_sources = true;
	cgroups_init(parts->cgroups, compaction.strings);
	aggregator_init(resolver->aggregator);
	resolver->aggregator->batch.slice = compaction.old_aggregator.batch.slice;
	resolver->aggregator->throttled = compaction.old_aggregator.throttled;
	compaction.old_aggregator.throttled = (struct table){0};

	compaction.moved_images = calloc(compaction.old_images.all.count + 1, sizeof(uint32_t));
	TRY_ALLOC(compaction.moved_images);
	TRY(move_image(&compaction, &resolver->kernel_image));
	vector_for_each(range, &resolver->kernel->sections)
		TRY(move_range(&compaction, range));
	vector_for_each(range, &resolver->kernel->generated)
		TRY(move_range(&compaction, range));
	vector_for_each(record, &parts->order->waiting.all) {
		if (record->type == RECORD_MAP && record->map)
			TRY(move_image(&compaction, &record->map->image));
	}
	return move_threads(&compaction, parts);
}
