#include "lib/symbols/dwarf/debug_units.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>

/* ELF headers come first, so discarded code shorter than this overlaps nothing. */
enum {
	LOWEST_CODE_ADDRESS = 0x200
};

const struct elf_file *debug_units_file(const struct binary *binary)
{
	const struct elf_file *file =
		binary->debug && binary->debug->has_dwarf ? binary->debug : binary->main;
	return file && file->has_dwarf && !elf_file_has_changed(file) ? file : NULL;
}

static int no_other_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			       const char *file, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc,
		(void)found;
	return -1;
}

void debug_units_note_failure(struct debug_units *units)
{
	if (!units->failure)
		units->failure = error_new("libdw says: %s", dwarf_errmsg(-1));
}

/* A symbol's address, less its offset in its section, is the start of that section. */
static struct error *find_section_starts(struct debug_units *units, Dwfl_Module *module,
					 Dwarf_Addr bias)
{
	size_t sections = 0;
	elf_getshdrnum(dwarf_getelf(units->dwarf), &sections);
	TRY(vector_extend_to(&units->section_starts, sections));
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		if (dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL) &&
		    section < sections && GELF_ST_TYPE(symbol.st_info) != STT_FILE)
			units->section_starts.items[section] = address - symbol.st_value - bias;
	}
	return NULL;
}

/* Before elfutils 0.189, libdwfl takes only a descriptor. It maps that, so it is given a copy. */
static struct error *open_for_libdwfl(const struct elf_file *file, int *fd)
{
	struct debug_sections sections DEINIT(debug_sections_close) = {0};
	TRY(debug_sections_open(file, true, &sections));
	if (!sections.image && !elf_file_is_worth_mapping(file))
		return elf_file_copy(file, fd);
	*fd = sections.image ? memfd_create("unpacked", MFD_CLOEXEC)
			     : fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? error_os(errno, "cannot open it again")
		       : write_fully(*fd, sections.image, sections.size);
}

/* A module's DWARF is full of relocations. libdwfl lays its sections out and applies them. */
static struct error *open_relocated(struct debug_units *units, const struct elf_file *file)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = no_other_debug_file,
						 .section_address = dwfl_offline_section_address};
	int fd CLEANUP(close) = -1;
	TRY(open_for_libdwfl(file, &fd));
	TRY_ALLOC(units->relocated = dwfl_begin(&callbacks));
	Dwfl_Module *module = dwfl_report_offline(units->relocated, "module", file->path, fd);
	Dwarf_Addr bias = 0;
	if (module) {
		take_fd(&fd);
		dwfl_report_end(units->relocated, NULL, NULL);
		units->dwarf = dwfl_module_getdwarf(module, &bias);
	}
	return units->dwarf ? find_section_starts(units, module, bias)
			    : error_new("libdw says: %s", dwfl_errmsg(-1));
}

/* Each skeleton unit has a table of addresses, so most files need no closer look. */
static bool has_split_units(const struct debug_units *units)
{
	if (!elf_find_section(units->sections.elf, ".debug_addr", &(struct elf_section){0}))
		return false;
	uint8_t type;
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(units->dwarf, at, &at, NULL, &type, NULL, NULL);) {
		if (type == DW_UT_skeleton)
			return true;
	}
	return false;
}

static struct error *open_linked(struct debug_units *units, const struct elf_file *file)
{
	TRY(debug_sections_open(file, units->needs_locations, &units->sections));
	units->dwarf = dwarf_begin_elf(units->sections.elf, DWARF_C_READ, NULL);
	/*
	 * libdw looks for .dwo and .dwp files beside the file, and an image in memory has no path.
	 */
	if (units->dwarf && units->sections.image && !file->skips_split_units &&
	    has_split_units(units)) {
		struct debug_sections in_place = {0};
		error_free(debug_sections_open_in_place(file, &in_place));
		if (in_place.elf) {
			dwarf_end(units->dwarf);
			debug_sections_close(&units->sections);
			units->sections = in_place;
			units->dwarf = dwarf_begin_elf(in_place.elf, DWARF_C_READ, NULL);
		}
	}
	if (!units->dwarf)
		debug_units_note_failure(units);
	return NULL;
}

