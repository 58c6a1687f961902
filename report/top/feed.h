/* The samples that optop shows: of a saved profile, or of a recording as it grows and rotates. */
#ifndef OPLITE_REPORT_TOP_FEED_H
#define OPLITE_REPORT_TOP_FEED_H

#include "report/common/query.h"

/* One profile in memory. Its files are open only while it is being read. */
struct feed_file {
	struct profile profile;
	struct selection_options options;
	struct selection selection;
	uint64_t first_shown; /* sample groups of earlier slices have left the window */
	struct feed_file
		*earlier; /* the period before a rotation, while the window reaches into it */
	bool sought_earlier;
	ino_t inode;
	uint64_t reload_at;
	id_list moved_stacks; /* by --hide-kernel or --hide-runtime; it then cannot catch up */
	id_list symbol_functions, image_functions; /* see functions.h */
};

struct feed_request {
	uint64_t window; /* in seconds; 0 for everything */
	unsigned needs;  /* of enum group_key */
	bool needs_waits;
	bool is_frozen; /* no newer samples than the last time */
};

/* Set the first two members of a zeroed one. */
struct feed {
	struct query *query;
	struct path path; /* where a recorder writes or may come to; may be empty */

	struct feed_file *newest; /* NULL until there is something to read */
	bool is_live;
	struct feed_request wanted; /* what was last read */
	uint64_t span;              /* the length of recording that it covers */
	uint64_t end_slice;
	uint64_t next_read;
	struct message_sink sink;
	struct text warnings; /* what a report would print, a line each */
};

void feed_deinit(struct feed *feed);
bool is_being_recorded(const char *path);
/* Whether feed_read would give anything new. */
bool feed_is_due(struct feed *feed, struct feed_request wanted);
/* After an error the feed still has its last samples, or none, and can be read again. */
struct error *feed_read(struct feed *feed, struct feed_request wanted);

#define feed_for_each(file, feed)                                                                  \
	for (struct feed_file * (file) = (feed)->newest; (file); (file) = (file)->earlier)

static inline const struct run *last_run(const struct profile *profile)
{
	return &profile->runs.items[profile->runs.count - 1];
}

#endif
