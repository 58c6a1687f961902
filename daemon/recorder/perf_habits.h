/* Answers a command line that was meant for perf with operf's own spelling. */
#ifndef OPLITE_DAEMON_RECORDER_PERF_HABITS_H
#define OPLITE_DAEMON_RECORDER_PERF_HABITS_H

#include "lib/cli/cli.h"

extern const struct cli_hint perf_option_hints[];

/* Straight after cli_parse has failed: a better error for -c100000, or the same. `has_c` is for -c.
 */
struct error *perf_habit_of_count(struct error *error, bool has_c);
/* NULL unless the command is no program, but one of perf's subcommands or the count of its -c. */
struct error *perf_habit_of_command(char **operands, bool has_c);
/* For a command that would be a valid value of an option that was given. */
struct error *perf_habit_of_value(const char *option, const char *word);

#endif
