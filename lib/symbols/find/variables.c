#include "lib/symbols/find/variables.h"

#include "lib/symbols/elf/elf_file.h"

/* Names may take this much more than twice the size of their file. */
enum {
	SPARE_NAME_BYTES = 32 << 20
};

static struct error *read_segments(const struct elf_file *file, struct variables *variables)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		struct loaded_segment segment = {header.p_offset, header.p_vaddr, header.p_filesz,
						 header.p_memsz, header.p_flags & PF_X};
		if (header.p_type == PT_LOAD)
			TRY(vector_push(&variables->segments, segment));
	}
	return NULL;
}

/* A thread-local variable has a type of its own, and no one address. */
static struct error *add_symbol(const GElf_Sym *symbol, const char *name,
				struct variables *variables)
{
	if (!name || !*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return NULL;
	if (!strcmp(name, "_stext"))
		variables->text_start = symbol->st_value;
	if (GELF_ST_TYPE(symbol->st_info) != STT_OBJECT || !symbol->st_size)
		return NULL;
	int binding = GELF_ST_BIND(symbol->st_info);
	struct symtab_input input = {.at.address = symbol->st_value,
				     .name = name,
				     .size = symbol->st_size,
				     .binding = binding == STB_LOCAL  ? BINDING_LOCAL
						: binding == STB_WEAK ? BINDING_WEAK
								      : BINDING_GLOBAL};
	return symtab_add(&variables->symbols, &input);
}

static struct error *read_symbols(const struct elf_file *file, struct variables *variables)
{
	variables->symbols.name_limit = SPARE_NAME_BYTES + 2 * (uint64_t)file->status.st_size;
	for (struct elf_section section = {0}; elf_next_section(file->elf, &section);) {
		if (section.header.sh_type != (file->has_symtab ? SHT_SYMTAB : SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_section_data(&section);
		GElf_Sym symbol;
		for (int i = 1; gelf_getsym(data, i, &symbol); i++)
			TRY(add_symbol(
				&symbol,
				elf_strptr(file->elf, section.header.sh_link, symbol.st_name),
				variables));
		break;
	}
	return symtab_finish(&variables->symbols);
}

struct error *variables_read(struct finder *finder, struct binary_request request, int fd,
			     struct variables *variables)
{
	struct binary *binary CLEANUP(binary_close) = NULL;
	request.skips_functions = true;
	TRY(binary_open(finder, &request, fd, &binary));
	const struct elf_file *named =
		binary->debug && binary->debug->has_symtab ? binary->debug : binary->main;
	if (binary->main)
		TRY(read_segments(binary->main, variables));
	if (named)
		TRY(read_symbols(named, variables));
	if (binary_has_changed(binary))
		variables_deinit(variables);
	return NULL;
}

void variables_deinit(struct variables *variables)
{
	symtab_deinit(&variables->symbols);
	vector_free(&variables->segments);
	*variables = (struct variables){0};
}

bool variables_find_bias(const struct variables *variables, struct file_mapping code,
			 uint64_t *bias)
{
	vector_for_each(segment, &variables->segments) {
		if (!segment->is_code || segment->offset >= code.offset + code.size ||
		    segment->offset + segment->file_size <= code.offset)
			continue;
		*bias = code.start - code.offset + segment->offset - segment->address;
		return true;
	}
	return false;
}

const struct loaded_segment *variables_segment_at(const struct variables *variables,
						  uint64_t address)
{
	vector_for_each(segment, &variables->segments) {
		if (address - segment->address < segment->size)
			return segment;
	}
	return NULL;
}

const char *variables_name_at(const struct variables *variables, uint64_t address)
{
	struct symtab_match match;
	return symtab_find(&variables->symbols, (struct code_address){NULL, address}, &match)
		       ? match.name
		       : NULL;
}
