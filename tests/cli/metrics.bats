#!/usr/bin/env bats
# --summary, --repeat, --metric and :S on software events, and the split on made-up profiles.
# guest/model_counters.bats has them on a PMU.
# shellcheck source-path=SCRIPTDIR disable=SC2154,SC2016

source "$BATS_TEST_DIRNAME/made_up.bash"

setup_file() {
	build "$BIN/counted_faults" counted_faults.c
	build "$BIN/old_kernel.so" old_kernel.c -shared -fPIC
}

# figure NAME [COLUMN], from out.csv
figure() {
	sqlite3 :memory: '.import --csv out.csv t' "SELECT ${2:-value} FROM t WHERE name = '$1'"
}

count() {
	bounded ocount --format=csv -f out.csv "$@"
}

need_no_pmu() {
	local pmus=/sys/bus/event_source/devices
	if [[ -e $pmus/cpu ]] || compgen -G "$pmus/*/cpus" >/dev/null; then
		cannot_run_here "this machine has a PMU"
	fi
}

@test "--summary has the known faults, and times that agree with each other" {
	count --summary "$BIN/counted_faults" 2000
	assert_between "$(figure page-faults)" 8000 8500
	assert_near "$(figure cpus_used)" \
		"$(figure task-clock "value / 1e9 / $(figure elapsed)")" 0.001
	assert_between "$(figure user "value + $(figure system)")" 0.001 "$(figure elapsed 'value + 1')"
	assert_equal "$(figure context-switches kind)" event
}

# perf_figure FILE EVENT
perf_figure() {
	awk -F , -v event="$2" 'index($3, event) == 1 { printf "%.0f\n", $1 * ($2 == "msec" ? 1e6 : 1) }' "$1"
}

# Time varies between runs, so each tool counts the other as well, and must then have counted more.
@test "--summary agrees with perf stat" {
	need_tools perf
	local work=("$BIN/counted_faults" 2000) inner_faults
	count --summary perf stat -x , -o inner.csv "${work[@]}"
	assert_between "$(perf_figure inner.csv task-clock)" 1 "$(figure task-clock)"
	assert_between "$(perf_figure inner.csv context-switches)" 0 "$(figure context-switches)"
	inner_faults=$(perf_figure inner.csv page-faults)
	bounded perf stat -x , -o outer.csv ocount --format=csv -f out.csv --summary "${work[@]}"
	assert_between "$(figure task-clock)" 1 "$(perf_figure outer.csv task-clock)"
	assert_near "$(figure page-faults)" "$inner_faults" 80
}

@test "without counters, --summary names what it lacks, and --topdown the hardware that it needs" {
	need_no_pmu
	run -0 bounded ocount --summary true
	assert_contains "$output" "Not counted: cycles, instructions, branches, branch-misses" \
		"no hardware counters" " elapsed" " cpus_used"
	assert_lacks "$output" "stands in" ghz
	run -2 bounded ocount --topdown touch ran
	assert_contains "$output" "from Skylake on, AMD Zen 4 or 5"
	run -2 bounded operf --topdown touch ran
	assert_contains "$output" "from Skylake on, AMD Zen 4 or 5"
	[[ ! -e ran ]]
}

@test "a timer never stands in for a metric's cycles" {
	need_no_pmu
	run -2 bounded ocount --metric x=page-faults/cycles true
	assert_contains "$output" "a metric needs cycles"
	run -2 bounded operf --metric x=page-faults/cycles true
	assert_contains "$output" "a metric needs cycles"
	record -e cycles,page-faults true
	assert_refused "a timer stood in for it" --metric x=page-faults/cycles
}

@test "an unprivileged summary still has the command's switches" {
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || cannot_run_here "paranoid is not 2"
	enter_open_folder
	cp "$OPLITE_BUILD/ocount" ..
	unprivileged ocount --summary --format=csv -f out.csv sh -c 'sleep 0.01; sleep 0.01'
	assert_between "$(figure context-switches)" 2 1e6
	assert_contains "$(figure cpu-migrations "kind || note")" unavailable paranoid=1
}

