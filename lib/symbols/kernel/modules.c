#include "lib/symbols/kernel/modules.h"

#include "lib/base/file.h"

static bool parse_module(char *line, struct loaded_module *module)
{
	enum {
		NAME,
		SIZE,
		USERS,
		DEPENDANTS,
		STATE,
		BASE,
		FIELDS
	};
	const char *fields[FIELDS];
	for (int i = 0; i < FIELDS; i++) {
		fields[i] = strsep(&line, " ");
		if (!fields[i])
			return false;
	}
	*module = (struct loaded_module){
		.base = strtoull(fields[BASE], NULL, 16),
		.size = strtoull(fields[SIZE], NULL, 10),
		.state = !strcmp(fields[STATE], "Live")      ? MODULE_LIVE
			 : !strcmp(fields[STATE], "Loading") ? MODULE_LOADING
							     : MODULE_UNLOADING,
	};
	snprintf(module->name, sizeof(module->name), "%s", fields[NAME]);
	return true;
}

struct error *modules_read(module_list *modules)
{
	struct text content DEINIT(text_deinit) = {0};
	if (access("/proc/modules", R_OK))
		return NULL;
	TRY(read_file("/proc/modules", &content));
	for (char *rest = content.data, *line; (line = strsep(&rest, "\n"));) {
		struct loaded_module module;
		if (parse_module(line, &module))
			TRY(vector_push(modules, module));
	}
	return NULL;
}

void module_deinit(struct loaded_module *module)
{
	vector_for_each(section, &module->sections)
		free(section->name);
	vector_free(&module->sections);
}

void modules_free(module_list *modules)
{
	vector_for_each(module, modules)
		module_deinit(module);
	vector_free(modules);
}

struct loaded_module *modules_find(const module_list *modules, const char *name)
{
	vector_for_each(module, modules) {
		if (!strcmp(module->name, name))
			return module;
	}
	return NULL;
}

struct build_id module_read_build_id(const char *name)
{
	return build_id_from_notes_file(
		path_format("/sys/module/%s/notes/.note.gnu.build-id", name).text);
}

static struct error *add_section(struct loaded_module *module, const char *name, uint64_t start,
				 uint64_t end)
{
	TRY(vector_reserve(&module->sections, module->sections.count + 1));
	struct code_section section = {strdup(name), start, end, starts_with(name, ".init")};
	TRY_ALLOC(section.name);
	module->sections.items[module->sections.count++] = section;
	return NULL;
}

struct error *module_copy(const struct loaded_module *module, struct loaded_module *copy)
{
	*copy = *module;
	memset(&copy->sections, 0, sizeof(copy->sections));
	vector_for_each(section, &module->sections)
		TRY(add_section(copy, section->name, section->start, section->end));
	return NULL;
}

static bool holds_code(const char *section)
{
	return strstr(section, ".text") || starts_with(section, ".altinstr_") ||
	       !strcmp(section, ".fixup") || ends_with(section, ".plt");
}

static int compare_sections(const void *left, const void *right)
{
	const struct code_section *a = left, *b = right;
	return COMPARE(a->start, b->start);
}

/* The data sections were needed only to bound the code sections. */
static void keep_code(struct loaded_module *module)
{
	vector_sort(&module->sections, compare_sections);
	size_t kept = 0, count = module->sections.count;
	struct code_section *sections = module->sections.items;
	for (size_t i = 0; i < count; i++) {
		if (i + 1 < count && sections[i + 1].start < sections[i].end)
			sections[i].end = sections[i + 1].start;
		if (holds_code(sections[i].name))
			sections[kept++] = sections[i];
		else
			free(sections[i].name);
	}
	module->sections.count = kept;
}

/*
 * While a module loads, its size in /proc/modules (module_total_size) includes init code that lies
 * elsewhere.
 */
static struct error *add_whole_module(struct loaded_module *module)
{
	long long size =
		read_number_or(path_format("/sys/module/%s/coresize", module->name).text, 0);
	return size > 0 ? add_section(module, WHOLE_MODULE_SECTION, module->base,
				      module->base + (uint64_t)size)
			: NULL;
}

struct error *module_read_layout(struct loaded_module *module)
{
	module->build_id = module_read_build_id(module->name);
	struct path path = path_format("/sys/module/%s/sections", module->name);
	DIR *folder CLEANUP(closedir) = module->base ? opendir(path.text) : NULL;
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		char text[32];
		if (entry->d_type == DT_DIR)
			continue;
		if (read_small_file(path_format("%s/%s", path.text, entry->d_name).text, text,
				    sizeof(text)) < 0) {
			bool forbidden = errno == EACCES;
			module_deinit(module);
			return forbidden ? add_whole_module(module) : NULL;
		}
		uint64_t start = strtoull(text, NULL, 16);
		if (start)
			TRY(add_section(module, entry->d_name, start, start + module->size));
	}
	keep_code(module);
	return NULL;
}
