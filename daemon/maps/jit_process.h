/* One process that runs code from anonymous memory: its files of names, and the frames to be named.
 */
#ifndef OPLITE_DAEMON_MAPS_JIT_PROCESS_H
#define OPLITE_DAEMON_MAPS_JIT_PROCESS_H

#include "daemon/maps/address_space.h"
#include "daemon/maps/jit_sources.h"
#include "daemon/records/record.h"
#include "daemon/records/row_batch.h"
#include "lib/base/pool.h"
#include "lib/symbols/elf/unwind_rule.h"
#include "lib/symbols/jit/jit_files.h"

/* Of a perf map or a jitdump. A large JVM writes a tenth as many. */
enum {
	MAX_JIT_ENTRIES = 1 << 22
};

struct jit_frame {
	uint32_t key; /* its number */
	uint64_t address, first_seen, last_seen;
	const char *name;                  /* as last sent to the writer */
	const char *mapped, *mapped_rival; /* names from the perf map, which may be rewritten */
	uint64_t lines;                    /* the position of those that were last sent */
};

/* An ancestor's perf map, as long as it was at the fork. */
struct inherited_map {
	FILE *file;
	off_t size;
};

struct jit_loads {
	struct table zones; /* as one sorted list of all would be slow to add to */
	struct table described, by_index;
	uint32_t count;
	bool has_next, is_at_end;
	struct jit_code next;
	off_t map_position;
	size_t inherited_maps; /* that have been read */
};

struct jit_process {
	int32_t pid, inner_pid;
	uid_t user;
	uint64_t started; /* since 1970 */
	uint64_t found;
	uint64_t replaced;           /* when an exec or another process took its pid; else 0 */
	struct jit_process *earlier; /* the one that it replaced, until that has been named */
	int tmp_folder;              /* its own /tmp, which stays open though its container goes */
	FILE *map;                   /* held, as it may be deleted */
	VECTOR(struct inherited_map) inherited; /* oldest first */
	struct table frames;
	bool is_offline, is_unwound;
	bool awaits_files; /* to know whether a file that it runs is a JIT's */

	struct jitdump_reader dump;
	uint64_t dump_not_before; /* an earlier time in it is of another clock */
	bool dump_has_other_clock;
	struct jit_loads loads;
	uint32_t first_generation;
	bool has_untimely_names; /* from a perf map that need not list the code that was sampled */
	bool has_excess; /* its files were too large to read to the end, and are read no more */
};

/* jit_process.c. Looks at the process at once, while it lasts. */
struct error *jit_process_create(int32_t pid, int32_t tid, uint64_t time,
				 struct jit_process **process);
/* For an import, which has only the files that it was pointed to. */
struct error *jit_process_create_offline(int32_t pid, uint64_t time, struct jit_sources *sources,
					 struct jit_process **process);
/* Whether it has Python's trampolines, some of which a forked child has on its stack. */
bool jit_process_has_trampolines(struct jit_process *process);
struct error *jit_process_inherit(struct jit_process *child, const struct jit_process *parent);
/* It has taken over the pid of `earlier`, which it then owns. */
void jit_process_follow(struct jit_process *process, struct jit_process *earlier);
/* And the earlier ones. */
void jit_process_destroy(struct jit_process *process);
/* For one that has none open. */
void jit_process_open_dump(struct jit_process *process, const struct record *map);
/* Takes the descriptor, which may be -1, in place of a file that could not be opened. */
void jit_process_adopt_dump(struct jit_process *process, int fd);
/* The JVM agent's, which no mapping announces if /tmp is mounted noexec. */
void jit_process_find_agent_dump(struct jit_process *process);
/* Sets `map`, if it has one that is not left from an earlier process with its pid. */
void jit_process_open_map(struct jit_process *process);
bool jit_process_trusts_time(struct jit_process *process, uint64_t time);

/* jit_loads.c */
void jit_loads_init(struct jit_loads *loads);
void jit_loads_deinit(struct jit_loads *loads);
/* Each load takes the next number from `generations`. */
struct error *jit_process_generation(struct jit_process *process, uint64_t address, uint64_t time,
				     uint32_t *generations, uint32_t *generation);
/* For the code that the last call of jit_process_generation would find there. */
struct unwind_rule jit_process_rule(const struct jit_process *process,
				    const struct unwind_arch *arch, uint64_t address);
bool jit_process_is_osr(const struct jit_process *process, uint64_t address);

/* jit_names.c. Reads the files from their start, and adds each frame whose name has changed. */
struct error *jit_process_name_frames(struct jit_process *process, struct pool *strings,
				      uint32_t jit_image, struct row_batch *batch);

#endif
