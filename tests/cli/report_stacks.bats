#!/usr/bin/env bats
# opreport's views of stacks and of waiting time, byte for byte.

load made_up

hot() {
	make_stacks "$@" <<-'EOF'
		296|hot|main;heavy;leaf
		177|hot|main;heavy
		98|hot|main;light;leaf
		116|hot|main;libspin.so@lib_spin
	EOF
}

recursive() {
	make_stacks <<-'EOF'
		6|app|main;even;odd;even;odd
		3|app|main;even
		1|app|main
	EOF
}

napper() {
	make_stacks <<-'EOF'
		100|app|main;nap;spin|cpu-clock
		2|app|main;nap;vmlinux@schedule|off-cpu|300000000
		100|app|main|cpu-clock
	EOF
}

# rows JQ_FIELDS OPREPORT_ARGUMENT...: those fields of each row, all on one line
rows() {
	opreport --format=json "${@:2}" | jq -r ".rows[] | [$1] | join(\":\")" | paste -sd ' '
}

@test "-c is what OProfile 1.4 printed for these stacks" {
	hot
	assert_report -c <<'EOF'
samples  %        image name               symbol name
-------------------------------------------------------------------------------
  98       24.8731  hot                      light
  296      75.1269  hot                      heavy
394      57.3508  hot                      leaf
  394      100.000  hot                      leaf [self]
-------------------------------------------------------------------------------
  473      100.000  hot                      main
177      25.7642  hot                      heavy
  296      62.5793  hot                      leaf
  177      37.4207  hot                      heavy [self]
-------------------------------------------------------------------------------
  116      100.000  hot                      main
116      16.8850  libspin.so               lib_spin
  116      100.000  libspin.so               lib_spin [self]
-------------------------------------------------------------------------------
  98       100.000  hot                      main
0              0  hot                      light
  98       100.000  hot                      leaf
  0              0  hot                      light [self]
-------------------------------------------------------------------------------
0              0  hot                      main
  473      68.8501  hot                      heavy
  116      16.8850  libspin.so               lib_spin
  98       14.2649  hot                      light
  0              0  hot                      main [self]
-------------------------------------------------------------------------------
EOF
	opreport -c -l | cmp - report.out
	opreport -l -c | cmp - report.out
}

@test "-c chooses blocks with -t, -i and -e, and keeps their numbers" {
	hot
	local fields='.symbol, .relation, .other_symbol, .samples, .percent'
	assert_equal "$(rows "$fields" -c -i light)" \
		"light:caller:main:98:100 light:function::0:0 light:callee:leaf:98:100"
	assert_equal "$(rows "$fields" -c -t 20 -e heavy -%)" \
		"leaf:caller:light:98:14.2649 leaf:caller:heavy:296:43.0859 leaf:function::394:57.3508"
}

@test "recursion counts once for each sample" {
	recursive
	assert_report --inclusive <<'EOF'
total    %        self     %        symbol name
10       100.000  1        10.0000  main
9        90.0000  3        30.0000  even
6        60.0000  6        60.0000  odd
EOF
	assert_equal "$(rows '.relation, .other_symbol, .samples' -c -i even)" \
		"caller:odd:6 caller:main:9 function::3 callee:odd:6"
}

@test "of two equal totals, the caller's comes first" {
	make_stacks <<<'1|app|start;main;work'
	assert_equal "$(rows .symbol --inclusive)" "start main work"
}

@test "--tree goes down from each application" {
	hot
	assert_report --tree <<'EOF'
total    %        self     %        application and its calls
687      100.000  0              0  hot
687      100.000  0              0    main
473      68.8501  177      25.7642      heavy
296      43.0859  296      43.0859        leaf
116      16.8850  116      16.8850      lib_spin
98       14.2649  0              0      light
98       14.2649  98       14.2649        leaf
EOF
	assert_report --tree -t 50 --format=csv <<'EOF'
event,samples,weight,percent,self_samples,self_weight,self_percent,node,parent,depth,app,image,module,symbol
CPU_CLK_UNHALTED,687,515250000,100.0000,0,0,0.0000,1,,0,hot,,,
CPU_CLK_UNHALTED,687,515250000,100.0000,0,0,0.0000,2,1,1,hot,hot,,main
CPU_CLK_UNHALTED,473,354750000,68.8501,177,132750000,25.7642,3,2,2,hot,hot,,heavy
EOF
}

