#!/usr/bin/env bats
# Installing. One build of the tarball stands for clang, the fewest libraries and a program prefix;
# the build under test is installed too. release.bats has what takes longer.

load lib/common
load lib/installed

setup_file() {
	command -v clang >/dev/null || return 0
	cd "$BATS_FILE_TMPDIR" || return
	make -s -C "$OPLITE_BUILD" distdir distdir="$PWD/source"
	mkdir build
	(cd build && ../source/configure --quiet --prefix="$BATS_FILE_TMPDIR/usr" --enable-werror \
		--program-prefix=oplite- --disable-dependency-tracking --without-lzma --without-zstd \
		--without-libdeflate --without-libiberty --without-debuginfod --without-ncurses \
		CC=clang CFLAGS=-O0)
	make -s -C build -j "$(nproc)" install
	(cd source && find . ! -type d | cut -c 3- | sort) >distributed
	rm -r build source
}

use_tarball() {
	need_tools clang
	use_installed "$BATS_FILE_TMPDIR/usr" oplite-
}

# make_in_root TARGET [VARIABLE=VALUE]...
make_in_root() {
	make -s -C "$OPLITE_BUILD" DESTDIR="$BATS_TEST_TMPDIR/root" prefix=/usr "$@"
}

@test "the tarball has every file of the repository" {
	need_tools clang git
	[[ -e $TESTS/../.git ]] || cannot_run_here "this tree is no repository"
	assert_equal "$(git -c safe.directory='*' -C "$TESTS/.." ls-files | grep -v '^\.ci/\|^\.git' | sort |
		comm -23 - "$BATS_FILE_TMPDIR/distributed")" ""
}

@test "without the optional libraries, all but optop is there and needs only the required ones" {
	use_tarball
	assert_all_is_there "${COMMANDS[@]:0:11}"
	assert_equal "$(readelf -d "$ROOT"/bin/*{operf,opreport,opexport} | sed -n 's/.*NEEDED.*\[lib\([a-z0-9]*\).*/\1/p' |
		grep -vx 'c\|m\|dl\|pthread' | sort -u | xargs)" "dw elf md pfm sqlite3 traceevent z"
}

@test "only optime loads Zydis, and no report libtraceevent" {
	use_tarball
	[[ $(uname -m) != x86_64 ]] || assert_equal "$(grep -l libZydis "$ROOT"/bin/*)" "$ROOT/bin/oplite-optime"
	assert_equal "$(cd "$ROOT/bin" && grep -l libtraceevent.so ./* | xargs)" \
		"./oplite-operf ./oplite-ophelp ./oplite-opimport ./oplite-optime"
}

@test "with a prefix, the commands work beside OProfile's" {
	need_perf_events
	use_tarball
	assert_commands_work
}

@test "with a prefix, optime and optop start the right commands" {
	need_root
	need_tools tmux
	make_in_root install program_transform_name='s/^/oplite-/'
	use_installed "$BATS_TEST_TMPDIR/root/usr" oplite-
	assert_optime_works
	assert_optop_works
}

@test "with a prefix, help, advice, manual pages and the unit name no command without it" {
	use_tarball
	local IFS='|' command
	for command in "$ROOT"/bin/*; do
		"$command" --help
		"$command" --no-such-option 2>&1 || true
	done >said
	run -1 ours opreport
	assert_contains "$output" "record a profile with oplite-operf"
	sed "s/\\\\f[BIRP]/ /g; s/OProfile's own *op//g" "$ROOT"/share/man/man1/* >>said
	cat "$ROOT/lib/systemd/system/oplite-operf.service" >>said
	assert_contains "$(<said)" "ExecStart=$ROOT/bin/oplite-operf " 'operf.pid'
	run -1 grep -E "(^|[ ('\":])(${COMMANDS[*]:0:11})([ (,;:]|\.?$)" said
	# What the user typed stays as it is.
	run -1 ours opreport --db "an operf file"
	assert_contains "$output" "an operf file"
}

@test "make uninstall takes away all that make install put there" {
	make_in_root install
	use_installed "$BATS_TEST_TMPDIR/root/usr"
	assert_all_is_there "${COMMANDS[@]}"
	assert_contains "$(<"$ROOT/lib/systemd/system/operf.service")" "ExecStart=/usr/bin/operf "
	[[ -r $ROOT/lib/oplite/oplite-node.cjs && -r $ROOT/lib/oplite/liboplite-node.so ]]
	if [[ -e $OPLITE_BUILD/agent/libjvm.so ]]; then
		assert_agent_is_found
	fi
	make_in_root uninstall
	assert_equal "$(find "$ROOT" ! -type d)" ""
}
