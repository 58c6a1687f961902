/*
 * The `times` column of `sample_time`. It has a fixed number of bytes for each sample of the rows
 * of `sample` from its own `part` on, in the order of their entries. Each byte is a base 100 digit
 * plus 1, the highest first, so that SQL can decode it. A time counts the run's resolution from the
 * start of the slice, which takes two digits at 100 microseconds. If event_has_own_weights, two
 * more digits hold 10 * M + E for a weight of about M times 10 to the E. Private to lib/store.
 */
#ifndef OPLITE_STORE_TIME_LIST_H
#define OPLITE_STORE_TIME_LIST_H

#include "lib/base/cursor.h"
#include "lib/store/model.h"

enum {
	/* A list ends with the first row of `sample` that takes it past this many bytes. */
	TIME_LIST_FULL = 900,
	LONGEST_SAMPLE_TIME = 7
};

struct time_layout {
	uint64_t resolution; /* not 0 */
	bool has_weights;
};

size_t time_layout_bytes(struct time_layout layout);
/* Writes time_layout_bytes of them. */
void time_list_put(struct time_layout layout, struct sample_time time, unsigned char *bytes);
/* Reads a sample's `count` times, and divides its weight among them. False if they are malformed.
 */
bool time_list_take(struct time_layout layout, struct cursor *list, const struct sample *sample,
		    struct sample_time *times);

#endif
