#include "daemon/stacks/off_cpu.h"

#include "lib/base/file.h"

/* A LOST record that comes this soon after a known gap is that gap's own report. */
#define LOSS_REPORT_DELAY (100 * MILLISECOND)
/* Under a lasting overload, reading /proc takes at most a tenth of the time. */
enum {
	CHECK_REST_FACTOR = 10
};

struct thread_state {
	bool is_alive, is_asleep;
	uint64_t switches, time;
};

static uint64_t number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);
	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

static struct thread_state read_state(const struct thread *thread)
{
	static const char label[] = "\nState:\t";
	struct text status DEINIT(text_deinit) = {0};
	struct path path =
		path_format("/proc/%d/task/%d/status", thread->process->pid, thread->key);
	error_free(read_file(path.text, &status));
	const char *text = text_string(&status), *state = strstr(text, label);
	state = state ? state + strlen(label) : "X";
	return (struct thread_state){.is_alive = !strchr("ZX", *state),
				     .is_asleep = *state != 'R',
				     .switches =
					     number_after(text, "\nvoluntary_ctxt_switches:") +
					     number_after(text, "\nnonvoluntary_ctxt_switches:"),
				     .time = monotonic_now()};
}

static void count_switches_from(struct thread *thread, struct thread_state state)
{
	thread->wait.switches = state.switches;
	thread->wait.switches_since = state.time;
}

static void open_wait(struct thread *thread, uint64_t time)
{
	thread->wait.since = time;
	thread->wait.stack = 0;
	thread->wait.is_tentative = false;
}

void off_cpu_begin_unseen(struct thread *thread, uint64_t time)
{
	open_wait(thread, time);
	count_switches_from(thread, read_state(thread));
}

void off_cpu_begin(struct off_cpu *off_cpu, struct thread *thread, const struct record *record,
		   uint32_t stack)
{
	if (!thread->wait.switches_since)
		count_switches_from(thread, read_state(thread));
	thread->wait.switches += record->time > thread->wait.switches_since;
	thread->wait.is_target = true;
	if (record->time < thread->wait.blind_until || off_cpu->is_paused)
		return;
	open_wait(thread, record->time);
	thread->wait.task = thread->task;
	thread->wait.stack = stack;
	thread->wait.cpu = record->cpu;
}

static uint64_t accounted_until(const struct off_cpu *off_cpu, const struct thread *thread)
{
	return thread->wait.accounted ? thread->wait.accounted : off_cpu->start_time;
}

void off_cpu_note_sample(const struct off_cpu *off_cpu, struct thread *thread,
			 const struct record *record)
{
	bool is_clock = record->event + 1 == off_cpu->options.clock_event;
	uint64_t period =
		record->sample.period ? record->sample.period : off_cpu->options.clock_period;
	if (is_clock)
		thread->wait.accounted = accounted_until(off_cpu, thread) + period;
	/* It is running. Other events can fire inside the switch, where interrupts are off. */
	if ((is_clock || record->sample.mode == MODE_USER) &&
	    record->time >= thread->wait.blind_until)
		thread->wait.since = 0;
}

/*
 * The clock runs on into a context switch, past the record that begins the wait, and starts again
 * before the record that ends it. That overlap is running time, so it is taken off the waits.
 */
static struct error *count_until(struct off_cpu *off_cpu, struct thread *thread, uint64_t time)
{
	uint64_t since = thread->wait.since, accounted = accounted_until(off_cpu, thread);
	if (!since || time <= since || thread->exited || off_cpu->is_paused)
		return NULL;
	thread->wait.since = time;
	if (time <= accounted)
		return NULL;
	uint64_t length = time - (since > accounted ? since : accounted);
	thread->wait.accounted = accounted + length;
	if (!thread->wait.stack)
		TRY(off_cpu->resolve_unseen(off_cpu->context, thread));
	off_cpu->counted++;
	struct record part = {
		.event = off_cpu->event, .cpu = thread->wait.cpu, .sample.period = length};
	return aggregator_sample(off_cpu->aggregator, &part, thread->wait.task, thread->wait.stack);
}

static struct error *end_wait(struct off_cpu *off_cpu, struct thread *thread, uint64_t time)
{
	if (!thread || time < thread->wait.blind_until)
		return NULL;
	TRY(count_until(off_cpu, thread, time));
	thread->wait.since = 0;
	return NULL;
}

struct error *off_cpu_settle(struct off_cpu *off_cpu, uint64_t time)
{
	for (size_t i = 0; i < off_cpu->processes->threads.count; i++) {
		struct thread *thread = table_at(&off_cpu->processes->threads, i);
		if (!thread->wait.is_tentative)
			TRY(count_until(off_cpu, thread, time));
	}
	return NULL;
}

static bool is_followed(const struct off_cpu *off_cpu, const struct thread *thread)
{
	return thread->process && thread->process->pid > 0 && !thread->exited &&
	       (thread->wait.is_target || off_cpu->options.follows_tasks);
}

