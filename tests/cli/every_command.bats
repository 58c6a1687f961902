#!/usr/bin/env bats
# One recording with exact counts, taken through each command that reads profiles. These tests are
# in the quick suite, so they use no program beyond the compiler, binutils and the base system.
# bats file_tags=quick

load helpers

# The workload takes 300 page faults in fault_quickly and 100 in fault_slowly.
BOTH=(-i 'fault_quickly,fault_slowly')

setup_file() {
	need_perf_events
	build "$BIN/counted_faults" counted_faults.c -g
	bounded operf --quiet -g --events page-faults:1:0:0:1 --ring-pages 1024 --stack-size 2K \
		--db "$BIN/faults.db" "$BIN/counted_faults" 100
}

# assert_lines TEXT REGEX...: each matches some line
assert_lines() {
	local pattern
	for pattern in "${@:2}"; do
		grep -Eq -- "$pattern" <<<"$1" || fail "expected a line to match: $pattern" "in: $1" || return
	done
}

@test "opreport has each function's count, its source line and its callers" {
	assert_lines "$(opreport -lg "${BOTH[@]}" "$BIN/faults.db")" \
		'^ *300 +75\.0+ +counted_faults\.c:[0-9]+ .*fault_quickly$' \
		'^ *100 +25\.0+ +counted_faults\.c:[0-9]+ .*fault_slowly$'
	assert_lines "$(opreport --tree=callers --focus fault_slowly "$BIN/faults.db")" \
		'^100 .* fault_slowly$' '^100 .* main$'
}

@test "opannotate puts the faults on the lines and instructions that store" {
	assert_lines "$(opannotate --source "${BOTH[@]}" "$BIN/faults.db")" \
		'^ *300 +75\.0+ :.*memory\[fresh_page' '^ *100 +25\.0+ :.*memory\[fresh_page'
	assert_lines "$(opannotate --assembly "${BOTH[@]}" "$BIN/faults.db")" \
		'^ *300 +75\.0+ : +[0-9a-f]+:' '^ *100 +25\.0+ : +[0-9a-f]+:'
}

@test "opexport writes the stacks as folded lines and as a page" {
	assert_lines "$(opexport --format=folded "$BIN/faults.db")" \
		'^counted_faults;_start;.*;main;fault_quickly 300$' ';main;fault_slowly 100$'
	opexport -o flames.svg "$BIN/faults.db"
	assert_lines "$(<flames.svg)" '<title>fault_quickly.*300'
	opexport -o page.html "$BIN/faults.db"
	assert_contains "$(<page.html)" '<script' '</html>'
}

@test "opgprof gives gprof the same counts" {
	need_tools gprof
	opgprof "$BIN/faults.db"
	assert_lines "$(gprof -bp "$BIN/counted_faults")" ' 300\.00 .* fault_quickly$' \
		' 100\.00 .* fault_slowly$'
}

@test "opimport merges a profile with one of release 1.0, and loses no sample" {
	local frozen=$TESTS/frozen/format-1.db
	opimport --quiet --db merged.db "$BIN/faults.db" "$frozen"
	assert_equal "$(DB=merged.db count_where "symbol = 'fault_quickly'")" 300
	assert_equal "$(DB=merged.db count_where 1)" \
		$(($(DB=$BIN/faults.db count_where 1) + $(DB=$frozen count_where 1)))
}

@test "opship gives the client what opexport writes" {
	mkdir bin
	printf '#!/bin/sh\necho "$@" >>arguments\ncat >>received\n' >bin/clickhouse-client
	chmod +x bin/clickhouse-client
	PATH=$PWD/bin:$PATH opship --database=fleet "$BIN/faults.db" </dev/null
	assert_contains "$(<arguments)" --database=fleet
	assert_contains "$(<received)" fault_quickly
	opexport --format=clickhouse "$BIN/faults.db" | cmp - received
}

@test "optop draws the hottest function on a terminal, and q ends it" {
	need_tools optop script
	touch screen
	{ wait_until grep -q fault_quickly screen && echo q; } |
		TERM=xterm bounded script -qefc "stty rows 24 cols 120; optop --db $BIN/faults.db" screen >/dev/null
	assert_contains "$(<screen)" fault_quickly fault_slowly
}

@test "optime counts the same functions' calls" {
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	bounded optime --quiet -f "fault_*@$BIN/counted_faults" sh -c "for _ in 1 2 3; do $BIN/counted_faults 1; done"
	assert_equal "$(sql "SELECT function, sum(calls), sum(timed) FROM calls GROUP BY 1" | xargs)" \
		"fault_quickly|3|3 fault_slowly|3|3"
	assert_lines "$(opreport --calls)" '^ *3 .* fault_quickly$'
}
