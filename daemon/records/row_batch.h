/*
 * What the pipeline hands to the writer. Images, frames, stacks, labels and tasks are numbered from
 * 1 in the order in which they are first sent. The strings are the pipeline's, and outlive the
 * writer. After a batch that compacts, the numbers start again, with a new writer.
 */
#ifndef OPLITE_DAEMON_RECORDS_ROW_BATCH_H
#define OPLITE_DAEMON_RECORDS_ROW_BATCH_H

#include "daemon/records/run_description.h"
#include "lib/base/file.h"
#include "lib/base/pool.h"
#include "lib/store/model.h"
#include "lib/symbols/elf/code_identity.h"
#include "lib/symbols/kernel/modules.h"

struct image_source {
	uint32_t number;
	enum image_kind kind;
	enum cpu_mode mode;
	const char *path; /* or the name of one that has no file */
	struct build_id build_id;
	int fd;
	struct file_stamp stamp; /* when it was opened */
	const char *problem;
	uint64_t code_hash;
	struct file_mapping mapping; /* the first that was seen */
	bool is_unverified;          /* only its segments suggest that it is the file that ran */
	struct loaded_module module;
};

struct batch_frame {
	const char *section;
	/* In a file, an offset; in the core kernel and where there is no file, the raw address. */
	uint64_t address;
	uint32_t image;
	uint32_t generation; /* keeps apart JIT code that had the same address at different times */
};

struct batch_place {
	const char *file; /* NULL if there is no line */
	int32_t line;
};

struct batch_call {
	const char *name;
	struct batch_place place;
};

struct renamed_frame {
	uint32_t number;
	struct batch_frame frame;
	struct batch_place place, entry; /* its own, and its function's */
	uint32_t first_call, call_count; /* in inlined_calls, outermost first */
	bool has_trusted_paths;
};

/*
 * PEBS and IBS give an instruction that ran a little before the interrupt at which the stack was
 * taken. Only names can show where in that stack it belongs, so the writer puts it there.
 */
struct precise_leaf {
	uint32_t frame;
	uint32_t cut_root; /* for a leaf that fits nowhere: TRUNCATED_NAME alone, or the LBR's */
	uint32_t may_replace_top; /* the registers suit the stack's last frame if it is this
				     function's */
};

struct batch_skid {
	struct precise_leaf leaf;
	uint32_t sample; /* an index in the batch */
};

struct batch_task {
	int32_t pid, tid, inner_pid;
	const char *name, *cgroup;
	enum app_kind app_kind;
	const char *app; /* a path, or the name of one that has none */
};

struct numbered_probe {
	uint32_t number;
	struct probe row;
};

struct numbered_timing {
	uint32_t number;
	struct timing row;
};

struct numbered_bucket {
	uint32_t number;
	struct bucket row;
};

struct numbered_counter {
	uint32_t number;
	struct counter row;
};

/* Its number counts from 0 in each file. Its `event` is an index in the event list. */
struct numbered_branch {
	uint32_t number;
	struct branch row;
};

/* A row that comes again replaces the one before. They refer to each other by number. */
struct batch_calls {
	VECTOR(struct deepest_frame) deepest_frames;
	VECTOR(struct numbered_probe) probes;
	VECTOR(struct numbered_timing) timings;
	VECTOR(struct numbered_bucket) buckets;
	VECTOR(struct numbered_counter) counters;
	VECTOR(struct call) calls;
	bool replaces_calls; /* all those that the run has stored so far */
	/* Of a batch that compacts: the stored timings that get the new numbers 1, 2 and so on. */
	VECTOR(uint32_t) carried_timings;
};

struct row_batch {
	VECTOR(struct image_source) images;
	VECTOR(struct batch_frame) frames;
	VECTOR(struct renamed_frame) renamed_frames;
	VECTOR(struct batch_call) inlined_calls;
	VECTOR(struct stack) stacks;
	VECTOR(struct label) labels;
	VECTOR(struct batch_task) tasks;
	VECTOR(struct sample) samples; /* `event` is an index in the event list; `app` is not set */
	VECTOR(struct loss) losses;    /* `event` is that index plus 1 */
	VECTOR(struct sample_time) times; /* that the samples point to */
	VECTOR(struct batch_skid) skids;
	VECTOR(struct numbered_branch) branches; /* one that comes again replaces the counts */
	struct batch_calls calls;
	string_list notes;
	VECTOR(uint32_t) closed_images;
	uint64_t slice;
	uint64_t elapsed; /* if not 0, the recording is complete up to here: commit it */
	enum batch_sequel {
		BATCH_CONTINUES,
		BATCH_COMPACTS,
		BATCH_ENDS
	} sequel;
	/* Of one that compacts: all the strings so far, and a rotation point if the file ends too.
	 */
	struct pool strings;
	struct rotation_point *point;
};

void image_source_deinit(struct image_source *source);
void row_batch_deinit(struct row_batch *batch);
/* The note is one of the pipeline's strings, or NULL if memory ran out as it was made. */
struct error *row_batch_add_note(struct row_batch *batch, const char *note);

#endif
