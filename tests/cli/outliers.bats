#!/usr/bin/env bats
# optime --slowest and --slower-than, on a program whose slow calls are known.
# shellcheck disable=SC2154 # `run` sets $stderr.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/calls.bash
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

setup_file() {
	build "$BIN/outliers" outliers.c -g
}

need_probes() {
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
}

PROBED=serve,parse,wait_for,fan,descend,escape,hang

# keep OPTIME_ARGUMENT...
keep() {
	need_probes
	bounded optime --quiet -f "$PROBED" "$@"
}

# slowest COLUMNS CONDITION [OPREPORT_ARGUMENT]...
slowest() {
	report_query "SELECT $1 FROM t WHERE $2" --slowest "${@:3}"
}

@test "--slowest keeps the slowest calls, with arguments, callees, backtrace and off-CPU time" {
	need_probes
	run -0 --separate-stderr bounded optime -f "$PROBED" --slowest 3 "$BIN/outliers" serve 30
	assert_contains "$stderr" "median" "#3  " " off the CPU, in thread " "  serve(id=3) = 6  " \
		"    wait_for(milliseconds=300)" "called from" "serve_all  outliers.c:"
	assert_lacks "$stderr" "#4"
	assert_equal "$(slowest "function, arguments" "rank = (SELECT rank FROM t WHERE result = '46')")" \
		"serve|id=23 parse|id=23 wait_for|milliseconds=200 parse|id=-23"
	assert_equal "$(slowest "count(*)" "depth = '0' AND stack GLOB '*;main;run_step;serve_all;serve'")" 3
	assert_equal "$(slowest "off_cpu_ns + 0 > 250e6, cpu_ns + off_cpu_ns = wall_ns + 0" "result = '6' AND depth = '0'")" "1|1"
	# The histogram counts every call, so it tells whether a slower one was passed over.
	assert_between "$(sql "SELECT coalesce(sum(call_times.calls), 0) FROM call_times JOIN calls USING (timing) WHERE function = 'serve'
		AND from_ns > (SELECT wall_ns FROM slowest_calls WHERE rank = 3 AND depth = 0)")" 0 2
	local wall
	wall=$(slowest wall_ns "result = '6' AND depth = '0'")
	assert_between "$wall" 300000000 "$(awk '$1 == 3 { print $2 }' <<<"$output")"
	assert_equal "$(slowest wall_ns "rank = '1' AND depth = '0'")" "$(calls max_ns serve)"

	local start
	start=$(slowest start_ns "result = '46' AND depth = '0'")
	run -0 opreport --slowest --from "${start}ns" --to "$((start + 1))ns"
	assert_contains "$output" "serve(id=23)" "parse(id=-23)"
	assert_lacks "$output" median "#2"

	local rows
	rows=$(slowest "rank, function, off_cpu_ns, arguments" 1)
	assert_equal "$(sql "SELECT rank, function, off_cpu_ns, arguments FROM slowest_calls ORDER BY rank, start_ns" | xargs)" "$rows"
	assert_equal "$(opreport --slowest --format=json |
		jq -r '.rows[] | "\(.rank)|\(.function)|\(.off_cpu_ns)|\(.arguments)"' | xargs)" "$rows"
}

@test "a recursion takes one place, calls with no end follow, and runs are ranked together" {
	keep --slowest 2 --format=csv -o first.csv "$BIN/outliers" descend 4 escape 20 hang 20
	assert_equal "$(<first.csv)" "$(opreport --slowest --format=csv 2>/dev/null)"
	assert_equal "$(slowest "depth, arguments" "rank = '1'")" \
		"0|depth=4 1|depth=3 2|depth=2 3|depth=1 4|milliseconds=50"
	assert_equal "$(slowest "function, wall_ns" "depth = '0' AND rank != '1' ORDER BY 1")" "escape| hang|"
	assert_equal "$(slowest "rank, function" 1 -i hang)" "1|hang 1|wait_for"
	keep --slowest 1 --append "$BIN/outliers" serve 4 >/dev/null
	assert_equal "$(slowest "function" "depth = '0' AND rank + 0 <= 2 ORDER BY 1")" "descend serve"
}

@test "beneath a crowded call the longest are kept, and the cut is marked" {
	keep --slowest 2000 --stacks=fp "$BIN/outliers" fan 1000
	assert_equal "$(slowest "count(*), sum(omitted), sum(function = 'wait_for')" 1)" "101|901|1"
	assert_contains "$(opreport --slowest)" "[901 more calls beneath it not kept]" \
		"the 40 longest of the 100 calls kept" "wait_for(milliseconds=100)"
	assert_equal "$(report_query "SELECT count(*), sum(omitted) FROM t" --trace)" "101|901"
}

has_kept_the_slow_request() {
	[[ $(sql "SELECT count(*) FROM slowest_calls WHERE function = 'serve' AND wall_ns >= 3e8" 2>/dev/null) == 1 ]]
}

@test "a recorder that is killed leaves the slowest calls so far" {
	need_probes
	optime --quiet -f "$PROBED" --slowest 1 "$BIN/outliers" serve 4 idle 60000 >/dev/null 2>&1 3>&- &
	local recorder=$! kept=0 target
	wait_until has_kept_the_slow_request || kept=$?
	target=$(pgrep -P "$recorder" -x outliers)
	kill -KILL "$recorder" "$target"
	wait "$recorder" || true
	assert_equal "$kept $(sql 'SELECT finished FROM runs')" "0 0"
	assert_equal "$(slowest "function" "rank = '1'")" "serve parse wait_for parse"
	# The next recording removes the probes that the killed one left.
	keep --db other.db "$BIN/outliers"
}

@test "--slower-than keeps a slow call's children, and --trace shows backtraces" {
	keep --slower-than 290ms --args --stacks "$BIN/outliers" serve 5 >/dev/null
	assert_contains "$(report_query "SELECT depth, arguments FROM t" --trace)" \
		"0|id=3 1|id=3 1|milliseconds=300 1|id=-3"
	assert_equal "$(report_query "SELECT count(*) FROM t WHERE depth = '0' AND wall_ns + 0 < 290e6" --trace)" 0
	assert_contains "$(report_query "SELECT stack FROM t" --trace --stacks)" ";main;run_step;serve_all;serve;wait_for"
	assert_contains "$(opreport --trace --stacks)" "serve  outliers.c:" "run_step  outliers.c:"
	keep --slowest 5 --slower-than 1h "$BIN/outliers" serve 3 >/dev/null
	run -0 opreport --slowest
	assert_contains "$output" "no call was kept as one of the slowest"
}

@test "options that do not go with --slowest are refused" {
	run ! optime -f serve --slowest 0 true
	assert_contains "$output" "--slowest"
	run ! optime -f serve --slowest 3 --count-only true
	assert_contains "$output" "--slowest needs to see calls end"
	run ! optime -f serve --slowest 3 --trace true
	assert_contains "$output" "--trace keeps the first calls"
	run ! opreport --slowest --trace
	assert_contains "$output" "choose one of --trace and --slowest"
	run ! opreport --slowest --callers
	assert_contains "$output" "choose one of --callers, --lines and --slowest"
}
