#include "report/common/query.h"

#include "lib/store/dbfile.h"
#include "report/common/quality_warnings.h"
#include "report/load/hide_kernel.h"
#include "report/load/hide_runtime.h"
#include "report/load/improve.h"
#include "report/load/inlines.h"
#include "report/load/label_sets.h"
#include "report/load/pointer_callees.h"
#include "report/load/source.h"
#include "report/load/targets.h"
#include "report/load/timed_stacks.h"
#include "report/load/unify.h"

/* New names, and those of labels that are code, are found by address. */
static bool leaves_would_do(const struct query *query, enum name_need need)
{
	return query->shows_only_functions && !query->shows_inlines && !query->hides_kernel &&
	       !query->selected.hides_runtime && !query->spec.words_with_colons.count &&
	       !query->spec.labels.count && !may_improve_names(&query->finder) &&
	       (need == NEED_IMAGES || !debuginfod_is_wanted(query->debuginfod_limit));
}

struct error *query_hide_runtime(struct query *query, struct profile *profile, id_list *moved)
{
	if (!count_runs_with_stacks(profile))
		return error_new(
			"--hide-runtime finds a program's functions on its call stacks, and this profile has none; record with %s",
			profile->events.count > 1 ? OPERF " -g" : OPTIME " --stacks");
	struct runtime_findings findings;
	TRY(hide_runtime(profile, moved, true, &findings));
	query->selected.unnamed_language = findings.unnamed;
	return NULL;
}

static struct error *offer_runtime_switch(struct selection_options *selected,
					  struct profile *profile)
{
	if (selected->hides_runtime || !count_runs_with_stacks(profile) ||
	    !profile_has_jit_code(profile))
		return NULL;
	vector_for_each(stack, &selected->moved_stacks)
		TRY(vector_push(&selected->stacks_without_runtime, *stack));
	struct runtime_findings findings;
	TRY(hide_runtime(profile, &selected->stacks_without_runtime, false, &findings));
	if (!findings.has_functions)
		vector_free(&selected->stacks_without_runtime);
	return NULL;
}

struct error *query_load(struct query *query, enum name_need need, struct profile *profile)
{
	profile->omits_large_tables = !query->shows_trace && !query->selected.wants_branches;
	profile->wants_only_leaves = leaves_would_do(query, need);
	TRY(source_open(&query->spec, query->session_dir, &query->window, &query->finder, profile));
	if (query->hides_arguments)
		TRY(hide_arguments(profile));
	query_place_times(query, profile);
	if ((query->selected.focus || query->selected.hides_runtime) && need == NEED_IMAGES)
		need = NEED_FUNCTIONS;
	if (query->shows_inlines)
		need = NEED_LINES;
	if (need != NEED_IMAGES)
		TRY(debuginfod_open(query->debuginfod_limit, query->finder.sink,
				    &query->finder.debuginfod));
	TRY(improve_names(profile, &query->finder, need == NEED_LINES));
	TRY(unify_images(profile));
	TRY(name_pointer_callees(profile));
	TRY(name_code_labels(profile));
	TRY(spec_find_labels(&query->spec, profile));
	if (query->shows_inlines)
		TRY(expand_inlines(profile, &query->selected.moved_stacks));
	struct selection_options *selected = &query->selected;
	selected->has_inlined_frames = query->shows_inlines;
	if (selected->hides_runtime)
		TRY(query_hide_runtime(query, profile, &selected->moved_stacks));
	/* Timings are sums over a whole run, so no window can choose among them. */
	bool weighs = query->weighs_timings && !selection_has_window(selected) &&
		      wants_self_time(profile, &query->spec);
	if (weighs || query->places_timings)
		TRY(find_timed_stacks(profile, &selected->timed_stacks));
	if (weighs)
		TRY(add_self_time_event(profile, &selected->self_time_event));
	if (query->hides_kernel)
		TRY(hide_kernel(profile,
				weighs ? &selected->timed_stacks : &selected->moved_stacks));
	return query->offers_runtime_switch && !weighs ? offer_runtime_switch(selected, profile)
						       : NULL;
}

