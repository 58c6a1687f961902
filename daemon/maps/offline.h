/*
 * A recording that was made at another time, and perhaps on another machine. Its pids, cgroups
 * and kernel addresses mean nothing here, and a file is taken only on proof that it is the same.
 */
#ifndef OPLITE_DAEMON_MAPS_OFFLINE_H
#define OPLITE_DAEMON_MAPS_OFFLINE_H

#include "daemon/target/mapped_open.h"
#include "lib/base/file.h"
#include "lib/symbols/find/finder.h"

struct offline {
	const char *root;        /* put before the recording's paths; may be NULL */
	const char *cache;       /* perf's build-id cache; may be NULL */
	struct finder *finder;   /* has the folders that the user named */
	struct jit_sources *jit; /* NULL if the user named none */
	uint64_t made_by;        /* nanoseconds since 1970: a file written later is another */
	/* Where the recorded kernel's code was, from _stext. Both are 0 if that is not known. */
	uint64_t text_start, text_end;
};

/* `path` is the record's, without " (deleted)". It may be the vDSO's. */
struct opened_file offline_open(const struct offline *offline, const struct record *record,
				const char *path);
/* The list of this very kernel's functions: the running one's or perf's copy. Empty if none. */
struct path offline_find_kallsyms(const struct offline *offline, const struct build_id *kernel);
/* For when there is no such list. A vmlinux may yet give the names. */
void offline_describe_nameless_kernel(const struct build_id *kernel, struct image *image);
/* Moves a recorded module's layout to where the same build is loaded. False if it is not. */
bool offline_move_module(const module_list *loaded, struct loaded_module *module);

#endif
