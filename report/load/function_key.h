/* A function's identity, as a hash table's key: by its rows in one profile, or by its names. */
#ifndef OPLITE_REPORT_LOAD_FUNCTION_KEY_H
#define OPLITE_REPORT_LOAD_FUNCTION_KEY_H

#include "lib/store/model.h"

/* Within a profile whose loading is done, each function has one symbol row. Views use this key. */
struct symbol_key {
	row_id app, image, symbol;
};

/*
 * For matching functions whose symbol rows differ: across runs, builds or reloads. Strings are
 * interned and compared as pointers. A member that is left zero does not tell functions apart.
 */
struct function_key {
	const char *name;
	const char *section; /* in a module, what the address is relative to */
	uint64_t address;
	uint64_t image_id;            /* the image, within one profile */
	const char *image, *build_id; /* the image, across profiles */
	const char *app;
};

#endif
