#!/usr/bin/env bats
# Opens the elfutils suite of tests/run, which sets ELFUTILS to a newer release than the system's.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

@test "the recorder runs with the newer libelf and libdw" {
	local library loaded
	# shellcheck disable=SC2016 # for the inner shell, whose parent is the recorder
	record sh -c 'cat /proc/$PPID/maps >maps'
	for library in libelf libdw; do
		loaded=$(awk -v name="/${library}[-.]" '$6 ~ name { print $6 }' maps | sort -u)
		cmp "$loaded" "$ELFUTILS/lib/$library.so.1"
	done
	assert_equal "$(pkg-config --modversion libdw)" "${ELFUTILS##*-}"
}

@test "the code that uses elfutils compiles against the newer headers" {
	mkdir include
	cp -r "$ELFUTILS"/include/{elfutils,dwarf.h,gelf.h,libelf.h} include
	local compile sources
	# The build's own command, so that the warnings are its own too.
	# shellcheck disable=SC2016 # for make
	compile=$(make -s -C "$OPLITE_BUILD" --eval 'command: ; @echo $(COMPILE)' command)
	cd "$OPLITE_BUILD"
	compile+=" -I$BATS_TEST_TMPDIR/include -Werror"
	assert_contains "$($compile -M "$TESTS/../lib/symbols/dwarf/debug_units.c")" \
		"$BATS_TEST_TMPDIR"/include/{elfutils/libdw.h,libelf.h}
	mapfile -t sources < <(grep -lE '\b(g?elf|dwarf|dwfl|dwelf|debuginfod)_' "$TESTS"/../lib/symbols/*/*.c)
	$compile -fsyntax-only "${sources[@]}"
}
