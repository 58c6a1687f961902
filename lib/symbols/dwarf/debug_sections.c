#include "lib/symbols/dwarf/debug_sections.h"

#include <endian.h>
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/symbols/elf/decompress.h"

enum {
	ALIGNMENT = 16,
	GNU_HEADER_SIZE = 12, /* "ZLIB" and a big-endian size, at the start of a .zdebug section */
	/* No image is larger than this, plus the most that deflate can make of the whole file. */
	FREELY_UNPACKED = 16 << 20,
	MAX_RATIO = 1032
};

#define CACHE_PREFIX "debug-"
/* Copies outlast an upgrade, so raise this with any change to what make_image gives. */
#define CACHE_FORMAT "oplite 1"
enum {
	LARGEST_CACHED_IMAGE = 32 << 20,
	MAX_CACHED_BYTES = 128 << 20
};

/* A section of the new image. Each keeps its index, so that links and symbols stay right. */
struct copied_section {
	GElf_Shdr header;
	const char *name;
	const char *bytes; /* as they are in the file; NULL for a section that is left empty */
	size_t size;
	unsigned method; /* ELFCOMPRESS_*, or 0 */
};

typedef VECTOR(struct copied_section) section_list;

static bool is_gnu_packed(const char *name)
{
	return starts_with(name, ".zdebug_");
}

/* "info" for .debug_info or .zdebug_info, and NULL for what is no debug section. */
static const char *debug_kind(const char *name)
{
	return starts_with(name, ".debug_") || is_gnu_packed(name) ? strchr(name, '_') + 1 : NULL;
}

static bool has_packed_sections(Elf *elf)
{
	for (struct elf_section section = {0}; elf_next_section(elf, &section);) {
		if (debug_kind(section.name) &&
		    ((section.header.sh_flags & SHF_COMPRESSED) || is_gnu_packed(section.name)))
			return true;
	}
	return false;
}

static bool is_among(const char *name, const char *const *kinds)
{
	while (*kinds && strcmp(name, *kinds) != 0)
		kinds++;
	return *kinds != NULL;
}

static bool is_needed(const char *name, bool needs_locations)
{
	static const char *const locations[] = {"loc", "loclists", NULL};
	static const char *const unused[] = {"frame",    "macro",    "macinfo",
					     "pubnames", "pubtypes", NULL};
	const char *kind = debug_kind(name);
	if (!kind)
		return !strcmp(name, ".gnu_debugaltlink") || !strcmp(name, ".note.gnu.build-id");
	return !is_among(kind, unused) && (needs_locations || !is_among(kind, locations));
}

/* Finds the section's bytes, and puts in its header the size that they have when decompressed. */
static bool find_bytes(Elf *elf, Elf_Scn *handle, struct copied_section *section)
{
	const Elf_Data *raw = elf_rawdata(handle, NULL);
	if (!raw || !raw->d_buf)
		return false;
	size_t skipped = 0;
	uint64_t size = raw->d_size;
	if (section->header.sh_flags & SHF_COMPRESSED) {
		GElf_Chdr packed;
		if (!gelf_getchdr(handle, &packed) || !packed.ch_type)
			return false;
		skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
		size = packed.ch_size;
		section->method = packed.ch_type;
	} else if (is_gnu_packed(section->name) && size >= GNU_HEADER_SIZE &&
		   !memcmp(raw->d_buf, "ZLIB", 4)) {
		skipped = GNU_HEADER_SIZE;
		memcpy(&size, (const char *)raw->d_buf + 4, sizeof(size));
		size = be64toh(size);
		section->method = ELFCOMPRESS_ZLIB;
	}
	section->bytes = (const char *)raw->d_buf + skipped;
	section->size = raw->d_size - skipped;
	section->header.sh_size = size;
	return skipped <= raw->d_size;
}

static struct error *list_sections(const struct elf_file *file, Elf *elf, bool needs_locations,
				   size_t names, section_list *list)
{
	struct elf_section old = {.handle = elf_getscn(elf, 0)};
	struct copied_section first = {0};
	if (!gelf_getshdr(old.handle, &first.header))
		return error_new("its section table is damaged");
	TRY(vector_push(list, first));
	while (elf_next_section(elf, &old)) {
		struct copied_section section = {.header = old.header, .name = old.name};
		/* Relocating a module's DWARF takes its symbols and relocations as well. */
		bool is_kept = list->count == names || file->header.e_type == ET_REL ||
			       is_needed(old.name, needs_locations);
		if (!is_kept)
			section.header.sh_type = SHT_NOBITS;
		else if (old.header.sh_type != SHT_NOBITS && old.header.sh_size &&
			 !find_bytes(elf, old.handle, &section))
			return error_new("its section %s is damaged", old.name);
		section.header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		TRY(vector_push(list, section));
	}
	return names < list->count && list->items[names].bytes
		       ? NULL
		       : error_new("its section table is damaged");
}

