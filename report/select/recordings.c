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

/* The last rotated run that ended at a time. The strings are interned. */
struct rotation {
	struct rotation_key {
		uint64_t time;
		const char *host, *target, *command_line;
	} key;
	row_id run;
};

struct error *recordings_find(const struct profile *profile, id_list *recordings)
{
	struct table rotations DEINIT(table_deinit) = TABLE_OF(struct rotation);
	TRY(vector_extend_to(recordings, profile->runs.count));
	profile_for_each(run, &profile->runs) {
		row_id id = profile_id_of(run, &profile->runs);
		struct rotation_key key = {run->started, run->host, run->target, run->command_line};
		struct rotation *rotation = table_find(&rotations, &key);
		bool goes_on =
			rotation &&
			run_is_continued_by(profile, &profile->runs.items[rotation->run], run);
		recordings->items[id] = goes_on ? recordings->items[rotation->run] : id;
		if (!run->is_rotated)
			continue;
		key.time += run->duration;
		TRY_ALLOC(rotation = table_upsert(&rotations, &key, NULL));
		rotation->run = id;
	}
	return NULL;
}
