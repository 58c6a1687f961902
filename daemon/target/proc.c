#include "daemon/target/proc.h"

#include <ctype.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

/* From include/linux/sched.h, by way of the flags in /proc/PID/stat. */
enum {
	PF_EXITING = 0x4,
	PF_KTHREAD = 0x200000
};

/* wq_worker_comm adds a suffix in /proc, as in "kworker/0:1H-kblockd". COMM records have none. */
static void cut_worker_suffix(char *name)
{
	char *colon = starts_with(name, "kworker/") ? strchr(name, ':') : NULL;
	if (colon)
		colon[strcspn(colon, "-+")] = '\0';
}

static bool read_stat(const char *path, struct proc_stat *stat)
{
	enum {
		STATE = 3,
		PARENT = 4,
		FLAGS = 9,
		USER = 14,
		KERNEL = 15,
		CHILDREN_USER = 16,
		CHILDREN_KERNEL = 17,
		THREADS = 20,
		START = 22,
		CPU = 39
	};
	char text[1024];
	read_small_file(path, text, sizeof(text));
	char *name = strchr(text, '('), *rest = strrchr(text, ')');
	if (!name || !rest || rest < name || !rest[1])
		return false;
	*stat = (struct proc_stat){0};
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(rest - name - 1), name + 1);
	rest += 2;
	const char *value;
	for (int field = STATE; field <= CPU && (value = strsep(&rest, " ")); field++) {
		unsigned long number = strtoul(value, NULL, 10);
		if (field == STATE) {
			stat->is_asleep = *value != 'R';
			stat->is_uninterruptible = *value == 'D';
			stat->is_stopped = *value == 'T' || *value == 't';
			stat->is_zombie = *value == 'Z' || *value == 'X';
		} else if (field == PARENT) {
			stat->parent = (int)number;
		} else if (field == FLAGS) {
			stat->is_exiting = number & PF_EXITING;
			stat->is_kernel_thread = number & PF_KTHREAD;
		} else if (field == USER || field == CHILDREN_USER) {
			stat->user_ticks += number;
		} else if (field == KERNEL || field == CHILDREN_KERNEL) {
			stat->kernel_ticks += number;
		} else if (field == THREADS) {
			stat->threads = (long)number;
		} else if (field == START) {
			stat->start_ticks = number;
		} else if (field == CPU) {
			stat->cpu = (int)number;
		}
	}
	if (stat->is_kernel_thread)
		cut_worker_suffix(stat->name);
	return true;
}

bool proc_read_stat(int pid, int tid, struct proc_stat *stat)
{
	return read_stat(path_format("/proc/%d/task/%d/stat", pid, tid).text, stat);
}

static struct error *list_numbers(const char *path, int_list *numbers)
{
	DIR *folder CLEANUP(closedir) = opendir(path);
	if (!folder && (errno == EMFILE || errno == ENFILE))
		return error_os(errno, "cannot list %s", path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (isdigit((unsigned char)*entry->d_name))
			TRY(vector_push(numbers, (int)strtol(entry->d_name, NULL, 10)));
	}
	return NULL;
}

struct error *proc_list_processes(int_list *pids)
{
	return list_numbers("/proc", pids);
}

struct error *proc_list_threads(int pid, int_list *tids)
{
	return list_numbers(path_format("/proc/%d/task", pid).text, tids);
}

struct error *proc_list_own_descriptors(int_list *descriptors)
{
	return list_numbers("/proc/self/fd", descriptors);
}

struct error *proc_add_descendants(int_list *pids)
{
	int_list all CLEANUP_VECTOR = {0}, parents CLEANUP_VECTOR = {0};
	TRY(proc_list_processes(&all));
	vector_for_each(pid, &all) {
		struct proc_stat stat;
		bool is_candidate = *pid != getpid() && !int_list_contains(pids, *pid) &&
				    proc_read_stat(*pid, *pid, &stat) &&
				    (!stat.is_zombie || stat.threads > 1);
		TRY(vector_push(&parents, is_candidate ? stat.parent : 0));
	}
	for (size_t next = 0; next < pids->count; next++) {
		for (size_t i = 0; i < parents.count; i++) {
			if (parents.items[i] == pids->items[next])
				TRY(vector_push(pids, all.items[i]));
		}
	}
	return NULL;
}

