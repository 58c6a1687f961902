/*
 * The files can be far larger than what was sampled, so they are streamed past the frames. A frame
 * that two functions' ranges cover is marked ambiguous.
 */
#include <fcntl.h>

#include "daemon/maps/jit_claims.h"
#include "lib/symbols/jit/jit_unwind.h"

/* Each entry can cover every frame. In real files it covers one or two. */
enum {
	MAX_WEIGHINGS = 1 << 26,
	MAX_NAME_BYTES = 1 << 28
};

struct loaded_name {
	uint64_t key; /* the index of its load */
	const char *name;
	struct jit_details details;
};

struct naming {
	struct jit_process *process;
	struct pool names;
	claim_list claims;
	struct table by_index;
	uint64_t entries, weighings, name_bytes;
	uint64_t dump_end; /* the time of its last load */
};

static void naming_deinit(struct naming *naming)
{
	pool_deinit(&naming->names);
	vector_free(&naming->claims);
	table_deinit(&naming->by_index);
}

/* `time` is 0 if it is not known. Gives whether this is now the frame's code. */
static bool weigh(struct claim *claim, const char *name, uint64_t time)
{
	if (claim->is_settled || time > claim->frame->last_seen)
		return false;
	bool came_before = time && time <= claim->frame->first_seen;
	if (came_before && claim->name && claim->time > claim->frame->first_seen) {
		claim->rival = claim->name != name ? name : claim->rival;
	} else if (!claim->name || (came_before && time >= claim->time)) {
		claim->name = name;
		claim->time = time;
		return true;
	} else if (!came_before && claim->name != name) {
		claim->rival = name;
	}
	/* Another compilation of the same function has its name, but not its lines. */
	if (!came_before || claim->time > claim->frame->first_seen)
		claim->details.lines = 0;
	return false;
}

static bool admits(struct naming *naming, const struct jit_code *code)
{
	naming->name_bytes += strlen(code->name);
	naming->process->has_excess |= ++naming->entries > MAX_JIT_ENTRIES ||
				       naming->weighings > MAX_WEIGHINGS ||
				       naming->name_bytes > MAX_NAME_BYTES;
	return !naming->process->has_excess;
}

static struct error *apply_code(struct naming *naming, const struct jit_code *code,
				const char *name, uint64_t time)
{
	size_t at = code->start ? vector_count_up_to(&naming->claims, address, code->start - 1) : 0;
	for (; at < naming->claims.count &&
	       naming->claims.items[at].address < code->start + code->size;
	     at++, naming->weighings++) {
		TRY_ALLOC(name = name ? name : pool_intern(&naming->names, code->name));
		struct claim *claim = &naming->claims.items[at];
		claim->last_mapped = claim->is_settled ? name : NULL;
		if (weigh(claim, name, time)) {
			claim->start = code->start;
			claim->details = code->details;
		}
	}
	return NULL;
}

static struct error *read_dump(struct naming *naming)
{
	struct jit_process *process = naming->process;
	struct jitdump_reader reader = {.file = process->dump.file};
	struct jit_code code;
	while (reader.file && jitdump_next(&reader, &code) && admits(naming, &code)) {
		process->dump.uses_cpu_clock = reader.uses_cpu_clock;
		struct loaded_name *loaded = table_upsert(&naming->by_index, &code.index, NULL);
		TRY_ALLOC(loaded);
		if (!code.is_move) {
			TRY_ALLOC(loaded->name = pool_intern(&naming->names, code.name));
			loaded->details = code.details;
		}
		code.details = loaded->details;
		naming->dump_end = code.time;
		if (loaded->name)
			TRY(apply_code(naming, &code, loaded->name,
				       jit_process_trusts_time(process, code.time) ? code.time
										   : 0));
	}
	vector_for_each(claim, &naming->claims)
		claim->is_settled = claim->name != NULL;
	return NULL;
}

static struct error *recall(struct naming *naming, struct claim *claim, const char *name)
{
	if (name) {
		TRY_ALLOC(name = pool_intern(&naming->names, name));
		weigh(claim, name, 0);
	}
	return NULL;
}

