#!/usr/bin/env bats
# A database that release 1.0 recorded, with every kind of data. Every later release must read it.

# shellcheck source=tests/lib/common.bash
source "$BATS_TEST_DIRNAME/../lib/common.bash"

FROZEN=$TESTS/frozen

setup() {
	need_tools sqlite3
	cd "$BATS_TEST_TMPDIR" || return
	DB=frozen.db
	cp "$FROZEN/format-1.db" "$DB"
}

@test "it is the file that was frozen" {
	assert_equal "$(sha256sum <"$DB")" "95cded44513d2906d57167f1e7c36d47c0bee9f62edf8dfb468880faca8cbd1e  -"
	assert_equal "$(sql 'PRAGMA user_version')" 1
}

@test "no table or view is empty, and every kind of data is there" {
	local name condition
	for name in $(sql "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"); do
		(($(sql "SELECT count(*) FROM $name") > 0)) || fail "$name is empty"
	done
	while read -r condition; do
		(($(sql "SELECT count(*) FROM $condition") > 0)) || fail "there are no $condition"
	done <<-'EOF'
		samples JOIN stacks USING (stack) WHERE caller IS NULL AND mode = 'user' AND samples.line
		samples JOIN stacks USING (stack) WHERE caller AND mode = 'user'
		samples JOIN stacks USING (stack) WHERE caller AND image_path GLOB '*vmlinux*'
		samples JOIN stacks USING (stack) WHERE caller AND section = '.text.unlikely' AND samples.line
		samples WHERE image = 'kallsyms'
		samples WHERE symbol != linker_name
		samples WHERE event = 'page-faults'
		samples WHERE event = 'off-cpu'
		samples WHERE symbol = 'from_map' AND inner_pid
		samples WHERE symbol = 'from_dump'
		samples WHERE image GLOB 'anon*'
		samples WHERE cgroup = '/web' AND tid != pid AND cpu = 1
		event WHERE stands_for NOT NULL AND frequency
		sample WHERE counts GLOB '[[][0-9]*'
		sample, json_each(counts) WHERE json_array_length(value) = 2
		sample, json_each(counts) WHERE json_array_length(value) = 3
		inlining WHERE parent
		losses WHERE cause = 'lost'
		losses WHERE cause = 'stack too large'
		calls WHERE kind = 'function' AND tail_call
		calls WHERE kind = 'function' AND module = 'hot_spots'
		calls WHERE kind = 'line'
		calls WHERE kind = 'syscall' AND errors
		traced_calls WHERE arguments != '' AND result != ''
		runs WHERE host = 'alpha'
		runs WHERE host = 'beta'
	EOF
}

@test "it gives the same reports, and is not changed by them" {
	"$FROZEN/reports" "$DB" >actual
	diff -u "$FROZEN/format-1.txt" actual
	cmp "$FROZEN/format-1.db" "$DB"
}

# The views are stored in the file, so only a copy tests those of today's format.
@test "so does a copy in today's format" {
	opimport --quiet "$DB" --db copy.db
	"$FROZEN/reports" copy.db >actual
	diff -u "$FROZEN/format-1.txt" actual
	local bytes="SELECT sum(length(counts)) FROM sample"
	(($(DB=copy.db sql "$bytes") <= $(sql "$bytes") * 11 / 10))
	# As SQLite advises for a stranger's file.
	local sums="PRAGMA trusted_schema = OFF; SELECT sum(count), sum(weight) FROM samples"
	run -0 sql "$sums"
	assert_equal "$(DB=copy.db sql "$sums")" "$output"
}

@test "a recording can be appended to it" {
	need_perf_events
	local runs before
	runs=$(sql 'SELECT count(*) FROM runs')
	before=$(opreport --db "$DB" --by host,symbol --format csv host:alpha)
	operf --quiet --db "$DB" --append --events page-faults:1:0:0:1 true
	(($(count_where "run > $runs") > 0))
	assert_equal "$(opreport --db "$DB" --by host,symbol --format csv host:alpha)" "$before"
}
