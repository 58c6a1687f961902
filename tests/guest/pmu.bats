#!/usr/bin/env bats
# What any PMU must do. It is an emulated one, on which a cycle is one instruction and one
# nanosecond; with OWN_PMU=1, as in the cli suite, it is the build machine's own. So scenarios watch
# only the commands that they start, and keep to what busybox's shell has.
#
# Through the link model_pmu_suite.bats it is the model PMU, where perf is an oracle as well.
# PMU_MODEL and PMU_GUEST choose another model or kernel.
# shellcheck source-path=SCRIPTDIR disable=SC2119,SC2154

source "$BATS_TEST_DIRNAME/arm64.bash"

ON_MODEL=0
if [[ $BATS_TEST_FILENAME == */model_pmu_suite.bats ]]; then
	ON_MODEL=1
	source "$BATS_TEST_DIRNAME/model_pmu.bash"
	guest_prepare() {
		guest_load_model
		guest_quicken_perf
		# QEMU's CPUs share one instruction count, so only one of them may be busy.
		taskset -p 1 $$ >/dev/null
	}
fi

EMULATED=$((!${OWN_PMU:-0}))
# It lengthens the runs that must span many timer ticks.
((EMULATED)) || SCALE=10

# Asks the kernel, so that a fault in the programs cannot turn these tests into skips.
obstacle() {
	local pmus=/sys/bus/event_source/devices
	if [[ ! -e $pmus/cpu ]] && ! compgen -G "$pmus/*/cpus" >/dev/null; then
		echo "this machine has no PMU"
	elif ((EUID != 0 && $(</proc/sys/kernel/perf_event_paranoid) > 1)); then
		echo "kernel.perf_event_paranoid is above 1, and this is not root"
	fi
}

# As in a guest.
capture() {
	local status=0
	timeout 120 "${@:2}" >"$1.out" 2>&1 || status=$?
	echo "$status" >"$1.status"
}

run_here() {
	local name
	build_workload "$WORKLOADS/proportions.c"
	build_workload "$WORKLOADS/counted_loop.c"
	for name in $(compgen -A function scenario_); do
		mkdir "$RESULTS/${name#scenario_}"
		(
			cd "$RESULTS/${name#scenario_}" || exit
			PATH=$RESULTS/bin:$PATH "$name" >scenario.out 2>&1
			echo $? >scenario.status
		)
	done
}

setup_file() {
	if ((ON_MODEL)); then
		build_workload "$WORKLOADS/proportions.c"
		build_workload "$WORKLOADS/counted_loop.c"
		run_on_model "${PMU_GUEST:-x86_64-6.12}" "${PMU_MODEL:-skylake}" --icount 0
	elif ((EMULATED)); then
		run_on_arm64
	elif [[ -z $(obstacle) ]]; then
		run_here
	fi
}

setup() {
	((!ON_MODEL)) || command -v perf >/dev/null || skip "perf is not installed"
	((EMULATED)) || [[ -z $(obstacle) ]] || cannot_run_here "$(obstacle)"
}

# guest_list COUNT FORMAT: so many events, each with its number put in the format
guest_list() {
	local i
	for i in $(seq 10 $((9 + $1))); do
		# shellcheck disable=SC2059
		printf "$2," "$i"
	done
}

# guest_oracle stat|record NAME ARGUMENT...: perf's view of the same work, on the model only
guest_oracle() {
	[ -d /sys/module/model_pmu ] || return 0
	local command="$1"
	shift
	"guest_perf_$command" "$@"
}

# assert_close VALUE PERFS_VALUE FRACTION
assert_close() {
	assert_near "$1" "$2" "$2 * $3"
}

# assert_samples_as_perf NAME SYMBOL...: each has as many samples in $DB as in perf's recording
assert_samples_as_perf() {
	local symbol
	for symbol in "${@:2}"; do
		assert_close "$(count_where "symbol = '$symbol'")" \
			"$(perf_script "$1" -F ip,sym | grep -cw "$symbol")" 0.03
	done
}

scenario_cycles() {
	capture cycles operf --db cycles.db -e CPU_CYCLES:100003 proportions 40000000
	guest_oracle record perf -e cycles -c 100003 proportions 40000000
}

@test "cycles give a 3:1 workload as 3.0" {
	use_scenario cycles
	recall_success cycles
	assert_lacks "$output" "stands in"
	assert_samples 3000 "event = 'CPU_CYCLES' AND image = 'proportions'"
	assert_three_to_one
	assert_contains "$(report)" "Counted CPU_CYCLES events" "count 100003"
	assert_lacks "$(report)" multiplexed
	((!ON_MODEL)) || assert_samples_as_perf perf spin_three spin_one
}

