/* OProfile notes neither the machine nor the kernel that it recorded. Private to lib/oprofile. */
#ifndef OPLITE_OPROFILE_SESSION_BOOT_H
#define OPLITE_OPROFILE_SESSION_BOOT_H

#include <stdbool.h>
#include <time.h>

/*
 * Whether the session was recorded on this machine since it booted. A copy cannot keep a file's
 * ctime. So it was if the sample files are on a local disk, and their ctimes (`oldest` to `newest`)
 * fall within a recording that operf.log dates after the boot.
 */
bool session_is_of_this_boot(const char *folder, time_t oldest, time_t newest);

#endif
