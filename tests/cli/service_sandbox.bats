#!/usr/bin/env bats
# The recorder under the limits that operf.service sets.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

UNSHARE=(unshare --user --map-root-user --pid --fork --kill-child)

@test "without openat2, a container's /tmp is still followed, and only inside its root" {
	need_tools unshare
	"${UNSHARE[@]}" true || cannot_run_here "a user namespace cannot be made"
	build without_openat2 without_openat2.c
	mkdir -p ours root/ours
	build root/toy_jit toy_jit.c -static
	echo '20000000 100 ours' >ours/perf-1.map
	local target
	for target in ../ours /ours; do
		rm -rf root/go oprofile_data
		ln -sfT "$target" root/tmp
		start_recorder ./without_openat2 operf "${TIMER[@]}" "${UNSHARE[@]}" \
			unshare --root root /toy_jit map theirs run a await go
		touch ours/perf-1.map
		wait_until has_committed "comm = 'a'"
		touch root/go
		finish "$RECORDER"
		assert_runs_named 'a|theirs'
	done
}
