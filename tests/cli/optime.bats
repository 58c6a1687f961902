#!/usr/bin/env bats
# optime on programs whose calls are known.
# shellcheck disable=SC2154 # `run` sets $stderr.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/calls.bash
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

setup_file() {
	build "$BIN/timed" timed.c -g
}

need_probes() {
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
}

# time_calls OPTIME_ARGUMENT...
time_calls() {
	need_probes
	bounded optime --quiet "$@"
}

# in_tracefs COMMAND: runs a shell command in the folder, wherever it is mounted
in_tracefs() {
	unshare --mount sh -c "mkdir -p tracefs && mount -t tracefs nodev tracefs && cd tracefs && $1"
}

# has_no_probes PID: the status is 1 if it has some, and 2 if tracefs could not be read
has_no_probes() {
	local events
	events=$(in_tracefs 'cat dynamic_events') || return 2
	[[ $events != *"oplite/t$1_"* ]]
}

@test "2 ms of spinning and 3 of sleep read as 2 ms of CPU time and 5 or more in all" {
	need_probes
	run --separate-stderr bounded optime -f spin_and_sleep,sleep_around --trace "$BIN/timed" measured 41
	assert_equal "$status" 0
	assert_equal "$output" ""
	assert_contains "$stderr" "calls  " "  median  " "timed  spin_and_sleep"
	assert_contains "$stderr" "probing cost about" "next, run: opreport --trace"
	# The median, as a virtual machine's stolen time can fall in any one call. What going to sleep
	# costs depends on the machine, so the upper bound is what the caller measured.
	assert_between "$(report_query "SELECT cpu_ns FROM t WHERE function = 'spin_and_sleep'
		ORDER BY cpu_ns + 0 LIMIT 1 OFFSET 20" --trace)" 1950000 $(($(sort -n spent | sed -n 21p) + 50000))
	assert_equal "$(calls "calls, min_ns + 0 >= 5000000, exact" spin_and_sleep)" "41|1|true"
	assert_equal "$(calls "wall_ns - self_ns" sleep_around)" "$(calls wall_ns spin_and_sleep)"
}

@test "the stated cost of a probe is within a factor of two of what its caller measures" {
	local exits measured
	for exits in return-address instructions; do
		# Each side takes its quickest batch, and the least of five runs outlasts a slow spell.
		for _ in {1..5}; do
			time_calls -f nearly_empty --exits=$exits "$BIN/timed" clocked 20 >>"$exits.measured"
			calls probe_cost_ns nearly_empty >>"$exits.stated"
		done
		measured=$(sort -n "$exits.measured" | head -n 1)
		assert_between "$(sort -n "$exits.stated" | head -n 1)" $((measured / 2)) $((measured * 2))
	done
}

@test "the totals and percentiles are those of the single calls" {
	time_calls -f leaf --trace "$BIN/timed" leaf 999
	assert_equal "$(calls "wall_ns, cpu_ns, min_ns, max_ns" leaf)" "$(report_query "SELECT
		sum(wall_ns), sum(cpu_ns), min(wall_ns + 0), max(wall_ns + 0) FROM t" --trace)"
	local each exact
	for each in p50_ns:499 p99_ns:989; do
		exact=$(report_query "SELECT wall_ns FROM t ORDER BY wall_ns + 0 LIMIT 1 OFFSET ${each#*:}" --trace)
		assert_near "$(calls "${each%:*}" leaf)" "$exact" "$exact / 60"
	done
	assert_equal "$(report_query "SELECT sum(calls) FROM t" --histogram)" 1000
}

# bats test_tags=threads
@test "counts per call site are exact across threads and forks" {
	time_calls -f leaf --exit-with-command "$BIN/timed" family 500
	assert_family_calls 500
	assert_equal "$(calls calls leaf --by thread)" "501 501 501 501 501 501"
	assert_equal "$(calls calls leaf --by process)" "1503 1503"
}

