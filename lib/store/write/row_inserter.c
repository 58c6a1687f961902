#include "lib/store/write/row_inserter.h"

#include "lib/store/schema.h"

struct error *row_inserter_init(struct row_inserter *inserter, const struct connection *connection)
{
	inserter->connection = connection;
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		int64_t last;
		TRY(connection_get_last_id(connection, table_layouts[table].name, &last));
		struct written_table *written = &inserter->tables[table];
		written->last_id = (row_id)last;
		if (block_tables[table])
			TRY(block_writer_init(&written->blocks, inserter, table,
					      &written->last_id));
	}
	return NULL;
}

void row_inserter_deinit(struct row_inserter *inserter)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		sqlite3_finalize(inserter->tables[table].put);
		block_writer_deinit(&inserter->tables[table].blocks);
	}
}

static struct error *prepare(const struct row_inserter *inserter, const struct table_layout *layout,
			     sqlite3_stmt **statement)
{
	struct text sql DEINIT(text_deinit) = {0};
	text_add(&sql, "INSERT OR REPLACE INTO %s(", layout->name);
	schema_add_column_names(&sql, layout);
	text_add(&sql, ") VALUES(?");
	for (size_t i = 0; i < layout->column_count; i++) {
		text_add(&sql, ", ");
		schema_add_parameter(&sql, &layout->columns[i]);
	}
	text_add(&sql, ")");
	TRY(text_check(&sql));
	return connection_prepare(inserter->connection, sql.data, statement);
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

struct error *row_inserter_write(struct row_inserter *inserter, enum table_id table,
				 const void *row, row_id id)
{
	const struct table_layout *layout = &table_layouts[table];
	sqlite3_stmt **statement = &inserter->tables[table].put;
	if (!*statement)
		TRY(prepare(inserter, layout, statement));
	sqlite3_bind_int64(*statement, 1, id);
	for (size_t i = 0; i < layout->column_count; i++)
		bind_column(*statement, (int)i + 2, &layout->columns[i],
			    (const char *)row + layout->columns[i].offset);
	return connection_execute(inserter->connection, *statement);
}

struct error *row_inserter_put(struct row_inserter *inserter, enum table_id table, const void *row,
			       row_id *id)
{
	struct written_table *written = &inserter->tables[table];
	bool is_new = !*id;
	*id = is_new ? ++written->last_id : *id;
	if (!block_tables[table])
		return row_inserter_write(inserter, table, row, *id);
	return is_new ? block_writer_add(&written->blocks, row, *id)
		      : block_writer_replace(&written->blocks, row, *id);
}

struct error *row_inserter_flush(struct row_inserter *inserter)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		if (block_tables[table])
			TRY(block_writer_flush(&inserter->tables[table].blocks));
	}
	return NULL;
}
