#include "daemon/maps/jit_process.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "daemon/target/proc.h"
#include "lib/base/clock.h"
#include "lib/base/confined.h"
#include "lib/symbols/jit/jit_unwind.h"
#include "lib/symbols/jit/jitdump_format.h"

/* Each takes a descriptor. */
enum {
	MAX_INHERITED_MAPS = 4
};

struct error *jit_process_create(int32_t pid, int32_t tid, uint64_t time,
				 struct jit_process **result)
{
	struct jit_process *process = *result = malloc(sizeof(*process));
	TRY_ALLOC(process);
	/* Opened first: if the process is still alive below, this was its own /tmp. */
	int tmp = confined_open_folder(path_format("/proc/%d/root", tid).text, "/tmp");
	struct proc_identity identity;
	if (!proc_read_identity(pid, tid, &identity)) {
		/* A process that has already exited is assumed to be our user's. */
		identity = (struct proc_identity){.user = geteuid(),
						  .started = monotonic_to_wall(time) - SECOND};
		close_fd(&tmp);
		tmp = confined_open_folder("/", "/tmp");
	}
	*process = (struct jit_process){
		.pid = pid,
		.inner_pid = identity.inner_pid ? identity.inner_pid : pid,
		.user = identity.user,
		.started = identity.started,
		.found = time,
		.tmp_folder = tmp,
		.frames = TABLE_OF(struct jit_frame),
	};
	jit_loads_init(&process->loads);
	return NULL;
}

struct error *jit_process_create_offline(int32_t pid, uint64_t time, struct jit_sources *sources,
					 struct jit_process **result)
{
	struct jit_process *process = *result = malloc(sizeof(*process));
	TRY_ALLOC(process);
	*process = (struct jit_process){
		.pid = pid,
		.found = time,
		.tmp_folder = -1,
		.map = jit_sources_open(sources, path_format("perf-%d.map", pid).text),
		.frames = TABLE_OF(struct jit_frame),
		.is_offline = true,
		.dump.file = jit_sources_open(sources, path_format("jit-%d.dump", pid).text),
		.dump_not_before = 1,
		.dump_has_other_clock = sources->has_other_clock,
	};
	jit_loads_init(&process->loads);
	return NULL;
}

bool jit_process_has_trampolines(struct jit_process *process)
{
	if (process->inherited.count)
		return true;
	if (!process->map)
		jit_process_open_map(process);
	struct jit_code first;
	return process->map && !fseeko(process->map, 0, SEEK_SET) &&
	       perf_map_next(process->map, &first) && is_python_trampoline(first.name);
}

/* A size of 0 stands for all that it has now. */
static struct error *inherit_map(struct jit_process *child, FILE *map, off_t size)
{
	struct stat status;
	int fd CLEANUP(close) = open_regular(path_of_fd(fileno(map)).text);
	if (fd < 0 || fstat(fd, &status) || child->inherited.count == MAX_INHERITED_MAPS)
		return NULL;
	TRY(vector_reserve(&child->inherited, MAX_INHERITED_MAPS));
	struct inherited_map inherited = {fdopen(fd, "r"), size ? size : status.st_size};
	TRY_ALLOC(inherited.file);
	take_fd(&fd);
	return vector_push(&child->inherited, inherited);
}

struct error *jit_process_inherit(struct jit_process *child, const struct jit_process *parent)
{
	vector_for_each(map, &parent->inherited)
		TRY(inherit_map(child, map->file, map->size));
	return parent->map ? inherit_map(child, parent->map, 0) : NULL;
}

void jit_process_follow(struct jit_process *process, struct jit_process *earlier)
{
	process->earlier = earlier;
	if (process->started < monotonic_to_wall(earlier->replaced))
		process->started = monotonic_to_wall(earlier->replaced);
}

void jit_process_destroy(struct jit_process *process)
{
	while (process) {
		close_fd(&process->tmp_folder);
		if (process->map)
			fclose(process->map);
		if (process->dump.file)
			fclose(process->dump.file);
		table_deinit(&process->frames);
		vector_for_each(map, &process->inherited)
			fclose(map->file);
		vector_free(&process->inherited);
		jit_loads_deinit(&process->loads);
		struct jit_process *earlier = process->earlier;
		free(process);
		process = earlier;
	}
}

