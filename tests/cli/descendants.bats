#!/usr/bin/env bats
# What --pid takes, and what is said to those who type perf's options.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	build "$BIN/short_tasks" short_tasks.c
}

# Sets SERVER to a process that only waits, and WORKER to its busy grandchild.
start_server() {
	# shellcheck disable=SC2016
	start sh -c '("$0" 1 1 60000 & echo $! >worker; wait) & wait' "$BIN/short_tasks"
	SERVER=$!
	wait_until test -s worker
	WORKER=$(<worker)
	STARTED+=("$WORKER")
	wait_until grep -q short_tasks "/proc/$WORKER/comm"
}

# The pid of a process that has been reaped.
gone_pid() {
	sh -c 'echo $$'
}

@test "--pid takes existing descendants, unless --no-children is given" {
	start_server
	record --pid "$SERVER" --duration 500ms
	assert_spun "pid = $WORKER AND symbol = 'long_lived'" 10
	record --pid "$SERVER" --no-children --duration 100ms
	assert_none "pid = $WORKER"
}

@test "ocount counts existing descendants once, also if they are listed" {
	start_server
	count() {
		bounded ocount -b -e task-clock --duration 300ms "$@" | awk -F, '$1 ~ /^task-clock/ { print $2 / 1e6 }'
	}
	assert_between "$(count -p "$SERVER")" 5 450
	assert_equal "$(count -p "$SERVER" --no-children)" 0
	assert_equal "$(bounded ocount -b -t -e task-clock --duration 10ms -p "$SERVER,$WORKER" | grep -c "^$WORKER,")" 1
}

@test "optime probes existing descendants" {
	need_root
	start_server
	bounded optime --syscalls --pid "$SERVER" --duration 300ms
	# The worker reads its CPU clock after each round of its loop.
	assert_equal "$(sql "SELECT function, sum(calls) >= 10 FROM calls WHERE pid = $WORKER
		GROUP BY 1 ORDER BY sum(calls) DESC LIMIT 1")" "clock_gettime|1"
}

@test "a listed pid that has gone is skipped, unless all have" {
	local gone
	gone=$(gone_pid)
	start_server
	run -0 record --pid "$gone,$WORKER" --duration 500ms
	assert_contains "$output" "no running process $gone, so it is left out"
	assert_spun "pid = $WORKER" 10
	run -2 record --pid "$gone,$(gone_pid)"
	assert_contains "$output" "no running process $gone, nor any other"
}

@test "a recorder leaves itself out of its parent's descendants" {
	# shellcheck disable=SC2016
	bounded sh -c 'operf -q -e cpu-clock:20000 --pid $$ --duration 300ms; true'
	assert_none "app = 'operf'"
}

@test "perf's spellings are answered with ours" {
	local each
	for each in "record true|leave it out" "-o x true|--db FILE" "-c 100000 true|-e cycles:100000" \
		"-c100000 true|-e cycles:100000" "--call-graph dwarf true|--callgraph=dwarf"; do
		# shellcheck disable=SC2086
		run -1 operf ${each%|*}
		assert_contains "$output" "${each#*|}"
		assert_equal "${#lines[@]}" 1
	done
}
