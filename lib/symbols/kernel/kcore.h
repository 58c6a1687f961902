/* Reads the running kernel's code, as it is now patched, from /proc/kcore. */
#ifndef OPLITE_SYMBOLS_KERNEL_KCORE_H
#define OPLITE_SYMBOLS_KERNEL_KCORE_H

#include "lib/base/vector.h"

struct kcore_segment {
	uint64_t address, size, offset;
};

struct kcore {
	int fd;
	VECTOR(struct kcore_segment) segments;
};

/* Close it even if this fails. Every read then fails too. */
struct error *kcore_open(struct kcore *kcore);
bool kcore_read(const struct kcore *kcore, uint64_t address, void *bytes, size_t size);
void kcore_close(struct kcore *kcore);

#endif
