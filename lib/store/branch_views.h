/* The queries of the SQL views of branches, for views.c. */
#ifndef OPLITE_STORE_BRANCH_VIEWS_H
#define OPLITE_STORE_BRANCH_VIEWS_H

#include "lib/store/block_views.h"

/* clang-format off */
#define BRANCH_END_COLUMNS(end) \
	"  coalesce(" end "_image.name, '[other]') AS " end "_image,\n" \
	"  " end "_image.module AS " end "_module,\n" \
	"  coalesce(" end "_symbol.demangled, " end "_symbol.name) AS " end "_symbol,\n" \
	"  " FRAME_SECTION(end "_frame") " AS " end "_section,\n" \
	"  CASE WHEN " end "_image.id THEN\n" \
	"    " FRAME_ADDRESS(end "_frame", end "_image") " END AS " end "_address,\n" \
	"  " end "_file.path AS " end "_file, " FRAME_LINE(end "_frame") " AS " end "_line,\n"

#define BRANCH_END_JOINS(end) \
	JOIN_ROW("frame", end "_frame", "branch.[" end "]") \
	"  LEFT JOIN image AS " end "_image ON " end "_image.id = " FRAME_NUMBER(end "_frame", "image") "\n" \
	"  LEFT JOIN symbol AS " end "_symbol ON " end "_symbol.id = " FRAME_NUMBER(end "_frame", "symbol") "\n" \
	"  LEFT JOIN source_file AS " end "_file ON " end "_file.id = " FRAME_NUMBER(end "_frame", "file") "\n"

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
