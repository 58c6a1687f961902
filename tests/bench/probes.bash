# Sourced by run: optime's cost beside that of perf, strace and ftrace.
# shellcheck shell=bash disable=SC2154 # These are run's variables.

CALLS=200000

# The same two probes, in a mount namespace of our own, as perf needs tracefs in its usual place.
perf_probed() {
	# shellcheck disable=SC2016 # They are the inner shell's.
	unshare --mount sh -c '
		[ -e /sys/kernel/tracing/events ] || mount -t tracefs nodev /sys/kernel/tracing
		group=bench$$
		perf probe -q -x timed --add "$group:entry=count_down" --add "$group:exit=count_down%return" &&
			./measure record.time perf record -q -m 4096 -o perf.data -e "$group:*" -- "$@"
		status=$?
		perf probe -q --del "$group:*"
		exit $status' sh ./measure workload.time "${workload[@]}" >/dev/null
}

# keep_added FIGURE TOOL FIELD FILE SCALE: what it has over the plain run
keep_added() {
	keep "$1" "$2" "($(field "$4" "$3") - $(field plain "$3")) * $5"
}

bench_calls() {
	cc -O2 -g -pthread -o timed "$bench/../workloads/timed.c"
	workload=(./timed repeated "$CALLS")
	for ((round = 0; round < rounds; round++)); do
		timed plain "${workload[@]}"
		timed record optime -q --db profile.db -f count_down@./timed --exits=return-address \
			./measure workload.time "${workload[@]}"
		[[ $(sqlite3 profile.db "SELECT sum(timed) FROM calls") == "$CALLS" ]]
		keep_added call oplite 1 workload "1e6 / $CALLS"
		keep_added all oplite 2 record "1e6 / $CALLS"
		perf_probed
		keep_added call peer 1 workload "1e6 / $CALLS"
		keep_added all peer 2 record "1e6 / $CALLS"
	done
	show call "Time added to a probed call, beside perf with the same two probes" µs 1.1
	show all "The same: CPU time, with the recorder's" µs 1.1
}

bench_syscalls() {
	workload=(find /usr/share /usr/include -xdev -size +1G)
	for ((round = 0; round < rounds; round++)); do
		timed plain "${workload[@]}"
		timed record optime -q --db profile.db --syscalls "${workload[@]}"
		[[ $(sqlite3 profile.db "SELECT count(*) FROM losses") == 0 ]]
		keep_added syscalls oplite 1 record 1
		timed record strace -fc -o /dev/null "${workload[@]}"
		keep_added syscalls peer 1 record 1
	done
	show syscalls "Time that \`--syscalls\` adds to \`find\`, beside \`strace -fc\`" s 0.2
}

bench_probes() {
	if ((EUID != 0)) || ! command -v strace >/dev/null; then
		leave_out optime "root and strace"
		return
	fi
	bench_calls
	bench_syscalls
}

# Kernel probes need a guest. Its clock counts a nanosecond for each instruction, so the times are
# those of no real CPU, where a trap costs more than its instructions.
bench_callees() {
	local status=0 writes=2000
	mkdir -p guest
	"$bench/../guest/run" x86_64-6.12 --smp 1 --icount 0 --timeout 600 --build "$build" --work guest - \
		>&2 <<-EOF || status=$?
		cd /work
		echo 'dd if=/dev/zero of=/dev/null bs=1 count=$writes 2>&1 | sed -n "s/.*copied, \([^ ]*\) s.*/\1/p"' >copy
		sh copy >plain.time
		optime -q --db /tmp/callees.db -f vfs_write@kernel --callees sh copy | head -n 1 >optime.time
		sqlite3 /tmp/callees.db "SELECT sum(timed) FROM calls WHERE function = 'vfs_write'" >timed
		cd /sys/kernel/tracing
		[ -e events ] || { mount -t tracefs nodev . && cd "\$PWD"; }
		echo vfs_write >set_graph_function
		echo 2 >max_graph_depth
		echo function_graph >current_tracer
		sh /work/copy >/work/ftrace.time
		echo nop >current_tracer
	EOF
	((status != 77)) || { leave_out --callees "a QEMU guest" && return; }
	((status == 0 && $(<guest/timed) >= writes))
	keep callees oplite "($(<guest/optime.time) - $(<guest/plain.time)) * 1e9 / $writes"
	keep callees peer "($(<guest/ftrace.time) - $(<guest/plain.time)) * 1e9 / $writes"
	show callees "\`--callees\`: instructions added to a \`write\`, beside function_graph, under emulation" ""
}
