#!/usr/bin/env bats
# Threads and processes that are shorter than a period, and how much of a target its samples cover.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

THREE="symbol IN ('parse', 'lookup', 'reply')"

setup_file() {
	build "$BIN/short_tasks" short_tasks.c
	build "$BIN/spawner" spawner.c
}

covered_percent() {
	sql "SELECT 100.0 * (SELECT total(weight) FROM samples) / counted FROM events"
}

# assert_true_shares PARSE LOOKUP REPLY, in the microseconds that the workload measured
assert_true_shares() {
	local all=$(($1 + $2 + $3)) name
	for name in parse lookup reply; do
		assert_near "$(percent_where "symbol = '$name'" "$THREE")" "100 * $1 / $all" 4 || return
		shift
	done
}

# record_the_rest PID [OPERF_ARGUMENT]...: unlike a duration, a busy machine gives as many samples
record_the_rest() {
	freeze "$1"
	start_recorder operf -e cpu-clock --pid "$@"
	kill -CONT "$1"
	finish "$RECORDER"
}

@test "threads of half a millisecond get their true shares by default" {
	need_root
	bounded operf -q "$BIN/short_tasks" 2000 500 >truth
	read -ra spent <truth
	assert_true_shares "${spent[@]}"
	assert_between "$(covered_percent)" 80 105
}

@test "an ordinary user's short threads get their true shares, and unseen kernel time is stated" {
	enter_open_folder
	unprivileged operf -g -e cpu-clock short_tasks 2000 500 >truth 2>err
	read -ra spent <truth
	assert_true_shares "${spent[@]}"
	assert_contains "$(<err)" "the samples cover"
	(($(</proc/sys/kernel/perf_event_paranoid) < 2)) ||
		assert_contains "$(<err)" "was in the kernel, which this user may not sample"
}

@test "short threads of a running process are sampled, and exports follow their weights" {
	need_root
	# Enough to outweigh the first few, whose one sample at the usual rate always falls in lookup.
	start "$BIN/short_tasks" 800 1800 >/dev/null
	local server=$!
	wait_until test "/proc/$server/exe" -ef "$BIN/short_tasks"
	record_the_rest "$server" -g
	assert_near "$(percent_where "symbol = 'lookup'" "$THREE")" 17 4
	assert_between "$(covered_percent)" 80 105
	assert_near "$(opexport --format=folded | awk '/;lookup[; ]/ { part += $NF } { all += $NF } END { print 100 * part / all }')" \
		"$(opreport --inclusive --format=json | jq '.rows[] | select(.symbol == "lookup") | .percent')" 0.5
}

# bats test_tags=threads
@test "bursts of short threads between long work are sampled" {
	bounded operf -q -e cpu-clock "$BIN/short_tasks" 16 500 45 25 >truth
	read -ra spent <truth
	assert_between "$(sql "SELECT total(weight) / 10 / $((spent[0] + spent[1] + spent[2])) FROM samples WHERE $THREE")" 55 110
}

@test "a batch of short threads that are all created before any ends is sampled" {
	bounded operf -q -e cpu-clock "$BIN/spawner" batch 1000 >truth
	read -ra spent <truth
	assert_between "$(sql "SELECT total(weight) / 10 / ${spent[1]} FROM samples WHERE symbol = 'serve'")" 55 110
}

@test "a running thread that works briefly between the threads that it starts is sampled" {
	start "$BIN/spawner" accept 180 >/dev/null
	local server=$!
	wait_until grep -q '^Threads:.2$' "/proc/$server/status"
	record_the_rest "$server"
	# 0.5 of each 8.5 ms.
	assert_between "$(percent_where "symbol = 'prepare'" "symbol IN ('prepare', 'serve')")" 3.5 9
}

@test "a running process's dozing pool is sampled beside its short threads" {
	need_root
	# Each dozer leaves part of a period unsampled on each CPU, so it needs several whole ones.
	start "$BIN/short_tasks" 3000 500 0 1 20 >truth
	local server=$!
	wait_until grep -q '^Threads:.2[12]$' "/proc/$server/status"
	record_the_rest "$server"
	read -ra spent <truth
	assert_between "$(sql "SELECT total(weight) / 10 / ${spent[3]} FROM samples WHERE comm = 'dozer'")" 55 130
}

