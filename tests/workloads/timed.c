/*
 * usage: timed [VERB NUMBER]...
 *
 * Makes calls whose number, callers and times are known; see `verbs`.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#ifdef WITH_COROUTINES
#include <ucontext.h>
#endif

#include "pages.h"

#ifdef __clang__
#define UNOPTIMISED __attribute__((optnone))
#else
#define UNOPTIMISED __attribute__((optimize("O0")))
#endif
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
/* After a call, so that it is not made by a jump. */
#define RETURN_HERE() KEEP(0)

SEPARATE void spin_and_sleep(void)
{
	for (int64_t end = cpu_microseconds() + 2000; cpu_microseconds() < end;)
		BURN(2000);
	usleep(3000);
	RETURN_HERE();
}

SEPARATE void leaf(void)
{
	KEEP(0);
}

SEPARATE void sleep_around(void)
{
	usleep(1000);
	spin_and_sleep();
	RETURN_HERE();
}

static void mixed(long count)
{
	while (count--)
		sleep_around();
}

/* The same, with each round's CPU time by the kernel's clock in the file `spent`. */
static void measured(long count)
{
	FILE *spent = fopen("spent", "w");
	CHECK(spent);
	while (count--) {
		int64_t before = cpu_microseconds();
		sleep_around();
		fprintf(spent, "%ld\n", (long)(cpu_microseconds() - before) * 1000);
	}
	CHECK(!fclose(spent));
}

SEPARATE long nearly_empty(long value)
{
	return value + 1;
}

/* Prints the nanoseconds that a call takes in the quickest of so many batches. */
static void clocked(long batches)
{
	const long calls = 50;
	long least = 0;
	while (batches--) {
		struct timespec start, end;
		clock_gettime(CLOCK_MONOTONIC, &start);
		for (long i = 0; i < calls; i++)
			KEEP(nearly_empty(i));
		clock_gettime(CLOCK_MONOTONIC, &end);
		long spent = (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
		least = !least || spent < least ? spent : least;
	}
	printf("%ld\n", least / calls);
}

SEPARATE void call_leaf(long count)
{
	for (long i = 0; i < count; i++)
		leaf(); /* SITE often */
	leaf();         /* SITE once */
	RETURN_HERE();
}

static void *in_thread(void *count)
{
	call_leaf(*(long *)count);
	return NULL;
}

/* Two threads and the main one, in each of two processes. */
static void family(long count)
{
	pid_t child = fork();
	pthread_t threads[2];
	CHECK(child >= 0);
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_create(&threads[i], NULL, in_thread, &count));
	call_leaf(count);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (!child)
		_exit(0);
	int status;
	CHECK(waitpid(child, &status, 0) == child && !status);
}

static void move_to_next_cpu(void)
{
	static cpu_set_t allowed;
	if (!CPU_COUNT(&allowed))
		CHECK(!sched_getaffinity(0, sizeof(allowed), &allowed));
	int cpu = sched_getcpu();
	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, &allowed));
	cpu_set_t next;
	CPU_ZERO(&next);
	CPU_SET(cpu, &next);
	CHECK(!sched_setaffinity(0, sizeof(next), &next));
}

SEPARATE void recurse(long depth)
{
	move_to_next_cpu();
	if (depth > 1)
		recurse(depth - 1);
	else
		usleep(20000);
	RETURN_HERE();
}

SEPARATE void jump_to_sleep(void)
{
	KEEP(0);
	spin_and_sleep();
}

static void tail(long count)
{
	while (count--)
		jump_to_sleep();
}

/* Its loop begins at its first instruction. */
void loop_at_entry(long rounds);
#if defined(__x86_64__)
__asm__(".text; .globl loop_at_entry; .type loop_at_entry, @function; loop_at_entry:"
	"dec %rdi; jnz loop_at_entry; ret; .size loop_at_entry, . - loop_at_entry");
#elif defined(__aarch64__)
__asm__(".text; .globl loop_at_entry; .type loop_at_entry, @function; loop_at_entry:"
	"subs x0, x0, 1; b.ne loop_at_entry; ret; .size loop_at_entry, . - loop_at_entry");
#else
SEPARATE void loop_at_entry(long rounds)
{
	KEEP(rounds);
}
#endif

static void loops(long count)
{
	while (count--)
		loop_at_entry(100);
}

SEPARATE void nap(long milliseconds)
{
	usleep((useconds_t)milliseconds * 1000);
}

SEPARATE void pong(long left);

SEPARATE void ping(long left)
{
	KEEP(0);
	if (left)
		pong(left - 1);
}

SEPARATE void pong(long left)
{
	KEEP(0);
	ping(left);
}

/* One site calls both in turn, and the first could have jumped to the second, but does not. */
static void dispatch(long count)
{
	static void (*volatile const handlers[])(long) = {ping, pong};
	for (long i = 0; i < count; i++)
		handlers[i % 2](0);
}

SEPARATE void escape_if(bool escapes, jmp_buf *place)
{
	if (escapes)
		longjmp(*place, 1);
}

/* Every other call is left by longjmp, and the next call is from another site. */
static void escapes(long count)
{
	static jmp_buf place;
	for (volatile long i = 0; i < count; i++) {
		if (!setjmp(place))
			escape_if(true, &place);
		escape_if(false, &place);
	}
}

SEPARATE long add_up(int small, double ignored, const char *text, unsigned char byte, bool flag)
{
	return small + (long)ignored + (text != NULL) + byte + flag;
}

static void arguments(long number)
{
	KEEP(add_up(-(int)number, 1.5, (const char *)0x1230, 200, true));
}

SEPARATE void sleep_for(long milliseconds)
{
	usleep((useconds_t)milliseconds * 1000);
	RETURN_HERE();
}

