#include "lib/symbolize/profile_names.h"

#include "lib/symbolize/symbolize.h"
#include "lib/symbols/dwarf/lines.h"
#include "lib/symbols/elf/demangle.h"
#include "lib/symbols/kernel/modules.h"

struct keyed_id {
	struct code_address key;
	row_id id;
};

struct improvement {
	struct profile *profile;
	struct image *image;
	const struct binary *binary;
	const struct symtab *table;
	VECTOR(row_id) frames;
	struct table symbols;
};

static void improvement_deinit(struct improvement *work)
{
	vector_free(&work->frames);
	table_deinit(&work->symbols);
}

static struct error *rename_frame(struct improvement *work, struct frame *frame)
{
	struct profile *profile = work->profile;
	struct code_address at = {frame->section, work->image->base + frame->address};
	struct symtab_match match;
	frame->symbol = 0;
	if (!symtab_find(work->table, at, &match))
		return NULL;
	at.address = match.address;
	struct keyed_id *known = table_upsert(&work->symbols, &at, NULL);
	TRY_ALLOC(known);
	if (!known->id) {
		struct symbol symbol;
		TRY(symbolize_make_symbol(work->image, work->table, at.section, &match,
					  &profile->strings, &symbol));
		symbol.image = frame->image;
		known->id = (row_id)profile->symbols.count;
		TRY(vector_push(&profile->symbols, symbol));
	}
	frame->symbol = known->id;
	return NULL;
}

static struct error *rename_frames(struct improvement *work)
{
	bool had_offsets = work->image->file_offsets;
	work->image->file_offsets = false;
	TRY(symbolize_adopt_binary(work->image, work->binary, &work->profile->strings));
	vector_for_each(id, &work->frames) {
		struct frame *frame = &work->profile->frames.items[*id];
		if (!had_offsets ||
		    binary_offset_to_address(work->binary, frame->address, &frame->address))
			TRY(rename_frame(work, frame));
	}
	return NULL;
}

static struct error *add_file(struct profile *profile, const struct line_lookup *lookup,
			      const char *path, row_id *id)
{
	if (path && profile->source_files.items[profile->source_files.count - 1].path != path)
		TRY(vector_push(&profile->source_files,
				(struct source_file){path, line_lookup_md5(lookup, path), NULL}));
	*id = path ? (row_id)profile->source_files.count - 1 : 0;
	return NULL;
}

/* A call's id is its place in the lookup, counted from 1, plus `before`. */
static struct error *add_inlinings(struct profile *profile, const struct line_lookup *lookup,
				   row_id before)
{
	vector_for_each(call, &lookup->inlined) {
		struct inlining row = {.parent = call->parent ? before + call->parent : 0,
				       .name = call->name,
				       .line = call->line};
		struct text readable DEINIT(text_deinit) = {0};
		if (demangle(call->name, &readable))
			TRY_ALLOC(row.demangled =
					  pool_intern(&profile->strings, text_string(&readable)));
		TRY(pool_adopt(&profile->strings, &row.name));
		TRY(add_file(profile, lookup, call->file, &row.file));
		TRY(vector_push(&profile->inlinings, row));
	}
	return NULL;
}

static struct error *add_lines(struct improvement *work)
{
	struct profile *profile = work->profile;
	struct line_lookup lookup DEINIT(line_lookup_deinit) = {0};
	uint64_t base = work->image->base;
	vector_for_each(id, &work->frames) {
		const struct frame *frame = &profile->frames.items[*id];
		const struct symbol *symbol = &profile->symbols.items[frame->symbol];
		struct line_query own = {.at = {frame->section, base + frame->address}, .tag = *id};
		struct line_query entry = {.at = {symbol->section, base + symbol->address},
					   .is_entry = true,
					   .tag = frame->symbol};
		if (!frame->file)
			TRY(vector_push(&lookup.queries, own));
		if (frame->symbol && !symbol->file)
			TRY(vector_push(&lookup.queries, entry));
	}
	TRY(binary_find_lines(work->binary, &lookup, &profile->strings));
	if (lookup.missing_part)
		sink_say(work->binary->sink,
			 "warning: %s may lack lines and inlined functions, as %s was not found",
			 work->image->name, lookup.missing_part);
	row_id before = (row_id)profile->inlinings.count - 1;
	TRY(add_inlinings(profile, &lookup, before));
	vector_for_each(query, &lookup.queries) {
		if (!query->file)
			continue;
		row_id file;
		TRY(add_file(profile, &lookup, query->file, &file));
		if (query->is_entry) {
			profile->symbols.items[query->tag].file = file;
			profile->symbols.items[query->tag].line = query->line;
		} else {
			profile->frames.items[query->tag].inlining =
				query->inlined ? before + query->inlined : 0;
			profile->frames.items[query->tag].file = file;
			profile->frames.items[query->tag].line = query->line;
		}
	}
	work->image->lines = lookup.failure ? LINES_PENDING : LINES_STORED;
	return lookup.missing_part ? NULL
				   : symbolize_note_unread_lines(work->image, lookup.failure,
								 &profile->strings);
}

static struct error *collect_frames(struct improvement *work, bool *placeable)
{
	struct profile *profile = work->profile;
	*placeable = true;
	profile_for_each(frame, &profile->frames) {
		if (frame->image != profile_id_of(work->image, &profile->images))
			continue;
		*placeable &= !same_text(frame->section, WHOLE_MODULE_SECTION);
		TRY(vector_push(&work->frames, profile_id_of(frame, &profile->frames)));
	}
	return NULL;
}

static bool can_place_addresses(const struct image *image, const struct binary *binary)
{
	return binary->found && (!image->file_offsets || binary->segments.count) &&
	       (image->kind != IMAGE_KERNEL || binary->text_start);
}

struct error *profile_name_from_binary(struct profile *profile, struct image *image,
				       const struct binary *binary, bool needs_lines)
{
	struct improvement work DEINIT(improvement_deinit) = {
		profile, image, binary, &binary->symbols, .symbols = TABLE_OF(struct keyed_id)};
	bool placeable;
	TRY(collect_frames(&work, &placeable));
	if (!placeable || !can_place_addresses(image, binary))
		return NULL;
	if (symbolize_source(binary) > image->names)
		TRY(rename_frames(&work));
	return needs_lines && binary->has_lines ? add_lines(&work) : NULL;
}

struct error *profile_name_from_kernel_list(struct profile *profile, struct image *image,
					    const struct symtab *symbols)
{
	struct improvement work DEINIT(improvement_deinit) = {profile, image, .table = symbols,
							      .symbols = TABLE_OF(struct keyed_id)};
	TRY(collect_frames(&work, &(bool){0}));
	image->names = NAMES_KERNEL;
	vector_for_each(id, &work.frames)
		TRY(rename_frame(&work, &profile->frames.items[*id]));
	return NULL;
}