scenario_modes() {
	capture modes operf --db modes.db \
		-e CPU_CYCLES:200003:0:0:1,CPU_CYCLES:200003:0:1:0,CPU_CYCLES:200003:0:1:1 \
		sh -c 'proportions 10000000; dd if=/dev/urandom of=/dev/null bs=1M count=30'
}

# An interrupt can arrive just after the CPU has changed mode, so a few samples stray.
@test "the kernel and user flags exclude what they say" {
	use_scenario modes
	recall_success modes
	assert_equal "$(sql 'SELECT kernel, user FROM events')" $'0|1\n1|0\n1|1'
	assert_samples 300 "event_id = 1 AND mode = 'user'"
	assert_samples 100 "event_id = 2 AND mode = 'kernel'"
	assert_between "$(percent_where "mode = 'kernel'" 'event_id = 1')" 0 1
	assert_between "$(percent_where "mode = 'user'" 'event_id = 2')" 0 1
	assert_ratio 'event_id IN (1, 2)' 'event_id = 3' 0.95 1.05
	assert_contains "$(report)" "user mode only" "kernel mode only"
}

# The emulator looks at the instruction counter only when the cycle counter overflows.
scenario_group() {
	capture loose operf --db loose.db -e CPU_CYCLES:100003:u,INST_RETIRED:100003:u \
		proportions 40000000
	capture group operf --db group.db -e '{cycles:100003,instructions:100003}:u' \
		proportions 40000000
}

@test "cycles and instructions are sampled at once" {
	use_scenario group
	recall_success loose
	assert_three_to_one "event = 'CPU_CYCLES'"
	assert_three_to_one "event = 'INST_RETIRED'"
}

@test "a group is sampled together, with the modifier that follows it" {
	use_scenario group
	recall_success group
	assert_three_to_one "event = 'cycles'"
	assert_three_to_one "event = 'instructions'"
	assert_equal "$(sql 'SELECT DISTINCT [group], kernel FROM event')" '1|0'
}

scenario_large_group() {
	capture operf operf --db large.db -e "{$(guest_list 12 cycles:10000%d)}:u" touch ran
	capture ocount ocount -e "{$(guest_list 12 r%x)}:u" touch ran
}

@test "a group that is too large is refused before the command runs" {
	use_scenario large_group
	for command in operf ocount; do
		recall "$command"
		assert_equal "$status" 2
		assert_contains "$output" "does not fit in its group" "split the group"
	done
	[[ ! -e ran && ! -e large.db ]]
}

scenario_multiplexing() {
	capture turns operf --db turns.db -e "$(guest_list 12 cycles:5000%d:u)cpu-clock:1000003:u" \
		proportions $((40000000 * ${SCALE:-1}))
}

@test "the running share of multiplexed events is stored and shown" {
	use_scenario multiplexing
	recall_success turns
	assert_equal "$(sql "SELECT count(*) FROM events WHERE event = 'cycles'
		AND 1.0 * running_ns / enabled_ns BETWEEN 0.1 AND 0.97")" 12
	assert_equal "$(sql "SELECT running_ns = enabled_ns FROM events
		WHERE event = 'cpu-clock'")" 1
	assert_equal "$(report | grep -c 'multiplexed: counted [0-9.]*% of the time')" 12
	assert_three_to_one "event = 'cycles'" 0.3
}

# ratio_of SYMBOL A/B
ratio_of() {
	csv_query "$(report -l --format=csv --ratio "$2")" \
		"SELECT DISTINCT ratio FROM t WHERE symbol = '$1'"
}

@test "a ratio is scaled for multiplexing" {
	use_scenario multiplexing
	recall_success turns
	local ratio="SELECT total(1.0 * weight * enabled_ns / running_ns) FILTER (WHERE event_id = 1)
		/ total(weight) FILTER (WHERE event_id = 13) FROM samples JOIN events USING (event_id)"
	assert_near "$(ratio_of spin_three cycles:500010/cpu-clock)" \
		"$(sql "$ratio WHERE symbol = 'spin_three'")" 0.001
	assert_contains "$(report -l --ratio cycles:500010/cpu-clock)" "scaled for multiplexing"
	((!EMULATED)) || assert_near "$(sql "$ratio")" 1.0 0.1
}

# Events take turns at each tick, one further at a time, and this command ends within a few.
scenario_never_scheduled() {
	capture operf operf --db operf.db -e "$(guest_list 24 cycles:200%d:u)" counted_loop 100000
	capture ocount ocount -e "$(guest_list 24 '{cycles:u}%.0s')" counted_loop 1
	capture csv ocount --format=csv -f counts.csv -e "$(guest_list 24 '{cycles:u}%.0s')" \
		counted_loop 1
}

