#include "lib/symbols/find/unlinked_jumps.h"

#include <endian.h>

#include "lib/symbols/elf/elf_file.h"

/* The bits to set in the relocated word; 0 if it is no jump's or call's. */
static uint32_t far_bits(unsigned machine, uint64_t type)
{
	if (machine == EM_X86_64 && (type == R_X86_64_PC32 || type == R_X86_64_PLT32))
		return UNLINKED_JUMP_DISTANCE;
	if (machine == EM_AARCH64 && (type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26))
		return UNLINKED_JUMP_DISTANCE / 4;
	return 0;
}

static struct error *patch_section(int fd, unsigned machine, Elf_Data *relocations,
				   const GElf_Shdr *code)
{
	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		uint32_t word, bits = far_bits(machine, GELF_R_TYPE(relocation.r_info));
		off_t at = (off_t)(code->sh_offset + relocation.r_offset);
		if (!bits || relocation.r_offset >= code->sh_size ||
		    pread(fd, &word, sizeof(word), at) != sizeof(word))
			continue;
		word |= htole32(bits);
		if (pwrite(fd, &word, sizeof(word), at) < 0)
			return error_os(errno, "cannot change its copy");
	}
	return NULL;
}

struct error *binary_copy_with_far_jumps(const struct binary *binary, int *result)
{
	int fd CLEANUP(close) = -1;
	TRY(elf_file_copy(binary->main, &fd));
	Elf *elf CLEANUP(elf_end) = elf_begin_untrusted(binary->main->fd);
	for (struct elf_section section = {0}, code; elf && elf_next_section(elf, &section);) {
		if (section.header.sh_type == SHT_RELA &&
		    elf_section_at(elf, section.header.sh_info, &code) &&
		    (code.header.sh_flags & SHF_EXECINSTR))
			TRY(patch_section(fd, binary->main->header.e_machine,
					  elf_section_data(&section), &code.header));
	}
	*result = take_fd(&fd);
	return NULL;
}
