/* The ways in which a user may name a function. */
#ifndef OPLITE_REPORT_LOAD_FUNCTION_NAMES_H
#define OPLITE_REPORT_LOAD_FUNCTION_NAMES_H

#include "lib/store/model.h"

/*
 * By its linker name, with or without a version, by an alias, as it is shown, or by a pattern.
 * name_index.c relies on all but a pattern matching whole words.
 */
bool symbol_is_called(const struct symbol *symbol, const char *name);
bool is_name_pattern(const char *name);

#endif
