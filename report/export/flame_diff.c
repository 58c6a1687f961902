#include "report/export/flame_diff.h"

#include <math.h>

#include "report/common/quality_warnings.h"

struct group_change {
	struct change own, total;
	uint32_t open_calls;
};

void flame_diff_deinit(struct flame_diff *diff)
{
	vector_free(&diff->tests);
	vector_free(&diff->changes);
}

struct cell cell_of_amount(const struct amount *amount)
{
	uint64_t weight = amount->weight < 0x1p63 ? (uint64_t)(amount->weight + 0.5) : INT64_MAX;
	return (struct cell){.count = amount->samples, .weight = weight};
}

double flame_diff_pace(const struct flame_diff *diff, size_t event)
{
	struct change unit = {.sides = {[NEW] = {.weight = 1}}};
	double pace = 1 / noise_net_change(&diff->tests.items[event], &unit).sides[NEW].weight;
	return isnormal(pace) ? pace : 1;
}

/* The flame's functions for one of the comparison's: its application, its image and itself. */
struct levels {
	uint32_t functions[ROLE_FUNCTION + 1];
};

static struct error *find_levels(struct flame *flame, const struct comparison *comparison,
				 const struct diff_function *function, struct levels *levels)
{
	TRY(flame_find(flame, (struct flame_label){ROLE_APP, .name = function->app},
		       &levels->functions[ROLE_APP]));
	const struct image *image =
		&comparison->sides[function->side].profile.images.items[function->ids.image];
	for (enum flame_role role = flame->is_flat ? ROLE_IMAGE : ROLE_FUNCTION;
	     function->name && role <= ROLE_FUNCTION; role++) {
		struct flame_label label = {role,  function->name, function->image,
					    image, function->mode, 0};
		TRY(flame_find(flame, label, &levels->functions[role]));
	}
	return NULL;
}

static struct error *copy_tree(struct flame_diff *diff, struct flame *flame,
			       const struct comparison *comparison, const struct diff_tree *tree)
{
	struct levels *levels CLEANUP(free) = calloc(tree->functions.count, sizeof(*levels));
	uint32_t *copies CLEANUP(free) = calloc(tree->calls.nodes.rows.count, sizeof(*copies));
	TRY_ALLOC(levels && copies);
	for (size_t i = 0; i < tree->functions.count; i++)
		TRY(find_levels(flame, comparison, table_at(&tree->functions, i), &levels[i]));
	for (uint32_t node = 1; node < tree->calls.nodes.rows.count; node++) {
		const struct call_node *call = call_node_at(&tree->calls, node);
		enum flame_role last = call->depth ? ROLE_FUNCTION : ROLE_APP;
		uint32_t *copy = &copies[node];
		*copy = flame->is_flat ? 0 : copies[call->key.parent];
		for (enum flame_role role = flame->is_flat ? ROLE_APP : last; role <= last; role++)
			TRY(call_tree_add(&flame->tree, *copy,
					  levels[call->key.function].functions[role], copy));
		TRY(vector_extend_to(&diff->changes, flame->tree.nodes.rows.count * tree->events));
		for (size_t event = 0; event < tree->events; event++)
			change_add(&flame_diff_at(diff, *copy, event)->own,
				   &diff_own(tree, node)[event]);
	}
	return NULL;
}

static void mark_nodes(struct flame_diff *diff, size_t event)
{
	const struct call_tree *tree = &diff->flame->tree;
	struct noise_test test = diff->tests.items[event];
	test.rows = 0;
	for (uint32_t node = tree->nodes.rows.count; node-- > 1;) {
		struct flame_change *change = flame_diff_at(diff, node, event);
		change_add(&change->total, &change->own);
		change_add(&flame_diff_at(diff, call_node_at(tree, node)->key.parent, event)->total,
			   &change->total);
		test.rows += noise_can_tell(&change->total);
	}
	for (uint32_t node = 0; node < tree->nodes.rows.count; node++) {
		struct flame_change *change = flame_diff_at(diff, node, event);
		change->is_marked = noise_is_exceeded(&test, &change->total);
	}
}

struct error *flame_diff_make(struct flame_diff *diff, struct flame *flame,
			      struct comparison *comparison)
{
	struct diff_tree tree DEINIT(diff_tree_deinit) = {0};
	TRY(diff_tree_build(&tree, comparison));

	*flame = flame_of(!count_runs_with_stacks(&comparison->sides[OLD].profile) ||
			  !count_runs_with_stacks(&comparison->sides[NEW].profile));
	diff->flame = flame;
	TRY(vector_extend_to(&diff->tests, tree.events));
	TRY(copy_tree(diff, flame, comparison, &tree));
	for (size_t event = 0; event < diff->tests.count; event++) {
		TRY(noise_test_make(&tree, event, comparison->options.limits,
				    &diff->tests.items[event]));
		mark_nodes(diff, event);
	}
	return flame_link(flame);
}

struct error *flame_diff_mark_groups(const struct flame_diff *diff, size_t event,
				     enum flame_grouping by, id_list *own, id_list *total)
{
	const struct flame *flame = diff->flame;
	uint32_t count = by == PER_LOCATION ? flame->locations.count : flame->functions.count;
	struct group_change *groups CLEANUP(free) = calloc(count, sizeof(*groups));
	TRY_ALLOC(groups);
	for (struct call_walk walk = {0}; call_tree_step(&flame->tree, &walk);) {
		const struct flame_frame_key *function = flame_function_at(flame, walk.node);
		if (by == PER_LOCATION && function->role != ROLE_FUNCTION)
			continue;
		const struct flame_change *change = flame_diff_at(diff, walk.node, event);
		struct group_change *group =
			&groups[by == PER_LOCATION ? function->location
						   : table_index(&flame->functions, function)];
		if (!walk.leaving)
			change_add(&group->own, &change->own);
		if (!walk.leaving && !group->open_calls)
			change_add(&group->total, &change->total);
		group->open_calls += walk.leaving ? -1 : 1;
	}
	struct noise_test own_test = diff->tests.items[event], total_test = own_test;
	own_test.rows = total_test.rows = 0;
	for (uint32_t i = 0; i < count; i++) {
		own_test.rows += noise_can_tell(&groups[i].own);
		total_test.rows += noise_can_tell(&groups[i].total);
	}
	for (uint32_t i = 0; i < count; i++) {
		if (noise_is_exceeded(&own_test, &groups[i].own))
			TRY(vector_push(own, i));
		if (noise_is_exceeded(&total_test, &groups[i].total))
			TRY(vector_push(total, i));
	}
	return NULL;
}
