#include "daemon/self_test/own_samples.h"

#include <sys/syscall.h>

#include "daemon/live/live.h"
#include "daemon/pipeline/pipeline.h"
#include "daemon/sinks/branches.h"
#include "daemon/sinks/counts.h"
#include "libpfm-glue/open/negotiate.h"

#define LONGEST_CPU_TIME (800 * MILLISECOND)
#define LONGEST_TIME (10 * SECOND)
#define PAUSE (10 * MILLISECOND)

enum {
	STACK_BYTES = 2048,
	RING_BYTES = 256 << 10
};

struct worker {
	pthread_t thread;
	char *memory; /* NULL for the 3:1 workload */
	bool has_known_accesses;
	int tid; /* this and the next are shared */
	bool must_stop;
};

struct stack_facts {
	enum workload_part part, caller;
	bool is_whole;
};

/* The pipeline's writer thread fills this from each batch. Vectors are indexed by id - 1. */
struct collector {
	struct own_samples *samples;
	const struct worker *worker;
	struct path executable;
	uint32_t own_image, cut_image;
	VECTOR(struct stack_facts) frames, stacks;
	VECTOR(bool) is_worker;         /* by task */
	VECTOR(uint64_t) branch_counts; /* so far, by the sink's numbers */
	char warning[512];              /* the recorder's first, if any */
};

struct session {
	struct target_options options;
	struct target target;
	struct stack_arena arena;
	struct record_batch records;
	struct sampler sampler;
	struct live live;
	struct pipeline *pipeline;
	struct worker worker;
	struct collector collector;
};

static void session_deinit(struct session *session)
{
	live_close(&session->live);
	sampler_deinit(&session->sampler);
	pipeline_destroy(session->pipeline);
	record_batch_deinit(&session->records);
	stack_arena_deinit(&session->arena);
	target_options_deinit(&session->options);
	free(session->worker.memory);
	vector_free(&session->collector.frames);
	vector_free(&session->collector.stacks);
	vector_free(&session->collector.is_worker);
	vector_free(&session->collector.branch_counts);
}

static void *work(void *context)
{
	struct worker *worker = context;
	__atomic_store_n(&worker->tid, (int)syscall(SYS_gettid), __ATOMIC_RELAXED);
	for (uint32_t seed = 1; !__atomic_load_n(&worker->must_stop, __ATOMIC_RELAXED);) {
		if (worker->has_known_accesses)
			own_accesses_step(&seed, worker->memory);
		else if (worker->memory)
			workload_miss_caches(&seed, worker->memory);
		else
			workload_three_to_one(&seed);
	}
	return NULL;
}

static struct error *collect_code(struct collector *collector, const struct row_batch *batch)
{
	vector_for_each(image, &batch->images) {
		if (!strcmp(image->path, collector->executable.text))
			collector->own_image = image->number;
		else if (!strcmp(image->path, TRUNCATED_NAME))
			collector->cut_image = image->number;
	}
	vector_for_each(frame, &batch->frames) {
		bool is_own = frame->image == collector->own_image;
		struct stack_facts facts = {is_own ? workload_part_at(frame->address) : PART_OTHER,
					    PART_OTHER, frame->image != collector->cut_image};
		TRY(vector_push(&collector->frames, facts));
	}
	vector_for_each(node, &batch->stacks) {
		struct stack_facts facts = collector->frames.items[node->frame - 1];
		if (node->parent) {
			facts.caller = collector->stacks.items[node->parent - 1].part;
			facts.is_whole = collector->stacks.items[node->parent - 1].is_whole;
		}
		TRY(vector_push(&collector->stacks, facts));
	}
	return NULL;
}

static struct error *collect_branch(struct collector *collector,
				    const struct numbered_branch *branch)
{
	const struct branch *row = &branch->row;
	if (row->is_range || !row->from || !collector->is_worker.items[row->task - 1])
		return NULL;
	TRY(vector_extend_to(&collector->branch_counts, (size_t)branch->number + 1));
	uint64_t *before = &collector->branch_counts.items[branch->number];
	struct own_event *event = &collector->samples->events[row->event];
	enum workload_part part = collector->frames.items[row->from - 1].part;
	event->branches += row->count - *before;
	if (collector->frames.items[row->to - 1].part == part)
		event->loops_in_part[part] += row->count - *before;
	*before = row->count;
	return NULL;
}

