/* Fits --from, --to and --step to the times that a profile keeps. */
#include <inttypes.h>

#include "report/common/query.h"

struct kept_times {
	uint64_t finest; /* resolution; a second if no run has times */
	size_t sampled_runs, by_the_second;
};

static struct kept_times survey_runs(const struct profile *profile)
{
	struct kept_times kept = {.finest = SECOND};
	profile_for_each(run, &profile->runs) {
		uint64_t resolution = run->origin == ORIGIN_OPTIME ? 1 : run->resolution;
		kept.sampled_runs += run->origin != ORIGIN_OPTIME;
		kept.by_the_second += !resolution;
		kept.finest = resolution && resolution < kept.finest ? resolution : kept.finest;
	}
	return kept;
}

static void fit_step(struct selection_options *selected, uint64_t finest)
{
	uint64_t step = selected->step;
	if (finest == SECOND)
		selected->step = (step + SECOND - 1) / SECOND * SECOND;
	else if (step < finest)
		selected->step = finest;
	if (selected->step != step && finest < SECOND)
		cli_say("times are kept to %s, so --step is taken as that",
			format_call_time(finest).text);
}

static void say_by_the_second(const struct query *query, struct kept_times kept, bool cuts_seconds,
			      uint64_t typed_step)
{
	const struct selection_options *selected = &query->selected;
	struct text effects DEINIT(text_deinit) = {0};
	if (cuts_seconds)
		text_add_item(&effects, " and ", "--from and --to take in whole seconds");
	if (selected->step != typed_step && kept.finest == SECOND)
		text_add(&effects, "%s--step is taken as %" PRIu64 "s",
			 effects.length ? " and " : "", selected->step / SECOND);
	else if (selected->keeps_moments || typed_step % SECOND)
		text_add_item(&effects, " and ", "each counts at the start of its second");
	if (effects.length && kept.by_the_second == kept.sampled_runs)
		cli_say("samples are kept by the second, so %s", text_string(&effects));
	else if (effects.length)
		cli_say("samples are kept by the second in %zu of %zu runs, so there %s",
			kept.by_the_second, kept.sampled_runs, text_string(&effects));
}

void query_place_times(struct query *query, const struct profile *profile)
{
	struct selection_options *selected = &query->selected;
	const struct window *window = &query->window;
	uint64_t origin = profile->is_on_clock ? slice_to_clock(&profile->runs.items[1], 0) : 0;
	struct placed_window placed = window_place(window, origin, profile->time_zero);
	struct kept_times kept = survey_runs(profile);
	bool has_end = placed.to != UINT64_MAX;
	bool cuts_seconds = window->from.time % SECOND || (has_end && window->to.time % SECOND);
	selected->first_slice = placed.first_slice;
	selected->end_slice = placed.end_slice;
	/* Whole seconds of one plain file are its slices, so no times need be read. */
	if (kept.finest < SECOND && (cuts_seconds || profile->is_on_clock)) {
		selected->from = placed.from;
		selected->to = has_end ? placed.to : 0;
	}
	selected->slice_origin = window_is_on_clock(window) ? 0 : profile->time_zero;
	uint64_t typed_step = selected->step;
	if (typed_step) {
		fit_step(selected, kept.finest);
		uint64_t start = selected->from ? selected->from : placed.first_slice * SECOND;
		selected->step_origin = start > profile->time_zero ? start : profile->time_zero;
	}
	if (kept.by_the_second)
		say_by_the_second(query, kept, cuts_seconds, typed_step);
}

bool profile_is_by_the_second(const struct profile *profile)
{
	return survey_runs(profile).by_the_second;
}

void query_widen_window(struct query *query, const struct profile *profile)
{
	uint64_t *from = &query->window.from.time, *to = &query->window.to.time;
	uint64_t past_end = *to == UINT64_MAX ? 0 : *to % SECOND;
	if (!(*from % SECOND) && !past_end)
		return;
	cli_say("--from and --to take in whole seconds of the other profile too");
	*from -= *from % SECOND;
	*to += past_end ? SECOND - past_end : 0;
	query->selected.from = query->selected.to = 0;
	query_place_times(query, profile);
}
