#!/usr/bin/env bats
# Why threads waited: states, wakers, opreport --waits and --hide-kernel. Each workload measures its
# own waits, so a busy machine changes both sides alike.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck disable=SC2034 # for record
TIMER=(--events cpu-clock:1000000 --ring-pages 2048 --no-lines)

setup_file() {
	build "$BIN/wait_kinds" wait_kinds.c
}

# of_waits CALLER FILTER [OPREPORT_ARGUMENT]...: jq's FILTER over the list of that caller's rows
of_waits() {
	opreport --waits --format=json "${@:3}" 2>/dev/null |
		jq -r --arg caller "$1" "[.rows[] | select(.caller == \$caller)] | $2"
}

# of_lock FILTER [OPREPORT_ARGUMENT]...
of_lock() {
	of_waits victim "map(select(.function | test(\"mutex_lock\")))[0] | $1" "${@:2}"
}

# weight_of OPREPORT_ARGUMENT...
weight_of() {
	opreport --format=json "$@" 2>/dev/null | jq '[.rows[].weight] | add'
}

# record_mode MODE [OPERF_ARGUMENT]...: sets $measured
record_mode() {
	need_root
	need_tools jq
	# Small copies of the stack, so that the rings outlast a stall of the recorder.
	measured=$(record --off-cpu --stack-size 8K "${@:2}" "$BIN/wait_kinds" "$1")
}

# One recording of that mode serves the tests that only report on it.
use_mutex_recording() {
	[[ -e $BIN/mutex.db ]] || record_mode mutex --db "$BIN/mutex.db"
	install -D -m 600 "$BIN/mutex.db" oprofile_data/current.db
}

# bats test_tags=quick,threads
@test "a mutex's waits have their time, their count and their holder" {
	record_mode mutex
	assert_near "$(of_lock '.blocked_ns + .runnable_ns')" "$measured" $((measured / 20))
	assert_between "$(of_lock .blocked_ns)" 390000000 "$measured"
	assert_between "$(of_lock .runnable_ns)" 1 $((measured - 390000000))
	assert_between "$(of_lock .count)" 18 22
	assert_equal "$(of_lock '"\(.waker) \(.uninterruptible_ns)"')" "holder 0"
	run -0 opreport --waits --format=csv
	assert_contains "$output" function,caller,blocked_ns,runnable_ns,count,max_ns,waker
	assert_equal "$(of_waits hold length -i victim)" 0
}

@test "a wait of several seconds is one wait, and all of it has its waker" {
	record_mode long
	assert_equal "$(of_lock '"\(.count) \(.waker) \(.waker_percent | round)"')" "1 holder 100"
	assert_near "$(of_lock .max_ns)" "$measured" $((measured / 100))
	assert_near "$(weight_of --focus pthread_mutex_lock waker:holder)" "$measured" $((measured / 50))
	assert_equal "$(of_lock .waker --to 1s)" holder
}

@test "a spinner that shares its CPU is runnable, and not blocked" {
	record_mode spin
	assert_equal "$(of_waits spinner 'map(.blocked_ns) | add < 20000000')" true
	assert_near "$(of_waits spinner 'map(.runnable_ns) | add')" "$measured" $((measured / 5))
}

@test "an uninterruptible wait is told from a sleep" {
	record_mode vfork
	assert_between "$(of_waits spawn 'map(select(.function | test("vfork")))[0].uninterruptible_ns')" \
		195000000 "$measured"
	assert_equal "$(of_waits spawn 'map(select(.function | test("sleep")))[0].uninterruptible_ns')" 0
}

@test "a child or a thread that exits is the waker of the call that waits for it" {
	record_mode exits
	local caller
	for caller in reap reap_by_id join; do
		assert_equal "$caller $(of_waits $caller '.[0] | "\(.waker) \(.waker_percent > 90)"')" \
			"$caller brief true"
	done
}

@test "a child's exit is not taken for the waker of a wait for another child" {
	record_mode decoy
	assert_equal "$(of_waits reap '.[0] | .blocked_ns > 3e8 and .waker != "brief"')" true
}

@test "a stopped process has a state and a row of its own, also if it was stopped before" {
	record_mode stop
	assert_equal "$(of_waits spinner '.[] | select(.blocked_ns > 1e8) | .function')" "[stopped]"
	assert_between "$(weight_of --focus spinner state:stopped)" 290000000 "$(weight_of --focus spinner)"
	start sleep 60
	local pid=$!
	wait_until grep -q nanosleep "/proc/$pid/stack"
	kill -STOP "$pid"
	wait_until has_state "$pid" T
	record --off-cpu --pid "$pid" --duration 0.2s
	kill -CONT "$pid"
	assert_equal "$(weight_of state:stopped)" "$(weight_of event:off-cpu)"
}

