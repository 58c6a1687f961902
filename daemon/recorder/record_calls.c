/* optime's recording: the probes as the source, and the calls sink. */
#include "daemon/calls/calls.h"
#include "daemon/probes/attach/session.h"
#include "daemon/recorder/mode.h"
#include "lib/cli/cli.h"

struct calls_mode {
	struct recorder_mode mode;
	struct recorder_options *options;
	struct probe_request *request;
	struct probe_session session;
};

static struct error *open_source(struct recorder_mode *mode, const struct perf_host *host,
				 struct live_options *live)
{
	struct calls_mode *calls = (struct calls_mode *)mode;
	TRY(events_negotiate(&calls->request->counters, EVENT_COUNTING, host));
	live->source = &calls->session.source;
	calls->session.ring_bytes = live->ring_pages * (size_t)getpagesize();
	calls->session.messages = calls->options->quiet ? NULL : &cli_sink;
	return probe_session_open(&calls->session, calls->request, live->target,
				  &calls->options->finder, live->pmus, &calls->options->stacks);
}

static struct error *add_sinks(struct recorder_mode *mode, struct sinks *sinks)
{
	struct calls_mode *calls = (struct calls_mode *)mode;
	const struct target_options *target = &calls->options->target;
	struct calls_options options = {.plan = &calls->session.plan,
					.cpus = &target->cpus,
					.own_pid = getpid(),
					.counts_whole_cpus = target_is_whole_cpus(target),
					.begins_in_exec =
						target->argv && !target_is_whole_cpus(target)};
	return calls_add_sink(sinks, &options);
}

static void close_source(struct recorder_mode *mode)
{
	probe_session_close(&((struct calls_mode *)mode)->session);
}

struct error *record_calls(struct recorder_options *options, struct probe_request *request,
			   struct recorder_result *result)
{
	struct calls_mode calls = {.mode = {.unit = "call",
					    .ends_in_report = true,
					    .open_source = open_source,
					    .add_sinks = add_sinks,
					    .close = close_source},
				   .options = options,
				   .request = request};
	return record(options, &calls.mode, result);
}
