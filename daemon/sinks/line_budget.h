/*
 * Decides which cache lines get a label of their own. The first FREE_LINES do at once. After those
 * a line must earn its place with 2 samples, then 4, 8 and so on, doubling for every
 * LINES_PER_DOUBLING, so a busy line gets one however late it comes. Contended samples have a
 * budget of their own, which no number of other lines can use up.
 */
#ifndef OPLITE_DAEMON_SINKS_LINE_BUDGET_H
#define OPLITE_DAEMON_SINKS_LINE_BUDGET_H

#include "lib/base/error.h"
#include "lib/base/table.h"

enum {
	FREE_LINES = 10000,
	LINES_PER_DOUBLING = 1000
};

/* Equal for exactly the addresses that are in the same line of memory. */
struct line_key {
	uint64_t owner, device, inode, line;
};

struct kept_line {
	struct line_key key;
	const char *label; /* the caller's; NULL at first */
};

struct line_budget {
	struct table kept;
	struct line_class {
		uint32_t lines;
		struct line_candidate *candidates; /* NULL until the free lines are gone */
	} plain, contended;
};

void line_budget_init(struct line_budget *budget);
void line_budget_deinit(struct line_budget *budget);
/* Counts one sample. *line is NULL if its line has no place, and lasts until the next call. */
struct error *line_budget_admit(struct line_budget *budget, const struct line_key *key,
				bool is_contended, struct kept_line **line);

#endif
