/* Care with files that another user controls, and may change or replace while we read them. */
#ifndef OPLITE_SYMBOLS_ELF_FOREIGN_H
#define OPLITE_SYMBOLS_ELF_FOREIGN_H

#include "lib/base/file.h"

/* True unless the user is us, root or sudo's caller, who can have operf run any command anyway. */
bool user_is_foreign(uid_t user);
/* As open_regular, but a foreign user's link leads only to that user's own file, or gives EPERM. */
int open_through_safe_links(const char *path);
/* A sparse file costs its maker nothing, but would take us long to read or fill our memory. */
bool file_has_vast_holes(int fd);

#endif
