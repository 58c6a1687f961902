/* Names for code that only passes a call on. Stubs are decoded, as each linker orders its own. */
#include "lib/symbols/elf/arch.h"
#include "lib/symbols/elf/elf_symbols.h"

struct stub {
	uint64_t key; /* its slot */
	uint64_t address, size;
	const char *target;
};

static const struct symbol_arch *find_arch(const struct elf_file *file)
{
	static const struct symbol_arch *const known[] = {&symbol_arch_x86_64, &symbol_arch_i386,
							  &symbol_arch_arm64};
	for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
		if (known[i]->machine == file->header.e_machine)
			return known[i];
	}
	return NULL;
}

static struct code code_at(const struct elf_section *section, const Elf_Data *data, size_t offset)
{
	return (struct code){
		.bytes = cursor_over((const char *)data->d_buf + offset, data->d_size - offset),
		.address = section->header.sh_addr + offset,
	};
}

static struct error *find_stubs(const struct symbol_arch *arch, const struct elf_section *section,
				uint64_t got, struct table *stubs)
{
	const Elf_Data *data = elf_section_data(section);
	struct stub *previous = NULL;
	for (size_t offset = 0; data && offset < data->d_size;) {
		struct code code = code_at(section, data, offset);
		code.got = got;
		uint64_t slot = arch->stub_slot(code);
		offset += slot ? arch->min_stub_size : arch->stub_alignment;
		if (!slot)
			continue;
		if (previous && previous->size > code.address - previous->address)
			previous->size = code.address - previous->address;
		TRY_ALLOC(previous = table_upsert(stubs, &slot, NULL));
		size_t left = cursor_left(&code.bytes);
		previous->address = code.address;
		previous->size = left < arch->max_stub_size ? left : arch->max_stub_size;
	}
	return NULL;
}

static bool read_relocation(const struct elf_section *section, Elf_Data *data, int index,
			    GElf_Rela *relocation)
{
	GElf_Rel plain;
	if (section->header.sh_type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
	return true;
}

static const char *target_name(const struct elf_file *file, const struct elf_section *relocations,
			       const GElf_Rela *relocation, const struct symtab *table)
{
	if (GELF_R_TYPE(relocation->r_info) == find_arch(file)->irelative) {
		struct code_address resolver = {NULL, (uint64_t)relocation->r_addend};
		struct symtab_match match;
		return symtab_find(table, resolver, &match) && match.address == resolver.address
			       ? match.name
			       : NULL;
	}
	struct elf_section symbols;
	GElf_Sym symbol;
	if (!elf_section_at(file->elf, relocations->header.sh_link, &symbols) ||
	    !gelf_getsym(elf_section_data(&symbols), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(file->elf, symbols.header.sh_link, symbol.st_name);
}

/* From the first slot to the last. Most relocations are of data, far from these. */
static struct address_range span_of_slots(const struct table *stubs)
{
	struct address_range span = {UINT64_MAX, 0};
	for (size_t i = 0; i < stubs->count; i++) {
		uint64_t slot = ((const struct stub *)table_at(stubs, i))->key;
		span.start = slot < span.start ? slot : span.start;
		span.end = slot > span.end ? slot : span.end;
	}
	return span;
}

static void name_stubs(const struct elf_file *file, const struct elf_section *section,
		       const struct symtab *table, struct address_range slots, struct table *stubs)
{
	Elf_Data *data = elf_section_data(section);
	GElf_Rela relocation;
	for (int i = 0; data && read_relocation(section, data, i, &relocation); i++) {
		if (relocation.r_offset < slots.start || relocation.r_offset > slots.end)
			continue;
		struct stub *stub = table_find(stubs, &relocation.r_offset);
		if (stub)
			stub->target = target_name(file, section, &relocation, table);
	}
}

static uint64_t find_got(const struct elf_file *file)
{
	struct elf_section section;
	return elf_find_section(file->elf, ".got.plt", &section) ||
			       elf_find_section(file->elf, ".got", &section)
		       ? section.header.sh_addr
		       : 0;
}

struct error *elf_add_plt_stubs(const struct elf_file *file, struct symtab *table)
{
	const struct symbol_arch *arch = find_arch(file);
	if (!arch || file->header.e_type == ET_REL)
		return NULL;
	struct table stubs DEINIT(table_deinit) = TABLE_OF(struct stub);
	uint64_t got = find_got(file);
	for (struct elf_section section = {0}; elf_next_section(file->elf, &section);) {
		if (starts_with(section.name, ".plt") || !strcmp(section.name, ".iplt"))
			TRY(find_stubs(arch, &section, got, &stubs));
	}
	struct address_range slots = span_of_slots(&stubs);
	for (struct elf_section section = {0};
	     stubs.count && elf_next_section(file->elf, &section);) {
		unsigned type = section.header.sh_type;
		if ((type == SHT_RELA || type == SHT_REL) && (section.header.sh_flags & SHF_ALLOC))
			name_stubs(file, &section, table, slots, &stubs);
	}
	for (size_t i = 0; i < stubs.count; i++) {
		const struct stub *stub = table_at(&stubs, i);
		if (!stub->target || !*stub->target)
			continue;
		struct text name DEINIT(text_deinit) = {0};
		text_add(&name, "%.*s@plt", (int)strcspn(stub->target, "@"), stub->target);
		TRY(text_check(&name));
		struct symtab_input input = {
			.at.address = stub->address, .name = name.data, .size = stub->size};
		TRY(symtab_add(table, &input));
	}
	return NULL;
}

struct error *elf_add_jump_targets(const struct elf_file *file, struct symtab *table)
{
	const struct symbol_arch *arch = find_arch(file);
	struct elf_section text;
	const Elf_Data *data = arch && elf_find_section(file->elf, ".text", &text)
				       ? elf_section_data(&text)
				       : NULL;
	VECTOR(struct symtab_input) targets CLEANUP_VECTOR = {0};
	vector_for_each(entry, &table->entries) {
		if (!data || entry->start - text.header.sh_addr >= data->d_size)
			continue;
		struct code code = code_at(&text, data, entry->start - text.header.sh_addr);
		struct symtab_input target = {.at.address = arch->jump_target(code),
					      .name = entry->name,
					      .binding = entry->binding};
		struct symtab_match match;
		if (symtab_find(table, target.at, &match) && !match.name &&
		    match.address == target.at.address)
			TRY(vector_push(&targets, target));
	}
	vector_for_each(target, &targets)
		TRY(symtab_add(table, target));
	return NULL;
}
