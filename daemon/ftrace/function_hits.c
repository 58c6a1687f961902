#include "daemon/ftrace/function_hits.h"

enum {
	FEWEST_TO_PRUNE = 256
};

/* A task runs kernel functions for a moment after it has left /proc. */
#define EXIT_GRACE SECOND

struct traced_thread {
	int32_t key, pid;
	uint64_t last_seen;
	struct table last_entries;
};

struct wanted_name {
	uint64_t key;
	bool is_traceable;
};

static uint64_t hash_name(const char *name, const char *module)
{
	return hash_bytes(module ? hash_bytes(0, module, strlen(module)) : 0, name, strlen(name));
}

static bool is_wanted(void *names, const char *name, const char *module)
{
	struct wanted_name *wanted = table_find(names, &(uint64_t){hash_name(name, module)});
	if (wanted)
		wanted->is_traceable = true;
	return wanted;
}

static struct error *set_filter(struct function_hits *hits, struct plan *plan, size_t *count)
{
	struct table names DEINIT(table_deinit) = TABLE_OF(struct wanted_name);
	vector_for_each(each, &plan->kernel_names)
		TRY_ALLOC(table_upsert(&names, &(uint64_t){hash_name(each->name, each->module)},
				       NULL));
	TRY(ftrace_filter(&hits->instance, is_wanted, &names, count));
	vector_for_each(probe, &plan->probes)
		probe->is_refused |= probe->row.in_kernel;
	vector_for_each(each, &plan->kernel_names) {
		const struct wanted_name *wanted =
			table_find(&names, &(uint64_t){hash_name(each->name, each->module)});
		const struct site *site =
			table_find(&plan->sites, &(struct site_key){each->location, -1, false});
		if (site && wanted->is_traceable)
			plan_probe(plan, site->function)->is_refused = false;
	}
	return NULL;
}

struct error *function_hits_open(struct function_hits *hits, struct plan *plan,
				 const struct target *target, size_t buffer_bytes,
				 const struct message_sink *messages)
{
	struct progress progress DEINIT(progress_clear) = progress_start(messages);
	size_t count;
	hits->threads = TABLE_OF(struct traced_thread);
	progress_show(&progress, "setting up ftrace: finding %s functions...",
		      group_digits(plan->kernel_functions).text);
	TRY(ftrace_instance_open(&hits->instance, buffer_bytes));
	TRY(set_filter(hits, plan, &count));
	if (!count)
		return NULL;
	progress_show(&progress, "setting up ftrace: patching %s functions...",
		      group_digits(count).text);
	TRY(ftrace_follow(&hits->instance, target));
	TRY(ftrace_set(&hits->instance, "current_tracer", "function"));
	TRY(ftrace_buffers_open(&hits->buffers, &hits->instance));
	hits->plan = plan;
	if (target->options->argv && !target_is_whole_cpus(target->options))
		hits->command = target->command.pid;
	struct error *no_code CLEANUP(error_free) = tail_calls_open(&hits->tail_calls, plan);
	return no_code ? plan_note(
				 plan,
				 "tail calls are credited to the caller of the function that jumps, as the kernel's code is hidden: %s",
				 no_code->message)
		       : NULL;
}

void function_hits_start(struct function_hits *hits)
{
	if (hits->plan)
		hits->failure = ftrace_set(&hits->instance, "tracing_on", "1");
}

struct error *function_hits_mark(struct function_hits *hits, bool is_last)
{
	hits->until = is_last ? UINT64_MAX : monotonic_now();
	return hits->plan && is_last ? ftrace_set(&hits->instance, "tracing_on", "0") : NULL;
}

static struct error *find_thread(struct function_hits *hits, int32_t tid, uint64_t time,
				 struct traced_thread **thread)
{
	bool is_new;
	TRY_ALLOC(*thread = table_upsert(&hits->threads, &tid, &is_new));
	(*thread)->last_seen = time;
	if (!is_new)
		return NULL;
	int pid = tid > 0 ? proc_process_of(tid) : 0;
	(*thread)->pid = pid || tid < 0 ? pid : tid;
	(*thread)->last_entries = TABLE_OF(struct last_entry);
	return NULL;
}

