/* A process's executable mappings. munmap has no record, so a new mapping replaces any overlap. */
#ifndef OPLITE_DAEMON_MAPS_ADDRESS_SPACE_H
#define OPLITE_DAEMON_MAPS_ADDRESS_SPACE_H

#include "lib/base/vector.h"

struct mapping {
	uint64_t start, end, offset;
	uint32_t image;    /* for anonymous memory, 0 until a sample lands in it */
	const char *label; /* what anonymous memory is called; NULL for a file */
};

/* Sorted, with no overlaps. A zeroed one is empty. */
typedef VECTOR(struct mapping) address_space;

struct error *address_space_add(address_space *space, struct mapping mapping);
struct mapping *address_space_find(const address_space *space, uint64_t address);
/* For a fork. The child's anonymous memory is its own. */
struct error *address_space_copy(const address_space *space, address_space *copy);

#endif
