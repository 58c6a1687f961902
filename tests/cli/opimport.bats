#!/usr/bin/env bats
# opimport, on perf's recordings of our own workloads and on made-up ones from other machines.

load helpers
load perf_peer

KERNEL_ID=abababababababababababababababababababab

setup_file() {
	local flags=(-O1 -fno-omit-frame-pointer -fno-toplevel-reorder)
	build "$BIN/call_paths" call_paths.c "${flags[@]}"
	build "$BIN/exporting" call_paths.c "${flags[@]}" -rdynamic
	strip -o "$BIN/stripped" "$BIN/exporting"
	build "$BIN/no_frames" call_paths.c -O1 -fomit-frame-pointer
}

# Each test has a build-id cache of its own.
use_perf() {
	need_tools perf
	export HOME=$BATS_TEST_TMPDIR
}

# made_up FORM [NAME=VALUE]...: as perf.data
made_up() {
	need_tools python3
	export HOME=$BATS_TEST_TMPDIR
	python3 "$TESTS/cli/made_up_perf.py" "$@" >perf.data
}

# make_vmlinux BUILD_ID
make_vmlinux() {
	printf '%s\n' .text '.globl _stext' _stext: \
		'.type first, %function' first: '.skip 256' '.size first, 256' \
		'.type second, %function' second: '.skip 256' '.size second, 256' |
		cc -x assembler -nostdlib -static "-Wl,--build-id=0x$1,-e,_stext" -o vmlinux -
}

# counts_by COLUMNS [CONDITION]: on one line
counts_by() {
	sql "SELECT $1, sum(count) FROM samples WHERE ${2:-1} GROUP BY $1 ORDER BY $1" | paste -sd ' '
}

# assert_same OURS PERFS LINE: the two agree, and not by both being empty
assert_same() {
	assert_equal "$1" "$2"
	assert_contains "$1" "$3"
}

# assert_refused FILE PART: in one line, and with no profile made
assert_refused() {
	run -1 opimport "$1"
	assert_equal "${#lines[@]}" 1
	assert_contains "$output" "$1" "$2"
	[[ ! -e oprofile_data ]]
}

# bats test_tags=threads
@test "the count of each symbol is perf report's" {
	use_perf
	local before after
	before=$(date +%s)
	perf_record "$BIN/call_paths"
	after=$(date +%s.%N)
	opimport perf.data
	assert_same "$(our_counts)" "$(perf_counts)" " spin"
	assert_equal "$(sql 'SELECT host, kernel, architecture FROM runs')" "$(uname -n)|$(uname -r)|$(uname -m)"
	assert_between "$(sql 'SELECT started FROM runs')" "$before" "$after"
	assert_equal "$(sql 'SELECT callgraph IS NULL FROM run')" 1
}

@test "the running kernel's samples have perf's names" {
	use_perf
	need_root
	perf_record dd if=/dev/urandom of=/dev/null bs=64k count=1000 status=none
	opimport perf.data
	assert_between "$(percent_where "mode = 'kernel' AND symbol IS NOT NULL")" 80 100
	assert_equal "$(our_counts)" "$(perf_counts)"
}

@test "frame-pointer stacks are perf script's" {
	use_perf
	perf_record --all-user -g "$BIN/call_paths"
	opimport perf.data
	assert_same "$(our_stacks | grep ' spin;')" "$(perf_stacks | grep ' spin;')" \
		" spin;recurse;recurse;recurse;recurse;recurse;recurse;main;"
	assert_equal "$(sql 'SELECT callgraph FROM run')" fp
}

# bats test_tags=threads
@test "DWARF stacks are perf script's, with no frame pointers" {
	use_perf
	# perf's own ring holds 30 ms of these, so one slow write could lose all of the last path.
	local ring=()
	((EUID != 0)) || ring=(-m 16M)
	perf_record "${ring[@]}" --all-user --call-graph dwarf "$BIN/no_frames" last
	opimport perf.data
	assert_same "$(our_stacks | grep ' spin;')" "$(perf_stacks | grep ' spin;')" \
		" spin;never_returns;ends_in_call;main;"
	assert_contains "$(our_stacks | grep ' spin;exported;')" ";_start"
	assert_equal "$(sql 'SELECT callgraph FROM run')" dwarf
}

@test "a stack runs from the kernel into the program, as perf's does" {
	use_perf
	need_root
	perf_record --call-graph dwarf dd if=/dev/urandom of=/dev/null bs=64k count=1000 status=none
	opimport perf.data
	# The loader reads too, and perf does not always get out of it.
	local own='sys_read;.*;__libc_start_main;'
	assert_same "$(our_stacks | grep "$own")" "$(perf_stacks | grep "$own")" sys_read
}

