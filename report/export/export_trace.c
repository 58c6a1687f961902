/*
 * Trace Event JSON. Each thread's stacks become nested slices, which last for as long as
 * consecutive samples share them. They are written as B and E events, because a reader's rounding
 * of an X event's `ts` plus `dur` can make it outlast its parent.
 */
#include <inttypes.h>

#include "config.h"
#include "lib/base/escape.h"
#include "report/aggregate/named_paths.h"
#include "report/aggregate/tracks.h"
#include "report/common/labels.h"
#include "report/common/scope.h"
#include "report/export/exporters.h"
#include "report/load/label_sets.h"
#include "report/select/wait_cuts.h"
#include "report/timings/calls.h"

/* PID_MAX_LIMIT, so a tid with a multiple of this added is no real one. */
#define TID_LIMIT (INT64_C(1) << 22)

/* A thread as the reader sees it. */
struct lane {
	struct lane_key {
		int64_t pid, tid;
	} key;
	uint64_t end;
};

struct trace_writer {
	struct report *report;
	struct tracks tracks;
	struct named_paths paths;
	struct table lanes;
	span_list spans;
	struct lane_key lane; /* the one being written */
	uint64_t resolution;  /* of its run */
	struct wait_cut cut;
	bool has_events;
};

static void trace_writer_deinit(struct trace_writer *writer)
{
	tracks_deinit(&writer->tracks);
	named_paths_deinit(&writer->paths);
	table_deinit(&writer->lanes);
	vector_free(&writer->spans);
}

/* Leaves the object open. */
static void begin_event(struct trace_writer *writer, char type, const char *category,
			const char *name, uint64_t time)
{
	FILE *out = writer->report->out;
	time = shown_time(writer->report->profile, time);
	fprintf(out,
		"%s\n{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"ts\":%" PRIu64
		".%03u,\"cat\":\"%s\",\"name\":",
		writer->has_events ? "," : "", type, writer->lane.pid, writer->lane.tid,
		time / 1000, (unsigned)(time % 1000), category);
	put_json(out, name);
	writer->has_events = true;
}

static void write_name(struct trace_writer *writer, const char *kind, const char *name)
{
	begin_event(writer, 'M', "__metadata", kind, 0);
	fputs(",\"args\":{\"name\":", writer->report->out);
	put_json(writer->report->out, or_empty(name));
	fputs("}}", writer->report->out);
}

/* Slices must nest, so a thread that overlaps another with its ids gets another tid. */
static struct error *open_lane(struct trace_writer *writer, row_id task_id, uint64_t from,
			       uint64_t to)
{
	const struct task *task = &writer->report->profile->tasks.items[task_id];
	/* An exiting task's ids can be -1, which Perfetto would read as the idle task's 0. */
	writer->lane =
		(struct lane_key){task->pid > 0 ? task->pid : 0, task->tid > 0 ? task->tid : 0};
	for (;; writer->lane.tid += TID_LIMIT) {
		bool is_new;
		struct lane *lane = table_upsert(&writer->lanes, &writer->lane, &is_new);
		TRY_ALLOC(lane);
		if (is_new) {
			write_name(writer, "process_name", app_label(writer->report, task->app));
			write_name(writer, "thread_name", task->comm);
		}
		if (lane->end <= from) {
			lane->end = to;
			return NULL;
		}
	}
}

/* Members of an object. */
static void write_labels(const struct trace_writer *writer, row_id set)
{
	const char *separator = "";
	FILE *out = writer->report->out;
	label_set_for_each(label, writer->report->profile, set) {
		fputs(separator, out);
		put_json(out, label->key);
		fputc(':', out);
		put_json(out, or_empty(label->value));
		separator = ",";
	}
}

/* A wait is one more slice under its stack. speedscope wants the same `args` at both ends. */
static struct error *write_wait(struct trace_writer *writer, char type, const struct span *span,
				uint64_t time)
{
	const char *state =
		label_set_value(writer->report->profile, span->moment->labels, STATE_LABEL);
	const char *name = pool_format(&writer->report->strings, "[%s]", state ? state : "waiting");
	TRY_ALLOC(name);
	begin_event(writer, type, "wait", name, time);
	fputs(",\"args\":{", writer->report->out);
	write_labels(writer, span->moment->labels);
	fputs("}}", writer->report->out);
	return NULL;
}

