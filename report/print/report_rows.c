#include "report/print/report_rows.h"

#include <math.h>

#include "report/common/columns.h"
#include "report/common/labels.h"
#include "report/common/scope.h"

void write_events_sheet(const struct report *report, const char *part)
{
	const struct selection *selection = report->selection;
	struct sheet sheet = {.out = report->out, .format = report->options->format, .part = part};
	sheet_add_columns(&sheet, "event", "requested", "stands_for", "unit_mask", "period",
			  "frequency", "kernel", "user", "precision", "running_percent", "samples",
			  "weight", "counted", "covered_percent", "unseen_kernel_ns");
	sheet_begin(&sheet);
	vector_for_each(column, &selection->columns) {
		if (!is_first_of_its_event(selection, column))
			continue;
		struct cell total = {0};
		vector_for_each(other, &selection->columns) {
			if (other->key.event == column->key.event)
				cell_add(&total, other->total);
		}
		const struct event *event = &report->profile->events.items[column->key.event];
		sheet_text(&sheet, event_label(selection, column->key.event));
		sheet_text(&sheet, event->requested);
		sheet_text(&sheet, event->stands_for);
		sheet_number(&sheet, event->unit_mask);
		sheet_number_or_empty(&sheet, event->period, event->period);
		sheet_number_or_empty(&sheet, event->frequency, event->frequency);
		sheet_flag(&sheet, event->kernel);
		sheet_flag(&sheet, event->user);
		sheet_number(&sheet, (uint32_t)event->precision);
		sheet_decimal(&sheet, column->time_enabled ? running_percent(column) : NAN, 2);
		sheet_number(&sheet, total.count);
		sheet_number(&sheet, total.weight);
		const struct coverage *coverage = &column->coverage;
		sheet_number_or_empty(&sheet, coverage->counted, coverage->counted);
		sheet_decimal(&sheet, coverage->counted ? coverage_percent(coverage) : NAN, 2);
		sheet_number_or_empty(&sheet, coverage->unseen_kernel_time,
				      coverage->unseen_kernel_time);
	}
	sheet_end(&sheet);
}

void write_scope_member(const struct report *report)
{
	struct text scope DEINIT(text_deinit) = {0};
	scope_of_selection(report->selection, &scope);
	fputs(",\n\"scope\": ", report->out);
	put_json_lines(report->out, &scope);
}

struct sheet report_sheet(const struct report *report)
{
	struct sheet sheet = {.out = report->out,
			      .format = report->options->format,
			      .no_titles = report->options->no_header};
	unsigned split = report->selection->split;
	sheet_add_columns(&sheet, "event");
	if (split & AXIS_PID)
		sheet_add_columns(&sheet, "pid");
	if (split & AXIS_TID)
		sheet_add_columns(&sheet, "tid");
	if (split & AXIS_CPU)
		sheet_add_columns(&sheet, "cpu");
	sheet_add_columns(&sheet, "samples", "weight", "percent");
	if (selection_has_waits(report->selection))
		sheet_add_columns(&sheet, "running_ns", "waiting_ns");
	if (report->options->ratio)
		sheet_add_columns(&sheet, "ratio");
	return sheet;
}

void report_sheet_begin(const struct report *report, struct sheet *sheet, const char *view)
{
	if (sheet->format == FORMAT_JSON) {
		fprintf(report->out, "{\"view\": \"%s\",\n\"events\": ", view);
		write_events_sheet(report, NULL);
		write_scope_member(report);
		fputs(",\n\"rows\": ", report->out);
	}
	sheet_begin(sheet);
}

void report_sheet_cell(const struct report *report, struct sheet *sheet, const struct cell *cells,
		       const struct cell *wholes, size_t column)
{
	const struct column_key *key = &report->selection->columns.items[column].key;
	unsigned split = report->selection->split;
	sheet_text(sheet, event_label(report->selection, key->event));
	if (split & AXIS_PID)
		sheet_id(sheet, key->pid);
	if (split & AXIS_TID)
		sheet_id(sheet, key->tid);
	if (split & AXIS_CPU)
		sheet_id(sheet, key->cpu);
	sheet_number(sheet, cells[column].count);
	sheet_number(sheet, cells[column].weight);
	sheet_decimal(sheet, cell_percent(cells[column], wholes[column]), 4);
	if (selection_has_waits(report->selection)) {
		sheet_number_or_empty(sheet, column_has_waits(report, column),
				      cells[column].weight - cells[column].waiting);
		sheet_number_or_empty(sheet, column_has_waits(report, column),
				      cells[column].waiting);
	}
	if (report->options->ratio)
		sheet_decimal(sheet, cells_ratio(report, cells), 6);
}

bool report_sheet_counts(const struct report *report, struct sheet *sheet, const struct cell *cells,
			 const struct cell *wholes, size_t column)
{
	if (cells[column].count)
		report_sheet_cell(report, sheet, cells, wholes, column);
	return cells[column].count;
}

void report_sheet_add_self(struct sheet *sheet)
{
	sheet_add_columns(sheet, "self_samples", "self_weight", "self_percent");
}

void report_sheet_self(const struct report *report, struct sheet *sheet, const struct cell *cells,
		       size_t column)
{
	sheet_number(sheet, cells[column].count);
	sheet_number(sheet, cells[column].weight);
	sheet_decimal(sheet, cell_percent(cells[column], report->totals.items[column]), 4);
}

void report_sheet_end(struct sheet *sheet)
{
	sheet_end(sheet);
	if (sheet->format == FORMAT_JSON)
		fputs("}\n", sheet->out);
}
