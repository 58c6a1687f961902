#!/usr/bin/env bats
# optime's --if and --arg together with its other options, on a program whose calls are known.
# shellcheck disable=SC2154 # `run` sets $stderr.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/calls.bash
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

setup_file() {
	build "$BIN/combined" combined.c -g -O0
}

# time_combined OPTIME_ARGUMENT...
time_combined() {
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	bounded optime --quiet "$@" "$BIN/combined"
}

@test "the tree puts no dropped call's children under a chosen call" {
	time_combined -f job,mid --if kind==9 --callees
	assert_equal "$(tree_paths '*')" "job|2|2 job/mid|2|2 job/mid/leaf|4|4 mid|18|18 mid/leaf|36|36"
}

@test "a call that is dropped for its result neither hides nor indents the calls beneath it" {
	time_combined -f rec --if 'retval==0' --slowest 2
	assert_equal "$(report_query "SELECT depth, result FROM t" --slowest)" "0|0 0|0"
	time_combined -f rec --if 'retval!=1' --slowest 1
	assert_equal "$(report_query "SELECT depth, result FROM t" --slowest)" "0|2 1|0"
	local option
	for option in --args --slower-than=1ms; do
		time_combined -f rec --if 'retval<2' --args $option
		assert_equal "$(report_query "SELECT depth, result FROM t" --trace)" "0|1 1|0 0|1 1|0 0|1 1|0"
	done
}

@test "callees have their caller's labels" {
	time_combined -f job --callees=2 --arg kind
	assert_equal "$(report_query "SELECT function, calls FROM t" --tree kind:9)" "job|2 mid|2 leaf|4"
}

@test "with backtraces, a named function is not put under a caller that has dropped calls" {
	time_combined -f job,mid --if kind==9 --callees --stacks
	assert_equal "$(tree_paths '*')" "job|2|2 mid|20|20 mid/leaf|40|40"
}

@test "reports, exports and comparisons name the condition, and its cost is counted" {
	local scope="Counted only the calls that met --if kind == 9 || kind < -1"
	time_combined --db all.db -f job
	time_combined --db some.db -f job --if 'kind==9||kind<-1'
	assert_equal "$(sqlite3 some.db "SELECT dropped FROM probe")" 18
	sqlite3 some.db "UPDATE probe SET cost = 1000000"
	run -0 opreport --db some.db --calls
	assert_contains "$output" "$scope" "about 20.0 ms in all, with the 18 calls that --if dropped"
	opexport --db some.db -o some.callgrind
	assert_contains "$(cat some.callgrind)" "$scope"
	run -0 opreport --diff all.db some.db
	assert_contains "$output" "$scope (new)" "differ in --if"
	run -3 opreport --diff all.db some.db --fail-above 10
	assert_contains "$output" "cannot decide: the two sides differ in --if"
	run -0 opreport --diff some.db some.db
	[[ $output != *"differ in --if"* ]]
}

@test "selecting or grouping by a label that had too many values warns" {
	time_combined -f id --arg n
	local words
	for words in n:10099 "n:10099 --callers" "--by n"; do
		# shellcheck disable=SC2086 # Several words.
		run --separate-stderr opreport --calls $words
		assert_contains "$stderr" "n had too many values to keep"
	done
	run -0 opreport --diff oprofile_data/current.db oprofile_data/current.db n:5
	assert_contains "$output" "n had too many values to keep"
}

@test "runs that were probed differently are not judged" {
	time_combined --db plain.db -f job
	time_combined --db deep.db -f job --callees
	run -3 opreport --diff plain.db deep.db --fail-above 10
	assert_contains "$output" "probed differently (plain; --callees=1)"
}
