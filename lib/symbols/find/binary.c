#include "lib/symbols/find/binary.h"

#include "lib/symbols/elf/decompress.h"
#include "lib/symbols/elf/elf_symbols.h"
#include "lib/symbols/find/search.h"
#include "lib/symbols/go/go_names.h"

/* Names may take this much more than twice the size of their files. */
enum {
	SPARE_NAME_BYTES = 32 << 20
};

static struct error *read_segments(struct binary *binary)
{
	GElf_Phdr header;
	/* The executable ones first: with lld and mold, segments share pages of the file. */
	for (int pass = 0; pass < 2; pass++) {
		for (int i = 0; gelf_getphdr(binary->main->elf, i, &header); i++) {
			struct segment segment = {header.p_offset, header.p_filesz, header.p_vaddr};
			bool executable = header.p_flags & PF_X;
			if (header.p_type == PT_LOAD && executable == (pass == 0))
				TRY(vector_push(&binary->segments, segment));
		}
	}
	return NULL;
}

static struct error *read_symbols(struct binary *binary)
{
	const struct elf_file *main = binary->main, *debug = binary->debug;
	struct symtab *table = &binary->symbols;
	const struct elf_file *full = debug && debug->has_symtab ? debug
				      : main && main->has_symtab ? main
								 : NULL;
	if (full)
		TRY(elf_add_symbols(full, SHT_SYMTAB, table));
	if (table->entries.count) {
		binary->names = BINARY_SYMBOL_TABLE;
	} else if (main) {
		bool has_mini_debug;
		TRY(elf_add_symbols(main, SHT_DYNSYM, table));
		TRY(elf_add_mini_debug_symbols(main, table, &has_mini_debug));
		binary->names = has_mini_debug ? BINARY_MINI_DEBUG : BINARY_EXPORTS;
	}
	return NULL;
}

static struct error *read_go_table(struct binary *binary)
{
	TRY(go_table_open(binary->main, &binary->go));
	if (!binary->go)
		return NULL;
	binary->has_lines = true;
	if (binary->names != BINARY_SYMBOL_TABLE)
		binary->names =
			go_table_covers_text(binary->go) ? BINARY_SYMBOL_TABLE : BINARY_GO_TABLE;
	return go_add_symbols(binary->go, &binary->symbols);
}

static uint64_t find_text_start(const struct symtab *table)
{
	vector_for_each(entry, &table->entries) {
		if (!strcmp(entry->name, "_stext"))
			return entry->start;
	}
	return 0;
}

static uint64_t size_of(const struct elf_file *file)
{
	return file ? (uint64_t)file->status.st_size : 0;
}

static struct error *load(struct binary *binary, enum binary_kind kind)
{
	struct symtab *table = &binary->symbols;
	table->name_limit = SPARE_NAME_BYTES + 2 * (size_of(binary->main) + size_of(binary->debug));
	TRY(read_symbols(binary));
	if (kind == BINARY_KERNEL)
		binary->text_start = find_text_start(table);
	if (kind == BINARY_PROGRAM && binary->main)
		binary->code_hash = code_hash(binary->main->fd);
	bool in_user_space = binary->main && (kind == BINARY_PROGRAM || kind == BINARY_VDSO);
	if (in_user_space) {
		TRY(read_segments(binary));
		TRY(read_go_table(binary));
		TRY(function_extents_open(binary->main, table, &binary->extents));
		TRY(symtab_sort(table));
		TRY(kind == BINARY_VDSO ? elf_add_jump_targets(binary->main, table)
					: elf_add_plt_stubs(binary->main, table));
	}
	TRY(symtab_finish(table));
	elf_file_drop_data(binary->main);
	elf_file_drop_data(binary->debug);
	return NULL;
}

static struct error *adopt_main_file(struct search *search, int fd)
{
	TRY(elf_file_adopt(fd, search->request->path, &search->main));
	struct build_id id = search->main->build_id;
	if (!*id.text)
		id = elf_file_content_hash(search->main);
	if (!*search->wanted.text && !file_has_changed(fd, search->request->stamp))
		search->wanted = id;
	uint64_t hash = search->request->code_hash;
	if (!strcmp(id.text, search->wanted.text) && (!hash || hash == code_hash(fd)))
		return NULL;
	elf_file_close(TAKE(search->main));
	return error_new("it was overwritten before it could be read");
}

static struct error *keep_text(struct binary *binary, const char *text, const char **kept)
{
	*kept = text;
	return pool_adopt(&binary->symbols.names, kept);
}

struct error *binary_open(struct finder *finder, const struct binary_request *request, int fd,
			  struct binary **result)
{
	struct search search DEINIT(search_deinit) = {.finder = finder, .request = request};
	snprintf(search.wanted.text, sizeof(search.wanted.text), "%s", or_empty(request->build_id));
	struct error *unreadable CLEANUP(error_free) = fd < 0 ? NULL : adopt_main_file(&search, fd);
	if (unreadable)
		text_add(&search.refusal, "%s", unreadable->message);
	TRY(search_run(&search));

