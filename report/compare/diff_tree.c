#include "report/compare/diff_tree.h"

#include "lib/symbols/elf/demangle.h"
#include "report/common/by_keys.h"
#include "report/common/columns.h"
#include "report/common/labels.h"
#include "report/compare/file_match.h"
#include "report/compare/stable_names.h"

#define UNNAMED_LABEL "(no symbols)"

/* A function or an application as one profile has it. */
struct local_function {
	struct local_key {
		struct symbol_key ids;
		uint32_t tag; /* 0, or its index in the side's tags plus 1 */
	} key;
	const struct frame *frame; /* any of its own; NULL for an application */
	struct function_key stable;
	const char *label; /* like `stable.name`, NULL for code that has no name */
	double weight;
	uint32_t matched;
};

struct local_tree {
	struct table functions, tags;
	struct call_tree calls;
	VECTOR(double) squares; /* of the weights, for each of the tree's cells */
};

struct matcher {
	struct diff_tree *tree;
	struct comparison *comparison;
	struct local_tree sides[SIDES];
	struct file_match files;
};

static void matcher_deinit(struct matcher *matcher)
{
	for (enum side side = OLD; side < SIDES; side++) {
		table_deinit(&matcher->sides[side].functions);
		table_deinit(&matcher->sides[side].tags);
		call_tree_deinit(&matcher->sides[side].calls);
		vector_free(&matcher->sides[side].squares);
	}
	file_match_deinit(&matcher->files);
}

void diff_tree_deinit(struct diff_tree *tree)
{
	pool_deinit(&tree->strings);
	table_deinit(&tree->functions);
	call_tree_deinit(&tree->calls);
	vector_free(&tree->own);
	vector_free(&tree->totals);
}

static struct error *find_local(void *context, row_id app, const struct frame *frame,
				uint32_t *index)
{
	struct table *functions = context;
	struct local_key key = {{app, frame ? frame->image : 0, frame ? frame->symbol : 0}, 0};
	struct local_function *function = table_upsert(functions, &key, NULL);
	TRY_ALLOC(function);
	function->frame = frame;
	*index = table_index(functions, function);
	return NULL;
}

/* Empties the text. */
static struct error *take_text(struct pool *strings, struct text *text, const char **interned)
{
	*interned = text->failed ? NULL : pool_intern(strings, text_string(text));
	text_deinit(text);
	return *interned ? NULL : error_no_memory();
}

/* Demangled names match better: they lack Rust's hash, and the number of a C++ constructor. */
static struct error *name_function(struct pool *strings, struct report *report,
				   struct local_function *function)
{
	struct symbol symbol = report->profile->symbols.items[function->key.ids.symbol];
	if (!symbol.named)
		return NULL;
	struct text text DEINIT(text_deinit) = {0};
	stable_symbol_name(&report->profile->images.items[symbol.image], symbol.name, &text);
	if (strcmp(text_string(&text), symbol.name) != 0) {
		TRY(take_text(strings, &text, &symbol.name));
		symbol.demangled = NULL;
		if (demangle(symbol.name, &text))
			TRY(take_text(strings, &text, &symbol.demangled));
	}
	function->stable.name = symbol_readable_name(&symbol);
	TRY_ALLOC(function->label = function_label(report, &symbol));
	return pool_adopt(strings, &function->stable.name);
}

static struct error *describe(struct matcher *matcher, enum side side,
			      struct local_function *function)
{
	struct pool *strings = &matcher->tree->strings;
	struct report *report = &matcher->comparison->sides[side].report;
	struct function_key *stable = &function->stable;
	struct text text DEINIT(text_deinit) = {0};
	stable_app_name(&report->profile->apps.items[function->key.ids.app], &text);
	TRY(take_text(strings, &text, &stable->app));
	if (!function->frame)
		return file_match_add_app(&matcher->files, side, stable->app);
	const struct image *image = &report->profile->images.items[function->key.ids.image];
	stable_image_name(image, &text);
	TRY(take_text(strings, &text, &stable->image));
	TRY(name_function(strings, report, function));
	return file_match_add_code(&matcher->files, side, stable->image, image->build_id,
				   stable->name, function->weight);
}

static struct error *add_tagged_leaf(struct matcher *matcher, enum side side,
				     const struct sample_group *group, row_id *node)
{
	struct report *report = &matcher->comparison->sides[side].report;
	struct local_tree *local = &matcher->sides[side];
	struct text text DEINIT(text_deinit) = {0};
	by_describe(report->options, BY_FUNCTION, report, group, &text);
	if (!text.length || !*node)
		return text_check(&text);
	const char *tag;
	TRY(take_text(&matcher->tree->strings, &text, &tag));
	const void *known = table_upsert(&local->tags, &tag, NULL);
	TRY_ALLOC(known);
	struct local_function leaf = *(struct local_function *)table_at(
		&local->functions, call_node_at(&local->calls, *node)->key.function);
	leaf.key.tag = table_index(&local->tags, known) + 1;
	struct local_function *tagged = table_upsert(&local->functions, &leaf.key, NULL);
	TRY_ALLOC(tagged);
	tagged->frame = leaf.frame;
	return call_tree_add(&local->calls, *node, table_index(&local->functions, tagged), node);
}

