/* Faulting in a huge page costs about a sixth of what its 512 small ones do. */
#ifndef OPLITE_BASE_HUGE_PAGES_H
#define OPLITE_BASE_HUGE_PAGES_H

#include <stddef.h>

/* As malloc, for memory that is about to be written from end to end. */
void *malloc_for_filling(size_t size);

#endif
