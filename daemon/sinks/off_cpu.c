#include "daemon/sinks/off_cpu.h"

#include "daemon/sinks/exit_wakers.h"
#include "daemon/sinks/wakers.h"
#include "daemon/target/proc.h"

/* A LOST record that comes this soon after a known gap is that gap's own report. */
#define LOSS_REPORT_DELAY (100 * MILLISECOND)
/*
 * try_to_wake_up traces a wake-up, and only then waits for the task to leave its CPU. So one that
 * comes just before a switch may be what ends that wait. It may also have ended an attempt to sleep
 * before this one, so it is believed only of a short wait.
 */
#define EARLY_WAKEUP_LEAD (MILLISECOND / 10)
#define LONGEST_EARLY_WOKEN_WAIT (1 * MILLISECOND)
/* Under a lasting overload, reading /proc takes at most a tenth of the time. */
enum {
	CHECK_REST_FACTOR = 10
};

struct waiter {
	int32_t key;           /* its tid */
	uint64_t serial;       /* of the thread that this is about */
	struct thread *thread; /* from waiter_of, until the next record */
	/* Where it left the CPU, while it is off it. `since` is 0 otherwise. */
	uint64_t since;
	uint32_t task, stack; /* the stack is 0 if the switch was not seen */
	int32_t cpu;
	enum wait_state state, next_state; /* the second is for the sample that is about to come */
	const char *waker;                 /* once it has been woken */
	/* The latest wake-up that came while it was still on its CPU. */
	const char *early_waker;
	uint64_t early_wakeup;
	bool is_tentative;  /* it counts only if the thread's next record is a switch onto a CPU */
	bool is_target;     /* a switch of this thread has been sampled */
	uint64_t accounted; /* its birth plus all its running and waiting time; 0 for the start */
	uint64_t blind_until; /* some of its records before this were lost, so none is used */
	/* The kernel's count of its switches at that time, plus those that we have seen since. */
	uint64_t switches, switches_since;
	uint64_t found; /* when /proc showed it blocked; nothing earlier is of the recording */
	/* Among the records that are yet to be applied. Only for the check after a gap. */
	uint32_t switches_ahead;
	bool exits_ahead;
};

struct off_cpu {
	struct sink sink;
	struct off_cpu_options options;
	struct table waiters;
	struct wakers wakers;
	struct exit_wakers exit_wakers;
	bool is_paused;
	/* The latest stretch in which records may have been lost. */
	uint64_t gap_start, gap_end, next_check;
	bool is_gap_checked;
};

/* NULL if out of memory. */
static struct waiter *waiter_of(struct off_cpu *off_cpu, struct thread *thread)
{
	struct waiter *waiter = table_upsert(&off_cpu->waiters, &thread->key, NULL);
	if (waiter && waiter->serial != thread->serial)
		*waiter = (struct waiter){.key = thread->key, .serial = thread->serial};
	if (waiter)
		waiter->thread = thread;
	return waiter;
}

/* Leaves exactly one waiter for each thread. */
static struct error *match_threads(struct off_cpu *off_cpu)
{
	const struct table *threads = &off_cpu->sink.context.processes->threads;
	for (size_t i = off_cpu->waiters.count; i--;) {
		int32_t tid = ((struct waiter *)table_at(&off_cpu->waiters, i))->key;
		if (!table_find(threads, &tid))
			table_remove(&off_cpu->waiters, &tid);
	}
	for (size_t i = 0; i < threads->count; i++)
		TRY_ALLOC(waiter_of(off_cpu, table_at(threads, i)));
	return NULL;
}

static struct thread_state read_state(const struct waiter *waiter)
{
	return proc_thread_state(waiter->thread->process->pid, waiter->key);
}

static void count_switches_from(struct waiter *waiter, struct thread_state state)
{
	waiter->switches = state.switches;
	waiter->switches_since = state.time;
}

