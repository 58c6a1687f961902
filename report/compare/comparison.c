#include "report/compare/comparison.h"

#include <strings.h>

#include "lib/base/escape.h"
#include "lib/base/parse.h"
#include "lib/symbols/elf/demangle.h"
#include "report/common/by_keys.h"
#include "report/common/labels.h"
#include "report/common/latency.h"
#include "report/common/quality_warnings.h"
#include "report/common/scope.h"
#include "report/compare/stable_names.h"

static const char *const side_names[] = {"old", "new"};

struct error *comparison_on_option(struct comparison_options *options,
				   enum comparison_option option, const char *value)
{
	switch (option) {
	case COMPARISON_TOLERANCE:
		options->given = "--tolerance";
		return parse_growth(value, &options->limits.tolerance);
	case COMPARISON_DRIFT:
		options->given = "--drift";
		return parse_growth(value, &options->limits.drift);
	default:
		options->given = "--normalize";
		options->normalize = true;
		return NULL;
	}
}

static void unload(struct compared_profile *side)
{
	report_deinit(&side->report);
	selection_deinit(&side->selection);
	profile_deinit(&side->profile);
	query_deinit(&side->query);
}

void comparison_deinit(struct comparison *comparison)
{
	for (struct compared_profile *side = comparison->sides; side < comparison->sides + SIDES;
	     side++) {
		unload(side);
		vector_free(&side->words);
		vector_free(&side->events);
		text_deinit(&side->title);
	}
	vector_free(&comparison->events);
}

static struct error *copy_list(const string_list *from, string_list *to)
{
	vector_for_each(item, from)
		TRY(vector_push(to, *item));
	return NULL;
}

/* An unfinished query owns nothing but its strings and three lists. */
static struct error *copy_query(const struct query *from, struct query *to)
{
	*to = *from;
	to->spec = (struct profile_spec){0};
	to->selected.spec = &to->spec;
	to->selected.included_symbols = to->selected.excluded_symbols = (string_list){0};
	to->selected.merged |= BY_CPU | BY_THREAD | BY_PID | BY_FREQUENCY;
	TRY(copy_list(&from->selected.included_symbols, &to->selected.included_symbols));
	TRY(copy_list(&from->selected.excluded_symbols, &to->selected.excluded_symbols));
	return copy_list(&from->spec.databases, &to->spec.databases);
}

static struct error *load_side(struct compared_profile *side, const struct query *query,
			       const string_list *common, enum name_need need, bool uses_vmlinux)
{
	string_list words CLEANUP_VECTOR = {0};
	TRY(copy_list(common, &words));
	TRY(copy_list(&side->words, &words));
	TRY(vector_push(&words, NULL));
	TRY(copy_query(query, &side->query));
	if (!uses_vmlinux)
		side->query.finder.vmlinux = NULL;
	TRY(query_finish(&side->query, (char **)words.items));
	TRY(query_load(&side->query, need, &side->profile));
	return by_find_labels(&side->query.shown, &side->profile);
}

/*
 * So that -i, -e and --focus find a function on both sides, whatever clones each build made of it.
 */
static struct error *alias_clones(struct profile *profile)
{
	profile_for_each(symbol, &profile->symbols) {
		size_t length = source_name_length(symbol->name);
		if (symbol->name[length])
			TRY_ALLOC(symbol->aliases =
					  pool_format(&profile->strings, "%.*s %s", (int)length,
						      symbol->name, or_empty(symbol->aliases)));
	}
	return NULL;
}

/*
 * The stored totals mix samples of different weights, which would understate the variance, so this
 * scans again in detail.
 */
static struct error *weigh_samples(struct compared_profile *side)
{
	vector_for_each(column, &side->selection.columns)
		side->query.selected.needs_squares |= column->is_uneven;
	if (!side->query.selected.needs_squares)
		return NULL;
	selection_deinit(&side->selection);
	return selection_make(&side->profile, &side->query.selected, &side->selection);
}

