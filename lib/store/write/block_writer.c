#include "lib/store/write/block_writer.h"

#include "lib/store/write/row_inserter.h"

enum {
	MAX_CHANGED_ROWS = 1 << 16
};

static const struct table_layout *layout_of(const struct block_writer *writer)
{
	return &table_layouts[writer->table];
}

struct error *block_writer_init(struct block_writer *writer, struct row_inserter *inserter,
				enum table_id table, row_id *last_id)
{
	writer->inserter = inserter;
	writer->table = table;
	const struct table_layout *layout = layout_of(writer);
	int64_t last_block;
	TRY(connection_get_last_id(inserter->connection, block_tables[table], &last_block));
	if (last_block > INT32_MAX / BLOCK_ROWS)
		return connection_damaged(inserter->connection, "an id is out of range");
	if (last_block && *last_id < (last_block + 1) * BLOCK_ROWS)
		*last_id = (row_id)((last_block + 1) * BLOCK_ROWS - 1);
	writer->first = (*last_id / BLOCK_ROWS + 1) * BLOCK_ROWS;
	TRY_ALLOC(writer->rows = calloc(BLOCK_ROWS, layout->row_size));
	return NULL;
}

void block_writer_deinit(struct block_writer *writer)
{
	sqlite3_finalize(writer->get_block);
	sqlite3_finalize(writer->put_block);
	sqlite3_finalize(writer->drop_block);
	sqlite3_finalize(writer->drop_loose);
	free(writer->rows);
	vector_free(&writer->changed);
	sorter_deinit(&writer->changed_ids);
	pool_deinit(&writer->strings);
	vector_free(&writer->blob);
}

static struct error *prepare_text(const struct block_writer *writer, struct text *sql,
				  sqlite3_stmt **statement)
{
	TRY(text_check(sql));
	struct error *error =
		connection_prepare(writer->inserter->connection, sql->data, statement);
	text_deinit(sql);
	return error;
}

/* Not before the first block, as many recordings have none. ?1 is a block's id in each. */
static struct error *prepare(struct block_writer *writer)
{
	if (writer->drop_loose)
		return NULL;
	const struct table_layout *layout = layout_of(writer);
	const char *blocks = block_tables[writer->table];
	struct text sql DEINIT(text_deinit) = {0};
	text_add(&sql, "SELECT ");
	schema_add_column_names(&sql, layout);
	text_add(&sql, " FROM %s WHERE id = ?1", blocks);
	TRY(prepare_text(writer, &sql, &writer->get_block));
	text_add(&sql, "INSERT OR REPLACE INTO %s(", blocks);
	schema_add_column_names(&sql, layout);
	text_add(&sql, ") VALUES(?1");
	for (size_t i = 0; i < layout->column_count; i++)
		text_add(&sql, ", ?");
	text_add(&sql, ")");
	TRY(prepare_text(writer, &sql, &writer->put_block));
	text_add(&sql, "DELETE FROM %s WHERE id = ?1", blocks);
	TRY(prepare_text(writer, &sql, &writer->drop_block));
	text_add(&sql, "DELETE FROM %s WHERE id >= ?1 * %d AND id < (?1 + 1) * %d", layout->name,
		 BLOCK_ROWS, BLOCK_ROWS);
	return prepare_text(writer, &sql, &writer->drop_loose);
}

static struct error *run_for_block(const struct block_writer *writer, sqlite3_stmt *statement,
				   row_id first)
{
	sqlite3_bind_int64(statement, 1, first / BLOCK_ROWS);
	return connection_execute(writer->inserter->connection, statement);
}

static struct error *write_block(struct block_writer *writer, const char *rows, row_id first)
{
	const struct table_layout *layout = layout_of(writer);
	for (size_t i = 0; i < layout->column_count; i++) {
		writer->blob.count = 0;
		TRY(row_block_pack(layout, &layout->columns[i], rows, first, &writer->blob));
		const void *bytes = writer->blob.count ? writer->blob.items : NULL;
		if (sqlite3_bind_blob64(writer->put_block, (int)i + 2, bytes, writer->blob.count,
					SQLITE_TRANSIENT))
			return connection_error(writer->inserter->connection);
	}
	return run_for_block(writer, writer->put_block, first);
}

static struct error *write_loose(struct block_writer *writer, const char *rows, row_id first,
				 unsigned from, unsigned end)
{
	for (unsigned slot = from; slot < end; slot++)
		TRY(row_inserter_write(writer->inserter, writer->table,
				       rows + slot * layout_of(writer)->row_size, first + slot));
	return NULL;
}

/* A row's text is the caller's, or SQLite's, and does not last. */
static struct error *keep_text(struct block_writer *writer, char *row)
{
	const struct table_layout *layout = layout_of(writer);
	for (size_t i = 0; i < layout->column_count; i++) {
		if (layout->columns[i].type == COLUMN_TEXT)
			TRY(pool_adopt(&writer->strings,
				       (const char **)(row + layout->columns[i].offset)));
	}
	return NULL;
}

