#!/usr/bin/env bats
# opreport --diff and opexport on optime's profiles.
# shellcheck disable=SC2154 # `run` sets $stderr.

# shellcheck source=tests/cli/made_up.bash
source "$BATS_TEST_DIRNAME/made_up.bash"
# shellcheck source=tests/lib/calls.bash
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

# timings FILE RUN...: each run is a list of NAME:CALLS:MICROSECONDS[:TAIL[:CPU_PERCENT]], in which
# one call in 50 takes TAIL microseconds.
timings() {
	local file=$1 run=0 words word name calls time tail cpu blank=$BATS_FILE_TMPDIR/blank.db
	[[ -f $blank ]] || operf --quiet --db "$blank" --events cpu-clock:100000000 true 2>/dev/null
	cp "$blank" "$file"
	{
		echo "PRAGMA synchronous = OFF; BEGIN; DELETE FROM sample; DELETE FROM sample_time;
			DELETE FROM total; DELETE FROM context; DELETE FROM loss; DELETE FROM note;
			DELETE FROM event; DELETE FROM task; DELETE FROM app;
			INSERT INTO app(id, kind, name, path) VALUES (1, 'program', 'app', '/opt/app');
			UPDATE run SET origin = 'optime'; CREATE TEMP TABLE first AS SELECT * FROM run;"
		for words in "${@:2}"; do
			((++run == 1)) || echo "UPDATE first SET id = $run, first_slice = $run, totals_until = $run,
				started = started + 1000000000;
				INSERT INTO run SELECT * FROM first;"
			echo "INSERT INTO task(id, run, pid, tid, comm, app) VALUES ($run, $run, 1, 1, 'app', 1);"
			for word in $words; do
				IFS=: read -r name calls time tail cpu <<<"$word"
				tail=$((${tail:-$time} * 1000)) time=$((time * 1000))
				echo "INSERT INTO probe(run, kind, name, image, image_path, address)
						VALUES ($run, 'function', '$name', 'app', '/opt/app', abs(random() % 99999));
					INSERT INTO timing(probe, task, calls, timed, wall, on_cpu, self, shortest, longest)
						VALUES (last_insert_rowid(), $run, $calls, $calls, $((calls * time)),
							$((calls * time * ${cpu:-100} / 100)), $((calls * time)), $time, $tail);
					INSERT INTO bucket(timing, least, count)
						SELECT max(id), $time - $time / 20, $((calls - calls / 50)) FROM timing
						UNION ALL SELECT max(id), $tail, $((calls / 50)) FROM timing;"
			done
		done
		echo "COMMIT;"
	} | sqlite3 -bail "$file"
}

OTHERS="b:1000:50 c:1000:40 d:1000:30"

# gate STATUS MARKS [OPTION]...: compares old.db with new.db
gate() {
	run --separate-stderr opreport --diff old.db new.db --fail-above 10 --format=json "${@:3}"
	assert_equal "$status: $(jq -r '[.rows[] | select(.significant) | "\(.function) \(.measure)"]
		| join(", ")' <<<"$output")" "$1: $2"
}

@test "a slower median fails the gate, and an unchanged profile passes, whatever clones it has" {
	timings old.db "a:1000:100 $OTHERS"
	timings new.db "a.isra.0:1000:100 $OTHERS"
	gate 0 ""
	timings new.db "a.isra.0:1000:120 $OTHERS"
	gate 2 "a median"
	assert_contains "$stderr" "grew by more than 10%: a (median +20.0%)"
	gate 2 "a median" -i a
	gate 0 "" -e a
	gate 0 "a median" --fail-above 30
	gate 0 "" --tolerance 30
	run -0 opreport --diff old.db new.db -i a --no-header
	assert_equal "$(xargs -L1 <<<"$output")" "1,000 1,000 +0.0% +0.0% 4.5% calls app a
100 us 120 us +20.0% +20.0% 2.4% * median app a
100 us 120 us +20.0% +20.0% 2.4% p99 app a"
	assert_equal "$(report_query "SELECT old, new, change_percent, significant FROM t
		WHERE function = 'a' AND measure = 'median'" --diff --calls old.db new.db)" "100000|120000|20.0000|true"
}

