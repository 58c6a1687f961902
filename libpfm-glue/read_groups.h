/* Groups written {a,b}:S, in which one event takes the samples and each sample reads them all. */
#ifndef OPLITE_GLUE_READ_GROUPS_H
#define OPLITE_GLUE_READ_GROUPS_H

#include "libpfm-glue/event.h"

/* Takes the S out of the modifiers that follow a group, in place. Gives whether it was there. */
bool read_group_take_modifier(char *suffix);
/*
 * Before setting rates: chooses the event that samples in each such group. If the kernel cannot
 * read a group for this target, each member samples for itself instead, with a note.
 */
struct error *read_groups_settle(struct event_list *list, bool can_read);

#endif
