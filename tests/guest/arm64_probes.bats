#!/usr/bin/env bats
# optime on arm64, whose emulated PMU takes one cycle for each instruction.
# shellcheck source-path=SCRIPTDIR disable=SC2119

source "$BATS_TEST_DIRNAME/arm64.bash"
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

scenario_calls() {
	local odd=jump_to_sleep,spin_and_sleep,loop_at_entry,escape_if
	insmod /opt/test-modules/hot-spots.ko
	guest_time cycles -f count_down -e CPU_CYCLES:u,INST_RETIRED:u timed counted 1000000 counted 1000000
	guest_time module -f 'hot_three,hot_one' -s -e CPU_CYCLES sh -c 'echo 3500500 >/proc/hot_spots'
	guest_time swapped -f $odd --exits=return-address timed tail 3 loops 4 escapes 5
	guest_time probed -f $odd --exits=instructions timed tail 3 loops 4 escapes 5
	guest_time rest -f leaf,add_up,by_lines --args --lines timed family 2 arguments 5 lines 100
	guest_time syscalls --syscalls timed failures 7
}

scenario_refused() {
	local functions='odd_*,uncalled_*,only_barrier,ordinary'
	guest_time launched -f "$functions" unprobeable
	unprobeable go >said &
	wait_until test -s said
	start_recording attached optime --db attached.db -f "$functions" --pid $!
	touch go
	wait
}

setup_file() {
	if command -v aarch64-linux-gnu-gcc >/dev/null; then
		GUEST_CC=aarch64-linux-gnu-gcc build_workload "$WORKLOADS/timed.c"
		GUEST_CC=aarch64-linux-gnu-gcc build_workload "$WORKLOADS/unprobeable.c"
	fi
	run_on_arm64
}

setup() {
	use_scenario calls
}

@test "cycles per call are those of a loop of known length" {
	recall_success cycles
	assert_near "$(calls '"CPU_CYCLES:u" / "CPU_CYCLES:u_calls"' count_down)" 2000000 2000
	assert_near "$(calls '"INST_RETIRED:u" / calls' count_down)" 2000000 2000
}

@test "a module's functions differ by the cycles of their loops" {
	recall_success module
	assert_equal "$(calls calls 'hot_*')" "500 500"
	# Each has the same cost of probing, and hot_three has 2 * 3500500 more rounds of 2 instructions.
	# A timer interrupt adds some 50,000 to whichever it falls in.
	assert_near "$(($(calls CPU_CYCLES hot_three) - $(calls CPU_CYCLES hot_one)))" 14002000 700000
}

@test "tail calls, loops and longjmp pair by either method" {
	recall_success swapped
	assert_odd_calls_timed
	recall_success probed
	assert_odd_calls_timed
}

@test "callers, arguments, lines and system calls are as on x86-64" {
	recall_success rest
	assert_family_calls 2
	assert_contains "$(report --trace)" "add_up(small=-5, ignored=?, text=0x1230 [unreadable], byte=200, flag=true) = 198"
	assert_equal "$(report_query "SELECT max(hits + 0) FROM t WHERE function = 'by_lines'" --lines)" 101
	recall_success syscalls
	assert_equal "$(calls calls getppid) $(calls errors close)" "7 7"
}

@test "functions that start with an instruction that the kernel refuses are timed from the next" {
	use_scenario refused
	local name
	for name in launched attached; do
		recall_success $name
		assert_equal "$(report_query "SELECT function, calls, timed FROM t WHERE calls > '0'
			ORDER BY 1" --calls)" "$(printf '%s|7|7\n' odd_{hint,literal,prefetch,signed_literal} \
			only_barrier ordinary | paste -sd ' ')"
	done
}
