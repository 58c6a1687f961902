/*
 * Deletes the files that runtimes write because of --jit. Whether the user asked for one shows only
 * in its writer's options, and those go with the process. So a thread waits in inotify for such a
 * file to appear, and looks at once; if that is too late, the file stays. Node.js writes into its
 * working folder, where the program could see the files; those are deleted as they appear, and its
 * jitdump is kept open.
 */
#ifndef OPLITE_DAEMON_RUNTIMES_LEFTOVERS_H
#define OPLITE_DAEMON_RUNTIMES_LEFTOVERS_H

#include "daemon/records/record.h"
#include "daemon/runtimes/switches.h"

struct leftovers;

/* The switches must outlast it. `sees_only_command` says that every record is a descendant's. */
struct error *leftovers_create(const struct switches *switches, bool sees_only_command,
			       struct leftovers **leftovers);
/* For each batch, on the pipeline's thread, before the pipeline has it. */
struct error *leftovers_follow(struct leftovers *leftovers, const struct record_batch *records);
/* For a struct dump_keeper, whose context is a struct leftovers. */
int leftovers_take_dump(void *context, int32_t pid);
/* Deletes all that is left, and frees it. It may be NULL. */
void leftovers_finish(struct leftovers *leftovers);

#endif