SEPARATE UNOPTIMISED long by_lines(long count)
{
	long odd = 0;                      /* LINE once */
	for (long i = 0; i < count; i++) { /* LINE loop */
		if (i % 4 == 0)            /* LINE each */
			odd++;             /* LINE quarter */
	}
	if (count < 0)
		abort(); /* LINE never */
	usleep(30000);   /* LINE slow */
	return odd;
}

static void lines(long count)
{
	KEEP(by_lines(count));
}

SEPARATE void fault_pages(long count)
{
	cause_faults(count);
	move_to_next_cpu();
	cause_faults(count);
	RETURN_HERE();
}

static void faults(long count)
{
	for (int i = 0; i < 5; i++)
		fault_pages(count);
}

INLINE void only_inlined(long value)
{
	KEEP(value * 3);
}

void partly_inlined(long value);
inline __attribute__((always_inline)) void partly_inlined(long value)
{
	KEEP(value * 7);
}

static __attribute__((noinline)) long cloned(long used, long constant)
{
	for (long i = 0; i < used; i++)
		KEEP(i * constant);
	return 0;
}

SEPARATE void holds_inlined(long count)
{
	void (*volatile by_pointer)(long) = partly_inlined;
	only_inlined(count);
	partly_inlined(count);
	by_pointer(count);
	cloned(count, 42);
	cloned(count + 1, 42);
	RETURN_HERE();
}

static void strings(long count)
{
	size_t (*volatile length)(const char *) = strlen;
	char *(*volatile find)(const char *, int) = strchr;
	while (count--)
		CHECK(length("seven..") == 7 && *find("a needle", 'n') == 'n');
}

static void failures(long count)
{
	while (count--)
		CHECK(close(-1) && getppid());
}

/* From here on, any system call but exit_group and write has that outcome. */
static void confine(unsigned outcome)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, outcome),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	      !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void confined(long count)
{
	confine(SECCOMP_RET_KILL_PROCESS);
	call_leaf(count);
	_exit(0);
}

static void refused(long count)
{
	confine(SECCOMP_RET_ERRNO | 1);
	while (count--)
		syscall(SYS_getppid);
	_exit(0);
}

#ifdef WITH_COROUTINES
static ucontext_t contexts[2];

SEPARATE void yield(int from)
{
	CHECK(!swapcontext(&contexts[from], &contexts[!from]));
}

static void coroutine(void)
{
	for (;;)
		yield(1);
}

static void coroutines(long count)
{
	static char stack[1 << 16];
	CHECK(!getcontext(&contexts[1]));
	contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	makecontext(&contexts[1], coroutine, 0);
	while (count--)
		yield(0);
}
#endif

/* Two instructions for each round. */
SEPARATE void count_down(long rounds)
{
	KEEP(0);
	loop_at_entry(rounds);
	RETURN_HERE();
}

static void repeated(long count)
{
	while (count--)
		count_down(1);
}

static void *sleep_until_signalled(void *unused)
{
	sleep(LONGEST_LIFE_SECONDS);
	return unused;
}

static void on_signal(int number)
{
	KEEP(number);
}

static bool is_asleep(int task)
{
	char path[64], text[64] = "";
	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", task);
	FILE *file = fopen(path, "r");
	CHECK(file && fgets(text, sizeof(text), file) && !fclose(file));
	return atoi(text) == SYS_clock_nanosleep;
}

/* They are all in nanosleep at once. */
static void sleepers(long count)
{
	pthread_t *threads = calloc((size_t)count, sizeof(*threads));
	pthread_attr_t small;
	CHECK(threads && !pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 1 << 17));
	signal(SIGUSR1, on_signal);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], &small, sleep_until_signalled, NULL));
	DIR *tasks = opendir("/proc/self/task");
	CHECK(tasks);
	for (const struct dirent *task; (task = readdir(tasks));) {
		while (atoi(task->d_name) && atoi(task->d_name) != getpid() &&
		       !is_asleep(atoi(task->d_name)))
			sched_yield();
	}
	closedir(tasks);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_kill(threads[i], SIGUSR1) && !pthread_join(threads[i], NULL));
	free(threads);
}

static void await(long number)
{
	char name[32];
	snprintf(name, sizeof(name), "go%ld", number);
	while (access(name, F_OK))
		usleep(10000);
}

static const struct verb {
	const char *name;
	void (*run)(long number);
} verbs[] = {
	{"mixed", mixed},
	{"measured", measured},
	{"clocked", clocked},
	{"leaf", call_leaf},
	{"family", family},
	{"recurse", recurse},
	{"tail", tail},
	{"loops", loops},
	{"ping", ping},
	{"nap", nap},
	{"dispatch", dispatch},
	{"refused", refused},
	{"escapes", escapes},
	{"arguments", arguments},
	{"sleep", sleep_for},
	{"lines", lines},
	{"faults", faults},
	{"inlined", holds_inlined},
	{"strings", strings},
	{"failures", failures},
	{"confined", confined},
	{"counted", count_down},
	{"repeated", repeated},
	{"sleepers", sleepers},
	{"await", await}, /* the file goNUMBER */
#ifdef WITH_COROUTINES
	{"coroutines", coroutines},
#endif
};

int main(int argc, char **argv)
{
	alarm(LONGEST_LIFE_SECONDS);
	for (int i = 1; i + 1 < argc; i += 2) {
		const struct verb *verb = verbs, *end = verbs + sizeof(verbs) / sizeof(*verbs);
		while (verb < end && strcmp(verb->name, argv[i]) != 0)
			verb++;
		CHECK(verb < end);
		verb->run(atol(argv[i + 1]));
	}
	return 0;
}
