/*
 * lib/oprofile reads OProfile's sample files into a profile in memory, and symbolizes them. It
 * writes no file.
 */
#ifndef OPLITE_OPROFILE_SESSION_H
#define OPLITE_OPROFILE_SESSION_H

#include "lib/store/read/profile.h"
#include "lib/symbols/find/finder.h"

/* In a session folder, what holds a folder for each of OProfile's sessions. */
#define OPROFILE_SAMPLES "samples"

/* Whether it is the folder of one session. */
bool oprofile_is_session(const char *folder);
/*
 * Adds a folder such as oprofile_data/samples/current to the profile, as one run that is held in
 * memory. Its code is named now, from the files that the finder gives.
 */
struct error *oprofile_read_session(struct profile *profile, const char *folder,
				    struct finder *finder, bool with_lines);

#endif
