/* Fills `sample` and `sample_time`, and keeps `total` not far behind it. Private to lib/store. */
#ifndef OPLITE_STORE_WRITE_COUNT_WRITER_H
#define OPLITE_STORE_WRITE_COUNT_WRITER_H

#include "lib/base/radix.h"
#include "lib/base/table.h"
#include "lib/store/connection.h"
#include "lib/store/count_list.h"
#include "lib/store/time_list.h"

struct count_writer {
	const struct connection *connection;
	sqlite3_stmt *add_sample, *add_times, *add_total, *drop_totals;
	VECTOR(struct queued_count) queued;
	struct sorter sorter;
	VECTOR(struct sample_time) by_weight; /* of the queued samples that a field weighs */
	VECTOR(struct written_event) events;
	uint64_t resolution;         /* of the run in hand; set it as that begins */
	VECTOR(unsigned char) times; /* of the rows from `times_part` on */
	int64_t times_part;
	uint64_t slice;
	int64_t parts; /* of that slice */
	/* These are in the rows of `total` after the settled one, which are replaced whole. */
	struct table totals;
	int64_t settled_total, last_total;
	uint64_t untotalled; /* entries of `sample` since */
	bool stacks_were_compacted;
};

/* Start from a zeroed one, and deinit it also if this fails. */
struct error *count_writer_init(struct count_writer *writer, const struct connection *connection);
void count_writer_deinit(struct count_writer *writer);
struct error *count_writer_set_event(struct count_writer *writer, row_id id,
				     const struct event *event);
/* The sample's times must last until the flush. */
struct error *count_writer_queue(struct count_writer *writer, row_id context,
				 const struct sample *sample);
/* Writes what is queued. Slices never go back. */
struct error *count_writer_flush(struct count_writer *writer, uint64_t slice);
/* Whether to write the totals before anything of this slice is queued. */
bool count_writer_totals_are_due(const struct count_writer *writer, uint64_t totals_until,
				 uint64_t slice);
/* At a run's end: unless many would be written for the first time, to save a reader under half. */
bool count_writer_last_totals_are_due(const struct count_writer *writer);
struct error *count_writer_write_totals(struct count_writer *writer);
/* Leaves the rows of `total` as they are for good, and starts new totals. */
void count_writer_settle(struct count_writer *writer);

#endif
