# The daemon, rotation, and the control of a running recorder.
# shellcheck shell=bats
# shellcheck disable=SC2016 # The quoted scripts expand their own arguments.

load always_on

IN_WORKLOAD="symbol IN ('fault_quickly', 'fault_slowly')"

setup_file() {
	build "$BIN/counted_faults" counted_faults.c
	build "$BIN/faults_on_request" faults_on_request.c
}

# bats test_tags=threads
@test "nothing is lost while a slow disk holds up the new file" {
	need_tools strace
	start_target
	taskset -cp "$(first_cpu)" "$TARGET" >/dev/null
	# strace follows only the main thread. The ring holds two of the four bursts, and not three.
	ASAN_OPTIONS=detect_leaks=0 start strace -o calls -e trace=fdatasync \
		-e inject=fdatasync:delay_enter=4s:when=1 \
		operf -q --no-lines --events page-faults:1 --ring-pages 32 --pid "$TARGET"
	local tracer=$! burst
	wait_until test -e oprofile_data/current.db
	for burst in 900 900 900 900; do
		fault $burst
		sleep 0.8
	done
	kill "$TARGET"
	finish "$tracer"
	assert_contains "$(<calls)" DELAYED
	assert_equal "$(sql "SELECT total(count) FROM losses")" 0.0
	assert_between "$(count_where "symbol = 'take_faults'")" 3600 3610
}

# bats test_tags=quick
@test "no sample is lost or doubled at a rotation, and each file stands alone" {
	# The workload writes some 60 MB a second, so a ring holds a second of it.
	bounded operf -q "${FAULTS[@]}" -g --stack-size 512 --ring-pages 16384 --no-lines --rotate 100ms \
		sh -c 'until set -- oprofile_data/2*Z.db; [ $# -ge 4 ]; do "$0" 500; echo >>rounds; done' \
		"$BIN/counted_faults"
	local files file next=
	mapfile -t files < <(rotated_files)
	assert_equal "$(find oprofile_data -mindepth 1 | sort)" "$(rotated_files)"
	assert_equal "$(sum_over "SELECT sum(count) FROM samples WHERE $IN_WORKLOAD" "${files[@]}")" \
		$((4 * 500 * $(wc -l <rounds)))
	for file in "${files[@]}"; do
		export DB=$file
		assert_equal "$(sql "PRAGMA integrity_check; PRAGMA journal_mode; SELECT finished FROM run" | xargs)" "ok delete 1"
		assert_equal "$(sql "SELECT strftime('%Y%m%dT%H%M%S', started / 1000000000, 'unixepoch') FROM run")" "${file:14:15}"
		assert_equal "$(sql "SELECT started FROM run")" "${next:-$(sql "SELECT started FROM run")}"
		next=$(sql "SELECT started + duration FROM run")
		assert_all_placed
		assert_none "$IN_WORKLOAD AND (app != 'counted_faults' OR comm != 'counted_faults')"
	done
}

# bats test_tags=quick,threads
@test "a daemon is paused, resumed, saved and stopped, and keeps the names of a deleted program" {
	cp "$BIN/faults_on_request" .
	BIN=$PWD start_target
	start_daemon --paused
	assert_equal "$(status_of state) $(status_of pid)" "paused $DAEMON"
	fault 1
	operf --resume
	fault 20
	operf --pause
	fault 300
	operf --resume
	fault 4000
	operf --save first
	rm faults_on_request
	run -1 operf --save first
	assert_contains "$output" "first.db exists"
	fault 50
	run -0 operf --stop
	wait_until has_ended "$DAEMON"
	assert_equal "$(faults_in oprofile_data/first.db) $(faults_in oprofile_data/current.db)" "4020 50"
	assert_equal "$(find oprofile_data -mindepth 1 -printf '%f\n' | sort | xargs)" "current.db first.db operf.log"
	has_logged "Z operf: stopped"
	run -0 opreport session:first
	assert_contains "$output" "sampling was paused"
	run -3 operf --status
	assert_contains "$output" "no recorder is writing"
}

@test "a script profiles just a part of itself" {
	bounded operf -q "${FAULTS[@]}" --no-lines --paused sh -c \
		'"$0" 100; cd /; operf --resume; "$0" 10; operf --pause; "$0" 100' "$BIN/counted_faults"
	assert_equal "$(count_where "$IN_WORKLOAD")" 40
}

