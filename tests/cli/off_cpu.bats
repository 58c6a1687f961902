#!/usr/bin/env bats
# Waiting time. A busy machine adds to it, so it is checked against the workload's own wall clock.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/stacks.bash
source "$BATS_TEST_DIRNAME/../lib/stacks.bash"

# A ring holds the whole of `waits`, however long a busy machine neglects the recorder.
TIMER=(--events cpu-clock:1000000 --ring-pages 2048)
WAITING="event = 'off-cpu'"
RUNNING="event = 'cpu-clock'"

setup_file() {
	build "$BIN/waits" waits.c
	build "$BIN/steps" steps.c
	build "$BIN/ping_pong" ping_pong.c
}

# milliseconds CONDITION PATH_PATTERN
milliseconds() {
	with_paths "$1" "SELECT total(weight) / 1e6 FROM paths WHERE path GLOB '$2'"
}

# The milliseconds so far in which a virtual machine's CPUs were not let run.
stolen() {
	awk -v hertz="$(getconf CLK_TCK)" '$1 == "cpu" { print int($9 * 1000 / hertz) }' /proc/stat
}

# bats test_tags=quick,threads
@test "a function that sleeps 300 ms and spins 100 ms shows as that" {
	need_root
	local wall running unseen
	unseen=$(stolen)
	wall=$(($(record --off-cpu "$BIN/waits") / 1000000 + 1))
	unseen=$(($(stolen) - unseen))
	running=$(milliseconds "$RUNNING" "$MAIN;both;*")
	assert_between "$running" 80 "$((wall - 290))"
	assert_between "$(milliseconds "$WAITING" "$MAIN;both;sleeps;<libc>;<kernel>")" \
		295 $((wall - 99))
	# Whatever the thread did not run, it waited, unless its CPU was itself waiting.
	assert_between "$(milliseconds "$WAITING" "$MAIN;both;*")" \
		$((wall * 19 / 20 - ${running%.*} - unseen)) $((wall * 21 / 20 - ${running%.*}))
	assert_equal "$(cuts '*')" "$(count_paths '[[]truncated]*')"
}

@test "--off-cpu alone brings a clock and stacks, and takes --callgraph's method" {
	need_root
	bounded operf --quiet --off-cpu sleep 0.05
	assert_equal "$(sql "SELECT event FROM events ORDER BY 1" | paste -sd ' ')" "cpu-clock off-cpu"
	assert_equal "$(sql "SELECT callgraph FROM run")" auto
	bounded operf --quiet --off-cpu --callgraph=fp sleep 0.05
	assert_equal "$(sql "SELECT callgraph FROM run")" fp
	assert_between "$(milliseconds "$WAITING" '*<libc>;<kernel>')" 45 "$(sql "SELECT seconds * 1000 FROM runs")"
}

@test "a thread that is still blocked at the end is counted up to then" {
	need_root
	start "$BIN/steps" await go exec "$BIN/waits" finished >wall
	local pid=$!
	start_recorder operf "${TIMER[@]}" --off-cpu --pid "$pid"
	touch go
	wait_until test -e finished
	wait_until is_blocked "$pid"
	sleep 0.1
	kill -INT "$RECORDER"
	finish "$RECORDER"
	local whole
	whole=$(sql "SELECT seconds * 1000 FROM runs")
	assert_between "$(milliseconds "$WAITING" "<libc>;blocked;<libc>;<kernel>")" 100 "$whole"
	assert_between "$(milliseconds "$WAITING" "$MAIN;<libc>;<kernel>")" 100 "$whole"
}

