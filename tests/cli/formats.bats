#!/usr/bin/env bats
# Format 1 beside today's format: merged, appended to, interrupted, and a format that is too new.
# What the old runs must give comes from the frozen reports.

load helpers

FROZEN=$TESTS/frozen
# In no frozen report, so that a new run changes none of them.
NEW_EVENT=(--events minor-faults:1:0:0:1)
FROZEN_RUNS=11
FROZEN_ORIGINS="operf operf operf operf operf optime optime optime optime optime oprofile"

# old_file [SQL]: the frozen file as old.db, which is $DB, and a copy to compare it with
old_file() {
	DB=old.db
	install -m 644 "$FROZEN/format-1.db" "$DB"
	[[ -z ${1-} ]] || sqlite3 -bail "$DB" "$1"
	cp "$DB" before.db
}

new_file() {
	bounded operf --quiet "${NEW_EVENT[@]}" --db "$1" "${@:2}" true
}

append_to_old() {
	new_file old.db --append
}

listed() {
	sql "$1" | paste -sd ' '
}

# assert_frozen FILE: every line of the frozen reports and views is there, in order
assert_frozen() {
	"$FROZEN/reports" "$1" >actual
	diff --minimal "$FROZEN/format-1.txt" actual >changes || true
	assert_equal "$(grep '^<' changes)" ""
}

# assert_frozen_report "OPREPORT_ARGUMENTS" FILE...: as that report of the frozen file alone
assert_frozen_report() {
	local words expected
	read -ra words <<<"$1"
	expected=$(awk -v title="\$ opreport $1" '/^\$ / { on = $0 == title; next } on' \
		"$FROZEN/format-1.txt")
	[[ -n $expected ]] || fail "there is no such frozen report: $1" || return
	assert_equal "$(TZ=UTC opreport "${words[@]}" --root . "${@:2}" 2>/dev/null)" "$expected"
}

assert_untouched() {
	cmp before.db old.db
	assert_equal "$(echo old.db*)" old.db
}

# layout_of FILE: the columns of its tables, and the text of its views
layout_of() {
	DB=$1 sql "SELECT m.name, c.name, c.type, c.[notnull] FROM sqlite_master m, pragma_table_info(m.name) c
		WHERE m.type = 'table' ORDER BY 1, c.cid;
		SELECT sql FROM sqlite_master WHERE type = 'view' ORDER BY name"
}

@test "every command reads format 1 and leaves it alone" {
	old_file
	local format
	for format in folded svg html pprof callgrind speedscope; do
		opexport --db old.db event:off-cpu --format "$format" -o "out.$format"
		[[ -s out.$format ]]
	done
	opexport --db old.db --format clickhouse >rows
	assert_contains "$(<rows)" '"hot_three"'
	opgprof --db old.db event:CPU_CLK_UNHALTED count:100000 proportions -o gmon.out
	[[ -s gmon.out ]]
	run -0 opannotate --db old.db event:cpu-clock --source
	assert_contains "$output" inlined.c
	oparchive --db old.db --root . -o archive
	local report=(opreport event:page-faults --by "host,app" --format csv)
	"${report[@]}" archive:archive >archived
	"${report[@]}" old.db | diff - archived
	assert_untouched
}

@test "a report reads format 1 together with a newer file" {
	old_file
	new_file new.db
	assert_frozen_report "event:cpu-clock --no-header --modules" old.db new.db
	assert_frozen_report "event:page-faults --by host,app --format csv" new.db old.db
	assert_frozen_report "--calls --format csv" old.db new.db
	assert_frozen_report "--trace --format csv" old.db new.db
	assert_equal "$(opreport event:minor-faults --by app --format csv old.db new.db)" \
		"$(opreport --by app --format csv new.db)"
	assert_untouched
}

@test "merging with a newer file keeps the old runs and carries the new columns" {
	old_file
	new_file new.db
	sqlite3 new.db "UPDATE run SET exit_status = 0;
		UPDATE event SET scale = 0.25, unit = 'MiB', absent_on = 'cpu_atom';
		INSERT INTO loss(run, cause, count) VALUES (1, 'stack with skid', 7)"
	opimport --quiet old.db new.db --db merged.db
	assert_untouched
	assert_frozen merged.db
	DB=merged.db
	assert_equal "$(listed 'SELECT origin FROM runs')" "$FROZEN_ORIGINS operf"
	assert_equal "$(listed 'SELECT DISTINCT merged, rotated, quote(exit_status) FROM runs')" \
		"1|0|NULL 1|0|0"
	assert_equal "$(listed 'SELECT DISTINCT scale, unit, absent_on FROM events')" \
		"1.0|| 0.25|MiB|cpu_atom"
	assert_equal "$(sql "SELECT count FROM losses WHERE cause = 'stack with skid'")" 7
}

