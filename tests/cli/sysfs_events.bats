#!/usr/bin/env bats
# pmu/terms/ and the names in sysfs, on a made-up tree; breakpoints; tracepoint patterns.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	build "$BIN/watched" watched.c -no-pie
	build "$BIN/counted_faults" counted_faults.c
	local file text
	while read -r file text; do
		mkdir -p "$(dirname "$BIN/pmus/$file")"
		echo "$text" >"$BIN/pmus/$file"
	done <<-'END'
		cpu/type 4
		cpu/format/event config:0-7,32-35
		cpu/format/umask config:8-15
		cpu/format/inv config:23
		cpu/format/ldlat config1:0-15
		cpu/format/filter config3:0-7
		cpu/events/mem-loads event=0xcd,umask=0x1,ldlat=3
		cpu/events/by-slice event=0x2,umask=?
		uncore_imc_0/type 20
		uncore_imc_0/cpumask 0
		uncore_imc_0/format/event config:0-7
		uncore_imc_0/events/cas_count_read event=0x04
		uncore_imc_0/events/cas_count_read.scale 6.103515625e-5
		uncore_imc_0/events/cas_count_read.unit MiB
		uncore_imc_0/events/clockticks event=0xff
		uncore_cha_0/type 30
		uncore_cha_0/cpumask 0
		uncore_cha_0/format/event config:0-7
		uncore_cha_0/events/clockticks event=0x01
		soft/type 1
		soft/format/event config:0-7
		soft/events/touched event=2
		soft/events/touched.scale 0.00390625
		soft/events/touched.unit MiB
	END
	cp -r "$BIN/pmus/uncore_imc_0" "$BIN/pmus/uncore_imc_1"
	echo 21 >"$BIN/pmus/uncore_imc_1/type"
}

# with_pmus COMMAND...: in a mount namespace of its own
with_pmus() {
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount --bind "$0" /sys/bus/event_source/devices && exec "$@"' \
		"${PMUS:-$BIN/pmus}" "$@"
}

need_made_up_pmus() {
	need_root
	with_pmus true || cannot_run_here "mount namespaces are not allowed"
}

# assert_encodes EVENTS PART...
assert_encodes() {
	run -0 with_pmus ophelp --encode "$1"
	assert_contains "$output " "${@:2}"
}

# assert_refused EVENTS WORDS...
assert_refused() {
	run -1 with_pmus ophelp --encode "$1"
	assert_contains "$output" "${@:2}"
}

@test "terms set the bits that the PMU's format names" {
	need_made_up_pmus
	assert_encodes cpu/event=0xa8,umask=1,inv/ "type=4 config=0x8001a8 "
	assert_encodes cpu/event=0x1d0/ "config=0x1000000d0 "
	assert_encodes cpu/config=0x1234,config1=5,config2=6/ "config=0x1234 config1=0x5 config2=0x6 "
	assert_encodes cpu/r1a8/ "type=4 config=0x1a8 "
	assert_encodes cpu/instructions/ "type=0 config=0x1 "
	assert_encodes ' CPU / Event = 0x3C , UMASK=0 / ' "config=0x3c "
}

@test "a named event brings its terms, which others can change" {
	need_made_up_pmus
	assert_encodes cpu/mem-loads/ "config=0x1cd config1=0x3 "
	assert_encodes cpu/ldlat=30,MEM-LOADS/ "config=0x1cd config1=0x1e "
	assert_encodes mem-loads:1009 "config=0x1cd " "period=1009 " "name=mem-loads "
	assert_encodes cpu/by-slice,umask=7/ "config=0x702 "
	assert_encodes imc/cas_count_read/ "type=20 " "scale=6.103515625e-05 unit=MiB name=uncore_imc/cas_count_read/"
	assert_encodes uncore_imc_1/cas_count_read/ "type=21 "
}

@test "modifiers, fields, rates and names go with the form, in lists and groups" {
	need_made_up_pmus
	assert_encodes cpu/event=1/upp "exclude_kernel=1 exclude_user=0 precise_ip=2"
	assert_encodes cpu/event=1/:5003:0:1:0 "period=5003 exclude_kernel=0 exclude_user=1"
	assert_encodes cpu/event=1,period=5003,name=mine/ "period=5003 " "name=mine "
	assert_encodes cpu/event=1,freq=50/ "freq=50 "
	assert_encodes cycles/period=100003/u "period=100003 exclude_kernel=1" "name=cycles "
	assert_encodes mem:0000000000404020:w "config1=0x404020 "
	assert_encodes '{cpu/event=1,umask=2/,cpu/event=3,umask=4/}:u,cycles,mem:0x1000/8:w,cs' \
		config=0x201 config=0x403
	assert_equal "${#lines[@]}" 5
}

@test "a bad term is refused with the way to write it" {
	need_made_up_pmus
	assert_refused cpu/evnt=1/ "no event or term called evnt" "event, filter, inv, ldlat, umask"
	assert_refused cpu/mem-lods/ "did you mean mem-loads"
	assert_refused mem-lods "did you mean mem-loads"
	assert_refused cpu/umask=0x100/ "at most 0xff"
	assert_refused cpu/event=3c/ "such as 60 or 0x3c"
	assert_refused cpu/by-slice/ "needs a value for umask"
	assert_refused cpu/event=1 "with both slashes"
	assert_refused cpu// "name an event"
	assert_refused cpu/event=1,filter=1/ config3
	assert_refused cpu/event=1,period=5003/:7001 "two rates"
	assert_refused gpu/event=1/ "no PMU called gpu" "cpu, uncore_imc, uncore_cha"
	assert_refused clockticks "could be of uncore_imc_0 or uncore_cha_0"
}

