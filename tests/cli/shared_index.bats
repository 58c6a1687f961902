#!/usr/bin/env bats
# Another program truncates the WAL index (the -shm file), which SQLite has mapped.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

start_recording() {
	export DB=t.db
	start sh -c 'while :; do :; done'
	start_recorder operf "${TIMER[@]}" --db t.db --pid $!
	wait_until has_committed 1
}

# assert_recorder_survives SCRIPT, which runs while the recorder is stopped
assert_recorder_survives() {
	local committed
	start_recording
	committed=$(count_where 1)
	freeze "$RECORDER"
	sh -c "$1"
	kill -CONT "$RECORDER"
	finish "$RECORDER" 4
	assert_contains "$(<recorder.err)" "another program changed its -shm or -wal file"
	assert_equal "$(sql 'PRAGMA integrity_check')" ok
	(($(count_where 1) >= committed))
	opreport --db t.db
}

@test "a recorder whose index is emptied ends with an error, and keeps what it had committed" {
	assert_recorder_survives ': >t.db-shm'
}

@test "so does one whose index keeps its header" {
	assert_recorder_survives 'truncate -s 200 t.db-shm'
}

@test "so does one whose index is extended again, so that no access faults" {
	assert_recorder_survives ': >t.db-shm; truncate -s 32K t.db-shm'
}

@test "so does one whose index is overwritten" {
	assert_recorder_survives 'yes | head -c 32K 1<>t.db-shm'
}

@test "a recorder whose WAL is emptied ends with an error, and damages nothing more" {
	start_recording
	freeze "$RECORDER"
	: >t.db-wal
	kill -CONT "$RECORDER"
	finish "$RECORDER" 4
	assert_equal "$(sql 'PRAGMA integrity_check')" ok
}

@test "a report whose index is emptied ends with an error" {
	build truncate.so truncate_on_map.c -shared -fPIC
	start_recording
	freeze "$RECORDER"
	run -1 bounded env LD_PRELOAD="$PWD/truncate.so" ASAN_OPTIONS=verify_asan_link_order=0 \
		TRUNCATED=t.db-shm opreport --db t.db
	assert_contains "$output" "another program changed its -shm or -wal file"
}
