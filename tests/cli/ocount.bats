#!/usr/bin/env bats
# ocount on processes that the tests start. Whole CPUs are counted in guest/x86_counting.bats.
# shellcheck source-path=SCRIPTDIR disable=SC2154

source "$BATS_TEST_DIRNAME/helpers.bash"

FAULTS=(--events page-faults:u)

setup_file() {
	build "$BIN/counted_faults" counted_faults.c
}

# faults COMMAND...
faults() {
	bounded ocount --brief-format "${FAULTS[@]}" "$@" | awk -F, 'NF { print $2 }'
}

# Starts $TARGET, whose threads $QUICK and $SLOW will take 3000 and 1000 page faults.
start_target() {
	mkfifo input
	exec {INPUT}<>input
	start run_target
	TARGET=$!
	wait_until test -s target.out
	read -r QUICK SLOW <target.out
}

run_target() {
	exec "$BIN/counted_faults" 1000 --wait <input >target.out {INPUT}>&-
}

# start_counter ARGUMENT...: as $COUNTER, writing to the file "counts"
start_counter() {
	start run_counter "$@"
	COUNTER=$!
	wait_until grep -qs 'to stop counting' recorder.err
}

run_counter() {
	exec ocount "${FAULTS[@]}" "$@" >counts 2>recorder.err {INPUT}>&-
}

let_target_work() {
	echo >&"$INPUT"
	wait_until grep -q 'done' target.out
}

end_target() {
	exec {INPUT}>&-
	finish "$TARGET"
}

# count_of PREFIX: in the brief lines that begin so
count_of() {
	awk -F, -v prefix="$1" 'index($0, prefix) == 1 { sum += $(NF - 1) } END { print sum }' counts
}

# The rest of a process's faults vary by a few with where its stack and libraries lie.
# bats test_tags=quick
@test "a command's page faults are counted" {
	assert_near "$(($(faults "$BIN/counted_faults" 1000) - $(faults "$BIN/counted_faults" 0)))" \
		4000 10
}

@test "a command's children are counted with it" {
	assert_near "$(faults sh -c "$BIN/counted_faults 1000 & $BIN/counted_faults 2000; wait")" \
		12300 300
}

@test "a tracepoint is counted exactly, and none of ocount's own calls with it" {
	need_root
	grep -qw tracefs /proc/filesystems || cannot_run_here "this kernel has no tracefs"
	run -0 ocount -b -e syscalls:sys_enter_write dd if=/dev/zero of=/dev/null count=321 status=none
	assert_equal "$output" $'\nsyscalls:sys_enter_write,321,100.00'
}

@test "user and kernel mode add up to the whole" {
	need_root
	ocount -b -f counts -e faults:0:0:1,faults:0:1:0,faults:0:1:1 \
		dd if=/dev/zero of=/dev/null bs=$((400 * $(getconf PAGESIZE))) count=1 status=none
	# The kernel is the first to touch the buffer's 400 pages. Starting dd takes under 200 faults.
	assert_between "$(count_of faults:0x0:1:0,)" 398 450
	assert_between "$(count_of faults:0x0:0:1,)" 10 200
	assert_equal "$(($(count_of faults:0x0:0:1,) + $(count_of faults:0x0:1:0,)))" \
		"$(count_of faults:0x0:1:1,)"
}

@test "the table has OProfile's layout, sorted by event" {
	run -0 --keep-empty-lines ocount -e page-faults:0:0:1,major-faults:u "$BIN/counted_faults" 1000
	assert_equal "${lines[0]}" ""
	[[ ${lines[1]} =~ ^"Events were actively counted for "[0-9.]+" "(nano)?seconds\.$ ]]
	assert_equal "${lines[2]}" "Event counts (actual) for $BIN/counted_faults:"
	assert_equal "${lines[3]}" $'\tEvent                     Count                    % time counted'
	assert_contains "${lines[4]}" $'\tmajor-faults:u            '
	assert_equal "${lines[5]/4,???/4,nnn}" \
		$'\tpage-faults:0x0:0:1       4,nnn                    100.00'
}

# bats test_tags=quick
@test "csv has a header and a row for each event" {
	run -0 ocount --format=csv -e page-faults:u,minor-faults:u "$BIN/counted_faults" 1000
	assert_equal "${lines[0]}" \
		time,seconds,event,count,measured,running_percent,scaled,kernel,user,stands_for
	[[ ${lines[1]} == *,minor-faults:u,4???,4???,100.00,false,false,true, ]]
	[[ ${lines[2]} == *,page-faults:u,4???,4???,100.00,false,false,true, ]]
}

@test "json is one document, however many intervals it has" {
	need_tools jq
	bounded ocount --format=json -f counts -i 10:3 "${FAULTS[@]}" sleep 600
	assert_equal "$(jq -c '[.target, (.rows | length), .rows[0].event, .rows[0].user]' counts)" \
		'["sleep 600",3,"page-faults:u",true]'
}

