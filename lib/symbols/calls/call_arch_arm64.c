#include <elf.h>

#include "lib/symbols/calls/call_arch.h"

#ifdef __aarch64__
__asm__(".pushsection .text; .balign 16; oplite_stubs: .rept 3;"
	"hint 34; adr x9, .; ret; nop;"
	"hint 34; mov x9, 0; ret; nop;"
	".endr; .popsection");
extern const char oplite_stubs[] __attribute__((visibility("hidden")));
#endif

const struct call_arch call_arch_arm64 = {
#ifdef __aarch64__
	.stubs = oplite_stubs,
#endif
	.stub_return = 8,
	.getppid_function = "__arm64_sys_getppid",
	.machine = EM_AARCH64,
	.word_size = 8,
	.address_mask = (UINT64_C(1) << 48) - 1,
	.return_address = "%x30",
	.result = "%x0",
	.arguments = {"%x0", "%x1", "%x2", "%x3", "%x4", "%x5", "%x6", "%x7"},
	.argument_count = 8,
	.dwarf_arguments = {0, 1, 2, 3, 4, 5, 6, 7},
};
