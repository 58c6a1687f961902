/* --inline: rewrites a profile in memory so that its functions are those of the source. */
#ifndef OPLITE_REPORT_LOAD_INLINES_H
#define OPLITE_REPORT_LOAD_INLINES_H

#include "lib/store/read/profile.h"

/*
 * Gives each inlined call a frame, and each clone of a function that function's symbol. The stacks
 * are numbered anew: `moved` gets the new id of each stored one. Timings get theirs at once.
 */
struct error *expand_inlines(struct profile *profile, id_list *moved);

#endif
