#!/usr/bin/env bats
# The exports that keep samples in order, as speedscope itself reads them; see speedscope.js.

load helpers

# phases FILE: each run of one of hiccup's functions, as its name, from and to
phases() {
	awk -F '\t' 'match($4, /main;(serve|rehash|await_reply)/) {
		name = substr($4, RSTART + 5, RLENGTH - 5)
		if (name != names[n]) { names[++n] = name; from[n] = $2 }
		to[n] = $3
	}
	END { for (i = 1; i <= n; i++) printf "%s %d %d\n", names[i], from[i], to[i] }' "$1.read"
}

# assert_on_time SLACK PHASES: one shift of the clock puts the true end of each phase, from the file
# "truth", between that phase and the next. Time that a hypervisor steals leaves a gap there.
assert_on_time() {
	local spread
	spread=$(awk 'NR == FNR { truth[NR] = $1; next }
		(n = FNR - 1) {
			if (n == 1 || end - truth[n] > low) low = end - truth[n]
			if (n == 1 || $2 - truth[n] < high) high = $2 - truth[n]
		}
		{ end = $3 }
		END { print int(low - high) }' truth - <<<"$2")
	((spread <= $1)) || fail "a phase is off by $spread us" "$(<truth)" "$2"
}

# time_in FILE REGEX: the microseconds of the stacks that match
time_in() {
	awk -F '\t' -v stack="$2" '$4 ~ stack { sum += $3 - $2 } END { printf "%.0f\n", sum }' "$1.read"
}

@test "speedscope finds a workload's phases in the trace, the perf script text and its own format" {
	need_root
	build hiccup hiccup.c
	# Each preemption leaves a gap of up to a period, so that is short. A ring holds the whole run.
	# A sample and a preemption that share a tick of the resolution would have no order.
	operf --quiet -g --off-cpu --stack-size 8K --ring-pages 8192 --events cpu-clock:250000 \
		--resolution 1us ./hiccup >truth
	opexport -o run.trace.json
	opexport -o run.json
	opexport -o run.perf event:cpu-clock
	drive speedscope.js run.trace.json run.json run.perf
	local ends file name wanted
	mapfile -t ends <truth
	local serving=$((ends[0] + ends[2] - ends[1] + ends[4] - ends[3]))

	for file in run.trace.json run.json; do
		assert_equal "$(phases "$file" | cut -d ' ' -f1 | xargs)" "serve rehash serve await_reply serve"
		assert_near "$(time_in "$file" 'main;await_reply')" $((ends[3] - ends[2])) 5000
		# Stolen time has no samples, and the trace has gaps where a busy machine preempts the thread.
		assert_near "$(time_in "$file" 'main;serve')" "$serving" $((serving / 5))
	done
	assert_on_time 2000 "$(phases run.trace.json)"
	assert_between "$(time_in run.trace.json 'await_reply.*;.sleeping')" 95000 $((ends[3] - ends[2] + 200))

	# Its own format has weights, so nothing is estimated. Folded stacks round each to a microsecond.
	for name in serve rehash await_reply; do
		wanted=$(opexport | awk -v name="main;$name" '$0 ~ name { sum += $NF } END { print sum }')
		assert_between "$(time_in run.json "main;$name")" $((wanted - 20)) $((wanted + 20))
	done

	# From perf script text it makes each sample reach halfway to the next, even across a wait.
	local times="(SELECT time_ns / 1000 AS time FROM timed_samples WHERE event = 'cpu-clock')" gap
	assert_equal "$(phases run.perf | cut -d ' ' -f1 | grep -v await_reply | uniq | xargs)" "serve rehash serve"
	assert_equal "$(time_in run.perf .)" "$(sql "SELECT max(time) - min(time) FROM $times")"
	gap=$(sql "SELECT time - lag(time) OVER (ORDER BY time) FROM $times ORDER BY 1 DESC LIMIT 1 OFFSET 1")
	assert_on_time $((2000 + gap)) "$(phases run.perf | head -3)"
}

@test "speedscope tells threads apart in perf script text, whatever their names" {
	make_profile "UPDATE run SET resolution = 0;
		UPDATE task SET comm = CASE tid WHEN 11 THEN 'x' WHEN 12 THEN 'pool 7 a' ELSE 'pool 7' END" <<-'EOF'
		1|/app|/app|f|16|16||||0|0|10|11
		1|/app|/app|f|16|16||||1|0|10|11
		1|/app|/app|f|16|16||||0|0|10|12
		1|/app|/app|f|16|16||||2|0|10|12
		1|/app|/app|f|16|16||||0|0|10|13
		1|/app|/app|f|16|16||||3|0|10|13
	EOF
	opexport -o run.perf
	drive speedscope.js run.perf
	assert_equal "$(awk -F '\t' '{ print $1, ($3 - $2) / 1e6, $4 }' run.perf.read | tr -s ' ' | sort)" \
		"pool_7 a pid: 10 tid: 12 2 f
pool_7 pid: 10 tid: 13 3 f
x pid: 10 tid: 11 1 f"
}
