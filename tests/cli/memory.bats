#!/usr/bin/env bats
# Loads, stores and page faults: their labels and latencies, and opreport --sharing.
# tests/guest/model_counters.bats records them on the model PMU.
# shellcheck disable=SC2154

load helpers

# made_up [WORD]... <SCRIPT: imports it; made_up_accesses.py has the language
made_up() {
	python3 "$BATS_TEST_DIRNAME/made_up_accesses.py" "$@" >perf.data
	opimport --quiet perf.data 2>import.err
}

# query QUERY OPREPORT_ARGUMENT...: on its CSV, as the table t
query() {
	opreport --format=csv "${@:2}" 2>report.err |
		sqlite3 :memory: '.import --csv /dev/stdin t' "$1" | paste -s -d ' '
}

verdicts() {
	query 'SELECT cacheline, sharing, line_contended FROM t GROUP BY 0 + rank' --sharing "$@"
}

need_small_pages() {
	(($(getconf PAGESIZE) == 4096)) || cannot_run_here "it needs pages of 4 KiB"
}

assert_faults_are_named() {
	local faults='SELECT data, sum(samples) FROM t WHERE symbol = '"'touch'"
	# Fetching the function's own code may fault too.
	assert_equal "$(query "$faults AND data NOT IN ('[stack]', 'program') GROUP BY 1" --by=data,symbol)" \
		"[anon]|72 [heap]|400 [shared]|60 in_child|40 in_library|70 initialized|30 mapped.bin|50 space::table|20 zeroed|200"
	# Of two threads. The loader has used the top of the first.
	assert_between "$(query "SELECT sum(samples) FROM t WHERE data = '[stack]'" --by=data)" 490 560
}

@test "page faults are named by variable, heap, stack or mapping, however the program is linked" {
	need_small_pages
	build library.so faulting_data.c -shared -fPIC -DLIBRARY
	local flags
	for flags in -pie -no-pie -fuse-ld={gold,lld,mold}; do
		[[ $flags != -fuse-ld=* ]] || command -v "ld.${flags#*=}" >/dev/null || continue
		echo "$flags"
		build program faulting_data.c "$flags" -ldl
		bounded operf --quiet --no-lines -e page-faults:u ./program ./library.so mapped.bin
		assert_faults_are_named
	done
	assert_equal "$(sql 'SELECT DISTINCT key FROM sample_labels')" data
}

@test "so they are in a process that was running, and in perf's recording" {
	need_small_pages
	need_tools perf
	build library.so faulting_data.c -shared -fPIC -DLIBRARY
	build program faulting_data.c -ldl
	mkfifo go
	start ./program ./library.so mapped.bin go
	local target=$!
	wait_until grep -q mapped.bin "/proc/$target/maps"
	start_recorder operf --no-lines -e page-faults:u --pid "$target"
	: >go
	finish "$RECORDER"
	assert_faults_are_named
	bounded perf record --quiet --no-buildid-cache --no-bpf-event -d -e page-faults:u -c 1 \
		./program ./library.so mapped.bin
	run -0 opimport --no-lines perf.data
	assert_lacks "$output" dropped skipped
	assert_faults_are_named
}

@test "a stripped program's data goes by its name, and by its variables given a debug file" {
	need_small_pages
	need_tools objcopy
	build library.so faulting_data.c -shared -fPIC -DLIBRARY
	build program faulting_data.c -ldl
	objcopy --only-keep-debug program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	bounded operf --quiet --no-lines -e page-faults:u ./program ./library.so mapped.bin
	assert_faults_are_named
	rm program.debug
	bounded operf --quiet --no-lines -e page-faults:u ./program ./library.so mapped.bin
	assert_between "$(query "SELECT samples FROM t WHERE data = 'program'" --by=data)" 290 320
}

