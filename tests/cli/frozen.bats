#!/usr/bin/env bats
# A database of each released format, with every kind of data. Every later release must read them.

# shellcheck source=tests/lib/common.bash
source "$BATS_TEST_DIRNAME/../lib/common.bash"

FROZEN=$TESTS/frozen
FORMATS=(1 2)

setup() {
	need_tools sqlite3
	cd "$BATS_TEST_TMPDIR" || return
	cp "$FROZEN"/format-*.db .
}

# assert_rows: each line of stdin, a table with a condition, has some in $DB
assert_rows() {
	local condition
	while read -r condition; do
		(($(sql "SELECT count(*) FROM $condition") > 0)) || fail "$DB has no $condition" || return
	done
}

# assert_reports FILE FORMAT
assert_reports() {
	"$FROZEN/reports" "$1" "$2" >actual
	diff -u "$FROZEN/format-$2.txt" actual
}

@test "they are the files that were frozen" {
	sha256sum --check --quiet <<-'EOF'
		95cded44513d2906d57167f1e7c36d47c0bee9f62edf8dfb468880faca8cbd1e  format-1.db
		e7968543dd239776f9f30b7e407f8cffb1d0b77221109b4856756e95c4ffa0f9  format-2.db
	EOF
	for format in "${FORMATS[@]}"; do
		assert_equal "$(DB=format-$format.db sql 'PRAGMA user_version')" "$format"
	done
}

@test "no table or view is empty, and every kind of data that format 1 had is there" {
	for DB in format-*.db; do
		sql "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')" >names
		assert_rows <names
		assert_rows <<-'EOF'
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
	done
}

@test "each column that format 2 brought has a value other than its default" {
	DB="format-2.db"
	sql "ATTACH 'format-1.db' AS old;
		SELECT printf('%s WHERE [%s] IS NOT %s', t.name, c.name, coalesce(c.dflt_value, 'NULL'))
		FROM main.sqlite_master AS t, pragma_table_info(t.name, 'main') AS c
		WHERE t.type = 'table' AND c.name NOT IN (SELECT name FROM pragma_table_info(t.name, 'old'))" >new
	assert_contains "$(<new)" 'event WHERE [scale] IS NOT 1' 'label WHERE [frame] IS NOT NULL'
	assert_lacks "$(<new)" 'run WHERE [host]'
	assert_rows <new
	# A packed column is empty if all its values are the usual one.
	sed -nE 's/(_block WHERE) (\S+) .*/\1 length(\2)/p' new | assert_rows
}

@test "every kind of data that format 2 brought is there" {
	DB="format-2.db"
	assert_rows <<-'EOF'
		runs WHERE origin = 'perf'
		runs WHERE origin = 'oprofile'
		runs WHERE exit_status = 3
		runs WHERE resolution_ns = 1000000
		timed_samples WHERE event = 'cpu-clock'
		timed_samples WHERE event = 'off-cpu'
		sample_labels WHERE key = 'state' AND value = 'runnable'
		sample_labels WHERE key = 'waker' AND value GLOB 'holder*'
		sample_labels WHERE key = 'context' AND value != 'task'
		sample_labels WHERE key = 'gfp_flags'
		sample_labels WHERE key = 'level' AND value = 'RAM'
		sample_labels WHERE key = 'data' AND value = 'from_l2'
		sample_labels WHERE key = 'cacheline'
		samples WHERE mode = 'recorder'
		samples WHERE mode = 'idle'
		samples WHERE symbol = 'with_line' AND line = 7
		samples JOIN stacks USING (stack) WHERE caller AND samples.symbol = 'main.spin' AND samples.line
		image WHERE names = 'go table'
		events WHERE event = 'instructions' AND NOT coalesce(period, 0) AND NOT coalesce(frequency, 0)
		events WHERE weight_field = 'latency'
		events WHERE weight_field = 'count'
		cpu WHERE core_kind = 'cpu_atom'
		run WHERE callgraph = 'lbr'
		losses WHERE cause = 'stack with skid'
		losses WHERE cause = 'stack switched'
		losses WHERE cause = 'stack beyond the LBR'
		branches WHERE from_image = '[other]'
		probe WHERE kind = 'function' AND parent
		probe WHERE name = '[pointer]'
		calls WHERE kind = 'interval'
		calls WHERE module = 'shapes' AND tail_call AND calls AND NOT timed
		call_events WHERE event GLOB 'sum(*'
		slowest_calls WHERE rank = 2 AND depth
	EOF
}

