#include "daemon/count/count_output.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/message.h"

enum {
	NAME_MARGIN = 7,
	OWNER_WIDTH = 10,
	COUNT_WIDTH = 25
};

static bool by_cpu(const struct count_output *output)
{
	return target_is_whole_cpus(output->target->options);
}

/* As typed, with a numeric mask in hexadecimal as OProfile shows it; or what stands in for it. */
static const char *make_label(struct pool *strings, const struct event_spec *event)
{
	if (event->stands_for)
		return pool_format(strings, "%s%s", event->name,
				   event->kernel == event->user ? ""
				   : event->user                ? ":u"
								: ":k");
	if (event->is_renamed)
		return event->name;
	const char *colon = strchr(event->text, ':');
	if (!colon || event->code.type == PERF_TYPE_BREAKPOINT || !isdigit((unsigned char)colon[1]))
		return event->text;
	return pool_format(strings, "%.*s:0x%" PRIx64 "%s", (int)(colon - event->text), event->text,
			   event->unit_mask, strchrnul(colon + 1, ':'));
}

struct error *count_output_begin(struct count_output *output)
{
	for (size_t i = 0; i < output->events->events.count; i++)
		TRY_ALLOC(output->labels[i] =
				  make_label(&output->strings, &output->events->events.items[i]));
	vector_for_each(event, &output->events->events)
		output->has_units |= event->unit || event->scale;
	if (output->format == FORMAT_TEXT)
		return NULL;
	output->writer = (struct row_writer){.out = output->out, .format = output->format};
	row_writer_add_columns(&output->writer, "time", "seconds",
			       output->has_figures ? "name" : "event");
	if (output->separate)
		row_writer_add_columns(&output->writer, by_cpu(output) ? "cpu" : "tid");
	if (output->has_figures)
		row_writer_add_columns(&output->writer, FIGURE_COLUMNS);
	else
		row_writer_add_columns(&output->writer, "count", "measured", "running_percent",
				       "scaled", "kernel", "user", "stands_for");
	if (output->has_units && !output->has_figures)
		row_writer_add_columns(&output->writer, "unit");
	if (output->format == FORMAT_JSON) {
		struct text target DEINIT(text_deinit) = {0};
		target_describe(output->target->options, &target);
		fputs("{\"target\": ", output->out);
		put_json(output->out, text_string(&target));
		fputs(",\n\"rows\": ", output->out);
	}
	row_writer_begin(&output->writer);
	return NULL;
}

/* Whole multiples, such as 2 slots for each count, need no decimals. */
static int decimals_of(const struct event_spec *event)
{
	return event->scale == floor(event->scale) ? 0 : 6;
}

/* In the event's own unit, if sysfs gives it one. */
static struct path format_count(const struct event_spec *event, uint64_t count, bool for_people)
{
	double amount = (double)count * event->scale;
	struct path number = decimals_of(event) ? path_format("%.*f", decimals_of(event), amount)
			     : event->scale     ? path_format("%.0f", amount)
			     : for_people       ? path_format("%s", group_digits(count).text)
						: path_format("%" PRIu64, count);
	return for_people && event->unit ? path_format("%s %s ", number.text, event->unit) : number;
}

static struct short_text format_now(uint64_t interval)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	struct short_text result;
	int decimals = interval % SECOND == 0 ? 0 : interval % (100 * MILLISECOND) == 0 ? 1 : 3;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%09" PRIu64, now / SECOND,
		 now % SECOND);
	result.text[strlen(result.text) - (size_t)(decimals ? 9 - decimals : 10)] = '\0';
	return result;
}

static void print_length(FILE *out, uint64_t length)
{
	uint64_t seconds = length / SECOND;
	fputs("Events were actively counted for ", out);
	if (!seconds)
		fprintf(out, "%" PRIu64 " nanoseconds.\n", length);
	else if (seconds < 60)
		fprintf(out, "%.1f seconds.\n", (double)length / (double)SECOND);
	else
		fprintf(out, "%" PRIu64 " minute%s and %d second%s.\n", seconds / 60,
			plural(seconds / 60), (int)(seconds % 60), plural(seconds % 60));
}

static struct message name_target(const struct target *target)
{
	const struct target_options *options = target->options;
	if (target_is_whole_cpus(options))
		return message_format("%s", options->cpus.count ? "the specified CPU(s)"
								: "the whole system");
	if (options->argv)
		return message_format("%s", path_absolute(target->command.file.text).text);
	return message_format("the specified %s",
			      options->pids.count ? "process(es)" : "thread(s)");
}

