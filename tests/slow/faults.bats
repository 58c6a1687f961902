#!/usr/bin/env bats
# Kills, stops, readers and storms. tests/bench/faults runs them at full size.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/../cli/helpers.bash"
source "$BATS_TEST_DIRNAME/../lib/kills.bash"

EXACT=(--events page-faults:1:0:0:1)
# shellcheck disable=SC2034 # for the helpers
PATIENCE=240

setup_file() {
	build "$BIN/steps" steps.c
	build "$BIN/storm" storm.c -fno-omit-frame-pointer
	build "$BIN/stall.so" stall.c -shared -fPIC
	build "$BIN/ticker" ticker.c
}

stored() {
	count_where "symbol = 'touch_pages'"
}

missing() {
	sql "SELECT coalesce(sum(count), 0) FROM losses WHERE cause IN ('lost', 'dropped', 'unstored')"
}

@test "SIGKILL at 100 moments leaves sound profiles to go on from, and the command running" {
	run -0 kill_many "$BIN/ticker" 100 20
	echo "# the worst kill took the last $output ms" >&3
	assert_equal "$(cat kill*/result | wc -l)" 100
}

@test "while the recorder is stopped, each sample is stored or counted as lost" {
	start_recorder operf "${EXACT[@]}" --ring-pages 8 "$BIN/steps" \
		faults 1 announce ready await go faults 20000 announce made await resumed faults 1
	wait_until test -e ready
	freeze "$RECORDER"
	touch go
	wait_until test -e made
	kill -CONT "$RECORDER"
	wait_until has_committed "symbol = 'touch_pages'"
	touch resumed
	finish "$RECORDER"
	assert_between "$(missing)" 15000 20020
	# The few others are the program's other faults.
	assert_between "$(($(stored) + $(missing)))" 20002 20020
}

@test "while writes stall, memory levels off and each sample is stored or counted as lost" {
	local before last
	# Memory grows until about 200,000 samples are read, and a starved recorder loses half.
	start_recorder env LD_PRELOAD="$BIN/stall.so" operf "${EXACT[@]}" --callgraph=fp \
		"$BIN/steps" await stalled exec "$BIN/storm" stacks 100000 6
	wait_until has_committed 1
	touch stalled
	wait_until has_lines recorder.out 6
	rm stalled
	finish "$RECORDER"
	{ read -r before _ && read -r last _; } < <(tail -n 2 recorder.out)
	assert_between "$last" 1 "$((before + 4096))"
	assert_between "$(missing)" 200000 600000
	assert_between "$(($(stored) + $(missing)))" 600000 600500
}

has_lines() {
	[[ -e $1 && $(wc -l <"$1") == "$2" ]]
}

has_stopped_committing() {
	local before
	before=$(sql "SELECT seconds FROM runs")
	sleep 2
	[[ $(sql "SELECT seconds FROM runs") == "$before" ]]
}

has_emptied_log() {
	(($(stat -c %s oprofile_data/current.db-wal) < 1 << 24))
}

# As $READER, with a transaction that keeps a log of 256 MiB from being emptied.
pin_full_log() {
	wait_until has_committed 1
	start sqlite3 -readonly oprofile_data/current.db 'BEGIN' 'SELECT count(*) FROM samples' \
		".system '$BIN/steps' announce reading await finished" >/dev/null
	READER=$!
	wait_until test -e reading
	# SQLite ignores what follows the last frame, so this stands for hours of recording.
	truncate -s 256M oprofile_data/current.db-wal
	wait_until has_stopped_committing
}

log_bytes_written() {
	echo $(($(stat -c '%b * %B' oprofile_data/current.db-wal)))
}

has_spilled_past() {
	(($(log_bytes_written) > $1 + (1 << 20)))
}

@test "while a reader pins a full log, new stacks spill into it and samples are counted as missing" {
	local before
	# shellcheck disable=SC2016
	start_recorder operf "${EXACT[@]}" --callgraph=fp "$BIN/steps" await go exec /bin/sh -c \
		'"$0/storm" stacks 600000 1; exec "$0/steps" await resumed faults 30' "$BIN"
	pin_full_log
	before=$(log_bytes_written)
	touch go
	wait_until has_lines recorder.out 1
	wait_until has_spilled_past "$before"
	touch finished
	finish "$READER"
	wait_until has_emptied_log
	touch resumed
	finish "$RECORDER"
	assert_equal "$(sql "PRAGMA integrity_check")" ok
	assert_between "$(missing)" 200000 601000
	assert_between "$(($(stored) + $(missing)))" 600030 601000
	assert_contains "$(opreport 2>&1)" "kept a transaction open"
}

@test "a recording ends with the cause when a pinned log reaches its last limit" {
	start_recorder operf "${EXACT[@]}" "$BIN/steps" faults 7 await never
	wait_until has_committed "symbol = 'touch_pages'"
	pin_full_log
	truncate -s 512M oprofile_data/current.db-wal
	finish "$RECORDER" 4
	assert_contains "$(<recorder.err)" "has reached 512 MiB"
	touch finished
	finish "$READER"
	assert_equal "$(sql "PRAGMA integrity_check") $(stored)" "ok 7"
}

# assert_levels_off KIND COUNT ROUNDS [REST_MS]: over the last two rounds
assert_levels_off() {
	local first_memory first_files memory files
	bounded operf --quiet "${EXACT[@]}" "$BIN/storm" "$@" >rounds
	read -r first_memory first_files < <(tail -n 3 rounds)
	read -r memory files < <(tail -n 1 rounds)
	# Each of these storms takes up to 2.4 MiB more.
	assert_between "$memory" 1 "$((first_memory + 6144))"
	assert_between "$files" 1 "$((first_files + 8))"
	assert_between "$(stored)" "$(($2 * $3 - $(missing)))" "$(($2 * $3))"
}

@test "a storm of processes" {
	# A process is kept for up to two seconds after its exit, so quicker rounds would overlap.
	assert_levels_off processes 500 4 2500
}

@test "a storm of threads" {
	assert_levels_off threads 2000 3
}

@test "a storm of mappings" {
	assert_levels_off mappings 10000 3
}
