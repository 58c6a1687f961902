#!/usr/bin/env bats
# operf --jit: real runtimes get their names and whole stacks, and behave as they do without it.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# Two samples for each millisecond. The workloads spend 600 ms, by their own clocks.
TIMER=(--events cpu-clock:500000:0:0:1)
# A ring holds a second of them: a loss would skew the shares, and add a warning to what is compared.
JIT=(--jit --stack-size 16K --ring-pages 8192)
export DB=../p.db
# So that each method is compiled, or is not, whatever the machine's load.
JAVA_OPTIONS=(-cp "$BIN" -Xbatch -XX:-TieredCompilation -XX:+UseSerialGC -XX:CompileCommand=quiet
	'-XX:CompileCommand=dontinline,*::'{one,two,three} '-XX:CompileCommand=exclude,*::viaInterpreter'
	'-XX:CompileCommand=inline,*::inlined')

# For node -e. The recorder deletes the jitdump once it has read the process's options.
UNTIL_SEEN='while (fs.existsSync("jit-" + process.pid + ".dump"));'

setup_file() {
	build "$BIN/toy_jit" toy_jit.c
	! command -v javac >/dev/null ||
		bounded javac -J-XX:-UsePerfData -J-XX:TieredStopAtLevel=1 -d "$BIN" "$WORKLOADS/Shares.java"
}

# The workloads list their folder, so nothing else is kept there.
enter_work() {
	mkdir work
	cd work || return
	touch -d '1 second ago' ../started
}

need_python() {
	local folder
	folder=$("$TESTS/from-conda-forge" python "$1") || cannot_run_here "$folder"
	PYTHON=("$folder/bin/python" -B)
	enter_work
}

need_node() {
	need_tools node
	enter_work
}

need_agent() {
	need_tools java javac
	[[ -e $OPLITE_BUILD/agent/libjvm.so ]] || skip "the JVM agent was not built"
	enter_work
}

# record_jit ARGUMENT...: keeps what the command printed, and its status, in ../with
record_jit() {
	local status=0
	rm -f "$DB"
	record "${JIT[@]}" --db "$DB" --exit-with-command "$@" >../with 2>../errors || status=$?
	echo "errors: $(<../errors), status $status" >>../with
}

# assert_same_without COMMAND...
assert_same_without() {
	local status=0
	bounded "$@" >../without 2>../errors || status=$?
	echo "errors: $(<../errors), status $status" >>../without
	assert_contains "$(<../without)" "out " "err, status 3"
	assert_equal "$(<../with)" "$(<../without)"
}

# The recorded processes' files here and in /tmp, without their numbers. It deletes those in /tmp.
files_left() {
	local pid
	for pid in $(sql "SELECT DISTINCT pid FROM task"); do
		find /tmp -maxdepth 1 -newer ../started \
			\( -name "perf*-$pid.map" -o -name "jit-${pid}[.-]*" -o -name ".*[-d]$pid" -o -name ".oplite-$pid-*" \) \
			! -name '.java_pid*' -print -delete
	done | cat - <(ls -A) | sed -E 's/0x[0-9a-f]+|[0-9]{2,}/N/g' | sort | xargs
}

# share_of PART WHOLE: of the samples whose folded stack matches WHOLE, those that match PART too
share_of() {
	opexport --format=folded "${@:3}" "$DB" 2>/dev/null | PART=$1 WHOLE=$2 awk '
		$0 ~ ENVIRON["WHOLE"] { all += $NF; if ($0 ~ ENVIRON["PART"]) part += $NF }
		END { print (all >= 100 ? 100 * part / all : "only " all + 0 " samples") }'
}

# assert_shares BEFORE AFTER ROOT: one, two and three stand between the first two patterns
assert_shares() {
	local any="$1(one|two|three)$2"
	assert_near "$(share_of "$1one$2" "$any")" 16.7 5
	assert_near "$(share_of "$1two$2" "$any")" 33.3 5
	assert_near "$(share_of "$1three$2" "$any")" 50 5
	assert_between "$(share_of "^[^;]*;$3" "$any")" 95 100
}

assert_python_shares() {
	assert_shares ';py::' ':[^;]*shares.py' '_start;.*;py::main:.*;py::work:'
	assert_between "$(share_of 'py::three:.*;list_sort.*;py::negative:' 'py::negative')" 95 100
}

