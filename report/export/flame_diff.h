/* Two profiles on one flame graph's tree, with the changes that opreport --diff would mark. */
#ifndef OPLITE_REPORT_FLAME_DIFF_H
#define OPLITE_REPORT_FLAME_DIFF_H

#include "report/compare/noise.h"
#include "report/export/flame.h"

struct flame_change {
	struct change own, total;
	bool is_marked; /* the total's change exceeds noise */
};

struct flame_diff {
	const struct flame *flame;
	VECTOR(struct noise_test) tests;     /* for each of the comparison's events */
	VECTOR(struct flame_change) changes; /* for each node and event */
};

/* Makes and links the flame too. Start from zeroed ones. */
struct error *flame_diff_make(struct flame_diff *diff, struct flame *flame,
			      struct comparison *comparison);
void flame_diff_deinit(struct flame_diff *diff);

static inline struct flame_change *flame_diff_at(const struct flame_diff *diff, uint32_t node,
						 size_t event)
{
	return &diff->changes.items[node * diff->tests.count + event];
}

/* The steady functions' new / old, which stands for the machine's speed in marks and colours. */
double flame_diff_pace(const struct flame_diff *diff, size_t event);
struct cell cell_of_amount(const struct amount *amount);

enum flame_grouping {
	PER_FUNCTION,
	PER_LOCATION
};
/* Lists those whose own samples changed by more than noise, and those whose totals did. */
struct error *flame_diff_mark_groups(const struct flame_diff *diff, size_t event,
				     enum flame_grouping by, id_list *own, id_list *total);

#endif