@test "--output-file keeps the counts apart from the command's output" {
	run -0 ocount -f counts "${FAULTS[@]}" echo hello
	assert_equal "$output" hello
	assert_contains "$(<counts)" "Event counts (actual)"
}

@test "the default event is cycles, or a timer that is said to stand in" {
	run -0 --separate-stderr ocount --format=csv true
	[[ $stderr == *"cpu-clock (nanoseconds) stands in for CPU_C"* && ${lines[1]} == *,cpu-clock*,CPU_C* ]] ||
		[[ $stderr != *"stands in"* && ${lines[1]} == *,CPU_C*, ]]
}

@test "--process-list counts every thread until the process ends" {
	start_target
	start_counter -p "$TARGET"
	let_target_work
	end_target
	finish "$COUNTER"
	assert_contains "$(<counts)" "for the specified process(es):"
	assert_near "$(awk '/page-faults/ { sub(",", ""); print $2 }' counts)" 4015 15
}

@test "--separate-thread gives each thread a row" {
	start_target
	start_counter -b -t -p "$TARGET"
	let_target_work
	kill -INT "$COUNTER"
	finish "$COUNTER"
	assert_near "$(count_of "$QUICK,page-faults:u,")" 3003 3
	assert_near "$(count_of "$SLOW,page-faults:u,")" 1003 3
	assert_between "$(count_of "$TARGET,page-faults:u,")" 0 10
	end_target
}

@test "--thread-list counts those threads alone" {
	start_target
	start_counter -t -r "$SLOW"
	let_target_work
	kill -TERM "$COUNTER"
	finish "$COUNTER"
	assert_contains "$(<counts)" "for the specified thread(s):" \
		$'\tEvent               Task ID   Count                    % time counted\n'
	[[ $(tail -n +5 counts) == $'\t'"page-faults:u       $(printf %-10d "$SLOW")1,00"[0-6]*100.00 ]]
	assert_equal "$(wc -l <counts)" 5
}

@test "a thread that is named twice is counted once" {
	start_target
	start_counter -b -r "$SLOW,$SLOW" -r "$SLOW"
	let_target_work
	end_target
	finish "$COUNTER"
	assert_near "$(count_of page-faults)" 1003 3
}

@test "a thread in the list of processes is refused, with its process" {
	start_target
	run -2 bounded ocount "${FAULTS[@]}" -p "$TARGET,$QUICK"
	assert_contains "$output" "$QUICK is a thread of process $TARGET"
}

has_intervals() {
	(($(grep -c '^t:[0-9]*\.[0-9]*$' counts) >= $1))
}

@test "intervals give changes, which add up to the whole" {
	start_target
	start_counter -b -i 10 -r "$QUICK"
	wait_until has_intervals 2
	let_target_work
	wait_until has_intervals $(($(grep -c ^t: counts) + 3))
	kill -INT "$COUNTER"
	finish "$COUNTER"
	assert_near "$(count_of page-faults)" 3003 3
}

@test "a number of intervals ends the command, and has OProfile's time lines" {
	need_tools pgrep
	cp "$(command -v sleep)" .
	run -0 bounded ocount -b -i 100:2 "${FAULTS[@]}" "$PWD/sleep" 600
	assert_equal "$(grep -Ec '^timestamp,[0-9]+\.[0-9]$' <<<"$output")" 2
	run -1 pgrep --full "^$PWD/sleep"
	run -0 bounded ocount -i 1000:1 "${FAULTS[@]}" sleep 600
	[[ ${lines[0]} =~ ^"Current time (seconds since epoch): "[0-9]+$ ]]
}

@test "--duration stops counting and leaves the process running" {
	start_target
	run -0 bounded ocount -b --duration 50ms "${FAULTS[@]}" -p "$TARGET"
	assert_contains "$output" page-faults:u,
	let_target_work
}

@test "the command's status is passed on only with --exit-with-command" {
	run -0 ocount "${FAULTS[@]}" sh -c 'exit 7'
	assert_contains "$output" "exited with the following status: 7" "Event counts"
	run -7 ocount --exit-with-command "${FAULTS[@]}" sh -c 'exit 7'
}

@test "misuse exits with 1, and the command does not run" {
	local words
	while read -ra words; do
		run -1 ocount "${words[@]}" touch ran
		assert_contains "$output" "ocount: "
	done <<-END
		-p $$
		-c
		-t
		-b --format=csv
		--format=xml
		-i 5
		-i 100:0
		-i soon
		-e page-faults:100000
		-f no/such/folder
	END
	run -1 ocount
	run -1 ocount no-such-command
	[[ ! -e ran ]]
	run -0 ocount --help
}

@test "failing to count exits with 2" {
	local unused=$(($(</proc/sys/kernel/pid_max) + 1))
	run -2 ocount "${FAULTS[@]}" -p "$unused"
	assert_contains "$output" "no running process $unused"
	run -2 ocount "${FAULTS[@]}" -r "$unused"
	run -2 ocount "${FAULTS[@]}" -f /dev/full true
	assert_contains "$output" "No space left"
}
