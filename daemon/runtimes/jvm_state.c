#include "daemon/runtimes/jvm_state.h"

#include <fnmatch.h>
#include <signal.h>

#include "daemon/target/proc.h"
#include "lib/base/file.h"

/* The first mapped file whose path matches, or an empty path. */
static struct path find_mapped(int pid, const char *pattern)
{
	struct text maps DEINIT(text_deinit) = {0};
	struct error *error CLEANUP(error_free) =
		read_file(path_format("/proc/%d/maps", pid).text, &maps);
	for (char *rest = error ? NULL : maps.data, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strchr(line, '/');
		if (path && !fnmatch(pattern, path, 0))
			return path_format("%s", path);
	}
	return (struct path){0};
}

bool jvm_is_in(int pid)
{
	/* OpenJ9 has a libjvm.so too, but another way to attach. */
	return *find_mapped(pid, "*/libjvm.so*").text && !*find_mapped(pid, "*/libj9vm*").text;
}

bool jvm_has_dump(int pid)
{
	return *find_mapped(pid, "*/jit-[0-9]*.dump").text;
}

static bool catches_quit(int pid)
{
	char status[4096];
	read_small_file(path_format("/proc/%d/status", pid).text, status, sizeof(status));
	const char *line = strstr(status, "\nSigCgt:");
	return line && (strtoull(line + strlen("\nSigCgt:"), NULL, 16) >> (SIGQUIT - 1) & 1);
}

static struct error *find_dispatcher(int pid, bool *is_found)
{
	int_list tids CLEANUP_VECTOR = {0};
	TRY(proc_list_threads(pid, &tids));
	*is_found = false;
	vector_for_each(tid, &tids) {
		struct proc_stat stat;
		*is_found |=
			proc_read_stat(pid, *tid, &stat) && !strcmp(stat.name, "Signal Dispatch");
	}
	return NULL;
}

/*
 * HotSpot's performance counters have a string of capabilities, right after its name. The first is
 * '1' if attaching is allowed. Gives 0 if there are no counters.
 */
static char attach_capability(int pid)
{
	static const char name[] = "sun.rt.jvmCapabilities";
	struct path path = find_mapped(pid, "*/hsperfdata_*/[0-9]*");
	int fd CLEANUP(close) =
		open_regular_in_root(path_format("/proc/%d/root", pid).text, path.text);
	char counters[1 << 16];
	ssize_t length = fd < 0 ? -1 : read(fd, counters, sizeof(counters));
	const char *at = length > 0 ? memmem(counters, (size_t)length, name, sizeof(name)) : NULL;
	return (char)(at && at + sizeof(name) < counters + length ? at[sizeof(name)] : 0);
}

static bool contains(const struct text *strings, const char *part)
{
	return strings->length && memmem(strings->data, strings->length, part, strlen(part));
}

/* With no counters only its options can tell, and only if they are all in sight. */
static struct error *check_options(int pid, bool *is_disabled)
{
	struct text arguments DEINIT(text_deinit) = {0}, environment DEINIT(text_deinit) = {0};
	TRY(read_file(path_format("/proc/%d/cmdline", pid).text, &arguments));
	TRY(read_file(path_format("/proc/%d/environ", pid).text, &environment));
	*is_disabled = contains(&arguments, "+DisableAttachMechanism") ||
		       contains(&environment, "+DisableAttachMechanism");
	bool is_hidden = strcmp(base_name(text_string(&arguments)), "java") != 0 ||
			 memmem(arguments.data, arguments.length, "\0@", 2);
	static const char *const files[] = {
		"-XX:Flags=", "-XX:VMOptionsFile=", "JDK_JAVA_OPTIONS=@"};
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
		is_hidden |= contains(&arguments, files[i]) || contains(&environment, files[i]);
	if (*is_disabled || !is_hidden)
		return NULL;
	return error_new("it has no performance counters to say whether it allows attaching; "
			 "run 'jcmd %d VM.version' once, if it does",
			 pid);
}

struct error *jvm_check_may_signal(int pid)
{
	struct proc_stat stat;
	if (!proc_read_stat(pid, pid, &stat) || stat.is_zombie)
		return error_new("it has ended");
	if (stat.is_stopped)
		return error_new("it is stopped; send it SIGCONT");
	bool has_dispatcher;
	TRY(find_dispatcher(pid, &has_dispatcher));
	if (!has_dispatcher || !catches_quit(pid)) {
		struct error *error = error_new(
			"it is not ready for the signal that starts an attach; it may still be starting, or have been given -Xrs");
		if (error != error_no_memory())
			error->errnum = EAGAIN;
		return error;
	}
	char capability = attach_capability(pid);
	bool is_disabled = capability == '0';
	if (!capability)
		TRY(check_options(pid, &is_disabled));
	return is_disabled ? error_new("it was started with -XX:+DisableAttachMechanism; start it "
				       "without that, or with " OPERF " --jit COMMAND")
			   : NULL;
}