@test "ophelp lists the names in sysfs, and a device's numbered parts once" {
	need_made_up_pmus
	run -0 with_pmus ophelp --search cas_count
	assert_equal "$(grep 'counter: all' <<<"$output")" "uncore_imc/cas_count_read/: (counter: all)"
	assert_contains "$output" "each count is 6.10352e-05 MiB"
}

@test "ocount and opreport show a count in its own unit" {
	need_made_up_pmus
	with_pmus ocount --format=json -f counts.json -e soft/touched/u,page-faults:u "$BIN/counted_faults" 1024
	assert_equal "$(jq -c '[.rows[].unit]' counts.json)" '[null,"MiB"]'
	assert_near "$(jq '.rows[0].count / .rows[1].count' counts.json)" 256 0.01
	assert_contains "$(with_pmus ocount -e touched:u "$BIN/counted_faults" 1024)" " MiB "
	with_pmus operf -e soft/touched,period=1/u,soft/event=5,period=1/u "$BIN/counted_faults" 1024
	assert_equal "$(sql 'SELECT scale, unit FROM events')" $'0.00390625|MiB\n1.0|'
	assert_contains "$(opreport)" "each event being 0.00390625 MiB"
	assert_contains "$(opreport -l --ratio 'soft/touched,period=1//soft/event=5,period=1/')" "The ratio is"
}

@test "the self-test says plainly when there is no PMU" {
	need_made_up_pmus
	mkdir none
	PMUS=$PWD/none run -2 with_pmus ophelp --self-test
	assert_contains "$output" "nothing was tested: this machine has no PMU"
}

need_breakpoints() {
	[[ -e /sys/bus/event_source/devices/breakpoint ]] || cannot_run_here "this kernel has no breakpoints"
}

symbol_address() {
	nm "$BIN/watched" | awk -v name="$1" '$3 == name { print "0x" $1 }'
}

@test "a breakpoint counts and samples each access" {
	need_breakpoints
	local data code
	data=$(symbol_address watched) code=$(symbol_address write_it)
	run -0 ocount -b -e "mem:$data/8:w:u,MEM:$data:u,mem:$code:x:u" "$BIN/watched"
	assert_contains "$output" "mem:$data/8:w:u,300," "MEM:$data:u,400," "mem:$code:x:u,300,"
	bounded operf -e "mem:$data:rw:u" "$BIN/watched"
	assert_equal "$(sql 'SELECT symbol, sum(count) FROM samples GROUP BY 1')" $'read_it|100\nwrite_it|300'
}

@test "a bad breakpoint is refused with the reason" {
	need_breakpoints
	need_x86_64
	local events status words
	while read -r status events words; do
		run "-$status" ocount -e "$events" true
		assert_contains "$output" "$words"
	done <<-'END'
		1 mem:watched is not an address
		1 mem:0x1000/9 from 1 to 8 bytes
		1 mem:0x1000:wx not on both
		2 mem:0x1000:r write :rw
		2 mem:0x1001/4 a multiple of the length
		2 mem:8,mem:16,mem:24,mem:32,mem:40 no debug register is left
	END
}

@test "a pattern stands for each tracepoint that it matches" {
	need_root
	grep -qw tracefs /proc/filesystems || cannot_run_here "this kernel has no tracefs"
	local copy=(dd if=/dev/zero of=/dev/null count=123 status=none)
	bounded operf -e 'SYSCALLS:sys_e*_writ?:1' "${copy[@]}"
	assert_equal "$(sql 'SELECT event, sum(count) FROM samples GROUP BY 1')" \
		$'syscalls:sys_enter_write|123\nsyscalls:sys_exit_write|123'
	run -0 ocount -b -e 'syscalls:sys_enter_[stw]*' "${copy[@]}"
	assert_between "${#lines[@]}" 25 1000
	assert_contains "$output" syscalls:sys_enter_write,123,
	bounded operf -e 'syscalls:sys_enter_[rstw]*' "${copy[@]}"
	run -0 opreport
	assert_contains "$output" "...ys_enter_write|"
	assert_lacks "$output" sys_enter_swapon
	run -1 ocount -e 'sched:nothing*' true
	assert_contains "$output" "no tracepoint matches sched:nothing*"
}

@test "RETIRED_UOPS counts all operations on an Atom" {
	need_x86_64
	for row in skl:0x2c2 tmt:0xc2 glm:0xc2 slm:0x10c2; do
		assert_contains "$(LIBPFM_FORCE_PMU=${row%:*} ophelp --encode RETIRED_UOPS)" "config=${row#*:} "
	done
}

@test "a real hybrid recording imports as one event, with its kind of core" {
	local folder=${PERF_RECORDINGS:-$TESTS/../../shared/recordings}
	[[ -e $folder/hybrid.data ]] || cannot_run_here "PERF_RECORDINGS names no folder with hybrid.data"
	opimport "$folder/hybrid.data"
	assert_equal "$(sql 'SELECT event, sum(count), sum(weight) FROM samples') $(sql 'SELECT count(*) FROM events')" \
		"cycles|7|7048948 1"
	assert_contains "$(opreport --info)" "7 on cpu_core"
}

@test "a process that was running is named after its program, though libraries lie lower" {
	local folder=${PERF_RECORDINGS:-$TESTS/../../shared/recordings}
	[[ -e $folder/lbr-and-chains.data ]] || cannot_run_here "PERF_RECORDINGS names no folder with it"
	opimport "$folder/lbr-and-chains.data"
	assert_equal "$(sql 'SELECT app FROM samples GROUP BY 1 ORDER BY sum(weight) DESC LIMIT 1')" chrome
}
