/* The options that operf and optime share. */
#ifndef OPLITE_DAEMON_RECORDER_RECORDER_OPTIONS_H
#define OPLITE_DAEMON_RECORDER_RECORDER_OPTIONS_H

#include "daemon/recorder/recorder.h"
#include "lib/cli/cli.h"

enum {
	OPTION_DB = CLI_LONG_ONLY,
	OPTION_DURATION,
	OPTION_CGROUP,
	OPTION_EXIT_WITH_COMMAND,
	OPTION_IMAGE_PATH,
	OPTION_NO_CHILDREN,
	OPTION_NO_LINES,
	OPTION_RING_PAGES,
	OPTION_STACK_SIZE,
	RECORDER_OPTIONS_END /* a command's own ids start here */
};

/* Rows for a command's table of options. */
/* clang-format off */
#define RECORDER_TARGET_OPTIONS \
	{.help = "What to profile (a COMMAND, with its threads and children, or one of these)"}, \
	{'p', "pid", "PID,...", "running processes and their descendants, until they exit"}, \
	{OPTION_NO_CHILDREN, "no-children", NULL, "with --pid, leave out descendants that already run"}, \
	{'s', "system-wide", NULL, "every process and the kernel"}, \
	{OPTION_CGROUP, "cgroup", "PATH", "a cgroup and those below it"}, \
	{'C', "cpu-list", "LIST", "only these CPUs, such as 0,2-5"}, \
	{OPTION_DURATION, "duration", "TIME", "stop after this long, such as 10s or 2m"}

#define RECORDER_METHOD_OPTIONS \
	{OPTION_STACK_SIZE, "stack-size", "SIZE", "how much user stack is unwound (at most 64K)"}, \
	{'k', "vmlinux", "FILE", "the running kernel's ELF file, for source lines"}, \
	{OPTION_IMAGE_PATH, "image-path", "DIR,...", "also look here for modules and debug files"}, \
	{OPTION_NO_LINES, "no-lines", NULL, "do not store source lines"}, \
	{OPTION_RING_PAGES, "ring-pages", "N", "the size of each CPU's sample buffer"}

#define RECORDER_OUTPUT_OPTIONS \
	{.help = "Where"}, \
	{'d', "session-dir", "DIR", "write DIR/current.db (default: oprofile_data)"}, \
	{OPTION_DB, "db", "FILE", "write this file instead"}, \
	{'a', "append", NULL, "add to the profile that is there"}

#define RECORDER_OTHER_OPTIONS \
	{.help = "Other"}, \
	{OPTION_EXIT_WITH_COMMAND, "exit-with-command", NULL, "exit with the status of COMMAND"}, \
	{'q', "quiet", NULL, "print only warnings and errors"}, \
	{'V', "verbose", "LIST", "say which files are tried for names (any LIST)"}
/* clang-format on */

void recorder_options_deinit(struct recorder_options *options);
/* Takes the options above, and ignores others. The options must stay where they are. */
struct error *recorder_on_option(struct recorder_options *options, int id, const char *value);
/* Takes the command, if there is one. */
struct error *recorder_options_finish(struct recorder_options *options, char **operands);
/* Uses this size unless the user gave one. */
struct error *recorder_options_set_ring(struct recorder_options *options, size_t pages);

#endif