/* By build id, or else by name. A file of another build is taken too, so that it can be named. */
static void find_shared_file(struct debug_units *units, const struct elf_file *file)
{
	const char *name;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(units->dwarf, &name, &bytes);
	if (size <= 0)
		return;
	struct build_id id = build_id_from_bytes(bytes, (size_t)size);
	error_free(elf_file_open(debug_path_of_build(id.text).text, &units->shared_file));
	struct path folder = path_parent(elf_file_real_path(file).text);
	if (!units->shared_file)
		error_free(elf_file_open(
			*name == '/' ? name : path_format("%s/%s", folder.text, name).text,
			&units->shared_file));
}

static struct error *open_shared_part(struct debug_units *units, const struct elf_file *file)
{
	if (!file->is_confined)
		find_shared_file(units, file);
	const struct elf_file *part = file->is_confined ? file->shared_part : units->shared_file;
	if (!part)
		return NULL;
	struct error *error =
		debug_sections_open(part, units->needs_locations, &units->shared_sections);
	if (error)
		return error_wrap(error, "%s", part->path);
	units->shared = dwarf_begin_elf(units->shared_sections.elf, DWARF_C_READ, NULL);
	if (units->shared)
		dwarf_setalt(units->shared, units->shared);
	return NULL;
}

static struct error *add_range(struct debug_units *units, uint64_t start, uint64_t end,
			       Dwarf_Off unit)
{
	/* Linkers leave discarded code at address 0 or 1, or at the very top. */
	struct unit_range range = {start, end, unit};
	if (end <= start || (start <= 1 && end <= LOWEST_CODE_ADDRESS))
		return NULL;
	return start <= 1 ? vector_push(&units->discarded, range)
			  : vector_push(&units->ranges, range);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

static struct error *index_from_aranges(struct debug_units *units)
{
	Dwarf_Aranges *aranges;
	size_t count;
	if (dwarf_getaranges(units->dwarf, &aranges, &count))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off unit;
		if (!dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &size, &unit))
			TRY(add_range(units, start, start + size, unit));
	}
	vector_sort(&units->ranges, compare_ranges);
	return NULL;
}

/* clang writes no .debug_aranges, so a file may have them for some of its units or for none. */
static struct error *index_other_units(struct debug_units *units)
{
	units->has_all_units = true;
	struct table indexed DEINIT(table_deinit) = SET_OF(Dwarf_Off);
	vector_for_each(range, &units->ranges)
		TRY_ALLOC(table_upsert(&indexed, &range->unit, NULL));
	size_t header_size;
	int status;
	for (Dwarf_Off at = 0, next;
	     !(status = dwarf_nextcu(units->dwarf, at, &next, &header_size, NULL, NULL, NULL)) &&
	     next > at;
	     at = next) {
		Dwarf_Off unit = at + header_size;
		Dwarf_Die die;
		if (table_find(&indexed, &unit) || !dwarf_offdie(units->dwarf, unit, &die))
			continue;
		Dwarf_Addr base, start, end;
		for (ptrdiff_t place = 0;
		     (place = dwarf_ranges(&die, place, &base, &start, &end)) > 0;)
			TRY(add_range(units, start, end, unit));
	}
	if (status < 0)
		debug_units_note_failure(units);
	vector_sort(&units->ranges, compare_ranges);
	return NULL;
}

static const struct unit_range *find_range(const struct debug_units *units, uint64_t address)
{
	size_t count = vector_count_up_to(&units->ranges, start, address);
	return count && address < units->ranges.items[count - 1].end
		       ? &units->ranges.items[count - 1]
		       : NULL;
}

/*
 * libdw searches for a dwz alternate file unless dwarf_setalt gave it one. A confined file must
 * cause no search, so it is made its own alternate.
 */
