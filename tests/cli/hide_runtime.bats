#!/usr/bin/env bats
# --hide-runtime, on made-up stacks with the names that each runtime really writes.

load made_up

export PYTHONDONTWRITEBYTECODE=1

# make_runtime_stacks [SQL]: as make_stacks, where the image "jit" has a perf map's names
make_runtime_stacks() {
	make_stacks "UPDATE image SET kind = 'jit', name = '[jit]', path = '[jit]' WHERE name = 'jit';
		UPDATE image SET kind = 'anonymous' WHERE name = 'anon';
		UPDATE symbol SET address = 16 * id" "$@"
}

# assert_folded [OPTION]...: stdin is the stacks that remain
assert_folded() {
	diff -u <(sort) <(opexport --hide-runtime "$@" 2>/dev/null | sort)
}

make_python() {
	local start='_start;libc.so.6@__libc_start_main;Py_RunMain'
	local main="$start;jit@py::main:a.py;_PyEval_EvalFrameDefault"
	make_runtime_stacks "$@" <<-EOF
		10|python3.12|$main;jit@py::hot:a.py;_PyEval_EvalFrameDefault
		20|python3.12|$main;PyObject_Call;jit@py::hot:a.py;PyLong_New;libc.so.6@malloc
		3|python3.12|$main;lib-dynload/zlib.so@compress;libz.so.1@deflate;libc.so.6@memcpy
		4|python3.12|$main;numpy.so@add;PyLong_New;libc.so.6@malloc
		5|python3.12|$main;os_read;libc.so.6@read;vmlinux@sys_read
		6|python3.12|$start;Py_Initialize;libc.so.6@malloc
		7|python3.12|[truncated];jit@py::hot:a.py;_PyEval_EvalFrameDefault
		8|python3.12|$main;jit@numba_kernel
		9|app|_start;libc.so.6@__libc_start_main;main;libc.so.6@malloc
	EOF
}

@test "the interpreter and its C library fold into Python functions; extensions and the kernel stay" {
	make_python
	assert_folded <<-'EOF'
		python3.12;py::main:a.py;py::hot:a.py 30
		python3.12;py::main:a.py;deflate;memcpy 3
		python3.12;py::main:a.py;add 4
		python3.12;py::main:a.py;sys_read 5
		python3.12;[Python runtime] 6
		python3.12;[truncated];py::hot:a.py 7
		python3.12;py::main:a.py;numba_kernel 8
		app;_start;__libc_start_main;main;malloc 9
	EOF
	run -0 opreport -l --hide-runtime
	assert_contains "$output" "Counted with --hide-runtime"
	[[ $(grep -m 1 '^[0-9]' <<<"$output") == "37 "*" py::hot:a.py" ]]
}

@test "filters see the folded stacks, and --hide-kernel adds to the fold" {
	make_python
	assert_folded --hide-kernel -i main <<<'python3.12;py::main:a.py 5'
	assert_folded --hide-kernel mode:kernel <<<'python3.12;py::main:a.py 5'
	assert_folded --focus deflate <<<'python3.12;deflate;memcpy 3'
	assert_folded -x <<-'EOF'
		python3.12;py::main:a.py;py::hot:a.py 30
		python3.12;[Python runtime] 6
		python3.12;[truncated];py::hot:a.py 7
		python3.12;py::main:a.py;numba_kernel 8
	EOF
}