# is_blocked PID: every thread is
is_blocked() {
	[[ $(awk '/^State/ { print $2 }' "/proc/$1"/task/*/status | sort -u) == S ]]
}

@test "an ordinary user is told what --off-cpu needs, and the command does not run" {
	need_tools setpriv
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) ||
		cannot_run_here "kernel.perf_event_paranoid is not 2"
	enter_open_folder
	run -2 unprivileged operf --off-cpu touch ran
	assert_contains "$output" --off-cpu perf_event_paranoid=1
	[[ ! -e ran ]]
}

@test "a thread that never wakes waits for the whole recording, a part in each second" {
	need_root
	start sleep 60
	local pid=$!
	wait_until grep -q sleep "/proc/$pid/comm"
	wait_until has_state "$pid" S
	record --off-cpu --pid "$pid" --duration 1.2s
	assert_equal "$(distinct "app, mode" "$WAITING")" "sleep|kernel"
	assert_contains "$(opexport --format=folded --hide-kernel)" nanosleep
	assert_equal "$(sql "SELECT sum(weight) FROM samples WHERE second = 0")" 1000000000
	assert_near "$(sql "SELECT sum(weight) / 1e9 FROM samples")" "$(sql "SELECT seconds FROM runs")" 0.001
}

# waited PID [CONDITION], in milliseconds
waited() {
	sql "SELECT total(weight) / 1e6 FROM samples WHERE $WAITING AND pid = $1 AND ${2:-1}"
}

now_ms() {
	date +%s%3N
}

@test "a thread that switches all the time has no more wall time than it lived" {
	need_root
	local lived
	# A ring that holds all of its 13 MB of records.
	lived=$(record --off-cpu --callgraph=fp --ring-pages 8192 "$BIN/ping_pong")
	assert_between "$(sql "SELECT sum(weight) FROM samples WHERE tid != pid")" \
		$((lived / 2)) $((lived + 2000000))
}

# has_committed_past TIME, from now_ms
has_committed_past() {
	[[ $(sql "SELECT (started + duration) / 1000000 FROM run" 2>/dev/null) -gt $1 ]]
}

@test "lost records neither stretch the wait of a process that ended, nor cut one that went on" {
	need_root
	mkfifo ends sleeps floods
	local began asleep ended waking woken cpu
	cpu=$(first_cpu)
	began=$(now_ms)
	# shellcheck disable=SC2016 # for the inner shell
	start_recorder operf --off-cpu --callgraph=fp --ring-pages 16 taskset -c "$cpu" sh -c '
		cat ends & victim=$!; cat sleeps & echo $! >sleeper; echo $victim >victim
		cat floods; "$1"; touch flooded; wait $victim; touch reaped; wait' sh "$BIN/ping_pong"
	wait_until test -s victim
	wait_until grep -q '(cat) S' "/proc/$(<sleeper)/stat"
	asleep=$(now_ms)
	wait_until has_committed "$WAITING AND pid = $(<victim) AND weight > 1e8"
	freeze "$RECORDER"
	: >floods
	wait_until test -e flooded
	: >ends
	wait_until test -e reaped
	ended=$(now_ms)
	kill -CONT "$RECORDER"
	# The recorder must find the sleeper in /proc when it comes to the gap.
	wait_until has_committed_past "$ended"
	waking=$(now_ms)
	: >sleeps
	wait_until has_ended "$(<sleeper)"
	woken=$(now_ms)
	finish "$RECORDER"
	assert_contains "$(<recorder.err)" "records were lost"
	assert_between "$(waited "$(<victim)")" 100 $((ended - began))
	assert_between "$(waited "$(<sleeper)" "image != '[already waiting]'")" \
		$((waking - asleep - 100)) $((woken - began))
}

@test "a wait that begins among lost records is counted, though the losses go on" {
	need_root
	mkfifo first second
	local cpu
	cpu=$(first_cpu)
	# shellcheck disable=SC2016 # for the inner shell
	run -0 bounded operf --quiet --no-lines --off-cpu --ring-pages 32 taskset -c "$cpu" sh -c '
		{ true <first; true <second; } & echo $! >sleeper
		until [ -e enough ]; do "$1" >/dev/null; done &
		sleep 0.1; : >first; sleep 2; : >enough; : >second; wait' sh "$BIN/ping_pong"
	assert_contains "$output" "records were lost"
	assert_between "$(waited "$(<sleeper)")" 1200 "$(sql 'SELECT seconds * 1000 FROM runs')"
}

# bats test_tags=threads
@test "waits go on after a pause, with their stacks if those were seen, and leave the pause out" {
	need_root
	mkfifo early late
	local began
	began=$(now_ms)
	# shellcheck disable=SC2016 # for the inner shell
	bounded operf --quiet --off-cpu sh -c '
		cat early & echo $! >early.pid
		until grep -q "(cat) S" /proc/$!/stat; do sleep 0.01; done; sleep 0.05; operf --pause
		cat late & echo $! >late.pid
		until grep -q "(cat) S" /proc/$!/stat; do sleep 0.01; done
		sleep 0.3; operf --resume; sleep 0.5; : >early; : >late; wait'
	local unpaused=$(($(now_ms) - began - 300))
	assert_between "$(waited "$(<early.pid)" "image != '[already waiting]'")" 500 "$unpaused"
	assert_between "$(waited "$(<late.pid)")" 490 "$unpaused"
	run -0 opreport -l
	assert_contains "$output" "[already waiting]: these waits began before the recording"
	assert_contains "$(opreport --info)" "or [already waiting]"
	assert_lacks "$output" "files would supply"
}

@test "a filter on images keeps the waits of the code that it lets through" {
	need_root
	need_tools jq
	record --off-cpu "$BIN/waits" >wall
	local filter all
	waiting_in_sleeps() {
		opreport --inclusive --format=json -i sleeps "$@" | jq -e '.rows[0].waiting_ns'
	}
	all=$(waiting_in_sleeps)
	assert_between "$all" 295000000 $(($(<wall) - 99000000))
	for filter in -x lib-image:waits image-exclude:kernel; do
		assert_equal "$filter $(waiting_in_sleeps "$filter")" "$filter $all"
	done
}
