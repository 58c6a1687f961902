#include "daemon/pipeline/pipeline.h"

#include <linux/perf_event.h>
#include <malloc.h>

#include "daemon/pipeline/compaction.h"
#include "daemon/pipeline/order.h"
#include "daemon/stacks/unwinder.h"
#include "daemon/target/cgroups.h"
#include "daemon/target/proc.h"
#include "lib/base/clock.h"
#include "lib/base/work_queue.h"

/* Rows that may wait for the writer before the pipeline does; about 20 MB. */
enum {
	MAX_WAITING_ROWS = 400000,
	MAX_BATCH_SAMPLES = 100000
};
#define EXIT_LINGER (1 * SECOND)
#define UNMAPPED_FILE_LINGER (5 * SECOND)
/* A renewal reads symbols and stores rows again, so only this many times the growth hurries it. */
#define COMPACTION_REST (60 * SECOND)
enum {
	URGENT_GROWTH_FACTOR = 4
};

struct pipeline {
	struct pipeline_options options;
	struct pool strings;
	struct order order;
	struct processes processes;
	struct kernel_space kernel;
	struct images images;
	struct cgroups cgroups;
	struct aggregator aggregator;
	struct jit jit;
	struct frame_resolver resolver;
	struct unwinder unwinder;
	struct off_cpu off_cpu;
	struct calls calls;
	uint32_t tasks;
	uint64_t now; /* the time up to which records have been applied */
	uint64_t samples, published_samples;
	uint64_t compacted;
	struct table_bytes when_compacted;
	bool is_paused, has_noted_pause;
	struct row_batch unsent;
	struct batch_writer *writer; /* the writer thread's, as is options.writer */
	struct work_queue *to_writer;
};

static struct error *write_batch(void *context, void *message)
{
	struct pipeline *pipeline = context;
	struct pipeline_options *options = &pipeline->options;
	struct row_batch *batch = message;
	struct error *error = pipeline->writer ? batch_writer_write(pipeline->writer, batch) : NULL;
	if (options->watcher)
		error = options->watcher(options->watcher_context, batch, error, &options->writer);
	bool has_store = options->writer.symbolizer.store != NULL;
	if (batch->sequel == BATCH_COMPACTS || !has_store)
		batch_writer_destroy(TAKE(pipeline->writer));
	if (error || batch->sequel != BATCH_COMPACTS)
		return error;
	malloc_trim(0);
	return has_store ? batch_writer_create(&options->writer, &pipeline->writer) : NULL;
}

static void dispose_batch(void *batch)
{
	row_batch_deinit(batch);
	free(batch);
}

static struct error *resolve_unseen_wait(void *context, struct thread *thread);

