#!/usr/bin/env bats
# The command's exit status, as the recorders store it.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

stored_status() {
	sql "SELECT iif(stopped, 'stopped ', '') || quote(exit_status) FROM runs"
}

@test "the exit status is stored as a shell gives it" {
	record true
	assert_equal "$(stored_status)" 0
	record sh -c 'exit 7'
	assert_equal "$(stored_status)" 7
	record sh -c 'kill -KILL $$'
	assert_equal "$(stored_status)" 137
}

@test "a command that operf or the user ended has no exit status" {
	record --duration 100ms sleep 60
	assert_equal "$(stored_status)" "stopped NULL"
	start_recorder operf "${TIMER[@]}" sleep 60
	kill -TERM "$RECORDER"
	finish "$RECORDER"
	assert_equal "$(stored_status)" "stopped NULL"
}

@test "optime stores the exit status" {
	need_root
	bounded optime --syscalls sh -c 'exit 3'
	assert_equal "$(stored_status)" 3
}
