/* Puts the records of all rings in time order, holding each until no older one can arrive. */
#ifndef OPLITE_DAEMON_PIPELINE_ORDER_H
#define OPLITE_DAEMON_PIPELINE_ORDER_H

#include "daemon/maps/images.h"
#include "daemon/records/record.h"
#include "lib/base/radix.h"

/* A zeroed one is empty. */
struct order {
	struct record_batch waiting;
	struct sorter due;
};

typedef struct error *record_visitor(void *context, struct record *record);

/*
 * Takes the batch's records, then visits and frees all that are older than its horizon. Records
 * with equal times keep the order in which they came. After an error, only deinit is safe.
 */
struct error *order_release(struct order *order, struct record_batch *records,
			    record_visitor *visit, void *context);
/* For a compaction: a waiting RECORD_MAP has its image's number already. */
struct error *order_carry_over(struct order *order, struct image_mover *images);
void order_deinit(struct order *order);

#endif