struct error *pipeline_create(const struct pipeline_options *options, struct pipeline **result)
{
	struct pipeline *pipeline CLEANUP(pipeline_destroy) = calloc(1, sizeof(*pipeline));
	TRY_ALLOC(pipeline);
	pipeline->options = *options;
	processes_init(&pipeline->processes, &pipeline->strings);
	images_init(&pipeline->images, &pipeline->strings);
	cgroups_init(&pipeline->cgroups, &pipeline->strings);
	pipeline->images.offline = options->writer.symbolizer.offline;
	pipeline->cgroups.is_offline = !options->is_live;
	aggregator_init(&pipeline->aggregator);
	pipeline->off_cpu = (struct off_cpu){.options = options->off_cpu,
					     .aggregator = &pipeline->aggregator,
					     .processes = &pipeline->processes,
					     .ahead = &pipeline->order.waiting,
					     .resolve_unseen = resolve_unseen_wait,
					     .context = pipeline,
					     .event = options->off_cpu_event - 1,
					     .start_time = options->start_time};
	jit_init(&pipeline->jit, &pipeline->images);
	pipeline->images.keeps_unwind_data = options->unwinds;
	pipeline->images.keeps_sources = options->compaction_bytes != 0;
	pipeline->compacted = options->start_time;
	pipeline->resolver = (struct frame_resolver){&pipeline->images, &pipeline->kernel,
						     &pipeline->aggregator, &pipeline->jit, 0};
	pipeline->unwinder = (struct unwinder){
		.resolver = &pipeline->resolver,
		.trusts_only_unwind_data = options->trusts_only_unwind_data,
		.chain_limit = options->chain_limit ? options->chain_limit : PERF_MAX_STACK_DEPTH};
	calls_init(&pipeline->calls, &options->calls, options->start_time, &pipeline->unwinder);
	TRY(images_get(&pipeline->images, IMAGE_KERNEL, MODE_KERNEL, "kernel", NULL,
		       &pipeline->resolver.kernel_image));
	if (options->writer.symbolizer.store)
		TRY(batch_writer_create(&options->writer, &pipeline->writer));
	struct queue_worker worker = {"oplite-write", write_batch, dispose_batch, pipeline,
				      MAX_WAITING_ROWS};
	TRY(work_queue_open(&worker, &pipeline->to_writer));
	*result = TAKE(pipeline);
	return NULL;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	error_free(work_queue_close(pipeline->to_writer));
	batch_writer_destroy(pipeline->writer);
	calls_deinit(&pipeline->calls);
	unwinder_deinit(&pipeline->unwinder);
	jit_deinit(&pipeline->jit);
	aggregator_deinit(&pipeline->aggregator);
	cgroups_deinit(&pipeline->cgroups);
	images_deinit(&pipeline->images);
	kernel_space_deinit(&pipeline->kernel);
	processes_deinit(&pipeline->processes);
	order_deinit(&pipeline->order);
	pool_deinit(&pipeline->strings);
	row_batch_deinit(&pipeline->unsent);
	free(pipeline);
}

static struct error *send(struct pipeline *pipeline, struct row_batch *content)
{
	struct row_batch *batch = malloc(sizeof(*batch));
	TRY_ALLOC(batch);
	*batch = *content;
	*content = (struct row_batch){.slice = batch->slice};
	size_t rows = 1 + batch->samples.count + batch->frames.count + batch->stacks.count +
		      batch->calls.timings.count + batch->calls.buckets.count;
	return work_queue_send(pipeline->to_writer, batch, rows);
}

/* Ahead of their samples, so that the writer reads each file and module while it lasts. */
static struct error *send_new_images(struct pipeline *pipeline)
{
	struct row_batch *pending = &pipeline->aggregator.batch;
	if (!pending->images.count)
		return NULL;
	struct row_batch early DEINIT(row_batch_deinit) = {.images = pending->images,
							   .slice = pending->slice};
	memset(&pending->images, 0, sizeof(pending->images));
	return send(pipeline, &early);
}

static struct error *send_counts(struct pipeline *pipeline, uint64_t elapsed)
{
	TRY(aggregator_close_batch(&pipeline->aggregator));
	pipeline->aggregator.batch.elapsed = elapsed;
	return send(pipeline, &pipeline->aggregator.batch);
}

static void mark_mapped(void *context, uint32_t number)
{
	struct pipeline *pipeline = context;
	struct live_image *image = number ? images_at(&pipeline->images, number) : NULL;
	if (image && image->last_mapped < pipeline->now)
		image->last_mapped = pipeline->now;
}

static struct error *forget_the_past(struct pipeline *pipeline)
{
	uint64_t now = pipeline->now;
	if (now <= UNMAPPED_FILE_LINGER)
		return NULL;
	processes_forget_exited(&pipeline->processes, now - EXIT_LINGER);
	processes_for_each_image(&pipeline->processes, mark_mapped, pipeline);
	return images_close_unmapped(&pipeline->images, now - UNMAPPED_FILE_LINGER,
				     &pipeline->aggregator.batch);
}

