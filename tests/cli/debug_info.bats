#!/usr/bin/env bats
# Names from separate debug files, and source lines.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	build "$BIN/steps" steps.c
}

# split_plugin HOT_FUNCTION [FLAG]...: makes plugin.so, stripped, and plugin.debug
split_plugin() {
	build_plugin full.so "$1" -g "${@:2}"
	objcopy --only-keep-debug full.so plugin.debug
	objcopy --strip-all --add-gnu-debuglink=plugin.debug full.so plugin.so
}

record_plugin() {
	record "$@" "$BIN/steps" load ./plugin.so call 40 >/dev/null
}

assert_nameless() {
	assert_spun "symbol LIKE 'plugin.so+0x%' AND line IS NULL" 40
}

line_of() {
	grep -n "/\* $1 \*/" "$WORKLOADS/lines.c" | cut -d: -f1
}

# assert_lines: of ./program, built from lines.c
assert_lines() {
	record ./program
	local among="symbol = 'two_lines'" file="file LIKE '%/workloads/lines.c'"
	assert_spun "$among" 200
	assert_near "$(percent_where "$file AND line = $(line_of HEAVY)" "$among")" 75 8
	assert_near "$(percent_where "$file AND line = $(line_of LIGHT)" "$among")" 25 8
}

# bats test_tags=quick
@test "a debug link is followed, by build id or by checksum" {
	local id
	for id in sha1 none; do
		split_plugin hot -Wl,--build-id=$id
		record_plugin
		assert_spun "symbol = 'hot' AND file LIKE '%/plugin.c'" 40
		mkdir -p .debug
		mv plugin.debug .debug
		record_plugin
		assert_spun "symbol = 'hot' AND file LIKE '%/plugin.c'" 40
	done
}

@test "a stale debug file is refused by name" {
	local id
	for id in sha1 none; do
		split_plugin stale -Wl,--build-id=$id
		mv plugin.debug stale.debug
		split_plugin fresh -Wl,--build-id=$id
		mv stale.debug plugin.debug
		record_plugin
		assert_nameless
		assert_contains "$(opreport --info)" \
			"plugin.debug was not used: it is another build"
		assert_lacks "$(opreport -l --image-path .)" stale
	done
}

@test "a debug file can be added later through --image-path, which changes no database" {
	need_tools jq
	local id before
	for id in sha1 none; do
		split_plugin hot -Wl,--build-id=$id
		mkdir -p later/deep
		mv plugin.debug later/deep
		record_plugin
		assert_nameless
		before=$(cksum oprofile_data/current.db)
		assert_equal "$(hottest_reported --image-path later)" hot
		assert_contains "$(opreport -lg --image-path later | grep ' hot$')" plugin.c:
		assert_equal "$(cksum oprofile_data/current.db)" "$before"
		record_plugin --image-path later
		assert_spun "symbol = 'hot'" 40
	done
}

@test "a debug file is found by build id under --root, with the program gone" {
	need_tools jq
	split_plugin hot -Wl,--build-id=0x0123456789abcdef
	mkdir -p root/usr/lib/debug/.build-id/01
	mv plugin.debug root/usr/lib/debug/.build-id/01/23456789abcdef.debug
	record_plugin
	assert_nameless
	assert_contains "$(opreport --info)" /usr/lib/debug/.build-id/01/23456789abcdef.debug
	rm plugin.so full.so
	assert_equal "$(hottest_reported --root root)" hot
}

@test "an unstripped copy supplies names later" {
	need_tools jq
	split_plugin hot -Wl,--build-id
	rm plugin.debug
	record_plugin
	mkdir copies
	mv full.so copies/plugin.so
	assert_equal "$(hottest_reported --image-path copies)" hot
}

