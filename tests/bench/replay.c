/*
 * bench-replay PERF.DATA PROFILE CPUS HZ SAMPLES
 *
 * Plays the samples of a recording's busiest process on each of many made-up CPUs, as fast as the
 * recorder takes them. They go from rings through its own decoder, threads and writer. Prints
 * "SAMPLES_STORED WALL_SECONDS", then the CPU seconds of draining, counting and writing.
 *
 * Each CPU gets a new process every ten seconds, and those of each second run a new program: the
 * same file under a new name, whose every frame and stack is unwound, named and stored afresh.
 *
 * The recording is of one event with a fixed period, flat or with --call-graph dwarf.
 */
#include <sys/mman.h>

#include "daemon/files/output.h"
#include "daemon/files/run_rows.h"
#include "daemon/import/perf_source.h"
#include "daemon/maps/offline.h"
#include "daemon/pipeline/pipeline.h"
#include "daemon/sinks/counts.h"

#include "daemon/perf/ring.h"
#include "lib/base/parse.h"
#include "lib/base/work_queue.h"
#include "lib/cli/cli.h"

enum {
	RING_BYTES = 4 << 20,
	PASSES_A_SECOND = 10,
	SECONDS_OF_LIFE = 10,
	FIRST_PID = 5000000
};

/* How every sample of such a recording begins. */
struct sample_head {
	struct perf_event_header header;
	uint64_t address;
	int32_t pid, tid;
	uint64_t time;
};

struct replay {
	uint64_t cpus, rate, wanted;
	struct perf_source source;
	struct run_description description;
	struct record_batch records;
	VECTOR(struct sample_head *) samples;
	int32_t parent;
	struct mapped_file program; /* the parent's first mapping */
	struct path program_path;
	uint64_t start, random;
	uint32_t stack_room;
	struct perf_event_mmap_page control;
	struct ring ring;
	unsigned char *bytes;
	int cpu;
	struct offline offline;
	struct finder finder, opening_finder;
	struct output output;
	struct pipeline *pipeline;
	struct work_queue *to_pipeline;
	uint64_t filling, counting, writing; /* nanoseconds of CPU */
};

static uint64_t thread_time(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return timespec_nanoseconds(time);
}

/* The one with more than half of the samples. */
static int32_t busiest_process(const struct replay *replay)
{
	int32_t pid = 0;
	size_t lead = 0;
	vector_for_each(sample, &replay->samples) {
		pid = lead ? pid : (*sample)->pid;
		lead = pid == (*sample)->pid ? lead + 1 : lead - 1;
	}
	return pid;
}

static struct error *read_samples(struct replay *replay, FILE *input)
{
	struct perf_file file DEINIT(perf_file_deinit) = {0};
	struct perf_record record;
	TRY(perf_file_open(&file, input));
	uint64_t layout = perf_header_sample_fields(&file.header);
	uint64_t head = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	if ((layout & (head | PERF_SAMPLE_IDENTIFIER)) != head)
		return error_new("its samples do not begin with an address, a task and a time");
	if ((layout & PERF_SAMPLE_STACK_USER) && layout / PERF_SAMPLE_DATA_SRC == 1)
		replay->stack_room = file.header.attrs.items[0].attr.sample_stack_user;
	/* Mapped, so that they are no part of the recorder's memory. */
	char *bytes = mmap(NULL, file.size, PROT_READ, MAP_SHARED | MAP_POPULATE, fileno(input), 0);
	if (bytes == MAP_FAILED)
		return error_os(errno, "cannot map it");
	do {
		TRY(perf_file_next(&file, &record));
		if (record.header.size && record.header.type == PERF_RECORD_SAMPLE)
			TRY(vector_push(&replay->samples,
					(void *)(bytes + file.position - record.header.size)));
	} while (record.header.size);
	return replay->samples.count ? NULL : error_new("it has no samples");
}

static void note_program(struct replay *replay, const struct record *record)
{
	if (record->type == RECORD_EXEC) {
		replay->program.size = 0;
	} else if (!replay->program.size) {
		replay->program = *record->map;
		replay->program_path = path_format("%s", record->text);
	}
}

