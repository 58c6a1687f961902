#include "lib/symbols/kernel/kallsyms_cache.h"

#include "lib/base/build_id.h"
#include "lib/base/bus_guard.h"
#include "lib/base/machine.h"

#define CACHE_FORMAT "oplite 2"

/* This many cost about as much as copying all the functions. */
enum {
	MOST_EXCERPTS = 4096
};

/* The core kernel's entries follow, then the modules', and then all their names. */
struct list_header {
	uint32_t text_size, core_entries, module_entries;
};

struct cached_entry {
	uint32_t start; /* from _stext, or from the module's base */
	union {
		uint32_t end;
		uint32_t module; /* its place in the list */
	};
	uint32_t name;
	enum symbol_binding binding;
};

/* A module's functions lie at the same offsets wherever it is loaded. */
static struct path identity_of(const char *boot, const module_list *modules)
{
	uint64_t hash = 0;
	vector_for_each(module, modules) {
		hash = hash_bytes(hash, module->name, strlen(module->name));
		hash = hash_bytes(hash, module->build_id.text, strlen(module->build_id.text));
	}
	return path_format(CACHE_FORMAT " %s %llx", boot, (unsigned long long)hash);
}

/* One that is still loading has its init code listed too. */
static bool can_cache(const module_list *modules)
{
	vector_for_each(module, modules) {
		if (module->state != MODULE_LIVE || !module->base || !*module->build_id.text)
			return false;
	}
	return true;
}

/* A mapped cache, to be read under a bus_guard. */
struct cached_list {
	uint32_t text_size;
	struct {
		const struct cached_entry *items;
		size_t count;
	} core, modules;
	const char *names;
	size_t name_bytes;
};

static bool find_parts(const struct cached_file *file, struct cached_list *list)
{
	struct list_header header;
	if (file->size < sizeof(header))
		return false;
	memcpy(&header, file->bytes, sizeof(header));
	const struct cached_entry *entries = (const void *)(file->bytes + sizeof(header));
	uint64_t names_at =
		sizeof(header) +
		((uint64_t)header.core_entries + header.module_entries) * sizeof(*entries);
	if (names_at > file->size)
		return false;
	*list = (struct cached_list){header.text_size,
				     {entries, header.core_entries},
				     {entries + header.core_entries, header.module_entries},
				     file->bytes + names_at,
				     file->size - (size_t)names_at};
	return true;
}

/* NULL if the entry is damaged, or memory is short. */
static const char *copy_name(const struct cached_list *list, struct cached_entry entry,
			     struct pool *pool)
{
	if (entry.name >= list->name_bytes)
		return NULL;
	const char *name = list->names + entry.name;
	return pool_copy(pool, name, strnlen(name, list->name_bytes - entry.name));
}

static bool copy_core(const struct cached_list *list, size_t first, size_t end,
		      struct symtab *table)
{
	struct error *error CLEANUP(error_free) = vector_reserve(&table->entries, end - first);
	for (uint32_t last_start = 0; !error && first < end; first++) {
		struct cached_entry entry = list->core.items[first];
		const char *name = copy_name(list, entry, &table->names);
		if (!name || entry.start < last_start || entry.end < entry.start)
			return false;
		last_start = entry.start;
		table->entries.items[table->entries.count++] =
			(struct symtab_entry){entry.start, entry.end, name, entry.binding, false};
	}
	return !error;
}

static bool copy_modules(const struct cached_list *list, const module_list *modules,
			 struct kallsyms *kallsyms)
{
	struct error *error CLEANUP(error_free) = NULL;
	for (size_t i = 0; !error && i < modules->count; i++)
		error = vector_push(&kallsyms->modules, modules->items[i]);
	for (size_t i = 0; !error && i < list->modules.count; i++) {
		struct cached_entry entry = list->modules.items[i];
		if (entry.module >= modules->count)
			return false;
		const struct loaded_module *module = &modules->items[entry.module];
		struct module_symbol symbol = {pool_intern(&kallsyms->strings, module->name),
					       copy_name(list, entry, &kallsyms->strings),
					       module->base + entry.start, entry.binding};
		if (!symbol.module || !symbol.name)
			return false;
		error = vector_push(&kallsyms->module_symbols, symbol);
	}
	return !error;
}

static bool open_cache(const char *path, const char *boot, const module_list *modules,
		       struct kallsyms *kallsyms)
{
	struct bus_guard guard DEINIT(bus_guard_close) = bus_guard_open();
	struct cached_list list;
	if (!user_cache_load(path, identity_of(boot, modules).text, &kallsyms->cached) ||
	    !find_parts(&kallsyms->cached, &list))
		return false;
	kallsyms->text_end = kallsyms->text_start + list.text_size;
	return copy_modules(&list, modules, kallsyms) && !bus_guard_has_fired(&guard);
}

/* With no offset, all the functions. Otherwise all the names of the last that starts by there. */
static bool copy_excerpt(struct kallsyms *kallsyms, const uint64_t *offset)
{
	struct bus_guard guard DEINIT(bus_guard_close) = bus_guard_open();
	struct cached_list list;
	if (!find_parts(&kallsyms->cached, &list))
		return false;
	size_t end = offset ? vector_count_up_to(&list.core, start, *offset) : list.core.count;
	size_t first = offset ? end : 0;
	while (first && list.core.items[first - 1].start == list.core.items[end - 1].start)
		first--;
	return copy_core(&list, first, end, &kallsyms->core) && !bus_guard_has_fired(&guard);
}

