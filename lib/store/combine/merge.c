#include "lib/store/combine/merge.h"

#include "lib/base/file.h"
#include "lib/base/message.h"
#include "lib/store/combine/join.h"
#include "lib/store/read/row_lists.h"
#include "lib/store/schema.h"

struct merger {
	struct store *store;
	const struct profile *profile;
	const char *rewritten;
	struct id_maps maps;
	row_id run; /* being written, by the profile's id */
	uint64_t slice, samples;
	struct row_lists losses;          /* of each run */
	VECTOR(struct sample) pending;    /* of that slice */
	VECTOR(struct sample_time) times; /* of those, one after another */
};

static void merger_deinit(struct merger *merger)
{
	id_maps_deinit(&merger->maps);
	row_lists_deinit(&merger->losses);
	vector_free(&merger->pending);
	vector_free(&merger->times);
}

bool profile_was_merged(const struct profile *profile)
{
	profile_for_each(run, &profile->runs) {
		if (run->is_merged)
			return true;
	}
	return false;
}

static struct error *put_table(struct merger *merger, enum table_id table)
{
	size_t count, size = table_layouts[table].row_size;
	const char *rows = profile_rows(merger->profile, table, &count);
	char *row CLEANUP(free) = malloc(size);
	TRY_ALLOC(row);
	TRY(vector_extend_to(&merger->maps.of[table], count));
	for (size_t id = 1; id < count; id++) {
		memcpy(row, rows + id * size, size);
		move_references(table, row, &merger->maps);
		TRY(store_put_row(merger->store, table, row, &merger->maps.of[table].items[id]));
	}
	return NULL;
}

static struct error *put_note(struct merger *merger, row_id run, const char *text, bool is_warning)
{
	struct note note = {merger->maps.of[TABLE_RUN].items[run], text, is_warning};
	return store_put(merger->store, &note, &(row_id){0});
}

/* The store numbers runs in series, so the first one's id gives them all. */
static struct error *put_rows(struct merger *merger, row_id first_run)
{
	const struct profile *profile = merger->profile;
	TRY(vector_push(&merger->maps.of[TABLE_RUN], 0));
	for (row_id id = 1; id < profile->runs.count; id++)
		TRY(vector_push(&merger->maps.of[TABLE_RUN], first_run + id - 1));
	/* A loss waits for its run, which gives it its slice. */
	for (enum table_id table = TABLE_RUN + 1; table < TABLE_COUNT; table++) {
		if (table != TABLE_LOSS)
			TRY(put_table(merger, table));
	}
	vector_for_each(file, &profile->files) {
		for (row_id i = 1; i <= file->count[TABLE_RUN]; i++) {
			row_id run = file->first[TABLE_RUN] + i;
			if (!same_text(file->path, merger->rewritten))
				TRY(put_note(merger, run,
					     message_format("merged from %s", file->path).text,
					     false));
			if (!profile->runs.items[run].finished)
				TRY(put_note(
					merger, run,
					message_format("%s was unfinished when it was merged, and "
						       "ends early",
						       file->path)
						.text,
					true));
		}
	}
	return NULL;
}

static struct error *flush_samples(struct merger *merger)
{
	size_t count = merger->pending.count;
	size_t taken = 0;
	vector_for_each(sample, &merger->pending) {
		sample->times = sample->times ? merger->times.items + taken : NULL;
		taken += sample->times ? sample->count : 0;
	}
	merger->pending.count = merger->times.count = 0;
	return count ? store_add_samples(merger->store, merger->slice, merger->pending.items, count)
		     : NULL;
}

static struct error *begin_next_run(struct merger *merger)
{
	const struct profile *profile = merger->profile;
	TRY(flush_samples(merger));
	if (merger->run)
		TRY(store_end_run(merger->store, profile->runs.items[merger->run].duration));
	struct run run = profile->runs.items[++merger->run];
	run.is_merged = true;
	row_id id;
	TRY(store_begin_run(merger->store, &run, &id));
	if (merger->run == 1)
		TRY(put_rows(merger, id));
	merger->slice = 0;
	row_lists_for_each(each, &merger->losses, merger->run) {
		struct loss loss = profile->losses.items[each];
		move_references(TABLE_LOSS, &loss, &merger->maps);
		loss.slice -= run.first_slice;
		TRY(store_add_loss(merger->store, loss));
	}
	return NULL;
}

static struct error *refuse_disorder(const struct profile *profile, row_id run)
{
	const struct profile_file *file = profile->files.items;
	while (run > file->first[TABLE_RUN] + file->count[TABLE_RUN])
		file++;
	return error_new(
		"%s is damaged (its samples are out of order); merge the others without it",
		file->path);
}

/* They come run by run, and second by second. */
static struct error *add_sample(void *context, const struct sample *original)
{
	struct merger *merger = context;
	const struct profile *profile = merger->profile;
	row_id run = profile->events.items[original->event].run;
	while (merger->run < run)
		TRY(begin_next_run(merger));
	uint64_t slice = original->slice - profile->runs.items[run].first_slice;
	if (run != merger->run || slice < merger->slice || slice > UINT32_MAX)
		return refuse_disorder(profile, run);
	if (slice != merger->slice)
		TRY(flush_samples(merger));
	merger->slice = slice;
	merger->samples += original->count;
	struct sample sample = *original;
	sample.event = merger->maps.of[TABLE_EVENT].items[sample.event];
	sample.app = merger->maps.of[TABLE_APP].items[sample.app];
	sample.task = merger->maps.of[TABLE_TASK].items[sample.task];
	sample.stack = merger->maps.of[TABLE_STACK].items[sample.stack];
	sample.labels = merger->maps.of[TABLE_LABEL].items[sample.labels];
	for (uint64_t i = 0; sample.times && i < sample.count; i++)
		TRY(vector_push(&merger->times, sample.times[i]));
	return vector_push(&merger->pending, sample);
}

struct error *store_merge(struct store *store, const struct profile *profile, const char *rewritten,
			  uint64_t *samples)
{
	struct merger merger DEINIT(merger_deinit) = {
		.store = store, .profile = profile, .rewritten = rewritten};
	TRY(row_lists_make(&merger.losses, &profile->losses, run, &profile->runs));
	TRY(profile_scan(profile, &(struct profile_scan){.detailed = true,
							 .with_times = true,
							 .end_slice = UINT64_MAX,
							 .on_sample = add_sample,
							 .context = &merger}));
	while (merger.run + 1 < profile->runs.count)
		TRY(begin_next_run(&merger));
	TRY(flush_samples(&merger));
	*samples = merger.samples;
	return store_finish(store, profile->runs.items[merger.run].duration);
}