/* That count includes the switch whose sample follows, a nanosecond later. */
static void take_found_count(struct waiter *waiter, const struct record *leaving)
{
	count_switches_from(waiter, (struct thread_state){.switches = leaving->leaving.switches,
							  .time = leaving->time + 1});
	waiter->found = waiter->switches_since;
}

static void open_wait(struct waiter *waiter, uint64_t time)
{
	waiter->since = time;
	waiter->stack = 0;
	waiter->state = WAIT_UNKNOWN;
	waiter->waker = NULL;
	waiter->is_tentative = false;
}

static struct error *note_call(struct off_cpu *off_cpu, struct waiter *waiter,
			       const struct sampled_stack *stack)
{
	const struct wait_calls *calls = off_cpu->options.calls;
	if (!calls)
		return NULL;
	if (waiter->state != WAIT_RUNNABLE && wait_is_frozen(calls, stack))
		waiter->state = WAIT_STOPPED;
	return exit_wakers_begin(&off_cpu->exit_wakers, waiter->thread,
				 wait_awaited_task(calls, stack));
}

/* The sample is of the thread's switch off the CPU. */
static struct error *begin_wait(struct off_cpu *off_cpu, struct waiter *waiter,
				const struct record *record)
{
	const struct sink_context *context = &off_cpu->sink.context;
	struct thread *thread = waiter->thread;
	enum wait_state state = waiter->next_state;
	waiter->next_state = WAIT_UNKNOWN;
	/* A thread is released before its last switch, and perf_event_tid then gives -1. */
	if (record->pid <= 0 || record->tid <= 0 || thread->exited || off_cpu->is_paused)
		return NULL;
	if (!waiter->switches_since)
		count_switches_from(waiter, read_state(waiter));
	waiter->switches += record->time > waiter->switches_since;
	waiter->is_target = true;
	if (record->time < waiter->blind_until)
		return NULL;
	open_wait(waiter, record->time);
	waiter->state = state;
	waiter->cpu = record->cpu;
	TRY(note_call(off_cpu, waiter, record->sample.stack));
	if (waiter->early_wakeup + EARLY_WAKEUP_LEAD < record->time)
		waiter->early_waker = NULL;
	/* A thread that was found blocked, and whose stack /proc would not show. */
	if (!record->sample.stack && !record->sample.address)
		return NULL;
	TRY(tasks_find(context->tasks, thread, record->sample.cgroup));
	waiter->task = thread->task;
	return unwind_sample(context->unwinder, record, thread->process, &waiter->stack);
}

/* Gives a task and a stand-in stack to a wait whose start was not seen. */
static struct error *resolve_unseen(const struct sink_context *context, struct waiter *waiter)
{
	uint32_t frame;
	TRY(tasks_find(context->tasks, waiter->thread, waiter->thread->cgroup));
	waiter->task = waiter->thread->task;
	TRY(unknown_frame(
		context->resolver, MODE_KERNEL, UNSEEN_WAIT_NAME,
		"these waits began before the recording, in a pause or among lost records, "
		"so their stacks are unknown",
		&frame));
	return aggregator_stack(context->aggregator, frame, &waiter->stack);
}

static uint64_t accounted_until(const struct off_cpu *off_cpu, const struct waiter *waiter)
{
	return waiter->accounted ? waiter->accounted : off_cpu->sink.context.start_time;
}

/* For a sample of any other event. */
static void note_sample(const struct off_cpu *off_cpu, struct waiter *waiter,
			const struct record *record)
{
	bool is_clock = record->event == off_cpu->options.clock_event;
	uint64_t period =
		record->sample.period ? record->sample.period : off_cpu->options.clock_period;
	if (is_clock)
		waiter->accounted = accounted_until(off_cpu, waiter) + period;
	/* It is running. Other events can fire inside the switch, where interrupts are off. */
	if ((is_clock || record->sample.mode == MODE_USER) && record->time >= waiter->blind_until)
		waiter->since = 0;
}

