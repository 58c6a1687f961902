#!/usr/bin/env bats
# Samples' times: exact windows, steps, phases and the exports that keep their order.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

export PYTHONDONTWRITEBYTECODE=1
# shellcheck disable=SC2034 # record reads it
TIMER=(--events cpu-clock:1000000:0:0:1 --ring-pages 1024)

setup_file() {
	build "$BIN/hiccup" hiccup.c
}

# samples OPREPORT_ARGUMENT...: how many it selects
samples() {
	opreport --format=json -l "$@" | jq '[.rows[].samples] | add'
}

# sample_times OPEXPORT_ARGUMENT...: in microseconds, as the reports read them
sample_times() {
	opexport --format=perf-script "$@" | sed -nE 's/^\S.* \[[0-9]+\] ([0-9]+)\.([0-9]+): .*/\1\2/p' |
		awk '{ print $1 + 0 }'
}

# stored_times DATABASE: the same, as SQL reads them
stored_times() {
	DB=$1 sql "SELECT time_ns / 1000 FROM timed_samples ORDER BY 1"
}

# copy_recording DATABASE: one plain recording of hiccup serves many tests
copy_recording() {
	[[ -e $BIN/hiccup.db ]] || record --db "$BIN/hiccup.db" "$BIN/hiccup" >/dev/null
	install -D -m 600 "$BIN/hiccup.db" "$1"
}