@test "each level has its name, from mem_lvl_num or else from the older bits" {
	local source name latency=0 expected=()
	while read -r source name; do
		echo "1 7/7 0 0x10 0x1000 load,$source $((++latency))"
		expected+=("$name")
	done >script <<-'END'
		lvl=0x0a L1
		lvl=0x12 LFB
		lvl=0x22,num=15 L2
		lvl=0x42 L3
		lvl=0x82 RAM
		lvl=0x102 remote-RAM
		lvl=0x202 remote-RAM
		lvl=0x402 remote-cache
		lvl=0x802 remote-cache
		lvl=0x1002,num=15 IO
		lvl=0x2002,num=15 uncached
		lvl=0x0c L1-miss
		lvl=0x04,num=3 L3-miss
		lvl=0x01,num=15 unknown
		lvl=0x02,num=1 L1
		lvl=0x02,num=4 L4
		lvl=0x02,num=5 L2-MHB
		lvl=0x02,num=6 MSC
		lvl=0x02,num=9 CXL
		lvl=0x442,num=11 cache
		lvl=0x02,num=11,remote=1 remote-cache
		lvl=0x02,num=12 LFB
		lvl=0x02,num=13,remote=1 remote-RAM
		lvl=0x402,num=3,remote=1 remote-L3
		num=14 PMEM
	END
	made_up <script
	assert_equal "$(sql "SELECT value FROM timed_samples JOIN sample_labels USING (labels)
		WHERE key = 'level' ORDER BY weight" | xargs)" "${expected[*]}"
}

mixed_accesses() {
	cat <<-'END'
		map 7 0x1000 0x1000 0 /opt/table.bin
		map 7 0x8000 0x1000 0 [heap]
		3 7/7 0 0x10 0x1048 load,l1,tlb=0x0a 10
		1 7/7 0 0x10 0x1048 load,l1,tlb=0x0a 50
		2 7/7 0 0x20 0x8001 load,locked,hitm,tlb=0x14 160
		5 7/7 0 0x30 0x8fff store,lvl=0x0a 0
		1 7/7 0 0x40 0x9000 load,lvl=0x22,snoopx=2 0
		1 7/7 0 0x40 0 load,l3 100
		4 7/7 0 0x50 0 op=1,lvl=1,num=15,snoop=1 0
	END
}

@test "a sample has its access, snoop, TLB, lock, data, line and offset, in every layout" {
	local words
	for words in '' struct 'struct all' all; do
		# shellcheck disable=SC2086
		mixed_accesses | made_up $words
		assert_equal "$(query 'SELECT samples, weight, access, level, snoop, tlb, lock, data, cacheline,
			offset FROM t ORDER BY 0 + samples, 0 + weight' \
			--by=access,level,snoop,tlb,lock,data,cacheline,offset | tr ' ' '\n')" "$(
			cat <<-'END'
				1|0|load|L2|peer|||[unknown]|0x9000@7|0x00
				1|100|load|L3|none|||||
				2|320|load|L3|hitm|miss|locked|[heap]|0x8000@7|0x01
				4|0||||||||
				4|80|load|L1|none|hit||table.bin|0x1040@7|0x08
				5|5000|store|L1||||[heap]|0x8fc0@7|0x3f
			END
		)"
	done
	assert_contains "$(opimport perf.data 2>&1)" "dropped from each sample: physical addresses, transaction"
}

@test "latency is the weight where there is one, with its mean; --weight period gives it up" {
	mixed_accesses | made_up
	assert_equal "$(query 'SELECT event, data, percent, mean_latency FROM t' --by=data 'data:[heap],table.bin')" \
		'loads|[heap]|80.0000|160.00 stores|[heap]|100.0000| loads|table.bin|20.0000|20.00'
	run -0 opreport --by=level event:loads
	assert_contains "$output" "weighted by latency"
	[[ $output =~ samples\ +latency\ +mean\ +%.*$'\n'3\ +420\ +140\.0\ +84\.0000\ +L3 ]]
	assert_equal "$(opexport --format=folded event:loads level:L1 2>/dev/null | awk '{ print $NF }')" 80
	local formula
	for formula in --ratio=loads/stores --ratio=stores/loads --metric=x=loads/stores; do
		run -1 opreport "$formula"
		assert_contains "$output" "loads weighs its samples' latencies" "--weight period"
	done
	run -0 opimport --weight period perf.data
	assert_contains "$output" "dropped from each sample: latencies"
	assert_equal "$(query 'SELECT weight FROM t' --by=level event:loads level:L1)" 4000
	assert_equal "$(query 'SELECT DISTINCT x FROM t' --metric=x=loads/stores --by=level level:L1)" 0.800000
	run -1 opimport --weight bytes perf.data
}

