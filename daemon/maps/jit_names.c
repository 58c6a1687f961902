/*
 * The files can be far larger than what was sampled, so they are streamed past the frames. A frame
 * that two functions' ranges cover is marked ambiguous.
 */
#include "daemon/maps/jit_process.h"
#include "lib/base/text.h"

/* Each entry can cover every frame. In real files it covers one or two. */
enum {
	MAX_WEIGHINGS = 1 << 26,
	MAX_NAME_BYTES = 1 << 28
};

struct claim {
	uint64_t address;
	struct jit_frame *frame;
	const char *name, *rival;
	uint64_t time; /* when the code of that name came */
	bool is_settled;
};

struct loaded_name {
	uint64_t key; /* the index of its load */
	const char *name;
};

struct naming {
	struct jit_process *process;
	struct pool names;
	VECTOR(struct claim) claims;
	struct table by_index;
	uint64_t entries, weighings, name_bytes;
};

static void naming_deinit(struct naming *naming)
{
	pool_deinit(&naming->names);
	vector_free(&naming->claims);
	table_deinit(&naming->by_index);
}

/* `time` is 0 if it is not known. */
static void weigh(struct claim *claim, const char *name, uint64_t time)
{
	if (claim->is_settled || time > claim->frame->last_seen)
		return;
	bool came_before = time && time <= claim->frame->first_seen;
	if (came_before && claim->name && claim->time > claim->frame->first_seen) {
		claim->rival = claim->name != name ? name : claim->rival;
	} else if (!claim->name || (came_before && time >= claim->time)) {
		claim->name = name;
		claim->time = time;
	} else if (!came_before && claim->name != name) {
		claim->rival = name;
	}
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
		weigh(&naming->claims.items[at], name, time);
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
		if (!code.is_move)
			TRY_ALLOC(loaded->name = pool_intern(&naming->names, code.name));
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
	while (perf_map_next(file, &code) && admits(naming, &code))
		TRY(apply_code(naming, &code, NULL, 0));
	vector_for_each(claim, &naming->claims) {
		if (claim->is_settled)
			continue;
		claim->frame->mapped = claim->name;
		claim->frame->mapped_rival = claim->rival;
		TRY(pool_adopt(strings, &claim->frame->mapped));
		TRY(pool_adopt(strings, &claim->frame->mapped_rival));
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
	/* What was not read might have made any name ambiguous. */
	if (process->has_excess) {
		const char *note = pool_format(
			strings,
			"the perf map or jitdump of process %d is too large, so its newer code has no names",
			process->pid);
		TRY_ALLOC(note);
		return vector_push(&batch->notes, note);
	}
	vector_for_each(claim, &naming.claims) {
		if (!claim->name)
			continue;
		const char *name = claim->rival ? pool_format(strings, "[ambiguous: %s or %s]",
							      claim->name, claim->rival)
						: pool_intern(strings, claim->name);
		TRY_ALLOC(name);
		if (name == claim->frame->name)
			continue;
		claim->frame->name = name;
		struct renamed_frame renamed = {claim->frame->key,
						{name, claim->address, jit_image, 0}};
		TRY(vector_push(&batch->renamed_frames, renamed));
	}
	return NULL;
}
