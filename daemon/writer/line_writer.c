#include "daemon/writer/line_writer.h"

#include "lib/symbols/dwarf/lines.h"
#include "lib/symbols/elf/demangle.h"
#include "lib/symbols/find/source_identity.h"
#include "lib/symbols/find/source_seal.h"

struct known_call {
	struct call_key {
		const char *name;
		uint64_t parent, file, line;
	} key;
	row_id id;
};

void line_writer_init(struct line_writer *writer, struct store *store, struct pool *strings,
		      bool is_offline)
{
	*writer = (struct line_writer){store, strings, is_offline, TABLE_OF(struct known_file),
				       TABLE_OF(struct known_call)};
}

void line_writer_deinit(struct line_writer *writer)
{
	table_deinit(&writer->source_files);
	table_deinit(&writer->jit_calls);
}

static struct error *witness_source(struct line_writer *writer, const struct binary *binary,
				    struct source_file *row)
{
	if (!source_paths_are_trusted(binary))
		return NULL;
	struct md5 seal = source_seal(row->path);
	struct md5 sum = row->md5 ? (struct md5){0} : source_md5_if_built(binary, row->path);
	if (*seal.text)
		TRY_ALLOC(row->seal = pool_intern(writer->strings, seal.text));
	if (*sum.text)
		TRY_ALLOC(row->md5 = pool_intern(writer->strings, sum.text));
	return NULL;
}

static struct error *store_file(struct line_writer *writer, struct named_image *image,
				const struct line_lookup *lookup, const char *path, row_id *id)
{
	struct source_file row = {.path = path};
	*id = 0;
	if (!path)
		return NULL;
	struct known_file *own = table_upsert(&image->source_files, &row, NULL);
	TRY_ALLOC(own);
	if (!own->id) {
		row.md5 = line_lookup_md5(lookup, path);
		/* An import did not see the code run, nor its sources as they were then. */
		if (!writer->is_offline)
			TRY(witness_source(writer, image->binary, &row));
		struct known_file *file = table_upsert(&writer->source_files, &row, NULL);
		TRY_ALLOC(file);
		if (!file->id)
			TRY(store_put(writer->store, &row, &file->id));
		own->id = file->id;
	}
	*id = own->id;
	return NULL;
}

/* ids.items[n] is the row of the inlined call at index n, so the first is 0. */
static struct error *store_inlined_calls(struct line_writer *writer, struct named_image *image,
					 const struct line_lookup *lookup, id_list *ids)
{
	TRY(vector_push(ids, 0));
	vector_for_each(call, &lookup->inlined) {
		struct text readable DEINIT(text_deinit) = {0};
		demangle(call->name, &readable);
		struct inlining row = {.parent = ids->items[call->parent],
				       .name = call->name,
				       .demangled = readable.data,
				       .line = call->line};
		row_id id = 0;
		TRY(store_file(writer, image, lookup, call->file, &row.file));
		TRY(store_put(writer->store, &row, &id));
		TRY(vector_push(ids, id));
	}
	return NULL;
}

static struct error *store_line(struct line_writer *writer, struct named_image *image,
				const struct line_lookup *lookup, const struct line_query *query,
				row_id inlining)
{
	struct store *store = writer->store;
	row_id file;
	TRY(store_file(writer, image, lookup, query->file, &file));
	if (query->is_entry) {
		struct stored_symbol *symbol = table_at(&image->stored_symbols, query->tag);
		symbol->row.file = file;
		symbol->row.line = query->line;
		return store_put(store, &symbol->row, &symbol->id);
	}
	struct stored_frame *frame = &image->new_frames.items[query->tag];
	frame->row.file = file;
	frame->row.line = query->line;
	frame->row.inlining = inlining;
	return store_put(store, &frame->row, &frame->id);
}

struct error *line_writer_add_lines(struct line_writer *writer, struct named_image *image)
{
	struct line_lookup lookup DEINIT(line_lookup_deinit) = {0};
	for (uint32_t i = 0; i < image->new_frames.count; i++) {
		const struct frame *frame = &image->new_frames.items[i].row;
		struct code_address at = {frame->section, image->row.base + frame->address};
		TRY(vector_push(&lookup.queries, (struct line_query){.at = at, .tag = i}));
	}
	for (uint32_t i = image->first_new_symbol; i < image->stored_symbols.count; i++) {
		const struct stored_symbol *symbol = table_at(&image->stored_symbols, i);
		TRY(vector_push(
			&lookup.queries,
			(struct line_query){.at = symbol->key, .is_entry = true, .tag = i}));
	}
	TRY(binary_find_lines(image->binary, &lookup, writer->strings));
	id_list inlinings CLEANUP_VECTOR = {0};
	TRY(store_inlined_calls(writer, image, &lookup, &inlinings));
	vector_for_each(query, &lookup.queries) {
		if (query->file || query->inlined)
			TRY(store_line(writer, image, &lookup, query,
				       inlinings.items[query->inlined]));
	}
	image->lacks_lines |= lookup.has_skipped_part || lookup.failure;
	if (lookup.missing_part && !lookup.has_skipped_part && !image->row.problem)
		TRY_ALLOC(
			image->row.problem = pool_format(
				writer->strings,
				"its inlined functions are unknown, as part of its debug data is missing: %s",
				lookup.missing_part));
	if (!image->row.problem && !lookup.has_skipped_part)
		TRY(symbolize_note_unread_lines(&image->row, lookup.failure, writer->strings));
	image->new_frames.count = 0;
	image->first_new_symbol = image->stored_symbols.count;
	return NULL;
}

struct error *line_writer_jit_file(struct line_writer *writer, const char *path, bool is_trusted,
				   row_id *id)
{
	*id = 0;
	if (!path)
		return NULL;
	/* The key has an empty seal in place of the real one, which takes a file to compute. */
	struct source_file row = {.path = path, .seal = is_trusted ? "" : NULL};
	struct known_file *file = table_upsert(&writer->source_files, &row, NULL);
	TRY_ALLOC(file);
	if (!file->id) {
		struct md5 seal = is_trusted ? source_seal(path) : (struct md5){0};
		row.seal = *seal.text ? seal.text : NULL;
		TRY(store_put(writer->store, &row, &file->id));
	}
	*id = file->id;
	return NULL;
}

struct error *line_writer_jit_call(struct line_writer *writer, const struct batch_call *call,
				   bool is_trusted, row_id *id)
{
	struct inlining row = {.parent = *id, .name = call->name, .line = call->place.line};
	TRY(line_writer_jit_file(writer, call->place.file, is_trusted, &row.file));
	struct call_key key = {row.name, row.parent, row.file, (uint64_t)row.line};
	struct known_call *known = table_upsert(&writer->jit_calls, &key, NULL);
	TRY_ALLOC(known);
	if (!known->id)
		TRY(store_put(writer->store, &row, &known->id));
	*id = known->id;
	return NULL;
}