static struct error *copy_row(struct block_writer *writer, char *rows, size_t index,
			      const void *row)
{
	size_t size = layout_of(writer)->row_size;
	return keep_text(writer, memcpy(rows + index * size, row, size));
}

struct error *block_writer_add(struct block_writer *writer, const void *row, row_id id)
{
	if (id < writer->first)
		return row_inserter_write(writer->inserter, writer->table, row, id);
	TRY(copy_row(writer, writer->rows, writer->held, row));
	if (++writer->held < BLOCK_ROWS)
		return NULL;
	row_id first = writer->first;
	unsigned loose = writer->loose;
	writer->first += BLOCK_ROWS;
	writer->held = writer->loose = 0;
	if (!row_block_can_pack(layout_of(writer), writer->rows))
		return write_loose(writer, writer->rows, first, loose, BLOCK_ROWS);
	TRY(prepare(writer));
	if (loose)
		TRY(run_for_block(writer, writer->drop_loose, first));
	return write_block(writer, writer->rows, first);
}

static struct error *unpack_block(struct block_writer *writer, row_id first, char *rows)
{
	const struct table_layout *layout = layout_of(writer);
	memset(rows, 0, BLOCK_ROWS * layout->row_size);
	for (size_t i = 0; i < layout->column_count; i++) {
		if (!row_block_unpack(layout, &layout->columns[i],
				      connection_column_bytes(writer->get_block, (int)i + 1), first,
				      rows))
			return connection_damaged(writer->inserter->connection,
						  "a block of rows is malformed");
	}
	for (size_t slot = 0; slot < BLOCK_ROWS; slot++)
		TRY(keep_text(writer, rows + slot * layout->row_size));
	return NULL;
}

static struct error *read_block(struct block_writer *writer, row_id first, char *rows,
				bool *is_packed)
{
	sqlite3_bind_int64(writer->get_block, 1, first / BLOCK_ROWS);
	int status = sqlite3_step(writer->get_block);
	*is_packed = status == SQLITE_ROW;
	struct error *error = *is_packed ? unpack_block(writer, first, rows)
			      : status == SQLITE_DONE
				      ? NULL
				      : connection_error(writer->inserter->connection);
	sqlite3_reset(writer->get_block);
	return error;
}

/* All of these changes are to one block. `rows` is room for it. */
static struct error *change_block(struct block_writer *writer, const struct sort_key *change,
				  const struct sort_key *end, char *rows)
{
	size_t size = layout_of(writer)->row_size;
	row_id first = (row_id)(change->key - change->key % BLOCK_ROWS);
	bool is_packed;
	TRY(read_block(writer, first, rows, &is_packed));
	for (; change < end; change++) {
		const char *row = writer->changed.items + change->index * size;
		if (is_packed)
			memcpy(rows + (change->key - first) * size, row, size);
		else
			TRY(row_inserter_write(writer->inserter, writer->table, row,
					       (row_id)change->key));
	}
	if (!is_packed)
		return NULL;
	if (row_block_can_pack(layout_of(writer), rows))
		return write_block(writer, rows, first);
	TRY(run_for_block(writer, writer->drop_block, first));
	return write_loose(writer, rows, first, 0, BLOCK_ROWS);
}

static struct error *write_changes(struct block_writer *writer)
{
	if (!writer->changed.count)
		return NULL;
	char *rows CLEANUP(free) = calloc(BLOCK_ROWS, layout_of(writer)->row_size);
	TRY_ALLOC(rows);
	TRY(prepare(writer));
	/* The sort is stable, so a row's last change wins. */
	TRY(sorter_sort(&writer->changed_ids));
	const struct sort_key *start = writer->changed_ids.order.items;
	const struct sort_key *end = start + writer->changed_ids.order.count;
	for (const struct sort_key *next = start + 1; next <= end; next++) {
		if (next < end && next->key / BLOCK_ROWS == start->key / BLOCK_ROWS)
			continue;
		TRY(change_block(writer, start, next, rows));
		start = next;
	}
	writer->changed.count = writer->changed_ids.order.count = 0;
	return NULL;
}

struct error *block_writer_replace(struct block_writer *writer, const void *row, row_id id)
{
	if (id >= writer->first) {
		unsigned slot = id - writer->first;
		TRY(copy_row(writer, writer->rows, slot, row));
		return slot < writer->loose
			       ? row_inserter_write(writer->inserter, writer->table, row, id)
			       : NULL;
	}
	size_t index = writer->changed_ids.order.count;
	TRY(vector_extend_to(&writer->changed, (index + 1) * layout_of(writer)->row_size));
	TRY(copy_row(writer, writer->changed.items, index, row));
	TRY(sorter_add(&writer->changed_ids, id, index));
	return index + 1 < MAX_CHANGED_ROWS ? NULL : write_changes(writer);
}

struct error *block_writer_flush(struct block_writer *writer)
{
	TRY(write_changes(writer));
	TRY(write_loose(writer, writer->rows, writer->first, writer->loose, writer->held));
	writer->loose = writer->held;
	return NULL;
}
