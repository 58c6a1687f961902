#include "lib/oprofile/session_rows.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "lib/symbolize/symbolize.h"
#include "lib/symbols/kernel/kallsyms.h"

/* An event, application, task, frame or pair that has its row. */
struct known_row {
	struct row_key {
		const char *name;
		uint64_t first, second, third;
	} key;
	row_id id, stack;
};

struct error *session_rows_begin(struct session_rows *rows, struct profile *profile,
				 const char *folder)
{
	struct table known = TABLE_OF(struct known_row);
	*rows = (struct session_rows){profile, .images = TABLE_OF(struct session_image)};
	rows->events = rows->apps = rows->tasks = rows->frames = rows->pairs = known;
	TRY(profile_begin_memory(profile, folder));
	const char *unknown = pool_intern(&profile->strings, "");
	struct run run = {.version = unknown,
			  .host = unknown,
			  .kernel_release = unknown,
			  .architecture = unknown,
			  .cpu_model = unknown,
			  .command_line = pool_intern(&profile->strings, "OProfile"),
			  .target = pool_format(&profile->strings, "OProfile's session %s",
						base_name(folder)),
			  .origin = ORIGIN_OPROFILE,
			  .finished = true};
	TRY_ALLOC(unknown && run.command_line && run.target);
	return profile_add_row(&profile->runs, run, &rows->run);
}

void session_rows_deinit(struct session_rows *rows)
{
	struct table *tables[] = {&rows->images, &rows->events, &rows->apps,
				  &rows->tasks,  &rows->frames, &rows->pairs};
	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
		table_deinit(tables[i]);
}

struct error *session_rows_note(struct session_rows *rows, bool is_warning, const char *text)
{
	TRY(pool_adopt(&rows->profile->strings, &text));
	return vector_push(&rows->profile->notes, (struct note){rows->run, text, is_warning});
}

static struct error *find_event(struct session_rows *rows, const struct sample_path *path,
				const struct sample_file *file, row_id *id)
{
	struct pool *strings = &rows->profile->strings;
	struct row_key key = {pool_intern(strings, path->event.text), path->period, path->unit_mask,
			      0};
	struct known_row *known = table_upsert(&rows->events, &key, NULL);
	TRY_ALLOC(key.name && known);
	if (!known->id) {
		/* OProfile does not store which modes were counted. */
		struct event event = {.run = rows->run,
				      .scale = 1,
				      .requested = pool_format(strings, "%s:%" PRIu64 ":%" PRIu64,
							       key.name, key.first, key.second),
				      .name = key.name,
				      .description = pool_intern(strings, "recorded by OProfile"),
				      .unit_mask = path->unit_mask,
				      .period = path->period,
				      .kernel = true,
				      .user = true,
				      .type = PERF_TYPE_RAW,
				      .config = file->event_code};
		TRY_ALLOC(event.requested && event.description);
		if (path->unit_mask)
			TRY_ALLOC(event.mask_name = pool_intern(strings, "as recorded"));
		TRY(profile_add_row(&rows->profile->events, event, &known->id));
	}
	*id = known->id;
	return NULL;
}

static struct error *find_task(struct session_rows *rows, const struct sample_path *path,
			       struct sample *sample)
{
	struct profile *profile = rows->profile;
	struct app app = {APP_PROGRAM,
			  pool_intern(&profile->strings, base_name(path->app.path.text)),
			  pool_intern(&profile->strings, path->app.path.text)};
	struct known_row *known =
		table_upsert(&rows->apps, &(struct row_key){.name = app.path}, NULL);
	TRY_ALLOC(app.name && app.path && known);
	if (!known->id)
		TRY(profile_add_row(&profile->apps, app, &known->id));
	sample->app = known->id;

	struct row_key key = {app.path, (uint32_t)path->pid, (uint32_t)path->tid, 0};
	struct task task = {rows->run, path->pid, path->tid, .comm = app.name, .app = sample->app};
	TRY_ALLOC(known = table_upsert(&rows->tasks, &key, NULL));
	if (!known->id)
		TRY(profile_add_row(&profile->tasks, task, &known->id));
	sample->task = known->id;
	return NULL;
}

/* The kernel is a path, or one of a few bare names. Any other bare name is a module's. */
static void describe_kernel_code(struct image *image)
{
	bool is_bare = image->name == image->path + 1;
	image->kind = IMAGE_KERNEL;
	image->mode = MODE_KERNEL;
	if (!strcmp(image->name, base_name(KALLSYMS_PATH))) {
		image->path = KALLSYMS_PATH;
	} else if (!strcmp(image->name, HIDDEN_KERNEL_NAME)) {
		image->problem = "kernel addresses were hidden from OProfile when it recorded";
	} else if (is_bare && !starts_with(image->name, "vmlinux")) {
		image->kind = IMAGE_MODULE;
		image->path = image->module = image->name;
	}
}