@test "a thread's exit does not take the probes off a relative that shares its CPU" {
	need_two_cpus
	printf '6.12\n%s\n' "$(uname -r)" | sort --check=quiet --version-sort ||
		cannot_run_here "before Linux 6.12 this is not always exact"
	time_calls -f "leaf@$BIN/timed" taskset -c "$CPU_A" \
		sh -c "for _ in 1 2 3 4 5 6 7 8 9 10; do $BIN/timed sleep 30 family 3; done"
	assert_equal "$(calls "calls, exact" leaf)" "240|true"
}

@test "a running process is timed from a library's name, and another user of the file is not" {
	need_probes
	start "$BIN/timed" await 1 sleep 1 sleep 1 sleep 1 await 2
	local target=$!
	wait_until test "/proc/$target/exe" -ef "$BIN/timed"
	wait_until grep -q libc "/proc/$target/maps"
	start_recorder optime -f sleep_for -f usleep@libc -p "$target"
	"$BIN/timed" sleep 1
	touch go1 go2
	finish "$target"
	finish "$RECORDER"
	assert_equal "$(calls "calls, pid" sleep_for --by pid)" "3|$target"
	assert_equal "$(report_query "SELECT sum(calls) FROM t WHERE caller = 'sleep_for'" --callers)" 3
}

@test "a table of callers with no rows is not headed as system calls" {
	time_calls -f recurse "$BIN/timed" sleep 1
	run -0 opreport --calls --callers
	assert_contains "$output" "function  caller"
}

@test "recursion across CPUs is timed once, and the kernel's limit on its depth is told" {
	time_calls -f recurse --exits=instructions "$BIN/timed" recurse 100
	assert_equal "$(calls "calls, timed, wall_ns = max_ns, self_ns = max_ns, min_ns + 0 >= 20000000" recurse)" \
		"100|100|1|1|1"
	time_calls -f recurse --exits=return-address "$BIN/timed" recurse 100
	assert_equal "$(calls "calls, timed, wall_ns = max_ns" recurse)" "100|64|1"
	run opreport --calls
	assert_contains "$output" "36 calls were nested more than 64 deep" "--exits=instructions"
}

@test "tail calls, a loop to a function's start and longjmp are told apart, by each method" {
	local method
	for method in --exits=return-address --exits=instructions; do
		time_calls -f "$ODD_FUNCTIONS" "$method" "$BIN/timed" tail 3 loops 4 escapes 5
		assert_odd_calls_timed
	done
	assert_contains "$(opreport --calls 2>&1)" "5 calls of escape_if counted but not timed"
	time_calls -f "$ODD_FUNCTIONS" --count-only "$BIN/timed" tail 3 loops 4 escapes 5
	assert_odd_calls_counted
	assert_equal "$(calls "timed, wall_ns" loop_at_entry)" "0|"
}

@test "a time that stops at a jump into a library is a lower bound, and is avoided where it can be" {
	time_calls -f nap --trace --exits=instructions "$BIN/timed" nap 20
	assert_equal "$(calls "calls, exact, cut_short" nap)" "1|false|1"
	assert_contains "$(opreport --calls 2>&1)" " >=" "ended in a jump"
	assert_contains "$(opreport --trace)" "nap   >="
	time_calls -f nap --stacks "$BIN/timed" nap 20
	assert_equal "$(calls "exact, min_ns + 0 >= 20000000" nap)" "true|1"
}

@test "a C++ name matches in each of its spellings" {
	need_tools c++
	c++ -o names -x c++ - <<-'END'
		namespace ns { template <class A, class B> A add(A a, B b) { return a + b; }
			struct W { int get(int, int) const { return 0; } int get() { return 1; } }; }
		int main() { ns::W w; return ns::add(1, 2L) + ns::add(1, 2) + w.get(1, 2) + w.get(); }
	END
	local each
	for each in 'add:2' 'ns::add:2' 'ns::add<int,long>:1' 'int ns::add<int, long>(int, long):1' \
		'W::get:2' 'ns::W::get(int,int):1' 'ns::*:4'; do
		assert_equal "$(optime --list "${each%:*}@names" ./names | grep -c ' names ') ${each%:*}" "${each##*:} ${each%:*}"
	done
}

