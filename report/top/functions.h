/* Numbers for functions that stay the same when a profile is read again, or the next one is. */
#ifndef OPLITE_REPORT_TOP_FUNCTIONS_H
#define OPLITE_REPORT_TOP_FUNCTIONS_H

#include "report/load/function_key.h"
#include "report/top/feed.h"

struct function {
	/* Its image is a program, library or kernel module, or such as [kernel]. */
	struct function_key key;
};

struct functions {
	const struct view_options *shown;
	struct table all;
	struct pool strings; /* for any name that must outlive a profile */
};

void functions_init(struct functions *functions, const struct view_options *shown);
void functions_deinit(struct functions *functions);
/* The function of one frame of a sample group's stack. Ids count from 1. */
struct error *function_of(struct functions *functions, struct feed_file *file,
			  const struct sample_group *group, const struct frame *frame, row_id *id);

static inline const struct function_key *function_at(const struct functions *functions, row_id id)
{
	return table_at(&functions->all, id - 1);
}

#endif
