#include "lib/cli/row_writer.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "lib/base/escape.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

struct error *parse_output_format(const char *text, enum output_format *format)
{
	static const char *const names[] = {"text", "csv", "json", NULL};
	int index;
	TRY(parse_choice(text, names, "format", &index));
	*format = (enum output_format)index;
	return NULL;
}

void row_writer_add_column_list(struct row_writer *writer, const char *const *titles)
{
	for (; *titles; titles++) {
		assert(writer->columns < ROW_WRITER_MAX_COLUMNS);
		writer->titles[writer->columns++] = *titles;
	}
}

void row_writer_begin(struct row_writer *writer)
{
	if (writer->format == FORMAT_JSON) {
		fputc('[', writer->out);
		return;
	}
	for (size_t i = 0; i < writer->columns && !writer->no_titles && !writer->part; i++) {
		put_csv(writer->out, writer->titles[i]);
		fputc(i + 1 < writer->columns ? ',' : '\n', writer->out);
	}
}

static void begin_cell(const struct row_writer *writer)
{
	if (writer->format == FORMAT_JSON) {
		fputs(writer->column ? ", " : writer->rows ? ",\n  {" : "\n  {", writer->out);
		put_json(writer->out, writer->titles[writer->column]);
		fputs(": ", writer->out);
	} else if (writer->part) {
		fprintf(writer->out, "%s,%zu,", writer->part, writer->rows + 1);
		put_csv(writer->out, writer->titles[writer->column]);
		fputc(',', writer->out);
	} else if (writer->column) {
		fputc(',', writer->out);
	}
}

static void end_cell(struct row_writer *writer)
{
	bool ends_row = ++writer->column == writer->columns;
	if (writer->format == FORMAT_JSON ? ends_row : ends_row || writer->part)
		fputc(writer->format == FORMAT_JSON ? '}' : '\n', writer->out);
	if (!ends_row)
		return;
	writer->column = 0;
	writer->rows++;
}

void row_writer_text(struct row_writer *writer, const char *text)
{
	begin_cell(writer);
	if (writer->format != FORMAT_JSON)
		put_csv(writer->out, or_empty(text));
	else if (text)
		put_json(writer->out, text);
	else
		fputs("null", writer->out);
	end_cell(writer);
}

void row_writer_number(struct row_writer *writer, uint64_t number)
{
	begin_cell(writer);
	fprintf(writer->out, "%" PRIu64, number);
	end_cell(writer);
}

void row_writer_signed(struct row_writer *writer, int64_t number)
{
	begin_cell(writer);
	fprintf(writer->out, "%" PRId64, number);
	end_cell(writer);
}

void row_writer_number_or_empty(struct row_writer *writer, bool present, uint64_t number)
{
	if (present)
		row_writer_number(writer, number);
	else
		row_writer_text(writer, NULL);
}

void row_writer_id(struct row_writer *writer, int64_t id)
{
	row_writer_number_or_empty(writer, id >= 0, (uint64_t)id);
}

void row_writer_decimal(struct row_writer *writer, double value, int decimals)
{
	if (!isfinite(value)) {
		row_writer_text(writer, NULL);
		return;
	}
	begin_cell(writer);
	fprintf(writer->out, "%.*f", decimals, value);
	end_cell(writer);
}

void row_writer_flag(struct row_writer *writer, bool flag)
{
	begin_cell(writer);
	fputs(flag ? "true" : "false", writer->out);
	end_cell(writer);
}

void row_writer_hex(struct row_writer *writer, uint64_t number)
{
	char text[24];
	snprintf(text, sizeof(text), "0x%" PRIx64, number);
	row_writer_text(writer, text);
}

void row_writer_end_row(struct row_writer *writer)
{
	while (writer->column)
		row_writer_text(writer, NULL);
}

void row_writer_end(struct row_writer *writer)
{
	if (writer->format == FORMAT_JSON)
		fputs(writer->rows ? "\n]" : "]", writer->out);
}
