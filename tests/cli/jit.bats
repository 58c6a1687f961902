#!/usr/bin/env bats
# Code that is made at run time has the name that its maker gave it, or none.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

TOY=("$BIN/toy_jit" pid map_writers)
# shellcheck disable=SC2016
NOTING_PID=(sh -c 'echo $$ >>map_writers && exec "$@"' sh)
NODE=("${NOTING_PID[@]}" node --allow-natives-syntax --no-turbo-inlining)
# A ring then holds 400 ms of samples, where the default holds 50.
STACKS=(-g --stack-size 16K --ring-pages 8192)

setup_file() {
	build "$BIN/toy_jit" toy_jit.c
}

perf_map() {
	echo "/tmp/perf-$(<map_writers).map"
}

# is_mapped NAME PID: whether its perf map has a whole line for it
is_mapped() {
	[[ $(cat "/tmp/perf-$2.map" 2>/dev/null && echo .) == *" $1"$'\n.' ]]
}

# plant FILE: makes it the perf map, as it is
plant() {
	mv "$1" "$(perf_map)"
}

# pause_toy STEP...: records the toy, which takes these steps and then waits for resume
pause_toy() {
	rm -f ready go map_writers
	start_recorder operf "${TIMER[@]}" "${TOY[@]}" "$@" announce ready await go
	wait_until test -e ready
}

resume() {
	touch go
	finish "$RECORDER"
}

# assert_called_by LEAF CALLER, as patterns
assert_called_by() {
	assert_spun "symbol GLOB '$1' AND stack IN (
		SELECT leaf.stack FROM stacks leaf JOIN stacks above ON above.stack = leaf.caller
		WHERE above.image = '[jit]' AND above.symbol GLOB '$2')" 300
}

# assert_reaches LEAF ROOT, as patterns
assert_reaches() {
	assert_spun "symbol GLOB '$1' AND stack IN (
		WITH RECURSIVE below(stack) AS (
			SELECT stack FROM stacks WHERE symbol GLOB '$2'
			UNION SELECT stacks.stack FROM below JOIN stacks ON caller = below.stack)
		SELECT stack FROM below)" 300
}

@test "a perf map names code, before or after it runs, and is not needed again" {
	need_tools jq
	record "${TOY[@]}" map 'first(int, char) const' run a run a slot 1 run b map second \
		slot 2 run c
	remove_perf_maps
	assert_runs_named 'a|first(int, char) const' 'b|second' 'c|'
	assert_equal "$(hottest_reported --threshold 0)" 'first(int, char) const'
}

@test "bad lines of a perf map are skipped, and so is an unfinished one" {
	record "${TOY[@]}" text $'\nwords\n20000100 zz bad\n20000100 100\n20000100 0 empty\n' \
		text $'20000100 ffffffffffffffff wraps\n0x20000000 0x100 prefixed\r\n' \
		run a slot 1 run b slot 2 map whole run c slot 3 partial cut_sho run d
	assert_runs_named 'a|prefixed' 'b|' 'c|whole' 'd|'
}

@test "two names for an address in a perf map are ambiguous, but one name twice is not" {
	record "${TOY[@]}" map old run a map new run b slot 1 map same map same run c
	assert_runs_named 'a|[ambiguous: old or new]' 'b|[ambiguous: old or new]' 'c|same'
}

# bats test_tags=threads
@test "a perf map is followed as it grows, and names appear while recording" {
	start_recorder operf "${TIMER[@]}" "${TOY[@]}" map early run a slot 1 partial la run b \
		await go text $'te\n' slot 2 map last run c
	wait_until has_committed "symbol = 'early'"
	resume
	assert_runs_named 'a|early' 'b|late' 'c|last'
}

@test "a perf map that is written afresh does not rename what ran before" {
	start_recorder operf "${TIMER[@]}" "${TOY[@]}" map old run a slot 1 map kept run b \
		await go restart - slot 0 map new
	wait_until has_committed "symbol = 'kept'"
	resume
	assert_runs_named 'a|[ambiguous: old or new]' 'b|kept'
}

