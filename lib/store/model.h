/*
 * lib/store owns the database format, and is the only user of SQLite. It opens no binary.
 *
 * These are the rows of a profile, as the recorder writes them and the reports read them. Ids count
 * from 1 in each table, and 0 means none. doc/database.md describes the views over these tables.
 */
#ifndef OPLITE_STORE_MODEL_H
#define OPLITE_STORE_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vector.h"
#include "lib/store/branch_model.h"
#include "lib/store/call_model.h"

typedef VECTOR(row_id) id_list;

/* A number that may be missing, as it is in a zeroed row. */
struct optional_i32 {
	bool is_known;
	int32_t value;
};

/* The program that recorded a run. Those of perf and OProfile were imported. */
enum run_origin {
	ORIGIN_OPERF,
	ORIGIN_OPTIME, /* such a run has calls and no samples */
	ORIGIN_PERF,
	ORIGIN_OPROFILE,
};
extern const char *const run_origin_names[];

/* One recording. --append adds another to the same file. */
struct run {
	const char *version; /* of oplite; empty, as are the next three, if OProfile recorded it */
	const char *host, *kernel_release, *architecture, *cpu_model;
	double cpu_mhz;
	const char *command_line; /* of the recorder */
	const char *target;
	const char *callgraph; /* "auto", "fp", "dwarf" or "lbr"; NULL if it has no stacks */
	uint64_t started;      /* nanoseconds since 1970 */
	uint64_t duration;
	/* A slice is one second of recording. The runs of a file number them in one series. */
	uint64_t first_slice;
	uint64_t totals_until; /* the `total` table covers this run's slices below this one */
	bool finished, separate_thread, separate_cpu;
	enum run_origin origin;
	bool is_merged;  /* copied here by opimport, so it need not follow the run before it */
	bool is_rotated; /* one file of a recording with --rotate */
	struct optional_i32 exit_status; /* of the command, if there was one */
	/* The unit of its samples' times, in nanoseconds; 0 if they are kept only by the second. */
	uint64_t resolution;
	bool was_stopped;      /* the recording ended before its command, which so has no status */
	uint64_t digest;       /* of a perf.data's first records, as `started` is a guess; else 0 */
	const char *condition; /* of optime --if; NULL if every call was recorded */
	const char *probing;   /* optime's options that add to the times; NULL if there were none */
	/* The formulas of operf --topdown and --metric, for metric_set_parse; each may be NULL. */
	const char *topdown, *metrics;
};

/* Whether it knows when, within a second, each sample or call was. */
static inline bool run_has_times(const struct run *run)
{
	return run->resolution || run->origin == ORIGIN_OPTIME;
}

struct cpu {
	row_id run;
	int32_t number;
	const char *core_kind; /* its PMU on a hybrid machine, such as "cpu_atom" */
};

struct event {
	row_id run;
	const char *requested; /* as typed */
	const char *name;      /* of what was really counted */
	const char *description;
	const char *stands_for; /* the name that was asked for, if another had to stand in */
	uint64_t unit_mask;
	const char *mask_name; /* or a tracepoint's filter, which narrows it as a mask would */
	uint64_t period;       /* events per sample; 0 if the kernel varied it */
	uint64_t frequency;    /* samples a second; 0 if a period was asked for */
	bool kernel, user;
	bool is_clock; /* its unit is the nanosecond */
	/* A sample is one off-CPU interval, or its part in one slice. Its weight is nanoseconds. */
	bool is_off_cpu;
	int32_t precision;
	uint64_t type, config;
	int32_t group; /* events with the same positive number were scheduled together */
	uint64_t time_enabled, time_running;
	double scale; /* one event is this many of `unit`; the writer stores 0 as 1 */
	const char *unit;
	const char *branch_kinds; /* of its branch records, as for perf record -j; or NULL */
	const char *absent_on;    /* the kinds of core of a hybrid CPU that lack the event */
	/* How many events the target caused, and the weight of the samples. Both 0 if unknown. */
	uint64_t counted, sampled;
	uint64_t unseen_kernel_time; /* of time_enabled, as the scheduler accounts it; 0 if unknown
				      */
	const char *weight_field;    /* of a tracepoint, if each sample weighs that field's value */
	bool kernel_refused; /* kernel mode was asked for, and the user might not count it */
	bool is_auxiliary;   /* it only feeds the run's formulas, so reports give it no column */
};

/* Something that a reader must know to trust the profile. */
struct note {
	row_id run;
	const char *text;
	bool is_warning; /* every report repeats it */
};

