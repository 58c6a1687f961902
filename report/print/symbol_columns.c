#include "report/print/symbol_columns.h"

#include <inttypes.h>

enum {
	ADDRESS_WIDTH = 9,
	LINE_WIDTH = 28,
	NAME_WIDTH = 25
};

void line_address(struct line *line, const struct symbol_rows *rows, uint64_t address)
{
	char text[24];
	snprintf(text, sizeof(text), "%0*" PRIx64, rows->has_wide_addresses ? 16 : 8, address);
	line_cell(line, text, ADDRESS_WIDTH);
}

void line_symbol_address(struct line *line, const struct symbol_rows *rows,
			 const struct symbol_row *row)
{
	if (rows->report->options->show_addresses)
		line_address(line, rows, row->address);
}

static void line_names(struct line *line, const struct symbol_rows *rows,
		       const char *const names[4])
{
	if (rows->report->options->show_lines)
		line_cell(line, names[0], LINE_WIDTH);
	if (rows->shows_image)
		line_cell(line, names[1], NAME_WIDTH);
	if (rows->shows_app)
		line_cell(line, names[2], NAME_WIDTH);
	line_cell(line, names[3], 0);
	line_end(line);
}

void line_symbol_names(struct line *line, const struct symbol_rows *rows,
		       const struct symbol_row *row, const char *name)
{
	line_names(line, rows, (const char *const[]){row->location, row->image, row->app, name});
}

void line_address_title(struct line *line, const struct symbol_rows *rows)
{
	if (rows->report->options->show_addresses)
		line_cell(line, "vma", ADDRESS_WIDTH);
}

void line_name_titles(struct line *line, const struct symbol_rows *rows)
{
	line_names(line, rows,
		   (const char *const[]){"linenr info", "image name", "app name", "symbol name"});
}

void symbol_rows_print_titles(const struct symbol_rows *rows)
{
	const struct report *report = rows->report;
	if (report->options->no_header)
		return;
	struct line line = {report->out, 0};
	line_address_title(&line, rows);
	line_count_titles(&line, report);
	if (report->options->inclusive)
		line_self_titles(&line, report);
	line_name_titles(&line, rows);
}

void write_symbol_names(struct row_writer *writer, const struct symbol_rows *rows,
			const struct symbol_row *row)
{
	row_writer_text(writer, row->key.app ? row->app : NULL);
	row_writer_text(writer, row->image);
	row_writer_text(writer, rows->report->profile->images.items[row->key.image].module);
	row_writer_text(writer, row->name);
}
