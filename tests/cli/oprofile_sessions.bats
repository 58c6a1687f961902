#!/usr/bin/env bats
# OProfile's own recordings, read where they lie and converted by opimport.

# shellcheck source=tests/cli/made_up.bash
source "$BATS_TEST_DIRNAME/made_up.bash"

EVENT=CPU_CLK_UNHALTED.100000.0
SESSION=oprofile_data/samples/current

# Functions of 16 bytes each, whose addresses differ from their places in the file.
setup_file() {
	cd "$BIN" || return
	functions() {
		local name
		for name; do
			printf '.globl %s\n.type %s, STT_FUNC\n%s: .fill 16\n.size %s, 16\n' "$name"{,,,}
		done
	}
	functions _start outer inner | cc -g -x assembler -nostdlib -static -o app -
	functions _start other_outer other_inner | cc -x assembler -nostdlib -static -o rebuilt -
	functions module_first module_second | cc -x assembler -c -o my-mod.ko -
	{
		echo '.globl _text, _stext; _text: .fill 64; _stext:'
		functions _start schedule
	} | cc -x assembler -nostdlib -static -o vmlinux -
}

setup() {
	need_tools sqlite3 python3
	cd "$BATS_TEST_TMPDIR" || return
	cp -p "$BIN/app" .
	APP="{root}$PWD/app" TIME=mtime=$(stat -c %Y app)
	START=$((0x$(objdump -h app | awk '$2 == ".text" { print $6 }')))
	OUTER=$((START + 16)) INNER=$((START + 32))
}

# samples IMAGE [FIELD=VALUE]... [KEY:COUNT]...: a file of app's, for $WHO or for all threads
samples() {
	python3 "$BATS_TEST_DIRNAME/made_up_oprofile.py" \
		"$SESSION/$APP/{dep}/$1/$EVENT.${WHO:-all.all.all}" "${@:2}"
}

listing() {
	find "$1" -printf '%p %s %T@\n' | sort
}

# XML's white space and what it says of the CPU and the command are our own, as is a filter's line.
comparable() {
	if [[ $1 == xml ]]; then
		sed -E 's/(cputype|processor|mhz|title)="[^"]*"//g' | tr -d ' \t\n' | sed 's/></>\n</g'
	else
		sed -E '/^Counted only what passes the filter/d; s/^(CPU:|Counted [^ ]*) .*/\1/'
	fi
}

@test "OProfile's reports of its own archive are reproduced, directly and after opimport" {
	local recorded=${OPROFILE_ARCHIVE:-$TESTS/../../shared/oprofile-archive} name arguments session
	[[ -d $recorded ]] || cannot_run_here "OPROFILE_ARCHIVE names no folder of OProfile's reports"
	tar -xzf "$recorded/archive.tar.gz"
	mkdir converted
	listing archive >before
	for session in archive/var/lib/oprofile/samples/*; do
		opimport -q archive --from-session "${session##*/}" \
			--db "converted/archive/var/lib/oprofile/${session##*/}.db"
	done
	local place checked=0
	while IFS=$'\t' read -r name arguments; do
		read -ra arguments <<<"$arguments"
		for place in . converted; do
			(cd $place && opreport "${arguments[@]}") >report.out 2>report.err
			diff -u <(comparable "$name" <"$recorded/expected/$name.txt") <(comparable "$name" <report.out)
			assert_equal "$(<report.err)" ""
		done
		checked=$((checked + 1))
	done <"$recorded/cases.tsv"
	assert_equal $checked "$(find "$recorded/expected" -type f | wc -l)"
	diff before <(listing archive)
}

