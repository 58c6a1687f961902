# For bats files that boot a guest once, in setup_file, and then examine what it left behind.
# shellcheck shell=bash source-path=SCRIPTDIR

GUEST=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$GUEST/../lib/common.bash"
source "$GUEST/shared_boot.bash"

# The guest's /work.
RESULTS=$BATS_FILE_TMPDIR/results
# The kind of guest for the x86_*.bats files, some of which tests/run runs on two kernels.
: "${X86_GUEST:=x86_64}"

# build_workload SOURCE: compiles it into the guest's PATH.
build_workload() {
	mkdir -p "$RESULTS/bin"
	compile "$RESULTS/bin/$(basename "$1" .c)" "${GUEST_CC:-cc}" -O2 -Wall -Wextra -pthread "$1" -g
}

# run_scenarios x86_64|x86_64-6.12|arm64 [OPTION OF run]...
#
# Runs each of the file's scenario_NAME functions in one guest, with the help of scenario.sh.
# Its guest_NAME functions go along too, and guest_prepare runs first. GUEST_BUILD names a build
# for another architecture. Where one CPU will do, add --smp 1: on a busy host, two spend much of
# their time spinning for each other.
run_scenarios() {
	local group status=0
	mkdir -p "$RESULTS"
	GUEST_CACHE=$("$GUEST/prepare" "$1" 2>"$BATS_FILE_TMPDIR/log") || status=$?
	if ((status == 77)); then
		export NO_GUEST_REASON
		NO_GUEST_REASON=$(tail -n 1 "$BATS_FILE_TMPDIR/log")
		return
	fi
	((status == 0)) || fail "$(<"$BATS_FILE_TMPDIR/log")" || return
	RELEASE=$(<"$GUEST_CACHE/release")
	export GUEST_CACHE RELEASE
	if [[ -n ${IS_COLLECTING-} ]]; then
		print_guest_script >"$BATS_FILE_TMPDIR/script"
		echo "$*" >"$BATS_FILE_TMPDIR/options"
	elif group=$(shared_boot_group); then
		take_shared_results "$group" "$@"
	else
		print_guest_script | boot_guest "$RESULTS" "$@"
	fi
}

print_guest_script() {
	local name
	cat "$GUEST/scenario.sh"
	for name in $(compgen -A function guest_) $(compgen -A function scenario_); do
		declare -f "$name"
	done
	compgen -A function guest_prepare || true
	compgen -A function scenario_ | sed 's/^scenario_/run_scenario /'
}

# boot_guest WORK_FOLDER KIND [OPTION OF run]...: runs the script on stdin
#
# If QEMU's own race kills the guest (see run), it boots again with the folder and the disk as they
# were. No other failure is tried again.
boot_guest() {
	local before word previous='' files=("$1") index attempt status
	before=$(mktemp -d "$BATS_RUN_TMPDIR/before.XXXXXX")
	for word; do
		[[ $previous != --disk ]] || files+=("$word")
		previous=$word
	done
	cat >"$before/script"
	for index in "${!files[@]}"; do cp -a "${files[index]}" "$before/$index"; done
	for attempt in 1 2 3; do
		status=0
		"$GUEST/run" "$2" --timeout 1800 "${@:3}" --build "${GUEST_BUILD:-$OPLITE_BUILD}" --work "$1" \
			"$before/script" </dev/null 3>&- || status=$?
		((status == 123 && attempt < 3)) || break
		for index in "${!files[@]}"; do
			rm -rf "${files[index]}"
			cp -a "$before/$index" "${files[index]}"
		done
	done
	rm -rf "$before"
	return "$status"
}

# on_one_kernel SCENARIO: it does not depend on the kernel, so it is left out on the second. Its
# tests need the tag one_kernel.
on_one_kernel() {
	[[ $X86_GUEST == x86_64 ]] || unset -f "scenario_$1"
}

# use_scenario NAME: enters its folder, or fails the test with its log if it broke off.
use_scenario() {
	[[ -z ${NO_GUEST_REASON-} ]] || cannot_run_here "$NO_GUEST_REASON"
	cd "$RESULTS/$1" || return
	[[ $(<scenario.status) == 0 ]] || fail "the scenario failed:" "$(tail -n 30 ./*.out)"
}

# recall NAME: sets $status and $output as `run` would, and $DB, from what the guest captured.
# shellcheck disable=SC2034 # They are for the caller.
recall() {
	status=$(<"$1.status")
	output=$(<"$1.out")
	DB=$1.db
}

# recall_success NAME
recall_success() {
	recall "$1"
	((status == 0)) || fail "$1 exited with $status:" "$output"
}

# A guest's clock runs on while its host is busy, so a warning about coverage may be true of any run.
assert_no_warning() {
	assert_lacks "$(grep -v 'warning: the samples cover' <<<"$output")" warning
}

# assert_samples MINIMUM CONDITION
assert_samples() {
	local count
	count=$(count_where "$2")
	note_margin "$count" "$1" 1e99
	((count >= $1)) || fail "expected $1 samples or more where $2, but got $count of:" "$(top_rows)"
}

# assert_no_samples CONDITION
assert_no_samples() {
	(($(count_where "$1") == 0)) || fail "expected no samples where $1, but got:" "$(top_rows "$1")"
}

# top_rows [CONDITION]
top_rows() {
	sql "SELECT sum(count), mode, app, image, section, symbol FROM samples WHERE ${1:-1}
		GROUP BY 2, 3, 4, 5, 6 ORDER BY 1 DESC LIMIT 15"
}

# assert_ratio CONDITION OTHER_CONDITION LOW HIGH
assert_ratio() {
	assert_between "$(sql "SELECT 1.0 * $(count_where "$1") / $(count_where "$2")")" "$3" "$4"
}

# assert_hot_spots [CONDITION]: the test module's 3:1:1. At 3000 samples, the bounds are five
# standard deviations either way.
assert_hot_spots() {
	local among="module = 'hot_spots' AND ${1:-1}"
	assert_samples 3000 "$among"
	assert_ratio "$among AND symbol = 'hot_three'" "$among AND symbol = 'hot_one'" 2.4 3.75
	assert_ratio "$among AND symbol = 'hot_cold'" "$among AND symbol = 'hot_one'" 0.75 1.33
}

# assert_matches TEXT REGEX: some line of the text does.
assert_matches() {
	grep -Eq -- "$2" <<<"$1" || fail "expected a line to match: $2" "in: $1"
}
