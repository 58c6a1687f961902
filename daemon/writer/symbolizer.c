#include "daemon/writer/symbolizer.h"

#include "daemon/maps/offline.h"
#include "lib/cli/cli.h"
#include "lib/symbolize/symbolize.h"
#include "lib/symbols/dwarf/lines.h"
#include "lib/symbols/elf/demangle.h"
#include "lib/symbols/find/guess.h"
#include "lib/symbols/find/source_identity.h"
#include "lib/symbols/find/source_seal.h"
#include "lib/symbols/kernel/kallsyms_cache.h"

struct stored_symbol {
	struct code_address key;
	row_id id;
	struct symbol row;
};

struct stored_frame {
	row_id id;
	struct frame row;
};

struct named_image {
	struct image row;
	row_id id;
	struct binary *binary;
	struct symtab from_kallsyms; /* for a module with no file */
	const struct symtab *symbols;
	struct table stored_symbols;
	struct table source_files; /* by path alone, so that each is read once */
	/* Those that have yet to be given their lines. */
	VECTOR(struct stored_frame) new_frames;
	uint32_t first_new_symbol;
	bool is_unverified;
	bool lacks_lines; /* or inlined calls, which a report may yet find */
};

struct known_file {
	struct source_file key;
	row_id id;
};

struct known_call {
	struct call_key {
		const char *name;
		uint64_t parent, file, line;
	} key;
	row_id id;
};

struct symbolizer {
	struct symbolizer_options options;
	struct pool strings;
	VECTOR(struct named_image *) images;
	struct named_image *outside_kernel;
	struct named_frame hidden_kernel_frame;
	struct kallsyms kallsyms;
	bool has_kallsyms;
	uint64_t text_start, text_end;
	struct symtab core_symbols;
	struct table source_files, jit_calls;
};

struct error *symbolizer_create(const struct symbolizer_options *options,
				struct symbolizer **symbolizer)
{
	TRY_ALLOC(*symbolizer = malloc(sizeof(**symbolizer)));
	**symbolizer = (struct symbolizer){.options = *options,
					   .source_files = TABLE_OF(struct known_file),
					   .jit_calls = TABLE_OF(struct known_call)};
	return NULL;
}

static void free_image(struct named_image *image)
{
	if (!image)
		return;
	binary_close(image->binary);
	symtab_deinit(&image->from_kallsyms);
	table_deinit(&image->stored_symbols);
	table_deinit(&image->source_files);
	vector_free(&image->new_frames);
	free(image);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	vector_for_each(image, &symbolizer->images)
		free_image(*image);
	vector_free(&symbolizer->images);
	free_image(symbolizer->outside_kernel);
	kallsyms_deinit(&symbolizer->kallsyms);
	symtab_deinit(&symbolizer->core_symbols);
	table_deinit(&symbolizer->source_files);
	table_deinit(&symbolizer->jit_calls);
	pool_deinit(&symbolizer->strings);
	free(symbolizer);
}

/* Its frames come with their functions' names, in place of a section. */
static bool names_itself(enum image_kind kind)
{
	return kind == IMAGE_GENERATED || kind == IMAGE_JIT;
}

static struct error *new_image(const struct symbolizer *symbolizer,
			       const struct image_source *source, struct named_image **result)
{
	struct named_image *image = *result = calloc(1, sizeof(*image));
	TRY_ALLOC(image);
	image->stored_symbols = TABLE_OF(struct stored_symbol);
	image->source_files = TABLE_OF(struct known_file);
	image->row = (struct image){
		.run = symbolizer->options.run,
		.kind = source->kind,
		.mode = source->mode,
		.name = source->kind == IMAGE_FILE ? base_name(source->path) : source->path,
		.path = source->path,
		.module = source->kind == IMAGE_MODULE ? source->path : NULL,
		.names = names_itself(source->kind) ? NAMES_KERNEL : NAMES_NONE,
		.problem = source->problem,
	};
	return NULL;
}

