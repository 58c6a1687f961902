#include "lib/symbols/elf/code_identity.h"

#include "lib/base/table.h"
#include "lib/symbols/elf/elf_file.h"

enum {
	HASHED_BLOCKS = 16,
	BLOCK_SIZE = 4096,
	MAX_SEGMENTS = 64
};

struct layout {
	bool is_fixed; /* not position-independent */
	bool is_x86;
	size_t count;
	GElf_Phdr segments[MAX_SEGMENTS];
};

static uint64_t round_up(uint64_t value, uint64_t page)
{
	return (value + page - 1) & -page;
}

/* A loader first maps the span of all segments, and the kernel merges adjacent mappings. */
static bool spans_segments(const struct layout *layout, size_t first, uint64_t size, uint64_t page)
{
	uint64_t end = (layout->segments[first].p_vaddr & -page) + size;
	bool has_code = false;
	for (size_t i = first; i < layout->count; i++) {
		const GElf_Phdr *last = &layout->segments[i];
		has_code |= last->p_flags & PF_X;
		if (has_code && (end == round_up(last->p_vaddr + last->p_filesz, page) ||
				 end == round_up(last->p_vaddr + last->p_memsz, page)))
			return true;
	}
	return false;
}

static enum mapping_fit fit_with_page_size(const struct layout *layout, struct file_mapping mapping,
					   uint64_t page)
{
	enum mapping_fit fit = FIT_NONE;
	for (size_t i = 0; i < layout->count; i++) {
		const GElf_Phdr *segment = &layout->segments[i];
		uint64_t first = segment->p_offset & -page;
		uint64_t end = round_up(segment->p_offset + segment->p_filesz, page);
		if (layout->is_fixed && mapping.start &&
		    mapping.start - mapping.offset != segment->p_vaddr - segment->p_offset)
			continue;
		if (mapping.offset == first && spans_segments(layout, i, mapping.size, page))
			return FIT_WHOLE;
		if ((segment->p_flags & PF_X) && mapping.offset >= first && mapping.offset < end &&
		    mapping.size <= end - mapping.offset)
			fit = FIT_PART;
	}
	return fit;
}

static bool read_layout(int fd, struct layout *layout)
{
	Elf *elf CLEANUP(elf_end) = elf_begin_untrusted(fd);
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header))
		return false;
	*layout = (struct layout){.is_fixed = header.e_type == ET_EXEC,
				  .is_x86 = header.e_machine == EM_X86_64 ||
					    header.e_machine == EM_386};
	GElf_Phdr segment;
	for (int i = 0; layout->count < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			layout->segments[layout->count++] = segment;
	}
	return true;
}

enum mapping_fit code_fit(int fd, struct file_mapping mapping)
{
	struct layout layout;
	if (!read_layout(fd, &layout))
		return FIT_NONE;
	/* A recording does not give its page size. Only x86 has but one. */
	enum mapping_fit best = FIT_NONE;
	for (uint64_t page = 4096; page <= (layout.is_x86 ? 4096 : 65536); page *= 4) {
		bool is_aligned = (mapping.start | mapping.size | mapping.offset) % page == 0;
		enum mapping_fit fit =
			is_aligned ? fit_with_page_size(&layout, mapping, page) : FIT_NONE;
		best = fit > best ? fit : best;
	}
	return best;
}

bool code_is_second_view(int fd, struct file_mapping mapping)
{
	struct layout layout;
	if (!read_layout(fd, &layout) || !layout.is_fixed || !layout.count)
		return false;
	const GElf_Phdr *last = &layout.segments[layout.count - 1];
	bool is_outside = mapping.start >= last->p_vaddr + last->p_memsz ||
			  mapping.start + mapping.size <= layout.segments[0].p_vaddr;
	mapping.start = 0;
	return is_outside && code_fit(fd, mapping);
}

static bool find_header(int fd, const char *name, GElf_Shdr *header)
{
	Elf *elf CLEANUP(elf_end) = elf_begin_untrusted(fd);
	struct elf_section section = {0};
	bool is_found = elf && elf_find_section(elf, name, &section);
	*header = section.header;
	return is_found;
}

static uint64_t hash_section(int fd, const char *name)
{
	GElf_Shdr header;
	if (!find_header(fd, name, &header) || header.sh_type == SHT_NOBITS)
		return 0;
	uint64_t hash = hash_bytes(header.sh_addr, &header.sh_size, sizeof(header.sh_size));
	uint64_t step = header.sh_size / HASHED_BLOCKS + 1;
	step = step > BLOCK_SIZE ? step : BLOCK_SIZE;
	for (uint64_t i = 0, at = 0; i < HASHED_BLOCKS && at < header.sh_size; i++, at += step) {
		unsigned char block[BLOCK_SIZE];
		size_t size = header.sh_size - at < BLOCK_SIZE ? header.sh_size - at : BLOCK_SIZE;
		ssize_t length = pread(fd, block, size, (off_t)(header.sh_offset + at));
		hash = hash_bytes(hash, block, length < 0 ? 0 : (size_t)length);
	}
	/* Positive in SQLite, and never 0. */
	return hash >> 1 | 1;
}

uint64_t code_hash(int fd)
{
	return hash_section(fd, ".text");
}

uint64_t code_names_hash(int fd)
{
	return hash_section(fd, ".strtab");
}

bool code_has_same_extent(int fd, int other_fd)
{
	GElf_Shdr one, other;
	return !find_header(fd, ".text", &one) || !find_header(other_fd, ".text", &other) ||
	       (one.sh_addr == other.sh_addr && one.sh_size == other.sh_size);
}
