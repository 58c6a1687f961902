#include <math.h>

#include "lib/store/read/leaves.h"
#include "lib/store/read/reading.h"
#include "lib/store/row_block.h"

struct error *profile_bad_value(const struct profile_file *file, const char *table,
				const char *column)
{
	char what[96];
	snprintf(what, sizeof(what), "%s.%s has a value that makes no sense", table, column);
	return connection_damaged(&file->source->connection, what);
}

static bool read_choice(const struct column *column, const char *text, int format, unsigned *choice)
{
	for (*choice = 0; text && column->choices[*choice]; ++*choice) {
		if (!strcmp(text, column->choices[*choice]))
			return schema_has_choice(column, *choice, format);
	}
	return false;
}

/* Gives false for a value that the column cannot have. Text still belongs to SQLite. */
static bool read_column(const struct profile_file *file, sqlite3_value *value,
			const struct column *column, void *field)
{
	switch (column->type) {
	case COLUMN_TEXT:
		*(const char **)field = (const char *)sqlite3_value_text(value);
		return column->optional || *(const char **)field;
	case COLUMN_U64:
		*(int64_t *)field = sqlite3_value_int64(value);
		return true;
	case COLUMN_I32:
		*(int32_t *)field = sqlite3_value_int(value);
		return true;
	case COLUMN_OPTIONAL_I32: {
		/* Member by member, as rows are compared with their padding. */
		struct optional_i32 *number = field;
		number->is_known = sqlite3_value_type(value) != SQLITE_NULL;
		number->value = sqlite3_value_int(value);
		return true;
	}
	case COLUMN_BOOL:
		*(bool *)field = sqlite3_value_int(value) != 0;
		return true;
	case COLUMN_REAL:
		*(double *)field = sqlite3_value_double(value);
		return !column->is_positive || (*(double *)field > 0 && isfinite(*(double *)field));
	case COLUMN_CHOICE:
		return read_choice(column, (const char *)sqlite3_value_text(value),
				   file->source->connection.format, field);
	case COLUMN_REFERENCE: {
		/* A stack can name only an earlier one as its parent, so there are no cycles. */
		int64_t id = sqlite3_value_int64(value);
		*(row_id *)field = resolve(file, column->target, id);
		return *(row_id *)field || (!id && column->optional);
	}
	}
	return false;
}

struct table_reader {
	struct profile *profile;
	struct profile_file *file;
	enum table_id table;
	uint64_t text_bytes;
	char *rows; /* room for a block */
	bool keeps_only_leaves;
	id_list known_leaves;
};

static void table_reader_deinit(struct table_reader *reader)
{
	free(reader->rows);
	vector_free(&reader->known_leaves);
}

static struct error *keep_rows(struct table_reader *reader, const void *rows, row_id count)
{
	TRY(reader->keeps_only_leaves
		    ? leaves_add(reader->profile, reader->file, reader->table, rows, count,
				 &reader->known_leaves)
		    : profile_add_rows(reader->profile, reader->table, rows, count));
	reader->file->count[reader->table] += count;
	return NULL;
}

static struct error *keep_text(struct table_reader *reader, const struct column *column,
			       const char **text, uint64_t bytes)
{
	/* In a crafted file, many rows can share the overflow pages of one long text. */
	reader->text_bytes += bytes;
	if (reader->text_bytes > most_bytes(reader->file))
		return profile_bad_value(reader->file, table_layouts[reader->table].name,
					 column->name);
	return pool_adopt(&reader->profile->strings, text);
}

static struct error *read_row(void *context, sqlite3_value **values)
{
	struct table_reader *reader = context;
	struct profile_file *file = reader->file;
	const struct table_layout *layout = &table_layouts[reader->table];
	if (sqlite3_value_int64(*values) != (int64_t)file->count[reader->table] + 1)
		return profile_bad_value(file, layout->name, "id");
	char *row = memset(reader->rows, 0, layout->row_size);
	for (size_t i = 0; i < layout->column_count; i++) {
		const struct column *column = &layout->columns[i];
		void *field = row + column->offset;
		if (!read_column(file, values[i + 1], column, field))
			return profile_bad_value(file, layout->name, column->name);
		if (column->type == COLUMN_TEXT && *(const char **)field)
			TRY(keep_text(reader, column, field,
				      (uint64_t)sqlite3_value_bytes(values[i + 1])));
	}
	return keep_rows(reader, row, 1);
}

/* Those that follow the rows that have been read, and whose ids are below `end` unless it is 0. */
static struct error *read_loose_rows(struct table_reader *reader, int64_t end)
{
	const struct table_layout *layout = &table_layouts[reader->table];
	const struct connection *connection = &reader->file->source->connection;
	row_id known = reader->file->count[reader->table];
	struct text sql DEINIT(text_deinit) = {0};
	text_add(&sql, "SELECT count(visit(");
	schema_add_column_values(&sql, layout, connection->format);
	text_add(&sql, ")) FROM %s NOT INDEXED WHERE 1", layout->name);
	if (known)
		text_add(&sql, " AND id > %lld", (long long)known);
	if (end)
		text_add(&sql, " AND id < %lld", (long long)end);
	TRY(text_check(&sql));
	return connection_visit(connection, sql.data, read_row, reader);
}

