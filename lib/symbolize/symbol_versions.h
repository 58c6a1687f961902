/* A symbol's version, as in memcpy@GLIBC_2.2.5, is shown only to tell two functions apart. */
#ifndef OPLITE_SYMBOLIZE_SYMBOL_VERSIONS_H
#define OPLITE_SYMBOLIZE_SYMBOL_VERSIONS_H

#include "lib/store/read/profile.h"

/* Takes off the default version (@@). The whole name becomes an alias, so -i and -e know it. */
struct error *symbol_hide_default_version(struct pool *strings, struct symbol *symbol);
/* The same for every name, and for any other version unless its image has a namesake here. */
struct error *profile_hide_symbol_versions(struct profile *profile);

#endif
