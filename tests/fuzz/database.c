/*
 * A damaged or hostile profile, through the reports and exports. Changed bytes seldom get past
 * SQLite, so an input is a list of changes to the rows of a good profile. Its first byte chooses
 * the command, or all of them; then each change is five bytes: what, table, row, column and value.
 */
#include <sqlite3.h>

#include "lib/base/table.h"
#include "lib/store/schema.h"
#include "tests/fuzz/database_seed.h"
#include "tests/fuzz/fuzz.h"

int opreport_main(int argc, char **argv);
int opexport_main(int argc, char **argv);
int opgprof_main(int argc, char **argv);

/* Not in a search, whose inputs nearly all keep their seed's first byte. */
#ifdef WITH_LIBFUZZER
#define RUNS_EVERY_COMMAND(byte) false
#else
#define RUNS_EVERY_COMMAND(byte) ((byte) == '*')
#endif

enum {
	MAX_WORDS = 16
};

/* GOOD is the profile with no changes. */
static const char *const commands[] = {
	"opreport BAD",
	"opreport -lagw -s debug,vma BAD GOOD",
	"opreport -dg --inline -D smart BAD",
	"opreport -l --format=json --ratio cycles/cpu-clock BAD",
	"opreport -d --format=csv -m all BAD",
	"opreport -c BAD",
	"opreport -c --format=json event:cpu-clock BAD",
	"opreport --inclusive --inline --focus main BAD",
	"opreport --tree BAD",
	"opreport --tree=callers --format=json --inline BAD",
	"opreport --modules BAD",
	"opreport --modules --inclusive --format=csv BAD",
	"opreport --by time,thread,cpu BAD",
	"opreport --by core,cgroup,mode,pid --from 1s BAD",
	"opreport --by app,image,module,symbol,file,line BAD",
	"opreport --by time,symbol --step 10ms --from 0.3s --to 4.5s BAD GOOD",
	"opreport --timeline BAD",
	"opreport --timeline --step 1ms --format=json BAD GOOD",
	"opreport --info BAD",
	"opreport --info --format=json BAD",
	"opreport -X -dg BAD",
	"opreport -X -c BAD",
	"opreport --calls BAD",
	"opreport --calls --by thread,cpu --format=json BAD GOOD",
	"opreport --callers BAD",
	"opreport --stacks --format=csv BAD",
	"opreport --lines BAD",
	"opreport --histogram BAD",
	"opreport --trace BAD",
	"opreport --trace --format=json BAD",
	"opreport --diff GOOD BAD",
	"opreport --diff --tree --normalize BAD GOOD",
	"opreport --diff --modules --format=json BAD BAD",
	"opreport -l { GOOD } { BAD }",
	"opexport --format=folded event:cpu-clock BAD",
	"opexport --format=html BAD",
	"opexport --format=svg --inline event:cpu-clock BAD",
	"opexport --format=pprof BAD",
	"opexport --format=callgrind BAD",
	"opexport --format=speedscope BAD",
	"opexport --format=trace --with-arguments BAD",
	"opexport --format=perf-script BAD",
	"opexport --format=html --diff GOOD BAD event:cpu-clock",
	"opexport --format=svg --diff BAD GOOD event:cpu-clock",
	"opgprof app event:cpu-clock BAD",
	"opreport --branches=cycles -w BAD",
	"opreport --branches --format=json -x tid:5 BAD GOOD",
};

static const char *const values[] = {
	"NULL",
	"0",
	"1",
	"2",
	"3",
	"4",
	"5",
	"7",
	"-1",
	"64",
	"1000000",
	"2147483647",
	"-2147483648",
	"4294967295",
	"1e12",
	"4e18",
	"9223372036854775807",
	"-9223372036854775808",
	"1e999",
	"-1e999",
	"1e-300",
	"''",
	"'/'",
	"'.'",
	"'main'",
	"'cpu-clock'",
	"'app'",
	"'%s%n'",
	"x'ff80e2'",
	"'a' || char(10, 27, 0)",
	"'<&\"];,\\'",
	"'_Z1fISt6vectorIiSaIiEEEvv'",
	"'std::a<b<'",
	"'f.cold'",
	"hex(zeroblob(3000))",
	"'\u6f22\u0301'",
};

