/*
 * Whether a C or C++ file's text fits the lines that the debug data gives. gcc notes no checksum,
 * and a recorder's is of the text that it found, which may have been edited since the build.
 */
#ifndef OPLITE_REPORT_SOURCE_FIT_H
#define OPLITE_REPORT_SOURCE_FIT_H

#include "lib/store/read/profile.h"

/* Sets `has_moved` only on evidence, so never for another language or a generated file. */
struct error *source_find_moved_lines(const struct profile *profile, const char *path,
				      const char *text, size_t size, bool *has_moved);

#endif
