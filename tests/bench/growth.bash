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
		keep_wall whole perf perf report -i perf.data --stdio
		keep_wall time oplite opreport -l profile.db --from "$((seconds / 4))s" --to "$((3 * seconds / 4))s"
		keep_wall time perf perf report -i perf.data --stdio --time 25%-75%
		keep_wall thread oplite opreport -l profile.db "tid:$thread"
		keep_wall thread perf perf report -i perf.data --stdio --tid "$thread"
	done
	keep size oplite "$(megabytes profile.db)"
	keep size perf "$(megabytes perf.data)"
	show whole "$1, $(sqlite3 profile.db "SELECT sum(count) FROM samples") samples: report, wall" s 0.015
	show time "$1, the same for half of the time" s 0.25
	show thread "$1, the same for one thread" s 0.25
	show size "$1, the same: file" MB 0.35
}

# replay HZ SAMPLES OPREPORT_VIEW, of perf.data on 256 CPUs
replay() {
	rm -f profile.db
	MEASURE_MEMORY=1 ./measure record.time bench-replay perf.data profile.db 256 "$1" "$2" >replay.time
	local stored
	stored=$(opreport --by=mode --format=csv profile.db 2>/dev/null | awk -F , 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "samples") at = i }
		NR > 1 { sum += $at } END { printf "%d", sum }')
	((stored == $2 / 256 * 256)) || { echo "bench: only $stored of $2 samples were stored" >&2 && return 1; }
	timed report opreport "$3" profile.db
	awk -v needed=$((256 * $1)) -v view="$3" -v memory="$(field record 3)" \
		-v size="$(stat -c %s profile.db)" -v report="$(field report 1)" '{
			printf "  %9d samples in %5.1f s: %7.0f a second (at least %d), %4.2f us of CPU each", $1, $2,
				$1 / $2, needed, ($3 + $4 + $5) / $1 * 1e6
			printf " (%.2f to drain, %.2f to count, %.2f to write),", $3 / $1 * 1e6, $4 / $1 * 1e6, $5 / $1 * 1e6
			printf " %3.0f MB of memory, %3.0f MB file, opreport %s in %.3f s\n", memory * 1024 / 1e6,
				size / 1e6, view, report
		}' replay.time
}

bench_growth() {
	make -s -C "$build" bench-replay >/dev/null
	use_workload compile
	echo
	echo "The compile's samples on 256 simulated CPUs, with a new program each second, flat at 1 kHz:"
	record perf 4000
	replay 1000 5000000 -l
	replay 1000 50000000 -l
	echo "With stacks at 999 Hz:"
	record perf 4000 --call-graph dwarf,32768 --mmap-pages 2048
	replay 999 500000 --tree
	replay 999 5000000 --tree
}