@test "--tree=callers goes up from the sampled functions" {
	hot
	assert_report --tree=callers -t 15 <<'EOF'
total    %        application, function and its callers
687      100.000  hot
394      57.3508    leaf
296      43.0859      heavy
296      43.0859        main
177      25.7642    heavy
177      25.7642      main
116      16.8850    lib_spin
116      16.8850      main
EOF
}

@test "trees hide what is below 0.5% unless told otherwise" {
	make_stacks <<-'EOF'
		991|app|main
		5|app|main;shown
		4|app|main;hidden
	EOF
	assert_equal "$(rows .symbol --tree)" " main shown"
	assert_equal "$(rows .symbol --tree -t 0)" " main shown hidden"
	assert_equal "$(rows .symbol --tree=callers)" " main shown main"
}

@test "applications stay apart unless libraries are merged" {
	make_stacks <<-'EOF'
		3|alpha|libc.so@start;libc.so@copy
		1|beta|libc.so@start;libc.so@copy
	EOF
	assert_equal "$(rows '.app, .symbol, .samples' --inclusive -i start)" "alpha:start:3 beta:start:1"
	assert_equal "$(rows '.app, .samples' --tree=callers)" "alpha:3 alpha:3 alpha:3 beta:1 beta:1 beta:1"
	assert_equal "$(rows '.symbol, .samples' --tree=callers -m lib)" ":4 copy:4 start:4"
}

@test "--focus narrows every view, and trees start at it" {
	hot
	assert_equal "$(rows '.symbol, .samples' -l --focus heavy)" "leaf:296 heavy:177"
	assert_equal "$(rows '.image, .samples' --focus light)" "hot:98"
	assert_equal "$(rows '.symbol, .samples' --tree --focus heavy)" ":473 heavy:473 leaf:296"
	assert_equal "$(rows '.symbol, .samples' --tree=callers --focus heavy)" ":473 heavy:473 main:473"
	assert_refused "no stack has a function called heav;" --tree --focus heav
}

@test "each event has its own columns" {
	make_stacks <<-'EOF'
		3|app|main;a|cycles
		1|app|main;b|cycles
		2|app|main;b|misses
	EOF
	assert_report --inclusive <<'EOF'
total    %        total    %        self     %        self     %        symbol name
4        100.000  2        100.000  0              0  0              0  main
3        75.0000  0              0  3        75.0000  0              0  a
1        25.0000  2        100.000  1        25.0000  2        100.000  b
EOF
	assert_equal "$(rows '.event, .symbol, .samples' --tree=callers -t 80)" \
		"cycles::4 misses::2 cycles:b:1 misses:b:2 cycles:main:1 misses:main:2"
}

@test "--modules --inclusive charges a module with its calls, but not with interrupts" {
	make_stacks <<-'EOF'
		1|dd|main;vmlinux@write;fs.ko@fs_write
		20|dd|main;vmlinux@write;fs.ko@fs_write;vmlinux@copy;vmlinux@memcpy
		4|dd|main;vmlinux@write;fs.ko@fs_write;vmlinux@submit;disk.ko@queue;vmlinux@memcpy
		8|dd|main;vmlinux@write;fs.ko@fs_write;vmlinux@asm_common_interrupt;vmlinux@tick
		2|dd|main;vmlinux@write
	EOF
	assert_equal "$(rows 'select(.kind == "function") | .module, .name, .samples' --modules --inclusive | xargs)" \
		"fs:fs_write:21 [kernel]:tick:8 [kernel]:write:2 disk:queue:4"
	assert_equal "$(rows 'select(.kind == "module") | .module, .samples' --modules | xargs)" "[kernel]:34 fs:1"
}