@test "Java's stubs and adapters fold, and its own threads are named for their work" {
	local thread='libc.so.6@start_thread;libjvm.so@Thread::call_run'
	local main='libc.so.6@start_thread;libjli.so@JavaMain;jit@StubRoutines (1);jit@Interpreter'
	make_runtime_stacks <<-EOF
		1|java|$main;jit@int A.f(int);jit@counter_overflow Runtime1 stub;libjvm.so@Runtime1::count
		2|java|$main;jit@int A.f(int);jit@long java.lang.invoke.LambdaForm\$MH/0x1.invoke(long);jit@void a.B.g()
		3|java|$main;jit@int A.f(int);anon@
		4|java|$main;libzip.so@Java_deflate;libz.so.1@deflate
		5|java|$main
		6|java|$thread;libjvm.so@CompileBroker::compiler_thread_loop;libjvm.so@Compile::Optimize
		7|java|$thread;libjvm.so@ConcurrentGCThread::run;libc.so.6@memset
		8|java|$thread;libjvm.so@WatcherThread::run;libc.so.6@futex;vmlinux@sys_futex
	EOF
	assert_folded <<-'EOF'
		java;int A.f(int) 1
		java;int A.f(int);void a.B.g() 2
		java;int A.f(int);/opt/demo/anon 3
		java;[Java runtime: interpreter];deflate 4
		java;[Java runtime: interpreter] 5
		java;[Java runtime: compiler] 6
		java;[Java runtime: garbage collector] 7
		java;[Java runtime];sys_futex 8
	EOF
}

@test "the tiers of a JavaScript or .NET function are one row" {
	local method='int32 [app] App.Work::Hot(int32)'
	make_runtime_stacks <<-EOF
		1|node|Builtins_JSEntry;jit@JS:~hot a.js:1:2;jit@BytecodeHandler:Add
		2|node|Builtins_JSEntry;jit@JS:^hot a.js:1:2;libuv.so.1@uv_now
		4|node|Builtins_JSEntry;jit@LazyCompile:*hot a.js:1:2;jit@Builtin:LoadIC
		8|node|Builtins_JSEntry;jit@[ambiguous: JS:*hot a.js:1:2 or JS:+hot a.js:1:2]
		16|node|Builtins_JSEntry;jit@[ambiguous: JS:*hot a.js:1:2 or JS:*b a.js:3:4]
		32|node|Builtins_JSEntry;jit@JS:*hot b.js:1:2
		64|dotnet|libcoreclr.so@Run;jit@${method}[QuickJitted];jit@GenerateResolveStub
		128|dotnet|libcoreclr.so@Run;jit@${method}[OptimizedTier1];libclrjit.so@compile
	EOF
	diff -u - <(opreport -l --hide-runtime --format=json | jq -r '.rows[] | "\(.samples) \(.symbol)"') <<-EOF
		192 $method
		32 JS:hot b.js:1:2
		16 [ambiguous: JS:*hot a.js:1:2 or JS:*b a.js:3:4]
		15 JS:hot a.js:1:2
	EOF
	assert_folded -i hot <<<$'node;JS:hot a.js:1:2 15\nnode;JS:hot b.js:1:2 32'
}

@test "the names of Node.js 26, .NET 10 and our JVM agent fold, and so do names that were cut short" {
	local cut_method cut_java
	cut_method=$(printf '%-1023s' 'void [app] A::Long(class B' | tr ' ' x | sed 's/x/ /; s/]x/] /')
	cut_java=$(printf 'void A.g(%01014d' 0)
	make_runtime_stacks "UPDATE image SET kind = 'unknown' WHERE name = 'gap'" <<-EOF
		1|node|Builtins_JSEntry;jit@JS:o*one a.js:1:2
		2|node|Builtins_JSEntry;jit@JS:o+one a.js:1:2
		4|node|Builtins_JSEntry;jit@JS:*'one a.js:1:2
		8|node|Builtins_JSEntry;jit@JS:one a.js:1:2
		1|dotnet|[truncated];jit@stub Allocate<FixupPrecode>
		2|dotnet|libcoreclr.so@Run;jit@void [app] A::F()[PreJIT];jit@stub Prestub<void [app] A::G()>
		3|dotnet|libcoreclr.so@Run;jit@$cut_method
		1|java|[truncated];jit@itable stub
		2|java|libjvm.so@run;jit@call_stub;jit@void A.f();gap@missing;jit@g1_post_barrier_slow
		3|java|libjvm.so@run;liboplite-jvmti.so@on_method;libc.so.6@write
		4|java|libjvm.so@run;jit@call_stub;jit@$cut_java
	EOF
	assert_folded <<-EOF
		node;JS:one a.js:1:2 15
		dotnet;[truncated];[.NET runtime] 1
		dotnet;void [app] A::F() 2
		dotnet;$cut_method 3
		java;[truncated];[Java runtime] 1
		java;void A.f();missing 2
		java;[Java runtime] 3
		java;$cut_java 4
	EOF
	assert_contains "$(opexport -i one)" "JS:*'one a.js:1:2 4"
}

