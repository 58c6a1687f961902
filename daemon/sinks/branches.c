/*
 * Each row is stored once in a file and then updated. Rows are keyed by hashes of their content,
 * and not by the numbers of frames and tasks, so a compaction leaves them as they are.
 */
#include "daemon/sinks/branches.h"

#include <linux/perf_event.h>

#include "daemon/records/branch_stack.h"
#include "daemon/sinks/branch_places.h"

enum {
	/* With more changed rows than this, they are written less often than each second. */
	ROWS_PER_SECOND = 10000,
	/* No compiler makes so much code without a taken branch, so records are missing. */
	LONGEST_RANGE = 64 << 10
};

enum {
	KEY_RANGE = 1,
	KEY_POOLED = 2,
	KEY_PAST_LIMIT = 4
};

struct known_branch {
	struct branch_key {
		uint64_t owner, from, to;
		uint32_t event, flags;
	} key;
	struct branch row; /* its task and frames are of use only until it is first sent */
	bool has_changed;
};

struct branches {
	struct sink sink;
	struct branch_places places;
	struct table known;
	VECTOR(uint32_t) changed; /* indexes in `known` */
	size_t allowance;         /* of rows that may be written now */
	/* Of the sample in hand. */
	struct thread *thread;
	uint64_t thread_hash, program_hash;
};

static void begin_sample(struct branches *branches, const struct record *record,
			 struct thread *thread)
{
	struct process *process = thread->process;
	branches->places.record = record;
	branches->places.process = process;
	branches->thread = thread;
	bool has_program = process->executable && process->kind != APP_KERNEL_THREAD;
	branches->program_hash = hash_text(hash_text(process->kind, process->name_before_exec),
					   has_program ? process->executable : thread->name);
	uint64_t life[] = {thread->serial, record->sample.cgroup};
	branches->thread_hash =
		hash_bytes(hash_text(branches->program_hash, thread->name), life, sizeof(life));
}

/* The thread's own row while there is room, then its program's, and then one for all the rest. */
static struct known_branch *find_row(struct branches *branches, struct branch_key key)
{
	struct table *known = &branches->known;
	struct known_branch *found = table_find(known, &key);
	if (!found && known->count >= MAX_THREAD_BRANCHES) {
		key.owner = branches->program_hash;
		key.flags |= KEY_POOLED;
		found = table_find(known, &key);
	}
	if (!found && known->count >= MAX_BRANCHES) {
		key.from = key.to = 0;
		key.flags |= KEY_PAST_LIMIT;
	}
	return found ? found : table_upsert(known, &key, NULL);
}

static struct error *begin_row(struct branches *branches, struct known_branch *known,
			       const struct branch_place ends[2])
{
	const struct record *record = branches->places.record;
	TRY(tasks_find(branches->sink.context.tasks, branches->thread, record->sample.cgroup));
	known->row = (struct branch){.event = record->event,
				     .task = branches->thread->task,
				     .is_range = known->key.flags & KEY_RANGE,
				     .is_pooled = known->key.flags & KEY_POOLED};
	if (known->key.flags & KEY_PAST_LIMIT)
		return NULL;
	TRY(branch_place_frame(&branches->places, &ends[0], &known->row.from));
	return branch_place_frame(&branches->places, &ends[1], &known->row.to);
}

static struct error *count(struct branches *branches, const struct branch_place ends[2],
			   const struct branch *more)
{
	struct branch_key key = {branches->thread_hash, ends[0].identity, ends[1].identity,
				 branches->places.record->event, more->is_range ? KEY_RANGE : 0};
	struct known_branch *known = find_row(branches, key);
	TRY_ALLOC(known);
	if (!known->row.count)
		TRY(begin_row(branches, known, ends));
	branch_add(&known->row, more);
	bool is_past_limit = known->key.flags & KEY_PAST_LIMIT;
	if (is_past_limit)
		known->row.type = NULL;
	/* A JIT's name is given only if it held for as long as the address was seen. */
	for (int i = 0; i < 2; i++) {
		if (ends[i].kind == PLACE_ANONYMOUS && !is_past_limit)
			TRY(branch_place_frame(&branches->places, &ends[i], &(uint32_t){0}));
	}
	if (known->has_changed)
		return NULL;
	known->has_changed = true;
	return vector_push(&branches->changed, table_index(&branches->known, known));
}