@test "--inline gives each inlined call a frame" {
	make_stacks <<-'EOF'
		5|app|main>parse>next;read
		3|app|main>parse
		2|app|main;next
	EOF
	assert_equal "$(rows '.symbol, .samples' -l)" "read:5 main:3 next:2"
	assert_equal "$(rows '.symbol, .depth, .samples' --tree --inline)" \
		":0:10 main:1:10 parse:2:8 next:3:5 read:4:5 next:2:2"
	assert_equal "$(rows '.symbol, .samples, .self_samples' --inclusive --inline -i next,parse)" "parse:8:3 next:7:2"
	assert_equal "$(rows '.symbol, .line' --by=symbol,line --inline -i parse)" "parse:99"
	assert_refused "needs --inline" -l --focus parse
}

@test "--inline joins a function's clones" {
	make_stacks <<-'EOF'
		1|app|work
		2|app|work.cold
		4|app|work.part.0.isra.12
		8|app|work.constprop.3.cold.1
		16|app|_Z3fooi.lto_priv.0
		32|app|work.partial
		64|app|work.1
		128|app|libz.so@work.cold
	EOF
	assert_equal "$(rows '.symbol, .samples' -l --inline)" "work:128 work.1:64 work.partial:32 foo(int):16 work:15"
}

@test "--inline finds the inlined calls that the recorder did not get to store" {
	cat >inlined.c <<-'EOF'
		static volatile long sum;
		static inline __attribute__((always_inline)) void inner(void)
		{
			for (long i = 0; i < 30000000; i++)
				sum += i;
		}
		int main(void)
		{
			inner();
		}
	EOF
	cc -O1 -g -o inlined inlined.c
	record ./inlined
	edit_rows oprofile_data/current.db "UPDATE frame SET file = NULL, line = 0, inlining = NULL;
		DELETE FROM inlining; UPDATE image SET lines = 'pending' WHERE name = 'inlined'"
	assert_equal "$(hottest_reported)" main
	assert_equal "$(hottest_reported --inline)" inner
}

@test "a clock and the waits make wall time" {
	napper
	assert_report --inclusive -i nap,main <<'EOF'
running ms waiting ms wall ms    %        self ms    %        symbol name
200.0      300.0      500.0      100.000  100.0      20.0000  main
100.0      300.0      400.0      80.0000  0.0              0  nap
EOF
	assert_report -m lib <<'EOF'
                                  wall-time|
 running ms| waiting ms|    wall ms|      %|
--------------------------------------------
        0.0       300.0       300.0 60.0000 vmlinux
      200.0         0.0       200.0 40.0000 app
EOF
	local fields='.event, .running_ns, .waiting_ns, .percent'
	assert_equal "$(rows "$fields" --inclusive -i nap)" wall-time:100000000:300000000:80
	assert_equal "$(rows "$fields" --inclusive -i nap event:off-cpu)" off-cpu:0:300000000:100
	assert_equal "$(rows "$fields" --inclusive -i nap event:cpu-clock)" cpu-clock:::50
	assert_contains "$(opreport --info)" "Waits      2, lasting 300"
}

@test "cut stacks are counted, explained and warned of" {
	make_stacks "INSERT INTO loss(run, cause, count) VALUES (1, 'stack too large', 3),
		(1, 'stack without unwind data', 1), (1, 'stack with bad address', 1), (1, 'stack too deep', 1)" <<-'EOF'
		94|app|main;work
		6|app|[truncated];work
	EOF
	run -0 opreport --info
	assert_contains "$output" "94 of 100 stacks (94.0%) are complete."
	assert_contains "$output" "3          went on beyond the bytes that were copied; record with a larger --stack-size"
	assert_contains "$output" "No sample was lost"
	assert_equal "$(opreport --info --format=json | jq -c .stacks)" '[{"samples":100,"complete":94,"percent":94}]'
	assert_contains "$(opreport --tree 2>&1)" "warning: 6% of the stacks are cut short"
	assert_equal "$(opreport -l 2>&1 >/dev/null)" ""
	edit_counts oprofile_data/current.db "UPDATE total SET count = 114 WHERE count = 94"
	assert_equal "$(opreport --tree 2>&1 >/dev/null)" ""
}

