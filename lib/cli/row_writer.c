#include "lib/cli/row_writer.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "lib/base/escape.h"
#include "lib/base/parse.h"

struct error *parse_output_format(const char *text, enum output_format *format)
{
	static const char *const names[] = {"text", "csv", "json", NULL};
	int index;
	TRY(parse_choice(text, names, "format", &index));
	*format = (enum output_format)index;
	return NULL;
}

void sheet_add_column_list(struct sheet *sheet, const char *const *titles)
{
	for (; *titles; titles++) {
		assert(sheet->columns < SHEET_MAX_COLUMNS);
		sheet->titles[sheet->columns++] = *titles;
	}
}

void sheet_begin(struct sheet *sheet)
{
	if (sheet->format == FORMAT_JSON) {
		fputc('[', sheet->out);
		return;
	}
	for (size_t i = 0; i < sheet->columns && !sheet->no_titles && !sheet->part; i++) {
		put_csv(sheet->out, sheet->titles[i]);
		fputc(i + 1 < sheet->columns ? ',' : '\n', sheet->out);
	}
}

static void begin_cell(const struct sheet *sheet)
{
	if (sheet->format == FORMAT_JSON) {
		fputs(sheet->column ? ", " : sheet->rows ? ",\n  {" : "\n  {", sheet->out);
		put_json(sheet->out, sheet->titles[sheet->column]);
		fputs(": ", sheet->out);
	} else if (sheet->part) {
		fprintf(sheet->out, "%s,%zu,", sheet->part, sheet->rows + 1);
		put_csv(sheet->out, sheet->titles[sheet->column]);
		fputc(',', sheet->out);
	} else if (sheet->column) {
		fputc(',', sheet->out);
	}
}

static void end_cell(struct sheet *sheet)
{
	bool ends_row = ++sheet->column == sheet->columns;
	if (sheet->format == FORMAT_JSON ? ends_row : ends_row || sheet->part)
		fputc(sheet->format == FORMAT_JSON ? '}' : '\n', sheet->out);
	if (!ends_row)
		return;
	sheet->column = 0;
	sheet->rows++;
}

void sheet_text(struct sheet *sheet, const char *text)
{
	begin_cell(sheet);
	if (sheet->format != FORMAT_JSON)
		put_csv(sheet->out, text ? text : "");
	else if (text)
		put_json(sheet->out, text);
	else
		fputs("null", sheet->out);
	end_cell(sheet);
}

void sheet_number(struct sheet *sheet, uint64_t number)
{
	begin_cell(sheet);
	fprintf(sheet->out, "%" PRIu64, number);
	end_cell(sheet);
}

void sheet_number_or_empty(struct sheet *sheet, bool present, uint64_t number)
{
	if (present)
		sheet_number(sheet, number);
	else
		sheet_text(sheet, NULL);
}

void sheet_id(struct sheet *sheet, int64_t id)
{
	sheet_number_or_empty(sheet, id >= 0, (uint64_t)id);
}

void sheet_decimal(struct sheet *sheet, double value, int decimals)
{
	if (!isfinite(value)) {
		sheet_text(sheet, NULL);
		return;
	}
	begin_cell(sheet);
	fprintf(sheet->out, "%.*f", decimals, value);
	end_cell(sheet);
}

void sheet_flag(struct sheet *sheet, bool flag)
{
	begin_cell(sheet);
	fputs(flag ? "true" : "false", sheet->out);
	end_cell(sheet);
}

void sheet_hex(struct sheet *sheet, uint64_t number)
{
	char text[24];
	snprintf(text, sizeof(text), "0x%" PRIx64, number);
	sheet_text(sheet, text);
}

void sheet_end_row(struct sheet *sheet)
{
	while (sheet->column)
		sheet_text(sheet, NULL);
}

void sheet_end(struct sheet *sheet)
{
	if (sheet->format == FORMAT_JSON)
		fputs(sheet->rows ? "\n]" : "]", sheet->out);
}
