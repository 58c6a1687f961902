#include "lib/store/write/row_inserter.h"

#include "lib/store/schema.h"

/* Starting and ending a statement costs more than a short row does. */
enum {
	ROWS_PER_STATEMENT = 32
};

struct error *row_inserter_init(struct row_inserter *writer, const struct connection *connection)
{
	writer->connection = connection;
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		int64_t last;
		TRY(connection_get_last_id(connection, table_layouts[table].name, &last));
		writer->tables[table].last_id = (row_id)last;
	}
	return NULL;
}

void row_inserter_deinit(struct row_inserter *writer)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		sqlite3_finalize(writer->tables[table].put_one);
		sqlite3_finalize(writer->tables[table].put_many);
		free(writer->tables[table].held);
	}
}

static struct error *prepare(const struct row_inserter *writer, const struct table_layout *layout,
			     unsigned rows, sqlite3_stmt **statement)
{
	struct text sql DEINIT(text_deinit) = {0};
	/* For several rows, REPLACE would keep a journal in order to undo a part of them. */
	text_add(&sql, "INSERT OR %s INTO %s(", rows == 1 ? "REPLACE" : "FAIL", layout->name);
	schema_add_column_names(&sql, layout);
	text_add(&sql, ") VALUES");
	for (unsigned row = 0; row < rows; row++) {
		/* SQLite gives new rows the next ids, as we did, and so need not look for them
		 * first. */
		text_add(&sql, "%s(%s", row ? ", " : "", rows == 1 ? "?" : "NULL");
		for (size_t i = 0; i < layout->column_count; i++) {
			text_add(&sql, ", ");
			schema_add_parameter(&sql, &layout->columns[i]);
		}
		text_add(&sql, ")");
	}
	TRY(text_check(&sql));
	return connection_prepare(writer->connection, sql.data, statement);
}

static void bind_column(sqlite3_stmt *statement, int place, const struct column *column,
			const void *field)
{
	switch (column->type) {
	case COLUMN_TEXT:
		sqlite3_bind_text(statement, place, *(const char *const *)field, -1, SQLITE_STATIC);
		break;
	case COLUMN_U64:
		sqlite3_bind_int64(statement, place, *(const int64_t *)field);
		break;
	case COLUMN_I32:
		sqlite3_bind_int(statement, place, *(const int32_t *)field);
		break;
	case COLUMN_OPTIONAL_I32: {
		const struct optional_i32 *number = field;
		if (number->is_known)
			sqlite3_bind_int(statement, place, number->value);
		else
			sqlite3_bind_null(statement, place);
		break;
	}
	case COLUMN_BOOL:
		sqlite3_bind_int(statement, place, *(const bool *)field);
		break;
	case COLUMN_REAL:
		sqlite3_bind_double(statement, place, *(const double *)field);
		break;
	case COLUMN_CHOICE:
		sqlite3_bind_text(statement, place, column->choices[*(const unsigned *)field], -1,
				  SQLITE_STATIC);
		break;
	case COLUMN_REFERENCE:
		if (*(const row_id *)field)
			sqlite3_bind_int64(statement, place, *(const row_id *)field);
		else
			sqlite3_bind_null(statement, place);
		break;
	}
}

/* `count` is 1 or ROWS_PER_STATEMENT. */
static struct error *write_rows(struct row_inserter *writer, enum table_id table, const char *rows,
				unsigned count, row_id first_id)
{
	const struct table_layout *layout = &table_layouts[table];
	struct written_table *written = &writer->tables[table];
	sqlite3_stmt **statement = count == 1 ? &written->put_one : &written->put_many;
	if (!*statement)
		TRY(prepare(writer, layout, count, statement));
	int place = 1;
	for (unsigned row = 0; row < count; row++, rows += layout->row_size) {
		if (count == 1)
			sqlite3_bind_int64(*statement, place++, first_id);
		for (size_t i = 0; i < layout->column_count; i++)
			bind_column(*statement, place++, &layout->columns[i],
				    rows + layout->columns[i].offset);
	}
	return connection_execute(writer->connection, *statement);
}

static struct error *write_held(struct row_inserter *writer, enum table_id table)
{
	struct written_table *written = &writer->tables[table];
	unsigned count = written->held_count, step = count == ROWS_PER_STATEMENT ? count : 1;
	written->held_count = 0;
	for (unsigned i = 0; i < count; i += step)
		TRY(write_rows(writer, table, written->held + i * table_layouts[table].row_size,
			       step, written->last_id - count + 1 + i));
	return NULL;
}

/* Only the numerous rows, and none with text, which is the caller's. */
static bool can_hold(enum table_id table, const void *row)
{
	return table == TABLE_STACK ||
	       (table == TABLE_FRAME && !((const struct frame *)row)->section);
}

struct error *row_inserter_put(struct row_inserter *writer, enum table_id table, const void *row,
			       row_id *id)
{
	struct written_table *written = &writer->tables[table];
	if (*id || !can_hold(table, row)) {
		TRY(write_held(writer, table));
		*id = *id ? *id : ++written->last_id;
		return write_rows(writer, table, row, 1, *id);
	}
	size_t size = table_layouts[table].row_size;
	if (!written->held)
		TRY_ALLOC(written->held = calloc(ROWS_PER_STATEMENT, size));
	memcpy(written->held + written->held_count++ * size, row, size);
	*id = ++written->last_id;
	return written->held_count == ROWS_PER_STATEMENT ? write_held(writer, table) : NULL;
}

struct error *row_inserter_flush(struct row_inserter *writer)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		TRY(write_held(writer, table));
	return NULL;
}
