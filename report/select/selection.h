/*
 * report/select scans a loaded profile, applies the filters, and adds the samples up into sample
 * groups, as coarsely as the view allows. It reads only the profile, and prints nothing.
 */
#ifndef OPLITE_REPORT_SELECTION_H
#define OPLITE_REPORT_SELECTION_H

#include "lib/base/clock.h"
#include "lib/cli/group_keys.h"
#include "lib/store/read/coverage.h"
#include "lib/store/read/profile.h"
#include "report/load/name_index.h"
#include "report/load/spec.h"

/* How much of a stack a view reads. Stacks that agree in that much share one sample group. */
enum stack_detail {
	WHOLE_STACKS,
	LEAF_FUNCTIONS, /* the innermost frame's function, image and mode */
	LEAF_IMAGES     /* its image and mode */
};

struct selection_options {
	const struct profile_spec *spec;
	uint64_t first_slice, end_slice;
	/*
	 * These are on the scale of profile_time, and 0 if unused. For runs that have times, `from`
	 * and `to` take the place of the slices, and the seconds between them count from
	 * `slice_origin`. With a step, a group's `slice` counts steps from `step_origin`.
	 */
	uint64_t from, to, slice_origin, step, step_origin;
	bool keeps_moments;
	/* Which runs' events share a column. A formula needs only weights, which add up at any
	 * rate. */
	enum {
		JOIN_SAME_RATE,
		JOIN_ANY_RATE,
		JOIN_NO_RUNS
	} joins;
	const bool *wanted_runs; /* by run; NULL for all */
	bool wants_branches;
	const char *call_labels[MAX_CALL_LABELS]; /* by which BY_LABELS groups calls */
	string_list included_symbols, excluded_symbols;
	struct name_index included_index, excluded_index; /* may be left zeroed */
	bool lists_choose_rows;  /* the view applies those two lists itself, to all the samples */
	const char *focus;       /* a function that must be on the stack; may be NULL */
	id_list moved_stacks;    /* each stored stack's id now; empty if they are as stored */
	id_list timed_stacks;    /* of find_timed_stacks, for an export; else empty */
	bool has_inlined_frames; /* by --inline */
	bool hides_runtime;
	const char *unnamed_language; /* as in struct runtime_findings */
	/* What moved_stacks would be with --hide-runtime, for the page's switch; or empty. */
	id_list stacks_without_runtime;
	/* If not 0, the timings are selected in place of the samples, as this event's. */
	row_id self_time_event;
	bool hides_labels; /* they still filter */
	bool own_code_only;
	bool wants_auxiliary; /* such events get the last columns; else only event: selects them */
	bool skips_recorder; /* the recorder's own work would count as a change between two profiles
			      */
	bool needs_squares;  /* see sample_group.squares; it makes the scan a detailed one */
	unsigned merged;     /* group keys that make no columns, as with --merge */
	unsigned needed;     /* group keys that the sample groups keep apart */
	enum stack_detail detail;
};

struct cell {
	uint64_t count, weight;
	uint64_t waiting; /* the part of the weight that was spent off the CPU */
};

enum {
	ANY = -2
};

struct report_column {
	struct column_key {
		row_id event; /* the first of those that count as the same */
		int32_t pid, tid, cpu;
	} key;
	struct cell total;
	uint64_t time_enabled, time_running;
	struct coverage coverage; /* of its event's whole runs, whatever is selected */
	/* Of its event, in all the time that was read, whether selected or not. */
	uint64_t all_samples, all_weight;
	bool is_uneven;     /* samples differ in weight, so their counts are no measure */
	double mean_weight; /* of its event's selected samples, in all of its columns */
	bool is_first;      /* of its event's columns */
	bool has_off_cpu;   /* so its weight is time, which is shown instead of the samples */
};

struct sample_group {
	struct sample_group_key {
		uint32_t column : 31;
		uint32_t is_folded : 1; /* with BY_MODE: sampled in kernel code that is hidden */
		row_id app, stack;
		/* These are 0 unless the view needs them. */
		row_id run; /* the first of its host */
		row_id task, labels;
		int32_t cpu;
		uint32_t slice;
	} key;
	struct cell cell;
	/* The sum of the squares of the samples' weights, taking those of a stored row as equal. */
	double squares;
};

/*
 * One selected sample, or the part of one wait that lies in one slice and step. In a run without
 * times it is all the samples of a row, at the start of their slice.
 */
struct moment_sample {
	uint64_t time, weight;
	uint32_t count;
	uint32_t group; /* an index in selection.groups */
	row_id event, task, labels;
	int32_t cpu;
};

/* Nanoseconds since the profile's slice 0 began. On the clock, a run begins within its first slice.
 */
static inline uint64_t profile_time(const struct profile *profile, const struct run *run,
				    uint64_t slice, uint64_t offset)
{
	return slice * SECOND + offset +
	       (profile->is_on_clock && run_has_times(run) ? run->started % SECOND : 0);
}

/* From that scale to the one that people see and type, which begins with the earliest run. */
static inline uint64_t shown_time(const struct profile *profile, uint64_t time)
{
	return time > profile->time_zero ? time - profile->time_zero : 0;
}

