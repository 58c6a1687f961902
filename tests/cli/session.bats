#!/usr/bin/env bats
# Where the profile goes, and that it can be read whatever happens next.
# shellcheck disable=SC2154 # bats sets $stderr

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	build "$BIN/steps" steps.c -g
}

# spins_in DATABASE
spins_in() {
	DB=$1 distinct symbol "symbol LIKE 'spin\_%' ESCAPE '\' AND mode = 'user'"
}

record_until_committed() {
	start_recorder operf "${TIMER[@]}" "$BIN/steps" announce ready second 40 await go first 40
	wait_until has_committed "symbol = 'spin_second'"
}

kill_recorder() {
	kill -KILL "$RECORDER" "$(<ready)"
	finish "$RECORDER" 137
}

@test "each recording moves the last to previous.db, and that to earlier-N.db" {
	need_tools jq
	record "$BIN/steps" first 20
	assert_equal "$(ls -A oprofile_data)" current.db
	record "$BIN/steps" second 20
	assert_equal "$(spins_in oprofile_data/previous.db)" spin_first
	record "$BIN/steps" first 20
	assert_equal "$(hottest_reported)" spin_first
	assert_equal "$(hottest_reported session:previous)" spin_second
	assert_equal "$(hottest_reported session:earlier-1)" spin_first
	assert_equal "$(ls -A oprofile_data)" $'current.db\nearlier-1.db\nprevious.db'
}

@test "--append adds a run to the counts, and rotates nothing" {
	need_tools jq
	bounded operf --append -e page-faults:1 "$BIN/steps" faults 300
	bounded operf --append -e page-faults:1 "$BIN/steps" faults 400
	record --append "$BIN/steps" first 20
	assert_equal "$(ls -A oprofile_data)" current.db
	assert_equal "$(sql "SELECT run, sum(count) FROM samples WHERE symbol = 'touch_pages'
		GROUP BY run" | xargs)" "1|300 2|400"
	assert_equal "$(opreport -l --format=json event:page-faults |
		jq '.rows[] | select(.symbol == "touch_pages").samples')" 700
	assert_equal "$(hottest_reported event:cpu-clock)" spin_first
}