# attach_to_chatter OPERF_ARGUMENT...
attach_to_chatter() {
	need_root
	need_tools jq
	mkfifo pipe
	# shellcheck disable=SC2016 # for the inner shell
	start sh -c 'exec "$1" chatter <>pipe' sh "$BIN/wait_kinds"
	local pid=$!
	wait_until grep -q pipe_read "/proc/$pid/stack"
	run -0 bounded nice -n "${NICENESS:-0}" operf --off-cpu --no-lines --pid "$pid" --duration 0.3s "$@"
	assert_equal "$(of_waits listen_to '.[0].blocked_ns > 29e7' state:sleeping)" true
}

@test "attaching to a process that switches often loses no records" {
	# The rings hold 0.2 s, which must go on the recorder's own work, not on others' use of CPU or disk.
	OPEN_FOLDER=$(mktemp -d /dev/shm/oplite-test.XXXXXX)
	cd "$OPEN_FOLDER"
	NICENESS=-20 attach_to_chatter
	[[ $output != *"were lost"* ]]
}

@test "a thread that sleeps through records lost in the attach keeps its stack and its state" {
	attach_to_chatter --ring-pages 16
	assert_contains "$output" "records were lost"
}

@test "wakers are found in a pid namespace, where tracepoints number threads differently" {
	need_root
	need_tools jq unshare
	unshare --pid --fork --mount-proc true || cannot_run_here "no pid namespaces"
	bounded unshare --pid --fork --mount-proc operf -q --off-cpu "$BIN/wait_kinds" mutex
	assert_equal "$(of_lock .waker)" holder
}

@test "a thread that is blocked before --pid attaches has its stack, and an outsider stays out" {
	need_root
	need_tools jq
	mkfifo pipe
	# shellcheck disable=SC2016 # for the inner shell
	start sh -c 'exec "$1" read <pipe' sh "$BIN/wait_kinds"
	local pid=$! writer
	exec {writer}>pipe
	wait_until grep -q pipe_read "/proc/$pid/stack"
	start_recorder operf --off-cpu --no-lines --pid "$pid" {writer}>&-
	sleep 0.3
	exec {writer}>&-
	finish "$RECORDER"
	assert_between "$(of_waits listen_to 'map(select(.function | test("read")))[0].blocked_ns')" \
		300000000 "$(sql 'SELECT seconds * 1e9 FROM runs')"
	run -0 opexport --format=folded event:off-cpu state:sleeping
	[[ $output == *"main;listen_to;"*vfs_read*pipe_read* ]]
	assert_equal "$(sql "SELECT DISTINCT pid FROM task")" "$pid"
}

@test "without the tracepoints, preemption is still told apart, and the recorder says what is not" {
	need_root
	need_tools jq setpriv
	enter_open_folder
	[[ ! -r /sys/kernel/tracing/events ]] || ! unprivileged test -r /sys/kernel/tracing/events ||
		cannot_run_here "anyone may read tracefs"
	run -0 unprivileged --inh-caps +perfmon --ambient-caps +perfmon \
		operf --off-cpu --callgraph=fp --no-lines wait_kinds spin
	assert_contains "$output" "wakers are not recorded" "next, run: opreport --waits"
	assert_between "$(weight_of state:runnable)" 100000000 "$(weight_of event:off-cpu)"
}

@test "waits that are kept by the second, or are of format 1, say what they lack" {
	record_mode mutex --resolution 1s
	assert_equal "$(of_lock '"\(.max_ns) \(.waker)"')" "null holder"
	run -0 opreport --waits
	assert_contains "$output" "kept by the second"
	cp "$BATS_TEST_DIRNAME/../frozen/format-1.db" old.db
	run -0 opreport --waits old.db
	assert_contains "$output" "format 1"
	assert_equal "$(of_waits sleeps '.[0] | "\(.runnable_ns) \(.blocked_ns > 2e8)"' old.db)" "null true"
}

@test "the flat reports lead with the waits, and -n and CSV keep their layout" {
	use_mutex_recording
	local view
	for view in '' -l --modules; do
		run -0 opreport $view
		[[ ${lines[1]} == *waiting*function*caller* && "${lines[*]:2:2}" == *mutex_lock*victim* ]]
		[[ $(opreport -n $view; opreport --format=csv $view 2>&1) != *"waited most"* ]]
	done
}

@test "waits are in task context" {
	record_mode mutex --context
	assert_between "$(of_lock .count context:task)" 18 22
	assert_equal "$(of_lock .blocked_ns context:task)" "$(of_lock .blocked_ns)"
}