/* A batch_watcher. With no store, it is all that sees the batches. */
static struct error *collect(void *context, const struct row_batch *batch, struct error *failure,
			     struct writer_options *writer)
{
	(void)writer;
	struct collector *collector = context;
	TRY(failure);
	TRY(collect_code(collector, batch));
	int tid = __atomic_load_n(&collector->worker->tid, __ATOMIC_RELAXED);
	vector_for_each(task, &batch->tasks)
		TRY(vector_push(&collector->is_worker, task->tid == tid));
	vector_for_each(sample, &batch->samples) {
		if (!collector->is_worker.items[sample->task - 1])
			continue;
		struct own_event *event = &collector->samples->events[sample->event];
		struct stack_facts stack = collector->stacks.items[sample->stack - 1];
		event->total += sample->count;
		event->in_part[stack.part] += sample->count;
		if (stack.caller !=
		    (stack.part == PART_THREE ? PART_CALLER_OF_THREE : PART_CALLER_OF_ONE))
			continue;
		event->right_callers += sample->count;
		event->right_stacks += stack.is_whole ? sample->count : 0;
	}
	vector_for_each(branch, &batch->branches)
		TRY(collect_branch(collector, branch));
	if (batch->notes.count && !*collector->warning)
		snprintf(collector->warning, sizeof(collector->warning), "%s",
			 batch->notes.items[0]);
	return NULL;
}

static struct error *open_session(struct session *session, const struct own_sampling *sampling)
{
	session->options.no_children = true;
	TRY(vector_push(&session->options.pids, getpid()));
	session->target = (struct target){
		.options = &session->options, .processes = session->options.pids, .cgroup_fd = -1};
	struct stack_options stacks = {0};
	if (sampling->takes_stacks)
		stacks = (struct stack_options){STACKS_AUTO, .size = STACK_BYTES};
	TRY(stack_options_complete(&stacks, "callgraph"));
	sampler_init(&session->sampler, sampling->events, sampling->pmus, &session->target,
		     &stacks);
	struct live_options live = {.source = &session->sampler.source,
				    .target = &session->target,
				    .pmus = sampling->pmus,
				    .arena = &session->arena,
				    .ring_pages = RING_BYTES / (size_t)getpagesize()};
	TRY(live_open(&session->live, &live, &session->records));
	struct pipeline_options options = {.watcher = collect,
					   .watcher_context = &session->collector,
					   .start_time = monotonic_now(),
					   .unwinds = sampling->takes_stacks};
	evlist_start(&session->live.evlist, options.start_time);
	/* The sampler has just subtracted what was counted so far from its totals of 0. */
	for (size_t i = 0; i < sampling->events->events.count; i++)
		session->collector.samples->counted_before[i] = -session->sampler.usage[i].count;
	TRY(pipeline_create(&options, &session->pipeline));
	TRY(branches_add_sink(pipeline_sinks(session->pipeline)));
	return counts_add_sink(pipeline_sinks(session->pipeline), NULL, NULL);
}

static struct error *gather(struct session *session, uint64_t wanted)
{
	clockid_t cpu_clock;
	int cause = pthread_getcpuclockid(session->worker.thread, &cpu_clock);
	if (cause)
		return error_os(cause, "cannot time a thread");
	uint64_t deadline = monotonic_now() + LONGEST_TIME;
	for (uint64_t seen = 0; seen < wanted && clock_read(cpu_clock) < LONGEST_CPU_TIME &&
				monotonic_now() < deadline;) {
		nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
		TRY(live_read(&session->live, &session->records));
		int tid = __atomic_load_n(&session->worker.tid, __ATOMIC_RELAXED);
		vector_for_each(record, &session->records.all)
			seen += record->type == RECORD_SAMPLE && record->tid == tid &&
				!record->event;
		vector_for_each(record, &session->records.all) {
			if (record->tid == tid)
				own_accesses_add(&session->collector.samples->accesses, record,
						 session->worker.memory);
		}
		TRY(pipeline_push(session->pipeline, &session->records));
	}
	return NULL;
}

struct error *sample_own_workload(const struct own_sampling *sampling, struct own_samples *samples)
{
	*samples = (struct own_samples){0};
	struct session session DEINIT(session_deinit) = {
		.arena = STACK_ARENA_EMPTY,
		.collector = {.samples = samples, .executable = path_absolute("/proc/self/exe")}};
	session.collector.worker = &session.worker;
	session.worker.has_known_accesses = event_samples_memory(sampling->events->events.items);
	if (sampling->misses_caches)
		TRY_ALLOC(session.worker.memory = calloc(1, WORKLOAD_MEMORY_BYTES));
	TRY(open_session(&session, sampling));
	int cause = pthread_create(&session.worker.thread, NULL, work, &session.worker);
	if (cause)
		return error_os(cause, "cannot start a thread");
	struct error *error = gather(&session, sampling->wanted);
	__atomic_store_n(&session.worker.must_stop, true, __ATOMIC_RELAXED);
	pthread_join(session.worker.thread, NULL);
	TRY(error);
	TRY(live_stop(&session.live, &session.records));
	struct event_usage usage[MAX_EVENTS] = {0};
	sampler_read_usage(&session.sampler, usage);
	memcpy(samples->usage, usage, sizeof(samples->usage));
	TRY(pipeline_push(session.pipeline, &session.records));
	TRY(pipeline_finish(session.pipeline, monotonic_now()));
	return *session.collector.warning ? error_new("%s", session.collector.warning) : NULL;
}
