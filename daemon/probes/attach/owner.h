/*
 * Probes defined in tracefs outlive their maker. Ours carry a token in their names, and their owner
 * holds a lock on that byte of dynamic_events, which shows it to be alive in any namespace. A
 * sweeper removes them if the owner is killed; if both are, the next owner does.
 */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_OWNER_H
#define OPLITE_DAEMON_PROBES_ATTACH_OWNER_H

#include "daemon/ftrace/sweeper.h"
#include "lib/base/file.h"

#define PROBE_GROUP "oplite"

struct probe_owner {
	int tracefs, events; /* -1 until it is claimed */
	struct sweeper sweeper;
	unsigned token, names;
};

#define PROBE_OWNER_NONE ((struct probe_owner){.tracefs = -1, .events = -1})

/* Call it before there are threads or open events, as it forks. */
struct error *probe_owner_claim(struct probe_owner *owner);
/* A name for an event of PROBE_GROUP that no other has. */
struct short_text probe_owner_name(struct probe_owner *owner);
/* Removes all of its events, which must have been closed. */
void probe_owner_clear(const struct probe_owner *owner);
void probe_owner_release(struct probe_owner *owner);

#endif
