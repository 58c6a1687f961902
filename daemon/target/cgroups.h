/* The hierarchy that perf_event's controller is in: its paths, and the ids that samples carry. */
#ifndef OPLITE_DAEMON_TARGET_CGROUPS_H
#define OPLITE_DAEMON_TARGET_CGROUPS_H

#include "lib/base/pool.h"

struct cgroups {
	struct pool *strings;
	struct table paths;
	uint64_t next_walk;
	enum {
		IDS_UNCHECKED,
		IDS_RIGHT,
		IDS_ALL_ROOT
	} ids;
	bool is_offline;
};

/* `is_offline` means that the ids are not this machine's. */
void cgroups_init(struct cgroups *cgroups, struct pool *strings, bool is_offline);
void cgroups_deinit(struct cgroups *cgroups);
struct error *cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path);
/* Without looking for it: NULL if it has not been met. */
const char *cgroups_known_path(const struct cgroups *cgroups, uint64_t id);
/* `tid` is a likely member. Id 0, as before Linux 5.7, gives its own, or NULL if it has gone. */
struct error *cgroups_path(struct cgroups *cgroups, uint64_t id, int32_t tid, const char **path);

/* Opens a cgroup, given as in /proc/PID/cgroup or as a folder. */
struct error *cgroup_open(const char *path, int *fd);

#endif
