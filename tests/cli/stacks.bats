#!/usr/bin/env bats
# Call stacks, against workloads whose call paths are known.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/stacks.bash
source "$BATS_TEST_DIRNAME/../lib/stacks.bash"

# With 64 KiB a sample, a ring holds every scene, however long a busy machine neglects the recorder.
# shellcheck disable=SC2034 # for the helpers
TIMER=(--events cpu-clock:500000 --ring-pages 8192)
SCENES=(plain callback deep tail prologue aligned no_return same_stack near_stack thread vdso)

setup_file() {
	build "$BIN/optimised" calls.c -g -fomit-frame-pointer
	build "$BIN/framed" calls.c -g -O0 -fno-omit-frame-pointer
}

# record_scenes OPTION PROGRAM SCENE...
record_scenes() {
	record "$1" "$2" 15 "${@:3}"
}

# assert_whole_stacks PROGRAM TAIL_CALLER [SIGNAL_CODE]
assert_whole_stacks() {
	local returns=${3:-<libc>}
	[[ $(uname -m) != aarch64 ]] || returns='<vdso>'
	record_scenes "${METHOD:--g}" "$1" "${SCENES[@]}"
	assert_scene plain "$MAIN;plain;inner"
	assert_scene callback "$MAIN;callback;<libc>;compare"
	assert_scene deep "$MAIN;deep;$(repeated 500 'descend;')inner"
	assert_scene tail "$MAIN;$2inner"
	assert_scene aligned "$MAIN;aligned;inner"
	assert_scene no_return "$MAIN;no_return;ends_in_call;never_returns"
	assert_scene same_stack "$MAIN;same_stack;traps;$returns;handler"
	assert_scene near_stack "$MAIN;near_stack;traps;$returns;handler"
	assert_scene thread "<libc>;worker;inner"
	assert_paths "symbol = 'brief'" "$MAIN;prologue;brief"
	assert_contains "$(paths "comm = 'vdso' AND image = '[vdso]'")" "$MAIN;vdso;<libc>;<vdso>"
	assert_equal "$(count_paths '[[]truncated]*' "comm = 'vdso'")" 0
}

# assert_nearly_all_complete APP
assert_nearly_all_complete() {
	local all whole
	all=$(count_where "app = '$1'")
	assert_between "$all" 200 1000000
	# By where they start, not by the mark. With no root in user code, they are in exec or exit.
	whole=$(sql_rows "WITH RECURSIVE walk(stack, count) AS (
			SELECT stack, count FROM samples WHERE app = '$1'
			UNION ALL
			SELECT parent, count FROM walk JOIN stack ON id = walk.stack WHERE parent)
		SELECT sum(count) FROM walk JOIN stack ON stack.id = walk.stack
			JOIN frame ON frame.id = stack.frame JOIN image ON image.id = frame.image
		WHERE parent IS NULL AND (kind = 'kernel' OR name GLOB 'ld-linux*'
			OR name = '$1' AND address - $(entry_of "$1") BETWEEN 0 AND 64)")
	echo "# $1: $whole of $all stacks are complete" >&3
	((whole * 100 >= all * 99))
}

entry_of() {
	readelf -h "$(distinct app_path "app = '$1'")" | awk '/Entry point/ { print $4 }'
}

# bats test_tags=quick,threads
@test "whole stacks with no frame pointers, and no invented tail caller" {
	assert_whole_stacks "$BIN/optimised" ""
	assert_equal "$(sql "SELECT callgraph FROM run")" auto
}

@test "whole stacks of unoptimised code" {
	assert_whole_stacks "$BIN/framed" "tail;"
}

@test "whole stacks from clang and lld" {
	need_tools clang ld.lld
	COMPILER=clang build program calls.c -fuse-ld=lld
	assert_whole_stacks ./program ""
	COMPILER=clang build program calls.c -fuse-ld=lld -O0 -no-pie
	assert_whole_stacks ./program "tail;"
}

