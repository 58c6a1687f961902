#!/usr/bin/env bats
# What `./bootstrap release` left in build/release/, and a clone. Nothing is installed on the system.

load lib/common
load lib/installed

setup() {
	need_root
	PACKAGE=$OPLITE_BUILD/release/oplite_${VERSION}_$(dpkg --print-architecture).deb
	cd "$BATS_TEST_TMPDIR" || return
}

# assert_complete ROOT
assert_complete() {
	use_installed "$1"
	assert_all_is_there "${COMMANDS[@]}"
	assert_commands_work
	assert_agent_is_found
	assert_optime_works
	assert_optop_works
}

@test "the manual pages and the package have the version of configure.ac" {
	run grep -L "^\.TH .*\"oplite $VERSION\"" "$TESTS"/../doc/*.1
	assert_equal "$output" ""
	assert_equal "$(dpkg-deb --field "$PACKAGE" Version)" "$VERSION"
}

@test "a clone builds with clang and every library, and works once it is gone" {
	git clone --quiet "file://$(realpath "$TESTS/..")" clone
	CC=clang CFLAGS='-O0 -Werror' clone/bootstrap
	make -s -C clone/build install prefix="$PWD/usr"
	rm -rf clone
	assert_complete "$PWD/usr"
}

@test "the package, which was built from the tarball, works" {
	dpkg-deb --extract "$PACKAGE" root
	assert_complete "$PWD/root/usr"
}

@test "the package has the service, and neither enables nor starts it" {
	dpkg-deb --raw-extract "$PACKAGE" root
	assert_contains "$(<root/lib/systemd/system/operf.service)" "ExecStart=/usr/bin/operf "
	# It enables only a service that was installed, and enabled, before.
	assert_contains "$(<root/DEBIAN/postinst)" "if deb-systemd-helper debian-installed 'operf.service'"
	run -1 grep -E '[ =](re)?start\b' root/DEBIAN/*inst
}

@test "lintian finds no fault in the package" {
	lintian --fail-on error,warning "$PACKAGE"
}