/* Keeps its samples, and what set it up. */
static struct error *read_process(struct replay *replay, FILE *input)
{
	int32_t pid = replay->parent = busiest_process(replay);
	size_t kept = 0;
	vector_for_each(sample, &replay->samples) {
		if ((*sample)->pid == pid)
			replay->samples.items[kept++] = *sample;
	}
	replay->samples.count = kept;
	rewind(input);
	TRY(perf_source_open(&replay->source, input));
	while (!replay->source.ended) {
		struct record_batch records DEINIT(record_batch_deinit) = {0};
		TRY(perf_source_read(&replay->source, &records));
		vector_for_each(record, &records.all) {
			if (record->type != RECORD_MAP && record->type != RECORD_EXEC)
				continue;
			if (record->pid == pid)
				note_program(replay, record);
			TRY(vector_push(&replay->records.all, *record));
			*record = (struct record){0};
		}
	}
	replay->start = replay->source.newest + 1;
	return replay->program.size ? NULL : error_new("its busiest process maps no program");
}

static struct error *count_round(void *context, void *records)
{
	struct replay *replay = context;
	struct error *error = pipeline_push(replay->pipeline, records);
	replay->counting = thread_time();
	return error;
}

static struct error *note_writing(void *context, const struct row_batch *batch,
				  struct error *failure, struct writer_options *writer)
{
	(void)batch, (void)writer;
	((struct replay *)context)->writing = thread_time();
	return failure;
}

static struct error *start(struct replay *replay, const char *profile)
{
	const struct perf_source *source = &replay->source;
	replay->offline = (struct offline){.finder = &replay->opening_finder,
					   .made_by = UINT64_MAX,
					   .text_start = source->kernel.text_start,
					   .text_end = source->kernel.text_end};
	TRY(output_claim(&replay->output, &(struct output_options){.database = profile}));
	TRY(output_publish(&replay->output));
	output_confirm(&replay->output);
	struct pipeline_options options = {
		.writer.symbolizer = {.store = replay->output.store,
				      .finder = &replay->finder,
				      .kallsyms_path = "/proc/kallsyms",
				      .kernel_release = or_empty(source->file.header.release),
				      .offline = &replay->offline},
		.watcher = note_writing,
		.watcher_context = replay,
		.cpus = replay->cpus,
		.start_time = replay->start,
		.unwinds =
			perf_header_sample_fields(&source->file.header) & PERF_SAMPLE_STACK_USER};
	struct run_ids ids;
	TRY(perf_source_describe(source, &replay->description));
	TRY(run_rows_begin(replay->output.store, &replay->description, &ids));
	options.writer.symbolizer.run = ids.run;
	options.writer.first_event = ids.first_event;
	TRY(pipeline_create(&options, &replay->pipeline));
	TRY(counts_add_sink(pipeline_sinks(replay->pipeline), NULL, NULL));
	struct queue_worker worker = {"count", count_round, record_batch_dispose, replay,
				      MAX_WAITING_BYTES};
	return work_queue_open(&worker, &replay->to_pipeline);
}

static void put_in_ring(struct replay *replay, const void *bytes, size_t size)
{
	size_t at = replay->control.data_head % RING_BYTES;
	size_t first = size < RING_BYTES - at ? size : RING_BYTES - at;
	memcpy(replay->bytes + at, bytes, first);
	memcpy(replay->bytes, (const char *)bytes + first, size - first);
	replay->control.data_head += size;
}

/*
 * A sample with a stack ends with the room for the copy, the size that is used, and the source of
 * its data. As perf_output_sample_ustack does, this skips the room that is not used.
 */
static void put_sample(struct replay *replay, const struct sample_head *head,
		       const struct sample_head *original)
{
	uint64_t tail[2], room = replay->stack_room;
	const char *rest = (const char *)(original + 1);
	size_t size = head->header.size - sizeof(*head);
	put_in_ring(replay, head, sizeof(*head));
	if (!room || size < room + sizeof(tail)) {
		put_in_ring(replay, rest, size);
		return;
	}
	size -= sizeof(tail);
	memcpy(tail, rest + size, sizeof(tail));
	size_t unused = tail[0] < room ? room - tail[0] : 0;
	put_in_ring(replay, rest, size - unused);
	replay->control.data_head += unused;
	put_in_ring(replay, tail, sizeof(tail));
}

static struct error *decode(void *context, const void *bytes, size_t size)
{
	struct replay *replay = context;
	return decode_record(&replay->source.decoder, bytes, size, replay->cpu, &replay->records);
}

/* The file's path, with the bits of the number spelt as "/." and "/" in front of it. */
static struct path program_name(const struct replay *replay, uint64_t number)
{
	struct path name = replay->program_path;
	for (; number; number /= 2)
		name = path_format("%s%s", number % 2 ? "/." : "/", name.text);
	return name;
}

