#!/usr/bin/env bats
# Kernels other than this one: an old one, as a preloaded library imitates it, and another clock.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

OLD_KERNEL=(env "LD_PRELOAD=$BIN/old_kernel.so" ASAN_OPTIONS=verify_asan_link_order=0)

setup_file() {
	build "$BIN/steps" steps.c
	build "$BIN/old_kernel.so" old_kernel.c -shared -fPIC
}

need_tracefs() {
	need_root
	unshare --mount mount -t tracefs nodev /sys/kernel 2>/dev/null ||
		cannot_run_here "tracefs cannot be mounted"
}

# in_own_mounts SHELL_COMMAND COMMAND...: runs both, with no tracefs mounted at first
in_own_mounts() {
	# shellcheck disable=SC2016
	bounded unshare --mount sh -ec 'mount -t tmpfs none /sys/kernel; mkdir /sys/kernel/tracing
		eval "$0"; exec "$@"' "$@"
}

@test "on Linux 4.18 samples have their names, stacks and cgroup" {
	start_recorder "${OLD_KERNEL[@]}" operf -e page-faults:1:0:0:1 --callgraph \
		"$BIN/steps" faults 100 await seen
	wait_until has_committed "symbol = 'touch_pages'"
	touch seen
	finish "$RECORDER"
	[[ -e refused ]]
	assert_between "$(count_where "symbol = 'touch_pages'")" 100 102
	assert_contains "$(opexport --format=folded | grep touch_pages)" ";main;"
	assert_equal "$(distinct cgroup "symbol = 'touch_pages'")" \
		"$(awk -F : '$2 ~ /perf_event/ { own = $3 } $2 == "" && !own { own = $3 } END { print own }' /proc/self/cgroup)"
}

@test "on Linux 4.18 an overflow is counted though no record follows it" {
	start_recorder "${OLD_KERNEL[@]}" operf -e page-faults:1:0:0:1 --ring-pages 1 \
		"$BIN/steps" announce ready await go faults 5000
	wait_until test -e ready
	wait_until test -e oprofile_data/current.db
	freeze "$RECORDER"
	touch go
	wait_until has_ended "$(pgrep --parent "$RECORDER")"
	kill -CONT "$RECORDER"
	finish "$RECORDER"
	[[ -e refused ]]
	local kept
	kept=$(count_where "symbol = 'touch_pages'")
	assert_between "$kept" 0 4000
	assert_between $((kept + $(sql "SELECT ifnull(sum(count), 0) FROM losses WHERE cause = 'lost'"))) 5000 6000
}

@test "on Linux 4.18 system calls are timed once tracefs is mounted, and functions are refused" {
	need_tracefs
	local mount='mount -t tracefs nodev /sys/kernel/tracing'
	run -2 in_own_mounts : "${OLD_KERNEL[@]}" optime --syscalls true
	assert_contains "$output" "run '$mount'"
	in_own_mounts "$mount" "${OLD_KERNEL[@]}" optime --quiet --syscalls uname
	assert_equal "$(calls "calls, timed" uname)" "1|1"
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	run -2 in_own_mounts "$mount; grep -v imm-value /sys/kernel/tracing/README >README
		mount --bind README /sys/kernel/tracing/README" optime -f main "$BIN/steps"
	assert_contains "$output" "probing functions needs Linux 5.4 or later"
}

@test "a system call has its parameters though the kernel's name for it is another" {
	need_tracefs
	in_own_mounts 'mount -t tracefs nodev /sys/kernel/tracing' test -d /sys/kernel/tracing/events/syscalls ||
		cannot_run_here "this kernel does not describe its system calls"
	bounded optime --quiet --syscalls --args uname
	assert_contains "$(opreport --trace)" " uname(name=0x"
}

@test "a time namespace moves no sample, whichever way its clock is set" {
	unshare --time true 2>/dev/null || cannot_run_here "a time namespace cannot be made"
	local offset
	for offset in 86400 -5; do
		bounded unshare --time --fork --monotonic=$offset operf --quiet -e page-faults:1:0:0:1 \
			"$BIN/steps" faults 100
		assert_between "$(count_where "symbol = 'touch_pages'")" 100 102
		assert_equal "$(count_where "time > $(date +%s) + 2")" 0
	done
}

@test "a unit mask that replaces its event's code is still given by its own value" {
	[[ $(uname -m) == x86_64 ]] || cannot_run_here "libpfm4 has Intel's tables only on x86"
	run -0 ophelp --cpu-type icl --search TOPDOWN
	assert_contains "$output" "0x01: (name=SLOTS_P)"
}
