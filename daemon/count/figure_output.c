#include "daemon/count/figure_output.h"

#include <inttypes.h>
#include <math.h>

#include "lib/base/escape.h"

enum {
	VALUE_WIDTH = 18,
	UNIT_WIDTH = 3,
	NAME_WIDTH = 26
};

static const char *const kind_names[] = {"event", "metric", "time", "unavailable"};

static const char *name_of(const struct count_output *output, const struct figure *figure)
{
	return figure->name ? figure->name : output->labels[figure->key.index];
}

static int decimals_of(const struct figure *figure)
{
	bool is_whole = figure->key.kind == FIGURE_EVENT && figure->mean == floor(figure->mean);
	return is_whole ? 0 : metric_decimals(figure->mean);
}

static double now_in_seconds(void)
{
	return (double)clock_read(CLOCK_REALTIME) / (double)SECOND;
}

static void write_row(struct count_output *output, const struct figures *figures,
		      const struct figure *figure, double now)
{
	struct row_writer *writer = &output->writer;
	row_writer_decimal(writer, now, 3);
	row_writer_decimal(writer, (double)figures->elapsed / (double)SECOND, 6);
	row_writer_text(writer, name_of(output, figure));
	if (output->separate)
		row_writer_id(writer, figure->key.owner);
	row_writer_text(writer, kind_names[figure->key.kind]);
	row_writer_decimal(writer, figure_mean(figure), decimals_of(figure));
	row_writer_text(writer, figure->unit);
	row_writer_decimal(writer, figure->least_running, 2);
	row_writer_number(writer, figure->runs);
	row_writer_decimal(writer, figure_deviation(figure),
			   metric_decimals(figure_deviation(figure)));
	row_writer_decimal(writer, figure_error_percent(figure), 4);
	row_writer_text(writer, figure->note);
}

static void print_percent_field(FILE *out, double percent)
{
	fputc(',', out);
	if (isfinite(percent))
		fprintf(out, "%.2f", percent);
}

static void print_brief(const struct count_output *output, const struct figures *figures,
			const struct figure *figure)
{
	FILE *out = output->out;
	if (output->separate && figure->key.owner >= 0)
		fprintf(out, "%d", figure->key.owner);
	fputs(output->separate ? "," : "", out);
	put_csv(out, name_of(output, figure));
	if (figure->runs)
		fprintf(out, ",%.*f", decimals_of(figure), figure->mean);
	else
		fputs(",not counted", out);
	print_percent_field(out, figure->least_running);
	if (figures->runs > 1)
		print_percent_field(out, figure_error_percent(figure));
	fputc('\n', out);
}

static struct short_text format_value(const struct figure *figure, const char **unit)
{
	struct short_text text = format_metric(figure_mean(figure));
	bool is_event = figure->key.kind == FIGURE_EVENT;
	*unit = or_empty(figure->unit);
	if (!figure->runs)
		return is_event ? (struct short_text){"not counted"} : text;
	if (is_event && !strcmp(*unit, "ns")) {
		*unit = "ms";
		snprintf(text.text, sizeof(text.text), "%.2f", figure->mean / (double)MILLISECOND);
	} else if (is_event && !**unit && figure->mean < 0x1p63) {
		text = group_digits((uint64_t)llround(figure->mean));
	} else if (figure->key.kind == FIGURE_TIME) {
		snprintf(text.text, sizeof(text.text), "%.6f", figure->mean);
	} else if (!strcmp(*unit, "%")) {
		snprintf(text.text, sizeof(text.text), "%.1f", figure->mean);
	}
	return text;
}

static void print_line(const struct count_output *output, const struct figures *figures,
		       const struct figure *figure)
{
	FILE *out = output->out;
	const char *unit;
	struct short_text value = format_value(figure, &unit);
	if (output->separate) {
		const char *owner = target_is_whole_cpus(output->target->options) ? "CPU" : "tid";
		fprintf(out, "%-12s",
			figure->key.owner < 0
				? ""
				: path_format("%s %d", owner, figure->key.owner).text);
	}
	fprintf(out, "%*s %-*s ", VALUE_WIDTH, value.text, UNIT_WIDTH, unit);
	size_t used = put_visible(out, name_of(output, figure));
	struct text remarks DEINIT(text_deinit) = {0};
	if (isfinite(figure_error_percent(figure)))
		text_add(&remarks, " +- %5.2f%%", figure_error_percent(figure));
	if (figure->runs && figure->runs < figures->runs)
		text_add(&remarks, " (in %" PRIu64 " of the runs)", figure->runs);
	if (figure->runs && figure->least_running < 99)
		text_add(&remarks, " (scaled from %.1f%% of the time)", figure->least_running);
	if (figure->note)
		text_add(&remarks, " (%s)", figure->note);
	fprintf(out, "%*s%s\n", remarks.length && used < NAME_WIDTH ? (int)(NAME_WIDTH - used) : 0,
		"", text_string(&remarks));
}

/* Neighbours that lack for the same reason share a line. */
static void print_lacking(FILE *out, const struct figures *figures, size_t index)
{
	const struct figure *figure = table_at(&figures->all, index);
	bool is_first =
		!index || figure[-1].key.kind != FIGURE_LACKING || figure[-1].note != figure->note;
	fprintf(out, "%s%s", is_first ? "Not counted: " : ", ", figure->name);
	if (index + 1 == figures->all.count || figure[1].note != figure->note)
		fprintf(out, "; %s\n", figure->note);
}

static void print_title(const struct count_output *output, const struct figures *figures)
{
	FILE *out = output->out;
	fputc('\n', out);
	if (output->interval)
		fprintf(out, "%s%.3f\n",
			output->brief ? "timestamp," : "Current time (seconds since epoch): ",
			now_in_seconds());
	if (output->brief)
		return;
	struct text target DEINIT(text_deinit) = {0};
	target_describe(output->target->options, &target);
	fputs("Counts for ", out);
	put_visible(out, text_string(&target));
	if (figures->runs > 1)
		fprintf(out, " (the mean of %" PRIu64 " runs, and its standard error)",
			figures->runs);
	fputs(":\n", out);
}

void figure_output_report(struct count_output *output, const struct figures *figures,
			  bool shows_all)
{
	double now = now_in_seconds();
	const struct figure *previous = NULL;
	if (output->format == FORMAT_TEXT)
		print_title(output, figures);
	for (size_t i = 0; i < figures->all.count; i++) {
		const struct figure *figure = table_at(&figures->all, i);
		if (output->format != FORMAT_TEXT) {
			write_row(output, figures, figure, now);
		} else if (output->brief) {
			print_brief(output, figures, figure);
		} else if (shows_all || !figure->is_auxiliary) {
			if (!previous || previous->key.kind != figure->key.kind)
				fputc('\n', output->out);
			if (figure->key.kind == FIGURE_LACKING)
				print_lacking(output->out, figures, i);
			else
				print_line(output, figures, figure);
			previous = figure;
		}
	}
	fflush(output->out);
}
