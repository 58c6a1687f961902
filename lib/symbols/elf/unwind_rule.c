#include "lib/symbols/elf/unwind_rule.h"

#include <string.h>

const struct unwind_arch *unwind_arch_find(const char *machine_name, bool is_32_bit)
{
	if (!strcmp(machine_name, "x86_64"))
		return is_32_bit ? &unwind_arch_i386 : &unwind_arch_x86_64;
	return !strcmp(machine_name, "aarch64") && !is_32_bit ? &unwind_arch_arm64 : NULL;
}

uint64_t unwind_arch_register_mask(const struct unwind_arch *arch)
{
	uint64_t mask = 0;
	for (int i = 0; i < arch->register_count; i++)
		mask |= UINT64_C(1) << arch->perf_numbers[i];
	return mask;
}

int unwind_arch_register(const struct unwind_arch *arch, uint64_t dwarf_number)
{
	for (int i = 0; i < arch->register_count; i++) {
		if (arch->dwarf_numbers[i] == dwarf_number)
			return i;
	}
	return UNWIND_NOTHING;
}
