/* opexport's formats, and what each needs of a profile. */
#ifndef OPLITE_REPORT_EXPORT_FORMATS_H
#define OPLITE_REPORT_EXPORT_FORMATS_H

#include "report/compare/comparison.h"

enum time_need {
	NEED_NO_TIMES,
	NEED_TIMES_IF_KEPT, /* it adds the samples up if no run has times */
	NEED_TIMES
};

struct export_format {
	const char *name;
	const char *file_names[4]; /* patterns by which -o chooses it */
	struct error *(*write)(struct report *report);
	enum name_need names;
	unsigned keys; /* of enum group_key: what the sample groups keep apart; the columns are only
			  events */
	enum time_need times;
	bool shows_trace;        /* optime's single calls */
	bool one_event;          /* it has room for no more */
	bool is_binary;          /* so it is kept from a terminal */
	bool shows_timings;      /* so a profile from optime is not empty to it */
	bool carries_labels;     /* which may be private, so they are named on stderr */
	bool weighs_timings;     /* it can draw them as it does samples, by self time */
	bool places_timings;     /* it reads them itself, and needs a stack for each */
	bool lacks_heading;      /* so its scope goes to stderr */
	bool has_runtime_switch; /* it also holds the samples as --hide-runtime shows them */
	bool selects_again;      /* so the profile's files must stay open */
	struct error *(*write_diff)(struct comparison *comparison, FILE *out); /* may be NULL */
};

struct error *export_format_parse(const char *name, const struct export_format **format);
/* The default format, unless the file's name suggests another. The path may be NULL. */
const struct export_format *export_format_of_file(const char *path);

#endif