static void prune_threads(struct function_hits *hits)
{
	if (hits->threads.count < hits->threads_to_prune_at + FEWEST_TO_PRUNE)
		return;
	uint64_t now = monotonic_now();
	for (size_t i = hits->threads.count; i--;) {
		struct traced_thread *thread = table_at(&hits->threads, i);
		int32_t tid = thread->key;
		if (tid > 0 && thread->last_seen + EXIT_GRACE < now && !proc_process_of(tid)) {
			table_deinit(&thread->last_entries);
			table_remove(&hits->threads, &tid);
		}
	}
	hits->threads_to_prune_at = 2 * (size_t)hits->threads.count;
}

/* An event has only a thread id, and /proc no longer has the process of a short-lived thread. */
static struct error *read_sideband(struct function_hits *hits, const struct record_batch *records)
{
	vector_for_each(record, &records->all) {
		if (record->type == RECORD_EXEC && hits->command && record->pid == hits->command &&
		    (!hits->since || record->time < hits->since))
			hits->since = record->time;
		bool has_ids = record->type == RECORD_FORK || record->type == RECORD_FOUND_THREAD;
		if (!has_ids || record->tid <= 0)
			continue;
		struct traced_thread *thread;
		TRY(find_thread(hits, record->tid, record->time, &thread));
		thread->pid = record->pid;
	}
	if (hits->since)
		hits->command = 0;
	return NULL;
}

struct reading {
	struct function_hits *hits;
	int64_t clock_offset;
	struct record_batch *records;
};

static struct error *add_hit(void *context, const struct ftrace_event *event)
{
	const struct reading *reading = context;
	struct function_hits *hits = reading->hits;
	uint64_t time = event->time + (uint64_t)reading->clock_offset;
	const struct site *site = kernel_entry_near(hits->plan, event->words[0]);
	/* As with perf's enable_on_exec, a command counts from its exec. */
	if (event->type != FTRACE_FUNCTION || !site ||
	    (hits->command && event->tid == hits->command) || time < hits->since)
		return NULL;
	struct traced_thread *thread;
	TRY(find_thread(hits, event->tid ? event->tid : -1 - event->cpu, time, &thread));
	struct record record = {.type = RECORD_HIT,
				.event = HIT_KERNEL_ENTRY,
				.time = time,
				.cpu = event->cpu,
				.pid = thread->pid,
				.tid = event->tid,
				.hit = {.address = site->key.location,
					.return_address = event->words[1],
					.site = table_index(&hits->plan->sites, site) + 1}};
	TRY(tail_calls_find(
		&hits->tail_calls, &thread->last_entries,
		(struct last_entry){{event->words[1], event->interrupt}, site->key.location},
		&record.hit.jumper));
	return record_batch_add(reading->records, record, NULL);
}

struct error *function_hits_read(struct function_hits *hits, int64_t clock_offset,
				 struct record_batch *records)
{
	if (!hits->plan)
		return NULL;
	TRY(TAKE(hits->failure));
	TRY(read_sideband(hits, records));
	uint64_t until = hits->until - (hits->until == UINT64_MAX ? 0 : (uint64_t)clock_offset);
	TRY(ftrace_buffers_read(&hits->buffers, until, add_hit,
				&(struct reading){hits, clock_offset, records}, records));
	prune_threads(hits);
	if (hits->until != UINT64_MAX)
		return NULL;
	/* With tracing_on at 0, every function would still call the tracer while names are saved.
	 */
	ftrace_buffers_close(&hits->buffers);
	error_free(ftrace_set(&hits->instance, "current_tracer", "nop"));
	return NULL;
}

void function_hits_close(struct function_hits *hits)
{
	ftrace_buffers_close(&hits->buffers);
	ftrace_instance_close(&hits->instance);
	tail_calls_close(&hits->tail_calls);
	for (size_t i = 0; i < hits->threads.count; i++)
		table_deinit(&((struct traced_thread *)table_at(&hits->threads, i))->last_entries);
	table_deinit(&hits->threads);
	error_free(TAKE(hits->failure));
}
