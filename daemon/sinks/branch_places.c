#include "daemon/sinks/branch_places.h"

#include "daemon/maps/offline.h"

void branch_places_forget(struct branch_places *places)
{
	vector_free(&places->image_hashes);
}

static struct error *hash_image(struct branch_places *places, uint32_t number, uint64_t *hash)
{
	TRY(vector_extend_to(&places->image_hashes, (size_t)number + 1));
	uint64_t *known = &places->image_hashes.items[number];
	const struct image_key *key = &images_at(places->resolver->images, number)->key;
	if (!*known)
		*known = hash_text(hash_text(0, key->path), key->identity);
	*hash = *known;
	return NULL;
}

static struct error *find_in_mapping(struct branch_places *places, const struct mapping *mapping,
				     struct branch_place *place)
{
	if (!mapping->label) {
		place->kind = PLACE_FILE;
		TRY(hash_image(places, mapping->image, &place->identity));
		place->identity += place->address - mapping->start + mapping->offset;
		return NULL;
	}
	const struct process *process = places->process;
	uint32_t owner[] = {(uint32_t)process->pid, process->execs, 0};
	TRY(jit_generation(places->resolver->jit, process->pid, place->address,
			   places->record->time, &owner[2]));
	place->kind = PLACE_ANONYMOUS;
	place->identity = hash_bytes(PLACE_ANONYMOUS, owner, sizeof(owner)) + place->address;
	return NULL;
}

/* A 32-bit kernel is known by its text. */
static bool is_in_core_kernel(const struct branch_places *places, uint64_t address)
{
	const struct offline *offline = places->resolver->images->offline;
	return is_in_kernel_half(address) ||
	       (offline && address >= offline->text_start && address < offline->text_end);
}

struct error *branch_place_find(struct branch_places *places, uint64_t address,
				struct branch_place *place)
{
	*place = (struct branch_place){PLACE_UNKNOWN, address, address};
	const struct record *record = places->record;
	if (record->sample.mode == MODE_GUEST || record->sample.mode == MODE_HYPERVISOR) {
		/* The LBR may still hold the host's kernel, and a guest's has no known _stext. */
		uint64_t kept = is_in_core_kernel(places, address) ? 0 : address;
		place->kind = PLACE_FOREIGN;
		place->address = kept;
		place->identity = hash_text(record->sample.mode, "foreign") + kept;
		return NULL;
	}
	const struct mapping *mapping = address_space_find(&places->process->maps, address);
	if (mapping)
		return record->time < places->process->maps_changed
			       ? NULL
			       : find_in_mapping(places, mapping, place);
	const struct kernel_range *range = kernel_space_find(places->resolver->kernel, address);
	if (range || is_in_core_kernel(places, address))
		place->kind = PLACE_KERNEL;
	if (range) {
		TRY(hash_image(places, range->image, &place->identity));
		place->identity =
			hash_text(place->identity, range->section) + address - range->start;
	}
	return NULL;
}

struct error *branch_place_frame(const struct branch_places *places,
				 const struct branch_place *place, uint32_t *frame)
{
	struct frame_resolver *resolver = places->resolver;
	if (place->kind == PLACE_KERNEL)
		return resolve_kernel_address(resolver, place->address, frame);
	if (place->kind == PLACE_FILE || place->kind == PLACE_ANONYMOUS)
		return resolve_user_address(resolver, places->process, place->address,
					    places->record->time, frame);
	/* The image is the one that such a sample would have, but the address is kept. */
	if (place->kind == PLACE_FOREIGN)
		TRY(resolve_ip(resolver, places->record, places->process, frame));
	else
		TRY(unmapped_frame(resolver, frame));
	struct batch_frame raw = *aggregator_frame_at(resolver->aggregator, *frame);
	raw.address = place->address;
	return resolve_frame(resolver, raw, frame);
}
