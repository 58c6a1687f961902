# Shared by every bats file. OPLITE_BUILD names the build that is tested.
# shellcheck shell=bash

bats_require_minimum_version 1.5.0

: "${OPLITE_BUILD:?set it to the build folder, or use tests/run}"
TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export WORKLOADS=$TESTS/workloads
export PATH=$OPLITE_BUILD:$PATH
export LC_ALL=C
unset SUDO_UID SUDO_GID DEBUGINFOD_URLS LIBPFM_FORCE_PMU

# shellcheck source=tests/lib/compile.bash
source "$TESTS/lib/compile.bash"

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# For what no package could supply. In CI, every other skip is a failure.
cannot_run_here() {
	skip "cannot run here: $1"
}

need_tools() {
	local tool
	for tool; do
		command -v "$tool" >/dev/null || skip "$tool is not installed"
	done
}

need_root() {
	((EUID == 0)) || cannot_run_here "it needs root"
}

need_x86_64() {
	[[ $(uname -m) == x86_64 ]] || cannot_run_here "it needs an x86-64 machine"
}

# Debian and Ubuntu forbid perf_event to ordinary users until told otherwise.
need_perf_events() {
	((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2)) ||
		cannot_run_here "kernel.perf_event_paranoid is above 2, and this is not root"
}

# assert_contains TEXT PART...
assert_contains() {
	local text=$1 part
	for part in "${@:2}"; do
		[[ -n $part ]] || fail "assert_contains was given an empty part, which any text has" || return
		[[ $text == *"$part"* ]] || fail "expected to find: $part" "in: $text" || return
	done
}

# assert_lacks TEXT PART...
assert_lacks() {
	local text=$1 part
	for part in "${@:2}"; do
		[[ $text != *"$part"* ]] || fail "did not expect: $part" "in: $text" || return
	done
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[[ $1 != "$2" ]] || return 0
	[[ $1$2 == *$'\n'*$'\n'* ]] || fail "expected: $2" "but got:  $1" || return
	fail "$(diff -u --label expected --label got <(echo "$2") <(echo "$1"))"
}

# note_margin VALUE LOW HIGH: adds the check to the file that MARGINS names, to show which bounds
# are close before they fail.
note_margin() {
	[[ -z ${MARGINS-} ]] ||
		printf '%s\t%s\t%s\t%s\t%s\n' "${BATS_TEST_FILENAME##*/}" "${BATS_TEST_DESCRIPTION-}" "$@" >>"$MARGINS"
}

# assert_between VALUE LOW HIGH, in decimals
assert_between() {
	note_margin "$@"
	awk -v value="$1" -v low="$2" -v high="$3" \
		'function is_number(text) { return text ~ /^-?[0-9]/ }
		BEGIN { exit !(is_number(value) && is_number(low) && is_number(high) &&
			value + 0 >= low + 0 && value + 0 <= high + 0) }' ||
		fail "expected from $2 to $3, but got: $1"
}

# assert_near VALUE EXPECTED TOLERANCE
assert_near() {
	[[ -n $2 ]] || fail "assert_near was given no expected value" || return
	assert_between "$1" "$(awk "BEGIN { print $2 - $3 }")" "$(awk "BEGIN { print $2 + $3 }")"
}

# sql QUERY, on $DB or the current session
sql() {
	sqlite3 -readonly "${DB:-oprofile_data/current.db}" "$1"
}

# sql_rows QUERY: as sql, with every row in the tables `frame` and `stack`
sql_rows() {
	sqlite3 -bail -readonly "${DB:-oprofile_data/current.db}" ".read '$TESTS/lib/all_rows.sql'" "$1"
}

# edit_rows FILE SQL...: runs the statements once those tables have every row
edit_rows() {
	sqlite3 -bail "$1" ".read '$TESTS/lib/all_rows.sql'" ".read '$TESTS/lib/unpack_rows.sql'" "${@:2}"
}

# count_where CONDITION: the samples that meet it
count_where() {
	sql "SELECT coalesce(sum(count), 0) FROM samples WHERE $1"
}

# percent_where CONDITION [AMONG]: their share of the weight
percent_where() {
	sql "SELECT round(100.0 * total(weight) FILTER (WHERE $1) / total(weight), 2)
		FROM samples WHERE ${2:-1}"
}
