#include "report/annotate/listing.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/message.h"
#include "lib/cli/cli.h"
#include "lib/symbols/find/source_identity.h"
#include "report/print/header.h"
#include "report/print/layout.h"

#define DEFAULT_HOT_PERCENT 1.0
#define RED_PERCENT 5.0
#define YELLOW_PERCENT 0.5

enum {
	COLUMN_WIDTH = 14,
	SOURCES_NAMED = 3, /* in each kind of warning */
	HOT_CONTEXT = 3    /* rows on each side */
};

/* The highest share of any column. */
static double heat(const struct listing *listing, const struct cell *cells)
{
	double most = 0;
	for (size_t i = 0; cells && i < listing->report->totals.count; i++) {
		double percent = cell_percent(cells[i], listing->report->totals.items[i]);
		most = percent > most ? percent : most;
	}
	return most;
}

static double highest_heat(const struct listing *listing, const struct grouping *grouping,
			   struct row_span span)
{
	double most = 0;
	for (size_t i = span.first; i < span.first + span.count; i++) {
		double percent = heat(listing, grouping_cells(grouping, grouping->order.items[i]));
		most = percent > most ? percent : most;
	}
	return most;
}

void listing_find_hot_percent(struct listing *listing, const struct grouping *spots)
{
	double most = highest_heat(listing, spots, (struct row_span){0, spots->order.count});
	listing->hot_percent = listing->options->hot_percent;
	if (listing->hot_percent < 0)
		listing->hot_percent =
			most / 2 < DEFAULT_HOT_PERCENT ? most / 2 : DEFAULT_HOT_PERCENT;
	else if (listing->options->hot_only && most < listing->hot_percent)
		cli_say("no line reaches --hot=%g; the hottest has %.2f%%", listing->hot_percent,
			most);
}

bool listing_wants(const struct listing *listing, const struct cell *cells,
		   const struct grouping *spots, struct row_span span)
{
	return reaches_threshold(listing->report, cells, listing->report->totals.items) &&
	       (!listing->options->hot_only ||
		highest_heat(listing, spots, span) >= listing->hot_percent);
}

void listing_explain_nothing(const struct listing *listing, const struct grouping *owners,
			     const char *what)
{
	double most = highest_heat(listing, owners, (struct row_span){0, owners->order.count});
	if (most < listing->report->options->threshold)
		cli_say("no %s reaches --threshold; the hottest has %.2f%%", what, most);
}

static bool is_named(const struct listing *listing, size_t *count)
{
	return ++*count <= SOURCES_NAMED || listing->finder->verbose;
}

void listing_sum_up_sources(const struct listing *listing)
{
	if (listing->newer_sources > SOURCES_NAMED)
		cli_say("warning: in all, %zu source files are newer than the code that ran",
			listing->newer_sources);
	if (listing->changed_sources > SOURCES_NAMED)
		cli_say("warning: in all, %zu source files differ from those that were compiled",
			listing->changed_sources);
	if (listing->missing_sources)
		cli_say("%zu source file%s shown by line number only; %s", listing->missing_sources,
			listing->missing_sources == 1 ? " is" : "s are",
			listing->finder->is_archive
				? message_format("%s --sources adds the sources", OPARCHIVE).text
				: "--search-dirs and --base-dirs say where sources are now");
	if (listing->has_refused_source)
		cli_say("if the binary is gone or the files are private, and you trust the profile, --search-dirs=/ shows the files that are named as sources are");
}

