#include "lib/store/combine/combine.h"

#include "lib/base/text.h"
#include "lib/store/combine/parts.h"

/* Files that are being recorded stay open as well, because a second read would differ. */
enum {
	MAX_OPEN_PARTS = 8
};

void combination_deinit(struct combination *combination)
{
	part_list_free(TAKE(combination->parts));
	vector_free(&combination->runs);
	pool_deinit(&combination->strings);
}

static struct error *begin_part(struct combination *combination, const char *path, unsigned flags,
				struct part **part)
{
	if (!combination->parts)
		TRY_ALLOC(combination->parts = part_list_create(combination->sink));
	struct part_list *list = combination->parts;
	TRY(pool_adopt(&list->paths, &path));
	TRY(vector_push(&list->parts, (struct part){.path = path, .flags = flags}));
	*part = &list->parts.items[list->parts.count - 1];
	return NULL;
}

static struct error *note_runs(struct combination *combination, struct part *part,
			       const struct profile *profile)
{
	profile_for_each(run, &profile->runs) {
		struct found_run found = {.run = {.host = run->host,
						  .target = run->target,
						  .command_line = run->command_line,
						  .started = run->started,
						  .digest = run->digest,
						  .duration = run->duration,
						  .resolution = run->resolution,
						  .origin = run->origin,
						  .finished = run->finished},
					  .part = (size_t)(part - combination->parts->parts.items),
					  .id = profile_id_of(run, &profile->runs),
					  .is_growing = profile->files.items[0].being_recorded &&
							!run->finished};
		TRY(pool_adopt(&combination->strings, &found.run.host));
		TRY(pool_adopt(&combination->strings, &found.run.target));
		TRY(pool_adopt(&combination->strings, &found.run.command_line));
		TRY(vector_push(&combination->runs, found));
		part->run_count++;
		part->last_start = run->started;
	}
	return NULL;
}

static struct error *look_at(struct combination *combination, struct part *part)
{
	struct profile runs DEINIT(profile_deinit) = {0};
	TRY(profile_peek_at_file(&runs, part->path, part->flags & PART_ARCHIVED));
	if (runs.runs.count > 1 && !runs.files.items[0].being_recorded)
		return note_runs(combination, part, &runs);
	/*
	 * Open it now, before it grows or is rotated. This also gives the error for a file with no
	 * runs.
	 */
	profile_release_files(&runs);
	TRY(part_open(part));
	return note_runs(combination, part, part->open);
}

struct error *combination_add_file(struct combination *combination, const char *path,
				   unsigned flags)
{
	struct part *part;
	TRY(begin_part(combination, path, flags, &part));
	return skip_bad_part(combination->parts, part, look_at(combination, part),
			     "a file is left out");
}

struct error *combination_add_profile(struct combination *combination, struct profile *profile)
{
	struct part *part;
	TRY(begin_part(combination, profile->files.items[0].path, 0, &part));
	TRY_ALLOC(part->open = malloc(sizeof(*part->open)));
	*part->open = *profile;
	*profile = (struct profile){0};
	return note_runs(combination, part, part->open);
}

uint64_t combination_origin(const struct combination *combination)
{
	uint64_t earliest = UINT64_MAX;
	vector_for_each(found, &combination->runs)
		earliest = found->run.started < earliest ? found->run.started : earliest;
	return earliest / SECOND;
}

bool are_one_run(const struct run *left, const struct run *right)
{
	return (left->started == right->started ||
		(left->digest && left->digest == right->digest)) &&
	       same_text(left->host, right->host) && same_text(left->target, right->target) &&
	       same_text(left->command_line, right->command_line);
}

static enum run_presence add_presence(enum run_presence presence, const struct run *copy,
				      const struct run *run)
{
	if (presence == RUN_PRESENT || !are_one_run(copy, run))
		return presence;
	bool is_whole = copy->duration == run->duration ? copy->finished || !run->finished
							: copy->duration > run->duration;
	return is_whole ? RUN_PRESENT : RUN_PRESENT_IN_PART;
}

enum run_presence profile_find_run(const struct profile *profile, const struct run *run)
{
	enum run_presence presence = RUN_ABSENT;
	profile_for_each(copy, &profile->runs)
		presence = add_presence(presence, copy, run);
	return presence;
}

/* Copies of a run share their start or their digest. Either is its mark, by which these sort. */
struct marked_run {
	uint64_t mark;
	size_t index;
};
typedef VECTOR(struct marked_run) mark_list;

static int compare_marks(const void *left, const void *right)
{
	const struct marked_run *a = left, *b = right;
	return a->mark != b->mark ? COMPARE(a->mark, b->mark) : COMPARE(a->index, b->index);
}

static enum run_presence find_marked(const struct profile *profile, const mark_list *marks,
				     uint64_t mark, const struct run *run,
				     enum run_presence presence)
{
	for (size_t i = vector_count_up_to(marks, mark, mark);
	     i && marks->items[i - 1].mark == mark; i--)
		presence = add_presence(presence, &profile->runs.items[marks->items[i - 1].index],
					run);
	return presence;
}

struct error *combination_skip_present(struct combination *combination,
				       const struct profile *profile, bool *has_grown)
{
	mark_list marks CLEANUP_VECTOR = {0};
	profile_for_each(run, &profile->runs) {
		size_t index = profile_id_of(run, &profile->runs);
		TRY(vector_push(&marks, (struct marked_run){run->started, index}));
		if (run->digest)
			TRY(vector_push(&marks, (struct marked_run){run->digest, index}));
	}
	vector_sort(&marks, compare_marks);
	vector_for_each(found, &combination->runs) {
		const struct run *run = &found->run;
		enum run_presence presence =
			find_marked(profile, &marks, run->started, run, RUN_ABSENT);
		if (run->digest)
			presence = find_marked(profile, &marks, run->digest, run, presence);
		found->is_unwanted |= presence != RUN_ABSENT;
		*has_grown |= presence == RUN_PRESENT_IN_PART;
	}
	return NULL;
}

