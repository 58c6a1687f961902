#!/usr/bin/env bats
# optime on the kernel and a module, and on kernels of either side of Linux 6.12's changes.
# shellcheck source-path=SCRIPTDIR disable=SC2154

source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

guest_has_no_probes() {
	local events
	events=$(cat /sys/kernel/tracing/dynamic_events) && [[ $events != *oplite* ]]
}

guest_prepare() {
	[ -e /sys/kernel/tracing/events ] || mount -t tracefs nodev /sys/kernel/tracing
	echo 'p:theirs/open do_sys_openat2' >/sys/kernel/tracing/kprobe_events
	insmod /opt/test-modules/hot-spots.ko
	copy_kallsyms
}

# The first, by its name, and the only one with a vmlinux.
scenario_arguments() {
	guest_time read -f vfs_read@kernel --args --no-lines dd if=/dev/zero of=/dev/null bs=777 count=25
	rm /boot/vmlinux-*
}

# There is no vmlinux by now, and overlay.ko is stripped.
scenario_btf() {
	modprobe overlay
	mkdir layers merged
	mount -t tmpfs tmpfs layers
	mkdir layers/lower layers/upper layers/work
	mount -t overlay -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work overlay merged
	touch merged/three merged/five
	stat -c %i merged/three merged/five >inodes
	guest_time inodes -f ovl_write_iter@overlay --sum 'iter->count' \
		--arg 'iocb->ki_filp->f_inode->i_ino,iocb->ki_filp->f_path.dentry->d_name.name' \
		--arg 'iocb->ki_filp->f_inode->i_pipe->head' sh -c '
		dd if=/dev/zero of=merged/three bs=100 count=3; dd if=/dev/zero of=merged/five bs=1000 count=5'
	guest_time text -f vfs_write@kernel --args --if 'count == 5' sh -c 'printf hello >merged/five; printf hi >merged/five'
	guest_time member -f vfs_write@kernel --arg 'file->inode' true
	umount merged layers
}

# A sleep that is over before the kernel gets to schedule, as on a stalled CPU, makes no call.
scenario_kallsyms() {
	guest_time schedule -f schedule -s --by cpu sh -c 'taskset 1 timed sleep 200 sleep 200 sleep 200;
		taskset 2 timed sleep 200 sleep 200'
	guest_time module -f 'hot_*@hot-spots' -f trigger_write@hot_spots.ko --lines \
		--image-path /opt/test-modules sh -c 'echo 35005 >/proc/hot_spots'
	guest_time backtrace -f hot_one@hot_spots -f vfs_write@kernel --stacks sh -c 'echo 1 >/proc/hot_spots'
	guest_time counted -f __x64_sys_read@kernel,ksys_read@kernel,worker_thread@kernel --count-only \
		dd if=/dev/zero of=/dev/null count=25
	guest_time forbidden -f __schedule@kernel true
	guest_time wide -f '*@kernel' true
	capture list optime --list 'schedule,__schedule'
}

scenario_instances() {
	guest_time some -f hrtimer_nanosleep@kernel timed sleepers 200
	guest_time all -f hrtimer_nanosleep@kernel --max-active 10 timed sleepers 30
}

scenario_killed() {
	start_recording killed optime --db killed.db -f 'vfs_s*,vfs_r*,__schedule' --count-only -s
	cp /sys/kernel/tracing/dynamic_events during
	kill -KILL "$(recorder_pid)"
	wait_until guest_has_no_probes
	cp /sys/kernel/tracing/dynamic_events after
}

# guest_has_events OPERATOR COUNT
guest_has_events() {
	test "$(count_events "$(pgrep -x optime)")" "$@"
}

# From Linux 6.12 the recorder needs no events for each new process (daemon/probes/attach/uprobe_pins.h).
# guest_needs_anchors RELEASE
guest_needs_anchors() {
	printf '%s\n' "$1" 6.12 | sort --check=quiet --version-sort
}

# Each `timed` waits until the recorder has anchored it, so its child's events are no copy of its own.
guest_time_relatives() {
	local round before
	mkfifo next
	# shellcheck disable=SC2016 # for the inner shell
	start_recording relatives optime --db relatives.db -f leaf@timed \
		sh -c 'while read -r round; do timed await "$round" family 3; : >"over$round"; done <next'
	before=$(count_events "$(pgrep -x optime)")
	for round in 1 2 3 4 5; do
		echo "$round"
		! guest_needs_anchors "$(uname -r)" || wait_until guest_has_events -gt "$before"
		touch "go$round"
		wait_until test -e "over$round"
		wait_until guest_has_events -le "$before"
	done >next
	wait
}

scenario_user() {
	taskset -p 1 "$BASHPID"
	guest_time family -f leaf timed family 20
	guest_time_relatives
	guest_time faults -f fault_pages -e page-faults timed faults 100
	guest_time child -f fault_pages@timed -e page-faults sh -c 'timed faults 100; true'
	guest_time everywhere -f fault_pages@timed -e page-faults -s timed faults 100
}

setup_file() {
	build_workload "$WORKLOADS/timed.c"
	run_scenarios "$X86_GUEST"
}

@test "vfs_read has its arguments, named from the vmlinux" {
	use_scenario arguments
	recall_success read
	assert_equal "$(report_query "SELECT count(*) FROM t WHERE result = '777' AND
		arguments GLOB 'file=0xffff*, buf=0x*, count=777, pos=0x*'" --trace)" 25
	assert_matches "$(opreport --db "$DB" --trace)" \
		' vfs_read\(file=0x[0-9a-f]+, buf=0x[0-9a-f]+, count=832, pos=0x[0-9a-f]+\) = 832   [0-9.]+ [um]?s'
	assert_contains "$(callers vfs_read)" "ksys_read|"
}

