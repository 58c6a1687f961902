#include "lib/tracefs/tracepoint.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <strings.h>
#include <sys/syscall.h>

#include "lib/base/file.h"

/* Needs Linux 5.2. */
static int mount_privately(void)
{
	int context CLEANUP(close) = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

struct error *tracefs_open(int *fd)
{
	static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		*fd = open(places[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (*fd >= 0 && !faccessat(*fd, "events", R_OK, AT_EACCESS))
			return NULL;
		close_fd(fd);
	}
	*fd = mount_privately();
	if (*fd >= 0)
		return NULL;
	if (errno == ENODEV)
		return error_new("this kernel has no tracepoints (CONFIG_FTRACE)");
	if (geteuid())
		return error_new("tracepoints are listed in /sys/kernel/tracing, which you cannot "
				 "read; use sudo");
	return error_new(
		"tracepoints need tracefs: run 'mount -t tracefs nodev /sys/kernel/tracing'");
}

struct path tracefs_path(int tracefs, const char *relative)
{
	return path_format("%s/%s", path_of_fd(tracefs).text, relative);
}

/* The README describes the syntax that this very kernel takes, with whatever was backported. */
struct error *tracefs_check_probe_syntax(int tracefs)
{
	struct text manual DEINIT(text_deinit) = {0};
	struct error *unreadable CLEANUP(error_free) =
		read_file(tracefs_path(tracefs, "README").text, &manual);
	/* As in lockdown, which the attempt to set a probe will explain. */
	if (unreadable)
		return NULL;
	if (!strstr(text_string(&manual), "probe_events"))
		return error_new("this kernel cannot probe functions, as it was built without "
				 "CONFIG_UPROBE_EVENTS and CONFIG_KPROBE_EVENTS");
	if (!strstr(text_string(&manual), "\\imm-value"))
		return error_new("probing functions needs Linux 5.4 or later; " OPTIME
				 " --syscalls and " OPERF " work on this kernel");
	return NULL;
}

/* Finds an entry of a folder in any case, and adds the kernel's spelling to the path. */
static bool descend(struct path *path, const char *name, size_t length)
{
	DIR *folder CLEANUP(closedir) = opendir(path->text);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry->d_type == DT_DIR && *entry->d_name != '.' &&
		    strlen(entry->d_name) == length && !strncasecmp(entry->d_name, name, length)) {
			*path = path_format("%s/%s", path->text, entry->d_name);
			return true;
		}
	}
	return false;
}

bool tracepoint_subsystem_exists(const char *name)
{
	int tracefs CLEANUP(close) = -1;
	struct error *error CLEANUP(error_free) = tracefs_open(&tracefs);
	struct path path = tracefs_path(tracefs, "events");
	return !error && descend(&path, name, strlen(name));
}

bool tracepoint_hits_two_tasks(const char *name)
{
	static const char *const names[] = {"sched:sched_waking",      "sched:sched_wakeup",
					    "sched:sched_wakeup_new",  "sched:sched_stat_wait",
					    "sched:sched_stat_sleep",  "sched:sched_stat_iowait",
					    "sched:sched_stat_blocked"};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (!strcasecmp(name, names[i]))
			return true;
	}
	return false;
}

struct error *tracepoint_find(const char *name, struct tracepoint *tracepoint)
{
	int tracefs CLEANUP(close) = -1;
	TRY(tracefs_open(&tracefs));
	struct path path = tracefs_path(tracefs, "events");
	size_t start = strlen(path.text) + 1, length = strcspn(name, ":");
	long long id = -1;
	if (name[length] && descend(&path, name, length) &&
	    descend(&path, name + length + 1, strlen(name + length + 1)))
		id = read_number_or(path_format("%s/id", path.text).text, -1);
	if (id < 0)
		return error_new("this kernel has no such tracepoint; try " OPHELP
				 " --search WORD");
	tracepoint->id = (uint64_t)id;
	snprintf(tracepoint->name, sizeof(tracepoint->name), "%s", path.text + start);
	tracepoint->name[length] = ':';
	return NULL;
}

struct error *tracepoint_for_each(struct error *(*visit)(void *context, const char *name),
				  void *context)
{
	int tracefs CLEANUP(close) = -1;
	struct text list DEINIT(text_deinit) = {0};
	TRY(tracefs_open(&tracefs));
	TRY(read_file(tracefs_path(tracefs, "available_events").text, &list));
	for (char *rest = list.data, *name; (name = strsep(&rest, "\n"));) {
		if (*name)
			TRY(visit(context, name));
	}
	return NULL;
}