static struct error *open_binary(struct symbolizer *symbolizer, struct named_image *image,
				 struct image_source *source)
{
	if (*source->build_id.text)
		image->row.build_id = source->build_id.text;
	TRY(pool_adopt(&symbolizer->strings, &image->row.build_id));
	struct binary_request request;
	if (!symbolize_request(&image->row, symbolizer->options.kernel_release, &request))
		return NULL;
	request.stamp = source->stamp;
	if (image->row.kind == IMAGE_FILE) {
		request.code_hash = image->row.code_hash = source->code_hash;
		/* With no hash of the code that ran, only its mapping can check a file. */
		request.mapping = source->code_hash ? (struct file_mapping){0} : source->mapping;
	}
	image->is_unverified = source->is_unverified;
	request.is_guarded = !symbolizer->options.offline;
	TRY(binary_open(symbolizer->options.finder, &request, take_fd(&source->fd),
			&image->binary));
	bool usable = image->row.kind == IMAGE_KERNEL   ? image->binary->text_start != 0
		      : image->row.kind == IMAGE_MODULE ? image->binary->found
							: image->binary->segments.count != 0;
	if (usable) {
		image->symbols = &image->binary->symbols;
		return symbolize_adopt_binary(&image->row, image->binary, &symbolizer->strings);
	}
	if (image->binary->problem && !image->row.problem)
		TRY_ALLOC(image->row.problem =
				  pool_intern(&symbolizer->strings, image->binary->problem));
	binary_close(TAKE(image->binary));
	image->row.file_offsets = image->row.mode == MODE_USER && !image->id;
	if (image->row.file_offsets) {
		/* A high address is ASLR's, and would only keep like images of two runs apart. */
		image->row.map_start =
			source->mapping.start > UINT32_MAX ? 0 : source->mapping.start;
		image->row.map_size = source->mapping.size;
		image->row.map_offset = source->mapping.offset;
	}
	return NULL;
}

/* The core kernel's part is kept from the first reading, as images point into it. */
static struct error *read_kallsyms(struct symbolizer *symbolizer, bool needs_modules)
{
	const char *path = symbolizer->options.kallsyms_path;
	kallsyms_deinit(&symbolizer->kallsyms);
	struct kallsyms *ahead = needs_modules ? NULL : symbolizer->options.read_ahead;
	if (ahead && ahead->text_start) {
		symbolizer->kallsyms = *ahead;
		*ahead = (struct kallsyms){0};
	} else
		TRY(needs_modules || strcmp(path, KALLSYMS_PATH) != 0
			    ? kallsyms_read(path, &symbolizer->kallsyms)
			    : kallsyms_read_running_core(&symbolizer->kallsyms));
	if (symbolizer->has_kallsyms) {
		symtab_deinit(&symbolizer->kallsyms.core);
		return NULL;
	}
	symbolizer->has_kallsyms = true;
	const struct offline *offline = symbolizer->options.offline;
	symbolizer->text_start = offline ? offline->text_start : symbolizer->kallsyms.text_start;
	symbolizer->text_end = offline ? offline->text_end : symbolizer->kallsyms.text_end;
	symbolizer->core_symbols = symbolizer->kallsyms.core;
	symbolizer->kallsyms.core = (struct symtab){0};
	return NULL;
}

