/*
 * What a build id does not prove. patchelf keeps the id and moves the code within the file, and a
 * fixed --build-id gives one id to different code.
 */
#ifndef OPLITE_SYMBOLS_ELF_CODE_IDENTITY_H
#define OPLITE_SYMBOLS_ELF_CODE_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>

/* An executable mapping of a file. What is not known of `start` and `size` is 0. */
struct file_mapping {
	uint64_t start, size, offset;
};

enum mapping_fit {
	FIT_NONE,
	FIT_PART, /* of an executable segment, as mprotect leaves it */
	FIT_WHOLE /* whole segments, as a loader maps them */
};

/* These take a descriptor of an ELF file. */
enum mapping_fit code_fit(int fd, struct file_mapping mapping);
/*
 * Whether it is code of a fixed executable, mapped away from all its segments, as V8 maps its
 * builtins again. That says little of whether this is the file that ran.
 */
bool code_is_second_view(int fd, struct file_mapping mapping);
/*
 * Of .text's address, size and bytes, which strip and patchelf leave alone; of a large one, only
 * evenly spread blocks. 0 if there is no such section.
 */
uint64_t code_hash(int fd);
/* The same of its symbols' names, which GNU ld leaves out of a build id. */
uint64_t code_names_hash(int fd);
/* Whether both have .text at one address and of one size, as a program and its debug file do. */
bool code_has_same_extent(int fd, int other_fd);

static inline bool code_hashes_differ(uint64_t left, uint64_t right)
{
	return left && right && left != right;
}

#endif
