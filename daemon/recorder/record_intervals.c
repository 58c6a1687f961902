/* The recording of optime --between: its two events as the source, and the intervals sink. */
#include "daemon/between/intervals.h"
#include "daemon/between/source.h"
#include "daemon/recorder/mode.h"

struct intervals_mode {
	struct recorder_mode mode;
	struct recorder_options *options;
	const struct probe_request *request;
	struct between_source between;
};

static struct error *open_source(struct recorder_mode *mode, const struct perf_host *host,
				 struct live_options *live)
{
	(void)host;
	struct intervals_mode *intervals = (struct intervals_mode *)mode;
	live->source = &intervals->between.session.source;
	return between_source_open(&intervals->between, intervals->request, live->target,
				   &intervals->options->finder, live->pmus,
				   &intervals->options->stacks);
}

static struct error *add_sinks(struct recorder_mode *mode, struct sinks *sinks)
{
	struct intervals_mode *intervals = (struct intervals_mode *)mode;
	struct intervals_options options = {.endpoints = &intervals->between.endpoints,
					    .cpus = &intervals->options->target.cpus,
					    .own_pid = getpid()};
	return intervals_add_sink(sinks, &options);
}

static void close_source(struct recorder_mode *mode)
{
	between_source_close(&((struct intervals_mode *)mode)->between);
}

struct error *record_intervals(struct recorder_options *options,
			       const struct between_request *between,
			       const struct probe_request *request, struct recorder_result *result)
{
	struct intervals_mode intervals = {.mode = {.unit = "interval",
						    .ends_in_report = true,
						    .open_source = open_source,
						    .add_sinks = add_sinks,
						    .close = close_source},
					   .options = options,
					   .request = request,
					   .between.endpoints.request = between};
	return record(options, &intervals.mode, result);
}
