/* Writes the frames or the stacks, in blocks where it can (row_block.h). Private to lib/store. */
#ifndef OPLITE_STORE_WRITE_BLOCK_WRITER_H
#define OPLITE_STORE_WRITE_BLOCK_WRITER_H

#include "lib/base/pool.h"
#include "lib/base/radix.h"
#include "lib/store/connection.h"
#include "lib/store/row_block.h"

struct row_inserter;

struct block_writer {
	struct row_inserter *inserter; /* for loose rows */
	enum table_id table;
	sqlite3_stmt *get_block, *put_block, *drop_block, *drop_loose;
	/* The `held` rows of the block that is being filled. The first `loose` are in the file. */
	char *rows;
	row_id first;
	unsigned held, loose;
	/* New values for earlier rows, kept so that their blocks are rewritten once and not often.
	 */
	VECTOR(char) changed;
	struct sorter changed_ids;
	struct pool strings;
	block_blob blob;
};

/* Start from a zeroed one, and deinit it also if this fails. Raises *last_id past the blocks. */
struct error *block_writer_init(struct block_writer *writer, struct row_inserter *inserter,
				enum table_id table, row_id *last_id);
void block_writer_deinit(struct block_writer *writer);
/* Each id is one more than the last. */
struct error *block_writer_add(struct block_writer *writer, const void *row, row_id id);
struct error *block_writer_replace(struct block_writer *writer, const void *row, row_id id);
/* Before a commit. */
struct error *block_writer_flush(struct block_writer *writer);

#endif
