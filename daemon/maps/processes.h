/* The threads and processes that exist at the pipeline's point in time. It makes no system call. */
#ifndef OPLITE_DAEMON_MAPS_PROCESSES_H
#define OPLITE_DAEMON_MAPS_PROCESSES_H

#include "daemon/maps/address_space.h"
#include "daemon/maps/images.h"
#include "daemon/records/record.h"
#include "lib/base/pool.h"

struct process {
	int32_t pid;
	uint32_t threads;
	uint32_t execs;
	enum app_kind kind;
	const char *executable; /* NULL if unknown */
	/* Set from an exec's COMM record, which has no path, until an MMAP names the executable. */
	const char *name_before_exec;
	address_space maps;
	uint64_t maps_changed;
	uint32_t anonymous_images;
	int32_t inner_pid;
	bool has_asked_inner_pid;
};

struct sample_source {
	uint32_t event, origin;
	int32_t cpu;
};

struct thread {
	int32_t key; /* its tid */
	uint32_t execs;
	uint64_t serial; /* tells it from other threads that have had its tid */
	struct process *process;
	const char *name;
	uint64_t exited; /* 0 while it lives */
	/* Its row, until its name or program changes; and the cgroup that the row has. */
	uint32_t task;
	uint64_t cgroup;
	VECTOR(struct sample_source) sources;
};

struct processes {
	struct pool *strings;
	struct table threads, by_pid;
	uint64_t last_serial;
};

void processes_init(struct processes *all, struct pool *strings);
void processes_deinit(struct processes *all);
/* Creates the thread if no record has announced it. The pointer lasts until the next call here. */
struct error *processes_get_thread(struct processes *all, int32_t pid, int32_t tid,
				   struct thread **thread);
/* Applies a record of a fork, rename, exec or exit, or one that a scan of /proc made. */
struct error *processes_apply(struct processes *all, const struct record *record);
/* `path` is interned, and is NULL for anonymous memory. */
struct error *processes_add_mapping(struct processes *all, const struct record *record,
				    struct mapping mapping, const char *path);
/* Samples can follow a thread's EXIT record, so exited threads are kept until this call. */
void processes_forget_exited(struct processes *all, uint64_t before);
void processes_for_each_image(const struct processes *all,
			      void (*visit)(void *context, uint32_t image), void *context);
/* For a compaction. No thread is left with a task. */
struct error *processes_carry_over(struct processes *all, struct image_mover *images);

/*
 * A thread that starts during an attach can end up with two copies of an event: one inherited, and
 * one opened on it. For each event and CPU, the copy that is heard from first is kept.
 */
struct error *thread_accepts_source(struct thread *thread, struct sample_source source,
				    bool *accepted);

/* `context` is a struct processes, so that this can serve as a callback. */
static inline bool thread_is_gone(const void *context, int32_t tid)
{
	const struct processes *processes = context;
	return tid > 0 && !table_find(&processes->threads, &tid);
}

#endif
