#include "daemon/pipeline/pipeline.h"

#include <linux/perf_event.h>
#include <malloc.h>

#include "daemon/pipeline/order.h"
#include "lib/base/clock.h"
#include "lib/base/work_queue.h"

/* Rows that may wait for the writer before the pipeline does; about 20 MB. */
enum {
	MAX_WAITING_ROWS = 400000
};
#define EXIT_LINGER (1 * SECOND)
#define UNMAPPED_FILE_LINGER (5 * SECOND)
/* A compaction reads symbols and stores rows again, so only urgent growth brings two closer. */
#define COMPACTION_REST (60 * SECOND)
enum {
	LEAST_COMPACTION_BYTES = 16 << 20,
	/* More CPUs run more code at once, all of which a compaction has us name and store again.
	 */
	COMPACTION_BYTES_PER_CPU = 512 << 10,
	URGENT_GROWTH_FACTOR = 4
};

/* Roughly what the tables take, with their counterparts in the writer. */
struct table_bytes {
	uint64_t code; /* frames and stacks */
	uint64_t other;
};

struct pipeline {
	struct pipeline_options options;
	struct pool strings;
	struct row_batch batch; /* what is new since the last one was sent */
	struct order order;
	struct processes processes;
	struct tasks tasks;
	struct kernel_space kernel;
	struct images images;
	struct aggregator aggregator;
	struct jit jit;
	struct frame_resolver resolver;
	struct unwinder unwinder;
	struct sinks sinks;
	uint64_t now; /* the time up to which records have been applied */
	uint64_t published_samples;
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
	if (batch->point || !has_store)
		batch_writer_destroy(TAKE(pipeline->writer));
	if (error || batch->sequel != BATCH_COMPACTS)
		return error;
	if (has_store)
		TRY(pipeline->writer ? batch_writer_restart(&options->writer, &pipeline->writer)
				     : batch_writer_create(&options->writer, &pipeline->writer));
	malloc_trim(0);
	return NULL;
}

static void dispose_batch(void *batch)
{
	row_batch_deinit(batch);
	free(batch);
}

static void connect_parts(struct pipeline *pipeline)
{
	const struct pipeline_options *options = &pipeline->options;
	const struct offline *offline = options->writer.symbolizer.offline;
	processes_init(&pipeline->processes, &pipeline->strings);
	images_init(&pipeline->images, &pipeline->strings, offline, options->unwinds);
	pipeline->tasks = (struct tasks){.batch = &pipeline->batch,
					 .recorder_pid = options->recorder_pid,
					 .in_pid_namespace = options->in_pid_namespace};
	cgroups_init(&pipeline->tasks.cgroups, &pipeline->strings, offline != NULL);
	aggregator_init(&pipeline->aggregator, &pipeline->batch);
	pipeline->aggregator.keeps_times = options->keeps_times;
	pipeline->aggregator.slice_start = options->start_time;
	jit_init(&pipeline->jit, &pipeline->images);
	pipeline->jit.keeper = options->dump_keeper;
	pipeline->resolver = (struct frame_resolver){.images = &pipeline->images,
						     .kernel = &pipeline->kernel,
						     .aggregator = &pipeline->aggregator,
						     .jit = &pipeline->jit,
						     .batch = &pipeline->batch};
	pipeline->unwinder = (struct unwinder){
		.resolver = &pipeline->resolver,
		.images = &pipeline->images,
		.aggregator = &pipeline->aggregator,
		.trusts_only_unwind_data = options->trusts_only_unwind_data,
		.chain_limit = options->chain_limit ? options->chain_limit : PERF_MAX_STACK_DEPTH};
	unwinder_forget_frames(&pipeline->unwinder);
	pipeline->sinks.context = (struct sink_context){.processes = &pipeline->processes,
							.tasks = &pipeline->tasks,
							.resolver = &pipeline->resolver,
							.unwinder = &pipeline->unwinder,
							.aggregator = &pipeline->aggregator,
							.strings = &pipeline->strings,
							.batch = &pipeline->batch,
							.ahead = &pipeline->order.waiting,
							.start_time = options->start_time};
}