/* A rebuild moves an address within its function, so a label that is one becomes the function. */
static struct error *stabilize_code_labels(struct profile *profile)
{
	profile_for_each(label, &profile->labels) {
		row_id symbol = profile->frames.items[label->frame].symbol;
		if (!symbol)
			continue;
		const struct symbol *function = &profile->symbols.items[symbol];
		struct text name DEINIT(text_deinit) = {0};
		stable_symbol_name(&profile->images.items[function->image],
				   symbol_readable_name(function), &name);
		TRY(text_check(&name));
		TRY_ALLOC(label->value = pool_intern(&profile->strings, text_string(&name)));
	}
	return NULL;
}

static struct error *select_samples(struct compared_profile *side, bool keeps_files)
{
	if (side->profile.events.count <= 1)
		return error_new("it has call timings and no samples; " OPREPORT
				 " --diff --calls compares timings");
	TRY(alias_clones(&side->profile));
	side->query.selected.skips_recorder = true;
	TRY(selection_make(&side->profile, &side->query.selected, &side->selection));
	TRY(weigh_samples(side));
	TRY(stabilize_code_labels(&side->profile));
	if (!keeps_files)
		profile_release_files(&side->profile);
	if (!side->selection.groups.count) {
		TRY(query_explain_emptiness(&side->query, &side->selection));
		side->is_empty = true;
		return error_new("there is nothing to compare");
	}
	TRY(report_init(&side->report, &side->query.shown, &side->selection));
	for (size_t i = 0; i < side->selection.columns.count; i++)
		TRY(vector_push(&side->events, NOT_COMPARED));
	return text_check(&side->title);
}

static struct error *select_calls(struct compared_profile *side)
{
	profile_release_files(&side->profile);
	side->query.selected.lists_choose_rows = true;
	return side->profile.probes.count > 1
		       ? text_check(&side->title)
		       : error_new("it has no call timings; record both with " OPTIME
				   ", or both with " OPERF);
}

/* The two may be of different kernels, so --vmlinux need fit only one. */
static struct error *load_sides(struct comparison *comparison, const struct query *query,
				const string_list *common, enum name_need need)
{
	struct error *refusal CLEANUP(error_free) = NULL;
	for (enum side which = OLD; which < SIDES; which++) {
		struct compared_profile *side = &comparison->sides[which];
		struct error *error = load_side(side, query, common, need, true);
		if (error && query->finder.vmlinux && !refusal) {
			refusal = error;
			unload(side);
			*side = (struct compared_profile){.words = side->words,
							  .title = side->title};
			error = load_side(side, query, common, need, false);
		}
		if (error)
			return error_wrap(error, "the %s profile", side_names[which]);
	}
	if (refusal)
		cli_say("--vmlinux is used for one of the two only: %s", refusal->message);
	return NULL;
}

/* A window must be as long on both sides, so the coarser profile decides. */
static struct error *select_sides(struct comparison *comparison)
{
	comparison->of_calls |=
		comparison->may_be_of_calls && comparison->sides[OLD].profile.events.count <= 1;
	for (enum side which = OLD; which < SIDES; which++) {
		struct compared_profile *side = &comparison->sides[which];
		if (profile_is_by_the_second(&comparison->sides[!which].profile) &&
		    side->query.selected.from + side->query.selected.to)
			query_widen_window(&side->query, &side->profile);
		if (comparison->is_flat)
			side->query.selected.detail = LEAF_FUNCTIONS;
		struct error *error = comparison->of_calls
					      ? select_calls(side)
					      : select_samples(side, comparison->keeps_files);
		if (error)
			return error_wrap(error, "the %s profile", side_names[which]);
	}
	return NULL;
}

static const struct event *event_of(const struct compared_profile *side, size_t column)
{
	return &side->profile.events.items[side->selection.columns.items[column].key.event];
}

