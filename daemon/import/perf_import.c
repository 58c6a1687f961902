#include "daemon/import/perf_import.h"

#include <fcntl.h>

#include "daemon/files/run_rows.h"
#include "daemon/import/merge_import.h"
#include "daemon/import/perf_memory.h"
#include "daemon/import/perf_source.h"
#include "daemon/import/perf_traces.h"
#include "daemon/import/perf_tracing.h"
#include "daemon/maps/offline.h"
#include "daemon/pipeline/pipeline.h"
#include "daemon/records/branch_stack.h"
#include "daemon/sinks/branches.h"
#include "daemon/sinks/counts.h"
#include "lib/base/message.h"
#include "lib/base/parse.h"
#include "lib/cli/cli.h"
#include "lib/cli/status_line.h"
#include "lib/store/combine/combine.h"
#include "lib/store/dbfile.h"
#include "lib/symbols/find/binary.h"

struct import {
	struct import_options *options;
	struct perf_source source;
	struct field_plan fields;
	struct text fields_left_out;
	bool has_dropped_latency;
	struct offline offline;
	struct finder finder; /* the pipeline's: the one in the options is the writer thread's */
	struct path kallsyms;
	struct output output;
	struct record_batch records;
	struct pipeline *pipeline;
	struct status_line status;
	struct run_description description;
	struct run_ids ids;
	uint64_t start_time;
};

static void import_deinit(struct import *import)
{
	status_line_clear(&import->status);
	pipeline_destroy(import->pipeline);
	field_plan_deinit(&import->fields);
	text_deinit(&import->fields_left_out);
	finder_deinit(&import->finder);
	record_batch_deinit(&import->records);
	output_close(&import->output);
	run_description_deinit(&import->description);
	perf_source_deinit(&import->source);
}

static struct error *about_input(const struct import *import, struct error *error)
{
	return error ? error_wrap(error, "cannot import %s", import->options->name) : NULL;
}

static struct error *read_first_batch(struct import *import, FILE *input)
{
	struct perf_source *source = &import->source;
	TRY(perf_source_open(source, input));
	TRY(perf_source_read(source, &import->records));
	if (source->samples)
		return perf_source_describe(source, &import->description);
	if (source->trace)
		return error_new("it has no samples, and %s",
				 perf_trace_describe(source->trace).text);
	return source->file.damage ? error_new("it %s, and has no samples", source->file.damage)
				   : error_new("it has no samples");
}

static struct error *choose_keys(struct import *import)
{
	struct field_plan *plan = &import->fields;
	if (!import->options->keys)
		return field_plan_add_usual_keys(plan, &import->fields_left_out);
	string_list names CLEANUP_VECTOR = {0};
	TRY(parse_list(&plan->strings, import->options->keys, &names));
	vector_for_each(name, &names)
		TRY(field_plan_add_key(plan, *name));
	return NULL;
}

static struct error *choose_fields(struct import *import)
{
	struct field_plan *plan = &import->fields;
	TRY(perf_tracing_add_events(&import->source.file.header, plan));
	struct error *error = choose_keys(import);
	if (error)
		return error_wrap(error, "--keys");
	const struct perf_header *header = &import->source.file.header;
	const char *weight = import->options->weight;
	error = weight && !perf_memory_takes_weight(header, weight)
			? field_plan_set_weight(plan, weight)
			: NULL;
	if (error)
		return error_wrap(error, "--weight");
	for (size_t i = 0; i < import->description.events.count; i++)
		import->description.events.items[i].weight_field = field_plan_weight_name(plan, i);
	perf_memory_choose_weights(header, weight, &import->records, &import->description.events);
	return NULL;
}

/* A file that cannot be read is left for output_claim to explain. */
static bool is_imported_already(const struct import *import)
{
	const struct output_options *where = &import->options->output;
	struct profile present DEINIT(profile_deinit) = {0};
	if (!where->append)
		return false;
	struct error *error CLEANUP(error_free) =
		profile_peek_at_file(&present, output_path(where).text, false);
	return !error && profile_find_run(&present, &import->description.run) != RUN_ABSENT;
}

