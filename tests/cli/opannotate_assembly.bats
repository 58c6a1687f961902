#!/usr/bin/env bats
# opannotate and opgprof on real binaries, against what opreport says of the same recording.

load made_up

setup_file() {
	need_tools sqlite3 objdump jq
	need_perf_events
	cd "$BIN" || return
	cp "$WORKLOADS"/{lines.c,workload.h} .
	cc -O2 -g -o lines lines.c
	record --db lines.db ./lines
}

# margin_sums REGEX, from a listing on stdin: "first group, samples" for the lines that have some
margin_sums() {
	sed -nE "s/^ *([0-9]+) +[0-9.e-]+ :$1.*/\2 \1/p" |
		awk '{ sum[$1] += $2 } END { for (key in sum) print key, sum[key] }' | sort
}

# assert_addresses DATABASE IMAGE OPTION...: every sample of the image is at its own instruction
assert_addresses() {
	opannotate -a --db "$1" "lib-image:$2" "${@:3}" >out
	[[ -s out ]]
	assert_equal "$(margin_sums ' *([0-9a-f]+):' <out)" "$(DB=$1 sql "SELECT
		ltrim(substr(address, 3), '0') || ' ' || sum(count) FROM samples
		WHERE image = '$2' AND symbol IS NOT NULL GROUP BY address" | sort)"
}

# own_copy [FLAG]...: a build and a recording that the test may spoil
own_copy() {
	cp "$BIN"/{lines.c,workload.h} .
	cc -O2 -g -o lines lines.c "$@"
	record ./lines
}

@test "each instruction and line has its own samples" {
	assert_addresses "$BIN/lines.db" lines
	assert_contains "$(<out)" "$BIN/lines:     file format elf" "Disassembly of section .text:"
	grep -qE '^[0-9a-f]{16} <two_lines>: /\* two_lines total: +[0-9]+ +[0-9.]+ \*/$' out
	local heavy
	heavy=$(DB=$BIN/lines.db count_where "file = '$BIN/lines.c' AND line = $(sed -n '/\* HEAVY/=' "$BIN/lines.c")")
	((heavy > 100))
	assert_equal "$(opannotate -s --db "$BIN/lines.db" -x 2>err | margin_sums '.*(HEAVY)')" "HEAVY $heavy"
	assert_lacks "$(<err)" newer

	# With both, the samples under a source line are that line's.
	assert_addresses "$BIN/lines.db" lines -s
	assert_equal "$(awk '/^ +:\t/ { heavy = /HEAVY/ } heavy && $1 + 0 && $3 ~ /^:/ { sum += $1 }
		END { print sum }' out)" "$heavy"
}

@test "a stripped program is listed without its neighbours' names, and with its debug file's" {
	cp "$BIN"/{lines.c,workload.h} .
	cc -O2 -g -o lines lines.c -Wl,--export-dynamic-symbol=discarded
	objcopy --only-keep-debug lines kept.debug
	strip lines
	record ./lines
	assert_addresses oprofile_data/current.db lines
	assert_contains "$(<out)" "<lines+0x"
	assert_lacks "$(<out)" "<discarded"
	run -0 opannotate -sa -x -p .
	assert_contains "$output" "<two_lines+0x" HEAVY
}

@test "a real library's many functions are listed, hottest first" {
	seq 200000 >numbers
	LC_ALL=C.UTF-8 record sort -R -o sorted numbers
	assert_addresses oprofile_data/current.db libc.so.6
	sed -nE 's/.* total: +([0-9]+) .*/\1/p' out | sort -nrc
	assert_addresses oprofile_data/current.db sort
	assert_equal "$(opannotate -a 2>/dev/null | head -n 1)" "/* "
}

@test "--hot, --threshold and objdump's own options" {
	need_x86_64
	cd "$BIN"
	assert_equal "$(opannotate -a -t 50 --db lines.db | grep -o '<.*>:')" "<two_lines>:"
	run -0 opannotate -sa --hot=10 --db lines.db
	assert_contains "$output" HEAVY ":..." imul
	assert_lacks "$output" $'\tlea '
	cd "$BATS_TEST_TMPDIR"
	assert_addresses "$BIN/lines.db" lines --objdump-params '-M intel,--show-raw-insn -l'
	assert_contains "$(<out)" 'objdump ; "-M intel --show-raw-insn -l "' "imul   rax,rax" "48 0f af"
	run -1 opannotate -a --db "$BIN/lines.db" -x --objdump-params=--bogus
	assert_contains "$output" "unrecognized option"
	run -1 opannotate -a --db "$BIN/lines.db" -x --objdump-params=--prefix-addresses
	assert_contains "$output" "--objdump-params must leave"
	OBJDUMP=./absent run -1 opannotate -a --db "$BIN/lines.db" -x
	assert_contains "$output" "cannot run ./absent"
}

