#include "report/print/layout.h"

#include <linux/perf_event.h>

#include <inttypes.h>
#include <math.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "report/common/latency.h"
#include "report/print/header.h"
#include "report/print/metric_columns.h"

enum {
	COUNT_WIDTH = 9,
	TIME_WIDTH = 11,
	SUM_WIDTH = 14,
	PERCENT_WIDTH = 9,
	SUM_PERCENT_WIDTH = 11,
	DIFF_WIDTH = 10,
	RATIO_WIDTH = 10
};
enum {
	ALIGNED_TITLE_WIDTH = 17,
	ALIGNED_TIMED_TITLE_WIDTH = 43
};

void line_cell(struct line *line, const char *text, size_t width)
{
	for (size_t i = 0; i < line->padding; i++)
		putc_unlocked(' ', line->out);
	size_t used = put_visible(line->out, text);
	line->padding = used < width ? width - used : 1;
}

void line_end(struct line *line)
{
	fputc('\n', line->out);
	line->padding = 0;
}

/* Writes the number so that it ends before `end`, and gives its start. */
static char *put_digits_before(char *end, uint64_t number, int least_digits)
{
	for (; number || least_digits > 0; number /= 10, least_digits--)
		*--end = (char)('0' + number % 10);
	return end;
}

/* printf's exact arithmetic is slow, and is needed only near a tie. False there. */
static bool format_plain_percent(double percent, char *text)
{
	if (!(percent >= 1e-8 && percent < 99.9999))
		return false;
	bool is_tiny = percent <= 0.001;
	double scaled = percent * 1e4;
	unsigned exponent = 3;
	for (; is_tiny && scaled < 10; exponent++)
		scaled *= 10;
	unsigned rounded = (unsigned)(scaled + 0.5);
	if (fabs(scaled - rounded) > 0.499 || (is_tiny && rounded > 99))
		return false;
	memcpy(text, is_tiny ? "0.0e-00" : " 0.0000", sizeof(" 0.0000"));
	if (is_tiny) {
		put_digits_before(text + 1, rounded / 10, 1);
		put_digits_before(text + 3, rounded % 10, 1);
		put_digits_before(text + 7, exponent, 2);
	} else {
		put_digits_before(text + 2, rounded / 10000, 1);
		put_digits_before(text + 7, rounded % 10000, 4);
	}
	return true;
}

struct short_text format_percent(double percent)
{
	struct short_text result;
	if (format_plain_percent(percent, result.text))
		return result;
	if (percent == 0)
		snprintf(result.text, sizeof(result.text), "%7d", 0);
	else if (percent >= 99.99995)
		snprintf(result.text, sizeof(result.text), "%7.3f", percent);
	else
		snprintf(result.text, sizeof(result.text), percent <= 0.001 ? "%7.1e" : "%7.4f",
			 percent);
	return result;
}

static struct short_text format_ratio(double ratio)
{
	struct short_text result = {"-"};
	if (isfinite(ratio))
		snprintf(result.text, sizeof(result.text),
			 ratio == 0 || (ratio >= 0.01 && ratio < 1e4) ? "%.3f" : "%.2e", ratio);
	return result;
}

static struct short_text format_count(uint64_t count)
{
	struct short_text result;
	char digits[20];
	const char *end = digits + sizeof(digits),
		   *start = put_digits_before(digits + sizeof(digits), count, 1);
	*(char *)mempcpy(result.text, start, (size_t)(end - start)) = '\0';
	return result;
}

static struct short_text format_milliseconds(uint64_t nanoseconds)
{
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%.1f",
		 (double)nanoseconds / (double)MILLISECOND);
	return result;
}

void line_self_titles(struct line *line, const struct report *report)
{
	for (size_t i = 0; i < shown_columns(report); i++) {
		line_cell(line, column_has_off_cpu(report, i) ? "self ms" : "self",
			  column_has_off_cpu(report, i) ? TIME_WIDTH : COUNT_WIDTH);
		line_cell(line, "%", PERCENT_WIDTH);
	}
}