struct error *pipeline_create(const struct pipeline_options *options, struct pipeline **result)
{
	struct pipeline *pipeline CLEANUP(pipeline_destroy) = calloc(1, sizeof(*pipeline));
	TRY_ALLOC(pipeline);
	pipeline->options = *options;
	uint64_t by_cpus = options->cpus * COMPACTION_BYTES_PER_CPU;
	if (!options->compaction_bytes)
		pipeline->options.compaction_bytes =
			by_cpus > LEAST_COMPACTION_BYTES ? by_cpus : LEAST_COMPACTION_BYTES;
	pipeline->compacted = options->start_time;
	connect_parts(pipeline);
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

struct sinks *pipeline_sinks(struct pipeline *pipeline)
{
	return &pipeline->sinks;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	error_free(work_queue_close(pipeline->to_writer));
	batch_writer_destroy(pipeline->writer);
	sinks_deinit(&pipeline->sinks);
	unwinder_deinit(&pipeline->unwinder);
	jit_deinit(&pipeline->jit);
	aggregator_deinit(&pipeline->aggregator);
	tasks_deinit(&pipeline->tasks);
	images_deinit(&pipeline->images);
	kernel_space_deinit(&pipeline->kernel);
	processes_deinit(&pipeline->processes);
	order_deinit(&pipeline->order);
	pool_deinit(&pipeline->strings);
	row_batch_deinit(&pipeline->batch);
	row_batch_deinit(&pipeline->unsent);
	free(pipeline);
}

static struct error *send(struct pipeline *pipeline, struct row_batch *content)
{
	struct row_batch *batch = malloc(sizeof(*batch));
	TRY_ALLOC(batch);
	*batch = *content;
	*content = (struct row_batch){.slice = batch->slice};
	size_t rows = 1 + batch->samples.count + batch->times.count / 4 + batch->frames.count +
		      batch->stacks.count + batch->calls.timings.count +
		      batch->calls.buckets.count + batch->calls.calls.count + batch->branches.count;
	return work_queue_send(pipeline->to_writer, batch, rows);
}

/* Sent before their samples, so that the writer reads each file and module while it exists. */
static struct error *send_new_images(struct pipeline *pipeline)
{
	struct row_batch *pending = &pipeline->batch;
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
	pipeline->batch.elapsed = elapsed;
	return send(pipeline, &pipeline->batch);
}

static void mark_mapped(void *context, uint32_t number)
{
	struct pipeline *pipeline = context;
	struct live_image *image = number ? images_at(&pipeline->images, number) : NULL;
	if (image && image->last_mapped < pipeline->now)
		image->last_mapped = pipeline->now;
}

static struct error *drop_exited_and_unmapped(struct pipeline *pipeline)
{
	uint64_t now = pipeline->now;
	if (now <= UNMAPPED_FILE_LINGER)
		return NULL;
	processes_forget_exited(&pipeline->processes, now - EXIT_LINGER);
	processes_for_each_image(&pipeline->processes, mark_mapped, pipeline);
	return images_close_unmapped(&pipeline->images, now - UNMAPPED_FILE_LINGER,
				     &pipeline->batch);
}

static struct table_bytes measure_tables(const struct pipeline *pipeline)
{
	enum {
		BYTES_PER_FRAME = 200,
		BYTES_PER_STACK = 48,
		BYTES_PER_TASK = 80,
		BYTES_PER_IMAGE = 600,
		BYTES_PER_STRING = 128
	};
	return (struct table_bytes){
		.code = (uint64_t)(pipeline->aggregator.frames.count +
				   pipeline->aggregator.labels.count) *
				BYTES_PER_FRAME +
			(uint64_t)pipeline->aggregator.stacks.count * BYTES_PER_STACK,
		.other = (uint64_t)pipeline->tasks.count * BYTES_PER_TASK +
			 pipeline->images.all.count * BYTES_PER_IMAGE +
			 (uint64_t)pipeline->strings.interned.count * BYTES_PER_STRING};
}

static struct error *carry_over(struct pipeline *pipeline, struct row_batch *last)
{
	struct compaction compaction DEINIT(compaction_deinit) = {0};
	TRY(compaction_begin(&compaction, &pipeline->resolver, last));
	unwinder_forget_frames(&pipeline->unwinder);
	TRY(kernel_space_carry_over(&pipeline->kernel, &pipeline->strings, &compaction.images));
	TRY(order_carry_over(&pipeline->order, &compaction.images));
	TRY(processes_carry_over(&pipeline->processes, &compaction.images));
	TRY(tasks_carry_over(&pipeline->tasks, &pipeline->processes));
	return sinks_carry_over(&pipeline->sinks, &compaction);
}

static uint64_t elapsed_at(const struct pipeline *pipeline, uint64_t time)
{
	uint64_t start = pipeline->options.start_time;
	return time > start ? time - start : 1;
}

/* Sends the last batch that uses the present numbers, and starts fresh tables. */
static struct error *compact_tables(struct pipeline *pipeline, uint64_t elapsed)
{
	TRY(jit_release_frames(&pipeline->jit, &pipeline->batch));
	TRY(aggregator_close_batch(&pipeline->aggregator));
	struct row_batch last = pipeline->batch;
	pipeline->batch = (struct row_batch){.slice = last.slice};
	last.elapsed = elapsed;
	last.sequel = BATCH_COMPACTS;
	last.strings = pipeline->strings;
	pipeline->strings = (struct pool){0};

