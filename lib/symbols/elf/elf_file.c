#include "lib/symbols/elf/elf_file.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <zlib.h>

#include "lib/base/table.h"
#include "lib/symbols/elf/decompress.h"
#include "lib/symbols/elf/foreign.h"

enum {
	MAX_NOTE_BYTES = 1 << 16,
	MAX_NOTES = 64, /* libelf keeps each that it has read */
	MAX_DWARF_BYTES = 256 << 20,
	MAX_COPIED_BYTES = 64 << 20,
	MAX_PACKED_BYTES = 1 << 30,
	BLOCK_SIZE = 1 << 16
};

/* A file without a build id is told apart by its size and by this much from each end. */
#define HASHED_BYTES (UINT64_C(64) << 20)

static bool describe_section(Elf *elf, struct elf_section *section)
{
	size_t names;
	if (!gelf_getshdr(section->handle, &section->header))
		return false;
	section->name = elf_getshdrstrndx(elf, &names)
				? ""
				: or_empty(elf_strptr(elf, names, section->header.sh_name));
	return true;
}

bool elf_next_section(Elf *elf, struct elf_section *section)
{
	section->handle = elf_nextscn(elf, section->handle);
	return section->handle && describe_section(elf, section);
}

bool elf_section_at(Elf *elf, size_t index, struct elf_section *section)
{
	section->handle = index ? elf_getscn(elf, index) : NULL;
	return section->handle && describe_section(elf, section);
}

bool elf_find_section(Elf *elf, const char *name, struct elf_section *section)
{
	for (*section = (struct elf_section){0}; elf_next_section(elf, section);) {
		if (!strcmp(section->name, name))
			return true;
	}
	return false;
}

Elf_Data *elf_section_data(const struct elf_section *section)
{
	Elf_Data *data = elf_getdata(section->handle, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

static struct build_id id_in_notes(Elf *elf, uint64_t offset, uint64_t size, uint64_t alignment)
{
	Elf_Type type = alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;
	Elf_Data *notes = size <= MAX_NOTE_BYTES
				  ? elf_getdata_rawchunk(elf, (int64_t)offset, size, type)
				  : NULL;
	return notes ? build_id_from_notes(notes->d_buf, notes->d_size, alignment == 8 ? 8 : 4)
		     : (struct build_id){0};
}

/* Sections first, as a debug file keeps segment headers that no longer point at anything. */
static struct build_id read_build_id(Elf *elf)
{
	struct build_id id = {0};
	int notes = 0;
	for (struct elf_section section = {0}; !*id.text && elf_next_section(elf, &section);) {
		const GElf_Shdr *header = &section.header;
		if (header->sh_type == SHT_NOTE && notes++ < MAX_NOTES)
			id = id_in_notes(elf, header->sh_offset, header->sh_size,
					 header->sh_addralign);
	}
	GElf_Phdr segment;
	for (int i = 0; !*id.text && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE && notes++ < MAX_NOTES)
			id = id_in_notes(elf, segment.p_offset, segment.p_filesz, segment.p_align);
	}
	return id;
}

static Elf *begin_reading(int fd)
{
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ, NULL);
}

/*
 * No linker compresses a string table. libelf would decompress one whole, and if that failed, again
 * for each name.
 */
static bool has_packed_names(Elf *elf)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB &&
		    (header.sh_flags & SHF_COMPRESSED))
			return true;
	}
	return false;
}

Elf *elf_begin_untrusted(int fd)
{
	Elf *elf CLEANUP(elf_end) = file_has_vast_holes(fd) ? NULL : begin_reading(fd);
	return elf_kind(elf) == ELF_K_ELF && !has_packed_names(elf) ? TAKE(elf) : NULL;
}

struct build_id elf_read_build_id(int fd)
{
	Elf *elf CLEANUP(elf_end) = elf_begin_untrusted(fd);
	return elf ? read_build_id(elf) : (struct build_id){0};
}

static void survey_sections(struct elf_file *file)
{
	bool has_hollow_code = false;
	for (struct elf_section section = {0}; elf_next_section(file->elf, &section);) {
		bool hollow = section.header.sh_type == SHT_NOBITS;
		if ((section.header.sh_flags & SHF_EXECINSTR) && section.header.sh_size)
			*(hollow ? &has_hollow_code : &file->has_code) = true;
		file->has_symtab |= section.header.sh_type == SHT_SYMTAB;
		file->is_go |= !hollow && (!strcmp(section.name, ".go.buildinfo") ||
					   ends_with(section.name, ".gopclntab"));
		file->has_dwarf |= !hollow && (!strcmp(section.name, ".debug_line") ||
					       !strcmp(section.name, ".zdebug_line"));
	}
	file->has_code |= !has_hollow_code;
}

struct error *elf_file_adopt(int fd, const char *path, struct elf_file **result)
{
	struct elf_file *file CLEANUP(elf_file_close) = calloc(1, sizeof(*file));
	if (!file) {
		close(fd);
		return error_no_memory();
	}
	file->fd = fd;
	TRY_ALLOC(file->path = strdup(path));
	if (fstat(fd, &file->status))
		return error_os(errno, "cannot examine it");
	if (file_has_vast_holes(fd))
		return error_new("it is a sparse file with vast holes");
	file->is_foreign = user_is_foreign(file->status.st_uid);
	file->elf = begin_reading(fd);
	if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header))
		return error_new("it is not an ELF file");
	if (has_packed_names(file->elf))
		return error_new("its string tables are compressed");
	file->build_id = read_build_id(file->elf);
	survey_sections(file);
	*result = TAKE(file);
	return NULL;
}

