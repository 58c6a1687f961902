#!/usr/bin/env bats
# optime on x86 instructions that only the kernel knows it will refuse. arm64_probes.bats has Arm's.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/calls.bash
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

FUNCTIONS='odd_*,uncalled_*,ordinary'

prepare_program() {
	need_x86_64
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	build program unprobeable.c
}

assert_all_timed() {
	assert_equal "$(report_query "SELECT function, calls, timed FROM t WHERE calls > '0' ORDER BY 1" --calls)" \
		"odd_lock|7|7 odd_segment|7|7 ordinary|7|7"
}

@test "a command's calls are counted past an instruction that the kernel refuses" {
	prepare_program
	bounded optime --quiet -f "$FUNCTIONS" --exits=instructions ./program
	assert_all_timed
}

@test "such an instruction does not stop the probing of a running process" {
	prepare_program
	start ./program go >said
	local program=$!
	wait_until test -s said
	start_recorder optime -f "$FUNCTIONS" --pid "$program"
	touch go
	finish "$RECORDER"
	assert_all_timed
}
