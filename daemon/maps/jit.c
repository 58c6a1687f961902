#include "daemon/maps/jit.h"

#include <fnmatch.h>

#include "daemon/maps/jit_process.h"
#include "daemon/maps/offline.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

/* Each symbolization rereads the files whole, so the interval grows. */
#define FIRST_NAMING_INTERVAL (2 * SECOND)
#define LONGEST_NAMING_INTERVAL (60 * SECOND)
#define MAP_SEARCH_INTERVAL (50 * MILLISECOND)

struct known_process {
	int32_t key;
	struct jit_process *process;
};

void jit_init(struct jit *jit, struct images *images)
{
	*jit = (struct jit){.images = images,
			    .processes = TABLE_OF(struct known_process),
			    .naming_interval = FIRST_NAMING_INTERVAL};
}

static struct jit_process *process_at(const struct jit *jit, size_t index)
{
	return ((struct known_process *)table_at(&jit->processes, index))->process;
}

void jit_deinit(struct jit *jit)
{
	for (size_t i = 0; i < jit->processes.count; i++)
		jit_process_destroy(process_at(jit, i));
	table_deinit(&jit->processes);
}

/* The one that had the pid at that time. */
static struct jit_process *find(const struct jit *jit, int32_t pid, uint64_t time)
{
	const struct known_process *known = table_find(&jit->processes, &pid);
	struct jit_process *process = known ? known->process : NULL;
	if (!process || (process->replaced && time >= process->replaced))
		return NULL;
	while (process->earlier && time < process->earlier->replaced)
		process = process->earlier;
	return process;
}

static struct error *find_or_add(struct jit *jit, int32_t pid, int32_t tid, uint64_t time,
				 struct jit_process **process)
{
	*process = find(jit, pid, time);
	if (*process)
		return NULL;
	const struct offline *offline = jit->images->offline;
	TRY(offline ? jit_process_create_offline(pid, time, offline->jit, process)
		    : jit_process_create(pid, tid, time, process));
	(*process)->is_unwound = jit->images->keeps_unwind_data;
	struct known_process *known = table_upsert(&jit->processes, &pid, NULL);
	if (!known) {
		jit_process_destroy(*process);
		return error_no_memory();
	}
	if (known->process)
		jit_process_follow(*process, known->process);
	known->process = *process;
	(*process)->first_generation = ++jit->generations;
	return NULL;
}

/* A runtime maps its jitdump executable only so that an MMAP record reveals the path. */
static bool is_dump(const struct record *map)
{
	const char *name = base_name(map->text);
	return !fnmatch("jit-*.dump", name, 0) ||
	       (!map->map->from_scan && !fnmatch("jit-*.dump (deleted)", name, 0));
}

static bool is_of_interest(const struct jit *jit, const struct record *record)
{
	if (record->type != RECORD_MAP)
		return record->type == RECORD_EXEC ||
		       (record->type == RECORD_FORK && record->pid != record->parent.pid);
	const char *label = anonymous_label(record->text);
	if (label)
		return strcmp(label, "[vsyscall]") != 0;
	uint32_t image = record->map->image;
	return is_dump(record) || (image && images_at(jit->images, image)->may_hold_jit_code);
}

static void open_dump(const struct jit *jit, struct jit_process *process, const struct record *map)
{
	if (process->dump.file)
		return;
	if (jit->images->offline) {
		const char *name = base_name(map->text);
		process->dump.file = jit_sources_open(
			jit->images->offline->jit,
			path_format("%.*s", (int)length_without_deleted(name), name).text);
		return;
	}
	jit_process_open_dump(process, map);
	if (!process->dump.file && jit->keeper.take)
		jit_process_adopt_dump(process, jit->keeper.take(jit->keeper.context, map->pid));
}

static struct error *watch_fork(struct jit *jit, const struct record *record)
{
	struct jit_process *parent = find(jit, record->parent.pid, record->time), *child;
	if (!parent || !jit_process_has_trampolines(parent))
		return NULL;
	TRY(find_or_add(jit, record->pid, record->tid, record->time, &child));
	return child->inherited.count ? NULL : jit_process_inherit(child, parent);
}

static struct error *watch_record(struct jit *jit, const struct record *record)
{
	struct jit_process *process;
	if (record->type == RECORD_MAP) {
		TRY(find_or_add(jit, record->pid, record->tid, record->time, &process));
		if (is_dump(record))
			open_dump(jit, process, record);
	} else if ((process = find(jit, record->pid, record->time)) &&
		   process->found < record->time) {
		process->replaced = record->time;
	}
	return record->type == RECORD_FORK ? watch_fork(jit, record) : NULL;
}

struct watched {
	uint64_t time;
	const struct record *record;
};

static int compare_watched(const void *left, const void *right)
{
	const struct watched *a = left, *b = right;
	return COMPARE(a->time, b->time);
}

struct error *jit_watch(struct jit *jit, const struct record_batch *records)
{
	const struct offline *offline = jit->images->offline;
	if (offline && !offline->jit)
		return NULL;
	jit->is_watching = true;
	VECTOR(struct watched) list CLEANUP_VECTOR = {0};
	vector_for_each(record, &records->all) {
		if (is_of_interest(jit, record))
			TRY(vector_push(&list, (struct watched){record->time, record}));
	}
	vector_sort(&list, compare_watched);
	vector_for_each(watched, &list)
		TRY(watch_record(jit, watched->record));

	uint64_t now = monotonic_now();
	bool searches = now >= jit->next_map_search;
	if (searches)
		jit->next_map_search = now + MAP_SEARCH_INTERVAL;
	for (size_t i = 0; i < jit->processes.count; i++) {
		struct jit_process *process = process_at(jit, i);
		process->loads.is_at_end = false;
		if (searches && !process->map && (process->frames.count || process->awaits_files)) {
			jit_process_open_map(process);
			jit_process_find_agent_dump(process);
		}
	}
	return NULL;
}

