/*
 * report/compare matches two profiles by name, tests their differences against sampling noise, and
 * implements --diff and its gate. It loads both profiles itself.
 *
 * A comparison is an old and a new profile, loaded with one query, and the events that they share.
 */
#ifndef OPLITE_REPORT_COMPARISON_H
#define OPLITE_REPORT_COMPARISON_H

#include "report/common/query.h"

enum side {
	OLD,
	NEW,
	SIDES
};

enum {
	NOT_COMPARED = -1
};

struct compared_profile {
	string_list words; /* its specification */
	struct text title; /* those of the words that are its alone */
	struct query query;
	struct profile profile;
	struct selection selection;
	struct report report; /* for labels and headers; it has no output */
	bool is_empty;        /* it loaded well, but has no sample to compare */
	int_list events;      /* for each column, its index among those compared, or NOT_COMPARED */
};

/* One event at any rate. */
struct compared_event {
	const char *name;
	bool is_time;          /* its weights are nanoseconds */
	size_t columns[SIDES]; /* the first that has it */
};

/* In percent. */
struct noise_limits {
	double tolerance; /* a smaller change is never marked */
	double drift;     /* by how much the machine's speed may differ; negative for the default */
};

struct comparison_options {
	struct noise_limits limits;
	bool normalize;
	const char *given; /* the name of one of these that was given, or NULL */
};
#define DEFAULT_COMPARISON_OPTIONS                                                                 \
	((struct comparison_options){.limits = {.tolerance = 5, .drift = -1}})

enum comparison_option {
	COMPARISON_TOLERANCE,
	COMPARISON_DRIFT,
	COMPARISON_NORMALIZE,
	COMPARISON_OPTION_COUNT
};

/* Rows for a table of options, with ids from `first` on. */
/* clang-format off */
#define COMPARISON_OPTIONS(first) \
	{(first) + COMPARISON_TOLERANCE, "tolerance", "PERCENT", "never mark a change this small (default: 5)"}, \
	{(first) + COMPARISON_DRIFT, "drift", "PERCENT", "the machine's speed may differ this much (default: 50)"}, \
	{(first) + COMPARISON_NORMALIZE, "normalize", NULL, "scale NEW to OLD's total, for runs of unequal work"}
/* clang-format on */

struct error *comparison_on_option(struct comparison_options *options,
				   enum comparison_option option, const char *value);

struct comparison {
	struct comparison_options options;
	bool keeps_files;     /* open after loading, for another selection */
	bool is_flat;         /* only the sampled functions matter, and not their callers */
	bool of_calls;        /* call timings are compared, so there is no selection and no event */
	bool may_be_of_calls; /* loading sets `of_calls` if the old profile has nothing else */
	struct compared_profile sides[SIDES];
	VECTOR(struct compared_event) events;
};

/* operands.c */
bool has_braces(char *const *operands);
/* The first step of comparison_load: gives each side its words, and `common` the rest. */
struct error *comparison_split_operands(struct comparison *comparison, const struct query *query,
					char *const *operands, string_list *common);

/*
 * The operands are `COMMON { OLD } { NEW }`, or else the two of them that name profiles are OLD and
 * NEW, which default to the previous and the current session. The query must not have been through
 * query_finish, and must outlive the comparison. Set the options of a zeroed comparison, which must
 * then stay where it is. CPUs and threads are merged. A side with no samples is an error.
 */
struct error *comparison_load(struct comparison *comparison, const struct query *query,
			      char *const *operands, enum name_need need);
void comparison_deinit(struct comparison *comparison);
/*
 * Selects again as with --hide-runtime, if the query offered that switch and the files were kept.
 * If it cannot, or other samples then pass the filters, `is_done` is false and only deinit is safe.
 */
struct error *comparison_hide_runtime(struct comparison *comparison, bool *is_done);
/* As scope_describe, for both, with the scalings. */
void comparison_describe(const struct comparison *comparison, struct text *lines);
struct error *comparison_print_scope(const struct comparison *comparison, FILE *out);
/* A JSON report, up to its list of rows. */
void comparison_begin_json(const struct comparison *comparison, const char *view, FILE *out);
/* As quality_warn, for both. */
struct error *comparison_warn(const struct comparison *comparison, bool uses_stacks);
/* An error if only one has call stacks, so that every caller would seem new or gone. */
struct error *comparison_check_stacks(const struct comparison *comparison);

#endif
