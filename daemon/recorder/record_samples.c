/* operf's recording: sampling as the source, with the sinks for counts and off-CPU time. */
#include <sys/utsname.h>

#include "daemon/recorder/mode.h"
#include "daemon/sampling/blocked_threads.h"
#include "daemon/sampling/label_options.h"
#include "daemon/sampling/sampler.h"
#include "daemon/sinks/branches.h"
#include "daemon/sinks/counts.h"
#include "daemon/sinks/memory.h"
#include "daemon/sinks/off_cpu.h"
#include "lib/base/machine.h"
#include "lib/cli/cli.h"
#include "lib/store/read/coverage.h"
#include "lib/symbols/kernel/kallsyms.h"
#include "libpfm-glue/open/memory_checks.h"

struct samples_mode {
	struct recorder_mode mode;
	const struct recorder_options *options;
	struct event_list *events;
	const struct label_options *labels;
	struct sampler sampler;
	struct wait_calls wait_calls;
	struct utsname system;
};

static bool wants_context(const struct samples_mode *samples)
{
	return label_options_want_context(samples->labels,
					  target_is_whole_cpus(&samples->options->target));
}

static struct error *find_context_markers(struct samples_mode *samples,
					  const struct kallsyms *kallsyms)
{
	TRY(context_markers_init(&samples->sampler.markers, kallsyms));
	if (samples->sampler.markers.functions.count || samples->labels->context != CONTEXT_WANTED)
		return NULL;
	if (!samples->sampler.source.uses_kernel)
		return error_new(
			"--context needs samples of kernel mode, and no event takes those; record with sudo, and leave out :u");
	return error_new("--context needs the kernel's addresses, which are hidden; %s",
			 kallsyms_hidden_remedy());
}

static struct error *take_kallsyms(struct recorder_mode *mode, const struct kallsyms *kallsyms)
{
	struct samples_mode *samples = (struct samples_mode *)mode;
	if (samples->sampler.sched.is_wanted)
		TRY(wait_calls_init(&samples->wait_calls, kallsyms));
	return wants_context(samples) ? find_context_markers(samples, kallsyms) : NULL;
}

static struct error *open_source(struct recorder_mode *mode, const struct perf_host *host,
				 struct live_options *live)
{
	struct samples_mode *samples = (struct samples_mode *)mode;
	const struct recorder_options *options = samples->options;
	TRY(events_negotiate_with_memory(samples->events, host));
	TRY(events_add_branches(samples->events, &options->branches, host));
	sampler_init(&samples->sampler, samples->events, live->pmus, live->target,
		     &options->stacks);
	samples->sampler.fields = &samples->labels->plan;
	if (wants_context(samples) || samples->sampler.sched.is_wanted)
		mode->take_kallsyms = take_kallsyms;
	live->source = &samples->sampler.source;
	live->source->is_paused = options->starts_paused;
	/* The watermark is set first, so that enlarging the rings does not delay wake-ups. */
	live->wakeup_bytes = live->ring_pages * (size_t)getpagesize() / 4;
	if (options->has_default_rings && !target_is_whole_cpus(&options->target))
		live->ring_pages =
			pacer_ring_pages(samples->events, options->stacks.size, live->ring_pages);
	if (options->has_default_rings && samples->sampler.sched.is_wanted)
		live->ring_pages = sched_events_ring_pages(live->ring_pages);
	return blocked_threads_prepare(&samples->sampler);
}

static struct error *add_memory_sink(struct samples_mode *samples, struct sinks *sinks)
{
	if (!samples->sampler.source.wants_data_maps)
		return NULL;
	uname(&samples->system);
	struct kernel_sources kernel = {KALLSYMS_PATH, samples->options->finder.vmlinux,
					samples->system.release,
					build_id_from_notes_file("/sys/kernel/notes")};
	int_list latency_events CLEANUP_VECTOR = {0};
	vector_for_each(event, &samples->events->events) {
		if (event->memory.weighs_latency)
			TRY(vector_push(&latency_events,
					(int)(event - samples->events->events.items)));
	}
	return memory_add_sink(sinks, &kernel, &latency_events);
}

static struct error *add_sinks(struct recorder_mode *mode, struct sinks *sinks)
{
	TRY(add_memory_sink((struct samples_mode *)mode, sinks));
	const struct samples_mode *samples = (struct samples_mode *)mode;
	const struct recorder_options *options = samples->options;
	struct off_cpu_options off_cpu = {.event = NO_EVENT,
					  .clock_event = NO_EVENT,
					  .follows_tasks = !target_is_whole_cpus(&options->target),
					  .in_pid_namespace = !in_initial_pid_namespace(),
					  .has_contexts =
						  samples->sampler.markers.functions.count > 0,
					  .calls = &samples->wait_calls};
	int_list auxiliary_events CLEANUP_VECTOR = {0};
	for (uint32_t i = 0; i < samples->events->events.count; i++) {
		const struct event_spec *event = &samples->events->events.items[i];
		if (event->is_auxiliary)
			TRY(vector_push(&auxiliary_events, (int)i));
		if (event->is_off_cpu) {
			off_cpu.event = i;
		} else if (off_cpu.clock_event == NO_EVENT && event_is_clock(event)) {
			off_cpu.clock_event = i;
			off_cpu.clock_period = event->period;
		}
	}
	TRY(counts_add_sink(sinks, &samples->labels->plan, &auxiliary_events));
	if (options->branches.kinds && !options->branches.is_for_stacks)
		TRY(branches_add_sink(sinks));
	return off_cpu.event == NO_EVENT ? NULL : off_cpu_add_sink(sinks, &off_cpu);
}

