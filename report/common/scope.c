#include "report/common/scope.h"

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/cli/moment.h"
#include "lib/store/combine/combine.h"
#include "report/common/columns.h"
#include "report/load/targets.h"

enum {
	MAX_NAMED_RUNS = 3,
	MAX_NAMED_SYMBOLS = 8,
	SIGNAL_STATUS = 128 /* as in a shell, a fatal signal's number is added to this */
};

struct short_text format_exit_status(int status)
{
	struct short_text result;
	const char *name = status > SIGNAL_STATUS ? strsignal(status - SIGNAL_STATUS) : NULL;
	if (name && status - SIGNAL_STATUS < 32)
		snprintf(result.text, sizeof(result.text), "%d (%s)", status, name);
	else
		snprintf(result.text, sizeof(result.text), "%d", status);
	return result;
}

static uint64_t end_of(const struct run *run)
{
	return run->first_slice + (run->duration + SECOND - 1) / SECOND;
}

bool scope_has_run(const struct profile *profile, const struct selection_options *selected,
		   unsigned kinds, const struct run *run)
{
	row_id id = profile_id_of(run, &profile->runs);
	if (profile_run_has_probes(profile, id))
		return (kinds & RUNS_OF_CALLS) || selected->self_time_event;
	bool has_ended = run->finished && run->first_slice < selected->first_slice &&
			 end_of(run) <= selected->first_slice;
	bool is_later = run->first_slice >= selected->end_slice;
	if (run->resolution && (selected->from || selected->to)) {
		uint64_t start = profile_time(profile, run, run->first_slice, 0);
		has_ended = run->finished && start + run->duration < selected->from;
		is_later = selected->to && start >= selected->to;
	}
	if (!(kinds & RUNS_OF_SAMPLES) || has_ended || is_later)
		return false;
	profile_for_each_of_run(event, &profile->events, id) {
		if (spec_wants_event(selected->spec, event))
			return true;
	}
	return false;
}

static struct short_text clock_of(const struct profile *profile, uint64_t slice)
{
	return format_clock(slice_to_clock(&profile->runs.items[1], slice));
}

/* Describes the time that the runs span. False for OProfile's sessions, which store no times. */
static bool describe_span(const struct profile *profile, const struct selection_options *selected,
			  struct text *lines)
{
	uint64_t first = UINT64_MAX, end = 0;
	profile_for_each(run, &profile->runs) {
		if (!profile->is_on_clock || run->origin == ORIGIN_OPROFILE)
			return false;
		first = run->first_slice < first ? run->first_slice : first;
		end = end_of(run) > end ? end_of(run) : end;
	}
	first = first > selected->first_slice ? first : selected->first_slice;
	end = end < selected->end_slice ? end : selected->end_slice;
	size_t runs = profile->runs.count - 1;
	cli_remark(lines, "Counted in %s run%s, from %s to %s", group_digits(runs).text,
		   plural(runs), clock_of(profile, first).text, clock_of(profile, end).text);
	return true;
}

void scope_describe_runs(const struct profile *profile, const struct selection_options *selected,
			 unsigned kinds, struct text *lines)
{
	struct text names DEINIT(text_deinit) = {0};
	size_t count = 0, failed = 0;
	int status = 0;
	profile_for_each(run, &profile->runs) {
		if (!scope_has_run(profile, selected, kinds, run))
			continue;
		if (count++ <= MAX_NAMED_RUNS)
			text_add(&names, "%s",
				 count > MAX_NAMED_RUNS ? "; ..."
				 : count > 1            ? "; "
							: "");
		if (count <= MAX_NAMED_RUNS)
			add_bare_target(profile, run, &names);
		if (run->exit_status.value && !failed++)
			status = run->exit_status.value;
	}
	if (!describe_span(profile, selected, lines) && count > 1)
		cli_remark(lines, "Counted in %s runs, added up: %s", group_digits(count).text,
			   text_string(&names));
	if (failed > 1)
		cli_remark(lines,
			   "Counted in %zu commands that failed, the first with exit status %s",
			   failed, format_exit_status(status).text);
	else if (failed)
		cli_remark(lines, "Counted in a command that failed with exit status %s",
			   format_exit_status(status).text);
}

static void add_symbols(const char *option, const string_list *names, struct text *words)
{
	if (names->count)
		text_add_item(words, " ", option);
	for (size_t i = 0; i < names->count && i < MAX_NAMED_SYMBOLS; i++)
		text_add(words, "%c%s", i ? ',' : ' ', names->items[i]);
	if (names->count > MAX_NAMED_SYMBOLS)
		text_add(words, " (and %zu more)", names->count - MAX_NAMED_SYMBOLS);
}