static void write_frame(struct trace_writer *writer, char type, const struct named_path *path,
			uint32_t level, uint64_t time)
{
	const struct named_function *function =
		function_of_node(&writer->paths, writer->paths.nodes.items[path->first + level]);
	begin_event(writer, type, function->is_kernel ? "kernel" : "user", function->name, time);
	fputc('}', writer->report->out);
}

/* Ends what the first span does not share with the second, and begins the rest. One may be NULL. */
static struct error *write_change(struct trace_writer *writer, const struct span *last,
				  const struct span *next)
{
	static const struct named_path none;
	const struct named_path *before =
		last ? path_of_group(&writer->paths, last->moment->group) : &none;
	const struct named_path *after =
		next ? path_of_group(&writer->paths, next->moment->group) : &none;
	const row_id *nodes = writer->paths.nodes.items;
	/* Rounding a wait's start to the resolution leaves a gap that the thread did not have. */
	bool touch =
		last && next &&
		next->from - last->to <= (last->is_wait || next->is_wait ? writer->resolution : 0);
	bool was_cut = last && writer->cut.part == last->moment;
	bool goes_on =
		next && next->is_wait &&
		wait_cut_pass(&writer->cut, writer->report->selection, next->moment, after->first);
	if (was_cut && goes_on && before == after && last->moment->labels == next->moment->labels)
		return NULL;
	uint32_t shared = 0;
	while (touch && shared < before->depth && shared < after->depth &&
	       nodes[before->first + shared] == nodes[after->first + shared])
		shared++;
	if (last && last->is_wait)
		TRY(write_wait(writer, 'E', last, last->to));
	for (uint32_t level = before->depth; last && level-- > shared;)
		write_frame(writer, 'E', before, level, last->to);
	if (!next)
		return NULL;
	/* speedscope reorders an end and a beginning that have the same time and name. */
	uint64_t start = next->from + (last && last->to == next->from);
	for (uint32_t level = shared; level < after->depth; level++)
		write_frame(writer, 'B', after, level, start);
	return next->is_wait ? write_wait(writer, 'B', next, start) : NULL;
}

static void write_instant(struct trace_writer *writer, const struct moment_sample *moment)
{
	FILE *out = writer->report->out;
	const struct named_path *path = path_of_group(&writer->paths, moment->group);
	begin_event(writer, 'i', "sample",
		    writer->report->profile->events.items[moment->event].name, moment->time);
	fprintf(out,
		",\"s\":\"t\",\"args\":{\"samples\":%" PRIu32 ",\"weight\":%" PRIu64 ",\"stack\":[",
		moment->count, moment->weight);
	for (uint32_t level = 0; level < path->depth; level++) {
		fputs(level ? "," : "", out);
		put_json(out, function_of_node(&writer->paths,
					       writer->paths.nodes.items[path->first + level])
				      ->name);
	}
	fputs("],\"labels\":{", out);
	write_labels(writer, moment->labels);
	fputs("}}}", out);
}

static struct error *write_track(struct trace_writer *writer, const struct track *track)
{
	const struct profile *profile = writer->report->profile;
	const struct run *run = &profile->runs.items[track->key.run];
	writer->cut = (struct wait_cut){0};
	writer->resolution = run->resolution;
	TRY(track_spans(&writer->tracks, track, &writer->spans));
	const struct span *spans = writer->spans.items;
	size_t count = writer->spans.count;
	const struct moment_sample **moments = writer->tracks.moments.items + track->first;
	TRY(open_lane(writer, track->task, count ? spans[0].from : moments[0]->time,
		      count ? spans[count - 1].to : moments[track->count - 1]->time));
	for (size_t i = 0; count && i <= count; i++)
		TRY(write_change(writer, i ? &spans[i - 1] : NULL, i < count ? &spans[i] : NULL));
	for (size_t i = 0; i < track->count; i++) {
		if (moment_is_instant(&writer->tracks, moments[i]))
			write_instant(writer, moments[i]);
	}
	return NULL;
}

struct placed_call {
	struct track_key thread;
	row_id task;
	uint64_t time;
	const struct call *call;
};

