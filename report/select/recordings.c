#include "report/select/recordings.h"

#include "lib/base/text.h"
#include "report/select/selection.h"

bool run_is_continued_by(const struct profile *profile, const struct run *run,
			 const struct run *next)
{
	return run->is_rotated && run->resolution && run->resolution == next->resolution &&
	       run->started + run->duration == next->started &&
	       profile_time(profile, run, run->first_slice, run->duration) ==
		       profile_time(profile, next, next->first_slice, 0) &&
	       same_text(run->host, next->host) && same_text(run->target, next->target) &&
	       same_text(run->command_line, next->command_line);
}

struct error *recordings_find(const struct profile *profile, id_list *recordings)
{
	const struct run *runs = profile->runs.items;
	TRY(vector_extend_to(recordings, profile->runs.count));
	for (row_id id = 1; id < profile->runs.count; id++) {
		row_id before = runs[id].resolution ? id - 1 : 0;
		while (before && !run_is_continued_by(profile, &runs[before], &runs[id]))
			before--;
		recordings->items[id] = before ? recordings->items[before] : id;
	}
	return NULL;
}