@test "the labels work in --diff, in a merge and in exports" {
	made_up <<<'400 7/7 0 0x10 0x1000 load,l1 10
		100 7/7 0 0x10 0x2000 load,l3 80'
	cp oprofile_data/current.db old.db
	made_up <<<'400 8/8 0 0x10 0x1000 load,l1 10
		900 8/8 0 0x10 0x2000 load,l3 80'
	run -0 opreport --diff --by=level old.db oprofile_data/current.db
	assert_contains "$(grep -m 1 'L[13]$' <<<"$output")" L3
	cp old.db slower.db
	sqlite3 slower.db 'UPDATE event SET period = 7000'
	run -1 opreport --diff slower.db oprofile_data/current.db event:loads
	assert_contains "$output" "by latency at a period of 7,000" "the same event and rate"
	opimport --quiet old.db oprofile_data/current.db --db both.db
	assert_equal "$(query 'SELECT level, samples, mean_latency FROM t' --by=level both.db)" \
		'L3|1000|80.00 L1|800|10.00'
	assert_contains "$(opexport --format=pprof 2>/dev/null | gunzip | strings -n 2)" cacheline 0x2000@8 L3
}

@test "--sharing tells false sharing from true, and lists the worst line first" {
	made_up <<-'END'
		map 7 0x1000 0x1000 0 [heap]
		code 7 0 0x1000 0 /opt/made-up
		900 7/7 0 0x10 0x1f00 load,l3 300
		50 7/7 0 0x10 0x1000 load,hitm 100
		40 7/8 1 0x20 0x1008 load,hitm 200
		1 7/7 0 0x14 0x1000 store,l1 0
		1 7/8 1 0x24 0x1008 store,l1 0
		80 7/7 0 0x10 0x1040 load,hitm 100
		1 7/8 1 0x24 0x1040 store,l1 0
		35 7/7 0 0x10 0x1080 load,hitm,locked 100
		35 7/8 1 0x10 0x1080 load,hitm,locked 100
		30 7/7 0 0x10 0x10c0 load,hitm 100
		30 7/7 0 0x10 0x10c8 load,hitm 100
		1 7/8 1 0x24 0x10c0 store,l1 0
		25 7/7 0 0x10 0x1100 load,hitm 100
		25 7/8 1 0x10 0x1110 load,hitm 100
		20 7/7 0 0x10 0x1140 load,hitm 100
		20 7/8 1 0x10 0x1140 load,hitm 100
		15 7/7 0 0x10 0x1180 load,hitm 100
		15 7/7 1 0x10 0x1188 store,l1 0
		5 7/7 0 0x10 0x11c0 load,hitm 100
		5 7/9 2 0x10 0x11c0 load,hitm 100
		1 7/8 1 0x24 0x11c8 store,l1 0
	END
	assert_equal "$(verdicts)" "0x1000@7|false|90 0x1040@7|true|80 0x1080@7|true|70 0x10c0@7|both|60 $(
	)0x1100@7|probably false|50 0x1140@7|probably true|40 0x1180@7|unknown|15 0x11c0@7|false|10"
	assert_equal "$(query 'SELECT offset, contended, loads, stores, mean_latency, tid, cpu FROM t
		ORDER BY 1, 2' --sharing --top 1)" \
		'0|0|0|1||7|0 0|50|50|0|100.00|7|0 8|0|0|1||8|1 8|40|40|0|200.00|8|1'
	assert_equal "$(verdicts -t 19)" "0x1000@7|false|90 0x1040@7|true|80"
	assert_equal "$(opreport --sharing --format=json 2>/dev/null |
		python3 -c 'import json, sys; print(json.load(sys.stdin)["rows"][0]["percent"])')" 21.6867
	run -0 opreport --sharing --top 2
	assert_contains "$output" "415 took a line from another core's cache (HITM), in 8 lines; 2 are shown" \
		"#1 [heap] (cacheline:0x1000@7): 90 contended samples, 21.7%, on CPUs 0-1" \
		"FALSE SHARING" "#2 " "TRUE SHARING"
	assert_lacks "$output" "#3 "
}

@test "an E-core's stores are stores, though the kernel calls them loads" {
	made_up atom <<<'5 7/7 0 0x10 0x1000 load,hitm 100
		2 7/8 1 0x10 0x1008 store,l1 7'
	assert_equal "$(query 'SELECT access, samples, weight FROM t ORDER BY 1' --by=access)" \
		'load|5|500 store|2|14'
	assert_equal "$(verdicts)" '0x1000@7|false|5'
}

