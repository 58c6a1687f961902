/* Runs an FDE's instructions (DWARF 5, section 6.4) up to one address. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_UNWIND_CFI_ROW_H
#define OPLITE_SYMBOLS_UNWIND_CFI_ROW_H

#include "lib/symbols/elf/cfi_index.h"
#include "lib/symbols/elf/unwind_rule.h"

/* RULE_ROOT here says only that the return address is undefined. */
struct unwind_rule cfi_rule_at(const struct cfi_index *index, const struct cfi_fde *fde,
			       const struct unwind_arch *arch, uint64_t address);

#endif
