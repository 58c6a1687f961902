#!/usr/bin/env bats
# Unwinding on arm64, where a leaf keeps its return address in a register.
# shellcheck source-path=SCRIPTDIR disable=SC2119

source "$BATS_TEST_DIRNAME/arm64.bash"
source "$BATS_TEST_DIRNAME/../lib/stacks.bash"
source "$BATS_TEST_DIRNAME/../lib/go.bash"

# build_calls NAME FLAG...
build_calls() {
	mkdir -p "$RESULTS/bin"
	compile "$RESULTS/bin/$1" aarch64-linux-gnu-gcc -O2 -Wall -Wextra -pthread "$WORKLOADS/calls.c" \
		"${@:2}"
}

setup_file() {
	if command -v aarch64-linux-gnu-gcc >/dev/null; then
		build_calls frameless -fomit-frame-pointer
		build_calls bare -fno-asynchronous-unwind-tables -fno-unwind-tables
		build_calls framed -fno-omit-frame-pointer -mbranch-protection=standard
		! command -v "$GO" >/dev/null ||
			GOARCH=arm64 GUEST_CC=aarch64-linux-gnu-gcc build_cgo "$RESULTS/bin/scenes" ""
	fi
	run_on_arm64
}

# guest_record NAME METHOD PROGRAM SCENE...
guest_record() {
	local name=$1 method=$2 program=$3
	shift 3
	capture "$name" operf --db "$name.db" --callgraph="$method" -e CPU_CYCLES:100003 \
		"$program" 3 "$@"
}

scenario_stacks() {
	local program
	insmod /opt/test-modules/hot-spots.ko
	for program in frameless framed; do
		guest_record $program auto $program plain callback deep tail prologue aligned \
			no_return same_stack near_stack far_stack coroutine thread vdso large module
	done
	guest_record bare auto bare plain callback
	guest_record fp fp framed plain
	! command -v scenes || capture go operf --db go.db -g -e CPU_CYCLES:100003 scenes plain=5 \
		clock=5 collect=10 fault=5 grow=3 signal=5 inC=5 callback=5 foreignThread=1
}

setup() {
	use_scenario stacks
}

assert_whole_stacks() {
	recall_success "$1"
	assert_scene plain "$MAIN;plain;inner"
	assert_scene callback "$MAIN;callback;<libc>;compare"
	assert_scene deep "$MAIN;deep;$(repeated 500 'descend;')inner"
	assert_scene tail "$MAIN;inner"
	assert_scene aligned "$MAIN;aligned;inner"
	assert_scene no_return "$MAIN;no_return;ends_in_call;never_returns"
	assert_scene thread "<libc>;worker;inner"
	assert_paths "symbol = 'brief'" "$MAIN;prologue;brief"
	assert_paths "comm = 'vdso' AND image = '[vdso]'" "$MAIN;vdso;<libc>;<vdso>"
}

@test "whole stacks with no frame pointers" {
	assert_whole_stacks frameless
}

@test "whole stacks with frame pointers" {
	assert_whole_stacks framed
}

@test "a signal frame is crossed, to a leaf that has not saved its return address" {
	local program
	for program in frameless framed; do
		recall_success $program
		assert_scene same_stack "$MAIN;same_stack;traps;<vdso>;handler"
		assert_scene near_stack "$MAIN;near_stack;traps;<vdso>;handler"
	done
	recall_success frameless
	assert_scene far_stack "[truncated];far_stack;traps;<vdso>;handler"
}

@test "a coroutine's stack stops where it starts" {
	recall_success framed
	assert_scene coroutine "[truncated];<libc>;plain;inner"
}

@test "past the copy, a stack goes on only by frame pointers" {
	recall_success frameless
	# A return address is at the bottom of its frame, so that of `large` is in the copy.
	assert_scene large "[truncated];main;large;inner"
	recall_success framed
	assert_scene large "$MAIN;large;inner"
}

@test "one stack runs from main through a system call into a module" {
	recall_success frameless
	assert_paths_match "symbol = 'hot_three'" \
		"$MAIN;module;<libc>;<kernel>;trigger_write;(run_here;)?hot_three"
}

@test "a leaf with no frame and no unwind data has its true caller" {
	recall_success bare
	assert_scene plain "$MAIN;plain;inner"
	assert_scene callback "$MAIN;callback;<libc>;compare"
}

@test "--callgraph=fp has every caller but that of a frameless leaf, which it marks" {
	recall_success fp
	assert_scene plain "$MAIN;plain;<[missing caller]>"
}

@test "Go's stacks are whole, but end where the runtime drops the goroutine's frame pointer" {
	need_tools "$GO"
	recall_success go
	assert_mostly 'main\.plain;main\.spin' "$PLAY;main\.plain;main\.spin"
	assert_mostly 'main\.rescue;main\.spin' "$PLAY;main\.fault;main\.load;runtime\.sigpanic;.*"
	assert_mostly 'main\.callback;.*main\.spin' \
		"$PLAY;main\.callback;main\._Cfunc_c_calls_back;runtime\.cgocall;.*;crosscall2;.*main\.spin"
	assert_mostly 'c_outer;c_spin' '\[truncated\];runtime\.asmcgocall;_cgo_[^;]*;c_outer;c_spin'
	assert_mostly 'runtime\.copystack' '\[truncated\];runtime\.morestack;runtime\.newstack;.*'
}
