#!/usr/bin/env bats
# What operf records, and what it says about it.
# shellcheck disable=SC2154 # bats sets $stderr

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# In both modes, as a user would record.
TIMER=(--events cpu-clock:200000)

setup_file() {
	build "$BIN/steps" steps.c
	build "$BIN/proportions" proportions.c
	build_plugin "$BIN/plugin.so" plugin_hot
}

has_pmu() {
	compgen -G '/sys/bus/event_source/devices/cpu*' >/dev/null ||
		compgen -G '/sys/bus/event_source/devices/armv[89]*' >/dev/null
}

# has_children PID COUNT
has_children() {
	(($(pgrep -c -P "$1") == $2))
}

# on_terminal COMMAND_LINE: what it writes goes to the file `screen`
on_terminal() {
	SHELL=/bin/sh exec script --quiet --flush --return --command "$1" screen >/dev/null
}

@test "known proportions come out within 3 points" {
	need_tools jq
	bounded operf -F 5000 "$BIN/proportions" 200000000
	assert_near "$(percent_where "symbol = 'spin_three'" "mode = 'user'")" 75 3
	assert_near "$(percent_where "symbol = 'spin_one'" "mode = 'user'")" 25 3
	assert_near "$(opreport -lx --format=json | jq '.rows[0].percent')" 75 3
	assert_equal "$(hottest_reported session:current)" spin_three
}

# bats test_tags=quick
@test "it ends with a summary and the command to run next" {
	run -0 --separate-stderr bounded operf "${TIMER[@]}" "$BIN/steps" first 30
	assert_equal "$output" ""
	assert_contains "$stderr" "operf: Profiler started" $'\n\nProfiling done.\n' \
		"operf: $(count_where 1) samples in" "in oprofile_data/current.db" \
		"next, run: opreport -l"
	assert_lacks "$stderr" $'\r' $'\e'
}

# bats test_tags=quick,threads
@test "a command's threads and children are followed" {
	record sh -c "'$BIN/steps' threads 3 first 40; '$BIN/steps' children 2 second 40"
	assert_spun "symbol = 'spin_first'" 120
	assert_spun "symbol = 'spin_second'" 80
	local tasks="SELECT count(DISTINCT pid), count(DISTINCT tid) FROM samples"
	assert_equal "$(sql "$tasks WHERE symbol = 'spin_first'")" "1|3"
	assert_equal "$(sql "$tasks WHERE symbol = 'spin_second'")" "2|2"
	assert_all_placed
}

@test "options after the command are the command's, as are its input and output" {
	run -0 --separate-stderr record sh -c 'cat; echo "$@"' sh --append -p 1 <<<"typed"
	assert_equal "$output" $'typed\n--append -p 1'
}

# bats test_tags=quick,threads
@test "--pid follows old and new threads, and ends with its target" {
	start "$BIN/steps" threads 2 announce ready await go first 40 children 1 second 40 await seen
	local target=$!
	wait_until test -e ready
	start_recorder operf "${TIMER[@]}" --pid "$target"
	touch go
	# The first child to end takes both threads with it.
	wait_until has_children "$target" 2
	touch seen
	finish "$RECORDER"
	assert_contains "$(<recorder.out)" \
		"Press Ctl-c or 'kill -SIGINT $RECORDER' to stop profiling"
	assert_equal "$(distinct "pid, app" "symbol = 'spin_first'")" "$target|steps"
	assert_equal "$(distinct tid "symbol = 'spin_first'" | wc -w)" 2
	assert_spun "symbol = 'spin_second' AND pid != $target" 40
	assert_all_placed
}

