#include <elf.h>

#include "lib/symbols/calls/call_arch.h"

#ifdef __x86_64__
__asm__(".pushsection .text; .balign 16; oplite_stubs: .rept 3;"
	"endbr64; push %rbp; pop %rbp; ret; .balign 16;"
	"endbr64; mov %eax, %eax; ret; .balign 16;"
	".endr; .popsection");
extern const char oplite_stubs[] __attribute__((visibility("hidden")));
#endif

const struct call_arch call_arch_x86_64 = {
#ifdef __x86_64__
	.stubs = oplite_stubs,
#endif
	.stub_return = 6,
	.getppid_function = "__x64_sys_getppid",
	.machine = EM_X86_64,
	.word_size = 8,
	.address_mask = UINT64_MAX,
	.return_address = "$stack0",
	.result = "%ax",
	.arguments = {"%di", "%si", "%dx", "%cx", "%r8", "%r9"},
	.argument_count = 6,
	.stack_arguments = 8,
	.dwarf_arguments = {5, 4, 1, 2, 8, 9},
	.result_address_is_argument = true,
};

const struct call_arch call_arch_i386 = {
	.machine = EM_386,
	.word_size = 4,
	.address_mask = UINT32_MAX,
	.return_address = "$stack0",
	.result = "%ax",
	.arguments = {"+4(%sp)", "+8(%sp)", "+12(%sp)", "+16(%sp)", "+20(%sp)", "+24(%sp)"},
	.argument_count = 6,
	.stack_arguments = 28,
	.result_address_is_argument = true,
};