@test "a slower machine is left out of net, but only from the time on a CPU" {
	timings old.db "a:1000:100 $OTHERS nap:1000:90::0"
	timings new.db "a:1000:130 b:1000:65 c:1000:52 d:1000:39 nap:1000:90::0"
	gate 3 ""
	assert_contains "$stderr" "slower code or a slower machine"
	assert_equal "$(jq -c '[.rows[0].change_percent, (.rows[] | select(.measure == "median")
		| .net_percent | fabs) | round]' <<<"$output")" "[30,0,0,0,0,0]"
	gate 0 "" --drift 40
	gate 2 "a median, a p99" --drift 0 -i a
	# A faster machine hides no slower function.
	timings new.db "a:1000:100 b:1000:40 c:1000:32 d:1000:24 nap:1000:90::0"
	gate 2 "a median"
}

@test "one run of one function proves little, however many calls it has, and repeats prove more" {
	timings old.db a:1000000:100
	timings new.db a:1000000:120
	gate 3 ""
	timings new.db a:1000000:100
	gate 3 ""
	assert_contains "$stderr" "a faster machine could hide"
	gate 0 "" --drift 0
	timings new.db a:1000000:200
	gate 2 "a median"
	timings old.db a:1:{99,100,101,100,100}
	timings new.db a:1:{119,120,121,120}
	gate 2 "a median"
	timings new.db a:1:{101,100,99,100}
	gate 0 ""
	timings new.db a:1:{90,160,100,140}
	gate 3 ""
	# Student's t with 4 degrees of freedom passes 5.6 with a chance of 0.5%: these are 5.2 and 6.4.
	timings old.db a:1:{950,1000,1050}
	timings new.db a:1:{1175,1237,1299}
	gate 3 ""
	timings new.db a:1:{1235,1300,1365}
	gate 2 "a median"
}

@test "a longer tail needs repeats or a quiet machine" {
	timings old.db "a:5000:100:200 $OTHERS"
	timings new.db "a:5000:100:900 $OTHERS"
	gate 3 ""
	assert_contains "$stderr" "a (p99 +3" "longer tail"
	gate 2 "a p99" --drift 0
	timings old.db a:5000:100:{200,210,190}
	timings new.db a:5000:100:{900,950,880}
	gate 2 "a p99"
	# Runs that all came later may all have met a busier machine.
	sqlite3 new.db "UPDATE run SET started = started + 60000000000"
	gate 3 ""
}

@test "a slower kernel function needs repeats or a limit on drift" {
	timings old.db "a:1000:100 $OTHERS"
	timings new.db "a:1000:400 $OTHERS"
	sqlite3 old.db "UPDATE probe SET in_kernel = 1"
	sqlite3 new.db "UPDATE probe SET in_kernel = 1"
	gate 3 ""
	gate 2 "a median" --drift 50
}

@test "more calls fail the gate, unless the counts are inexact or the work differs" {
	timings old.db "a:1000:100 $OTHERS"
	timings new.db "a:2000:100 $OTHERS"
	gate 2 "a calls"
	sqlite3 new.db "UPDATE probe SET missed = 1 WHERE name = 'a'"
	gate 3 ""
	assert_contains "$stderr" "a: the counts are lower bounds" "missed 1 hit"
	assert_contains "$(opreport --diff old.db new.db)" ">=2,000"
	timings new.db "a:2000:100 ${OTHERS//1000/2000}"
	gate 0 "" --normalize
	timings old.db "a:1000:100 $OTHERS rare:2:10"
	timings new.db "a:1000:100 $OTHERS rare:3:10"
	gate 3 ""
	timings new.db "a:1000:100 $OTHERS rare:2:90"
	gate 3 ""
	assert_contains "$stderr" "rare (median +800.0%)"
}

@test "a failed command, an unfinished run or a function on one side leaves the gate undecided" {
	timings old.db "a:1000:100 $OTHERS"
	timings new.db "a:1000:100 $OTHERS"
	sqlite3 new.db "UPDATE run SET exit_status = 139"
	gate 3 ""
	assert_contains "$stderr" "only the new command failed"
	sqlite3 new.db "UPDATE run SET exit_status = 0, finished = 0"
	gate 3 ""
	assert_contains "$stderr" "the new recording is unfinished"
	timings new.db "$OTHERS"
	gate 3 ""
	assert_contains "$stderr" "a: probed or timed on one side only"
	gate 0 "" -e a
	assert_refused "no calls match" --diff old.db new.db -i absent
	assert_refused "by function" --diff --callers old.db new.db
	assert_refused "--diff --calls compares" --diff --tree old.db new.db
	assert_refused "has no call timings" --diff old.db "$BATS_FILE_TMPDIR/blank.db"
}

