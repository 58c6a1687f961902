/* Divides a thread's time into phases, in each of which one call path dominates. */
#ifndef OPLITE_REPORT_AGGREGATE_PHASES_H
#define OPLITE_REPORT_AGGREGATE_PHASES_H

#include "report/aggregate/named_paths.h"
#include "report/aggregate/tracks.h"

struct phase {
	uint64_t from, to; /* on the scale of profile_time */
	uint64_t samples;  /* with waits; 0 for a gap, which has nothing but its times */
	uint64_t running, waiting;
	bool is_wait;       /* most of it is */
	const char *state;  /* the `state` label of most of that waiting, or NULL */
	const row_id *path; /* nodes of the named paths */
	uint32_t depth;
	uint64_t on_path; /* the part of its running and waiting that was under the path */
};
typedef VECTOR(struct phase) phase_list;

/* The working memory, which serves for one track after another. Set the first two. */
struct phase_finder {
	const struct tracks *tracks;
	const struct named_paths *paths;
	span_list spans;
	struct table states;
	VECTOR(struct phase_item) items;
	VECTOR(struct phase_choice) choices;
	VECTOR(struct phase_link) links;
	VECTOR(struct phase_range) pending, found;
	uint64_t shortest_gap; /* if it is longer than the shortest phase */
	uint64_t round;
};
void phase_finder_deinit(struct phase_finder *finder);

/*
 * Replaces the list. A change of path that lasts less than `shortest` makes no phase. With 0, that
 * is a few samples, or as much longer as it takes to keep the list short.
 */
struct error *find_phases(struct phase_finder *finder, const struct track *track, uint64_t shortest,
			  phase_list *phases);

#endif
