#!/usr/bin/env bats
# Stacks through assembly, rewritten files and unusual unwind data.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/stacks.bash
source "$BATS_TEST_DIRNAME/../lib/stacks.bash"

# shellcheck disable=SC2034 # for the helpers
TIMER=(--events cpu-clock:500000:0:0:1 --ring-pages 2048 --no-lines)

# Its C functions have frame pointers, so a guess from a function with none would skip drive().
setup_file() {
	[[ $(uname -m) != x86_64 ]] ||
		build "$BIN/unwinding" unwinding.c "$WORKLOADS/unwinding.S" -rdynamic \
			-fno-omit-frame-pointer
}

# record_functions METHOD FUNCTION...
record_functions() {
	need_x86_64
	record --callgraph="$1" --stack-size 8K "$BIN/unwinding" 10 "${@:2}"
}

# assert_driven FUNCTION [ITS_CALLEE]
assert_driven() {
	assert_paths "comm = '$1' AND symbol = '${2:-$1}'" "$MAIN;drive;$1${2:+;$2}"
}

# assert_cut_at FUNCTION: but for a rare sample in its first or last instructions
assert_cut_at() {
	local all
	all=$(count_where "symbol = '$1'")
	assert_between "$all" 5 1000
	assert_between "$(count_paths "[[]truncated];$1")" $((all - 2)) "$all"
	assert_paths_match "symbol = '$1'" "(\[truncated\]|$MAIN;drive);$1"
}

@test "the frame address may be in any register, or come from an expression" {
	local name leaves=(cfa_in_{rax,rcx,rdx,rsi,r8,r9,r10,r11,table}) callers=(cfa_in_{rbx,r12,r15})
	record_functions dwarf "${leaves[@]}" "${callers[@]}"
	for name in "${leaves[@]}"; do
		assert_driven "$name"
	done
	for name in "${callers[@]}"; do
		assert_driven "$name" saving
	done
}

@test "the return address may be in a register" {
	record_functions dwarf return_in_r10
	assert_driven return_in_r10
}

@test "a return address that is 0 or undefined does not make a stack complete" {
	record_functions auto zero_return no_return
	assert_cut_at zero_return
	assert_cut_at no_return
}

@test "assembly with no unwind data has its true caller" {
	record_functions auto bare_leaf bare_pushes bare_aligned bare_caller
	assert_driven bare_leaf
	assert_driven bare_pushes
	assert_driven bare_aligned
	assert_driven bare_caller saving
}

@test "a frame pointer that would skip a caller is not followed" {
	record_functions auto opaque wild_pointer
	assert_cut_at opaque
	assert_cut_at wild_pointer
	assert_between "$(cuts 'without unwind data')" 10 1000
	assert_equal "$(cuts 'too large')" 0
}

@test "generated code is crossed only by a frame pointer of its own" {
	local name copy='<anon[^;]*>'
	record_functions auto +bare_leaf +bare_saving +bare_framed +bare_nested
	for name in +bare_leaf +bare_saving; do
		assert_paths_match "comm = '$name' AND image GLOB 'anon*'" "\[truncated\];$copy"
	done
	assert_between "$(count_paths "$MAIN;drive;<anon*" "comm = '+bare_framed'")" 5 1000
	assert_between "$(count_paths "$MAIN;drive;<?missing caller?>;<anon*" \
		"comm = '+bare_nested'")" 5 1000
}

@test "a goroutine's stack is complete" {
	need_tools go
	local method
	cat >spin.go <<-'EOF'
		package main
		//go:noinline
		func leaf() { for i := 0; i < 50000000; i++ {} }
		func main() { leaf() }
	EOF
	GOCACHE=${GOCACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/go-build} go build -o program spin.go
	for method in auto fp; do
		record --callgraph=$method ./program
		assert_paths_match "symbol = 'main.leaf'" \
			'runtime\.goexit[^;]*;runtime\.main;(main\.main|<.missing caller.>);main\.leaf'
	done
}

@test "--callgraph=fp marks where a function with no frame hides its caller" {
	need_x86_64
	record --callgraph=fp "$BIN/unwinding" 10 cfa_in_rax bare_leaf
	assert_paths "symbol = 'cfa_in_rax'" "<libc>;main;<[missing caller]>;cfa_in_rax"
	assert_paths "symbol = 'bare_leaf'" "<libc>;main;<[missing caller]>;bare_leaf"
}

@test "a program's entry code is its root, and the function after it is not" {
	need_x86_64
	local described
	for described in -UDESCRIBED -DDESCRIBED; do
		build program freestanding.S -nostdlib -static $described
		record -g --stack-size 1K ./program
		assert_paths "symbol = 'work'" "_start;work"
	done
}

# BOLT keeps the old entries in another section, and lists both sections' in .eh_frame_hdr.
@test "entries that only .eh_frame_hdr lists are found" {
	need_x86_64
	need_tools objcopy
	printf '\0\0\0\0' >terminator
	objcopy --rename-section .eh_frame=.bolt.org.eh_frame "$BIN/unwinding" renamed
	objcopy --add-section .eh_frame=terminator renamed program
	record --callgraph=dwarf --stack-size 8K ./program 10 saving
	assert_driven saving
}

@test "a compressed .debug_frame is read" {
	need_tools objcopy
	local method
	build plain calls.c -g1 -fno-asynchronous-unwind-tables -fno-unwind-tables
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method plain program ||
			cannot_run_here "objcopy cannot compress with $method"
		readelf -SW program | grep -E 'zdebug_frame|debug_frame.* C '
		record --callgraph=dwarf --stack-size 8K ./program 10 plain
		assert_scene plain "$MAIN;plain;inner"
	done
}

@test "filling a stack's holes touches no mapping beyond the stack" {
	build coroutine_neighbour coroutine_neighbour.c -fno-stack-clash-protection
	assert_equal "$(bounded operf -q -g ./coroutine_neighbour)" 0
}