@test "functions that jump to each other are counted, and a jump that is not taken is no call" {
	local method
	for method in --exits=auto --count-only; do
		time_calls -f ping "$method" "$BIN/timed" ping 100
		assert_equal "$(calls calls ping)" 101
		time_calls -f ping,pong "$method" "$BIN/timed" dispatch 20
		assert_equal "$(report_query "SELECT function, caller, calls FROM t ORDER BY 1, 2" --callers)" \
			"ping|dispatch|10 ping|pong|10 pong|dispatch|10"
	done
}

@test "a C program survives exceptions of a plugin or of a library's own runtime, and signal stacks" {
	need_tools c++
	need_probes
	cat >thrower.cpp <<-'END'
		extern "C" int catches(void (*through)(void (*)(void)))
		{ try { through([] { throw 1; }); } catch (int) { return 0; } return 1; }
	END
	cat >host.c <<-'END'
		#include <dlfcn.h>
		#include <signal.h>
		int catches(void (*)(void (*)(void)));
		__attribute__((noipa)) void each(void (*call)(void)) { call(); __asm__(""); }
		#if defined(PLUGIN)
		int main(void) { return ((__typeof__(&catches))dlsym(dlopen("./thrower.so", RTLD_NOW), "catches"))(each); }
		#elif defined(SIGNAL_STACK)
		static void nothing(void) {}
		static void on_signal(int number) { each(nothing); __asm__("" : : "r"(number)); }
		static void interrupted(void) { raise(SIGUSR1); }
		int main(void) { char above[1 << 16]; sigaltstack(&(stack_t){above, 0, sizeof(above)}, 0);
			sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, 0);
			each(interrupted); return 0; }
		#else
		int main(void) { return catches(each); }
		#endif
	END
	c++ -shared -fPIC -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -o thrower.so thrower.cpp
	local way
	for way in -DPLUGIN -DSIGNAL_STACK ./thrower.so; do
		cc -O2 -o host host.c "$way"
		time_calls -f each --exit-with-command ./host
		assert_between "$(calls calls each)" 1 2
	done
}

@test "a constant inside a function is not taken for a return instruction" {
	need_x86_64
	cc -o constant -x c - <<-'END'
		int constant(void);
		__asm__(".text; .type constant, @function; constant: mov 1f(%rip), %eax; ret;"
			"1: .long 0x909090c3; .size constant, . - constant");
		int main(void) { return constant() != (int)0x909090c3; }
	END
	time_calls -f constant --exits=instructions --exit-with-command ./constant
	assert_equal "$(calls timed constant)" 1
}

@test "a probed file can be overwritten or replaced, and the counts are then not called exact" {
	build other timed.c -O1
	cp "$BIN/timed" app
	time_calls -f '*@./app' --exit-with-command sh -c './app leaf 1 && cp other app && ./app leaf 1'
	assert_equal "$(calls "calls, exact" leaf)" "2|false"
	assert_contains "$(opreport --calls 2>&1)" "app was opened for writing"
	time_calls -f leaf@./app sh -c 'rm app && cp other app && ./app leaf 1'
	assert_equal "$(calls "calls, exact" leaf)" "0|false"
	assert_contains "$(opreport --calls 2>&1)" "app was replaced"
}

@test "exceptions pass through a probed function, which needs no other program" {
	need_tools c++
	need_probes
	COMPILER=c++ build throws throws.cpp -g
	assert_equal "$(time_calls -f rows::Parser::parse --args ./throws)" "caught 5"
	assert_equal "$(calls "calls, timed, min_ns + 0 >= 2000000" 'rows::*')" "10|5|1"
	assert_contains "$(opreport --trace)" "rows::Parser::parse(this=0x" ", index=4) = 4   "
	assert_equal "$(bounded env PATH="$OPLITE_BUILD" optime -q -f parse ./throws)" "caught 5"
	assert_equal "$(calls "calls, timed" 'rows::*')" "10|5"
}

