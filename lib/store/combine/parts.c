#include "lib/store/combine/parts.h"

#include "lib/base/file.h"
#include "lib/store/combine/combine.h"

static struct error *has_changed(const struct part *part)
{
	return error_new("%s changed while it was being read; try again", part->path);
}

static struct error *read_part(struct part *part)
{
	struct profile *profile = part->open;
	profile->omits_large_tables = part->flags & PART_WITHOUT_LARGE_TABLES;
	TRY(part->flags & PART_ARCHIVED ? profile_add_archived_file(profile, part->path)
					: profile_add_file(profile, part->path));
	bool is_same = profile->runs.count == part->run_count + 1 &&
		       profile->runs.items[part->run_count].started == part->last_start;
	return is_same || !part->run_count ? NULL : has_changed(part);
}

struct error *part_open(struct part *part)
{
	if (part->open)
		return NULL;
	TRY_ALLOC(part->open = calloc(1, sizeof(*part->open)));
	struct error *error = read_part(part);
	if (error)
		part_close(part);
	return error;
}

void part_close(struct part *part)
{
	if (part->open)
		profile_deinit(part->open);
	free(TAKE(part->open));
	id_maps_shrink(&part->maps);
}

struct error *skip_bad_part(const struct part_list *list, const struct part *part,
			    struct error *error, const char *consequence)
{
	/*
	 * Running out of memory or descriptors is not this file's fault, and would hit the rest
	 * too.
	 */
	if (!error || !(part->flags & PART_OPTIONAL) || error == &no_memory ||
	    error->errnum == EMFILE || error->errnum == ENFILE)
		return error;
	sink_say(list->sink, "warning: %s: %s", consequence, error->message);
	error_free(error);
	return NULL;
}

struct relay {
	const struct profile_scan *scan;
	const struct profile *whole;
	const struct part *part;
	bool has_relayed, reader_failed;
	int64_t count, weight; /* kept to prove that no sum over the samples can overflow */
};

static struct error *relay_sample(void *context, const struct sample *original)
{
	struct relay *relay = context;
	const struct profile_scan *scan = relay->scan;
	const struct part *part = relay->part;
	const struct id_maps *maps = &part->maps;
	struct sample sample = *original;
	if (!(sample.event = maps->of[TABLE_EVENT].items[sample.event]))
		return NULL;
	sample.app = maps->of[TABLE_APP].items[sample.app];
	sample.task = maps->of[TABLE_TASK].items[sample.task];
	sample.stack = maps->of[TABLE_STACK].items[sample.stack];
	if (sample.labels)
		sample.labels = maps->of[TABLE_LABEL].items[sample.labels];
	if (!sample.app || !sample.stack || (original->labels && !sample.labels) ||
	    (original->task && !sample.task))
		return error_new("%s is damaged, or changed while it was being read", part->path);
	if (scan->detailed) {
		row_id from = part->open->events.items[original->event].run;
		sample.slice =
			moved_slice(sample.slice, &part->open->runs.items[from],
				    &relay->whole->runs.items[maps->of[TABLE_RUN].items[from]]);
		if (sample.slice < scan->first_slice || sample.slice >= scan->end_slice)
			return NULL;
	}
	relay->has_relayed = true;
	bool overflows = __builtin_add_overflow(relay->count, sample.count, &relay->count) ||
			 __builtin_add_overflow(relay->weight, sample.weight, &relay->weight);
	struct error *error =
		overflows ? error_new("with %s, the counts are too large to add up", part->path)
			  : scan->on_sample(scan->context, &sample);
	relay->reader_failed = error != NULL;
	return error;
}

/* The slices of a part that hold all that is wanted of its runs. */
static struct profile_scan narrow_scan(struct relay *relay)
{
	const struct profile_scan *scan = relay->scan;
	const struct profile *profile = relay->part->open;
	struct profile_scan own = {scan->detailed, UINT64_MAX, 0,
				   relay_sample,   relay,      scan->with_times};
	for (row_id id = 1; id < profile->runs.count; id++) {
		row_id kept = relay->part->maps.of[TABLE_RUN].items[id];
		const struct run *run = &relay->whole->runs.items[kept];
		if (!kept || scan->end_slice <= run->first_slice)
			continue;
		uint64_t first = moved_slice(scan->first_slice, run, &profile->runs.items[id]), end;
		if (__builtin_add_overflow(scan->end_slice - run->first_slice,
					   profile->runs.items[id].first_slice, &end))
			end = UINT64_MAX;
		own.first_slice = first < own.first_slice ? first : own.first_slice;
		own.end_slice = end > own.end_slice ? end : own.end_slice;
	}
	return own;
}

static struct error *reopen(struct part_list *list, struct part *part)
{
	TRY(part_open(part));
	if (part->open->events.count != part->maps.of[TABLE_EVENT].count ||
	    part->open->tasks.count != part->maps.of[TABLE_TASK].count)
		return has_changed(part);
	return join_find_again(&list->joiner, part->open, &part->maps);
}

static struct error *scan_part(struct part_list *list, struct part *part, struct relay *relay)
{
	bool stays_open = part->open != NULL;
	struct error *error = stays_open ? NULL : reopen(list, part);
	relay->part = part;
	relay->has_relayed = false;
	if (!error) {
		struct profile_scan own = narrow_scan(relay);
		error = profile_scan(part->open, &own);
	}
	if (!stays_open)
		part_close(part);
	return error;
}

static struct error *scan_parts(struct profile_parts *methods, const struct profile_scan *scan)
{
	struct part_list *list = (struct part_list *)methods;
	struct relay relay = {.scan = scan, .whole = list->joiner.whole};
	struct progress progress DEINIT(progress_clear) = progress_start(list->sink);
	vector_for_each(part, &list->parts) {
		if (!part->maps.of[TABLE_RUN].count)
			continue;
		if (!part->open && progress_is_due(&progress))
			progress_show(&progress, "adding up file %zu of %zu",
				      (size_t)(part - list->parts.items) + 1, list->parts.count);
		struct error *error = scan_part(list, part, &relay);
		if (!error || relay.reader_failed) {
			TRY(error);
			continue;
		}
		progress_clear(&progress);
		TRY(skip_bad_part(list, part, error,
				  relay.has_relayed ? "a file is counted only in part"
						    : "a file is left out"));
	}
	return NULL;
}

void part_list_free(struct part_list *list)
{
	if (!list)
		return;
	vector_for_each(part, &list->parts) {
		part_close(part);
		id_maps_deinit(&part->maps);
	}
	vector_free(&list->parts);
	joiner_deinit(&list->joiner);
	pool_deinit(&list->paths);
	free(list);
}

static void release_parts(struct profile_parts *methods)
{
	part_list_free((struct part_list *)methods);
}

struct part_list *part_list_create(const struct message_sink *sink)
{
	struct part_list *list = calloc(1, sizeof(*list));
	if (list)
		*list = (struct part_list){{scan_parts, release_parts}, .sink = sink};
	return list;
}
