/* Opens the file that has an image's instructions. */
#ifndef OPLITE_REPORT_IMAGE_CODE_H
#define OPLITE_REPORT_IMAGE_CODE_H

#include "lib/store/read/profile.h"
#include "report/annotate/disassembly.h"

/*
 * Only the build that ran will do. The error says which file would; its number is ENOENT unless a
 * file was there and was refused.
 */
struct error *image_code_open(const struct profile *profile, row_id image, struct finder *finder,
			      struct binary **binary);
/* A function's range in that file. `last_sampled` is the highest of its sampled addresses. */
struct code_range function_range(const struct binary *binary, const struct symbol *symbol,
				 uint64_t last_sampled);

#endif