static struct batch_task describe_task(const struct pipeline *pipeline, const struct thread *thread)
{
	const struct process *process = thread->process;
	struct batch_task task = {.pid = process->pid,
				  .tid = thread->key,
				  .name = thread->name ? thread->name : "[unknown]",
				  .app_kind = process->kind,
				  .app = process->executable};
	if (process->pid == 0) {
		bool is_idle = !pipeline->options.in_pid_namespace;
		task.name = task.app = is_idle ? "swapper" : "[outside this pid namespace]";
		task.app_kind = is_idle ? APP_IDLE : APP_UNKNOWN;
	} else if (process->pid < 0) {
		/* The last moments of a process, after it has given up its number. */
		task.name = task.app = "[exited]";
	} else if (!task.app || process->kind == APP_KERNEL_THREAD) {
		task.app = task.name;
	} else if (process->pid == pipeline->options.recorder_pid) {
		task.app_kind = APP_RECORDER;
	}
	return task;
}

static struct error *find_task(struct pipeline *pipeline, struct thread *thread, uint64_t cgroup)
{
	if (thread->task && thread->cgroup == cgroup)
		return NULL;
	struct batch_task task = describe_task(pipeline, thread);
	struct process *process = thread->process;
	if (pipeline->options.is_live && !process->has_asked_inner_pid &&
	    process->kind == APP_PROGRAM) {
		process->inner_pid = proc_inner_pid(process->pid);
		process->has_asked_inner_pid = true;
	}
	task.inner_pid = process->inner_pid;
	TRY(cgroups_path(&pipeline->cgroups, cgroup, task.tid, &task.cgroup));
	TRY(vector_push(&pipeline->aggregator.batch.tasks, task));
	thread->task = ++pipeline->tasks;
	thread->cgroup = cgroup;
	return NULL;
}

static struct error *resolve_unseen_wait(void *context, struct thread *thread)
{
	struct pipeline *pipeline = context;
	uint32_t frame;
	TRY(find_task(pipeline, thread, thread->cgroup));
	thread->wait.task = thread->task;
	TRY(unknown_frame(
		&pipeline->resolver, MODE_KERNEL, "[already waiting]",
		"these waits began before the recording, in a pause or among lost records, "
		"so their stacks are unknown",
		&frame));
	return aggregator_stack(&pipeline->aggregator, frame, &thread->wait.stack);
}

static struct compactable compactable_parts(struct pipeline *pipeline)
{
	return (struct compactable){&pipeline->resolver, &pipeline->processes, &pipeline->cgroups,
				    &pipeline->order};
}

static uint64_t elapsed_at(const struct pipeline *pipeline, uint64_t time)
{
	uint64_t start = pipeline->options.start_time;
	return time > start ? time - start : 1;
}

/* Sends the last batch with the present numbers, and begins anew. */
static struct error *compact_tables(struct pipeline *pipeline, uint64_t elapsed)
{
	TRY(jit_release_frames(&pipeline->jit, &pipeline->aggregator.batch));
	TRY(aggregator_close_batch(&pipeline->aggregator));
	struct row_batch last = pipeline->aggregator.batch;
	pipeline->aggregator.batch = (struct row_batch){.slice = last.slice};
	last.elapsed = elapsed;
	last.sequel = BATCH_COMPACTS;
	last.strings = pipeline->strings;
	pipeline->strings = (struct pool){0};

	struct compactable parts = compactable_parts(pipeline);
	struct error *error = compact(&parts);
	error = error_first(error, send(pipeline, &last));
	/* If it is still ours, so are strings that the writer may be using. */
	pipeline->unsent = last;
	TRY(error);
	vector_free(&pipeline->unwinder.rules);
	pipeline->tasks = 0;
	for (size_t i = 0; i < pipeline->processes.threads.count; i++) {
		struct thread *thread = table_at(&pipeline->processes.threads, i);
		if (!thread->wait.since)
			continue;
		TRY(find_task(pipeline, thread, thread->cgroup));
		thread->wait.task = thread->task;
	}
	pipeline->compacted = pipeline->now;
	pipeline->when_compacted = compactable_bytes(&parts, pipeline->tasks);
	return NULL;
}