@test "Python 3.12 has its shares and whole stacks, with no frame pointers" {
	need_python 3.12
	record_jit "${PYTHON[@]}" "$WORKLOADS/shares.py" 100
	assert_python_shares
	assert_equal "$(files_left)" ""
	assert_same_without "${PYTHON[@]}" "$WORKLOADS/shares.py" 1
	assert_lacks "$(opreport -l "$DB" 2>&1)" "--jit"
}

@test "a child that Python 3.13 forks has its parent's functions on its stack" {
	need_python 3.13
	record_jit sh -c '"$@"; exit' sh "${PYTHON[@]}" "$WORKLOADS/shares.py" 100 fork
	assert_python_shares
	assert_equal "$(files_left)" ""
}

@test "the files that a user asks Python for are kept, and its jitdump is read" {
	need_python 3.13
	# shellcheck disable=SC2016
	echo '"$@" -X perf "$0" 30; PYTHONPERFSUPPORT=1 "$@" "$0" 30; "$@" -X perf_jit "$0" 30' >../script
	# shellcheck disable=SC2016
	record_jit sh -c '. ../script' "$WORKLOADS/shares.py" "${PYTHON[@]}"
	assert_equal "$(files_left)" "/tmp/jit-N.dump /tmp/perf-N.map /tmp/perf-N.map"
	assert_equal "$(distinct pid "stack IN (SELECT stack FROM stacks WHERE caller IN
		(SELECT stack FROM stacks WHERE symbol GLOB 'py::two:*'))" | wc -w)" 3
	assert_between "$(share_of ';_start;.*py::work:' 'py::two')" 95 100
}

@test "a map that Python's code asks for is kept" {
	need_python 3.13
	local code='import sys, time; sys.activate_stack_trampoline("perf"); time.sleep(0.2)'
	echo "$code" >../asks.py
	PYTHONPATH=.. record_jit "${PYTHON[@]}" -c 'import asks'
	assert_equal "$(files_left)" /tmp/perf-N.map
	record_jit "${PYTHON[@]}" -c "$code"
	assert_equal "$(files_left)" /tmp/perf-N.map
}

@test "a map is kept if its writer had gone before its options could be read" {
	need_python 3.13
	cat >../parent.py <<-'EOF'
		import os, signal, subprocess, sys
		os.kill(int(sys.argv[1]), signal.SIGSTOP)
		child = subprocess.Popen([sys.executable, *"-B -X perf -c pass".split()])
		child.wait()
		print(child.pid)
	EOF
	# shellcheck disable=SC2016
	printf '%s\n' '"$@" ../parent.py $PPID; "$@" -X perf -c "import os; print(os.getpid())"' \
		'kill -CONT $PPID' >../script
	record_jit sh ../script "${PYTHON[@]}"
	local pids
	mapfile -t pids <../with
	rm "/tmp/perf-${pids[0]}.map" "/tmp/perf-${pids[1]}.map"
	files_left
}

@test "without --jit, a report names Python, Node.js or the JVM, and the flag" {
	need_python 3.12
	need_tools node java javac
	record --db "$DB" "${PYTHON[@]}" "$WORKLOADS/shares.py" 40
	assert_contains "$(opreport -l "$DB" 2>&1)" \
		"Python 3.12 and later names its functions only if it is started with operf --jit"
	record --db "$DB" node "$WORKLOADS/shares.js" 40
	assert_contains "$(opreport -l "$DB" 2>&1)" "Node.js names its code only if it is started with operf --jit"
	record --db "$DB" java "${JAVA_OPTIONS[@]}" shares.Shares 40
	assert_contains "$(opreport -l "$DB" 2>&1)" "the JVM names its code only under operf --jit"
}

@test "Node.js has its shares, whole stacks and lines, and keeps the user's options" {
	need_node
	echo 'console.log("preloaded")' >../preload.js
	export NODE_OPTIONS="--require ../preload.js"
	record_jit node --no-turbo-inlining --no-concurrent-recompilation "$WORKLOADS/shares.js" 150
	assert_shares ':[^a-z]*o?[^a-z]*' ' [^;]*shares.js' '_start;.*node::Start.*work [^;]*shares.js'
	assert_between "$(percent_where "line = 20 AND file = '$WORKLOADS/shares.js'" \
		"symbol GLOB '*[*]*three *'")" 90 100
	assert_equal "$(files_left)" ""
	assert_same_without node "$WORKLOADS/shares.js" 1
	assert_contains "$(<../with)" preloaded
}