static struct error *fetch(const char *path, struct kallsyms *kallsyms, const uint64_t *offset)
{
	if (!kallsyms->cached.bytes)
		return NULL;
	symtab_deinit(&kallsyms->core);
	if (!copy_excerpt(kallsyms, offset)) {
		kallsyms_deinit(kallsyms);
		return kallsyms_read(path, kallsyms);
	}
	if (!offset)
		cached_file_close(&kallsyms->cached);
	return NULL;
}

struct error *kallsyms_fetch_all(const char *path, struct kallsyms *kallsyms)
{
	return fetch(path, kallsyms, NULL);
}

struct error *kallsyms_fetch_at(const char *path, struct kallsyms *kallsyms, uint64_t offset)
{
	return fetch(path, kallsyms, kallsyms->excerpts++ < MOST_EXCERPTS ? &offset : NULL);
}

static void add_entry(struct text *bytes, struct text *names, struct cached_entry entry,
		      const char *name)
{
	entry.name = (uint32_t)names->length;
	text_add_bytes(bytes, (const char *)&entry, sizeof(entry));
	text_add_bytes(names, name, strlen(name) + 1);
}

void kallsyms_save(const char *cache, const char *boot, const module_list *modules,
		   const struct kallsyms *kallsyms)
{
	struct text bytes DEINIT(text_deinit) = {0}, names DEINIT(text_deinit) = {0};
	uint64_t text_size = kallsyms->text_end - kallsyms->text_start;
	if (!kallsyms->text_start || text_size > UINT32_MAX || !can_cache(modules))
		return;
	struct list_header header = {(uint32_t)text_size, (uint32_t)kallsyms->core.entries.count,
				     0};
	text_add_bytes(&bytes, (const char *)&header, sizeof(header));
	vector_for_each(entry, &kallsyms->core.entries) {
		struct cached_entry cached = {(uint32_t)entry->start, .end = (uint32_t)entry->end,
					      .binding = entry->binding};
		add_entry(&bytes, &names, cached, entry->name);
	}
	const struct loaded_module *module = NULL;
	vector_for_each(symbol, &kallsyms->module_symbols) {
		if (!module || strcmp(module->name, symbol->module) != 0)
			module = modules_find(modules, symbol->module);
		if (!module)
			continue;
		if (symbol->address - module->base > UINT32_MAX)
			return;
		struct cached_entry cached = {(uint32_t)(symbol->address - module->base),
					      .module = (uint32_t)(module - modules->items),
					      .binding = symbol->binding};
		add_entry(&bytes, &names, cached, symbol->name);
		header.module_entries++;
	}
	text_add_bytes(&bytes, text_string(&names), names.length);
	struct error *error CLEANUP(error_free) =
		error_first(text_check(&names), text_check(&bytes));
	if (error)
		return;
	memcpy(bytes.data, &header, sizeof(header));
	user_cache_save(cache, identity_of(boot, modules).text, bytes.data, bytes.length);
}

struct error *kallsyms_open_core(const char *path, const char *cache, const char *boot,
				 const module_list *modules, struct kallsyms *kallsyms)
{
	/*
	 * _stext is still read from /proc/kallsyms, so that kptr_restrict applies to a cached list
	 * too.
	 */
	kallsyms->text_start = kallsyms_find(path, "_stext");
	if (kallsyms->text_start && can_cache(modules) &&
	    open_cache(cache, boot, modules, kallsyms))
		return NULL;
	kallsyms_deinit(kallsyms);
	TRY(kallsyms_read(path, kallsyms));
	kallsyms_save(cache, boot, modules->count ? &kallsyms->modules : modules, kallsyms);
	return NULL;
}

/*
 * An out-of-tree module may have no file that we can find, and kallsyms forgets it once it unloads.
 */
static struct error *list_wanted_modules(module_list *modules)
{
	enum {
		TAINT_OUT_OF_TREE = 1 << 12
	};
	if (kernel_setting("tainted", 0) & TAINT_OUT_OF_TREE)
		TRY(modules_read(modules));
	vector_for_each(module, modules)
		module->build_id = module_read_build_id(module->name);
	return NULL;
}

struct error *kallsyms_open_running_core(struct kallsyms *kallsyms)
{
	char boot[64];
	read_line_of("/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
	int folder CLEANUP(close) = *boot ? user_cache_open_folder() : -1;
	if (folder < 0)
		return kallsyms_read(KALLSYMS_PATH, kallsyms);
	module_list modules DEINIT(modules_free) = {0};
	TRY(list_wanted_modules(&modules));
	struct build_id kernel = build_id_from_notes_file("/sys/kernel/notes");
	return kallsyms_open_core(
		KALLSYMS_PATH, path_format("%s/kallsyms", path_of_fd(folder).text).text,
		path_format("%s %.128s", boot, kernel.text).text, &modules, kallsyms);
}