/* As read_column does. Where a table refers to itself, a row can name only an earlier one. */
static bool resolve_references(const struct table_reader *reader, const struct column *column,
			       row_id first)
{
	const struct profile_file *file = reader->file;
	size_t size = table_layouts[reader->table].row_size;
	char *fields = reader->rows + column->offset;
	const row_id *leaves = file->leaves[column->target].items;
	row_id least = !column->optional, before = file->first[column->target];
	bool is_own = column->target == reader->table;
	row_id last = is_own ? first - 1 : file->count[column->target];
	for (size_t slot = 0; slot < BLOCK_ROWS; slot++, last += is_own) {
		row_id *id = (row_id *)(fields + slot * size);
		if (*id < least || *id > last)
			return false;
		if ((leaves || before) && *id)
			*id = leaves ? leaves[*id - 1] : before + *id;
	}
	return true;
}

/* Its first rows may have been read before, when they were loose. */
static struct error *read_block(struct table_reader *reader, sqlite3_stmt *query, row_id first)
{
	const struct table_layout *layout = &table_layouts[reader->table];
	size_t size = layout->row_size;
	char *rows = memset(reader->rows, 0, BLOCK_ROWS * size);
	for (size_t i = 0; i < layout->column_count; i++) {
		const struct column *column = &layout->columns[i];
		struct cursor blob = connection_column_bytes(query, (int)i + 1);
		/* Blocks can share a blob too, and SQLite has read even those that we skip. */
		reader->text_bytes += cursor_left(&blob);
		if (reader->text_bytes > most_bytes(reader->file))
			return connection_overfull(&reader->file->source->connection);
		if (reader->keeps_only_leaves && !leaves_need_column(reader->table, column))
			continue;
		if (!cursor_left(&blob) && column->optional && column->usual == USUALLY_NONE)
			continue;
		if (!row_block_unpack(layout, column, blob, first, rows) ||
		    (column->type == COLUMN_REFERENCE &&
		     !resolve_references(reader, column, first)))
			return profile_bad_value(reader->file, block_tables[reader->table],
						 column->name);
		for (size_t slot = 0; column->type == COLUMN_TEXT && slot < BLOCK_ROWS; slot++)
			TRY(pool_adopt(&reader->profile->strings,
				       (const char **)(rows + slot * size + column->offset)));
	}
	row_id known = reader->file->count[reader->table] + 1 - first;
	return keep_rows(reader, rows + known * size, BLOCK_ROWS - known);
}

/* Reads blocks up to the first that does not follow on. *gap_end is its first id, or else 0. */
static struct error *read_blocks(struct table_reader *reader, int64_t *gap_end)
{
	const struct table_layout *layout = &table_layouts[reader->table];
	const struct connection *connection = &reader->file->source->connection;
	const row_id *known = &reader->file->count[reader->table];
	struct text sql DEINIT(text_deinit) = {0};
	text_add(&sql, "SELECT ");
	schema_add_column_names(&sql, layout);
	text_add(&sql, " FROM %s NOT INDEXED WHERE id >= %u", block_tables[reader->table],
		 (*known + 1) / BLOCK_ROWS);
	TRY(text_check(&sql));
	sqlite3_stmt *query CLEANUP(sqlite3_finalize) = NULL;
	TRY(connection_prepare(connection, sql.data, &query));
	int status;
	while ((status = sqlite3_step(query)) == SQLITE_ROW) {
		int64_t block = sqlite3_column_int64(query, 0);
		if (block < 1 || block > INT32_MAX / BLOCK_ROWS ||
		    block < (*known + 1) / BLOCK_ROWS)
			return profile_bad_value(reader->file, block_tables[reader->table], "id");
		*gap_end = block * BLOCK_ROWS;
		if (*gap_end > *known + 1)
			return NULL;
		TRY(read_block(reader, query, (row_id)*gap_end));
	}
	*gap_end = 0;
	return status == SQLITE_DONE ? NULL : connection_error(connection);
}

struct error *profile_load_table(struct profile *profile, struct profile_file *file,
				 enum table_id table)
{
	const struct table_layout *layout = &table_layouts[table];
	struct connection *connection = &file->source->connection;
	if (!schema_has_table(layout, connection->format))
		return NULL;
	connection_set_step_limit(connection, most_bytes(file));
	TRY(connection_check_sources(connection, layout));
	struct table_reader reader DEINIT(table_reader_deinit) = {
		profile, file, table, .rows = malloc(BLOCK_ROWS * layout->row_size),
		.keeps_only_leaves =
			(table == TABLE_FRAME || table == TABLE_STACK) && leaves_suffice(profile)};
	TRY_ALLOC(reader.rows);
	if (!block_tables[table] || connection->format < 2)
		return read_loose_rows(&reader, 0);
	TRY(connection_check_table(connection, block_tables[table]));
	for (;;) {
		int64_t gap_end = 0;
		TRY(read_blocks(&reader, &gap_end));
		TRY(read_loose_rows(&reader, gap_end));
		if (!gap_end)
			return NULL;
		if (file->count[table] + 1 != gap_end)
			return profile_bad_value(file, layout->name, "id");
	}
}
