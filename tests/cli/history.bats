#!/usr/bin/env bats
# No recording is lost unannounced: a session folder's history, failed starts and repeated imports.
# shellcheck disable=SC2154 # bats sets $stderr

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	build "$BIN/steps" steps.c
}

# sessions COLUMN
sessions() {
	opreport --sessions --format=json | jq -r "map(.$1) | join(\" \")"
}

# A start that fails only once its file is in place, as the first commit passes the limit.
fail_late() {
	run -4 bounded prlimit --fsize=$(($(stat -c %s empty.db) + 16384)) operf "$@" \
		true "$(printf '%0120000d' 0)"
}

@test "a folder keeps its last ten recordings, and names each one that it deletes" {
	need_tools jq
	local i
	for i in {1..10}; do
		run -0 record true "$i"
		assert_equal "$output" ""
	done
	cp oprofile_data/{earlier-1,mine}.db
	run -0 record true 11
	assert_contains "$output" "deleted oprofile_data/earlier-1.db ('true 1' of" "last 10"
	rm oprofile_data/mine.db
	assert_equal "$(sessions session)" "current previous $(echo earlier-{9..2})"
	assert_equal "$(sessions target)" "$(echo "true "{11..2})"
	assert_contains "$(opreport --sessions | grep '^earlier-4 ')" finished "true 4"
	assert_contains "$(opreport --info session:earlier-4)" "true 4"
}

@test "past 1 GiB the earlier recordings go, but not the previous one or a stranger's file" {
	record true 1
	record true 2
	record true 3
	echo precious >oprofile_data/earlier-5.db
	truncate -s 1100M oprofile_data/current.db
	run -0 record true 4
	assert_contains "$output" "earlier-6.db ('true 2'" "earlier-1.db ('true 1'" GiB
	assert_equal "$(cd oprofile_data && echo *)" "current.db earlier-5.db previous.db"
}

@test "--db says what it replaced and deleted, and --append what it adds to" {
	record --db p.db true one
	run -0 bounded operf "${TIMER[@]}" --db p.db true two
	assert_contains "$output" "replaced p.db ('true one' of" "now p.db.old"
	run -0 record --db p.db true three
	assert_contains "$output" "deleted p.db.old ('true one' of"
	run -0 bounded operf "${TIMER[@]}" --db p.db -a sleep 0
	assert_contains "$output" "appending to p.db, which has 'true three'" --system-wide
	assert_equal "$(ls -A)" $'p.db\np.db.old'
}

@test "a start that fails, early or late, changes nothing" {
	local i before
	record --db empty.db true
	for i in 1 2 3; do
		record true "$i"
		record --db p.db true "$i"
	done
	printf '#!/missing/shell\n' >script
	chmod +x script
	mkdir empty.db.old
	before=$(find . -type f -exec cksum {} + -o -print | sort)
	fail_late
	fail_late --db p.db
	fail_late --session-dir new/folder
	run -1 record --session-dir new/folder ./script
	run -1 record --session-dir new/folder --rotate 1h --on-rotate true ./script
	run -1 record --session-dir new/folder --daemon ./script
	run -1 record --daemon ./script
	run -4 record --db empty.db true
	assert_equal "$(find . -type f -exec cksum {} + -o -print | sort)" "$before"
}

@test "a file system without shared mappings can be recorded to" {
	build no_shared_mmap.so no_shared_mmap.c -shared -fPIC
	local preload=(env LD_PRELOAD="$PWD/no_shared_mmap.so" ASAN_OPTIONS=verify_asan_link_order=0)
	bounded "${preload[@]}" operf -q "${TIMER[@]}" "$BIN/steps" first 20
	bounded "${preload[@]}" operf -q "${TIMER[@]}" --append "$BIN/steps" second 20
	assert_equal "$(ls -A oprofile_data)" current.db
	assert_contains "$("${preload[@]}" opreport -l)" spin_first spin_second
}

@test "a ~ that the shell left is refused" {
	run -1 record --session-dir=~/p true
	assert_contains "$output" "did not expand the ~"
	run -1 opreport --image-path=~/lib
	assert_contains "$output" "did not expand the ~"
	assert_equal "$(ls -A)" ""
}

@test "--keep logs each file that it deletes" {
	record true
	mkdir old
	cp oprofile_data/current.db old/20200101T000000.000Z.db
	touch -d 2020-01-01 old/*
	run -0 record -d old --rotate 10m --keep 30min true
	assert_contains "$output" "deleted 20200101T000000.000Z.db for --keep"
}

@test "a folder that is imported while it is recorded, and again after, gives each sample once" {
	record --db all.db "$BIN/steps" first 20
	chmod 640 all.db
	local own
	own=$(DB=all.db count_where 1)
	start_recorder operf "${TIMER[@]}" --rotate 10m "$BIN/steps" second 40 await go first 40
	wait_until has_committed "symbol = 'spin_second'"
	opimport --append oprofile_data --db all.db
	sqlite3 all.db "CREATE TABLE \"my tags\"(tag UNIQUE); INSERT INTO \"my tags\" VALUES ('kept');
		CREATE INDEX by_name ON symbol(name); CREATE VIEW mine AS SELECT tag FROM \"my tags\""
	touch go
	finish "$RECORDER"
	opimport --append oprofile_data --db all.db
	opimport --append oprofile_data --db all.db
	assert_equal "$(DB=all.db count_where 1)" $((own + $(DB=$(echo oprofile_data/*.db) count_where 1)))
	assert_equal "$(DB=all.db sql 'SELECT count(*) FROM runs')" 2
	assert_equal "$(DB=all.db sql "SELECT tag, name FROM mine, sqlite_master WHERE name = 'by_name'")" \
		"kept|by_name"
	assert_lacks "$(opreport all.db 2>&1)" unfinished
	assert_equal "$(stat -c '%n %a' all.db*)" "all.db 640"
}

@test "optime's report stays out of its command's output, unless it is asked for there" {
	need_root
	need_tools jq
	run --separate-stderr bounded optime --syscalls echo data
	[[ $status != 2 ]] || cannot_run_here "$stderr"
	assert_equal "$output" data
	assert_contains "$stderr" write
	assert_equal "$(bounded optime --syscalls -o report.txt echo data)" data
	assert_contains "$(<report.txt)" write
	bounded optime -q --syscalls --format=json true | jq -e '.rows | length > 0'
}

@test "a folder as an argument leaves its earlier recordings out, unless they are named" {
	local i
	for i in 1 2 3 4; do record true "$i"; done
	targets() { opreport --info "$@" | grep -o 'true [0-9]' | sort -u | xargs; }
	assert_equal "$(targets oprofile_data)" "true 3 true 4"
	assert_equal "$(targets oprofile_data oprofile_data/earlier-1.db)" "true 1 true 3 true 4"
	opimport oprofile_data --db all.db
	assert_equal "$(targets all.db)" "true 3 true 4"
}
