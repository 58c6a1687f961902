#!/usr/bin/env bats
# Stacks through the kernel into a module, and the inlined calls of both.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/../lib/stacks.bash"

scenario_module() {
	insmod /opt/test-modules/hot-spots.ko
	capture module operf -g --db module.db --image-path /opt/test-modules calls 600 module
	rm /boot/vmlinux-*
	capture worker operf -g -s --db worker.db --no-lines \
		sh -c 'echo 20000000 >/proc/hot_spots_worker'
}

scenario_waits() {
	sleep 1000 &
	local sleeper=$!
	until grep -q nanosleep /proc/$sleeper/stack; do sleep 0.05; done
	capture waits operf -s --off-cpu --db waits.db --no-lines --events cpu-clock:20000000 \
		--ring-pages 4096 wait_kinds mutex
	kill $sleeper
}

setup_file() {
	build_workload "$WORKLOADS/wait_kinds.c"
	build_workload "$WORKLOADS/calls.c"
	run_scenarios "$X86_GUEST" --smp 1
}

setup() {
	use_scenario module
	recall_success module
}

# callers SYMBOL: its distinct stacks, with every frame named
callers() {
	sql "WITH RECURSIVE walk(next, path) AS (
			SELECT stack, '' FROM samples WHERE symbol = '$1'
			UNION
			SELECT caller, coalesce(symbol, image) || ';' || path
			FROM walk JOIN stacks ON stack = next)
		SELECT path FROM walk WHERE next IS NULL"
}

@test "one stack runs from main through a system call into a module" {
	local symbol
	for symbol in hot_three hot_cold; do
		assert_paths_match "symbol = '$symbol'" \
			"$MAIN;module;<libc>;<kernel>;trigger_write;run_here;$symbol"
	done
	assert_matches "$(callers hot_three)" \
		'write;entry_SYSCALL_64[a-z_]*;do_syscall_64;ksys_write;vfs_write;proc_reg_write;trigger_write;'
}

@test "a kernel thread's stack is whole, and has no user part" {
	recall_success worker
	assert_paths_match "symbol = 'hot_three'" "<kernel>;run_work;hot_three"
	assert_equal "$(callers hot_three)" \
		"ret_from_fork;kthread;worker_thread;process_one_work;run_work;hot_three;"
}

@test "system-wide, a timer's wake-up is seen, and so is a process that never wakes" {
	use_scenario waits
	recall_success waits
	run -0 opreport --waits --format=csv waits.db
	assert_matches "$output" 'mutex_lock[^,]*,victim,[0-9,]+,holder,'
	assert_matches "$output" 'usleep,hold,[0-9]+,[1-9][0-9,]+,\[hardirq\],'
	run -0 opexport --format=folded --db waits.db image:sleep state:sleeping
	assert_matches "$output" 'nanosleep;entry_SYSCALL_64[^ ]*;__x64_sys_clock_nanosleep;'
}

@test "a module has its inlined calls" {
	local here="image.module = 'hot_spots' AND frame.section = '.text'"
	assert_matches "$(inline_chains "$here")" \
		'\|run_round hot-spots.c:[0-9]+;run_in_rounds workload.h:[0-9]+;hot-spots.c:[0-9]+$'
	assert_chains_agree "$here" addr2line -j .text -e "$GUEST_CACHE/test-modules/hot-spots.ko"
}

@test "the vmlinux has its inlined calls" {
	need_tools llvm-addr2line
	assert_matches "$(inline_chains "symbol.name = 'do_syscall_64'")" \
		'\|do_syscall_x64 common.c:[0-9]+;common.c:[0-9]+$'
	assert_chains_agree "image.kind = 'kernel' AND frame.inlining" \
		llvm-addr2line -e "$GUEST_CACHE/vmlinux"
}
