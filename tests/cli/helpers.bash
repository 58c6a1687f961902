# For the tests that record workloads of their own.
# shellcheck shell=bash

# shellcheck source=tests/lib/common.bash
source "$BATS_TEST_DIRNAME/../lib/common.bash"

export BIN=$BATS_FILE_TMPDIR
# Five samples for each millisecond of CPU time, with or without a PMU. In user mode only, as the
# kernel's names take longer to read than most workloads run, and others' interrupts can outweigh one.
TIMER=(--events cpu-clock:200000:0:0:1)
PATIENCE=60

setup() {
	need_tools sqlite3
	need_perf_events
	STARTED=()
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	local pid
	for pid in "${STARTED[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	[[ ! -f recorder.err ]] || cat recorder.err
	remove_perf_maps
	[[ -z ${OPEN_FOLDER-} ]] || rm -rf "$OPEN_FOLDER"
}

# Those of the processes whose ids the test has put in the file map_writers.
remove_perf_maps() {
	[[ ! -f map_writers ]] || xargs -I PID rm -f /tmp/perf-PID.map <map_writers
}

# build OUTPUT SOURCE [FLAG]..., with $COMPILER or cc
build() {
	compile "$1" "${COMPILER:-cc}" -O2 -Wall -Wextra -pthread "$WORKLOADS/$2" "${@:3}"
}

# build_plugin OUTPUT HOT_FUNCTION [FLAG]...
build_plugin() {
	build "$1" plugin.c -shared -fPIC "-DHOT=$2" "${@:3}"
}

# bounded COMMAND...
bounded() {
	timeout --foreground --signal KILL "$PATIENCE" "$@"
}

# record OPERF_ARGUMENT..., by the timer
record() {
	bounded operf --quiet "${TIMER[@]}" "$@"
}

# wait_until COMMAND...
wait_until() {
	local deadline=$((SECONDS + PATIENCE))
	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
		sleep 0.02
	done
}

# start COMMAND...: in the background, as $!, until the test ends at the latest
start() {
	"$@" 3>&- &
	STARTED+=($!)
}

# start_recorder COMMAND...: as $RECORDER, with its output in recorder.out and recorder.err
start_recorder() {
	: >recorder.err
	start "$@" >recorder.out 2>recorder.err
	RECORDER=$!
	wait_until is_recording
}

is_recording() {
	grep -q 'Profiler started' recorder.err || has_ended "$RECORDER"
}

# has_state PID LETTER
has_state() {
	grep -qs "^State:.$2" "/proc/$1/status"
}

# freeze PID, until it gets SIGCONT
freeze() {
	kill -STOP "$1"
	wait_until has_state "$1" T
}

# The main thread can be a zombie while another still holds sockets and locks.
has_ended() {
	[[ ! -e /proc/$1 ]] || { has_state "$1" Z && grep -qs '^Threads:.1$' "/proc/$1/status"; }
}

# finish PID [STATUS]: waits for what `start` began, and checks how it ended
finish() {
	local ended=0 i
	wait_until has_ended "$1" || return
	wait "$1" || ended=$?
	for i in "${!STARTED[@]}"; do
		[[ ${STARTED[i]} != "$1" ]] || unset 'STARTED[i]'
	done
	assert_equal "status $ended" "status ${2:-0}"
}

# has_committed CONDITION: whether a recording in progress has such samples yet
has_committed() {
	[[ $(count_where "$1" 2>/dev/null) -gt 0 ]]
}

# assert_spun CONDITION MILLISECONDS: at least half of the samples that are due meet it
assert_spun() {
	local count
	count=$(count_where "$1")
	((count >= $2 * 5 / 2)) || fail "only $count samples in $2 ms have $1" "$(hot_spots)"
}

# assert_none CONDITION
assert_none() {
	[[ $(count_where "$1") == 0 ]] || fail "some samples have $1" "$(hot_spots "$1")"
}

assert_all_placed() {
	assert_none "mode = 'user' AND image IN ('[unknown]', '[late]')"
}

# hot_spots [CONDITION]
hot_spots() {
	sql "SELECT sum(count), app, comm, image, symbol FROM samples WHERE ${1:-1}
		GROUP BY 2, 3, 4, 5 ORDER BY 1 DESC LIMIT 12"
}

# distinct COLUMNS CONDITION: their values, in order, on one line
distinct() {
	sql "SELECT DISTINCT $1 FROM samples WHERE $2 ORDER BY $1" | paste -sd ' '
}

# assert_runs_named "RUN|SYMBOL"...: all that toy_jit's runs were called; no symbol is no name
assert_runs_named() {
	local in_slots="address LIKE '0x000000002000%'" each
	assert_equal "$(distinct "comm, symbol" "$in_slots")" "$*" || return
	assert_none "$in_slots AND image NOT LIKE
		iif(symbol IS NULL, 'anon (tgid:' || pid || ' %', '[jit]')" || return
	for each; do
		assert_spun "$in_slots AND comm = '${each%%|*}'" 30 || return
	done
}

# hottest_reported [OPREPORT_ARGUMENT]...: the first symbol of opreport -l
hottest_reported() {
	opreport --symbols --format=json "$@" | jq -r '.rows[0].symbol'
}

# address_of SYMBOL FILE, as in "file+0x1130"
address_of() {
	printf '0x%x' "0x$(nm "$2" | awk -v name="$1" '$3 == name { print $1 }')"
}

need_32_bit() {
	need_x86_64
	cc -m32 -x c -o empty32 - <<<'int main(void) { return 0; }' || skip \
		"gcc-multilib is not installed"
	./empty32 || cannot_run_here "this kernel runs no 32-bit programs"
}

# Sets CPU_A and CPU_B to two CPUs that this process may use.
need_two_cpus() {
	local allowed
	allowed=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
	CPU_A=${allowed%%[-,]*} CPU_B=${allowed##*[-,]}
	((CPU_A != CPU_B)) || cannot_run_here "it needs two CPUs"
}

# Moves to a folder that anyone can use, with copies of the programs: the build may be private.
enter_open_folder() {
	OPEN_FOLDER=$(mktemp -d /tmp/oplite-test.XXXXXX)
	cp -r "$OPLITE_BUILD"/{operf,opreport} "$BIN"/. "$OPEN_FOLDER"
	chmod -R a+rX "$OPEN_FOLDER"
	cd "$OPEN_FOLDER" || return
	mkdir -m 777 work
	cd work || return
	PATH=$OPEN_FOLDER:$PATH
}

# unprivileged COMMAND...: if this is root, as $USER_ID or nobody. Call enter_open_folder first.
unprivileged() {
	if ((EUID == 0)); then
		bounded setpriv --reuid "${USER_ID:-65534}" --regid 65534 --clear-groups "$@"
	else
		bounded "$@"
	fi
}

# The first one on which the tests may run.
first_cpu() {
	awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
}

# start_faults_on_request SCRIPT: the script runs that program, its $0, as `<requests >answers`
start_faults_on_request() {
	mkfifo requests answers
	start sh -c "$1" "$BIN/faults_on_request"
	exec {REQUESTS}>requests {ANSWERS}<answers
}

# fault COUNT: faults_on_request takes that many page faults, each after a call of madvise
fault() {
	echo "$1" >&"$REQUESTS"
	read -r -t "$PATIENCE" -u "$ANSWERS"
}
