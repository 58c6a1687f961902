#include "daemon/maps/data_remaps.h"

#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

/* Snapshots may take this much CPU time, and then one part in so many of the time that passes. */
#define FREE_CPU_TIME (100 * MILLISECOND)
enum {
	CPU_TIME_DIVISOR = 50
};

struct announcement {
	uint64_t start, end, time;
};

struct snapshot {
	int32_t key;
	uint64_t time;
	address_space ranges; /* of anonymous memory */
	/* Records that were still to be applied, and that would explain such memory. */
	VECTOR(struct announcement) announcements;
};

static void snapshot_deinit(struct snapshot *snapshot)
{
	vector_free(&snapshot->ranges);
	vector_free(&snapshot->announcements);
}

void data_remaps_init(struct data_remaps *remaps)
{
	*remaps = (struct data_remaps){.snapshots = TABLE_OF(struct snapshot)};
}

void data_remaps_deinit(struct data_remaps *remaps)
{
	for (size_t i = 0; i < remaps->snapshots.count; i++)
		snapshot_deinit(table_at(&remaps->snapshots, i));
	table_deinit(&remaps->snapshots);
}

static void forget(struct data_remaps *remaps, struct snapshot *snapshot)
{
	snapshot_deinit(snapshot);
	table_remove(&remaps->snapshots, &(int32_t){snapshot->key});
}

void data_remaps_prune(struct data_remaps *remaps, const struct processes *processes)
{
	for (size_t i = remaps->snapshots.count; i--;) {
		struct snapshot *snapshot = table_at(&remaps->snapshots, i);
		if (!table_find(&processes->by_pid, &snapshot->key))
			forget(remaps, snapshot);
	}
}

/* A process that has gone, or that hides its mappings, has none. */
static struct error *read_anonymous(struct snapshot *snapshot)
{
	FILE *file = fopen(path_format("/proc/%d/maps", snapshot->key).text, "re");
	if (!file)
		return NULL;
	char *line CLEANUP(free) = NULL;
	struct error *error = NULL;
	for (size_t size = 0; !error && getline(&line, &size, file) > 0;) {
		char *rest;
		struct mapping range = {.start = strtoull(line, &rest, 16)};
		range.end = strtoull(rest + 1, &rest, 16);
		/* Its device and inode are 0, and it has no name. */
		rest = strstr(rest, " 00:00 0 ");
		if (rest && !rest[strspn(rest, " 0:\n")] && range.start < range.end)
			error = address_space_add(&snapshot->ranges, range);
	}
	fclose(file);
	return error;
}

/* The records up to `since` have been applied, and own nothing any more. */
static struct error *find_announcements(struct snapshot *snapshot, const struct record_batch *ahead,
					uint64_t since)
{
	vector_for_each(record, &ahead->all) {
		if (record->pid != snapshot->key || record->time <= since)
			continue;
		struct announcement made = {.time = record->time};
		if (record->type == RECORD_EXEC ||
		    (record->type == RECORD_FORK && record->pid != record->parent.pid)) {
			made.end = UINT64_MAX;
		} else if ((record->type == RECORD_MAP || record->type == RECORD_DATA_MAP) &&
			   record->map && anonymous_label(record->text)) {
			made.start = record->map->start;
			made.end = made.start + record->map->size;
		}
		if (made.end)
			TRY(vector_push(&snapshot->announcements, made));
	}
	return NULL;
}

static struct error *take_snapshot(struct data_remaps *remaps, const struct record *sample,
				   const struct record_batch *ahead, struct snapshot **snapshot)
{
	uint64_t now = monotonic_now();
	remaps->first_read = remaps->first_read ? remaps->first_read : now;
	if (remaps->cpu_time > FREE_CPU_TIME + (now - remaps->first_read) / CPU_TIME_DIVISOR)
		return NULL;
	uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	TRY_ALLOC(*snapshot = table_upsert(&remaps->snapshots, &sample->pid, NULL));
	(*snapshot)->time = now;
	TRY(read_anonymous(*snapshot));
	if ((*snapshot)->ranges.count)
		TRY(find_announcements(*snapshot, ahead, sample->time));
	remaps->cpu_time += clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
	return NULL;
}

struct error *data_remaps_check(struct data_remaps *remaps, const struct record *sample,
				const struct record_batch *ahead, bool *is_in_doubt)
{
	struct snapshot *snapshot = table_find(&remaps->snapshots, &sample->pid);
	if (!snapshot)
		TRY(take_snapshot(remaps, sample, ahead, &snapshot));
	uint64_t address = sample->sample.access.address;
	*is_in_doubt = snapshot && address_space_find(&snapshot->ranges, address);
	/* What mmap made after the sample says nothing of what the sample touched. */
	for (size_t i = 0; *is_in_doubt && i < snapshot->announcements.count; i++) {
		const struct announcement *made = &snapshot->announcements.items[i];
		*is_in_doubt =
			made->time <= sample->time || address < made->start || address >= made->end;
	}
	return NULL;
}

/* Every mmap up to the snapshot has been applied, so mremap made whatever still differs. */
struct error *data_remaps_settle(struct data_remaps *remaps, struct data_spaces *spaces,
				 const struct record *record)
{
	struct snapshot *snapshot =
		remaps->snapshots.count ? table_find(&remaps->snapshots, &record->pid) : NULL;
	if (!snapshot || record->time <= snapshot->time)
		return NULL;
	vector_for_each(range, &snapshot->ranges)
		TRY(data_spaces_replace_files(spaces, record->pid, range->start, range->end));
	forget(remaps, snapshot);
	return NULL;
}
