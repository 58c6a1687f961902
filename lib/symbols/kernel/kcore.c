#include "lib/symbols/kernel/kcore.h"

#include <fcntl.h>
#include <gelf.h>

DEFINE_CLEANUP(Elf *, elf_end)

struct error *kcore_open(struct kcore *kcore)
{
	*kcore = (struct kcore){.fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC)};
	if (kcore->fd < 0)
		return error_os(errno, "cannot open /proc/kcore");
	elf_version(EV_CURRENT);
	Elf *elf CLEANUP(elf_end) = elf_begin(kcore->fd, ELF_C_READ, NULL);
	GElf_Phdr header;
	for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_LOAD)
			TRY(vector_push(&kcore->segments,
					(struct kcore_segment){header.p_vaddr, header.p_filesz,
							       header.p_offset}));
	}
	return kcore->segments.count ? NULL : error_new("/proc/kcore shows no memory");
}

bool kcore_read(const struct kcore *kcore, uint64_t address, void *bytes, size_t size)
{
	vector_for_each(segment, &kcore->segments) {
		if (address - segment->address < segment->size)
			return pread(kcore->fd, bytes, size,
				     (off_t)(segment->offset + address - segment->address)) ==
			       (ssize_t)size;
	}
	return false;
}

void kcore_close(struct kcore *kcore)
{
	close_fd(&kcore->fd);
	vector_free(&kcore->segments);
}