static struct error *label_wait(const struct off_cpu *off_cpu, const struct waiter *waiter,
				uint32_t *labels)
{
	static const char state_key[] = STATE_LABEL, waker_key[] = WAKER_LABEL;
	static const char *const states[] = {[WAIT_SLEEPING] = STATE_SLEEPING,
					     [WAIT_UNINTERRUPTIBLE] = STATE_UNINTERRUPTIBLE,
					     [WAIT_STOPPED] = STATE_STOPPED,
					     [WAIT_RUNNABLE] = STATE_RUNNABLE};
	const struct sink_context *context = &off_cpu->sink.context;
	struct aggregator *aggregator = context->aggregator;
	/* Only a task can leave the CPU. */
	if (off_cpu->options.has_contexts) {
		const char *key = pool_intern(context->strings, CONTEXT_LABEL);
		const char *value = pool_intern(context->strings, TASK_CONTEXT);
		TRY_ALLOC(key && value);
		TRY(aggregator_label(aggregator, key, value, 0, labels));
	}
	if (waiter->state != WAIT_UNKNOWN)
		TRY(aggregator_label(aggregator, state_key, states[waiter->state], 0, labels));
	return waiter->waker ? aggregator_label(aggregator, waker_key, waiter->waker, 0, labels)
			     : NULL;
}

/*
 * The clock runs on into a context switch, past the record that begins the wait, and starts again
 * before the record that ends it. That overlap is running time, so it is taken off the waits. Each
 * keeps a nanosecond, so that reports can count them.
 */
static struct error *count_until(struct off_cpu *off_cpu, struct waiter *waiter, uint64_t time)
{
	const struct sink_context *context = &off_cpu->sink.context;
	uint64_t since = waiter->since, accounted = accounted_until(off_cpu, waiter);
	if (!since || time <= since || waiter->thread->exited || off_cpu->is_paused)
		return NULL;
	waiter->since = time;
	if (time <= context->start_time)
		return NULL;
	uint64_t length = time <= accounted ? 1 : time - (since > accounted ? since : accounted);
	waiter->accounted = accounted + length;
	if (!waiter->stack)
		TRY(resolve_unseen(context, waiter));
	off_cpu->sink.counted++;
	struct sample_key key = {.event = off_cpu->options.event,
				 .task = waiter->task,
				 .stack = waiter->stack,
				 .cpu = waiter->cpu};
	TRY(label_wait(off_cpu, waiter, &key.labels));
	return aggregator_sample(context->aggregator, key, time - length, length);
}

/* Ends the blocked part of a wait, and begins its runnable part. */
static struct error *wake(struct off_cpu *off_cpu, struct waiter *waiter, const char *waker,
			  uint64_t time)
{
	waiter->waker = waker;
	TRY(count_until(off_cpu, waiter, time > waiter->since ? time : waiter->since + 1));
	waiter->state = WAIT_RUNNABLE;
	return NULL;
}

static struct error *take_wakeup(struct off_cpu *off_cpu, const struct record *record)
{
	const struct sink_context *context = &off_cpu->sink.context;
	int32_t tid = wakers_local_tid(&off_cpu->wakers, record->wakeup.global_tid);
	struct thread *thread = table_find(&context->processes->threads, &tid);
	if (!thread)
		return NULL;
	struct waiter *waiter = waiter_of(off_cpu, thread);
	TRY_ALLOC(waiter);
	/* Older kernels deliver a wake-up twice: to the waker's event and to this thread's. */
	if (!waiter->is_target || waiter->is_tentative || record->time < waiter->blind_until ||
	    (waiter->since && waiter->state == WAIT_RUNNABLE))
		return NULL;
	const char *waker = wakers_name(&off_cpu->wakers, context, record);
	TRY_ALLOC(waker);
	if (waiter->since)
		return wake(off_cpu, waiter, waker, record->time);
	waiter->early_waker = waker;
	waiter->early_wakeup = record->time;
	return NULL;
}