@test "MiniDebugInfo is merged with the exports" {
	need_tools xz
	build full steps.c -Wl,--export-dynamic-symbol=spin_second
	objcopy --only-keep-debug full mini
	objcopy --strip-all --keep-symbol=spin_first mini
	xz mini
	objcopy --strip-all --add-section .gnu_debugdata=mini.xz full program
	record ./program first 30 second 30
	assert_spun "symbol = 'spin_first'" 30
	assert_spun "symbol = 'spin_second'" 30
	head -c 100 mini.xz >cut.xz
	objcopy --strip-all --add-section .gnu_debugdata=cut.xz full program
	record ./program first 30 second 30
	assert_spun "symbol = 'program+$(address_of spin_first full)'" 30
	assert_spun "symbol = 'spin_second'" 30
}

@test "source lines: gcc" {
	need_tools gcc
	local flags
	for flags in -gdwarf-5 "-gdwarf-4 -gz" "-g -flto" "-g -gsplit-dwarf" \
		"-g -ffunction-sections -Wl,--gc-sections"; do
		# shellcheck disable=SC2086 # several flags
		COMPILER=gcc build program lines.c $flags
		assert_lines
	done
}

@test "source lines: clang, which writes no address index" {
	need_tools clang ld.lld
	local flags
	for flags in -gdwarf-5 "-gdwarf-4 -ffunction-sections -Wl,--gc-sections" \
		"-g -ffunction-sections -fuse-ld=lld -Wl,--gc-sections"; do
		# shellcheck disable=SC2086 # several flags
		COMPILER=clang build program lines.c $flags
		assert_lines
	done
}

@test "--no-lines stores none, and a report finds them while the file lasts" {
	build program lines.c -g
	record --no-lines ./program
	assert_none "line IS NOT NULL"
	assert_contains "$(opreport -dg)" "lines.c:$(line_of HEAVY)"
	build program lines.c -g -O1
	assert_lacks "$(opreport -dg)" lines.c:
}

@test "the distribution's C library has the names and lines that elfutils gives" {
	need_tools eu-addr2line
	seq 100000 >numbers
	record sed -E 's/([0-9])(.*)(1|2)/\3\2\1/' numbers numbers >/dev/null
	local libc="image = 'libc.so.6'" path
	path=$(distinct image_path "$libc")
	[[ -n $(sql "SELECT debug_file FROM image WHERE name = 'libc.so.6'") ]] ||
		skip "libc6-dbg is not installed"
	sql_rows "SELECT DISTINCT printf('0x%x', frame.address),
			symbol.name || ' ' || coalesce(aliases, ''),
			coalesce(source_file.path, '??') || ':' || frame.line
		FROM frame JOIN image ON image.id = frame.image
			JOIN symbol ON symbol.id = frame.symbol
			LEFT JOIN source_file ON source_file.id = frame.file
		WHERE image.name = 'libc.so.6' AND symbol.name NOT LIKE '%@plt'" >ours
	assert_between "$(wc -l <ours)" 100 100000
	cut -d'|' -f1 ours | eu-addr2line --symbols -e "$path" | paste -d'|' - - >theirs
	# shellcheck disable=SC2016 # for awk
	run -0 awk -F'|' '{
		sub(/\+0x.*/, "", $4); sub(/.*\//, "", $3); sub(/.*\//, "", $5)
		split($5, place, ":")
		if (!index(" " $2 " ", " " $4 " ") || $3 != place[1] ":" place[2]) print
	}' <(paste -d'|' ours theirs)
	assert_equal "$output" ""
}

