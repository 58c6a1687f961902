/*
 * A module is not linked, so objdump shows a false target, and the true one on a line of its own.
 */
#ifndef OPLITE_REPORT_RELOCATION_H
#define OPLITE_REPORT_RELOCATION_H

#include "lib/symbols/find/binary.h"

/*
 * Adds the instruction with the true target in place of the false one. Adds nothing if `remark` is
 * no relocation of such a target.
 */
void relocation_apply(const struct binary *binary, const char *instruction, const char *remark,
		      struct text *text);

#endif
