#include "daemon/maps/jit.h"

#include <fnmatch.h>

#include "daemon/maps/jit_process.h"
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
	TRY(jit_process_create(pid, tid, time, process));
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
	return !fnmatch("jit-*.dump", base_name(map->text), 0);
}

static bool is_of_interest(const struct record *record)
{
	if (record->type != RECORD_MAP)
		return record->type == RECORD_EXEC ||
		       (record->type == RECORD_FORK && record->pid != record->parent.pid);
	const char *label = anonymous_label(record->text);
	return label ? strcmp(label, "[vsyscall]") != 0 : is_dump(record);
}

static struct error *watch_record(struct jit *jit, const struct record *record)
{
	struct jit_process *process;
	if (record->type == RECORD_MAP) {
		TRY(find_or_add(jit, record->pid, record->tid, record->time, &process));
		if (is_dump(record))
			jit_process_open_dump(process, record);
	} else if ((process = find(jit, record->pid, record->time)) &&
		   process->found < record->time) {
		process->replaced = record->time;
	}
	return NULL;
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

typedef VECTOR(struct watched) watched_list;

static void watched_list_deinit(watched_list *list)
{
	vector_free(list);
}

struct error *jit_watch(struct jit *jit, const struct record_batch *records)
{
	jit->is_watching = true;
	watched_list list DEINIT(watched_list_deinit) = {0};
	vector_for_each(record, &records->all) {
		if (is_of_interest(record))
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
		process->is_at_end = false;
		if (searches && !process->map && process->frames.count)
			jit_process_open_map(process);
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
	if (!is_last || !process->dump_has_other_clock)
		return NULL;
	const char *note =
		pool_format(jit->images->strings,
			    "the jitdump of process %d is not timed by CLOCK_MONOTONIC, so "
			    "addresses that it used twice are ambiguous",
			    process->pid);
	TRY_ALLOC(note);
	return vector_push(&batch->notes, note);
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
