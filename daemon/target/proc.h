/* What /proc says about one process. Any of it can vanish between two calls. */
#ifndef OPLITE_DAEMON_TARGET_PROC_H
#define OPLITE_DAEMON_TARGET_PROC_H

#include "lib/base/vector.h"

struct proc_stat {
	char name[64];
	bool is_zombie, is_asleep, is_uninterruptible, is_stopped, is_exiting, is_kernel_thread;
	int parent;
	int cpu; /* on which it last ran */
	long threads;
	uint64_t start_ticks;
	uint64_t user_ticks, kernel_ticks; /* with those of its process's reaped children */
};

bool proc_read_stat(int pid, int tid, struct proc_stat *stat);
/* The numbered entries of /proc, or of a process's task folder. Empty if it has gone. */
struct error *proc_list_processes(int_list *pids);
struct error *proc_list_threads(int pid, int_list *tids);
struct error *proc_list_own_descriptors(int_list *descriptors);
/* Adds the descendants of those in the list, parents first, but not this process or its own. */
struct error *proc_add_descendants(int_list *pids);

struct cpu_times {
	uint64_t user, kernel; /* nanoseconds */
};

/* Adds those of a process and of the children that it has reaped. Nothing if it has gone. */
void proc_add_cpu_times(int pid, struct cpu_times *times);
struct thread_state {
	bool is_alive, is_asleep;
	uint64_t switches; /* off a CPU, in all its life */
	uint64_t time;     /* when this was read */
};

struct thread_state proc_thread_state(int pid, int tid);
/* The process that a thread belongs to, or 0. */
int proc_process_of(int tid);
/* Its main thread may have exited while others run on. */
bool proc_is_running(int pid);
bool proc_thread_is_running(int tid);
/* Whether it runs with more than its user's rights, as a set-user-id program does. */
bool proc_is_privileged(int pid);
/* If not, its numbers name other processes than ours do. */
bool proc_is_of_our_namespace(void);

/* For comparing a file's times with `started`: they are as coarse as the tick, and it as 10 ms. */
#define FILE_TIME_SLACK (50 * MILLISECOND)

struct proc_identity {
	uid_t user;
	int inner_pid;    /* in its own pid namespace; 0 if that is ours */
	uint64_t started; /* nanoseconds since 1970 */
};

bool proc_read_identity(int pid, int tid, struct proc_identity *identity);
/* As in struct proc_identity; also 0 if it has gone. */
int proc_inner_pid(int pid);

#endif
