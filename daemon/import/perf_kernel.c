#include "daemon/import/perf_kernel.h"

#define X86_64_KERNEL_MAP UINT64_C(0xffffffff80000000)

enum {
	ARM64_HEAD_SIZE = 0x10000
};

static bool is_at_least(const char *release, unsigned long major, unsigned long minor)
{
	char *rest;
	unsigned long found = strtoul(or_empty(release), &rest, 10);
	return found != major ? found > major
			      : *rest == '.' && strtoul(rest + 1, NULL, 10) >= minor;
}

/* perf gives one symbol's address, mostly _text's. 0 if _stext's does not follow from it. */
static uint64_t find_stext(const struct perf_header *header, const char *symbol, uint64_t address)
{
	if (!address || !strcmp(symbol, "_stext"))
		return address;
	if (strcmp(symbol, "_text") != 0)
		return 0;
	if (header->architecture ? !strcmp(header->architecture, "x86_64")
				 : address >= X86_64_KERNEL_MAP)
		return address;
	if (same_text(header->architecture, "aarch64") && is_at_least(header->release, 5, 11))
		return address + ARM64_HEAD_SIZE;
	return 0;
}

/* From "/lib/modules/.../foo-bar.ko.xz" or "[foo_bar]". */
static void name_module(struct loaded_module *module, const char *path)
{
	const char *name = *path == '[' ? path + 1 : base_name(path);
	snprintf(module->name, sizeof(module->name), "%.*s", (int)strcspn(name, ".]"), name);
	for (char *dash = module->name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

static struct error *add_module(const struct perf_header *header, const struct record *record,
				struct record_batch *records)
{
	const struct mapped_file *map = record->map;
	struct loaded_module *module = calloc(1, sizeof(*module));
	TRY_ALLOC(module);
	name_module(module, record->text);
	module->base = map->start;
	module->size = map->size;
	module->build_id =
		*map->build_id.text ? map->build_id : perf_header_build_id(header, record->text);
	struct record loaded = {.type = RECORD_MODULE_LOADED,
				.time = record->time,
				.module = {module, .from_scan = true}};
	TRY(record_batch_add(records, loaded, module->name));
	/* perf does not record where the sections are. */
	TRY(vector_push(&module->sections,
			(struct code_section){.start = map->start, .end = map->start + map->size}));
	TRY_ALLOC(module->sections.items[0].name = strdup(WHOLE_MODULE_SECTION));
	return NULL;
}

struct error *perf_kernel_add_map(struct perf_kernel *kernel, const struct perf_header *header,
				  const struct record *record, struct record_batch *records)
{
	const struct mapped_file *map = record->map;
	if (!starts_with(record->text, PERF_KERNEL_NAME)) {
		bool is_module = *record->text == '/' || *record->text == '[';
		return is_module && map->start ? add_module(header, record, records) : NULL;
	}
	kernel->text_start =
		find_stext(header, record->text + strlen(PERF_KERNEL_NAME), map->offset);
	kernel->text_end = kernel->text_start ? map->start + map->size : 0;
	kernel->build_id = map->build_id;
	return NULL;
}
