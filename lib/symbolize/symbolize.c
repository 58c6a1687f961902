#include "lib/symbolize/symbolize.h"

#include <inttypes.h>

#include "lib/symbolize/symbol_versions.h"
#include "lib/symbols/elf/demangle.h"

#define UNREAD_LINES "its source lines cannot be read: "

bool symbolize_request(const struct image *image, const char *release,
		       struct binary_request *request)
{
	*request = (struct binary_request){.path = image->path,
					   .build_id = image->build_id,
					   .module = image->module,
					   .release = release};
	switch (image->kind) {
	case IMAGE_FILE:
		request->kind = BINARY_PROGRAM;
		request->code_hash = image->code_hash;
		if (image->file_offsets)
			request->mapping = (struct file_mapping){image->map_start, image->map_size,
								 image->map_offset};
		return true;
	case IMAGE_VDSO:
		request->kind = BINARY_VDSO;
		return true;
	case IMAGE_KERNEL:
		request->kind = BINARY_KERNEL;
		return strcmp(image->name, HIDDEN_KERNEL_NAME) != 0;
	case IMAGE_MODULE:
		request->kind = BINARY_MODULE;
		return image->module != NULL;
	default:
		return false;
	}
}

/* A module is "nfs.ko" however its file is packed, also if only its debug file was found. */
static const char *short_name(const struct image *image, const char *path, struct pool *strings)
{
	const char *name = base_name(path);
	if (image->kind == IMAGE_KERNEL)
		return pool_intern(strings, strstr(path, "/.build-id/") ? "vmlinux" : name);
	const char *suffix = strstr(name, ".ko");
	return suffix ? pool_intern_bytes(strings, name, (size_t)(suffix - name) + strlen(".ko"))
		      : pool_format(strings, "%s.ko", image->module);
}

enum name_source symbolize_source(const struct binary *binary)
{
	static const enum name_source sources[] = {
		[BINARY_EXPORTS] = NAMES_EXPORTS,
		[BINARY_MINI_DEBUG] = NAMES_MINI_DEBUG,
		[BINARY_GO_TABLE] = NAMES_GO_TABLE,
		[BINARY_SYMBOL_TABLE] = NAMES_SYMBOL_TABLE,
	};
	return binary->found ? sources[binary->names] : NAMES_NONE;
}

struct error *symbolize_adopt_binary(struct image *image, const struct binary *binary,
				     struct pool *strings)
{
	if (image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE) {
		TRY_ALLOC(image->path = pool_intern(strings, binary->path));
		TRY_ALLOC(image->name = short_name(image, binary->path, strings));
	}
	image->base = binary->text_start;
	if (binary->code_hash)
		image->code_hash = binary->code_hash;
	image->names = symbolize_source(binary);
	image->lines = binary->has_lines ? LINES_PENDING : LINES_NONE;
	TRY_ALLOC(image->build_id = pool_intern(strings, binary->build_id.text));
	image->debug_file = binary->debug_path;
	image->problem = binary->problem;
	TRY(pool_adopt(strings, &image->debug_file));
	return pool_adopt(strings, &image->problem);
}

struct error *symbolize_note_unread_lines(struct image *image, const char *failure,
					  struct pool *strings)
{
	if (failure)
		TRY_ALLOC(image->problem = pool_format(strings, UNREAD_LINES "%s", failure));
	else if (symbolize_has_unread_lines(image))
		image->problem = NULL;
	return NULL;
}

bool symbolize_has_unread_lines(const struct image *image)
{
	return starts_with(or_empty(image->problem), UNREAD_LINES);
}

struct error *symbolize_make_symbol(const struct image *image, const struct symtab *table,
				    const char *section, const struct symtab_match *match,
				    struct pool *strings, struct symbol *symbol)
{
	*symbol = (struct symbol){.section = section,
				  .address = match->address - image->base,
				  .size = match->size,
				  .name = match->name,
				  .named = match->name != NULL};
	if (!match->name) {
		TRY_ALLOC(symbol->name = pool_format(strings, "%s%s%s+0x%" PRIx64, image->name,
						     section ? ":" : "", or_empty(section),
						     match->address));
		struct path end = match->size
					  ? path_format("0x%" PRIx64, match->address + match->size)
					  : (struct path){0};
		if (match->is_gap)
			TRY_ALLOC(symbol->name =
					  pool_format(strings, "%s..%s", symbol->name, end.text));
		return NULL;
	}
	struct text readable DEINIT(text_deinit) = {0}, aliases DEINIT(text_deinit) = {0};
	demangle(match->name, &readable);
	symtab_add_aliases(table, match, &aliases);
	TRY(text_check(&aliases));
	symbol->demangled = readable.data;
	symbol->aliases = aliases.data;
	TRY(pool_adopt(strings, &symbol->name));
	TRY(pool_adopt(strings, &symbol->demangled));
	TRY(pool_adopt(strings, &symbol->aliases));
	return image->kind == IMAGE_FILE ? symbol_hide_default_version(strings, symbol) : NULL;
}

static bool contains_any(const char *name, const char *const *parts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (strstr(name, parts[i]))
			return true;
	}
	return false;
}

/* Each cpuidle driver has its own, but all are named in one of these ways. */
bool symbolize_is_idle_function(const char *name)
{
	static const char *const marks[] = {"idle",  "safe_halt",          "native_halt",
					    "mwait", "hypercall_sched_op", "cstate_enter"};
	/* The scheduler's search for an idle CPU is work, and interrupts do it on idle CPUs too. */
	static const char *const searches[] = {"idle_cpu", "idle_core", "select_idle", "idlest",
					       "idle_balance"};
	return contains_any(name, marks, ARRAY_LENGTH(marks)) &&
	       !contains_any(name, searches, ARRAY_LENGTH(searches));
}

bool symbolize_is_interrupt_entry(const char *name)
{
	static const char *const on_x86[] = {"asm_sysvec_", "asm_exc_", "asm_common_interrupt",
					     "asm_spurious_interrupt"};
	for (size_t i = 0; i < ARRAY_LENGTH(on_x86); i++) {
		if (starts_with(name, on_x86[i]))
			return true;
	}
	return starts_with(name, "el1h_64_") && !ends_with(name, "_handler");
}