@test "a perf map and a jitdump that are deleted while recording are still read" {
	start_recorder operf "${TIMER[@]}" "${TOY[@]}" dump monotonic map early run a await go \
		slot 1 map mapped run b slot 2 load dumped run c
	wait_until has_committed "comm = 'a'"
	rm "$(perf_map)" jit-*.dump
	resume
	assert_runs_named 'a|early' 'b|mapped' 'c|dumped'
}

# bats test_tags=threads,quick
@test "a jitdump names a reused address by the time, and follows moved code" {
	record "${TOY[@]}" dump monotonic run a load old run b load new run c move 1 run d \
		slot 0 load newest run e
	rm jit-*.dump
	assert_runs_named 'a|' 'b|old' 'c|new' 'd|new' 'e|newest'
}

@test "a jitdump that is written late gives no wrong name" {
	start_recorder operf "${TIMER[@]}" "${TOY[@]}" dump monotonic load old run a \
		buffer new run b slot 1 buffer other run c await go
	wait_until has_committed "comm = 'c'"
	resume
	local both="'[ambiguous: old or new]'"
	assert_spun "comm = 'a' AND symbol IN ('old', $both)" 30
	assert_spun "comm = 'b' AND symbol IN ('new', $both)" 30
	assert_none "comm = 'a' AND symbol = 'new' OR comm = 'b' AND symbol = 'old'"
	assert_spun "comm = 'c' AND symbol = 'other'" 30
}

@test "of 200,000 functions in a jitdump, only those that ran are stored" {
	record "${TOY[@]}" dump monotonic load first run a loads 200000 slot 1 load last move 2 run b
	assert_runs_named 'a|first' 'b|last'
	assert_equal "$(sql "SELECT count(*) FROM symbol WHERE name LIKE 'unused%'")" 0
	assert_equal "$(ls oprofile_data)" current.db
}

