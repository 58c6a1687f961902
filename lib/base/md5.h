/* MD5 (RFC 1321), because it is what compilers note of a source file. */
#ifndef OPLITE_BASE_MD5_H
#define OPLITE_BASE_MD5_H

#include <stddef.h>

enum {
	MD5_BYTES = 16
};

/* Hexadecimal, or empty when unknown. */
struct md5 {
	char text[2 * MD5_BYTES + 1];
};

struct md5 md5_of(const void *data, size_t size);
struct md5 md5_from_digest(const void *digest);

#endif