static struct error *find_image(struct session_rows *rows, const struct image_group *place,
				bool is_kernel, uint64_t modified, row_id *id)
{
	struct pool *strings = &rows->profile->strings;
	struct image image = {
		.run = rows->run, .name = base_name(place->path.text), .path = place->path.text};
	struct path range = path_format("(tgid:%d range:0x%" PRIx64 "-0x%" PRIx64 ")", place->pid,
					place->start, place->end);
	if (place->is_anonymous) {
		image.kind = IMAGE_ANONYMOUS;
		TRY_ALLOC(image.name = image.path =
				  pool_format(strings, "%s %s", place->path.text, range.text));
		image.problem = "OProfile keeps no names for code that is in no file";
	} else if (is_kernel) {
		describe_kernel_code(&image);
	} else {
		image.file_offsets = true;
	}
	/* A file of pairs calls every range "anon", even the vDSO. */
	struct session_image_key key = {
		pool_intern(strings, place->is_anonymous ? range.text : image.path), image.kind};
	struct session_image *known = table_upsert(&rows->images, &key, NULL);
	TRY_ALLOC(key.identity && known);
	if (!known->id) {
		const char **texts[] = {&image.name, &image.path, &image.module, &image.problem};
		for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
			TRY(pool_adopt(strings, texts[i]));
		TRY(profile_add_row(&rows->profile->images, image, &known->id));
	}
	known->modified = known->modified ? known->modified : modified;
	*id = known->id;
	return NULL;
}

/* The result lasts until the next call. */
static struct error *find_frame(struct session_rows *rows, row_id image, uint64_t address,
				struct known_row **known)
{
	struct profile *profile = rows->profile;
	TRY_ALLOC(*known = table_upsert(&rows->frames, &(struct row_key){NULL, image, address, 0},
					NULL));
	if ((*known)->id)
		return NULL;
	struct frame frame = {.image = image, .address = address};
	/* OProfile takes a module for one range that starts with this section. */
	if (profile->images.items[image].kind == IMAGE_MODULE)
		TRY_ALLOC(frame.section = pool_intern(&profile->strings, ".text"));
	return profile_add_row(&profile->frames, frame, &(*known)->id);
}

static struct error *add_samples(struct session_rows *rows, const struct sample_path *path,
				 struct sample_file *file, row_id image, struct sample sample)
{
	uint64_t offset;
	for (uint32_t count; sample_file_next(file, &offset, &count);) {
		struct known_row *frame;
		TRY(find_frame(rows, image, path->image.start + offset, &frame));
		if (!frame->stack)
			TRY(profile_add_row(&rows->profile->stacks, ((struct stack){0, frame->id}),
					    &frame->stack));
		sample.stack = frame->stack;
		sample.count = count;
		/* profile_scan refuses a weight that is too large. */
		if (__builtin_mul_overflow(count, rows->profile->events.items[sample.event].period,
					   &sample.weight))
			sample.weight = UINT64_MAX;
		TRY(profile_add_sample(rows->profile, sample));
	}
	return NULL;
}

static struct error *add_pair(struct session_rows *rows, struct pair pair)
{
	struct row_key key = {NULL, (uint64_t)pair.event << 32 | pair.task, (uint32_t)pair.cpu,
			      (uint64_t)pair.caller << 32 | pair.callee};
	struct known_row *known = table_upsert(&rows->pairs, &key, NULL);
	TRY_ALLOC(known);
	if (!known->id)
		return profile_add_row(&rows->profile->pairs, pair, &known->id);
	rows->profile->pairs.items[known->id].count += pair.count;
	return NULL;
}

static struct error *add_pairs(struct session_rows *rows, const struct sample_path *path,
			       struct sample_file *file, row_id image, struct sample sample)
{
	row_id callee_image;
	TRY(find_image(rows, &path->callee, file->callee_is_kernel, 0, &callee_image));
	/* A caller is at a return address, unless it is user code that the kernel interrupted. */
	bool is_call = file->is_kernel == file->callee_is_kernel;
	uint64_t key;
	for (uint32_t count; sample_file_next(file, &key, &count);) {
		struct pair pair = {sample.event, sample.task, sample.cpu, .count = count};
		uint64_t from = key >> 32;
		struct known_row *frame;
		TRY(find_frame(rows, image, path->image.start + from - (is_call && from), &frame));
		pair.caller = frame->id;
		TRY(find_frame(rows, callee_image, path->callee.start + (uint32_t)key, &frame));
		pair.callee = frame->id;
		TRY(add_pair(rows, pair));
	}
	return NULL;
}

struct error *session_rows_add(struct session_rows *rows, const struct sample_path *path,
			       struct sample_file *file)
{
	struct run *run = &rows->profile->runs.items[rows->run];
	run->separate_thread |= path->pid != NOT_SEPARATED || path->tid != NOT_SEPARATED;
	run->separate_cpu |= path->cpu != NOT_SEPARATED;
	run->cpu_mhz = file->cpu_mhz;
	TRY_ALLOC(run->cpu_model = pool_format(&rows->profile->strings, "OProfile's CPU type %u",
					       file->cpu_type));
	struct sample sample = {.cpu = path->cpu};
	row_id image;
	TRY(find_event(rows, path, file, &sample.event));
	TRY(find_task(rows, path, &sample));
	TRY(find_image(rows, &path->image, file->is_kernel, file->modified, &image));
	return (path->has_pairs ? add_pairs : add_samples)(rows, path, file, image, sample);
}