@test "perf is wrong: it gives a function's last call to the next function" {
	use_perf
	need_x86_64
	perf_record -g "$BIN/call_paths" last
	opimport perf.data
	assert_contains "$(perf_stacks)" "spin;never_returns;never_called;"
	assert_contains "$(our_stacks)" "spin;never_returns;ends_in_call;main;"
	assert_lacks "$(our_stacks)" never_called
}

@test "perf is wrong: it gives stripped code to an export with no size before it" {
	use_perf
	need_x86_64
	perf_record "$BIN/stripped"
	opimport perf.data
	local spin
	spin=$(count_where "symbol = 'stripped+$(address_of spin "$BIN/exporting")'")
	assert_between "$spin" 20 100000
	assert_contains "$(perf_counts)" "$spin unsized"
	assert_none "symbol = 'unsized'"
}

@test "DWARF stacks are whole after a second exec" {
	use_perf
	perf_record --all-user --call-graph dwarf "$BIN/no_frames"
	local direct
	opimport perf.data
	direct=$(perf_stacks | grep -o ' spin;exported;main;.*')
	perf_record --all-user --call-graph dwarf env "$BIN/no_frames"
	opimport perf.data
	assert_same "$(our_stacks | grep -o ' spin;exported;main;.*')" "$direct" ";_start"
}

@test "a sample with an impossible time is left out, with a warning" {
	made_up file late=9000000000
	run -0 opimport perf.data
	assert_contains "$output" "warning: skipped records: 1 malformed SAMPLE"
	assert_equal "$(sql 'SELECT seconds FROM runs') $(count_where 1)" "3.0 6"
}

@test "several events keep their names and periods, and the dummy is none of them" {
	use_perf
	bounded perf record --quiet -e dummy -e cpu-clock/period=500000/u -e page-faults/period=1/u \
		"$BIN/call_paths"
	opimport perf.data
	assert_equal "$(sql 'SELECT name, period FROM event' | paste -sd ' ')" \
		"cpu-clock/period=500000/u|500000 page-faults/period=1/u|1"
	assert_equal "$(sql 'SELECT sum(count), sum(weight), event FROM samples GROUP BY 3 ORDER BY 3')" \
		"$(perf script -F period,event | awk '{ sub(/:$/, "", $2); n[$2]++; sum[$2] += $1 }
			END { for (e in n) printf "%d|%d|%s\n", n[e], sum[e], e }' | sort -t '|' -k 3)"
}

@test "a compressed recording gives the same stacks" {
	use_perf
	perf_record -z --all-user --call-graph dwarf "$BIN/no_frames"
	opimport perf.data
	assert_same "$(our_stacks | grep ' spin;')" "$(perf_stacks | grep ' spin;')" " spin;exported;main;"
}

@test "both forms can come through a pipe" {
	use_perf
	perf_record --all-user -o - "$BIN/call_paths" | tee perf.data | opimport -
	assert_same "$(our_counts | grep spin)" "$(perf_counts | grep spin)" " spin"
	perf_record --all-user "$BIN/call_paths"
	opimport - < <(cat perf.data)
	assert_same "$(our_counts | grep spin)" "$(perf_counts | grep spin)" " spin"
}

# As $SPINNER. perf misses what is mapped between its look at /proc and its first event.
start_spinner() {
	build spinner proportions.c
	start ./spinner 100000000000
	SPINNER=$!
	wait_until grep -q spinner "/proc/$SPINNER/comm"
	wait_until grep -q 'r-xp.*/libc' "/proc/$SPINNER/maps"
}

@test "a process that was already running has its program and names" {
	use_perf
	start_spinner
	perf_record --all-user -p "$SPINNER" -- sleep 0.3
	opimport perf.data
	assert_equal "$(distinct 'app, comm, symbol' "symbol = 'spin_three'")" "spinner|spinner|spin_three"
	assert_equal "$(sql 'SELECT path FROM app')" "$(realpath spinner)"
	assert_all_placed
}