static void close_source(struct recorder_mode *mode)
{
	sampler_deinit(&((struct samples_mode *)mode)->sampler);
	wait_calls_deinit(&((struct samples_mode *)mode)->wait_calls);
}

static void warn_of_losses(const struct recorder_mode *mode, const struct live *live,
			   uint64_t counted)
{
	const struct sampler *sampler = &((const struct samples_mode *)mode)->sampler;
	if (!counted && sampler_spec(sampler, 0)->memory.is_ibs && sampler->usage[0].sampled)
		cli_say("warning: none of IBS's samples was a load or a store; the kernel tells them "
			"apart from Linux 6.1 on");
	if (live->overflowed)
		cli_say("warning: %s records were lost, mappings perhaps among them; sample less often "
			"or raise --ring-pages",
			group_digits(live->overflowed).text);
	uint64_t dropped = live->lost - live->overflowed;
	if (dropped > counted / 100)
		cli_say("warning: the kernel or the hardware discarded %s samples; sample less often",
			group_digits(dropped).text);
	if (live->throttles)
		cli_say("warning: the kernel throttled sampling %s time%s, so busy code is under-counted; sample less often",
			group_digits(live->throttles).text, plural(live->throttles));
}

/* Warns of each event whose coverage is low, and otherwise gives the first event's. */
static void say_coverage(const struct sampler *sampler, bool only_warnings)
{
	for (uint32_t i = 0, earlier = 0; i < sampler->events->events.count; i++) {
		if (sampler_spec(sampler, i)->is_auxiliary)
			continue;
		bool is_first = !earlier++;
		/* Of the whole recording, in however many files. */
		struct event row = sampler_event_row(sampler, i, &sampler->reported[i]);
		struct coverage coverage = {0};
		coverage_add(&coverage, &row);
		struct message warning = coverage_warning(&coverage);
		if (*warning.text)
			cli_say("warning: %s", warning.text);
		else if (!only_warnings && is_first && coverage.counted)
			cli_say("the samples cover %s", coverage_describe(&coverage).text);
	}
}

static bool has_off_cpu(const struct event_list *events)
{
	vector_for_each(event, &events->events) {
		if (event->is_off_cpu)
			return true;
	}
	return false;
}

static const char *best_view(const struct recorder_options *options,
			     const struct event_list *events)
{
	if (has_off_cpu(events))
		return "--waits";
	if (options->branches.kinds && !options->branches.is_for_stacks)
		return "--branches";
	if (event_samples_memory(&events->events.items[events->events.count - 1]))
		return "--by=data,level";
	if (options->stacks.method)
		return "--tree";
	if (events->events.items[0].code.type == PERF_TYPE_TRACEPOINT)
		return "--by=pid,symbol";
	return options->target.system_wide ? "--modules" : "-l";
}

static void say_next_step(const struct recorder_options *options, const struct event_list *events,
			  const struct label_options *labels)
{
	struct text next DEINIT(text_deinit) = {0};
	vector_for_each(key, &labels->keys)
		text_add(&next, "%s%s%s", next.length ? "," : "--by=", field_key_prefix(*key),
			 *key);
	if (!next.length)
		text_add(&next, "%s", best_view(options, events));
	size_t kinds_of_column = (size_t)options->separate_thread + options->separate_cpu +
				 (events->events.count > 1);
	if (kinds_of_column > 1 && !has_off_cpu(events))
		text_add(&next, " --merge=%s", events->events.count > 1 ? "cpu,tgid" : "cpu");
	add_output_option(&next, &options->output);
	cli_say("next, run: " OPREPORT " %s", text_string(&next));
}

static void conclude(const struct recorder_mode *mode, bool only_warnings)
{
	const struct samples_mode *samples = (const struct samples_mode *)mode;
	say_coverage(&samples->sampler, only_warnings);
	if (only_warnings)
		return;
	const struct target_options *target = &samples->options->target;
	if (samples->sampler.sched.is_available &&
	    (!target->system_wide || target->cgroup || target->cpus.count))
		cli_say("only --system-wide is sure to see wake-ups by interrupts, exiting tasks and tasks "
			"outside the target; a wait with no waker counts as blocked until the thread runs");
	say_next_step(samples->options, samples->events, samples->labels);
}

struct error *record_samples(struct recorder_options *options, struct event_list *events,
			     const struct label_options *labels, struct recorder_result *result)
{
	struct samples_mode samples = {.mode = {.unit = "sample",
						.takes_requests = true,
						.open_source = open_source,
						.add_sinks = add_sinks,
						.close = close_source,
						.warn = warn_of_losses,
						.conclude = conclude},
				       .options = options,
				       .events = events,
				       .labels = labels};
	return record(options, &samples.mode, result);
}
