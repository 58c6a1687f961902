#include "lib/base/huge_pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
	HUGE_PAGE = 2 << 20
};

void *malloc_for_filling(size_t size)
{
	if (size < HUGE_PAGE / 2 || size > SIZE_MAX - HUGE_PAGE)
		return malloc(size);
	/* A last part is worth a huge page if it fills half of one. */
	size_t huge = (size + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
	void *memory;
	if (posix_memalign(&memory, HUGE_PAGE, huge > size ? huge : size))
		return NULL;
	madvise(memory, huge, MADV_HUGEPAGE);
	return memory;
}