void line_self(struct line *line, const struct report *report, const struct cell *cells)
{
	for (size_t i = 0; i < shown_columns(report); i++) {
		if (column_has_off_cpu(report, i))
			line_cell(line, format_milliseconds(cells[i].weight).text, TIME_WIDTH);
		else
			line_cell(line, format_count(cells[i].count).text, COUNT_WIDTH);
		line_cell(line,
			  format_percent(cell_percent(cells[i], report->totals.items[i])).text,
			  PERCENT_WIDTH);
	}
}

void line_count_titles(struct line *line, const struct report *report)
{
	for (size_t i = 0; i < shown_columns(report); i++) {
		if (column_has_off_cpu(report, i)) {
			line_cell(line, "running ms", TIME_WIDTH);
			line_cell(line, "waiting ms", TIME_WIDTH);
			line_cell(line, "wall ms", TIME_WIDTH);
		} else {
			line_cell(line, report->options->inclusive ? "total" : "samples",
				  COUNT_WIDTH);
		}
		if (report->options->accumulate)
			line_cell(line, column_has_off_cpu(report, i) ? "cum. ms" : "cum. samples",
				  SUM_WIDTH);
		if (column_event(report, i)->weight_field)
			line_cell(line, column_event(report, i)->weight_field, SUM_WIDTH);
		if (event_weighs_latency(column_event(report, i)))
			line_cell(line, "mean", COUNT_WIDTH);
		line_cell(line, "%", PERCENT_WIDTH);
		if (report->options->accumulate)
			line_cell(line, "cum. %", SUM_PERCENT_WIDTH);
	}
	if (report->options->ratio)
		line_cell(line, "ratio", RATIO_WIDTH);
	line_metric_titles(line, report);
}

static void line_times(struct line *line, struct cell cell)
{
	line_cell(line, format_milliseconds(cell.weight - cell.waiting).text, TIME_WIDTH);
	line_cell(line, format_milliseconds(cell.waiting).text, TIME_WIDTH);
	line_cell(line, format_milliseconds(cell.weight).text, TIME_WIDTH);
}

void line_counts(struct line *line, const struct report *report, const struct cell *cells,
		 const struct cell *wholes, struct cell *sums)
{
	bool accumulate = sums && report->options->accumulate;
	if (accumulate)
		cells_add(sums, cells, report->totals.count);
	for (size_t i = 0; i < shown_columns(report); i++) {
		if (column_has_off_cpu(report, i))
			line_times(line, cells[i]);
		else
			line_cell(line, format_count(cells[i].count).text, COUNT_WIDTH);
		if (accumulate)
			line_cell(line,
				  (column_has_off_cpu(report, i)
					   ? format_milliseconds(sums[i].weight)
					   : format_count(sums[i].count))
					  .text,
				  SUM_WIDTH);
		if (column_event(report, i)->weight_field)
			line_cell(line, format_count(cells[i].weight).text, SUM_WIDTH);
		if (event_weighs_latency(column_event(report, i)))
			line_cell(line, format_mean_latency(cells[i]).text, COUNT_WIDTH);
		line_cell(line, format_percent(cell_percent(cells[i], wholes[i])).text,
			  PERCENT_WIDTH);
		if (accumulate)
			line_cell(line, format_percent(cell_percent(sums[i], wholes[i])).text,
				  SUM_PERCENT_WIDTH);
	}
	if (report->options->ratio)
		line_cell(line, format_ratio(cells_ratio(report, cells)).text, RATIO_WIDTH);
	line_metrics(line, report, cells);
}

static void line_differential_texts(struct line *line, const struct view_options *options,
				    const char *const texts[5])
{
	line_cell(line, texts[0], COUNT_WIDTH);
	if (options->accumulate)
		line_cell(line, texts[1], SUM_WIDTH);
	line_cell(line, texts[2], PERCENT_WIDTH);
	if (options->accumulate)
		line_cell(line, texts[3], SUM_PERCENT_WIDTH);
	line_cell(line, texts[4], DIFF_WIDTH);
}

