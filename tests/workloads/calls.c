/*
 * usage: calls MILLISECONDS SCENE...
 *
 * Each scene reaches burn() by a known path, and stays for that much CPU time. The thread bears the
 * scene's name meanwhile.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "workload.h"

/* After a call, it keeps that from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define WORK()                                                                                     \
	FOR_MILLISECONDS(milliseconds)                                                             \
	burn()

enum {
	OTHER_STACK_SIZE = 24 << 10
};

static int milliseconds;
static sigjmp_buf after_signal;

/* When optimised it has no frame. */
SEPARATE void burn(void)
{
	BURN(1000000);
}

SEPARATE void inner(void)
{
	WORK();
}

SEPARATE void plain(void)
{
	inner();
	STAY();
}

SEPARATE int compare(const void *left, const void *right)
{
	WORK();
	return left != right;
}

SEPARATE void callback(void)
{
	int pair[2] = {0};
	qsort(pair, 2, sizeof(*pair), compare);
	STAY();
}

/* The arrays are filled because the kernel's copy stops at a page that was never touched. */
SEPARATE void large(void)
{
	char array[100 << 10] = {0};
	KEEP(array);
	inner();
	KEEP(array);
}

SEPARATE void medium(void)
{
	char array[40 << 10] = {0};
	KEEP(array);
	inner();
	KEEP(array);
}

/* Its array lies below all that the dynamic loader has touched. */
SEPARATE void sparse(void)
{
	char array[48 << 10];
	KEEP(array);
	inner();
	KEEP(array);
}

SEPARATE void descend(int levels)
{
	if (levels > 1)
		descend(levels - 1);
	else
		inner();
	STAY();
}

SEPARATE void deep(void)
{
	descend(500);
	STAY();
}

SEPARATE void tail(void)
{
	inner();
}

/* Nearly all prologue and epilogue. */
SEPARATE void brief(void)
{
	char array[64];
	KEEP(array);
#ifdef __x86_64__
	__asm__ volatile("" ::: "rbx", "r12", "r13");
#endif
}

SEPARATE void prologue(void)
{
	FOR_MILLISECONDS(milliseconds)
	{
		for (int i = 0; i < 50000; i++)
			brief();
	}
}

/* The compiler has to realign the stack, and to find its callers through an expression. */
SEPARATE void aligned(void)
{
	char array[64] __attribute__((aligned(256))), varying[milliseconds];
	KEEP(array);
	KEEP(varying);
	inner();
	STAY();
}

SEPARATE __attribute__((noreturn)) void never_returns(void)
{
	WORK();
	siglongjmp(after_signal, 1);
}

SEPARATE void ends_in_call(void)
{
	never_returns(); /* LAST CALL */
}

SEPARATE void no_return(void)
{
	if (!sigsetjmp(after_signal, 1))
		ends_in_call();
	STAY();
}

/* It is interrupted at its first byte, and the byte before is another function's. */
void traps(void);
#ifdef __aarch64__
#define ILLEGAL ".inst 0"
#else
#define ILLEGAL "ud2"
#endif
#define TRAP(name)                                                                                 \
	".type " name ", %function\n" name ":\n.cfi_startproc\n" ILLEGAL "\n.cfi_endproc\n"        \
	".size " name ", . - " name "\n"
__asm__(".pushsection .text\n.balign 4\n" TRAP("before_traps") TRAP("traps") ".popsection");

SEPARATE void handler(int number)
{
	WORK();
	siglongjmp(after_signal, number);
}

INLINE void handle_trap_on(void *stack)
{
	stack_t other = {
		.ss_sp = stack, .ss_size = OTHER_STACK_SIZE, .ss_flags = stack ? 0 : SS_DISABLE};
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
	CHECK(!sigaltstack(&other, NULL) && !sigaction(SIGILL, &action, NULL));
	traps();
	STAY();
}