@test "a small jitdump of huge functions does not take gigabytes" {
	need_tools python3
	local kib
	kib=$(bounded python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' \
		operf --quiet "${TIMER[@]}" "${TOY[@]}" dump monotonic wide 50000 load last run a)
	assert_runs_named 'a|last'
	assert_between "$kib" 1 500000
}

@test "the times of a jitdump with another clock are not believed" {
	local clock
	for clock in tsc realtime cpu; do
		record "${TOY[@]}" dump $clock load old run a load new run b slot 1 load only run c
		assert_runs_named 'a|[ambiguous: old or new]' 'b|[ambiguous: old or new]' 'c|only'
		assert_contains "$(opreport --info)" "is not timed by CLOCK_MONOTONIC"
	done
}

@test "names survive when mprotect announces their memory again" {
	record "${TOY[@]}" dump monotonic load dumped run a slot 1 map mapped run b \
		flip 65536 run c slot 0 run d
	assert_runs_named 'a|dumped' 'b|mapped' 'c|mapped' 'd|dumped'
}

@test "code with no names goes to its process's anonymous memory, with the remedy" {
	record "${TOY[@]}" run a fork map_writers run b
	assert_runs_named 'a|' 'b|'
	assert_contains "$(opreport --info)" "node --perf-prof"
	assert_lacks "$(opreport --info)" "[jit]"
}

@test "the remedy names Node.js, also if its file has a version in its name" {
	cp "$BIN/toy_jit" node22
	record ./node22 run a
	assert_contains "$(opreport --info)" "Node.js names its code only if"
}

@test "code in a memfd, or in a file that is no ELF file, takes its runtime's names" {
	record "${TOY[@]}" memfd heap run a map late slot 1 dump monotonic load dumped run b
	assert_runs_named 'a|late' 'b|dumped'
	record "${TOY[@]}" map mapped file code.dll run a
	assert_runs_named 'a|mapped'
	record "${TOY[@]}" file code.dll run a memfd heap run b
	assert_spun "comm = 'a' AND image = 'code.dll'" 30
	assert_spun "comm = 'b' AND image LIKE 'memfd:heap (tgid:%'" 30
}

@test "a report warns of a perf map that was written after its code ran" {
	local warning="was not written as its code was made"
	record "${TOY[@]}" map timely run a
	assert_lacks "$(opreport -l 2>&1)" "$warning"
	record "${TOY[@]}" run a map Interpreter
	assert_contains "$(opreport -l 2>&1)" "$warning"
	[[ $(stat -c %W "$(perf_map)") != 0 ]] || cannot_run_here "/tmp has no times of creation"
	record "${TOY[@]}" run a run a map late
	assert_contains "$(opreport -l 2>&1)" "$warning"
}

@test "opimport reads the perf maps and jitdumps that it is pointed to, and no others" {
	need_tools perf
	local perf=(bounded perf record --quiet --no-buildid-cache -e cpu-clock:u -c 200000)
	local steps=(dump monotonic load old run a load new run b slot 1 map mapped run c memfd heap run d)
	"${perf[@]}" -k mono "${TOY[@]}" "${steps[@]}"
	opimport --quiet perf.data
	assert_none "image = '[jit]'"
	mkdir moved
	mv jit-*.dump moved
	opimport --quiet perf.data --jit "moved,$(perf_map)"
	assert_runs_named 'a|old' 'b|new' 'c|mapped' 'd|mapped'

	touch perf-1.map other.map
	run -0 opimport perf.data --jit perf-1.map
	assert_contains "$output" "nothing was read from perf-1.map"
	run -1 opimport perf.data --jit other.map
	assert_contains "$output" "call it perf-PID.map or jit-PID.dump"

	"${perf[@]}" "${TOY[@]}" "${steps[@]}"
	opimport --quiet perf.data --jit .,/tmp
	assert_runs_named 'a|[ambiguous: old or new]' 'b|[ambiguous: old or new]' 'c|mapped' 'd|mapped'
	assert_contains "$(opreport --info)" "perf record -k mono"
}

@test "a perf map that is older than its process, a link or a pipe is ignored" {
	local kind
	echo '20000000 100 planted' >planted
	for kind in fresh old link pipe; do
		pause_toy run a
		case $kind in
		fresh) cp planted "$(perf_map)" ;;
		old) touch -d '1 hour ago' planted && cp -p planted old && plant old ;;
		link) touch planted && ln -sf "$PWD/planted" "$(perf_map)" ;;
		pipe) mkfifo pipe && plant pipe ;;
		esac
		resume
		remove_perf_maps
		if [[ $kind == fresh ]]; then
			assert_runs_named 'a|planted'
		else
			assert_runs_named 'a|'
		fi
	done
}

@test "another user's perf map is ignored" {
	need_root
	pause_toy run a
	echo '20000000 100 planted' >planted
	chown 65534 planted
	plant planted
	resume
	assert_runs_named 'a|'
}

@test "a process that gives up root keeps its perf map, opened before or after" {
	need_root
	chmod 755 .
	start "${TOY[@]}" map as_root user 65534 await go run a
	wait_until grep -q '^Uid:.65534' "/proc/$!/status"
	start_recorder operf "${TIMER[@]}" --pid $!
	resume
	assert_runs_named 'a|as_root'

	rm go
	start "${TOY[@]}" announce ready await go run a await drop user 65534 map as_nobody await end
	local target=$!
	wait_until test -e ready
	start_recorder operf "${TIMER[@]}" --pid "$target"
	touch go
	wait_until has_committed "comm = 'a'"
	touch drop
	wait_until is_mapped as_nobody "$target"
	kill -INT "$RECORDER"
	finish "$RECORDER"
	assert_runs_named 'a|as_nobody'
}

@test "a forked child that maps nothing new is named from its own perf map" {
	record "${TOY[@]}" map parent run a fork map_writers map child run b
	assert_runs_named 'a|parent' 'b|child'
}

