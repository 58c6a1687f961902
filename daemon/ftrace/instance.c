#include "daemon/ftrace/instance.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "lib/base/clock.h"
#include "lib/base/machine.h"
#include "lib/base/table.h"
#include "lib/tracefs/tracepoint.h"

#define NAME_PREFIX "oplite-"

/* After this many scans, any thread that is still new has a followed thread for its parent. */
enum {
	MAX_FOLLOW_PASSES = 8
};

static bool has_word(char *list, const char *word)
{
	for (char *each; (each = strsep(&list, " \n"));) {
		if (!strcmp(each, word))
			return true;
	}
	return false;
}

struct error *ftrace_check(const char *tracer, const struct target_options *target)
{
	if (target->cgroup)
		return error_new("ftrace cannot follow a cgroup");
	if (!in_initial_pid_namespace())
		return error_new("ftrace knows only the process ids of the initial pid namespace");
	int tracefs CLEANUP(close) = -1;
	TRY(tracefs_open(&tracefs));
	char tracers[512];
	read_line_of(tracefs_path(tracefs, "available_tracers").text, tracers, sizeof(tracers));
	if (faccessat(tracefs, "set_ftrace_filter", F_OK, 0))
		return error_new("this kernel was built without CONFIG_DYNAMIC_FTRACE");
	if (!has_word(tracers, tracer))
		return error_new("this kernel has no %s tracer, or is in lockdown", tracer);
	if (!kernel_setting("ftrace_enabled", 1))
		return error_new("ftrace is switched off (sysctl kernel.ftrace_enabled=0)");
	return NULL;
}

struct path ftrace_path(const struct ftrace_instance *instance, const char *file)
{
	return tracefs_path(instance->folder, file);
}

static struct error *write_file(const struct ftrace_instance *instance, const char *file, int flags,
				const char *value)
{
	int fd CLEANUP(close) = openat(instance->folder, file, O_WRONLY | O_CLOEXEC | flags);
	if (fd < 0 && errno == ENOENT)
		return error_os(errno, "this kernel's ftrace instances have no %s", file);
	struct error *error =
		fd < 0 ? error_os(errno, "cannot open it") : write_fully(fd, value, strlen(value));
	return error ? error_wrap(error, "cannot set ftrace's %s to %.20s", file, value) : NULL;
}

struct error *ftrace_set(const struct ftrace_instance *instance, const char *file,
			 const char *value)
{
	return write_file(instance, file, O_TRUNC, value);
}

/* __remove_instance stops the tracer, but gives EBUSY while any of the files is open. */
static bool remove_own(const void *context)
{
	const struct ftrace_instance *instance = context;
	if (!unlinkat(instance->instances, instance->name.text, AT_REMOVEDIR) || errno != EBUSY)
		return true;
	int tracer CLEANUP(close) =
		openat(instance->instances,
		       path_format("%s/current_tracer", instance->name.text).text, O_WRONLY);
	error_free(write_fully(tracer, "nop", strlen("nop")));
	return false;
}

static void remove_abandoned(int instances)
{
	DIR *list CLEANUP(closedir) = opendir(path_of_fd(instances).text);
	for (struct dirent *entry; list && (entry = readdir(list));) {
		int pid, end = 0;
		uint64_t time;
		/* NOLINTNEXTLINE(cert-err34-c): only the form matters */
		if (sscanf(entry->d_name, NAME_PREFIX "%d-%" SCNx64 "%n", &pid, &time, &end) != 2 ||
		    entry->d_name[end])
			continue;
		int folder CLEANUP(close) = openat(instances, entry->d_name, O_RDONLY | O_CLOEXEC);
		if (folder >= 0 && !flock(folder, LOCK_EX | LOCK_NB))
			unlinkat(instances, entry->d_name, AT_REMOVEDIR);
	}
}

/* The lock on instances/ keeps another owner from taking ours for abandoned before it is locked. */
static struct error *make_folder(struct ftrace_instance *instance)
{
	int guard CLEANUP(close) = openat(instance->instances, ".", O_RDONLY | O_CLOEXEC);
	if (guard < 0 || flock(guard, LOCK_EX))
		return error_os(errno, "cannot lock tracefs's instances");
	remove_abandoned(instance->instances);
	if (mkdirat(instance->instances, instance->name.text, 0700))
		return error_os(errno,
				"cannot make an ftrace instance, which takes a writable tracefs");
	instance->folder = openat(instance->instances, instance->name.text, O_RDONLY | O_CLOEXEC);
	return instance->folder < 0 || flock(instance->folder, LOCK_EX)
		       ? error_os(errno, "cannot lock the ftrace instance")
		       : NULL;
}