@test "BTF gives a stock module's inode numbers and names, and marks a null pointer's member" {
	use_scenario btf
	recall_success inodes
	local file='iocb->ki_filp' inodes
	mapfile -t inodes <inodes
	local keys=("$file->f_path.dentry->d_name.name" "$file->f_inode->i_ino" "$file->f_inode->i_pipe->head")
	assert_equal "$(report_query "SELECT $(printf '"%s", ' "${keys[@]}") calls, \"sum(iter->count)\" FROM t" \
		--calls --by "${keys[0]},${keys[1]},${keys[2]}")" \
		"five|${inodes[1]}|[unreadable]|5|5000 three|${inodes[0]}|[unreadable]|3|300"
	recall_success text
	assert_equal "$(calls calls vfs_write)" 1
	assert_matches "$(opreport --db "$DB" --trace)" ' vfs_write\(file=0xffff[0-9a-f]+, buf="hello.*, count=5, pos=0x[0-9a-f]+\) = 5 '
	recall member
	assert_equal "$status" 2
	assert_contains "$output" "file has no member 'inode'" " f_inode, "
}

@test "schedule is timed on each CPU, and its CPU time leaves out the sleep" {
	use_scenario kallsyms
	recall_success schedule
	assert_matches "$output" '^ *calls .* cpu +image +function$'
	assert_equal "$(sql "SELECT cpu, sum(calls), sum(cpu_ns) < sum(wall_ns) / 2
		FROM calls JOIN stacks AS entry USING (stack) JOIN stacks ON stacks.stack = entry.caller
		WHERE app = 'timed' AND stacks.symbol = 'do_nanosleep' GROUP BY cpu" | paste -sd ' ')" \
		"0|3|1 1|2|1"
}

@test "a module's functions have their callers and lines, in either section" {
	use_scenario kallsyms
	recall_success module
	local name line
	for name in hot_three hot_one; do
		line=$(grep -n "^	$name(iterations);" "$GUEST/modules/hot-spots.c" | cut -d: -f1)
		assert_equal "$(callers $name)" "run_here|hot-spots.c:$line|5"
	done
	assert_equal "$(calls "image, calls, timed, exact" hot_cold)" "hot_spots.ko|5|5|true"
	line=$(grep -n "^	run(iterations);" "$GUEST/modules/workload.h" | cut -d: -f1)
	assert_equal "$(report_query "SELECT hits, wall_ns + 0 >= $(calls "sum(wall_ns)" 'hot_*')
		FROM t WHERE function = 'trigger_write' AND line = '$line'" --lines)" "1|1"
}

@test "a kernel call's backtrace runs through other probed calls into its program" {
	use_scenario kallsyms
	recall_success backtrace
	assert_matches "$(calls stack hot_one --stacks)" 'write;entry_SYSCALL_64.*;vfs_write;proc_reg_write;trigger_write;run_here;hot_one$'
}

@test "a kernel's tail call is one also when only counting, and an uncalled function gets a hint" {
	use_scenario kallsyms
	recall_success counted
	assert_contains "$output" "call worker_thread, record with --system-wide"
	assert_equal "$(sql "SELECT tail_call, sum(calls) >= 25, sum(timed) FROM calls
		WHERE function = 'ksys_read' GROUP BY 1")" "1|1|0"
}

@test "a forbidden function and a wide pattern are explained" {
	use_scenario kallsyms
	recall forbidden
	assert_equal "$status" 2
	assert_contains "$output" "no probe on __schedule" "try schedule"
	recall wide
	assert_matches "$output" '[0-9,]+ kernel functions match \(.*\), and the limit is 2,000'
	recall_success list
	assert_matches "$output" '^time .* schedule$'
	assert_matches "$output" '^no .* __schedule$'
}

@test "200 threads can sleep in a probed function, and any beyond the limit are reported" {
	use_scenario instances
	recall_success some
	assert_equal "$(calls "calls, timed, exact" hrtimer_nanosleep)" "200|200|true"
	recall_success all
	assert_equal "$(calls "calls, timed, exact" hrtimer_nanosleep)" "30|10|false"
	assert_contains "$output" "the kernel missed 20 hits"
}

@test "after SIGKILL none of our probes is left, and another's is" {
	use_scenario killed
	assert_contains "$(<during)" "oplite/"
	assert_equal "$(<after)" "p:theirs/open do_sys_openat2"
}

@test "relatives on one CPU keep their probes" {
	use_scenario user
	recall_success family
	# Before 6.12, a family this brief races with optime's pins, and is then only a lower bound.
	if guest_needs_anchors "$RELEASE" && [[ $output == *"calls may be missing"* ]]; then
		assert_equal "$(calls exact leaf)" false
		assert_between "$(calls calls leaf)" 1 126
	else
		assert_family_calls 20
	fi
	recall_success relatives
	assert_equal "$(calls calls leaf)" 120
}

@test "counters are read for the first thread or whole CPUs, and from Linux 6.12 for children" {
	use_scenario user
	local name
	for name in faults everywhere; do
		recall_success $name
		assert_between "$(calls '"page-faults"' fault_pages)" 1000 1020
	done
	recall_success child
	if guest_needs_anchors "$RELEASE"; then
		assert_contains "$(<faults.out)" "covers only the threads that exist at the start"
	else
		assert_lacks "$output" "covers only"
		assert_between "$(calls '"page-faults"' fault_pages)" 1000 1020
	fi
}