# bats test_tags=quick
@test "a 40 ms phase stands out with no flags, and phases end within 2 ms of the truth" {
	need_root
	need_tools jq
	operf --quiet -g --stack-size 8K --off-cpu --ring-pages 2048 --events cpu-clock:1000000 "$BIN/hiccup" >truth
	# On a busy machine, a long wait for a CPU is rightly a phase of its own in the same function.
	opreport --timeline --format=json | jq -r '.rows[] |
		(.path // "" | capture("main;(?<f>serve|rehash|await_reply)").f) as $step |
		[.from_ns, .to_ns, $step, .activity] | @tsv' >phases
	assert_equal "$(cut -f3 phases | uniq | xargs)" "serve rehash serve await_reply serve"
	assert_equal "$(grep await_reply phases | cut -f4 | uniq)" waiting
	# The workload's clock has another zero. Time that a hypervisor steals leaves a gap between two
	# phases, and the truth may lie anywhere in it.
	local spread
	spread=$(awk 'NR == FNR { truth[NR] = $1; next }
		last && $3 != last {
			n++
			if (n == 1 || end - truth[n] > low) low = end - truth[n]
			if (n == 1 || $1 / 1000 - truth[n] < high) high = $1 / 1000 - truth[n]
		}
		{ last = $3; end = $2 / 1000 }
		END { print int(low - high) }' truth phases)
	((spread <= 2000)) || fail "a phase is off by $spread us" "$(<truth)" "$(opreport --timeline)"
	assert_contains "$(opreport --timeline)" "main > rehash"
	assert_equal "$(opreport --timeline --format=csv 2>/dev/null | head -1)" \
		run,pid,tid,comm,from_ns,to_ns,activity,state,samples,running_ns,waiting_ns,function,path,path_percent,idle_cpu
}

@test "a phase of waiting has its state label, which pprof and the trace have too" {
	need_root
	need_tools jq go
	operf --quiet --off-cpu --stack-size 8K --ring-pages 2048 "$BIN/hiccup" >/dev/null 2>&1
	sqlite3 oprofile_data/current.db "INSERT INTO label(key, value) VALUES ('state', 'dozing');
		UPDATE context SET labels = last_insert_rowid() WHERE event IN (SELECT id FROM event WHERE is_wait)"
	assert_contains "$(opreport --timeline | grep await_reply)" " dozing "
	assert_contains "$(opexport --format=trace)" '"name":"[dozing]","args":{"state":"dozing"}'
	opexport -o out.pprof
	assert_contains "$(go tool pprof -top -cum -tagfocus=state=dozing out.pprof 2>&1)" await_reply
	# Without the clock, which now and then samples the way into the sleep.
	opexport -o waits.pprof event:off-cpu
	run -0 go tool pprof -top -cum -tagignore=state=dozing waits.pprof
	assert_lacks "$output" clock_nanosleep
}

@test "a stall stands out from a loop of short steps" {
	need_tools jq
	record -g --stack-size 8K "$BIN/hiccup" loop >/dev/null
	opreport --timeline --format=json >timeline.json
	assert_between "$(jq '.rows | length' timeline.json)" 3 16
	assert_contains "$(jq -r '.rows[].function' timeline.json)" stall
	assert_between "$(opreport --timeline --step 1ms --format=csv 2>/dev/null | wc -l)" 100 10000
}

@test "a stall stands out also when longer gaps come all the time" {
	need_tools jq
	record -g --stack-size 8K "$BIN/hiccup" loop sleep >/dev/null
	assert_contains "$(opreport --timeline --format=json | jq -r '.rows[].function')" stall
}

@test "the timeline stays short with many threads" {
	need_tools jq
	# shellcheck disable=SC2016 # the recorded shell expands it
	record sh -c 'for i in $(seq 12); do awk "BEGIN { for (i = 0; i < 400000; i++) s += i }"; done'
	run -0 opreport --timeline
	assert_equal "$(grep -c '^thread ' <<<"$output")" 8
	assert_contains "$output" "more threads ran"
	assert_between "$(opreport --timeline --format=json | jq '[.rows[].tid] | unique | length')" 12 14
}

@test "a window is exact in one file, in an appended run, in a merge and on the clock" {
	need_tools jq
	record --db a.db "$BIN/hiccup" >/dev/null
	local window="time_ns >= 123400000 AND time_ns < 456700000" wanted from
	wanted=$(DB=a.db sql "SELECT count(*) FROM timed_samples WHERE $window")
	assert_equal "$(samples a.db --from 123.4ms --to 0.4567)" "$wanted"
	assert_contains "$(opreport a.db --from 123.4ms)" "--from 0.1234s"
	record --db b.db "$BIN/hiccup" >/dev/null
	opimport --quiet a.db b.db --db merged.db
	assert_equal "$(samples a.db b.db --from 123.4ms --to 0.4567)" "$wanted"
	assert_equal "$(samples merged.db --from 123.4ms --to 0.4567)" "$wanted"
	assert_equal "$(stored_times merged.db)" "$( (stored_times a.db && stored_times b.db) | sort -n)"

	wanted=$(DB=b.db sql "SELECT count(*) FROM timed_samples WHERE $window")
	from=$(($(DB=b.db sql "SELECT started FROM run") + 123400000))
	local to=$((from + 333300000))
	assert_equal "$(samples merged.db --from "@${from:0:-9}.${from: -9}" \
		--to "$(date -u -d "@${to:0:-9}" +%FT%T).${to: -9}Z")" "$wanted"

	record --append --db a.db "$BIN/hiccup" >/dev/null
	from=$(DB=a.db sql "SELECT first_slice FROM run WHERE id = 2")
	assert_equal "$(samples a.db --from "$from.1234" --to "$from.4567")" \
		"$(DB=a.db sql "SELECT count(*) FROM timed_samples WHERE run = 2 AND $window")"
}

@test "a run that crosses a second of the clock is divided there" {
	need_tools jq
	copy_recording oprofile_data/current.db
	local at
	at=$(sql "SELECT time_ns FROM timed_samples ORDER BY 1 LIMIT 1 OFFSET 15")
	sqlite3 oprofile_data/current.db "UPDATE run SET started = 1700000001000000000 - $at"
	assert_equal "$(samples --to @1700000001)" "$(sql "SELECT count(*) FROM timed_samples WHERE time_ns < $at")"
	assert_equal "$(opreport --from @1700000001 --by=time --format=json | jq -r '.rows[] | "\(.second)|\(.samples)"')" \
		"$(sql "SELECT (time_ns - $at) / 1000000000 + ($at + 999999999) / 1000000000, count(*)
			FROM timed_samples WHERE time_ns >= $at GROUP BY 1")"
}

@test "every resolution is kept, and a second stores nothing" {
	local resolution unit=1000
	for resolution in 1us 10us 100us 1ms 10ms 100ms; do
		record --db r.db --resolution "$resolution" "$BIN/hiccup" >/dev/null
		assert_equal "$(sample_times r.db)" "$(stored_times r.db)"
		assert_equal "$(DB=r.db sql "SELECT count(*), total(time_ns % $unit),
			total(time_ns % (10 * $unit)) > 0, max(time_ns) >= 5e8 FROM timed_samples")" \
			"$(DB=r.db sql "SELECT sum(count) FROM samples")|0.0|1|1"
		unit=$((unit * 10))
	done
	record --db r.db --resolution 1s "$BIN/hiccup" >/dev/null
	assert_equal "$(DB=r.db sql "SELECT count(*) FROM sample_time")" 0
	run -0 opreport r.db --by=time --step 10ms --from 0.1
	assert_contains "$output" "kept by the second, so --from and --to take in whole seconds and --step is taken as 1s"
}

@test "rotated files have times only if --resolution asks for them" {
	record --session-dir plain --rotate 1s "$BIN/hiccup" >/dev/null
	assert_contains "$(opreport --timeline --db plain 2>&1)" "kept by the second"
	record --session-dir fine --rotate 1s --resolution 1ms sh -c "$BIN/hiccup; $BIN/hiccup; $BIN/hiccup" >/dev/null
	local file count=0 files=0
	while read -r file; do
		count=$((count + $(stored_times "$file" | wc -l)))
		files=$((files + 1))
	done < <(find fine -name '*.db' -type f)
	assert_between "$files" 2 100
	assert_equal "$(sample_times --db fine | wc -l)" "$count"
	# Each of the three processes has one stall, which begins over half a second after the last has ended.
	assert_equal "$(opexport --format=perf-script --db fine -i rehash | awk '/^hiccup/ {
		if ($2 != thread) print (!thread || $4 + 0 > last + 0.5)
		thread = $2; last = $4 + 0 }' | xargs)" "1 1 1"
}

@test "--diff takes the same seconds of both profiles if one has no times" {
	need_tools jq
	copy_recording timed.db
	record --db coarse.db --resolution 1s "$BIN/hiccup" >/dev/null
	assert_equal "$(opreport --diff coarse.db timed.db --from 0.1 --to 0.2 --format=json |
		jq '[.rows[] | select(.kind == "row") | .new_samples] | add')" "$(samples timed.db --to 1)"
}

