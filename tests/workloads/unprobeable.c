/*
 * Calls functions that each start with an instruction on which the kernel sets no uprobe, and one
 * that is ordinary. With an argument, it first says "ready" and waits for a file of that name.
 */
#include <stdio.h>
#include <unistd.h>

#define FUNCTION(name, body)                                                                       \
	void name(void);                                                                           \
	__asm__(".pushsection .text; .balign 16; .globl " #name "; .type " #name                   \
		", %function;" #name ":;" body "; .size " #name ", . - " #name "; .popsection")

#ifdef __aarch64__
FUNCTION(odd_literal, "ldr x9, 1f; nop; ret; nop; 1: .quad 0");
FUNCTION(odd_signed_literal, "ldrsw x9, 1f; nop; ret; 1: .long 0");
FUNCTION(odd_prefetch, "prfm pldl1keep, 1f; 1: nop; ret");
FUNCTION(odd_hint, "yield; nop; ret");
/* These are never called, as this CPU or this privilege level may lack the instruction. */
FUNCTION(uncalled_copy, ".inst 0x19010440; nop; ret"); /* cpyfp [x0]!, [x1]!, x2! */
FUNCTION(uncalled_flags, "mrs x9, daif; nop; ret");
/* The kernel does accept these. */
FUNCTION(only_barrier, "dmb ish; ret");
FUNCTION(ordinary, "nop; ret");
static void (*const functions[])(void) = {odd_literal, odd_signed_literal, odd_prefetch,
					  odd_hint,    only_barrier,       ordinary};
#else
/* A prefix that hides a LOCK or a segment from a look at the first byte. */
FUNCTION(odd_segment, ".byte 0x67, 0x2e; nop; nop; ret");
FUNCTION(odd_lock, ".byte 0xf2; lock incl -8(%rsp); nop; ret");
FUNCTION(uncalled_input, "inb $0x80, %al; nop; ret");
FUNCTION(ordinary, "xorl %eax, %eax; ret");
static void (*const functions[])(void) = {odd_segment, odd_lock, ordinary};
#endif

int main(int count, char **arguments)
{
	if (count > 1) {
		puts("ready");
		fflush(stdout);
		while (access(arguments[1], F_OK))
			usleep(10000);
	}
	for (int round = 0; round < 7; round++) {
		for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
			functions[i]();
	}
	return 0;
}
