# What a recorder does when it cannot write or ship its files.
# shellcheck shell=bats
# shellcheck disable=SC2030,SC2031 # Each test sets LAUNCHER for itself.

load ../cli/always_on

setup_file() {
	build "$BIN/faults_on_request" faults_on_request.c
	build "$BIN/failing_writes.so" failing_writes.c -shared -fPIC
}

# Moves to a disk of 2 MiB. It is seen through a process of ours, and goes when that does.
enter_small_disk() {
	need_root
	mkdir disk
	unshare --mount true || cannot_run_here "it needs a mount namespace"
	start unshare --mount sh -c 'mount -t tmpfs -o size=2M none disk && touch mounted && exec sleep 600'
	LAUNCHER=(nsenter "--mount=/proc/$!/ns/mnt" env --chdir "$PWD/disk")
	wait_until test -e mounted
	cd "/proc/$!/cwd/disk" || return
}

# SQLite goes by a file's real path, which leads elsewhere outside that namespace.
leave_small_disk() {
	cp -r oprofile_data "$BATS_TEST_TMPDIR"
	cd "$BATS_TEST_TMPDIR" || return
}

fill_disk() {
	cat /dev/zero >>filling 2>/dev/null || true
}

# has_committed_all COUNT: a second can end among the faults, and part them into two commits.
has_committed_all() {
	[[ $(count_where "symbol = 'take_faults'" 2>/dev/null) == "$1" ]]
}

@test "shipping is tried again after a failure, and after the recorder was killed" {
	start_target
	mkdir 'far away'
	# shellcheck disable=SC2016
	local ship='test -e open && cp "$1" "far away"'
	start_daemon --rotate 1h --on-rotate "$ship"
	fault 100
	operf --save one
	wait_until has_logged "exited with status 1"
	touch open
	wait_until status_is finished '1 file *0 waiting*'
	rm open
	fault 20
	operf --save two
	fault 3
	wait_until has_committed_all 3
	kill -KILL "$DAEMON"
	wait_until has_ended "$DAEMON"
	run -3 operf --status
	assert_contains "$output" "was killed"

	start_daemon --rotate 1h --on-rotate 'cp -t "far away"'
	operf --stop
	assert_equal "$(faults_in far\ away/*) $(find far\ away -type f | wc -l)" "123 4"
	assert_equal "$(find oprofile_data -name '.*' -o -name previous.db)" ""
}

@test "--status gives up on a recorder that is stopped" {
	start_target
	start_daemon
	freeze "$DAEMON"
	run bounded operf --status
	kill -CONT "$DAEMON"
	((status))
	assert_contains "$output" "process $DAEMON does not answer"
	operf --stop
}

@test "a daemon waits out a file size limit, and counts the gap" {
	start_target
	start_daemon --rotate 1h
	fault 100
	wait_until has_committed_all 100
	prlimit --pid "$DAEMON" --fsize=1000:
	fault 2000
	wait_until status_is state 'waiting: *File too large'
	wait_until status_is unstored 2000
	prlimit --pid "$DAEMON" --fsize=unlimited:
	wait_until status_is state recording
	fault 30
	operf --stop
	assert_equal "$(faults_in oprofile_data/*.db)" 130
	assert_accounted 2130
}

@test "a daemon waits out a full disk, and without --keep deletes nothing" {
	start_target
	enter_small_disk
	start_daemon --rotate 1h
	fault 100
	operf --save first
	fill_disk
	fault 2000
	wait_until status_is state 'waiting: *No space left*'
	wait_until status_is unstored 2000
	rm filling
	wait_until status_is state recording
	fault 30
	operf --stop
	rm oprofile_data/first.db
	leave_small_disk
	assert_equal "$(faults_in oprofile_data/*.db)" 130
	assert_accounted 2130
}

@test "with --keep, a daemon frees its oldest file on a full disk" {
	start_target
	enter_small_disk
	start_daemon --rotate 1h --keep 1G
	local i oldest
	for i in 1 2 3 4 5; do
		operf --save "$i"
		rm "oprofile_data/$i.db"
	done
	oldest=$(rotated_files | head -1)
	fill_disk
	wait_until has_logged "recording again"
	[[ ! -e $oldest ]]
	has_logged "deleted ${oldest##*/} to make room"
	rm filling
	operf --stop
}

@test "with --keep, a daemon starts on a full disk" {
	start_target
	enter_small_disk
	start_daemon --rotate 1h
	local i
	for i in 1 2 3 4 5 6; do
		operf --save "$i"
		rm "oprofile_data/$i.db"
	done
	operf --stop
	fill_disk
	run ! bounded "${LAUNCHER[@]}" operf --daemon "${FAULTS[@]}" --pid "$TARGET" --rotate 1h
	assert_contains "$output" "No space left"
	has_rotated 7
	start_daemon --rotate 1h --keep 1G
	has_rotated 1
	rm filling
	wait_until status_is state recording
	operf --stop
}

@test "a daemon outlasts I/O errors, and damages nothing" {
	start_target
	LAUNCHER=(env "LD_PRELOAD=$BIN/failing_writes.so" ASAN_OPTIONS=verify_asan_link_order=0)
	start_daemon
	fault 100
	wait_until has_committed_all 100
	touch writes_fail
	fault 2000
	wait_until status_is state 'waiting: *'
	wait_until status_is unstored 2000
	has_logged "Input/output error"
	rm writes_fail
	wait_until status_is state recording
	fault 30
	operf --stop
	assert_equal "$(faults_in oprofile_data/*.db)" 130
	assert_accounted 2130
	assert_equal "$(DB=$(rotated_files) sql "PRAGMA integrity_check; SELECT finished FROM run" | xargs)" "ok 0"
}

@test "a plain recording ends with the cause of an I/O error" {
	start_target
	start_recorder env "LD_PRELOAD=$BIN/failing_writes.so" ASAN_OPTIONS=verify_asan_link_order=0 \
		operf "${FAULTS[@]}" --pid "$TARGET"
	touch writes_fail
	finish "$RECORDER" 4
	assert_contains "$(<recorder.err)" "Input/output error"
	assert_equal "$(sql "PRAGMA integrity_check")" ok
}

@test "a plain recording ends with the cause when the disk is full" {
	start_target
	enter_small_disk
	start "${LAUNCHER[@]}" operf "${FAULTS[@]}" --pid "$TARGET" 2>"$BATS_TEST_TMPDIR/said"
	RECORDER=$!
	wait_until grep -q started "$BATS_TEST_TMPDIR/said"
	fill_disk
	finish "$RECORDER" 4
	assert_contains "$(<"$BATS_TEST_TMPDIR/said")" "No space left"
	rm filling
	leave_small_disk
	assert_equal "$(sql "PRAGMA integrity_check")" ok
}
