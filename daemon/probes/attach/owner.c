#include "daemon/probes/attach/owner.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/tracefs/tracepoint.h"

#define LONGEST_WAIT (5 * SECOND)

static bool set_lock(int fd, unsigned token, short type)
{
	return !fcntl(fd, F_OFD_SETLK,
		      &(struct flock){.l_type = type, .l_start = token, .l_len = 1});
}

/* Removes the owner's events, or else those of dead owners. Gives whether any was still in use. */
static bool remove_events(const struct probe_owner *owner, bool own)
{
	struct text list DEINIT(text_deinit) = {0};
	error_free(read_file(path_of_fd(owner->events).text, &list));
	bool is_busy = false;
	const char *last = "";
	/* "r4096:oplite/t1234_2 0xffffffff81000000 site=...", a line for each probe */
	for (char *rest = list.data, *line; (line = strsep(&rest, "\n"));) {
		line[strcspn(line, " ")] = '\0';
		char *name = strchr(line, ':'), *end;
		if (!name || !starts_with(name, ":" PROBE_GROUP "/t") || !strcmp(name, last))
			continue;
		last = name;
		unsigned token = (unsigned)strtoul(name + strlen(":" PROBE_GROUP "/t"), &end, 10);
		bool is_ours = token == owner->token;
		if (*end != '_' || (!is_ours && (own || !set_lock(owner->events, token, F_WRLCK))))
			continue;
		is_busy |= dprintf(owner->events, "-%s\n", name) < 0 && errno == EBUSY;
		if (!is_ours)
			set_lock(owner->events, token, F_UNLCK);
	}
	return is_busy;
}

static bool remove_own(const void *owner)
{
	return !remove_events(owner, true);
}

static struct error *explain_refusal(int cause)
{
	if (geteuid())
		return error_new("only root may set probes; use sudo");
	return error_os(
		cause,
		"cannot set probes; a container needs a writable tracefs, and a kernel in lockdown allows none");
}

struct error *probe_owner_claim(struct probe_owner *owner)
{
	struct error *error = tracefs_open(&owner->tracefs);
	if (error && geteuid()) {
		error_free(error);
		return explain_refusal(EACCES);
	}
	TRY(error);
	TRY(tracefs_check_probe_syntax(owner->tracefs));
	/* Never O_TRUNC, with which dyn_event_open deletes everyone's probes. */
	owner->events = openat(owner->tracefs, "dynamic_events", O_RDWR | O_APPEND | O_CLOEXEC);
	if (owner->events < 0)
		return explain_refusal(errno);
	for (owner->token = (unsigned)getpid(); !set_lock(owner->events, owner->token, F_WRLCK);
	     owner->token++) {
		if (errno != EAGAIN && errno != EACCES)
			return error_os(errno, "cannot lock tracefs's dynamic_events");
	}
	remove_events(owner, false);
	return sweeper_start(&owner->sweeper, remove_own, owner, &owner->events, 1,
			     "removes probes");
}

struct short_text probe_owner_name(struct probe_owner *owner)
{
	struct short_text name;
	snprintf(name.text, sizeof(name.text), "t%u_%u", owner->token, ++owner->names);
	return name;
}

void probe_owner_clear(const struct probe_owner *owner)
{
	if (owner->sweeper.pid)
		remove_events(owner, true);
}

/* unregister_kprobes waits for an RCU grace period. The probes are off, so we need not. */
void probe_owner_release(struct probe_owner *owner)
{
	if (owner->sweeper.pid)
		close_fd(&owner->sweeper.pipe);
	int status = 0;
	pid_t ended = owner->sweeper.pid ? 0 : -1;
	for (uint64_t end = monotonic_now() + LONGEST_WAIT; !ended && monotonic_now() < end;
	     usleep(1000))
		ended = waitpid(owner->sweeper.pid, &status, WNOHANG);
	if (ended > 0 && status)
		probe_owner_clear(owner);
	close_fd(&owner->events);
	close_fd(&owner->tracefs);
	owner->sweeper.pid = 0;
}