/* The ELF header comes first, then the section table, then the sections. */
static struct error *lay_out(const struct elf_file *file, section_list *list, size_t *size)
{
	uint64_t limit = FREELY_UNPACKED + MAX_RATIO * (uint64_t)file->status.st_size;
	uint64_t most = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? INT32_MAX : SSIZE_MAX;
	limit = limit < most ? limit : most;
	uint64_t end = sizeof(Elf64_Ehdr) + list->count * sizeof(Elf64_Shdr);
	vector_for_each(section, list) {
		if (!section->bytes)
			continue;
		if (end > limit || section->header.sh_size > limit - end)
			return error_new("its debug sections are impossibly large");
		section->header.sh_offset = end;
		end += (section->header.sh_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	}
	*size = (size_t)end;
	return NULL;
}

/* Stores a structure in the file's class and byte order, given it in both classes. */
static bool put_structure(Elf *elf, Elf_Type type, void *narrow, void *wide, void *place)
{
	Elf_Data from = {.d_buf = gelf_getclass(elf) == ELFCLASS32 ? narrow : wide,
			 .d_type = type,
			 .d_version = EV_CURRENT,
			 .d_size = gelf_fsize(elf, type, 1, EV_CURRENT)};
	Elf_Data to = from;
	to.d_buf = place;
	return gelf_xlatetof(elf, &to, &from, (unsigned)elf_getident(elf, NULL)[EI_DATA]);
}

static bool put_file_header(Elf *elf, char *image)
{
	GElf_Ehdr wide;
	if (!gelf_getehdr(elf, &wide))
		return false;
	Elf32_Ehdr narrow = {.e_type = wide.e_type,
			     .e_machine = wide.e_machine,
			     .e_version = wide.e_version,
			     .e_flags = wide.e_flags,
			     .e_ehsize = sizeof(narrow),
			     .e_shentsize = sizeof(Elf32_Shdr),
			     .e_shnum = wide.e_shnum,
			     .e_shstrndx = wide.e_shstrndx};
	memcpy(narrow.e_ident, wide.e_ident, EI_NIDENT);
	wide.e_shoff = narrow.e_shoff = sizeof(wide);
	wide.e_phoff = wide.e_phnum = 0;
	return put_structure(elf, ELF_T_EHDR, &narrow, &wide, image);
}

static bool put_section_header(Elf *elf, GElf_Shdr wide, size_t index, char *image)
{
	Elf32_Shdr narrow = {.sh_name = wide.sh_name,
			     .sh_type = wide.sh_type,
			     .sh_flags = (Elf32_Word)wide.sh_flags,
			     .sh_addr = (Elf32_Addr)wide.sh_addr,
			     .sh_offset = (Elf32_Off)wide.sh_offset,
			     .sh_size = (Elf32_Word)wide.sh_size,
			     .sh_link = wide.sh_link,
			     .sh_info = wide.sh_info,
			     .sh_addralign = (Elf32_Word)wide.sh_addralign,
			     .sh_entsize = (Elf32_Word)wide.sh_entsize};
	char *place = image + sizeof(Elf64_Ehdr) + gelf_fsize(elf, ELF_T_SHDR, index, EV_CURRENT);
	return put_structure(elf, ELF_T_SHDR, &narrow, &wide, place);
}

static struct error *put_contents(const struct copied_section *section, char *image)
{
	char *place = image + section->header.sh_offset;
	if (!section->method) {
		memcpy(place, section->bytes, section->size);
		return NULL;
	}
	struct error *error = decompress_section(section->method, section->bytes, section->size,
						 place, (size_t)section->header.sh_size);
	return error ? error_wrap(error, "section %s", section->name) : NULL;
}

static struct error *open_image(struct debug_sections *sections)
{
	sections->elf = elf_memory(sections->image, sections->size);
	return sections->elf ? NULL : error_new("libelf says: %s", elf_errmsg(-1));
}

static struct error *make_image(const struct elf_file *file, Elf *elf, bool needs_locations,
				struct debug_sections *sections)
{
	section_list list CLEANUP_VECTOR = {0};
	size_t names;
	if (elf_getshdrstrndx(elf, &names))
		return error_new("its section table is damaged");
	TRY(list_sections(file, elf, needs_locations, names, &list));
	TRY(lay_out(file, &list, &sections->size));
	char *image = sections->image = calloc(1, sections->size);
	TRY_ALLOC(image);
	vector_for_each(section, &list) {
		if (section->bytes)
			TRY(put_contents(section, image));
	}
	const GElf_Shdr *name_table = &list.items[names].header;
	bool is_whole = put_file_header(elf, image);
	for (size_t i = 0; i < list.count; i++) {
		GElf_Shdr header = list.items[i].header;
		/* ".zdebug_line" becomes "..debug_line", and the name starts one byte later. */
		if (i && is_gnu_packed(list.items[i].name) &&
		    header.sh_name + 1 < name_table->sh_size)
			image[name_table->sh_offset + ++header.sh_name] = '.';
		is_whole &= put_section_header(elf, header, i, image);
	}
	return is_whole ? open_image(sections) : error_new("libelf says: %s", elf_errmsg(-1));
}

/* The system's debug files seldom change, and nearly every recording needs the C library's. */
static bool is_worth_caching(const struct elf_file *file)
{
	return *file->build_id.text && !file->is_confined && !file->is_foreign &&
	       starts_with(elf_file_real_path(file).text, DEBUG_FOLDER "/");
}

static struct error *load_or_make_image(const struct elf_file *file, Elf *elf, bool needs_locations,
					struct debug_sections *sections)
{
	int folder CLEANUP(close) =
		!needs_locations && is_worth_caching(file) ? user_cache_open_folder() : -1;
	if (folder < 0)
		return make_image(file, elf, needs_locations, sections);
	struct path path =
		path_format("%s/" CACHE_PREFIX "%s", path_of_fd(folder).text, file->build_id.text);
	/* Not the ctime, which a new hard link or a relabelling changes too. */
	const struct stat *status = &file->status;
	struct path identity = path_format(CACHE_FORMAT " %" PRIu64 " %" PRIu64 " %" PRIu64,
					   (uint64_t)status->st_ino, (uint64_t)status->st_size,
					   timespec_nanoseconds(status->st_mtim));
	if (user_cache_load(path.text, identity.text, &sections->cached)) {
		sections->image = sections->cached.bytes;
		sections->size = sections->cached.size;
		return open_image(sections);
	}
	TRY(make_image(file, elf, needs_locations, sections));
	if (sections->size <= LARGEST_CACHED_IMAGE && !elf_file_has_changed(file) &&
	    user_cache_make_room(folder, CACHE_PREFIX, sections->size, MAX_CACHED_BYTES))
		user_cache_save(path.text, identity.text, sections->image, sections->size);
	return NULL;
}

struct error *debug_sections_open_in_place(const struct elf_file *file,
					   struct debug_sections *sections)
{
	Elf *elf CLEANUP(elf_end) = elf_file_begin_dwarf(file);
	for (struct elf_section section = {0}; elf && elf_next_section(elf, &section);) {
		if (debug_kind(section.name) && section.header.sh_type != SHT_NOBITS &&
		    (section.header.sh_flags & SHF_COMPRESSED) &&
		    elf_compress(section.handle, 0, 0) < 0)
			return error_new("section %s: %s", section.name, elf_errmsg(-1));
	}
	sections->elf = TAKE(elf);
	return sections->elf ? NULL : error_new("libelf says: %s", elf_errmsg(-1));
}

struct error *debug_sections_open(const struct elf_file *file, bool needs_locations,
				  struct debug_sections *sections)
{
	Elf *elf CLEANUP(elf_end) = elf_file_begin_dwarf(file);
	if (!elf || !has_packed_sections(elf))
		return debug_sections_open_in_place(file, sections);
	struct error *error CLEANUP(error_free) =
		load_or_make_image(file, elf, needs_locations, sections);
	if (!error)
		return NULL;
	debug_sections_close(sections);
	/* libelf may know a method of compression that this build does not. */
	return error->errnum == ENOTSUP ? debug_sections_open_in_place(file, sections)
					: TAKE(error);
}

void debug_sections_close(struct debug_sections *sections)
{
	elf_end(sections->elf);
	if (!sections->cached.bytes)
		free(sections->image);
	cached_file_close(&sections->cached);
	*sections = (struct debug_sections){0};
}
