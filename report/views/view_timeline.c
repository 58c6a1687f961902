/* --timeline: each thread's phases. */
#include <math.h>

#include "lib/base/escape.h"
#include "lib/cli/moment.h"
#include "report/aggregate/phases.h"
#include "report/print/report_rows.h"
#include "report/views/views.h"

enum {
	PATH_WIDTH = 72,
	DECIMALS = 4
};

struct timeline_thread {
	const struct track *track;
	uint64_t running, waiting;
};

struct timeline {
	struct report *report;
	struct tracks tracks;
	struct named_paths paths;
	struct phase_finder finder;
	VECTOR(struct timeline_thread) threads;
	phase_list phases;
	struct text path;
	bool has_unexplained_gaps;
};

static void timeline_deinit(struct timeline *timeline)
{
	tracks_deinit(&timeline->tracks);
	named_paths_deinit(&timeline->paths);
	phase_finder_deinit(&timeline->finder);
	vector_free(&timeline->threads);
	vector_free(&timeline->phases);
	text_deinit(&timeline->path);
}

static int compare_threads(const void *left, const void *right)
{
	const struct timeline_thread *a = left, *b = right;
	int order = COMPARE(b->running, a->running);
	order = order ? order : COMPARE(b->waiting, a->waiting);
	return order ? order : COMPARE(a->track, b->track);
}

static struct error *rank_threads(struct timeline *timeline)
{
	span_list spans CLEANUP_VECTOR = {0};
	for (size_t i = 0; i < timeline->tracks.list.count; i++) {
		struct timeline_thread thread = {.track = table_at(&timeline->tracks.list, i)};
		TRY(track_spans(&timeline->tracks, thread.track, &spans));
		vector_for_each(span, &spans)
			*(span->is_wait ? &thread.waiting : &thread.running) += span->length;
		if (spans.count)
			TRY(vector_push(&timeline->threads, thread));
	}
	vector_sort(&timeline->threads, compare_threads);
	if (timeline->threads.count || !timeline->tracks.list.count)
		return NULL;
	return error_new("--timeline needs the samples of a clock or a hardware counter, or waits; "
			 "for other events, use --by=time --step 10ms");
}

/* A gap is a wait only if nothing else could have kept the thread from being sampled. */
static bool gap_is_wait(const struct timeline *timeline, const struct track *track)
{
	const struct profile *profile = timeline->report->profile;
	const struct selection_options *options = timeline->report->selection->options;
	const struct profile_spec *spec = options->spec;
	const struct event *event =
		&profile->events.items[timeline->tracks.running_events.items[track->key.run]];
	profile_for_each(loss, &profile->losses) {
		if (timeline->tracks.recordings.items[loss->run] == track->key.run &&
		    (loss->cause <= LOSS_THROTTLED || loss->cause == LOSS_UNSTORED))
			return false;
	}
	return event->kernel && event->user && (event->is_clock || strstr(event->name, "cycles")) &&
	       track->key.tid && !options->focus && !options->own_code_only &&
	       !options->included_symbols.count && !options->excluded_symbols.count &&
	       spec->filters.count <=
		       (size_t) !!spec->tids.count + !!spec->pids.count + !!spec->comms.count;
}

static const char *activity_of(const struct phase *phase, bool gaps_are_waits)
{
	if (!phase->samples)
		return gaps_are_waits ? "waiting" : "unsampled";
	/* Gaps that were too short to be phases make up nearly all of it. */
	if (phase->running + phase->waiting < (phase->to - phase->from) / 10)
		return "intermittent";
	return phase->is_wait ? "waiting" : "running";
}

static const char *name_at(const struct timeline *timeline, const struct phase *phase, size_t level)
{
	return function_of_node(&timeline->paths, phase->path[level])->name;
}

static const char *join_path(struct timeline *timeline, const struct phase *phase)
{
	timeline->path.length = 0;
	for (size_t level = 0; level < phase->depth; level++)
		text_add_item(&timeline->path, ";", name_at(timeline, phase, level));
	return timeline->path.length ? timeline->path.data : NULL;
}

static double path_percent(const struct phase *phase)
{
	uint64_t whole = phase->running + phase->waiting;
	return whole ? 100 * (double)phase->on_path / (double)whole : 0;
}

/* From main or the thread's own function, and without what would not fit. */
static void print_path(struct timeline *timeline, const struct phase *phase)
{
	FILE *out = timeline->report->out;
	size_t first = 0, end = phase->depth;
	for (size_t level = 0; level < end && level < 6 && !first; level++) {
		const char *name = name_at(timeline, phase, level);
		first = !strcmp(name, "main")                              ? level
			: !strcmp(name, "start_thread") && level + 1 < end ? level + 1
									   : 0;
	}
	/* The innermost frames, but always the last one outside the kernel, if there is one. */
	size_t user = end, shown = end, width = 0;
	while (user > first && function_of_node(&timeline->paths, phase->path[user - 1])->is_kernel)
		user--;
	bool skips_kernel = user > first && end - user > 2;
	if (skips_kernel) {
		width = visible_width(name_at(timeline, phase, end - 1)) + strlen(" > ... > ");
		shown = end = user;
	}
	for (; shown > first; shown--) {
		width += visible_width(name_at(timeline, phase, shown - 1)) + strlen(" > ");
		if (width > PATH_WIDTH && end - shown >= 2)
			break;
	}
	fputs(shown > first ? "... > " : "", out);
	for (size_t level = shown; level < end; level++) {
		fputs(level > shown ? " > " : "", out);
		put_visible(out, name_at(timeline, phase, level));
	}
	if (skips_kernel) {
		fputs(" > ... > ", out);
		put_visible(out, name_at(timeline, phase, phase->depth - 1));
	}
}