enum loss_cause {
	LOSS_OVERFLOW,  /* the kernel had no room for a record */
	LOSS_DROPPED,   /* the kernel or the PMU discarded a sample for another reason */
	LOSS_THROTTLED, /* the kernel paused an event for sampling too fast */
	LOSS_LATE,      /* an unknown frame: its mappings had changed before it arrived */
	LOSS_UNMAPPED,  /* an unknown frame: no known mapping held its address */
	/* Samples whose stack stops short of its thread's start, and so has TRUNCATED_NAME for a
	 * root. */
	LOSS_STACK_TOO_LARGE,   /* it went on beyond the bytes that were copied */
	LOSS_STACK_NO_RULE,     /* a function had no unwind data that we can use */
	LOSS_STACK_BAD_ADDRESS, /* a return address was in no code */
	LOSS_STACK_SKID,        /* a precise sample's callers could not be verified */
	LOSS_STACK_SWITCHED,    /* Go's runtime changed stacks, and no link leads back */
	LOSS_STACK_LBR,         /* the LBR did not hold its outer calls */
	LOSS_STACK_TOO_DEEP,
	LOSS_UNSTORED, /* samples that reached the recorder while it could not write */
	LOSS_CAUSES,
};
extern const char *const loss_cause_names[];

struct loss {
	row_id run, event;
	uint64_t slice;
	int32_t cpu;
	enum loss_cause cause;
	uint64_t count, nanoseconds;
};

enum image_kind {
	IMAGE_FILE,
	IMAGE_VDSO,
	IMAGE_ANONYMOUS,
	IMAGE_KERNEL,
	IMAGE_MODULE,
	IMAGE_GENERATED, /* BPF programs and trampolines */
	IMAGE_JIT,       /* code made at run time whose maker gave its names */
	IMAGE_UNKNOWN,
};
/* An image of kind IMAGE_UNKNOWN, whose one frame has no symbol. */
#define TRUNCATED_NAME "[truncated]"
/* The whole stack of a wait whose start was not seen. */
#define UNSEEN_WAIT_NAME "[already waiting]"
extern const char *const image_kind_names[];

/* MODE_IDLE and MODE_RECORDER are never an image's own: see sample_mode. */
enum cpu_mode {
	MODE_USER,
	MODE_KERNEL,
	MODE_GUEST,
	MODE_HYPERVISOR,
	MODE_IDLE,
	MODE_RECORDER
};
extern const char *const cpu_mode_names[];

/* Where an image's function names came from, worst first. */
enum name_source {
	NAMES_NONE,
	NAMES_EXPORTS,
	NAMES_KERNEL, /* kallsyms or the kernel's records: complete, but with no sizes or lines */
	NAMES_MINI_DEBUG,
	NAMES_GO_TABLE, /* complete for Go code, but not for the C code beside it */
	NAMES_SYMBOL_TABLE,
};

enum line_state {
	LINES_NONE,
	LINES_PENDING,
	LINES_STORED
};

struct image {
	row_id run;
	enum image_kind kind;
	enum cpu_mode mode;
	const char *name, *path;
	const char *module;
	const char *build_id;
	/* Added to the addresses of its frames and symbols: for the kernel, _stext as linked. */
	uint64_t base;
	/* The file could not be read, so its frames hold file offsets, not link-time addresses. */
	bool file_offsets;
	enum name_source names;
	enum line_state lines;
	const char *debug_file;
	const char *problem; /* why names are missing */
	uint64_t code_hash;  /* tells apart builds that share an id; 0 if it is not known */
	/* With file offsets: a mapping that a file must fit. The size is 0 if none is known. */
	uint64_t map_start, map_size, map_offset;
};

struct source_file {
	const char *path;
	const char *md5;  /* of the text that was compiled; NULL if it is not known */
	const char *seal; /* see source_seal; may be NULL */
};

struct symbol {
	row_id image;
	const char *section; /* in a module, what the address is relative to */
	uint64_t address, size;
	const char *name;
	const char *demangled; /* if it differs */
	const char *aliases;   /* other names at this address, with spaces between */
	bool named;            /* false for a function known only as file+offset */
	row_id file;
	int32_t line;
};

static inline const char *symbol_readable_name(const struct symbol *symbol)
{
	return symbol->demangled ? symbol->demangled : symbol->name;
}

/* A call that the compiler replaced by the function's body. */
struct inlining {
	row_id parent; /* the inlined function that made the call; 0 if the frame's symbol did */
	const char *name, *demangled;
	row_id file; /* where the call is */
	int32_t line;
};

struct frame {
	row_id image;
	const char *section;
	uint64_t address; /* in a caller, its return address less one, so inside the call */
	row_id symbol;
	row_id inlining; /* the innermost, whose file and line these are */
	row_id file;
	int32_t line;
	/*
	 * A CPU with nothing to do waits here. The idle task's other samples are interrupt work,
	 * which is not idle time.
	 */
	bool idle;
};

/* A node of a prefix tree. A flat sample is a stack without a parent. */
struct stack {
	row_id parent, frame;
};

enum app_kind {
	APP_PROGRAM,
	APP_KERNEL_THREAD,
	APP_IDLE,
	APP_UNKNOWN,
	APP_RECORDER /* the operf that made this recording */
};

struct app {
	enum app_kind kind;
	const char *name, *path;
};

