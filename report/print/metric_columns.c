#include "report/print/metric_columns.h"

#include <inttypes.h>
#include <math.h>

#include "lib/base/escape.h"
#include "report/common/metrics.h"

enum {
	SHARE_WIDTH = 6,
	VALUE_WIDTH = 10
};

struct metric_cell {
	const char *name;
	double value;
	bool is_share; /* of the top-down split */
};

struct metric_row {
	struct metric_cell *items, room[MAX_SHOWN_METRICS];
	size_t count;
};

/* With no cells, it has only the names. */
static void fill_row(struct metric_row *row, const struct report *report, const struct cell *cells)
{
	row->items = row->room;
	row->count = 0;
	if (!report->metrics)
		return;
	double values[MAX_METRICS];
	if (cells)
		report_metrics_evaluate(report, cells, values);
	for (size_t i = 0; i < report->metrics->set.metrics.count; i++) {
		const struct metric *metric = &report->metrics->set.metrics.items[i];
		if (!metric->is_hidden)
			row->items[row->count++] =
				(struct metric_cell){metric->name, cells ? values[i] : NAN,
						     i < report->metrics->topdown_metrics};
	}
}

static int width_of(const struct metric_cell *cell)
{
	int least = cell->is_share ? SHARE_WIDTH : VALUE_WIDTH, title = (int)strlen(cell->name);
	return title > least ? title : least;
}

static struct short_text format_cell(const struct metric_cell *cell)
{
	struct short_text text = format_metric(cell->value);
	if (cell->is_share && fabs(cell->value) <= 100)
		snprintf(text.text, sizeof(text.text), "%.1f", cell->value);
	return text;
}

static void print_definitions(FILE *out, const char *definitions)
{
	if (!definitions)
		return;
	fputs("Metrics: ", out);
	put_visible(out, definitions);
	fputc('\n', out);
}

void print_metrics_header(const struct report *report)
{
	const struct report_metrics *metrics = report->metrics;
	if (!metrics)
		return;
	if (metrics->topdown_metrics)
		fprintf(report->out,
			"Top-down: percent of each row's pipeline slots; - where it has under %" PRIu64
			" samples\n",
			metrics->least_samples);
	print_definitions(report->out, metrics->recorded);
	print_definitions(report->out, report->options->metrics);
}

void line_metric_titles(struct line *line, const struct report *report)
{
	struct metric_row row;
	fill_row(&row, report, NULL);
	vector_for_each(cell, &row)
		line_cell(line, cell->name, (size_t)width_of(cell) + 1);
}

void line_metrics(struct line *line, const struct report *report, const struct cell *cells)
{
	struct metric_row row;
	fill_row(&row, report, cells);
	vector_for_each(cell, &row)
		line_cell(line, format_cell(cell).text, (size_t)width_of(cell) + 1);
}

size_t print_aligned_metric_titles(const struct report *report)
{
	struct metric_row row;
	fill_row(&row, report, NULL);
	size_t width = 0;
	vector_for_each(cell, &row) {
		fprintf(report->out, "%*s|", width_of(cell), cell->name);
		width += (size_t)width_of(cell) + 1;
	}
	return width;
}

void print_aligned_metrics(const struct report *report, const struct cell *cells)
{
	struct metric_row row;
	fill_row(&row, report, cells);
	vector_for_each(cell, &row)
		fprintf(report->out, "%*s ", width_of(cell), format_cell(cell).text);
}

void add_metric_columns(struct row_writer *writer, const struct report *report)
{
	struct metric_row row;
	fill_row(&row, report, NULL);
	vector_for_each(cell, &row)
		row_writer_add_columns(writer, cell->name);
}

void write_metrics(struct row_writer *writer, const struct report *report, const struct cell *cells)
{
	struct metric_row row;
	fill_row(&row, report, cells);
	vector_for_each(cell, &row)
		row_writer_decimal(writer, cell->value,
				   cell->is_share ? 2 : metric_decimals(cell->value));
}