static void set_shared_part(const struct debug_units *units)
{
	if (units->dwarf && (units->shared || units->is_confined))
		dwarf_setalt(units->dwarf, units->shared ? units->shared : units->dwarf);
}

void debug_units_restart(struct debug_units *units)
{
	dwarf_end(units->dwarf);
	units->dwarf = dwarf_begin_elf(units->sections.elf, DWARF_C_READ, NULL);
	if (!units->dwarf)
		debug_units_note_failure(units);
	set_shared_part(units);
}

/* libdw 0.188 reads a last string that has no terminator past the end of its section. */
static struct error *check_strings(Dwarf *dwarf)
{
	static const char *const names[] = {".debug_str", ".debug_line_str"};
	for (size_t i = 0; dwarf && i < ARRAY_LENGTH(names); i++) {
		struct elf_section section;
		if (!elf_find_section(dwarf_getelf(dwarf), names[i], &section) ||
		    (section.header.sh_flags & SHF_COMPRESSED))
			continue;
		const Elf_Data *data = elf_section_data(&section);
		if (data && data->d_buf && data->d_size &&
		    ((const char *)data->d_buf)[data->d_size - 1])
			return error_new("the last string of %s has no end", names[i]);
	}
	return NULL;
}

static struct error *drop_if_strings_are_damaged(struct debug_units *units)
{
	struct error *error =
		error_first(check_strings(units->dwarf), check_strings(units->shared));
	if (error && !units->relocated)
		dwarf_end(units->dwarf);
	if (error)
		units->dwarf = NULL;
	return error;
}

struct error *debug_units_open(const struct binary *binary, struct debug_units *units)
{
	const struct elf_file *file = debug_units_file(binary);
	if (!file)
		return NULL;
	units->guard = bus_guard_open();
	units->is_confined = file->is_confined;
	struct error *error = file->header.e_type == ET_REL ? open_relocated(units, file)
							    : open_linked(units, file);
	if (units->dwarf)
		error = error_first(error, open_shared_part(units, file));
	error = error_first(error, drop_if_strings_are_damaged(units));
	units->failure = error_first(units->failure, error);
	set_shared_part(units);
	return units->dwarf ? index_from_aranges(units) : NULL;
}

void debug_units_close(struct debug_units *units)
{
	vector_free(&units->ranges);
	vector_free(&units->discarded);
	vector_free(&units->section_starts);
	error_free(units->failure);
	if (units->relocated)
		dwfl_end(units->relocated);
	else
		dwarf_end(units->dwarf);
	debug_sections_close(&units->sections);
	dwarf_end(units->shared);
	debug_sections_close(&units->shared_sections);
	elf_file_close(units->shared_file);
	bus_guard_close(&units->guard);
}

bool debug_units_are_stale(const struct debug_units *units, const struct elf_file *file)
{
	const struct elf_file *part = file->is_confined ? file->shared_part : units->shared_file;
	return bus_guard_has_fired(&units->guard) || elf_file_has_changed(file) ||
	       (part && elf_file_has_changed(part));
}

static bool find_section_start(const struct debug_units *units, const char *name, uint64_t *start)
{
	struct elf_section section;
	if (!elf_find_section(dwarf_getelf(units->dwarf), name, &section))
		return false;
	size_t index = elf_ndxscn(section.handle);
	*start = index < units->section_starts.count ? units->section_starts.items[index]
						     : section.header.sh_addr;
	return true;
}

struct error *debug_units_find(struct debug_units *units, struct code_address at, Dwarf_Off *unit,
			       uint64_t *address)
{
	uint64_t start = 0;
	*unit = 0;
	if (!units->dwarf || (at.section && !find_section_start(units, at.section, &start)))
		return NULL;
	*address = at.address + start;
	if (!find_range(units, *address) && !units->has_all_units)
		TRY(index_other_units(units));
	const struct unit_range *range = find_range(units, *address);
	*unit = range ? range->unit : 0;
	return NULL;
}
