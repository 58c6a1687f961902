/* The default view: each application, and under it the images that it ran in. */
#include "lib/base/escape.h"
#include "report/common/labels.h"
#include "report/print/layout.h"
#include "report/print/report_rows.h"
#include "report/views/views.h"

/* Keyed by path, so that two builds of one file make one row. */
struct summary_row {
	struct summary_key {
		const char *app, *image; /* the image is NULL in an application's own row */
	} key;
	const char *app_label, *image_label;
};

struct summary {
	struct report *report;
	struct grouping apps, images;
};

static void summary_deinit(struct summary *summary)
{
	grouping_deinit(&summary->apps);
	grouping_deinit(&summary->images);
}

static struct error *add_group(struct summary *summary, const struct sample_group *group)
{
	const struct report *report = summary->report;
	row_id image = group_frame(report->profile, group)->image;
	struct summary_row found = {
		{report->profile->apps.items[group->key.app].path,
		 report->profile->images.items[image].path},
		app_label(report, group->key.app),
		image_label(report, image),
	};
	if (report->options->merge_libraries) {
		found.key.app = found.key.image;
		found.app_label = found.image_label;
	}
	struct summary_row *row = grouping_add(&summary->images, &found.key, group);
	TRY_ALLOC(row);
	*row = found;
	found.key.image = NULL;
	TRY_ALLOC(row = grouping_add(&summary->apps, &found.key, group));
	*row = found;
	return NULL;
}

static const struct summary_row *app_of(const struct summary *summary,
					const struct summary_row *row)
{
	return table_find(&summary->apps.rows, &(struct summary_key){row->key.app, NULL});
}

static int compare_images(const void *left, const void *right, const void *context)
{
	const struct summary *summary = context;
	const struct summary_row *a = left, *b = right;
	int order = grouping_compare_heat(&summary->apps, app_of(summary, a), app_of(summary, b));
	order = order ? order : strcmp(a->key.app, b->key.app);
	order = order ? order : grouping_compare_heat(&summary->images, a, b);
	order = order ? order : strcmp(a->key.image, b->key.image);
	return summary->report->options->reverse ? -order : order;
}

static void print_row(const struct report *report, const char *indent, const struct cell *cells,
		      const struct cell *wholes, const char *label)
{
	fputs(indent, report->out);
	print_aligned_counts(report, cells, wholes);
	put_visible(report->out, label);
	fputc('\n', report->out);
}

/* `rows` are one application's images. */
static void print_app(const struct summary *summary, const void *const *rows, size_t count)
{
	const struct report *report = summary->report;
	const struct summary_row *first = rows[0];
	const struct cell *cells = grouping_cells(&summary->apps, app_of(summary, first));
	print_row(report, "", cells, report->totals.items, first->app_label);
	if (count == 1 && first->key.image == first->key.app)
		return;
	print_aligned_titles(report, "\t");
	const struct cell *wholes = report->options->global_percent ? report->totals.items : cells;
	for (size_t i = 0; i < count; i++) {
		const struct summary_row *row = rows[i];
		print_row(report, "\t", grouping_cells(&summary->images, row), wholes,
			  row->image_label);
	}
}

/* Flat, so each sample is in one row, and every share is of the whole. */
static void write_app(const struct summary *summary, struct row_writer *writer,
		      const void *const *rows, size_t count)
{
	const struct report *report = summary->report;
	for (size_t i = 0; i < count; i++) {
		const struct summary_row *row = rows[i];
		struct cell_row cells = grouping_row(&summary->images, row);
		cell_row_for_each(column, cells) {
			if (!report_rows_counts(report, writer, cells.cells, report->totals.items,
						column))
				continue;
			row_writer_text(writer,
					report->options->merge_libraries ? NULL : row->app_label);
			row_writer_text(writer, row->image_label);
		}
	}
}

struct error *view_summary(struct report *report)
{
	struct summary summary DEINIT(summary_deinit) = {
		report, GROUPING_OF(struct summary_row, report->selection),
		GROUPING_OF(struct summary_row, report->selection)};
	selection_for_each(group, report->selection)
		TRY(add_group(&summary, group));
	TRY(grouping_sort(&summary.images, compare_images, &summary));

	bool as_text = report->options->format == FORMAT_TEXT;
	struct row_writer writer = report_rows(report);
	row_writer_add_columns(&writer, "app", "image");
	if (as_text)
		print_aligned_titles(report, "");
	else
		report_rows_begin(report, &writer, "summary");
	const void **rows = summary.images.order.items;
	for (size_t first = 0, end = 0; first < summary.images.order.count; first = end) {
		const struct summary_row *app = app_of(&summary, rows[first]);
		while (end < summary.images.order.count && app_of(&summary, rows[end]) == app)
			end++;
		if (cell_percent(grouping_cell(&summary.apps, app, 0), report->totals.items[0]) <
		    report->options->threshold)
			continue;
		if (as_text)
			print_app(&summary, rows + first, end - first);
		else
			write_app(&summary, &writer, rows + first, end - first);
	}
	report_rows_end(&writer);
	return NULL;
}