static struct branch as_edge(const struct branch_entry *entry)
{
	return (struct branch){.type = entry->type,
			       .count = 1,
			       .predicted = entry->is_predicted,
			       .mispredicted = entry->is_mispredicted,
			       .timed = entry->cycles != 0,
			       .cycles = entry->cycles,
			       .wrong_path = entry->is_wrong_path};
}

/* Only if no kind of taken branch is filtered out did the code between two records run straight. */
static bool has_every_branch(uint64_t kinds)
{
	return (kinds & PERF_SAMPLE_BRANCH_ANY) &&
	       !(kinds & (PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IN_TX |
			  PERF_SAMPLE_BRANCH_NO_TX));
}

static bool is_straight(const struct branch_place range[2])
{
	uint64_t length = range[1].address - range[0].address;
	return range[0].kind != PLACE_UNKNOWN && range[0].kind != PLACE_FOREIGN &&
	       range[0].kind == range[1].kind && length <= LONGEST_RANGE &&
	       range[1].identity - range[0].identity == length;
}

/* An interrupt or an abort leaves from an instruction that has not run, and may be any. */
static bool ends_at_branch(const struct branch_entry *entry, const struct branch_place edge[2])
{
	return !entry->is_abort && !entry->is_exception &&
	       (edge[0].kind == PLACE_KERNEL || edge[1].kind != PLACE_KERNEL);
}

static struct error *take(struct sink *sink, const struct record *record, struct thread *thread)
{
	if (record->type != RECORD_SAMPLE || record->sample.is_read || !branch_stack_length(record))
		return NULL;
	struct branches *branches = (struct branches *)sink;
	begin_sample(branches, record, thread);
	bool has_ranges = has_every_branch(branch_stack_kinds(record));
	struct branch_place edge[2], range[2] = {0};
	for (size_t i = branch_stack_length(record); i--;) {
		struct branch_entry entry = branch_stack_entry(record, i);
		if (branch_entry_is_empty(&entry)) {
			range[0].kind = PLACE_UNKNOWN;
			continue;
		}
		TRY(branch_place_find(&branches->places, entry.from, &edge[0]));
		TRY(branch_place_find(&branches->places, entry.to, &edge[1]));
		struct branch more = as_edge(&entry);
		TRY(count(branches, edge, &more));
		/* What retired runs on from the record before such a one. */
		if (entry.is_wrong_path)
			continue;
		range[1] = edge[0];
		if (has_ranges && is_straight(range) && ends_at_branch(&entry, edge))
			TRY(count(branches, range, &(struct branch){.is_range = true, .count = 1}));
		range[0] = edge[1];
	}
	return NULL;
}

static struct error *send_changed(struct branches *branches, struct row_batch *batch)
{
	vector_for_each(index, &branches->changed) {
		struct known_branch *known = table_at(&branches->known, *index);
		known->has_changed = false;
		TRY(vector_push(&batch->branches, (struct numbered_branch){*index, known->row}));
	}
	branches->changed.count = branches->allowance = 0;
	return NULL;
}

static struct error *flush(struct sink *sink, uint64_t time)
{
	(void)time;
	struct branches *branches = (struct branches *)sink;
	branches->allowance += ROWS_PER_SECOND;
	return branches->changed.count <= branches->allowance
		       ? send_changed(branches, sink->context.batch)
		       : NULL;
}

static struct error *carry_over(struct sink *sink, struct compaction *compaction)
{
	struct branches *branches = (struct branches *)sink;
	TRY(send_changed(branches, compaction->last_batch));
	branch_places_forget(&branches->places);
	if (compaction->last_batch->point)
		table_deinit(&branches->known);
	return NULL;
}

static struct error *finish(struct sink *sink, uint64_t end_time)
{
	(void)end_time;
	return send_changed((struct branches *)sink, sink->context.batch);
}

static void deinit(struct sink *sink)
{
	struct branches *branches = (struct branches *)sink;
	branch_places_forget(&branches->places);
	table_deinit(&branches->known);
	vector_free(&branches->changed);
}

struct error *branches_add_sink(struct sinks *sinks)
{
	static const struct sink_ops ops = {.take = take,
					    .flush = flush,
					    .carry_over = carry_over,
					    .finish = finish,
					    .deinit = deinit};
	struct branches *branches = sinks_add(sinks, &ops, sizeof(*branches));
	TRY_ALLOC(branches);
	branches->places.resolver = sinks->context.resolver;
	branches->known = TABLE_OF(struct known_branch);
	return NULL;
}
