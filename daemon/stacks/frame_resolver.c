#include "daemon/stacks/frame_resolver.h"

#include <inttypes.h>

#include "daemon/maps/jit_remedy.h"
#include "lib/base/file.h"
#include "lib/base/message.h"

/* A JIT can map a page for each function. Past this many, a process's mappings share one image. */
enum {
	MAX_ANONYMOUS_IMAGES = 32
};

struct error *resolve_image(struct frame_resolver *resolver, uint32_t image)
{
	return images_at(resolver->images, image)->announced
		       ? NULL
		       : images_announce(resolver->images, image, resolver->batch);
}

struct error *resolve_frame(struct frame_resolver *resolver, struct batch_frame frame,
			    uint32_t *number)
{
	TRY(resolve_image(resolver, frame.image));
	return aggregator_frame(resolver->aggregator, &frame, number);
}

struct error *unknown_frame(struct frame_resolver *resolver, enum cpu_mode mode, const char *name,
			    const char *why, uint32_t *frame)
{
	uint32_t image;
	TRY(images_get(resolver->images, IMAGE_UNKNOWN, mode, name, why, &image));
	return resolve_frame(resolver, (struct batch_frame){.image = image}, frame);
}

static struct error *resolve_anonymous(struct frame_resolver *resolver, struct process *process,
				       struct mapping *mapping, uint64_t address, uint64_t time,
				       uint32_t *frame)
{
	if (!mapping->image) {
		struct message name = message_format(
			"%s (tgid:%d range:0x%" PRIx64 "-0x%" PRIx64 ")", mapping->label,
			process->pid, mapping->start, mapping->end - 1);
		if (++process->anonymous_images > MAX_ANONYMOUS_IMAGES)
			name = message_format("anon (tgid:%d other ranges)", process->pid);
		TRY(images_get(resolver->images, IMAGE_ANONYMOUS, MODE_USER, name.text,
			       jit_remedy(resolver->images, process), &mapping->image));
	}
	struct batch_frame raw = {.image = mapping->image, .address = address};
	TRY(jit_generation(resolver->jit, process->pid, address, time, &raw.generation));
	TRY(resolve_frame(resolver, raw, frame));
	return jit_note_frame(resolver->jit, process->pid, *frame, address, time);
}

/*
 * Code that runs from a memfd with no ELF file in it was made at run time. In another such file it
 * is taken to be if the process lists its code. The mapping then counts as anonymous.
 */
static struct error *recognize_jit_file(struct frame_resolver *resolver,
					const struct process *process, struct mapping *mapping,
					uint64_t time)
{
	const char *path = images_at(resolver->images, mapping->image)->source.path;
	bool is_jit = is_memfd(path);
	if (!is_jit)
		TRY(jit_has_files(resolver->jit, process->pid, time, &is_jit));
	if (is_jit) {
		TRY_ALLOC(mapping->label = pool_intern(resolver->images->strings, base_name(path)));
		mapping->image = 0;
	}
	return NULL;
}

struct error *resolve_user_address(struct frame_resolver *resolver, struct process *process,
				   uint64_t address, uint64_t time, uint32_t *frame)
{
	struct mapping *mapping = address_space_find(&process->maps, address);
	*frame = 0;
	if (!mapping)
		return NULL;
	if (!mapping->label && images_at(resolver->images, mapping->image)->may_hold_jit_code)
		TRY(recognize_jit_file(resolver, process, mapping, time));
	if (mapping->label)
		return resolve_anonymous(resolver, process, mapping, address, time, frame);
	return resolve_frame(
		resolver,
		(struct batch_frame){.image = mapping->image,
				     .address = address - mapping->start + mapping->offset},
		frame);
}

struct error *resolve_kernel_address(struct frame_resolver *resolver, uint64_t address,
				     uint32_t *frame)
{
	const struct kernel_range *range = kernel_space_find(resolver->kernel, address);
	struct batch_frame raw = {.image = resolver->kernel_image, .address = address};
	if (range)
		raw = (struct batch_frame){range->section, address - range->start, range->image, 0};
	return resolve_frame(resolver, raw, frame);
}

struct error *unmapped_frame(struct frame_resolver *resolver, uint32_t *frame)
{
	return unknown_frame(
		resolver, MODE_USER, "[unknown]",
		"no known mapping held these addresses: the recorder could not see the "
		"process, or records were lost",
		frame);
}

static struct error *resolve_in_process(struct frame_resolver *resolver,
					const struct record *record, struct process *process,
					uint32_t *frame)
{
	if (record->time < process->maps_changed) {
		TRY(aggregator_loss(resolver->aggregator, record, LOSS_LATE, 1, 0));
		return unknown_frame(
			resolver, MODE_USER, "[late]",
			"these samples arrived after their process's mappings had changed", frame);
	}
	TRY(resolve_user_address(resolver, process, record->sample.address, record->time, frame));
	if (*frame)
		return NULL;
	TRY(aggregator_loss(resolver->aggregator, record, LOSS_UNMAPPED, 1, 0));
	return unmapped_frame(resolver, frame);
}

struct error *resolve_ip(struct frame_resolver *resolver, const struct record *record,
			 struct process *process, uint32_t *frame)
{
	if (record->sample.is_astray)
		return unknown_frame(resolver, record->sample.mode, "[skid]",
				     "the counter overflowed just before the CPU changed mode, and "
				     "its interrupt came after",
				     frame);
	switch (record->sample.mode) {
	case MODE_USER:
		return resolve_in_process(resolver, record, process, frame);
	case MODE_GUEST:
		return unknown_frame(resolver, MODE_GUEST, "[guest]",
				     "a virtual machine's code can be named only from inside it",
				     frame);
	case MODE_HYPERVISOR:
		return unknown_frame(resolver, MODE_HYPERVISOR, "[hypervisor]",
				     "the hypervisor's code has no names here", frame);
	default:
		return resolve_kernel_address(resolver, record->sample.address, frame);
	}
}