static struct error *end_wait(struct off_cpu *off_cpu, struct waiter *waiter, uint64_t time)
{
	const char *exit_waker = exit_wakers_end(&off_cpu->exit_wakers, waiter->key, time);
	if (time < waiter->blind_until)
		return NULL;
	const char *early_waker = TAKE(waiter->early_waker);
	if (early_waker && waiter->since && waiter->state != WAIT_RUNNABLE &&
	    time < waiter->early_wakeup + LONGEST_EARLY_WOKEN_WAIT)
		TRY(wake(off_cpu, waiter, early_waker, waiter->since));
	/* Nothing shows when in its exit the task woke this one, so there is no runnable part. */
	if (waiter->since && waiter->state == WAIT_SLEEPING)
		waiter->waker = exit_waker;
	TRY(count_until(off_cpu, waiter, time));
	waiter->since = 0;
	/* Events on whole CPUs are enabled only at the start, and may miss its next switch. */
	if (waiter->is_target && time < off_cpu->sink.context.start_time) {
		open_wait(waiter, time);
		waiter->is_tentative = true;
	}
	return NULL;
}

/* Counts what each open wait has come to so far, so that each second has its own part. */
static struct error *flush(struct sink *sink, uint64_t time)
{
	struct off_cpu *off_cpu = (struct off_cpu *)sink;
	TRY(match_threads(off_cpu));
	wakers_forget(&off_cpu->wakers, sink->context.processes);
	for (size_t i = 0; i < off_cpu->waiters.count; i++) {
		struct waiter *waiter = table_at(&off_cpu->waiters, i);
		if (!waiter->is_tentative)
			TRY(count_until(off_cpu, waiter, time));
	}
	return NULL;
}

static bool is_followed(const struct off_cpu *off_cpu, const struct waiter *waiter)
{
	return waiter->thread->process && waiter->thread->process->pid > 0 &&
	       !waiter->thread->exited && (waiter->is_target || off_cpu->options.follows_tasks);
}

/* From `time` on its records are whole again, so the first of them shows whether it was waiting. */
static void follow_from(struct waiter *waiter, struct thread_state state, uint64_t time)
{
	open_wait(waiter, time);
	waiter->is_tentative = !state.is_alive || !state.is_asleep;
	waiter->blind_until = time;
}

static void pick_up(struct waiter *waiter, struct thread_state state, uint64_t time)
{
	follow_from(waiter, state, time);
	count_switches_from(waiter, state);
}

/* Switches onto a CPU are still recorded in a pause, so a wait that is open has lasted. */
static struct error *resume(struct off_cpu *off_cpu, uint64_t time)
{
	TRY(match_threads(off_cpu));
	off_cpu->is_paused = false;
	for (size_t i = 0; i < off_cpu->waiters.count; i++) {
		struct waiter *waiter = table_at(&off_cpu->waiters, i);
		waiter->accounted = time;
		if (waiter->since && !waiter->is_tentative)
			waiter->since = waiter->since > time ? waiter->since : time;
		else if (is_followed(off_cpu, waiter))
			pick_up(waiter, read_state(waiter), time);
	}
	return NULL;
}

static void look_ahead(const struct off_cpu *off_cpu, uint64_t now)
{
	const struct table *waiters = &off_cpu->waiters;
	for (size_t i = 0; i < waiters->count; i++) {
		struct waiter *waiter = table_at(waiters, i);
		waiter->switches_ahead = 0;
		waiter->exits_ahead = false;
	}
	/* A gap in the attach can come before the counts of the threads that were found blocked. */
	vector_for_each(record, &off_cpu->sink.context.ahead->all) {
		bool has_count = record->type == RECORD_LEAVING && record->leaving.switches;
		struct waiter *waiter =
			has_count && record->time > now ? table_find(waiters, &record->tid) : NULL;
		if (waiter)
			take_found_count(waiter, record);
	}
	vector_for_each(record, &off_cpu->sink.context.ahead->all) {
		struct waiter *waiter =
			record->time > now ? table_find(waiters, &record->tid) : NULL;
		if (!waiter)
			continue;
		waiter->exits_ahead |= record->type == RECORD_EXIT;
		waiter->switches_ahead += record->type == RECORD_SAMPLE &&
					  record->event == off_cpu->options.event &&
					  record->time > waiter->switches_since;
	}
}

