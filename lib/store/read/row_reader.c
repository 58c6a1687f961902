#include <math.h>

#include "lib/store/read/reading.h"
#include "lib/store/schema.h"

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
};

static struct error *read_row(void *context, sqlite3_value **values)
{
	struct table_reader *reader = context;
	struct profile_file *file = reader->file;
	const struct table_layout *layout = &table_layouts[reader->table];
	if (sqlite3_value_int64(*values) != (int64_t)file->count[reader->table] + 1)
		return profile_bad_value(file, layout->name, "id");
	void *row;
	TRY(profile_new_row(reader->profile, reader->table, &row, &(row_id){0}));
	for (size_t i = 0; i < layout->column_count; i++) {
		const struct column *column = &layout->columns[i];
		void *field = (char *)row + column->offset;
		if (!read_column(file, values[i + 1], column, field))
			return profile_bad_value(file, layout->name, column->name);
		if (column->type != COLUMN_TEXT || !*(const char **)field)
			continue;
		/* In a crafted file, many rows can share the overflow pages of one long text. */
		reader->text_bytes += (uint64_t)sqlite3_value_bytes(values[i + 1]);
		if (reader->text_bytes > most_bytes(file))
			return profile_bad_value(file, layout->name, column->name);
		TRY(pool_adopt(&reader->profile->strings, field));
	}
	file->count[reader->table]++;
	return NULL;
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
	struct text sql DEINIT(text_deinit) = {0};
	text_add(&sql, "SELECT count(visit(");
	schema_add_column_values(&sql, layout, connection->format);
	text_add(&sql, ")) FROM %s NOT INDEXED", layout->name);
	if (file->count[table])
		text_add(&sql, " WHERE id > %lld", (long long)file->count[table]);
	TRY(text_check(&sql));
	return connection_visit(connection, sql.data, read_row,
				&(struct table_reader){profile, file, table, 0});
}
