#include "daemon/maps/address_space.h"

struct error *address_space_add(address_space *space, struct mapping mapping)
{
	TRY(vector_reserve(space, space->count + 2));
	size_t first = vector_count_up_to(space, end, mapping.start);
	size_t after = vector_count_up_to(space, start, mapping.end - 1);

	struct mapping pieces[3];
	size_t count = 0;
	if (first < after && space->items[first].start < mapping.start) {
		pieces[count] = space->items[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (first < after && space->items[after - 1].end > mapping.end) {
		pieces[count] = space->items[after - 1];
		pieces[count].offset += mapping.end - pieces[count].start;
		pieces[count++].start = mapping.end;
	}
	memmove(space->items + first + count, space->items + after,
		(space->count - after) * sizeof(mapping));
	memcpy(space->items + first, pieces, count * sizeof(mapping));
	space->count = space->count - (after - first) + count;
	return NULL;
}

struct mapping *address_space_find(const address_space *space, uint64_t address)
{
	size_t count = vector_count_up_to(space, start, address);
	return count && address < space->items[count - 1].end ? &space->items[count - 1] : NULL;
}

struct error *address_space_copy(const address_space *space, address_space *copy)
{
	copy->count = 0;
	vector_for_each(mapping, space) {
		TRY(vector_push(copy, *mapping));
		if (mapping->label)
			copy->items[copy->count - 1].image = 0;
	}
	return NULL;
}