/* It may have been root before we looked, or have changed its user since. */
static bool trusts_owner(struct jit_process *process, uid_t owner)
{
	struct proc_identity identity;
	if (owner && owner != process->user && !process->replaced &&
	    proc_read_identity(process->pid, process->pid, &identity))
		process->user = identity.user;
	return !owner || owner == process->user;
}

/*
 * A user can give root's file the name of a perf map, with a hard link or a bind mount. Before
 * Linux 5.8 (STATX_ATTR_MOUNT_ROOT) we cannot see a mount, so root's file is trusted only for
 * root's process.
 */
static bool may_be_planted(const struct jit_process *process, int fd, const struct stat *status)
{
	struct statx more = {0};
	statx(fd, "", AT_EMPTY_PATH, 0, &more);
	bool may_be_mount = more.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT
				    ? more.stx_attributes & STATX_ATTR_MOUNT_ROOT
				    : process->user != 0;
	return !status->st_uid && (status->st_nlink > 1 || may_be_mount);
}

/* Takes the descriptor. */
static FILE *accept_file(struct jit_process *process, int opened)
{
	int fd CLEANUP(close) = opened;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) ||
	    timespec_nanoseconds(status.st_mtim) + FILE_TIME_SLACK < process->started ||
	    !trusts_owner(process, status.st_uid) || may_be_planted(process, fd, &status))
		return NULL;
	FILE *file = fdopen(fd, "r");
	if (file)
		take_fd(&fd);
	return file;
}

static bool may_be_of_successor(const struct jit_process *process, FILE *file)
{
	struct stat status;
	return process->replaced && (fstat(fileno(file), &status) ||
				     timespec_nanoseconds(status.st_mtim) + FILE_TIME_SLACK >
					     monotonic_to_wall(process->replaced));
}

void jit_process_open_map(struct jit_process *process)
{
	if (process->is_offline)
		return;
	FILE *newest = accept_file(
		process, open_regular_in_root(path_of_fd(process->tmp_folder).text,
					      path_format("perf-%d.map", process->inner_pid).text));
	if (newest) {
		if (process->map)
			fclose(process->map);
		process->map = newest;
	}
	if (process->map && may_be_of_successor(process, process->map))
		fclose(TAKE(process->map));
}

/*
 * The path may be a container's. Devices cannot be compared on btrfs or an overlay, but must be on
 * tmpfs, where each mount has the same few inode numbers.
 */
static int open_dump_in_our_root(const struct record *map)
{
	int fd CLEANUP(close) = open_regular_in_root("/", map->text);
	struct stat status;
	struct statfs system;
	if (fd < 0 || fstat(fd, &status) || fstatfs(fd, &system) ||
	    status.st_ino != map->map->inode ||
	    (system.f_type == TMPFS_MAGIC && status.st_dev != map->map->device))
		return -1;
	return take_fd(&fd);
}

void jit_process_open_dump(struct jit_process *process, const struct record *map)
{
	int fd = open_regular_in_root(path_format("/proc/%d/root", map->tid).text, map->text);
	process->dump.file = accept_file(process, fd < 0 ? open_dump_in_our_root(map) : fd);
	process->dump_not_before =
		map->map->from_scan || map->time < SECOND ? 1 : map->time - SECOND;
}

void jit_process_adopt_dump(struct jit_process *process, int fd)
{
	process->dump.file = accept_file(process, fd);
}

void jit_process_find_agent_dump(struct jit_process *process)
{
	if (process->is_offline || process->dump.file || process->replaced)
		return;
	struct path name = path_format(TEMPORARY_DUMP_NAME, process->inner_pid);
	jit_process_adopt_dump(
		process, open_regular_in_root(path_of_fd(process->tmp_folder).text, name.text));
	process->dump_not_before = 1;
}

bool jit_process_trusts_time(struct jit_process *process, uint64_t time)
{
	process->dump_has_other_clock |= process->dump.uses_cpu_clock ||
					 time < process->dump_not_before ||
					 (!process->is_offline && time > monotonic_now());
	return !process->dump_has_other_clock;
}
