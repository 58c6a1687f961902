#include "lib/symbols/calls/call_arch.h"

#include <elf.h>

const struct call_arch *call_arch_native(void)
{
#if defined(__x86_64__)
	return &call_arch_x86_64;
#elif defined(__aarch64__)
	return &call_arch_arm64;
#else
	return NULL;
#endif
}

const struct call_arch *call_arch_find(unsigned machine)
{
	const struct call_arch *native = call_arch_native();
	if (native == &call_arch_x86_64 && machine == EM_386)
		return &call_arch_i386;
	return native && native->machine == machine ? native : NULL;
}
