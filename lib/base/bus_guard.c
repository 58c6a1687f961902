#include "lib/base/bus_guard.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct bus_watch {
	struct bus_watch *next;
	atomic_bool is_taken, has_fired;
	atomic_uintptr_t start, end; /* `end` is 0 while it is not in use */
};

/* A signal handler has no context. Watches are reused and never freed, so it needs no lock. */
static _Thread_local volatile sig_atomic_t open_guards, faults;
static struct bus_watch *_Atomic watches;

static bool covers(const struct bus_watch *watch, uintptr_t address)
{
	return address < watch->end && address >= watch->start;
}

/* A page may be larger than a watched range, and all of it is about to be replaced. */
static bool fire_watches(uintptr_t page, size_t size)
{
	bool is_watched = false;
	for (struct bus_watch *watch = watches; watch; watch = watch->next) {
		if (page < watch->end && page + size > watch->start)
			watch->has_fired = is_watched = true;
	}
	return is_watched;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	int saved = errno;
	size_t size = getauxval(AT_PAGESZ);
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % size;
	bool is_past_end = info->si_code == BUS_ADRERR;
	bool is_watched = is_past_end && fire_watches((uintptr_t)page, size);
	if ((is_watched || (is_past_end && open_guards)) &&
	    mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) != MAP_FAILED) {
		faults += !is_watched;
	} else {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved;
}

static void install_handler(void)
{
	struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
	sigaction(SIGBUS, &action, NULL);
	/* A fault kills a thread that blocks its signal, whatever the handler. */
	sigset_t bus;
	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
}

struct bus_guard bus_guard_open(void)
{
	install_handler();
	open_guards++;
	return (struct bus_guard){true, faults};
}

bool bus_guard_has_fired(const struct bus_guard *guard)
{
	return guard->is_open && faults != guard->earlier_faults;
}

void bus_guard_close(struct bus_guard *guard)
{
	open_guards -= guard->is_open;
	guard->is_open = false;
}

static struct bus_watch *take_watch(void)
{
	for (struct bus_watch *watch = watches; watch; watch = watch->next) {
		if (!atomic_exchange(&watch->is_taken, true))
			return watch;
	}
	struct bus_watch *watch = calloc(1, sizeof(*watch));
	if (!watch)
		return NULL;
	watch->is_taken = true;
	while (!atomic_compare_exchange_weak(&watches, &watch->next, watch))
		continue;
	return watch;
}

struct bus_watch *bus_watch_start(const volatile void *start, size_t size)
{
	install_handler();
	struct bus_watch *watch = take_watch();
	if (!watch)
		return NULL;
	watch->has_fired = false;
	watch->start = (uintptr_t)start;
	watch->end = (uintptr_t)start + size;
	/* The range may hold zeroes already, from a fault under another watch. */
	for (const struct bus_watch *other = watches; other; other = other->next) {
		if (covers(other, watch->start) && other->has_fired)
			watch->has_fired = true;
	}
	return watch;
}

bool bus_watch_has_fired(const struct bus_watch *watch)
{
	return watch && watch->has_fired;
}

void bus_watch_stop(struct bus_watch *watch)
{
	if (!watch)
		return;
	watch->end = 0;
	watch->is_taken = false;
}