@test "the leading waits need no times, and still name preemptions" {
	need_tools sqlite3
	record_mode spin --db spin.db
	run -0 opreport spin.db
	local whole=$output
	[[ "${lines[*]:2:5}" == *"[preempted]"*spinner* ]]
	sqlite3 spin.db "UPDATE sample_time SET times = x'ff'"
	run -0 opreport spin.db
	assert_equal "$output" "$whole"
}

@test "a wait and its thread go on across rotation" {
	record_mode long -d rotated --rotate 1s --resolution 100us
	opimport --db merged.db rotated/*.db
	local source
	for source in --session-dir=rotated merged.db; do
		assert_equal "$(of_lock '"\(.count) \(.waker) \(.waker_percent | round)"' "$source")" "1 holder 100"
		assert_near "$(of_lock .max_ns "$source")" "$measured" $((measured / 100))
		assert_equal "$(opreport --timeline --format=json "$source" | jq -c '[.rows[].run] | unique')" "[1]"
		assert_equal "$(opexport --format=trace -o - --focus pthread_mutex_lock state:sleeping "$source" |
			jq '[.traceEvents[] | select(.cat == "wait" and .ph == "B")] | length')" 1
	done
}

@test "a trace at a coarse resolution draws as much running time as was sampled" {
	need_tools jq
	record --resolution 100ms "$BIN/wait_kinds" spin >/dev/null
	local sampled drawn
	sampled=$(($(weight_of) / 1000))
	drawn=$(opexport --format=trace -o - | jq '
		[.traceEvents | map(select(.ph == "B" or .ph == "E")) | group_by(.tid)[] |
		reduce .[] as $event ({depth: 0, sum: 0};
			.sum += (if .depth > 0 then $event.ts - .ts else 0 end) | .ts = $event.ts |
			.depth += (if $event.ph == "B" then 1 else -1 end)) | .sum] | add | round')
	assert_near "$drawn" "$sampled" $((sampled / 20))
}

@test "a program that lives in a library has its own callers, and not _start" {
	need_root
	need_tools jq
	build libkinds.so wait_kinds.c -shared -fPIC -Dmain=library_main
	echo 'int library_main(int, char **); int main(int n, char **v) { return library_main(n, v); }' >launcher.c
	compile launcher cc -O2 launcher.c "$PWD/libkinds.so"
	record --off-cpu --stack-size 8K ./launcher mutex >/dev/null
	assert_between "$(of_lock .count)" 18 22
	record --off-cpu ./launcher spin >/dev/null
	# The most frequent, since any one wait for a busy CPU can be the longest.
	assert_equal "$(opreport --waits --format=json state:runnable 2>/dev/null |
		jq -r '[.rows[] | select(.function != "clock_gettime")] | max_by(.count) | "\(.function) \(.caller)"')" \
		"[preempted] spinner"
}

@test "--hide-kernel leaves no kernel frame, and keeps the time" {
	use_mutex_recording
	local view
	for view in -l --by=image --by=symbol,state; do
		assert_equal "$(weight_of "$view" --hide-kernel)" "$(weight_of "$view")"
	done
	assert_equal "$(opreport --by=mode --format=csv --hide-kernel)" "$(opreport --by=mode --format=csv)"
	assert_equal "$(weight_of -l mode:kernel --hide-kernel)" "$(weight_of -l mode:kernel)"
	assert_contains "$(opexport --format=folded)" schedule
	for view in "opreport --tree -t 0" "opreport -c --inline" "opexport --format=folded"; do
		# shellcheck disable=SC2086 # a command with its options
		run -0 $view --hide-kernel
		[[ $output == *victim* && $output != *schedule* ]]
	done
}

@test "--hide-kernel gives a kernel sample with no caller one name, and --waits wants waits" {
	need_root
	need_tools jq
	record dd if=/dev/zero of=/dev/null bs=1M count=3000 status=none
	assert_equal "$(opreport -l --hide-kernel --format=json | jq -r '.rows[0].symbol')" "[kernel]"
	assert_equal "$(weight_of -l --hide-kernel)" "$(weight_of -l)"
	run -1 opreport --waits
	assert_contains "$output" "operf --off-cpu"
}

@test "waits have the key waker even if none was seen, and show no machine speed in --diff" {
	need_root
	need_tools jq
	record --off-cpu --db a.db sleep 0.1
	sqlite3 a.db "UPDATE label SET key = 'other' WHERE key = 'waker'"
	assert_equal "$(weight_of a.db --by=state,waker)" "$(weight_of a.db --by=state)"
	use_mutex_recording
	run -0 opreport --diff oprofile_data/current.db oprofile_data/current.db --by=state
	assert_contains "$output" "have waits, so the machine's speed is unknown"
}
