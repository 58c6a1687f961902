#!/usr/bin/env bats
# The model PMU follows the drivers' rules, as perf sees it on both kernels. Nothing here runs
# oplite. perf records in the guest, and this machine's perf reads the files.
# shellcheck source-path=SCRIPTDIR disable=SC2154

source "$BATS_TEST_DIRNAME/model_pmu.bash"

KERNELS=(x86_64 x86_64-6.12)

setup_file() {
	local kernel source
	for kernel in "${KERNELS[@]}"; do
		RESULTS=$BATS_FILE_TMPDIR/$kernel
		for source in "$WORKLOADS"/{proportions,counted_loop}.c "$GUEST"/model_pmu_*.c; do
			build_workload "$source"
		done
		# The hybrid model needs the second CPU. perf's generic and raw events need no tables.
		run_on_model "$kernel" skylake --smp 2 || return
	done
}

setup() {
	command -v perf >/dev/null || skip "perf is not installed"
}

# on_each_kernel SCENARIO CHECK: calls the function in each kernel's results.
on_each_kernel() {
	local kernel
	for kernel in "${KERNELS[@]}"; do
		echo "on $kernel:"
		RESULTS=$BATS_FILE_TMPDIR/$kernel
		use_scenario "$1"
		"$2"
	done
}

guest_prepare() {
	# QEMU's CPUs share one instruction count, so only one of them may be busy.
	taskset -p 1 $$ >/dev/null
	guest_quicken_perf
}

# guest_opens NAME EVENT...
guest_opens() {
	echo "$1 $(model_pmu_open "${@:2}")" >>opens
}