@test "the C library's debug data is decompressed once, and a damaged copy is replaced" {
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
	seq 30000 >numbers
	# Prints the time of the cached copy, after a recording that must have found lines.
	record_lines() {
		record sed -E 's/([0-9])(.*)(1|2)/\3\2\1/' numbers >/dev/null
		(($(count_where "file LIKE '%/regexec.c'") > 0)) && stat -c %Y "$copy"
	}
	local id copy
	id=$(readelf -n "$(ldd "$(command -v sed)" | awk '/libc\.so/ { print $3 }')" | awk '/Build ID/ { print $3 }')
	readelf -SW "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" 2>/dev/null | grep -q 'debug_line .* C ' ||
		skip "cannot run here: libc6-dbg is not installed, or is not compressed"
	copy=$XDG_CACHE_HOME/oplite/debug-$id
	record_lines
	touch -d @1000 "$copy"
	assert_equal "$(record_lines)" 1000
	LC_ALL=C sed -i 's/regexec\.c/regexeX.c/g' "$copy"
	touch -d @1000 "$copy"
	(($(record_lines) > 1000))
}

@test "a new link to a debug file leaves its cached copy valid, and a new time does not" {
	unshare -Urm true || skip "cannot run here: user namespaces are not allowed"
	[[ -d /usr/lib/debug ]] || skip "cannot run here: there is no /usr/lib/debug"
	build program proportions.c -g
	local id debug copy
	id=$(readelf -n program | awk '/Build ID/ { print $3 }')
	debug=system/.build-id/${id:0:2}/${id:2}.debug copy=cache/oplite/debug-$id
	mkdir -p "${debug%/*}"
	objcopy --only-keep-debug --compress-debug-sections program "$debug"
	strip program
	time_of_copy() {
		XDG_CACHE_HOME=$PWD/cache bounded unshare -Urm sh -c 'mount --bind system /usr/lib/debug && exec "$@"' - \
			operf --quiet "${TIMER[@]}" ./program 10000000 >/dev/null && stat -c %Y "$copy"
	}
	time_of_copy
	touch -d @1000 "$copy"
	ln "$debug" link
	assert_equal "$(time_of_copy)" 1000
	touch -d @2000 "$debug"
	(($(time_of_copy) > 1000))
}

@test "--image-path finds a copy that has another name" {
	mkdir kept
	build kept/renamed proportions.c
	strip -o stripped kept/renamed
	record ./stripped 20000000
	assert_equal "$(hottest_reported --image-path kept)" spin_three
	assert_equal "$(hottest_reported --image-path kept/renamed)" spin_three
}

@test "lines that could not be stored, as the file was touched, are found by the report" {
	build touched proportions.c -g
	record sh -c './touched 100000000; touch touched'
	assert_contains "$(opreport -lg -i spin_three)" proportions.c:
}

@test "a function's line is never that of discarded code" {
	{
		echo 'volatile int sink; void discarded(void) {'
		seq 1500 | sed 's/.*/sink += &;/'
		echo '}'
		echo 'int main(void) { for (int i = 0; i < 50000000; i++) sink++; return 0; }'
	} >big.c
	cc -g -ffunction-sections -Wl,--gc-sections -o big big.c
	record ./big
	assert_spun "symbol = 'main'" 10
	assert_none "symbol = 'main' AND line IS NOT 1503"
}

@test "a program with no build id is not named from the one that overwrites it" {
	build first proportions.c -Wl,--build-id=none
	build second proportions.c -Wl,--build-id=none -Dspin_three=impostor -Dspin_one=accomplice
	local size
	for size in 3000000 5000000 8000000; do
		record --append sh -c "cp first both; ./both $size; cp second both"
	done
	assert_spun "image = 'both'" 10
	assert_none "symbol IN ('impostor', 'accomplice')"
}

@test "a function is placed in its own file, though code from a header is inlined at its start" {
	echo 'static inline void add(volatile long *to) { for (int i = 0; i < 1000000; i++) *to += i; }' >add.h
	cat >app.c <<-'EOF'
		#include "add.h"
		#line 1
		__attribute__((noinline)) void hot(volatile long *sum)
		{
			add(sum);
		}
		#include <time.h>
		int main(void) { long sum = 0; while (clock() < 40000) hot(&sum); }
	EOF
	cc -O2 -g -o app app.c
	record ./app
	assert_contains "$(opreport -lg -i hot)" app.c:2
}