@test "events that differ in scale or unit are not added up or compared" {
	new_file a.db
	new_file b.db
	assert_equal "$(opreport a.db b.db | grep -c '^Counted minor-faults')" 1
	opreport --diff a.db b.db
	local change
	for change in "scale = 2" "scale = 1, unit = 'MiB'"; do
		sqlite3 b.db "UPDATE event SET $change"
		assert_equal "$(opreport a.db b.db | grep -c '^Counted minor-faults')" 2
		run -1 opreport --diff a.db b.db
	done
}

@test "operf --append upgrades the tables and the views, and keeps a view of the user's" {
	old_file "CREATE VIEW mine AS SELECT count(*) FROM runs"
	append_to_old
	assert_equal "$(listed 'PRAGMA user_version; PRAGMA integrity_check; SELECT * FROM mine')" \
		"2 ok $((FROZEN_RUNS + 1))"
	assert_equal "$(listed 'SELECT origin FROM runs')" "$FROZEN_ORIGINS operf"
	assert_equal "$(sql 'SELECT DISTINCT merged, rotated FROM runs')" "0|0"
	assert_equal "$(sql "SELECT count(exit_status) FROM runs WHERE run <= $FROZEN_RUNS")" 0
	assert_equal "$(sql 'SELECT DISTINCT scale, quote(unit) FROM events')" "1.0|NULL"
	(($(count_where "run > $FROZEN_RUNS") > 0))
	assert_frozen old.db
	sqlite3 old.db "DROP VIEW mine"
	new_file new.db
	diff -u <(layout_of new.db) <(layout_of old.db)
}

@test "optime --append upgrades it" {
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	old_file
	build timed timed.c
	# The workload makes one more call than it is asked for.
	bounded optime --quiet --db old.db --append -f leaf ./timed leaf 5
	assert_equal "$(listed 'SELECT origin FROM runs')" "$FROZEN_ORIGINS optime"
	assert_equal "$(sql "SELECT sum(calls) FROM calls WHERE run > $FROZEN_RUNS")" 6
	assert_frozen_report "--trace --format csv" old.db
}

@test "each view begins with the columns that it had in format 1" {
	old_file
	new_file new.db
	local view columns
	for view in $(sql "SELECT name FROM sqlite_master WHERE type = 'view'"); do
		columns="SELECT name FROM pragma_table_info('$view')"
		[[ "$(DB=new.db listed "$columns") " == "$(listed "$columns") "* ]] || fail "$view has changed"
	done
}

@test "opimport --append upgrades it, from a database or a perf.data" {
	need_tools python3
	old_file
	new_file new.db
	opimport --quiet --append new.db --db old.db
	assert_equal "$(listed "SELECT origin, merged FROM runs WHERE run >= $FROZEN_RUNS")" \
		"oprofile|0 operf|1"
	assert_frozen old.db
	old_file
	python3 "$TESTS/cli/made_up_perf.py" file >perf.data
	HOME=$PWD opimport --quiet --append perf.data --db old.db
	assert_equal "$(listed 'SELECT origin FROM runs')" "$FROZEN_ORIGINS perf"
	assert_frozen_report "event:page-faults --by host,app --format csv" old.db
}

@test "the facts that format 1 kept in text are the same when loaded and when upgraded" {
	old_file "INSERT INTO note(run, text) VALUES (2, 'merged from a.db'),
			(3, 'this is one period of a rotating recording'), (4, 'not merged from anything');
		UPDATE event SET description = 'recorded by perf' WHERE run = 5"
	opimport --quiet old.db --db copy.db
	append_to_old
	local facts="SELECT run, origin, rotated FROM runs WHERE rotated OR origin = 'perf'"
	assert_equal "$(listed "$facts")" "3|operf|1 5|perf|0"
	assert_equal "$(DB=copy.db listed "$facts")" "3|operf|1 5|perf|0"
	assert_equal "$(listed 'SELECT run FROM runs WHERE merged')" 2
	# Only the runs of a merged file are put on one clock.
	local report=(opreport event:page-faults --by time --format csv)
	assert_equal "$("${report[@]}" before.db)" "$("${report[@]}" copy.db)"
	[[ $("${report[@]}" before.db) != "$("${report[@]}" "$FROZEN/format-1.db")" ]]
}

@test "a start that fails changes no byte" {
	old_file
	printf '#!/no/such/interpreter\n' >broken
	chmod +x broken
	run ! bounded operf "${NEW_EVENT[@]}" --db old.db --append ./broken
	assert_contains "$output" broken
	assert_untouched
}

