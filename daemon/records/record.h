/*
 * daemon/records/ holds the messages that pass between the recorder's stages, and the decoder of
 * perf_event records. It makes no system call and knows no stage.
 *
 * A record is something that happened on the profiled machine. Sources make records, from the
 * kernel's ring buffers, from /proc or from a perf.data; the pipeline takes nothing else.
 */
#ifndef OPLITE_DAEMON_RECORDS_RECORD_H
#define OPLITE_DAEMON_RECORDS_RECORD_H

#include "daemon/records/data_access.h"
#include "daemon/records/interrupt_context.h"
#include "daemon/records/stack_arena.h"
#include "lib/base/clock.h"
#include "lib/store/model.h"
#include "lib/symbols/kernel/modules.h"

enum record_type {
	RECORD_NONE, /* for a stream whose event takes no samples */
	RECORD_SAMPLE,
	RECORD_HIT,   /* of a probe; `event` is its enum hit_kind */
	RECORD_FAULT, /* a page fault in kernel mode; `event` is its enum fault_stage */
	RECORD_MAP,
	RECORD_DATA_MAP, /* a mapping that is not executable */
	RECORD_FORK,
	RECORD_RENAME, /* text: the thread's name */
	RECORD_EXEC,   /* text: the thread's name */
	RECORD_EXIT,
	RECORD_SUSPEND,       /* the thread leaves its CPU */
	RECORD_RESUME,        /* the thread is on a CPU again */
	RECORD_LEAVING,       /* its state, just before the sample of its switch off the CPU */
	RECORD_WAKEUP,        /* the pid and tid are those of the task that was on the CPU */
	RECORD_FOUND_PROCESS, /* text: its executable, or NULL if that cannot be seen */
	RECORD_FOUND_THREAD,  /* text: its name */
	RECORD_LOSS,
	RECORD_THROTTLE,
	RECORD_UNTHROTTLE,
	RECORD_CGROUP,     /* text: its path */
	RECORD_CODE_ADDED, /* text: the name of a BPF program or trampoline */
	RECORD_CODE_REMOVED,
	RECORD_MODULE_LOADED,   /* text: its name */
	RECORD_MODULE_READY,    /* text: its name. Its init code is gone */
	RECORD_MODULE_UNLOADED, /* text: its name */
	RECORD_NOTE,            /* text: something that the profile's readers must know */
	RECORD_ROTATE,          /* one file ends here and the next begins */
	RECORD_SAMPLING_PAUSED,
	RECORD_SAMPLING_RESUMED,
	RECORD_GAP, /* a ring was full, so it may have lost records from now until gap_end */
};

enum fault_stage {
	FAULT_BEGUN,
	FAULT_RESOLVED
};

enum wait_state {
	WAIT_UNKNOWN,
	WAIT_SLEEPING,
	WAIT_UNINTERRUPTIBLE,
	WAIT_STOPPED, /* by a signal, a tracer or a freezer */
	WAIT_RUNNABLE
};

enum waker_kind {
	WAKER_TASK,
	WAKER_IDLE,
	WAKER_SOFTIRQ,
	WAKER_HARDIRQ
};

/* A mapping. Its record's text is the path. */
struct mapped_file {
	uint64_t start, size, offset;
	/* The kernel gives the build id if it can, and otherwise these. */
	uint64_t device, inode, generation;
	struct build_id build_id;
	bool from_scan; /* of /proc, so mapped at some earlier time */
	bool is_shared, is_inaccessible;
	uint32_t image; /* set by the pipeline */
};

#define NO_EVENT UINT32_MAX
/* Of the kernel's timer, with CONFIG_HZ=100. */
#define LONGEST_TICK (10 * MILLISECOND)

/* A record owns its text and what it points to. */
struct record {
	uint64_t time;
	enum record_type type;
	int32_t cpu, pid, tid;
	uint32_t event; /* index in the event list, or NO_EVENT */
	union {
		char *text;
		struct hit_values *values; /* for a sample, see sample_fields */
	};
	union {
		struct {
			uint64_t address, period, cgroup;
			struct data_access access;
			enum cpu_mode mode;
			/* The thread whose event took it, if there may be two; else 0. */
			uint32_t origin;
			struct sampled_stack *stack; /* NULL for a flat sample */
			struct hit_values *branches; /* see branch_stack.h; may be NULL */
			uint8_t context;             /* an enum interrupt_context */
			bool is_precise;             /* so the address is older than the stack */
			bool is_astray;  /* skid took the interrupt into an excluded mode, so it has
					    no address */
			bool is_off_cpu; /* of a context switch, at which off-CPU time begins */
			bool is_read;    /* of a :S group's member, from another event's sample */
		} sample;
		struct {
			uint64_t address, return_address, cgroup;
			union {
				uint64_t stack_pointer;
				uint64_t result; /* of a system call */
				uint64_t jumper; /* from ftrace: the function that tail-called, or 0
						  */
			};
			uint32_t site; /* or the number of a system call */
			uint32_t origin;
			struct sampled_stack *stack;
		} hit;
		/* Tracepoints give tids of the initial pid namespace. 0 if it is not known. */
		struct {
			int32_t global_tid;
			enum wait_state state;
			uint64_t switches; /* in all its life, if it was found in /proc; else 0 */
		} leaving;                 /* also of RECORD_SUSPEND */
		struct {
			int32_t global_tid; /* of the thread that is woken */
			enum waker_kind waker;
		} wakeup;
		struct {
			uint64_t address;
			uint64_t user_address; /* at which the thread entered the kernel */
		} fault;
		struct mapped_file *map;
		struct {
			int32_t pid, tid;
		} parent;
		struct {
			bool is_kernel_thread, has_maps;
		} found;
		struct {
			enum loss_cause cause;
			uint64_t count;
		} loss;
		uint64_t cgroup, gap_end;
		struct rotation_point *point;
		struct {
			uint64_t start, size;
			bool is_bpf;
		} code;
		struct {
			struct loaded_module *layout; /* NULL if it was gone before we looked */
			bool from_scan;
		} module;
	};
};

/* The records of one pass over the rings, in no particular order. */
struct record_batch {
	VECTOR(struct record) all;
	size_t stack_bytes;
	uint64_t horizon; /* no later batch is expected to hold a record older than this */
};

/* The PERF_SAMPLE_RAW data of a sample that has `values`: its size, and then its bytes. */
static inline struct cursor sample_fields(const struct record *record)
{
	return cursor_over(record->values->items + 1, record->values->items[0]);
}

/* The length of a path without the mark that the kernel adds once its file is deleted. */
size_t length_without_deleted(const char *path);

void record_deinit(struct record *record);
/* Takes the record over, also on failure, and gives it a copy of the text, which may be NULL. */
struct error *record_batch_add(struct record_batch *records, struct record record,
			       const char *text);
/* It is a RECORD_MAP unless its type is RECORD_DATA_MAP. */
struct error *record_batch_add_map(struct record_batch *records, struct record record,
				   const struct mapped_file *map, const char *path);
void record_batch_deinit(struct record_batch *records);
size_t record_batch_size(const struct record_batch *records);

/* Of record batches that wait for the pipeline. Past it the rings fill, and count the loss. */
enum {
	MAX_WAITING_BYTES = 24 << 20
};

struct work_queue;
/* Moves the batch into a message, which record_batch_dispose frees. */
struct error *record_batch_send(struct work_queue *queue, struct record_batch *records,
				bool is_urgent);
void record_batch_dispose(void *message);

/* On a 64-bit machine the kernel has the upper half of the address space. */
static inline bool is_in_kernel_half(uint64_t address)
{
	return address >> 63;
}

#endif