@test "programs with no runtime are unchanged, also one called node and one with its own JIT" {
	make_runtime_stacks <<-'EOF'
		1|node|_start;libc.so.6@__libc_start_main;main;verify;libc.so.6@memcmp
		2|luajit|main;jit@TRACE_1::a.lua:3;libm.so.6@sin
		3|app|main>inlined;anon@;libc.so.6@free
	EOF
	opexport | assert_folded
	opexport --inline | assert_folded --inline
}

@test "an embedding program keeps its frames, and a runtime with no names says how to get them" {
	make_runtime_stacks <<<'5|gdb|_start;main;run_script;libpython3.11.so.1.0@PyRun_File'
	assert_folded <<<'gdb;_start;main;run_script;[Python runtime] 5'
	run -0 opreport --hide-runtime
	assert_contains "$output" "no Python function has a name in this profile"
}

@test "a profile without stacks is refused, with the remedy" {
	make_profile <<<'1|/opt/demo/python3|/opt/demo/python3|_PyEval_EvalFrameDefault'
	assert_refused "this profile has none; record with operf -g" -l --hide-runtime
}

@test "a wait's caller is the language's function" {
	local main='Py_RunMain;jit@py::main:a.py;_PyEval_EvalFrameDefault'
	make_runtime_stacks <<-EOF
		1|python3|$main;time_sleep;libc.so.6@nanosleep;vmlinux@do_syscall_64;vmlinux@sys_nanosleep;vmlinux@schedule|off-cpu|5000
		1|python3|$main;jit@py::query:a.py;libpq.so@PQexec;libc.so.6@poll;vmlinux@schedule|off-cpu|3000
	EOF
	assert_equal "$(opreport --waits --hide-runtime --format=json | jq -r '.rows[] | .function, .caller' | xargs)" \
		"sys_nanosleep py::main:a.py PQexec py::query:a.py"
}

@test "a timed call keeps its function, under the language's callers" {
	make_runtime_stacks <<<'1|python3|Py_RunMain;jit@py::main:a.py;PyLong_New;PyObject_Malloc'
	# shellcheck source=tests/cli/made_up_calls.bash
	source "$BATS_TEST_DIRNAME/made_up_calls.bash"
	time_calls PyLong_New:PyObject_Malloc:3
	assert_equal "$(opreport --stacks --hide-runtime --format=csv -n | cut -d, -f2)" \
		"py::main:a.py;PyObject_Malloc"
}

@test "a comparison folds both profiles" {
	make_python
	cp oprofile_data/current.db old.db
	make_python "UPDATE total SET count = 120 WHERE count = 20"
	assert_equal "$(opreport --diff old.db oprofile_data/current.db --hide-runtime --format=json |
		jq -r '.rows[] | select(.old_samples != .new_samples and .kind == "row") |
			"\(.symbol) \(.old_samples) \(.new_samples)"')" "py::hot:a.py 37 137"
}

# make_jit_side FILE TIER LAMBDA ADDRESS COUNT
make_jit_side() {
	make_runtime_stacks <<-EOF
		$5|app|jit@py::run:/job@2/a.py
		7|app|jit@py::run:/job@2/b.py
		3|app|jit@int A\$\$Lambda$3/$4.compare(int)
		2|app|jit@int A\$\$Lambda$3/$4.apply(int)
		4|app|jit@void [H] H::Main()[$2]
	EOF
	mv oprofile_data/current.db "$1"
}