void proc_add_cpu_times(int pid, struct cpu_times *times)
{
	struct proc_stat stat;
	if (!read_stat(path_format("/proc/%d/stat", pid).text, &stat))
		return;
	uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	times->user += stat.user_ticks * tick;
	times->kernel += stat.kernel_ticks * tick;
}

/* Reads the first two numbers of a line of /proc/PID/status. */
static bool find_numbers(const char *status, const char *label, long numbers[2])
{
	char *at = strstr(status, label);
	if (!at)
		return false;
	numbers[0] = strtol(at + strlen(label), &at, 10);
	numbers[1] = strtol(at, NULL, 10);
	return true;
}

static bool read_status(int pid, const char *label, long numbers[2])
{
	char text[1024];
	read_small_file(path_format("/proc/%d/status", pid).text, text, sizeof(text));
	return find_numbers(text, label, numbers);
}

struct thread_state proc_thread_state(int pid, int tid)
{
	static const char label[] = "\nState:\t";
	struct text status DEINIT(text_deinit) = {0};
	error_free(read_file(path_format("/proc/%d/task/%d/status", pid, tid).text, &status));
	const char *text = text_string(&status), *state = strstr(text, label);
	state = state ? state + strlen(label) : "X";
	long voluntary[2] = {0}, forced[2] = {0};
	find_numbers(text, "\nvoluntary_ctxt_switches:", voluntary);
	find_numbers(text, "\nnonvoluntary_ctxt_switches:", forced);
	return (struct thread_state){.is_alive = !strchr("ZX", *state),
				     .is_asleep = *state != 'R',
				     .switches = (uint64_t)(voluntary[0] + forced[0]),
				     .time = monotonic_now()};
}

int proc_process_of(int tid)
{
	long numbers[2];
	return read_status(tid, "\nTgid:", numbers) ? (int)numbers[0] : 0;
}

bool proc_is_of_our_namespace(void)
{
	char self[16] = {0};
	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

bool proc_is_running(int pid)
{
	struct proc_stat stat;
	return proc_read_stat(pid, pid, &stat) && (!stat.is_zombie || stat.threads > 1);
}

bool proc_thread_is_running(int tid)
{
	struct proc_stat stat;
	return proc_read_stat(tid, tid, &stat) && !stat.is_zombie;
}

bool proc_is_privileged(int pid)
{
	long user[2], group[2];
	struct stat status;
	if (!read_status(pid, "\nUid:", user) || !read_status(pid, "\nGid:", group) ||
	    stat(path_format("/proc/%d/status", pid).text, &status))
		return false;
	/* task_dump_owner makes root the owner of a non-dumpable process's /proc files. */
	return user[0] != user[1] || group[0] != group[1] || (!status.st_uid && getuid());
}

int proc_inner_pid(int pid)
{
	char text[4096];
	read_small_file(path_format("/proc/%d/status", pid).text, text, sizeof(text));
	char *line = strstr(text, "\nNSpid:\t");
	if (!line)
		return 0;
	line += strlen("\nNSpid:\t");
	line[strcspn(line, "\n")] = '\0';
	const char *innermost = strrchr(line, '\t');
	return innermost ? (int)strtol(innermost, NULL, 10) : 0;
}

bool proc_read_identity(int pid, int tid, struct proc_identity *identity)
{
	long user[2];
	struct proc_stat leader, thread;
	if (!proc_read_stat(pid, tid, &thread) || thread.is_exiting ||
	    !proc_read_stat(pid, pid, &leader) || !read_status(tid, "\nUid:", user))
		return false;
	uint64_t booted = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
	*identity = (struct proc_identity){
		.user = (uid_t)user[1],
		.inner_pid = proc_inner_pid(pid),
		.started = booted + leader.start_ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)),
	};
	return true;
}