static struct error *start(struct import *import, const struct output_options *where)
{
	struct import_options *options = import->options;
	const struct perf_source *source = &import->source;
	const char *release = or_empty(source->file.header.release);
	struct build_id kernel = source->kernel.build_id;
	if (!*kernel.text)
		kernel = perf_header_build_id(&source->file.header, PERF_KERNEL_NAME);
	if (options->finder.vmlinux)
		TRY(binary_check_vmlinux(options->finder.vmlinux, kernel.text, release));
	import->offline = (struct offline){
		.root = options->finder.root,
		.cache = options->cache,
		.finder = &import->finder,
		.jit = options->jit.all.count ? &options->jit : NULL,
		/* What comes through a pipe may still be running, and building what it runs. */
		.made_by = source->file.size ? source->written : UINT64_MAX,
		.text_start = source->kernel.text_start,
		.text_end = source->kernel.text_end};
	const struct perf_event_attr *first = &source->file.header.attrs.items[0].attr;
	options->jit.has_other_clock = !first->use_clockid || first->clockid != CLOCK_MONOTONIC;
	import->finder.root = options->finder.root;
	vector_for_each(folder, &options->finder.folders)
		TRY(vector_push(&import->finder.folders, *folder));
	import->kallsyms = offline_find_kallsyms(&import->offline, &kernel);
	import->start_time = source->oldest;

	TRY(output_claim(&import->output, where));
	TRY(output_open_draft(&import->output));
	import->description.run.resolution =
		options->has_resolution ? options->resolution : DEFAULT_RESOLUTION;
	TRY(run_rows_begin(import->output.store, &import->description, &import->ids));
	struct pipeline_options pipeline = {
		.writer = {.symbolizer = {.store = import->output.store,
					  .run = import->ids.run,
					  .finder = &options->finder,
					  .kallsyms_path = import->kallsyms.text,
					  .kernel_release = release,
					  .kernel_build_id = kernel,
					  .skip_lines = options->skip_lines,
					  .offline = &import->offline},
			   .first_event = import->ids.first_event},
		.start_time = import->start_time,
		.keeps_times = import->description.run.resolution != 0,
		.unwinds = perf_header_sample_fields(&source->file.header) &
			   (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN),
		.chain_limit = source->file.header.attrs.items[0].attr.sample_max_stack,
	};
	TRY(pipeline_create(&pipeline, &import->pipeline));
	TRY(branches_add_sink(pipeline_sinks(import->pipeline)));
	struct kernel_sources sources = {import->kallsyms.text, options->finder.vmlinux, release,
					 kernel};
	TRY(perf_memory_add_sink(&source->file.header, &import->description.events, &sources,
				 pipeline_sinks(import->pipeline)));
	return counts_add_sink(pipeline_sinks(import->pipeline), &import->fields, NULL);
}

static void show_progress(struct import *import)
{
	static const char full[] = "##############################";
	const struct perf_file *file = &import->source.file;
	struct message line =
		message_format("%s read, %s samples", format_size(file->position).text,
			       group_digits(import->source.samples).text);
	if (file->size) {
		double part = (double)file->position / (double)file->size;
		int width = (int)strlen(full);
		line = message_format("[%-*.*s] %3.0f%%  %s", width, (int)(part * width), full,
				      100 * part, line.text);
	}
	status_line_show(&import->status, line.text);
}

static struct error *push(struct import *import)
{
	import->has_dropped_latency |=
		perf_memory_drops_latency(&import->records, &import->description.events);
	return pipeline_push(import->pipeline, &import->records);
}

static struct error *run(struct import *import)
{
	TRY(push(import));
	while (!import->source.ended) {
		TRY(about_input(import, perf_source_read(&import->source, &import->records)));
		TRY(push(import));
		if (status_line_is_due(&import->status))
			show_progress(import);
	}
	if (import->status.shown)
		status_line_show(&import->status, "saving names and source lines...");
	TRY(pipeline_finish(import->pipeline, import->source.newest));
	status_line_clear(&import->status);
	return NULL;
}

/* Printed now, and stored for whoever reads the profile. */
static struct error *add_note(struct import *import, const char *text, bool is_warning)
{
	if (is_warning || !import->options->quiet)
		cli_say("%s%s", is_warning ? "warning: " : "", text);
	return store_put(import->output.store, (&(struct note){import->ids.run, text, is_warning}),
			 &(row_id){0});
}