@test "whole stacks from .debug_frame alone" {
	build program calls.c -g -fno-asynchronous-unwind-tables -fno-unwind-tables
	assert_contains "$(readelf -SW program)" .debug_frame
	METHOD=--callgraph=dwarf assert_whole_stacks ./program ""
}

@test "whole stacks of a 32-bit program" {
	need_32_bit
	build program calls.c -m32
	assert_whole_stacks ./program "" "<vdso>"
	record -g ./program 150 recursive
	assert_equal "$(count_paths '[[]truncated]*' "comm = 'recursive'")" 0
}

@test "a 32-bit program by frame pointer" {
	need_32_bit
	build program calls.c -m32 -O0
	record_scenes --callgraph=fp ./program plain large
	assert_scene plain "<libc>;main;plain;inner"
	assert_scene large "<libc>;main;large;inner"
}

# bats test_tags=quick
@test "--callgraph=fp follows frame pointers, and marks a bad address and the kernel's limit" {
	need_x86_64
	record_scenes --callgraph=fp "$BIN/framed" plain large thread damaged deep
	assert_equal "$(sql "SELECT callgraph FROM run")" fp
	assert_scene plain "<libc>;main;plain;inner"
	assert_scene large "<libc>;main;large;inner"
	assert_scene thread "<libc>;worker;inner"
	assert_scene damaged "[truncated];damaged;inner"
	assert_cut "with bad address" "comm = 'damaged' AND symbol = 'burn'"
	local limit
	limit=$(</proc/sys/kernel/perf_event_max_stack)
	((limit < 500)) || cannot_run_here "kernel.perf_event_max_stack has been raised"
	assert_scene deep "[truncated];$(repeated $((limit - 2)) 'descend;')inner"
	assert_cut "too deep" "comm = 'deep' AND symbol = 'burn'"
}

@test "code with no unwind data is crossed, but not by --callgraph=dwarf" {
	build program calls.c -O0 -fno-asynchronous-unwind-tables -fno-unwind-tables
	record_scenes --callgraph=auto ./program plain callback
	assert_scene plain "$MAIN;plain;inner"
	assert_scene callback "$MAIN;callback;<libc>;compare"
	record_scenes --callgraph=dwarf ./program plain
	assert_scene plain "[truncated]"
	assert_cut "without unwind data" "symbol = 'burn'"
}

@test "a stack that is larger than the copy is marked, and continued by valid frame pointers" {
	need_x86_64
	record_scenes -g "$BIN/optimised" large
	assert_scene large "[truncated];large;inner"
	assert_cut "too large" "symbol = 'burn'"
	record_scenes -g "$BIN/framed" large
	assert_scene large "[truncated];<libc>;main;large;inner"
	assert_cut "too large" "symbol = 'burn'"
	record_scenes --callgraph=dwarf "$BIN/framed" large
	assert_scene large "[truncated];large;inner"
}

@test "--stack-size sets how much is copied" {
	record -g --stack-size 32K "$BIN/optimised" 15 medium
	assert_scene medium "[truncated];medium;inner"
	record -g --stack-size 64K "$BIN/optimised" 15 medium
	assert_scene medium "$MAIN;medium;inner"
	record -g --stack-size 257 "$BIN/optimised" 15 deep
	assert_paths_match "symbol = 'burn'" '\[truncated\];(descend;){4,16}inner;burn'
}

# bats test_tags=threads
@test "a stack of 40 KiB is whole by default, also in a thread that was shallow before" {
	bounded operf --quiet -g --no-lines --ring-pages 8192 "$BIN/optimised" 30 medium deepening
	assert_scene medium "$MAIN;medium;inner"
	assert_paths "comm = 'deepening' AND symbol = 'burn'" "<libc>;deepen;inner;burn" \
		"<libc>;deepen;medium;inner;burn"
}

has_whole_stack() {
	[[ $(count_paths "$1" 2>/dev/null) -gt 0 ]]
}