@test "a program that switches stacks, or that runs under seccomp, goes on as it would" {
	build switching timed.c -DWITH_COROUTINES
	time_calls -f yield --exit-with-command ./switching coroutines 50
	assert_equal "$(calls calls yield)" 100
	time_calls -f leaf,call_leaf --exit-with-command "$BIN/timed" confined 7
	assert_equal "$(calls "calls, timed" leaf)" "8|8"
}

@test "Go is counted, once for each call though its stack grows, and not timed" {
	need_tools go
	need_probes
	GOCACHE=${GOCACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/go-build} go build -o grows "$WORKLOADS/grows.go"
	assert_equal "$(time_calls -f main.descend ./grows)" "depth 1000"
	assert_equal "$(report_query "SELECT caller, calls FROM t" --callers)" "main.descend|999 main.main|1"
	assert_contains "$(opreport --calls 2>&1)" "counted but not timed: main.descend, as Go"
}

@test "every function of a program can be probed at once, and the counts are callgrind's" {
	need_tools valgrind
	local work=(family 20 recurse 30 mixed 2 tail 2 lines 10 inlined 3) ours theirs
	time_calls -f '*@timed' --count-only --exit-with-command "$BIN/timed" "${work[@]:2}"
	ours=$(report_query "SELECT function || ':' || calls FROM t WHERE calls + 0 AND
		source GLOB 'timed.c:*' ORDER BY function" --calls)
	valgrind -q --tool=callgrind --callgrind-out-file=counts --compress-strings=no --separate-recs=1 \
		--demangle=no "$BIN/timed" "${work[@]:2}"
	theirs=$(awk -F '[= ]' '/^cfn=/ { callee = $2 } /^calls=/ { calls[callee] += $2 }
		END { for (name in calls) print name ":" calls[name] }' counts |
		grep -E "^($(nm -l "$BIN/timed" | awk '/ [tT] .*timed\.c:/ { print $3 }' | paste -sd '|')):" |
		sort -t: -k1,1 | paste -sd ' ')
	assert_contains "$ours" recurse:30 spin_and_sleep:4 main:1
	assert_equal "$ours" "$theirs"
	time_calls -f '*@timed' --exit-with-command "$BIN/timed" "${work[@]}"
	assert_family_calls 20
}

@test "--args names the parameters and shows the result" {
	time_calls -f add_up,sleep_around,spin_and_sleep --args "$BIN/timed" arguments 5 mixed 1
	run --separate-stderr opreport --trace --no-header
	assert_equal "$(sed -E 's/^ +[0-9.]+  //; s/   [0-9.]+ [num]?s.*//; 1s/[0-9]+/N/g' <<<"$output")" "$(
		cat <<-'END'
			thread N (timed) of process N
			add_up(small=-5, ignored=?, text=0x1230 [unreadable], byte=200, flag=true) = 198
			sleep_around()
			  spin_and_sleep()
		END
	)"
	build bare timed.c
	time_calls -f add_up --args ./bare arguments 0
	assert_contains "$(opreport --trace)" "add_up(arg1=0x0, arg2=0x1230, arg3=0xc8, arg4=0x1, " ") = 0xcb"
}

@test "--args follows parameters that clang has moved" {
	need_tools clang
	clang -O2 -g -o moved -x c - <<-'END'
		volatile int kept;
		static __attribute__((noinline)) void keep(int unused, int second, int third) { kept = second; kept = third; }
		int main(int argc, char **argv) { keep(argc, argc + 20, argc + 30); keep(argc + 1, argc + 21, argc + 31); }
	END
	time_calls -f keep --args ./moved
	assert_contains "$(opreport --trace)" "keep(unused=?, second=21, third=31)"
}

