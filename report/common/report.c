#include "report/common/report.h"

#include "lib/cli/suggest.h"

struct error *report_init(struct report *report, const struct view_options *options,
			  const struct selection *selection)
{
	*report = (struct report){
		.options = options, .profile = selection->profile, .selection = selection};
	vector_for_each(column, &selection->columns) {
		TRY(vector_push(&report->totals, column->total));
		report->hidden_columns +=
			selection->options->wants_auxiliary &&
			report->profile->events.items[column->key.event].is_auxiliary;
	}
	return NULL;
}

void report_deinit(struct report *report)
{
	pool_deinit(&report->strings);
	vector_free(&report->totals);
}

bool reaches_threshold(const struct report *report, const struct cell *cells,
		       const struct cell *wholes)
{
	return row_reaches_threshold(report, (struct cell_row){cells, NULL, report->totals.count},
				     wholes);
}

bool row_reaches_threshold(const struct report *report, struct cell_row row,
			   const struct cell *wholes)
{
	if (report->options->threshold <= 0 && !report->hidden_columns)
		return report->totals.count;
	cell_row_for_each(column, row) {
		if (column < shown_columns(report) &&
		    cell_percent(row.cells[column], wholes[column]) >= report->options->threshold &&
		    (row.cells[column].count || !report->hidden_columns))
			return true;
	}
	return false;
}

struct error *check_symbol_lists(const struct selection *selection)
{
	const struct selection_options *options = selection->options;
	if (selection->groups.count || !selection->profile_has_samples ||
	    !selection->any_event_matches ||
	    (!options->included_symbols.count && !options->excluded_symbols.count))
		return NULL;
	if (!selection->unmatched_symbol || options->excluded_symbols.count)
		return error_new(
			"no selected sample fell in a function that passes -i and -e; for a caller, use --focus");
	struct suggestions near = {.typed = selection->unmatched_symbol};
	profile_for_each(symbol, &selection->profile->symbols) {
		const char *name = symbol_readable_name(symbol);
		suggestions_consider(&near, name, strcspn(name, "("));
	}
	struct text names DEINIT(text_deinit) = {0};
	suggestions_add_to(&near, &names);
	if (names.length)
		return error_new("no sampled function is called %s; did you mean %s?", near.typed,
				 names.data);
	return error_new("no sampled function is called %s; " OPREPORT " -l lists them",
			 near.typed);
}
