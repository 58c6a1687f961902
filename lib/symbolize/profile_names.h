/* Symbolizes the frames of one image of a profile that is in memory. */
#ifndef OPLITE_SYMBOLIZE_PROFILE_NAMES_H
#define OPLITE_SYMBOLIZE_PROFILE_NAMES_H

#include "lib/store/read/profile.h"
#include "lib/symbols/find/binary.h"

/* Takes the binary's names if they are better than the image's, and its lines if they are wanted.
 */
struct error *profile_name_from_binary(struct profile *profile, struct image *image,
				       const struct binary *binary, bool needs_lines);
/* `symbols` count from _stext. */
struct error *profile_name_from_kernel_list(struct profile *profile, struct image *image,
					    const struct symtab *symbols);

#endif
