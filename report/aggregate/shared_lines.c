#include "report/aggregate/shared_lines.h"

#include "lib/store/memory_labels.h"
#include "report/load/label_sets.h"
#include "report/select/recordings.h"

/* A kind of sharing is left unsaid if it explains less than this part of a line's evidence. */
enum {
	MINOR_PART = 10
};

void shared_lines_deinit(struct shared_lines *shared)
{
	vector_free(&shared->uses);
	vector_free(&shared->lines);
}

void access_counts_add(struct access_counts *sum, const struct access_counts *counts)
{
	sum->contended += counts->contended;
	sum->loads += counts->loads;
	sum->stores += counts->stores;
	sum->locked += counts->locked;
	cell_add(&sum->timed, counts->timed);
}

static struct access_counts counts_of(const struct selection *selection,
				      const struct sample_group *group)
{
	const struct profile *profile = selection->profile;
	const char *access = label_set_value(profile, group->key.labels, ACCESS_LABEL);
	const char *snoop = label_set_value(profile, group->key.labels, SNOOP_LABEL);
	row_id event = selection->columns.items[group->key.column].key.event;
	uint64_t samples = group->cell.count;
	struct access_counts counts = {
		.contended =
			same_text(snoop, HITM_SNOOP) || same_text(snoop, PEER_SNOOP) ? samples : 0,
		.loads = same_text(access, LOAD_ACCESS) ? samples : 0,
		.stores = same_text(access, STORE_ACCESS) ? samples : 0,
		.locked = label_set_value(profile, group->key.labels, LOCK_LABEL) ? samples : 0};
	if (counts.loads && event_weighs_latency(&profile->events.items[event]))
		counts.timed = group->cell;
	return counts;
}

static bool is_beyond_core(const char *level)
{
	return level && !starts_with(level, "L0") && !starts_with(level, "L1") &&
	       !starts_with(level, "LFB") && !starts_with(level, "L2");
}

static struct error *add_group(const struct selection *selection, const id_list *recordings,
			       const struct sample_group *group, struct shared_lines *shared)
{
	const struct profile *profile = selection->profile;
	row_id labels = group->key.labels;
	const char *line = label_set_value(profile, labels, CACHELINE_LABEL);
	if (!line)
		return NULL;
	struct line_use use = {.key = {line, label_set_value(profile, labels, OFFSET_LABEL),
				       or_empty(label_set_value(profile, labels, DATA_LABEL)),
				       recordings->items[profile->tasks.items[group->key.task].run],
				       group_frame_id(profile, group), group->key.task,
				       group->key.cpu},
			       .counts = counts_of(selection, group)};
	use.has_left_core =
		use.counts.loads && is_beyond_core(label_set_value(profile, labels, LEVEL_LABEL));
	access_counts_add(&shared->total, &use.counts);
	if (use.key.offset)
		return vector_push(&shared->uses, use);
	shared->contended_without_line += use.counts.contended;
	return NULL;
}

static int compare_lines_of(const struct line_use *a, const struct line_use *b)
{
	int order = COMPARE(a->key.recording, b->key.recording);
	return order || a->key.line == b->key.line ? order : strcmp(a->key.line, b->key.line);
}

/* By content, since a compaction or a rotation stores a frame or a task again. */
static int compare_uses(const void *left, const void *right, void *context)
{
	const struct profile *profile = context;
	const struct line_use *a = left, *b = right;
	int order = compare_lines_of(a, b);
	order = order ? order : strcmp(a->key.offset, b->key.offset);
	order = order ? order : strcmp(a->key.data, b->key.data);
	order = order ? order : shared_lines_compare_code(profile, a, b);
	order = order ? order
		      : COMPARE(profile->tasks.items[a->key.task].tid,
				profile->tasks.items[b->key.task].tid);
	return order ? order : COMPARE(a->key.cpu, b->key.cpu);
}

int shared_lines_compare_code(const struct profile *profile, const struct line_use *a,
			      const struct line_use *b)
{
	const struct frame *first = &profile->frames.items[a->key.frame];
	const struct frame *second = &profile->frames.items[b->key.frame];
	int order = strcmp(or_empty(profile->images.items[first->image].path),
			   or_empty(profile->images.items[second->image].path));
	order = order ? order : strcmp(or_empty(first->section), or_empty(second->section));
	return order ? order : COMPARE(first->address, second->address);
}

static void merge_equal_uses(const struct profile *profile, struct shared_lines *shared)
{
	vector_sort_with(&shared->uses, compare_uses, profile);
	size_t kept = 0;
	vector_for_each(use, &shared->uses) {
		struct line_use *last = kept ? &shared->uses.items[kept - 1] : NULL;
		if (!last || compare_uses(last, use, (void *)profile)) {
			shared->uses.items[kept++] = *use;
			continue;
		}
		access_counts_add(&last->counts, &use->counts);
		last->has_left_core |= use->has_left_core;
	}
	shared->uses.count = kept;
}

