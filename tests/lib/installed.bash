# For package.bats and release.bats: what must hold of an installed oplite, however it got there.
# shellcheck shell=bash disable=SC2154

VERSION=$(sed -n 's/^AC_INIT.*\[\([0-9.]*\)\])$/\1/p' "$TESTS/../configure.ac")
COMMANDS=(ocount opannotate oparchive operf opexport opgprof ophelp opimport opreport opship optime optop)

# use_installed ROOT [PREFIX]: puts it on PATH in place of the build, in a folder with a workload.
use_installed() {
	ROOT=$1 PREFIX=${2-}
	cd "$(mktemp -d "$BATS_TEST_TMPDIR/use.XXXXXX")" || return
	cp "$WORKLOADS/proportions.c" .
	cc -O2 -g -o proportions proportions.c
	# OProfile's commands come first, for any of ours that would start one by mistake.
	mkdir others
	local command
	for command in ${PREFIX:+"${COMMANDS[@]}"}; do
		ln -s /bin/false "others/$command"
	done
	PATH=$PWD/others:$ROOT/bin:${PATH//"$OPLITE_BUILD:"/}
}

# ours COMMAND [ARGUMENT]...
ours() {
	timeout 120 "$ROOT/bin/$PREFIX$1" "${@:2}"
}

# assert_all_is_there COMMAND...: these and no others, with their versions, pages and completion.
assert_all_is_there() {
	local command name
	assert_equal "$(ls "$ROOT/bin")" "$(printf '%s\n' "${@/#/$PREFIX}")"
	for command; do
		name=$PREFIX$command
		assert_equal "$(ours "$command" --version)" "$name: oplite $VERSION"
		assert_contains "$(ours "$command" --help)" "Usage: $name "
		assert_contains "$(zcat -f "$ROOT/share/man/man1/$name.1"*)" $'\n'"$name \\- "
		assert_equal "$(bash -c 'source "$1" && complete -p "$2"' - \
			"$ROOT/share/bash-completion/completions/$name" "$name")" "complete -F _oplite $name"
	done
	cmp "$TESTS/../README.md" "$ROOT/share/doc/oplite/README.md"
	cmp "$TESTS/../CHANGELOG.md" "$ROOT/share/doc/oplite/CHANGELOG.md"
	diff -r --exclude '*.1' --exclude '*~' "$TESTS/../doc" "$ROOT/share/doc/oplite/doc"
}

assert_agent_is_found() {
	need_perf_events
	assert_equal "$(ours operf --quiet --jit printenv JDK_ALTERNATE_VM)" "$(realpath "$ROOT/lib/oplite")"
}

assert_commands_work() {
	run -0 ours operf --callgraph ./proportions 50000000
	assert_contains "$output" "next, run: ${PREFIX}opreport "
	assert_contains "$(ours opreport --symbols)" spin_three
	assert_contains "$(ours opannotate --source)" "proportions.c" "int main("
	assert_contains "$(ours opexport)" "main;spin_three "
	ours opgprof ./proportions
	assert_contains "$(gprof --brief proportions)" spin_three
	ours oparchive -o archive
	assert_contains "$(ours opreport --symbols archive:archive)" spin_three
	ours opimport oprofile_data/current.db --db copy.db
	assert_contains "$(ours opreport --symbols copy.db)" spin_three
	assert_contains "$(ours ophelp)" cpu-clock:
	assert_contains "$(ours ocount --events page-faults ./proportions 1)" page-faults

	printf '#!/bin/sh\nexec cat\n' >others/clickhouse-client
	chmod +x others/clickhouse-client
	assert_contains "$(ours opship copy.db)" spin_three
}

assert_optime_works() {
	run -0 ours optime --function spin_three ./proportions 1000000
	assert_contains "$output" spin_three
}

assert_optop_works() {
	local tmux=(tmux -S "$PWD/tmux" -f /dev/null) screen tries
	"${tmux[@]}" new-session -d -x 120 -y 30 \
		"timeout 120 '$ROOT/bin/${PREFIX}optop' ./proportions 50000000" 3>&-
	for ((tries = 0; tries < 600; tries++)); do
		screen=$("${tmux[@]}" capture-pane -p) || break
		[[ $screen != *spin_three* ]] || break
		sleep 0.1
	done
	"${tmux[@]}" kill-server || true
	assert_contains "$screen" spin_three
}