/* From `time` on its records are whole again, so the first of them shows whether it was waiting. */
static void follow_from(struct thread *thread, struct thread_state state, uint64_t time)
{
	open_wait(thread, time);
	thread->wait.is_tentative = !state.is_alive || !state.is_asleep;
	thread->wait.blind_until = time;
}

static void pick_up(struct thread *thread, struct thread_state state, uint64_t time)
{
	follow_from(thread, state, time);
	count_switches_from(thread, state);
}

/* Switches onto a CPU are still recorded in a pause, so a wait that is open has lasted. */
static void resume(struct off_cpu *off_cpu, uint64_t time)
{
	off_cpu->is_paused = false;
	for (size_t i = 0; i < off_cpu->processes->threads.count; i++) {
		struct thread *thread = table_at(&off_cpu->processes->threads, i);
		thread->wait.accounted = time;
		if (thread->wait.since && !thread->wait.is_tentative)
			thread->wait.since = thread->wait.since > time ? thread->wait.since : time;
		else if (is_followed(off_cpu, thread))
			pick_up(thread, read_state(thread), time);
	}
}

static void look_ahead(const struct off_cpu *off_cpu, uint64_t now)
{
	struct table *threads = &off_cpu->processes->threads;
	for (size_t i = 0; i < threads->count; i++) {
		struct thread *thread = table_at(threads, i);
		thread->wait.switches_ahead = 0;
		thread->wait.exits_ahead = false;
	}
	vector_for_each(record, &off_cpu->ahead->all) {
		struct thread *thread =
			record->time > now ? table_find(threads, &record->tid) : NULL;
		if (!thread)
			continue;
		thread->wait.exits_ahead |= record->type == RECORD_EXIT;
		thread->wait.switches_ahead += record->type == RECORD_SAMPLE &&
					       record->event == off_cpu->event &&
					       record->time > thread->wait.switches_since;
	}
}

/* The kernel's own count of a thread's switches shows whether we have missed any since then. */
static bool has_missed_no_switch(const struct thread *thread, struct thread_state state)
{
	return state.is_alive && state.is_asleep && thread->wait.switches_since &&
	       state.switches == thread->wait.switches + thread->wait.switches_ahead;
}

/* A thread that was not touched by the gap waits on. Of the others, nothing is known within it. */
static struct error *check_gap(struct off_cpu *off_cpu, uint64_t now)
{
	uint64_t began = monotonic_now();
	look_ahead(off_cpu, now);
	for (size_t i = 0; i < off_cpu->processes->threads.count; i++) {
		struct thread *thread = table_at(&off_cpu->processes->threads, i);
		if (!is_followed(off_cpu, thread))
			continue;
		struct thread_state state = read_state(thread);
		bool is_in_step = has_missed_no_switch(thread, state);
		uint64_t counted_from = thread->wait.switches_since;
		if (is_in_step ? counted_from <= off_cpu->gap_start
			       : !state.is_alive && thread->wait.exits_ahead)
			continue;
		if (!thread->wait.is_tentative)
			TRY(count_until(off_cpu, thread, off_cpu->gap_start));
		uint64_t end = off_cpu->gap_end > now ? off_cpu->gap_end : now;
		/* /proc is ahead of the records, so a new count would never be old enough to use.
		 */
		if (is_in_step)
			follow_from(thread, state, end);
		else
			pick_up(thread, state, end);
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

static void note_birth(const struct off_cpu *off_cpu, struct thread *thread, uint64_t time)
{
	thread->wait.accounted = thread->wait.switches_since = time;
	if (time < off_cpu->gap_end && is_followed(off_cpu, thread))
		pick_up(thread, read_state(thread), off_cpu->gap_end);
	else if (time < off_cpu->gap_end)
		thread->wait.blind_until = off_cpu->gap_end;
}

struct error *off_cpu_follow(struct off_cpu *off_cpu, const struct record *record)
{
	uint64_t time = record->time;
	struct thread *thread = record->type == RECORD_RESUME || record->type == RECORD_FORK
					? table_find(&off_cpu->processes->threads, &record->tid)
					: NULL;
	if (record->type == RECORD_RESUME) {
		TRY(end_wait(off_cpu, thread, time));
	} else if (record->type == RECORD_FORK && thread) {
		note_birth(off_cpu, thread, time);
	} else if (record->type == RECORD_GAP) {
		note_gap(off_cpu, time, record->gap_end);
	} else if (record->type == RECORD_LOSS && record->loss.cause == LOSS_OVERFLOW &&
		   time > off_cpu->gap_end + LOSS_REPORT_DELAY) {
		note_gap(off_cpu, time, time);
	} else if (record->type == RECORD_SAMPLING_PAUSED) {
		TRY(off_cpu_settle(off_cpu, time));
		off_cpu->is_paused = true;
	} else if (record->type == RECORD_SAMPLING_RESUMED) {
		resume(off_cpu, time);
	}
	return off_cpu->gap_end && !off_cpu->is_gap_checked && time >= off_cpu->next_check
		       ? check_gap(off_cpu, time)
		       : NULL;
}