static bool is_compaction_due(struct pipeline *pipeline)
{
	struct compactable parts = compactable_parts(pipeline);
	uint64_t limit = pipeline->options.compaction_bytes;
	struct table_bytes now = compactable_bytes(&parts, pipeline->tasks);
	uint64_t code = now.code - pipeline->when_compacted.code;
	uint64_t other = now.other - pipeline->when_compacted.other;
	if (!limit || code + other >= URGENT_GROWTH_FACTOR * limit)
		return limit != 0;
	/* Code is hit again, unlike a task that has ended, and would then be stored again. */
	uint64_t growth = other + (pipeline->options.writer.is_always_on ? code : 0);
	/* A JIT may yet give a name, which could not reach its frame afterwards. */
	return growth >= limit && pipeline->now >= pipeline->compacted + COMPACTION_REST &&
	       !jit_has_unnamed_frames(&pipeline->jit);
}

/* Time never goes back: a record that comes late counts in the slice that is open. */
static struct error *advance_to(struct pipeline *pipeline, uint64_t time)
{
	if (time <= pipeline->now)
		return NULL;
	pipeline->now = time;
	uint64_t start = pipeline->options.start_time;
	uint64_t slice = time > start ? (time - start) / SECOND : 0;
	if (slice == pipeline->aggregator.batch.slice)
		return NULL;
	TRY(off_cpu_settle(&pipeline->off_cpu, start + slice * SECOND));
	TRY(forget_the_past(pipeline));
	if (pipeline->options.calls.plan)
		TRY(calls_flush(&pipeline->calls, &pipeline->processes));
	TRY(jit_name_frames(&pipeline->jit, &pipeline->processes, time,
			    &pipeline->aggregator.batch));
	TRY(is_compaction_due(pipeline) ? compact_tables(pipeline, slice * SECOND)
					: send_counts(pipeline, slice * SECOND));
	pipeline->aggregator.batch.slice = slice;
	return NULL;
}

/* A hung server's threads may never run again, so we would not otherwise hear of them. */
static struct error *apply_found_thread(struct pipeline *pipeline, const struct record *record)
{
	TRY(processes_apply(&pipeline->processes, record));
	uint64_t start = pipeline->options.start_time;
	if (!pipeline->options.counts_earlier_waits || !record->found.is_asleep ||
	    record->time > pipeline->off_cpu.start_time)
		return NULL;
	struct thread *thread = table_find(&pipeline->processes.threads, &record->tid);
	off_cpu_begin_unseen(thread, start);
	return NULL;
}

/* Gives NULL if another of the thread's events has brought the same. */
static struct error *find_thread(struct pipeline *pipeline, const struct record *record,
				 uint32_t origin, struct thread **thread)
{
	TRY(processes_get_thread(&pipeline->processes, record->pid, record->tid, thread));
	bool accepted = true;
	if (origin)
		TRY(thread_accepts_source(
			*thread, (struct sample_source){record->event, origin, record->cpu},
			&accepted));
	*thread = accepted ? *thread : NULL;
	return NULL;
}

static struct error *apply_hit(struct pipeline *pipeline, const struct record *record)
{
	struct thread *thread;
	TRY(find_thread(pipeline, record, record->hit.origin, &thread));
	if (!thread)
		return NULL;
	TRY(find_task(pipeline, thread, record->hit.cgroup));
	return calls_apply_hit(&pipeline->calls, record, thread);
}

static struct error *apply_sample(struct pipeline *pipeline, const struct record *record)
{
	struct thread *thread;
	TRY(find_thread(pipeline, record, record->sample.origin, &thread));
	if (!thread)
		return NULL;
	bool is_off_cpu = record->event + 1 == pipeline->options.off_cpu_event;
	if (is_off_cpu && (record->pid <= 0 || thread->exited || pipeline->is_paused))
		return NULL;
	TRY(find_task(pipeline, thread, record->sample.cgroup));
	uint32_t stack;
	TRY(unwind_sample(&pipeline->unwinder, record, thread->process, &stack));
	if (is_off_cpu) {
		off_cpu_begin(&pipeline->off_cpu, thread, record, stack);
		return NULL;
	}
	off_cpu_note_sample(&pipeline->off_cpu, thread, record);
	struct precise_leaf leaf = pipeline->unwinder.precise_leaf;
	TRY(leaf.frame ? aggregator_skidded_sample(&pipeline->aggregator, record, thread->task,
						   stack, leaf)
		       : aggregator_sample(&pipeline->aggregator, record, thread->task, stack));
	pipeline->samples++;
	return pipeline->aggregator.samples.count + pipeline->aggregator.skidded.count <
			       MAX_BATCH_SAMPLES
		       ? NULL
		       : send_counts(pipeline, 0);
}