@test "an ordinary user is told how much of a script's time was in the kernel" {
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || cannot_run_here "kernel.perf_event_paranoid is not 2"
	enter_open_folder
	# It is long beside the moments that a busy machine may take to raise the rate.
	# shellcheck disable=SC2016
	run -0 unprivileged operf -e cpu-clock sh -c 'for i in $(seq 3000); do basename a; done >/dev/null'
	assert_contains "$output" "record with sudo to see the kernel's part"
	assert_between "$(sql 'SELECT 100.0 * (sampled + unseen_kernel_ns) / counted FROM events')" 80 125
}

@test "a script's small commands are sampled" {
	need_root
	# shellcheck disable=SC2016
	bounded operf -q sh -c 'for i in $(seq 500); do basename a; done' >/dev/null
	assert_between "$(covered_percent)" 80 105
	assert_between "$(percent_where "comm = 'basename'")" 40 100
}

@test "a long thread that follows short ones returns to the usual rate" {
	bounded operf -q -e cpu-clock "$BIN/short_tasks" 200 500 1500 >/dev/null
	# At the short threads' rate it would have 30,000 samples.
	assert_between "$(count_where "symbol = 'long_lived'")" 1000 7500
	assert_between "$(sql "SELECT total(weight) / 1e6 FROM samples WHERE symbol = 'long_lived'")" 1300 1900
}

@test "without short tasks, every sample has the usual period" {
	bounded operf -q -e cpu-clock "$BIN/short_tasks" 1 1 200 >/dev/null
	assert_none "weight != count * 1003009"
}

@test "a rate that is given is obeyed, and the recorder and reports warn of what it misses" {
	local warning="warning: the samples cover"
	run -0 bounded operf -q -e cpu-clock -F 997 "$BIN/short_tasks" 600 400 30
	assert_contains "$output" "$warning"
	assert_none "weight != count * 1003009"
	run -0 opreport
	assert_contains "$output" "$warning"
	assert_between "$(sql 'SELECT counted / 1e6 FROM events')" 270 2000
	assert_near "$(opreport --info --format=json | jq '.events[0].covered_percent')" "$(covered_percent)" 0.01
	assert_contains "$(opreport --info --format=csv)" covered_percent
	assert_contains "$(opreport --info)" "Coverage" "of CPU time"
}

@test "coverage says which runs it is of, when one has no count" {
	record "$BIN/short_tasks" 600 400 30
	record --append "$BIN/short_tasks" 600 400 30
	assert_lacks "$(opreport --info)" "no count"
	# As release 1.0 left it.
	sqlite3 oprofile_data/current.db 'UPDATE event SET counted = 0, sampled = 0 WHERE run = 1'
	assert_contains "$(opreport --info)" "of CPU time in 1 of the 2 runs (the other has no count)"
	assert_equal "$(opreport --info --format=json | jq -c '.events[0] | [.counted, .covered_percent]')" "[null,null]"
}

@test "the process that holds the fine events ends with the recorder, however that ends" {
	local holder
	start_recorder operf -e cpu-clock sleep 2
	holder=$(wait_until pgrep -P "$RECORDER" -x oplite-holder)
	kill -KILL "$RECORDER"
	wait_until has_ended "$holder"
}

@test "page faults with stacks are sampled at a count that a ring can hold" {
	bounded operf -q -g -e page-faults awk 'BEGIN { while (i++ < 300000) a[i] = i }'
	assert_equal "$(sql 'SELECT period FROM events')" 31
	assert_between "$(covered_percent)" 95 100
}

@test "wake-ups, which the kernel counts for two tasks, get no warning of low coverage" {
	need_root
	# shellcheck disable=SC2016 # for the inner shell
	run -0 bounded operf -e sched:sched_wakeup_new sh -c 'for i in $(seq 20); do /bin/true; done'
	assert_lacks "$output" "samples cover"
	assert_equal "$(sql "SELECT counted IS NULL, (SELECT sum(count) >= 21 FROM samples) FROM events")" "1|1"
}

@test "a tracepoint that counts nanoseconds weighs them once, with or without a frequency" {
	need_root
	local rate
	for rate in "" -F997; do
		# A wake-up from another CPU accounts the time since the last hit where this task's events
		# do not see it. The workload reads its clock so often that little goes that way.
		bounded operf -q $rate --ring-pages 512 -e sched:sched_stat_runtime "$BIN/spawner" accept 15 >/dev/null
		assert_between "$(sql 'SELECT total(weight) / 1e6 FROM samples')" 95 400
		assert_between "$(covered_percent)" 99 101
		assert_between "$(count_where 1)" 1 20000
	done
}