void line_differential_titles(struct line *line, const struct view_options *options)
{
	line_differential_texts(
		line, options,
		(const char *const[]){"samples", "cum. samples", "%", "cum. %", "diff %"});
}

static struct short_text format_signed_percent(double percent)
{
	struct short_text result =
		percent > 0 ? (struct short_text){"+++"} : (struct short_text){"---"};
	if (percent == 0)
		return format_percent(0);
	if (isfinite(percent))
		snprintf(result.text, sizeof(result.text),
			 fabs(percent) <= 0.001 ? "%+7.1e" : "%+7.4f", percent);
	return result;
}

void line_differential(struct line *line, const struct view_options *options,
		       const struct differential_cell *cell)
{
	bool is_gone = cell->change == -INFINITY;
	struct short_text texts[] = {format_count(cell->count), format_count(cell->running_count),
				     format_percent(cell->percent),
				     format_percent(cell->running_percent),
				     format_signed_percent(cell->change)};
	line_differential_texts(line, options,
				(const char *const[]){texts[0].text, texts[is_gone ? 4 : 1].text,
						      texts[is_gone ? 4 : 2].text,
						      texts[is_gone ? 4 : 3].text, texts[4].text});
}

void print_aligned_counts(const struct report *report, const struct cell *cells,
			  const struct cell *wholes)
{
	for (size_t i = 0; i < shown_columns(report); i++) {
		if (column_has_off_cpu(report, i))
			fprintf(report->out, "%11s %11s %11s",
				format_milliseconds(cells[i].weight - cells[i].waiting).text,
				format_milliseconds(cells[i].waiting).text,
				format_milliseconds(cells[i].weight).text);
		else
			fprintf(report->out, "%9" PRIu64, cells[i].count);
		fprintf(report->out, " %s ",
			format_percent(cell_percent(cells[i], wholes[i])).text);
	}
	if (report->options->ratio)
		fprintf(report->out, "%9s ", format_ratio(cells_ratio(report, cells)).text);
	print_aligned_metrics(report, cells);
}

/* OProfile keeps the start. The tracepoints of one subsystem differ only at their ends. */
static struct path shorten_title(const struct report *report, const struct report_column *column,
				 const char *title, size_t room)
{
	const struct event *event = &report->profile->events.items[column->key.event];
	size_t length = strlen(event->name);
	if (event->type != PERF_TYPE_TRACEPOINT || report->selection->columns.count == 1 ||
	    !starts_with(title, event->name))
		return path_format("%.*s...", (int)room, title);
	return path_format("%s%s", length > room + 3 ? "..." : "",
			   event->name + (length > room + 3 ? length - room : 0));
}

void print_aligned_titles(const struct report *report, const char *indent)
{
	FILE *out = report->out;
	if (report->options->no_header)
		return;
	fputs(indent, out);
	size_t rule = report->options->ratio ? RATIO_WIDTH : 0;
	for (size_t i = 0; i < shown_columns(report); i++) {
		const struct report_column *column = &report->selection->columns.items[i];
		size_t room = column->has_off_cpu ? ALIGNED_TIMED_TITLE_WIDTH : ALIGNED_TITLE_WIDTH;
		struct path title = column_title(report->selection, column);
		if (visible_width(title.text) > room)
			title = shorten_title(report, column, title.text, room - 3);
		size_t width = visible_width(title.text);
		fprintf(out, "%*s", width < room ? (int)(room - width) : 0, "");
		put_visible(out, title.text);
		fputc('|', out);
		rule += room + 1;
	}
	fprintf(out, "\n%s", indent);
	for (size_t i = 0; i < shown_columns(report); i++)
		fprintf(out, "%s|      %%|",
			column_has_off_cpu(report, i) ? " running ms| waiting ms|    wall ms"
						      : "  samples");
	fputs(report->options->ratio ? "    ratio|" : "", out);
	rule += print_aligned_metric_titles(report);
	fprintf(out, "\n%s", indent);
	print_rule(out, rule);
}

void print_rule(FILE *out, size_t width)
{
	while (width--)
		fputc('-', out);
	fputc('\n', out);
}
