/* The SQL views, through which users query a profile. */
#include "lib/store/block_views.h"
#include "lib/store/branch_views.h"
#include "lib/store/schema.h"

/*
 * CAST reads a number up to its comma. Some versions of SQLite refuse json_extract in the view of a
 * file that is not trusted.
 */
#define AFTER_COMMA(text) "substr(" text ", instr(" text ", ',') + 1)"
#define ENTRY_STACK                                                                                \
	"CAST(sample.base + coalesce(entry.atom, CAST(substr(entry.value, 2) AS INTEGER)) AS INTEGER)"
#define ENTRY_TAIL AFTER_COMMA("entry.value")
#define ENTRY_COUNT "CASE WHEN entry.atom NOT NULL THEN 1 ELSE CAST(" ENTRY_TAIL " AS INTEGER) END"
#define ENTRY_WEIGHT                                                                               \
	"CASE WHEN entry.value GLOB '*,*,*'\n"                                                     \
	"    THEN CAST(" AFTER_COMMA(ENTRY_TAIL) " AS INTEGER)\n"                                  \
						 "    ELSE " ENTRY_COUNT " * event.period END"

#define DIGIT(index) "(unicode(substr(t, " index ", 1)) - 1)"

/* clang-format off */
/* The public interface: columns may be added at the end, but never changed or removed. */
static const struct {
	const char *name, *query;
} views[] = {
	{"samples",
	 "SELECT\n"
	 "  run.id AS run,\n"
	 "  run.started / 1e9 + (sample.slice - run.first_slice) AS time,\n"
	 "  event.name AS event, context.cpu AS cpu, task.pid AS pid, task.tid AS tid,\n"
	 "  task.comm AS comm, app.name AS app, image.name AS image, image.module AS module,\n"
	 "  coalesce(symbol.demangled, symbol.name) AS symbol,\n"
	 "  " FRAME_ADDRESS("frame", "image") " AS address,\n"
	 "  " ENTRY_COUNT " AS count,\n"
	 "  " ENTRY_WEIGHT " AS weight,\n"
	 "  " ENTRY_STACK " AS stack, sample.slice AS second,\n"
	 "  CASE WHEN app.kind = 'idle' AND " FRAME_NUMBER("frame", "idle") " THEN 'idle'\n"
	 "    WHEN app.kind = 'recorder' THEN 'recorder' ELSE image.mode END AS mode,\n"
	 "  task.cgroup AS cgroup, source_file.path AS file, " FRAME_LINE("frame") " AS line,\n"
	 "  " FRAME_SECTION("frame") " AS section,\n"
	 "  symbol.name AS linker_name, app.path AS app_path,\n"
	 "  image.path AS image_path, image.build_id AS build_id, event.id AS event_id,\n"
	 "  nullif(task.inner_pid, 0) AS inner_pid, context.labels AS labels\n"
	 "FROM sample\n"
	 "  JOIN context ON context.id = sample.context\n"
	 "  JOIN event ON event.id = context.event\n"
	 "  JOIN run ON run.id = event.run\n"
	 "  JOIN task ON task.id = context.task\n"
	 "  JOIN app ON app.id = task.app\n"
	 "  CROSS JOIN json_each(sample.counts) AS entry\n"
	 JOIN_STACK(ENTRY_STACK) JOIN_SOURCE_FILE},
	/* time_list.h describes the bytes. A list of `count` zeroes gives each sample a row. */
	{"timed_samples",
	 "WITH entries AS (SELECT\n"
	 "    sample.slice AS slice, sample.part AS part, entry.key AS place, sample.context AS context,\n"
	 "    " ENTRY_STACK " AS stack,\n"
	 "    " ENTRY_COUNT " AS count,\n"
	 "    " ENTRY_WEIGHT " AS weight,\n"
	 "    1 + (resolution < 1e7) + (resolution < 1e5) AS digits,\n"
	 "    2 * event.is_wait AS extra,\n"
	 "    (SELECT rowid FROM sample_time AS t WHERE t.slice = sample.slice AND t.part <= sample.part\n"
	 "      ORDER BY t.part DESC LIMIT 1) AS list\n"
	 "  FROM sample\n"
	 "    JOIN context ON context.id = sample.context\n"
	 "    JOIN event ON event.id = context.event\n"
	 "    JOIN run ON run.id = event.run AND resolution\n"
	 "    CROSS JOIN json_each(sample.counts) AS entry),\n"
	 "placed AS (SELECT *, sum(count * (digits + extra))\n"
	 "    OVER (PARTITION BY list ORDER BY part, place) - count * (digits + extra) AS skipped\n"
	 "  FROM entries),\n"
	 "single AS (SELECT placed.*,\n"
	 "    CAST(substr(times, skipped + nth.key * (digits + extra) + 1, digits + extra) AS TEXT) AS t\n"
	 "  FROM placed\n"
	 "    CROSS JOIN sample_time ON sample_time.rowid = list\n"
	 "    CROSS JOIN json_each('[' || substr(replace(hex(zeroblob(count)), '00', ',0'), 2) || ']') AS nth)\n"
	 "SELECT\n"
	 "  run.id AS run,\n"
	 "  (single.slice - run.first_slice) * 1000000000 + resolution * (\n"
	 "    " DIGIT("digits") " + (digits > 1) * 100 * " DIGIT("max(digits - 1, 1)") " +\n"
	 "    (digits > 2) * 10000 * " DIGIT("max(digits - 2, 1)") ") AS time_ns,\n"
	 "  event.name AS event, context.cpu AS cpu, task.pid AS pid, task.tid AS tid, task.comm AS comm,\n"
	 "  image.name AS image, coalesce(symbol.demangled, symbol.name) AS symbol,\n"
	 "  CASE WHEN count = 1 OR NOT extra THEN weight / count\n"
	 "    ELSE CAST(CAST((" DIGIT("-2") " * 10 + " DIGIT("-1") " / 10) || 'e' || (" DIGIT("-1") " % 10)\n"
	 "      AS REAL) AS INTEGER) END AS weight,\n"
	 "  single.stack AS stack, context.labels AS labels, event.id AS event_id\n"
	 "FROM single\n"
	 "  CROSS JOIN context ON context.id = single.context\n"
	 "  CROSS JOIN event ON event.id = context.event\n"
	 "  CROSS JOIN run ON run.id = event.run\n"
	 "  CROSS JOIN task ON task.id = context.task\n"
	 JOIN_STACK("single.stack")},
	{"stacks",
	 "SELECT\n"
	 "  node.id AS stack, node.parent AS caller, image.name AS image, image.module AS module,\n"
	 "  coalesce(symbol.demangled, symbol.name) AS symbol,\n"
	 "  " FRAME_ADDRESS("frame", "image") " AS address,\n"
	 "  source_file.path AS file, " FRAME_LINE("frame") " AS line\n"
	 "FROM " EVERY_STACK JOIN_CODE("node.frame") JOIN_SOURCE_FILE},
	{"sample_labels",
	 "WITH RECURSIVE member(labels, id) AS (SELECT id, id FROM label\n"
	 "  UNION SELECT labels, parent FROM member JOIN label USING (id) WHERE parent)\n"
	 "SELECT\n"
	 "  labels, key, CASE WHEN symbol.id IS NULL THEN value\n"
	 "    WHEN symbol.named THEN printf('%s+0x%x', coalesce(symbol.demangled, symbol.name),\n"
	 "      " FRAME_NUMBER("frame", "address") " - symbol.address)\n"
	 "    ELSE printf('%s%s+0x%x', image.name, ':' || symbol.section,\n"
	 "      image.base + " FRAME_NUMBER("frame", "address") ")\n"
	 "    END AS value\n"
	 "FROM member\n"
	 "  JOIN label ON label.id = member.id\n"
	 JOIN_ROW("frame", "frame", "label.frame")
	 "  LEFT JOIN image ON image.id = " FRAME_NUMBER("frame", "image") "\n"
	 "  LEFT JOIN symbol ON symbol.id = " FRAME_NUMBER("frame", "symbol")},
	{"pairs",
	 "SELECT\n"
	 "  event.run AS run, event.name AS event, pair.cpu AS cpu, task.pid AS pid, task.tid AS tid,\n"
	 "  app.name AS app, caller_image.name AS caller_image,\n"
	 "  coalesce(caller_symbol.demangled, caller_symbol.name) AS caller,\n"
	 "  " FRAME_ADDRESS("caller", "caller_image") " AS caller_address,\n"
	 "  callee_image.name AS callee_image,\n"
	 "  coalesce(callee_symbol.demangled, callee_symbol.name) AS callee,\n"
	 "  " FRAME_ADDRESS("callee", "callee_image") " AS callee_address,\n"
	 "  pair.count AS count\n"
	 "FROM pair\n"
	 "  JOIN event ON event.id = pair.event\n"
	 "  JOIN task ON task.id = pair.task\n"
	 "  JOIN app ON app.id = task.app\n"
	 JOIN_ROW("frame", "caller", "pair.caller")
	 "  CROSS JOIN image AS caller_image ON caller_image.id = " FRAME_NUMBER("caller", "image") "\n"
	 "  LEFT JOIN symbol AS caller_symbol ON caller_symbol.id = " FRAME_NUMBER("caller", "symbol") "\n"
	 JOIN_ROW("frame", "callee", "pair.callee")
	 "  CROSS JOIN image AS callee_image ON callee_image.id = " FRAME_NUMBER("callee", "image") "\n"
	 "  LEFT JOIN symbol AS callee_symbol ON callee_symbol.id = " FRAME_NUMBER("callee", "symbol")},
	{"branches", BRANCHES_QUERY},
	{"branch_ranges", BRANCH_RANGES_QUERY},
	{"calls",
	 "SELECT\n"
	 "  timing.id AS timing, probe.run AS run, probe.kind AS kind,\n"
	 "  coalesce(probe.demangled, probe.name) AS function, probe.name AS linker_name,\n"
	 "  probe.image AS image, probe.module AS module, probe.file AS file,\n"
	 "  nullif(probe.line, 0) AS line, timing.cpu AS cpu, task.pid AS pid, task.tid AS tid,\n"
	 "  task.comm AS comm, app.name AS app, task.cgroup AS cgroup, timing.stack AS stack,\n"
	 "  timing.is_tail_call AS tail_call, timing.calls AS calls, timing.timed AS timed,\n"
	 "  timing.errors AS errors, timing.wall - timing.recursive_wall AS wall_ns,\n"
	 "  timing.self AS self_ns,\n"
	 "  CASE WHEN probe.kind != 'interval' THEN timing.on_cpu - timing.recursive_on_cpu END AS cpu_ns,\n"
	 "  CASE WHEN timed THEN shortest END AS min_ns, CASE WHEN timed THEN longest END AS max_ns,\n"
	 "  probe.missed AS missed, probe.may_be_short AS may_be_short, timing.jumps AS cut_short,\n"
	 "  timing.labels AS labels\n"
	 "FROM timing\n"
	 "  JOIN probe ON probe.id = timing.probe\n"
	 "  JOIN task ON task.id = timing.task\n"
	 "  JOIN app ON app.id = task.app"},
	{"deepest_stacks",
	 "SELECT\n"
	 "  run, position, depth AS depth_bytes, size AS size_bytes, function, module, [offset]\n"
	 "FROM deepest_frame"},
	{"call_times", "SELECT timing, least AS from_ns, count AS calls FROM bucket"},
	{"call_events", "SELECT timing, event, calls, total FROM counter"},
	{"traced_calls",
	 "SELECT\n"
	 "  timing, start AS start_ns, depth, CASE WHEN returned THEN wall END AS wall_ns,\n"
	 "  CASE WHEN returned AND timing NOT IN (SELECT timing.id FROM timing JOIN probe\n"
	 "    ON probe.id = timing.probe WHERE kind = 'interval') THEN on_cpu END AS cpu_ns,\n"
	 "  arguments, result, omitted\n"
	 "FROM call"},
	{"slowest_calls",
	 "SELECT\n"
	 "  timing, run, [rank], depth, function, pid, tid, comm, stack, start AS start_ns,\n"
	 "  CASE WHEN returned THEN wall END AS wall_ns,\n"
	 "  CASE WHEN returned THEN on_cpu END AS cpu_ns,\n"
	 "  CASE WHEN returned THEN wall - on_cpu END AS off_cpu_ns, arguments, result, omitted\n"
	 "FROM call JOIN calls USING (timing)\n"
	 "WHERE [rank]"},
	{"runs",
	 "SELECT\n"
	 "  id AS run, started / 1e9 AS started, duration / 1e9 AS seconds, finished, host,\n"
	 "  kernel_release AS kernel, architecture, cpu_model AS cpu, target, command_line,\n"
	 "  exit_status, origin, is_merged AS merged, is_rotated AS rotated, was_stopped AS stopped,\n"
	 "  coalesce(nullif(resolution, 0), 1000000000) AS resolution_ns, topdown, metrics\n"
	 "FROM run"},
	{"events",
	 "SELECT\n"
	 "  id AS event_id, run, name AS event, requested, unit_mask, nullif(period, 0) AS period,\n"
	 "  nullif(frequency, 0) AS frequency, kernel, user, precision,\n"
	 "  time_enabled AS enabled_ns, time_running AS running_ns, scale, unit, absent_on,\n"
	 "  nullif(counted, 0) AS counted, CASE WHEN counted THEN sampled END AS sampled,\n"
	 "  nullif(unseen_kernel_time, 0) AS unseen_kernel_ns, weight_field,\n"
	 "  is_auxiliary AS auxiliary, branch_kinds\n"
	 "FROM event"},
	{"losses",
	 "SELECT\n"
	 "  loss.run AS run, loss.slice AS second, event.name AS event, loss.cpu AS cpu,\n"
	 "  loss.cause AS cause, loss.count AS count, loss.nanoseconds AS nanoseconds\n"
	 "FROM loss LEFT JOIN event ON event.id = loss.event"},
};
/* clang-format on */

