#include "lib/store/schema.h"

#include <stddef.h>

#include "lib/store/row_block.h"

const char *const run_origin_names[] = {"operf", "optime", "perf", "oprofile", NULL};
const char *const loss_cause_names[] = {"lost",
					"dropped",
					"throttled",
					"late",
					"unmapped",
					"stack too large",
					"stack without unwind data",
					"stack with bad address",
					"stack with skid",
					"stack switched",
					"stack beyond the LBR",
					"stack too deep",
					"unstored",
					NULL};
const char *const image_kind_names[] = {"file",      "vdso", "anonymous", "kernel", "module",
					"generated", "jit",  "unknown",   NULL};
const char *const cpu_mode_names[] = {"user", "kernel",   "guest", "hypervisor",
				      "idle", "recorder", NULL};
static const char *const name_source_names[] = {
	"none", "exports", "kernel", "minidebuginfo", "go table", "symbol table", NULL};
static const char *const line_state_names[] = {"none", "pending", "stored", NULL};
static const char *const app_kind_names[] = {"program", "kernel thread", "idle",
					     "unknown", "recorder",      NULL};
static const char *const probe_kind_names[] = {"function", "line", "syscall", "interval", NULL};

/* Enum values that are newer than their column, with the format that brought each. */
static const struct {
	const char *const *names;
	unsigned choice;
	int since;
} later_choices[] = {
	{cpu_mode_names, MODE_RECORDER, 2},     {app_kind_names, APP_RECORDER, 2},
	{loss_cause_names, LOSS_STACK_SKID, 2}, {loss_cause_names, LOSS_STACK_SWITCHED, 2},
	{name_source_names, NAMES_GO_TABLE, 2}, {loss_cause_names, LOSS_STACK_LBR, 2},
};

#define TYPE_OF(row, field)                                                                        \
	_Generic(((struct row *)0)->field, const char * : COLUMN_TEXT, uint64_t : COLUMN_U64,      \
		 int32_t : COLUMN_I32, bool : COLUMN_BOOL, double : COLUMN_REAL,                   \
		 struct optional_i32 : COLUMN_OPTIONAL_I32)
#define COLUMN(row, field, ...)                                                                    \
	{                                                                                          \
		.name = #field, .offset = offsetof(struct row, field), __VA_ARGS__                 \
	}
/* Each may end with more members of struct column, as in VALUE(run, depth, .since = 2). */
#define VALUE(row, field, ...) COLUMN(row, field, .type = TYPE_OF(row, field), __VA_ARGS__)
#define OPTIONAL(row, field, ...) VALUE(row, field, .optional = true, __VA_ARGS__)
#define CHOICE(row, field, names, ...)                                                             \
	COLUMN(row, field, .type = COLUMN_CHOICE, .choices = (names), __VA_ARGS__)
#define REFERENCE(row, field, table, ...)                                                          \
	COLUMN(row, field, .type = COLUMN_REFERENCE, .target = (table), __VA_ARGS__)
#define OPTIONAL_REFERENCE(row, field, table, ...)                                                 \
	REFERENCE(row, field, table, .optional = true, __VA_ARGS__)

/* Format 1 kept these facts in text. These are its exact words, whatever is written today. */
#define RUN_HAS(table, condition)                                                                  \
	"id IN (SELECT run FROM " table " NOT INDEXED WHERE " condition ")"
/* clang-format off */
static const char origin_in_format_1[] =
	"CASE WHEN version = '' THEN 'oprofile'"
	" WHEN " RUN_HAS("event", "description = 'recorded by perf'") " THEN 'perf'"
	" WHEN " RUN_HAS("probe", "1") " OR NOT " RUN_HAS("event", "1") " THEN 'optime'"
	" ELSE 'operf' END";
/* clang-format on */
static const char is_merged_in_format_1[] = RUN_HAS("note", "text GLOB 'merged from *'");
static const char is_rotated_in_format_1[] =
	RUN_HAS("note", "text = 'this is one period of a rotating recording'");

