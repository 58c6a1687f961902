# What scenarios use inside a guest; see run_scenarios in helpers.bash. The arm64 guest has no bash.
# shellcheck shell=dash

export PATH="/work/bin:$PATH"
chmod 755 /work

# Opening a file in /work drops its cached pages, so a workload would take page faults that it did
# not ask for whenever the recorder read its symbols.
if [ -d /work/bin ]; then
	cp -a /work/bin /run/workloads
	mount --bind /run/workloads /work/bin
fi

# Source lines for the C library would be a third of the cost of each short recording.
[ ! -d /usr/lib/debug ] || mount -t tmpfs tmpfs /usr/lib/debug

# Runs scenario_NAME in an empty folder, which is then copied to /work/NAME. That folder is in
# memory, or the profiles would be full of the file sharing that their own writing causes.
run_scenario() {
	mkdir -m 777 "/tmp/$1"
	cd "/tmp/$1" || exit
	set +e
	(
		set -e
		"scenario_$1"
	) >scenario.out 2>&1
	echo $? >scenario.status
	set -e
	cp -a "/tmp/$1" /work
	# Shown only if the guest dies or hangs.
	echo "scenario $1 ended after $(cut -d ' ' -f 1 /proc/uptime) s"
}

# capture NAME COMMAND...: keeps its output and status, for `recall`.
capture() {
	local name="$1" status=0
	shift
	"$@" >"$name.out" 2>&1 || status=$?
	echo "$status" >"$name.status"
}

# wait_until COMMAND...
wait_until() {
	local tries=3000
	until "$@"; do
		tries=$((tries - 1))
		[ "$tries" -gt 0 ] || {
			echo "gave up waiting for: $*"
			return 1
		}
		sleep 0.1
	done
}

has_started_or_ended() {
	[ -e "$1.status" ] || grep -qs 'Profiler started' "$1.out"
}

# start_recording NAME COMMAND...: captures an operf that runs until stop_recording.
start_recording() {
	recording=$1
	capture "$@" &
	recording_job=$!
	wait_until has_started_or_ended "$recording"
	[ ! -e "$recording.status" ]
}

recorder_pid() {
	sed -n "s/.*kill -SIGINT \([0-9]*\).*/\1/p" "$recording.out"
}

# count_events PID: its perf_event descriptors
count_events() {
	find "/proc/$1/fd" -lname '*perf_event*' 2>/dev/null | wc -l
}

stop_recording() {
	kill -INT "$(recorder_pid)"
	wait "$recording_job"
}

# has_said COUNT TEXT: the running recorder has, so many times
has_said() {
	[ "$(grep -c "$2" "$recording.out")" -ge "$1" ]
}

# repeat_for SECONDS COMMAND...
repeat_for() {
	local now end
	read -r now _ </proc/uptime
	end=$((${now%.*}${now#*.} + $1 * 100))
	shift
	while [ "${now%.*}${now#*.}" -lt "$end" ]; do
		"$@"
		read -r now _ </proc/uptime
	done
}

# gather MINIMUM CONDITION COMMAND...
#
# Repeats the command until the running recording, in $DB or its NAME.db, has that many such
# samples: a busy host takes away time in which the guest's timer would have fired. If they never
# come, that is left for the test to report.
gather() {
	local query="SELECT total(count) >= $1 FROM samples WHERE $2" tries=60
	shift 2
	while [ "$tries" -gt 0 ]; do
		repeat_for 1 "$@"
		[ "$(sqlite3 -readonly "${DB:-$recording.db}" "$query")" != 1 ] || break
		tries=$((tries - 1))
	done
}

# spin TRIGGER [ITERATIONS]: runs a test module's loops, by default for about 0.1 s.
spin() {
	echo "${2:-20000000}" >"/proc/$1"
}

# For root, once the modules are loaded: printing the list takes an emulated kernel a second or so.
copy_kallsyms() {
	while umount /proc/kallsyms 2>/dev/null; do :; done
	cat /proc/kallsyms >/run/kallsyms
	mount --bind /run/kallsyms /proc/kallsyms
}

# set_kernel NAME VALUE
set_kernel() {
	echo "$2" >"/proc/sys/kernel/$1"
}

# as_tester_with +CAPABILITY,... COMMAND...
as_tester_with() {
	local capabilities="$1"
	shift
	setpriv --reuid tester --regid tester --clear-groups --inh-caps "$capabilities" \
		--ambient-caps "$capabilities" "$@"
}