@test "a replaced program is found in perf's cache, by --image-path or under --root, or not at all" {
	use_perf
	cp "$BIN/no_frames" program
	perf_record --all-user --call-graph dwarf ./program
	rm program
	cp "$BIN/call_paths" program
	opimport perf.data
	assert_contains "$(our_stacks)" " spin;exported;main;"
	rm -r .debug
	opimport perf.data
	assert_none "image = 'program' AND symbol IS NOT NULL"
	assert_contains "$(opreport --info)" "no file with its build id"
	mkdir -p kept "root$(pwd -P)"
	cp "$BIN/no_frames" kept/program
	cp "$BIN/no_frames" "root$(pwd -P)/program"
	opimport perf.data --image-path kept
	assert_contains "$(our_stacks)" " spin;exported;main;"
	opimport perf.data --root root
	assert_contains "$(our_stacks)" " spin;exported;main;"
}

@test "perf is wrong: with no build id it names samples after whatever has the path now" {
	use_perf
	cp "$BIN/call_paths" program
	perf_record --all-user --no-buildid ./program
	opimport perf.data
	assert_contains "$(our_counts)" " spin"
	objcopy --redefine-sym spin=impostor program other
	cat other >program
	assert_contains "$(perf_counts)" " impostor"
	opimport perf.data
	assert_none "image = 'program' AND symbol IS NOT NULL"
	assert_contains "$(opreport --info)" "--buildid-mmap"
}

@test "a file that is cut short gives what it holds, and a warning" {
	use_perf
	perf_record --all-user --call-graph dwarf "$BIN/call_paths"
	opimport perf.data
	local all
	all=$(count_where 1)
	head -c "$(($(stat -c %s perf.data) / 2))" perf.data >half.data
	run -0 opimport half.data
	assert_contains "$output" "warning: half.data is cut short"
	assert_between "$(count_where "event = 'cpu-clock'")" $((all / 4)) $((all * 3 / 4))
	assert_contains "$(our_stacks)" " spin;exported;main;"
	assert_contains "$(opreport 2>&1)" "half.data is cut short"
}

is_over_a_megabyte() {
	[[ -n $(find perf.data -size +1024k 2>/dev/null) ]]
}

@test "so does one whose recorder was killed" {
	use_perf
	start_spinner
	start perf record --quiet -e cpu-clock:u --call-graph dwarf -p "$SPINNER"
	local recorder=$!
	wait_until is_over_a_megabyte
	kill -KILL "$recorder"
	finish "$recorder" 137
	run -0 opimport perf.data
	assert_contains "$output" "warning: perf.data was never finished"
	assert_contains "$(our_stacks)" " spin_three;main;"
}

@test "perf's modifiers are no part of an event's name" {
	use_perf
	perf record --quiet -e page-faults:u -c 1 true
	opimport perf.data
	assert_equal "$(sql "SELECT event, requested, kernel FROM events")" "page-faults|page-faults:u|0"
}

@test "every form gives the same run, samples, losses and list of what was skipped" {
	local form
	for form in file pipe packed; do
		made_up "$form"
		run -0 opimport perf.data
		assert_contains "$output" "skipped records: 2 SWITCH, 1 of type 60" "perf lost 9 records"
		assert_equal "$(sql 'SELECT started, seconds, host, kernel, cpu, target FROM runs')" \
			"1700000005.0|3.0|elsewhere|6.1.0-made-up|Imaginary 9000|made-up"
		assert_equal "$(counts_by 'event, image')" "cycles|[kernel]|5 cycles|made-up|1 cycles|some_fs|1"
		assert_equal "$(sql 'SELECT sum(weight) FROM samples')" 7000
		assert_equal "$(sql 'SELECT cause, sum(count) FROM loss GROUP BY 1' | paste -sd ' ')" \
			"lost|9 stack with bad address|1 throttled|1"
	done
}

@test "another kernel is never named after this one, even at the same address" {
	local text
	text=$(awk '$3 == "_stext" { print $1; exit }' /proc/kallsyms)
	[[ $text == *[1-9a-f]* ]] || cannot_run_here "kernel addresses are hidden"
	made_up file "text=$text"
	run -0 opimport perf.data
	assert_contains "$output" "--vmlinux"
	assert_equal "$(counts_by 'symbol, address' "image = '[kernel]'")" \
		"|0x0000000000000010|3 |0x0000000000000110|2"
}

@test "this kernel is named though it was elsewhere in that boot" {
	need_root
	need_tools perf
	made_up file "kernel=$(perf buildid-list -k)"
	opimport perf.data
	assert_equal "$(count_where "image = 'kallsyms' AND symbol IS NOT NULL")" 5
}

