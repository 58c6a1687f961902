# For the tests of optime, here and in the guests.
# shellcheck shell=bash

# report_query QUERY OPREPORT_ARGUMENT...: on its CSV as a table called t, with the rows on one line
report_query() {
	opreport --format=csv ${DB:+--db "$DB"} "${@:2}" >"$BATS_TEST_TMPDIR/report.csv" 2>/dev/null || return
	sqlite3 :memory: ".import --csv $BATS_TEST_TMPDIR/report.csv t" "$1" | paste -sd ' '
}

# calls COLUMNS FUNCTION [OPREPORT_ARGUMENT]...
calls() {
	report_query "SELECT $1 FROM t WHERE function GLOB '$2'" --calls "${@:3}"
}

# callers FUNCTION: "caller|site|calls" for each of its call sites
callers() {
	report_query "SELECT caller, site, calls FROM t WHERE function GLOB '$1' ORDER BY 1, 2" \
		--calls --callers
}

# tree_paths GLOB: "outer/inner|calls|timed" for each such node of the timed tree
tree_paths() {
	report_query "WITH RECURSIVE p(node, path) AS (SELECT node, function FROM t WHERE parent = ''
		UNION ALL SELECT t.node, path || '/' || function FROM t JOIN p ON t.parent = p.node)
		SELECT path, calls, timed FROM p JOIN t USING (node) WHERE path GLOB '$1' ORDER BY 1" --tree
}

# marked MARK: where timed.c has that comment, as "timed.c:12"
marked() {
	echo "timed.c:$(grep -n "/\* $1 \*/" "$WORKLOADS/timed.c" | cut -d: -f1)"
}

# assert_family_calls COUNT: the callers of `timed family COUNT`
assert_family_calls() {
	assert_equal "$(callers leaf)" \
		"call_leaf|$(marked 'SITE often')|$((6 * $1)) call_leaf|$(marked 'SITE once')|6"
}

# The checks of `timed tail 3 loops 4 escapes 5`, with these probed.
# shellcheck disable=SC2034
ODD_FUNCTIONS=jump_to_sleep,spin_and_sleep,loop_at_entry,escape_if

assert_odd_calls_counted() {
	assert_equal "$(callers spin_and_sleep)" "jump_to_sleep|(tail call)|3"
	assert_equal "$(calls calls loop_at_entry)" 4
	assert_equal "$(report_query "SELECT caller, calls FROM t WHERE function = 'escape_if'" \
		--callers)" "escapes|5 escapes|5"
}

assert_odd_calls_timed() {
	assert_odd_calls_counted
	assert_equal "$(calls "timed, min_ns + 0 >= 5000000" jump_to_sleep)" "3|1"
	assert_equal "$(calls "wall_ns - self_ns" jump_to_sleep)" "$(calls wall_ns spin_and_sleep)"
	assert_equal "$(calls timed loop_at_entry) $(calls timed escape_if)" "4 5"
}

assert_lines_hit() {
	local mark hits
	for mark in once:1 loop:101 each:100 quarter:25 never:0 slow:1; do
		hits=$(report_query "SELECT hits FROM t WHERE file || ':' || line =
			'$(marked "LINE ${mark%:*}")'" --lines)
		assert_equal "${mark%:*}:$hits" "$mark"
	done
	assert_equal "$(report_query "SELECT wall_ns + 0 >= 30000000 FROM t
		WHERE file || ':' || line = '$(marked 'LINE slow')'" --lines)" 1
	assert_equal "$(report_query "SELECT sum(wall_ns + 0) FROM t" --lines)" "$(calls wall_ns by_lines)"
}

# guest_time NAME OPTIME_ARGUMENT..., for a scenario
guest_time() {
	local name=$1
	shift
	capture "$name" optime --db "$name.db" "$@"
}
