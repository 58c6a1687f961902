/*
 * Frames and stacks are many, small and nearly all numbers, and SQLite spends more on a row than on
 * what it holds. So the rows with the ids from 64 * N to 64 * N + 63 are stored as row N of
 * `frame_block` or `stack_block`. The rest are loose, in `frame` or `stack`: those that fill no
 * block, those of a block that has a value which cannot be packed, and those of format 1.
 *
 * A block has a blob for each column. For each row whose value is not the usual one, in order, the
 * blob has the row's mark, which is FIRST_MARK + id % 64, and then the value. A number is two
 * decimal digits to a byte, and 0 has none. SQL finds the mark with instr(), and reads the number
 * with hex() and CAST, which stops at the letter of the next mark. Text is ASCII and ends with a
 * NUL. Private to lib/store.
 */
#ifndef OPLITE_STORE_ROW_BLOCK_H
#define OPLITE_STORE_ROW_BLOCK_H

#include "lib/base/cursor.h"
#include "lib/store/schema.h"

enum {
	BLOCK_ROWS = 64,
	FIRST_MARK = 0xa0
};

typedef VECTOR(unsigned char) block_blob;

/* Each function takes BLOCK_ROWS rows, of which the first has the id `first`. */
bool row_block_can_pack(const struct table_layout *layout, const void *rows);
/* Adds one column's blob to `blob`. The rows must be ones that can be packed. */
struct error *row_block_pack(const struct table_layout *layout, const struct column *column,
			     const void *rows, row_id first, block_blob *blob);
/*
 * Sets one member of rows that were zeroed. References are not checked, and text points into the
 * blob. False if the blob is malformed.
 */
bool row_block_unpack(const struct table_layout *layout, const struct column *column,
		      struct cursor blob, row_id first, void *rows);

#endif
