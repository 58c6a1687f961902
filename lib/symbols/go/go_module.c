/*
 * The search starts from moduledata, and not from the section .gopclntab. An external linker merges
 * that section into .data.rel.ro, only moduledata locates the inlined calls, and from Go 1.26 only
 * it has the start of the text.
 */
#include "lib/symbols/go/go_module.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

/* The places of moduledata's words. A slice is a pointer, a length and a capacity. */
enum {
	AT_HEADER,
	AT_FIRST_SLICE,
	AT_FUNCTIONS_SIZE = 14,
	AT_INDEX_LENGTH = 17,
	AT_END_OF_SLICES = 19,
	AT_MAX_PC = 21,
	AT_TEXT,
	AT_FUNCTION_DATA_1_18 = 38,
	AT_FUNCTION_DATA_1_20 = 40,
	MODULE_WORDS = 48
};

enum {
	MAX_RELOCATED = 16, /* candidates, as each costs a pass over the relocations */
	MAX_SCANNED_BYTES = 256 << 20,
	MAX_FUNCTIONS = 1 << 23,
	MAX_PADDING = 4096
};

struct module_search {
	const struct elf_file *file;
	struct segment_reader *reader;
	unsigned word_size;
	bool has_own_section; /* as from Go 1.26 */
	uint64_t words[MODULE_WORDS];
};

static uint64_t next_word(const struct module_search *search, struct cursor *bytes)
{
	return search->word_size == 8 ? cursor_u64(bytes) : cursor_u32(bytes);
}

/* It is told by its lengths, as its pointers may be 0 until they are relocated. */
static bool read_candidate(struct module_search *search, struct cursor bytes)
{
	uint64_t *words = search->words;
	for (int i = 0; i < MODULE_WORDS; i++) {
		words[i] = next_word(search, &bytes);
		bool is_capacity = i >= AT_FIRST_SLICE + 2 && i < AT_END_OF_SLICES && i % 3 == 0;
		if (is_capacity && (!words[i] || words[i] != words[i - 1]))
			return false;
	}
	return words[AT_INDEX_LENGTH] <= MAX_FUNCTIONS &&
	       words[AT_FUNCTIONS_SIZE] / 8 >= words[AT_INDEX_LENGTH];
}

/* lld leaves a PIE's pointers 0, and has their values only in its relocations. */
static void relocate(struct module_search *search, uint64_t address)
{
	struct elf_section section;
	if (search->word_size != 8 || !elf_find_section(search->file->elf, ".rela.dyn", &section))
		return;
	unsigned relative = search->file->header.e_machine == EM_AARCH64 ? R_AARCH64_RELATIVE
									 : R_X86_64_RELATIVE;
	for (uint64_t at = 0; at < section.header.sh_size && at < MAX_SCANNED_BYTES;
	     at += sizeof(Elf64_Rela)) {
		struct cursor entry = segment_reader_read(
			search->reader, section.header.sh_addr + at, sizeof(Elf64_Rela));
		uint64_t word = (cursor_u64(&entry) - address) / 8, info = cursor_u64(&entry),
			 addend = cursor_u64(&entry);
		if (entry.failed)
			return;
		if (word < MODULE_WORDS && ELF64_R_TYPE(info) == relative)
			search->words[word] = addend;
	}
}

/* From Go 1.26 it follows the functions, by which it is still found if moduledata gains a field. */
static uint64_t find_function_data(const struct module_search *search,
				   const struct go_module *module)
{
	if (!search->has_own_section)
		return search->words[module->is_before_1_20 ? AT_FUNCTION_DATA_1_18
							    : AT_FUNCTION_DATA_1_20];
	for (int i = AT_FUNCTION_DATA_1_20; i < MODULE_WORDS; i++) {
		if (search->words[i] - module->functions.end < MAX_PADDING)
			return search->words[i];
	}
	return 0;
}

static bool read_header(const struct module_search *search, struct go_module *module)
{
	const uint64_t *words = search->words;
	uint64_t start = words[AT_HEADER];
	struct cursor header =
		segment_reader_read(search->reader, start, 8 + 8 * (size_t)search->word_size);
	uint32_t magic = cursor_u32(&header);
	uint16_t padding = cursor_u16(&header);
	*module = (struct go_module){.is_before_1_20 = magic == MAGIC_1_18,
				     .instruction_unit = cursor_u8(&header),
				     .text = {words[AT_TEXT], words[AT_MAX_PC]}};
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || !module->instruction_unit ||
	    cursor_u8(&header) != search->word_size)
		return false;
	module->function_count = next_word(search, &header);
	cursor_bytes(&header, 2 * (uint64_t)search->word_size); /* nfiles and textStart */
	struct address_range *parts[] = {&module->names, &module->units, &module->files,
					 &module->pc_values, &module->functions};
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		parts[i]->start = start + next_word(search, &header);
		if (i && (parts[i - 1]->end = parts[i]->start) < parts[i - 1]->start)
			return false;
	}
	module->functions.end = module->functions.start + words[AT_FUNCTIONS_SIZE];
	module->function_data = find_function_data(search, module);
	return !header.failed && module->function_count + 1 == words[AT_INDEX_LENGTH] &&
	       module->functions.end > module->functions.start &&
	       module->text.end > module->text.start;
}

bool go_module_find(const struct elf_file *file, struct segment_reader *reader,
		    struct go_module *module)
{
	struct elf_section section;
	struct module_search search = {
		.file = file,
		.reader = reader,
		.word_size = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
		.has_own_section = elf_find_section(file->elf, ".go.module", &section)};
	if (!search.has_own_section && !elf_find_section(file->elf, ".noptrdata", &section))
		return false;
	int relocated = 0;
	for (uint64_t at = 0;
	     at < section.header.sh_size && at < MAX_SCANNED_BYTES && relocated < MAX_RELOCATED;
	     at += search.word_size) {
		uint64_t address = section.header.sh_addr + at;
		struct cursor bytes = segment_reader_read(reader, address,
							  MODULE_WORDS * (size_t)search.word_size);
		if (!cursor_left(&bytes))
			break;
		if (!read_candidate(&search, bytes))
			continue;
		if (!search.words[AT_HEADER]) {
			relocate(&search, address);
			relocated++;
		}
		if (read_header(&search, module))
			return true;
	}
	return false;
}