static inline bool selection_has_window(const struct selection_options *options)
{
	return options->first_slice || options->from || options->end_slice != UINT64_MAX;
}

/* With --hide-runtime, a program is its JIT code, and not only the launcher's file. */
static inline bool counts_as_own_code(const struct selection_options *options,
				      const struct app *app, const struct image *image)
{
	return image->path == app->path || (options->hides_runtime && image->kind == IMAGE_JIT);
}

/* When a traced call began, on the scale of profile_time. */
uint64_t call_time(const struct profile *profile, const struct call *call);
bool call_is_in_window(const struct profile *profile, const struct selection_options *options,
		       const struct call *call);

/* A caller and callee pair, which OProfile records instead of stacks. */
struct selected_pair {
	uint32_t column;
	row_id app, caller, callee; /* the last two are frames */
	struct cell cell;
};

struct selection {
	const struct profile *profile;
	VECTOR(struct report_column) columns;
	/* Found by selection_survey_columns, because there may be a column for each thread. */
	id_list first_columns; /* of each event */
	unsigned varying;      /* the keys in which they differ; BY_UNIT_MASK is for any event */
	bool has_off_cpu;
	const struct selection_options *options;
	struct table groups;
	VECTOR(struct moment_sample) moments; /* in time order, if the options ask for them */
	VECTOR(struct selected_pair) pairs;   /* the same two frames may come again */
	VECTOR(struct branch) branches;       /* each with the event of its column */
	uint64_t undecided_branches;          /* records whose rows lack what a filter asks about */
	/* For each stack, its outermost call of the function in focus, or 0. Empty without one. */
	id_list focus_calls;
	unsigned split; /* the keys along which columns were made */
	bool profile_has_samples, any_event_matches;
	/* The time that was read, and all of its samples, selected or not. */
	uint64_t first_slice, end_slice, all_samples;
	uint64_t recorder_samples;    /* those that skips_recorder left out */
	const char *unmatched_symbol; /* a name of -i or -e that no function has */
};

struct error *selection_make(const struct profile *profile, const struct selection_options *options,
			     struct selection *selection);
void selection_deinit(struct selection *selection);
/* The options, as with --hide-runtime. They must have stacks_without_runtime. */
struct selection_options options_without_runtime(const struct selection_options *options);
/* Whether two selections from one profile have the same columns, with the same totals. */
bool selections_have_same_totals(const struct selection *a, const struct selection *b);
/* Whether it passes -i and -e. */
bool selection_wants_symbol(const struct selection *selection, row_id symbol);
bool symbol_passes_lists(const struct selection_options *options, const struct symbol *symbol);
/* Once the columns are in order. selection_make calls it. */
struct error *selection_survey_columns(struct selection *selection);

static inline bool selection_has_off_cpu(const struct selection *selection)
{
	return selection->has_off_cpu;
}

/* Running and waiting time together. */
static inline bool is_wall_time(const struct selection *selection,
				const struct report_column *column)
{
	return column->has_off_cpu &&
	       !selection->profile->events.items[column->key.event].is_off_cpu;
}

#define selection_for_each(item, selection)                                                        \
	for (const struct sample_group *(item) =                                                   \
		     (const struct sample_group *)(selection)->groups.entries;                     \
	     (item) && (item) < (const struct sample_group *)table_at(&(selection)->groups,        \
								      (selection)->groups.count);  \
	     (item)++)

/* Where the sample was taken: the top of its stack. */
static inline row_id group_frame_id(const struct profile *profile, const struct sample_group *group)
{
	return profile->stacks.items[group->key.stack].frame;
}

static inline const struct frame *group_frame(const struct profile *profile,
					      const struct sample_group *group)
{
	return &profile->frames.items[group_frame_id(profile, group)];
}

static inline enum cpu_mode group_mode(const struct profile *profile,
				       const struct sample_group *group)
{
	const struct frame *frame = group_frame(profile, group);
	return sample_mode(&profile->apps.items[group->key.app],
			   &profile->images.items[frame->image], frame);
}

/* The mode that was sampled, which --hide-kernel does not change. */
static inline enum cpu_mode unfolded_mode(enum cpu_mode shown, bool is_folded)
{
	return is_folded && shown == MODE_USER ? MODE_KERNEL : shown;
}

/* The kind of core of a hybrid CPU, or NULL. The selection must have kept tasks and CPUs. */
const char *group_core_kind(const struct profile *profile, const struct sample_group *group);

static inline void cell_add(struct cell *sum, struct cell cell)
{
	sum->count += cell.count;
	sum->weight += cell.weight;
	sum->waiting += cell.waiting;
}

static inline void cells_add(struct cell *sums, const struct cell *cells, size_t columns)
{
	for (size_t i = 0; i < columns; i++)
		cell_add(&sums[i], cells[i]);
}

/* Shares follow the weights, as a sample stands for more events when its period was longer. */
static inline double cell_percent(struct cell part, struct cell whole)
{
	return whole.weight ? 100.0 * ((double)part.weight / (double)whole.weight) : 0;
}

#endif