@test "a child Node.js has its shares and whole stacks, also if its code moves" {
	need_node
	record_jit sh -c 'cd /proc && "$@"' sh node --no-turbo-inlining --no-concurrent-recompilation \
		--expose-gc --stress-compaction -e "gc(); require('$WORKLOADS/shares.js')" x 150
	assert_shares ':[^a-z]*o?[^a-z]*' ' [^;]*shares.js' '_start;.*node::Start.*work [^;]*shares.js'
	assert_equal "$(files_left)" ""
}

@test "Node.js prints the same where it cannot write, as do its children and workers" {
	need_node
	local same=$'1\nerrors: , status 0' code
	for code in 'child_process.execFileSync(process.execPath, ["-p", 1], {cwd: "/proc", stdio: "inherit"})' \
		'process.chdir("/proc"); new worker_threads.Worker("console.log(1)", {eval: true})'; do
		record_jit node -e "$code"
		assert_equal "$(<../with)" "$same"
		files_left
	done
	cd /proc
	run -0 record "${JIT[@]}" --db "$BATS_TEST_TMPDIR/p.db" --exit-with-command node -p 1
	assert_equal "$output" 1
}

@test "Node.js loads its startup snapshots, and builds ones that load without --jit" {
	need_node
	echo 'globalThis.x = 1' >../build.js
	echo 'console.log(x)' >../use.js
	node --snapshot-blob ../plain.blob --build-snapshot ../build.js || cannot_run_here "this Node.js has no snapshots"
	local shell
	for shell in "" env; do
		record_jit $shell node --snapshot-blob ../plain.blob ../use.js
		assert_equal "$(<../with)" $'1\nerrors: , status 0'
		record_jit $shell node --snapshot-blob ../ours.blob --build-snapshot ../build.js
		assert_equal "$(node --snapshot-blob ../ours.blob ../use.js)" 1
	done
}

@test "Node.js keeps the options of its --env-file" {
	need_node
	touch ../first.env
	node --env-file=../first.env -e 1 || cannot_run_here "this Node.js has no --env-file"
	echo 'NODE_OPTIONS=--title=first # a comment' >../first.env
	printf '%s\n' '# NODE_OPTIONS=--title=no' 'NODE_OPTIONS="--title=second"' 'NODE_OPTIONS_2=x' >../second.env
	record_jit node --env-file=../first.env -p process.title
	assert_equal "$(head -n 1 ../with)" first
	files_left
	record_jit node --env-file=../first.env --env-file ../second.env -p process.title
	assert_equal "$(head -n 1 ../with)" second
	files_left
}

@test "a Node.js that is killed has names, and leaves nothing behind" {
	need_node
	record_jit node -e "require('$WORKLOADS/shares.js'); process.kill(process.pid, 'SIGKILL')" x 50
	assert_between "$(share_of 'work [^;]*shares.js' 'shares.js')" 90 100
	assert_equal "$(files_left)" ""
}

@test "the files that a user asks Node.js for are kept" {
	need_node
	record_jit node --prof -e "$UNTIL_SEEN"
	assert_equal "$(files_left)" "isolate-N-N-v8.log"
	rm isolate-*
	NODE_OPTIONS=--perf-basic-prof record_jit node -e "$UNTIL_SEEN"
	assert_equal "$(files_left | sed 's/ isolate.*//')" "/tmp/perf-N.map"
	rm -f isolate-*
	record_jit node --perf_prof -e 'setTimeout(() => {}, 1000)'
	assert_equal "$(files_left | sed 's/isolate[^ ]* //')" "jit-N.dump"
}

@test "nothing is deleted through a link that has taken the place of a working folder" {
	need_node
	mkdir ../other
	record_jit node -e "$UNTIL_SEEN"'
		fs.writeFileSync("../other/isolate-0x1-" + process.pid + "-v8.log", "");
		fs.renameSync("../work", "../moved");
		fs.symlinkSync("other", "../work")'
	assert_contains "$(ls ../other)" v8.log
}

