#!/usr/bin/env bats
# Source lines from compressed debug sections, and what becomes of lines that could not be read.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

METHODS=(zlib zlib-gnu zstd)

# compress METHOD FILE...
compress() {
	local file
	for file in "${@:2}"; do
		objcopy --compress-debug-sections="$1" "$file"
		[[ $(readelf -SW "$file") =~ \.zdebug_|\.debug_[^$'\n']*\ C\  ]]
	done
}

line_state() {
	sql "SELECT lines FROM image WHERE name = 'program'"
}

# assert_inlines_stored: of ./program, built from inlined.c
assert_inlines_stored() {
	record "${@:-./program}"
	assert_spun "image = 'program' AND file LIKE '%/inlined.c'" 20
	assert_equal "$(sql "SELECT count(*) > 0 FROM inlining WHERE name = 'innermost'")" 1
	assert_equal "$(sql "SELECT lines, problem FROM image WHERE name = 'program'")" "stored|"
}

# overwrite_section NAME OFFSET: four bytes of ./program's
overwrite_section() {
	local start
	start=$(objdump -h program | awk -v name="$1" '$2 == name { print $6 }')
	printf '\xf0\xf0\xf0\xf0' |
		dd of=program bs=1 seek=$((0x$start + $2)) conv=notrunc status=none
}

# What release 1.0 left with elfutils 0.189 or later: no line, and the mark that all are there.
record_as_release_1_0() {
	record --no-lines --db "$1" ./program 30000000
	sqlite3 "$1" "UPDATE image SET lines = 'stored' WHERE lines = 'pending'"
}

@test "each method of compression gives lines and inlined calls" {
	local method
	for method in "${METHODS[@]}"; do
		build program inlined.c -g
		compress "$method" program
		assert_inlines_stored
	done
}

@test "a 32-bit program's compressed sections are read" {
	need_32_bit
	build program inlined.c -g -m32
	compress zstd program
	assert_inlines_stored
}

@test "dwz: a compressed file finds its compressed shared part by a relative name" {
	need_tools gcc dwz
	local method
	for method in zlib zstd; do
		COMPILER=gcc build program inlined.c -g
		cp program twin
		mkdir -p common
		dwz -m common/shared.debug --relative program twin
		objcopy --compress-debug-sections=$method common/shared.debug
		compress $method program
		assert_inlines_stored
	done
}

@test "a compressed file finds a .dwo that has been moved along with it" {
	need_tools gcc
	mkdir built
	(cd built && COMPILER=gcc build split.o inlined.c -c -g -gsplit-dwarf && gcc -o program split.o)
	compress zlib built/program
	mv built moved
	assert_inlines_stored moved/program
}

@test "a FIFO in the place of a DWARF package is not waited at" {
	need_tools gcc
	COMPILER=gcc build program lines.c -g -gsplit-dwarf
	mkfifo program.dwp
	record ./program
	assert_spun "image = 'program' AND file LIKE '%/lines.c'" 20
}

@test "lines that cannot be read are not marked as stored, and a sound copy supplies them" {
	local damage
	mkdir sound
	# In the compressed stream, in the size that it claims to have, and in a line table's version.
	for damage in "zlib .debug_info 40" "zlib .debug_info 12" "none .debug_line 4"; do
		build program proportions.c -g
		cp program sound
		# shellcheck disable=SC2086 # several words
		set -- $damage
		objcopy --compress-debug-sections="$1" program
		overwrite_section "$2" "$3"
		record ./program 30000000
		assert_equal "$(line_state)" pending
		# A size that is impossible is left to the reports unread.
		(($3 == 12)) || assert_contains "$(opreport --info)" "program: its source lines cannot be read"
		run -0 opreport -lg
		assert_contains "$output" "warning: $PWD/program: its source lines cannot be read"
		rm program
		run -0 opreport -lg --image-path sound
		assert_contains "$output" proportions.c:
		assert_lacks "$output" "cannot be read"
	done
}

@test "every report finds the lines that release 1.0 wrongly marked as stored" {
	build program proportions.c -g -gz
	record_as_release_1_0 old.db
	local before
	before=$(cksum old.db)
	assert_contains "$(opreport --db old.db -lg -i spin_three)" proportions.c:
	assert_contains "$(opannotate --db old.db --source)" "spin_three total:" workloads/proportions.c
	assert_contains "$(opexport --db old.db --format callgrind -o -)" workloads/proportions.c
	oparchive --db old.db --sources -o saved
	assert_equal "$(cksum old.db)" "$before"
	cmp "saved$WORKLOADS/proportions.c" "$WORKLOADS/proportions.c"
	rm program
	assert_contains "$(opreport archive:saved -lg -i spin_three)" proportions.c:
	assert_contains "$(opreport --db old.db -lg 2>&1)" "have no source line, in program"
}

@test "those lines are found also beside a profile of the same program that has its own" {
	build program proportions.c -g -gz
	record_as_release_1_0 old.db
	record --db new.db ./program 30000000
	run -0 opreport --db old.db --db new.db -dg -i spin_three
	assert_contains "$output" proportions.c:
	assert_lacks "$output" "(no location information)"
}
