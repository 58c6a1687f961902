#include "report/aggregate/symbol_rows.h"

#include "report/common/labels.h"

struct symbol_rows symbol_rows_of(struct report *report)
{
	return (struct symbol_rows){.report = report,
				    .symbols = GROUPING_OF(struct symbol_row, report->selection)};
}

void symbol_rows_deinit(struct symbol_rows *rows)
{
	grouping_deinit(&rows->symbols);
}

struct error *symbol_row_describe(struct symbol_row *row, struct report *report,
				  struct symbol_key key)
{
	const struct symbol *symbol = &report->profile->symbols.items[key.symbol];
	TRY_ALLOC(row->name = symbol_label(report, key.image, key.symbol));
	TRY_ALLOC(row->location = report->options->show_lines
					  ? line_label(report, symbol->file, symbol->line)
					  : "");
	row->image = image_label(report, key.image);
	row->app = key.app ? app_label(report, key.app) : row->image;
	row->file = file_label(report, symbol->file);
	row->line = symbol->line;
	row->address =
		key.symbol ? report->profile->images.items[key.image].base + symbol->address : 0;
	return NULL;
}

struct error *symbol_rows_find(struct symbol_rows *rows, row_id app, const struct frame *frame,
			       uint32_t *index)
{
	struct report *report = rows->report;
	struct symbol_key key = {report->options->merge_libraries ? 0 : app, frame->image,
				 frame->symbol};
	struct symbol_row *row = grouping_add_cells(&rows->symbols, &key, NULL);
	TRY_ALLOC(row);
	*index = table_index(&rows->symbols.rows, row);
	return row->name ? NULL : symbol_row_describe(row, report, key);
}

/* Names are interned, and most rows share their image, application and file. */
static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(or_empty(a), or_empty(b));
}

static int compare_by(const struct symbol_rows *rows, enum sort_key key, const struct symbol_row *a,
		      const struct symbol_row *b)
{
	int order;
	switch (key) {
	case SORT_SAMPLE:
		order = grouping_compare_heat(&rows->symbols, a, b);
		return order ? order : COMPARE(a->depth, b->depth);
	case SORT_IMAGE:
		return compare_names(a->image, b->image);
	case SORT_APP:
		return compare_names(a->app, b->app);
	case SORT_SYMBOL:
		return strcmp(a->name, b->name);
	case SORT_DEBUG:
		order = compare_names(a->file, b->file);
		return order ? order : COMPARE(a->line, b->line);
	default:
		return COMPARE(a->address, b->address);
	}
}

static int compare_symbols(const void *left, const void *right, const void *context)
{
	const struct symbol_rows *rows = context;
	const struct view_options *options = rows->report->options;
	int order = 0;
	for (int i = 0; i < SORT_KEYS && !order; i++)
		order = compare_by(rows, options->sort[i], left, right);
	return options->reverse ? -order : order;
}

struct error *symbol_rows_sort(struct symbol_rows *rows)
{
	return grouping_sort(&rows->symbols, compare_symbols, rows);
}

void symbol_rows_make_room(struct symbol_rows *rows, const struct symbol_row *row)
{
	const struct profile *profile = rows->report->profile;
	rows->shows_image |= row->key.app && profile->apps.items[row->key.app].path !=
						     profile->images.items[row->key.image].path;
	rows->has_wide_addresses |= row->address > UINT32_MAX;
}

void symbol_rows_choose(struct symbol_rows *rows)
{
	const struct report *report = rows->report;
	const struct symbol_row *first =
		rows->symbols.order.count ? rows->symbols.order.items[0] : NULL;
	size_t kept = 0;
	for (size_t i = 0; i < rows->symbols.order.count; i++) {
		const struct symbol_row *row = rows->symbols.order.items[i];
		rows->shows_app |= row->key.app ? row->key.app != first->key.app
						: row->key.image != first->key.image;
		if (!row_reaches_threshold(report, grouping_row(&rows->symbols, row),
					   report->totals.items) ||
		    !selection_wants_symbol(report->selection, row->key.symbol))
			continue;
		symbol_rows_make_room(rows, row);
		rows->symbols.order.items[kept++] = row;
	}
	rows->symbols.order.count = kept;
}