@test "another build is refused by name, and the right one is found elsewhere" {
	own_copy
	# shellcheck disable=SC2016 # No shell may see it.
	local kept='kept; $(touch ran)'
	mkdir "$kept"
	mv lines "$kept/-lines"
	run -1 opannotate -a -x
	assert_contains "$output" "$PWD/lines could not be found" --image-path
	cc -O1 -g -o lines lines.c
	run -1 opannotate -a -x
	assert_contains "$output" "$PWD/lines was not used: it is another build"
	assert_lacks "$output" two_lines
	run -1 opgprof
	assert_contains "$output" "$PWD/lines was not used: it is another build"
	run -0 opannotate -s -x
	assert_contains "$output" "another build" HEAVY
	assert_addresses oprofile_data/current.db lines -p "$kept"
	[[ ! -e ran && ! -e gmon.out ]]

	# Edited between the build and the recording, so the recorder has taken no checksum.
	sqlite3 oprofile_data/current.db "UPDATE source_file SET md5 = NULL"
	touch -d '1 hour ago' "$kept/-lines"
	touch -d '1 minute ago' lines.c
	for option in -s -sa; do
		run -0 opannotate "$option" -x -p "$kept"
		assert_contains "$output" "$PWD/lines.c is newer than the lines that ran"
	done
}

@test "an archive annotates the same when the originals are gone, and reads nothing outside" {
	mkdir work
	cd work
	own_copy
	local way folder=$PWD
	# Only files with samples are archived, and main has code from a header that may have none.
	for way in -s -sa; do
		opannotate "$way" -x -i two_lines | grep -v 'Command line\|file format' >"../before$way"
	done
	oparchive -x --sources -o ../archive
	cd "$BATS_TEST_TMPDIR"
	mv work gone
	for way in -s -sa; do
		opannotate "$way" -x -i two_lines archive:archive 2>err |
			grep -v 'Command line\|file format' | diff -u "before$way" -
		assert_lacks "$(<err)" lines.c
	done
	opannotate -s -x archive:archive -o tree
	grep -q HEAVY "tree$folder/lines.c"

	ln -sf "$PWD/gone/lines.c" "archive$folder/lines.c"
	for way in -s -sa; do
		run -0 opannotate "$way" -x archive:archive
		assert_contains "$output" "$folder/lines.c is not in the archive"
		assert_lacks "$output" HEAVY
	done
}

@test "a 32-bit program" {
	need_32_bit
	need_tools gprof
	own_copy -m32
	assert_addresses oprofile_data/current.db lines
	grep -qE '^[0-9a-f]{8} <two_lines>:' out
	opgprof
	assert_equal "$(gprof -bp lines | awk '$NF == "two_lines" { print $3 + 0 }')" \
		"$(count_where "symbol = 'two_lines'")"
}

# sample_each FILE FUNCTION...: a made-up profile with a sample at each function's second byte
sample_each() {
	local name start
	for name in "${@:2}"; do
		start=$(address_of "$name" "$1")
		echo "1|$PWD/$1|$PWD/$1|$name|$((start))|$((start + 1))"
	done | make_profile "UPDATE image SET build_id = '$(readelf -n "$1" | awk '/Build ID/ { print $3 }')'"
}

@test "data between functions does not shift the next one's instructions" {
	need_x86_64
	cc -shared -nostdlib -Wl,--build-id -x assembler -o data.so - <<-'EOF'
		.type first, @function
		first: xor %eax, %eax
		ret
		.byte 0x48, 0xb8
		.type second, @function
		second: xor %ecx, %ecx
		.fill 16, 1, 0x90
	EOF
	sample_each data.so first second
	strip data.so
	assert_equal "$(opannotate -a | awk '$1 == 1 { print $NF }' | xargs)" "%eax,%eax %ecx,%ecx"
}

@test "another machine's program goes to its own objdump" {
	need_x86_64
	need_tools aarch64-linux-gnu-gcc
	aarch64-linux-gnu-gcc -O2 -g -Wl,--build-id -o lines "$BIN/lines.c"
	sample_each lines two_lines
	run -0 opannotate -sa --search-dirs "$BIN"
	assert_contains "$output" elf64-littleaarch64 HEAVY x0
}
