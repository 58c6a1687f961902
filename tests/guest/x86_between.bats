#!/usr/bin/env bats
# optime --between where the end comes in an interrupt: null_blk completes each request from a timer.
# shellcheck source-path=SCRIPTDIR disable=SC2154

source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

scenario_block() {
	local rq=block:block_rq_issue,block:block_rq_complete
	local read=(dd if=/dev/nullb0 of=/dev/null iflag=direct bs=4k count=20 status=none)
	modprobe null_blk nr_devices=2 irqmode=2 completion_nsec=100000000
	# Another task reads the same sectors of another disk meanwhile.
	cp "$(command -v dd)" /tmp/bystander
	/tmp/bystander if=/dev/nullb1 of=/dev/null iflag=direct bs=4k &
	local bystander=$!
	guest_time command --between $rq --key dev,sector --histogram "${read[@]}"
	guest_time system --between $rq --key dev,sector --by app -s "${read[@]}"
	# Its kprobes would make the kernel miss an end whose interrupt came during one of them.
	kill "$bystander"
	wait "$bystander" || true
	guest_time functions --between blk_mq_start_request@kernel,blk_mq_end_request@kernel \
		--key arg1 "${read[@]}"
	rmmod null_blk
}

setup_file() {
	run_scenarios "$X86_GUEST"
}

# An emulated timer can be late but never early, so the least time shows the delay best.
assert_delay() {
	assert_equal "$(calls "calls, timed" '*')" "20|20"
	assert_between "$(calls min_ns '*')" 100000000 110000000
	assert_between "$(calls p50_ns '*')" 98000000 190000000
}

@test "a command's block latency is null_blk's delay, and no other task is stored" {
	use_scenario block
	recall_success command
	assert_delay
	assert_contains "$output" "block:block_rq_complete is watched in all tasks"
	assert_lacks "$output" unpaired
	assert_equal "$(sql "SELECT DISTINCT comm FROM task")" dd
}

@test "system-wide, each request belongs to the task that issued it" {
	use_scenario block
	recall_success system
	assert_equal "$(sql "SELECT sum(timed), min(min_ns) >= 100000000 FROM calls WHERE comm = 'dd'")" "20|1"
	assert_equal "$(sql "SELECT sum(timed) > 0 FROM calls WHERE comm = 'bystander'")" 1
	assert_lacks "$output" "in all tasks"
}

@test "kernel functions pair by an argument, from a task to an interrupt" {
	use_scenario block
	recall_success functions
	assert_delay
	assert_equal "$(sql "SELECT DISTINCT comm FROM task")" dd
}