@test "another kernel is named by its vmlinux, now or in a report, or by perf's copy of its list" {
	local arch
	make_vmlinux "$KERNEL_ID"
	for arch in x86_64 aarch64; do
		made_up file "arch=$arch"
		opimport perf.data --vmlinux vmlinux
		assert_equal "$(counts_by symbol "image = 'vmlinux'")" "first|3 second|2"
	done
	opimport perf.data
	assert_none "symbol IS NOT NULL"
	assert_equal "$(hottest_reported --vmlinux vmlinux)" first
	mkdir -p ".debug/.build-id/ab/${KERNEL_ID:2}"
	printf '%s\n' 'ffffffff81000000 T _stext' 'ffffffff81000008 T one' 'ffffffff81000100 t two' \
		'ffffffff81000200 T _etext' >".debug/.build-id/ab/${KERNEL_ID:2}/kallsyms"
	opimport perf.data
	assert_equal "$(counts_by symbol 'symbol IS NOT NULL')" "one|3 two|2"
}

@test "the recording's pids and cgroups are not looked up here" {
	need_tools strace
	made_up file "pid=$$"
	# LeakSanitizer cannot work under ptrace.
	ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e trace=%file opimport perf.data
	assert_contains "$(<calls)" /opt/made-up
	assert_lacks "$(<calls)" "/proc/$$/" cgroup mounts
}

@test "a failed import rotates nothing away, and a good one does or appends" {
	made_up file
	opimport perf.data
	cp oprofile_data/current.db before.db
	make_vmlinux "${KERNEL_ID//b/c}"
	run -1 opimport perf.data --vmlinux vmlinux
	assert_contains "$output" "its build id is"
	# A broken list of events, after samples have been stored.
	made_up pipe
	printf '\100\0\0\0\0\0\10\0' >>perf.data
	run -1 opimport perf.data
	assert_contains "$output" "list of events is damaged"
	assert_equal "$(ls -A oprofile_data)" current.db
	cmp before.db oprofile_data/current.db
	made_up file
	run -0 opimport perf.data --append
	assert_contains "$output" "has this run already"
	# As an import that was killed leaves it.
	sqlite3 oprofile_data/current.db "UPDATE run SET finished = 0; DELETE FROM sample; DELETE FROM total"
	opimport perf.data --append
	assert_equal "$(counts_by run) $(ls -A oprofile_data)" "1|7 current.db"
	sqlite3 oprofile_data/current.db "UPDATE run SET host = 'another'"
	opimport perf.data --append
	assert_equal "$(counts_by run)" "1|7 2|7"
	opimport perf.data
	assert_equal "$(count_where 1) $(DB=oprofile_data/previous.db count_where 1)" "7 14"
}

@test "a copy of a perf.data is the same run, whatever its time, and through a pipe" {
	local form
	for form in file pipe; do
		made_up $form
		opimport perf.data
		cp perf.data copy.data
		touch -d yesterday copy.data
		opimport copy.data --append
		opimport - --append < <(cat perf.data)
		assert_equal "$(counts_by run)" "1|7"
		opimport copy.data --db copy.db
		opimport copy.db oprofile_data/current.db --db both.db
		assert_equal "$(DB=both.db count_where 1)" 7
	done
}

@test "what is no recording gets one line" {
	: >empty
	assert_refused empty "it is empty"
	assert_refused "$BIN/call_paths" "not a recording made by 'perf record'"
	printf '2ELIFREP\0\0\0\0\0\0\0\150' >swapped
	assert_refused swapped "other byte order"
	made_up file
	head -c 50 perf.data >header
	assert_refused header "ends within its header"
	head -c 420 perf.data >start
	assert_refused start "has no samples"
	mkdir folder
	assert_refused folder "is a folder"
	assert_refused missing "No such file"
}

# bats test_tags=threads
@test "a terminal is shown the progress" {
	need_tools script
	made_up pipe
	# The pause starts once opimport has, which it shows by making its folder.
	local slowly='rm -rf oprofile_data; { head -c -300 perf.data
		until [ -e oprofile_data ]; do sleep 0.05; done; sleep 1; tail -c 300 perf.data; } | opimport -'
	assert_contains "$(TERM=xterm bounded script -qec "$slowly" /dev/null </dev/null)" " read, 7 samples"
	assert_lacks "$(bounded bash -c "$slowly" 2>&1)" " read, "
}

@test "a program that was replaced during the recording is not named from its successor" {
	use_perf
	cp "$BIN/no_frames" program
	build successor call_paths.c -O1 -fomit-frame-pointer -g -Dspin=impostor
	perf_record --all-user sh -c './program; mv successor program'
	opimport perf.data
	assert_between "$(count_where "image = 'program'")" 10 1000000
	assert_none "symbol = 'impostor'"
}
