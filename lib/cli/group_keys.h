/*
 * What samples and calls can be grouped by: the keys of --by and --merge, and those that a view
 * needs kept apart. A set of keys is an unsigned with these bits. report/common/by_keys.c has the
 * table that makes a key available to opreport --by.
 */
#ifndef OPLITE_CLI_GROUP_KEYS_H
#define OPLITE_CLI_GROUP_KEYS_H

#include "lib/base/pool.h"

enum group_key {
	BY_APP = 1 << 0,
	BY_IMAGE = 1 << 1,
	BY_MODULE = 1 << 2,
	BY_SYMBOL = 1 << 3,
	BY_FILE = 1 << 4,
	BY_LINE = 1 << 5,
	BY_PID = 1 << 6,
	BY_INNER_PID = 1 << 7, /* as its own pid namespace numbers it */
	BY_THREAD = 1 << 8,
	BY_TASK = 1 << 9, /* a row of the task table, which gives the pid, tid, name and cgroup */
	BY_CPU = 1 << 10,
	BY_CORE = 1 << 11,
	BY_CGROUP = 1 << 12,
	BY_MODE = 1 << 13,
	BY_HOST = 1 << 14,
	BY_TIME = 1 << 15,   /* the slice */
	BY_MINUTE = 1 << 16, /* the run's first slice in that minute */
	BY_CLOCK = 1 << 17,  /* the slice as a time of day */
	BY_UNIT_MASK = 1 << 18,
	BY_FREQUENCY = 1 << 19, /* whether a period was asked for as such, or as a frequency */
	BY_OFF_CPU = 1 << 20,   /* off-CPU time has its own column, and does not join the clock's */
	BY_LABELS = 1 << 21,    /* the whole set */
	BY_COMM = 1 << 22,

	BY_FUNCTION = BY_APP | BY_IMAGE | BY_MODULE | BY_SYMBOL
};

enum {
	MAX_CALL_LABELS = 4
};

/* Parses the --by of optime and of opreport's views of calls. */
struct error *parse_call_keys(const char *text, unsigned *keys);
/* The same, but any other word names a label, and sets BY_LABELS. Unused labels are NULL. */
struct error *parse_call_keys_and_labels(const char *text, struct pool *strings, unsigned *keys,
					 const char *labels[MAX_CALL_LABELS]);

#endif