static void add_event_names(const struct profile *profile, struct text *text)
{
	profile_for_each(event, &profile->events) {
		bool is_repeat = false;
		for (const struct event *other = profile->events.items + 1; other < event; other++)
			is_repeat |= other->name == event->name && other->period == event->period;
		if (is_repeat || text->length > 400)
			continue;
		text_add_item(text, ", ", event->name);
		if (event->period)
			text_add(text, ":%llu", (unsigned long long)event->period);
	}
}

static bool has_focus(const struct selection *selection)
{
	vector_for_each(call, &selection->focus_calls) {
		if (*call)
			return true;
	}
	return false;
}

struct error *query_explain_emptiness(const struct query *query, const struct selection *selection)
{
	quality_warn_of_filters(selection, NULL);
	const struct profile *profile = selection->profile;
	struct text events DEINIT(text_deinit) = {0}, filters DEINIT(text_deinit) = {0};
	add_event_names(profile, &events);
	if (profile->events.count <= 1)
		return error_new("this profile has call timings and no samples; " OPREPORT
				 " --calls shows them");
	if (!selection->any_event_matches)
		return error_new("no such event was recorded; the profile has %s",
				 text_string(&events));
	const struct run *last = &profile->runs.items[profile->runs.count - 1];
	if (!selection->profile_has_samples) {
		bool is_explained = false;
		profile_for_each(note, &profile->notes)
			is_explained |= note->is_warning;
		quality_warn_of_runs(profile, false, NULL);
		const char *absent_on = profile->events.items[1].absent_on;
		if (absent_on)
			cli_say("the profile has no samples of %s, which was not counted on %s",
				text_string(&events), absent_on);
		else if (!strcmp(run_state(profile, last), "being recorded"))
			cli_say("the profile has no samples of %s yet", text_string(&events));
		else if (is_explained)
			cli_say("the profile has no samples of %s", text_string(&events));
		else
			cli_say("the profile has no samples: in %s, the target did not run or cause events for "
				"long enough to be sampled by %s",
				format_duration(last->duration).text, text_string(&events));
		return NULL;
	}
	const struct selection_options *selected = &query->selected;
	if (selected->focus && !has_focus(selection))
		return error_new(
			"no stack has a function called %s; --focus takes a whole name or a pattern%s",
			selected->focus,
			query->shows_inlines ? ""
					     : ", and that of an inlined function needs --inline");
	if (!selected->lists_choose_rows &&
	    (selected->included_symbols.count || selected->excluded_symbols.count)) {
		cli_say("no sampled function passes -i and -e, which take whole names or patterns and look only at where "
			"a sample fell; for a caller, use --focus");
		return NULL;
	}
	vector_for_each(word, &query->spec.filters)
		text_add_item(&filters, " ", *word);
	if (selected->focus)
		text_add_item(&filters, " ", "--focus");
	if (selected->own_code_only)
		text_add_item(&filters, " ", "-x");
	bool has_window = selection_has_window(selected);
	if (has_window && profile->is_on_clock)
		text_add_item(&filters, " and ", "--from/--to (--info says when each run was)");
	else if (has_window)
		text_add(&filters, "%s--from/--to (the recording lasted %s)",
			 filters.length ? " and " : "",
			 format_duration(last->first_slice * SECOND + last->duration).text);
	bool names_images = query->spec.either_images.count || query->spec.apps.count ||
			    query->spec.images.count;
	return error_new(
		names_images
			? "no samples match %s; a name is a whole application or image, or a pattern such as '*libc*' (for a function, use -i; --help lists the tags)"
			: "no samples match %s; the specification is too strict, and " OPREPORT
			  " with none shows what there is",
		text_string(&filters));
}

struct error *query_open_output(const struct query *query, FILE **out)
{
	TRY(dbfile_protect(query->output_file));
	return cli_open_output(query->output_file, out);
}
