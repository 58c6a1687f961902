/* opannotate --assembly: each image's functions, hottest first, with or without their source. */
#include <inttypes.h>

#include "lib/base/message.h"
#include "lib/cli/cli.h"
#include "lib/cli/status_line.h"
#include "lib/symbols/dwarf/lines.h"
#include "lib/symbols/kernel/modules.h"
#include "report/annotate/disassembly.h"
#include "report/annotate/image_code.h"
#include "report/annotate/listing.h"
#include "report/common/labels.h"

enum {
	LEAD_IN = 5 /* lines of its paragraph before one that is reached for the first time */
};

struct known_source {
	const char *key;
	struct source_text text;
	size_t furthest; /* the last line that the function in hand has reached */
};

struct assembly_view {
	struct listing *listing;
	row_id image;
	struct binary *binary;
	struct disassembly code;
	struct line_lookup
		source_lines; /* a query for each line of the code, if the source is shown */
	struct table sources;
	struct status_line status;
	size_t ranges_begun;
	const char *section; /* the last that was printed */
	/* Of the function in hand. */
	listing_rows rows;
	VECTOR(struct cell) cells;
};

static void assembly_view_deinit(struct assembly_view *view)
{
	binary_close(view->binary);
	disassembly_deinit(&view->code);
	line_lookup_deinit(&view->source_lines);
	for (size_t i = 0; i < view->sources.count; i++)
		source_text_deinit(&((struct known_source *)table_at(&view->sources, i))->text);
	table_deinit(&view->sources);
	vector_free(&view->rows);
	vector_free(&view->cells);
}

static bool is_wanted(const struct listing *listing, const struct annotated_function *function)
{
	const struct annotation *annotation = listing->annotation;
	return listing_wants(listing, grouping_cells(&annotation->functions, function),
			     &annotation->addresses, function->addresses);
}

static struct error *add_range(struct assembly_view *view,
			       const struct annotated_function *function)
{
	const struct profile *profile = view->listing->report->profile;
	const struct annotation *annotation = view->listing->annotation;
	const struct symbol *symbol = &profile->symbols.items[function->key.symbol];
	if (!function->key.symbol || same_text(symbol->section, WHOLE_MODULE_SECTION)) {
		uint64_t count = grouping_cells(&annotation->functions, function)->count;
		cli_say("warning: %" PRIu64 " sample%s of %s left out, as %s", count, plural(count),
			view->binary->path,
			function->key.symbol ? "the recorder could not see where its sections lay"
					     : "no function is known there");
		return NULL;
	}

	struct row_span span = function->addresses;
	uint64_t last = spot_at(&annotation->addresses, span, span.count - 1)->key.position;
	struct code_range range = function_range(view->binary, symbol, last);
	range.tag = function;
	return vector_push(&view->code.ranges, range);
}

static void show_progress(void *context)
{
	struct assembly_view *view = context;
	view->ranges_begun += view->ranges_begun < view->code.ranges.count;
	if (status_line_is_due(&view->status))
		status_line_show(&view->status,
				 message_format("Disassembling %zu of %zu functions",
						view->ranges_begun, view->code.ranges.count)
					 .text);
}

static struct error *find_source_lines(struct assembly_view *view)
{
	bool has_sections = binary_code(view->binary).is_relocatable;
	vector_for_each(line, &view->code.lines)
		TRY(vector_push(&view->source_lines.queries,
				(struct line_query){.at = {has_sections ? line->section : NULL,
							   line->address}}));
	if (!view->binary->has_lines)
		cli_say("warning: %s has no debug data, so it is shown without its source",
			view->binary->path);
	return binary_find_lines(view->binary, &view->source_lines, &view->code.strings);
}

static struct error *add_source_rows(struct assembly_view *view, const struct line_query *location)
{
	bool is_new;
	struct known_source *source = table_upsert(&view->sources, &location->file, &is_new);
	TRY_ALLOC(source);
	if (is_new) {
		struct source_claim claim = {view->listing->report->profile, view->image,
					     location->file, &view->source_lines,
					     &view->listing->proofs};
		TRY(source_text_read(&view->listing->options->search, &claim, &source->text));
		listing_check_source(view->listing, &source->text, view->image, view->binary);
	}
	size_t line = (size_t)location->line, first = line;
	struct listing_row row = {.is_heading = true, .is_aside = true};
	if (line > source->text.lines.count) {
		TRY_ALLOC(row.text = pool_format(&view->code.strings, "%s:%zu",
						 base_name(location->file), line));
		return vector_push(&view->rows, row);
	}
	while (first > source->furthest + 1 && line - first < LEAD_IN &&
	       *source->text.lines.items[first - 2])
		first--;
	source->furthest = line > source->furthest ? line : source->furthest;
	for (; first <= line; first++) {
		row.text = source->text.lines.items[first - 1];
		TRY(vector_push(&view->rows, row));
	}
	return NULL;
}

/* Gives each sample to the instruction that holds its address. */
static struct error *assign_samples(struct assembly_view *view, const struct code_range *range)
{
	const struct annotated_function *function = range->tag;
	const struct grouping *addresses = &view->listing->annotation->addresses;
	const struct code_line *lines = view->code.lines.items + range->first;
	view->cells.count = 0;
	TRY(vector_extend_to(&view->cells, range->count * addresses->columns));
	for (size_t i = 0, next = 0, holder = 0; i < function->addresses.count; i++) {
		const struct annotated_spot *spot = spot_at(addresses, function->addresses, i);
		uint64_t address = view->binary->text_start + spot->key.position;
		for (; next < range->count && lines[next].address <= address; next++)
			holder = lines[next].is_remark ? holder : next;
		cells_add(&view->cells.items[holder * addresses->columns],
			  grouping_cells(addresses, spot), addresses->columns);
	}
	return NULL;
}

