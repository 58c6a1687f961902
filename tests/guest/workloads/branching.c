/*
 * Branches and calls of known proportions. It has no C library, so that every call is a direct one,
 * which the model's LBR can find. Built with -DDEPTH=N, it spins N calls deep half of the time.
 */
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

APART static void rare(void)
{
	__asm__ volatile("nop; nop");
}

APART static void often(void)
{
	__asm__ volatile("nop; nop; nop; nop; nop; nop");
}

APART static void decide(long rounds)
{
	for (long i = 0; i < rounds; i++) {
		__asm__ goto("test %0, %0; js %l1" : : "r"(i) : "cc" : skip);  /* never */
		__asm__ goto("test $3, %0; jnz %l1" : : "r"(i) : "cc" : skip); /* three in four */
		rare();
	skip:
		often();
	}
}

#ifdef DEPTH
APART static void spin(long rounds)
{
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
}

APART static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		spin(20000000);
	__asm__ volatile("");
}

APART static void shallow(void)
{
	spin(20000000);
	__asm__ volatile("");
}
#endif

APART __attribute__((used)) static void run(void)
{
#ifdef DEPTH
	shallow();
	descend(DEPTH);
	decide(1);
#else
	decide(3000000);
#endif
	__asm__ volatile("");
}

__asm__(".text; .globl _start; .type _start, @function\n"
	"_start: .cfi_startproc; .cfi_undefined rip\n"
	"call run; mov $231, %eax; xor %edi, %edi; syscall\n"
	".cfi_endproc; .size _start, . - _start");