struct error *ftrace_instance_open(struct ftrace_instance *instance, size_t buffer_bytes)
{
	*instance = (struct ftrace_instance){true, .tracefs = -1, .instances = -1, .folder = -1};
	TRY(tracefs_open(&instance->tracefs));
	instance->instances = openat(instance->tracefs, "instances", O_RDONLY | O_CLOEXEC);
	if (instance->instances < 0)
		return error_os(errno, "cannot open tracefs's instances");
	snprintf(instance->name.text, sizeof(instance->name.text), NAME_PREFIX "%d-%" PRIx64,
		 getpid(), monotonic_now());
	TRY(sweeper_start(&instance->sweeper, remove_own, instance, &instance->instances, 1,
			  "resets ftrace"));
	TRY(make_folder(instance));
	TRY(ftrace_set(instance, "tracing_on", "0"));
	TRY(ftrace_set(instance, "trace_clock", "mono"));
	/* Options are copied from the top level. Without this one, a full buffer drops new events.
	 */
	TRY(ftrace_set(instance, "options/overwrite", "0"));
	return ftrace_set(instance, "buffer_size_kb", path_format("%zu", buffer_bytes >> 10).text);
}

void ftrace_instance_close(struct ftrace_instance *instance)
{
	if (!instance->is_open)
		return;
	sweeper_finish(&instance->sweeper);
	close_fd(&instance->folder);
	close_fd(&instance->instances);
	close_fd(&instance->tracefs);
	instance->is_open = false;
}

/*
 * A module that is unloaded renumbers the functions after it, so the last number is tried, in the
 * unused notrace list. Reading the whole filter back would search a module's symbols for each line.
 */
static struct error *check_numbering(const struct ftrace_instance *instance, size_t number,
				     const char *name, const char *module)
{
	struct text found DEINIT(text_deinit) = {0};
	TRY(ftrace_set(instance, "set_ftrace_notrace", path_format("%zu\n", number).text));
	TRY(read_file(ftrace_path(instance, "set_ftrace_notrace").text, &found));
	TRY(ftrace_set(instance, "set_ftrace_notrace", ""));
	struct path expected = path_format("%s%s%s%s\n", name, module ? " [" : "", or_empty(module),
					   module ? "]" : "");
	return strcmp(text_string(&found), expected.text) != 0
		       ? error_new("a module was unloaded while ftrace was being set up; try again")
		       : NULL;
}

/*
 * For each name or pattern, match_records looks up the symbol of every function in the kernel. A
 * line number of available_filter_functions needs no look-up (add_rec_by_index, Linux 5.1).
 */
struct error *ftrace_filter(const struct ftrace_instance *instance, ftrace_chooser *choose,
			    void *context, size_t *count)
{
	struct text all DEINIT(text_deinit) = {0}, numbers DEINIT(text_deinit) = {0};
	const char *last_name = NULL, *last_module = NULL;
	TRY(read_file(tracefs_path(instance->tracefs, "available_filter_functions").text, &all));
	size_t last = 0, number = *count = 0;
	/* "name" or "name [module]" */
	for (char *rest = all.data, *line; (line = strsep(&rest, "\n")) && *line;) {
		const char *name = strsep(&line, " ");
		const char *module = line && *line++ == '[' ? strsep(&line, "]") : NULL;
		number++;
		if (!choose(context, name, module))
			continue;
		++*count;
		text_add(&numbers, "%zu\n", number);
		last = number;
		last_name = name;
		last_module = module;
	}
	TRY(text_check(&numbers));
	if (!*count)
		return NULL;
	TRY(ftrace_set(instance, "set_ftrace_filter", numbers.data));
	return check_numbering(instance, last, last_name, last_module);
}

static struct error *list_new_threads(const struct target *target, struct table *known,
				      struct text *list)
{
	int_list processes CLEANUP_VECTOR = {0}, tids CLEANUP_VECTOR = {0};
	TRY(target_list_processes(target->options, &processes, NULL));
	vector_for_each(pid, &processes)
		TRY(proc_list_threads(*pid, &tids));
	vector_for_each(tid, &tids) {
		bool is_new;
		TRY_ALLOC(table_upsert(known, tid, &is_new));
		if (is_new)
			text_add(list, "%d ", *tid);
	}
	return text_check(list);
}

struct error *ftrace_follow(const struct ftrace_instance *instance, const struct target *target)
{
	TRY(ftrace_set(instance, "options/function-fork", "1"));
	/* Before Linux 5.7 there is no such list, and the reader must drop its own calls. */
	if (target_is_whole_cpus(target->options))
		return faccessat(instance->folder, "set_ftrace_notrace_pid", F_OK, 0)
			       ? NULL
			       : ftrace_set(instance, "set_ftrace_notrace_pid",
					    path_format("%d", getpid()).text);
	if (target->options->argv)
		return ftrace_set(instance, "set_ftrace_pid",
				  path_format("%d", target->command.pid).text);
	struct table known DEINIT(table_deinit) = SET_OF(int);
	for (int pass = 0; pass < MAX_FOLLOW_PASSES; pass++) {
		struct text list DEINIT(text_deinit) = {0};
		TRY(list_new_threads(target, &known, &list));
		if (!list.length)
			break;
		TRY(write_file(instance, "set_ftrace_pid", O_APPEND, list.data));
	}
	/* An empty list would mean every task. */
	return known.count ? NULL : error_new("the target exited before it could be attached to");
}
