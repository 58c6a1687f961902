/* Says what makes the calls' figures less than exact, and what the probes themselves cost. */
#include "lib/base/message.h"
#include "report/common/quality_warnings.h"
#include "report/timings/calls.h"

enum {
	MAX_NAMED = 4
};

/* The functions that share one remark. */
struct remark {
	struct text names;
	row_id named[MAX_NAMED];
	size_t functions;
	uint64_t calls;
};

static void remark_deinit(struct remark *remark)
{
	text_deinit(&remark->names);
}

static void remark_add(struct calls_view *view, struct remark *remark, const struct timing_row *row,
		       uint64_t calls)
{
	remark->calls += calls;
	for (size_t i = 0; i < remark->functions && i < MAX_NAMED; i++) {
		if (remark->named[i] == row->key.probe)
			return;
	}
	if (!calls || remark->functions > MAX_NAMED)
		return;
	text_add_item(
		&remark->names, ", ",
		remark->functions < MAX_NAMED
			? or_empty(probe_short_label(&view->report, timing_row_probe(view, row)))
			: "...");
	if (remark->functions < MAX_NAMED)
		remark->named[remark->functions] = row->key.probe;
	remark->functions++;
}

static void warn_of_losses(const struct calls_view *view, struct text *warnings)
{
	const struct profile *profile = view->report.profile;
	uint64_t lost = 0, missed = 0;
	row_id last_run = 0;
	const char *worst = NULL;
	profile_for_each(probe, &profile->probes) {
		if (probe->is_by_pointer)
			continue;
		lost += probe->run != last_run ? view->rows.lost_records.items[probe->run] : 0;
		last_run = probe->run;
		if (probe->missed &&
		    view->rows.same_probes.items[profile_id_of(probe, &profile->probes)]) {
			missed += probe->missed;
			worst = worst ? worst : probe->name;
		}
	}
	if (lost)
		cli_remark(
			warnings,
			"warning: %s records were lost, so the counts are lower bounds and calls in progress then are not timed; probe less, or raise --ring-pages",
			group_digits(lost).text);
	if (missed)
		cli_remark(
			warnings,
			"warning: the kernel missed %s hit%s, of %s for one, in any task: too many calls were in progress at once (see " OPTIME
			" --max-active), or one came while a probe was being handled",
			group_digits(missed).text, plural(missed), worst);
}

static void warn_of_untimed(struct calls_view *view, struct text *warnings)
{
	struct remark unended DEINIT(remark_deinit) = {0}, jumped DEINIT(remark_deinit) = {0},
			      counted DEINIT(remark_deinit) = {0};
	const char *reason = NULL;
	bool has_user = false, has_syscall = false;
	vector_for_each(each, &view->rows.sorted) {
		const struct timing_row *row = *each;
		const struct probe *probe = timing_row_probe(view, row);
		/* The execve that starts a command is entered before the probes are enabled. */
		bool is_first_exec = probe->kind == PROBE_SYSCALL &&
				     !strcmp(probe->name, "execve") &&
				     row->sum.calls == row->sum.timed + 1;
		uint64_t untimed = row->sum.calls - row->sum.timed;
		/* A note of its run says why an interval has no time. */
		if (!is_first_exec && probe->kind != PROBE_INTERVAL && row->is_exact &&
		    untimed > row->only_counted) {
			remark_add(view, &unended, row, untimed - row->only_counted);
			has_user |= !probe->in_kernel;
			has_syscall |= probe->kind == PROBE_SYSCALL;
		}
		remark_add(view, &jumped, row, row->sum.jumps);
		/* Where nothing is timed, --count-only needs no remark. */
		if (row->only_counted && (!starts_with(row->untimed, "--") || row->sum.timed)) {
			remark_add(view, &counted, row, row->only_counted);
			reason = starts_with(row->untimed, "--") ? "a run had --count-only"
								 : row->untimed;
		}
	}
	if (counted.calls)
		cli_remark(warnings, "counted but not timed: %s, as %s",
			   text_string(&counted.names), reason);
	if (unended.calls)
		cli_remark(
			warnings,
			"%s call%s of %s counted but not timed: still running at the end%s%s",
			group_digits(unended.calls).text, plural(unended.calls),
			text_string(&unended.names),
			has_user
				? ", nested too deep, or left by an exception, longjmp, exit or exec"
				: "",
			has_syscall ? ", or refused by seccomp" : "");
	if (jumped.calls)
		cli_remark(
			warnings,
			"%s call%s of %s ended in a jump through a pointer or into another library, where the time stops; --exits=return-address follows those",
			group_digits(jumped.calls).text, plural(jumped.calls),
			text_string(&jumped.names));
}

