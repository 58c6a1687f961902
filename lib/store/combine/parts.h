/* The files of a combined profile, and the reading of their samples. Private to lib/store. */
#ifndef OPLITE_STORE_COMBINE_PARTS_H
#define OPLITE_STORE_COMBINE_PARTS_H

#include "lib/base/message.h"
#include "lib/store/combine/join.h"

struct part {
	const char *path;     /* in the list's pool */
	unsigned flags;       /* of enum part_flags */
	struct profile *open; /* NULL while it is closed */
	/* These detect that another file has been renamed to this path. */
	size_t run_count;
	uint64_t last_start;
	struct id_maps maps; /* empty if none of it is in the whole */
};

struct part_list {
	struct profile_parts methods;
	const struct message_sink *sink;
	struct pool paths;
	struct joiner joiner;
	VECTOR(struct part) parts;
};

/* NULL if out of memory. */
struct part_list *part_list_create(const struct message_sink *sink);
void part_list_free(struct part_list *list);

struct error *part_open(struct part *part);
void part_close(struct part *part);
/* Turns an optional part's error into a warning, which begins with the consequence. */
struct error *skip_bad_part(const struct part_list *list, const struct part *part,
			    struct error *error, const char *consequence);

#endif