@test "format 1 answers by the second and says so, also beside a run that has times" {
	need_tools jq
	cp "$TESTS/frozen/format-1.db" old.db
	chmod u+w old.db
	assert_equal "$(samples old.db --from 1.5 --to 2.5)" "$(samples old.db --from 1 --to 3)"
	assert_contains "$(opreport old.db --from 1.5 2>&1)" "samples are kept by the second"
	assert_lacks "$(opreport old.db --from 1 --by=time 2>&1)" "kept by the second"
	assert_contains "$(opexport old.db --format=trace 2>&1 >/dev/null)" "samples are kept by the second"
	local before first
	before=$(samples old.db --from 1 --to 3)
	record --append --db old.db "$BIN/hiccup" >/dev/null
	assert_equal "$(samples old.db --from 1.5 --to 2.5)" "$before"
	first=$(DB=old.db sql "SELECT max(first_slice) FROM run")
	assert_equal "$(samples old.db --from "$first.25")" \
		"$(DB=old.db sql "SELECT count(*) FROM timed_samples WHERE time_ns >= 25e7")"
	assert_contains "$(opreport old.db --from "$first.25" 2>&1)" "kept by the second in 6 of 7 runs"
}

@test "damaged times give a clear error, and reports that do not need them still work" {
	copy_recording good.db
	local damage
	for damage in "DELETE FROM sample_time" "UPDATE sample_time SET times = substr(times, 3)" \
		"UPDATE sample_time SET times = zeroblob(length(times))" "UPDATE sample_time SET slice = slice + 9" \
		"UPDATE sample_time SET times = CAST(times || 'AA' AS BLOB)"; do
		cp good.db bad.db
		sqlite3 bad.db "$damage"
		run -1 opreport --timeline bad.db
		assert_contains "$output" "times do not match its samples"
		opreport -l bad.db >/dev/null
	done
}

@test "speedscope has the samples in order" {
	need_tools jq
	copy_recording oprofile_data/current.db
	assert_equal "$(opexport --format=speedscope | jq -r '.shared.frames as $f | .profiles[0].samples[] |
		$f[.[-1]].name' | grep -xE 'serve|rehash' | uniq | xargs)" "serve rehash serve"
}

@test "traced calls are in the trace, and a window chooses them exactly" {
	need_root
	need_tools jq
	bounded optime --trace --args -f serve,rehash "$BIN/hiccup" >/dev/null 2>&1
	opexport -o out.trace.json
	assert_equal "$(jq -r '.traceEvents[] | select(.ph == "X") | "\(.name) \(.ts * 1000 | round) \(.dur * 1000 | round)"' out.trace.json)" \
		"$(sql "SELECT function || ' ' || start_ns || ' ' || t.wall_ns FROM traced_calls AS t JOIN calls USING (timing) ORDER BY start_ns")"
	assert_lacks "$(<out.trace.json)" arguments
	assert_contains "$(opexport --format=trace --with-arguments)" "arg1=0xc8"
	local start
	start=$(sql "SELECT start_ns FROM traced_calls JOIN calls USING (timing) WHERE function = 'rehash'")
	assert_equal "$(opreport --trace --format=csv -n --from "${start}ns" --to "$((start + 1))ns" | cut -d, -f1)" rehash
	assert_equal "$(opexport --format=trace --from "$((start + 1))ns" | jq -r '.traceEvents[] | select(.ph == "X").name' | xargs)" "serve serve"
}

@test "opimport keeps perf's times to the resolution that is asked for" {
	need_tools perf
	bounded perf record -q -N -B -e cpu-clock:u -c 1000000 -o perf.data "$BIN/hiccup" >/dev/null
	opimport --quiet --resolution 1us perf.data --db fine.db
	paste <(perf script -i perf.data -F time --ns | tr -d ' :') <(stored_times fine.db) |
		awk 'NR == 1 { zero = $1 * 1e6 - $2 } NF != 2 || ($1 * 1e6 - $2 - zero) ^ 2 > 4 { bad = 1 } END { exit bad || NR < 20 }'
	opimport --quiet --resolution 1s perf.data --db coarse.db
	assert_equal "$(stored_times coarse.db)" ""
	run -1 opimport --resolution 1ms fine.db coarse.db --db both.db
	assert_contains "$output" "leave out --resolution"
}

@test "--step and --timeline refuse what they cannot use" {
	run -1 opreport -l --step 10ms
	assert_contains "$output" "--step needs --by=time or --timeline"
	run -1 opreport --timeline -t 1
	assert_contains "$output" "--timeline cannot be used with -t"
	operf --quiet --events page-faults:1:0:0:1 true
	run -1 opreport --timeline
	assert_contains "$output" "needs the samples of a clock"
}