@test "root deletes no file of a user other than the process's" {
	need_root
	enter_work
	# shellcheck disable=SC2016
	record_jit "$BIN/toy_jit" map py::f:a.py run a exec /bin/sh -c 'chown 65534 /tmp/perf-$$.map; sleep 0.2'
	assert_equal "$(files_left)" /tmp/perf-N.map
}

@test "a Node.js that is too old for the options, or may make no code, still runs" {
	need_node
	record_jit node --jitless -e 'console.log("ran")'
	assert_contains "$(<../with)" ran "status 0"
	record_jit env node --jitless -e 'console.log("ran")'
	assert_contains "$(<../with)" ran "status 0"
	mkdir ../old
	# shellcheck disable=SC2016
	printf '%s\n' '#!/bin/sh' 'case $NODE_OPTIONS in *--perf*) exit 9; esac' 'echo v8.1.0' >../old/node
	chmod +x ../old/node
	PATH=$PWD/../old:$PATH record_jit node
	assert_equal "$(<../with)" $'v8.1.0\nerrors: , status 0'
}

assert_java_shares() {
	assert_shares ';int shares.Shares.' '[(]' '[^;]*clone[^;]*;start_thread;.*;call_stub;'
	assert_between "$(share_of 'Shares.three[(]int[)];Interpreter;int shares.Shares.leaf[(]int[)] ' \
		'Shares.leaf')" 95 100
}

@test "Java has its shares, whole stacks, lines and inlined methods, and prints nothing more" {
	need_agent
	record_jit sh -c '"$@"; exit' sh java "${JAVA_OPTIONS[@]}" shares.Shares 100
	assert_java_shares
	assert_between "$(share_of 'two[(]int, java.lang.String[[]][[]][)];int shares.Shares.inlined[(]int[)] ' \
		'Shares.two' --inline)" 90 100
	assert_between "$(percent_where "file = 'shares/Shares.java' AND line = 20" \
		"symbol = 'int shares.Shares.one(int)'")" 90 100
	mkdir -p ../source/shares
	cp "$WORKLOADS/Shares.java" ../source/shares
	opannotate --source --search-dirs ../source "$DB" | grep -E '^ *[0-9]+ +[0-9.]+ :.*value \* value \+ i'
	assert_equal "$(files_left)" ""
	assert_same_without java "${JAVA_OPTIONS[@]}" shares.Shares 1
}