static void *map_stack(void)
{
	void *stack = mmap(NULL, OTHER_STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	CHECK(stack != MAP_FAILED);
	return stack;
}

SEPARATE void same_stack(void)
{
	if (!sigsetjmp(after_signal, 1))
		handle_trap_on(NULL);
}

/* The handler's stack is just below this one, so one copy holds both. */
SEPARATE void near_stack(void)
{
	if (!sigsetjmp(after_signal, 1))
		handle_trap_on((char *)__builtin_frame_address(0) - 2048 - OTHER_STACK_SIZE);
	sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

/* The handler's stack is above the one that it interrupts, and a copy only goes up. */
SEPARATE void high_stack(void)
{
	char stack[OTHER_STACK_SIZE];
	if (!sigsetjmp(after_signal, 1))
		handle_trap_on(stack);
	sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

SEPARATE void far_stack(void)
{
	if (!sigsetjmp(after_signal, 1))
		handle_trap_on(map_stack());
}

SEPARATE void coroutine(void)
{
	static ucontext_t here, there;
	CHECK(!getcontext(&there));
	there.uc_stack = (stack_t){.ss_sp = map_stack(), .ss_size = OTHER_STACK_SIZE};
	there.uc_link = &here;
	makecontext(&there, plain, 0);
	CHECK(!swapcontext(&here, &there));
}

SEPARATE void *worker(void *unused)
{
	inner();
	STAY();
	return unused;
}

SEPARATE void thread(void)
{
	pthread_t other;
	CHECK(!pthread_create(&other, NULL, worker, NULL) && !pthread_join(other, NULL));
}

SEPARATE void *deepen(void *unused)
{
	inner();
	medium();
	STAY();
	return unused;
}

SEPARATE void deepening(void)
{
	pthread_t other;
	CHECK(!pthread_create(&other, NULL, deepen, NULL) && !pthread_join(other, NULL));
}

/* For a while its return address points at data. It needs a frame pointer. */
SEPARATE void damaged(void)
{
	void *volatile *frame = __builtin_frame_address(0);
	void *returns_to = frame[1];
	frame[1] = &after_signal;
	inner();
	frame[1] = returns_to;
}

SEPARATE int fibonacci(int n)
{
	int sum = n < 2 ? getppid() > 0 : fibonacci(n - 1) + fibonacci(n - 2);
	STAY();
	return sum;
}

SEPARATE void recursive(void)
{
	FOR_MILLISECONDS(milliseconds)
	fibonacci(12);
}

SEPARATE void vdso(void)
{
	struct timespec now;
	FOR_MILLISECONDS(milliseconds)
	{
		for (int i = 0; i < 20000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	}
}

/* Its stack holds text that is nowhere else, not even in the program's file. */
SEPARATE void secret(void)
{
	char text[2048];
	for (size_t i = 0; i < sizeof(text); i++)
		((volatile char *)text)[i] = (char)('q' + i % 4);
	inner();
	KEEP(text);
}

/* In a guest, with the test module loaded. */
SEPARATE void module(void)
{
	int fd = open("/proc/hot_spots", O_WRONLY);
	FOR_MILLISECONDS(milliseconds)
	CHECK(write(fd, "1000000", 7) == 7);
	close(fd);
}

#define SCENE(function)                                                                            \
	{                                                                                          \
		QUOTED(function), function                                                         \
	}
static const struct {
	const char *name;
	void (*run)(void);
} scenes[] = {SCENE(plain),     SCENE(callback),   SCENE(large),      SCENE(medium),
	      SCENE(deep),      SCENE(tail),       SCENE(prologue),   SCENE(aligned),
	      SCENE(no_return), SCENE(same_stack), SCENE(near_stack), SCENE(high_stack),
	      SCENE(far_stack), SCENE(coroutine),  SCENE(thread),     SCENE(damaged),
	      SCENE(recursive), SCENE(vdso),       SCENE(secret),     SCENE(module),
	      SCENE(sparse),    SCENE(deepening)};

int main(int argc, char **argv)
{
	CHECK(argc > 2);
	milliseconds = atoi(argv[1]);
	for (char **name = argv + 2; *name; name++) {
		size_t i = 0;
		while (strcmp(scenes[i].name, *name) != 0)
			CHECK(++i < sizeof(scenes) / sizeof(*scenes));
		pthread_setname_np(pthread_self(), *name);
		scenes[i].run();
	}
	pthread_setname_np(pthread_self(), "calls");
	return 0;
}