	struct binary *binary CLEANUP(binary_close) = calloc(1, sizeof(*binary));
	TRY_ALLOC(binary);
	binary->main = TAKE(search.main);
	binary->debug = TAKE(search.debug);
	binary->build_id = search.wanted;
	binary->found = binary->main || binary->debug;
	binary->has_lines = (binary->main && binary->main->has_dwarf) ||
			    (binary->debug && binary->debug->has_dwarf);
	if (binary->found) {
		TRY(keep_text(binary, (binary->main ? binary->main : binary->debug)->path,
			      &binary->path));
		TRY(keep_text(binary, binary->debug ? binary->debug->path : NULL,
			      &binary->debug_path));
		if (!request->skips_functions)
			TRY(load(binary, request->kind));
	}
	if (binary_has_changed(binary)) {
		binary_close(TAKE(binary));
		TRY_ALLOC(binary = calloc(1, sizeof(*binary)));
		text_add_item(&search.refusal, "; ", "it was overwritten while it was read");
	}
	bool lacks_names = binary->symbols.name_bytes > binary->symbols.name_limit;
	TRY(keep_text(binary,
		      lacks_names ? "its symbols' names are impossibly long, so some were left out"
				  : search.refusal.data,
		      &binary->refusal));
	if (lacks_names || binary->names != BINARY_SYMBOL_TABLE)
		binary->problem = binary->refusal;
	binary->sink = finder->sink;
	*result = TAKE(binary);
	return NULL;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	go_table_close(binary->go);
	function_extents_close(binary->extents);
	elf_file_close(binary->main);
	elf_file_close(binary->debug);
	symtab_deinit(&binary->symbols);
	vector_free(&binary->segments);
	free(binary);
}

bool binary_has_changed(const struct binary *binary)
{
	return (binary->main && elf_file_has_changed(binary->main)) ||
	       (binary->debug && elf_file_has_changed(binary->debug));
}

bool binary_offset_to_address(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	vector_for_each(segment, &binary->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

bool binary_address_to_offset(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	vector_for_each(segment, &binary->segments) {
		if (address - segment->address < segment->size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

struct binary_code binary_code(const struct binary *binary)
{
	const struct elf_file *file = binary->main;
	if (!file)
		return (struct binary_code){.fd = -1};
	return (struct binary_code){.fd = file->fd,
				    .machine = file->header.e_machine,
				    .is_64_bit = file->header.e_ident[EI_CLASS] == ELFCLASS64,
				    .is_big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB,
				    .is_relocatable = file->header.e_type == ET_REL,
				    .has_symtab = file->has_symtab,
				    .modified = file_stamp(&file->status).modified};
}

static bool is_boot_image(const char *path)
{
	enum {
		AT_X86_MAGIC = 0x202,
		AT_ARM64_MAGIC = 0x38
	};
	char start[AT_X86_MAGIC + 4] = {0};
	int fd CLEANUP(close) = open_regular(path);
	if (fd < 0 || read(fd, start, sizeof(start)) < 0)
		return false;
	return !memcmp(start + AT_X86_MAGIC, "HdrS", 4) ||
	       !memcmp(start + AT_ARM64_MAGIC, "ARMd", 4) || !memcmp(start, "MZ", 2) ||
	       is_compressed(start, sizeof(start));
}

struct error *binary_check_vmlinux(const char *path, const char *build_id, const char *release)
{
	struct elf_file *file CLEANUP(elf_file_close) = NULL;
	struct error *error = elf_file_open(path, &file);
	if (error && is_boot_image(path)) {
		error_free(error);
		return error_new(
			"%s is a compressed boot image, which has no symbols; --vmlinux needs "
			"the ELF vmlinux from the kernel's build tree or debug package "
			"(on Debian, linux-image-%s-dbg). Without --vmlinux, names come from "
			"kallsyms",
			path, release);
	}
	if (error)
		return error_wrap(error, "%s cannot serve as the vmlinux", path);
	if (!*or_empty(build_id))
		return error_new("%s cannot be checked, as kernel %s has no build id; leave out "
				 "--vmlinux",
				 path, release);
	if (strcmp(file->build_id.text, build_id) != 0)
		return error_new("%s is not kernel %s: its build id is %s, not %s; name the right "
				 "vmlinux, or leave out --vmlinux",
				 path, release,
				 *file->build_id.text ? file->build_id.text : "missing", build_id);
	if (!file->has_symtab)
		return error_new(
			"%s is stripped; name the unstripped vmlinux, or leave out --vmlinux",
			path);
	return NULL;
}

struct build_id binary_read_build_id(int fd)
{
	return elf_read_build_id(fd);
}