@test "a session folder is read as it is, and repeated keys add up" {
	samples "$APP" "$TIME" "$OUTER:10" $((INNER + 15)):20 "$OUTER:50" "$START:0"
	samples '{anon:anon}/42.0x7f0000001000.0x7f0000001fff' 0x10:15
	samples '{root}/gone/libgone.so' mtime=1 0x1000:5
	listing oprofile_data >before
	assert_report -l -w <<EOF
vma      samples  %        image name               symbol name
$(printf %08x "$(address_of outer app)") 60       60.0000  app                      outer
$(printf %08x "$(address_of inner app)") 20       20.0000  app                      inner
00000000 15       15.0000  anon (tgid:42 range:0x7f0000001000-0x7f0000001fff) anon (tgid:42 range:0x7f0000001000-0x7f0000001fff)
00000000 5         5.0000  libgone.so               /gone/libgone.so
EOF
	assert_contains "$(opreport -d)" "00007f0000001010 15 "
	assert_contains "$(opreport --info)" "/gone/libgone.so was not found"
	assert_contains "$(opreport -lg -i inner session:./$SESSION)" " inner"
	assert_contains "$(opreport --diff $SESSION $SESSION)" " inner"
	assert_refused "use --session-dir" oprofile_data
	diff before <(listing oprofile_data)
	assert_refused "that folder has session:current" session:previous
}

@test "a binary that has changed gives no names, unless its folder is named" {
	samples "$APP" "$TIME" "$OUTER:10"
	mkdir kept
	mv app kept
	cp "$BIN/rebuilt" app
	touch -d tomorrow app
	run -0 opreport -l
	assert_contains "$output" "has been written to since it was recorded"
	assert_lacks "$output" outer
	run -0 opreport -l -p .
	assert_contains "$output" " outer"
	assert_lacks "$output" warning
	rm -r kept
	run -0 opreport -l -p .
	assert_contains "$output" other_outer "does not have the recorded time"
}

@test "kernel and module samples are named from an archive's kallsyms, a vmlinux and a .ko" {
	samples '{root}/proc/kallsyms' kernel=1 0x55:60
	samples '{kern}/my_mod' kernel=1 0x11:30
	samples '{kern}/no-vmlinux' kernel=1 0x1234:10
	mkdir -p saved/var/lib
	mv oprofile_data saved/var/lib/oprofile
	assert_report -l archive:saved <<'EOF'
samples  %        image name               symbol name
60       60.0000  kallsyms                 /proc/kallsyms
30       30.0000  my_mod                   /my_mod
10       10.0000  no-vmlinux               /no-vmlinux
EOF
	mkdir -p saved/proc saved/lib/modules/6.1
	printf 'ffffffff810000%s\n' '00 T _text' '40 T _stext' '40 T _start' '50 T schedule' \
		'60 T _etext' >saved/proc/kallsyms
	gzip <"$BIN/my-mod.ko" >saved/lib/modules/6.1/my-mod.ko.gz
	assert_report -l -t 20 archive:saved <<'EOF'
samples  %        image name               symbol name
60       60.0000  kallsyms                 schedule
30       30.0000  my-mod.ko                module_second
EOF
	rm saved/proc/kallsyms
	assert_contains "$(opreport -l archive:saved --vmlinux "$BIN/vmlinux")" \
		"60       60.0000  vmlinux                  schedule"
	oparchive archive:saved -o again --vmlinux "$BIN/vmlinux"
	cmp "$BIN/my-mod.ko" again/lib/modules/6.1/my-mod.ko
	assert_contains "$(opannotate --assembly archive:again)" "<schedule>:" "<module_second>:"
	cp "$BIN/rebuilt" saved/lib/modules/my_mod.ko
	run -0 opreport -l archive:saved
	assert_contains "$output" "several builds of my_mod.ko" /my_mod
}

@test "samples that were recorded with --vmlinux count from its code" {
	echo '.globl _stext, schedule; _stext: .fill 16; schedule: .fill 16' |
		cc -x assembler -nostdlib -static -e schedule -o kernel.elf -
	samples "{root}$PWD/kernel.elf" kernel=1 "mtime=$(stat -c %Y kernel.elf)" 0x10:7
	assert_report -l <<'EOF'
samples  %        image name               symbol name
7        100.000  kernel.elf               schedule
EOF
}

