/*
 * daemon/count/ is ocount: it opens counting events for a target, reads and scales them, and prints
 * the reports. It uses daemon/target/ and daemon/perf/, but no ring buffer, pipeline or database.
 */
#ifndef OPLITE_DAEMON_COUNT_COUNTING_H
#define OPLITE_DAEMON_COUNT_COUNTING_H

#include "daemon/count/count_output.h"
#include "daemon/count/count_plan.h"

struct counting_options {
	struct target_options target;
	struct event_list events;
	const char *output_file;
	enum output_format format;
	bool brief, separate, verbose;
	uint64_t interval, interval_limit; /* each may be 0 */
	struct count_request derived;
	uint64_t repeats; /* 0 without --repeat */
};

/* Whether the report is of figures, and not in OProfile's layout. */
static inline bool counting_has_figures(const struct counting_options *options)
{
	return options->repeats || count_request_adds_events(&options->derived);
}

struct counting_result {
	bool is_usage_error;
	int command_status;
};

struct error *count_events(struct counting_options *options, struct counting_result *result);

#endif