# bats test_tags=threads
@test "a thread that sleeps through a rotation keeps its stack" {
	need_root
	bounded operf -q --off-cpu --no-lines sh -c \
		'sleep 60 & until grep -q "(sleep) S" /proc/$!/stat; do :; done; sleep 0.2
		operf -q --save first; operf -q --save second; kill $!'
	run -0 opexport --format=folded --db oprofile_data/second.db event:off-cpu
	grep '^sleep;.*nanosleep.*schedule' <<<"$output"
}

@test "a daemon that cannot start says so to its caller" {
	run -2 bounded operf --daemon --pid 2147483647
	assert_contains "$output" "there is no running process"
	start_target
	start_daemon
	run -2 bounded operf --daemon --pid "$TARGET"
	assert_contains "$output" "another recorder"
	assert_equal "$(<oprofile_data/operf.pid) $(status_of pid)" "$DAEMON $DAEMON"
}

@test "another user cannot control a recorder" {
	need_root
	enter_open_folder
	start_target
	start_daemon
	run -1 unprivileged operf --stop
	assert_contains "$output" "only the owner"
	assert_equal "$(status_of state)" recording
}

@test "options that do not fit together are refused" {
	local words
	while IFS='|' read -r options words; do
		# shellcheck disable=SC2086
		run -1 operf $options
		assert_contains "$output" "$words"
	done <<-'END'
		--keep 1G true|add --rotate
		--on-rotate true true|add --rotate
		--rotate 1s --on-rotate true; true|ends in ';'
		--rotate 1s --on-rotate true> true|ends in '>'
		--rotate 1s --keep 7 true|needs a unit
		--rotate 10 true|needs a unit
		--rotate 1h --keep 7min true|shorter than --rotate
		--rotate 10m --keep 500m true|write 500min for a time, or 500M for a size
		--rotate 500m true|is ambiguous
		--rotate soon true|neither a time
		--rotate 1ms true|at least 100ms
		--rotate 1s --db a.db true|--session-dir
		--rotate 1s --append true|leave out --append
		--pause true|write --paused
		--stop --status|only one
		--save ../a|no name for a file
		--save previous|would replace
	END
	[[ ! -e oprofile_data ]]
}

@test "--keep deletes only its own files, and says so if one was not shipped" {
	mkdir oprofile_data
	echo notes >oprofile_data/20000101T000000.000Z.db
	start_target
	start_daemon --rotate 100ms --keep 1K --keep 10min --on-rotate false
	assert_equal "$(status_of keep)" "10 min 0 s or 1 KiB"
	fault 7
	operf --save kept
	wait_until has_logged "for --keep, though it was never shipped"
	operf --stop
	assert_equal "$(rotated_files | wc -l) $(<oprofile_data/20000101T000000.000Z.db)" "2 notes"
	DB=oprofile_data/kept.db sql "SELECT 1 FROM run"
}

# bats test_tags=threads
@test "--rotate by size, and --keep by age" {
	start_target
	start_daemon --rotate 1K --keep 1h
	wait_until has_rotated 1
	local first
	first=$(rotated_files | head -1)
	touch -d '2 hours ago' "$first"
	operf --stop
	[[ ! -e $first ]]
	has_rotated 1
}

@test "a reader with an open transaction does not keep a finished file from being whole" {
	start_target
	start_daemon --rotate 1h
	mkfifo queries
	start sh -c 'exec sqlite3 oprofile_data/current.db <queries >read'
	exec {queries}>queries
	echo "BEGIN; SELECT count(*) FROM run;" >&"$queries"
	wait_until test -s read
	fault 500
	operf --save held
	exec {queries}>&-
	fault 60
	operf --stop
	cp oprofile_data/held.db alone.db
	assert_equal "$(faults_in alone.db) $(DB=alone.db sql "PRAGMA journal_mode")" "500 delete"
	# shellcheck disable=SC2046
	assert_equal "$(faults_in $(rotated_files))" 560
}

@test "a daemon makes its deleted folder again, and counts what went with it" {
	start_target
	start_daemon
	fault 700
	freeze "$DAEMON"
	rm -r oprofile_data
	kill -CONT "$DAEMON"
	wait_until test -s oprofile_data/current.db -a -s oprofile_data/operf.pid
	fault 30
	operf --stop
	assert_equal "$(sql "SELECT sum(count) FROM loss WHERE cause = 'unstored'")" 700
	assert_equal "$(faults_in oprofile_data/current.db)" 30
	run -0 opreport
	assert_contains "$output" "700 samples could not be stored" "was deleted"
}