@test "a stack page that was never touched does not cut later stacks" {
	need_x86_64
	start_recorder operf -g --no-lines -F 200 "$BIN/optimised" 60000 sparse
	wait_until has_whole_stack "$MAIN;sparse;inner;burn"
	pkill -P "$RECORDER" -x sparse
	finish "$RECORDER"
	assert_between "$(cuts 'too large')" 1 1000000
}

@test "a return address in no code cuts the stack" {
	record_scenes -g "$BIN/framed" damaged
	assert_scene damaged "[truncated];damaged;inner"
	assert_cut "with bad address" "symbol = 'burn'"
}

@test "a handler on a stack of its own is followed as far as the interrupted function" {
	need_x86_64
	record_scenes -g "$BIN/optimised" high_stack far_stack
	assert_scene high_stack "[truncated];traps;<libc>;handler"
	assert_scene far_stack "[truncated];traps;<libc>;handler"
	assert_cut "too large" "symbol = 'burn'"
}

@test "a coroutine's stack stops where it starts, with a reason" {
	need_x86_64
	local program
	for program in optimised framed; do
		record_scenes -g "$BIN/$program" coroutine
		assert_scene coroutine "[truncated];<libc>;plain;inner"
		assert_cut "without unwind data" "symbol = 'burn'"
	done
}

@test "a caller has the line of its call, and an interrupted function its very address" {
	record_scenes -g "$BIN/optimised" no_return same_stack
	assert_equal "$(sql "SELECT DISTINCT caller.symbol, caller.line
		FROM stacks JOIN stacks AS caller ON caller.stack = stacks.caller
		WHERE stacks.symbol = 'never_returns'")" \
		"ends_in_call|$(grep -n 'LAST CALL' "$WORKLOADS/calls.c" | cut -d: -f1)"
	assert_equal "$(sql "SELECT DISTINCT address FROM stacks WHERE symbol GLOB '*traps'")" \
		"$(printf '0x%016x' "$(address_of traps "$BIN/optimised")")"
}

# bats test_tags=threads
@test "recursion goes on into the kernel, with no marker for a frame" {
	need_root
	record -g "$BIN/framed" 60 recursive
	local path="$MAIN;recursive;(fibonacci;){7,12}<libc>;<kernel>"
	# Others call the second too, as when an exec or a mapping is recorded.
	assert_paths_match "symbol GLOB '*getppid*' AND mode = 'kernel'
		OR symbol = '__task_pid_nr_ns' AND comm = 'recursive'" "$path"
	assert_equal "$(count_paths '[[]truncated]*' "comm = 'recursive'")" 0
	assert_equal "$(sql "SELECT count(*) FROM stacks WHERE address > '0xfffffffffffff000'
		OR image = '[unknown]'")" 0
}

@test "a sample in a PLT stub has its callers, whichever linker made it" {
	need_tools ld.lld objdump
	local linker stub
	for linker in bfd lld; do
		build program plt.c -fno-builtin -fuse-ld=$linker
		stub=0x$(objdump -d program | awk '/<strlen@plt>:/ { print $1 }')
		bounded operf --quiet --callgraph=dwarf --stack-size 1K --events page-faults:1 \
			./program $((stub - $(address_of call_strlen program)))
		assert_paths "symbol = 'strlen@plt'" "$MAIN;fault_in_stub;call_strlen;strlen@plt"
	done
}

@test "a library's first instruction, in _init, has its callers" {
	need_x86_64
	build steps steps.c
	build_plugin plugin.so hot
	bounded operf --quiet --callgraph=dwarf --stack-size 8K --events page-faults:1 \
		./steps load ./plugin.so >/dev/null
	assert_paths_match "image = 'plugin.so'" "$MAIN;.*<libc>;<ld-linux[^;]*>;<plugin.so>"
}

@test "the end of an exec has no user part, and is not cut" {
	need_root
	# shellcheck disable=SC2016 # for the inner shell
	bounded operf --quiet --callgraph=fp --events cpu-clock:100000 \
		sh -c 'for i in $(seq 100); do /bin/true; done'
	assert_between "$(count_paths '<kernel>' "app = 'true'")" 5 100000
	assert_equal "$(count_paths '[[]truncated];<kernel>' "app = 'true'")" 0
}

