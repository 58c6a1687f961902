# Kills recorders at seeded moments, and checks what each leaves. For tests/slow and tests/bench.
# shellcheck shell=bash

# ask_each QUERY FILE...: of those that exist
ask_each() {
	local file
	for file in "${@:2}"; do
		[[ ! -e $file ]] || printf '.open --readonly %s\n%s;\n' "$file" "$1"
	done | sqlite3 -bail
}

# check_periods COUNT_QUERY: every file is sound, and no run is there twice. Prints their samples.
check_periods() {
	local rows
	rows=$(ask_each "SELECT integrity_check, ($1), (SELECT started FROM run)
		FROM pragma_integrity_check" oprofile_data/*.db) || return
	awk -F '|' 'NF && ($1 != "ok" || ($3 && seen[$3]++)) { print "bad period: " $0 >"/dev/stderr"; exit 1 }
		{ sum += $2 } END { print sum + 0 }' <<<"$rows"
}

# kill_once TICKER MILLISECONDS SIGNAL_FIRST PERIOD: in an empty folder. Prints how many ms were lost.
kill_once() {
	local operf=(operf --quiet --ring-pages 8 --events page-faults:1:0:0:1) recorder
	local count="SELECT coalesce(sum(count), 0) FROM samples WHERE symbol = 'touch_pages'"
	local db=oprofile_data/current.db made=0 seen=0 kept=0 state tries
	[[ -z $4 ]] || operf+=(--no-lines --rotate "$4")
	"${operf[@]}" "$1" ticks stop >log 2>&1 &
	recorder=$!
	sleep "$(($2 / 1000)).$(printf %03d $(($2 % 1000)))"
	if [[ -n $4 ]]; then
		seen=$(ask_each "$count" oprofile_data/2*Z.db | awk '{ sum += $1 } END { print sum + 0 }')
	elif (($2 >= 1500)); then
		seen=$(sqlite3 -readonly $db "$count" 2>/dev/null) || seen=0
	fi
	# Then the kill comes while it is finishing.
	[[ -z $3 ]] || { kill "-$3" "$recorder" && sleep "0.00$(($2 % 10))"; }
	[[ ! -s ticks ]] || read -r made _ <ticks
	kill -KILL "$recorder" 2>/dev/null || true
	wait "$recorder" 2>/dev/null || true

	# A command that was left stopped would not see this.
	touch stop
	for ((tries = 0; tries < 600; tries++)); do
		[[ -z $3 && -e ticks ]] || break
		sleep 0.1
	done
	((tries < 600)) || { echo "the command does not run" && return 1; }

	if [[ -n $4 ]]; then
		kept=$(check_periods "$count") || return
	elif [[ -e $db ]]; then
		# Before the first commit there is no file yet, or one with no run.
		IFS='|' read -r state kept < <(sqlite3 -readonly $db "SELECT integrity_check || ' ' ||
			coalesce((SELECT finished FROM runs), 'empty'), ($count) FROM pragma_integrity_check")
		opreport -l >report 2>&1 || state+=' refused'
		case $state in
		'ok 0') grep -q 'the recording is unfinished' report ;;
		'ok 1') [[ -n $3 ]] ;;
		'ok empty refused') grep -q 'its recorder ended as it began' report ;;
		*) false ;;
		esac || { echo "left: $state: $(<report)" && return 1; }
	fi
	((kept >= seen)) || { echo "only $kept of $seen committed samples are left" && return 1; }
	if [[ -n $4 ]]; then
		# The next recorder takes the cut period into the series.
		"${operf[@]}" "$1" ticks stop >>log 2>&1 || return
		rm -f oprofile_data/previous.db
		state=$(check_periods "$count") || return
		[[ $state == "$kept" && ! -e $db ]] || { echo "after a restart: $state, not $kept" && return 1; }
	else
		"${operf[@]}" --append "$1" ticks stop || return
		state=$(sqlite3 -readonly $db "$count; SELECT finished FROM runs ORDER BY run DESC LIMIT 1")
		[[ $state == "$kept"$'\n'1 ]] || { echo "after --append: $state, not $kept" && return 1; }
	fi
	echo $((made > kept ? 10 * (made - kept) : 0))
}

# kill_many TICKER COUNT AT_ONCE: prints the most milliseconds that any lost
kill_many() {
	local lane round moments=() lanes=() failed=0
	RANDOM=7
	# A quarter fall in the start-up. Of each four recorders, one rotates.
	for ((round = 0; round < $2; round++)); do
		moments+=($((RANDOM % (RANDOM % 4 ? 3200 : 80))))
	done
	for ((lane = 0; lane < $3; lane++)); do
		for ((round = lane; round < $2; round += $3)); do
			mkdir "kill$round" && cd "kill$round" || exit
			kill_once "$1" "${moments[round]}" "$( ((round % 7)) || echo TERM)" \
				"$( ((round % 4 != 1)) || echo 300ms)" >result 2>&1 ||
				{ echo "kill $round, at ${moments[round]} ms: $(cat result log)" >&2 && exit 1; }
			cd ..
		done &
		lanes+=($!)
	done
	for lane in "${lanes[@]}"; do
		wait "$lane" || failed=1
	done
	((!failed)) && tail -qn 1 kill*/result | sort -n | tail -n 1
}
