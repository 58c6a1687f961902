#include "daemon/count/counting.h"

#include <inttypes.h>
#include <poll.h>

#include "daemon/count/figure_output.h"
#include "lib/base/clock.h"
#include "lib/cli/cli.h"
#include "lib/store/dbfile.h"
#include "libpfm-glue/open/negotiate.h"

/* How soon the end of a process that is not our child is noticed. */
#define WATCH_INTERVAL (50 * MILLISECOND)

struct counting {
	struct counting_options *options;
	struct target target;
	struct pmu_list pmus;
	struct counters counters;
	struct count_output output;
	count_list counts;
	struct count_plan plan;
	struct figures figures;
	struct cpu_times last_times;
	uint64_t last_report;
	/* By event: whether it ever had a counter, and whether it ever waited for one. */
	bool ran[MAX_EVENTS], waited[MAX_EVENTS];
	bool is_starved[MAX_EVENTS]; /* it has waited for longer than multiplexing explains */
	uint64_t enabled[MAX_EVENTS];
	uint64_t began, next_check;
};

static void counting_deinit(struct counting *counting)
{
	counters_close(&counting->counters);
	target_deinit(&counting->target);
	if (counting->output.out && counting->output.out != stdout)
		fclose(counting->output.out);
	count_output_deinit(&counting->output);
	vector_free(&counting->counts);
	count_plan_deinit(&counting->plan);
	figures_deinit(&counting->figures);
	pmu_list_deinit(&counting->pmus);
}

static struct error *open_counters(struct counting *counting, bool *is_usage_error)
{
	struct counting_options *options = counting->options;
	bool whole_cpus = target_is_whole_cpus(&options->target);
	if (options->target.argv && !whole_cpus &&
	    command_gains_privilege(&counting->target.command))
		return error_new(
			"%s gains privilege when it runs, or is unreadable, so the kernel would not count it; "
			"count with --system-wide instead",
			counting->target.command.file.text);
	TRY(pmu_list_read(PMU_FOLDER, &counting->pmus));
	struct perf_host host = perf_host_detect(&counting->pmus, whole_cpus);
	host.is_whole_machine = whole_cpus && !options->target.cpus.count;
	struct count_plan *plan = &counting->plan;
	TRY(count_plan_add_built_in(plan, &options->derived, &host, &options->events));
	*is_usage_error = true;
	TRY(count_plan_add_own(plan, &options->derived, &options->events));
	*is_usage_error = false;
	TRY(events_negotiate(&options->events, EVENT_COUNTING, &host));
	TRY(count_plan_check_cores(plan, &options->events, &counting->pmus));
	vector_for_each(event, &options->events.events) {
		if (options->separate && !whole_cpus &&
		    pmu_is_package_wide(&counting->pmus, event->code.type))
			return error_new(
				"%s counts for a whole package, so no thread has a count of "
				"its own; leave out --separate-thread",
				event->text);
	}
	vector_for_each(note, &options->events.notes)
		cli_say("%s", *note);
	vector_for_each(event, &options->events.events) {
		if (options->verbose)
			cli_say("%s is type=%" PRIu32 " config=0x%" PRIx64, event->text,
				event->code.type, event->code.config);
	}
	counting->counters = (struct counters){
		.target = &counting->target, .events = &options->events, .pmus = &counting->pmus};
	TRY(counters_open(&counting->counters));
	if (counting->counters.may_miss_threads)
		cli_say("warning: the target keeps starting threads, so one that started just now may "
			"be missed");
	return NULL;
}

/* Without --repeat, each measurement is reported at once. */
static struct error *add_figures(struct counting *counting, uint64_t length)
{
	const struct counting_options *options = counting->options;
	const struct command *command = &counting->target.command;
	struct cpu_times times = target_cpu_times(&counting->target), last = counting->last_times;
	counting->last_times = times;
	struct measurement measurement = {
		.counts = &counting->counts,
		.elapsed = length,
		.has_times = options->target.argv && options->derived.summary,
		.times = {times.user > last.user ? times.user - last.user : 0,
			  times.kernel > last.kernel ? times.kernel - last.kernel : 0},
		.switches = options->target.argv && !command->pid && !options->interval
				    ? command->usage.ru_nvcsw + command->usage.ru_nivcsw
				    : -1};
	/* A run that was cut short would spoil the mean of the whole ones. */
	if (counting->figures.runs && counting->target.stop_signal)
		return NULL;
	TRY(figures_add(&counting->figures, &counting->plan, &options->events, &measurement));
	if (options->repeats)
		return NULL;
	figure_output_report(&counting->output, &counting->figures, options->verbose);
	figures_deinit(&counting->figures);
	return NULL;
}

static struct error *report(struct counting *counting)
{
	uint64_t now = monotonic_now();
	TRY(counters_read(&counting->counters, counting->options->separate, &counting->counts));
	vector_for_each(count, &counting->counts) {
		counting->ran[count->event] |= count->running > 0;
		counting->enabled[count->event] += count->enabled;
		counting->waited[count->event] |= count_is_missing(count);
	}
	if (counting->output.has_figures)
		TRY(add_figures(counting, now - counting->last_report));
	else
		count_output_report(&counting->output, &counting->counts,
				    now - counting->last_report);
	counting->last_report = now;
	return NULL;
}

