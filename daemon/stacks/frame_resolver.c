#include "daemon/stacks/frame_resolver.h"

#include <inttypes.h>

#include "lib/base/file.h"

/* A JIT can map a page for each function. Past this many, a process's mappings share one image. */
enum {
	MAX_ANONYMOUS_IMAGES = 32
};

struct error *place_frame(struct placer *placer, struct batch_frame frame, uint32_t *number)
{
	if (!images_at(placer->images, frame.image)->announced)
		TRY(images_announce(placer->images, frame.image, &placer->tally->batch));
	return tally_frame(placer->tally, &frame, number);
}

struct error *place_nowhere(struct placer *placer, enum cpu_mode mode, const char *name,
			    const char *why, uint32_t *frame)
{
	uint32_t image;
	TRY(images_get(placer->images, IMAGE_UNKNOWN, mode, name, why, &image));
	return place_frame(placer, (struct batch_frame){.image = image}, frame);
}

static struct error *place_anonymous(struct placer *placer, struct process *process,
				     struct mapping *mapping, uint64_t address, uint64_t time,
				     uint32_t *frame)
{
	if (!mapping->image) {
		struct path name =
			path_format("%s (tgid:%d range:0x%" PRIx64 "-0x%" PRIx64 ")",
				    mapping->label, process->pid, mapping->start, mapping->end - 1);
		if (++process->anonymous_images > MAX_ANONYMOUS_IMAGES)
			name = path_format("anon (tgid:%d other ranges)", process->pid);
		TRY(images_get(
			placer->images, IMAGE_ANONYMOUS, MODE_USER, name.text,
			"code made at run time has names only if its maker writes a perf map or a "
			"jitdump while operf records it (node --perf-prof; java "
			"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit)",
			&mapping->image));
	}
	struct batch_frame place = {.image = mapping->image, .address = address};
	TRY(jit_generation(placer->jit, process->pid, address, time, &place.generation));
	TRY(place_frame(placer, place, frame));
	return jit_note_frame(placer->jit, process->pid, *frame, address, time);
}

struct error *place_user_address(struct placer *placer, struct process *process, uint64_t address,
				 uint64_t time, uint32_t *frame)
{
	struct mapping *mapping = address_space_find(&process->maps, address);
	*frame = 0;
	if (!mapping)
		return NULL;
	if (mapping->label)
		return place_anonymous(placer, process, mapping, address, time, frame);
	return place_frame(
		placer,
		(struct batch_frame){.image = mapping->image,
				     .address = address - mapping->start + mapping->offset},
		frame);
}

struct error *place_kernel_address(struct placer *placer, uint64_t address, uint32_t *frame)
{
	const struct kernel_range *range = kernel_space_find(placer->kernel, address);
	struct batch_frame place = {.image = placer->kernel_image, .address = address};
	if (range)
		place = (struct batch_frame){range->section, address - range->start, range->image,
					     0};
	return place_frame(placer, place, frame);
}

static struct error *place_in_process(struct placer *placer, const struct record *record,
				      struct process *process, uint32_t *frame)
{
	if (record->time < process->maps_changed) {
		TRY(tally_loss(placer->tally, record, LOSS_LATE, 1, 0));
		return place_nowhere(
			placer, MODE_USER, "[late]",
			"these samples arrived after their process's mappings had changed", frame);
	}
	TRY(place_user_address(placer, process, record->sample.address, record->time, frame));
	if (*frame)
		return NULL;
	TRY(tally_loss(placer->tally, record, LOSS_UNMAPPED, 1, 0));
	return place_nowhere(
		placer, MODE_USER, "[unknown]",
		"no known mapping held these addresses: the recorder could not see the "
		"process, or records were lost",
		frame);
}

struct error *place_sample(struct placer *placer, const struct record *record,
			   struct process *process, uint32_t *frame)
{
	if (record->sample.is_astray)
		return place_nowhere(placer, record->sample.mode, "[skid]",
				     "the counter overflowed just before the CPU changed mode, and "
				     "its interrupt came after",
				     frame);
	switch (record->sample.mode) {
	case MODE_USER:
		return place_in_process(placer, record, process, frame);
	case MODE_GUEST:
		return place_nowhere(placer, MODE_GUEST, "[guest]",
				     "a virtual machine's code can be named only from inside it",
				     frame);
	case MODE_HYPERVISOR:
		return place_nowhere(placer, MODE_HYPERVISOR, "[hypervisor]",
				     "the hypervisor's code has no names here", frame);
	default:
		return place_kernel_address(placer, record->sample.address, frame);
	}
}
