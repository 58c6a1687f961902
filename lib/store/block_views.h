/* SQL that finds a frame or a stack, whether it is loose or packed (row_block.h), for the views. */
#ifndef OPLITE_STORE_BLOCK_VIEWS_H
#define OPLITE_STORE_BLOCK_VIEWS_H

/* clang-format off */
/* Joins the row of `table` that has this id. The macros below read it as `row`. */
#define JOIN_ROW(table, row, id) \
	"  LEFT JOIN " table "_block AS " row "_block ON " row "_block.id = (" id ") >> 6\n" \
	"  LEFT JOIN slot AS " row "_slot ON " row "_slot.id = (" id ") & 63\n" \
	"  LEFT JOIN " table " AS " row " ON " row ".id = CASE WHEN " row "_block.id IS NULL THEN " id " END\n"

#define BLOB_OF(row, column) row "_block." column
#define MARK_OF(row, column) "instr(" BLOB_OF(row, column) ", " row "_slot.mark)"
/* 0 if the row has no mark. */
#define PACKED_NUMBER(row, column) \
	"CAST(hex(substr(" BLOB_OF(row, column) ", nullif(" MARK_OF(row, column) ", 0) + 1, 9)) AS INTEGER)"
#define PACKED_NUMBER_OR(row, column, usual) \
	"CASE WHEN " MARK_OF(row, column) " THEN " PACKED_NUMBER(row, column) " ELSE " usual " END"

/* A reference that is missing reads as 0, which joins no row. */
#define FRAME_NUMBER(row, column) "coalesce(" row "." column ", " PACKED_NUMBER(row, column) ")"
/* printf stops at the NUL. */
#define FRAME_SECTION(row) \
	"CASE WHEN " MARK_OF(row, "section") " THEN printf('%s', substr(" BLOB_OF(row, "section") ", " \
	MARK_OF(row, "section") " + 1)) ELSE " row ".section END"
#define FRAME_ADDRESS(row, image) "printf('0x%016x', " image ".base + " FRAME_NUMBER(row, "address") ")"
#define FRAME_LINE(row) "nullif(" FRAME_NUMBER(row, "line") ", 0)"

#define STACK_FRAME(id) "coalesce(stack.frame, " PACKED_NUMBER_OR("stack", "frame", id) ")"
/* Joins `image` and `symbol`, and `frame` for the macros above. */
#define JOIN_CODE(frame_id) \
	JOIN_ROW("frame", "frame", frame_id) \
	"  CROSS JOIN image ON image.id = " FRAME_NUMBER("frame", "image") "\n" \
	"  LEFT JOIN symbol ON symbol.id = " FRAME_NUMBER("frame", "symbol") "\n"
/* json_each of a number gives that number, which is then worked out once and not at each use. */
#define JOIN_STACK(id) \
	JOIN_ROW("stack", "stack", id) \
	"  CROSS JOIN json_each(" STACK_FRAME(id) ") AS leaf\n" \
	JOIN_CODE("leaf.atom")
#define JOIN_SOURCE_FILE "  LEFT JOIN source_file ON source_file.id = " FRAME_NUMBER("frame", "file")

/*
 * Every stack, as `node`. No index leads from an id into this, so SQLite must keep the rows for the
 * statement and index them itself. The LIMIT and the join before it leave it no other plan.
 */
#define PACKED_STACK_ID "stack_block.id * 64 + stack_slot.id"
#define EVERY_STACK \
	"(SELECT 1) CROSS JOIN (SELECT id, parent, frame FROM stack UNION ALL\n" \
	"  SELECT CAST(" PACKED_STACK_ID " AS INTEGER),\n" \
	"    CAST(nullif(" PACKED_NUMBER_OR("stack", "parent", PACKED_STACK_ID " - 1") ", 0) AS INTEGER),\n" \
	"    " PACKED_NUMBER_OR("stack", "frame", PACKED_STACK_ID) "\n" \
	"  FROM stack_block CROSS JOIN slot AS stack_slot LIMIT -1) AS node\n"
/* clang-format on */

#endif
