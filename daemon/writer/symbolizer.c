#include "daemon/writer/symbolizer.h"

#include "daemon/maps/offline.h"
#include "daemon/writer/line_writer.h"
#include "lib/cli/cli.h"
#include "lib/symbolize/symbolize.h"
#include "lib/symbols/dwarf/lines.h"
#include "lib/symbols/find/guess.h"
#include "lib/symbols/kernel/kallsyms_cache.h"

struct symbolizer {
	struct symbolizer_options options;
	struct pool strings;
	VECTOR(struct named_image *) images;
	struct named_image *outside_kernel;
	struct named_frame hidden_kernel_frame;
	struct kallsyms kallsyms;
	bool has_kallsyms;
	uint64_t text_start, text_end;
	struct kallsyms kernel; /* the core kernel's part of the first reading */
	struct line_writer lines;
};

struct error *symbolizer_create(const struct symbolizer_options *options,
				struct symbolizer **symbolizer)
{
	TRY_ALLOC(*symbolizer = malloc(sizeof(**symbolizer)));
	**symbolizer = (struct symbolizer){.options = *options};
	line_writer_init(&(*symbolizer)->lines, options->store, &(*symbolizer)->strings,
			 options->offline != NULL);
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
	kallsyms_deinit(&symbolizer->kernel);
	line_writer_deinit(&symbolizer->lines);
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
			    : kallsyms_open_running_core(&symbolizer->kallsyms));
	if (symbolizer->has_kallsyms) {
		symtab_deinit(&symbolizer->kallsyms.core);
		return NULL;
	}
	symbolizer->has_kallsyms = true;
	const struct offline *offline = symbolizer->options.offline;
	symbolizer->text_start = offline ? offline->text_start : symbolizer->kallsyms.text_start;
	symbolizer->text_end = offline ? offline->text_end : symbolizer->kallsyms.text_end;
	symbolizer->kernel = (struct kallsyms){.core = symbolizer->kallsyms.core,
					       .cached = symbolizer->kallsyms.cached};
	symbolizer->kallsyms.core = (struct symtab){0};
	symbolizer->kallsyms.cached = (struct cached_file){0};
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
	image->symbols = &symbolizer->kernel.core;
	if (symbolizer->options.offline && !symbolizer->kernel.core.entries.count &&
	    !symbolizer->kernel.cached.bytes)
		offline_describe_nameless_kernel(&symbolizer->options.kernel_build_id, row);
	TRY(open_binary(
		symbolizer, image,
		&(struct image_source){.build_id = symbolizer->options.kernel_build_id, .fd = -1}));
	if (image->binary)
		kallsyms_deinit(&symbolizer->kernel);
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
	if (address >= symbolizer->text_start && address < symbolizer->text_end) {
		struct frame frame = {.address = address - symbolizer->text_start};
		TRY(kallsyms_fetch_at(KALLSYMS_PATH, &symbolizer->kernel, frame.address));
		return add_frame(symbolizer, kernel, frame, named);
	}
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
	TRY(line_writer_jit_file(&symbolizer->lines, renamed->place.file, is_trusted, &frame.file));
	for (uint32_t i = 0; i < renamed->call_count; i++)
		TRY(line_writer_jit_call(&symbolizer->lines, &calls[renamed->first_call + i],
					 is_trusted, &frame.inlining));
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
	TRY(line_writer_jit_file(&symbolizer->lines, renamed->entry.file, is_trusted,
				 &symbol->row.file));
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

/* If not, they stay pending, for the reports to look up. */
static bool stores_lines(const struct symbolizer *symbolizer, const struct named_image *image)
{
	return image && image->id && image->row.lines == LINES_PENDING &&
	       !symbolizer->options.skip_lines && image->binary &&
	       binary_lines_suit_recorder(image->binary);
}

struct error *symbolizer_add_lines(struct symbolizer *symbolizer)
{
	vector_for_each(image, &symbolizer->images) {
		if (stores_lines(symbolizer, *image))
			TRY(line_writer_add_lines(&symbolizer->lines, *image));
	}
	return NULL;
}

struct error *symbolizer_close_image(struct symbolizer *symbolizer, uint32_t number)
{
	struct named_image *image = symbolizer->images.items[number - 1];
	if (stores_lines(symbolizer, image)) {
		TRY(line_writer_add_lines(&symbolizer->lines, image));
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
