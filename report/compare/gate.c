#include "report/compare/gate.h"

#include <math.h>

#include "lib/base/message.h"
#include "lib/store/memory_labels.h"
#include "report/common/quality_warnings.h"
#include "report/common/scope.h"

/* The estimate comes from few samples, so the advice has some to spare. */
#define SAMPLES_MARGIN 1.25
/* With --tolerance 0 and --fail-above 0, no number of samples would do. In percent. */
#define SMALLEST_GROWTH 1.0
/* The lowest z-score at which a row is ever marked. */
#define FEWEST_DEVIATIONS 2.8
/* How often two runs of the same code may be refused because one row seems to have grown. */
#define FALSE_SUSPICION_CHANCE 0.05

/* How the commands of one side ended. */
struct outcome {
	size_t runs, failed, stopped, exited;
	int status; /* of the first that failed */
	bool is_cut_short;
};

static struct outcome outcome_of(const struct compared_profile *side, unsigned kinds)
{
	struct outcome outcome = {0};
	profile_for_each(run, &side->profile.runs) {
		if (!scope_has_run(&side->profile, &side->query.selected, kinds, run))
			continue;
		outcome.runs++;
		outcome.stopped += run->was_stopped;
		outcome.exited += run->exit_status.is_known;
		if (run->exit_status.value && !outcome.failed++)
			outcome.status = run->exit_status.value;
		outcome.is_cut_short |= !strcmp(run_state(&side->profile, run), "unfinished");
	}
	return outcome;
}

/* A command such as grep fails by design, so the same failure on both sides is fine. */
static void check_commands(struct outcome old, struct outcome new, struct text *reasons)
{
	if (!old.stopped != !new.stopped && (old.stopped ? new : old).exited)
		cli_remark(
			reasons,
			"only the %s command was stopped before its end, so the two did not do the same work",
			new.stopped ? "new" : "old");
	else if (!old.failed != !new.failed)
		cli_remark(
			reasons,
			"only the %s command failed, with exit status %s, so the two did not do the same work",
			new.failed ? "new" : "old",
			format_exit_status(new.failed ? new.status : old.status).text);
	else if (old.status != new.status)
		cli_remark(
			reasons,
			"the old command failed with exit status %s and the new one with %s, so the two did not do the same work",
			format_exit_status(old.status).text, format_exit_status(new.status).text);
	else if (old.failed * new.runs != new.failed * old.runs)
		cli_remark(
			reasons,
			"%zu of %zu old commands failed and %zu of %zu new ones, so the two sides did not do the same work",
			old.failed, old.runs, new.failed, new.runs);
}

/* The smallest growth that the gate is asked to see, in percent. */
static double growth_asked(double limit, double tolerance)
{
	return fmax(fmax(limit, tolerance), SMALLEST_GROWTH);
}

/* Work that moves into the kernel or into short tasks may leave the samples, but not the count. */
static void check_coverage(const struct comparison *comparison, const struct compared_event *event,
			   double growth, struct text *reasons)
{
	const struct coverage *old =
		&comparison->sides[OLD].selection.columns.items[event->columns[OLD]].coverage;
	const struct coverage *new =
		&comparison->sides[NEW].selection.columns.items[event->columns[NEW]].coverage;
	if (coverage_is_complete(old) && *coverage_warning(new).text &&
	    coverage_percent(old) > (1 + growth / 100) * coverage_percent(new))
		cli_remark(
			reasons,
			"the old samples cover %.0f%% of %s and the new ones only %.0f%%, so a growth of %g%% could be in what was not sampled; the warning above says how to reach it",
			coverage_percent(old), event->name, coverage_percent(new), growth);
}

/*
 * The most that lost records can have weighed, in percent of an event's samples. Samples differ in
 * weight and not every record is one, so the event's own count is the better bound where it is
 * known.
 */
static double lost_percent(const struct selection *selection, size_t index, double lost)
{
	const struct report_column *column = &selection->columns.items[index];
	const struct coverage *coverage = &column->coverage;
	if (!coverage->counted || column->has_off_cpu || !column->all_weight ||
	    event_weighs_latency(&coverage->event))
		return 100 * lost / (double)selection->all_samples;
	double weight = (double)column->all_weight;
	double heaviest =
		fmax((double)coverage->event.period, weight / (double)column->all_samples);
	double missing = (double)coverage->counted - weight;
	/* With a run whose count is unknown among the others, nothing bounds what is missing. */
	if (weight > (double)coverage->sampled)
		missing = INFINITY;
	return 100 * fmin(missing, lost * heaviest) / weight;
}

