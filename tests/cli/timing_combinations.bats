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