static struct error *open_kernel(struct symbolizer *symbolizer, struct named_image *image)
{
	if (!symbolizer->has_kallsyms)
		TRY(read_kallsyms(symbolizer, false));
	struct image *row = &image->row;
	if (!symbolizer->text_start) {
		row->name = HIDDEN_KERNEL_NAME;
		row->path = "/" HIDDEN_KERNEL_NAME;
		TRY_ALLOC(row->problem = pool_format(
				  &symbolizer->strings,
				  "kernel addresses were hidden from the recorder; %s",
				  symbolizer->options.offline ? "run perf with sudo"
							      : kallsyms_hidden_remedy()));
		return NULL;
	}
	row->name = base_name(KALLSYMS_PATH);
	row->path = KALLSYMS_PATH;
	row->names = NAMES_KERNEL;
	image->symbols = &symbolizer->core_symbols;
	if (symbolizer->options.offline && !symbolizer->core_symbols.entries.count)
		offline_describe_nameless_kernel(&symbolizer->options.kernel_build_id, row);
	TRY(open_binary(
		symbolizer, image,
		&(struct image_source){.build_id = symbolizer->options.kernel_build_id, .fd = -1}));
	if (image->binary)
		symtab_deinit(&symbolizer->core_symbols);
	return NULL;
}

static struct error *open_module(struct symbolizer *symbolizer, struct named_image *image,
				 struct image_source *source)
{
	struct loaded_module *module = &source->module;
	if (image->symbols)
		return NULL;
	TRY(open_binary(symbolizer, image, source));
	bool has_sections = !module->sections.count ||
			    strcmp(module->sections.items[0].name, WHOLE_MODULE_SECTION) != 0;
	if (image->binary && has_sections)
		return NULL;

	binary_close(TAKE(image->binary));
	image->symbols = NULL;
	image->row.names = NAMES_NONE;
	image->row.lines = LINES_NONE;
	if (!kallsyms_has_module(&symbolizer->kallsyms, module))
		TRY(read_kallsyms(symbolizer, true));
	if (symbolizer->options.offline &&
	    (strcmp(symbolizer->options.kallsyms_path, KALLSYMS_PATH) != 0 ||
	     !offline_move_module(&symbolizer->kallsyms.modules, module)))
		return NULL;
	if (!kallsyms_has_module(&symbolizer->kallsyms, module))
		return NULL;
	image->symbols = &image->from_kallsyms;
	image->row.names = NAMES_KERNEL;
	return kallsyms_module_symbols(&symbolizer->kallsyms, module, &image->from_kallsyms);
}

struct error *symbolizer_open_image(struct symbolizer *symbolizer, struct image_source *source)
{
	TRY(vector_extend_to(&symbolizer->images, source->number));
	struct named_image **slot = &symbolizer->images.items[source->number - 1];
	/* A module is announced again each time that it loads, and a file when it is mapped again.
	 */
	if (!*slot)
		TRY(new_image(symbolizer, source, slot));
	struct named_image *image = *slot;
	if (source->kind == IMAGE_KERNEL)
		TRY(open_kernel(symbolizer, image));
	else if (source->kind == IMAGE_MODULE)
		TRY(open_module(symbolizer, image, source));
	else if (!image->row.file_offsets)
		TRY(open_binary(symbolizer, image, source));
	return image->id ? store_put(symbolizer->options.store, &image->row, &image->id) : NULL;
}

static struct error *add_symbol(struct symbolizer *symbolizer, struct named_image *image,
				struct frame *frame, struct named_frame *named)
{
	struct code_address at = {frame->section, image->row.base + frame->address};
	struct symtab_match match = {.name = frame->section};
	if (names_itself(image->row.kind))
		frame->section = NULL;
	else if (!image->symbols || !symtab_find(image->symbols, at, &match))
		return NULL;
	at.address = match.address;
	struct stored_symbol *symbol = table_upsert(&image->stored_symbols, &at, NULL);
	TRY_ALLOC(symbol);
	if (!symbol->id) {
		TRY(symbolize_make_symbol(&image->row, image->symbols, frame->section, &match,
					  &symbolizer->strings, &symbol->row));
		symbol->row.image = image->id;
		TRY(store_put(symbolizer->options.store, &symbol->row, &symbol->id));
	}
	frame->symbol = symbol->id;
	named->symbol = table_index(&image->stored_symbols, symbol) + 1;
	named->enters_interrupt =
		image->row.kind == IMAGE_KERNEL && symbolize_is_interrupt_entry(symbol->row.name);
	frame->idle = image->row.mode == MODE_KERNEL && image->row.kind != IMAGE_GENERATED &&
		      symbolize_is_idle_function(symbol->row.name);
	return NULL;
}