@test "--pid with several processes lasts until the last has ended, and takes no others" {
	start "$BIN/steps" announce one await go first 40
	start "$BIN/steps" announce two await later second 40
	start "$BIN/steps" announce other until never
	wait_until test -e one -a -e two -a -e other
	start_recorder operf "${TIMER[@]}" --pid "$(<one),$(<two)"
	touch go
	finish "$(<one)"
	wait_until has_committed "symbol = 'spin_first'"
	touch later
	finish "$RECORDER"
	assert_spun "symbol = 'spin_first' AND pid = $(<one)" 40
	assert_spun "symbol = 'spin_second' AND pid = $(<two)" 40
	assert_none "pid = $(<other)"
}

@test "a pid that is named twice is counted once" {
	start "$BIN/steps" announce ready await go faults 500
	wait_until test -e ready
	start_recorder operf -e page-faults:1 --pid "$(<ready),$(<ready)"
	touch go
	finish "$RECORDER"
	assert_equal "$(count_where "symbol = 'touch_pages'")" 500
}

@test "--duration leaves an attached process running" {
	start "$BIN/steps" announce ready until never
	wait_until test -e ready
	record --duration 300ms --pid "$(<ready)"
	run ! has_ended "$(<ready)"
	has_committed "symbol = 'spin_until'"
	assert_equal "$(sql "SELECT finished FROM runs")" 1
	assert_between "$(sql "SELECT seconds FROM runs")" 0.3 2.9
}

@test "--duration ends a command" {
	run -143 record --duration 200ms --exit-with-command "$BIN/steps" until never
	assert_equal "$(sql "SELECT finished FROM runs")" 1
	assert_between "$(sql "SELECT seconds FROM runs")" 0.2 1.9
}

@test "--cpu-list samples a command on those CPUs only, but sees what it maps on others" {
	need_two_cpus
	record --cpu-list "$CPU_B" "$BIN/steps" cpu "$CPU_A" first 40 load "$BIN/plugin.so" \
		cpu "$CPU_B" call 40
	assert_spun "symbol = 'plugin_hot'" 40
	assert_none "cpu != $CPU_B OR symbol = 'spin_first'"
}

@test "thread and CPU are always stored; -t and -c make reports split by them" {
	need_two_cpus
	local work=("$BIN/steps" threads 2 cpu "$CPU_A" first 20 cpu "$CPU_B" second 20) tid
	record "${work[@]}"
	assert_equal "$(distinct "symbol, cpu" "symbol LIKE 'spin%' AND mode = 'user'")" \
		"spin_first|$CPU_A spin_second|$CPU_B"
	assert_lacks "$(opreport)" "tid:" "cpu:"
	record -t "${work[@]}"
	assert_spun "symbol = 'spin_first'" 40
	for tid in $(distinct tid "symbol = 'spin_first'"); do
		assert_contains "$(opreport)" "tid:$tid"
	done
	record -c "${work[@]}"
	assert_contains "$(opreport)" "cpu:$CPU_A" "cpu:$CPU_B"
}

# bats test_tags=quick
@test "page-faults:1 counts every fault of every thread, with or without --lazy-conversion" {
	bounded operf -e page-faults:1 "$BIN/steps" faults 3000
	assert_equal "$(count_where "symbol = 'touch_pages'")" 3000
	bounded operf -l -e page-faults:1 "$BIN/steps" threads 3 faults 1000
	assert_equal "$(sql "SELECT sum(count) FROM samples WHERE symbol = 'touch_pages'
		GROUP BY tid" | xargs)" "1000 1000 1000"
}

@test "a sample weighs as much as its period, and events are kept apart" {
	need_two_cpus
	record -e page-faults:10 "$BIN/steps" cpu "$CPU_A" faults 3000 first 40
	assert_equal "$(sql "SELECT sum(count), sum(weight) FROM samples
		WHERE symbol = 'touch_pages' AND event = 'page-faults'")" "300|3000"
	assert_spun "symbol = 'spin_first' AND event = 'cpu-clock'" 40
}

# bats test_tags=quick
@test "-F sets the rate, which is 997 Hz otherwise" {
	bounded operf -e cpu-clock -F 2000 "$BIN/steps" first 50
	assert_equal "$(distinct "weight / count" 1)" 500000
	bounded operf -e cpu-clock "$BIN/steps" first 50
	assert_equal "$(distinct "weight / count" 1)" $((1000000000 / 997))
}

