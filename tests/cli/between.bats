#!/usr/bin/env bats
# optime --between on intervals that are known. Every key here keeps the end within the command;
# tests/guest/x86_between.bats has the ends that are watched in all tasks.
# shellcheck disable=SC2154 # `run` sets $stderr.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/calls.bash
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

JOB=begin_job,finish_job

setup_file() {
	build "$BIN/intervals" intervals.c -g
}

# try_between OPTIME_ARGUMENT...
try_between() {
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	run --separate-stderr bounded optime --between "$@"
}

between() {
	try_between "$@"
	assert_equal "$status" 0 || fail "$stderr"
}

# refused MESSAGE OPTIME_ARGUMENT...
refused() {
	try_between "${@:2}" "$BIN/intervals" nothing
	assert_between "$status" 1 2
	assert_contains "$stderr" "$1"
}

@test "jobs that overlap get their own times, though the thread that began them has long gone" {
	between $JOB --key id=job --trace --histogram "$BIN/intervals" overlap 3
	local id shortest longest
	assert_equal "${#lines[@]}" 3
	assert_contains "$(opexport --format=folded 2>/dev/null)" ";begin_job;begin_job -> finish_job "
	while read -r id shortest longest; do
		assert_between "$(report_query "SELECT wall_ns FROM t WHERE arguments = 'id=$id'" --trace)" \
			"$shortest" "$longest"
	done <<<"$output"
	assert_equal "$(calls "function, calls, timed, cpu_ns, exact" '*')" "begin_job -> finish_job|3|3||true"
	assert_equal "$(calls wall_ns '*')" "$(report_query "SELECT sum(wall_ns) FROM t" --trace)"
	assert_equal "$(report_query "SELECT caller, calls FROM t" --calls --callers)" "begin_all|3"
	assert_equal "$(sql "SELECT kind, sum(calls), count(cpu_ns) FROM calls")" "interval|3|0"
	assert_equal "$(sql "SELECT count(*), count(cpu_ns) FROM traced_calls")" "3|0"
	assert_equal "$(sql "SELECT sum(calls) FROM call_times")" 3
	assert_lacks "$stderr" unpaired
}

@test "with no key, an end in another thread is unpaired, and --key is suggested" {
	between $JOB "$BIN/intervals" overlap
	assert_equal "$(calls "calls, timed" '*')" "3|0"
	assert_contains "$stderr" "name what the two events share with --key"
}

@test "each kind of unpaired event is counted, and the profile keeps the counts" {
	between $JOB --key arg1=arg2 "$BIN/intervals" unpaired
	assert_equal "$(calls "calls, timed" '*')" "6|1"
	run opreport --calls
	assert_contains "$output" \
		"3 starts had no end; 2 starts gave way to a later start with the same key; 4 ends had no start"
}

@test "equal keys in two processes stay apart, and one process can end another's interval" {
	between $JOB --key id=job "$BIN/intervals" relatives
	assert_equal "$(report_query "SELECT calls, timed FROM t ORDER BY 1" --calls --by process)" "1|1 2|2"
	assert_lacks "$stderr" unpaired
}

@test "tracepoints pair by thread, or by fields of different names" {
	between syscalls:sys_enter_clock_nanosleep,syscalls:sys_exit_clock_nanosleep --stacks \
		"$BIN/intervals" descriptors
	assert_equal "$(calls "calls, timed, min_ns + 0 >= 10000000" '*')" "3|3|1"
	assert_contains "$stderr" "main"
	between syscalls:sys_enter_dup2,syscalls:sys_enter_close --key process,newfd=fd --slower-than 10ms \
		"$BIN/intervals" descriptors
	assert_equal "$(report_query "SELECT arguments FROM t
		WHERE wall_ns + 0 >= (103 - substr(arguments, 7)) * 10000000" --trace)" "newfd=100 newfd=101 newfd=102"
	assert_lacks "$stderr" "all tasks"
}

@test "a wakeup counts once, though the kernel reports it for both threads" {
	between sched:sched_wakeup_new,sched:sched_process_exit --key process,pid \
		taskset -c 0 "$BIN/intervals" overlap
	assert_equal "$(calls "calls, timed, min_ns + 0 >= 15000000" '*')" "2|2|1"
}

@test "a function pairs with a tracepoint, and with itself" {
	between begin_job,syscalls:sys_exit_clock_nanosleep "$BIN/intervals" overlap
	assert_equal "$(calls "calls, timed, min_ns + 0 >= 5000000" '*')" "3|3|1"
	between begin_job,begin_job "$BIN/intervals" overlap
	assert_equal "$(calls "calls, timed, min_ns + 0 >= 5000000" '*')" "3|2|1"
}

@test "when too many starts wait, the oldest are given up and the newest still pair" {
	between syscalls:sys_enter_lseek,syscalls:sys_enter_ftruncate --key process,offset=length \
		"$BIN/intervals" leak 140000
	assert_equal "$(calls "calls, timed" '*')" "140000|1"
	assert_contains "$stderr" "65,536 starts had waited longest"
	assert_contains "$stderr" "1 end had no start"
}

@test "a start is not paired with a later job's end across lost records" {
	between $JOB --key id=job --ring-pages 8 taskset -c 0 "$BIN/intervals" flood 5000
	assert_equal "$(calls "calls, timed, exact" '*')" "1|0|false"
	assert_contains "$stderr" "1 start overlapped a loss of records"
}

@test "a wrong event, key or option is explained" {
	local seek=syscalls:sys_enter_lseek
	refused "has no field 'ofset'; it has __syscall_nr, fd, offset, whence" $seek,$seek --key process,ofset
	refused "finish_job has no argument 'id'; it has arg1 (status), arg2 (job)" $JOB --key id
	refused "weight of begin_job is not in an integer register" $JOB --key weight=job
	refused "can never be equal" sched:sched_process_exec,$seek --key process,filename=fd
	refused "syscalls:nothing: this kernel has no such tracepoint" $seek,syscalls:nothing
	refused "give two tracepoints or functions" begin_job
	refused "START_NAME=END_NAME" $JOB --key id=
	refused "--lines is for calls" $JOB --lines
	refused "--slower-than TIME keeps slow intervals" $JOB --slowest 3
	refused "known only with --stacks" $seek,$seek --callers
	run -1 optime -f begin_job --key id true
	assert_contains "$output" "--key needs --between"
}
