#include "daemon/target/cgroups.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/machine.h"
#include "lib/base/message.h"

enum {
	MAX_DEPTH = 32
};

struct known_cgroup {
	uint64_t key; /* its id, which is the inode number of its folder */
	const char *path;
};

void cgroups_init(struct cgroups *cgroups, struct pool *strings, bool is_offline)
{
	*cgroups = (struct cgroups){.strings = strings,
				    .is_offline = is_offline,
				    .paths = TABLE_OF(struct known_cgroup)};
}

void cgroups_deinit(struct cgroups *cgroups)
{
	table_deinit(&cgroups->paths);
}

struct error *cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path)
{
	struct known_cgroup *known = table_upsert(&cgroups->paths, &id, NULL);
	TRY_ALLOC(known);
	TRY_ALLOC(known->path = pool_intern(cgroups->strings, path));
	return NULL;
}

const char *cgroups_known_path(const struct cgroups *cgroups, uint64_t id)
{
	const struct known_cgroup *known = table_find(&cgroups->paths, &id);
	return known ? known->path : NULL;
}

static bool find_root(struct path *root)
{
	return find_mount("cgroup", "perf_event", root->text, sizeof(root->text)) ||
	       find_mount("cgroup2", NULL, root->text, sizeof(root->text));
}

static struct error *add_folder(struct cgroups *cgroups, const char *root, const char *path)
{
	struct stat status;
	if (stat(path_format("%s%s", root, path).text, &status))
		return NULL;
	return cgroups_add(cgroups, status.st_ino, *path ? path : "/");
}

/* In version 1's hierarchy if perf_event has one, else in the unified one. Empty if it has gone. */
static struct path cgroup_of_thread(int32_t tid)
{
	char lines[8192];
	struct path found = {0};
	read_small_file(path_format("/proc/%d/cgroup", tid).text, lines, sizeof(lines));
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		const char *controllers = strsep(&line, ":");
		if (line && strstr(controllers, "perf_event"))
			return path_format("%s", line);
		if (line && !*controllers)
			found = path_format("%s", line);
	}
	return found;
}

static struct error *walk(struct cgroups *cgroups, const char *root, const char *path, int depth)
{
	TRY(add_folder(cgroups, root, path));
	DIR *folder CLEANUP(closedir) = opendir(path_format("%s%s", root, path).text);
	for (const struct dirent *entry;
	     folder && depth < MAX_DEPTH && (entry = readdir(folder));) {
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			TRY(walk(cgroups, root, path_format("%s/%s", path, entry->d_name).text,
				 depth + 1));
	}
	return NULL;
}

static struct error *look_up(struct cgroups *cgroups, uint64_t id, int32_t tid)
{
	struct path root;
	if (!cgroups->is_offline && find_root(&root)) {
		TRY(add_folder(cgroups, root.text, cgroup_of_thread(tid).text));
		if (!table_find(&cgroups->paths, &id) && monotonic_now() >= cgroups->next_walk) {
			TRY(walk(cgroups, root.text, "", 0));
			cgroups->next_walk = monotonic_now() + SECOND;
		}
	}
	if (table_find(&cgroups->paths, &id))
		return NULL;
	/* The root of every hierarchy has id 1. */
	return cgroups_add(cgroups, id,
			   id == 1 ? "/" : message_format("[cgroup %" PRIu64 "]", id).text);
}

/* Until some controller is enabled, cgroups have no perf_event css, so samples name the root. */
static bool are_all_ids_root(struct cgroups *cgroups)
{
	if (cgroups->ids == IDS_UNCHECKED) {
		struct path root;
		char controllers[8];
		bool has_none =
			!find_mount("cgroup", "perf_event", root.text, sizeof(root.text)) &&
			find_root(&root) &&
			read_small_file(path_format("%s/cgroup.subtree_control", root.text).text,
					controllers, sizeof(controllers)) == 0;
		cgroups->ids = has_none ? IDS_ALL_ROOT : IDS_RIGHT;
	}
	return cgroups->ids == IDS_ALL_ROOT;
}

static struct error *ask_proc(struct cgroups *cgroups, int32_t tid, const char **path)
{
	struct path found = tid ? cgroup_of_thread(tid) : path_format("/");
	*path = *found.text ? found.text : NULL;
	return pool_adopt(cgroups->strings, path);
}

struct error *cgroups_path(struct cgroups *cgroups, uint64_t id, int32_t tid, const char **path)
{
	if (!cgroups->is_offline && (!id || (id == 1 && are_all_ids_root(cgroups))))
		return ask_proc(cgroups, tid, path);
	if (id && !table_find(&cgroups->paths, &id))
		TRY(look_up(cgroups, id, tid));
	*path = id ? cgroups_known_path(cgroups, id) : NULL;
	return NULL;
}

static int open_if_cgroup(const char *path)
{
	int fd CLEANUP(close) = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;
	if (fd < 0 || fstatfs(fd, &system))
		return -1;
	errno = ENOENT;
	bool is_cgroup =
		system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC;
	return is_cgroup ? take_fd(&fd) : -1;
}

struct error *cgroup_open(const char *path, int *fd)
{
	struct path root;
	if (!find_root(&root))
		return error_new("no cgroup hierarchy with perf_event is mounted; run "
				 "'mount -t cgroup2 none /sys/fs/cgroup'");
	struct path inside = path_format("%s/%s", root.text, path + strspn(path, "/"));
	*fd = open_if_cgroup(path);
	if (*fd < 0)
		*fd = open_if_cgroup(inside.text);
	if (*fd < 0 && errno == ENOENT)
		return error_new("there is no cgroup %s (looked in %s); /proc/PID/cgroup shows a "
				 "process's own",
				 path, root.text);
	return *fd < 0 ? error_os(errno, "cannot open the cgroup %s", inside.text) : NULL;
}