/* When the file was made, by the samples' clock and erring early; 0 if that is not known. */
static uint64_t creation_time(const struct jit_process *process, FILE *file)
{
	struct statx status = {0};
	if (process->is_offline || statx(fileno(file), "", AT_EMPTY_PATH, STATX_BTIME, &status) ||
	    !(status.stx_mask & STATX_BTIME))
		return 0;
	uint64_t made = (uint64_t)status.stx_btime.tv_sec * SECOND + status.stx_btime.tv_nsec;
	return made > monotonic_to_wall(0) ? made - monotonic_to_wall(0) : 0;
}

/*
 * V8 buffers its jitdump, but not its perf map. For samples that are later than the dump's end, a
 * newer name in the map is of code that the dump lacks.
 */
static void doubt_stale_dump(const struct naming *naming, struct claim *claim)
{
	if (naming->process->dump.is_v8 && claim->frame->last_seen > naming->dump_end &&
	    claim->last_mapped && claim->last_mapped != claim->name && !claim->rival)
		claim->rival = claim->last_mapped;
}

static struct error *read_map(struct naming *naming, struct pool *strings)
{
	jit_process_open_map(naming->process);
	FILE *file = naming->process->map;
	if (!file || fseeko(file, 0, SEEK_SET))
		return NULL;
	vector_for_each(claim, &naming->claims) {
		TRY(recall(naming, claim, claim->frame->mapped));
		TRY(recall(naming, claim, claim->frame->mapped_rival));
	}
	struct jit_code code;
	bool is_snapshot = false;
	while (perf_map_next(file, &code) && admits(naming, &code)) {
		/* The JVM writes its map at one moment, with the code that is alive then. */
		is_snapshot |= !strcmp(code.name, "Interpreter");
		TRY(apply_code(naming, &code, NULL, 0));
	}
	uint64_t made = creation_time(naming->process, file);
	vector_for_each(claim, &naming->claims) {
		if (claim->is_settled) {
			doubt_stale_dump(naming, claim);
			continue;
		}
		naming->process->has_untimely_names |=
			claim->name && (is_snapshot || claim->frame->first_seen < made);
		claim->frame->mapped = claim->name;
		claim->frame->mapped_rival = claim->rival;
		TRY(pool_adopt(strings, &claim->frame->mapped));
		TRY(pool_adopt(strings, &claim->frame->mapped_rival));
	}
	return NULL;
}

/* For the trampolines that a forked Python has on its stack. Its own map lists only newer ones. */
static struct error *read_inherited_maps(struct naming *naming)
{
	for (size_t i = naming->process->inherited.count; i--;) {
		const struct inherited_map *map = &naming->process->inherited.items[i];
		vector_for_each(claim, &naming->claims)
			claim->is_settled = claim->name != NULL;
		struct jit_code code;
		rewind(map->file);
		while (ftello(map->file) < map->size && perf_map_next(map->file, &code) &&
		       admits(naming, &code)) {
			if (is_python_trampoline(code.name))
				TRY(apply_code(naming, &code, NULL, 0));
		}
	}
	return NULL;
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	return COMPARE(a->address, b->address);
}

struct error *jit_process_name_frames(struct jit_process *process, struct pool *strings,
				      uint32_t jit_image, struct row_batch *batch)
{
	if (process->has_excess)
		return NULL;
	struct naming naming DEINIT(naming_deinit) = {.process = process,
						      .by_index = TABLE_OF(struct loaded_name)};
	for (size_t i = 0; i < process->frames.count; i++) {
		struct jit_frame *frame = table_at(&process->frames, i);
		TRY(vector_push(&naming.claims,
				(struct claim){.address = frame->address, .frame = frame}));
	}
	vector_sort(&naming.claims, compare_claims);
	TRY(read_dump(&naming));
	TRY(read_map(&naming, strings));
	TRY(read_inherited_maps(&naming));
	/* What was not read might have made any name ambiguous. */
	if (process->has_excess) {
		const char *note = pool_format(
			strings,
			"the perf map or jitdump of process %d is too large, so its newer code has no names",
			process->pid);
		return row_batch_add_note(batch, note);
	}
	return jit_rename_frames(process, &naming.claims, strings, jit_image, batch);
}