# time_calls OPTIME_ARGUMENT...
time_calls() {
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	[[ -x $BIN/timed ]] || build "$BIN/timed" timed.c -g
	bounded optime --quiet "$@" 2>/dev/null
}

# folded_self [OPEXPORT_ARGUMENT]...: "function|nanoseconds" for each leaf
folded_self() {
	opexport "$@" 2>/dev/null | awk '{ sub(/.*;/, "", $1); sum[$1] += $2 }
		END { for (name in sum) printf "%s|%.0f\n", name, sum[name] }' | LC_ALL=C sort | paste -sd ' '
}

reported_self() {
	report_query "SELECT function, self_ns FROM t WHERE self_ns + 0 ORDER BY function || '|'" --calls "$@"
}

# assert_totals_agree [SPECIFICATION]...
assert_totals_agree() {
	local self calls
	self=$(report_query "SELECT sum(self_ns + 0) FROM t" --calls)
	calls=$(report_query "SELECT sum(calls) FROM t" --calls)
	((self > 0))
	assert_equal "$(folded_self "$@")" "$(reported_self)"
	assert_equal "$(folded_self --inline "$@")" "$(reported_self)"
	assert_equal "$(opexport --format=speedscope "$@" | jq -r '.profiles[]
		| "\(.unit) \(.endValue) \(.weights | add)"')" "nanoseconds $self $self"
	assert_equal "$(opexport --format=callgrind | awk '/^totals:/ { print $NF }')" "$self"
	opexport -o calls.pprof "$@"
	assert_equal "$(pprof_totals calls.pprof)" "$calls $self"
}

# The sums of the two values of a pprof file's samples.
pprof_totals() {
	python3 - "$1" <<-'EOF'
		import gzip, io, sys
		def number(s, shift=0):
		    byte = s.read(1)[0]
		    return (byte & 127) << shift | (number(s, shift + 7) if byte > 127 else 0)
		def fields(data, wanted):
		    s = io.BytesIO(data)
		    while s.tell() < len(data):
		        tag, value = number(s), number(s)
		        value = s.read(value) if tag & 7 == 2 else value
		        if tag >> 3 == wanted: yield value
		values = [io.BytesIO(v) for s in fields(gzip.open(sys.argv[1]).read(), 2) for v in fields(s, 2)]
		print(sum(map(number, values)), sum(map(number, values)))
	EOF
}

@test "exports put each function's self time under its caller" {
	time_calls -f spin_and_sleep,sleep_around,jump_to_sleep "$BIN/timed" mixed 3 tail 2
	assert_totals_agree
	assert_contains "$(opexport)" "timed;sleep_around;spin_and_sleep " "timed;jump_to_sleep;spin_and_sleep "
	assert_equal "$(folded_self -i sleep_around)" "$(reported_self -i sleep_around)"
	assert_contains "$(opexport --format=svg)" "<title>spin_and_sleep in timed (" "self time of probed calls"
	run -1 opexport --from 1ms
	assert_contains "$output" "only the trace format"
	run -1 opexport --format=perf-script
	assert_contains "$output" "only call timings"
	run -1 opexport -i absent
	assert_contains "$output" "no calls match"
}

@test "exports have backtraces and system calls, also beside samples" {
	time_calls --syscalls "$BIN/timed" mixed 2
	assert_totals_agree
	time_calls --stacks --syscalls -f spin_and_sleep "$BIN/timed" mixed 2
	assert_totals_agree
	opexport | grep -E '^timed;.*main;.*sleep_around;spin_and_sleep;.*;clock_nanosleep [0-9]+$'
	assert_contains "$(opexport --format=svg)" "clock_nanosleep in [syscall]"
	assert_lacks "$(opexport --format=svg --hide-kernel)" "[syscall]"
	bounded operf --quiet --append --events cpu-clock:100000 "$BIN/timed" mixed 2
	assert_totals_agree event:self-time
	assert_equal "$(opexport --format=speedscope | jq -r '.profiles[].name')" cpu-clock
}

@test "real counts are compared, also where nothing is timed" {
	time_calls --db old.db --count-only -f leaf "$BIN/timed" leaf 1000
	time_calls --db new.db --count-only -f leaf "$BIN/timed" leaf 2000
	gate 2 "leaf calls"
	assert_equal "$(jq -c '[.rows[] | .old, .new]' <<<"$output")" \
		"[$(DB=old.db calls calls leaf),$(DB=new.db calls calls leaf)]"
	run -1 opexport old.db
	assert_contains "$output" "no call was timed"
}