@test "java -server is named in every rotated file, and keeps the user's options and files" {
	need_agent
	export JAVA_TOOL_OPTIONS="-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
	run -0 record "${JIT[@]}" --session-dir ../rotated --rotate 200ms \
		java -server "${JAVA_OPTIONS[@]}" shares.Shares 150
	assert_equal "$(grep Picked <<<"$output")" "Picked up JAVA_TOOL_OPTIONS: $JAVA_TOOL_OPTIONS"
	local file named=0
	for file in ../rotated/*.db; do
		(($(DB=$file count_where "symbol GLOB 'int shares.*'") == 0)) || ((++named))
	done
	((named >= 2))
	opimport --quiet ../rotated --db "$DB"
	assert_between "$(percent_where "image LIKE 'anon%'")" 0 10
	assert_contains "$(opreport --inline --debug-info -l "$DB" 2>&1)" "int shares.Shares.inlined(int)"
	assert_equal "$(files_left)" /tmp/perf-N.map
}

# start_java COMMAND...: as $JAVA, waiting for ../go
start_java() {
	rm -f ../ready ../go
	start "$@" "${JAVA_OPTIONS[@]}" shares.Shares 100 ../ready ../go >../java.out 2>../java.err
	JAVA=$!
	wait_until test -e ../ready
}

attach() {
	cd ..
	rm -f p.db
	start_recorder operf "${JIT[@]}" "${TIMER[@]}" --db p.db --pid "$1"
	cd work || return
}

@test "a running JVM with no frame pointers is attached to, twice, and has whole stacks" {
	need_agent
	need_x86_64
	start_java java -XX:-PreserveFramePointer
	attach "$JAVA"
	kill -INT "$RECORDER"
	finish "$RECORDER"
	[[ ! -e /tmp/jit-$JAVA-oplite.dump ]]
	attach "$JAVA"
	touch ../go
	finish "$JAVA" 3
	finish "$RECORDER"
	assert_java_shares
	assert_equal "$(<../java.out)" "out []"
	assert_equal "$(files_left)" ""
}

@test "root attaches to the JVM of a user who cannot read the agent" {
	need_root
	need_agent
	enter_open_folder
	# Root's group can read it, and root keeps that group through seteuid and setegid.
	mkdir -m 750 ../private
	mkdir -m 777 work
	cp -r "$OPLITE_BUILD/operf" ../private
	mkdir ../private/agent
	cp "$OPLITE_BUILD"/agent/*.so ../private/agent
	PATH=$OPEN_FOLDER/private:$PATH
	cd work
	touch ../started
	JAVA_OPTIONS[1]=$OPEN_FOLDER
	start_java setpriv --reuid 65534 --regid 65534 --clear-groups java -XX:-UsePerfData
	cd "$OPEN_FOLDER/work"
	start_recorder setpriv --groups 0 operf --jit "${TIMER[@]}" --db p.db --pid "$JAVA"
	cd work
	touch ../go
	finish "$JAVA" 3
	finish "$RECORDER"
	assert_between "$(percent_where "symbol GLOB 'int shares.Shares.*'")" 80 100
	assert_equal "$(files_left)" ""
}

@test "no signal goes to a JVM that allows no attaching, or to what only looks like one" {
	need_agent
	local counters
	for counters in + -; do
		start_java java -XX:+DisableAttachMechanism "-XX:${counters}UsePerfData"
		attach "$JAVA"
		assert_contains "$(<../recorder.err)" "it was started with -XX:+DisableAttachMechanism"
		kill "$JAVA"
		finish "$JAVA" 143
		finish "$RECORDER"
		assert_equal "$(<../java.out)" ""
	done

	cc -shared -x c -o ../libjvm.so /dev/null
	start env --default-signal=QUIT LD_PRELOAD="$PWD/../libjvm.so" "$BIN/toy_jit" announce ../toy await ../end
	local impostor=$!
	wait_until test -e ../toy
	attach "$impostor"
	assert_contains "$(<../recorder.err)" "it is not ready for the signal"
	touch ../end
	finish "$impostor"
}

@test "a JVM is not attached to without --jit, and --jit says what it cannot attach to" {
	need_agent
	start_java java
	record --db "$DB" --pid "$JAVA" --duration 100ms
	assert_lacks "$(cat "/proc/$JAVA"/task/*/comm 2>/dev/null)" "Attach Listener"
	assert_lacks "$(<"/proc/$JAVA/maps")" oplite-jvmti
	kill "$JAVA"
	finish "$JAVA" 143

	start sleep 60
	run -0 record --jit --db "$DB" --pid $! --duration 100ms
	assert_contains "$output" "found no HotSpot JVM" "operf --jit COMMAND"
	run -1 operf --jit --system-wide
	assert_contains "$output" "--jit needs a command to start, or the --pid of a JVM"
}

@test "an imitation of .NET is switched on, named and cleared up after; other JITs' files stay" {
	enter_work
	local method='void [System.Private.CoreLib] System.Made::Up()[Optimized]'
	# shellcheck disable=SC2016
	local dotnet=(sh -c '[ $((${DOTNET_PerfMapEnabled:-$COMPlus_PerfMapEnabled})) -gt 0 ] && exec "$@"' sh
		"$BIN/toy_jit" memfd doublemapper cd /tmp dump monotonic load "$method" run a run a
		exec /bin/sleep 1)
	record_jit "${dotnet[@]}"
	assert_equal "$(distinct symbol "address LIKE '0x000000002000%'")" "$method"
	assert_equal "$(files_left)" ""
	DOTNET_PerfMapEnabled=1 record_jit "${dotnet[@]}"
	assert_equal "$(files_left)" /tmp/jit-N.dump
	record_jit "$BIN/toy_jit" dump monotonic load dumped slot 1 map mapped run a
	assert_equal "$(files_left)" "/tmp/perf-N.map jit-N.dump"
}
