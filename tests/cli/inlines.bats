#!/usr/bin/env bats
# Inlined calls, from each form that debug data take.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/stacks.bash
source "$BATS_TEST_DIRNAME/../lib/stacks.bash"

# shellcheck disable=SC2034 # for the helpers
TIMER=(--events cpu-clock:500000:0:0:1)
OURS="image.name = 'program'
	AND (symbol.name = 'main' OR symbol.name GLOB 'cloned*' OR symbol.name GLOB 'parted*')"
# clang pads the start of a loop with a no-op that keeps the line before it, and a sample can hit that.
UNPADDED=-falign-loops=1

place() {
	echo "inlined.c:$(grep -n "/\* $1 \*/" "$WORKLOADS/inlined.c" | cut -d: -f1)"
}

# chains_in SYMBOL_PATTERN
chains_in() {
	inline_chains "image.name = 'program' AND symbol.name GLOB '$1'" | cut -d'|' -f3 | sort -u
}

# innermost_chains SYMBOL_PATTERN. clang gives a few instructions line 0, which a sample can hit.
innermost_chains() {
	local start='^innermost'
	[[ $(readelf -p .comment program) != *clang* ]] || start='^innermost [^?]'
	chains_in "$1" | grep "$start"
}

# assert_known_chains: of ./program, built from inlined.c
assert_known_chains() {
	local nested
	nested="innermost $(place innermost);middle $(place middle)"
	record -g ./program
	assert_equal "$(innermost_chains 'cloned*')" "$nested;$(place cloned)"
	assert_equal "$(innermost_chains 'parted*')" \
		"$nested;$(place cold)"$'\n'"$nested;$(place hot)"
	assert_equal "$(chains_in main | grep ^calls_out)" "calls_out $(place calls_out);$(place main)"
	assert_equal "$(sql "SELECT count(*) FROM inlining WHERE name GLOB 'discarded*'")" 0
	assert_equal "$(problem)" ""
}

problem() {
	sql "SELECT problem FROM image WHERE name = 'program'"
}

# assert_part_is_missed NAME: symbols and lines remain
assert_part_is_missed() {
	record -g ./program
	assert_contains "$(problem)" "inlined functions are unknown" "$1"
	assert_contains "$(chains_in 'cloned*')" "$(place innermost)"
	assert_lacks "$(chains_in 'cloned*')" ";"
}

@test "inlined calls are those that addr2line gives, compressed or not" {
	need_tools gcc addr2line
	local flags
	for flags in -gdwarf-5 "-gdwarf-5 -gz" "-gdwarf-4 -gz=zlib-gnu"; do
		# shellcheck disable=SC2086 # several flags
		COMPILER=gcc build program inlined.c $flags
		assert_known_chains
		assert_chains_agree "$OURS" addr2line -e program
	done
}

@test "link-time optimisation, with a clone and a cold part" {
	need_tools gcc llvm-addr2line
	COMPILER=gcc build program inlined.c -g -flto
	assert_known_chains
	assert_contains "$(chains_in parted.cold)" "middle $(place middle);$(place cold)"
	assert_contains "$(chains_in 'cloned.constprop*')" "middle $(place middle);$(place cloned)"
	assert_chains_agree "$OURS" llvm-addr2line -e program
}

@test "discarded code claims nothing, with or without an address index" {
	need_tools gcc clang ld.lld
	local flags=(-g -ffunction-sections "-Wl,--gc-sections") linker
	COMPILER=gcc build program inlined.c "${flags[@]}"
	assert_known_chains
	for linker in bfd lld; do
		COMPILER=clang build program inlined.c "${flags[@]}" $UNPADDED -fuse-ld=$linker
		assert_lacks "$(readelf -SW program)" .debug_aranges
		assert_known_chains
	done
}

@test "dwz: a shared file is followed, and named if it is missing" {
	need_tools gcc dwz eu-addr2line
	COMPILER=gcc build program inlined.c -g
	cp program twin
	dwz -m shared.debug -M "$PWD/shared.debug" program twin
	assert_contains "$(readelf -SW program)" .gnu_debugaltlink
	assert_known_chains
	assert_chains_agree "$OURS" eu-addr2line -e program
	rm shared.debug
	assert_part_is_missed shared.debug
	COMPILER=gcc build other lines.c -g
	cp other other_twin
	dwz -m shared.debug other other_twin
	record ./program
	assert_contains "$(opreport --info)" "of another build"
	# A stray sample in the C library has inlined calls of its own.
	assert_equal "$(sql_rows "SELECT count(*) > 0, count(inlining) FROM frame
		JOIN image ON image.id = frame.image WHERE image.name = 'program'")" "1|0"
}

@test "dwz: a shared file with a relative name" {
	need_tools gcc dwz
	COMPILER=gcc build program inlined.c -g
	cp program twin
	mkdir common
	dwz -m common/shared.debug --relative program twin
	assert_known_chains
}

@test "split DWARF is followed, and a missing .dwo is named" {
	need_tools gcc clang
	local compiler version
	for compiler in gcc clang; do
		for version in 4 5; do
			COMPILER=$compiler build split.o inlined.c -c -gdwarf-$version -gsplit-dwarf $UNPADDED
			$compiler -o program split.o
			assert_known_chains
		done
	done
	rm split.dwo
	assert_part_is_missed split.dwo
}

@test "a DWARF package is read, or else the part that it holds is named" {
	need_tools gcc dwp
	COMPILER=gcc build split.o inlined.c -c -gdwarf-4 -gsplit-dwarf
	gcc -o program split.o
	dwp -e program
	rm split.dwo
	if pkg-config --atleast-version 0.191 libdw; then
		assert_known_chains
	else
		assert_part_is_missed split.dwo
	fi
}