@test "a 32-bit program has its callers, arguments and system calls" {
	need_32_bit
	need_probes
	build timed32 timed.c -m32 -g -idirafter /usr/include/x86_64-linux-gnu
	time_calls -f leaf,add_up --syscalls --args ./timed32 family 2 arguments 5 failures 3
	assert_family_calls 2
	assert_contains "$(opreport --trace)" "add_up(small=-5, ignored=?, text=0x1230, byte=200, flag=true) = 198"
	assert_equal "$(calls "image, calls" getppid) $(calls errors close)" "[32-bit syscall]|3 3"
}

# bats test_tags=threads
@test "--slower-than keeps only the slow calls, and the trace has a stated limit" {
	time_calls -f sleep_for --args --slower-than 1s "$BIN/timed" sleep 0 sleep 1000 sleep 0
	assert_equal "$(report_query "SELECT arguments FROM t" --trace) $(calls calls sleep_for)" "milliseconds=1000 3"
	time_calls -f leaf --trace=10 "$BIN/timed" leaf 99
	assert_equal "$(report_query "SELECT count(*) FROM t" --trace) $(calls calls leaf)" "10 100"
	assert_contains "$(opreport --trace 2>&1)" "only the first 10 calls, and lacks 90 more"
}

@test "--lines gives each line's hits and time" {
	time_calls -f by_lines --lines "$BIN/timed" lines 100
	assert_lines_hit
	build bare timed.c
	run -2 time_calls -f by_lines --lines ./bare
	assert_contains "$output" "--lines needs debug data for by_lines" "-g"
}

@test "--events counts within each call, though it moves between CPUs" {
	time_calls -f fault_pages --events page-faults "$BIN/timed" faults 100 faults 100
	assert_equal "$(calls '"page-faults_calls"' fault_pages)" 10
	assert_between "$(calls '"page-faults"' fault_pages)" 2000 2020
}

# bats test_tags=threads
@test "--stacks keeps whole backtraces, also through other probed calls" {
	time_calls -f leaf,call_leaf --stacks "$BIN/timed" family 3
	assert_equal "$(report_query "SELECT sum(calls) FROM t WHERE stack GLOB '_start;*;main;family;call_leaf;leaf'
		UNION ALL SELECT sum(calls) FROM t WHERE stack GLOB '*;in_thread;call_leaf;leaf'" --stacks)" "8 16"
	assert_family_calls 3
}

# bats test_tags=threads
@test "system calls and their errors are counted as strace -fc counts them" {
	need_tools strace
	local work=(sh -c "ls -l /usr/share/man /missing >/dev/null 2>&1; exec $BIN/timed failures 7") fixed
	# Both under timeout, which resets ignored signals: a shell's calls depend on those.
	bounded strace -fc -U name,calls,errors -o counts "${work[@]}"
	time_calls --syscalls "${work[@]}"
	# Whether a child's signal comes first, and so these, can differ from run to run.
	fixed="function NOT IN ('wait4', 'rt_sigreturn', 'vfork', 'clone')"
	assert_equal "$(report_query "SELECT function, calls, errors FROM t WHERE $fixed ORDER BY 1" --calls)" \
		"$(awk '$2 ~ /^[0-9]+$/ && $1 !~ /^(total|wait4|rt_sigreturn|vfork|clone)$/ {
			print $1 "|" $2 "|" $3 + 0 }' counts | sort -t '|' -k1,1 | paste -sd ' ')"
	assert_equal "$(calls calls execve)" 3
	time_calls --syscalls -f leaf "$BIN/timed" leaf 5 refused 7
	assert_equal "$(calls "calls, errors" getppid)|$(calls function 'syscall_*')$(calls function 'u*probe')" "7|7|"
	time_calls --syscalls --args "$BIN/timed" failures 1
	in_tracefs 'test -d events/syscalls' || cannot_run_here "this kernel does not describe its system calls"
	assert_contains "$(opreport --trace)" "close(fd=4294967295) = -9 (Bad file descriptor)" "openat(dfd=-100, filename=0x"
}

