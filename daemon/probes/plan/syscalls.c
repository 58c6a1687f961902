#include "daemon/probes/plan/syscalls.h"

#include <asm/unistd.h>

enum {
	I386_EXIT = SYSCALL_OF_32_BITS + 1,
	I386_EXIT_GROUP = SYSCALL_OF_32_BITS + 252,
	X86_URETPROBE = 335,
	X86_UPROBE = 336
};

#define SYSCALL(name, number) [number] = #name,
static const char *const names[] = {
#include "syscall-names.h"
};
static const char *const names_32[] = {
#ifdef __x86_64__
#include "syscall-names-32.h"
#else
	NULL
#endif
};

const char *syscall_name(uint32_t number)
{
	uint32_t number_32 = number - SYSCALL_OF_32_BITS;
	return number < ARRAY_LENGTH(names)         ? names[number]
	       : number_32 < ARRAY_LENGTH(names_32) ? names_32[number_32]
						    : NULL;
}

bool syscall_is_listed(uint32_t number)
{
	switch (number) {
	case __NR_exit:
	case __NR_exit_group:
#ifdef __x86_64__
	case I386_EXIT:
	case I386_EXIT_GROUP:
	case X86_URETPROBE:
	case X86_UPROBE:
#endif
		return false;
	default:
		return true;
	}
}
