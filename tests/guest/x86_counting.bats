#!/usr/bin/env bats
# ocount on whole CPUs, and what ophelp --doctor tells each kind of user.
# shellcheck source-path=SCRIPTDIR disable=SC2030,SC2031,SC2154

source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	run_scenarios "$X86_GUEST"
}

# Nothing else in the guest calls sync(2): 30 times on CPU 0, and 10 times on CPU 1.
guest_count() {
	capture "$1" ocount -e syscalls:sys_enter_sync "${@:2}" bash -c '
		taskset -c 0 perl -e "syscall 162 for 1..30"
		taskset -c 1 perl -e "syscall 162 for 1..10"'
}

scenario_cpus() {
	guest_count all -s
	guest_count each -s -c -b
	guest_count one -C 1
	guest_count table -C 0-1 -c
	guest_count csv -s -c --format=csv
	capture intervals timeout 60 ocount -s -c -b -i 100:3 -e cpu-clock
	capture absent ocount -C 7 true
	echo 0 >/sys/devices/system/cpu/cpu1/online
	capture offline ocount -C 0,1 true
	capture rest ocount -s -c -b -e cs true
	echo 1 >/sys/devices/system/cpu/cpu1/online
}

@test "--system-wide counts on every CPU" {
	use_scenario cpus
	recall_success all
	assert_contains "$output" "Event counts (actual) for the whole system:"
	assert_matches "$output" '^	syscalls:sys_enter_sync +40 +100\.00$'
}

@test "--cpu-list counts on those CPUs alone" {
	use_scenario cpus
	recall_success one
	assert_contains "$output" "for the specified CPU(s):"
	assert_matches "$output" '^	syscalls:sys_enter_sync +10 +100\.00$'
}

@test "--separate-cpu gives each CPU a row, in every format" {
	use_scenario cpus
	recall_success each
	assert_equal "$output" $'\n0,syscalls:sys_enter_sync,30,100.00\n1,syscalls:sys_enter_sync,10,100.00'
	recall_success table
	assert_contains "$output" "
	Event                         CPU       Count                    % time counted
	syscalls:sys_enter_sync       0         30                       100.00
	syscalls:sys_enter_sync       1         10                       100.00"
	recall_success csv
	assert_equal "$(cut -d, -f4,5 <<<"$output")" $'cpu,count\n0,30\n1,10'
}

@test "with no command, a number of intervals ends the counting" {
	use_scenario cpus
	recall_success intervals
	assert_equal "$(grep -c '^t:' <<<"$output") $(grep -c '^[01],cpu-clock,[1-9]' <<<"$output")" "3 6"
}

@test "a CPU that is offline is refused by name, and otherwise left out" {
	use_scenario cpus
	recall absent
	((status != 0))
	assert_contains "$output" "CPU 7"
	recall offline
	((status != 0))
	assert_contains "$output" "CPU 1 is offline"
	recall_success rest
	assert_equal "$(cut -d, -f1,2 <<<"$output")" $'\n0,cs'
}

scenario_doctor() {
	capture root ophelp --doctor
	for level in 3 2 1 0 -1; do
		set_kernel perf_event_paranoid "$level"
		capture "doctor$level" as_tester ophelp --doctor
		capture "own$level" as_tester ocount -e page-faults:u true
		capture "kernel$level" as_tester ocount -e page-faults:k true
		capture "system$level" as_tester ocount -s -e page-faults true
	done
}

# verdicts SUBJECT...: the doctor's, in $output
verdicts() {
	local subject
	for subject; do
		sed -nE "s/^$subject +(yes|no).*/\1/p" <<<"$output"
	done | paste -sd ' '
}

@test "root is told that only the hardware counters are missing" {
	use_scenario doctor
	recall_success root
	assert_equal "$(verdicts "Your own programs" "Kernel samples" System-wide "Kernel symbols" \
		Tracepoints "User probes" "Kernel probes" "Locked memory" "Hardware counters")" \
		"yes yes yes yes yes yes yes yes no"
}

@test "at each paranoid level, the doctor's verdicts are what ocount then finds" {
	use_scenario doctor
	local -A expected=([3]="no no no" [2]="yes no no" [1]="yes yes no" [0]="yes yes yes"
		[-1]="yes yes yes")
	local level
	for level in "${!expected[@]}"; do
		recall_success "doctor$level"
		assert_equal "$level: $(verdicts "Your own programs" "Kernel samples" System-wide)" \
			"$level: ${expected[$level]}"
		assert_equal "$level: $(cat {own,kernel,system}"$level.status" |
			sed 's/^0/yes/; s/^2/no/' | paste -sd ' ')" "$level: ${expected[$level]}"
		assert_equal "$(verdicts Tracepoints "User probes" "Kernel probes")" "no no no"
	done
}

@test "each refusal comes with the smallest fix" {
	use_scenario doctor
	recall_success doctor3
	assert_matches "$output" '^Your own programs .*perf_event_paranoid=2'
	assert_matches "$output" '^Kernel samples .*perf_event_paranoid=1'
	assert_matches "$output" '^System-wide .*perf_event_paranoid=0'
	assert_matches "$output" '^Kernel symbols +no .*sudo'
	recall_success doctor1
	assert_equal "$(verdicts "Kernel symbols" "Locked memory")" "yes yes"
}