static struct error *make_rows(struct assembly_view *view, const struct code_range *range)
{
	size_t columns = view->listing->report->totals.count;
	TRY(assign_samples(view, range));
	view->rows.count = 0;
	for (size_t i = 0; i < view->sources.count; i++)
		((struct known_source *)table_at(&view->sources, i))->furthest = 0;
	const struct line_query *last = NULL;
	for (size_t i = 0; i < range->count; i++) {
		const struct line_query *location =
			view->source_lines.queries.count
				? &view->source_lines.queries.items[range->first + i]
				: NULL;
		if (location && location->file &&
		    (!last || location->file != last->file || location->line != last->line))
			TRY(add_source_rows(view, last = location));
		const struct code_line *line = &view->code.lines.items[range->first + i];
		const struct annotated_function *function = range->tag;
		struct listing_row row = {.text = line->text};
		if (!line->is_remark)
			TRY(branch_note_of_instruction(
				view->listing->branches, function->key.symbol,
				line->address - view->binary->text_start, line->text, &row.note));
		for (size_t column = 0; column < columns; column++) {
			if (view->cells.items[i * columns + column].count)
				row.cells = &view->cells.items[i * columns];
		}
		TRY(vector_push(&view->rows, row));
	}
	return NULL;
}

static void print_plain(const struct assembly_view *view, const char *text)
{
	listing_print_row(view->listing, &(struct listing_row){.text = text});
}

static struct error *print_function(struct assembly_view *view, const struct code_range *range)
{
	struct listing *listing = view->listing;
	const struct annotated_function *function = range->tag;
	const char *name = symbol_label(listing->report, view->image, function->key.symbol);
	TRY_ALLOC(name);
	if (!range->count)
		return error_new(
			"objdump showed no instructions for %s in %s%s", name, view->binary->path,
			listing->options->objdump_options.count
				? "; --objdump-params must leave each line's address as it is"
				: "");
	TRY(make_rows(view, range));
	const char *section = view->code.lines.items[range->first].section;
	if (section != view->section) {
		print_plain(view, "");
		print_plain(view, message_format("Disassembly of section %s:", section).text);
		view->section = section;
	}
	print_plain(view, "");
	struct text title DEINIT(text_deinit) = {0}, total DEINIT(text_deinit) = {0};
	text_add(&title, "%0*" PRIx64 " <%s>:", binary_code(view->binary).is_64_bit ? 16 : 8,
		 range->start.address, name);
	text_add(&total, " /* %s total: ", name);
	listing_add_counts(listing, grouping_cells(&listing->annotation->functions, function),
			   &total);
	text_add(&total, " */");
	TRY(error_first(text_check(&title), text_check(&total)));
	listing_put(listing, STYLE_TITLE, title.data);
	listing_put(listing, STYLE_COMMENT, total.data);
	fputc('\n', listing->report->out);
	return listing_print_rows(listing, &view->rows, NULL);
}

static struct error *list_image(struct assembly_view *view)
{
	struct listing *listing = view->listing;
	view->code = (struct disassembly){.binary = view->binary,
					  .extra_options = &listing->options->objdump_options,
					  .demangles = listing->report->options->demangling !=
						       DEMANGLE_NONE,
					  .on_progress = show_progress,
					  .context = view};
	vector_for_each(row, &listing->annotation->functions.order) {
		const struct annotated_function *function = *row;
		if (function->key.image == view->image && is_wanted(listing, function))
			TRY(add_range(view, function));
	}
	if (!view->code.ranges.count)
		return NULL;
	struct error *error = disassemble(&view->code);
	status_line_clear(&view->status);
	if (error)
		return error_wrap(error, "cannot disassemble %s", view->binary->path);
	if (listing->options->source)
		TRY(find_source_lines(view));
	TRY(listing_print_preamble(listing));
	print_plain(view, "");
	print_plain(view, message_format("%s:     file format %s", view->binary->path,
					 or_empty(view->code.file_format))
				  .text);
	print_plain(view, "");
	vector_for_each(range, &view->code.ranges)
		TRY(print_function(view, range));
	return NULL;
}

static bool has_wanted_function(const struct listing *listing, row_id image)
{
	vector_for_each(row, &listing->annotation->functions.order) {
		const struct annotated_function *function = *row;
		if (function->key.image == image && is_wanted(listing, function))
			return true;
	}
	return false;
}

struct error *list_assembly(struct listing *listing)
{
	const struct annotation *annotation = listing->annotation;
	listing_find_hot_percent(listing, &annotation->addresses);
	size_t wanted = 0, listed = 0, refused = 0;
	vector_for_each(row, &annotation->images.order) {
		struct assembly_view view DEINIT(assembly_view_deinit) = {
			.listing = listing,
			.image = ((const struct annotated_image *)*row)->key,
			.sources = TABLE_OF(struct known_source),
			.status = status_line_create()};
		if (!has_wanted_function(listing, view.image))
			continue;
		wanted++;
		struct error *problem CLEANUP(error_free) = image_code_open(
			listing->report->profile, view.image, listing->finder, &view.binary);
		if (!problem) {
			TRY(list_image(&view));
			listed++;
			continue;
		}
		refused += problem->errnum != ENOENT;
		cli_say("warning: %.2f%% of the samples are left out: %s",
			cell_percent(*grouping_cells(&annotation->images, *row),
				     listing->report->totals.items[0]),
			problem->message);
	}
	if (!wanted)
		listing_explain_nothing(listing, &annotation->functions, "function");
	if (wanted && !listed && !refused)
		return error_new("none of the code was found, so nothing is listed");
	return refused ? error_new("%zu file%s refused, so the listing is incomplete", refused,
				   refused == 1 ? " was" : "s were")
		       : NULL;
}
