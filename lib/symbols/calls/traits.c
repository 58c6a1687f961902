#include "lib/symbols/calls/traits.h"

#include "lib/symbols/elf/elf_file.h"

static bool is_among(const char *name, const char *const *prefixes)
{
	while (*prefixes && !starts_with(name, *prefixes))
		prefixes++;
	return *prefixes;
}

static void note_import(struct traits *traits, const char *name)
{
	static const char *const walkers[] = {"__cxa_throw",
					      "__cxa_rethrow",
					      "__gxx_personality",
					      "_Unwind_",
					      "backtrace",
					      "unw_",
					      "_Ux86",
					      "_UL",
					      "swapcontext",
					      "makecontext",
					      "setcontext",
					      "jump_fcontext",
					      "sigaltstack",
					      NULL};
	static const char *const starters[] = {"execl",  "execv", "fexecve", "posix_spawn",
					       "system", "popen", NULL};
	traits->walks_stacks |= is_among(name, walkers);
	traits->starts_programs |= is_among(name, starters);
	traits->loads_libraries |= !strcmp(name, "dlopen") || !strcmp(name, "dlmopen");
}

static struct error *read_symbols(Elf *elf, const struct elf_section *section,
				  struct traits *traits)
{
	Elf_Data *symbols = elf_section_data(section);
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
		if (symbol.st_shndx == SHN_UNDEF)
			note_import(traits, or_empty(elf_strptr(elf, section->header.sh_link,
								symbol.st_name)));
		else if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
			TRY(vector_push(&traits->resolvers, symbol.st_value));
	}
	return NULL;
}

static bool has_tag(const struct elf_section *section, int64_t tag)
{
	Elf_Data *entries =
		section->header.sh_type == SHT_DYNAMIC ? elf_section_data(section) : NULL;
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry); i++) {
		if (entry.d_tag == tag)
			return true;
	}
	return false;
}

static void read_interpreter(int fd, Elf *elf, struct traits *traits)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_INTERP && header.p_filesz < sizeof(traits->interpreter) &&
		    pread(fd, traits->interpreter, header.p_filesz, (off_t)header.p_offset) < 0)
			*traits->interpreter = '\0';
	}
}

struct error *traits_read(int fd, struct traits *traits)
{
	elf_version(EV_CURRENT);
	Elf *elf CLEANUP(elf_end) = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	if (!elf || !gelf_getehdr(elf, &header))
		return NULL;
	traits->machine = header.e_machine;
	traits->entry = header.e_entry;
	read_interpreter(fd, elf, traits);
	bool is_library = false;
	for (struct elf_section section = {0}; elf_next_section(elf, &section);) {
		if (section.header.sh_type == SHT_DYNSYM || section.header.sh_type == SHT_SYMTAB)
			TRY(read_symbols(elf, &section, traits));
		is_library |= has_tag(&section, DT_SONAME);
		traits->names_auditor |=
			has_tag(&section, DT_AUDIT) || has_tag(&section, DT_DEPAUDIT);
		traits->has_handlers |= !strcmp(section.name, ".gcc_except_table");
		traits->is_go |= ends_with(section.name, ".gopclntab") ||
				 !strcmp(section.name, ".go.buildinfo");
	}
	/* A static program imports nothing that would tell. */
	traits->walks_stacks |=
		traits->is_go || (!is_library && header.e_entry && !*traits->interpreter);
	return NULL;
}

void traits_deinit(struct traits *traits)
{
	vector_free(&traits->resolvers);
}

bool traits_has_resolver(const struct traits *traits, uint64_t address)
{
	vector_for_each(resolver, &traits->resolvers) {
		if (*resolver == address)
			return true;
	}
	return false;
}
