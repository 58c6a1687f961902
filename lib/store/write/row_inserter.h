/* Writes the rows of the tables that have ids. Private to lib/store. */
#ifndef OPLITE_STORE_WRITE_ROW_INSERTER_H
#define OPLITE_STORE_WRITE_ROW_INSERTER_H

#include "lib/store/connection.h"
#include "lib/store/model.h"
#include "lib/store/write/block_writer.h"

struct row_inserter {
	const struct connection *connection;
	struct written_table {
		sqlite3_stmt *put;
		row_id last_id;
		struct block_writer blocks;
	} tables[TABLE_COUNT];
};

/* Start from a zeroed one, and deinit it also if this fails. */
struct error *row_inserter_init(struct row_inserter *inserter, const struct connection *connection);
void row_inserter_deinit(struct row_inserter *inserter);
/* Adds the row and sets *id if that is 0; otherwise replaces that row. */
struct error *row_inserter_put(struct row_inserter *inserter, enum table_id table, const void *row,
			       row_id *id);
/* For block_writer.c: writes a loose row now. */
struct error *row_inserter_write(struct row_inserter *inserter, enum table_id table,
				 const void *row, row_id id);
/* Before a commit. */
struct error *row_inserter_flush(struct row_inserter *inserter);

#endif
