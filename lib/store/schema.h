/* How the rows of model.h lie in SQLite. Private to lib/store. */
#ifndef OPLITE_STORE_SCHEMA_H
#define OPLITE_STORE_SCHEMA_H

#include "lib/base/text.h"
#include "lib/store/model.h"

enum {
	APPLICATION_ID = 0x4f504c54, /* "OPLT" */
	FORMAT_VERSION = 2,
};

enum column_type {
	COLUMN_TEXT,
	COLUMN_U64, /* stored in a signed integer, bit for bit */
	COLUMN_I32,
	COLUMN_OPTIONAL_I32,
	COLUMN_BOOL,
	COLUMN_REAL,
	COLUMN_CHOICE, /* an enum, stored by name */
	COLUMN_REFERENCE,
};

/* The reference that takes no room in a block of rows. block_views.h has to know it too. */
enum usual_value {
	USUALLY_NONE, /* 0 or NULL */
	USUALLY_OWN_ID,
	USUALLY_PREVIOUS_ID
};

struct column {
	const char *name;
	size_t offset;
	enum column_type type;
	enum table_id target;
	int since; /* the format that brought it; 0 stands for the first */
	enum usual_value usual;
	bool optional;
	bool is_positive; /* a real above 0; a member that was left 0 is stored as the default */
	const char *const *choices;
	/* An SQL literal. Without one, the default is NULL, 0, '' or the first choice. */
	const char *default_value;
	/* An SQL expression over format 1 that gives older rows a truer value than the default. */
	const char *derivation;
};

struct table_layout {
	const char *name;
	size_t row_size;
	const struct column *columns;
	size_t column_count;
};

extern const struct table_layout table_layouts[TABLE_COUNT];
/* Where most of a table's rows are packed, from format 2 on (row_block.h); or NULL. */
extern const char *const block_tables[TABLE_COUNT];

/* A table came with its oldest column. */
bool schema_has_table(const struct table_layout *layout, int format);
bool schema_has_choice(const struct column *column, unsigned choice, int format);
/* Whether reading the table from a file of this format runs a derivation. */
bool schema_derives_values(const struct table_layout *layout, int format);

/* Adds the statements that make an empty database, without its views. */
void schema_add_definition(struct text *sql);
/* Adds the statements that bring a database of an older format up to date, views included. */
void schema_add_upgrade(struct text *sql, int format);
/* views.c. Adds the statements that make the SQL views, or replace them. */
void schema_add_views(struct text *sql);
/* The same for a file that nobody has open yet. The connection must not be a defensive one. */
void schema_add_first_views(struct text *sql);
/* Adds "id, [first], [second]...". */
void schema_add_column_names(struct text *sql, const struct table_layout *layout);
/* The same for reading a file of this format: a column that it lacks becomes an expression. */
void schema_add_column_values(struct text *sql, const struct table_layout *layout, int format);
/* Adds the placeholder through which a member is written. */
void schema_add_parameter(struct text *sql, const struct column *column);

#endif
