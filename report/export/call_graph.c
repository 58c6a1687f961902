#include "report/export/call_graph.h"

#include "report/common/labels.h"

void call_graph_deinit(struct call_graph *graph)
{
	table_deinit(&graph->functions);
	grouping_deinit(&graph->locations);
	call_tree_deinit(&graph->tree);
	grouping_deinit(&graph->arcs);
}

static struct error *find_function(struct call_graph *graph, row_id app, const struct frame *frame,
				   uint32_t *index)
{
	struct symbol_key key = frame ? (struct symbol_key){0, frame->image, frame->symbol}
				      : (struct symbol_key){app, 0, 0};
	const struct graph_function *function = table_upsert(&graph->functions, &key, NULL);
	TRY_ALLOC(function);
	*index = table_index(&graph->functions, function);
	return NULL;
}

static struct error *add_location(struct call_graph *graph, struct location_key key,
				  uint32_t *index)
{
	const struct graph_location *location = grouping_add_cells(&graph->locations, &key, NULL);
	TRY_ALLOC(location);
	*index = table_index(&graph->locations.rows, location);
	return NULL;
}

static struct error *find_only_location(void *context, row_id app, const struct frame *frame,
					uint32_t *index)
{
	struct location_key key = {0};
	TRY(find_function(context, app, frame, &key.function));
	return add_location(context, key, index);
}

static struct error *find_location(void *context, row_id app, const struct frame *frame,
				   uint32_t *index)
{
	if (!frame)
		return find_only_location(context, app, frame, index);
	struct call_graph *graph = context;
	const struct profile *profile = graph->selection->profile;
	struct location_key key = {.address = frame->address,
				   .file = profile->source_files.items[frame->file].path,
				   .line = frame->line > 0 ? frame->line : 0};
	TRY(find_function(graph, app, frame, &key.function));
	TRY(add_location(graph, key, index));
	if (!graph->selection->options->has_inlined_frames)
		graph_location_at(graph, *index)->inlining = frame->inlining;
	return NULL;
}

struct error *call_graph_build(struct call_graph *graph, bool by_address)
{
	TRY(call_tree_build(&graph->tree, graph->selection, true,
			    by_address ? find_location : find_only_location, graph));
	return call_tree_link(&graph->tree, NULL, NULL);
}

struct error *call_graph_find_leaves(struct call_graph *graph, bool by_address, id_list *leaves)
{
	return call_tree_add_stacks(&graph->tree, graph->selection, true,
				    by_address ? find_location : find_only_location, graph, leaves);
}

static uint64_t most_samples(const struct cell *cells, size_t columns)
{
	uint64_t most = 0;
	for (size_t i = 0; i < columns; i++)
		most = cells[i].count > most ? cells[i].count : most;
	return most;
}

static struct error *add_sampled_arcs(struct call_graph *graph)
{
	const struct call_tree *tree = &graph->tree;
	for (struct call_walk walk = {0}; call_tree_step(tree, &walk);) {
		const struct call_node *node = call_node_at(tree, walk.node);
		if (!node->depth)
			continue;
		struct location_key location = graph_location_of_node(graph, walk.node)->key;
		struct graph_function *callee = graph_function_at(graph, location.function);
		const struct cell *total = call_total(tree, walk.node);
		struct graph_arc_key key = {call_node_at(tree, node->key.parent)->key.function,
					    location.function};
		struct graph_arc *arc =
			grouping_add_cells(&graph->arcs, &key, callee->open_calls ? NULL : total);
		TRY_ALLOC(arc);
		if (walk.leaving) {
			callee->open_calls--;
			arc->open_calls--;
			continue;
		}
		callee->open_calls++;
		if (!arc->open_calls++) {
			arc->samples += most_samples(total, tree->nodes.columns);
			arc->weight += total->weight;
		}
		TRY_ALLOC(grouping_add_cells(&graph->locations, &location,
					     call_self(tree, walk.node)));
	}
	return NULL;
}

