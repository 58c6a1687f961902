#!/usr/bin/env bats
# Beyond pmu.bats: what depends on the emulated Cortex-A57, or needs a kernel that may be changed.
# shellcheck source-path=SCRIPTDIR disable=SC2119,SC2154

source "$BATS_TEST_DIRNAME/arm64.bash"

setup_file() {
	run_on_arm64
}

scenario_self_test() {
	capture self_test ophelp --self-test
}

@test "the self-test passes, and calls absent what this PMU lacks" {
	use_scenario self_test
	recall_success self_test
	assert_matches "$output" '^Result +5 passed, 0 failed, 10 absent$'
	assert_matches "$output" '^Cache event +absent'
}

scenario_summary() {
	capture summary ocount --summary --repeat 2 --format=csv -f summary.csv counted_loop 50000000
	capture topdown ocount --topdown true
}

@test "the summary has what this PMU counts, and names the rest" {
	use_scenario summary
	recall_success summary
	# A cycle is an instruction and a nanosecond here, and starting the program adds a few million.
	assert_between "$(counted summary "SELECT value FROM t WHERE name = 'instructions'")" 1e8 1.1e8
	assert_near "$(counted summary "SELECT value FROM t WHERE name = 'instructions_per_cycle'")" 1 0.001
	assert_near "$(counted summary "SELECT value FROM t WHERE name = 'ghz'")" 1 0.02
	assert_contains "$(counted summary "SELECT name FROM t WHERE kind = 'unavailable'")" cache-misses
	recall topdown
	assert_equal "$status" 2
	assert_contains "$output" "has no slot events"
}

guest_views() {
	printf '%s\n' '' -l '-l -g -w -a' -d --modules --info '-l -f -D smart' --by=app,image,symbol \
		--by=file,line --by=pid,thread,cpu,core --by=cgroup,mode,module,time '-l --format=csv' \
		'--modules --format=json' '--info --format=json' '-l --ratio cpu-clock/CPU_CYCLES'
}

# guest_every_view DATABASE
guest_every_view() {
	guest_views | while read -r view; do
		echo "== $view"
		# shellcheck disable=SC2086
		opreport --db "$1" $view 2>&1 || echo "== failed"
	done
}

# One long write would run rounds of almost exactly the period. These take about 0.74 of it.
scenario_module() {
	insmod /opt/test-modules/hot-spots.ko
	yes 7000 | head -n 20000 >rounds
	capture module operf --db module.db --image-path /opt/test-modules \
		-e CPU_CYCLES:100003,cpu-clock:5000011 \
		sh -c 'dd if=rounds of=/proc/hot_spots bs=5; proportions 2000000'
	guest_every_view module.db >views
}

@test "cycles give a module's 3:1:1" {
	use_scenario module
	recall_success module
	local among="event = 'CPU_CYCLES' AND module = 'hot_spots' AND mode = 'kernel'" symbol
	assert_samples 13000 "$among"
	# A round is shorter than the period and each interrupt shifts the phase, so the samples are
	# partly independent. Were they wholly so, these bounds would be four standard deviations.
	for symbol in hot_one hot_cold; do
		assert_ratio "$among AND symbol = 'hot_three'" "$among AND symbol = '$symbol'" 2.75 3.27
	done
}

@test "a database from arm64 reports the same on this machine, in every view" {
	use_scenario module
	assert_contains "$(<views)" hot_three spin_three hot-spots.c aarch64
	assert_lacks "$(<views)" "== failed"
	guest_every_view module.db | sed "s|$PWD/|/tmp/module/|" | diff views -
}

scenario_encodings() {
	for cpu in arm_ac53 arm_ac57 arm_n1 arm_n2; do
		capture "$cpu" env LIBPFM_FORCE_PMU="$cpu" ophelp --encode "$(guest_arm_names)"
	done
	capture type ophelp -r
	capture list ophelp
}

@test "the common names have Arm's architectural codes" {
	use_scenario encodings
	for cpu in arm_ac53 arm_ac57 arm_n1 arm_n2; do
		assert_arm_codes "$cpu"
	done
}

@test "ophelp knows the core, and marks what its PMU lacks" {
	use_scenario encodings
	recall_success type
	assert_contains "$output" "Cortex A57"
	recall_success list
	assert_lacks "$(grep -A3 '^cycles:' <<<"$output")" "Cannot be opened"
	assert_contains "$(grep -A3 '^ref-cycles:' <<<"$output")" "this CPU or kernel lacks it"
}

scenario_unsupported() {
	capture missing operf --db missing.db -e cache-misses true
	capture precise operf --db precise.db -e cycles:100003:upp counted_loop 1000000
}

@test "an event that the PMU lacks is refused, and nothing stands in" {
	use_scenario unsupported
	recall missing
	assert_equal "$status" 2
	assert_contains "$output" "does not support cache-misses"
}

@test "a precision that the PMU lacks is lowered, with a note" {
	use_scenario unsupported
	recall_success precise
	assert_contains "$output" "cycles has precision 0 here, not 2"
	assert_equal "$(sql 'SELECT precision FROM events')" 0
}

scenario_unprivileged() {
	set_kernel perf_event_paranoid 2
	capture tester as_tester operf --db tester.db -e CPU_CYCLES:100003 \
		/work/bin/proportions 40000000
}

@test "an ordinary user gets cycles in user mode, and is told so" {
	use_scenario unprivileged
	recall_success tester
	assert_contains "$output" "only user mode is counted"
	assert_equal "$(sql 'SELECT event, kernel FROM events')" 'CPU_CYCLES|0'
	assert_three_to_one
}

# The limit can be set only while the kernel may also lower it by itself.
guest_limit_rate() {
	set_kernel perf_cpu_time_max_percent 99
	set_kernel perf_event_max_sample_rate "$1"
	set_kernel perf_cpu_time_max_percent 0
}

scenario_throttling() {
	guest_limit_rate 500
	capture clamped operf --db clamped.db -F 4000 -e cycles:u counted_loop 100000000
	capture fast operf --db fast.db -e cycles:10007:u counted_loop 100000000
	guest_limit_rate 100000
}

@test "a frequency above the kernel's limit is lowered, with a note" {
	use_scenario throttling
	recall_success clamped
	assert_contains "$output" "sampling at 500 Hz, not 4000"
	assert_equal "$(sql 'SELECT frequency FROM events')" 500
}

@test "throttling is stored and reported" {
	use_scenario throttling
	recall_success fast
	assert_near "$(sql "SELECT total(nanoseconds) FROM losses WHERE cause = 'throttled'")" 2e8 2e7
	assert_contains "$(report 2>&1)" "warning: the kernel throttled sampling"
	assert_matches "$(report --info)" '; [4-6][0-9][0-9] for each second that it ran'
}
