#include "lib/symbols/elf/bus_guard.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* A signal handler has no context but its thread. */
static _Thread_local volatile sig_atomic_t open_guards, faults;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	int saved = errno;
	size_t size = getauxval(AT_PAGESZ);
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % size;
	if (open_guards && info->si_code == BUS_ADRERR &&
	    mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) != MAP_FAILED) {
		faults++;
	} else {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved;
}

struct bus_guard bus_guard_open(void)
{
	struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
	sigaction(SIGBUS, &action, NULL);
	/* A fault kills a thread that blocks its signal, whatever the handler. */
	sigset_t bus;
	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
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
