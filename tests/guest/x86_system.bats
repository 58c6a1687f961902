#!/usr/bin/env bats
# Recording whole CPUs: cgroups, CPU lists, hotplug, pid reuse, rates and tracepoints.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"

guest_prepare() {
	rm /boot/vmlinux-*
	insmod /opt/test-modules/hot-spots.ko
	copy_kallsyms
	mkdir -p /sys/fs/cgroup/red/inner /sys/fs/cgroup/blue
}

# guest_run_in CGROUP CPU COMMAND...
guest_run_in() (
	echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
	taskset -pc "$2" "$BASHPID" >/dev/null
	"${@:3}"
)

# User code in red/inner on CPU 0, and kernel code in blue on CPU 1, for half a second or more.
guest_run_both() {
	guest_run_in red/inner 0 proportions 150000000 &
	guest_run_in blue 1 spin hot_spots 100000000
	wait $!
}

# guest_record_both NAME OPTION...
guest_record_both() {
	start_recording "$1" operf --db "$1.db" "${@:2}"
	guest_run_both
	stop_recording
}

scenario_selection() {
	capture no_controller operf --cgroup red true
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	guest_record_both all -s
	guest_record_both cgroup --cgroup red
	guest_record_both cpu -s --cpu-list 1
	capture no_cgroup operf --cgroup green true
	capture command operf -s --db command.db sh -c 'echo 100000000 >/proc/hot_spots_worker'
}

# Packets that CPU 0 sends are received in an interrupt on CPU 1, which has nothing else to do.
scenario_interrupts() {
	echo 2 >/sys/class/net/lo/queues/rx-0/rps_cpus
	capture net taskset -c 0 operf -s -F 4001 --db net.db packet_filter steered 20000
	echo 0 >/sys/class/net/lo/queues/rx-0/rps_cpus
}

guest_spin_on_cpu_1() (
	echo -n "$1" >/proc/self/comm
	guest_run_in blue 1 gather 100 "comm = '$1' AND module = 'hot_spots'" spin hot_spots
)

scenario_hotplug() {
	local online=/sys/devices/system/cpu/cpu1/online
	echo 0 >$online
	capture offline operf -s --cpu-list 1 --db offline.db true
	start_recording hotplug operf -s --db hotplug.db
	echo 1 >$online
	wait_until has_said 1 'came online'
	guest_spin_on_cpu_1 arrived
	echo 0 >$online
	wait_until has_said 1 'went offline'
	echo 1 >$online
	guest_spin_on_cpu_1 returned
	kill -STOP "$(recorder_pid)"
	echo 0 >$online
	echo 1 >$online
	kill -CONT "$(recorder_pid)"
	guest_spin_on_cpu_1 bounced
	stop_recording

	echo 0 >$online
	capture follow operf --db follow.db sh -c \
		"echo 1 >$online; taskset -c 1 sh -c 'echo 100000000 >/proc/hot_spots'"
}

guest_write_on_cpu_1() {
	taskset -c 1 dd if=/dev/zero of=/dev/null bs=1 count="$1" status=none
}

# The first loss is told of by a record, and the second only by the count of the reopened event.
scenario_losses() {
	local online=/sys/devices/system/cpu/cpu1/online
	start_recording losses operf -s -e syscalls:sys_enter_write:1 --ring-pages 1 --db losses.db
	kill -STOP "$(recorder_pid)"
	guest_write_on_cpu_1 3000
	kill -CONT "$(recorder_pid)"
	echo 0 >$online
	wait_until has_said 1 'went offline'
	echo 1 >$online
	wait_until has_said 1 'came online'
	kill -STOP "$(recorder_pid)"
	guest_write_on_cpu_1 3000
	kill -INT "$(recorder_pid)"
	kill -CONT "$(recorder_pid)"
	# shellcheck disable=SC2154 # start_recording sets it.
	wait "$recording_job"
}

scenario_pid_reuse() {
	local name
	cp /work/bin/proportions old
	cp /work/bin/proportions new
	start_recording reuse operf -s --db reuse.db
	for name in old new; do
		with_pid 30000 "./$name" 50000000
	done
	stop_recording
}

