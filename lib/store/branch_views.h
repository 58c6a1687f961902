/* The queries of the SQL views of branches, for views.c. */
#ifndef OPLITE_STORE_BRANCH_VIEWS_H
#define OPLITE_STORE_BRANCH_VIEWS_H

/* clang-format off */
#define BRANCH_END_COLUMNS(end) \
	"  coalesce(" end "_image.name, '[other]') AS " end "_image,\n" \
	"  " end "_image.module AS " end "_module,\n" \
	"  coalesce(" end "_symbol.demangled, " end "_symbol.name) AS " end "_symbol,\n" \
	"  " end "_frame.section AS " end "_section,\n" \
	"  CASE WHEN " end "_frame.id THEN\n" \
	"    printf('0x%016x', " end "_image.base + " end "_frame.address) END AS " end "_address,\n" \
	"  " end "_file.path AS " end "_file, nullif(" end "_frame.line, 0) AS " end "_line,\n"

#define BRANCH_END_JOINS(end) \
	"  LEFT JOIN frame AS " end "_frame ON " end "_frame.id = branch.[" end "]\n" \
	"  LEFT JOIN image AS " end "_image ON " end "_image.id = " end "_frame.image\n" \
	"  LEFT JOIN symbol AS " end "_symbol ON " end "_symbol.id = " end "_frame.symbol\n" \
	"  LEFT JOIN source_file AS " end "_file ON " end "_file.id = " end "_frame.file\n"

#define BRANCH_COLUMNS \
	"SELECT\n" \
	"  event.run AS run, event.name AS event, event.id AS event_id, app.name AS app,\n" \
	"  CASE WHEN NOT is_pooled THEN task.pid END AS pid,\n" \
	"  CASE WHEN NOT is_pooled THEN task.tid END AS tid,\n" \
	"  CASE WHEN NOT is_pooled THEN task.comm END AS comm,\n" \
	BRANCH_END_COLUMNS("from") BRANCH_END_COLUMNS("to") \
	"  branch.count AS count"

#define BRANCH_TABLES \
	"FROM branch\n" \
	"  JOIN event ON event.id = branch.event\n" \
	"  JOIN task ON task.id = branch.task\n" \
	"  JOIN app ON app.id = task.app\n" \
	BRANCH_END_JOINS("from") BRANCH_END_JOINS("to")

#define BRANCHES_QUERY \
	BRANCH_COLUMNS ",\n" \
	"  CASE WHEN predicted OR mispredicted THEN mispredicted END AS mispredicted,\n" \
	"  CASE WHEN predicted OR mispredicted THEN predicted END AS predicted,\n" \
	"  CASE WHEN timed THEN cycles END AS cycles, timed, wrong_path, branch.type AS type\n" \
	BRANCH_TABLES "WHERE NOT is_range"

#define BRANCH_RANGES_QUERY BRANCH_COLUMNS "\n" BRANCH_TABLES "WHERE is_range"
/* clang-format on */

#endif
