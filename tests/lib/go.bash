# Builds the Go workload and reads its stacks. Source stacks.bash first. $GO names the toolchain.
# shellcheck shell=bash

: "${GO:=go}"
export GOCACHE=${GOCACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/go-build}

# The frames from a goroutine's start to a scene, as a regular expression.
# shellcheck disable=SC2034
PLAY='runtime\.goexit;runtime\.main;main\.main;main\.play'

# build_go OUTPUT LINKER_FLAGS [FLAG]...: the scenes that are all Go
build_go() {
	"$GO" build -o "$1" -ldflags="$2 -B 0x$(md5sum <<<"$*" | cut -c -32)" "${@:3}" \
		"$WORKLOADS/go/scenes.go"
}

# build_cgo OUTPUT LINKER_FLAGS [FLAG]...: all the scenes
build_cgo() {
	CGO_ENABLED=1 CC=${GUEST_CC:-cc} "$GO" build -o "$1" \
		-ldflags="$2 -B 0x$(md5sum <<<"$*" | cut -c -32)" "${@:3}" "$WORKLOADS"/go/*.go
}

# count_matching REGEX [PART]: the samples whose whole path matches, and has that part
count_matching() {
	with_paths 1 "SELECT count || ' ' || path FROM paths" | grep -E -- "${2:-.}" |
		{ grep -Ex -- "[0-9]+ $1" || true; } | awk '{ sum += $1 } END { print sum + 0 }'
}

# assert_mostly PART REGEX: ten samples or more have that part in their path, and 90% of those
# match. The rest may be in a signal handler, as the runtime preempts by signals.
assert_mostly() {
	local all good
	all=$(count_matching '.*' "$1") good=$(count_matching "$2" "$1")
	((all >= 10 && good * 10 >= all * 9)) || fail "$good of $all samples with $1 match $2:" \
		"$(paths 1 | grep -E -- "$1")"
}

# assert_no_path REGEX
assert_no_path() {
	assert_equal "$(paths 1 | grep -E -- "$1")" ""
}