/* As call_tree_add_stacks, with each function directly under its application. */
static struct error *add_leaves(struct local_tree *local, const struct selection *selection,
				id_list *ends)
{
	selection_for_each(group, selection) {
		uint32_t node, function;
		TRY(find_local(&local->functions, group->key.app, NULL, &function));
		TRY(call_tree_add(&local->calls, 0, function, &node));
		TRY(find_local(&local->functions, group->key.app,
			       group_frame(selection->profile, group), &function));
		TRY(call_tree_add(&local->calls, node, function, &node));
		TRY(vector_push(ends, node));
	}
	return NULL;
}

static struct error *read_side(struct matcher *matcher, enum side side)
{
	const struct selection *selection = &matcher->comparison->sides[side].selection;
	struct local_tree *local = &matcher->sides[side];
	*local = (struct local_tree){.functions = TABLE_OF(struct local_function),
				     .tags = SET_OF(const char *),
				     .calls = CALL_TREE_OF(selection)};
	id_list ends CLEANUP_VECTOR = {0};
	TRY(matcher->comparison->is_flat
		    ? add_leaves(local, selection, &ends)
		    : call_tree_add_stacks(&local->calls, selection, true, find_local,
					   &local->functions, &ends));
	for (size_t i = 0; i < ends.count; i++)
		TRY(add_tagged_leaf(matcher, side, table_at(&selection->groups, i),
				    &ends.items[i]));
	TRY(vector_extend_to(&local->squares,
			     local->calls.nodes.rows.count * selection->columns.count));
	for (size_t i = 0; i < ends.count; i++) {
		const struct sample_group *group = table_at(&selection->groups, i);
		TRY(cell_matrix_add(&local->calls.nodes.cells, ends.items[i], group->key.column,
				    group->cell));
		local->squares
			.items[ends.items[i] * selection->columns.count + group->key.column] +=
			group->squares;
	}
	for (uint32_t node = 1; node < local->calls.nodes.rows.count; node++) {
		struct local_function *function = table_at(
			&local->functions, call_node_at(&local->calls, node)->key.function);
		function->weight += (double)call_self(&local->calls, node)->weight;
	}
	for (size_t i = 0; i < local->functions.count; i++)
		TRY(describe(matcher, side, table_at(&local->functions, i)));
	return NULL;
}

static struct error *label(struct pool *strings, const struct report *report,
			   const struct local_function *local, struct diff_function *function)
{
	const struct profile *profile = report->profile;
	const struct app *app = &profile->apps.items[local->key.ids.app];
	const struct image *image = &profile->images.items[local->key.ids.image];
	if (function->key.app)
		function->app = app->kind == APP_PROGRAM ? app_label(report, local->key.ids.app)
							 : local->stable.app;
	if (local->frame) {
		function->image = strstr(image->name, " (tgid:")
					  ? local->stable.image
					  : image_label(report, local->key.ids.image);
		function->mode = sample_mode(app, image, local->frame);
		function->module = image_module_label(image, function->mode);
		function->name = local->label ? local->label : function->key.name;
	}
	TRY(pool_adopt(strings, &function->app));
	TRY(pool_adopt(strings, &function->image));
	TRY(pool_adopt(strings, &function->module));
	return pool_adopt(strings, &function->name);
}

/* A function of a stripped file is known by its address, which holds for one build only. */
static const char *name_unnamed(struct matcher *matcher, const struct profile *profile,
				const struct local_function *local, const char *image)
{
	struct pool *strings = &matcher->tree->strings;
	const struct symbol *symbol = &profile->symbols.items[local->key.ids.symbol];
	if (profile->images.items[local->key.ids.image].kind == IMAGE_UNKNOWN)
		return image;
	if (!local->key.ids.symbol || !file_match_has_one_build(&matcher->files, image))
		return pool_intern(strings, UNNAMED_LABEL);
	const char *offset = strrchr(symbol->name, '+');
	return offset && !symbol->section ? pool_format(strings, "%s%s", image, offset)
					  : pool_intern(strings, symbol->name);
}

