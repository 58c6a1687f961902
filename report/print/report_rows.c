#include "report/print/report_rows.h"

#include <math.h>

#include "report/common/columns.h"
#include "report/common/labels.h"
#include "report/common/latency.h"
#include "report/common/scope.h"
#include "report/print/metric_columns.h"

void write_events_rows(const struct report *report, const char *part)
{
	const struct selection *selection = report->selection;
	struct row_writer writer = {
		.out = report->out, .format = report->options->format, .part = part};
	row_writer_add_columns(&writer, "event", "requested", "stands_for", "unit_mask", "period",
			       "frequency", "kernel", "user", "precision", "running_percent",
			       "samples", "weight", "counted", "covered_percent",
			       "unseen_kernel_ns");
	row_writer_begin(&writer);
	vector_for_each(column, &selection->columns) {
		if (!column->is_first)
			continue;
		struct cell total = {0};
		vector_for_each(other, &selection->columns) {
			if (other->key.event == column->key.event)
				cell_add(&total, other->total);
		}
		const struct event *event = &report->profile->events.items[column->key.event];
		row_writer_text(&writer, event_label(selection, column->key.event));
		row_writer_text(&writer, event->requested);
		row_writer_text(&writer, event->stands_for);
		row_writer_number(&writer, event->unit_mask);
		row_writer_number_or_empty(&writer, event->period, event->period);
		row_writer_number_or_empty(&writer, event->frequency, event->frequency);
		row_writer_flag(&writer, event->kernel);
		row_writer_flag(&writer, event->user);
		row_writer_number(&writer, (uint32_t)event->precision);
		row_writer_decimal(&writer, column->time_enabled ? running_percent(column) : NAN,
				   2);
		row_writer_number(&writer, total.count);
		row_writer_number(&writer, total.weight);
		const struct coverage *coverage = &column->coverage;
		bool is_complete = coverage_is_complete(coverage);
		row_writer_number_or_empty(&writer, is_complete, coverage->counted);
		row_writer_decimal(&writer, is_complete ? coverage_percent(coverage) : NAN, 2);
		row_writer_number_or_empty(&writer, is_complete && coverage->unseen_kernel_time,
					   coverage->unseen_kernel_time);
	}
	row_writer_end(&writer);
}

void write_scope_member(const struct report *report)
{
	struct text scope DEINIT(text_deinit) = {0};
	scope_of_selection(report->selection, &scope);
	fputs(",\n\"scope\": ", report->out);
	put_json_lines(report->out, &scope);
}

struct row_writer report_rows(const struct report *report)
{
	struct row_writer writer = plain_rows(report->options, report->out);
	unsigned split = report->selection->split;
	row_writer_add_columns(&writer, "event");
	if (split & BY_PID)
		row_writer_add_columns(&writer, "pid");
	if (split & BY_THREAD)
		row_writer_add_columns(&writer, "tid");
	if (split & BY_CPU)
		row_writer_add_columns(&writer, "cpu");
	row_writer_add_columns(&writer, "samples", "weight", "percent");
	if (selection_has_latency(report->selection))
		row_writer_add_columns(&writer, "mean_latency");
	if (selection_has_off_cpu(report->selection))
		row_writer_add_columns(&writer, "running_ns", "waiting_ns");
	if (report->options->ratio)
		row_writer_add_columns(&writer, "ratio");
	add_metric_columns(&writer, report);
	return writer;
}

void report_rows_begin(const struct report *report, struct row_writer *writer, const char *view)
{
	if (writer->format == FORMAT_JSON) {
		fprintf(report->out, "{\"view\": \"%s\",\n\"events\": ", view);
		write_events_rows(report, NULL);
		write_scope_member(report);
		fputs(",\n\"rows\": ", report->out);
	}
	row_writer_begin(writer);
}

void report_rows_cell(const struct report *report, struct row_writer *writer,
		      const struct cell *cells, const struct cell *wholes, size_t column)
{
	const struct column_key *key = &report->selection->columns.items[column].key;
	unsigned split = report->selection->split;
	row_writer_text(writer, event_label(report->selection, key->event));
	if (split & BY_PID)
		row_writer_id(writer, key->pid);
	if (split & BY_THREAD)
		row_writer_id(writer, key->tid);
	if (split & BY_CPU)
		row_writer_id(writer, key->cpu);
	row_writer_number(writer, cells[column].count);
	row_writer_number(writer, cells[column].weight);
	row_writer_decimal(writer, cell_percent(cells[column], wholes[column]), 4);
	if (selection_has_latency(report->selection))
		row_writer_decimal(writer,
				   event_weighs_latency(column_event(report, column))
					   ? mean_latency(cells[column])
					   : NAN,
				   2);
	if (selection_has_off_cpu(report->selection)) {
		row_writer_number_or_empty(writer, column_has_off_cpu(report, column),
					   cells[column].weight - cells[column].waiting);
		row_writer_number_or_empty(writer, column_has_off_cpu(report, column),
					   cells[column].waiting);
	}
	if (report->options->ratio)
		row_writer_decimal(writer, cells_ratio(report, cells), 6);
	write_metrics(writer, report, cells);
}

bool report_rows_counts(const struct report *report, struct row_writer *writer,
			const struct cell *cells, const struct cell *wholes, size_t column)
{
	bool has_row = cells[column].count && column < shown_columns(report);
	if (has_row)
		report_rows_cell(report, writer, cells, wholes, column);
	return has_row;
}

void report_rows_add_self(struct row_writer *writer)
{
	row_writer_add_columns(writer, "self_samples", "self_weight", "self_percent");
}

void report_rows_self(const struct report *report, struct row_writer *writer,
		      const struct cell *cells, size_t column)
{
	row_writer_number(writer, cells[column].count);
	row_writer_number(writer, cells[column].weight);
	row_writer_decimal(writer, cell_percent(cells[column], report->totals.items[column]), 4);
}

void report_rows_end(struct row_writer *writer)
{
	row_writer_end(writer);
	if (writer->format == FORMAT_JSON)
		fputs("}\n", writer->out);
}
