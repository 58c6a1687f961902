#include "lib/cli/status_line.h"

#include <sys/ioctl.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

#define UPDATE_INTERVAL (500 * MILLISECOND)
#define ERASE_REST "\033[K"

struct status_line status_line_create(void)
{
	return (struct status_line){
		.enabled = isatty(STDERR_FILENO) && !same_text(getenv("TERM"), "dumb"),
		.next_update = monotonic_now() + UPDATE_INTERVAL,
	};
}

bool status_line_is_due(struct status_line *line)
{
	if (!line->enabled || monotonic_now() < line->next_update)
		return false;
	line->next_update = monotonic_now() + UPDATE_INTERVAL;
	/* A background job would write over the prompt. */
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground < 0 || foreground == getpgrp();
}

void status_line_show(struct status_line *line, const char *text)
{
	struct winsize size = {0};
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	/* The cursor goes back to the start, so that other output replaces the line. */
	fprintf(stderr, "\r%.*s" ERASE_REST "\r", size.ws_col ? size.ws_col - 1 : 79, text);
	line->shown = true;
}

void status_line_clear(struct status_line *line)
{
	if (line->shown)
		fputs("\r" ERASE_REST, stderr);
	line->shown = false;
}