static bool measures_the_same(const struct compared_profile *left, size_t left_column,
			      const struct compared_profile *right, size_t right_column)
{
	const struct event *a = event_of(left, left_column), *b = event_of(right, right_column);
	bool same_name = !strcasecmp(a->name, b->name) ||
			 (!a->stands_for && !b->stands_for && event_is_called(a, b->name));
	bool are_clocks =
		left != right && a->is_clock && b->is_clock && a->is_off_cpu == b->is_off_cpu;
	/* A sum of sampled latencies grows with the rate, as a sum of periods does not. */
	if (event_weighs_latency(a) && (a->period != b->period || a->frequency != b->frequency))
		return false;
	return (same_name || are_clocks) && a->is_clock == b->is_clock &&
	       a->unit_mask == b->unit_mask && same_text(a->mask_name, b->mask_name) &&
	       a->scale == b->scale && same_text(a->unit, b->unit) && a->kernel == b->kernel &&
	       a->user == b->user && same_text(a->weight_field, b->weight_field) &&
	       left->selection.columns.items[left_column].has_off_cpu ==
		       right->selection.columns.items[right_column].has_off_cpu;
}

static bool run_has_claimed(const struct compared_profile *side, row_id run, int event)
{
	for (size_t column = 0; column < side->events.count; column++) {
		if (side->events.items[column] == event && event_of(side, column)->run == run)
			return true;
	}
	return false;
}

/* Runs that were appended at other rates add up. Two events of one run saw the same work twice. */
static void claim_columns(struct compared_profile *side, size_t first, int event)
{
	side->events.items[first] = event;
	for (size_t column = 0; column < side->events.count; column++) {
		if (side->events.items[column] == NOT_COMPARED &&
		    !run_has_claimed(side, event_of(side, column)->run, event) &&
		    measures_the_same(side, first, side, column))
			side->events.items[column] = event;
	}
}

static bool is_free(const struct compared_profile *side, size_t column)
{
	return side->events.items[column] == NOT_COMPARED;
}

static struct error *match_events(struct comparison *comparison)
{
	struct compared_profile *old = &comparison->sides[OLD], *new = &comparison->sides[NEW];
	for (size_t j = 0; j < new->events.count; j++) {
		for (size_t i = 0; i < old->events.count && is_free(new, j); i++) {
			if (!is_free(old, i) || !measures_the_same(old, i, new, j))
				continue;
			claim_columns(old, i, (int)comparison->events.count);
			claim_columns(new, j, (int)comparison->events.count);
			const struct report_column *column = &new->selection.columns.items[j];
			struct compared_event event = {
				event_label(&new->selection, column->key.event),
				column->has_off_cpu || event_of(new, j)->is_clock,
				{i, j}};
			TRY(vector_push(&comparison->events, event));
		}
	}
	return NULL;
}

static void list_unmatched(const struct compared_profile *side, struct text *names)
{
	for (size_t column = 0; column < side->events.count; column++) {
		const struct event *event = event_of(side, column);
		if (!is_free(side, column))
			continue;
		text_add_item(names, ", ",
			      event_label(&side->selection,
					  side->selection.columns.items[column].key.event));
		if (event->mask_name)
			text_add(names, ":%s", event->mask_name);
		if (event->weight_field)
			text_add(names, " by %s", event->weight_field);
		if (event_weighs_latency(event))
			text_add(names, " at %s %s",
				 event->period ? "a period of" : "a frequency of",
				 group_digits(event->period ? event->period : event->frequency)
					 .text);
		if (event->kernel != event->user)
			text_add(names, " (%s mode only)", event->user ? "user" : "kernel");
	}
}

static struct error *check_events(const struct comparison *comparison)
{
	struct text old DEINIT(text_deinit) = {0}, new DEINIT(text_deinit) = {0};
	list_unmatched(&comparison->sides[OLD], &old);
	list_unmatched(&comparison->sides[NEW], &new);
	bool one_has_off_cpu = selection_has_off_cpu(&comparison->sides[OLD].selection) !=
			       selection_has_off_cpu(&comparison->sides[NEW].selection);
	if (!comparison->events.count)
		return error_new("the old profile counted %s and the new one %s; %s",
				 text_string(&old), text_string(&new),
				 one_has_off_cpu ? "leave the waits out with event:cpu-clock"
				 : selection_has_latency(&comparison->sides[NEW].selection)
					 ? "record both with the same event and rate"
					 : "record both with the same event, at any rate");
	if (old.length)
		cli_say("only the old profile has %s, which is left out", old.data);
	if (new.length)
		cli_say("only the new profile has %s, which is left out", new.data);
	return NULL;
}