/* The kernel's own count of a thread's switches shows whether we have missed any since then. */
static bool has_missed_no_switch(const struct waiter *waiter, struct thread_state state)
{
	return state.is_alive && state.is_asleep && waiter->switches_since &&
	       state.switches == waiter->switches + waiter->switches_ahead;
}

/* A thread that was not touched by the gap waits on. Of the others, nothing is known within it. */
static struct error *check_gap(struct off_cpu *off_cpu, uint64_t now)
{
	uint64_t began = monotonic_now();
	TRY(match_threads(off_cpu));
	look_ahead(off_cpu, now);
	for (size_t i = 0; i < off_cpu->waiters.count; i++) {
		struct waiter *waiter = table_at(&off_cpu->waiters, i);
		if (!is_followed(off_cpu, waiter))
			continue;
		struct thread_state state = read_state(waiter);
		bool is_in_step = has_missed_no_switch(waiter, state);
		bool covers_gap = waiter->switches_since <= off_cpu->gap_start ||
				  waiter->switches_since == waiter->found;
		if (is_in_step ? covers_gap : !state.is_alive && waiter->exits_ahead)
			continue;
		if (!waiter->is_tentative)
			TRY(count_until(off_cpu, waiter, off_cpu->gap_start));
		uint64_t end = off_cpu->gap_end > now ? off_cpu->gap_end : now;
		/* /proc is ahead of the records, so a new count would never be old enough to use.
		 */
		if (is_in_step)
			follow_from(waiter, state, end);
		else
			pick_up(waiter, state, end);
	}
	off_cpu->is_gap_checked = true;
	off_cpu->next_check = now + CHECK_REST_FACTOR * (monotonic_now() - began);
	return NULL;
}

static void note_gap(struct off_cpu *off_cpu, uint64_t start, uint64_t end)
{
	if (off_cpu->is_gap_checked || !off_cpu->gap_end)
		off_cpu->gap_start = start;
	off_cpu->gap_end = end > off_cpu->gap_end ? end : off_cpu->gap_end;
	off_cpu->is_gap_checked = false;
}

static void note_birth(const struct off_cpu *off_cpu, struct waiter *waiter, uint64_t time)
{
	waiter->accounted = waiter->switches_since = time;
	if (time < off_cpu->gap_end && is_followed(off_cpu, waiter))
		pick_up(waiter, read_state(waiter), off_cpu->gap_end);
	else if (time < off_cpu->gap_end)
		waiter->blind_until = off_cpu->gap_end;
}

/* sched_switch comes before the sample of a switch, and PERF_RECORD_SWITCH after it. */
static struct error *note_state(struct off_cpu *off_cpu, struct waiter *waiter,
				const struct record *record)
{
	if (record->leaving.switches)
		take_found_count(waiter, record);
	if (record->type == RECORD_LEAVING)
		waiter->next_state = record->leaving.state;
	else if (waiter->state == WAIT_UNKNOWN && waiter->stack)
		waiter->state = record->leaving.state;
	return wakers_note_tid(&off_cpu->wakers, record->leaving.global_tid, record->tid);
}

static struct error *take_of_thread(struct off_cpu *off_cpu, const struct record *record)
{
	struct thread *thread = table_find(&off_cpu->sink.context.processes->threads, &record->tid);
	if (!thread)
		return NULL;
	struct waiter *waiter = waiter_of(off_cpu, thread);
	TRY_ALLOC(waiter);
	if (record->type == RECORD_RESUME)
		return end_wait(off_cpu, waiter, record->time);
	if (record->type == RECORD_FORK)
		note_birth(off_cpu, waiter, record->time);
	else if (record->type == RECORD_LEAVING || record->type == RECORD_SUSPEND)
		return note_state(off_cpu, waiter, record);
	else if (record->sample.is_off_cpu)
		return begin_wait(off_cpu, waiter, record);
	else
		note_sample(off_cpu, waiter, record);
	return NULL;
}

