/*
 * daemon/recorder/ runs one recording from start to end, and talks to the user. It is where the
 * stages are put together: each record_*.c chooses a source and its sinks.
 */
#ifndef OPLITE_DAEMON_RECORDER_RECORDER_H
#define OPLITE_DAEMON_RECORDER_RECORDER_H

#include "daemon/control/detach.h"
#include "daemon/files/rotation.h"
#include "daemon/perf/stack_options.h"
#include "daemon/target/target.h"
#include "lib/symbols/find/finder.h"
#include "libpfm-glue/event.h"
#include "libpfm-glue/open/branches.h"

struct recorder_options {
	char *const *argv; /* our own */
	struct target_options target;
	struct output_options output;
	struct rotation_options rotation;
	struct detach *detach;     /* NULL unless it is a daemon */
	const char *stacks_option; /* the long name of -g */
	struct finder finder;
	struct stack_options stacks;
	struct branch_request branches;
	uint64_t resolution; /* as in struct run */
	size_t ring_pages;
	bool has_default_rings; /* which may be enlarged for short tasks */
	bool separate_thread, separate_cpu, skip_lines, quiet;
	bool exit_with_command, starts_paused;
	bool jit;
	struct path vmlinux;
};

/* OProfile's exit codes. */
enum recorder_status {
	EXIT_USAGE = 1,
	EXIT_CANNOT_RECORD = 2,
	EXIT_CANNOT_STORE = 4
};

struct recorder_result {
	enum recorder_status failure; /* what an error calls for */
	int command_status;
};

struct between_request;
struct label_options;
struct probe_request;

struct error *record_samples(struct recorder_options *options, struct event_list *events,
			     const struct label_options *labels, struct recorder_result *result);
struct error *record_intervals(struct recorder_options *options,
			       const struct between_request *between,
			       const struct probe_request *request, struct recorder_result *result);
struct error *record_deepest_stack(struct recorder_options *options,
				   struct recorder_result *result);
struct error *record_calls(struct recorder_options *options, struct probe_request *request,
			   struct recorder_result *result);

#endif
