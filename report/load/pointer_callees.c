#include "report/load/pointer_callees.h"

#include "lib/base/table.h"
#include "lib/base/text.h"

struct named_target {
	struct target_key {
		row_id probe, symbol;
	} key;
	row_id probe;
};

struct error *name_pointer_callees(struct profile *profile)
{
	struct table targets DEINIT(table_deinit) = TABLE_OF(struct named_target);
	for (size_t i = 1; i < profile->timings.count; i++) {
		struct timing *timing = &profile->timings.items[i];
		struct probe probe = profile->probes.items[timing->probe];
		const struct frame *frame =
			&profile->frames.items[profile->stacks.items[timing->stack].frame];
		const struct symbol *symbol = &profile->symbols.items[frame->symbol];
		const struct image *image = &profile->images.items[frame->image];
		if (!same_text(probe.name, POINTER_CALLEE) || !symbol->name ||
		    image->kind == IMAGE_UNKNOWN)
			continue;
		struct named_target *target = table_upsert(
			&targets, &(struct target_key){timing->probe, frame->symbol}, NULL);
		TRY_ALLOC(target);
		if (!target->probe) {
			probe.name = symbol->name;
			probe.demangled = symbol->demangled;
			probe.address = symbol->address;
			probe.is_by_pointer = true;
			/* The probes of the core kernel have a name of their own for it. */
			probe.image = image->kind == IMAGE_KERNEL ? "kernel" : image->name;
			probe.image_path = image->kind == IMAGE_KERNEL ? "kernel"
					   : image->module             ? image->name
								       : image->path;
			probe.module = image->module;
			TRY(pool_adopt(&profile->strings, &probe.image));
			TRY(pool_adopt(&profile->strings, &probe.image_path));
			target->probe = (row_id)profile->probes.count;
			TRY(vector_push(&profile->probes, probe));
		}
		timing->probe = target->probe;
	}
	return NULL;
}