scenario_rates() {
	guest_record_both fast -s -F 10000
	# Four times the rate: only a CPU that skips its ticks reaches this limit.
	set_kernel perf_event_max_sample_rate 4000
	capture quiet operf -s -F 1000 --duration 2s --db quiet.db
	set_kernel perf_event_max_sample_rate 500
	capture clamped operf -F 4000 --db clamped.db proportions
	capture throttled operf -e cpu-clock:100000 --db throttled.db proportions
	set_kernel perf_event_max_sample_rate 100000
}

scenario_tracepoint() {
	cp /usr/bin/dd few
	cp /usr/bin/dd many
	capture writes operf -s -e syscalls:sys_enter_write:1 --db writes.db sh -c '
		./few if=/dev/zero of=/dev/null bs=1 count=123 status=none &
		./many if=/dev/zero of=/dev/null bs=1 count=4567 status=none
		wait'
	capture mounts grep tracefs /proc/mounts
}

# guest_in_tracefs SCRIPT: runs it in kmalloc's folder, and leaves tracefs unmounted.
guest_in_tracefs() {
	unshare -m sh -ec "mount -t tracefs none /sys/kernel/tracing
		cd /sys/kernel/tracing/events/kmem/kmalloc; $1"
}

scenario_allocations() {
	local filter='bytes_req > 8 && comm == "allocator"'
	local hist=hist:keys=call_site.sym-offset:values=bytes_req
	cp /usr/bin/cat allocator
	guest_in_tracefs "echo '$hist if $filter' >trigger"
	capture kmalloc operf -s -e kmem:kmalloc --filter "$filter" --keys call_site \
		--weight bytes_req --db kmalloc.db ./allocator /proc/sys/net/ipv4/tcp_* /proc/[0-9]*/stat
	guest_in_tracefs "cat hist; echo '!$hist' >trigger" >totals
}

# A veth pair delivers each packet in a softirq, on top of the sender, and the rules run there.
scenario_firewall() {
	modprobe -a veth nf_tables
	ip netns add far
	ip link add near type veth peer far netns far
	ip address add 192.0.2.1/24 dev near
	ip link set near up
	printf '%s\n' 'address add 192.0.2.2/24 dev far' 'link set far up' | ip -n far -batch -
	{
		echo 'table ip wall { chain input { type filter hook input priority 0; policy drop;'
		seq -f 'udp dport %g accept' 1000 1300
		echo '}; }'
	} | ip netns exec far nft -f -
	cp /usr/bin/dd sender
	start_recording firewall operf -s --db firewall.db
	# After a stall, ksoftirqd takes the packets for a while.
	gather 300 "module = 'nf_tables' AND app = 'sender'" \
		sh -c './sender if=/dev/zero bs=64 count=2000 status=none' >/dev/udp/192.0.2.2/9
	stop_recording
	ip link delete near
	ip netns delete far
	capture timers operf -s -e timer:hrtimer_expire_entry,timer:timer_expire_entry \
		-e syscalls:sys_enter_write,sched:sched_switch --db timers.db \
		sh -c 'echo; proportions 50000000; sleep 0.5'
}

scenario_namespace() {
	guest_run_in blue 1 repeat_for 1000 spin hot_spots &
	capture inside unshare --pid --fork --mount-proc operf -s --db inside.db \
		sh -c 'proportions 50000000; sleep 0.5'
	echo 1 >/sys/fs/cgroup/blue/cgroup.kill
}

setup_file() {
	build_workload "$WORKLOADS/proportions.c"
	build_workload "$GUEST/workloads/packet_filter.c"
	build_workload "$GUEST/workloads/with_pid.c"
	run_scenarios "$X86_GUEST"
}

@test "samples carry their cgroup, CPU and mode" {
	use_scenario selection
	recall_success all
	assert_samples 150 "symbol GLOB 'spin_*'"
	assert_samples 150 "module = 'hot_spots'"
	assert_no_samples "symbol GLOB 'spin_*' AND (cgroup, cpu, mode) IS NOT ('/red/inner', 0, 'user')"
	assert_no_samples "module = 'hot_spots' AND (cgroup, cpu, mode) IS NOT ('/blue', 1, 'kernel')"
	run -0 opreport --db all.db --by=cgroup,cpu,mode
	assert_matches "$output" "^$(count_where "cgroup = '/blue' AND cpu = 1 AND mode = 'kernel'") .* /blue +1 +kernel\$"
	assert_matches "$output" ' /red/inner +0 +user$'
}

