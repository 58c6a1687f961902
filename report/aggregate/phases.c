/*
 * Change-point detection, one level of the call tree at a time. The Viterbi algorithm gives each
 * stretch of a range to one callee, or to a mixture. A callee scores the time that was spent in it,
 * the mixture scores MIXTURE_SHARE of all the time, and each change costs half of the shortest
 * phase. A callee's stretch is then divided in the same way by the next level.
 */
#include "report/aggregate/phases.h"

#include "report/load/label_sets.h"

#define MIXTURE_SHARE 0.6

enum {
	MOST_PHASES = 16,
	MOST_GAPS = 6,    /* when there are too many phases; it leaves room for one stall */
	MOST_RANGES = 64, /* before those that differ by chance are joined */
	FEWEST_SAMPLES = 6,
	MIXTURE = 0 /* among the choices, whose others are nodes, and then activities */
};

/* A span as the search reads it: a path, and then its activity in place of one more callee. */
struct phase_item {
	const row_id *path;
	uint32_t depth, activity;
	double length;
};

struct phase_choice {
	uint64_t round; /* the rest is stale unless this is the finder's */
	double score;
	size_t link;
};

/* A stretch of the best division so far, and the one before it. Link 0 ends the chain. */
struct phase_link {
	size_t first, before;
	uint32_t choice;
};

struct phase_range {
	size_t first, end;
	uint32_t level;
	bool is_final;
};

void phase_finder_deinit(struct phase_finder *finder)
{
	vector_free(&finder->spans);
	table_deinit(&finder->states);
	vector_free(&finder->items);
	vector_free(&finder->choices);
	vector_free(&finder->links);
	vector_free(&finder->pending);
	vector_free(&finder->found);
}

/* The activity of running. Each state of waiting has one of those after it. */
static uint32_t running_activity(const struct phase_finder *finder)
{
	return finder->paths->tree.nodes.rows.count;
}

static struct error *make_items(struct phase_finder *finder)
{
	const struct profile *profile = finder->tracks->selection->profile;
	if (!finder->states.key_size)
		finder->states = SET_OF(const char *);
	finder->items.count = 0;
	vector_for_each(span, &finder->spans) {
		const struct named_path *path = path_of_group(finder->paths, span->moment->group);
		struct phase_item item = {finder->paths->nodes.items + path->first, path->depth,
					  running_activity(finder), (double)span->length};
		if (span->is_wait) {
			const char *state =
				label_set_value(profile, span->moment->labels, STATE_LABEL);
			const void *entry = table_upsert(&finder->states, &state, NULL);
			TRY_ALLOC(entry);
			item.activity += 1 + table_index(&finder->states, entry);
			/* Every wait ends in the scheduler, which tells nothing. */
			item.depth = path->user_depth ? path->user_depth : path->depth;
		}
		TRY(vector_push(&finder->items, item));
	}
	return vector_extend_to(&finder->choices,
				(size_t)running_activity(finder) + 1 + finder->states.count);
}

static struct phase_choice *choice_at(struct phase_finder *finder, uint32_t id)
{
	struct phase_choice *choice = &finder->choices.items[id];
	if (choice->round != finder->round)
		*choice = (struct phase_choice){finder->round, 0, 0};
	return choice;
}

/* Queues the stretches of a range, the last first. Scores never fall, so a choice that an item
 * does not match needs no update. */
static struct error *divide(struct phase_finder *finder, struct phase_range range, double penalty)
{
	finder->round++;
	finder->links.count = 0;
	TRY(vector_extend_to(&finder->links, 1));
	struct phase_choice best = {0};
	for (size_t i = range.first; i < range.end; i++) {
		const struct phase_item *item = &finder->items.items[i];
		uint32_t ids[] = {MIXTURE, range.level < item->depth ? item->path[range.level]
								     : item->activity};
		struct phase_choice before = best;
		for (size_t j = 0; j < ARRAY_LENGTH(ids); j++) {
			struct phase_choice *choice = choice_at(finder, ids[j]);
			/* With no link, the choice has held since the start of the range. */
			bool changes = before.score - penalty > choice->score;
			if (changes || !choice->link) {
				struct phase_link link = {changes ? i : range.first,
							  changes ? before.link : 0, ids[j]};
				choice->score = changes ? before.score - penalty : 0;
				choice->link = finder->links.count;
				TRY(vector_push(&finder->links, link));
			}
			choice->score += item->length * (j ? 1 : MIXTURE_SHARE);
			if (!best.link || choice->score > best.score)
				best = *choice;
		}
	}
	for (size_t at = best.link; at; at = finder->links.items[at].before) {
		struct phase_link link = finder->links.items[at];
		bool is_callee = link.choice != MIXTURE && link.choice < running_activity(finder);
		TRY(vector_push(
			&finder->pending,
			(struct phase_range){link.first, range.end, range.level + 1, !is_callee}));
		range.end = link.first;
	}
	return NULL;
}