static struct error *replace_process(struct replay *replay, int32_t pid, uint64_t time)
{
	int32_t old = pid - (int32_t)replay->cpus;
	struct record fork = {time, RECORD_FORK, .pid = pid, .tid = pid};
	fork.parent.pid = fork.parent.tid = replay->parent;
	TRY(record_batch_add(&replay->records, fork, NULL));
	TRY(record_batch_add_map(&replay->records, (struct record){time, .pid = pid, .tid = pid},
				 &replay->program,
				 program_name(replay, (time - replay->start) / SECOND).text));
	return old < FIRST_PID
		       ? NULL
		       : record_batch_add(
				 &replay->records,
				 (struct record){time, RECORD_EXIT, .pid = old, .tid = old}, NULL);
}

/* Samples are drawn at random, so no CPU repeats another or itself. */
static struct error *play_cpu(struct replay *replay, uint64_t first, uint64_t end)
{
	uint64_t began = thread_time(), interval = SECOND / replay->rate;
	for (uint64_t tick = first; tick < end; tick++) {
		replay->random = replay->random * 6364136223846793005U + 1442695040888963407U;
		const struct sample_head *original =
			replay->samples.items[(replay->random >> 33) % replay->samples.count];
		struct sample_head head = *original;
		uint64_t life = SECONDS_OF_LIFE * replay->rate;
		uint64_t age = tick + (uint64_t)replay->cpu * life / replay->cpus;
		head.pid = head.tid =
			FIRST_PID + (int32_t)(age / life * replay->cpus) + replay->cpu;
		head.time = replay->start + 1 + tick * interval +
			    (uint64_t)replay->cpu * interval / replay->cpus;
		if (!tick || age % life == 0)
			TRY(replace_process(replay, head.pid, head.time - 1));
		put_sample(replay, &head, original);
	}
	replay->filling += thread_time() - began;
	return ring_drain(&replay->ring, decode, replay);
}

static struct error *play(struct replay *replay, uint64_t ticks)
{
	uint64_t step = (replay->rate + PASSES_A_SECOND - 1) / PASSES_A_SECOND;
	/* The kernel wakes the recorder when a ring is a quarter full. */
	uint64_t most =
		RING_BYTES / 4 / replay->samples.items[replay->samples.count / 2]->header.size;
	step = step < most ? step : most;
	for (uint64_t tick = 0; tick < ticks; tick += step) {
		for (replay->cpu = 0; replay->cpu < (int)replay->cpus; replay->cpu++)
			TRY(play_cpu(replay, tick, tick + step < ticks ? tick + step : ticks));
		replay->records.horizon = replay->start + tick * (SECOND / replay->rate);
		TRY(record_batch_send(replay->to_pipeline, &replay->records, true));
	}
	return work_queue_close(TAKE(replay->to_pipeline));
}

static struct error *run(struct replay *replay, const char *recording, const char *profile)
{
	FILE *input CLEANUP(fclose) = fopen(recording, "re");
	if (!input)
		return error_os(errno, "cannot open %s", recording);
	TRY(read_samples(replay, input));
	TRY(read_process(replay, input));
	TRY_ALLOC(replay->ring.data = replay->bytes = malloc(RING_BYTES));
	replay->ring.control = &replay->control;
	replay->ring.size = RING_BYTES;

	uint64_t began = monotonic_now(), reading = thread_time();
	uint64_t ticks = replay->wanted / replay->cpus, duration = ticks * (SECOND / replay->rate);
	TRY(start(replay, profile));
	TRY(play(replay, ticks));
	TRY(pipeline_finish(replay->pipeline, replay->start + duration));
	TRY(store_finish(replay->output.store, duration));
	printf("%llu %.3f %.3f %.3f %.3f\n",
	       (unsigned long long)store_committed_samples(replay->output.store),
	       (double)(monotonic_now() - began) / 1e9,
	       (double)(thread_time() - reading - replay->filling) / 1e9,
	       (double)replay->counting / 1e9, (double)replay->writing / 1e9);
	output_close(&replay->output);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct replay replay;
	replay.output = OUTPUT_NONE;
	if (argc != 6 || !parse_unsigned(argv[3], &replay.cpus) || !replay.cpus ||
	    !parse_unsigned(argv[4], &replay.rate) || !replay.rate ||
	    !parse_unsigned(argv[5], &replay.wanted))
		return cli_exit_status(error_new("give PERF.DATA PROFILE CPUS HZ SAMPLES"), 2);
	return cli_exit_status(run(&replay, argv[1], argv[2]), 1);
}