/* Checks at doubling intervals, so that a long run warns before it ends. */
static struct error *warn_of_starved(struct counting *counting, uint64_t now)
{
	const struct event_list *list = &counting->options->events;
	bool unscheduled[MAX_EVENTS] = {0};
	counting->next_check = now + (now - counting->began);
	TRY(counters_find_unscheduled(&counting->counters, UNSCHEDULED_AFTER, unscheduled));
	for (size_t i = 0; i < list->events.count; i++) {
		const struct event_spec *event = &list->events.items[i];
		if (unscheduled[i] && !counting->is_starved[i])
			cli_say("warning: %s is not being scheduled on a counter: %s", event->text,
				explain_unscheduled(list, event, UNSCHEDULED_AFTER).text);
		counting->is_starved[i] |= unscheduled[i];
	}
	return NULL;
}

static struct error *run(struct counting *counting)
{
	const struct counting_options *options = counting->options;
	uint64_t due = options->interval ? counting->last_report + options->interval : UINT64_MAX;
	for (uint64_t reports = 0; !target_should_stop(&counting->target);) {
		uint64_t now = monotonic_now();
		if (now >= counting->next_check)
			TRY(warn_of_starved(counting, now));
		if (options->interval && now >= due) {
			TRY(report(counting));
			if (++reports == options->interval_limit || ferror(counting->output.out))
				return NULL;
			due += (now - due) / options->interval * options->interval +
			       options->interval;
			continue;
		}
		uint64_t pause = target_time_to_wait(
			&counting->target, due - now < WATCH_INTERVAL ? due - now : WATCH_INTERVAL);
		ppoll(&(struct pollfd){counting->target.signal_fd, POLLIN, 0}, 1,
		      &(struct timespec){.tv_nsec = (long)pause}, NULL);
	}
	return report(counting);
}

static struct error *check_all_counted(const struct counting *counting)
{
	const struct event_list *list = &counting->options->events;
	for (size_t i = 0; i < list->events.count; i++) {
		const struct event_spec *event = &list->events.items[i];
		if (counting->waited[i] && !counting->ran[i])
			return error_new(
				"%s was never scheduled on a counter: %s", event->text,
				explain_unscheduled(list, event, counting->enabled[i]).text);
	}
	return NULL;
}

static struct error *start(struct counting *counting)
{
	counting->began = counting->last_report = monotonic_now();
	counting->next_check = counting->began + 2 * UNSCHEDULED_AFTER;
	counting->last_times = (struct cpu_times){0};
	return target_start(&counting->target);
}

/* The status is that of the first run that failed. */
static void finish(struct counting *counting, struct counting_result *result)
{
	target_finish(&counting->target);
	target_report_failure(&counting->target);
	if (!result->command_status)
		result->command_status = command_exit_code(&counting->target.command);
}

static struct error *repeat(struct counting *counting, const struct inheritance *inheritance,
			    struct counting_result *result)
{
	while (counting->figures.runs < counting->options->repeats &&
	       !counting->target.stop_signal) {
		finish(counting, result);
		counters_close(&counting->counters);
		TRY(target_prepare_again(&counting->target, inheritance));
		TRY(counters_open(&counting->counters));
		TRY(start(counting));
		TRY(run(counting));
	}
	figure_output_report(&counting->output, &counting->figures, counting->options->verbose);
	return NULL;
}

struct error *count_events(struct counting_options *options, struct counting_result *result)
{
	struct counting counting DEINIT(counting_deinit) = {.options = options};
	result->is_usage_error = !options->target.pids.count && !options->target.tids.count;
	struct inheritance inheritance;
	inheritance_save(&inheritance);
	TRY(target_prepare(&counting.target, &options->target));
	result->is_usage_error = false;
	TRY(open_counters(&counting, &result->is_usage_error));
	counting.output = (struct count_output){.format = options->format,
						.brief = options->brief,
						.separate = options->separate,
						.has_figures = counting_has_figures(options),
						.interval = options->interval,
						.target = &counting.target,
						.events = &options->events};
	result->is_usage_error = true;
	TRY(dbfile_protect(options->output_file));
	TRY(cli_open_output(options->output_file, &counting.output.out));
	TRY(start(&counting));
	result->is_usage_error = false;
	if (!options->target.argv)
		cli_say("Press Ctl-c or 'kill -SIGINT %d' to stop counting", getpid());

	TRY(count_output_begin(&counting.output));
	TRY(run(&counting));
	if (options->repeats)
		TRY(repeat(&counting, &inheritance, result));
	count_output_end(&counting.output);
	TRY(cli_close_output(TAKE(counting.output.out), options->output_file));
	finish(&counting, result);
	return check_all_counted(&counting);
}