@test "a name can be a clone, an IFUNC, two statics or an address" {
	time_calls -f cloned,partly_inlined,strlen,strchr --exit-with-command "$BIN/timed" inlined 3 strings 50
	assert_equal "$(calls calls 'cloned.*') $(calls calls partly_inlined)" "2 1"
	assert_equal "$(report_query "SELECT function, calls FROM t WHERE caller = 'strings' ORDER BY 1" --callers)" \
		"strchr|50 strlen|50"
	assert_contains "$(opreport --calls 2>&1)" "partly_inlined is also inlined into holds_inlined" "strlen is an IFUNC"

	local name
	for name in one two; do
		echo "static __attribute__((noipa)) void twice(void) { __asm__(\"\"); } void $name(void) { twice(); }" >$name.c
	done
	echo 'void one(void), two(void); int main(void) { one(); two(); two(); return 0; }' >main.c
	cc -g main.c one.c two.c -o 'two statics'
	time_calls -f twice './two statics'
	assert_equal "$(report_query "SELECT source, calls FROM t ORDER BY 1" --calls)" "one.c:1|1 two.c:1|2"
	assert_contains "$(opreport --calls)" "twice (one.c:1)" "twice (two.c:1)"

	strip -o stripped "$BIN/timed"
	objcopy --remove-section .note.gnu.build-id stripped
	time_calls -f "stripped+$(address_of leaf "$BIN/timed")" ./stripped leaf 4
	assert_equal "$(calls "function, calls" '*')" "stripped+$(address_of leaf "$BIN/timed")|5"
}

@test "a program is found behind a wrapper" {
	time_calls -f leaf env A=1 "$BIN/timed" leaf 3
	assert_equal "$(calls "calls, timed" leaf)" "4|4"
}

@test "a library that is opened later is named by its path" {
	need_probes
	build steps steps.c
	build_plugin plugin.so hot
	chmod -x plugin.so
	run -2 time_calls -f plugin_spin ./steps load ./plugin.so call 1
	assert_contains "$output" "no function is called plugin_spin in steps" "plugin_spin@FILE"
	time_calls -f plugin_spin@./plugin.so ./steps load ./plugin.so call 1 call 1
	assert_equal "$(calls "image, calls, timed" plugin_spin)" "plugin.so|2|2"
}

@test "a function that cannot be probed gets the reason and the nearest thing, and nothing runs" {
	need_probes
	local pattern expected
	while IFS='|' read -r pattern expected; do
		run -2 optime -f "$pattern" "$BIN/timed" await 9
		assert_contains "$output" "$expected"
	done <<-'END'
		only_inlined|as it is inlined into holds_inlined; time that with --lines
		spin_and_slep|the nearest: spin_and_sleep
		vfs_read|write vfs_read@kernel
		leaf@libnothing|no program, library or loaded module called libnothing
		leaf@./missing|cannot open ./missing
		@timed|write '*@IMAGE'
	END
	run -2 optime -f '*@libc' --max-functions 50 "$BIN/timed" await 9
	assert_contains "$output" "user functions match (" "the limit is 50" "--max-functions"
	[[ ! -e oprofile_data/current.db ]]
}

@test "options that do not go together are refused" {
	run -1 optime true
	assert_contains "$output" "-f FUNCTION or --syscalls"
	run -1 optime -f main
	assert_contains "$output" "name what to profile" "optime --help"
	run -1 optime -f main --count-only --lines true
	assert_contains "$output" "--lines needs to see calls end"
	run -1 optime -f main --stack-size 8K true
	assert_contains "$output" "--stack-size needs --stacks"
	run -1 optime -f main --stacks=fp --stack-size 8K true
	assert_contains "$output" "--stacks=fp copies no stack"
	run -1 optime -f main --slower-than 5 true
	assert_contains "$output" "give a unit too, as in 5ms"
	run -1 optime -f main --by symbol true
	assert_contains "$output" "thread"
}

