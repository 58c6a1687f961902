/* Text for the user that is no error, and the sink through which library code passes it on. */
#ifndef OPLITE_BASE_MESSAGE_H
#define OPLITE_BASE_MESSAGE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

/* Returned by value. Unlike a path, one that is too long keeps its start. */
struct message {
	char text[PATH_MAX];
};
struct message message_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* The command chooses where messages go. The text may hold anything that a file can name. */
struct message_sink {
	/* One line, with no line end. A warning begins with "warning: ". */
	void (*say)(void *context, const char *text);
	/* Replaces the progress line, or for NULL erases it. Gives whether it is shown. Optional.
	 */
	bool (*show_progress)(void *context, const char *text);
	void *context;
};

/* A NULL sink drops its messages. */
void sink_say(const struct message_sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);

/* The progress line of one long job. */
struct progress {
	const struct message_sink *sink;
	uint64_t next_update;
	bool is_shown;
};

struct progress progress_start(const struct message_sink *sink);
/* True twice a second, but not at first, so that a short job shows nothing. */
bool progress_is_due(struct progress *progress);
void progress_show(struct progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);
void progress_clear(struct progress *progress);

#endif