const char *listing_check_source(struct listing *listing, const struct source_text *text,
				 row_id image, const struct binary *binary)
{
	const struct profile *profile = listing->report->profile;
	const struct image *row = &profile->images.items[image];
	if (text->failure) {
		listing->has_refused_source |= text->verdict == SOURCE_REFUSED;
		if (!is_named(listing, &listing->missing_sources))
			return NULL;
		if (listing->finder->is_archive && text->failure == ENOENT)
			cli_say("warning: %s is not in the archive", text->path);
		else
			cli_say("warning: cannot %s %s: %s",
				text->verdict == SOURCE_REFUSED ? "show" : "read", text->path,
				source_text_problem(text));
		return NULL;
	}
	if (text->verdict == SOURCE_SAME)
		return NULL;
	if (text->verdict == SOURCE_DIFFERS) {
		if (is_named(listing, &listing->changed_sources))
			cli_say("warning: %s differs from the source of the %s that ran, so its lines may have moved",
				text->path, row->name);
		return "The file differs from the one that was compiled: lines may have moved";
	}
	uint64_t built = binary ? binary_code(binary).modified : UINT64_MAX;
	/*
	 * A copied binary has a later mtime than its build, so the run's start bounds the build
	 * time.
	 */
	const struct run *run = &profile->runs.items[row->run];
	uint64_t ended = run->started + run->duration;
	/* An archive that was copied without its times has none to go by. */
	if (listing->finder->is_archive && built > ended && built != UINT64_MAX)
		return NULL;
	/* Reproducible builds date their files at the start of 1970. */
	bool is_dated = built > SECOND && built < ended;
	bool is_newer = file_stamp(&text->status).modified > (is_dated ? built : ended);
	if (is_newer && is_named(listing, &listing->newer_sources))
		cli_say("warning: %s is newer than the %s that ran, so its lines may have moved",
			text->path, row->name);
	if (is_newer)
		return "The file is newer than the code that ran: lines may have moved";
	bool is_in_place =
		!listing->options->search.folders.count && !*or_empty(listing->finder->root);
	if (!is_in_place || !source_came_after_build(binary, &text->status))
		return NULL;
	if (is_named(listing, &listing->newer_sources))
		cli_say("warning: %s was moved or replaced after %s was built, so its lines may have moved",
			text->path, row->name);
	return "The file was moved or replaced after the code was built: lines may have moved";
}

void listing_add_counts(const struct listing *listing, const struct cell *cells, struct text *text)
{
	const struct report *report = listing->report;
	for (size_t i = 0; i < report->totals.count; i++)
		text_add(text, i ? " %5" PRIu64 " %s" : "%6" PRIu64 " %s", cells[i].count,
			 format_percent(cell_percent(cells[i], report->totals.items[i])).text);
}

void listing_put(const struct listing *listing, enum listing_style style, const char *text)
{
	static const char *const codes[] = {[STYLE_TITLE] = "1",
					    [STYLE_COMMENT] = "36",
					    [STYLE_ASIDE] = "32",
					    [STYLE_WARM] = "33",
					    [STYLE_HOT] = "1;31"};
	FILE *out = listing->report->out;
	bool is_styled = listing->options->colour && style != STYLE_PLAIN && *text;
	if (is_styled)
		fprintf(out, "\033[%sm", codes[style]);
	for (size_t length; text[length = strcspn(text, "\t\f")]; text += length + 1) {
		char *part CLEANUP(free) = strndup(text, length);
		put_visible(out, or_empty(part));
		fputc(text[length], out);
	}
	put_visible(out, text);
	if (is_styled)
		fputs("\033[m", out);
}

void listing_print_row(const struct listing *listing, const struct listing_row *row)
{
	FILE *out = listing->report->out;
	int columns = (int)listing->report->totals.count;
	double percent = heat(listing, row->cells);
	enum listing_style style = percent >= RED_PERCENT      ? STYLE_HOT
				   : percent >= YELLOW_PERCENT ? STYLE_WARM
				   : row->is_aside             ? STYLE_ASIDE
							       : STYLE_PLAIN;
	struct text counts DEINIT(text_deinit) = {0};
	if (row->cells)
		listing_add_counts(listing, row->cells, &counts);
	listing_put(listing, style, text_string(&counts));
	fprintf(out, "%*s :", (row->cells ? 0 : COLUMN_WIDTH * columns) + 2 * (columns - 1), "");
	listing_put(listing, style, row->text);
	listing_put(listing, STYLE_COMMENT, or_empty(row->note));
	fputc('\n', out);
}