@test "--info names a missing part of the debug data" {
	hot "UPDATE image SET problem = 'hot.dwo was not found' WHERE name = 'hot'"
	assert_contains "$(opreport --info)" "Lines      /opt/demo/hot: hot.dwo was not found"
	assert_equal "$(opreport --info --format=json | jq -r '.missing_debug_data[].image')" /opt/demo/hot
}

@test "--info does not advise --image-path for an imported module that has no build id" {
	make_profile "UPDATE symbol SET named = 0; UPDATE image SET names = 'none'" <<<'9|/opt/demo/alpha|fs.ko|work'
	assert_contains "$(opreport --info)" "this build of fs.ko with --image-path"
	sqlite3 oprofile_data/current.db "UPDATE run SET origin = 'perf'"
	assert_contains "$(opreport --info)" "record with 'perf record --buildid-mmap'"
}

@test "--by=pid shows the pid inside a container, if there is one" {
	make_profile <<-'EOF'
		3|/opt/demo/alpha|/opt/demo/alpha|work||||||||10
		1|/opt/demo/beta|/opt/demo/beta|work||||||||20
	EOF
	assert_equal "$(opreport --by=pid --format=csv | head -1)" event,samples,weight,percent,pid,process
	sqlite3 oprofile_data/current.db "UPDATE task SET inner_pid = 1 WHERE pid = 20"
	assert_report --by=pid,symbol <<'EOF'
samples  %        pid  process  inner_pid  symbol
3        75.0000  10   alpha    -          work
1        25.0000  20   beta     1          work
EOF
}

@test "a view of stacks says what a flat profile lacks" {
	make_profile <<<'5|/opt/demo/app|/opt/demo/app|work'
	local view
	for view in -c --inclusive --tree --tree=callers --focus=work; do
		assert_contains "$(opreport "$view" 2>&1 >/dev/null)" "record with operf -g"
	done
}

@test "a stack of 200,000 calls needs neither a deep C stack nor long" {
	make_deep_stack 200000
	ulimit -s 512
	assert_equal "$(bounded opreport --inclusive --inline -n)" "200000   100.000  200000   100.000  f"
	assert_contains "$(bounded opreport -c -n)" "199999   100.000  f"
	assert_contains "$(bounded opreport --tree --format=csv 2>&1 >/dev/null)" "to a depth of 4096"
	assert_equal "$(bounded opreport --tree=callers -t 99.99 -n | wc -l)" 22
}

@test "with no samples, every view is empty and well formed" {
	hot "DELETE FROM sample; DELETE FROM total"
	local view
	for view in -c --inclusive --tree --tree=callers --modules; do
		assert_equal "$(opreport "$view" --inline --format=json | jq -c .rows)" "[]"
	done
	run -0 opexport -o empty.folded
	[[ -e empty.folded && ! -s empty.folded ]]
}

@test "options that do not fit together are refused" {
	hot
	assert_refused "-d cannot be used with -c" -c -d
	assert_refused "choose one view" -c --tree
	assert_refused "--inclusive stands alone" --inclusive --by=app
	assert_refused "callers" --tree=up
}

@test "a filter on images keeps the waits of a function in focus that it hides" {
	make_stacks <<-'EOF'
		1|app|main;nap;libc.so@usleep;libc.so@block|off-cpu|5000000
		1|app|main;get;libc.so@read;libc.so@block|off-cpu|3000000
		2|app|main;nap|cpu-clock
	EOF
	local filter
	for filter in -x lib-image:app image-exclude:libc.so; do
		assert_equal "$(opexport --focus usleep "$filter")" "app;usleep 5000"
		assert_equal "$(opexport --focus nap "$filter")" "app;nap 7000"
		assert_contains "$(opreport --tree=callers --focus usleep "$filter")" usleep nap
	done
}
