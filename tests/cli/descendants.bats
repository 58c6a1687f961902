#!/usr/bin/env bats
# What --pid takes, and what is said to those who type perf's options.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	build "$BIN/faults_on_request" faults_on_request.c
}

# Sets SERVER to a process that only waits, and WORKER to its grandchild, which `fault` sets to work.
start_server() {
	# shellcheck disable=SC2016
	start_faults_on_request '("$0" <requests >answers & echo $! >worker; wait) & wait'
	SERVER=$!
	wait_until test -s worker
	WORKER=$(<worker)
	STARTED+=("$WORKER")
	fault 1
	wait_until has_state "$SERVER" S
}

# Has the worker take 1,000 faults, and then ends the recording.
work_and_stop() {
	fault 1000
	kill -INT "$RECORDER"
	finish "$RECORDER"
}

record_work() {
	start_recorder operf -e page-faults:1:0:0:1 --no-lines "$@"
	work_and_stop
}

count_work() {
	: >recorder.err
	start ocount -b -e page-faults:u "$@" >counts 2>recorder.err
	RECORDER=$!
	wait_until grep -q 'to stop counting' recorder.err
	work_and_stop
}

# counted [PREFIX]: the faults on each line of the counts that begins so
counted() {
	awk -F, -v prefix="${1-}page-faults" 'index($0, prefix) == 1 { print $(NF - 1) }' counts | xargs
}

# The pid of a process that has been reaped.
gone_pid() {
	sh -c 'echo $$'
}

@test "--pid takes existing descendants, unless --no-children is given" {
	start_server
	record_work --pid "$SERVER"
	assert_equal "$(count_where "pid = $WORKER AND symbol = 'take_faults'")" 1000
	record_work --pid "$SERVER" --no-children
	assert_none "pid = $WORKER"
}

@test "ocount counts existing descendants once, also if they are listed" {
	start_server
	# Besides, stdio and the shells may touch a page for the first time.
	count_work -p "$SERVER"
	assert_between "$(counted)" 1000 1100
	count_work -p "$SERVER" --no-children
	assert_equal "$(counted)" 0
	count_work -t -p "$SERVER,$WORKER"
	assert_equal "$(grep -c "^$WORKER," counts)" 1
	assert_between "$(counted "$WORKER,")" 1000 1100
}

@test "optime probes existing descendants" {
	need_root
	start_server
	start_recorder optime --syscalls --pid "$SERVER"
	work_and_stop
	assert_equal "$(sql "SELECT sum(calls) FROM calls WHERE pid = $WORKER AND function = 'madvise'")" 1000
}

@test "a listed pid that has gone is skipped, unless all have" {
	local gone
	gone=$(gone_pid)
	start_server
	record_work --pid "$gone,$WORKER"
	assert_contains "$(<recorder.err)" "no running process $gone, so it is left out"
	assert_equal "$(count_where "pid = $WORKER AND symbol = 'take_faults'")" 1000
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
