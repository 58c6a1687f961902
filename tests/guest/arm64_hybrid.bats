#!/usr/bin/env bats
# Two kinds of core, made up by listing the one real PMU twice in sysfs.
# shellcheck source-path=SCRIPTDIR disable=SC2154

source "$BATS_TEST_DIRNAME/arm64.bash"

setup_file() {
	run_on_arm64 --smp 2
}

scenario_hybrid() {
	local pmus=/sys/bus/event_source/devices
	local work='taskset 1 counted_loop 150000000; taskset 2 counted_loop 50000000'
	mkdir -p /tmp/pmus/armv8_big /tmp/pmus/armv8_little
	cat $pmus/armv8*/type >/tmp/pmus/armv8_big/type
	cat $pmus/armv8*/type >/tmp/pmus/armv8_little/type
	echo 0 >/tmp/pmus/armv8_big/cpus
	echo 1 >/tmp/pmus/armv8_little/cpus
	mount --bind /tmp/pmus $pmus
	# The emulated CPUs share one clock, so each also counts what the other runs meanwhile. That
	# would be up to a tenth more if the recorder were not stopped. The pause, which takes no host
	# time, lets it finish its system calls.
	local alone="kill -STOP \$PPID; sleep 1; $work; kill -CONT \$PPID"
	capture generic operf --db generic.db -e cycles:100003:u sh -c "$alone"
	capture common operf --db common.db -e CPU_CYCLES:100003:u sh -c "$alone"
	capture cpus ocount -s -c --format=csv -f cpus.csv -e instructions:u,INST_RETIRED:u sh -c "$work"
	capture task ocount --format=csv -f task.csv -e instructions:u,INST_RETIRED:u,page-faults \
		counted_loop 50000000
	capture default ocount counted_loop 1000
}

setup() {
	use_scenario hybrid
}

@test "each kind of core is sampled, and --by=core keeps them apart" {
	local name
	for name in generic common; do
		recall_success "$name"
		assert_near "$(count_where "cpu = 0 AND image = 'counted_loop'")" 3000 300
		assert_near "$(count_where "cpu = 1 AND image = 'counted_loop'")" 1000 300
		assert_equal "$(csv_query "$(report --by=core --format=csv)" 'SELECT core, samples FROM t')" \
			"armv8_big|$(count_where 'cpu = 0')"$'\n'"armv8_little|$(count_where 'cpu = 1')"
		assert_lacks "$(report)" multiplexed
	done
}

@test "--info has a total for each kind of core" {
	recall_success generic
	assert_contains "$(report --info | tr -d ,)" " $(count_where 'cpu = 0') on armv8_big" \
		" $(count_where 'cpu = 1') on armv8_little"
}

@test "ocount counts on each CPU with its own PMU" {
	recall_success cpus
	assert_equal "$(counted cpus 'SELECT cpu, round(count / 1e8) FROM t')" \
		$'0|3.0\n1|1.0\n0|3.0\n1|1.0'
}

# Here both are the real PMU, which counts on either CPU, so the sum is twice the loop.
@test "ocount adds up a task's counts from every kind of core" {
	recall_success task
	assert_equal "$(counted task "SELECT event, round(count / 1e7) FROM t")" \
		$'INST_RETIRED:u|20.0\ninstructions:u|20.0\npage-faults|0.0'
	recall_success default
}
