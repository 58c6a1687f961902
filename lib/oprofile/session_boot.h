/* OProfile notes neither the machine nor the kernel that it recorded. Private to lib/oprofile. */
#ifndef OPLITE_OPROFILE_SESSION_BOOT_H
#define OPLITE_OPROFILE_SESSION_BOOT_H

#include <stdbool.h>
#include <time.h>

/*
 * Whether the session was written here since the running kernel started. No copy can keep a file's
 * change time (ctime), so that is so if a local disk shows those of the sample files, from `oldest`
 * to `newest`, inside a recording that operf.log dates after the boot.
 */
bool session_is_of_this_boot(const char *folder, time_t oldest, time_t newest);

#endif
