/* The keys of --by, for samples. */
#ifndef OPLITE_REPORT_BY_KEYS_H
#define OPLITE_REPORT_BY_KEYS_H

#include "report/common/report.h"

enum {
	NO_NUMBER = -1
};

/* A key's value is a number, a text or both. */
struct key_value {
	const char *text; /* interned by the profile or the report, or a constant */
	int64_t number;
};

/* All that --by knows about one key. */
struct by_key {
	enum group_key key;
	const char *name, *alias; /* a key with no name is only ever implied by another */
	const char *number_title, *text_title; /* NULL for a part that its values lack */
	struct key_value (*value)(struct report *report, const struct sample_group *group);
	unsigned needs;    /* keys that the selection must keep apart */
	unsigned merges;   /* keys whose columns it makes pointless */
	bool needs_frames; /* its value depends on more of the innermost frame than the image */
};

/* Reads the keys into the options. */
struct error *by_parse(const char *list, struct view_options *options);
/* Adds what the keys need to the options of the selection. */
void by_prepare_selection(const struct view_options *options, struct selection_options *selected);
bool by_needs_lines(const struct view_options *options);
/* Adds those without which a pid or a time would be ambiguous in this profile. */
void by_add_implied_keys(struct view_options *options, const struct profile *profile);

#endif
