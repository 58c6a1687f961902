#include "report/print/header.h"

#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/base/message.h"
#include "lib/store/memory_labels.h"
#include "report/common/labels.h"
#include "report/common/scope.h"
#include "report/print/metric_columns.h"

/* The line is left open. */
static void print_event(const struct report *report, const struct report_column *column)
{
	const struct event *event = &report->profile->events.items[column->key.event];
	if (column->has_off_cpu)
		fputs("\nCounted off-cpu time (each wait of each thread, measured)", report->out);
	if (event->is_off_cpu)
		return;
	struct text line DEINIT(text_deinit) = {0};
	text_add(&line, "Counted %s events (%s", event->name, event->description);
	if (event->stands_for)
		text_add(&line, "; stands in for %s%s", event->stands_for,
			 event->is_clock ? ", as there was no hardware counter" : "");
	text_add(&line, ") with a unit mask of 0x%02" PRIx64 " (%s) count ", event->unit_mask,
		 event->mask_name   ? event->mask_name
		 : event->unit_mask ? "default"
				    : "No unit mask");
	if (event->period)
		text_add(&line, "%" PRIu64, event->period);
	else if (event->frequency)
		text_add(&line, "varied for %" PRIu64 " Hz", event->frequency);
	else
		text_add(&line, "varied, as it was read at each sample of its group");
	if (event_weighs_latency(event))
		text_add(&line, ", weighted by latency: shares are of the sampled cycles");
	else if (event->weight_field)
		text_add(&line, ", weighted by %s: shares are of that field's sum",
			 event->weight_field);
	else if (event->period && column->is_uneven && !column->has_off_cpu)
		text_add(&line, ", varied; shares follow the samples' weights");
	if (event->kernel != event->user)
		text_add(&line, ", %s mode only", event->user ? "user" : "kernel");
	if (event->unit || event->scale != 1)
		text_add(&line, ", each event being %g%s%s", event->scale, event->unit ? " " : "",
			 or_empty(event->unit));
	if (event->absent_on)
		text_add(&line, ", not counted on %s", event->absent_on);
	if (running_percent(column) == 0)
		text_add(&line, ", never scheduled on a counter");
	else if (running_percent(column) < 99)
		text_add(&line, ", multiplexed: counted %.1f%% of the time",
			 running_percent(column));
	fputc('\n', report->out);
	put_visible(report->out, text_string(&line));
}

static void print_cpu(const struct profile *profile, FILE *out)
{
	const struct run *first = &profile->runs.items[1];
	bool has_others = false;
	profile_for_each(run, &profile->runs)
		has_others |= run->cpu_model != first->cpu_model;
	fputs("CPU: ", out);
	put_visible(out, first->cpu_model);
	if (has_others)
		fputs(", and other models", out);
	else if (first->cpu_mhz > 0)
		fprintf(out, ", speed %g MHz (estimated)", first->cpu_mhz);
}

/*
 * Scripts skip OProfile's header by its number of lines, so a scope that OProfile could also have
 * had is appended to the last event's line.
 */
static void print_scope(const struct report *report, const struct text *given)
{
	const struct profile *profile = report->profile;
	const struct selection_options *selected = report->selection->options;
	struct text joined DEINIT(text_deinit) = {0}, apart DEINIT(text_deinit) = {0};
	if (!given) {
		bool is_oprofiles = profile->runs.items[1].origin == ORIGIN_OPROFILE;
		scope_describe_runs(profile, selected, RUNS_OF_SAMPLES,
				    is_oprofiles ? &joined : &apart);
		scope_describe_filters(profile, selected, &joined);
	}
	bool has_several = report->selection->first_columns.count > report->hidden_columns + 1;
	const char *lead = has_several ? "For every event: " : "";
	remarks_for_each(line, given ? given : &joined) {
		fprintf(report->out, ". %s%s", lead, line);
		lead = "";
	}
	fputc('\n', report->out);
	remarks_for_each(line, &apart)
		fprintf(report->out, "%s\n", line);
}

void print_header_with_scope(const struct report *report, const struct text *scope)
{
	const struct selection *selection = report->selection;
	FILE *out = report->out;
	print_cpu(report->profile, out);
	for (size_t i = 0; i < selection->columns.count - report->hidden_columns; i++) {
		if (selection->columns.items[i].is_first)
			print_event(report, &selection->columns.items[i]);
	}
	print_scope(report, scope);
	unsigned keys = selection->varying;
	vector_for_each(column, &selection->columns) {
		if (keys & BY_CPU)
			fprintf(out, "Samples on CPU %d\n", column->key.cpu);
		else if (keys & BY_THREAD)
			fprintf(out, "Processes with a thread ID of %d\n", column->key.tid);
		else if (keys & BY_PID)
			fprintf(out, "Processes with a thread group ID of %d\n", column->key.pid);
	}
	print_metrics_header(report);
	if (!report->options->ratio)
		return;
	const struct report_column *above = &selection->columns.items[report->numerator];
	const struct report_column *below = &selection->columns.items[report->denominator];
	bool scaled = running_percent(above) < 99 || running_percent(below) < 99;
	put_visible(out, message_format("The ratio is %s per %s%s",
					event_label(selection, above->key.event),
					event_label(selection, below->key.event),
					scaled ? ", scaled for multiplexing" : "")
				 .text);
	fputc('\n', out);
}

struct path column_title(const struct selection *selection, const struct report_column *column)
{
	const struct event *event = &selection->profile->events.items[column->key.event];
	unsigned keys = selection->varying;
	if (keys & BY_CPU)
		return path_format("cpu:%d", column->key.cpu);
	if (keys & BY_THREAD)
		return path_format("tid:%d", column->key.tid);
	if (keys & BY_PID)
		return path_format("tgid:%d", column->key.pid);
	if (column->has_off_cpu || (!event->period && !event->frequency))
		return path_format("%.100s", event_label(selection, column->key.event));
	if (event->period)
		return path_format("%.100s:%" PRIu64, event->name, event->period);
	return path_format("%.100s:%" PRIu64 "Hz", event->name, event->frequency);
}
