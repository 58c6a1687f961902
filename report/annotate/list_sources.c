/* opannotate --source: whole files, hottest first, to one stream or to a tree of files. */
#include <fnmatch.h>
#include <inttypes.h>

#include "lib/cli/cli.h"
#include "report/annotate/image_code.h"
#include "report/annotate/listing.h"
#include "report/annotate/output_tree.h"
#include "report/common/labels.h"

struct function_start {
	int line;
	const struct annotated_function *function;
};

struct stray_row {
	uint64_t key; /* its line */
	struct listing_row row;
};

struct known_binary {
	row_id key;
	struct binary *binary; /* NULL if it was not found */
};

struct source_view {
	struct listing *listing;
	struct table binaries;
	/* Of the file in hand. */
	VECTOR(struct function_start) starts;
	listing_rows rows;
	struct table absent; /* the sampled lines that the file does not have */
	listing_rows strays; /* the same, in order */
};

static void source_view_deinit(struct source_view *view)
{
	for (size_t i = 0; i < view->binaries.count; i++)
		binary_close(((struct known_binary *)table_at(&view->binaries, i))->binary);
	table_deinit(&view->binaries);
	table_deinit(&view->absent);
	vector_free(&view->starts);
	vector_free(&view->rows);
	vector_free(&view->strays);
}

/* By the whole path, or by the name of the file or of any of its folders. */
static bool matches_any(const string_list *patterns, const char *path)
{
	vector_for_each(pattern, patterns) {
		struct path copy = path_format("%s", path);
		if (!fnmatch(*pattern, path, 0) || !strcmp(path_absolute(*pattern).text, path))
			return true;
		for (char *rest = copy.text; rest;) {
			if (!fnmatch(*pattern, strsep(&rest, "/"), 0))
				return true;
		}
	}
	return false;
}

static bool passes_filters(const struct listing_options *options, const char *path)
{
	return (!options->included_files.count || matches_any(&options->included_files, path)) &&
	       !matches_any(&options->excluded_files, path);
}

/* The profile has the lines, so the binary serves only to date the sources. */
static struct error *find_binary(struct source_view *view, row_id image,
				 const struct binary **binary)
{
	bool is_new;
	struct known_binary *known = table_upsert(&view->binaries, &image, &is_new);
	TRY_ALLOC(known);
	if (is_new) {
		struct error *error CLEANUP(error_free) =
			image_code_open(view->listing->report->profile, image,
					view->listing->finder, &known->binary);
		if (error && error->errnum != ENOENT)
			cli_say("warning: %s. The lines are those that were recorded",
				error->message);
	}
	*binary = known->binary;
	return NULL;
}

static int compare_starts(const void *left, const void *right)
{
	const struct function_start *a = left, *b = right;
	return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->function, b->function);
}

static struct error *find_starts(struct source_view *view, const char *path)
{
	const struct profile *profile = view->listing->report->profile;
	view->starts.count = 0;
	vector_for_each(row, &view->listing->annotation->functions.order) {
		const struct annotated_function *function = *row;
		const struct symbol *symbol = &profile->symbols.items[function->key.symbol];
		if (profile->source_files.items[symbol->file].path == path && symbol->line > 0)
			TRY(vector_push(&view->starts,
					(struct function_start){symbol->line, function}));
	}
	vector_sort(&view->starts, compare_starts);
	return NULL;
}

/* Several functions can start on one line, as a template's instances do. */
static struct error *note_functions(struct listing *listing, const struct function_start *starts,
				    size_t count, const char **note)
{
	struct report *report = listing->report;
	struct text text DEINIT(text_deinit) = {0};
	struct cell *sums CLEANUP(free) = calloc(report->totals.count, sizeof(*sums));
	TRY_ALLOC(sums);
	for (size_t i = 0; i < count; i++) {
		const struct annotated_function *function = starts[i].function;
		const struct cell *cells =
			grouping_cells(&listing->annotation->functions, function);
		const char *name = symbol_label(report, function->key.image, function->key.symbol);
		TRY_ALLOC(name);
		cells_add(sums, cells, report->totals.count);
		text_add(&text, "%s ", name);
		if (count == 1)
			break;
		listing_add_counts(listing, cells, &text);
		text_add(&text, ", ");
	}
	text_add(&text, "total: ");
	listing_add_counts(listing, sums, &text);
	TRY(text_check(&text));
	TRY_ALLOC(*note = pool_format(&report->strings, " /* %s */", text.data));
	return NULL;
}

/* A line that the file lacks goes by its number, so no sample is lost. NULL if out of memory. */
static struct listing_row *find_row(struct source_view *view, const char *path, uint64_t line)
{
	if (line - 1 < view->rows.count)
		return view->rows.items + (line - 1);
	struct stray_row *stray = table_upsert(&view->absent, &line, NULL);
	const char *text =
		pool_format(&view->listing->report->strings, "%s:%" PRIu64, base_name(path), line);
	if (!stray || !text)
		return NULL;
	stray->row.text = text;
	return &stray->row;
}

static int compare_strays(const void *left, const void *right)
{
	return COMPARE(((const struct stray_row *)left)->key,
		       ((const struct stray_row *)right)->key);
}

static struct error *order_strays(struct source_view *view)
{
	VECTOR(struct stray_row) strays CLEANUP_VECTOR = {0};
	for (size_t i = 0; i < view->absent.count; i++)
		TRY(vector_push(&strays, *(struct stray_row *)table_at(&view->absent, i)));
	table_clear(&view->absent);
	vector_sort(&strays, compare_strays);
	vector_for_each(stray, &strays)
		TRY(vector_push(&view->strays, stray->row));
	return NULL;
}

