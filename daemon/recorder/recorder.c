#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "daemon/control/service.h"
#include "daemon/live/live.h"
#include "daemon/perf/drainer.h"
#include "daemon/pipeline/pipeline.h"
#include "daemon/recorder/mode.h"
#include "daemon/runtimes/runtimes.h"
#include "lib/base/clock.h"
#include "lib/base/machine.h"
#include "lib/base/message.h"
#include "lib/base/work_queue.h"
#include "lib/cli/cli.h"
#include "lib/cli/status_line.h"
#include "lib/symbols/find/binary.h"
#include "lib/symbols/kernel/kallsyms.h"
#include "lib/symbols/kernel/kallsyms_cache.h"
#include "libpfm-glue/open/negotiate.h"

enum {
	MIN_SPARE_DESCRIPTORS = 16,
	AMPLE_SPARE_DESCRIPTORS = 256
};

struct recorder {
	struct recorder_options *options;
	struct recorder_mode *mode;
	struct recorder_result *result;
	struct target target;
	struct runtimes runtimes;
	struct pmu_list pmus;
	struct rotation rotation;
	struct service service;
	struct event_source *source;
	struct run_description description;
	struct live live;
	struct stack_arena arena;
	struct record_batch records;
	struct pipeline *pipeline;
	struct work_queue *to_pipeline;
	struct status_line status;
	struct build_id kernel_build_id;
	struct kallsyms kallsyms; /* until the writer takes it */
	uint64_t start_time, end_time;
	uint64_t sent_horizon, last_sideband;
};

static void recorder_deinit(struct recorder *recorder)
{
	status_line_clear(&recorder->status);
	target_ask_to_end(&recorder->target);
	live_close(&recorder->live);
	error_free(work_queue_close(recorder->to_pipeline));
	pipeline_destroy(recorder->pipeline);
	recorder->mode->close(recorder->mode);
	record_batch_deinit(&recorder->records);
	stack_arena_deinit(&recorder->arena);
	rotation_deinit(&recorder->rotation);
	run_description_deinit(&recorder->description);
	kallsyms_deinit(&recorder->kallsyms);
	pmu_list_deinit(&recorder->pmus);
	target_deinit(&recorder->target);
	runtimes_deinit(&recorder->runtimes);
}

static struct error *note_small_rings(struct recorder *recorder)
{
	size_t pages = recorder->live.evlist.rings.pages;
	if (pages >= recorder->options->ring_pages)
		return NULL;
	struct message note = message_format(
		"each CPU's buffer is only %s, as locked memory is short; if samples are "
		"lost, raise kernel.perf_event_mlock_kb or 'ulimit -l'",
		format_size(pages * (size_t)getpagesize()).text);
	return run_description_add_note(&recorder->description, note.text, false);
}

static struct error *check_vmlinux(struct recorder *recorder)
{
	struct utsname system;
	uname(&system);
	recorder->kernel_build_id = build_id_from_notes_file("/sys/kernel/notes");
	const char *vmlinux = recorder->options->finder.vmlinux;
	return vmlinux ? binary_check_vmlinux(vmlinux, recorder->kernel_build_id.text,
					      system.release)
		       : NULL;
}

/* The events may use up RLIMIT_NOFILE, and leave no descriptor for the WAL or for symbol files. */
static struct error *check_spare_descriptors(int any_fd)
{
	int spare[MIN_SPARE_DESCRIPTORS], count = 0;
	while (count < MIN_SPARE_DESCRIPTORS &&
	       (spare[count] = fcntl(any_fd, F_DUPFD_CLOEXEC, 0)) >= 0)
		count++;
	for (int i = 0; i < count; i++)
		close(spare[i]);
	struct rlimit limit;
	if (count == MIN_SPARE_DESCRIPTORS || getrlimit(RLIMIT_NOFILE, &limit))
		return NULL;
	return error_new("the events leave too few file descriptors to read names with; raise the "
			 "limit with 'ulimit -n %llu', which may take root",
			 (unsigned long long)limit.rlim_cur + AMPLE_SPARE_DESCRIPTORS);
}

/* Everything that can refuse, before anything is changed. */
static struct error *prepare(struct recorder *recorder)
{
	struct recorder_options *options = recorder->options;
	recorder->result->failure = EXIT_USAGE;
	TRY(check_vmlinux(recorder));
	if (options->target.pids.count)
		recorder->result->failure = EXIT_CANNOT_RECORD;
	if (options->jit)
		TRY(runtimes_prepare(&recorder->runtimes, &options->target));
	TRY(target_prepare(&recorder->target, &options->target));
	recorder->result->failure = EXIT_CANNOT_RECORD;
	TRY(pmu_list_read(PMU_FOLDER, &recorder->pmus));
	struct perf_host host =
		perf_host_detect(&recorder->pmus, target_is_whole_cpus(&options->target));
	host.takes_stacks = options->stacks.method != STACKS_NONE;
	struct live_options live = {.target = &recorder->target,
				    .pmus = &recorder->pmus,
				    .arena = &recorder->arena,
				    .ring_pages = options->ring_pages,

