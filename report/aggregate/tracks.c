#include "report/aggregate/tracks.h"

#include <linux/perf_event.h>

#include "report/select/recordings.h"

/* For a counter whose rate nothing shows. It is that of the default event. */
#define USUAL_SPACING (SECOND / 1000)

void tracks_deinit(struct tracks *tracks)
{
	table_deinit(&tracks->list);
	vector_free(&tracks->moments);
	vector_free(&tracks->recordings);
	vector_free(&tracks->running_events);
}

static struct track_key key_of(const struct tracks *tracks, const struct moment_sample *moment)
{
	const struct profile *profile = tracks->selection->profile;
	row_id run = profile->events.items[moment->event].run;
	const struct task *task = &profile->tasks.items[moment->task];
	return (struct track_key){tracks->recordings.items[run], task->pid, task->tid,
				  task->tid ? -1 : moment->cpu};
}

/* A clock is best. A hardware counter will do, as it advances all the while that a thread runs. */
static int fitness(const struct event *event)
{
	if (!event->run || event->is_off_cpu)
		return 0;
	if (event->is_clock)
		return 2;
	return event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT &&
	       event->type != PERF_TYPE_BREAKPOINT;
}

static struct error *choose_running_events(struct tracks *tracks)
{
	const struct profile *profile = tracks->selection->profile;
	TRY(vector_extend_to(&tracks->running_events, profile->runs.count));
	profile_for_each(event, &profile->events) {
		row_id *best = &tracks->running_events.items[event->run];
		if (fitness(event) > fitness(&profile->events.items[*best]) &&
		    spec_wants_event(tracks->selection->options->spec, event))
			*best = profile_id_of(event, &profile->events);
	}
	return NULL;
}

struct error *tracks_make(const struct selection *selection, struct tracks *tracks)
{
	*tracks = (struct tracks){.selection = selection, .list = TABLE_OF(struct track)};
	TRY(recordings_find(selection->profile, &tracks->recordings));
	vector_for_each(moment, &selection->moments) {
		struct track_key key = key_of(tracks, moment);
		struct track *track = table_upsert(&tracks->list, &key, NULL);
		TRY_ALLOC(track);
		track->task = moment->task;
		track->count++;
	}
	/* A counting sort, which keeps the order of time. */
	for (size_t i = 0, first = 0; i < tracks->list.count; i++) {
		struct track *track = table_at(&tracks->list, i);
		track->first = first;
		first += track->count;
		track->count = 0;
	}
	TRY(vector_extend_to(&tracks->moments, selection->moments.count));
	vector_for_each(moment, &selection->moments) {
		struct track_key key = key_of(tracks, moment);
		struct track *track = table_find(&tracks->list, &key);
		tracks->moments.items[track->first + track->count++] = moment;
	}
	return choose_running_events(tracks);
}

bool moment_is_instant(const struct tracks *tracks, const struct moment_sample *moment)
{
	const struct event *event = &tracks->selection->profile->events.items[moment->event];
	return !event->is_off_cpu && tracks->running_events.items[event->run] != moment->event;
}

static int compare_gaps(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The time that a counter's sample stands for: by its frequency, or else the median gap. */
static struct error *find_spacing(const struct event *event, const span_list *spans,
				  uint64_t *spacing)
{
	*spacing = event->frequency ? SECOND / event->frequency : USUAL_SPACING;
	VECTOR(uint64_t) gaps CLEANUP_VECTOR = {0};
	for (size_t i = 1; !event->is_clock && !event->frequency && i < spans->count; i++) {
		const struct span *span = &spans->items[i];
		uint64_t gap = span->moment->time - span[-1].moment->time;
		if (!span->is_wait && !span[-1].is_wait && gap < SECOND)
			TRY(vector_push(&gaps, gap));
	}
	vector_sort(&gaps, compare_gaps);
	if (gaps.count && gaps.items[gaps.count / 2])
		*spacing = gaps.items[gaps.count / 2];
	return NULL;
}

/* A sample reaches half a period each way, or halfway to a sample that is about a period off. */
static void centre_sample(struct span *span, const struct span *before, const struct span *after)
{
	uint64_t time = span->moment->time, half = span->length / 2;
	span->from = time > half ? time - half : 0;
	span->to = time + half;
	if (before && !before->is_wait && time - before->moment->time < 3 * half)
		span->from = before->to;
	if (after && after->moment->time - time < (after->is_wait ? half : 3 * half))
		span->to = after->is_wait ? after->moment->time
					  : time + (after->moment->time - time) / 2;
}

/*
 * Where a tick of the resolution holds several samples, they follow each other from its start. A
 * gap of less than a period is only the remainder of the tick.
 */
static void queue_sample(struct span *span, uint64_t end, const struct span *after)
{
	span->from = span->from > end ? span->from : end;
	span->to = span->from + span->length;
	if (after && after->moment->time > span->to &&
	    after->moment->time - span->to < span->length)
		span->to = after->moment->time;
}

struct error *track_spans(const struct tracks *tracks, const struct track *track, span_list *spans)
{
	const struct profile *profile = tracks->selection->profile;
	const struct selection_options *options = tracks->selection->options;
	spans->count = 0;
	for (size_t i = track->first; i < track->first + track->count; i++) {
		const struct moment_sample *moment = tracks->moments.items[i];
		bool is_wait = profile->events.items[moment->event].is_off_cpu;
		if (!moment_is_instant(tracks, moment))
			TRY(vector_push(spans,
					(struct span){.moment = moment, .is_wait = is_wait}));
	}
	const struct run *run = &profile->runs.items[track->key.run];
	const struct event *running =
		&profile->events.items[tracks->running_events.items[track->key.run]];
	uint64_t spacing, end = profile_time(profile, run, run->first_slice, 0);
	TRY(find_spacing(running, spans, &spacing));
	end = run->resolution && options->from > end ? options->from : end;
	for (size_t i = 0; i < spans->count; i++) {
		struct span *span = &spans->items[i];
		const struct moment_sample *moment = span->moment;
		span->length = span->is_wait || running->is_clock ? moment->weight
								  : spacing * moment->count;
		span->from = run->resolution || moment->time > end ? moment->time : end;
		span->to = span->from + span->length;
		const struct span *after = i + 1 < spans->count ? span + 1 : NULL;
		if (run->resolution > span->length && !span->is_wait)
			queue_sample(span, end, after);
		else if (run->resolution && !span->is_wait)
			centre_sample(span, i ? span - 1 : NULL, after);
		if (run->resolution && options->to && span->to > options->to)
			span->to = options->to;
		span->from = span->from > end ? span->from : end;
		end = span->to = span->to > span->from + 1 ? span->to : span->from + 2;
	}
	return NULL;
}