static struct error *store_image_once(struct symbolizer *symbolizer, struct named_image *image)
{
	if (image->id)
		return NULL;
	/* Said now, while the user can still start again with the right file or privilege. */
	if (image->row.problem &&
	    (image->row.kind == IMAGE_KERNEL || image->row.kind == IMAGE_MODULE))
		cli_say("warning: %s", image->row.problem);
	if (image->is_unverified) {
		struct message text = guess_describe_unverified(image->row.path);
		cli_say("warning: %s", text.text);
		TRY(store_put(symbolizer->options.store,
			      (&(struct note){symbolizer->options.run, text.text, true}),
			      &(row_id){0}));
	}
	return store_put(symbolizer->options.store, &image->row, &image->id);
}

static struct error *add_frame(struct symbolizer *symbolizer, struct named_image *image,
			       struct frame frame, struct named_frame *named)
{
	TRY(store_image_once(symbolizer, image));
	frame.image = image->id;
	named->is_kernel = image->row.mode == MODE_KERNEL;
	TRY(add_symbol(symbolizer, image, &frame, named));
	TRY(store_put(symbolizer->options.store, &frame, &named->id));
	if (image->row.lines != LINES_PENDING || symbolizer->options.skip_lines)
		return NULL;
	return vector_push(&image->new_frames, (struct stored_frame){named->id, frame});
}

static struct error *add_kernel_frame(struct symbolizer *symbolizer, struct named_image *kernel,
				      uint64_t address, struct named_frame *named)
{
	/* One frame for all: addresses that the kernel hides are not for a file either. */
	if (!symbolizer->text_start) {
		if (!symbolizer->hidden_kernel_frame.id)
			TRY(add_frame(symbolizer, kernel, (struct frame){.idle = true},
				      &symbolizer->hidden_kernel_frame));
		*named = symbolizer->hidden_kernel_frame;
		return NULL;
	}
	if (address >= symbolizer->text_start && address < symbolizer->text_end)
		return add_frame(symbolizer, kernel,
				 (struct frame){.address = address - symbolizer->text_start},
				 named);
	static const struct image_source outside = {
		.kind = IMAGE_UNKNOWN,
		.mode = MODE_KERNEL,
		.path = "[unknown kernel code]",
		.problem =
			"these addresses were in neither the kernel nor a known module or BPF program; "
			"only root can see modules' init code and BPF programs that were loaded earlier",
	};
	if (!symbolizer->outside_kernel)
		TRY(new_image(symbolizer, &outside, &symbolizer->outside_kernel));
	return add_frame(symbolizer, symbolizer->outside_kernel, (struct frame){.address = address},
			 named);
}

struct error *symbolizer_add_frame(struct symbolizer *symbolizer, const struct batch_frame *raw,
				   struct named_frame *named)
{
	struct named_image *image = symbolizer->images.items[raw->image - 1];
	struct frame frame = {.section = raw->section, .address = raw->address};
	named->symbol = 0;
	if (image->row.kind == IMAGE_KERNEL)
		return add_kernel_frame(symbolizer, image, raw->address, named);
	bool has_file = image->row.kind == IMAGE_FILE || image->row.kind == IMAGE_VDSO;
	if (!has_file || image->row.file_offsets ||
	    (image->binary &&
	     binary_offset_to_address(image->binary, raw->address, &frame.address)))
		return add_frame(symbolizer, image, frame, named);
	/* Code in a part of the file that no segment loads has no address, and so no name. */
	TRY(store_image_once(symbolizer, image));
	frame.image = image->id;
	frame.section = "(file offset)";
	return store_put(symbolizer->options.store, &frame, &named->id);
}

