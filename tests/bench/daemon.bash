# Sourced by run: what the daemon costs once warm, on two busy processes at 99 Hz with stacks. One
# rotation is measured too, and spread over the systemd unit's ten minutes.
# shellcheck shell=bash disable=SC2154 # These are run's variables.

# daemon_cpu TOOL: in nanoseconds. None of its threads ends before it does.
daemon_cpu() {
	cat /proc/"$(<"$1/operf.pid")"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

daemon_samples() {
	operf --status -d oplite | sed -n 's/^samples: *//p' | tr -d ,
}

# The baseline's daemon records the same processes at the same time.
bench_daemon() (
	local seconds=20 period=600 busy=() tool count
	local -A operf=([oplite]=operf) before steady
	[[ -z $baseline ]] || operf[peer]=$baseline/operf
	trap 'for tool in "${!operf[@]}"; do "${operf[$tool]}" -q --stop -d "$tool" || true; done; kill "${busy[@]}"' EXIT
	for _ in 1 2; do
		sqlite3 :memory: "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
			SELECT max(length(printf('%d %s', i, hex(randomblob(8))))) FROM n" &
		busy+=($!)
	done
	for tool in "${!operf[@]}"; do
		"${operf[$tool]}" -q --daemon -d "$tool" --pid "${busy[0]},${busy[1]}" -F 99 -g --rotate ${period}s --keep 1G
	done
	sleep 10
	count=$(daemon_samples)
	for tool in "${!operf[@]}"; do before[$tool]=$(daemon_cpu "$tool"); done
	sleep $seconds
	for tool in "${!operf[@]}"; do steady[$tool]=$(daemon_cpu "$tool"); done
	# The count can be a second old.
	(($(daemon_samples) - count >= 180 * (seconds - 1))) ||
		{ leave_out "the daemon" "two idle CPUs, for all its samples to be taken" && return; }
	for tool in "${!operf[@]}"; do "${operf[$tool]}" -q --save measured -d "$tool"; done
	# The next file's symbols are read in the seconds after.
	sleep 3
	for tool in "${!operf[@]}"; do
		keep daemon "$tool" "((${steady[$tool]} - ${before[$tool]}) / $seconds + \
			($(daemon_cpu "$tool") - ${steady[$tool]}) / $period) / 1e7"
	done
	if [[ -z $baseline ]]; then
		show_own "The daemon at 99 Hz with stacks, of one CPU" "$(<daemon.oplite)" % 0.5
	else
		show daemon "The daemon at 99 Hz with stacks, of one CPU, beside $("${operf[peer]}" --version | grep -o 'oplite.*[0-9]')" % 0.5
	fi
	show_own "The same: peak memory, with rings and mapped files" \
		"$(awk '/^VmHWM/ { print $2 * 1024 / 1e6 }' "/proc/$(<oplite/operf.pid)/status")" MB 64
)