# log_recording START STOP, as date(1) takes them
log_recording() {
	LC_ALL=C date -d "$1" '+%nProfiling started at %a %b %e %T %Y' >$SESSION/../operf.log
	LC_ALL=C date -d "$2" '+Profiling stopped at %a %b %e %T %Y' >>$SESSION/../operf.log
}

@test "the running kernel names only a session that was written under it" {
	local began doubt="nothing shows that the running kernel is the recorded one"
	began=$(($(date +%s) - 1))
	samples '{root}/proc/kallsyms' kernel=1 0x5000:1
	assert_contains "$(opreport -l)" /proc/kallsyms
	assert_contains "$(opreport --info)" "$doubt"
	log_recording 2017-12-29 now
	assert_contains "$(opreport --info)" "$doubt"
	# Recorded elsewhere since this boot, and then copied.
	log_recording "@$((began - 10))" "@$((began - 5))"
	assert_contains "$(opreport --info)" "$doubt"
	assert_lacks "$(opreport --info --root=/)" "$doubt"
	log_recording "@$began" now
	assert_lacks "$(opreport --info)" "$doubt"
}

@test "format 0x12 is read, with either of its longer headers" {
	local extra
	for extra in 8 16; do
		samples "$APP" "$TIME" version=0x12 extra=$extra "$OUTER:3" "$INNER:1"
		echo "sizeof_struct_opd_header $((72 + extra))" >oprofile_data/abi
		assert_report -l <<'EOF'
samples  %        symbol name
3        75.0000  outer
1        25.0000  inner
EOF
	done
}

@test "with no recorded time, the file that has the path here gives no names unless it is asked for" {
	samples "$APP" "$OUTER:3"
	assert_lacks "$(opreport -l 2>&1)" outer
	assert_contains "$(opreport --info)" "nothing shows that it is the build that ran"
	assert_contains "$(opreport -l --root=/ 2>&1)" outer
}

@test "pairs are shown by -c, and opimport stores them" {
	samples "$APP" "$TIME" "$INNER:30"
	samples '{kern}/my_mod' kernel=1 0:10
	# A call that ends a function returns to the start of the next.
	samples "$APP/{cg}/$APP" "$TIME" "$INNER>$INNER:20" "$INNER>$INNER:10"
	samples "$APP/{cg}/{root}/my_mod" "$TIME" callee_kernel=1 "$OUTER>0:10"
	cat >expected <<'EOF'
samples  %        image name               symbol name
-------------------------------------------------------------------------------
  30       100.000  app                      outer
30       75.0000  app                      inner
  30       100.000  app                      inner [self]
-------------------------------------------------------------------------------
  10       100.000  app                      outer
10       25.0000  my-mod.ko                module_first
  10       100.000  my-mod.ko                module_first [self]
-------------------------------------------------------------------------------
0              0  app                      outer
  30       75.0000  app                      inner
  10       25.0000  my-mod.ko                module_first
  0              0  app                      outer [self]
-------------------------------------------------------------------------------
EOF
	assert_report -c -p "$BIN" <expected
	assert_lacks "$(opreport -c -x)" my_mod
	assert_contains "$(opreport -l --inclusive 2>&1)" "pairs of caller and callee, not stacks"
	opimport -q oprofile_data --image-path "$BIN"
	rm -r app oprofile_data/samples
	assert_report -c <expected
	assert_equal "$(sql "SELECT app, caller, callee_image, callee, count FROM pairs ORDER BY 5")" \
		$'app|outer|my-mod.ko|module_first|10\napp|outer|app|inner|30'
}

