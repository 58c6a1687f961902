#include "report/xml/xml_tables.h"

#include <inttypes.h>

#include "lib/store/read/row_lists.h"
#include "report/annotate/image_code.h"
#include "report/common/columns.h"
#include "report/xml/xml_header.h"

enum {
	LARGEST_FUNCTION = 1 << 24
};

size_t xml_class_of(const struct xml_view *view, size_t column)
{
	return view->classes.count ? (size_t)view->classes.items[column] : 0;
}

void xml_write_count(const struct xml_view *view, size_t class, uint64_t count)
{
	if (view->classes.count)
		fprintf(view->out, "<count  class=\"c%zu\">\n%" PRIu64 "</count>\n", class, count);
	else
		fprintf(view->out, "<count>\n%" PRIu64 "</count>\n", count);
}

static void write_source_position(const struct xml_view *view, const char *file,
				  const char *usual_file, int line)
{
	if (!file || !view->report->options->show_lines)
		return;
	if (file != usual_file)
		xml_attribute(view->out, "file", file);
	fprintf(view->out, " line=\"%d\"", line > 0 ? line : 0);
}

static int address_width(const struct xml_view *view)
{
	return view->rows->has_wide_addresses ? 16 : 8;
}

static void write_symbol_table(const struct xml_view *view)
{
	fputs("<symboltable>\n", view->out);
	for (size_t id = 0; id < view->symbols.count; id++) {
		const struct symbol_row *row =
			((struct xml_symbol *)table_at(&view->symbols, id))->row;
		fprintf(view->out, "<symboldata  id=\"%zu\" ", id);
		xml_attribute(view->out, "name", row->name);
		write_source_position(view, row->file, NULL, row->line);
		fprintf(view->out, "  startingaddr=\"%0*" PRIx64 "\"/>\n", address_width(view),
			row->address);
	}
	fputs("</symboltable>\n", view->out);
}

static int compare_details(const void *left, const void *right)
{
	const struct xml_detail *a = left, *b = right;
	return a->symbol != b->symbol ? COMPARE(a->symbol, b->symbol) : COMPARE(a->id, b->id);
}

static void write_detail_table(struct xml_view *view)
{
	vector_sort(&view->details, compare_details);
	fputs("<detailtable>\n", view->out);
	vector_for_each(detail, &view->details) {
		const struct xml_symbol *symbol = table_at(&view->symbols, detail->symbol);
		const struct detail_row *row = detail->row;
		if (!detail->id)
			fprintf(view->out, "<symboldetails  id=\"%u\">\n", detail->symbol);
		fprintf(view->out, "<detaildata  id=\"%u\"  vmaoffset=\"%0*" PRIx64 "\"",
			detail->id, address_width(view), row->key.address);
		write_source_position(view,
				      view->report->profile->source_files.items[row->file].path,
				      symbol->row->file, row->line);
		fputs(">\n", view->out);
		xml_write_count(
			view, xml_class_of(view, detail->column),
			cell_in_units(grouping_cell(&view->flat.details, row, detail->column),
				      view->units.items[detail->column]));
		fputs("</detaildata>\n", view->out);
		if (detail->id + 1 == symbol->details)
			fputs("</symboldetails>\n", view->out);
	}
	fputs("</detailtable>\n", view->out);
}

/* False unless the file has all of a function's code. A module's has no segments. */
static bool find_code(const struct binary *binary, uint64_t address, uint64_t size,
		      uint64_t *offset)
{
	vector_for_each(segment, &binary->segments) {
		*offset = address - segment->address + segment->offset;
		if (size && address >= segment->address && size <= segment->size &&
		    address - segment->address <= segment->size - size)
			return true;
	}
	return false;
}

static struct error *write_bytes(const struct xml_view *view, const struct binary *binary,
				 size_t id, bool *has_table)
{
	const struct xml_symbol *symbol = table_at(&view->symbols, id);
	uint64_t size = view->report->profile->symbols.items[symbol->key.symbol].size, offset;
	if (size > LARGEST_FUNCTION || !find_code(binary, symbol->row->address, size, &offset))
		return NULL;
	unsigned char *code CLEANUP(free) = malloc(size);
	TRY_ALLOC(code);
	if (pread(binary_code(binary).fd, code, size, (off_t)offset) != (ssize_t)size)
		return NULL;
	fprintf(view->out, "%s<bytes  id=\"%zu\">\n", *has_table ? "" : "<bytestable>\n", id);
	*has_table = true;
	for (size_t i = 0; i < size; i++)
		fprintf(view->out, "%02X", code[i]);
	fputs("</bytes>\n", view->out);
	return NULL;
}

/* Writes the code of each function whose binary is here and is the build that ran. */
static struct error *write_bytes_table(const struct xml_view *view, struct finder *finder)
{
	const struct profile *profile = view->report->profile;
	bool has_table = false;
	/* As a table's rows, the symbols count from 1. */
	VECTOR(struct symbol_key) keys CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&keys, 1));
	for (size_t id = 0; id < view->symbols.count; id++)
		TRY(vector_push(&keys, *(const struct symbol_key *)table_at(&view->symbols, id)));
	struct row_lists symbols DEINIT(row_lists_deinit) = {0};
	TRY(row_lists_make(&symbols, &keys, image, &profile->images));
	for (row_id image = 1; image < profile->images.count; image++) {
		struct binary *binary CLEANUP(binary_close) = NULL;
		struct error *absence CLEANUP(error_free) = NULL;
		row_lists_for_each(id, &symbols, image) {
			if (!binary && !absence)
				absence = image_code_open(profile, image, finder, &binary);
			if (!absence)
				TRY(write_bytes(view, binary, id - 1, &has_table));
		}
		TRY_ALLOC(absence != error_no_memory());
	}
	fputs(has_table ? "</bytestable>\n" : "", view->out);
	return NULL;
}

struct error *xml_write_tables(struct xml_view *view, struct finder *finder)
{
	write_symbol_table(view);
	if (!view->details.count)
		return NULL;
	write_detail_table(view);
	return write_bytes_table(view, finder);
}