@test "--list needs no privilege, and probing says that it does" {
	enter_open_folder
	cp "$OPLITE_BUILD/optime" ..
	run -0 unprivileged optime --list '*_sleep,leaf' timed
	assert_equal "$(awk '$3 == "timed" { print $1, $4 }' <<<"$output" | sort | paste -sd ' ')" \
		"time jump_to_sleep time leaf time spin_and_sleep"
	run -2 unprivileged optime -f leaf timed
	assert_contains "$output" "use sudo"
}

@test "--list does not run the loader that a file names" {
	printf '#include <stdio.h>\nint main(void) { return !fopen("ran", "w"); }\n' | cc -static -o ld-own -x c -
	build theirs timed.c "-Wl,--dynamic-linker=$PWD/ld-own"
	run -0 optime --list leaf ./theirs
	assert_contains "$output" " leaf"
	[[ ! -e ran ]]
}

@test "lost records are counted, and the result is then not called exact" {
	need_probes
	start_recorder optime -f leaf --ring-pages 1 "$BIN/timed" await 1 leaf 2000
	local command
	command=$(wait_until pgrep -P "$RECORDER" -x timed)
	freeze "$RECORDER"
	touch go1
	wait_until has_ended "$command"
	kill -CONT "$RECORDER"
	finish "$RECORDER"
	assert_equal "$(calls "calls + 0 < 2001, exact" leaf)" "1|false"
	assert_contains "$(<recorder.err)" ">=" "records were lost"
}

@test "no probe is left after an end, a SIGKILL, or the death of the sweeper too" {
	need_probes
	start_recorder optime -f leaf "$BIN/timed" await 1
	run -1 has_no_probes "$RECORDER"
	local first=$RECORDER
	# Another recorder leaves a live one's probes alone.
	time_calls --db other.db -f leaf "$BIN/timed" leaf 1
	run -1 has_no_probes "$first"
	touch go1
	finish "$first"
	has_no_probes "$first"

	start_recorder optime -f leaf "$BIN/timed" await 2
	kill -KILL "$RECORDER"
	wait_until has_no_probes "$RECORDER"

	start_recorder optime -f leaf "$BIN/timed" await 2
	local sweeper
	sweeper=$(wait_until pgrep -P "$RECORDER" oplite-sweeper)
	kill -KILL "$sweeper"
	wait_until has_ended "$sweeper"
	kill -KILL "$RECORDER"
	finish "$RECORDER" 137
	touch go2
	time_calls -f leaf "$BIN/timed" leaf 1
	has_no_probes "$RECORDER"
}

@test "--append puts timings beside samples, and each report shows its own" {
	need_probes
	record "$BIN/timed" mixed 20
	run -1 opreport --calls
	assert_contains "$output" "no call timings" "optime"
	time_calls -f spin_and_sleep --append "$BIN/timed" mixed 2
	time_calls -f spin_and_sleep --append "$BIN/timed" mixed 3
	assert_equal "$(calls calls spin_and_sleep)" 5
	assert_equal "$(sql "SELECT run, sum(calls) FROM calls GROUP BY run" | paste -sd ' ')" "2|2 3|3"
	time_calls -f spin_and_sleep --append --count-only "$BIN/timed" mixed 1
	assert_contains "$(opreport --calls 2>&1)" "spin_and_sleep, as a run had --count-only"
	assert_contains "$(opreport -l)" spin_and_sleep
	time_calls -f leaf "$BIN/timed" leaf 1
	assert_contains "$(opreport)" "timed  leaf"
	assert_contains "$(opreport --info)" "timed by optime"
	run -1 opreport -l
	assert_contains "$output" "no samples; opreport --calls"
}