@test "--repeat gives the mean and spread of runs that differ" {
	echo 0 >n
	count --repeat 3 -e page-faults:u --metric k=page-faults/1000 \
		sh -c 'read -r n <n; echo $((n + 250)) >n; exec "$0" $n' "$BIN/counted_faults"
	assert_equal "$(<n) $(figure page-faults:u runs)" "750 3"
	assert_between "$(figure page-faults:u)" 1000 1600
	assert_near "$(figure page-faults:u stddev)" 1000 30
	assert_near "$(figure k stddev)" 1 0.03
	assert_near "$(figure k 'error_percent * value')" 57.7 2
	run -0 bounded ocount --repeat 2 -e page-faults:u true
	assert_contains "$output" "the mean of 2 runs" " +- "
}

@test "every repeat inherits the same signals and limits, and the first failure is the status" {
	local show='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -Sn'
	ulimit -Sn 200
	bounded ocount --repeat 3 -f /dev/null -e page-faults:u bash -c "$show" >seen
	assert_equal "$(sort seen | uniq -c | awk '{ print $1 }' | xargs)" "3 3 3"
	run -7 bounded ocount --repeat 2 --exit-with-command -e page-faults:u \
		sh -c 'test -e once || { touch once; exit 7; }'
}

@test "a signal ends --repeat, which reports the runs that were whole" {
	count --repeat 100 -e page-faults:u \
		sh -c 'echo >>runs; [ "$(wc -l <runs)" -lt 3 ] || { kill -TERM $PPID; exec sleep 60; }'
	assert_equal "$(figure page-faults:u runs)" 2
}

@test "a group is read in one call, and its intervals add up while children come and go" {
	count -i 10 -e '{page-faults,minor-faults,major-faults}:u' --metric 'twice = 2 * minor-faults' \
		sh -c '"$0" 500 & "$0" 500; wait' "$BIN/counted_faults"
	assert_between "$(figure page-faults:u 'total(value)')" 4000 5000
	assert_equal "$(figure twice 'total(value)')" "$(figure minor-faults:u '2 * total(value)')"
	need_tools strace
	ASAN_OPTIONS=detect_leaks=0 bounded strace -y -o calls -e trace=read \
		ocount -e '{page-faults,minor-faults,major-faults}:u' true
	assert_equal "$(grep -F '[perf_event]' calls | sed 's/.* = //' | sort -u)" 48
}

