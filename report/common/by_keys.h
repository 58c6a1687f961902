/* The keys of --by, for samples. */
#ifndef OPLITE_REPORT_BY_KEYS_H
#define OPLITE_REPORT_BY_KEYS_H

#include "lib/base/text.h"
#include "report/common/report.h"

/* Reads the keys into the options. Any word that is no built-in key is taken for a label's. */
struct error *by_parse(const char *list, struct pool *strings, struct view_options *options);
/* Once the profile is loaded: checks the labels. */
struct error *by_find_labels(struct view_options *options, const struct profile *profile);
/* On stderr, of those that met a limit on values or combinations. */
void by_warn_of_labels(const struct view_options *options, const struct selection *selection);
struct key_value by_value(const struct by_key *key, struct report *report,
			  const struct sample_group *group);
/* Adds the group's values of the keys that are not in `skipped`, as in "fd=3 comm=nginx". */
void by_describe(const struct view_options *options, unsigned skipped, struct report *report,
		 const struct sample_group *group, struct text *text);
/* Adds what the keys need to the options of the selection. */
void by_prepare_selection(const struct view_options *options, struct selection_options *selected);
bool by_shows_code(const struct view_options *options);
bool by_needs_lines(const struct view_options *options);
/* Adds those without which a pid or a time would be ambiguous in this profile. */
void by_add_implied_keys(struct view_options *options, const struct profile *profile);

#endif