@test "an upgrade that fails at its last step changes no byte, and starts no command" {
	old_file "DROP VIEW losses; CREATE TABLE losses(mine)"
	run ! bounded operf "${NEW_EVENT[@]}" --db old.db --append touch started
	assert_contains "$output" "old.db" losses
	[[ ! -e started ]]
	assert_untouched
}

@test "an import that fails after the upgrade leaves format 1" {
	old_file
	new_file bad.db
	sqlite3 bad.db "UPDATE sample SET counts = '[1,'"
	run ! opimport --append bad.db --db old.db
	assert_contains "$output" "bad.db is damaged"
	assert_equal "$(echo old.db*)" old.db
	assert_equal "$(listed 'PRAGMA user_version; PRAGMA journal_mode')" "1 delete"
	diff <(DB=before.db sql .dump) <(sql .dump)
}

@test "an import that is killed before its commit leaves format 1, and can be appended to again" {
	need_tools python3
	old_file
	mkfifo input
	exec {writer}<>input
	python3 "$TESTS/cli/made_up_perf.py" pipe >&"$writer"
	HOME=$PWD start opimport --quiet --append --db old.db input
	wait_until test -e old.db-shm
	kill -KILL $!
	finish $! 137
	exec {writer}>&-
	assert_equal "$(sql 'PRAGMA user_version')" 1
	"$FROZEN/reports" old.db | diff -u "$FROZEN/format-1.txt" -
	append_to_old
	assert_equal "$(listed 'SELECT origin FROM runs')" "$FROZEN_ORIGINS operf"
}

has_new_run() {
	[[ $(sql 'SELECT count(*) FROM runs' 2>/dev/null) -gt $FROZEN_RUNS ]]
}

@test "a recorder that is killed after its first commit leaves a whole format 2 file" {
	old_file
	start sleep 600
	start_recorder operf "${NEW_EVENT[@]}" --db old.db --append --pid $!
	wait_until has_new_run
	kill -KILL "$RECORDER"
	finish "$RECORDER" 137
	assert_equal "$(listed 'PRAGMA user_version; SELECT origin FROM runs')" "2 $FROZEN_ORIGINS operf"
	assert_frozen old.db
}

@test "a rotating recorder takes up the period that a format 1 recorder left, unconverted" {
	old_file "DELETE FROM run WHERE id > 1;
		INSERT INTO note(run, text) VALUES (1, 'this is one period of a rotating recording')"
	mkdir oprofile_data
	cp old.db oprofile_data/current.db
	run -0 bounded operf "${NEW_EVENT[@]}" --rotate 1h true
	assert_contains "$output" "the last recorder here was cut short"
	local periods=(oprofile_data/2*Z.db)
	assert_equal "${#periods[@]}" 2
	assert_equal "$(for DB in "${periods[@]}"; do sql 'PRAGMA user_version'; done | sort | paste -sd ' ')" "1 2"
	assert_equal "$(for DB in "${periods[@]}"; do sql 'SELECT rotated FROM runs' 2>/dev/null; done)" 1
}

@test "a newer format is refused by name, even with a schema that cannot be parsed" {
	old_file "PRAGMA user_version = 3; PRAGMA writable_schema = ON;
		UPDATE sqlite_master SET sql = sql || ' FUTURE SYNTAX' WHERE name = 'note'"
	new_file new.db
	local words
	while read -ra words; do
		run ! bounded "${words[@]}" </dev/null
		assert_contains "$output" "old.db has format 3" "only up to format 2; use a newer oplite"
		assert_untouched
	done <<-'EOF'
		opreport old.db
		opreport new.db old.db
		opannotate --source --db old.db
		opexport --db old.db
		opgprof --db old.db
		oparchive --db old.db -o archive
		opimport old.db new.db --db merged.db
		opimport --append new.db --db old.db
		operf --append --db old.db true
	EOF
}

@test "a value that a file's format cannot hold is damage" {
	old_file "UPDATE loss SET cause = 'stack with skid'"
	run -1 opreport old.db
	assert_contains "$output" "is damaged (loss.cause"
	new_file new.db
	local scale
	for scale in 0 -1 1e999; do
		sqlite3 new.db "UPDATE event SET scale = $scale"
		run -1 opreport new.db
		assert_contains "$output" "is damaged (event.scale"
	done
}

@test "only --trace loads the single calls" {
	old_file "UPDATE call SET timing = 9999"
	new_file new.db
	assert_frozen_report "--calls --format csv" old.db
	assert_frozen_report "--calls --format csv" old.db new.db
	run -1 opreport --trace old.db
	assert_contains "$output" "is damaged (call.timing"
}