static void tell_of_cost(const struct calls_view *view)
{
	const struct probe *costliest = NULL;
	double total = 0, most = 0;
	const struct profile *profile = view->report.profile;
	profile_for_each(timing, &profile->timings) {
		const struct probe *probe = &profile->probes.items[timing->probe];
		double cost = (double)probe->cost * (double)timing->calls;
		total += cost;
		costliest = cost > most ? probe : costliest;
		most = cost > most ? cost : most;
	}
	uint64_t dropped = 0;
	profile_for_each(probe, &profile->probes) {
		double cost = (double)probe->cost * (double)probe->dropped;
		total += cost;
		dropped += probe->dropped;
		costliest = cost > most ? probe : costliest;
		most = cost > most ? cost : most;
	}
	if (!costliest)
		return;
	struct message left_out = message_format(", with the %s call%s that --if dropped",
						 group_digits(dropped).text, plural(dropped));
	struct message inner =
		message_format(", of which %s is in the times (~ marks times below the cost)",
			       format_call_time(costliest->inner_cost).text);
	cli_say("probing cost about %s in all%s: %s a %s%s",
		format_call_time(total < 1e18 ? (uint64_t)total : INT64_MAX).text,
		dropped ? left_out.text : "", format_call_time(costliest->cost).text,
		costliest->kind == PROBE_LINE       ? "line"
		: costliest->kind == PROBE_INTERVAL ? "pair"
						    : "call",
		costliest->inner_cost && !view->request->as_trace ? inner.text : "");
}

/* Interrupts and kworkers run much of the kernel on a process's behalf, but in other tasks. */
static void tell_of_other_tasks(const struct profile *profile)
{
	bool *is_called CLEANUP(free) = calloc(profile->probes.count, sizeof(bool));
	if (!is_called)
		return;
	profile_for_each(timing, &profile->timings)
		is_called[timing->probe] = true;
	const char *uncalled = NULL;
	profile_for_each(probe, &profile->probes) {
		if (!probe->in_kernel || probe->kind != PROBE_FUNCTION || probe->parent ||
		    starts_with(profile->runs.items[probe->run].target, "the whole system") ||
		    is_called[profile_id_of(probe, &profile->probes)])
			continue;
		uncalled = !uncalled || !strcmp(uncalled, probe->name) ? probe->name
								       : "these functions";
	}
	if (uncalled)
		cli_say("only the target's own threads were watched; if kworkers or interrupts call %s, record with --system-wide",
			uncalled);
}

void warn_of_labels(const struct calls_view *view)
{
	struct selection selection = {.profile = view->report.profile, .options = view->selected};
	quality_warn_of_filters(&selection, NULL);
	for (size_t i = 0; i < MAX_CALL_LABELS && view->rows.labels[i]; i++)
		quality_warn_of_key(&selection, view->rows.labels[i]);
}

void list_call_warnings(struct calls_view *view, struct text *warnings)
{
	quality_warn_of_runs(view->report.profile, true, warnings);
	warn_of_losses(view, warnings);
	warn_of_untimed(view, warnings);
}

void warn_of_calls(struct calls_view *view)
{
	list_call_warnings(view, NULL);
	warn_of_labels(view);
	tell_of_other_tasks(view->report.profile);
	if (view->report.options->format == FORMAT_TEXT && !view->report.options->no_header)
		tell_of_cost(view);
}
