#!/usr/bin/env bats
# optime --callees and the timed tree, on a program whose calls are known.
# shellcheck disable=SC2154 # `run` sets $stderr.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/calls.bash
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

setup_file() {
	build "$BIN/callees" callees.c -g -O2
}

# time_callees OPTIME_ARGUMENT...: also checks that the program's result is as when unprobed
time_callees() {
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	assert_equal "$(bounded optime --quiet "$@" "$BIN/callees")" "$("$BIN/callees")"
}

@test "--callees counts and times the calls beneath a function, and no others" {
	time_callees -f handle --callees
	assert_equal "$(report_query "SELECT function, calls, timed FROM t ORDER BY 1" --calls)" \
		"complain|1|1 forward|10|10 handle|10|10 leaf|10|10 nap|10|10 on_even|5|5 on_odd|5|5 parse|10|10 strlen|10|10"
	assert_equal "$(calls "min_ns + 0 >= 2000000" nap) $(calls image strlen)" "1 libc.so.6"
	assert_equal "$(calls "wall_ns - self_ns" handle)" \
		"$(report_query "SELECT sum(wall_ns + 0) FROM t WHERE depth = '1'" --tree)"
	assert_equal "$(callers nap)" \
		"handle|callees.c:$(grep -n '^	nap();' "$WORKLOADS/callees.c" | cut -d: -f1)|10"
	assert_equal "$(opexport --format=folded 2>/dev/null | sed -n 's/.*;strlen //p')" "$(calls self_ns strlen)"
	run --separate-stderr opreport --tree
	assert_contains "$output" "callees    handle" "callees      on_odd  (by pointer; not followed)"
}

@test "a deeper tree keeps paths apart, through tail calls and into libraries" {
	local exits
	for exits in return-address instructions; do
		time_callees -f handle --callees=3 --exits=$exits
		assert_equal "$(tree_paths 'handle/[fpl]*')" \
			"handle/forward|10|10 handle/forward/parse|10|10 handle/forward/parse/leaf|30|30 handle/leaf|10|10 handle/parse|10|10 handle/parse/leaf|30|30"
		assert_equal "$(tree_paths 'handle/nap/*')" \
			"handle/nap/nanosleep|10|10 handle/nap/nanosleep/clock_nanosleep|10|10"
	done
}

@test "callees stay right with longjmp, recursion and a tail call through a pointer" {
	time_callees -f risky,descend,dispatch --callees --exits=return-address
	assert_equal "$(tree_paths 'risky/[bl]*')" "risky/bail|10|5 risky/leaf|10|10"
	assert_equal "$(tree_paths 'd*')" \
		"descend|50|50 descend/leaf|50|50 dispatch|10|10 dispatch/on_even|10|10"
}

@test "a named function that is also a callee is counted once, beneath its caller" {
	time_callees -f handle,on_even,nap --callees
	assert_equal "$(tree_paths '*on_even')" "handle/on_even|5|5 on_even|10|10"
	assert_equal "$(tree_paths 'handle/nap*')" "handle/nap|10|10 handle/nap/nanosleep|10|10"
}

@test "--callees refuses what it cannot do, and says what would work" {
	run optime -f handle --callees --count-only "$BIN/callees"
	assert_contains "$output" "--callees needs to see calls end"
	run optime --syscalls --callees "$BIN/callees"
	assert_contains "$output" "--callees needs a function"
	time_callees -f leaf --callees
	run opreport --tree=callers
	assert_contains "$output" "use --callers"
	run bounded optime -f handle --callees=2 --max-functions 10 "$BIN/callees"
	assert_contains "$output" "over 10 call sites" "--callees=1"
}