static void choose_hot_rows(const struct listing *listing, const listing_rows *rows, bool *shown)
{
	size_t heading = SIZE_MAX;
	for (size_t i = 0; i < rows->count; i++) {
		const struct listing_row *row = &rows->items[i];
		heading = row->is_heading ? i : heading;
		if (!row->cells || heat(listing, row->cells) < listing->hot_percent)
			continue;
		for (size_t near = i < HOT_CONTEXT ? 0 : i - HOT_CONTEXT;
		     near <= i + HOT_CONTEXT && near < rows->count; near++)
			shown[near] = true;
		if (heading != SIZE_MAX)
			shown[heading] = true;
	}
	/* An ellipsis for a single omitted row would save nothing. */
	for (size_t i = 1; i + 1 < rows->count; i++)
		shown[i] |= shown[i - 1] && shown[i + 1];
}

struct error *listing_print_rows(const struct listing *listing, const listing_rows *rows,
				 const char *file)
{
	bool *shown CLEANUP(free) = calloc(rows->count + 1, sizeof(bool));
	TRY_ALLOC(shown);
	if (listing->options->hot_only)
		choose_hot_rows(listing, rows, shown);
	else
		memset(shown, true, rows->count);
	for (size_t i = 0; i < rows->count; i++) {
		if (shown[i] && i && !shown[i - 1]) {
			struct path gap = file ? path_format("... %s:%zu", base_name(file), i + 1)
					       : path_format("...");
			listing_print_row(listing, &(struct listing_row){"", .note = gap.text});
		}
		if (shown[i])
			listing_print_row(listing, &rows->items[i]);
	}
	return NULL;
}

void listing_print_comment(const struct listing *listing, const string_list *lines)
{
	FILE *out = listing->report->out;
	listing_put(listing, STYLE_COMMENT, "/* ");
	vector_for_each(line, lines) {
		fputc('\n', out);
		listing_put(listing, STYLE_COMMENT, " * ");
		listing_put(listing, STYLE_COMMENT, *line);
	}
	fputc('\n', out);
	listing_put(listing, STYLE_COMMENT, " */");
	fputc('\n', out);
}

static void describe_request(const struct listing *listing, FILE *out)
{
	const struct listing_options *options = listing->options;
	double threshold = listing->report->options->threshold;
	fputs("Command line: ", out);
	put_visible(out, options->command_line);
	fprintf(out, "\n\n" PREAMBLE_TITLE "\nOutput annotated %s with samples\n",
		options->assembly ? "assembly listing" : "source file");
	if (!options->assembly && threshold > 0)
		fprintf(out, "Output files where samples count reach %g%% of the samples\n",
			threshold);
	else if (!options->assembly)
		fputs("Output all files\n", out);
	if (options->objdump_options.count) {
		fputs("Passing the following additional arguments to objdump ; \"", out);
		vector_for_each(option, &options->objdump_options)
			fprintf(out, "%s ", *option);
		fputs("\"\n", out);
	}
	if (options->hot_only)
		fprintf(out, "Output only the regions around lines with %.3g%% of the samples\n",
			listing->hot_percent);
	fputc('\n', out);
}

struct error *listing_print_preamble(const struct listing *listing)
{
	char *text CLEANUP(free) = NULL;
	size_t size;
	struct report in_memory = *listing->report;
	TRY_ALLOC(in_memory.out = open_memstream(&text, &size));
	describe_request(listing, in_memory.out);
	print_header(&in_memory);
	TRY_ALLOC(!fclose(in_memory.out));
	string_list lines CLEANUP_VECTOR = {0};
	for (char *rest = text; rest && *rest;)
		TRY(vector_push(&lines, strsep(&rest, "\n")));
	listing_print_comment(listing, &lines);
	return NULL;
}
