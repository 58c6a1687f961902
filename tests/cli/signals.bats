#!/usr/bin/env bats
# How operf is stopped, and what its command inherits.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	build "$BIN/steps" steps.c
}

# record_steps ENV_OPTION STEP...: returns once the command has taken those steps
record_steps() {
	rm -f ready
	start_recorder env --default-signal "$1" operf "${TIMER[@]}" "$BIN/steps" "${@:2}" \
		first 30 announce ready await go
	wait_until test -e ready
}

assert_saved() {
	assert_equal "$(sql "SELECT finished FROM runs")" 1
	assert_spun "symbol = 'spin_first'" 30
	assert_equal "$(ls -A oprofile_data/current*)" oprofile_data/current.db
}

# bats test_tags=threads,quick
@test "SIGINT, SIGTERM and SIGHUP save the profile and are passed to the command" {
	local signal
	for signal in INT TERM HUP; do
		record_steps --default-signal
		kill -$signal "$RECORDER"
		finish "$RECORDER"
		assert_saved
		assert_contains "$(<recorder.err)" "killed by signal $(kill -l $signal)"$'\n'
	done
}

@test "a signal that was inherited as ignored or blocked still stops the recording" {
	record_steps --ignore-signal=INT
	kill -INT "$RECORDER"
	finish "$RECORDER"
	assert_saved
	assert_contains "$(<recorder.err)" "killed by signal 15"
	record_steps --block-signal=INT
	kill -INT "$RECORDER"
	finish "$RECORDER"
	assert_saved
	assert_contains "$(<recorder.err)" "killed by signal 15"
}

@test "under nohup, SIGHUP changes nothing" {
	start_recorder nohup operf "${TIMER[@]}" "$BIN/steps" announce ready await go first 30
	wait_until test -e ready
	kill -HUP "$RECORDER" "$(<ready)"
	touch go
	finish "$RECORDER"
	assert_saved
	assert_lacks "$(<recorder.err)" "killed"
}

@test "a command has time to end by itself" {
	record_steps --default-signal hear 15
	kill -TERM "$RECORDER"
	wait_until grep -q 15 recorder.out
	touch go
	finish "$RECORDER"
	assert_saved
	assert_lacks "$(<recorder.err)" "killed"
}

@test "a command that will not end is asked once, and then killed" {
	record_steps --default-signal hear 15
	kill -TERM "$RECORDER"
	finish "$RECORDER"
	assert_saved
	assert_equal "$(<recorder.out)" 15
	assert_contains "$(<recorder.err)" "did not end when asked" "killed by signal 9"
	has_ended "$(<ready)"
}

@test "Ctrl-C on a terminal reaches the command once" {
	need_tools script
	mkfifo keys
	local keys command="exec operf ${TIMER[*]} '$BIN/steps' hear 2 first 30"
	command+=" announce ready await go >heard"
	exec {keys}<>keys
	start sh -c 'exec "$@" <keys >/dev/null' sh env --default-signal SHELL=/bin/sh \
		script --quiet --flush --return --command "$command" screen
	local terminal=$!
	wait_until test -e ready
	printf '\3' >&"$keys"
	wait_until test -s heard
	wait_until has_committed "(SELECT finished FROM runs)"
	touch go
	finish "$terminal"
	assert_saved
	assert_equal "$(<heard)" 02
}

@test "SIGINT leaves an attached process running" {
	start "$BIN/steps" announce ready await go first 30 announce spun await never
	wait_until test -e ready
	start_recorder operf "${TIMER[@]}" --pid "$(<ready)"
	touch go
	wait_until test -e spun
	kill -INT "$RECORDER"
	finish "$RECORDER"
	assert_saved
	run ! has_ended "$(<ready)"
}

@test "the command has the caller's signals, limits, descriptors and environment" {
	local caller=(env -u _ --ignore-signal="INT,CHLD" --block-signal=USR1 prlimit \
		--nofile=200:) probe
	for probe in "grep -E ^(Sig(Blk|Ign)|Umask) /proc/self/status" "cat /proc/self/limits" \
		"ls /proc/self/fd" env; do
		# shellcheck disable=SC2086 # the words of a command line
		assert_equal "$(bounded "${caller[@]}" operf -q $probe 9</dev/null)" \
			"$(bounded "${caller[@]}" $probe 9</dev/null)"
	done
}

@test "closed standard descriptors stay closed for the command, and harm no profile" {
	bounded sh -c 'exec "$@" <&- >&- 2>&-' sh operf --exit-with-command "${TIMER[@]}" \
		sh -c "! test -e /dev/fd/0 -o -e /dev/fd/1 -o -e /dev/fd/2 && '$BIN/steps' first 30"
	assert_saved
	start "$BIN/steps" announce ready until never
	wait_until test -e ready
	rm -r oprofile_data
	bounded sh -c 'exec "$@" <&- >&- 2>&-' sh operf --duration 100ms --pid "$(<ready)"
	assert_equal "$(sql "PRAGMA integrity_check; SELECT finished FROM runs")" $'ok\n1'
}

@test "a closed pipe for its messages costs no profile" {
	mkfifo pipe
	local reader writer
	# shellcheck disable=SC2094 # a pipe whose only reader then goes away
	exec {reader}<>pipe {writer}>pipe
	exec {reader}<&-
	bounded operf "${TIMER[@]}" "$BIN/steps" first 30 2>&"$writer"
	assert_saved
}