void gate_check_commands(const struct comparison *comparison, struct text *reasons)
{
	unsigned kinds = comparison->of_calls ? RUNS_OF_CALLS : RUNS_OF_SAMPLES;
	struct outcome outcomes[SIDES] = {outcome_of(&comparison->sides[OLD], kinds),
					  outcome_of(&comparison->sides[NEW], kinds)};
	check_commands(outcomes[OLD], outcomes[NEW], reasons);
	if (outcomes[OLD].is_cut_short || outcomes[NEW].is_cut_short)
		cli_remark(reasons, "the %s recording is unfinished; record it again",
			   outcomes[NEW].is_cut_short ? "new" : "old");
}

static void check_probing(const struct comparison *comparison, struct text *reasons)
{
	const struct run *first = NULL, *other = NULL;
	for (enum side side = OLD; side < SIDES; side++) {
		profile_for_each(run, &comparison->sides[side].profile.runs) {
			if (run->origin != ORIGIN_OPTIME)
				continue;
			first = first ? first : run;
			other = same_text(first->probing, run->probing) ? other : run;
		}
	}
	if (other)
		cli_remark(
			reasons,
			"the runs were probed differently (%s; %s), and probes add to the times; record all with the same options",
			first->probing ? first->probing : "plain",
			other->probing ? other->probing : "plain");
}

void gate_check_conditions(const struct comparison *comparison, struct text *reasons)
{
	bool differ = false;
	for (enum side side = OLD; side < SIDES; side++) {
		const struct profile *other = &comparison->sides[side == OLD ? NEW : OLD].profile;
		profile_for_each(run, &comparison->sides[side].profile.runs)
			differ = differ || (run->origin == ORIGIN_OPTIME &&
					    !scope_has_condition(other, run->condition, NULL));
	}
	if (differ)
		cli_remark(
			reasons,
			"the two sides differ in --if, so they count different calls; record both with the same condition");
	else
		check_probing(comparison, reasons);
}

struct error *gate_check_runs(const struct comparison *comparison, double limit,
			      struct text *reasons)
{
	const struct compared_profile *new = &comparison->sides[NEW];
	gate_check_commands(comparison, reasons);
	struct quality quality DEINIT(quality_deinit) = {0};
	TRY(quality_assess(&new->selection, &quality));
	double lost = (double)quality.losses[LOSS_OVERFLOW] + (double)quality.losses[LOSS_DROPPED] +
		      (double)quality.losses[LOSS_UNSTORED];
	double growth = growth_asked(limit, comparison->options.limits.tolerance);
	double hidden = 0;
	vector_for_each(event, &comparison->events)
		hidden = fmax(hidden, lost_percent(&new->selection, event->columns[NEW], lost));
	if (hidden > growth)
		cli_remark(
			reasons,
			"the new recording lost %.0f records, enough to hide a growth of %g%%; record at a lower rate or with more --ring-pages",
			lost, growth);
	vector_for_each(event, &comparison->events)
		check_coverage(comparison, event, growth, reasons);
	return NULL;
}

static double size_of(const struct change *change)
{
	return fmax(change->sides[OLD].weight, change->sides[NEW].weight);
}

static size_t count_rows(const struct diff_rows *rows)
{
	return rows->rows.count + rows->hidden.count;
}

static const struct diff_row *row_at(const struct diff_rows *rows, size_t index)
{
	return index < rows->rows.count ? &rows->rows.items[index]
					: &rows->hidden.items[index - rows->rows.count];
}

static const struct change *largest_row(const struct diff_rows *rows)
{
	const struct change *largest = NULL;
	for (size_t i = 0; i < count_rows(rows); i++) {
		if (!largest || size_of(&row_at(rows, i)->change) > size_of(largest))
			largest = &row_at(rows, i)->change;
	}
	return largest;
}

/*
 * The row that most surely grew past the limit, or NULL. Among many small rows some always do so by
 * chance, so the row counts only if unchanged code would seldom give any row its z-score.
 */
static const struct diff_row *find_suspect(const struct diff_rows *rows,
					   const struct noise_test *test, double growth)
{
	const struct diff_row *suspect = NULL;
	double highest = 0, chance = 0;
	for (size_t i = 0; i < count_rows(rows); i++) {
		const struct diff_row *row = row_at(rows, i);
		struct change net = noise_net_change(test, &row->change);
		double score = noise_growth_score(test, &row->change);
		if (score > highest && change_percent(&net) > growth) {
			highest = score;
			suspect = row;
		}
	}
	for (size_t i = 0; suspect && i < count_rows(rows); i++)
		chance += noise_chance_of_growth(test, &row_at(rows, i)->change, 1 + growth / 100,
						 highest);
	return chance < FALSE_SUSPICION_CHANCE ? suspect : NULL;
}

