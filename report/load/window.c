#include "report/load/window.h"

/* Nanoseconds since the recording began, or since slice 0 did for a time on the clock. */
static uint64_t offset_of(struct moment end, uint64_t origin)
{
	if (!end.is_on_clock)
		return end.time;
	return end.time / SECOND >= origin ? end.time - origin * SECOND : 0;
}

struct placed_window window_place(const struct window *window, uint64_t origin, uint64_t time_zero)
{
	uint64_t from = offset_of(window->from, origin), to = offset_of(window->to, origin);
	struct placed_window placed = {from, UINT64_MAX, from / SECOND, UINT64_MAX};
	placed.from += from && !window->from.is_on_clock ? time_zero : 0;
	if (to != UINT64_MAX) {
		placed.to = to + (window->to.is_on_clock ? 0 : time_zero);
		placed.end_slice = to / SECOND + (to % SECOND != 0);
	}
	return placed;
}

uint64_t find_time_zero(const struct combination *combination)
{
	const struct run *first = NULL;
	vector_for_each(found, &combination->runs)
		first = first && first->started <= found->run.started ? first : &found->run;
	return first && run_has_times(first) ? first->started % SECOND : 0;
}

static struct error *no_such_host(const struct combination *combination)
{
	struct table seen DEINIT(table_deinit) = SET_OF(char *);
	struct text hosts DEINIT(text_deinit) = {0};
	size_t unlisted = 0;
	vector_for_each(found, &combination->runs) {
		bool is_new;
		TRY_ALLOC(table_upsert(&seen, &found->run.host, &is_new));
		if (is_new && hosts.length < 200)
			text_add_item(&hosts, ", ", *found->run.host ? found->run.host : "(none)");
		else
			unlisted += is_new;
	}
	if (unlisted)
		text_add(&hosts, " and %zu more", unlisted);
	return error_new("no recording matches host:; the hosts here are %s", text_string(&hosts));
}

struct error *choose_runs(struct combination *combination, const struct profile_spec *spec,
			  const struct window *window)
{
	uint64_t origin = combination_origin(combination), earliest = UINT64_MAX, latest = 0;
	struct placed_window placed = window_place(window, origin, find_time_zero(combination));
	bool any_is_left = false;
	vector_for_each(found, &combination->runs) {
		found->is_unwanted = !spec_wants_host(spec, found->run.host);
		if (found->is_unwanted)
			continue;
		uint64_t first = found->run.started / SECOND - origin;
		uint64_t last = first + found->run.duration / SECOND;
		earliest = first < earliest ? first : earliest;
		latest = last > latest ? last : latest;
		bool is_later = first >= placed.end_slice, is_earlier = last < placed.first_slice;
		if (run_has_times(&found->run)) {
			uint64_t start = found->run.started - origin * SECOND;
			is_later = start >= placed.to;
			is_earlier = start + found->run.duration < placed.from;
		}
		found->is_unwanted = is_later || (is_earlier && !found->is_growing);
		any_is_left |= !found->is_unwanted;
	}
	if (earliest == UINT64_MAX)
		return no_such_host(combination);
	if (any_is_left && placed.from < placed.to)
		return NULL;
	return error_new("nothing was recorded between --from and --to; the recordings lie between "
			 "%s and %s",
			 format_clock(origin + earliest).text, format_clock(origin + latest).text);
}
