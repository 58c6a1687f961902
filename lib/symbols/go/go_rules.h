/* Unwind rules for Go code, from its frame sizes and from what its runtime is known to do. */
#ifndef OPLITE_SYMBOLS_GO_GO_RULES_H
#define OPLITE_SYMBOLS_GO_GO_RULES_H

#include "lib/symbols/elf/segment_reader.h"
#include "lib/symbols/elf/unwind_rule.h"
#include "lib/symbols/go/go_table.h"

/* The rule is RULE_MISSING outside Go code. The table may be NULL. */
struct unwind_rule go_rule_at(struct go_table *table, struct segment_reader *code,
			      const struct unwind_arch *arch, uint64_t address);

#endif
