# Sourced by run: large profiles, and one recorder for many CPUs.
# shellcheck shell=bash disable=SC2154 # These are run's variables.

# Both tools record one run, in which the workload is repeated on every CPU.
bench_million() {
	use_workload "$1" all
	local copies seconds=$((260 / $(nproc) + 1)) thread
	[[ $1 == build ]] && copies=1 || copies=$(nproc)
	rm -f profile.db perf.data
	# shellcheck disable=SC2016 # They are the inner shell's.
	timed record operf --db profile.db -e cpu-clock:250000 \
		perf record -o perf.data -e cpu-clock -c 250000 -- bash -c '
			for ((i = 0; i < $1; i++)); do
				timeout "$2" bash -c "while \"\$@\"; do :; done" bash "${@:3}" &
			done
			wait' bash "$copies" "$seconds" "${workload[@]}"
	thread=$(sqlite3 profile.db "SELECT tid FROM samples WHERE app != 'perf'
		GROUP BY tid ORDER BY sum(count) DESC LIMIT 1")
	for ((round = 0; round < rounds; round++)); do
		keep_wall whole oplite opreport -l profile.db
		keep_wall whole peer perf report -i perf.data --stdio
		keep_wall time oplite opreport -l profile.db --from "$((seconds / 4))s" --to "$((3 * seconds / 4))s"
		keep_wall time peer perf report -i perf.data --stdio --time 25%-75%
		keep_wall thread oplite opreport -l profile.db "tid:$thread"
		keep_wall thread peer perf report -i perf.data --stdio --tid "$thread"
	done
	keep size oplite "$(megabytes profile.db)"
	keep size peer "$(megabytes perf.data)"
	show_ratio whole "A million flat samples: \`opreport -l\`, wall" "$1" 0.015
	show_ratio time "The same, selecting half of the time" "$1" 0.25
	show_ratio thread "The same, selecting one thread" "$1" 0.25
	show_ratio size "The same: file size, with each sample's time" "$1" 0.35
}

# replay HZ SAMPLES OPREPORT_VIEW LABEL, of perf.data on 256 CPUs
replay() {
	rm -f profile.db
	MEASURE_MEMORY=1 ./measure record.time bench-replay perf.data profile.db 256 "$1" "$2" >replay.time
	local stored
	stored=$(opreport --by=mode --format=csv profile.db 2>/dev/null | awk -F , 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "samples") at = i }
		NR > 1 { sum += $at } END { printf "%d", sum }')
	((stored == $2 / 256 * 256)) || { echo "bench: only $stored of $2 samples were stored" >&2 && return 1; }
	timed report opreport "$3" profile.db
	# shellcheck disable=SC2046 # The samples, the wall time, and the CPU time of three threads.
	add_line replay "$4" $((256 * $1)) "$(field record 3)" "$(stat -c %s profile.db)" "$(field report 1)" \
		$(<replay.time)
}

bench_growth() {
	make -s -C "$build" bench-replay >/dev/null
	use_workload compile
	record peer 4000
	replay 1000 5000000 -l Flat
	replay 1000 50000000 -l Flat
	record peer 4000 --call-graph dwarf,32768 --mmap-pages 2048
	replay 999 500000 --tree Stacks
	replay 999 5000000 --tree Stacks
}