@test "they give the same reports, and are not changed by them" {
	for format in "${FORMATS[@]}"; do
		assert_reports "format-$format.db" "$format"
		cmp "$FROZEN/format-$format.db" "format-$format.db"
	done
}

# The views are stored in the file, so only a copy tests those of today's format.
@test "so do copies in today's format" {
	local bytes="SELECT sum(length(counts)) FROM sample"
	# As SQLite advises for a stranger's file.
	local sums="PRAGMA trusted_schema = OFF; SELECT sum(count), sum(weight) FROM samples"
	for format in "${FORMATS[@]}"; do
		DB=format-$format.db
		opimport --quiet "$DB" --db "copy-$format.db"
		assert_reports "copy-$format.db" "$format"
		(($(DB=copy-$format.db sql "$bytes") <= $(sql "$bytes") * 11 / 10))
		run -0 sql "$sums"
		assert_equal "$(DB=copy-$format.db sql "$sums")" "$output"
	done
}

# contents FILE...: sums of each kind of data, without the numbers of rows or runs
contents() {
	local DB
	for DB; do
		sql "SELECT 'sample', started, event, app, symbol, line, sum(count), sum(weight)
				FROM samples JOIN runs USING (run) GROUP BY 2, 3, 4, 5, 6;
			SELECT 'call', started, function, sum(calls), sum(wall_ns)
				FROM calls JOIN runs USING (run) GROUP BY 2, 3"
		(($(sql 'PRAGMA user_version') < 2)) || sql "
			SELECT 'label', started, key, value, sum(count), sum(weight)
				FROM samples JOIN sample_labels USING (labels) JOIN runs USING (run) GROUP BY 2, 3, 4;
			SELECT 'time', started, event, sum(time_ns)
				FROM timed_samples JOIN runs USING (run) GROUP BY 2, 3;
			SELECT 'branch', from_address, to_address, count, mispredicted FROM branches;
			SELECT 'outlier', rank, function, wall_ns, omitted FROM slowest_calls;
			SELECT 'deepest', position, function, size_bytes FROM deepest_stacks"
	done | sort
}

@test "a recording can be appended to each" {
	need_perf_events
	local runs before
	for DB in format-*.db; do
		runs=$(sql 'SELECT count(*) FROM runs')
		before=$(opreport --db "$DB" --root . --by host,symbol --format csv host:alpha)
		operf --quiet --db "$DB" --append --events page-faults:1:0:0:1 true
		(($(count_where "run > $runs") > 0))
		assert_equal "$(opreport --db "$DB" --root . --by host,symbol --format csv host:alpha)" "$before"
		assert_equal "$(comm -23 <(contents "$FROZEN/$DB") <(contents "$DB"))" ""
	done
}

@test "they can be merged, and read as one" {
	opimport --quiet format-*.db --db merged.db
	contents format-*.db >expected
	assert_equal "$(cut -d '|' -f 1 expected | uniq | paste -sd ' ')" \
		'branch call deepest label outlier sample time'
	diff -u expected <(contents merged.db)
	local report=(opreport --root . --by 'app,symbol,state' --format csv event:off-cpu)
	run -0 --separate-stderr "${report[@]}" format-*.db
	assert_equal "$("${report[@]}" merged.db)" "$output"
}

# Otherwise a file that two releases had shipped would count twice.
@test "format 1 gives ClickHouse the very rows that release 1.0 gave it" {
	assert_equal "$(opexport --root . --format clickhouse format-1.db | LC_ALL=C sort | sha256sum)" \
		"41f10772873f0d111006ff01549038cdbc6fbb63bf1f842cd0a99dc6d5647acf  -"
}