static const struct run *run_of(const struct phase_finder *finder)
{
	return profile_run_of_event(finder->tracks->selection->profile,
				    finder->spans.items[0].moment->event);
}

static bool follows_gap(const struct phase_finder *finder, size_t index, uint64_t shortest)
{
	const struct span *span = &finder->spans.items[index];
	if (!run_of(finder)->resolution)
		return span->moment->time - span[-1].moment->time >= SECOND + shortest;
	uint64_t gap = span->from - span[-1].to;
	return gap >= shortest && gap >= finder->shortest_gap;
}

/* On a busy machine a thread has many gaps, which must not crowd out its changes of call path. */
static bool ignore_more_gaps(struct phase_finder *finder, uint64_t shortest)
{
	size_t gaps = 0;
	for (size_t i = 1; i < finder->spans.count; i++)
		gaps += follows_gap(finder, i, shortest);
	uint64_t limit = finder->shortest_gap > shortest ? finder->shortest_gap : shortest;
	if (gaps <= MOST_GAPS || limit > INT64_MAX / 2)
		return false;
	finder->shortest_gap = limit + limit / 4 + 1;
	return true;
}

/* Stops once it has found more than `most`. A run without times is cut into equal parts. */
static struct error *find_ranges(struct phase_finder *finder, uint64_t shortest, size_t most)
{
	const struct span *spans = finder->spans.items;
	bool has_times = run_of(finder)->resolution;
	finder->pending.count = finder->found.count = 0;
	for (size_t end = finder->spans.count, i = end; i--;) {
		if (i && (has_times ? !follows_gap(finder, i, shortest)
				    : spans[i].moment->time / shortest ==
					      spans[i - 1].moment->time / shortest))
			continue;
		TRY(vector_push(&finder->pending, (struct phase_range){i, end, 0, !has_times}));
		end = i;
	}
	while (finder->pending.count &&
	       (!has_times || finder->found.count + finder->pending.count <= most)) {
		struct phase_range range = finder->pending.items[--finder->pending.count];
		TRY(range.is_final ? vector_push(&finder->found, range)
				   : divide(finder, range, (double)shortest / 2));
	}
	return NULL;
}

/* Adds the item to a choice's score, and keeps the item whose choice leads. */
static void vote(struct phase_finder *finder, uint32_t id, const struct phase_item *item,
		 const struct phase_item **leader, double *lead)
{
	double score = choice_at(finder, id)->score += item->length;
	if (!*leader || score > *lead) {
		*leader = item;
		*lead = score;
	}
}

/* Follows the heaviest callee for as long as it has half of the phase. */
static void find_path(struct phase_finder *finder, struct phase_range range, struct phase *phase)
{
	double whole = (double)phase->running + (double)phase->waiting;
	for (uint32_t level = 0;; level++) {
		const struct phase_item *leader = NULL;
		double lead = 0;
		finder->round++;
		for (size_t i = range.first; i < range.end; i++) {
			const struct phase_item *item = &finder->items.items[i];
			if (level < item->depth &&
			    (!level || item->path[level - 1] == phase->path[level - 1]))
				vote(finder, item->path[level], item, &leader, &lead);
		}
		if (!leader || (level && lead < whole / 2))
			return;
		phase->path = leader->path;
		phase->depth = level + 1;
		phase->on_path = lead < 0x1p63 ? (uint64_t)lead : INT64_MAX;
	}
}

static struct phase describe(struct phase_finder *finder, struct phase_range range)
{
	const struct span *spans = finder->spans.items;
	struct phase phase = {.from = spans[range.first].from, .to = spans[range.end - 1].to};
	if (!run_of(finder)->resolution) {
		phase.from = spans[range.first].moment->time;
		phase.to = spans[range.end - 1].moment->time + SECOND;
	}
	const struct phase_item *leader = NULL;
	double lead = 0;
	finder->round++;
	for (size_t i = range.first; i < range.end; i++) {
		const struct phase_item *item = &finder->items.items[i];
		phase.samples += spans[i].moment->count;
		*(spans[i].is_wait ? &phase.waiting : &phase.running) += spans[i].length;
		if (spans[i].is_wait)
			vote(finder, item->activity, item, &leader, &lead);
	}
	phase.is_wait = leader && phase.waiting > phase.running;
	if (phase.is_wait)
		phase.state = *(const char **)table_at(
			&finder->states, leader->activity - running_activity(finder) - 1);
	find_path(finder, range, &phase);
	return phase;
}

static bool runs_and_waits(const struct phase *phase)
{
	return phase->running > phase->waiting / 4 && phase->waiting > phase->running / 4;
}