static struct error *note_dropped_fields(struct import *import)
{
	static const struct {
		uint64_t fields;
		const char *name;
	} unkept[] = {
		{PERF_SAMPLE_ADDR, "data addresses"},
		{PERF_SAMPLE_PHYS_ADDR, "physical addresses"},
		{PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "latencies"},
		{PERF_SAMPLE_RAW, "raw data whose format the file lacks"},
		{PERF_SAMPLE_REGS_INTR, "registers at the interrupt"},
		{PERF_SAMPLE_TRANSACTION, "transaction flags"},
		{PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE, "page sizes"},
		{PERF_SAMPLE_AUX, "AUX snapshots"},
	};
	uint64_t fields = 0;
	bool lacks_ids = false;
	vector_for_each(event, &import->source.file.header.attrs) {
		bool has_format = event->event < import->fields.events.count &&
				  import->fields.events.items[event->event].name;
		uint64_t kept = has_format ? PERF_SAMPLE_RAW : 0;
		kept |= perf_memory_kept_fields(event, import->has_dropped_latency);
		fields |= perf_attr_is_dummy(event) ? 0 : event->attr.sample_type & ~kept;
		lacks_ids |= (event->attr.sample_type & PERF_SAMPLE_READ) &&
			     !(event->attr.read_format & PERF_FORMAT_ID);
	}
	struct text names DEINIT(text_deinit) = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(unkept); i++) {
		if (fields & unkept[i].fields)
			text_add_item(&names, ", ", unkept[i].name);
	}
	if (perf_header_branch_kinds(&import->source.file.header) & BRANCH_COUNTERS)
		text_add_item(&names, ", ", "events' counts at each branch");
	if (lacks_ids)
		text_add_item(&names, ", ", "counter values with no ids");
	if (!names.length)
		return text_check(&names);
	return add_note(
		import,
		message_format("dropped from each sample: %s; keep %.2000s to read those with perf",
			       names.data, import->options->name)
			.text,
		false);
}

static struct error *add_notes(struct import *import)
{
	const struct perf_source *source = &import->source;
	if (source->file.damage)
		TRY(add_note(import,
			     message_format("%s %s, so samples and build ids may be missing",
					    import->options->name, source->file.damage)
				     .text,
			     true));
	if (source->lost)
		cli_say("warning: perf lost %s record%s", group_digits(source->lost).text,
			plural(source->lost));
	vector_for_each(jit, &import->options->jit.all) {
		if (!jit->was_used)
			cli_say("warning: nothing was read from %s, as no recorded process that ran JIT code has its pid in a name there",
				jit->path);
	}
	if (source->trace)
		TRY(add_note(import, perf_trace_describe(source->trace).text, true));
	TRY(note_dropped_fields(import));
	if (import->fields_left_out.length)
		TRY(add_note(
			import,
			message_format(
				"pointers and arrays are not kept as labels: %.2000s; to keep one, name it in --keys",
				import->fields_left_out.data)
				.text,
			false));
	struct text skipped DEINIT(text_deinit) = {0};
	TRY(perf_source_list_skipped(source, &skipped));
	if (!skipped.length)
		return NULL;
	return add_note(import, message_format("skipped records: %.4000s", skipped.data).text,
			source->skipped[PERF_RECORD_SAMPLE] != 0);
}

static struct error *write_profile(struct import *import, const struct output_options *where)
{
	TRY(start(import, where));
	TRY(run(import));
	TRY(add_notes(import));
	TRY(store_finish(import->output.store, import->source.newest - import->start_time));
	return output_publish_draft(&import->output);
}

/* The earlier import may have been cut short, so this one is merged in, and the longer is kept. */
static struct error *import_again(struct import *import)
{
	const struct import_options *options = import->options;
	struct path target = output_path(&options->output);
	struct path copy = path_format("%s/.%.200s.%d", path_parent(target.text).text,
				       base_name(target.text), getpid());
	TRY(write_profile(import, &(struct output_options){.database = copy.text, .quiet = true}));
	output_close(&import->output);
	struct error *error =
		merge_import(&options->output, (char *[]){copy.text, NULL}, options->quiet);
	dbfile_remove(AT_FDCWD, copy.text);
	return error;
}

struct error *perf_import(struct import_options *options, FILE *input)
{
	struct import import DEINIT(import_deinit) = {.options = options, .output = OUTPUT_NONE};
	if (!options->quiet)
		import.status = status_line_create();
	TRY(about_input(&import, read_first_batch(&import, input)));
	TRY(choose_fields(&import));
	if (is_imported_already(&import))
		return import_again(&import);
	TRY(write_profile(&import, &options->output));
	uint64_t samples = pipeline_sample_count(import.pipeline);
	if (!options->quiet)
		cli_say("%s sample%s over %s, %s in %s", group_digits(samples).text,
			plural(samples),
			format_duration(import.source.newest - import.start_time).text,
			format_size(output_size(&import.output)).text, import.output.shown.text);
	return NULL;
}
