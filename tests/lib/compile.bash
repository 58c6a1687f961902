# Compiles each workload once for each set of flags, however many files and suites use it.
# shellcheck shell=bash

# tests/run names one folder for all of its suites. It lasts for one run, so it is never stale.
: "${WORKLOAD_CACHE:=$BATS_RUN_TMPDIR/workloads}"

# Whether the compiler reads nothing in the current folder, and writes nothing but its output.
is_self_contained() {
	local argument
	for argument; do
		case $argument in
		-gsplit-dwarf | -fprofile* | -f*-prefix-map=*) return 1 ;;
		"$TESTS"/* | -[DOfgm]* | -Wall | -Wextra | -Wl,--build-id*) ;;
		-pthread | -rdynamic | -s | -shared | -static | -static-pie | -pie | -no-pie) ;;
		*) return 1 ;;
		esac
	done
}

# compile OUTPUT COMPILER ARGUMENT...
compile() {
	local output=$1 cached
	shift
	if ! is_self_contained "${@:2}"; then
		"$@" -o "$output"
		return
	fi
	cached=$(sha256sum <<<"$*")
	cached=$WORKLOAD_CACHE/${cached%% *}
	if [[ ! -e $cached ]]; then
		# By a rename, because another lane may be compiling the same program.
		local partial=$cached.$BASHPID
		mkdir -p "$WORKLOAD_CACHE"
		"$@" -o "$partial" || return
		mv "$partial" "$cached"
	fi
	# Like a linker, this makes a new file and leaves a running program's file alone.
	cp --remove-destination "$cached" "$output"
}