struct change {
	uint8_t what, table, row, column, value;
};

static const char *const lists[] = {"[1]",
				    "[]",
				    "[[9,1,1],[9,2]]",
				    "[1,2,3,4,5,6,7,8,9]",
				    "[[5,4000000000000000000,1]]",
				    "[[2,1,4000000000000000000]]",
				    "[[3,1000000000000]]",
				    "[[",
				    "[0]",
				    NULL};
static const char *const blobs[] = {
	"",         "\xa0",         "\xa0\x01\xa1\x64",         "\xdf\x07",
	"\xe0\x01", "\xa1\x01\xa0", "\xa0\x99\x99\x99\x99\x99", "\xa0.text",
	NULL};
static const struct column count_columns[][4] = {
	{{.name = "slice"},
	 {.name = "context"},
	 {.name = "counts", .choices = lists},
	 {.name = "base"}},
	{{.name = "event"},
	 {.name = "app"},
	 {.name = "counts", .choices = lists},
	 {.name = "base"}},
	{{.name = "slice"}, {.name = "part"}, {.name = "times"}},
	{{.name = "id"}, {.name = "parent", .choices = blobs}, {.name = "frame", .choices = blobs}},
	{{.name = "id"},
	 {.name = "section", .choices = blobs},
	 {.name = "address", .choices = blobs},
	 {.name = "symbol", .choices = blobs}},
};
static const struct table_layout count_layouts[] = {{"sample", 0, count_columns[0], 4},
						    {"total", 0, count_columns[1], 4},
						    {"sample_time", 0, count_columns[2], 3},
						    {"stack_block", 0, count_columns[3], 3},
						    {"frame_block", 0, count_columns[4], 4}};

/* The corpus names a table by its place here, so a new one goes at the end. */
static const unsigned tables[] = {
	TABLE_RUN,   TABLE_CPU,         TABLE_EVENT,        TABLE_NOTE,      TABLE_LOSS,
	TABLE_IMAGE, TABLE_SOURCE_FILE, TABLE_SYMBOL,       TABLE_INLINING,  TABLE_FRAME,
	TABLE_STACK, TABLE_APP,         TABLE_TASK,         TABLE_CONTEXT,   TABLE_PAIR,
	TABLE_PROBE, TABLE_TIMING,      TABLE_BUCKET,       TABLE_COUNTER,   TABLE_CALL,
	TABLE_COUNT, TABLE_COUNT + 1,   TABLE_COUNT + 2,    TABLE_COUNT + 3, TABLE_COUNT + 4,
	TABLE_LABEL, TABLE_BRANCH,      TABLE_DEEPEST_FRAME};
_Static_assert(ARRAY_LENGTH(tables) == TABLE_COUNT + ARRAY_LENGTH(count_layouts),
	       "add the new table to `tables`");

static void add_value(struct text *sql, const struct column *column, unsigned value)
{
	size_t choices = 0;
	while (column->choices && column->choices[choices])
		choices++;
	if (choices)
		text_add(sql, "'%s'", column->choices[value % choices]);
	else
		text_add(sql, "%s",
			 values[value %
				(column->type == COLUMN_REFERENCE ? 8 : ARRAY_LENGTH(values))]);
}