static int compare_calls(const void *left, const void *right)
{
	const struct placed_call *a = left, *b = right;
	int order = memcmp(&a->thread, &b->thread, sizeof(a->thread));
	order = order ? order : COMPARE(a->time, b->time);
	return order ? order : COMPARE(a->call->depth, b->call->depth);
}

/* A call has its true length, so it is an X event, or an instant if its end was not seen. */
static struct error *write_call(struct trace_writer *writer, const struct placed_call *placed)
{
	const struct profile *profile = writer->report->profile;
	const struct call *call = placed->call;
	FILE *out = writer->report->out;
	const struct probe *probe =
		&profile->probes.items[profile->timings.items[call->timing].probe];
	const char *name = probe_name_label(writer->report, probe);
	TRY_ALLOC(name);
	begin_event(writer, call->returned ? 'X' : 'i', "call", name, placed->time);
	if (call->returned)
		fprintf(out, ",\"dur\":%" PRIu64 ".%03u", call->wall / 1000,
			(unsigned)(call->wall % 1000));
	else
		fputs(",\"s\":\"t\"", out);
	if (call->returned && probe->kind != PROBE_INTERVAL)
		fprintf(out, ",\"tdur\":%" PRIu64 ".%03u", call->on_cpu / 1000,
			(unsigned)(call->on_cpu % 1000));
	if (writer->report->options->shows_call_values && (call->arguments || call->result)) {
		fputs(",\"args\":{\"arguments\":", out);
		put_json(out, or_empty(call->arguments));
		fputs(",\"result\":", out);
		put_json(out, or_empty(call->result));
		fputc('}', out);
	}
	fputc('}', out);
	return NULL;
}

static struct error *write_traced_calls(struct trace_writer *writer)
{
	const struct profile *profile = writer->report->profile;
	const struct selection_options *options = writer->report->selection->options;
	struct timing_rows rows DEINIT(timing_rows_deinit) = {0};
	TRY(timing_rows_make(profile, options, 0, CALLS_BY_FUNCTION, &rows));
	VECTOR(struct placed_call) calls CLEANUP_VECTOR = {0};
	profile_for_each(call, &profile->calls) {
		const struct timing *timing = &profile->timings.items[call->timing];
		const struct task *task = &profile->tasks.items[timing->task];
		struct placed_call placed = {
			{task->run, task->pid, task->tid, task->tid ? -1 : timing->cpu},
			timing->task,
			call_time(profile, call),
			call};
		if (rows.row_of_timing.items[call->timing] &&
		    call_is_in_window(profile, options, call))
			TRY(vector_push(&calls, placed));
	}
	vector_sort(&calls, compare_calls);
	for (size_t first = 0, end = 0; first < calls.count; first = end) {
		uint64_t last = 0;
		for (; end < calls.count &&
		       !memcmp(&calls.items[first].thread, &calls.items[end].thread,
			       sizeof(struct track_key));
		     end++) {
			uint64_t ended = calls.items[end].time + calls.items[end].call->wall;
			last = ended > last ? ended : last;
		}
		TRY(open_lane(writer, calls.items[end - 1].task, calls.items[first].time, last));
		for (size_t i = first; i < end; i++)
			TRY(write_call(writer, &calls.items[i]));
	}
	return NULL;
}

struct error *export_trace(struct report *report)
{
	struct trace_writer writer DEINIT(trace_writer_deinit) = {.report = report,
								  .lanes = TABLE_OF(struct lane)};
	TRY(tracks_make(report->selection, &writer.tracks));
	TRY(named_paths_make(report, &writer.paths));
	fputs("{\"traceEvents\":[", report->out);
	for (size_t i = 0; i < writer.tracks.list.count; i++)
		TRY(write_track(&writer, table_at(&writer.tracks.list, i)));
	TRY(write_traced_calls(&writer));
	struct text scope DEINIT(text_deinit) = {0};
	scope_describe(report->profile, report->selection->options, RUNS_OF_SAMPLES | RUNS_OF_CALLS,
		       &scope);
	fputs("],\n\"displayTimeUnit\":\"ms\",\"otherData\":{\"exporter\":\"" PACKAGE_STRING
	      "\",\"scope\":",
	      report->out);
	put_json_lines(report->out, &scope);
	fputs("}}\n", report->out);
	return text_check(&scope);
}