static bool has_several_recordings(const struct tracks *tracks)
{
	vector_for_each(first_run, &tracks->recordings) {
		if (*first_run > 1)
			return true;
	}
	return false;
}

static void print_thread(struct timeline *timeline, const struct timeline_thread *thread)
{
	const struct profile *profile = timeline->report->profile;
	const struct track *track = thread->track;
	FILE *out = timeline->report->out;
	fprintf(out, "%sthread %d (", thread == timeline->threads.items ? "" : "\n",
		track->key.tid);
	put_visible(out, profile->tasks.items[track->task].comm);
	if (track->key.cpu >= 0)
		fprintf(out, ") on CPU %d", track->key.cpu);
	else
		fprintf(out, ") of process %d", track->key.pid);
	if (has_several_recordings(&timeline->tracks))
		fprintf(out, " in run %u", track->key.run);
	fprintf(out, ": ran %s", format_call_time(thread->running).text);
	if (thread->waiting)
		fprintf(out, ", waited %s", format_call_time(thread->waiting).text);
	fputc('\n', out);
	if (!timeline->report->options->no_header)
		fprintf(out, "%10s %10s %9s  %-15s %6s %5s  %s\n", "from", "to", "length", "state",
			"on CPU", "share", "call path");
	bool gaps_are_waits = gap_is_wait(timeline, track);
	vector_for_each(phase, &timeline->phases) {
		uint64_t length = phase->to - phase->from;
		fprintf(out, "%10s %10s %9s  ",
			format_seconds(shown_time(profile, phase->from), DECIMALS).text,
			format_seconds(shown_time(profile, phase->to), DECIMALS).text,
			format_call_time(length).text);
		size_t width = put_visible(out, phase->state ? phase->state
							     : activity_of(phase, gaps_are_waits));
		timeline->has_unexplained_gaps |= !phase->samples && !thread->waiting;
		if (phase->samples) {
			double on_cpu = phase->running < length
						? 100 * (double)phase->running / (double)length
						: 100;
			fprintf(out, "%*s %5.0f%% %4.0f%%  ", width < 15 ? 15 - (int)width : 0, "",
				on_cpu, path_percent(phase));
			print_path(timeline, phase);
		}
		fputc('\n', out);
	}
}

static struct error *write_thread(struct timeline *timeline, const struct track *track,
				  struct row_writer *writer)
{
	const struct profile *profile = timeline->report->profile;
	bool gaps_are_waits = gap_is_wait(timeline, track);
	vector_for_each(phase, &timeline->phases) {
		row_writer_number(writer, track->key.run);
		row_writer_id(writer, track->key.pid);
		row_writer_id(writer, track->key.tid);
		row_writer_text(writer, profile->tasks.items[track->task].comm);
		row_writer_number(writer, shown_time(profile, phase->from));
		row_writer_number(writer, shown_time(profile, phase->to));
		row_writer_text(writer, activity_of(phase, gaps_are_waits));
		row_writer_text(writer, phase->state);
		row_writer_number(writer, phase->samples);
		row_writer_number(writer, phase->running);
		row_writer_number(writer, phase->waiting);
		row_writer_text(writer,
				phase->depth ? name_at(timeline, phase, phase->depth - 1) : NULL);
		row_writer_text(writer, join_path(timeline, phase));
		row_writer_decimal(writer, phase->samples ? path_percent(phase) : NAN, 2);
		row_writer_id(writer, track->key.cpu);
	}
	return text_check(&timeline->path);
}

static void print_footer(const struct timeline *timeline, size_t shown)
{
	FILE *out = timeline->report->out;
	size_t left = timeline->threads.count - shown;
	uint64_t running = 0;
	for (size_t i = shown; i < timeline->threads.count; i++)
		running += timeline->threads.items[i].running;
	if (left)
		fprintf(out,
			"\n%s more thread%s ran %s in all; --top 0 shows them, and tid: or comm: chooses.\n",
			group_digits(left).text, plural(left), format_call_time(running).text);
	if (timeline->has_unexplained_gaps && !selection_has_off_cpu(timeline->report->selection) &&
	    !timeline->report->options->no_header)
		fputs("\nA phase without a call path has no samples; " OPERF
		      " --off-cpu records where threads wait.\n",
		      out);
}

struct error *view_timeline(struct report *report)
{
	const struct view_options *options = report->options;
	struct timeline timeline DEINIT(timeline_deinit) = {.report = report};
	timeline.finder =
		(struct phase_finder){.tracks = &timeline.tracks, .paths = &timeline.paths};
	TRY(tracks_make(report->selection, &timeline.tracks));
	TRY(named_paths_make(report, &timeline.paths));
	TRY(rank_threads(&timeline));
	struct row_writer writer = plain_rows(options, report->out);
	row_writer_add_columns(&writer, "run", "pid", "tid", "comm", "from_ns", "to_ns", "activity",
			       "state", "samples", "running_ns", "waiting_ns", "function", "path",
			       "path_percent", "idle_cpu");
	if (options->format != FORMAT_TEXT)
		report_rows_begin(report, &writer, "timeline");
	size_t shown = options->top && options->top < timeline.threads.count
			       ? options->top
			       : timeline.threads.count;
	for (size_t i = 0; i < shown; i++) {
		const struct timeline_thread *thread = &timeline.threads.items[i];
		TRY(find_phases(&timeline.finder, thread->track, options->step, &timeline.phases));
		if (options->format == FORMAT_TEXT)
			print_thread(&timeline, thread);
		else
			TRY(write_thread(&timeline, thread->track, &writer));
	}
	if (options->format == FORMAT_TEXT)
		print_footer(&timeline, shown);
	else
		report_rows_end(&writer);
	return NULL;
}