struct error *jit_generation(struct jit *jit, int32_t pid, uint64_t address, uint64_t time,
			     uint32_t *generation)
{
	*generation = 0;
	if (!jit->is_watching)
		return NULL;
	/* A forked child has its parent's memory, with no record of a mapping. */
	struct jit_process *process;
	TRY(find_or_add(jit, pid, pid, time, &process));
	return jit_process_generation(process, address, time, &jit->generations, generation);
}

struct unwind_rule jit_unwind_rule(const struct jit *jit, int32_t pid, uint64_t time,
				   const struct unwind_arch *arch, uint64_t address)
{
	const struct jit_process *process = arch ? find(jit, pid, time) : NULL;
	return process ? jit_process_rule(process, arch, address)
		       : (struct unwind_rule){.kind = RULE_MISSING};
}

bool jit_is_osr(const struct jit *jit, int32_t pid, uint64_t time, uint64_t address)
{
	const struct jit_process *process = find(jit, pid, time);
	return process && jit_process_is_osr(process, address);
}

struct error *jit_has_files(struct jit *jit, int32_t pid, uint64_t time, bool *has_files)
{
	*has_files = false;
	if (!jit->is_watching)
		return NULL;
	struct jit_process *process;
	TRY(find_or_add(jit, pid, pid, time, &process));
	if (!process->awaits_files && !process->map)
		jit_process_open_map(process);
	process->awaits_files = true;
	*has_files = process->map || process->dump.file;
	return NULL;
}

struct error *jit_note_frame(struct jit *jit, int32_t pid, uint32_t number, uint64_t address,
			     uint64_t time)
{
	struct jit_process *process = find(jit, pid, time);
	if (!process)
		return NULL;
	bool added;
	struct jit_frame *frame = table_upsert(&process->frames, &number, &added);
	TRY_ALLOC(frame);
	if (added)
		*frame = (struct jit_frame){.key = number, .address = address, .first_seen = time};
	frame->last_seen = time;
	return NULL;
}

static struct error *add_notes(const struct jit *jit, struct jit_process *process,
			       struct row_batch *batch)
{
	struct pool *strings = jit->images->strings;
	if (process->has_untimely_names)
		TRY(row_batch_add_note(
			batch,
			pool_format(strings,
				    "the perf map of process %d was not written as its code was "
				    "made, so a function may have the samples of other code that "
				    "had its address; for a JVM, record with " OPERF " --jit",
				    process->pid)));
	process->has_untimely_names = false;
	if (!process->dump.file || !process->dump_has_other_clock)
		return NULL;
	if (jit->images->offline && jit->images->offline->jit->has_other_clock)
		return row_batch_add_note(
			batch,
			pool_format(strings,
				    "the samples do not have the clock of the jitdump of process "
				    "%d, so addresses that it used twice are ambiguous; record "
				    "with 'perf record -k mono'",
				    process->pid));
	return row_batch_add_note(
		batch, pool_format(strings,
				   "the jitdump of process %d is not timed by CLOCK_MONOTONIC, so "
				   "addresses that it used twice are ambiguous",
				   process->pid));
}

static struct error *name_frames(struct jit *jit, struct jit_process *process, bool is_last,
				 struct row_batch *batch)
{
	if (!process->frames.count)
		return NULL;
	uint32_t image;
	TRY(images_get(jit->images, IMAGE_JIT, MODE_USER, "[jit]", NULL, &image));
	if (!images_at(jit->images, image)->announced)
		TRY(images_announce(jit->images, image, batch));
	TRY(jit_process_name_frames(process, jit->images->strings, image, batch));
	return is_last ? add_notes(jit, process, batch) : NULL;
}

struct error *jit_name_frames(struct jit *jit, const struct processes *living, uint64_t now,
			      struct row_batch *batch)
{
	bool is_due = jit->processes.count && now >= jit->next_naming;
	if (is_due) {
		jit->next_naming = now + jit->naming_interval;
		if (jit->naming_interval < LONGEST_NAMING_INTERVAL)
			jit->naming_interval *= 2;
	}
	for (size_t i = jit->processes.count; i--;) {
		struct jit_process *process = process_at(jit, i);
		bool has_gone = !living || (process->found < now &&
					    !table_find(&living->by_pid, &process->pid));
		if (process->earlier && (has_gone || process->earlier->replaced < now)) {
			for (struct jit_process *old = process->earlier; old; old = old->earlier)
				TRY(name_frames(jit, old, true, batch));
			jit_process_destroy(TAKE(process->earlier));
		}
		if (has_gone || is_due)
			TRY(name_frames(jit, process, has_gone, batch));
		if (has_gone) {
			table_remove(&jit->processes, &process->pid);
			jit_process_destroy(process);
		}
	}
	return NULL;
}

struct error *jit_release_frames(struct jit *jit, struct row_batch *batch)
{
	for (size_t i = 0; i < jit->processes.count; i++) {
		for (struct jit_process *each = process_at(jit, i); each; each = each->earlier) {
			TRY(name_frames(jit, each, true, batch));
			table_clear(&each->frames);
		}
	}
	return NULL;
}

bool jit_has_unnamed_frames(const struct jit *jit)
{
	for (size_t i = 0; i < jit->processes.count; i++) {
		const struct table *frames = &process_at(jit, i)->frames;
		for (size_t j = 0; j < frames->count; j++) {
			if (!((const struct jit_frame *)table_at(frames, j))->name)
				return true;
		}
	}
	return false;
}