/* A thread, for as long as its name, program and cgroup stay the same. */
struct task {
	row_id run;
	int32_t pid, tid;
	const char *comm;
	row_id app;
	const char *cgroup;
	int32_t inner_pid; /* in its own pid namespace, if that is another; else 0 */
};

/*
 * A key with a value, such as a wait's state or a tracepoint's field. A set of labels is a node of
 * a prefix tree, as a stack is, and 0 is the empty set. A key occurs at most once in a set.
 */
struct label {
	row_id parent;
	const char *key, *value;
	row_id frame; /* if the value is a code address, which is then named as any frame is */
};
/* The labels of a wait. A blocked part and the runnable part that follows it share their waker. */
#define STATE_LABEL "state"
#define WAKER_LABEL "waker"
#define STATE_SLEEPING "sleeping"
#define STATE_UNINTERRUPTIBLE "uninterruptible"
#define STATE_STOPPED "stopped"
#define STATE_RUNNABLE "runnable"
/* Goes before the name of a tracepoint's field where reports use that name, as in field.pid. */
#define FIELD_KEY_PREFIX "field."
/* The key of the interrupt context, and its value outside interrupts. */
#define CONTEXT_LABEL "context"
#define TASK_CONTEXT "task"
/* Stands for all of a key's values after the first MAX_LABEL_VALUES. */
#define OTHER_LABEL_VALUE "[other]"
/* Stands for any value that would make one more than MAX_LABEL_COMBINATIONS. */
#define OVERFLOW_LABEL_VALUE "[overflow]"
/* Stands for a kernel address in a field that the user did not name. */
#define HIDDEN_LABEL_VALUE "[kernel address]"
enum {
	MAX_LABEL_VALUES = 10000,
	MAX_LABEL_COMBINATIONS = 50000
};

/* A sample's event, task, CPU and labels, stored once and referred to by id. */
struct context {
	row_id event, task;
	int32_t cpu;
	row_id labels;
};

/* How many samples had one frame call another. OProfile recorded these, and no stacks. */
struct pair {
	row_id event, task;
	int32_t cpu;
	row_id caller, callee; /* frames */
	uint64_t count;
};

/* One sample of those in a struct sample. A wait begins at this time, and weighs its length. */
struct sample_time {
	uint32_t offset; /* nanoseconds since its slice began */
	uint64_t weight;
};

/*
 * Whether each sample's own weight is stored with its time. Other events' samples share their
 * entry's equally, which for a field's weight is exact, as each weight gets an entry of its own.
 */
static inline bool event_has_own_weights(const struct event *event)
{
	return event->is_off_cpu;
}

/* The samples of one stack. A row of totals has no task, CPU, labels or slice. */
struct sample {
	uint64_t slice;
	row_id event, app, task, stack;
	int32_t cpu;
	uint64_t count;
	uint64_t weight; /* the sum of the periods */
	row_id labels;
	const struct sample_time *times; /* `count` of them, whose weights add up; or NULL */
};

static inline enum cpu_mode sample_mode(const struct app *app, const struct image *image,
					const struct frame *frame)
{
	if (app->kind == APP_RECORDER)
		return MODE_RECORDER;
	return app->kind == APP_IDLE && frame->idle ? MODE_IDLE : image->mode;
}

/* The tables with ids, each after those that it refers to: X(ID, row type, member of a profile) */
#define STORE_TABLES(X)                                                                            \
	X(TABLE_RUN, run, runs)                                                                    \
	X(TABLE_CPU, cpu, cpus)                                                                    \
	X(TABLE_EVENT, event, events)                                                              \
	X(TABLE_NOTE, note, notes)                                                                 \
	X(TABLE_LOSS, loss, losses)                                                                \
	X(TABLE_IMAGE, image, images)                                                              \
	X(TABLE_SOURCE_FILE, source_file, source_files)                                            \
	X(TABLE_SYMBOL, symbol, symbols)                                                           \
	X(TABLE_INLINING, inlining, inlinings)                                                     \
	X(TABLE_FRAME, frame, frames)                                                              \
	X(TABLE_STACK, stack, stacks)                                                              \
	X(TABLE_LABEL, label, labels)                                                              \
	X(TABLE_APP, app, apps)                                                                    \
	X(TABLE_TASK, task, tasks)                                                                 \
	X(TABLE_CONTEXT, context, contexts)                                                        \
	X(TABLE_PAIR, pair, pairs)                                                                 \
	X(TABLE_BRANCH, branch, branches)                                                          \
	X(TABLE_DEEPEST_FRAME, deepest_frame, deepest_frames)                                      \
	X(TABLE_PROBE, probe, probes)                                                              \
	X(TABLE_TIMING, timing, timings)                                                           \
	X(TABLE_BUCKET, bucket, buckets)                                                           \
	X(TABLE_COUNTER, counter, counters)                                                        \
	X(TABLE_CALL, call, calls)

#define STORE_TABLE_ID(id, type, member) id,
enum table_id {
	STORE_TABLES(STORE_TABLE_ID) TABLE_COUNT
};

#endif
