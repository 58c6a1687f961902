/* A symbol's version, as in memcpy@GLIBC_2.2.5, is shown only where it tells two functions apart.
 */
#ifndef OPLITE_SYMBOLS_SYMBOL_VERSIONS_H
#define OPLITE_SYMBOLS_SYMBOL_VERSIONS_H

#include "lib/store/profile.h"

/*
 * Takes the default version (@@) off every name, and any other unless the profile has a namesake in
 * that image. The whole name becomes an alias, so -i and -e still know it.
 */
struct error *profile_hide_symbol_versions(struct profile *profile);

#endif