@test "one address in two processes is two lines, and shared memory is one at any address" {
	made_up <<-'END'
		map 7 0x1000 0x1000 0 //anon
		map 7 0x20000 0x4000 0 /dev/shm/queue 33
		fork 8 7
		map 9 0x50000 0x2000 0x2000 /dev/shm/queue 33
		map 9 0x20000 0x4000 0 /dev/shm/queue 34
		1 7/7 0 0x10 0x1000 store,l1 0
		1 8/8 1 0x10 0x1008 load,l1 9
		1 7/7 0 0x10 0x22040 store,l1 0
		5 8/8 1 0x10 0x22048 load,hitm 90
		4 9/9 2 0x10 0x50050 load,hitm 90
		1 9/9 2 0x10 0x22040 load,l1 9
		exec 8
		1 8/8 1 0x10 0x22040 load,l1 9
		1 7/7 0 0xffffffff81000000 0xffff888012345640 store,l1 0
		3 0/0 1 0xffffffff81000000 0xffff888012345640 load,hitm 90
	END
	assert_equal "$(query 'SELECT data, cacheline, sum(samples) FROM t GROUP BY 1, 2' \
		--by=data,cacheline mode:user)" "[anon]|0x1000@7|1 [anon]|0x1000@8|1 [unknown]|0x22040@8|1 $(
	)queue|0x2040@file:0:25:33|10 queue|0x2040@file:0:25:34|1"
	[[ $(verdicts) =~ ^0x2040@file:0:25:33\|false\|9\ 0x640@kernel:[0-9a-f]{12}\|true\|3$ ]]
	assert_lacks "$(sql 'SELECT value FROM label')" 888012345
}

@test "with no snoops, --sharing goes by who writes and who misses" {
	made_up <<-'END'
		9 7/7 0 0x10 0x1000 load,num=3 100
		1 7/8 1 0x10 0x1008 store,num=1 0
		9 7/7 0 0x10 0x2000 load,num=3 100
		9 7/8 1 0x10 0x2008 load,num=3 100
		9 7/7 0 0x10 0x3000 load,num=1 0
		1 7/8 1 0x10 0x3008 store,num=1 0
	END
	assert_equal "$(verdicts)" '0x1000@7|false|0'
	assert_contains "$(opreport --sharing 2>&1)" "none says whose cache had its line"
}

@test "--sharing takes labels that are damaged, and prints no control character" {
	made_up <<<'5 7/7 0 0x10 0x1000 load,hitm 100
		1 7/8 1 0x10 0x1008 store,l1 0'
	sqlite3 oprofile_data/current.db "UPDATE label SET value = char(27) || '[2J'
		WHERE key IN ('offset', 'cacheline', 'level'); UPDATE label SET key = 'x' WHERE key = 'data'"
	run -0 opreport --sharing
	assert_contains "$output" "TRUE SHARING"
	assert_lacks "$output" $'\e'
}

@test "a contended line that comes after a million others is kept, and the lines stay few" {
	made_up <<-'END'
		1000000 7/7 0 0x10 0x10000000+64 load,l3 50
		second
		3 7/7 0 0x10 0x1000 load,hitm 100
		1 7/8 1 0x10 0x1008 store,l1 0
		30000 7/7 0 0x10 0x20000000+64 load,hitm 50
		500 7/7 0 0x10 0x2000 load,hitm 100
		1 7/8 1 0x10 0x2008 store,l1 0
		400 7/7 0 0x10 0x3000 load,l3 100
	END
	[[ $(verdicts --top 2) =~ ^0x2000@7\|false\|49[89]\ 0x1000@7\|false\|3$ ]]
	assert_contains "$(<report.err)" "too many lines to keep"
	assert_between "$(query 'SELECT samples FROM t' --by=cacheline cacheline:0x3000@7)" 398 399
	assert_between "$(sql "SELECT count(DISTINCT value) FROM label WHERE key = 'cacheline'")" 20000 20010
	assert_equal "$(query "SELECT sum(samples) FROM t" --by=level)" 1030905
}