has_begun_run() {
	[[ $(sql "SELECT count(*) FROM run" 2>/dev/null) == 1 ]]
}

# bats test_tags=threads
@test "a daemon goes on when its file is moved, and then its folder, and loses nothing" {
	start_target
	start_daemon --rotate 1h
	fault 700
	mv oprofile_data/current.db mine.db
	# The new file has its name before its log is open.
	wait_until has_begun_run
	fault 30
	mv oprofile_data moved
	wait_until test -s oprofile_data/current.db -a -s oprofile_data/operf.pid
	[[ ! -e moved/operf.pid && ! -e moved/.current.db.control ]]
	fault 4
	operf --stop
	cp moved/current.db alone.db
	assert_equal "$(faults_in mine.db) $(faults_in alone.db) $(faults_in "$(rotated_files)")" "700 30 4"
}

# plant NAME...: copies of a profile, as finished files that wait to be shipped
plant() {
	local name
	bounded operf -q "${FAULTS[@]}" --no-lines --db planted.db true
	mkdir -m 755 oprofile_data
	for name; do
		cp planted.db "oprofile_data/${name}T000000.000Z.db"
		touch "oprofile_data/.${name}T000000.000Z.db.unshipped"
	done
}

# bats test_tags=threads
@test "a file that cannot be shipped holds up no other, and what is no profile is not shipped" {
	plant 2001010{1..5}
	echo 'echo planted' >oprofile_data/20010105T000000.000Z.db
	start_target
	start_daemon --rotate 1h --on-rotate 'basename "$@" | cut -c 1-8 >>tried; [ "${*#*/20010101}" = "$*" ]'
	wait_until has_logged "20010105T000000.000Z.db is not a profile"
	operf --stop
	assert_equal "$(head -n 4 tried | xargs)" "20010101 20010102 20010103 20010104"
	assert_equal "$(find oprofile_data -name '*.unshipped')" oprofile_data/.20010101T000000.000Z.db.unshipped
	assert_lacks "$(<tried)" 20010105
}

@test "at the end each unshipped file is tried, whatever fails" {
	plant 2001010{1..6}
	bounded operf -q "${FAULTS[@]}" --no-lines --rotate 1h --on-rotate $'! echo >>tried \n' true
	assert_equal "$(sort -u tried | grep -c 'Z.db$')" 7
}

@test "root ships only from a folder that nobody else can write to" {
	need_root
	local operf=(bounded env SUDO_UID=65534 SUDO_GID=65534 operf -q "${FAULTS[@]}" --no-lines --rotate 1h)
	"${operf[@]}" --on-rotate true true
	assert_equal "$(stat -c %u oprofile_data)" 0
	chmod g+w oprofile_data
	"${operf[@]}" -d given true
	for folder in oprofile_data given; do
		run -2 "${operf[@]}" -d "$folder" --on-rotate true true
		assert_contains "$output" "another user can write to $folder"
	done
}

@test "after the clock was set back, --keep deletes the files from the future first" {
	plant 20010101 2999010{1..3}
	bounded operf -q "${FAULTS[@]}" --no-lines --rotate 1h --keep "$(($(stat -c %s planted.db) * 5 / 2048))K" true
	assert_equal "$(rotated_files | wc -l) $(rotated_files | grep -c /2999)" "2 0"
}

@test "a plain recording ends with the cause when its folder is deleted" {
	start_target
	start_recorder operf "${FAULTS[@]}" --pid "$TARGET"
	wait_until test -e oprofile_data/current.db-shm
	freeze "$RECORDER"
	rm -r oprofile_data
	kill -CONT "$RECORDER"
	finish "$RECORDER" 4
	assert_contains "$(<recorder.err)" "was deleted"
}

@test "systemd accepts the unit" {
	need_tools systemd-analyze
	sed "s|@bindir@|$OPLITE_BUILD|" "$TESTS/../packaging/operf.service.in" >operf.service
	run -0 systemd-analyze verify --man=no ./operf.service
	assert_lacks "$output" operf.service
}
