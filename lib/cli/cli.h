/*
 * lib/cli has what the commands share: options from one table, --help, messages, dates and CSV or
 * JSON rows. It is the only folder of lib/ that prints.
 */
#ifndef OPLITE_CLI_CLI_H
#define OPLITE_CLI_CLI_H

#include <stdbool.h>

#include "lib/base/error.h"
#include "lib/base/message.h"
#include "lib/base/text.h"

/* Ids from here on have no short form; a smaller id is the option's letter. */
enum {
	CLI_LONG_ONLY = 256
};

/*
 * A row without a name is a heading in the help. A row without help is left out of it. An argument
 * written "[=VALUE]" is optional, and only the long form takes it.
 */
struct cli_option {
	int id;
	const char *name, *argument, *help;
};

/* Another tool's option, and what to write here instead. A list of them ends with a zeroed one. */
struct cli_hint {
	const char *option, *advice;
};

struct cli_command {
	const char *name, *usage, *summary, *epilogue;
	const struct cli_option *options;
	size_t option_count;
	const struct cli_hint *hints; /* may be NULL */
	/*
	 * A command that runs another stops at the first operand, as OProfile's getopt_long tools
	 * do. The others mix options with operands and read -t=20 as 20, as its popt tools do.
	 */
	bool runs_command;
	struct error *(*on_option)(void *context, int id, const char *value);
};

struct cli_result {
	bool answered; /* help or the version was printed, so there is nothing more to do */
	char **operands;
};

struct error *cli_parse(const struct cli_command *command, int argc, char **argv, void *context,
			struct cli_result *result);

/* One line on stderr after the program's name, with untrusted text made visible. */
void cli_say(const char *format, ...) PRINTF_LIKE(1, 2);
/* Gives library code's messages to cli_say, and its progress to a status line. */
extern const struct message_sink cli_sink;
/* Adds such a line to `remarks`, where a NUL ends each. If that is NULL, says it at once. */
void cli_remark(struct text *remarks, const char *format, ...) PRINTF_LIKE(2, 3);
#define remarks_for_each(line, remarks)                                                            \
	for (const char *(line) = (remarks)->data;                                                 \
	     (line) && (line) < (remarks)->data + (remarks)->length; (line) += strlen(line) + 1)
/* Prints and frees the error, if any, and then gives `status`; otherwise 0. */
int cli_exit_status(struct error *error, int status);

/* stdout for a NULL path or "-". */
struct error *cli_open_output(const char *path, FILE **out);
/* Reports any write that failed on the way. */
struct error *cli_close_output(FILE *out, const char *path);

#endif