static struct error *unpack_if_compressed(int *fd)
{
	char magic[8];
	ssize_t length = pread(*fd, magic, sizeof(magic), 0);
	struct stat status;
	if (length < 0 || !is_compressed(magic, (size_t)length))
		return NULL;
	if (fstat(*fd, &status) || status.st_size > MAX_PACKED_BYTES || file_has_vast_holes(*fd))
		return error_new("it is too large to unpack");
	void *packed CLEANUP(free) = malloc((size_t)status.st_size);
	TRY_ALLOC(packed);
	length = pread(*fd, packed, (size_t)status.st_size, 0);
	if (length < 0)
		return error_os(errno, "cannot read it");
	close_fd(fd);
	return decompress(packed, (size_t)length, fd);
}

struct error *elf_file_open(const char *path, struct elf_file **file)
{
	int fd CLEANUP(close) = open_regular(path);
	return elf_file_reopen(fd, path, file);
}

struct error *elf_file_reopen(int opened, const char *path, struct elf_file **file)
{
	int fd CLEANUP(close) = opened < 0 ? -1 : fcntl(opened, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return errno == EINVAL ? error_new("it is not a regular file")
				       : error_os(errno, "cannot open it");
	TRY(unpack_if_compressed(&fd));
	return elf_file_adopt(take_fd(&fd), path, file);
}

bool elf_file_is_worth_mapping(const struct elf_file *file)
{
	return !file->is_guarded && file->status.st_size > MAX_COPIED_BYTES;
}

Elf *elf_file_begin_dwarf(const struct elf_file *file)
{
	return elf_begin(file->fd, elf_file_is_worth_mapping(file) ? ELF_C_READ_MMAP : ELF_C_READ,
			 NULL);
}

static uint64_t loaded_size(const struct elf_file *file, const struct elf_section *section)
{
	const GElf_Shdr *header = &section->header;
	GElf_Chdr packed;
	unsigned char old_header[12]; /* "ZLIB" and a big-endian size */
	if (header->sh_flags & SHF_COMPRESSED)
		return header->sh_size > MAX_DWARF_BYTES        ? header->sh_size
		       : gelf_getchdr(section->handle, &packed) ? packed.ch_size
								: 0;
	if (!strstr(section->name, ".zdebug") ||
	    pread(file->fd, old_header, 12, (off_t)header->sh_offset) != 12)
		return file->is_guarded && strstr(section->name, ".debug") ? header->sh_size : 0;
	uint64_t size;
	memcpy(&size, old_header + 4, sizeof(size));
	return be64toh(size);
}

bool elf_file_has_modest_dwarf(const struct elf_file *file)
{
	Elf *elf CLEANUP(elf_end) = begin_reading(file->fd);
	uint64_t room = MAX_DWARF_BYTES;
	for (struct elf_section section = {0}; elf && elf_next_section(elf, &section);) {
		if (__builtin_sub_overflow(room, loaded_size(file, &section), &room))
			return false;
	}
	return true;
}

struct error *elf_file_copy(const struct elf_file *file, int *fd)
{
	*fd = memfd_create("copy", MFD_CLOEXEC);
	if (*fd < 0)
		return error_os(errno, "cannot copy it");
	for (off_t at = 0; at < file->status.st_size;) {
		if (sendfile(*fd, file->fd, &at, (size_t)(file->status.st_size - at)) <= 0)
			return error_new("it could not be read to its end");
	}
	return NULL;
}

void elf_file_drop_data(struct elf_file *file)
{
	if (file)
		elf_end(TAKE(file->elf));
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_file_drop_data(file);
	elf_file_close(file->shared_part);
	close(file->fd);
	free(file->path);
	free(file);
}

struct path elf_file_real_path(const struct elf_file *file)
{
	return path_absolute(path_of_fd(file->fd).text);
}

bool elf_file_has_changed(const struct elf_file *file)
{
	return file_has_changed(file->fd, file_stamp(&file->status));
}

struct build_id elf_file_content_hash(const struct elf_file *file)
{
	uint64_t size = (uint64_t)file->status.st_size, hash = size;
	for (uint64_t at = 0; at < size; at += BLOCK_SIZE) {
		if (at == HASHED_BYTES && size > 2 * HASHED_BYTES)
			at = size - HASHED_BYTES;
		unsigned char block[BLOCK_SIZE];
		ssize_t length = pread(file->fd, block, sizeof(block), (off_t)at);
		hash = hash_bytes(hash, block, length < 0 ? 0 : (size_t)length);
	}
	return build_id_from_hash(hash);
}

uint32_t elf_file_crc(const struct elf_file *file)
{
	uLong crc = crc32(0, NULL, 0);
	unsigned char block[BLOCK_SIZE];
	ssize_t length;
	for (off_t at = 0; (length = pread(file->fd, block, sizeof(block), at)) > 0; at += length)
		crc = crc32(crc, block, (uInt)length);
	return (uint32_t)crc;
}