/* One that breaks a constraint does nothing. */
static void apply(sqlite3 *db, struct change change)
{
	size_t table = tables[change.table % ARRAY_LENGTH(tables)];
	const struct table_layout *layout =
		table < TABLE_COUNT ? &table_layouts[table] : &count_layouts[table - TABLE_COUNT];
	const struct column *column = &layout->columns[change.column % layout->column_count];
	const char *key = starts_with(layout->name, "sample") ? "part" : "id";
	struct text sql DEINIT(text_deinit) = {0};
	if (change.what % 8 == 7) {
		text_add(&sql, "DELETE FROM %s WHERE %s > %d", layout->name, key, change.row % 10);
	} else if (change.what % 8 == 6) {
		text_add(&sql, "INSERT INTO %s SELECT NULL", layout->name);
		for (size_t i = 0; i < layout->column_count; i++)
			text_add(&sql, ", [%s]", layout->columns[i].name);
		text_add(&sql, " FROM %s WHERE %s = %d", layout->name, key, change.row % 10);
	} else {
		text_add(&sql, "UPDATE %s SET [%s] = ", layout->name, column->name);
		add_value(&sql, column, change.value);
		if (change.what % 8 < 4)
			text_add(&sql, " WHERE %s = %d", key, change.row % 10);
	}
	sqlite3_exec(db, sql.data, NULL, NULL, NULL);
}

static struct path save(sqlite3 *db)
{
	const char *folder = getenv("TMPDIR");
	struct path path = path_format("%s/oplite-fuzz-XXXXXX.db", folder ? folder : "/tmp");
	int fd CLEANUP(close) = mkstemps(path.text, 3);
	sqlite3_int64 size;
	unsigned char *bytes = sqlite3_serialize(db, "main", &size, 0);
	require(bytes && !write_fully(fd, bytes, (size_t)size));
	sqlite3_free(bytes);
	return path;
}

static int run(const char *command, char *good, char *bad)
{
	struct path line = path_format("%s -o /dev/null", command);
	char *words[MAX_WORDS + 1] = {0};
	int count = 0;
	for (char *rest = line.text; rest && count < MAX_WORDS; count++) {
		char *word = strsep(&rest, " ");
		words[count] = !strcmp(word, "GOOD") ? good : !strcmp(word, "BAD") ? bad : word;
	}
	return (starts_with(command, "opreport")   ? opreport_main
		: starts_with(command, "opexport") ? opexport_main
						   : opgprof_main)(count, words);
}

/* It has no views: no report runs one, and parsing them would take most of an input's time. */
static sqlite3 *open_seed(void)
{
	sqlite3 *db;
	struct text sql DEINIT(text_deinit) = {0};
	text_add(&sql, "PRAGMA page_size = 1024;");
	schema_add_definition(&sql);
	text_add(&sql, "%s", seed_rows);
	require(!sqlite3_open(":memory:", &db) && !sqlite3_exec(db, sql.data, NULL, NULL, NULL));
	return db;
}

static struct path good;

static void remove_good(void)
{
	unlink(good.text);
}

/* In a search, '*' gives the inputs that share it different commands. */
static size_t choose_command(const uint8_t *data, size_t size)
{
	return (*data == '*' ? hash_bytes(0, data, size) : *data) % ARRAY_LENGTH(commands);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static sqlite3 *db;
	if (!db) {
		db = open_seed();
		good = save(db);
		atexit(remove_good);
	}
	require(!sqlite3_exec(db, "BEGIN", NULL, NULL, NULL));
	for (size_t at = 1; at + sizeof(struct change) <= size; at += sizeof(struct change))
		apply(db, *(const struct change *)(data + at));
	struct path bad = save(db);
	require(!sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL));
	for (size_t i = 0; size && i < ARRAY_LENGTH(commands); i++) {
		if (!RUNS_EVERY_COMMAND(*data) && choose_command(data, size) != i)
			continue;
		/* With no change each must succeed, or it would be fuzzed to no purpose. */
		int status = run(commands[i], good.text, bad.text);
		require(status == 0 || (status == 1 && size > sizeof(struct change)));
	}
	unlink(bad.text);
	return 0;
}