@test "opimport takes any folder of a session, and appends each session once" {
	WHO=7.8.1 samples "$APP" "$TIME" "$OUTER:3"
	WHO=7.9.0 samples "$APP" "$TIME" "$INNER:4"
	run -0 opimport --append --db all.db oprofile_data
	assert_contains "$output" "7 samples"
	local folder
	for folder in oprofile_data/samples/ $SESSION; do
		run -0 opimport --append --db all.db "$folder"
		assert_contains "$output" "has this run already"
	done
	cp -r $SESSION oprofile_data/samples/previous
	opimport --append --db all.db oprofile_data --from-session previous
	assert_equal "$(DB=all.db distinct "run, pid, tid, cpu, symbol, count, weight" "tid = 8")" \
		"1|7|8|1|outer|3|300000 2|7|8|1|outer|3|300000"
	assert_report -l -m cpu all.db tid:9 <<'EOF'
samples  %        symbol name
8        100.000  inner
EOF
	# An import and the session that it was made of are one run.
	assert_contains "$(opreport -l -m all all.db session:previous,current)" "8        57.1429  inner"
	WHO=7.10.0 samples "$APP" "$TIME" "$INNER:5"
	run -1 opimport --append --db all.db oprofile_data
	assert_contains "$output" "with 7 samples, and it now has 12"
	run -1 opimport oprofile_data --from-session older
	assert_contains "$output" "there is no oprofile_data/samples/older"
}

@test "OProfile's losses, and what is no sample file, are reported" {
	samples "$APP" "$TIME" "$OUTER:100"
	mkdir -p $SESSION/stats/throttled
	echo -n 105 >$SESSION/stats/total_samples
	echo -n 5 >$SESSION/stats/lost_records
	echo -n 7 >$SESSION/stats/lost_no_mapping
	touch $SESSION/stats/throttled/CPU_CLK_UNHALTED
	mkfifo "$SESSION/$APP/{dep}/$APP/$EVENT.1.1.1"
	SESSION=elsewhere samples '{root}/outside' 1:1000
	ln -s "$PWD/elsewhere/$APP/{dep}/{root}/outside" "$SESSION/$APP/{dep}/{root}/outside"
	run -0 bounded opreport
	assert_contains "$output" "5 records were lost" "throttled sampling" \
		"OProfile left out 7 samples that were in no known mapping" \
		"skipped what is no regular sample file" " 100 100.000 app"
}

@test "damaged files and another machine's layout are refused by name" {
	local field words file="$SESSION/$APP/{dep}/$APP/$EVENT.all.all.all"
	while read -r field words; do
		samples "$APP" "$field" 1:1
		assert_refused "$file: $words"
	done <<-'EOF'
		version=0x11 it has format 0x11
		version=0x13000000 it is big-endian
		used=0 it is damaged
		used=129 it is damaged
	EOF
	samples "$APP" capacity=0xffffffff used=0xffffffff
	assert_refused "cut short"
	truncate -s 50 "$file"
	assert_refused "cut short"
	cp app "$file"
	assert_refused "does not start as a sample file"
	run -1 opimport oprofile_data --db new.db
	[[ ! -e new.db ]]
	EVENT=HUGE.4294967295.0 SESSION=huge samples "$APP" 1:0xffffffff
	assert_refused "impossibly large" session:./huge

	samples "$APP" 1:1
	printf 'sizeof_int 4\r\nsizeof_struct_opd_header 72\r\nlittle_endian 1' >oprofile_data/abi
	opreport
	echo 'sizeof_struct_opd_header 64' >oprofile_data/abi
	assert_refused "its abi file has 'sizeof_struct_opd_header 64', not 72"
	echo 'little_endian 0' >oprofile_data/abi
	assert_refused "'little_endian 0'"
	rm "$file" oprofile_data/abi
	assert_refused "holds none of OProfile's sample files"
}

@test "only the used part of a sample file is read" {
	samples "$APP" "$TIME" "$OUTER:7"
	local expected
	expected=$(opreport -l)
	truncate -s 2G "$SESSION/$APP/{dep}/$APP/$EVENT.all.all.all"
	assert_equal "$(opreport -l)" "$expected"
}