/* `exact` is on the scale of profile_time, or 0 if the window goes by slices. */
static void add_time(const struct profile *profile, const char *option, uint64_t slice,
		     uint64_t exact, struct text *words)
{
	uint64_t time = exact ? exact : slice * SECOND;
	text_add_item(words, " ", option);
	if (profile->is_on_clock)
		text_add(words, " %s",
			 format_exact_clock(slice_to_clock(&profile->runs.items[1], 0), time,
					    second_decimals(time))
				 .text);
	else
		text_add(words, " %ss", format_seconds(time, second_decimals(time)).text);
}

void scope_describe_filters(const struct profile *profile, const struct selection_options *selected,
			    struct text *lines)
{
	struct text words DEINIT(text_deinit) = {0}, rows DEINIT(text_deinit) = {0};
	vector_for_each(word, &selected->spec->filters)
		text_add_item(&words, " ", *word);
	if (selected->first_slice || selected->from)
		add_time(profile, "--from", selected->first_slice, selected->from, &words);
	if (selected->end_slice != UINT64_MAX)
		add_time(profile, "--to", selected->end_slice, selected->to, &words);
	if (selected->focus)
		text_add(&words, "%s--focus %s", words.length ? " " : "", selected->focus);
	if (selected->own_code_only)
		text_add_item(&words, " ", "-x");
	add_symbols("-i", &selected->included_symbols,
		    selected->lists_choose_rows ? &rows : &words);
	add_symbols("-e", &selected->excluded_symbols,
		    selected->lists_choose_rows ? &rows : &words);
	if (words.length)
		cli_remark(lines, "Counted only what passes the filter %s", words.data);
	if (rows.length)
		cli_remark(lines, "Counted every function, but shown only those that pass %s",
			   rows.data);
	if (selected->hides_runtime)
		cli_remark(
			lines,
			"Counted with --hide-runtime, which gives a runtime's time to the functions that it ran");
}

static bool has_backtraces(const struct profile *profile)
{
	profile_for_each(run, &profile->runs) {
		if (!run->callgraph &&
		    profile_run_has_probes(profile, profile_id_of(run, &profile->runs)))
			return false;
	}
	return true;
}

bool scope_has_condition(const struct profile *profile, const char *condition,
			 const struct run *end)
{
	profile_for_each(run, &profile->runs) {
		if (run == end)
			break;
		if (run->origin == ORIGIN_OPTIME && same_text(run->condition, condition))
			return true;
	}
	return false;
}

static void describe_conditions(const struct profile *profile,
				const struct selection_options *selected, unsigned kinds,
				struct text *lines)
{
	profile_for_each(run, &profile->runs) {
		if (!run->condition || !scope_has_run(profile, selected, kinds, run) ||
		    scope_has_condition(profile, run->condition, run))
			continue;
		bool is_in_all = true;
		profile_for_each(other, &profile->runs)
			is_in_all &= other->origin != ORIGIN_OPTIME ||
				     same_text(other->condition, run->condition);
		cli_remark(lines, "Counted%s only the calls that met --if %s",
			   is_in_all ? "" : ", in some runs,", run->condition);
	}
}

void scope_describe(const struct profile *profile, const struct selection_options *selected,
		    unsigned kinds, struct text *lines)
{
	scope_describe_runs(profile, selected, kinds, lines);
	describe_conditions(profile, selected, kinds, lines);
	if (selected->self_time_event)
		cli_remark(lines, "Counted the self time of probed calls, under their %s",
			   has_backtraces(profile) ? "backtraces"
						   : "callers; " OPTIME
						     " --stacks records whole backtraces");
	scope_describe_filters(profile, selected, lines);
}

void scope_describe_multiplexing(const struct selection *selection, bool is_scaled,
				 struct text *lines)
{
	vector_for_each(column, &selection->columns) {
		double running = running_percent(column);
		if (running > 0 && running < 99 && column->is_first)
			cli_remark(lines, "Counted %s for %.1f%% of the time (multiplexed), and %s",
				   selection->profile->events.items[column->key.event].name,
				   running,
				   is_scaled ? "scaled it up to the whole" : "did not scale it up");
	}
}

void scope_of_selection(const struct selection *selection, struct text *lines)
{
	scope_describe(selection->profile, selection->options, RUNS_OF_SAMPLES, lines);
	scope_describe_multiplexing(selection, false, lines);
}

void put_json_lines(FILE *out, const struct text *lines)
{
	fputc('[', out);
	remarks_for_each(line, lines) {
		fputs(line == lines->data ? "" : ", ", out);
		put_json(out, line);
	}
	fputc(']', out);
}
