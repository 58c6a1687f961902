/* opannotate's layout: lines of code, with their samples in the margin. */
#ifndef OPLITE_REPORT_LISTING_H
#define OPLITE_REPORT_LISTING_H

#include "report/annotate/annotation.h"
#include "report/annotate/branch_notes.h"
#include "report/annotate/source_text.h"
#include "report/common/report.h"

#define PREAMBLE_TITLE "Interpretation of command line:"

struct listing_options {
	bool source, assembly, colour;
	bool hot_only;
	double hot_percent; /* negative to suit the profile */
	const char *command_line, *output_folder;
	string_list objdump_options, included_files, excluded_files;
	struct source_search search;
};

struct listing {
	struct report *report;
	const struct listing_options *options;
	const struct annotation *annotation;
	struct branch_notes *branches;
	struct finder *finder;
	double hot_percent;
	size_t missing_sources, newer_sources, changed_sources;
	bool has_refused_source;
	struct source_proofs proofs;
};

struct listing_row {
	const char *text;
	const struct cell *cells; /* may be NULL */
	const char *note;         /* a comment to go after the text; may be NULL */
	bool is_heading;          /* --hot keeps the last one before each hot row */
	bool is_aside;            /* source among instructions */
};
typedef VECTOR(struct listing_row) listing_rows;

enum listing_style {
	STYLE_PLAIN,
	STYLE_TITLE,
	STYLE_COMMENT,
	STYLE_ASIDE,
	STYLE_WARM,
	STYLE_HOT
};

/* The two views. */
struct error *list_sources(struct listing *listing);
struct error *list_assembly(struct listing *listing);

/* Settles what --hot means, given all the lines or all the addresses. */
void listing_find_hot_percent(struct listing *listing, const struct grouping *spots);
/* Whether a file or function passes --threshold and --hot. */
bool listing_wants(const struct listing *listing, const struct cell *cells,
		   const struct grouping *spots, struct row_span span);
/* Says why no file or function passed. */
void listing_explain_nothing(const struct listing *listing, const struct grouping *owners,
			     const char *what);
/*
 * Warns of a source file that is missing, or is not the one that was compiled. `binary` is NULL if
 * it was not found. Gives the same doubt for the listing, or NULL.
 */
const char *listing_check_source(struct listing *listing, const struct source_text *text,
				 row_id image, const struct binary *binary);
/* At the end: counts those files, as only the first few were named. */
void listing_sum_up_sources(const struct listing *listing);

/* "   358 45.4315" for each column. */
void listing_add_counts(const struct listing *listing, const struct cell *cells, struct text *text);
/* Keeps tabs, and makes other control characters visible. */
void listing_put(const struct listing *listing, enum listing_style style, const char *text);
void listing_print_row(const struct listing *listing, const struct listing_row *row);
/* With a `file`, row 0 is its line 1, and --hot says where each region starts. */
struct error *listing_print_rows(const struct listing *listing, const listing_rows *rows,
				 const char *file);
/* As the lines of a C comment. */
void listing_print_comment(const struct listing *listing, const string_list *lines);
/* The comment that says what was asked for and what was counted. */
struct error *listing_print_preamble(const struct listing *listing);

#endif
