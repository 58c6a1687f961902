/* The keys of --by, for samples. */
#ifndef OPLITE_REPORT_BY_KEYS_H
#define OPLITE_REPORT_BY_KEYS_H

#include "report/common/report.h"

enum by_key {
	BY_APP,
	BY_IMAGE,
	BY_MODULE,
	BY_SYMBOL,
	BY_FILE,
	BY_LINE,
	BY_PID,
	BY_THREAD,
	BY_CPU,
	BY_CORE,
	BY_CGROUP,
	BY_MODE,
	BY_TIME,
	BY_HOST,
	/* These cannot be asked for. They follow the pid and the time in a profile that has them.
	 */
	BY_INNER_PID,
	BY_CLOCK,
};

/* Reads the keys into the options. */
struct error *by_parse(const char *list, struct view_options *options);
const char *by_key_name(int key);
/* What the keys need kept apart in the selection, and which columns they make pointless. */
void by_axes(const struct view_options *options, unsigned *needed, unsigned *merged);
bool by_needs_lines(const struct view_options *options);
/* Adds those without which a pid or a time would be ambiguous in this profile. */
void by_add_implied_keys(struct view_options *options, const struct profile *profile);

#endif