static const struct column run_columns[] = {
	VALUE(run, version),
	VALUE(run, host),
	VALUE(run, kernel_release),
	VALUE(run, architecture),
	VALUE(run, cpu_model),
	VALUE(run, cpu_mhz),
	VALUE(run, command_line),
	VALUE(run, target),
	OPTIONAL(run, callgraph),
	VALUE(run, started),
	VALUE(run, duration),
	VALUE(run, first_slice),
	VALUE(run, totals_until),
	VALUE(run, finished),
	VALUE(run, separate_thread),
	VALUE(run, separate_cpu),
	CHOICE(run, origin, run_origin_names, .since = 2, .derivation = origin_in_format_1),
	VALUE(run, is_merged, .since = 2, .derivation = is_merged_in_format_1),
	VALUE(run, is_rotated, .since = 2, .derivation = is_rotated_in_format_1),
	OPTIONAL(run, exit_status, .since = 2),
	VALUE(run, was_stopped, .since = 2),
	VALUE(run, resolution, .since = 2),
	VALUE(run, digest, .since = 2),
	OPTIONAL(run, condition, .since = 2),
	OPTIONAL(run, probing, .since = 2),
	OPTIONAL(run, topdown, .since = 2),
	OPTIONAL(run, metrics, .since = 2),
};
static const struct column cpu_columns[] = {
	REFERENCE(cpu, run, TABLE_RUN),
	VALUE(cpu, number),
	OPTIONAL(cpu, core_kind),
};
static const struct column event_columns[] = {
	REFERENCE(event, run, TABLE_RUN),
	VALUE(event, requested),
	VALUE(event, name),
	VALUE(event, description),
	OPTIONAL(event, stands_for),
	VALUE(event, unit_mask),
	OPTIONAL(event, mask_name),
	VALUE(event, period),
	VALUE(event, frequency),
	VALUE(event, kernel),
	VALUE(event, user),
	VALUE(event, is_clock),
	{.name = "is_wait", .offset = offsetof(struct event, is_off_cpu), .type = COLUMN_BOOL},
	VALUE(event, precision),
	VALUE(event, type),
	VALUE(event, config),
	VALUE(event, group),
	VALUE(event, time_enabled),
	VALUE(event, time_running),
	VALUE(event, scale, .since = 2, .default_value = "1", .is_positive = true),
	OPTIONAL(event, unit, .since = 2),
	OPTIONAL(event, absent_on, .since = 2),
	VALUE(event, counted, .since = 2),
	VALUE(event, sampled, .since = 2),
	VALUE(event, unseen_kernel_time, .since = 2),
	VALUE(event, kernel_refused, .since = 2),
	OPTIONAL(event, weight_field, .since = 2),
	VALUE(event, is_auxiliary, .since = 2),
	OPTIONAL(event, branch_kinds, .since = 2),
};
static const struct column note_columns[] = {
	REFERENCE(note, run, TABLE_RUN),
	VALUE(note, text),
	VALUE(note, is_warning),
};
static const struct column loss_columns[] = {
	REFERENCE(loss, run, TABLE_RUN),
	OPTIONAL_REFERENCE(loss, event, TABLE_EVENT),
	VALUE(loss, slice),
	VALUE(loss, cpu),
	CHOICE(loss, cause, loss_cause_names),
	VALUE(loss, count),
	VALUE(loss, nanoseconds),
};
static const struct column image_columns[] = {
	REFERENCE(image, run, TABLE_RUN),
	CHOICE(image, kind, image_kind_names),
	CHOICE(image, mode, cpu_mode_names),
	VALUE(image, name),
	VALUE(image, path),
	OPTIONAL(image, module),
	OPTIONAL(image, build_id),
	VALUE(image, base),
	VALUE(image, file_offsets),
	CHOICE(image, names, name_source_names),
	CHOICE(image, lines, line_state_names),
	OPTIONAL(image, debug_file),
	OPTIONAL(image, problem),
	VALUE(image, code_hash, .since = 2),
	VALUE(image, map_start, .since = 2),
	VALUE(image, map_size, .since = 2),
	VALUE(image, map_offset, .since = 2),
};
static const struct column source_file_columns[] = {
	VALUE(source_file, path),
	OPTIONAL(source_file, md5, .since = 2),
	OPTIONAL(source_file, seal, .since = 2),
};
static const struct column symbol_columns[] = {
	REFERENCE(symbol, image, TABLE_IMAGE),
	OPTIONAL(symbol, section),
	VALUE(symbol, address),
	VALUE(symbol, size),
	VALUE(symbol, name),
	OPTIONAL(symbol, demangled),
	OPTIONAL(symbol, aliases),
	VALUE(symbol, named),
	OPTIONAL_REFERENCE(symbol, file, TABLE_SOURCE_FILE),
	VALUE(symbol, line),
};
static const struct column inlining_columns[] = {
	OPTIONAL_REFERENCE(inlining, parent, TABLE_INLINING),
	VALUE(inlining, name),
	OPTIONAL(inlining, demangled),
	OPTIONAL_REFERENCE(inlining, file, TABLE_SOURCE_FILE),
	VALUE(inlining, line),
};
static const struct column frame_columns[] = {
	REFERENCE(frame, image, TABLE_IMAGE),
	OPTIONAL(frame, section),
	VALUE(frame, address),
	OPTIONAL_REFERENCE(frame, symbol, TABLE_SYMBOL),
	OPTIONAL_REFERENCE(frame, inlining, TABLE_INLINING),
	OPTIONAL_REFERENCE(frame, file, TABLE_SOURCE_FILE),
	VALUE(frame, line),
	VALUE(frame, idle),
};
static const struct column stack_columns[] = {
	OPTIONAL_REFERENCE(stack, parent, TABLE_STACK, .usual = USUALLY_PREVIOUS_ID),
	REFERENCE(stack, frame, TABLE_FRAME, .usual = USUALLY_OWN_ID),
};
static const struct column label_columns[] = {
	OPTIONAL_REFERENCE(label, parent, TABLE_LABEL, .since = 2),
	VALUE(label, key, .since = 2),
	VALUE(label, value, .since = 2),
	OPTIONAL_REFERENCE(label, frame, TABLE_FRAME, .since = 2),
};
static const struct column app_columns[] = {
	CHOICE(app, kind, app_kind_names),
	VALUE(app, name),
	VALUE(app, path),
};
static const struct column task_columns[] = {
	REFERENCE(task, run, TABLE_RUN),
	VALUE(task, pid),
	VALUE(task, tid),
	VALUE(task, comm),
	REFERENCE(task, app, TABLE_APP),
	OPTIONAL(task, cgroup),
	VALUE(task, inner_pid),
};
static const struct column context_columns[] = {
	REFERENCE(context, event, TABLE_EVENT),
	REFERENCE(context, task, TABLE_TASK),
	VALUE(context, cpu),
	OPTIONAL_REFERENCE(context, labels, TABLE_LABEL, .since = 2),
};
static const struct column pair_columns[] = {
	REFERENCE(pair, event, TABLE_EVENT),
	REFERENCE(pair, task, TABLE_TASK),
	VALUE(pair, cpu),
	REFERENCE(pair, caller, TABLE_FRAME),
	REFERENCE(pair, callee, TABLE_FRAME),
	VALUE(pair, count),
};
static const struct column branch_columns[] = {
	REFERENCE(branch, event, TABLE_EVENT, .since = 2),
	REFERENCE(branch, task, TABLE_TASK, .since = 2),
	OPTIONAL_REFERENCE(branch, from, TABLE_FRAME, .since = 2),
	OPTIONAL_REFERENCE(branch, to, TABLE_FRAME, .since = 2),
	VALUE(branch, is_range, .since = 2),
	VALUE(branch, is_pooled, .since = 2),
	OPTIONAL(branch, type, .since = 2),
	VALUE(branch, count, .since = 2),
	VALUE(branch, predicted, .since = 2),
	VALUE(branch, mispredicted, .since = 2),
	VALUE(branch, timed, .since = 2),
	VALUE(branch, cycles, .since = 2),
	VALUE(branch, wrong_path, .since = 2),
};
static const struct column deepest_frame_columns[] = {
	REFERENCE(deepest_frame, run, TABLE_RUN, .since = 2),
	VALUE(deepest_frame, position, .since = 2),
	VALUE(deepest_frame, depth, .since = 2),
	VALUE(deepest_frame, size, .since = 2),
	VALUE(deepest_frame, function, .since = 2),
	OPTIONAL(deepest_frame, module, .since = 2),
	VALUE(deepest_frame, offset, .since = 2),
};
static const struct column probe_columns[] = {
	REFERENCE(probe, run, TABLE_RUN),
	CHOICE(probe, kind, probe_kind_names),
	OPTIONAL_REFERENCE(probe, parent, TABLE_PROBE),
	VALUE(probe, name),
	OPTIONAL(probe, demangled),
	VALUE(probe, image),
	VALUE(probe, image_path),
	OPTIONAL(probe, module),
	VALUE(probe, in_kernel),
	VALUE(probe, address),
	OPTIONAL(probe, file),
	VALUE(probe, line),
	OPTIONAL(probe, untimed),
	VALUE(probe, missed),
	VALUE(probe, may_be_short),
	VALUE(probe, cost),
	VALUE(probe, inner_cost),
	VALUE(probe, dropped, .since = 2),
};
static const struct column timing_columns[] = {
	REFERENCE(timing, probe, TABLE_PROBE),
	REFERENCE(timing, task, TABLE_TASK),
	VALUE(timing, cpu),
	OPTIONAL_REFERENCE(timing, stack, TABLE_STACK),
	VALUE(timing, calls),
	VALUE(timing, timed),
	VALUE(timing, errors),
	VALUE(timing, jumps),
	VALUE(timing, is_tail_call),
	VALUE(timing, recursive_wall),
	VALUE(timing, recursive_on_cpu),
	VALUE(timing, wall),
	VALUE(timing, on_cpu),
	VALUE(timing, self),
	VALUE(timing, shortest),
	VALUE(timing, longest),
	OPTIONAL_REFERENCE(timing, labels, TABLE_LABEL, .since = 2),
};
static const struct column bucket_columns[] = {
	REFERENCE(bucket, timing, TABLE_TIMING),
	VALUE(bucket, least),
	VALUE(bucket, count),
};
static const struct column counter_columns[] = {
	REFERENCE(counter, timing, TABLE_TIMING),
	VALUE(counter, event),
	VALUE(counter, calls),
	VALUE(counter, total),
};
static const struct column call_columns[] = {
	REFERENCE(call, timing, TABLE_TIMING),
	VALUE(call, start),
	VALUE(call, depth),
	VALUE(call, returned),
	VALUE(call, is_cut_short),
	VALUE(call, wall),
	VALUE(call, on_cpu),
	OPTIONAL(call, arguments),
	OPTIONAL(call, result),
	VALUE(call, rank, .since = 2),
	VALUE(call, omitted, .since = 2),
};