static struct error *match_function(struct matcher *matcher, enum side side,
				    struct local_function *local)
{
	const struct report *report = &matcher->comparison->sides[side].report;
	struct function_key key = local->stable;
	key.app =
		report->options->merge_libraries ? NULL : file_match_name(&matcher->files, key.app);
	if (key.image)
		key.image = file_match_name(&matcher->files, key.image);
	if (key.image && !key.name)
		TRY_ALLOC(key.name = name_unnamed(matcher, report->profile, local, key.image));
	struct diff_function wanted = {.key = key};
	if (local->key.tag)
		wanted.tag =
			*(const char **)table_at(&matcher->sides[side].tags, local->key.tag - 1);
	struct diff_function *function = table_upsert(&matcher->tree->functions, &wanted, NULL);
	TRY_ALLOC(function);
	local->matched = table_index(&matcher->tree->functions, function);
	function->side = side;
	function->ids = local->key.ids;
	return label(&matcher->tree->strings, report, local, function);
}

static void add_cells(const struct compared_profile *from, enum side side, const struct cell *cells,
		      const double *squares, struct change *changes)
{
	for (size_t column = 0; column < from->events.count; column++) {
		if (from->events.items[column] == NOT_COMPARED || !cells[column].count)
			continue;
		const struct report_column *info = &from->selection.columns.items[column];
		double running = info->has_off_cpu ? 0 : running_percent(info);
		double scale = running > 0 ? 100 / running : 1;
		struct amount *amount = &changes[from->events.items[column]].sides[side];
		amount->samples += cells[column].count;
		amount->weight += (double)cells[column].weight * scale;
		amount->variance += squares[column] * scale * scale;
	}
}

static struct error *merge_side(struct matcher *matcher, enum side side)
{
	struct diff_tree *tree = matcher->tree;
	const struct local_tree *local = &matcher->sides[side];
	for (size_t i = 0; i < local->functions.count; i++)
		TRY(match_function(matcher, side, table_at(&local->functions, i)));
	VECTOR(uint32_t) merged CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&merged, local->calls.nodes.rows.count));
	for (uint32_t node = 1; node < merged.count; node++) {
		struct call_key key = call_node_at(&local->calls, node)->key;
		const struct local_function *function = table_at(&local->functions, key.function);
		TRY(call_tree_add(&tree->calls, merged.items[key.parent], function->matched,
				  &merged.items[node]));
		TRY(vector_extend_to(&tree->own, tree->calls.nodes.rows.count * tree->events));
		add_cells(&matcher->comparison->sides[side], side, call_self(&local->calls, node),
			  &local->squares.items[node * local->calls.nodes.columns],
			  diff_own(tree, merged.items[node]));
	}
	return NULL;
}

static void scale_amount(struct amount *amount, double factor)
{
	amount->weight *= factor;
	amount->variance *= factor * factor;
}

/* Scales the new weights of each event to the old total. */
static void normalize(struct diff_tree *tree)
{
	for (size_t i = 0; i < tree->events; i++) {
		const struct amount *whole = diff_total(tree, 0)[i].sides;
		double factor = whole[OLD].weight > 0 && whole[NEW].weight > 0
					? whole[OLD].weight / whole[NEW].weight
					: 1;
		for (uint32_t node = 0; node < tree->calls.nodes.rows.count; node++) {
			scale_amount(&diff_own(tree, node)[i].sides[NEW], factor);
			scale_amount(&diff_total(tree, node)[i].sides[NEW], factor);
		}
	}
}

struct error *diff_tree_build(struct diff_tree *tree, struct comparison *comparison)
{
	tree->functions = (struct table){.key_size = offsetof(struct diff_function, app),
					 .entry_size = sizeof(struct diff_function)};
	tree->calls.nodes.rows = TABLE_OF(struct call_node);
	tree->events = comparison->events.count;
	tree->has_waits = selection_has_off_cpu(&comparison->sides[NEW].selection);
	struct matcher matcher DEINIT(matcher_deinit) = {
		.tree = tree, .comparison = comparison, .files = file_match_of(&tree->strings)};
	TRY(read_side(&matcher, OLD));
	TRY(read_side(&matcher, NEW));
	TRY(file_match_finish(&matcher.files));
	TRY(merge_side(&matcher, OLD));
	TRY(merge_side(&matcher, NEW));
	TRY(vector_extend_to(&tree->totals, tree->own.count));
	for (uint32_t node = tree->calls.nodes.rows.count; node-- > 1;) {
		uint32_t parent = call_node_at(&tree->calls, node)->key.parent;
		for (size_t i = 0; i < tree->events; i++) {
			change_add(&diff_total(tree, node)[i], &diff_own(tree, node)[i]);
			change_add(&diff_total(tree, parent)[i], &diff_total(tree, node)[i]);
		}
	}
	if (comparison->options.normalize)
		normalize(tree);
	return NULL;
}
