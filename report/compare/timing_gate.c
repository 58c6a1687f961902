#include "report/compare/timing_gate.h"

#include <math.h>

#include "report/compare/gate.h"

/* Two-sided, so 5% for a growth. */
#define SUSPICION_CHANCE 0.1
#define REPEAT_ADVICE "record five runs or more of each side, in turn, with " OPTIME " --append"

enum {
	MAX_NAMED = 3
};

/* What can stand in the way of a pass. */
enum finding {
	GREW,
	ONE_SIDED,
	INEXACT,
	DRIFTED, /* from here on, they matter only if nothing grew */
	UNREPEATED,
	SUSPECT,
	FINDINGS
};

struct judge {
	const struct timing_test *test;
	double limit; /* as the changes are */
	bool has_drift;
	struct text names[FINDINGS];
	size_t counts[FINDINGS];
};

static void judge_deinit(struct judge *judge)
{
	for (size_t i = 0; i < FINDINGS; i++)
		text_deinit(&judge->names[i]);
}

/* Gives the list if the name went into it, and NULL if that is full. */
static struct text *note(struct judge *judge, enum finding finding, const char *name)
{
	if (++judge->counts[finding] > MAX_NAMED)
		return NULL;
	text_add_item(&judge->names[finding], ", ", name);
	return &judge->names[finding];
}

static enum finding classify(const struct judge *judge, const struct timing_change *change,
			     enum timing_measure measure)
{
	const struct timing_test *test = judge->test;
	bool grew = change->net > judge->limit;
	if (grew && change->is_marked)
		return GREW;
	double allowed = judge->has_drift ? change->allowance : 0;
	/* With too few calls for a p99, it is little more than the longest. */
	if (isnan(change->net))
		return measure == MEASURE_MEDIAN && change->measured > judge->limit + allowed
			       ? SUSPECT
			       : FINDINGS;
	if (change->needs_repeats)
		return grew && !judge->has_drift &&
				       timing_is_beyond_noise(test, change, change->net)
			       ? UNREPEATED
			       : FINDINGS;
	if (!judge->has_drift && change->measured > judge->limit &&
	    timing_is_beyond_noise(test, change, change->measured))
		return DRIFTED;
	/* An exact count did grow; only repeats can show that it varies by itself. */
	if (grew && measure == MEASURE_CALLS && !change->degrees)
		return SUSPECT;
	double unexplained = change->net - allowed;
	return grew && unexplained > 0 &&
			       timing_chance(change, unexplained) * (double)test->tests <
				       SUSPICION_CHANCE
		       ? SUSPECT
		       : FINDINGS;
}

static void judge_row(struct judge *judge, const struct timing_diff_row *row)
{
	const struct timed_function *function = row->function;
	const struct timed_side *old = &function->sides[OLD], *new = &function->sides[NEW];
	if (!old->runs.count || !new->runs.count ||
	    (old->all.sum.calls && new->all.sum.calls &&
	     !old->all.sum.timed != !new->all.sum.timed))
		note(judge, ONE_SIDED, function->name);
	if (!old->all.is_exact || !new->all.is_exact)
		note(judge, INEXACT, function->name);
	for (enum timing_measure measure = 0; measure < TIMING_MEASURES; measure++) {
		const struct timing_change *change = &row->changes[measure];
		enum finding finding = classify(judge, change, measure);
		struct text *names =
			finding == FINDINGS ? NULL : note(judge, finding, function->name);
		if (names && change->values[OLD] == 0)
			text_add(names, " (new)");
		else if (names)
			text_add(names, " (%s %+.1f%%)", timing_measure_names[measure],
				 100 * expm1(finding == DRIFTED || isnan(change->net)
						     ? change->measured
						     : change->net));
	}
}

/* A pass needs the longest function's median to be below the limit, with 95% confidence. */
static void check_power(const struct judge *judge, struct text *reasons)
{
	const struct timing_diff_row *row = judge->test->rows.items;
	const struct timing_change *median = &row->changes[MEASURE_MEDIAN];
	if (isnan(median->values[OLD]) || isnan(median->values[NEW]))
		return;
	double margin = judge->limit + (judge->has_drift ? median->allowance : 0) - median->net;
	if (!(margin > 0) || timing_chance(median, margin) >= SUSPICION_CHANCE)
		cli_remark(
			reasons,
			"%s has too few calls, or varies too much, to rule out a growth of %g%%; " REPEAT_ADVICE,
			row->function->name, 100 * expm1(judge->limit));
	else if (!judge->has_drift && median->allowance > margin)
		cli_remark(
			reasons,
			"a faster machine could hide a growth of %g%% in %s; add --drift=0 if the machine is quiet, or " REPEAT_ADVICE,
			100 * expm1(judge->limit), row->function->name);
}

static void list_obstacles(const struct judge *judge, struct text *reasons)
{
	static const char *const explanations[FINDINGS] = {
		[ONE_SIDED] =
			"probed or timed on one side only; record both alike, or leave these out with -e",
		[INEXACT] = "the counts are lower bounds; the warnings above say why",
		[DRIFTED] =
			"this could be slower code or a slower machine; add --drift=0 if the machine is quiet, or " REPEAT_ADVICE,
		[UNREPEATED] =
			"these runs cannot tell a longer tail or a slower kernel call from a busier machine; add --drift=0 if the machine is quiet, or " REPEAT_ADVICE,
		[SUSPECT] = "this seems to be a growth, but is not proven; " REPEAT_ADVICE};
	for (enum finding finding = ONE_SIDED; finding < FINDINGS; finding++) {
		if (judge->counts[finding] && (finding < DRIFTED || !judge->counts[GREW]))
			cli_remark(reasons, "%s: %s", text_string(&judge->names[finding]),
				   explanations[finding]);
	}
}

struct error *timing_gate_judge(struct diff_report *diff, const struct timing_test *test)
{
	const struct noise_limits *limits = &diff->comparison.options.limits;
	struct judge judge DEINIT(judge_deinit) = {
		.test = test,
		.limit = log1p(fmax(diff->request->fail_above, limits->tolerance) / 100),
		.has_drift = limits->drift >= 0};
	bool has_calls[SIDES] = {0};
	vector_for_each(row, &test->rows) {
		judge_row(&judge, row);
		for (enum side side = OLD; side < SIDES; side++)
			has_calls[side] |= row->function->sides[side].all.sum.calls > 0;
	}
	for (size_t i = 0; i < FINDINGS; i++) {
		if (judge.counts[i] > MAX_NAMED)
			text_add(&judge.names[i], " and %zu more", judge.counts[i] - MAX_NAMED);
		TRY(text_check(&judge.names[i]));
	}
	if (judge.counts[GREW])
		text_add(&diff->failure, "%s", text_string(&judge.names[GREW]));
	gate_check_commands(&diff->comparison, &diff->obstacles);
	gate_check_conditions(&diff->comparison, &diff->obstacles);
	if (!has_calls[OLD] || !has_calls[NEW])
		cli_remark(&diff->obstacles, "the %s profile has no calls of these functions",
			   has_calls[NEW] ? "old" : "new");
	list_obstacles(&judge, &diff->obstacles);
	if (!diff->obstacles.length && !diff->failure.length)
		check_power(&judge, &diff->obstacles);
	return error_first(text_check(&diff->obstacles), text_check(&diff->failure));
}