				    .is_always_on = options->rotation.is_always_on};
	TRY(recorder->mode->open_source(recorder->mode, &host, &live));
	recorder->source = recorder->service.source = live.source;
	options->rotation.has_command = options->target.argv != NULL;
	TRY(rotation_claim(&recorder->rotation, &options->rotation, &options->output));
	/* Reading kallsyms is the costliest part of startup, and per-CPU events would sample it. */
	if ((target_is_whole_cpus(&options->target) || recorder->mode->take_kallsyms) &&
	    live.source->uses_kernel)
		TRY(kallsyms_open_running_core(&recorder->kallsyms));
	if (recorder->mode->take_kallsyms) {
		TRY(kallsyms_fetch_all(KALLSYMS_PATH, &recorder->kallsyms));
		TRY(recorder->mode->take_kallsyms(recorder->mode, &recorder->kallsyms));
	}
	if (options->jit)
		TRY(runtimes_start(&recorder->runtimes, &recorder->target));
	TRY(live_open(&recorder->live, &live, &recorder->records));
	if (recorder->mode->takes_requests) {
		recorder->result->failure = EXIT_CANNOT_STORE;
		TRY(service_open(&recorder->service));
		recorder->result->failure = EXIT_CANNOT_RECORD;
	}
	TRY(check_spare_descriptors(recorder->rotation.output.folder));
	recorder->description.run =
		(struct run){.callgraph = stack_method_names[options->stacks.method],
			     .separate_thread = options->separate_thread,
			     .separate_cpu = options->separate_cpu,
			     .resolution = options->resolution};
	TRY(live_describe(&recorder->live, options->argv, &recorder->description));
	return note_small_rings(recorder);
}

static struct error *push_records(void *context, void *records)
{
	struct recorder *recorder = context;
	if (recorder->runtimes.leftovers)
		TRY(leftovers_follow(recorder->runtimes.leftovers, records));
	return pipeline_push(recorder->pipeline, records);
}

/* The target is running by now, and SQLite syncs a new log's header, which can take seconds. */
static struct error *begin_file(struct recorder *recorder, const struct rotation_point *first,
				struct writer_options *writer)
{
	struct drainer drainer;
	TRY(drainer_start(&drainer, &recorder->live.evlist, &recorder->records));
	struct error *error =
		rotation_begin(&recorder->rotation, &recorder->description, first, writer);
	return error_first(error, drainer_stop(&drainer));
}

static struct error *start_pipeline(struct recorder *recorder, const struct rotation_point *first)
{
	const struct evlist *evlist = &recorder->live.evlist;
	struct pipeline_options options = {
		.writer = {.symbolizer = {.finder = &recorder->options->finder,
					  .kallsyms_path = KALLSYMS_PATH,
					  .kernel_release =
						  recorder->description.run.kernel_release,
					  .kernel_build_id = recorder->kernel_build_id,
					  .read_ahead = &recorder->kallsyms,
					  .skip_lines = recorder->options->skip_lines},
			   .is_always_on = recorder->options->rotation.is_always_on},
		.watcher = rotation_watch,
		.watcher_context = &recorder->rotation,
		.cpus = evlist->is_whole_cpus ? evlist->cpus.count : 0,
		.start_time = recorder->start_time,
		.recorder_pid = getpid(),
		.keeps_times = recorder->options->resolution != 0,
		.in_pid_namespace = !in_initial_pid_namespace(),
		.trusts_only_unwind_data = recorder->options->stacks.method == STACKS_DWARF,
		.unwinds = recorder->options->stacks.method != STACKS_NONE,
		.chain_limit = (uint32_t)kernel_setting("perf_event_max_stack", 0),
	};
	if (recorder->runtimes.leftovers)
		options.dump_keeper =
			(struct dump_keeper){leftovers_take_dump, recorder->runtimes.leftovers};
	TRY(begin_file(recorder, first, &options.writer));
	TRY(pipeline_create(&options, &recorder->pipeline));
	TRY(recorder->mode->add_sinks(recorder->mode, pipeline_sinks(recorder->pipeline)));
	struct queue_worker worker = {"oplite-count", push_records, record_batch_dispose, recorder,
				      MAX_WAITING_BYTES};
	return work_queue_open(&worker, &recorder->to_pipeline);
}