/*
 * A thread that moves does not fight itself, nor do threads that take turns on a CPU. Every CPU's
 * idle task has the id 0.
 */
static bool are_rivals(const struct profile *profile, const struct line_use *a,
		       const struct line_use *b)
{
	int32_t tid = profile->tasks.items[a->key.task].tid;
	return (tid != profile->tasks.items[b->key.task].tid || !tid) &&
	       (a->key.cpu != b->key.cpu || a->key.cpu < 0);
}

/* An atomic operation is sampled as a locked load. */
static bool writes(const struct line_use *use)
{
	return use->counts.stores || use->counts.locked;
}

static bool has_rival(const struct profile *profile, const struct line_use *use,
		      const struct line_use *first, const struct line_use *end, bool must_write)
{
	for (const struct line_use *other = first; other < end; other++) {
		if ((writes(other) || !must_write) && are_rivals(profile, use, other))
			return true;
	}
	return false;
}

/* Why this use lost the line. `first` and `end` bound the uses of the same offset. */
static enum sharing judge_use(const struct profile *profile, const struct shared_line *line,
			      const struct line_use *use, const struct line_use *first,
			      const struct line_use *end)
{
	return has_rival(profile, use, first, end, true)               ? SHARING_TRUE
	       : has_rival(profile, use, line->uses, line->end, true)  ? SHARING_FALSE
	       : has_rival(profile, use, first, end, false)            ? SHARING_PROBABLY_TRUE
	       : has_rival(profile, use, line->uses, line->end, false) ? SHARING_PROBABLY_FALSE
								       : SHARING_UNKNOWN;
}

static enum sharing choose(const uint64_t *evidence, enum sharing is_false, enum sharing is_true)
{
	uint64_t least = (evidence[is_false] + evidence[is_true]) / MINOR_PART;
	if (evidence[is_false] > least && evidence[is_true] > least)
		return SHARING_BOTH;
	return evidence[is_false] > least  ? is_false
	       : evidence[is_true] > least ? is_true
					   : SHARING_UNKNOWN;
}

static enum sharing judge_line(const struct profile *profile, const struct shared_line *line,
			       bool is_inferred)
{
	uint64_t evidence[SHARING_PROBABLY_TRUE + 1] = {0};
	for (const struct line_use *first = line->uses, *end = first; first < line->end;
	     first = end) {
		while (end < line->end && !strcmp(end->key.offset, first->key.offset))
			end++;
		for (const struct line_use *use = first; use < end; use++) {
			uint64_t samples = !is_inferred         ? use->counts.contended
					   : use->has_left_core ? use->counts.loads
								: 0;
			if (samples)
				evidence[judge_use(profile, line, use, first, end)] += samples;
		}
	}
	enum sharing seen = choose(evidence, SHARING_FALSE, SHARING_TRUE);
	return seen || is_inferred
		       ? seen
		       : choose(evidence, SHARING_PROBABLY_FALSE, SHARING_PROBABLY_TRUE);
}

static int compare_lines(const void *left, const void *right)
{
	const struct shared_line *a = left, *b = right;
	int order = COMPARE(b->counts.contended, a->counts.contended);
	order = order ? order : COMPARE(b->counts.timed.weight, a->counts.timed.weight);
	return order ? order : compare_lines_of(a->uses, b->uses);
}

struct error *shared_lines_find(const struct selection *selection, struct shared_lines *shared)
{
	const struct profile *profile = selection->profile;
	id_list recordings CLEANUP_VECTOR = {0};
	TRY(recordings_find(profile, &recordings));
	selection_for_each(group, selection)
		TRY(add_group(selection, &recordings, group, shared));
	merge_equal_uses(profile, shared);
	shared->is_inferred = !find_label_key(profile, SNOOP_LABEL);
	for (size_t first = 0, end = 0; first < shared->uses.count; first = end) {
		const struct line_use *uses = shared->uses.items;
		struct shared_line line = {.uses = uses + first};
		for (; end < shared->uses.count && !compare_lines_of(line.uses, uses + end); end++)
			access_counts_add(&line.counts, &uses[end].counts);
		line.end = uses + end;
		line.sharing = judge_line(profile, &line, shared->is_inferred);
		if (line.counts.contended || line.sharing)
			TRY(vector_push(&shared->lines, line));
	}
	vector_sort(&shared->lines, compare_lines);
	return NULL;
}
