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