/* To two digits. */
static uint64_t round_up(double count)
{
	double step = pow(10, fmax(floor(log10(count)) - 1, 0));
	return (uint64_t)fmin(ceil(count / step) * step, 1e18);
}

/* Says that each side needs `shortfall` times the samples that it has. */
static struct message advise_samples(const struct noise_test *test, const char *event,
				     double shortfall)
{
	uint64_t old = test->whole.sides[OLD].samples, new = test->whole.sides[NEW].samples;
	/* The variance of a ratio follows the harmonic mean of its two counts. */
	double needed = SAMPLES_MARGIN * shortfall * 2 / (1 / (double)old + 1 / (double)new);
	return message_format(
		"about %s samples of %s are needed on each side, and there are %s and %s; record for longer or at a higher rate",
		group_digits(round_up(needed)).text, event, group_digits(old).text,
		group_digits(new).text);
}

static void check_suspect(const struct diff_rows *rows, const struct diff_request *request,
			  const char *event, double growth, struct text *reasons)
{
	/* Scatter that more samples might disprove must not excuse a growth. */
	struct noise_test strict = rows->test, *test = &strict;
	strict.scatter = strict.least_scatter;
	const struct diff_row *row = find_suspect(rows, test, growth);
	if (!row)
		return;
	struct change net = noise_net_change(test, &row->change);
	/* The true growth may be nearer to the limit than the measured one is. */
	double shortfall =
		pow(noise_critical_score(test) / noise_growth_score(test, &row->change), 2);
	if (isfinite(change_percent(&net)))
		shortfall = fmax(shortfall, noise_shortfall(test, &row->change, 1 + growth / 100));
	cli_remark(
		reasons,
		"%s seems to have grown by more than %g%% (%s), but has too few samples to prove it: %s",
		diff_row_name(request, row->function), growth,
		isfinite(change_percent(&net)) ? path_format("%+.1f%%", change_percent(&net)).text
					       : "new",
		advise_samples(test, event, fmax(shortfall, 1)).text);
}

void gate_check_power(const struct diff_rows *rows, const struct diff_request *request,
		      const char *event, struct text *reasons)
{
	const struct change *largest = largest_row(rows);
	uint64_t old = rows->test.whole.sides[OLD].samples,
		 new = rows->test.whole.sides[NEW].samples;
	if (!largest || size_of(largest) <= 0)
		return;
	double growth = growth_asked(request->fail_above, 100 * (rows->test.tolerance - 1));
	if (!old || !new) {
		cli_remark(
			reasons,
			"the %s profile has no samples of %s; record at a higher rate, or choose another with event:NAME",
			old ? "new" : "old", event);
		return;
	}
	double shortfall = noise_shortfall(&rows->test, largest, 1 + growth / 100);
	if (shortfall > 1)
		cli_remark(reasons,
			   "too few samples to see a growth of %g%% even in the largest row: %s",
			   growth, advise_samples(&rows->test, event, shortfall).text);
	check_suspect(rows, request, event, growth, reasons);
}

void gate_check_drift(const struct diff_rows *rows, const struct diff_request *request,
		      const char *event, bool judges_total, struct text *reasons)
{
	const struct noise_test *test = &rows->test;
	double factor = 1 + request->fail_above / 100, growth = change_percent(&test->whole);
	bool is_judged = judges_total;
	for (size_t i = 0; !is_judged && i < count_rows(rows); i++)
		is_judged = noise_grew_as_measured(test, &row_at(rows, i)->change, factor);
	if (!is_judged || !isfinite(growth) || !noise_grew_as_measured(test, &test->whole, factor))
		return;
	cli_remark(
		reasons,
		"the total of %s grew by %.1f%%, which could be slower code or a slower machine; repeat both runs, or add --drift=0 if the machine is quiet, or --drift=%.0f to allow this much",
		event, growth, ceil(growth + noise_percent(test, &test->whole)));
}

bool gate_check_emptiness(const struct comparison *comparison, double limit, struct text *reasons)
{
	const struct compared_profile *side =
		&comparison->sides[comparison->sides[OLD].is_empty ? OLD : NEW];
	if (!side->is_empty)
		return false;
	const char *name = side == &comparison->sides[OLD] ? "old" : "new";
	struct outcome outcome = outcome_of(side, RUNS_OF_SAMPLES);
	if (outcome.failed)
		cli_remark(reasons, "the %s command failed, with exit status %s", name,
			   format_exit_status(outcome.status).text);
	double growth = growth_asked(limit, comparison->options.limits.tolerance);
	cli_remark(
		reasons,
		"the %s profile has no samples, and at least %s are needed on each side to see a growth of %g%%",
		name,
		group_digits(round_up(2 * pow(FEWEST_DEVIATIONS / log1p(growth / 100), 2))).text,
		growth);
	return true;
}