static void say_started(const struct recorder *recorder)
{
	if (recorder->options->quiet || recorder->options->detach)
		return;
	if (!recorder->options->target.argv) {
		fprintf(recorder->mode->ends_in_report ? stderr : stdout,
			"%s: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n",
			program_invocation_short_name, getpid());
		fflush(stdout);
	}
	cli_say(recorder->options->starts_paused ? "Profiler started, paused until " OPERF
						   " --resume"
						 : "Profiler started");
}

void add_output_option(struct text *command, const struct output_options *where)
{
	if (!where->database && !where->session_dir)
		return;
	text_add(command, where->database ? " --db " : " --session-dir ");
	text_add_shell_word(command, where->database ? where->database : where->session_dir);
}

static void say_notes(const struct run_description *description)
{
	vector_for_each(note, &description->notes) {
		if (!note->is_warning)
			cli_say("%s", note->text);
	}
}

static void leave_caller(const struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	struct text where DEINIT(text_deinit) = {0};
	add_output_option(&where, &options->output);
	if (!options->quiet)
		cli_say("Profiler started%s as process %d; end it with: " OPERF " --stop%s",
			options->starts_paused ? ", paused," : "", getpid(), text_string(&where));
	detach_release_caller(options->detach);
	cli_say("started as process %d: %s", getpid(), recorder->description.run.command_line);
	say_notes(&recorder->description);
}

static struct error *start(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	say_notes(&recorder->description);
	if (options->target.argv)
		say_started(recorder);
	recorder->start_time = monotonic_now();
	struct rotation_point *first CLEANUP(rotation_point_destroy) = NULL;
	TRY(live_rotation_point(&recorder->live, recorder->start_time, &first));
	evlist_start(&recorder->live.evlist, recorder->start_time);
	recorder->result->failure = EXIT_USAGE;
	TRY(target_start(&recorder->target));

	recorder->result->failure = EXIT_CANNOT_STORE;
	TRY(start_pipeline(recorder, first));
	TRY(service_start(&recorder->service, recorder->start_time, &recorder->records));
	if (!options->target.argv)
		say_started(recorder);
	if (options->detach)
		leave_caller(recorder);
	else if (!options->quiet)
		recorder->status = status_line_create();
	return NULL;
}

/*
 * At a low rate the pipeline's caches go cold between passes, which costs more than its work does.
 * So samples wait until they complete a second. Other records tell of a task or a file that may
 * soon be gone, and neither they nor the samples after them wait.
 */
static bool is_urgent(struct recorder *recorder)
{
	const struct record_batch *records = &recorder->records;
	vector_for_each(record, &records->all) {
		if (record->type != RECORD_SAMPLE && record->time > recorder->last_sideband)
			recorder->last_sideband = record->time;
	}
	uint64_t before = recorder->sent_horizon, start = recorder->live.point_time;
	recorder->sent_horizon = records->horizon;
	return !recorder->options->rotation.is_always_on || before <= start ||
	       before <= recorder->last_sideband + SECOND ||
	       (before - start) / SECOND != (records->horizon - start) / SECOND;
}

static struct error *send_records(struct recorder *recorder)
{
	vector_for_each(record, &recorder->records.all) {
		if (record->type == RECORD_NOTE) {
			status_line_clear(&recorder->status);
			cli_say("%s", record->text);
		}
	}
	return record_batch_send(recorder->to_pipeline, &recorder->records, is_urgent(recorder));
}

static struct message describe_progress(struct recorder *recorder, uint64_t now)
{
	uint64_t samples = pipeline_sample_count(recorder->pipeline);
	return message_format("%s %s%s in %s, %s lost, %s", group_digits(samples).text,
			      recorder->mode->unit, plural(samples),
			      format_duration(now - recorder->start_time).text,
			      group_digits(recorder->live.lost).text,
			      format_size(rotation_status(&recorder->rotation).size).text);
}

static struct error *run(struct recorder *recorder)
{
	while (!target_should_stop(&recorder->target)) {
		bool has_room = !work_queue_is_full(recorder->to_pipeline);
		/* So that a rotation point's sum of the samples' weights is as recent as its
		 * counts. */
		if (has_room)
			TRY(evlist_drain(&recorder->live.evlist, &recorder->records));
		TRY(service_pass(&recorder->service, pipeline_sample_count(recorder->pipeline),
				 &recorder->records));
		if (recorder->service.stoppers.count)
			break;
		if (has_room) {
			TRY(live_read(&recorder->live, &recorder->records));
			TRY(send_records(recorder));
		}
		if (status_line_is_due(&recorder->status))
			status_line_show(&recorder->status,
					 describe_progress(recorder, monotonic_now()).text);
		target_note_cpu_times(&recorder->target, monotonic_now() - recorder->start_time);
		bool has_exits = monotonic_now() < recorder->live.last_exit + SECOND;
		recorder->target.look_interval = has_exits ? 0 : SECOND;
		recorder->service.is_asked = live_wait(&recorder->live, has_room,
						       control_fd(&recorder->service.control));
	}
	return NULL;
}

