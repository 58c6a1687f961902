#include "report/load/window.h"

#include "lib/cli/moment.h"

uint64_t window_slice(struct window_end end, uint64_t origin)
{
	if (!end.is_on_clock)
		return end.second;
	return end.second > origin ? end.second - origin : 0;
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
	uint64_t from = window_slice(window->from, origin), to = window_slice(window->to, origin);
	bool any_is_left = false;
	vector_for_each(found, &combination->runs) {
		found->is_unwanted = !spec_wants_host(spec, found->run.host);
		if (found->is_unwanted)
			continue;
		uint64_t first = found->run.started / SECOND - origin;
		uint64_t last = first + found->run.duration / SECOND;
		earliest = first < earliest ? first : earliest;
		latest = last > latest ? last : latest;
		found->is_unwanted = first >= to || (last < from && !found->is_growing);
		any_is_left |= !found->is_unwanted;
	}
	if (earliest == UINT64_MAX)
		return no_such_host(combination);
	if (any_is_left && from < to)
		return NULL;
	return error_new("nothing was recorded between --from and --to; the recordings lie between "
			 "%s and %s",
			 format_clock(origin + earliest).text, format_clock(origin + latest).text);
}
