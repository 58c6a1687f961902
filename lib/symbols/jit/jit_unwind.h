/* Unwind rules for code that is made at run time. They are RULE_CALL, or else RULE_MISSING. */
#ifndef OPLITE_SYMBOLS_JIT_JIT_UNWIND_H
#define OPLITE_SYMBOLS_JIT_JIT_UNWIND_H

#include "lib/symbols/elf/unwind_rule.h"
#include "lib/symbols/jit/jit_files.h"

/* From the .eh_frame in the jitdump's record at `position`, for code of `size` bytes. */
struct unwind_rule jitdump_rule(const struct jitdump_reader *reader, uint64_t position,
				const struct unwind_arch *arch, uint64_t size, uint64_t offset);

/* CPython calls each function through a copy of one stub, which it lists under this prefix. */
bool is_python_trampoline(const char *name);
struct unwind_rule python_trampoline_rule(const struct unwind_arch *arch, uint64_t size,
					  uint64_t offset);

#endif
