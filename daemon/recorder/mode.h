/* What differs between the kinds of recording. Private to daemon/recorder/. */
#ifndef OPLITE_DAEMON_RECORDER_MODE_H
#define OPLITE_DAEMON_RECORDER_MODE_H

#include "daemon/live/live.h"
#include "daemon/recorder/recorder.h"
#include "daemon/sinks/sink.h"

struct kallsyms;

/* It is the first member of the mode's own struct. */
struct recorder_mode {
	const char *unit;    /* such as "sample" or "call" */
	bool takes_requests; /* such as --status; its source must be able to pause */
	bool ends_in_report; /* so standard output is kept free for that */
	/* Sets live->source, and may enlarge the rings. It changes nothing that `close` does not
	 * undo. */
	struct error *(*open_source)(struct recorder_mode *mode, const struct perf_host *host,
				     struct live_options *live);
	/* If open_source sets it, it is called before the events are opened. */
	struct error *(*take_kallsyms)(struct recorder_mode *mode, const struct kallsyms *kallsyms);
	struct error *(*add_sinks)(struct recorder_mode *mode, struct sinks *sinks);
	/* Once the events are closed and the pipeline has gone, even if open_source was not called.
	 */
	void (*close)(struct recorder_mode *mode);
	/* Before and after the line that says what was saved. They may be NULL. */
	void (*warn)(const struct recorder_mode *mode, const struct live *live, uint64_t counted);
	void (*conclude)(const struct recorder_mode *mode, bool only_warnings);
};

struct error *record(struct recorder_options *options, struct recorder_mode *mode,
		     struct recorder_result *result);
/* Adds --db or --session-dir to a command that is suggested, if the user gave one. */
void add_output_option(struct text *command, const struct output_options *where);

#endif
