/*
 * OProfile's differential profile: the new profile's -l, with the change in each function's share.
 */
#include <math.h>

#include "report/compare/view_diff.h"
#include "report/print/header.h"
#include "report/print/symbol_columns.h"

struct differential {
	struct diff_report *diff;
	size_t events;
	struct symbol_rows rows; /* a key's symbol is the index of a function of the tree */
	struct change *changes;  /* for each function and event */
	VECTOR(struct differential_cell) cells;
};

static void differential_deinit(struct differential *view)
{
	symbol_rows_deinit(&view->rows);
	free(view->changes);
	vector_free(&view->cells);
}

static const struct change *changes_of(const struct differential *view,
				       const struct symbol_row *row)
{
	return &view->changes[row->key.symbol * view->events];
}

static const struct diff_function *function_of(const struct differential *view,
					       const struct symbol_row *row)
{
	return table_at(&view->diff->tree.functions, row->key.symbol);
}

static bool has_samples(const struct differential *view, size_t function, enum side side)
{
	for (size_t i = 0; i < view->events; i++) {
		if (view->changes[function * view->events + i].sides[side].samples)
			return true;
	}
	return false;
}

/* A function that the new profile lacks is shown with its old samples. */
static enum side side_of(const struct differential *view, const struct symbol_row *row)
{
	return has_samples(view, row->key.symbol, NEW) ? NEW : OLD;
}

static double share_of(const struct differential *view, size_t event, enum side side, double weight)
{
	double whole = diff_total(&view->diff->tree, 0)[event].sides[side].weight;
	return whole > 0 ? 100 * (weight / whole) : 0;
}

static double change_in_share(const struct differential *view, const struct symbol_row *row,
			      size_t event)
{
	const struct amount *sides = changes_of(view, row)[event].sides;
	double old = share_of(view, event, OLD, sides[OLD].weight);
	double new = share_of(view, event, NEW, sides[NEW].weight);
	if (side_of(view, row) == OLD)
		return -INFINITY;
	if (old == new)
		return 0;
	return old > 0 ? 100 * (new - old) / old : INFINITY;
}

static struct error *add_row(struct differential *view, uint32_t index)
{
	struct diff_report *diff = view->diff;
	struct symbol_row *row = grouping_add_cells(&view->rows.symbols,
						    &(struct symbol_key){.symbol = index}, NULL);
	TRY_ALLOC(row);
	const struct diff_function *function = function_of(view, row);
	TRY(symbol_row_describe(row, &diff->comparison.sides[function->side].report,
				function->ids));
	row->name = function->name;
	row->image = function->image;
	row->app = function->app ? function->app : function->image;
	/* It is sorted as if its samples were of the new profile's rate. */
	const struct amount *whole = diff_total(&diff->tree, 0)->sides;
	enum side side = side_of(view, row);
	double weight = changes_of(view, row)->sides[side].weight;
	if (side == OLD && whole[OLD].weight > 0 && whole[NEW].samples)
		weight *= (whole[NEW].weight / (double)whole[NEW].samples) /
			  (whole[OLD].weight / (double)whole[OLD].samples);
	return cell_matrix_add(&view->rows.symbols.cells,
			       table_index(&view->rows.symbols.rows, row), 0,
			       (struct cell){.weight = (uint64_t)fmin(weight, 0x1p63)});
}

static struct error *add_rows(struct differential *view)
{
	const struct diff_tree *tree = &view->diff->tree;
	TRY_ALLOC(view->changes =
			  calloc(tree->functions.count * view->events, sizeof(struct change)));
	for (uint32_t node = 1; node < tree->calls.nodes.rows.count; node++) {
		size_t function = call_node_at(&tree->calls, node)->key.function;
		for (size_t i = 0; i < view->events; i++)
			change_add(&view->changes[function * view->events + i],
				   &diff_own(tree, node)[i]);
	}
	for (uint32_t i = 0; i < tree->functions.count; i++) {
		if (has_samples(view, i, OLD) || has_samples(view, i, NEW))
			TRY(add_row(view, i));
	}
	return symbol_rows_sort(&view->rows);
}

/* Here the threshold is for the change. */
static void choose_rows(struct differential *view)
{
	struct symbol_rows *rows = &view->rows;
	size_t kept = 0;
	vector_for_each(item, &rows->symbols.order) {
		const struct symbol_row *row = *item;
		bool is_wanted = false;
		for (size_t i = 0; i < view->events; i++)
			is_wanted |= fabs(change_in_share(view, row, i)) >=
				     view->diff->options->threshold;
		const struct function_key *key = &function_of(view, row)->key;
		const struct function_key *first = &function_of(view, symbol_row_at(rows, 0))->key;
		rows->shows_app |= key->app ? key->app != first->app : key->image != first->image;
		if (!is_wanted)
			continue;
		rows->shows_image |= key->app && key->app != key->image;
		rows->has_wide_addresses |= row->address > UINT32_MAX;
		rows->symbols.order.items[kept++] = row;
	}
	rows->symbols.order.count = kept;
}

static void print_row(struct differential *view, const struct symbol_row *row)
{
	struct line line = {view->diff->out, 0};
	line_symbol_address(&line, &view->rows, row);
	for (size_t i = 0; i < view->events; i++) {
		const struct amount *sides = changes_of(view, row)[i].sides;
		struct differential_cell *cell = &view->cells.items[i];
		cell->count = sides[side_of(view, row)].samples;
		cell->percent = share_of(view, i, NEW, sides[NEW].weight);
		cell->running_count += sides[NEW].samples;
		cell->running_percent += cell->percent;
		cell->change = change_in_share(view, row, i);
		line_differential(&line, view->diff->options, cell);
	}
	line_symbol_names(&line, &view->rows, row, row->name);
}

/* The header of the new profile, with only the events that are compared. */
static struct error *print_titles(const struct differential *view)
{
	const struct diff_report *diff = view->diff;
	const struct compared_profile *new = &diff->comparison.sides[NEW];
	struct selection compared DEINIT(selection_deinit) = {.profile = &new->profile};
	vector_for_each(event, &diff->comparison.events)
		TRY(vector_push(&compared.columns,
				new->selection.columns.items[event->columns[NEW]]));
	TRY(selection_survey_columns(&compared));
	struct text scope DEINIT(text_deinit) = {0};
	comparison_describe(&diff->comparison, &scope);
	TRY(text_check(&scope));
	print_header_with_scope(&(struct report){.options = diff->options,
						 .profile = &new->profile,
						 .selection = &compared,
						 .out = diff->out},
				&scope);
	struct line line = {diff->out, 0};
	line_address_title(&line, &view->rows);
	for (size_t i = 0; i < view->events; i++)
		line_differential_titles(&line, diff->options);
	line_name_titles(&line, &view->rows);
	return NULL;
}

struct error *view_differential(struct diff_report *diff)
{
	struct differential view DEINIT(differential_deinit) = {
		.diff = diff,
		.events = diff->comparison.events.count,
		.rows = {.report = &diff->comparison.sides[NEW].report,
			 .symbols = {.rows = TABLE_OF(struct symbol_row), .columns = 1}},
	};
	TRY(add_rows(&view));
	choose_rows(&view);
	TRY(vector_extend_to(&view.cells, view.events));
	if (!diff->options->no_header)
		TRY(print_titles(&view));
	vector_for_each(row, &view.rows.symbols.order)
		print_row(&view, *row);
	return NULL;
}