# guest_copy_sysfs: the text of the model's PMUs, as lines of PMU/FILE:TEXT
guest_copy_sysfs() {
	(
		cd /sys/bus/event_source/devices || exit
		shopt -s nullglob
		grep '' {cpu,ibs,apple,package}*/{type,cpu*,{format,events,caps}/*}
	) >sysfs
}

guest_type_of() {
	cat "/sys/bus/event_source/devices/$1/type"
}

# assert_opens NAME=RESULT...
assert_opens() {
	local pair
	for pair; do
		assert_equal "$(grep "^${pair%=*} " opens)" "${pair/=/ }"
	done
}

assert_sysfs() {
	local line
	for line; do
		grep -qxF "$line" sysfs || fail "expected $line in:" "$(<sysfs)" || return
	done
}

# assert_rate NAME EVENT OTHER_EVENT RATIO: to within 0.1%
assert_rate() {
	assert_near "$(calculate "$(perf_count "$1" "$2") / $(perf_count "$1" "$3") / $4")" 1 0.001
}

calculate() {
	awk "BEGIN { printf \"%.6f\", $1 }"
}

# running_percent NAME EVENT: one line for each such event
running_percent() {
	awk -F ';' -v event="$2" '$3 == event { print $5 }' "$1.stat"
}

# count_samples NAME REGEX: among lines of event, mode (K, U or G), address and symbol
count_samples() {
	perf_script "$1" -G -F event,misc,ip,sym | grep -Ec -- "$2" || true
}

# assert_three_to_one NAME EVENT
assert_three_to_one() {
	assert_between "$(count_samples "$1" " $2: .* spin_one")" 40 1e9
	assert_near "$(perf_three_to_one "$1" "$2")" 3 0.3
}

# skid_of NAME: sets the percentages of user samples that are marked exact, whose IP is in another
# function than the head of their chain, whose user registers have that IP, and whose user SP
# belongs to that IP's depth in model_pmu_small_calls.
skid_of() {
	read -r exact apart same_ip own_sp < <(
		perf_script "$1" -D -F ip | awk -v symbols="$(nm -n "$RESULTS/bin/model_pmu_small_calls")" \
			-f "$GUEST/model_pmu_skid.awk"
	)
	echo "$1: exact $exact, apart $apart, same IP $same_ip, own SP $own_sp"
}

scenario_counts() {
	guest_load_model skylake
	# Even the idle CPU's housekeeping would add to this one's counts.
	echo 0 >/sys/devices/system/cpu/cpu1/online
	guest_copy_sysfs
	cp /sys/module/model_pmu/parameters/exact .
	guest_perf_stat empty -e instructions:u counted_loop 0
	guest_perf_stat loop -e instructions:u,cycles,ref-cycles,r13c,cache-misses,task-clock \
		counted_loop 20000000
	guest_perf_stat modes -e cycles:u,cycles:k,cycles dd if=/dev/urandom of=/dev/null bs=64k count=20
	guest_perf_stat turns -e r1,r1,r1,r1,r1,r1,r1,r1,task-clock counted_loop 20000000
	guest_opens four type=4,config={1..4}
	guest_opens five type=4,config={1..5}
	guest_opens seven type=4,config={1..4} config={0,1,9}
	guest_opens absent type=3,config=0x10100
	guest_opens absurd type=3,config=0x101
}

check_rates() {
	assert_equal "$(<exact)" Y
	assert_near "$(($(perf_count loop instructions:u) - $(perf_count empty instructions:u)))" 4e7 4e3
	assert_near "$(calculate "$(perf_count loop cycles) / $(perf_count loop task-clock)")" 2.5e5 1250
	assert_rate loop ref-cycles cycles 0.75
	assert_rate loop r13c cycles 0.025
	assert_rate loop cache-misses cycles 0.05
}

@test "a known loop is counted, and each kind of event has its rate" {
	on_each_kernel counts check_rates
}

check_counted_modes() {
	local user system
	user=$(perf_count modes cycles:u) system=$(perf_count modes cycles:k)
	assert_near "$((user + system))" "$(perf_count modes cycles)" 1000
	assert_between "$user" 1e5 1e6
	assert_between "$system" 1e7 1e9
}

@test "user and kernel counts add up to the whole" {
	on_each_kernel counts check_counted_modes
}

check_scheduling() {
	assert_opens four=ok five=EINVAL seven=ok absent=ENOENT absurd=EINVAL
	assert_near "$(awk -F ';' '{ ns[$3] += $4 } END { print ns["r1"] / ns["task-clock"] }' \
		turns.stat)" 4 0.02
	assert_between "$(running_percent turns r1 | sort -n | head -n 1)" 30 50
	assert_sysfs cpu/type:4 cpu/caps/pmu_name:skylake cpu/caps/max_precise:3 \
		cpu/events/ref-cycles:event=0x00,umask=0x03 cpu/format/cmask:config:24-31
}

@test "Skylake has four general and three fixed counters, and events take turns" {
	on_each_kernel counts check_scheduling
}

scenario_sampling() {
	guest_load_model skylake
	guest_perf_record flat -e cycles/period=100003/u,cache-misses/period=5003/u \
		-e cycles/freq=1250/ proportions 5000000
	guest_perf_record modes -c 20011 -e cycles:u,cycles:k,cycles \
		sh -c 'counted_loop 5000000; dd if=/dev/urandom of=/dev/null bs=64k count=20'
	set_kernel perf_event_max_sample_rate 2500
	guest_perf_record throttled -c 20011 -e cycles counted_loop 5000000
	set_kernel perf_event_max_sample_rate 100000
}

check_sampling() {
	assert_three_to_one flat cycles/period=100003/u
	assert_three_to_one flat cache-misses/period=5003/u
	# The workload is 60 million instructions.
	assert_near "$(count_samples flat period=100003)" 600 10
	# The period settles at the cycles in 1/1250 s, less those that sampling itself takes. This is
	# the median, as the kernel shortens a few periods after each preemption.
	assert_between "$(perf_script flat -F event,period | awk '/freq/ { print $1 }' | tail -n 101 |
		sort -n | sed -n 51p)" 1.7e5 2e5
	# The loop lasts ten ticks, and each allows ten samples. Its start-up is left out: that sleeps
	# on shared files, and event_sched_in gives a task a new allowance whenever it wakes.
	assert_between "$(perf_script throttled -D -F ip,sym | sed -n '/ main$/,$p' |
		grep -c PERF_RECORD_UNTHROTTLE)" 8 13
	assert_between "$(count_samples throttled 'U +cycles: .* main$')" 80 130
}

@test "events sample by period and by frequency, and are throttled" {
	on_each_kernel sampling check_sampling
}

check_sampled_modes() {
	local user system
	user=$(count_samples modes 'U +cycles:u:') system=$(count_samples modes 'K +cycles:k:')
	assert_equal "$(count_samples modes 'K +cycles:u:|U +cycles:k:')" 0
	assert_between "$user" 500 600
	assert_between "$system" 500 1e4
	assert_near "$(calculate "($user + $system) / $(count_samples modes ' cycles: ')")" 1 0.05
}

@test "user and kernel samples add up to the whole" {
	on_each_kernel sampling check_sampled_modes
}

# guest_record_skid NAME EVENT [OPTION]...
guest_record_skid() {
	guest_perf_record "$1" -c 100003 -g --user-regs=ip,sp -e "${@:2}" model_pmu_small_calls 150000
}

scenario_skylake() {
	guest_load_model skylake skid=100
	# Only the leader has PEBS. Its samples carry the counts of the whole group.
	local terms=period=10007/upp
	guest_perf_record pebs \
		-e "{cpu/config=0x81d0,$terms,cpu/config=0x412e,$terms,cpu/config=0x3f24,$terms}:S" \
		counted_loop 2000000
	guest_record_skid skid cycles:upp
	guest_record_skid inexact cycles:up
	guest_record_skid imprecise cycles:u
	guest_opens counting precise=1,period=0
	guest_opens flags type=4,config=0x1000124,precise=1
	guest_opens two_at_2 precise=2 precise=2
	guest_opens two_at_3 precise=3 precise=3
	guest_opens instructions_at_3 precise=3 config=1,precise=3
}

check_skylake() {
	assert_opens counting=EINVAL flags=EINVAL two_at_2=ok two_at_3=EINVAL instructions_at_3=ok
	# Each event overflows: the leader 102 times, and the others 20 times each.
	assert_near "$(perf_script pebs -D | grep -c PERF_RECORD_SAMPLE)" 102 2
	assert_near "$(perf_script pebs -F event,period | awk '/0x412e/ { sum += $1 }
		END { print sum }')" 2.05e5 5e3
}

@test "Skylake counts events that lack PEBS and gives no records; cycles:ppp has one counter" {
	on_each_kernel skylake check_skylake
}

check_fixed_skid() {
	skid_of skid
	assert_equal "$exact $same_ip" "100 100"
	assert_between "$apart" 50 95
	assert_between "$own_sp" 50 90
	skid_of inexact
	assert_equal "$exact" 0
	assert_between "$apart" 50 95
	skid_of imprecise
	assert_equal "$exact $apart $same_ip $own_sp" "0 0 100 100"
}

@test "Skylake's precise IP comes with the interrupt's chain and SP" {
	on_each_kernel skylake check_fixed_skid
}

scenario_spr() {
	guest_load_model spr skid=100
	guest_copy_sysfs
	guest_perf_record pebs -c 5003 -e cache-misses:uppp,instructions/period=100003/uppp \
		proportions 5000000
	guest_record_skid skid cycles:upp
	guest_perf_stat rates -e cycles,r13c counted_loop 1000000
	guest_opens two_at_2 precise=2 config=3,precise=2
	guest_opens two_at_3 precise=3 config=3,precise=3
	guest_opens instructions_at_3 precise=3 config=1,precise=3
	guest_opens short precise=3,period=127
	guest_opens eight type=4,config=0xc5,{1..8}
	guest_opens nine type=4,config=0xc5,{1..9}
	guest_opens five_low type=4,config=0x3f24,{1..5}
}

check_spr() {
	assert_opens two_at_2=ok two_at_3=EINVAL instructions_at_3=ok short=EINVAL eight=ok \
		nine=EINVAL five_low=EINVAL
	assert_sysfs cpu/caps/pmu_name:sapphire_rapids
	assert_three_to_one pebs cache-misses:uppp
	assert_three_to_one pebs instructions/period=100003/uppp
	assert_rate rates r13c cycles 0.75
	skid_of skid
	assert_equal "$exact $same_ip $own_sp" "100 100 100"
	assert_between "$apart" 50 95
}

@test "Sapphire Rapids has PEBS for all events, one counter for :ppp, and the record's registers" {
	on_each_kernel spr check_spr
}

# The idle task counts nothing, so a recording of CPU 0 holds little but the workload.
scenario_zen() {
	guest_load_model zen skid=100 mode_skid=20
	guest_copy_sysfs
	guest_record_skid skid cycles:pp -C 0
	guest_record_mode_skid
	local ibs
	ibs=$(guest_type_of ibs_op)
	guest_opens cycles cpu=0,precise=2
	guest_opens raw_cycles cpu=0,type=4,config=0x76,precise=1
	guest_opens uops cpu=0,type=4,config=0xc1,precise=2
	guest_opens task precise=2
	guest_opens level_3 cpu=0,precise=3
	guest_opens other cpu=0,config=1,precise=1
	guest_opens user cpu=0,precise=2,exclude_kernel=1
	guest_opens host cpu=0,precise=2,exclude_guest=1
	guest_opens leads cpu=0,precise=2 cpu=0,config=1
	guest_opens follows cpu=0,config=1 cpu=0,precise=2
	guest_opens two cpu=0,precise=2 "cpu=0,type=$ibs"
	guest_opens counting "cpu=0,type=$ibs,period=0"
	guest_opens six config=1,{1..6}
	guest_opens seven config=1,{1..7}
}

guest_record_mode_skid() {
	guest_perf_record modes -c 20011 -e cycles:uH,cycles:kH \
		sh -c 'counted_loop 5000000; dd if=/dev/urandom of=/dev/null bs=64k count=20'
}

check_zen() {
	assert_opens cycles=ok raw_cycles=ok uops=ok level_3=EOPNOTSUPP other=ENOENT user=EINVAL \
		host=EINVAL leads=EINVAL follows=EINVAL two=EINVAL counting=EINVAL six=ok seven=EINVAL
	if [[ $kernel == x86_64 ]]; then assert_opens task=EINVAL; else assert_opens task=ok; fi
	assert_sysfs cpu/caps/max_precise:0 cpu/format/event:config:0-7,32-35 \
		ibs_op/format/cnt_ctl:config:19
	skid_of skid
	assert_equal "$exact $same_ip" "100 100"
	assert_between "$apart" 50 95
	assert_between "$own_sp" 50 90
}

@test "Zen forwards precise cycles and uops to IBS, which has one slot and no filters" {
	on_each_kernel zen check_zen
}

scenario_apple() {
	guest_load_model apple mode_skid=20
	guest_copy_sysfs
	guest_record_mode_skid
	guest_opens plain config=0
	guest_opens host exclude_guest=1
	guest_opens precise exclude_guest=1,precise=3
	guest_opens misses exclude_guest=1,config=3
	guest_opens cache exclude_guest=1,type=3
	guest_opens two exclude_guest=1,config=1,{1..2}
	guest_opens three exclude_guest=1,config=1,{1..3}
}

check_apple() {
	assert_opens plain=EOPNOTSUPP host=ok precise=ok misses=ENOENT cache=ENOENT two=ok three=EINVAL
	assert_sysfs apple_firestorm_pmu/cpus:0-1 apple_firestorm_pmu/events/cycles:event=0x0002
	assert_lacks "$(<sysfs)" type:4
}

@test "Apple needs exclude_guest, and has two generic events" {
	on_each_kernel apple check_apple
}

check_mode_skid() {
	assert_near "$(calculate "$(count_samples modes 'K +cycles:uH: +ffff') / \
		$(count_samples modes cycles:uH:)")" 0.05 0.01
	assert_near "$(calculate "$(count_samples modes 'U +cycles:kH:') / \
		$(count_samples modes cycles:kH:)")" 0.05 0.01
}

@test "on Zen and Apple some samples are in the excluded mode" {
	on_each_kernel zen check_mode_skid
	on_each_kernel apple check_mode_skid
}

scenario_hybrid() {
	guest_load_model hybrid
	guest_copy_sysfs
	local atom cpu
	atom=$(guest_type_of cpu_atom)
	for cpu in 0 1; do
		taskset -p $((1 << cpu)) "$BASHPID"
		guest_perf_stat "cpu$cpu" -e cpu_core/instructions/u,cpu_atom/instructions/u \
			-e cpu_core/r2c2/u,cpu_atom/r2c2/u counted_loop 5000000
	done
	guest_perf_record atom -c 100003 -e cpu_atom/cpu-cycles/upp proportions 5000000
	guest_opens core_misses type=3,config=$((4 << 32 | 0x10000))
	guest_opens atom_misses type=3,config=$((atom << 32 | 0x10000))
	guest_opens atom_loads type=3,config=$((atom << 32))
	guest_opens raw_on_atom cpu=1,type=4,config=0x3c
	guest_opens mixed type=4,config=0x3c "type=$atom,config=0x3c"
}

check_hybrid() {
	assert_opens core_misses=ok atom_misses=ENOENT atom_loads=ok raw_on_atom=ENOENT mixed=EINVAL
	assert_sysfs cpu_core/type:4 cpu_core/cpus:0 cpu_atom/cpus:1 \
		cpu_atom/caps/pmu_name:alderlake_hybrid
	assert_near "$(perf_count cpu0 cpu_core/instructions/u)" 1.01e7 1e5
	assert_near "$(perf_count cpu0 cpu_core/r2c2/u)" 1.01e7 1e5
	assert_equal "$(perf_count cpu0 cpu_atom/instructions/u)" "<not counted>"
	assert_equal "$(perf_count cpu1 cpu_core/instructions/u)" "<not counted>"
	assert_near "$(perf_count cpu1 cpu_atom/instructions/u)" 1.01e7 1e5
	assert_between "$(perf_count cpu1 cpu_atom/r2c2/u)" 1 20
	assert_three_to_one atom cpu_atom/cpu-cycles/upp
}

@test "each kind of core of a hybrid CPU has its own PMU and events" {
	on_each_kernel hybrid check_hybrid
}

scenario_watchdog() {
	guest_load_model zen watchdog=1
	cp /proc/sys/kernel/nmi_watchdog .
	guest_opens full config=1,{1..6}
	guest_perf_stat full -e '{r1,r2,r3,r4,r5,r6}' counted_loop 5000000
	guest_perf_stat smaller -e '{r1,r2,r3,r4,r5}' counted_loop 5000000
}

check_watchdog() {
	assert_equal "$(<nmi_watchdog)" 1
	assert_opens full=ok
	assert_equal "$(perf_count full r1)" "<not counted>"
	assert_equal "$(running_percent smaller r1)" 100.00
}

@test "beside the watchdog a full group opens and never runs" {
	on_each_kernel watchdog check_watchdog
}

scenario_vmm() {
	guest_load_model skylake vmm=counted_loop
	guest_perf_record guest -c 100003 -e cycles:GH,cycles:ppGH,cycles:H counted_loop 5000000
}

check_vmm() {
	# The low bits of misc are 4 for PERF_RECORD_MISC_GUEST_KERNEL.
	assert_near "$(perf_script guest -D | grep -c 'PERF_RECORD_SAMPLE(IP, 0x4)')" 101 3
	assert_between "$(perf_script guest -D | grep -c PERF_RECORD_SAMPLE)" 101 140
}

@test "a guest is sampled only by events that are not precise and do not exclude it" {
	on_each_kernel vmm check_vmm
}

scenario_uncore() {
	guest_load_model skylake
	guest_copy_sysfs
	guest_perf_stat rates -a -e package/energy-pkg/,package/reads/ \
		-e package/event=0x1a5,channels=3,name=three/ sleep 1
	local energy
	energy=type=$(guest_type_of package),config=2
	guest_opens counting "$energy,cpu=1,period=0"
	guest_opens task "$energy,period=0"
	guest_opens sampling "$energy,cpu=0"
	guest_opens user "$energy,cpu=0,period=0,exclude_kernel=1"
	guest_opens unsplit "${energy%2}0x1a5,cpu=0,period=0"
}

# per_second EVENT
per_second() {
	awk -F ';' -v event="$1" '$3 == event { print 1e9 * $1 / $4 }' rates.stat
}

check_uncore() {
	assert_opens counting=ok task=EINVAL sampling=EINVAL user=EINVAL unsplit=EINVAL
	assert_sysfs package/cpumask:0 package/events/energy-pkg.unit:Joules
	assert_near "$(per_second package/energy-pkg/)" 10 0.02
	assert_near "$(per_second package/reads/)" 4e6 4e3
	assert_near "$(per_second three)" 3e6 3e3
}

@test "the package PMU counts energy and reads, on one CPU, and does nothing else" {
	on_each_kernel uncore check_uncore
}

scenario_broken() {
	local fault
	guest_load_model skylake broken=count
	guest_perf_stat count -e instructions:u counted_loop 20000000
	for fault in silent biased precise; do
		guest_load_model skylake "broken=$fault"
		guest_perf_record "$fault" -c 100003 -e cycles:u,cycles:upp proportions 2000000
	done
}

check_broken() {
	assert_near "$(perf_count count instructions:u)" 5e6 1e5
	assert_equal "$(count_samples silent cycles)" 0
	assert_equal "$(count_samples precise cycles:upp:)" 0
	assert_near "$(count_samples precise cycles:u:)" 240 5
	assert_near "$(count_samples biased cycles:u:)" 240 5
	assert_between "$(count_samples biased 'cycles:u: .* spin_three')" 0 60
}

@test "each deliberate fault has its effect" {
	on_each_kernel broken check_broken
}

# Scenarios run in the order of their names, and this one reads the log of them all.
scenario_zz_unloading() {
	guest_load_model skylake
	sleep infinity &
	guest_perf_stat attached -e cycles -p $! true
	capture held rmmod model_pmu
	kill $!
	wait $! || true
	guest_unload_model
	capture unknown insmod /opt/test-modules/model_pmu.ko model=pentium
	guest_opens unloaded config=0
	dmesg >kernel.log
}

check_unloading() {
	if [[ $kernel == x86_64 ]]; then
		assert_contains "$(<held.out)" "in use"
	else
		assert_equal "$(<held.status)" 0
	fi
	assert_contains "$(<unknown.out)" "Invalid parameters"
	assert_opens unloaded=ENOENT
	assert_lacks "$(<kernel.log)" "Call Trace"
}

@test "the module unloads when no task points to it, and the kernel warns of nothing" {
	on_each_kernel zz_unloading check_unloading
}