static struct error *note_branches(struct source_view *view, const char *path)
{
	vector_for_each(note, &view->listing->branches->lines) {
		if (note->path != path)
			continue;
		struct listing_row *row = find_row(view, path, (uint64_t)note->line);
		TRY_ALLOC(row);
		TRY_ALLOC(row->note = pool_format(&view->listing->report->strings, "%s%s",
						  or_empty(row->note), note->text));
	}
	return NULL;
}

static struct error *make_rows(struct source_view *view, const struct annotated_file *file,
			       const struct source_text *text)
{
	const struct grouping *lines = &view->listing->annotation->lines;
	view->rows.count = view->strays.count = 0;
	vector_for_each(line, &text->lines)
		TRY(vector_push(&view->rows, (struct listing_row){.text = *line}));
	for (size_t i = 0; i < file->lines.count; i++) {
		const struct annotated_spot *spot = spot_at(lines, file->lines, i);
		struct listing_row *row = find_row(view, file->key, spot->key.position);
		TRY_ALLOC(row);
		row->cells = grouping_cells(lines, spot);
	}
	TRY(find_starts(view, file->key));
	vector_for_each(start, &view->starts) {
		struct listing_row *row = find_row(view, file->key, (uint64_t)start->line);
		TRY_ALLOC(row);
		if (row->is_heading)
			continue;
		row->is_heading = true;
		size_t count = vector_count_up_to(&view->starts, line, start->line) -
			       (size_t)(start - view->starts.items);
		TRY(note_functions(view->listing, start, count, &row->note));
	}
	TRY(note_branches(view, file->key));
	return order_strays(view);
}

static struct error *print_totals(const struct source_view *view, const struct annotated_file *file,
				  const char *caveat)
{
	const struct listing *listing = view->listing;
	struct text title DEINIT(text_deinit) = {0}, counts DEINIT(text_deinit) = {0};
	text_add(&title, "Total samples for file : \"%s\"", file->key);
	listing_add_counts(listing, grouping_cells(&listing->annotation->files, file), &counts);
	TRY(error_first(text_check(&title), text_check(&counts)));
	const char *lines[] = {title.data, "", counts.data, "", caveat};
	listing_print_comment(listing, &(string_list){lines, caveat ? 5 : 3, 0});
	fputs("\n\n", listing->report->out);
	return NULL;
}

static struct error *print_lines(const struct source_view *view, const struct annotated_file *file)
{
	TRY(listing_print_rows(view->listing, &view->rows, file->key));
	return listing_print_rows(view->listing, &view->strays, NULL);
}

/* The comments go last, so that the lines keep their numbers. */
static struct error *write_to_tree(const struct source_view *view,
				   const struct annotated_file *file,
				   const struct source_text *text, const char *caveat)
{
	struct report *report = view->listing->report;
	struct path path;
	FILE *terminal = report->out;
	TRY(output_tree_create(view->listing->options->output_folder, text->path,
			       "\n * " PREAMBLE_TITLE "\n", &path, &report->out));
	struct error *error = print_lines(view, file);
	error = error ? error : print_totals(view, file, caveat);
	error = error ? error : listing_print_preamble(view->listing);
	error = error_first(error, cli_close_output(report->out, path.text));
	report->out = terminal;
	return error;
}

static struct error *list_file(struct source_view *view, const struct annotated_file *file,
			       bool *is_listed)
{
	struct listing *listing = view->listing;
	struct source_text text DEINIT(source_text_deinit) = {0};
	struct source_claim claim = {listing->report->profile, file->image, file->key,
				     .proofs = &listing->proofs};
	TRY(source_text_read(&listing->options->search, &claim, &text));
	if (!passes_filters(listing->options, text.path))
		return NULL;
	*is_listed = true;
	const struct binary *binary = NULL;
	if (!text.failure)
		TRY(find_binary(view, file->image, &binary));
	const char *caveat = listing_check_source(listing, &text, file->image, binary);
	TRY(make_rows(view, file, &text));
	if (view->strays.count && !text.failure && !caveat)
		cli_say("warning: %s has too few lines to be the file that was compiled",
			text.path);
	if (listing->options->output_folder)
		return write_to_tree(view, file, &text, caveat);
	TRY(print_totals(view, file, caveat));
	return print_lines(view, file);
}

struct error *list_sources(struct listing *listing)
{
	const struct annotation *annotation = listing->annotation;
	struct source_view view DEINIT(source_view_deinit) = {.listing = listing,
							      .binaries =
								      TABLE_OF(struct known_binary),
							      .absent = TABLE_OF(struct stray_row)};
	listing_find_hot_percent(listing, &annotation->lines);
	if (!listing->options->output_folder)
		TRY(listing_print_preamble(listing));
	bool is_any_wanted = false, is_any_listed = false;
	vector_for_each(row, &annotation->files.order) {
		const struct annotated_file *file = *row;
		if (!listing_wants(listing, grouping_cells(&annotation->files, file),
				   &annotation->lines, file->lines))
			continue;
		is_any_wanted = true;
		TRY(list_file(&view, file, &is_any_listed));
	}
	if (!is_any_wanted)
		listing_explain_nothing(listing, &annotation->files, "file");
	else if (!is_any_listed)
		cli_say("no sampled file passes --include-file and --exclude-file; the hottest is %s",
			((const struct annotated_file *)annotation->files.order.items[0])->key);
	return NULL;
}