static struct error *apply_map(struct pipeline *pipeline, const struct record *record)
{
	const struct mapped_file *map = record->map;
	struct mapping mapping = {map->start, map->start + map->size, map->offset, map->image,
				  anonymous_label(record->text)};
	TRY(pool_adopt(&pipeline->strings, &mapping.label));
	const struct live_image *image =
		map->image ? images_at(&pipeline->images, map->image) : NULL;
	const char *path = image && image->source.kind == IMAGE_FILE ? image->source.path : NULL;
	return processes_add_mapping(&pipeline->processes, record, mapping, path);
}

static struct error *apply_module(struct pipeline *pipeline, const struct record *record)
{
	if (!record->module.layout)
		return NULL;
	uint32_t image;
	TRY(images_get_module(&pipeline->images, record->module.layout, &image));
	/* One that has just come may soon go, and take its entries in kallsyms with it. */
	if (!record->module.from_scan)
		TRY(images_announce(&pipeline->images, image, &pipeline->aggregator.batch));
	return kernel_space_add_module(&pipeline->kernel, record->module.layout, image,
				       &pipeline->strings);
}

static struct error *apply_code(struct pipeline *pipeline, const struct record *record)
{
	struct kernel_range range = {.start = record->code.start,
				     .end = record->code.start + record->code.size,
				     .section = pool_intern(&pipeline->strings, record->text)};
	TRY_ALLOC(range.section);
	if (record->type == RECORD_CODE_REMOVED || range.end <= range.start) {
		kernel_space_remove_generated(&pipeline->kernel, range.start, range.end);
		return NULL;
	}
	TRY(images_get(&pipeline->images, IMAGE_GENERATED, MODE_KERNEL,
		       record->code.is_bpf ? "[bpf]" : "[trampolines]", NULL, &range.image));
	return kernel_space_add_generated(&pipeline->kernel, range);
}

static struct error *apply_note(struct pipeline *pipeline, const char *text)
{
	TRY(pool_adopt(&pipeline->strings, &text));
	return vector_push(&pipeline->aggregator.batch.notes, text);
}

static struct error *note_pause(struct pipeline *pipeline)
{
	if (!pipeline->is_paused || pipeline->has_noted_pause)
		return NULL;
	pipeline->has_noted_pause = true;
	return apply_note(pipeline, "sampling was paused for part of this recording");
}

static struct error *apply_pause(struct pipeline *pipeline, const struct record *record)
{
	pipeline->is_paused = record->type == RECORD_SAMPLING_PAUSED;
	return note_pause(pipeline);
}

/* Each record is applied once, on one side of the seam or the other. */
static struct error *apply_rotation(struct pipeline *pipeline, struct record *record)
{
	TRY(off_cpu_settle(&pipeline->off_cpu, record->time));
	pipeline->aggregator.batch.point = TAKE(record->point);
	TRY(compact_tables(pipeline, elapsed_at(pipeline, record->time)));
	pipeline->options.start_time = record->time;
	pipeline->aggregator.batch.slice = 0;
	pipeline->has_noted_pause = false;
	return note_pause(pipeline);
}

/* Every task outside our pid namespace is number 0, so their mappings cannot be told apart. */
static bool is_of_hidden_task(const struct record *record)
{
	enum record_type type = record->type;
	return record->pid <= 0 && (type == RECORD_MAP || type == RECORD_FORK ||
				    type == RECORD_EXEC || type == RECORD_RENAME);
}