@test "a real recording's levels and latencies are perf's" {
	local folder=${PERF_RECORDINGS:-$TESTS/../../shared/recordings}
	[[ -e $folder/load-latency.data ]] || cannot_run_here "PERF_RECORDINGS names no folder with it"
	run -0 opimport "$folder/load-latency.data"
	assert_lacks "$output" dropped
	# From: perf script -F data_src,weight
	assert_equal "$(sql "SELECT value, group_concat(weight) FROM (SELECT * FROM timed_samples
		JOIN sample_labels USING (labels) WHERE key = 'level' ORDER BY weight) GROUP BY 1" | xargs)" \
		'L1|71,81,92,168 L2|77 L3|70,80,117,240 LFB|70,89,96,225,249'
}

@test "what cannot be done says what it takes" {
	run -1 operf --memory=fetches true
	assert_contains "$output" "none of loads, stores"
	run -1 operf --memory=stores,ldlat=50 true
	assert_contains "$output" "only for loads"
	run -1 operf --memory --weight bytes true
	assert_contains "$output" "latency or period"
	record true
	run -1 opreport --sharing
	assert_contains "$output" "operf --memory"
	run -1 opreport --sharing --sort image
	[[ ! -e /sys/bus/event_source/devices/cpu && ! -e /sys/bus/event_source/devices/cpu_core ]] || return 0
	run -2 operf --memory true
	assert_contains "$output" PEBS IBS page-faults
}

@test "memory that mremap grew or moved is named so, and never for the file that was there" {
	need_small_pages
	build program remapped_data.c
	mkfifo go
	start operf --quiet --no-lines -e page-faults:u ./program mapped.bin go
	local operf_pid=$!
	has_early_faults() {
		[[ $(sql "SELECT sum(count) >= 50 FROM samples WHERE symbol = 'in_file'" 2>/dev/null) == 1 ]]
	}
	wait_until has_early_faults
	: >go
	finish "$operf_pid"
	# The early faults are in doubt if the recorder's check came after them.
	assert_equal "$(query "SELECT symbol, iif(symbol = 'in_moved_early', replace(data, 'unknown', 'remapped'), data),
		sum(samples) FROM t WHERE symbol GLOB 'in_*' AND data NOT IN ('[stack]', 'program')
		GROUP BY 1, 2" --by=data,symbol)" \
		"in_file|mapped.bin|50 in_grown|[remapped]|50 in_moved_early|[remapped]|50 in_moved_late|[remapped]|50"
}

@test "an address between the recorded mappings came from mremap, and one outside them is unknown" {
	made_up <<-'END'
		map 7 0x10000 0x1000 0 //anon
		map 7 0x90000 0x1000 0 //anon
		code 9 0x10000 0x1000 0 //anon
		code 9 0x90000 0x1000 0 //anon
		fork 8 7
		1 7/7 0 0x10 0x50000 load,l1 9
		2 8/8 0 0x10 0x50000 load,l1 9
		4 7/7 0 0x10 0x8 load,l1 9
		8 9/9 0 0x10 0x50000 load,l1 9
	END
	assert_equal "$(query 'SELECT data, samples FROM t ORDER BY 1' --by=data)" '[remapped]|3 [unknown]|12'
}

@test "exports name latency as their unit" {
	made_up <<<'5 7/7 0 0x10 0x1000 load,l1 100'
	assert_contains "$(opexport --format=callgrind event:loads)" "loads (cycles of latency)"
	assert_contains "$(opexport --format=speedscope event:loads)" "loads (cycles of latency)"
	assert_contains "$(opexport --format=svg event:loads)" "5 samples, 500 cycles of latency"
	assert_contains "$(opexport --format=html event:loads | sed -n '/id="data">/,/<\/script>/{/</!p}' |
		base64 -d | gzip -d)" '"measure":"cycles of latency"'
	opexport --format=pprof event:loads | gzip -dcf | grep -ac cycles
}

@test "a key that takes --memory says so, and a view with no functions has no warning about them" {
	made_up <<<'code 7 0x1000 0x1000 0 /absent/program
		5 7/7 0 0x1010 0x1000 load,l1 100'
	assert_contains "$(opreport --by=data,symbol 2>&1 >/dev/null)" "no function name"
	assert_lacks "$(opreport --by=data 2>&1 >/dev/null)" "no function name"
	record true
	run -1 opreport --by=level
	assert_contains "$output" "operf --memory"
	run -1 opreport --by=data
	assert_contains "$output" "-e page-faults"
	run -0 bounded operf -e software/config=2,name=mem-loads/u true
	assert_contains "$output" "write --memory in its place"
}
