/* A selection's moments, thread by thread, and the stretch of time that each stands for. */
#ifndef OPLITE_REPORT_AGGREGATE_TRACKS_H
#define OPLITE_REPORT_AGGREGATE_TRACKS_H

#include "report/select/selection.h"

/* One thread of one recording. */
struct track {
	struct track_key {
		row_id run; /* the recording's first */
		int32_t pid, tid;
		int32_t cpu; /* of an idle task, as they all have the tid 0; otherwise -1 */
	} key;
	row_id task;         /* its last, which has the name that it ended with */
	size_t first, count; /* in tracks.moments */
};

struct tracks {
	const struct selection *selection;
	struct table list;                            /* of struct track, the earliest first */
	VECTOR(const struct moment_sample *) moments; /* each track's are in time order */
	/* For each run, the selected event whose samples show that a thread ran, or 0. */
	id_list running_events;
	id_list recordings; /* see recordings_find */
};

/* The selection must have kept its moments. */
struct error *tracks_make(const struct selection *selection, struct tracks *tracks);
void tracks_deinit(struct tracks *tracks);

/*
 * A wait, or the time around a sample. A track's spans are in order, do not overlap, and last at
 * least 2 ns. In a run without times, those of a second follow each other in no true order.
 */
struct span {
	uint64_t from, to; /* on the scale of profile_time */
	uint64_t length;   /* the time that it stands for, of which its neighbours may hide some */
	const struct moment_sample *moment;
	bool is_wait;
};
typedef VECTOR(struct span) span_list;

/* Replaces the list. It leaves out samples that mark an instant, such as a tracepoint's. */
struct error *track_spans(const struct tracks *tracks, const struct track *track, span_list *spans);
bool moment_is_instant(const struct tracks *tracks, const struct moment_sample *moment);

#endif
