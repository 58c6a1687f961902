# For tests of a daemon, on a target that takes exactly as many page faults as it is asked to.
# shellcheck shell=bash
# shellcheck disable=SC2016 # The quoted scripts expand their own arguments.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

FAULTS=(--events page-faults:1 --ring-pages 1024)

rotated_files() {
	find oprofile_data -name '2*Z.db' | sort
}

has_rotated() {
	(($(rotated_files | wc -l) >= $1))
}

# sum_over QUERY FILE...
sum_over() {
	local file total=0
	for file in "${@:2}"; do
		total=$((total + $(DB=$file sql "SELECT coalesce(($1), 0)")))
	done
	echo "$total"
}

# faults_in FILE...
faults_in() {
	sum_over "SELECT sum(count) FROM samples WHERE symbol = 'take_faults'" "$@"
}

# As $TARGET, which then takes exactly as many page faults as `fault` asks for.
start_target() {
	# shellcheck disable=SC2016
	start_faults_on_request 'exec "$0" <requests >answers'
	TARGET=$!
	# Twice, as stdio runs other code once it has its buffers, and that can take a fault too.
	fault 1
	fault 1
}

# start_daemon OPTION...: as $DAEMON, on $TARGET
start_daemon() {
	bounded "${LAUNCHER[@]}" operf --daemon "${FAULTS[@]}" --no-lines --pid "$TARGET" "$@"
	DAEMON=$(<oprofile_data/operf.pid)
	STARTED+=("$DAEMON")
}

status_of() {
	operf --status | sed -n "s/^$1: *//p" | tr -d ,
}

# status_is FIELD PATTERN
status_is() {
	# shellcheck disable=SC2053
	[[ $(status_of "$1") == $2 ]]
}

has_logged() {
	grep -qs "$1" oprofile_data/operf.log
}

# Every sample that reached the recorder is in a file, or counted in one.
assert_accounted() {
	local stored unstored
	stored=$(sum_over "SELECT sum(count) FROM samples" oprofile_data/*.db)
	unstored=$(sum_over "SELECT sum(count) FROM loss WHERE cause = 'unstored'" oprofile_data/*.db)
	((unstored > 0)) || fail "no gap was counted"
	assert_equal $((stored + unstored)) "$1"
}