static struct error *store_jit_file(struct symbolizer *symbolizer, const char *path,
				    bool is_trusted, row_id *id)
{
	*id = 0;
	if (!path)
		return NULL;
	/* The key has an empty seal in place of the real one, which takes a file to compute. */
	struct source_file row = {.path = path, .seal = is_trusted ? "" : NULL};
	struct known_file *file = table_upsert(&symbolizer->source_files, &row, NULL);
	TRY_ALLOC(file);
	if (!file->id) {
		struct md5 seal = is_trusted ? source_seal(path) : (struct md5){0};
		row.seal = *seal.text ? seal.text : NULL;
		TRY(store_put(symbolizer->options.store, &row, &file->id));
	}
	*id = file->id;
	return NULL;
}

/* Replaces *id, which is that of its parent. */
static struct error *store_jit_call(struct symbolizer *symbolizer, const struct batch_call *call,
				    bool is_trusted, row_id *id)
{
	struct inlining row = {.parent = *id, .name = call->name, .line = call->place.line};
	TRY(store_jit_file(symbolizer, call->place.file, is_trusted, &row.file));
	struct call_key key = {row.name, row.parent, row.file, (uint64_t)row.line};
	struct known_call *known = table_upsert(&symbolizer->jit_calls, &key, NULL);
	TRY_ALLOC(known);
	if (!known->id)
		TRY(store_put(symbolizer->options.store, &row, &known->id));
	*id = known->id;
	return NULL;
}

struct error *symbolizer_rename_frame(struct symbolizer *symbolizer,
				      const struct renamed_frame *renamed,
				      const struct batch_call *calls, struct named_frame *named)
{
	if (symbolizer->options.skip_lines || !(renamed->place.file || renamed->entry.file))
		return symbolizer_add_frame(symbolizer, &renamed->frame, named);
	struct store *store = symbolizer->options.store;
	struct named_image *image = symbolizer->images.items[renamed->frame.image - 1];
	bool is_trusted = renamed->has_trusted_paths;
	struct frame frame = {.section = renamed->frame.section,
			      .address = renamed->frame.address,
			      .line = renamed->place.line};
	TRY(store_jit_file(symbolizer, renamed->place.file, is_trusted, &frame.file));
	for (uint32_t i = 0; i < renamed->call_count; i++)
		TRY(store_jit_call(symbolizer, &calls[renamed->first_call + i], is_trusted,
				   &frame.inlining));
	if (image->row.lines != LINES_STORED) {
		image->row.lines = LINES_STORED;
		TRY(store_put(store, &image->row, &image->id));
	}
	TRY(add_frame(symbolizer, image, frame, named));
	struct stored_symbol *symbol = table_at(&image->stored_symbols, named->symbol - 1);
	/* Code that is entered in the middle of a loop (OSR) starts at a later line. */
	if (!renamed->entry.file || (symbol->row.file && symbol->row.line <= renamed->entry.line))
		return NULL;
	symbol->row.line = renamed->entry.line;
	TRY(store_jit_file(symbolizer, renamed->entry.file, is_trusted, &symbol->row.file));
	return store_put(store, &symbol->row, &symbol->id);
}

const struct symbol *symbolizer_symbol(const struct symbolizer *symbolizer, uint32_t image,
				       const struct named_frame *named)
{
	if (!named->symbol)
		return NULL;
	const struct stored_symbol *symbol =
		table_at(&symbolizer->images.items[image - 1]->stored_symbols, named->symbol - 1);
	return &symbol->row;
}

static struct error *witness_source(struct symbolizer *symbolizer, const struct binary *binary,
				    struct source_file *row)
{
	if (!source_paths_are_trusted(binary))
		return NULL;
	struct md5 seal = source_seal(row->path);
	struct md5 sum = row->md5 ? (struct md5){0} : source_md5_if_built(binary, row->path);
	if (*seal.text)
		TRY_ALLOC(row->seal = pool_intern(&symbolizer->strings, seal.text));
	if (*sum.text)
		TRY_ALLOC(row->md5 = pool_intern(&symbolizer->strings, sum.text));
	return NULL;
}

