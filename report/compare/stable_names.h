/* The parts of names that outlast a rebuild, an upgrade or another run. */
#ifndef OPLITE_REPORT_COMPARE_STABLE_NAMES_H
#define OPLITE_REPORT_COMPARE_STABLE_NAMES_H

#include "lib/base/text.h"
#include "lib/store/model.h"

/* Each of these adds to an empty text. */

/* Without clone suffixes, a symbol version or a BPF program's tag. */
void stable_function_name(const char *name, struct text *stable);
/* The same, but a JIT's name loses only its tier, and the numbers of a class that the JVM made. */
void stable_symbol_name(const struct image *image, const char *name, struct text *stable);
/* The same for every kernel, every build of a module, and every range of anonymous memory. */
void stable_image_name(const struct image *image, struct text *stable);
void stable_app_name(const struct app *app, struct text *stable);
/* "libssl.so" for libssl.so.3, "libc.so" for libc-2.31.so, "python" for python3.11. */
void unversioned_name(const char *name, struct text *stem);

#endif
