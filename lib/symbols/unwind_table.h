/* Reduces a binary's call frame information to a rule for one address. For one thread at a time. */
#ifndef OPLITE_SYMBOLS_UNWIND_TABLE_H
#define OPLITE_SYMBOLS_UNWIND_TABLE_H

#include "lib/base/error.h"
#include "lib/symbols/unwind_rule.h"

struct unwind_table;

/* It keeps a descriptor of its own. A file that is no use gives NULL, and no error. */
struct error *unwind_table_open(int fd, struct unwind_table **table);
void unwind_table_close(struct unwind_table *table);
/* For the instruction at an offset in the file. The table may be NULL. */
struct unwind_rule unwind_table_rule(struct unwind_table *table, const struct unwind_arch *arch,
				     uint64_t offset);
/* Where the call that returns to this offset goes, if it is a direct call in x86 code. */
bool unwind_table_call_target(const struct unwind_table *table, uint64_t offset, uint64_t *target);

#endif