struct error *comparison_load(struct comparison *comparison, const struct query *query,
			      char *const *operands, enum name_need need)
{
	string_list common CLEANUP_VECTOR = {0};
	TRY(comparison_split_operands(comparison, query, operands, &common));

	TRY(load_sides(comparison, query, &common, need));
	TRY(select_sides(comparison));
	if (comparison->of_calls)
		return NULL;
	TRY(match_events(comparison));
	return check_events(comparison);
}

struct error *comparison_hide_runtime(struct comparison *comparison, bool *is_done)
{
	*is_done = comparison->sides[OLD].query.selected.stacks_without_runtime.count &&
		   comparison->sides[NEW].query.selected.stacks_without_runtime.count;
	for (enum side which = OLD; *is_done && which < SIDES; which++) {
		struct compared_profile *side = &comparison->sides[which];
		struct selection whole DEINIT(selection_deinit) = side->selection;
		side->query.selected = options_without_runtime(&side->query.selected);
		TRY(selection_make(&side->profile, &side->query.selected, &side->selection));
		*is_done = selections_have_same_totals(&whole, &side->selection);
	}
	return NULL;
}

void comparison_describe(const struct comparison *comparison, struct text *lines)
{
	struct text old DEINIT(text_deinit) = {0}, new DEINIT(text_deinit) = {0};
	for (enum side side = OLD; side < SIDES; side++) {
		const struct selection *selection = &comparison->sides[side].selection;
		struct text *own = side == OLD ? &old : &new;
		scope_describe(&comparison->sides[side].profile,
			       &comparison->sides[side].query.selected,
			       comparison->of_calls ? RUNS_OF_CALLS : RUNS_OF_SAMPLES, own);
		scope_describe_multiplexing(selection, true, own);
		if (selection->recorder_samples)
			cli_remark(own, "Counted without the recorder's own %s sample%s",
				   group_digits(selection->recorder_samples).text,
				   plural(selection->recorder_samples));
	}
	bool are_alike = old.length == new.length &&
			 !memcmp(text_string(&old), text_string(&new), old.length);
	remarks_for_each(line, &old)
		cli_remark(lines, "%s (%s)", line, are_alike ? "old and new" : "old");
	if (!are_alike) {
		remarks_for_each(line, &new)
			cli_remark(lines, "%s (new)", line);
	}
	if (comparison->options.normalize)
		cli_remark(
			lines,
			"Counted with --normalize, which scales the new profile to the old total");
}

struct error *comparison_print_scope(const struct comparison *comparison, FILE *out)
{
	struct text scope DEINIT(text_deinit) = {0};
	comparison_describe(comparison, &scope);
	remarks_for_each(line, &scope)
		fprintf(out, "%s\n", line);
	return text_check(&scope);
}

void comparison_begin_json(const struct comparison *comparison, const char *view, FILE *out)
{
	struct text scope DEINIT(text_deinit) = {0};
	comparison_describe(comparison, &scope);
	fprintf(out, "{\"view\": \"%s\", \"old\": ", view);
	put_json(out, text_string(&comparison->sides[OLD].title));
	fputs(", \"new\": ", out);
	put_json(out, text_string(&comparison->sides[NEW].title));
	fputs(",\n\"scope\": ", out);
	put_json_lines(out, &scope);
	fputs(",\n\"rows\": ", out);
}

struct error *comparison_warn(const struct comparison *comparison, bool uses_stacks)
{
	for (int side = OLD; side <= NEW; side++)
		by_warn_of_labels(&comparison->sides[side].query.shown,
				  &comparison->sides[side].selection);
	TRY(quality_warn(&comparison->sides[OLD].selection, true, uses_stacks));
	return quality_warn(&comparison->sides[NEW].selection, true, uses_stacks);
}

struct error *comparison_check_stacks(const struct comparison *comparison)
{
	bool old_has = count_runs_with_stacks(&comparison->sides[OLD].profile);
	bool new_has = count_runs_with_stacks(&comparison->sides[NEW].profile);
	return old_has == new_has
		       ? NULL
		       : error_new(
				 "the %s profile has no call stacks, and the other has; record both with -g, or compare without --tree, --inclusive and --focus",
				 side_names[old_has ? NEW : OLD]);
}
