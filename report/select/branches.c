#include "report/select/branches.h"

bool profile_has_branches(const struct profile *profile)
{
	profile_for_each(event, &profile->events) {
		if (event->branch_kinds)
			return true;
	}
	return false;
}

const char *filter_unfit_for_branches(const struct selection_options *options)
{
	const struct profile_spec *spec = options->spec;
	return selection_has_window(options) ? "--from or --to"
	       : options->focus              ? "--focus"
	       : spec->cpus.count            ? "cpu:"
	       : spec->labels.count          ? "a label"
					     : NULL;
}

static bool wants_code(const struct selector *selector, const struct branch *branch)
{
	const struct profile *profile = selector->profile;
	const struct profile_spec *spec = selector->options->spec;
	const struct frame *frame =
		&profile->frames.items[branch->is_range ? branch->to : branch->from];
	const struct image *image = &profile->images.items[frame->image];
	row_id app = profile->tasks.items[branch->task].app;
	if (!spec_wants_mode(spec, sample_mode(&profile->apps.items[app], image, frame)))
		return false;
	if (selector->options->own_code_only && image->path != profile->apps.items[app].path)
		return false;
	return selector->wanted_symbols.items[frame->symbol] &&
	       spec_wants_matches(spec, selector->apps.items[app].matches,
				  selector->image_matches.items[frame->image]);
}

static bool filters_code(const struct selection_options *options)
{
	const struct profile_spec *spec = options->spec;
	return spec->modes || options->own_code_only || options->included_symbols.count ||
	       options->excluded_symbols.count || spec->images.count || spec->either_images.count ||
	       spec->excluded_images.count;
}

enum verdict {
	REFUSED,
	UNDECIDED,
	WANTED
};

static enum verdict judge_code(const struct selector *selector, const struct branch *branch)
{
	if (branch->from && branch->to)
		return wants_code(selector, branch) ? WANTED : REFUSED;
	unsigned app =
		selector->apps.items[selector->profile->tasks.items[branch->task].app].matches;
	if (!spec_wants_matches(selector->options->spec, app, MATCHES_EITHER | MATCHES_OWN_LIST))
		return REFUSED;
	return filters_code(selector->options) ? UNDECIDED : WANTED;
}

static enum verdict judge_task(const struct selector *selector, const struct branch *branch)
{
	const struct profile_spec *spec = selector->options->spec;
	if (branch->is_pooled)
		return spec->tids.count || spec->pids.count || spec->comms.count ? UNDECIDED
										 : WANTED;
	return spec_wants_task(spec, &selector->profile->tasks.items[branch->task], -1) ? WANTED
											: REFUSED;
}

struct error *selector_add_branches(struct selector *selector)
{
	struct selection *selection = selector->selection;
	if (!selector->options->wants_branches || filter_unfit_for_branches(selector->options))
		return NULL;
	profile_for_each(branch, &selector->profile->branches) {
		struct branch chosen = *branch;
		chosen.event = selector->event_columns.items[branch->event];
		enum verdict code = judge_code(selector, branch),
			     task = judge_task(selector, branch);
		if (!chosen.event || code == REFUSED || task == REFUSED)
			continue;
		if (code == WANTED && task == WANTED)
			TRY(vector_push(&selection->branches, chosen));
		else if (!branch->is_range)
			selection->undecided_branches += branch->count;
	}
	return NULL;
}
