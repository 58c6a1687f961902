#!/usr/bin/env bats
# What an ordinary user may record, what the refusals say, and whether their advice works.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"

guest_prepare() {
	rm /boot/vmlinux-*
	insmod /opt/test-modules/hot-spots.ko
	printf '%s\n' '#!/bin/sh' 'proportions 20000000' 'echo 20000000 >/proc/hot_spots' \
		'echo 5000000 >/proc/hot_spots_worker' >/usr/bin/both_modes
	chmod 755 /usr/bin/both_modes
}

# guest_try NAME CAPABILITIES [OPTION]...
guest_try() {
	capture "$1" as_tester_with "$2" operf --db "$1.db" "${@:3}" both_modes
}

# guest_obey NAME CAPABILITIES [OPTION]...: runs the sysctl that NAME suggested, and tries again.
guest_obey() {
	local setting name
	setting=$(grep -om1 "sysctl kernel\.[a-z_]*=[0-9]*" "$1.out")
	setting=${setting#*.}
	name=${setting%=*}
	cp "/proc/sys/kernel/$name" /tmp/saved
	set_kernel "$name" "${setting#*=}"
	guest_try "$1_obeyed" "${@:2}"
	set_kernel "$name" "$(</tmp/saved)"
}

scenario_paranoid() {
	set_kernel perf_event_paranoid 3
	guest_try command_3 -all
	guest_obey command_3 -all
	guest_try system_3 -all -s
	guest_obey system_3 -all -s
	guest_try perfmon_3 +perfmon -s
	guest_obey perfmon_3 +perfmon -s

	set_kernel perf_event_paranoid 2
	guest_try command_2 -all
	guest_obey command_2 -all
	guest_try kernel_2 -all -e cpu-clock:1000003:0:1:0
	guest_try syslog_2 +perfmon,+syslog -s

	set_kernel perf_event_paranoid 1
	guest_try system_1 -all -s
	guest_try perfmon_1 +perfmon -s
	set_kernel perf_event_paranoid 0
	guest_try perfmon_0 +perfmon -s
}

scenario_kptr() {
	set_kernel perf_event_paranoid 2
	guest_try user +perfmon
	guest_obey user +perfmon
	set_kernel kptr_restrict 2
	capture hidden operf -s --db hidden.db both_modes
	set_kernel kptr_restrict 1
	capture shown operf -s --db shown.db both_modes
	set_kernel kptr_restrict 0
}

scenario_setuid() {
	set_kernel perf_event_paranoid 2
	install -m 4755 /work/bin/proportions privileged
	capture direct as_tester operf --db direct.db ./privileged 20000000
	# The recorder can tell a loss from an exit only while the program lives.
	start_recording child as_tester operf --db child.db \
		sh -c './privileged 100000000000 & echo $! >child.pid; wait'
	wait_until test -s child.pid
	wait_until has_said 1 'gained privilege' || true
	kill "$(<child.pid)"
	wait
	capture system operf -s --db system.db as_tester ./privileged 50000000
}

scenario_limits() {
	local pids=()
	set_kernel perf_event_paranoid 2
	set_kernel perf_event_mlock_kb 36
	capture small_rings as_tester prlimit --memlock=0 operf --db small_rings.db proportions 50000000
	set_kernel perf_event_mlock_kb 0
	capture no_rings as_tester prlimit --memlock=0 operf --db no_rings.db touch ran
	set_kernel perf_event_mlock_kb 516

	capture not_mine as_tester operf --db not_mine.db --pid $$

	while ((${#pids[@]} < 20)); do
		sleep 1000 &
		pids+=($!)
	done
	local IFS=,
	capture soft prlimit --nofile=40:1000 operf --db soft.db --duration 0.1s --pid "${pids[*]}"
	capture hard prlimit --nofile=40:40 operf --db hard.db --duration 0.1s --pid "${pids[*]}"
	capture raised prlimit --nofile="$(sed -n 's/.*ulimit -n \([0-9]*\).*/\1/p' hard.out)" \
		operf --db raised.db --duration 0.1s --pid "${pids[*]}"
	kill "${pids[@]}"
}

scenario_sudo() {
	capture record as_tester sudo operf id -un
	capture again as_tester sudo operf true
	capture report as_tester opreport --info
	stat -c '%U %a %n' oprofile_data/* >files
	stat -c %U oprofile_data >folder
}

setup_file() {
	build_workload "$WORKLOADS/proportions.c"
	on_one_kernel sudo
	run_scenarios "$X86_GUEST" --smp 1
}

# assert_refused NAME PART...
assert_refused() {
	recall "$1"
	((status != 0)) || fail "$1 was not refused:" "$output"
	assert_contains "$output" "${@:2}"
	[[ ! -e $1.db ]] || fail "$1 left a database"
}

assert_user_named() {
	assert_samples 10 "symbol = 'spin_three'"
}

assert_all_named() {
	assert_user_named
	assert_samples 10 "module = 'hot_spots' AND symbol = 'hot_three'"
	assert_samples 1 "image = 'kallsyms' AND symbol IS NOT NULL"
}

assert_kernel_is_one_bucket() {
	assert_user_named
	assert_samples 20 "image = 'no-vmlinux'"
	# The view gives the recorder's samples a mode of their own, so the image's mode is asked too.
	assert_equal "$(sql "SELECT DISTINCT image, symbol, address FROM samples
		WHERE mode NOT IN ('user', 'recorder') OR image IN (SELECT name FROM image WHERE mode != 'user')")" \
		"no-vmlinux||0x0000000000000000"
}

@test "level 3 refuses a command, and the suggested level allows it" {
	use_scenario paranoid
	assert_refused command_3 "perf_event_paranoid is 3" perf_event_paranoid=2
	recall_success command_3_obeyed
	assert_user_named
}

@test "level 3 refuses the whole system, and the suggested level allows it" {
	use_scenario paranoid
	assert_refused system_3 perf_event_paranoid=0
	recall_success system_3_obeyed
	assert_all_named
	assert_samples 1 "module = 'hot_spots' AND app GLOB 'kworker/*'"
}

@test "level 3 ignores CAP_PERFMON, so it is not suggested there" {
	use_scenario paranoid
	assert_refused perfmon_3 "does not accept CAP_PERFMON" perf_event_paranoid=2
	recall_success perfmon_3_obeyed
	assert_user_named
	assert_lacks "$(cat command_3.out system_3.out)" CAP_PERFMON
}

@test "level 2 falls back to user mode and says so, and the suggested level adds the kernel" {
	use_scenario paranoid
	recall_success command_2
	assert_contains "$output" "only user mode is counted" perf_event_paranoid=1
	assert_user_named
	assert_no_samples "mode != 'user'"
	run -0 opreport --db command_2.db
	assert_contains "$output" "user mode only"
	recall_success command_2_obeyed
	assert_all_named
}

@test "level 2 refuses an event that is for the kernel only" {
	use_scenario paranoid
	assert_refused kernel_2 "kernel mode" CAP_PERFMON perf_event_paranoid=1
}

@test "level 1 refuses the whole system" {
	use_scenario paranoid
	assert_refused system_1 CAP_PERFMON perf_event_paranoid=0
}

@test "CAP_PERFMON allows the whole system at levels 2, 1 and 0" {
	use_scenario paranoid
	for name in syslog_2 perfmon_1 perfmon_0; do
		recall_success "$name"
		assert_all_named
	done
}

@test "without CAP_SYSLOG the kernel is one bucket, and the suggested level names it" {
	use_scenario kptr
	recall_success user
	assert_contains "$output" "kernel addresses were hidden" CAP_SYSLOG
	assert_kernel_is_one_bucket
	recall_success user_obeyed
	assert_all_named
}

@test "kptr_restrict=2 leaves root one bucket, and the suggested value names it" {
	use_scenario kptr
	recall_success hidden
	assert_contains "$output" kernel.kptr_restrict=1
	assert_kernel_is_one_bucket
	run -0 opreport --db hidden.db --info
	assert_contains "$output" kernel.kptr_restrict=1
	run -1 opreport --db hidden.db --vmlinux "$GUEST_CACHE/vmlinux"
	assert_contains "$output" "--vmlinux cannot help"
	recall_success shown
	assert_all_named
}

@test "the loss of a setuid program is reported, and --system-wide does see it" {
	use_scenario setuid
	for name in direct child; do
		recall_success "$name"
		assert_contains "$output" privilege --system-wide
		assert_no_samples "symbol GLOB 'spin_*'"
		run -0 opreport --db "$name.db" --info
		assert_contains "$output" "record with --system-wide"
	done
	recall_success system
	assert_samples 10 "app = 'privileged' AND symbol = 'spin_three'"
}

@test "rings shrink to the locked memory that is left" {
	use_scenario limits
	recall_success small_rings
	assert_contains "$output" "buffer is only 32 KiB" perf_event_mlock_kb "ulimit -l"
	assert_user_named
}

@test "with no locked memory, both limits are named and the command never runs" {
	use_scenario limits
	assert_refused no_rings perf_event_mlock_kb "ulimit -l"
	[[ ! -e ran ]]
}

@test "another user's process is refused" {
	use_scenario limits
	assert_refused not_mine "another user" sudo
}

@test "the soft limit on descriptors is raised, and the number asked for is enough" {
	use_scenario limits
	recall_success soft
	assert_refused hard "file descriptors are needed" "the limit is 40"
	recall_success raised
}

# bats test_tags=one_kernel
@test "under sudo, the profiles belong to the caller, who can report on them" {
	use_scenario sudo
	recall_success record
	assert_matches "$output" '^root$'
	recall_success again
	recall_success report
	assert_equal "$(<folder)" tester
	assert_equal "$(<files)" $'tester 600 oprofile_data/current.db\ntester 600 oprofile_data/previous.db'
}