static struct error *dispatch(struct pipeline *pipeline, struct record *record)
{
	if (is_of_hidden_task(record))
		return NULL;
	if (pipeline->options.calls.plan && record->type != RECORD_HIT)
		TRY(calls_apply_sideband(&pipeline->calls, record));
	switch (record->type) {
	case RECORD_HIT:
		return apply_hit(pipeline, record);
	case RECORD_SUSPEND:
	case RECORD_RESUME:
	case RECORD_GAP:
		return NULL;
	case RECORD_SAMPLE:
		return apply_sample(pipeline, record);
	case RECORD_MAP:
		return apply_map(pipeline, record);
	case RECORD_LOSS:
		return aggregator_loss(&pipeline->aggregator, record, record->loss.cause,
				       record->loss.count, 0);
	case RECORD_THROTTLE:
	case RECORD_UNTHROTTLE:
		return aggregator_throttling(&pipeline->aggregator, record);
	case RECORD_CGROUP:
		return cgroups_add(&pipeline->cgroups, record->cgroup, record->text);
	case RECORD_CODE_ADDED:
	case RECORD_CODE_REMOVED:
		return apply_code(pipeline, record);
	case RECORD_MODULE_LOADED:
		return apply_module(pipeline, record);
	case RECORD_MODULE_READY:
	case RECORD_MODULE_UNLOADED:
		kernel_space_remove_module(&pipeline->kernel, record->text,
					   record->type == RECORD_MODULE_READY);
		return NULL;
	case RECORD_FOUND_THREAD:
		return apply_found_thread(pipeline, record);
	case RECORD_NOTE:
		return apply_note(pipeline, record->text);
	case RECORD_ROTATE:
		return apply_rotation(pipeline, record);
	case RECORD_SAMPLING_PAUSED:
	case RECORD_SAMPLING_RESUMED:
		return apply_pause(pipeline, record);
	default:
		return processes_apply(&pipeline->processes, record);
	}
}

static struct error *apply(void *context, struct record *record)
{
	struct pipeline *pipeline = context;
	TRY(advance_to(pipeline, record->time));
	TRY(dispatch(pipeline, record));
	return pipeline->options.off_cpu_event ? off_cpu_follow(&pipeline->off_cpu, record) : NULL;
}

static void publish_count(struct pipeline *pipeline)
{
	__atomic_store_n(&pipeline->published_samples,
			 pipeline->samples + pipeline->off_cpu.counted + pipeline->calls.counted,
			 __ATOMIC_RELAXED);
}

static struct error *release(struct pipeline *pipeline, struct record_batch *records)
{
	TRY(order_release(&pipeline->order, records, apply, pipeline));
	publish_count(pipeline);
	return NULL;
}

struct error *pipeline_push(struct pipeline *pipeline, struct record_batch *records)
{
	vector_for_each(record, &records->all) {
		if (record->type == RECORD_MAP && !is_of_hidden_task(record))
			TRY(images_open_mapped(&pipeline->images, record));
	}
	if (pipeline->options.is_live)
		TRY(jit_watch(&pipeline->jit, records));
	TRY(release(pipeline, records));
	TRY(advance_to(pipeline, records->horizon));
	if (work_queue_has_failed(pipeline->to_writer))
		return work_queue_close(TAKE(pipeline->to_writer));
	return send_new_images(pipeline);
}

struct error *pipeline_finish(struct pipeline *pipeline, uint64_t end_time)
{
	TRY(release(pipeline, &(struct record_batch){.horizon = UINT64_MAX}));
	TRY(advance_to(pipeline, pipeline->options.off_cpu_event ? end_time : 0));
	TRY(off_cpu_settle(&pipeline->off_cpu, end_time));
	publish_count(pipeline);
	if (pipeline->options.calls.plan)
		TRY(calls_finish(&pipeline->calls, end_time));
	TRY(jit_name_frames(&pipeline->jit, NULL, end_time, &pipeline->aggregator.batch));
	pipeline->aggregator.batch.sequel = BATCH_ENDS;
	TRY(send_counts(pipeline, elapsed_at(pipeline, end_time)));
	return work_queue_close(TAKE(pipeline->to_writer));
}

uint64_t pipeline_sample_count(const struct pipeline *pipeline)
{
	return __atomic_load_n(&pipeline->published_samples, __ATOMIC_RELAXED);
}