static struct error *store_file(struct symbolizer *symbolizer, struct named_image *image,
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
		if (!symbolizer->options.offline)
			TRY(witness_source(symbolizer, image->binary, &row));
		struct known_file *file = table_upsert(&symbolizer->source_files, &row, NULL);
		TRY_ALLOC(file);
		if (!file->id)
			TRY(store_put(symbolizer->options.store, &row, &file->id));
		own->id = file->id;
	}
	*id = own->id;
	return NULL;
}

/* ids.items[n] is the row of the inlined call at index n, so the first is 0. */
static struct error *store_inlined_calls(struct symbolizer *symbolizer, struct named_image *image,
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
		TRY(store_file(symbolizer, image, lookup, call->file, &row.file));
		TRY(store_put(symbolizer->options.store, &row, &id));
		TRY(vector_push(ids, id));
	}
	return NULL;
}

static struct error *store_line(struct symbolizer *symbolizer, struct named_image *image,
				const struct line_lookup *lookup, const struct line_query *query,
				row_id inlining)
{
	struct store *store = symbolizer->options.store;
	row_id file;
	TRY(store_file(symbolizer, image, lookup, query->file, &file));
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

/* If not, they stay pending, for the reports to look up. */
static bool stores_lines(const struct symbolizer *symbolizer, const struct named_image *image)
{
	return image && image->id && image->row.lines == LINES_PENDING &&
	       !symbolizer->options.skip_lines && image->binary &&
	       binary_lines_suit_recorder(image->binary);
}

static struct error *add_lines(struct symbolizer *symbolizer, struct named_image *image)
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
	TRY(binary_find_lines(image->binary, &lookup, &symbolizer->strings));
	id_list inlinings CLEANUP_VECTOR = {0};
	TRY(store_inlined_calls(symbolizer, image, &lookup, &inlinings));
	vector_for_each(query, &lookup.queries) {
		if (query->file || query->inlined)
			TRY(store_line(symbolizer, image, &lookup, query,
				       inlinings.items[query->inlined]));
	}
	image->lacks_lines |= lookup.has_skipped_part || lookup.failure;
	if (lookup.missing_part && !lookup.has_skipped_part && !image->row.problem)
		TRY_ALLOC(
			image->row.problem = pool_format(
				&symbolizer->strings,
				"its inlined functions are unknown, as part of its debug data is missing: %s",
				lookup.missing_part));
	if (!image->row.problem && !lookup.has_skipped_part)
		TRY(symbolize_note_unread_lines(&image->row, lookup.failure, &symbolizer->strings));
	image->new_frames.count = 0;
	image->first_new_symbol = image->stored_symbols.count;
	return NULL;
}

struct error *symbolizer_add_lines(struct symbolizer *symbolizer)
{
	vector_for_each(image, &symbolizer->images) {
		if (stores_lines(symbolizer, *image))
			TRY(add_lines(symbolizer, *image));
	}
	return NULL;
}

struct error *symbolizer_close_image(struct symbolizer *symbolizer, uint32_t number)
{
	struct named_image *image = symbolizer->images.items[number - 1];
	if (stores_lines(symbolizer, image)) {
		TRY(add_lines(symbolizer, image));
		image->row.lines = image->lacks_lines ? LINES_PENDING : LINES_STORED;
		TRY(store_put(symbolizer->options.store, &image->row, &image->id));
	}
	if (image) {
		binary_close(TAKE(image->binary));
		image->symbols = NULL;
	}
	return NULL;
}

struct error *symbolizer_close_all(struct symbolizer *symbolizer)
{
	for (uint32_t number = 1; number <= symbolizer->images.count; number++)
		TRY(symbolizer_close_image(symbolizer, number));
	return NULL;
}