@test "no stack memory reaches the disk" {
	record_scenes -g "$BIN/optimised" secret
	assert_scene secret "$MAIN;secret;inner"
	run -1 grep -r qrstqrst .
}

@test "without -g a sample has no callers" {
	record "$BIN/optimised" 15 plain
	assert_paths "symbol = 'burn'" burn
	assert_equal "$(sql "SELECT callgraph IS NULL FROM run")" 1
}

@test "bad options are refused before the command runs" {
	local options message
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086 # several options
		run -1 operf $options touch ran
		assert_contains "$output" "$message"
	done <<-'EOF'
		--callgraph=smart|dwarf
		-g --stack-size 255|'255' is not a size from 256 bytes to 64K
		-g --stack-size 65K|'65K' is not a size
		-g --stack-size 1M|'1M' is not a size
		-g --stack-size K|'K' is not a size
		-g --stack-size -512|'-512' is not a size
		-g --stack-size 18014398509481985K|is not a size
		--stack-size 8K|--stack-size needs --callgraph
		--callgraph=fp --stack-size 8K|copies no stack
	EOF
	[[ ! -e ran ]]
	run -1 operf -g dwarf true
	assert_contains "$output" --callgraph=dwarf
}

@test "99% of stacks are complete in the distribution's sqlite3" {
	sed s/1500000/150000/ "$TESTS/bench/query.sql" >query.sql
	record -g --no-lines sqlite3 :memory: '.read query.sql' >/dev/null
	assert_nearly_all_complete sqlite3
}

@test "99% of stacks are complete in the distribution's g++" {
	need_tools g++
	bounded operf --quiet -g --no-lines --events cpu-clock:1000000 \
		g++ -c "$TESTS/bench/compile.cc"
	assert_nearly_all_complete cc1plus
}

@test "99% of stacks are complete in the distribution's python3" {
	need_tools /usr/bin/python3
	record -g --no-lines /usr/bin/python3 -c 'import json, re, time
while time.process_time() < 0.3:
    rows = json.loads(json.dumps([{"key": str(i)} for i in range(2000)]))
    re.findall(r"\d+", json.dumps(sorted(rows, key=lambda row: row["key"])))'
	assert_nearly_all_complete "$(basename "$(realpath /usr/bin/python3)")"
}

@test "reports and SQL views are the same from packed rows as from loose ones" {
	# One sample in its innermost function has enough frames to fill blocks.
	{
		echo '#include "workload.h"'
		echo 'void f0(void) { FOR_MILLISECONDS(50) BURN(100000); }'
		seq 200 | awk '{ printf "void f%d(void) { f%d(); }\n", $1, $1 - 1 }'
		echo 'int main(void) { f200(); }'
	} >chain.c
	cc -g -O0 -I "$WORKLOADS" -o chain chain.c
	record -g ./chain
	record -g --append ./chain
	(($(sql "SELECT min((SELECT count(*) FROM frame_block), (SELECT count(*) FROM stack_block))") >= 4))
	describe() {
		local view
		for view in "" -l "-l -x" "-l -i f0" "-l -d -g" "--tree --inline"; do
			# shellcheck disable=SC2086 # several options
			opreport $view 2>&1
		done
		for view in samples timed_samples stacks; do
			sql "SELECT * FROM $view" | sort
		done
	}
	describe >packed
	edit_rows oprofile_data/current.db
	assert_equal "$(sql "SELECT count(*) FROM frame_block")" 0
	describe >loose
	diff packed loose
	# -l alone loads no addresses or callers, and adds up by function before it filters.
	assert_equal "$(opreport -l --format=json 2>/dev/null |
		jq '[.rows[] | select(.symbol == "f0").samples] | add')" "$(count_where "symbol = 'f0'")"
}