	struct error *error = carry_over(pipeline, &last);
	error = error_first(error, send(pipeline, &last));
	/* If the send failed, the batch still owns strings that the writer may be using. */
	pipeline->unsent = last;
	TRY(error);
	pipeline->compacted = pipeline->now;
	pipeline->when_compacted = measure_tables(pipeline);
	return NULL;
}

static bool is_compaction_due(struct pipeline *pipeline)
{
	uint64_t limit = pipeline->options.compaction_bytes;
	struct table_bytes now = measure_tables(pipeline);
	uint64_t code = now.code - pipeline->when_compacted.code;
	uint64_t other = now.other - pipeline->when_compacted.other;
	if (code + other >= URGENT_GROWTH_FACTOR * limit)
		return true;
	/* Frames and stacks recur and would be stored twice, so only always-on mode counts them. */
	uint64_t growth = other + (pipeline->options.writer.is_always_on ? code : 0);
	/* A JIT may still write a name, which cannot be given to a frame after a compaction. */
	return growth >= limit && pipeline->now >= pipeline->compacted + COMPACTION_REST &&
	       !jit_has_unnamed_frames(&pipeline->jit);
}

static void begin_slice(struct pipeline *pipeline, uint64_t slice)
{
	pipeline->batch.slice = slice;
	pipeline->aggregator.slice_start = pipeline->options.start_time + slice * SECOND;
}

static struct error *end_slice(struct pipeline *pipeline, uint64_t next)
{
	TRY(drop_exited_and_unmapped(pipeline));
	TRY(sinks_flush(&pipeline->sinks, pipeline->options.start_time + next * SECOND));
	TRY(jit_name_frames(&pipeline->jit, &pipeline->processes, pipeline->now, &pipeline->batch));
	TRY(is_compaction_due(pipeline) ? compact_tables(pipeline, next * SECOND)
					: send_counts(pipeline, next * SECOND));
	begin_slice(pipeline, next);
	return NULL;
}

/* Time never goes back: a record that comes late counts in the slice that is open. */
static struct error *advance_to(struct pipeline *pipeline, uint64_t time)
{
	if (time <= pipeline->now)
		return NULL;
	pipeline->now = time;
	uint64_t start = pipeline->options.start_time;
	uint64_t slice = time > start ? (time - start) / SECOND : 0;
	/* A wait has a part in each second, but a file's clock can leap by any amount. */
	while (slice > pipeline->batch.slice)
		TRY(end_slice(pipeline,
			      pipeline->images.offline ? slice : pipeline->batch.slice + 1));
	return NULL;
}

/* A sample or a hit. It is dropped if another copy of its event has brought the same. */
static struct error *apply_to_thread(struct pipeline *pipeline, const struct record *record,
				     uint32_t origin)
{
	struct thread *thread;
	TRY(processes_get_thread(&pipeline->processes, record->pid, record->tid, &thread));
	bool is_accepted = true;
	if (origin)
		TRY(thread_accepts_source(
			thread, (struct sample_source){record->event, origin, record->cpu},
			&is_accepted));
	if (is_accepted)
		TRY(sinks_take(&pipeline->sinks, record, thread));
	return aggregator_is_full(&pipeline->aggregator) ? send_counts(pipeline, 0) : NULL;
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
	/* A module that was just loaded may soon be unloaded, taking its kallsyms entries along. */
	if (!record->module.from_scan)
		TRY(images_announce(&pipeline->images, image, &pipeline->batch));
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
	return vector_push(&pipeline->batch.notes, text);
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

/* Records before the rotation point go to the old file, and the rest to the new one. */
static struct error *apply_rotation(struct pipeline *pipeline, struct record *record)
{
	TRY(sinks_flush(&pipeline->sinks, record->time));
	pipeline->batch.point = TAKE(record->point);
	TRY(compact_tables(pipeline, elapsed_at(pipeline, record->time)));
	pipeline->options.start_time = record->time;
	begin_slice(pipeline, 0);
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

static struct error *apply_sideband(struct pipeline *pipeline, struct record *record)
{
	switch (record->type) {
	case RECORD_SUSPEND:
	case RECORD_RESUME:
	case RECORD_LEAVING:
	case RECORD_WAKEUP:
	case RECORD_FAULT:
	case RECORD_DATA_MAP:
	case RECORD_GAP:
		return NULL;
	case RECORD_MAP:
		return apply_map(pipeline, record);
	case RECORD_LOSS:
		return aggregator_loss(&pipeline->aggregator, record, record->loss.cause,
				       record->loss.count, 0);
	case RECORD_THROTTLE:
	case RECORD_UNTHROTTLE:
		return aggregator_throttling(&pipeline->aggregator, record);
	case RECORD_CGROUP:
		return cgroups_add(&pipeline->tasks.cgroups, record->cgroup, record->text);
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
	if (record->type == RECORD_SAMPLE)
		return apply_to_thread(pipeline, record, record->sample.origin);
	if (record->type == RECORD_HIT)
		return apply_to_thread(pipeline, record, record->hit.origin);
	if (is_of_hidden_task(record))
		return NULL;
	TRY(apply_sideband(pipeline, record));
	return sinks_take(&pipeline->sinks, record, NULL);
}

static void publish_count(struct pipeline *pipeline)
{
	__atomic_store_n(&pipeline->published_samples, sinks_counted(&pipeline->sinks),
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
	TRY(advance_to(pipeline, end_time));
	TRY(sinks_finish(&pipeline->sinks, end_time));
	publish_count(pipeline);
	TRY(jit_name_frames(&pipeline->jit, NULL, end_time, &pipeline->batch));
	pipeline->batch.sequel = BATCH_ENDS;
	TRY(send_counts(pipeline, elapsed_at(pipeline, end_time)));
	return work_queue_close(TAKE(pipeline->to_writer));
}

uint64_t pipeline_sample_count(const struct pipeline *pipeline)
{
	return __atomic_load_n(&pipeline->published_samples, __ATOMIC_RELAXED);
}
