#include "lib/symbols/elf/elf_symbols.h"

#include "lib/symbols/elf/decompress.h"

struct symbol_reader {
	const struct elf_file *file;
	Elf_Data *symbols, *extended_indexes;
	size_t strings;
	bool complete;
	size_t section_index; /* of `section`, which the next symbol is likely to share */
	struct elf_section section;
	bool in_code;
};

static bool is_function_name(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if (!name || !*name)
		return false;
	/* Hand-written assembly has no types. Arm's $x and $d only mark code and data. */
	if (type == STT_NOTYPE)
		return *name != '$' && !starts_with(name, ".L");
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool move_to_code_section(struct symbol_reader *reader, size_t index)
{
	if (index != reader->section_index) {
		reader->section_index = index;
		reader->in_code = elf_section_at(reader->file->elf, index, &reader->section) &&
				  (reader->section.header.sh_flags & SHF_EXECINSTR);
	}
	return reader->in_code;
}

static struct error *add_symbol(struct symbol_reader *reader, const GElf_Sym *symbol,
				size_t section_index, struct symtab *table)
{
	if (!move_to_code_section(reader, section_index))
		return NULL;
	const char *name = elf_strptr(reader->file->elf, reader->strings, symbol->st_name);
	if (!is_function_name(symbol, name))
		return NULL;
	bool relocatable = reader->file->header.e_type == ET_REL;
	const GElf_Shdr *section = &reader->section.header;
	uint64_t section_end = (relocatable ? 0 : section->sh_addr) + section->sh_size;
	int binding = GELF_ST_BIND(symbol->st_info);
	struct symtab_input input = {
		.at = {relocatable ? reader->section.name : NULL, symbol->st_value},
		.name = name,
		.size = symbol->st_size,
		.limit = reader->complete ? section_end : 0,
		.binding = binding == STB_LOCAL  ? BINDING_LOCAL
			   : binding == STB_WEAK ? BINDING_WEAK
						 : BINDING_GLOBAL,
	};
	/* The low bit marks Thumb code. */
	if (reader->file->header.e_machine == EM_ARM)
		input.at.address &= ~UINT64_C(1);
	return symtab_add(table, &input);
}

struct error *elf_add_symbols(const struct elf_file *file, unsigned type, struct symtab *table)
{
	struct symbol_reader reader = {.file = file, .complete = type == SHT_SYMTAB};
	for (struct elf_section section = {0}; elf_next_section(file->elf, &section);) {
		if (section.header.sh_type == type && !reader.symbols) {
			reader.symbols = elf_section_data(&section);
			reader.strings = section.header.sh_link;
		} else if (section.header.sh_type == SHT_SYMTAB_SHNDX && type == SHT_SYMTAB) {
			reader.extended_indexes = elf_section_data(&section);
		}
	}
	if (reader.symbols)
		TRY(vector_reserve(&table->entries,
				   table->entries.count +
					   reader.symbols->d_size / sizeof(GElf_Sym)));
	GElf_Sym symbol;
	Elf32_Word extended;
	for (int i = 1;
	     gelf_getsymshndx(reader.symbols, reader.extended_indexes, i, &symbol, &extended);
	     i++) {
		if (symbol.st_shndx == SHN_XINDEX)
			TRY(add_symbol(&reader, &symbol, extended, table));
		else if (symbol.st_shndx < SHN_LORESERVE)
			TRY(add_symbol(&reader, &symbol, symbol.st_shndx, table));
	}
	return NULL;
}

static struct error *open_mini_debug(const Elf_Data *packed, struct elf_file **inner)
{
	int fd;
	TRY(decompress(packed->d_buf, packed->d_size, &fd));
	return elf_file_adopt(fd, ".gnu_debugdata", inner);
}

struct error *elf_add_mini_debug_symbols(const struct elf_file *file, struct symtab *table,
					 bool *found)
{
	struct elf_section section;
	Elf_Data *packed = elf_find_section(file->elf, ".gnu_debugdata", &section)
				   ? elf_section_data(&section)
				   : NULL;
	struct elf_file *inner CLEANUP(elf_file_close) = NULL;
	if (packed)
		error_free(open_mini_debug(packed, &inner));
	*found = inner && inner->has_symtab;
	return *found ? elf_add_symbols(inner, SHT_SYMTAB, table) : NULL;
}