static struct error *add_pair(struct call_graph *graph, const struct selected_pair *pair)
{
	const struct frame *frames = graph->selection->profile->frames.items;
	struct graph_arc_key key;
	uint32_t callee;
	TRY(find_location(graph, pair->app, &frames[pair->caller], &key.location));
	TRY(find_location(graph, pair->app, &frames[pair->callee], &callee));
	key.callee = graph_location_at(graph, callee)->key.function;
	struct sample_group group = {.key.column = pair->column, .cell = pair->cell};
	struct graph_arc *arc = grouping_add(&graph->arcs, &key, &group);
	TRY_ALLOC(arc);
	arc->samples = most_samples(grouping_cells(&graph->arcs, arc), graph->arcs.columns);
	arc->weight = grouping_cells(&graph->arcs, arc)->weight;
	return NULL;
}

static bool is_selected(const struct selection *selection, const struct timing *timing,
			row_id stack)
{
	const struct profile *profile = selection->profile;
	const struct selection_options *options = selection->options;
	const struct task *task = &profile->tasks.items[timing->task];
	const struct app *app = &profile->apps.items[task->app];
	const struct frame *entry = profile_top_frame(profile, stack);
	const struct image *image = &profile->images.items[entry->image];
	return (!options->focus || selection->focus_calls.items[stack]) &&
	       (!options->own_code_only || counts_as_own_code(options, app, image)) &&
	       selection_wants_symbol(selection, entry->symbol) &&
	       spec_wants_task(options->spec, task, timing->cpu) &&
	       spec_wants_mode(options->spec, image->mode) &&
	       spec_wants_labels(options->spec, profile, timing->labels) &&
	       spec_wants_matches(options->spec, spec_match_app(options->spec, app),
				  spec_match_image(options->spec, image));
}

static struct error *add_timing(struct call_graph *graph, const struct timing *timing, row_id stack)
{
	const struct profile *profile = graph->selection->profile;
	row_id app = profile->tasks.items[timing->task].app;
	row_id site = profile->stacks.items[stack].parent;
	uint32_t entry;
	struct graph_arc_key key;
	TRY(find_location(graph, app, profile_top_frame(profile, stack), &entry));
	TRY(find_location(graph, app, site ? profile_top_frame(profile, site) : NULL,
			  &key.location));
	graph_location_at(graph, entry)->probed_time += timing->self;
	key.callee = graph_location_at(graph, entry)->key.function;
	graph_function_at(graph, key.callee)->is_probed = graph->has_timings = true;
	struct graph_arc *arc = grouping_add_cells(&graph->arcs, &key, NULL);
	TRY_ALLOC(arc);
	arc->calls += timing->calls;
	arc->probed_time += timing->wall - timing->recursive_wall;
	return NULL;
}

struct error *call_graph_add_arcs(struct call_graph *graph)
{
	const struct selection *selection = graph->selection;
	const struct profile *profile = selection->profile;
	TRY(add_sampled_arcs(graph));
	vector_for_each(pair, &selection->pairs)
		TRY(add_pair(graph, pair));
	/* Timings are sums over the whole run. */
	if (selection_has_window(selection->options))
		return NULL;
	profile_for_each(timing, &profile->timings) {
		/* Only an export makes frames for system calls. */
		const id_list *placed = &selection->options->timed_stacks;
		row_id stack =
			profile->probes.items[timing->probe].kind == PROBE_FUNCTION ? timing->stack
			: placed->count ? placed->items[profile_id_of(timing, &profile->timings)]
					: 0;
		if (stack && is_selected(selection, timing, stack))
			TRY(add_timing(graph, timing, stack));
	}
	return NULL;
}

const char *graph_function_label(struct report *report, const struct graph_function *function)
{
	const struct symbol_key *key = &function->key;
	return key->app ? app_label(report, key->app)
			: symbol_label(report, key->image, key->symbol);
}