void schema_add_views(struct text *sql)
{
	/* By name, so that views of the user's own stay. */
	for (size_t i = 0; i < ARRAY_LENGTH(views); i++)
		text_add(sql, "DROP VIEW IF EXISTS %s; CREATE VIEW %s AS %s;\n", views[i].name,
			 views[i].name, views[i].query);
}

/* CREATE VIEW would parse each of them twice, which is a sixth of the cost of a short recording. */
void schema_add_first_views(struct text *sql)
{
	text_add(sql, "PRAGMA writable_schema = ON;\n");
	for (size_t i = 0; i < ARRAY_LENGTH(views); i++) {
		const char *name = views[i].name;
		text_add(
			sql,
			"INSERT INTO sqlite_master VALUES('view', '%s', '%s', 0, rtrim('CREATE VIEW %s AS ",
			name, name, name);
		for (const char *rest = views[i].query; *rest;) {
			size_t length = strcspn(rest, "'");
			text_add(sql, "%.*s%s", (int)length, rest, rest[length] ? "''" : "");
			rest += length + (rest[length] != 0);
		}
		/* As CREATE VIEW does, it drops a last line end. */
		text_add(sql, "', char(10)));\n");
	}
	text_add(sql, "PRAGMA writable_schema = OFF;\n");
}