static void print_table(const struct count_output *output, const count_list *counts,
			uint64_t length)
{
	FILE *out = output->out;
	bool scaled = counts_need_scaling(counts);
	fputc('\n', out);
	if (output->interval)
		fprintf(out, "Current time (seconds since epoch): %s\n",
			format_now(output->interval).text);
	else
		print_length(out, length);
	fprintf(out, "Event counts (%s) for ", scaled ? "scaled" : "actual");
	put_visible(out, name_target(output->target).text);
	size_t width = strlen("Event");
	for (size_t i = 0; i < output->events->events.count; i++)
		width = visible_width(output->labels[i]) > width ? visible_width(output->labels[i])
								 : width;
	width += NAME_MARGIN;
	fprintf(out, ":\n\t%-*s", (int)width, "Event");
	if (output->separate)
		fprintf(out, "%-*s", OWNER_WIDTH, by_cpu(output) ? "CPU" : "Task ID");
	fprintf(out, "%-*s%% time counted\n", COUNT_WIDTH, "Count");
	vector_for_each(count, counts) {
		fputc('\t', out);
		size_t used = put_visible(out, output->labels[count->event]);
		fprintf(out, "%*s", (int)(width - used), "");
		if (output->separate)
			fprintf(out, "%-*d", OWNER_WIDTH, count->owner);
		struct path value = format_count(&output->events->events.items[count->event],
						 scaled ? count->scaled : count->measured, true);
		fprintf(out, "%-*s%.2f\n", COUNT_WIDTH,
			count_is_missing(count) ? "not counted" : value.text,
			count_running_percent(count));
	}
}

static void print_brief(const struct count_output *output, const count_list *counts)
{
	FILE *out = output->out;
	bool scaled = counts_need_scaling(counts);
	fputc('\n', out);
	if (output->interval)
		fprintf(out, "%s%s\n", output->target->options->argv ? "timestamp," : "t:",
			format_now(output->interval).text);
	vector_for_each(count, counts) {
		if (output->separate)
			fprintf(out, "%d,", count->owner);
		put_csv(out, output->labels[count->event]);
		if (count_is_missing(count))
			fputs(",not counted", out);
		else
			fprintf(out, ",%s",
				format_count(&output->events->events.items[count->event],
					     scaled ? count->scaled : count->measured, false)
					.text);
		fprintf(out, ",%.2f\n", count_running_percent(count));
	}
}

static void write_rows(struct count_output *output, const count_list *counts, uint64_t length)
{
	struct row_writer *writer = &output->writer;
	bool scaled = counts_need_scaling(counts);
	double now = (double)clock_read(CLOCK_REALTIME) / (double)SECOND;
	vector_for_each(count, counts) {
		const struct event_spec *event = &output->events->events.items[count->event];
		row_writer_decimal(writer, now, 3);
		row_writer_decimal(writer, (double)length / (double)SECOND, 6);
		row_writer_text(writer, output->labels[count->event]);
		if (output->separate)
			row_writer_number(writer, (uint64_t)count->owner);
		uint64_t value = scaled ? count->scaled : count->measured;
		if (event->scale && !count_is_missing(count))
			row_writer_decimal(writer, (double)value * event->scale,
					   decimals_of(event));
		else
			row_writer_number_or_empty(writer, !count_is_missing(count), value);
		row_writer_number(writer, count->measured);
		row_writer_decimal(writer, count_running_percent(count), 2);
		row_writer_flag(writer, scaled && count->scaled != count->measured);
		row_writer_flag(writer, event->kernel);
		row_writer_flag(writer, event->user);
		row_writer_text(writer, event->stands_for);
		if (output->has_units)
			row_writer_text(writer, event->unit);
	}
}

static int compare_counts(const void *left, const void *right, void *context)
{
	const struct count_output *output = context;
	const struct count *a = left, *b = right;
	int order = strcmp(output->labels[a->event], output->labels[b->event]);
	order = order ? order : COMPARE(a->event, b->event);
	return order ? order : COMPARE(a->owner, b->owner);
}

void count_output_report(struct count_output *output, count_list *counts, uint64_t length)
{
	vector_sort_with(counts, compare_counts, output);
	if (output->format != FORMAT_TEXT)
		write_rows(output, counts, length);
	else if (output->brief)
		print_brief(output, counts);
	else
		print_table(output, counts, length);
	fflush(output->out);
}

void count_output_end(struct count_output *output)
{
	row_writer_end(&output->writer);
	if (output->format == FORMAT_JSON)
		fputs("}\n", output->out);
}

void count_output_deinit(struct count_output *output)
{
	pool_deinit(&output->strings);
}
