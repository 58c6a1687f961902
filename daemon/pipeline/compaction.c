#include "daemon/pipeline/compaction.h"

enum {
	BYTES_PER_FRAME = 200,
	BYTES_PER_STACK = 48,
	BYTES_PER_TASK = 80,
	BYTES_PER_IMAGE = 600,
	BYTES_PER_STRING = 128
};

struct renewal {
	struct placer *placer;
	struct pool *strings;
	struct images old_images;
	struct tally old_tally;
	struct cgroups old_cgroups;
	uint32_t *moved_images; /* by old number; 0 until it has moved */
};

static void renewal_deinit(struct renewal *renewal)
{
	images_deinit(&renewal->old_images);
	tally_deinit(&renewal->old_tally);
	cgroups_deinit(&renewal->old_cgroups);
	free(renewal->moved_images);
}

struct table_bytes renewable_bytes(const struct renewable *parts, uint32_t tasks)
{
	const struct placer *placer = parts->placer;
	return (struct table_bytes){
		.code = (uint64_t)placer->tally->frames.count * BYTES_PER_FRAME +
			(uint64_t)placer->tally->stacks.count * BYTES_PER_STACK,
		.other = (uint64_t)tasks * BYTES_PER_TASK +
			 placer->images->all.count * BYTES_PER_IMAGE +
			 (uint64_t)placer->images->strings->interned.count * BYTES_PER_STRING};
}

static struct error *move_image(struct renewal *renewal, uint32_t *number)
{
	uint32_t *moved = &renewal->moved_images[*number];
	if (*number && !*moved)
		TRY(images_take_over(renewal->placer->images, &renewal->old_images, *number,
				     moved));
	*number = *moved;
	return NULL;
}

static struct error *move_process(struct renewal *renewal, struct process *process)
{
	TRY(pool_adopt(renewal->strings, &process->executable));
	TRY(pool_adopt(renewal->strings, &process->name_after_exec));
	process->anonymous_images = 0;
	vector_for_each(mapping, &process->maps) {
		TRY(pool_adopt(renewal->strings, &mapping->label));
		if (mapping->label)
			mapping->image = 0;
		TRY(move_image(renewal, &mapping->image));
	}
	return NULL;
}

/* A thread that is asleep gives no new sample, so the stack that it waits in must be kept. */
static struct error *move_wait(struct renewal *renewal, struct thread *thread)
{
	VECTOR(uint32_t) frames CLEANUP_VECTOR = {0};
	const struct tally *old = &renewal->old_tally;
	for (uint32_t node = thread->wait.stack; node; node = tally_stack_parent(old, node))
		TRY(vector_push(&frames, tally_stack_frame(old, node)));
	struct placer *placer = renewal->placer;
	thread->wait.stack = 0;
	for (size_t i = frames.count; i--;) {
		struct batch_frame frame = *tally_frame_at(old, frames.items[i]);
		uint32_t number;
		TRY(pool_adopt(renewal->strings, &frame.section));
		TRY(move_image(renewal, &frame.image));
		TRY(place_frame(placer, frame, &number));
		if (images_at(placer->images, frame.image)->source.kind == IMAGE_ANONYMOUS)
			TRY(jit_note_frame(placer->jit, thread->process->pid, number, frame.address,
					   thread->wait.since));
		TRY(tally_stack(placer->tally, number, &thread->wait.stack));
	}
	return NULL;
}

/* By way of the threads, as a process whose pid has been taken lingers only there. */
static struct error *move_threads(struct renewal *renewal, const struct renewable *parts)
{
	struct table moved DEINIT(table_deinit) = SET_OF(void *);
	for (size_t i = 0; i < parts->processes->threads.count; i++) {
		struct thread *thread = table_at(&parts->processes->threads, i);
		thread->task = 0;
		TRY(pool_adopt(renewal->strings, &thread->name));
		const char *cgroup = cgroups_known_path(&renewal->old_cgroups, thread->cgroup);
		if (cgroup)
			TRY(cgroups_add(parts->cgroups, thread->cgroup, cgroup));
		bool is_first;
		TRY_ALLOC(table_upsert(&moved, &thread->process, &is_first));
		if (is_first)
			TRY(move_process(renewal, thread->process));
		if (thread->exited)
			thread->wait.since = 0;
		if (thread->wait.since)
			TRY(move_wait(renewal, thread));
	}
	return NULL;
}

static struct error *move_range(struct renewal *renewal, struct kernel_range *range)
{
	TRY(pool_adopt(renewal->strings, &range->section));
	TRY(pool_adopt(renewal->strings, &range->module));
	return move_image(renewal, &range->image);
}

struct error *renew(const struct renewable *parts)
{
	struct placer *placer = parts->placer;
	struct renewal renewal DEINIT(renewal_deinit) = {.placer = placer,
							 .strings = placer->images->strings,
							 .old_images = *placer->images,
							 .old_tally = *placer->tally,
							 .old_cgroups = *parts->cgroups};
	images_init(placer->images, renewal.strings);
	placer->images->keeps_unwind_data = renewal.old_images.keeps_unwind_data;
	placer->images->keeps_sources = true;
	cgroups_init(parts->cgroups, renewal.strings);
	tally_init(placer->tally);
	placer->tally->batch.slice = renewal.old_tally.batch.slice;
	placer->tally->throttled = renewal.old_tally.throttled;
	renewal.old_tally.throttled = (struct table){0};

	renewal.moved_images = calloc(renewal.old_images.all.count + 1, sizeof(uint32_t));
	TRY_ALLOC(renewal.moved_images);
	TRY(move_image(&renewal, &placer->kernel_image));
	vector_for_each(range, &placer->kernel->sections)
		TRY(move_range(&renewal, range));
	vector_for_each(range, &placer->kernel->generated)
		TRY(move_range(&renewal, range));
	vector_for_each(record, &parts->order->waiting.records) {
		if (record->type == RECORD_MAP && record->map)
			TRY(move_image(&renewal, &record->map->image));
	}
	return move_threads(&renewal, parts);
}
