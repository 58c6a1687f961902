/* --from, --to and host:, which choose among the runs of many files before those are read. */
#ifndef OPLITE_REPORT_LOAD_WINDOW_H
#define OPLITE_REPORT_LOAD_WINDOW_H

#include "lib/store/combine/combine.h"
#include "report/load/spec.h"

/* One end of --from and --to. */
struct window_end {
	uint64_t second;
	bool is_on_clock;  /* since 1970; otherwise since the start of the profile */
	uint64_t next_day; /* as in struct moment, in seconds */
};

struct window {
	struct window_end from, to;
};

#define WHOLE_WINDOW ((struct window){.to = {.second = UINT64_MAX}})

static inline bool window_is_on_clock(const struct window *window)
{
	return window->from.is_on_clock || window->to.is_on_clock;
}

/* `origin` is when the profile's slice 0 began. */
uint64_t window_slice(struct window_end end, uint64_t origin);
/* Fails, and says what there is, if no run is left. */
struct error *choose_runs(struct combination *combination, const struct profile_spec *spec,
			  const struct window *window);

#endif