@test "an event's last two fields choose kernel and user mode" {
	need_root
	local work=(sh -c "dd if=/dev/zero of=/dev/null bs=1M count=500; '$BIN/steps' first 30")
	bounded operf -e cpu-clock:200000:0:0:1 "${work[@]}"
	assert_equal "$(distinct mode 1)" user
	bounded operf -e cpu-clock:200000:0:1:0 "${work[@]}"
	assert_equal "$(distinct mode 1)" kernel
}

@test "cycles become the timer if, and only if, there is no PMU" {
	run -0 bounded operf -e CPU_CLK_UNHALTED:900000 "$BIN/steps" first 50
	has_committed "symbol = 'spin_first'"
	if has_pmu; then
		assert_lacks "$output$(opreport)" "stands in"
		assert_equal "$(sql "SELECT period FROM events WHERE event != 'cpu-clock'")" 900000
	else
		assert_contains "$output" "cpu-clock timer stands in for CPU_CLK_UNHALTED"
		assert_contains "$(opreport)" "stands in for CPU_CLK_UNHALTED"
		assert_near "$(sql "SELECT period * cpu_mhz / 1000 FROM event, run")" 900000 1000
		run -2 bounded operf -e instructions:900000 true
		assert_contains "$output" "needs hardware counters"
	fi
}

@test "a command that fails is reported, and only --exit-with-command passes it on" {
	run -0 bounded operf sh -c 'exit 7'
	assert_contains "$output" "profiled app exited with the following status: 7"
	run -0 bounded operf sh -c 'kill -USR1 $$'
	assert_contains "$output" "profiled app killed by signal $(kill -l USR1)"
	run -7 record --exit-with-command sh -c 'exit 7'
	run -137 record --exit-with-command sh -c 'kill -KILL $$'
	run -0 record --exit-with-command true
	run -7 bounded env --ignore-signal=CHLD operf --exit-with-command sh -c 'exit 7'
}

# bats test_tags=quick
@test "a mistake in the options gets one line and status 1, and creates nothing" {
	local mistake
	while IFS='|' read -ra mistake; do
		# shellcheck disable=SC2086 # the words of a command line
		run -1 bounded operf ${mistake[0]}
		assert_contains "$output" "${mistake[1]}"
		assert_equal "${#lines[@]}" 1
	done <<-EOF
		-q|name what to profile
		--no-such-option true|--no-such-option
		--pid $$ true|--pid cannot be combined
		--pid $$ --exit-with-command|needs a command
		--pid x|--pid
		--duration soon true|--duration
		-F 0 true|--frequency
		--ring-pages 3 true|power of two
		--db a.db -d b true|choose one
		--cpu-list 8000 true|8000
		-e no_such_event true|no_such_event
		no-such-command|command not found
	EOF
	assert_equal "$(ls)" ""
}

@test "a recording with no samples is valid" {
	bounded operf -e cpu-clock:10000000000 true
	assert_equal "$(sql "SELECT finished, (SELECT count(*) FROM samples) FROM runs")" "1|0"
}

# bats test_tags=threads
@test "a terminal gets a status line, which is gone before the summary" {
	need_tools script
	export TERM=xterm
	start on_terminal "operf ${TIMER[*]} '$BIN/steps' until go"
	local terminal=$! line=$'\r[1-9][0-9,]* samples in .*, [0-9]+ lost, [0-9.]+ .iB\e\\[K\r'
	wait_until grep -Eqs "$line" screen
	touch go
	finish "$terminal"
	assert_contains "$(<screen)" $'\r\r\e[K' "Profiling done."
	assert_lacks "$(sed -n '/Profiling done/,$p' screen)" $'\e'
}