/* By start, and the best copy of a run before the others. */
static int compare_copies(const void *left, const void *right)
{
	const struct found_run *a = left, *b = right;
	int order = COMPARE(a->run.started, b->run.started);
	order = order ? order : strcmp(a->run.host, b->run.host);
	order = order ? order : strcmp(a->run.target, b->run.target);
	order = order ? order : strcmp(a->run.command_line, b->run.command_line);
	order = order ? order : COMPARE(b->run.duration, a->run.duration);
	order = order ? order : COMPARE(b->run.finished, a->run.finished);
	return order ? order : COMPARE(a->part, b->part);
}

static int compare_places(const void *left, const void *right)
{
	const struct found_run *a = left, *b = right;
	return a->part != b->part ? COMPARE(a->part, b->part) : COMPARE(a->id, b->id);
}

/* Imports of one perf.data can differ in their start, so sorting does not bring them together. */
static struct error *drop_repeated_imports(struct combination *combination)
{
	struct found_run *runs = combination->runs.items;
	mark_list marks CLEANUP_VECTOR = {0};
	for (size_t i = 0; i < combination->runs.count; i++) {
		if (runs[i].run.digest && !runs[i].is_unwanted)
			TRY(vector_push(&marks, (struct marked_run){runs[i].run.digest, i}));
	}
	vector_sort(&marks, compare_marks);
	for (size_t i = 0, first = 0; i < marks.count; i++) {
		struct found_run *found = &runs[marks.items[i].index];
		first = marks.items[i].mark == marks.items[first].mark ? first : i;
		for (size_t j = first; j < i && !found->is_unwanted; j++) {
			struct found_run *other = &runs[marks.items[j].index];
			if (other->is_unwanted || !are_one_run(&other->run, &found->run))
				continue;
			int order = COMPARE(found->run.duration, other->run.duration);
			order = order ? order : COMPARE(found->run.finished, other->run.finished);
			(order > 0 ? other : found)->is_unwanted = true;
			combination->repeats++;
		}
	}
	return NULL;
}

static struct error *drop_repeats(struct combination *combination)
{
	vector_sort(&combination->runs, compare_copies);
	const struct found_run *kept = NULL;
	vector_for_each(found, &combination->runs) {
		if (found->is_unwanted)
			continue;
		found->is_unwanted = kept && are_one_run(&kept->run, &found->run);
		combination->repeats += found->is_unwanted;
		kept = found->is_unwanted ? kept : found;
	}
	vector_sort(&combination->runs, compare_places);
	return drop_repeated_imports(combination);
}

/* `runs` are all those of the part. */
static struct error *join_part(struct joiner *joiner, struct part *part,
			       const struct found_run *runs, uint64_t origin)
{
	struct profile *whole = joiner->whole;
	const struct profile_file *own = part->open->files.items;
	struct profile_file file = {.path = own->path,
				    .size = own->size,
				    .being_recorded = own->being_recorded,
				    .is_archived = own->is_archived,
				    .writer = own->writer,
				    .in_memory = own->in_memory,
				    .first[TABLE_RUN] = (row_id)whole->runs.count - 1};
	for (size_t i = 0; i < part->run_count; i++) {
		if (runs[i].is_unwanted)
			continue;
		TRY(join_run(joiner, part->open, runs[i].id, runs[i].run.started / SECOND - origin,
			     &part->maps));
		file.count[TABLE_RUN]++;
	}
	TRY(pool_adopt(&whole->strings, &file.path));
	TRY(vector_push(&whole->files, file));
	return join_rows(joiner, part->open, &part->maps);
}

static bool any_is_wanted(const struct found_run *runs, size_t count)
{
	while (count && runs[count - 1].is_unwanted)
		count--;
	return count;
}

struct error *combination_load(struct combination *combination, struct profile *profile)
{
	struct part_list *list = TAKE(combination->parts);
	profile->parts = &list->methods;
	profile->is_on_clock = true;
	list->joiner.whole = profile;
#define ADD_PLACEHOLDER(id, type, member) TRY(vector_extend_to(&profile->member, 1));
	STORE_TABLES(ADD_PLACEHOLDER)
	TRY(drop_repeats(combination));
	uint64_t origin = combination_origin(combination);
	struct progress progress DEINIT(progress_clear) = progress_start(list->sink);
	size_t next_run = 0;
	vector_for_each(part, &list->parts) {
		size_t first_run = next_run;
		next_run += part->run_count;
		if (!part->run_count ||
		    !any_is_wanted(&combination->runs.items[first_run], part->run_count)) {
			part_close(part);
			continue;
		}
		if (profile->files.count > MAX_OPEN_PARTS && progress_is_due(&progress))
			progress_show(&progress, "reading file %zu of %zu",
				      (size_t)(part - list->parts.items) + 1, list->parts.count);
		bool stays_open = part->open || profile->files.count < MAX_OPEN_PARTS;
		struct error *error = part_open(part);
		if (error) {
			progress_clear(&progress);
			TRY(skip_bad_part(list, part, error, "a file is left out"));
			continue;
		}
		TRY(join_part(&list->joiner, part, &combination->runs.items[first_run], origin));
		if (!stays_open)
			part_close(part);
	}
	return profile->files.count ? NULL : error_new("none of the databases could be read");
}