#define LAYOUT(id, type, member)                                                                   \
	[id] = {#type, sizeof(struct type), type##_columns, ARRAY_LENGTH(type##_columns)},
const struct table_layout table_layouts[TABLE_COUNT] = {STORE_TABLES(LAYOUT)};
const char *const block_tables[TABLE_COUNT] = {
	[TABLE_FRAME] = "frame_block", [TABLE_STACK] = "stack_block"};

/* count_list.h describes `counts` and `base`, which came with format 2. */
#define BASE_COLUMN "base INTEGER NOT NULL DEFAULT 0"
static const char counts_sql[] = "CREATE TABLE sample(\n"
				 "  slice INTEGER NOT NULL,\n"
				 "  part INTEGER NOT NULL,\n"
				 "  context INTEGER NOT NULL REFERENCES context,\n"
				 "  counts TEXT NOT NULL,\n"
				 "  " BASE_COLUMN ",\n"
				 "  PRIMARY KEY(slice, part)) WITHOUT ROWID;\n"
				 "CREATE TABLE total(\n"
				 "  id INTEGER PRIMARY KEY,\n"
				 "  event INTEGER NOT NULL REFERENCES event,\n"
				 "  app INTEGER NOT NULL REFERENCES app,\n"
				 "  counts TEXT NOT NULL,\n"
				 "  " BASE_COLUMN ");\n";
static const char add_bases_sql[] = "ALTER TABLE sample ADD COLUMN " BASE_COLUMN ";\n"
				    "ALTER TABLE total ADD COLUMN " BASE_COLUMN ";\n";

/* time_list.h describes `times`. It came with format 2. */
static const char times_sql[] = "CREATE TABLE sample_time(\n"
				"  slice INTEGER NOT NULL,\n"
				"  part INTEGER NOT NULL,\n"
				"  times BLOB NOT NULL,\n"
				"  UNIQUE(slice, part));\n";

static bool has_column(const struct column *column, int format)
{
	return format >= (column->since ? column->since : 1);
}

bool schema_has_table(const struct table_layout *layout, int format)
{
	for (size_t i = 0; i < layout->column_count; i++) {
		if (has_column(&layout->columns[i], format))
			return true;
	}
	return false;
}

bool schema_has_choice(const struct column *column, unsigned choice, int format)
{
	for (size_t i = 0; i < ARRAY_LENGTH(later_choices); i++) {
		if (later_choices[i].names == column->choices && later_choices[i].choice == choice)
			return format >= later_choices[i].since;
	}
	return true;
}

bool schema_derives_values(const struct table_layout *layout, int format)
{
	for (size_t i = 0; i < layout->column_count; i++) {
		if (layout->columns[i].derivation && !has_column(&layout->columns[i], format))
			return true;
	}
	return false;
}

static void add_default(struct text *sql, const struct column *column)
{
	if (column->default_value)
		text_add(sql, "%s", column->default_value);
	else if (column->optional || column->type == COLUMN_REFERENCE)
		text_add(sql, "NULL");
	else if (column->type == COLUMN_CHOICE)
		text_add(sql, "'%s'", column->choices[0]);
	else
		text_add(sql, "%s", column->type == COLUMN_TEXT ? "''" : "0");
}

static void add_column_definition(struct text *sql, const struct column *column)
{
	bool is_text = column->type == COLUMN_TEXT || column->type == COLUMN_CHOICE;
	const char *type = is_text ? "TEXT" : column->type == COLUMN_REAL ? "REAL" : "INTEGER";
	text_add(sql, "[%s] %s%s", column->name, type, column->optional ? "" : " NOT NULL");
	if (column->type == COLUMN_REFERENCE) {
		text_add(sql, " REFERENCES %s", table_layouts[column->target].name);
	} else {
		text_add(sql, " DEFAULT ");
		add_default(sql, column);
	}
}

static void add_table(struct text *sql, const struct table_layout *layout)
{
	text_add(sql, "CREATE TABLE %s(\n  id INTEGER PRIMARY KEY", layout->name);
	for (size_t i = 0; i < layout->column_count; i++) {
		text_add(sql, ",\n  ");
		add_column_definition(sql, &layout->columns[i]);
	}
	text_add(sql, ");\n");
}

/* `slot` gives the views each row's mark, and a way to list a block's rows. */
static void add_block_tables(struct text *sql)
{
	for (size_t table = 0; table < TABLE_COUNT; table++) {
		if (!block_tables[table])
			continue;
		text_add(sql, "CREATE TABLE %s(\n  id INTEGER PRIMARY KEY", block_tables[table]);
		for (size_t i = 0; i < table_layouts[table].column_count; i++)
			text_add(sql, ",\n  [%s] BLOB", table_layouts[table].columns[i].name);
		text_add(sql, ");\n");
	}
	text_add(sql, "CREATE TABLE slot(id INTEGER PRIMARY KEY, mark BLOB NOT NULL);\n"
		      "INSERT INTO slot VALUES");
	for (unsigned slot = 0; slot < BLOCK_ROWS; slot++)
		text_add(sql, "(%u, x'%x')%s", slot, FIRST_MARK + slot,
			 slot + 1 < BLOCK_ROWS ? "," : ";\n");
}

/* ADD COLUMN rewrites no row, so only a derivation takes time that grows with the table. */
static void add_missing_columns(struct text *sql, const struct table_layout *layout, int format)
{
	for (size_t i = 0; i < layout->column_count; i++) {
		const struct column *column = &layout->columns[i];
		if (has_column(column, format))
			continue;
		text_add(sql, "ALTER TABLE %s ADD COLUMN ", layout->name);
		add_column_definition(sql, column);
		text_add(sql, ";\n");
		if (column->derivation)
			text_add(sql, "UPDATE %s SET [%s] = %s;\n", layout->name, column->name,
				 column->derivation);
	}
}

static void add_tables(struct text *sql, int format)
{
	for (size_t i = 0; i < TABLE_COUNT; i++) {
		if (schema_has_table(&table_layouts[i], format))
			add_missing_columns(sql, &table_layouts[i], format);
		else
			add_table(sql, &table_layouts[i]);
	}
	if (format == 1)
		text_add(sql, "%s", add_bases_sql);
	if (format < 2) {
		text_add(sql, "%s", times_sql);
		add_block_tables(sql);
	}
	text_add(sql, "PRAGMA user_version = %d;\n", FORMAT_VERSION);
}

void schema_add_upgrade(struct text *sql, int format)
{
	add_tables(sql, format);
	schema_add_views(sql);
}

void schema_add_definition(struct text *sql)
{
	text_add(sql, "PRAGMA application_id = %d;\n%s", APPLICATION_ID, counts_sql);
	/* An empty file is format 0, which has no tables. */
	add_tables(sql, 0);
}

void schema_add_column_names(struct text *sql, const struct table_layout *layout)
{
	schema_add_column_values(sql, layout, FORMAT_VERSION);
}

void schema_add_column_values(struct text *sql, const struct table_layout *layout, int format)
{
	text_add(sql, "id");
	for (size_t i = 0; i < layout->column_count; i++) {
		const struct column *column = &layout->columns[i];
		text_add(sql, ", ");
		/* Brackets, as SQLite takes a double-quoted name that is missing for a string. */
		if (has_column(column, format))
			text_add(sql, "[%s]", column->name);
		else if (column->derivation)
			text_add(sql, "%s", column->derivation);
		else
			add_default(sql, column);
	}
}

void schema_add_parameter(struct text *sql, const struct column *column)
{
	if (column->is_positive)
		text_add(sql, "coalesce(nullif(?, 0), %s)", column->default_value);
	else
		text_add(sql, "?");
}
