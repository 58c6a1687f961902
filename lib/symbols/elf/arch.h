/* The little machine code that naming needs to understand. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_ELF_ARCH_H
#define OPLITE_SYMBOLS_ELF_ARCH_H

#include "lib/base/cursor.h"

struct code {
	struct cursor bytes;
	uint64_t address;
	uint64_t got; /* the address of the global offset table */
};

struct symbol_arch {
	unsigned machine;
	unsigned irelative; /* the relocation that calls an IFUNC resolver */
	unsigned stub_alignment, min_stub_size, max_stub_size;
	/* The table slot through which a PLT stub here jumps, or 0 if this is no stub. */
	uint64_t (*stub_slot)(struct code code);
	/* Where the code goes if all it does is jump, or 0. */
	uint64_t (*jump_target)(struct code code);
};

extern const struct symbol_arch symbol_arch_x86_64, symbol_arch_i386, symbol_arch_arm64;

#endif
