/* Unpacks gzip, xz and zstd into anonymous files, which libelf then reads like any other. */
#ifndef OPLITE_SYMBOLS_ELF_DECOMPRESS_H
#define OPLITE_SYMBOLS_ELF_DECOMPRESS_H

#include <stdbool.h>

#include "lib/base/error.h"

bool is_compressed(const void *start, size_t size);
struct error *decompress(const void *data, size_t size, int *fd);
/*
 * For an ELF section, whose header gives the method (ELFCOMPRESS_*) and the exact size of the
 * result. The error has ENOTSUP for a method that this build lacks.
 */
struct error *decompress_section(unsigned method, const void *data, size_t size, void *result,
				 size_t result_size);
/* The length of a name without its .gz, .xz or .zst. */
size_t length_without_compression(const char *name);

#endif