@test "opreport names an event that was never scheduled" {
	use_scenario never_scheduled
	recall_success operf
	assert_between "$(sql 'SELECT count(*) FROM events WHERE enabled_ns AND NOT running_ns')" 1 23
	assert_contains "$(report --info)" "not once scheduled"
	assert_contains "$(report 2>&1)" "never scheduled"
	run -1 report --ratio "$(sql 'SELECT requested FROM events WHERE NOT running_ns LIMIT 1')/$(
		sql 'SELECT requested FROM events WHERE running_ns LIMIT 1')"
	assert_contains "$output" "--ratio" "was never scheduled"
}

@test "ocount gives no count, and fails, for an event that was never scheduled" {
	use_scenario never_scheduled
	recall ocount
	assert_equal "$status" 2
	assert_contains "$output" "was never scheduled"
	assert_matches "$output" '^	cycles:u +not counted +0\.00$'
	assert_equal "$(counted counts "SELECT DISTINCT quote(count) FROM t
		WHERE running_percent + 0 = 0 AND measured + 0 = 0")" "''"
}

scenario_frequency() {
	capture default operf --db default.db proportions $((100000000 * ${SCALE:-1}))
}

@test "the default is cycles by frequency, with weights" {
	use_scenario frequency
	recall_success default
	assert_lacks "$output" "stands in"
	assert_equal "$(sql 'SELECT period IS NULL, frequency FROM events')" '1|997'
	assert_between "$(sql 'SELECT 1e9 * sum(count) / (SELECT running_ns FROM events)
		FROM samples')" 800 1200
	assert_between "$(sql 'SELECT count(DISTINCT weight / count) FROM samples')" 2 1e9
	assert_three_to_one 1 0.5
	assert_contains "$(report)" "count varied for 997 Hz"
	# The loops are 1.2 billion instructions. The kernel's part of the run has no known weight: it
	# grows while shared files are slow, and cannot be sampled while interrupts are off.
	((!EMULATED)) ||
		assert_near "$(sql "SELECT total(weight) / 1.2e9 FROM samples WHERE symbol GLOB 'spin_*'")" 1.0 0.01
}

scenario_short() {
	# shellcheck disable=SC2016
	capture short operf --db short.db sh -c 'for i in $(seq 150); do counted_loop 500000; done'
}

@test "the default samples the cycles of processes that are shorter than two periods" {
	use_scenario short
	recall_success short
	assert_between "$(sql 'SELECT 100 * total(weight) / (SELECT counted FROM events) FROM samples')" 80 105
}

scenario_counting() {
	capture empty ocount --format=csv -f empty.csv -e INST_RETIRED:0:0:1 counted_loop 0
	capture loop ocount --format=csv -f loop.csv -e INST_RETIRED:0:0:1,instructions:k \
		counted_loop 50000000
	guest_oracle stat perf -e instructions:uH,instructions:kH counted_loop 50000000
	capture children ocount --format=csv -f children.csv -e instructions:u \
		sh -c 'counted_loop 50000000; counted_loop 50000000 & wait'
	capture turns ocount --format=csv -f turns.csv -e "$(guest_list 12 '{instructions:u}%.0s')" \
		counted_loop $((200000000 * ${SCALE:-1}))
}

@test "ocount gives the instructions of a known loop" {
	use_scenario counting
	recall_success loop
	local startup
	startup=$(counted empty 'SELECT count FROM t')
	assert_near "$(counted loop "SELECT count - $startup FROM t WHERE user = 'true'")" 1e8 1e4
	assert_between "$(counted loop "SELECT count FROM t WHERE kernel = 'true'")" 1e4 5e7
	assert_near "$(counted children 'SELECT count FROM t')" 2.02e8 2e6
	((ON_MODEL)) || return 0
	assert_close "$(counted loop "SELECT count FROM t WHERE user = 'true'")" \
		"$(perf_count perf instructions:uH)" 0.0002
	assert_close "$(counted loop "SELECT count FROM t WHERE kernel = 'true'")" \
		"$(perf_count perf instructions:kH)" 0.3
}

@test "ocount scales multiplexed counts" {
	use_scenario counting
	recall_success turns
	assert_equal "$(counted turns "SELECT count(*) FROM t WHERE scaled = 'true'
		AND measured / ${SCALE:-1} < 3.9e8 AND count / ${SCALE:-1} BETWEEN 3.8e8 AND 4.2e8")" 12
}