static bool have_same_path(const struct phase *a, const struct phase *b)
{
	return a->depth == b->depth &&
	       (!a->depth || a->path[a->depth - 1] == b->path[b->depth - 1]);
}

/* Which of running and waiting is ahead is chance in a thread that does much of both. */
static bool have_same_activity(const struct phase *a, const struct phase *b, uint64_t shortest)
{
	return (a->is_wait == b->is_wait && a->state == b->state) ||
	       (runs_and_waits(a) && runs_and_waits(b)) || a->to - a->from < shortest ||
	       b->to - b->from < shortest;
}

/* From 0 to 1: how much of the range was spent under the phase's path. */
static double share_of_path(const struct phase_finder *finder, const struct phase *phase,
			    struct phase_range range)
{
	double whole = 0, part = 0;
	for (size_t i = range.first; i < range.end; i++) {
		const struct phase_item *item = &finder->items.items[i];
		whole += item->length;
		if (phase->depth && item->depth >= phase->depth &&
		    item->path[phase->depth - 1] == phase->path[phase->depth - 1])
			part += item->length;
	}
	return whole > 0 ? part / whole : 0;
}

/* In a steady mixture, some stretch always has more of one callee by chance, but not this much. */
static bool stands_out(const struct phase_finder *finder, const struct phase *phase,
		       struct phase_range own, struct phase_range other)
{
	double here = share_of_path(finder, phase, own);
	return here - share_of_path(finder, phase, other) >= (here >= 0.9 ? 0.25 : 0.5);
}

/* Takes the range at `*index`, with those after it that are no different. */
static struct phase_range join_ranges(struct phase_finder *finder, size_t *index, uint64_t shortest,
				      bool joins_chance)
{
	struct phase_range range = finder->found.items[*index];
	struct phase longest = describe(finder, range);
	while (++*index < finder->found.count && !follows_gap(finder, range.end, shortest)) {
		struct phase_range more = finder->found.items[*index];
		struct phase next = describe(finder, more);
		bool is_alike = have_same_path(&longest, &next)
					? have_same_activity(&longest, &next, shortest)
					: joins_chance &&
						  !stands_out(finder, &longest, range, more) &&
						  !stands_out(finder, &next, more, range);
		if (!is_alike)
			break;
		longest = next.to - next.from > longest.to - longest.from ? next : longest;
		range.end = more.end;
	}
	return range;
}

/* Each long gap becomes a phase too. */
static struct error *list_phases(struct phase_finder *finder, uint64_t shortest, bool joins_chance,
				 phase_list *phases)
{
	phases->count = 0;
	for (size_t i = 0; i < finder->found.count;) {
		struct phase_range range = join_ranges(finder, &i, shortest, joins_chance);
		struct phase phase = describe(finder, range);
		struct phase *last = phases->count ? &phases->items[phases->count - 1] : NULL;
		if (last && follows_gap(finder, range.first, shortest)) {
			struct phase gap = {.from = last->to, .to = phase.from};
			TRY(vector_push(phases, gap));
		} else if (last) {
			last->to = phase.from;
		}
		TRY(vector_push(phases, phase));
	}
	return NULL;
}

static uint64_t few_samples(const struct phase_finder *finder)
{
	uint64_t period = 0;
	vector_for_each(span, &finder->spans)
		period = !span->is_wait && span->length > period ? span->length : period;
	return FEWEST_SAMPLES * (period && period < SECOND ? period : SECOND / 1000);
}

struct error *find_phases(struct phase_finder *finder, const struct track *track, uint64_t shortest,
			  phase_list *phases)
{
	phases->count = 0;
	TRY(track_spans(finder->tracks, track, &finder->spans));
	if (!finder->spans.count)
		return NULL;
	TRY(make_items(finder));
	size_t most = shortest ? SIZE_MAX : MOST_PHASES;
	bool has_times = run_of(finder)->resolution;
	shortest = shortest ? shortest : has_times ? few_samples(finder) : SECOND;
	finder->shortest_gap = 0;
	for (;;
	     shortest += has_times && ignore_more_gaps(finder, shortest) ? 0 : shortest / 4 + 1) {
		if (!has_times)
			shortest = (shortest + SECOND - 1) / SECOND * SECOND;
		/* Only a damaged file's times get this far. */
		most = shortest > INT64_MAX / 2 ? SIZE_MAX : most;
		TRY(find_ranges(finder, shortest, most == MOST_PHASES ? MOST_RANGES : SIZE_MAX));
		if (finder->pending.count)
			continue;
		TRY(list_phases(finder, shortest, has_times && most == MOST_PHASES, phases));
		if (phases->count <= most)
			return NULL;
	}
}
