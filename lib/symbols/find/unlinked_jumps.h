/* In a module, a jump that awaits its relocation seems to lead to itself or the next instruction.
 */
#ifndef OPLITE_SYMBOLS_FIND_UNLINKED_JUMPS_H
#define OPLITE_SYMBOLS_FIND_UNLINKED_JUMPS_H

#include "lib/symbols/find/binary.h"

/* Added to each such target. */
enum {
	UNLINKED_JUMP_DISTANCE = 1 << 26
};

/* Gives a copy of the module in which they lead far away, so that objdump draws no arrows. */
struct error *binary_copy_with_far_jumps(const struct binary *binary, int *fd);

#endif
