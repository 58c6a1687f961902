/*
 * lib/symbols/unwind reduces a binary's CFI, or failing that its machine code, to an unwind rule
 * for one address. It reads files, and never a process. A table is for one thread at a time.
 */
#ifndef OPLITE_SYMBOLS_UNWIND_UNWIND_TABLE_H
#define OPLITE_SYMBOLS_UNWIND_UNWIND_TABLE_H

#include "lib/base/error.h"
#include "lib/symbols/elf/unwind_rule.h"

struct unwind_table;

/* It keeps a descriptor of its own. A file that is no use gives NULL, and no error. */
struct error *unwind_table_open(int fd, struct unwind_table **table);
void unwind_table_close(struct unwind_table *table);
/* For the instruction at an offset in the file. The table may be NULL. */
struct unwind_rule unwind_table_rule(struct unwind_table *table, const struct unwind_arch *arch,
				     uint64_t offset);
/*
 * For code that has RULE_MISSING: what its instructions do on their way to a return. A caller's
 * offset is that of its call's last byte. The result needs unwind_table_is_return_address.
 */
struct unwind_rule unwind_table_infer_rule(struct unwind_table *table, uint64_t offset,
					   bool is_caller);
/* NULL for a table that is NULL. */
const struct unwind_arch *unwind_table_arch(const struct unwind_table *table);
/* Whether a call ends just before this offset, or a signal handler returns to it. */
bool unwind_table_is_return_address(struct unwind_table *table, uint64_t offset);
/* How the call that returns to this offset leads to the Go function at another; see go_calls.h. */
enum go_route unwind_table_go_route(struct unwind_table *table, uint64_t offset, uint64_t callee,
				    uint64_t *site);
/* Whether this is the C library's function that calls main, or a new thread's own function. */
bool unwind_table_calls_main(struct unwind_table *table, uint64_t offset);
/* Where the function that holds this offset is linked, by its CFI. The table may be NULL. */
bool unwind_table_function(struct unwind_table *table, uint64_t offset, uint64_t *start);
/* Where the call that returns to this offset goes, if it is a direct call in x86 code. */
bool unwind_table_call_target(const struct unwind_table *table, uint64_t offset, uint64_t *target);

#endif