static struct error *stop(struct recorder *recorder)
{
	recorder->end_time = monotonic_now();
	TRY(live_stop(&recorder->live, &recorder->records));
	struct rotation_point *last CLEANUP(rotation_point_destroy) = NULL;
	TRY(live_rotation_point(&recorder->live, recorder->end_time, &last));
	target_ask_to_end(&recorder->target);
	if (target_ended_by_itself(&recorder->target))
		last->exit_status =
			(struct optional_i32){true, command_exit_code(&recorder->target.command)};
	else
		last->was_stopped = recorder->target.command.released;
	if (recorder->status.shown)
		status_line_show(&recorder->status, "saving names and source lines...");
	TRY(send_records(recorder));
	TRY(work_queue_close(TAKE(recorder->to_pipeline)));
	struct event_source *source = recorder->source;
	if (source->ops->finish)
		TRY(source->ops->finish(source));
	TRY(pipeline_finish(recorder->pipeline, recorder->end_time));
	TRY(rotation_end(&recorder->rotation, last));
	status_line_clear(&recorder->status);
	target_finish(&recorder->target);
	housekeeper_finish(&recorder->service.housekeeper);
	return recorder->rotation.output.fd < 0
		       ? NULL
		       : output_check_still_there(&recorder->rotation.output);
}

static struct message describe_result(struct recorder *recorder)
{
	struct rotation *rotation = &recorder->rotation;
	struct rotation_status status = rotation_status(rotation);
	struct message progress = describe_progress(recorder, recorder->end_time);
	struct message unstored =
		message_format("; %s could not be stored", group_digits(status.unstored).text);
	bool rotates = limit_is_set(rotation->options->rotate);
	return message_format(
		"%s in %s%s%s%s%s", progress.text, status.rotations ? "the last file, " : "",
		rotates ? path_parent(rotation->shown.text).text : rotation->shown.text,
		rotates ? "/" : "", rotates ? status.last_file : "",
		status.unstored ? unstored.text : "");
}

static void say_done(struct recorder *recorder)
{
	const struct recorder_mode *mode = recorder->mode;
	bool is_quiet = recorder->options->quiet || recorder->options->detach;
	if (mode->warn)
		mode->warn(mode, &recorder->live, pipeline_sample_count(recorder->pipeline));
	if (recorder->options->detach)
		cli_say("stopped: %s", describe_result(recorder).text);
	if (!is_quiet) {
		target_report_failure(&recorder->target);
		fputs("\nProfiling done.\n", stderr);
		cli_say("%s", describe_result(recorder).text);
	}
	if (mode->conclude)
		mode->conclude(mode, is_quiet);
}

/* Any step that writes or opens a file can hit these limits, and strerror suggests no remedy. */
static struct error *explain_limit(struct error *error)
{
	if (error && error->errnum == EFBIG)
		return error_wrap(error, "raise 'ulimit -f', or use another file system");
	if (error && error->errnum == EMFILE)
		return error_wrap(error, "raise 'ulimit -n'");
	return error;
}

static struct error *run_to_the_end(struct recorder *recorder)
{
	TRY(prepare(recorder));
	TRY(start(recorder));
	TRY(run(recorder));
	return stop(recorder);
}

struct error *record(struct recorder_options *options, struct recorder_mode *mode,
		     struct recorder_result *result)
{
	struct recorder recorder DEINIT(recorder_deinit) = {.options = options,
							    .mode = mode,
							    .result = result,
							    .rotation = ROTATION_NONE,
							    .service = SERVICE_NONE,
							    .arena = STACK_ARENA_EMPTY};
	recorder.service.rotation = &recorder.rotation;
	recorder.service.live = &recorder.live;
	recorder.service.target = &recorder.target;
	recorder.service.description = &recorder.description;
	recorder.service.detach = options->detach;
	struct error *error = explain_limit(run_to_the_end(&recorder));
	service_close(&recorder.service, error, error ? "" : describe_result(&recorder).text);
	TRY(error);
	say_done(&recorder);
	result->command_status = command_exit_code(&recorder.target.command);
	return NULL;
}
