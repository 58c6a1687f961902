#include "daemon/maps/jit_claims.h"
#include "lib/symbols/elf/foreign.h"
#include "lib/symbols/jit/jit_lines.h"

/* Of one pass. Each record is read once, unless moves have it describe several places. */
enum {
	MAX_LINE_BYTES = 1 << 28
};

struct renaming {
	const struct jit_process *process;
	struct pool *strings;
	struct row_batch *batch;
	struct jit_lines lines;
	uint64_t lines_position, line_bytes;
};

static void renaming_deinit(struct renaming *renaming)
{
	jit_lines_deinit(&renaming->lines);
}

/* Outermost first. */
static struct error *add_calls(struct renaming *renaming, uint32_t number)
{
	if (!number)
		return NULL;
	const struct jit_call *call = &renaming->lines.calls.items[number - 1];
	TRY(add_calls(renaming, call->parent));
	struct batch_call added = {call->name, {call->file, call->file ? call->line : 0}};
	TRY(pool_adopt(renaming->strings, &added.name));
	TRY(pool_adopt(renaming->strings, &added.place.file));
	return vector_push(&renaming->batch->inlined_calls, added);
}

static struct error *set_place(struct pool *strings, const struct jit_line *line,
			       struct batch_place *place)
{
	*place = line ? (struct batch_place){line->file, line->line} : (struct batch_place){0};
	return pool_adopt(strings, &place->file);
}

/* For its interpreter (~) and its baseline compiler (^), V8 gives offsets in the bytecode. */
static bool has_bytecode_lines(const struct jit_process *process, const char *name)
{
	const char *colon = strchr(name, ':');
	return process->dump.is_v8 && colon && (colon[1] == '~' || colon[1] == '^');
}

static struct error *add_lines(struct renaming *renaming, const struct claim *claim,
			       struct renamed_frame *renamed)
{
	const struct jit_process *process = renaming->process;
	struct jit_lines *lines = &renaming->lines;
	if (renaming->lines_position != claim->details.lines) {
		jit_lines_deinit(lines);
		renaming->lines_position = claim->details.lines;
		if (renaming->line_bytes < MAX_LINE_BYTES)
			TRY(jit_lines_read(lines, &process->dump, claim->details, claim->name));
		renaming->line_bytes += lines->line_record.size + lines->call_record.size;
	}
	const struct jit_line *line =
		has_bytecode_lines(process, claim->name)
			? NULL
			: jit_lines_find(lines, claim->address - claim->start);
	renamed->has_trusted_paths = !process->is_offline && !user_is_foreign(process->user);
	TRY(set_place(renaming->strings, line, &renamed->place));
	TRY(set_place(renaming->strings, jit_lines_first(lines), &renamed->entry));
	renamed->first_call = (uint32_t)renaming->batch->inlined_calls.count;
	TRY(add_calls(renaming, line ? line->call : 0));
	renamed->call_count = (uint32_t)renaming->batch->inlined_calls.count - renamed->first_call;
	return NULL;
}

static int compare_by_lines(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	return a->details.lines != b->details.lines ? COMPARE(a->details.lines, b->details.lines)
						    : COMPARE(a->address, b->address);
}

struct error *jit_rename_frames(const struct jit_process *process, claim_list *claims,
				struct pool *strings, uint32_t jit_image, struct row_batch *batch)
{
	struct renaming renaming DEINIT(renaming_deinit) = {
		.process = process, .strings = strings, .batch = batch};
	vector_sort(claims, compare_by_lines);
	vector_for_each(claim, claims) {
		if (!claim->name)
			continue;
		const char *name = claim->rival ? pool_format(strings, "[ambiguous: %s or %s]",
							      claim->name, claim->rival)
						: pool_intern(strings, claim->name);
		TRY_ALLOC(name);
		uint64_t lines = claim->rival ? 0 : claim->details.lines;
		if (name == claim->frame->name && lines == claim->frame->lines)
			continue;
		claim->frame->name = name;
		claim->frame->lines = lines;
		struct renamed_frame renamed = {.number = claim->frame->key,
						.frame = {name, claim->address, jit_image, 0}};
		if (lines)
			TRY(add_lines(&renaming, claim, &renamed));
		TRY(vector_push(&batch->renamed_frames, renamed));
	}
	return NULL;
}
