/* What the user asks of optime --between. */
#ifndef OPLITE_DAEMON_BETWEEN_REQUEST_H
#define OPLITE_DAEMON_BETWEEN_REQUEST_H

#include "daemon/probes/plan/request.h"

enum side {
	SIDE_START,
	SIDE_END,
	SIDES
};

enum {
	MAX_KEY_PARTS = 6
};

enum key_source {
	KEY_FROM_EVENT, /* a tracepoint's field or a function's argument */
	KEY_FROM_THREAD,
	KEY_FROM_PROCESS,
	KEY_FROM_CPU
};

struct key_part {
	enum key_source source;
	const char *names[SIDES];
};

/* A zeroed one asks for nothing. */
struct between_request {
	const char *events[SIDES]; /* each "subsystem:name", or a pattern of functions */
	struct key_part parts[MAX_KEY_PARTS];
	size_t part_count;
};

/* The names are kept in `strings`. */
struct error *between_parse_events(struct between_request *request, struct pool *strings,
				   const char *text);
struct error *between_parse_key(struct between_request *request, struct pool *strings,
				const char *text);
/* Refuses what only calls have, and asks `probes` for the entries of the functions. */
struct error *between_complete(struct between_request *request, struct probe_request *probes);
bool between_is_tracepoint(const struct between_request *request, enum side side);
bool between_key_has(const struct between_request *request, enum key_source source);

#endif
