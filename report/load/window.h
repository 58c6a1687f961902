/* --from, --to and host:, which choose among the runs of many files before those are read. */
#ifndef OPLITE_REPORT_LOAD_WINDOW_H
#define OPLITE_REPORT_LOAD_WINDOW_H

#include "lib/cli/moment.h"
#include "lib/store/combine/combine.h"
#include "report/load/spec.h"

/* An end's time is UINT64_MAX if the window is open there. */
struct window {
	struct moment from, to;
};

#define WHOLE_WINDOW ((struct window){.to = {.time = UINT64_MAX}})

static inline bool window_is_on_clock(const struct window *window)
{
	return window->from.is_on_clock || window->to.is_on_clock;
}

/* A window on one profile. Runs that have times go by `from` and `to`, and others by slices. */
struct placed_window {
	uint64_t from, to; /* on the scale of profile_time */
	uint64_t first_slice, end_slice;
};

/* `origin` is the second since 1970 of slice 0, and `time_zero` is as in struct profile. */
struct placed_window window_place(const struct window *window, uint64_t origin, uint64_t time_zero);
/* The time_zero of the profile that these runs will make. */
uint64_t find_time_zero(const struct combination *combination);
/* Fails, and says what there is, if no run is left. */
struct error *choose_runs(struct combination *combination, const struct profile_spec *spec,
			  const struct window *window);

#endif
