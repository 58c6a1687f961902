#include "report/select/wait_cuts.h"

#include "report/load/label_sets.h"
#include "report/select/recordings.h"
#include "report/select/wait_ends.h"

/* Of a thread's parts that begin in one tick of the resolution, only the last can be long. */
int wait_parts_compare(const struct moment_sample *a, const struct moment_sample *b)
{
	return a->time != b->time       ? COMPARE(a->time, b->time)
	       : a->weight != b->weight ? COMPARE(a->weight, b->weight)
	       : a->task != b->task     ? COMPARE(a->task, b->task)
					: COMPARE(a->group, b->group);
}

static uint64_t next_cut(const struct selection *selection, const struct run *run, uint64_t time)
{
	const struct selection_options *options = selection->options;
	uint64_t left = SECOND - (time - profile_time(selection->profile, run, 0, 0)) % SECOND;
	uint64_t into_steps = time > options->step_origin ? time - options->step_origin : 0;
	uint64_t left_of_step = options->step ? options->step - into_steps % options->step : left;
	return time + (left_of_step < left ? left_of_step : left);
}

/* Only a wait's last part is sure to have its waker. */
static bool labels_agree(const struct profile *profile, row_id before, row_id after)
{
	const char *waker = label_set_value(profile, before, WAKER_LABEL);
	return same_text(label_set_value(profile, before, STATE_LABEL),
			 label_set_value(profile, after, STATE_LABEL)) &&
	       (!waker || same_text(waker, label_set_value(profile, after, WAKER_LABEL)));
}

bool wait_cut_pass(struct wait_cut *cut, const struct selection *selection,
		   const struct moment_sample *part, uint32_t site)
{
	const struct profile *profile = selection->profile;
	const struct run *run = profile_run_of_event(profile, part->event);
	bool goes_on = cut->part && part->time == cut->time &&
		       (part->event == cut->part->event ||
			run_is_continued_by(
				profile, profile_run_of_event(profile, cut->part->event), run)) &&
		       site == cut->site && labels_agree(profile, cut->part->labels, part->labels);
	if (goes_on)
		cut->part = NULL;
	uint64_t next = next_cut(selection, run, part->time);
	if (part->time + part->weight + wait_end_tolerance(run, part->weight) >= next)
		*cut = (struct wait_cut){part, next, site};
	return goes_on;
}