# bats test_tags=threads
@test "what overflows the ring is counted, and later mappings are recovered" {
	start_recorder operf -e page-faults:1,cpu-clock:1000000 --ring-pages 1 \
		"$BIN/steps" announce ready await go faults 5000 load "$BIN/plugin.so" \
		announce loaded await resumed call 300 await seen
	wait_until test -e ready
	wait_until test -e oprofile_data/current.db
	freeze "$RECORDER"
	touch go
	wait_until test -e loaded
	kill -CONT "$RECORDER"
	touch resumed
	wait_until has_committed "symbol = 'plugin_hot'"
	touch seen
	finish "$RECORDER"
	local lost kept
	lost=$(sql "SELECT sum(count) FROM losses WHERE cause = 'lost'")
	kept=$(count_where "symbol = 'touch_pages' AND event = 'page-faults'")
	assert_between "$kept" 0 4000
	assert_between $((lost + kept)) 5000 6000
	assert_contains "$(<recorder.err)" "records were lost, mappings perhaps among them"
	assert_contains "$(opreport 2>&1)" "records were lost"
}

@test "after a loss, a child that was forked before its parent was read again has its names" {
	local cpu
	cpu=$(first_cpu)
	mkfifo flood parent child
	cat >late.bash <<-'EOF'
		: >waiting
		read -r <parent
		for ((i = 0; i < 5000; i++)); do :; done
		(echo $BASHPID >forked; read -r <child; until [[ -e enough ]] || ((SECONDS > 200)); do :; done)
		true
	EOF
	# shellcheck disable=SC2016 # for the inner shell
	start_recorder operf "${TIMER[@]}" --ring-pages 16 taskset -c "$cpu" sh -c \
		'cat flood; "$1" first 1000; exec bash late.bash' sh "$BIN/steps"
	# The recorder says that it has started before it lets its command go.
	wait_until test -e oprofile_data/current.db
	freeze "$RECORDER"
	: >flood
	wait_until test -e waiting
	kill -CONT "$RECORDER"
	sleep 0.5
	freeze "$RECORDER"
	echo >parent
	wait_until test -s forked
	kill -CONT "$RECORDER"
	sleep 0.5
	echo >child
	wait_until has_committed "pid = $(<forked) AND comm = 'bash' AND image = 'bash'"
	: >enough
	finish "$RECORDER"
	assert_contains "$(<recorder.err)" "were lost"
}

@test "records that straddle the end of a small ring are whole" {
	# So small a ring needs a recorder that has finished starting.
	record --ring-pages 1 "$BIN/steps" await oprofile_data/current.db first 200
	assert_between "$(count_where 1)" 200 "$(sql "SELECT counted / period + $(nproc) FROM events")"
	assert_equal "$(distinct "pid = tid, event" 1)" "1|cpu-clock"
	assert_equal "$(distinct pid 1 | wc -w)" 1
	assert_between "$(percent_where "symbol = 'spin_first'" "mode = 'user'")" 90 100
}

@test "odd thread names are stored as they are, and escaped in every format" {
	need_tools jq
	record "$BIN/steps" name $'a"b,\n\e[1m\xff\\' first 30 name '=1+1' second 30
	assert_equal "$(distinct "hex(comm)" "symbol = 'spin_first'")" 6122622C0A1B5B316DFF5C
	local format
	for format in text csv json; do
		opreport --by=thread,symbol --format=$format -o report.$format
		assert_lacks "$(<report.$format)" $'\e' $'\xff'
	done
	assert_contains "$(grep spin_first report.text)" 'a"b,'
	assert_contains "$(jq -r '.rows[] | select(.symbol == "spin_first").comm' report.json)" \
		'a"b,'
	run -0 sqlite3 :memory: '.import --csv report.csv report' \
		"SELECT substr(comm, 1, 4) FROM report WHERE symbol = 'spin_first'" \
		"SELECT comm LIKE '_%=1+1' FROM report WHERE symbol = 'spin_second'"
	assert_equal "$output" $'a"b,\n1'
}