@test "names do not cross an exec" {
	mkdir other
	start_recorder operf "${TIMER[@]}" "${TOY[@]}" dump monotonic load old run a \
		slot 1 map old_mapped run b slot 2 run c await go \
		exec "$BIN/toy_jit" cd other dump monotonic run d load new run e slot 2 map new_mapped run f
	wait_until has_committed "symbol = 'old_mapped'"
	resume
	assert_runs_named 'a|old' 'b|old_mapped' 'c|' 'd|' 'e|new' 'f|new_mapped'
}

@test "attaching finds the names that were written before" {
	start "${TOY[@]}" dump monotonic load old load dumped slot 1 map mapped announce ready \
		await go run a slot 0 run b load new run c
	wait_until test -e ready
	start_recorder operf "${TIMER[@]}" --pid $!
	resume
	assert_runs_named 'a|mapped' 'b|dumped' 'c|new'
}

@test "an ordinary user gets the names too" {
	enter_open_folder
	unprivileged operf --quiet "${TIMER[@]}" ../toy_jit pid map_writers dump monotonic \
		load dumped run a slot 1 map mapped run b
	assert_runs_named 'a|dumped' 'b|mapped'
}

@test "Node.js is named from its perf map, with stacks through its code" {
	need_tools node
	record "${STACKS[@]}" "${NODE[@]}" --perf-basic-prof "$WORKLOADS/hot.js"
	remove_perf_maps
	assert_called_by '*:[*]hotLeaf *hot.js:5*' '*hotCaller *hot.js:12*'
	assert_reaches '*hotLeaf*' 'node::Start(*'
}

@test "Node.js is named from its jitdump" {
	need_tools node
	record "${NODE[@]}" --perf-prof "$WORKLOADS/hot.js"
	[[ ! -e $(perf_map) ]]
	rm jit-*.dump
	assert_spun "image = '[jit]' AND symbol GLOB '*:[*]hotLeaf *hot.js:5*'" 300
	assert_none "image LIKE 'anon%'"
}

@test "a running Node.js can be attached to" {
	need_tools node
	start "${NODE[@]}" --perf-basic-prof "$WORKLOADS/hot.js" ready go
	wait_until test -e ready
	start_recorder operf "${TIMER[@]}" --pid $!
	resume
	assert_spun "image = '[jit]' AND symbol GLOB '*:[*]hotLeaf *hot.js:5*'" 300
}

@test "a JVM is named from the perf map that it writes as it exits, with stacks" {
	need_tools java javac
	bounded javac -J-XX:-UsePerfData -J-XX:TieredStopAtLevel=1 -d . "$WORKLOADS/Hot.java"
	record "${STACKS[@]}" "${NOTING_PID[@]}" java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
		-XX:+PreserveFramePointer -XX:-UsePerfData -Xcomp -XX:-Inline \
		-XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,Hot::hot*' Hot
	remove_perf_maps
	assert_called_by 'int Hot.hotLeaf(int)' 'int Hot.hotCaller(int)'
	assert_reaches 'int Hot.hotLeaf(int)' Interpreter
	assert_contains "$(opreport -l 2>&1)" "was not written as its code was made" "operf --jit"
}

@test "a method that .NET replaced on the stack has its true caller, and does not call itself" {
	need_x86_64
	build toy toy_jit.c -fno-omit-frame-pointer
	local steps=(osr x dump monotonic load 'M[QuickJitted]' slot 1 load 'M[OptimizedTier1OSR]' slot 0 run a run a)
	local pair callers
	for pair in 'auto:;main;run' 'fp:;main;[missing caller]'; do
		record --callgraph="${pair%%:*}" ./toy "${steps[@]}"
		callers=$(opexport --format=folded 2>/dev/null | sed -n 's/^\(.*\);M.OptimizedTier1OSR. \([0-9]*\)$/\2 \1/p' |
			sort -rn | head -n 1)
		assert_equal ";main;${callers#*;main;}" "${pair#*:}"
	done
}
