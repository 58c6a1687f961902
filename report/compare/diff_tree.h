/*
 * The stacks of two profiles in one tree, matched by the names of their applications, images and
 * functions, so that neither addresses nor build ids matter. A flat profile has a depth of one.
 */
#ifndef OPLITE_REPORT_DIFF_TREE_H
#define OPLITE_REPORT_DIFF_TREE_H

#include "report/aggregate/call_tree.h"
#include "report/compare/comparison.h"

/* Weights are scaled for multiplexing. They can be compared across rates, as samples cannot. */
struct amount {
	uint64_t samples;
	double weight;
	double variance; /* of the weight: the sum of the squares of the samples' own */
};

struct change {
	struct amount sides[SIDES];
};

static inline void change_add(struct change *sum, const struct change *part)
{
	for (enum side side = OLD; side < SIDES; side++) {
		sum->sides[side].samples += part->sides[side].samples;
		sum->sides[side].weight += part->sides[side].weight;
		sum->sides[side].variance += part->sides[side].variance;
	}
}

/* Keys of --by that belong to a sample and not to its code. Their values make a tag. */
#define DIFF_TAG_KEYS (BY_LABELS | BY_COMM | BY_CGROUP | BY_MODE)

/* A function; or at depth 0 an application, which has no image, module or name. */
struct diff_function {
	struct function_key key; /* the app, image and name, as stable_names.h gives them */
	/* Part of the key too. A tagged sample counts in a copy of its leaf, one level further
	 * down. */
	const char *tag;
	/*
	 * Labels, interned, from the new profile if that has it. With --merge=lib there is no app.
	 */
	const char *app, *image, *module, *name;
	enum cpu_mode mode;
	enum side side;        /* where the labels are from, */
	struct symbol_key ids; /* and its rows there */
};

struct diff_tree {
	struct pool strings;
	struct table functions;
	struct call_tree calls; /* for its shape: it has no cells */
	size_t events;
	bool has_waits; /* which do not follow the machine's speed, and so cannot show it */
	VECTOR(struct change) own, totals;
};

/* Start from a zeroed one. With --focus, stacks start at that function. */
struct error *diff_tree_build(struct diff_tree *tree, struct comparison *comparison);
void diff_tree_deinit(struct diff_tree *tree);

static inline const struct diff_function *diff_function_at(const struct diff_tree *tree,
							   uint32_t node)
{
	return table_at(&tree->functions, call_node_at(&tree->calls, node)->key.function);
}

/* These give one for each of the comparison's events. Node 0's total is that of the whole. */
static inline struct change *diff_own(const struct diff_tree *tree, uint32_t node)
{
	return &tree->own.items[node * tree->events];
}

static inline struct change *diff_total(const struct diff_tree *tree, uint32_t node)
{
	return &tree->totals.items[node * tree->events];
}

#endif