@test "bad metrics and repeats are refused, with the cause" {
	local words options
	while IFS='|' read -r words options; do
		read -ra options <<<"$options"
		run -1 bounded ocount "${options[@]}"
		assert_contains "$output" "$words"
	done <<-'END'
		is not NAME=EXPRESSION|--metric a/b true
		expected an operator or ')'|--metric x=(a true
		page-faults|--metric x=page-fautls true
		needs a space after it|--metric x=faults-cs true
		name no event|--metric x=1 true
		--repeat needs a command|--repeat 2 -p 1
		leave out --time-interval|--repeat 2 -i 100 true
	END
	run -1 bounded operf --metric x=faults/duration_time true
	assert_contains "$output" "a function has no duration_time"
}

faults_in() {
	sql "SELECT sum(weight) FROM samples WHERE event = 'page-faults' AND $1"
}

@test "a :S group gives each thread's faults to its samples, and a recorded metric is a column" {
	local both='"$0" 2000 & "$0" 2000; wait'
	run -0 bounded operf -g -e '{page-faults:100,minor-faults}:Su' \
		--metric 'minor=minor-faults/page-faults' sh -c "$both" "$BIN/counted_faults"
	[[ $output != *"before Linux 6.12"* ]] || cannot_run_here "it needs Linux 6.12"
	# A counter's last period on each CPU has no sample, and a sample can straddle two functions.
	local slack=$((400 * $(nproc)))
	assert_near "$(faults_in "symbol = 'fault_quickly'")" 12000 "$slack"
	assert_near "$(faults_in "symbol = 'fault_slowly'")" 4000 "$slack"
	assert_equal "$(sql "SELECT period FROM events WHERE event = 'minor-faults'")" ''
	assert_near "$(sql "SELECT sampled - counted FROM events WHERE event = 'minor-faults'")" 0 "$slack"
	opreport -l --format=csv >out.csv
	assert_near "$(sqlite3 :memory: '.import --csv out.csv t' \
		"SELECT DISTINCT minor FROM t WHERE symbol = 'fault_quickly'")" 1 0.02
}

@test "on an old kernel, each member of a :S group samples for itself, children included" {
	run -0 bounded env LD_PRELOAD="$BIN/old_kernel.so" ASAN_OPTIONS=verify_asan_link_order=0 \
		operf -e '{cpu-clock,page-faults}:Su' sh -c '"$0" 100; true' "$BIN/counted_faults"
	assert_contains "$output" "each member takes samples of its own"
	assert_equal "$(faults_in "symbol = 'fault_quickly'")" 300
}

# Slots at 4 for each cycle. `rare` has too few samples of cycles, and `no_cycles` gets no row.
make_split() {
	make_profile "UPDATE event SET is_auxiliary = name != 'cycles';
		UPDATE run SET topdown = '_slots = 4 * cycles; retiring = 100 * ops / _slots;
			backend_bound = 100 * stalls / _slots'" "$@" <<-'END'
			1000|/opt/demo/app|/opt/demo/app|busy|16|16||||||||cycles
			3000|/opt/demo/app|/opt/demo/app|busy|16|16||||||||ops
			400|/opt/demo/app|/opt/demo/app|busy|16|16||||||||stalls
			500|/opt/demo/app|/opt/demo/disk.ko|a_module|32|32||||||||cycles
			200|/opt/demo/app|/opt/demo/disk.ko|a_module|32|32||||||||ops
			1600|/opt/demo/app|/opt/demo/disk.ko|a_module|32|32||||||||stalls
			399|/opt/demo/app|/opt/demo/app|rare|48|48||||||||cycles
			798|/opt/demo/app|/opt/demo/app|rare|48|48||||||||ops
			5|/opt/demo/app|/opt/demo/app|no_cycles|64|64||||||||ops
		END
}

# rows COLUMNS OPREPORT_ARGUMENT...
rows() {
	opreport --format=csv "${@:2}" >out.csv
	sqlite3 :memory: '.import --csv out.csv t' "SELECT $1 FROM t" | xargs
}

@test "the split is a column for each function and module, and blank with too few samples" {
	make_split
	assert_report -l <<-'END'
		Top-down: percent of each row's pipeline slots; - where it has under 400 samples
		samples  %        retiring backend_bound image name               symbol name
		1000     52.6593  75.0     10.0          app                      busy
		500      26.3296  10.0     80.0          disk.ko                  a_module
		399      21.0111  -        -             app                      rare
	END
	assert_equal "$(rows 'event, retiring, backend_bound' -l)" \
		"cycles|75.00|10.00 cycles|10.00|80.00 cycles||"
	assert_equal "$(rows "'=' || rest" -l --metric 'rest = 100 - retiring')" "=25.000000 =90.000000 ="
	assert_contains "$(rows 'kind, module, backend_bound' --modules)" "module|disk|80.00"
	assert_contains "$(opreport --modules)" "retiring|backend_bound|" "10.0          80.0 disk"
	assert_equal "$(opreport -l --format=json | python3 -c 'import json, sys
print(*(row["retiring"] for row in json.load(sys.stdin)["rows"]))')" "75.0 10.0 None"
}

@test "the split's own events stay out of other views, unless they are named" {
	make_split
	assert_equal "$(opexport --format=folded | awk '{ sum += $NF } END { print sum }')" 1899
	assert_equal "$(rows samples -l event:stalls)" "1600 400"
	assert_contains "$(opreport --info)" "Event stalls" "Top-down   _slots = 4 * cycles"
}

@test "metrics allow for multiplexing and scale, and are blank for an event that never ran" {
	make_split "UPDATE event SET time_enabled = 10, time_running = 5, scale = 0.25 WHERE name = 'ops';
		UPDATE event SET time_enabled = 10 WHERE name = 'stalls'"
	assert_equal "$(rows 'retiring, backend_bound, x' -l --metric 'x=ops/cycles')" \
		"37.50||1.500000 5.00||0.200000 ||1.000000"
}

@test "formulas survive a merge, and runs that differ in them have no split" {
	make_split
	cp oprofile_data/current.db one.db
	cp one.db two.db
	sqlite3 two.db "UPDATE run SET started = started + 10e9"
	opimport --db same.db one.db two.db
	assert_equal "$(rows retiring -l same.db)" "75.00 10.00 50.00"
	sqlite3 two.db "UPDATE run SET topdown = replace(topdown, '4', '6')"
	run -0 opreport -l one.db two.db
	assert_contains "$output" "do not all have the same formulas"
	assert_lacks "$output" retiring
}

@test "a damaged formula costs only its columns, and a mistaken one is refused" {
	make_split "UPDATE run SET metrics = 'x = absent / cycles'"
	run -0 opreport -l
	assert_contains "$output" "a recorded metric is left blank" 75.0
	sqlite3 oprofile_data/current.db "UPDATE run SET metrics = 'x = (('"
	run -0 opreport -l
	assert_contains "$output" "cannot be read" busy
	sqlite3 oprofile_data/current.db "UPDATE run SET metrics = NULL"
	assert_refused "no event here is called absent" -l --metric x=absent
	assert_refused "--metric is a column of" --info --metric x=ops
	assert_refused "--metric is a column of" --xml --metric x=ops
}

# second_run SQL: copies the profile to one.db, and to two.db as a later run with this change
second_run() {
	cp oprofile_data/current.db one.db
	cp one.db two.db
	sqlite3 -bail two.db "UPDATE run SET started = started + 10e9" "$1"
}

@test "a metric adds up runs at different rates, and the split is as strict as its sampled runs" {
	make_split
	second_run "UPDATE event SET period = 2 * period"
	assert_equal "$(rows retiring -l one.db two.db)" "75.00 10.00 50.00"
	sqlite3 one.db "UPDATE event SET period = 0 WHERE is_auxiliary"
	assert_contains "$(opreport -l one.db)" "under 100 samples"
	assert_contains "$(opreport -l one.db two.db)" "under 400 samples"
}

@test "a filter that leaves only runs with the same formulas brings the split back" {
	make_split
	second_run "UPDATE run SET topdown = NULL; UPDATE app SET name = 'other', path = '/other';
		UPDATE event SET name = 'CPU_CLK_UNHALTED', requested = 'CPU_CLK_UNHALTED' WHERE name = 'cycles';
		UPDATE event SET name = 'x' || name, requested = 'x' || name WHERE is_auxiliary"
	run -0 opreport -l one.db two.db
	assert_contains "$output" "by file, program"
	assert_equal "$(grep -c '^Counted .* events' <<<"$output")" 1
	assert_equal "$(rows retiring -l one.db two.db image-exclude:/other)" "75.00 10.00"
	run -1 opreport -l one.db two.db --metric x=ops/cycles
	assert_contains "$output" "recorded in different runs"
	run -0 opreport -l one.db event:cycles
	assert_contains "$output" "leave out event:"
}

@test "a metric knows both of perf's names for an event, and a filter is said to be of every event" {
	make_profile <<-'END'
		10|/opt/demo/app|/opt/demo/app|busy|16|16||||||||cycles
		5|/opt/demo/app|/opt/demo/app|busy|16|16||||||||branch-instructions
	END
	assert_equal "$(rows 'DISTINCT b' -l --metric b=branches/cycles)" 0.500000
	assert_contains "$(opreport -l -i busy app)" ". For every event: Counted"
}

@test "the samples that operf counts leave out readings, and coverage mentions multiplexing" {
	run -0 bounded operf -e '{page-faults:100,minor-faults}:Su' "$BIN/counted_faults" 500
	if [[ $output != *"before Linux 6.12"* ]]; then
		assert_contains "$output" " $(sql "SELECT sum(count) FROM samples WHERE event = 'page-faults'") samples"
	fi
	make_split "UPDATE event SET counted = 1000, sampled = 1000, time_enabled = 10, time_running = 5"
	assert_contains "$(opreport --info)" "(multiplexed: counted 50% of the time)"
}

@test "perf's habits with counters are answered with ours" {
	local words command
	while IFS='|' read -r words command; do
		read -ra command <<<"$command"
		run -1 bounded "${command[@]}"
		assert_contains "$output" "$words"
	done <<-'END'
		--callgraph=lbr|operf --call-graph lbr true
		--repeat 3|ocount -r 3 true
		--memory=loads|operf --memory loads true
		--memory=ldlat=50|operf --memory ldlat=50 true
		--topdown=read|operf --topdown read true
		:S follows a group|operf -e cycles:S true
		:S follows a group|operf -e page-faults:Su true
	END
}