# bats test_tags=quick
@test "--session-dir is created, and the suggested command reads it" {
	run -0 bounded operf "${TIMER[@]}" --session-dir "new/it's here/" "$BIN/steps" first 20
	assert_equal "$(spins_in "new/it's here/current.db")" spin_first
	assert_contains "$(eval "${lines[-1]#*next, run: }")" spin_first
	assert_equal "$(ls)" new
}

# bats test_tags=quick
@test "--db names the file, and keeps the one that it replaces" {
	record --db 'file:a?b.db' "$BIN/steps" first 20
	run -0 bounded operf "${TIMER[@]}" --db 'file:a?b.db' "$BIN/steps" second 20
	assert_contains "$(eval "${lines[-1]#*next, run: }")" spin_second
	assert_equal "$(spins_in './file:a?b.db.old')" spin_first
	assert_equal "$(ls -A)" $'file:a?b.db\nfile:a?b.db.old'
}

@test "a file that is no profile is neither replaced nor appended to" {
	echo precious >notes.txt
	sqlite3 other.db 'CREATE TABLE precious(x)'
	cksum notes.txt other.db >sums
	local file
	for file in notes.txt other.db; do
		run -2 record --db $file true
		assert_contains "$output" "$file is not an oplite profile"
		run -2 record --append --db $file true
	done
	assert_equal "$(cksum notes.txt other.db)" "$(<sums)"
}

@test "OProfile's samples folder is left as it was" {
	mkdir -p oprofile_data/samples/{current,previous}
	echo old | tee oprofile_data/samples/{current,previous}/counts
	local before
	before=$(ls -lR --full-time oprofile_data/samples)
	record true
	record true
	assert_equal "$(ls -lR --full-time oprofile_data/samples)" "$before"
}

# bats test_tags=threads
@test "reports work while the recording goes on" {
	record_until_committed
	run -0 --separate-stderr opreport -l
	assert_contains "$output" spin_second
	assert_contains "$stderr" "still going on"
	assert_contains "$(opreport -lg | grep spin_second)" steps.c:
	touch go
	finish "$RECORDER"
	assert_equal "$(spins_in oprofile_data/current.db)" "spin_first spin_second"
	assert_lacks "$(opreport 2>&1)" "still going on" unfinished
}

@test "a reader that holds the database open does not spoil the end of a recording" {
	record_until_committed
	start sqlite3 -readonly oprofile_data/current.db 'BEGIN' 'SELECT count(*) FROM samples' \
		".system '$BIN/steps' announce reading await finished" >/dev/null
	local reader=$!
	wait_until test -e reading
	touch go
	finish "$RECORDER"
	assert_equal "$(ls -A oprofile_data)" current.db
	cp oprofile_data/current.db copy.db
	assert_equal "$(spins_in copy.db)" "spin_first spin_second"
	touch finished
	finish "$reader"
	assert_equal "$(sql "SELECT finished FROM runs")" 1
	assert_contains "$(opreport -l)" spin_first spin_second
}

@test "a second recorder is refused, and the first is not disturbed" {
	record "$BIN/steps" first 20
	record_until_committed
	run -2 record touch ran
	assert_contains "$output" "another recorder is writing oprofile_data/current.db"
	run -2 record --append --db "$PWD/oprofile_data/current.db" touch ran
	assert_contains "$output" "another recorder"
	[[ ! -e ran ]]
	record --db oprofile_data/other.db true
	touch go
	finish "$RECORDER"
	assert_equal "$(spins_in oprofile_data/current.db)" "spin_first spin_second"
	assert_equal "$(spins_in oprofile_data/previous.db)" spin_first
}

# bats test_tags=quick
@test "after SIGKILL the profile has its last commit and says that it is unfinished" {
	record "$BIN/steps" first 20
	record_until_committed
	kill_recorder
	run -0 --separate-stderr opreport -l
	assert_contains "$output" spin_second
	assert_contains "$stderr" "the recording is unfinished"
	assert_equal "$(sql "PRAGMA integrity_check")" ok
	assert_equal "$(spins_in oprofile_data/previous.db)" spin_first
}

@test "a killed recorder's log is rotated with its database" {
	record_until_committed
	kill_recorder
	[[ -s oprofile_data/current.db-wal ]]
	record "$BIN/steps" first 20
	assert_equal "$(spins_in oprofile_data/current.db)" spin_first
	assert_contains "$(opreport -l session:previous)" spin_second
	record true
	assert_equal "$(cd oprofile_data && echo *.db *-wal)" "current.db earlier-1.db previous.db earlier-1.db-wal"
	assert_contains "$(opreport -l session:earlier-1)" spin_second
	assert_equal "$(spins_in oprofile_data/previous.db)" spin_first
}

@test "--append to a killed recorder's profile keeps what it had committed" {
	record_until_committed
	kill_recorder
	record --append "$BIN/steps" first 20
	assert_equal "$(ls -A oprofile_data)" current.db
	assert_equal "$(sql "SELECT finished FROM runs" | xargs)" "0 1"
	assert_contains "$(opreport -l)" spin_first spin_second
}

@test "with no room for a database, nothing is run or rotated" {
	record "$BIN/steps" first 20
	run -2 bounded prlimit --fsize=8192 operf touch ran
	assert_contains "$output" "ulimit -f"
	assert_equal "$(ls -A . oprofile_data)" $'.:\noprofile_data\n\noprofile_data:\ncurrent.db'
	assert_equal "$(spins_in oprofile_data/current.db)" spin_first
}

@test "when room runs out, operf says so, ends its command and keeps the last commit" {
	record "$BIN/steps" first 20
	start_recorder operf "${TIMER[@]}" "$BIN/steps" announce ready until never
	wait_until has_committed "symbol = 'spin_until'"
	prlimit --pid "$RECORDER" --fsize=8192
	finish "$RECORDER" 4
	has_ended "$(<ready)"
	assert_contains "$(<recorder.err)" oprofile_data/current.db "File too large"
	assert_contains "$(opreport -l 2>&1)" spin_until unfinished
	assert_equal "$(spins_in oprofile_data/previous.db)" spin_first
}

@test "a profile that its command deletes is not reported as saved" {
	# shellcheck disable=SC2016 # for the inner shell
	run -4 record sh -c '"$1" await oprofile_data/current.db-shm; rm -r oprofile_data' sh \
		"$BIN/steps"
	assert_contains "$output" "oprofile_data/current.db was deleted"
}

@test "a copy reports the same with the binary gone, read-only and as another user" {
	need_tools setpriv
	enter_open_folder
	cp "$BIN/steps" program
	record ./program first 20 second 40
	local expected
	expected=$(opreport -dg)
	assert_contains "$expected" spin_first steps.c:
	mkdir elsewhere
	install -m 444 oprofile_data/current.db elsewhere/copy.db
	rm -r program oprofile_data
	chmod 555 elsewhere
	run --separate-stderr unprivileged opreport -dg elsewhere/copy.db
	chmod 755 elsewhere
	assert_equal "$output" "$expected"
	assert_equal "$(ls -A elsewhere)" copy.db
}
