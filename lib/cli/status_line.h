/* One line on stderr that is rewritten in place, and only on a terminal. */
#ifndef OPLITE_CLI_STATUS_LINE_H
#define OPLITE_CLI_STATUS_LINE_H

#include <stdbool.h>
#include <stdint.h>

struct status_line {
	bool enabled, shown;
	uint64_t next_update;
};

struct status_line status_line_create(void);
bool status_line_is_due(struct status_line *line);
void status_line_show(struct status_line *line, const char *text);
void status_line_clear(struct status_line *line);

#endif