@test "a comparison keeps JIT names whole, apart from tiers and the numbers of Java's lambdas" {
	make_jit_side old.db QuickJitted "\$3" 0x00007f1684000a08 10
	local lambda
	for lambda in "\$4 0x00007f2b30000a08" "\$1 1831932724"; do
		# shellcheck disable=SC2086
		make_jit_side new.db OptimizedTier1 $lambda 50
		opreport --diff old.db new.db --format=json |
			jq -r '.rows[] | select(.kind == "row") | "\(.symbol) \(.old_samples) \(.new_samples)"' | sort >rows
		diff -u rows <(sort <<-'EOF'
			py::run:/job@2/a.py 10 50
			py::run:/job@2/b.py 7 7
			int A$$Lambda.compare(int) 3 3
			int A$$Lambda.apply(int) 2 2
			void [H] H::Main() 4 4
		EOF
		)
	done
}

@test "every report counts all of a runtime's own samples if it named no function" {
	make_runtime_stacks <<-'EOF'
		1|node|_start;Builtins_InterpreterEntryTrampoline
		59|node|_start;Builtins_LoadIC
		40|node|_start;libc.so.6@malloc
	EOF
	local view
	for view in "" -l --tree; do
		assert_contains "$(opreport $view 2>&1)" "at least 60% of the samples" "started with operf --jit"
	done
}

@test "no report advises --jit to one who gave it, or whose Python is too old for it" {
	local given="UPDATE run SET command_line = 'operf --jit app', target = 'app'" view
	make_runtime_stacks "$given" <<<'5|python3.11|_start;_PyEval_EvalFrameDefault'
	for view in -l --hide-runtime; do
		assert_contains "$(opreport "$view" 2>&1)" "Python 3.11 is too old"
	done
	local stored="UPDATE image SET names = 'none',
		problem = '.NET names its code only if it is started with operf --jit' WHERE name = 'anon'"
	make_runtime_stacks "$given" "$stored" "UPDATE frame SET symbol = NULL" <<<'5|dotnet|anon@'
	for view in -l --info; do
		run -0 opreport "$view"
		assert_contains "$output" "was asked to name its code"
		assert_lacks "$output" "only if it is started"
	done
	make_runtime_stacks "UPDATE run SET command_line = 'operf app --jit x', target = 'app --jit x'" \
		"$stored" <<<'5|dotnet|anon@'
	assert_contains "$(opreport -l 2>&1)" "only if it is started"
}

# page_halves OPEXPORT_ARGUMENT...: the JSON of each profile in the page, one to a line
page_halves() {
	opexport --format=html "$@" 2>/dev/null | python3 -c 'import base64, gzip, json, re, sys
for packed in re.findall(r"application/gzip\" id=\"[^\"]*\">([^<]*)", sys.stdin.read()):
    print(json.dumps(json.loads(gzip.decompress(base64.b64decode(packed)))))'
}

@test "a page also holds what --hide-runtime makes, unless that would be other samples" {
	need_tools python3
	make_python
	local db=oprofile_data/current.db words
	for words in "" "--hide-kernel" "--diff $db $db"; do
		# shellcheck disable=SC2086
		page_halves $words >both && page_halves $words --hide-runtime >folded
		assert_equal "$(wc -l <both) $(wc -l <folded)" "2 1"
		diff <(tail -n 1 both | jq '.functions, .nodes, .rows, .scope, .marks') \
			<(jq '.functions, .nodes, .rows, .scope, .marks' folded)
		assert_contains "$(head -n 1 both)" _PyEval_EvalFrameDefault
	done
	assert_equal "$(page_halves --focus PyLong_New | wc -l)" 1
}