@test "--cgroup records a cgroup and those below it, and no other" {
	use_scenario selection
	recall_success cgroup
	assert_samples 100 "app = 'proportions' AND symbol = 'spin_three'"
	assert_no_samples "module = 'hot_spots' OR cgroup = '/blue' OR mode = 'idle'"
}

@test "--cgroup names a cgroup that does not exist" {
	use_scenario selection
	recall no_cgroup
	((status != 0))
	assert_contains "$output" "there is no cgroup green"
}

@test "--cgroup says what to do while no controller has ever been turned on" {
	use_scenario selection
	recall no_controller
	((status != 0))
	assert_contains "$output" "cgroup red" "echo +pids >/sys/fs/cgroup/cgroup.subtree_control"
}

@test "--cpu-list records only those CPUs" {
	use_scenario selection
	recall_success cpu
	assert_samples 150 "module = 'hot_spots'"
	assert_no_samples "cpu != 1"
}

@test "--system-wide COMMAND sees other tasks, and ends with the command" {
	use_scenario selection
	recall_success command
	assert_samples 20 "symbol = 'hot_three' AND app GLOB 'kworker/*'"
}

@test "interrupt work on an idle CPU is not idle time" {
	use_scenario interrupts
	recall_success net
	assert_samples 10 "app = 'swapper' AND mode = 'kernel' AND symbol GLOB 'bpf_prog_*_steered'"
	assert_samples 10 "app = 'swapper' AND mode = 'kernel' AND symbol GLOB '*udp*'"
	assert_samples 10 "mode = 'idle'"
	assert_no_samples "mode = 'idle' AND (symbol GLOB '*udp*' OR symbol GLOB '*softirq*'
		OR symbol GLOB '*idle_cpu' OR symbol GLOB '*balance*' OR image = '[bpf]')"
}

@test "a CPU is sampled when it arrives and each time that it returns" {
	use_scenario hotplug
	recall_success hotplug
	for phase in arrived returned bounced; do
		assert_samples 100 "comm = '$phase' AND cpu = 1 AND module = 'hot_spots'"
	done
	run -0 opreport --db hotplug.db --info
	assert_contains "$output" "CPU 1 came online" "CPU 1 went offline"
}

@test "losses are exact after a CPU has been offline" {
	use_scenario losses
	recall_success losses
	assert_between "$(($(count_where "cpu = 1") + $(sql "SELECT sum(count) FROM losses WHERE cpu = 1")))" 6000 7500
}

@test "the recorder's own samples stand apart, and are in no comparison" {
	use_scenario rates
	recall_success fast
	assert_samples 1 "mode = 'recorder'"
	assert_no_samples "mode = 'recorder' AND app != 'operf'"
	run -0 opreport --db fast.db --modules
	assert_contains "$output" "The recorder, as a share of all samples" "[recorder]"
	assert_equal "$(opreport --diff --format=json fast.db fast.db | jq '.rows[0].new_samples')" \
		"$(count_where "mode != 'recorder'")"
}

@test "a command is followed onto a CPU that was offline at the start" {
	use_scenario hotplug
	recall_success follow
	assert_samples 20 "cpu = 1 AND symbol = 'hot_three'"
}

@test "--cpu-list refuses an offline CPU" {
	use_scenario hotplug
	recall offline
	((status != 0))
	assert_contains "$output" "every CPU in the list is offline"
}

@test "two processes with one pid stay apart" {
	use_scenario pid_reuse
	recall_success reuse
	for name in old new; do
		assert_samples 30 "pid = 30000 AND app = '$name' AND image = '$name' AND symbol = 'spin_three'"
	done
	assert_no_samples "symbol GLOB 'spin_*' AND app != image"
}

@test "nothing is lost at 10 kHz on each CPU" {
	use_scenario rates
	recall_success fast
	assert_samples 1000 "cpu = 0 AND mode != 'idle'"
	assert_samples 1000 "cpu = 1 AND mode != 'idle'"
	assert_equal "$(sql "SELECT cause, sum(count) FROM losses GROUP BY 1")" ""
}