static struct error *take(struct sink *sink, const struct record *record, struct thread *thread)
{
	(void)thread;
	struct off_cpu *off_cpu = (struct off_cpu *)sink;
	uint64_t time = record->time;
	switch (record->type) {
	case RECORD_SAMPLE:
	case RECORD_RESUME:
	case RECORD_FORK:
	case RECORD_LEAVING:
	case RECORD_SUSPEND:
		TRY(take_of_thread(off_cpu, record));
		break;
	case RECORD_WAKEUP:
		TRY(take_wakeup(off_cpu, record));
		break;
	case RECORD_EXIT:
		exit_wakers_note_exit(&off_cpu->exit_wakers, sink->context.processes, record);
		break;
	case RECORD_GAP:
		note_gap(off_cpu, time, record->gap_end);
		break;
	case RECORD_LOSS:
		if (record->loss.cause == LOSS_OVERFLOW &&
		    time > off_cpu->gap_end + LOSS_REPORT_DELAY)
			note_gap(off_cpu, time, time);
		break;
	case RECORD_SAMPLING_PAUSED:
		TRY(flush(sink, time));
		off_cpu->is_paused = true;
		break;
	case RECORD_SAMPLING_RESUMED:
		TRY(resume(off_cpu, time));
		break;
	default:
		break;
	}
	bool is_check_due =
		off_cpu->gap_end && !off_cpu->is_gap_checked && time >= off_cpu->next_check;
	return is_check_due ? check_gap(off_cpu, time) : NULL;
}

/* A thread that is asleep gives no new sample, so the stack that it waits in must be kept. */
static struct error *carry_over(struct sink *sink, struct compaction *compaction)
{
	struct off_cpu *off_cpu = (struct off_cpu *)sink;
	TRY(match_threads(off_cpu));
	TRY(exit_wakers_carry_over(&off_cpu->exit_wakers, sink->context.strings));
	for (size_t i = 0; i < off_cpu->waiters.count; i++) {
		struct waiter *waiter = table_at(&off_cpu->waiters, i);
		struct thread *thread = waiter->thread;
		TRY(pool_adopt(sink->context.strings, &waiter->waker));
		TRY(pool_adopt(sink->context.strings, &waiter->early_waker));
		if (thread->exited)
			waiter->since = 0;
		if (!waiter->since)
			continue;
		TRY(compaction_move_stack(compaction, thread->process->pid, waiter->since,
					  &waiter->stack));
		TRY(tasks_find(sink->context.tasks, thread, thread->cgroup));
		waiter->task = thread->task;
	}
	return NULL;
}

static void deinit(struct sink *sink)
{
	table_deinit(&((struct off_cpu *)sink)->waiters);
	wakers_deinit(&((struct off_cpu *)sink)->wakers);
	exit_wakers_deinit(&((struct off_cpu *)sink)->exit_wakers);
}

struct error *off_cpu_add_sink(struct sinks *sinks, const struct off_cpu_options *options)
{
	static const struct sink_ops ops = {.take = take,
					    .flush = flush,
					    .carry_over = carry_over,
					    .finish = flush,
					    .deinit = deinit};
	struct off_cpu *off_cpu = sinks_add(sinks, &ops, sizeof(*off_cpu));
	TRY_ALLOC(off_cpu);
	off_cpu->options = *options;
	off_cpu->waiters = TABLE_OF(struct waiter);
	exit_wakers_init(&off_cpu->exit_wakers);
	wakers_init(&off_cpu->wakers, options->in_pid_namespace);
	return NULL;
}