@test "an idle CPU's stopped tick is not taken for throttling" {
	use_scenario rates
	recall_success quiet
	assert_samples 100 "mode = 'idle'"
	assert_lacks "$output" throttled
}

@test "a rate above the kernel's limit is lowered to it, with a warning" {
	use_scenario rates
	recall_success clamped
	assert_contains "$output" "sampling at 500 Hz, not 4000" perf_event_max_sample_rate=4000
	assert_equal "$(sql "SELECT frequency FROM events")" 500
	assert_samples 50 "symbol GLOB 'spin_*'"
}

@test "throttling is stored and reported" {
	use_scenario rates
	recall_success throttled
	assert_contains "$output" "the kernel will throttle it"
	local throttled="FROM losses WHERE cause = 'throttled'"
	assert_between "$(sql "SELECT sum(count) $throttled")" 20 "$(count_where 1)"
	# Each lasts the rest of a 4 ms tick. Their share of the run would depend on the host's load.
	assert_between "$(sql "SELECT 1e-6 * sum(nanoseconds) / sum(count) $throttled")" 1 10
	run -0 opreport --db throttled.db
	assert_matches "$output" 'warning: .*throttled'
}

@test "a tracepoint counts each writer's calls exactly, and tracefs stays unmounted" {
	use_scenario tracepoint
	recall_success writes
	assert_equal "$(count_where "app = 'few'") $(count_where "app = 'many'")" "123 4567"
	assert_equal "$(<mounts.out)" ""
}

@test "kmalloc's calls and bytes by call site equal those of a hist trigger" {
	use_scenario allocations
	recall_success kmalloc
	local ours theirs
	theirs=$(sed -n 's|^{ call_site: \[.*\] \([^/]*\)/.*hitcount: *\([0-9]*\) *bytes_req: *|\1 \2 |p' totals |
		sort)
	ours=$(opreport --db kmalloc.db --by=call_site --format=csv |
		awk -F , 'NR > 1 { print $5, $2, $3 }' | sort)
	(($(wc -l <<<"$theirs") >= 3)) || fail "too few call sites in:" "$(<totals)"
	assert_equal "$ours" "$theirs"
}

# in_context VALUE: a condition on samples
in_context() {
	echo "labels IN (SELECT labels FROM sample_labels WHERE key = 'context' AND value = '$1')"
}

@test "a firewall's work is the NET_RX softirq's, and not that of the process beneath it" {
	use_scenario firewall
	recall_success firewall
	assert_samples 300 "module = 'nf_tables' AND app = 'sender' AND $(in_context 'softirq NET_RX')"
	assert_no_samples "symbol = 'nft_do_chain' AND NOT $(in_context 'softirq NET_RX')"
	assert_samples 1 "app = 'sender' AND mode = 'kernel' AND $(in_context task)"
	assert_no_samples "(mode = 'user' OR symbol = 'udp_sendmsg') AND NOT $(in_context task)"
	assert_equal "$(sql 'SELECT count(caller) FROM stacks')" 0
	run -0 opreport --db firewall.db --modules --format=csv
	assert_matches "$output" ',interrupt,nf_tables,softirq NET_RX$'
	assert_lacks "$output" ',app,nf_tables,sender'
	run -0 opreport --db firewall.db --modules
	assert_contains "$output" '[softirq NET_RX]'
}

@test "tracepoints that fire in one known context get that context" {
	use_scenario firewall
	recall_success timers
	assert_samples 20 "event = 'timer:hrtimer_expire_entry' AND $(in_context hardirq)"
	assert_no_samples "event = 'timer:hrtimer_expire_entry' AND $(in_context task)"
	assert_samples 1 "event = 'timer:timer_expire_entry'"
	assert_no_samples "event = 'timer:timer_expire_entry' AND NOT $(in_context 'softirq TIMER')"
	assert_samples 10 "event = 'sched:sched_switch'"
	assert_no_samples "event GLOB 's*' AND NOT $(in_context task)"
}

@test "in a pid namespace, tasks outside it are not idle time, nor the reverse" {
	use_scenario namespace
	recall_success inside
	assert_samples 30 "app = 'proportions' AND symbol = 'spin_three'"
	assert_samples 100 "module = 'hot_spots' AND app = '[outside this pid namespace]'"
	assert_no_samples "mode = 'idle' OR symbol = 'native_safe_halt'"
}
