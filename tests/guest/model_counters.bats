#!/usr/bin/env bats
# The defaults on each model of a real PMU and on each kernel, and what each model's rules ask of us.
# A scenario named MODEL_NAME runs only on that model, and on the newer kernel.
# shellcheck source-path=SCRIPTDIR disable=SC2030,SC2031,SC2119,SC2154

source "$BATS_TEST_DIRNAME/model_pmu.bash"
source "$BATS_TEST_DIRNAME/model_branches.bash"
source "$BATS_TEST_DIRNAME/model_memory.bash"
source "$BATS_TEST_DIRNAME/model_slots.bash"

MACHINES=({x86_64,x86_64-6.12}:{skylake,spr,zen,apple} x86_64-6.12:hybrid)

boot() (
	local name
	RESULTS=$RESULTS/$1
	for name in $(compgen -A function scenario_); do
		[[ $name == scenario_every_* || $1 == *-6.12:$(cut -d _ -f 2 <<<"$name") ]] ||
			unset -f "$name"
	done
	mkdir -p "$RESULTS"
	cp -a "$RESULTS/../bin" "$RESULTS"
	run_on_model "${1%:*}" "${1#*:}"
	[[ -z ${NO_GUEST_REASON-} ]] || echo "$NO_GUEST_REASON" >"$RESULTS/../no-guest"
)

setup_file() {
	local machine
	build_workload "$WORKLOADS/proportions.c"
	build_workload "$WORKLOADS/counted_loop.c"
	build_workload "$GUEST/workloads/accesses.c"
	build_workload "$GUEST/workloads/skidding_calls.c"
	build_workload "$GUEST/workloads/slot_mixes.c"
	cc -O2 -fno-omit-frame-pointer -o "$RESULTS/bin/framed_calls" "$GUEST/workloads/skidding_calls.c"
	build_workload "$WORKLOADS/toy_jit.c"
	build_branching branching
	build_branching deep_calls -DDEPTH=40
	for machine in ${ONLY_MACHINES:-${MACHINES[@]}}; do
		boot "$machine"
	done
}

setup() {
	[[ ! -e $RESULTS/no-guest ]] || cannot_run_here "$(<"$RESULTS/no-guest")"
}

# use MODEL_NAME
use() {
	use_scenario "x86_64-6.12:${1%%_*}/$1"
}

# on_every_machine SCENARIO COMMAND...
on_every_machine() {
	local machine
	for machine in ${ONLY_MACHINES:-${MACHINES[@]}}; do
		echo "on $machine"
		use_scenario "$machine/$1"
		"${@:2}"
	done
}

report() {
	opreport --db "$DB" "$@" 2>&1
}

# csv_query CSV QUERY, on a table called t
csv_query() {
	sqlite3 :memory: '.import --csv /dev/stdin t' "$2" <<<"$1"
}

precision() {
	sql 'SELECT group_concat(precision) FROM events'
}

# assert_three_to_one [CONDITION]
assert_three_to_one() {
	assert_samples 300 "symbol GLOB 'spin_*' AND ${1:-1}"
	assert_near "$(sql "SELECT total(weight) FILTER (WHERE symbol = 'spin_three')
		/ total(weight) FILTER (WHERE symbol = 'spin_one') FROM samples WHERE ${1:-1}")" 3.0 0.4
}

guest_prepare() {
	set_kernel perf_cpu_time_max_percent 0
	guest_load_model
	guest_quicken_perf
}

# guest_record NAME OPTION...
guest_record() {
	capture "$1" operf --db "$1.db" "${@:2}" proportions 10000000
}

# guest_await NAME TEXT COMMAND...: captures the command, on a workload that runs until the command
# has printed the text. Both operf and ocount check their events ever more rarely, and the guest's
# clock jumps ahead while a program is loaded, so a run of fixed length can miss every check.
guest_await() {
	# shellcheck disable=SC2016 # for the inner shell
	capture "$1" "${@:3}" bash -c 'for _ in {1..400}; do
		proportions 6000000; [[ $(<"$1.out") != *"$2"* ]] || break; done' bash "$1" "$2"
}

scenario_every_module() {
	local modules lines=()
	# The hybrid model's CPUs share one instruction count. If both were busy, each would count the
	# other's turns and take no samples in them, and operf would rightly warn of low coverage.
	taskset -p 1 "$BASHPID"
	modules=/usr/lib/modules/$(uname -r)
	umount /usr/lib/modules
	mkdir "$modules/extra"
	cp /opt/test-modules/hot-spots.ko "$modules/extra"
	insmod "$modules/extra/hot-spots.ko"
	copy_kallsyms
	# Lines from a vmlinux of 600 MB are slow to emulate and do not depend on the PMU, so only one
	# model on each kernel reads them. Shorter periods spare the emulator too.
	grep -q model_pmu_default=skylake /proc/cmdline || lines=(--no-lines)
	guest_record_module cycles 100000000 "${lines[@]}" --events CPU_CLK_UNHALTED:900000:0:1:0
	# The ring holds the whole run, however long the recorder waits for the CPU.
	guest_record_module stacks 22000000 --no-lines --ring-pages 4096 --stack-size 4K \
		--events CPU_CLK_UNHALTED:200003:0:1:0 -g
	guest_record_module misses 22000000 --no-lines --events cache-misses:10007:0:1:0
	mount --bind /run/short_kallsyms /proc/kallsyms
}

# guest_record_module NAME ITERATIONS OPTION...
guest_record_module() {
	capture "$1" operf --system-wide --vmlinux="/boot/vmlinux-$(uname -r)" "${@:3}" \
		sh -c "echo $2 >/proc/hot_spots"
	opreport --image-path="$modules" -l --format=csv >"$1.csv"
	cp oprofile_data/current.db "$1.db"
}

# At 1000 samples, the bounds are five standard deviations either way.
assert_module_is_found() {
	local all three one cold
	recall_success "$1"
	assert_lacks "$output" "stands in" warning
	assert_equal "$(sql 'SELECT type IN (0, 4), precision FROM event')" '1|0'
	read -r three one cold < <(csv_query "$(<"$1.csv")" "SELECT samples FROM t
		WHERE symbol GLOB 'hot_*' ORDER BY symbol DESC" | xargs)
	all=$((three + one + cold))
	assert_between "$all" 1000 1e6
	assert_near "$((1000 * three / all))" 600 77
	assert_near "$((1000 * one / all))" 200 63
	assert_near "$((1000 * cold / all))" 200 63
}

@test "cycles give the module's 3:1:1 on every model and kernel" {
	on_every_machine every_module assert_module_is_found cycles
}

assert_module_has_callers() {
	assert_module_is_found stacks
	opexport --db "$DB" --format=folded 2>/dev/null | grep -E ';hot_(three|one|cold) ' >hot
	assert_between "$(wc -l <hot)" 3 100
	assert_equal "$(grep -cvE ';vfs_write[^;]*;proc_reg_write[^;]*;trigger_write[^;]*;(run_[^;]*;)*hot_' hot)" 0
}

@test "so they do with stacks, which lead to the system call" {
	on_every_machine every_module assert_module_has_callers
}

@test "so does cache-misses" {
	on_every_machine every_module assert_module_is_found misses
}

scenario_every_self_test() {
	capture self_test ophelp --self-test
}

assert_self_test_passes() {
	recall_success self_test
	assert_lacks "$output" FAILED
	local check
	for check in Counting Sampling Stacks Group Multiplexing 'Cache event'; do
		assert_matches "$output" "^$check +ok "
	done
	[[ $PWD != *:@(skylake|spr|hybrid)/* ]] || assert_matches "$output" '^Precision 3 +ok '
	[[ $PWD != *:@(skylake|spr|hybrid)/* ]] || assert_matches "$output" '^Top-down +ok '
	[[ $PWD != *:@(skylake|spr|hybrid)/* ]] || assert_matches "$output" '^Slot samples +ok '
	[[ $PWD != *6.12:* ]] || assert_matches "$output" '^Group reads +ok '
	[[ $PWD != *:@(skylake|spr|hybrid)/* ]] || assert_matches "$output" '^Branches +ok '
	[[ $PWD != *:@(skylake|spr|hybrid)/* ]] || assert_matches "$output" '^LBR stacks +ok '
	[[ $PWD != *:@(zen|apple)/* ]] || assert_matches "$output" '^Branches +absent .*LBR'
	[[ $PWD != *6.12:zen/* ]] || assert_matches "$output" '^Precision 2 +ok '
	[[ $PWD != *:hybrid/* ]] || assert_contains "$output" "On the cpu_core" "On the cpu_atom"
}

@test "the self-test passes on every model and kernel" {
	on_every_machine every_self_test assert_self_test_passes
}

@test "the split has the model's proportions, even in functions shorter than a period" {
	local scenario
	for scenario in x86_64-6.12:{skylake/skylake,zen/zen,hybrid/hybrid}_split \
		{x86_64,x86_64-6.12}:spr/every_slots; do
		echo "in $scenario"
		use_scenario "$scenario"
		assert_split_is_found
	done
}

@test "a hybrid CPU has a split for each kind of core that the target ran on" {
	use hybrid_split
	assert_near "$(figure count cpu_atom.retiring)" 60 0.5
	assert_near "$(figure big cpu_core.backend_bound)" 70 0.5
	assert_equal "$(figure count cpu_core.retiring)$(figure big cpu_atom.retiring)" ''
}

@test "a CPU without slot events is told which have them" {
	use zen_split
	recall zen2
	assert_equal "$status" 2
	assert_contains "$output" "AMD Zen 4 or 5"
}

@test "metrics that cannot be sampled are read in a group, where the kernel allows it" {
	use_scenario x86_64-6.12:spr/every_slots
	assert_read_split task
	assert_read_split whole
	recall unsampled
	assert_contains "$output" "cannot take samples"
	use_scenario x86_64:spr/every_slots
	assert_read_split whole
	recall task
	assert_equal "$status" 1
	assert_contains "$output" "before Linux 6.12"
}

@test "the summary, the split and a :S group equal perf's on the same device" {
	use spr_peer
	recall_success summary
	local event
	for event in cycles instructions branches branch-misses; do
		assert_near "$(csv_query "$(<summary.csv)" "SELECT value / $(perf_count summary $event).0
			FROM t WHERE name = '$event'")" 1 0.02
	done
	assert_near "$(figure summary instructions_per_cycle)" 1 0.001
	assert_near "$(figure summary cache_miss_percent)" 20 0.1
	assert_near "$(figure summary ghz)" 0.25 0.02
	assert_near "$(figure summary backend_bound)" "$(awk -F ';' '$3 ~ /^slots/ { slots = $1 }
		$3 ~ /be-bound/ { print 100 * $1 / slots }' slots.stat)" 0.1
	recall_success ours
	for event in cycles instructions branches; do
		assert_near "$(sql "SELECT total(weight) / $(perf_script group -F event,period |
			awk -v event=$event 'index($2, event) == 1 { sum += $1 } END { print sum }')
			FROM samples WHERE event = '$event'")" 1 0.02
	done
}

assert_self_test_of_memory() {
	recall_success self_test
	case $PWD in
	*:apple/*) assert_matches "$output" '^Memory +absent .*neither PEBS' ;;
	*/x86_64:zen/*) assert_matches "$output" '^Memory +absent .*--system-wide' ;;
	*) assert_matches "$output" '^Memory +ok +loads .* stores ' ;;
	esac
	[[ $PWD != *:hybrid/* ]] || assert_equal "$(grep -c '^Memory  *ok' <<<"$output")" 2
}

@test "memory: the self-test samples it where the model can, and says why not elsewhere" {
	on_every_machine every_self_test assert_self_test_of_memory
}

@test "memory: PEBS and IBS give the loads' 3:2:1 with their levels and latencies, as perf has them" {
	local model ours
	for model in skylake zen; do
		use "${model}_memory"
		recall_success levels
		assert_three_two_one 600
		ours=$(share_of_ram)
		assert_levels_equal_perfs
		# Each has over 300 such loads.
		assert_near "$ours" "$(share_of_ram)" 190
	done
}

@test "memory: IBS keeps loads and stores, and no other micro-op" {
	use zen_memory
	recall_success levels
	assert_equal "$(csv_query "$(by_labels access)" 'SELECT access FROM t ORDER BY 1' | xargs)" \
		'load store'
	assert_equal "$(csv_query "$(by_labels data access:store mode:user)" 'SELECT data FROM t')" stored
}

@test "memory: by default loads weigh their latency, Skylake's stores their period, and both have stacks" {
	use skylake_memory
	recall_success default
	assert_equal "$(sql 'SELECT event, weight_field, precision FROM events' | xargs)" \
		'mem-loads|latency|2 mem-stores||2'
	assert_matches "$(opexport --db "$DB" --format=folded event:mem-stores 2>&1)" ';main;(load|update) '
}

@test "memory: the kernel's and a module's variables are named, and no kernel address is stored" {
	use skylake_memory
	recall_success kernel
	assert_contains "$(by_labels data mode:kernel)" ,init_task ',model_variable [model_pmu]' ',[kernel]'
	assert_matches "$(by_labels cacheline data:init_task)" ',0x[0-9a-f]{6,7}@kernel$'
	assert_equal "$(sql "SELECT count(*) FROM label WHERE value GLOB '*0xffff*'")" 0
}

@test "memory: a CPU that cannot sample it says what that takes" {
	use apple_memory
	recall refused
	assert_equal "$status" 2
	assert_contains "$output" "Intel CPU with PEBS" "AMD CPU with IBS"
	use skylake_memory
	recall silent
	assert_equal "$status" 2
	assert_contains "$output" "only through PEBS, which opens here but gives no samples"
}

@test "memory: on both kinds of core, the falsely shared line comes first" {
	use hybrid_memory
	recall_success sharing
	local rows
	rows=$(opreport --db "$DB" --sharing --format=csv 2>/dev/null)
	assert_equal "$(csv_query "$rows" "SELECT DISTINCT data, sharing, offset, cpu, symbol FROM t
		WHERE rank = '1'" | xargs)" 'side_by_side|false|0|0|update side_by_side|false|8|1|update'
	assert_equal "$(csv_query "$rows" 'SELECT data, sharing, count(DISTINCT pid) FROM t
		GROUP BY cacheline ORDER BY 1' | xargs)" '[shared]|false|2 same_word|true|1 side_by_side|false|1'
	assert_equal "$(by_labels cacheline data:each_its_own event:mem-loads | grep -c @)" 2
}

scenario_skylake_broken() {
	local fault
	for fault in count silent biased precise; do
		guest_load_model broken=$fault
		capture "$fault" ophelp --self-test
		[[ $fault == @(count|biased) ]] || guest_record "$fault.default"
	done
	guest_load_model broken=silent
	guest_await instructions 'gives no samples' operf --db instructions.db -e instructions:100003
	guest_load_model
}

@test "the self-test fails on each broken model, and says what broke" {
	use skylake_broken
	local fault line
	while read -r fault line; do
		recall "$fault"
		assert_equal "$fault $status" "$fault 1"
		assert_matches "$output" "^$line"
	done <<-'END'
		count Counting +FAILED
		silent Sampling +FAILED .*does not interrupt
		biased Sampling +FAILED
		precise Precision 2 +FAILED .*gives no samples
	END
}

@test "cycles that give no samples are opened in a way that does" {
	use skylake_broken
	recall_success precise.default
	assert_contains "$output" "has precision 0 here" "counts but gives no samples"
	assert_three_to_one "event = 'CPU_CLK_UNHALTED'"
	recall_success silent.default
	assert_contains "$output" "does not interrupt" "timer stands in"
	assert_three_to_one "event = 'cpu-clock'"
}

@test "another event that gives none is named, and the target is not blamed" {
	use skylake_broken
	recall_success instructions
	assert_contains "${output%%Profiling done*}" "instructions:100003 counts but gives no samples"
	assert_contains "$(report)" "interrupts do not arrive"
	assert_lacks "$(report)" "the target did not run"
}

scenario_skylake_precision() {
	guest_record default
	guest_record misses -e cache-misses
	guest_record llc -e LLC_MISSES:10007
	guest_record l2 -e l2_rqsts:2003:miss
	guest_record asked -e cache-misses:pp
	guest_record several -e cycles,instructions,branches
	capture highest operf --db highest.db -e cycles:ppp proportions 1000000
	capture reference ocount --format=csv -f reference.csv -e ref-cycles,CPU_CLK_UNHALTED.REF_TSC \
		counted_loop 1000000
}

@test "plain cycles are precise by default, and not at the level that has one counter" {
	use skylake_precision
	recall_success default
	assert_equal "$(precision)" 2
	assert_three_to_one
	recall_success highest
	assert_equal "$(precision)" 3
}

@test "events that lack PEBS have samples, even when it is asked for" {
	use skylake_precision
	for name in misses llc l2 asked; do
		recall_success "$name"
		assert_equal "$(precision)" 0
		assert_three_to_one
	done
	assert_contains "$output" "cache-misses has precision 0 here, not 2"
}

@test "three events do not take turns beside idle counters" {
	use skylake_precision
	recall_success several
	assert_equal "$(sql 'SELECT count(*) FROM events WHERE running_ns > 0.99 * enabled_ns')" 3
}

@test "REF_TSC is not the crystal clock" {
	use skylake_precision
	assert_near "$(csv_query "$(<reference.csv)" 'SELECT 1.0 * min(count + 0) / max(count + 0) FROM t')" 1 0.02
}

scenario_spr_sharing() {
	start_recording service operf -s --db service.db -F 99
	# Whenever the other recorder preempts the workload, the kernel changes its next few periods.
	capture beside operf --db beside.db proportions 25000000
	stop_recording
	start_recording holder operf -s --db holder.db -e cycles:ppp -F 99
	capture rival operf --db rival.db -e cycles:ppp proportions 25000000
	stop_recording
}

@test "a command is sampled beside a system-wide recorder" {
	use spr_sharing
	recall_success beside
	assert_lacks "$output" "stands in" "has precision"
	assert_three_to_one
	recall_success rival
	assert_contains "$output" "has precision 2 here, not 3" "another user of the counters"
	assert_three_to_one
}

scenario_skylake_starved() {
	local group='{r1a1,r2a1,r4a1,r8a1,cycles}:u'
	start_recording holder operf -s --db holder.db -F 99 -e r1a1,r2a1,r4a1,r8a1
	guest_await held 'so far' operf --db held.db -e branches
	stop_recording
	guest_load_model watchdog=1
	guest_await operf 'so far' operf --db operf.db -e "$group"
	guest_await ocount 'not being scheduled' ocount -e "$group"
	guest_load_model
}

@test "an event with no counter is noticed while recording, with its cause" {
	use skylake_starved
	recall_success held
	assert_matches "$output" 'branches was never scheduled on a counter so far: another user'
	recall_success operf
	assert_matches "$output" 'so far: its group needs 5 counters.*NMI watchdog.*nmi_watchdog=0'
	assert_contains "$(report)" "NMI watchdog"
	recall ocount
	assert_equal "$status" 2
	assert_contains "${output%%Event counts*}" "is not being scheduled" "NMI watchdog"
}

scenario_skylake_guests() {
	guest_load_model vmm=proportions
	guest_record system -s
	touch /dev/kvm
	guest_record command
	rm /dev/kvm
	guest_load_model
}

@test "guests are seen by default" {
	use skylake_guests
	for name in system command; do
		recall_success "$name"
		assert_samples 300 "mode = 'guest'"
	done
}

guest_record_skid() {
	local calls=400000
	guest_load_model skid=40
	capture default operf --db default.db -g -e cycles:100003 skidding_calls $calls
	capture auto operf --db auto.db -g -e cycles:100003:pp skidding_calls $calls
	capture fp operf --db fp.db --callgraph=fp -e cycles:100003:pp framed_calls $calls
	perf record -q -N --no-bpf-event -o dwarf.data -e cycles:pp -c 100003 --call-graph dwarf,4096 skidding_calls $calls
	perf record -q -N --no-bpf-event -o chain.data -e cycles:pp -c 100003 -g framed_calls $calls
	capture dwarf opimport --db dwarf.db dwarf.data
	capture chain opimport --db chain.db chain.data
	guest_load_model
}

scenario_skylake_skid() { guest_record_skid; }
scenario_spr_skid() { guest_record_skid; }
scenario_zen_skid() { guest_record_skid; }

# sort_stacks: sets how many of the workload's stacks are $right, $cut and $wrong. A frame pointer
# hides the caller of a function that has not set up its own, with or without skid.
sort_stacks() {
	read -r right cut wrong < <(opexport --db "$DB" --format=folded 2>/dev/null | awk -v skips="${1-}" '
		{ gsub(/\[missing caller\]/, "MISSING") }
		$1 !~ /;(outer|middle|leaf)_[ab]$/ { next }
		{ x = substr($1, length($1)); sub(/^[^;]*;/, "", $1) }
		$1 ~ "^\\[truncated\\];[^;]*$" { cut += $2; next }
		$1 ~ ";main;outer_" x "(;middle_" x "(;leaf_" x ")?)?$" { right += $2; next }
		skips && $1 ~ "((_main|libc[^;]*);MISSING;outer|;main;MISSING;middle|;main;outer_" x ";MISSING;leaf)_" x "$" { skipped += $2; next }
		/^\[truncated\]/ { cut += $2; next }
		{ wrong += $2; print > "/dev/stderr" }
		END { print right + 0, cut + 0, wrong + 0 }')
	echo "$DB: $right right, $cut cut, $wrong wrong"
}

@test "with stacks there is no precision by default, and so no skid" {
	for model in skylake spr zen; do
		use "${model}_skid"
		recall_success default
		sort_stacks
		assert_equal "$(precision) $cut $wrong" "0 0 0"
		assert_between "$right" 700 1e6
	done
}

@test "the stacks of a precise event are right or marked, recorded and imported" {
	for model in skylake spr zen; do
		use "${model}_skid"
		for name in auto dwarf fp chain; do
			recall_success "$name"
			sort_stacks "$([[ $name == @(auto|dwarf) ]] || echo skips)"
			assert_equal "$(precision) $wrong" "2 0"
			assert_between "$right" 100 1e6
			assert_between "$cut" 100 1e6
			assert_contains "$(report --info)" "were of a precise event"
		done
	done
}

@test "branch records have the workload's proportions, and equal perf's on the same device" {
	use skylake_branches
	check_recorded_branches
}

@test "opannotate gives the rates at which a branch is taken and mispredicted" {
	use skylake_branches
	check_annotated_branches
}

@test "a filter keeps only its kinds of branch, and branches in a JIT's code and a module have names" {
	use skylake_branches
	check_filtered_branches
}

@test "the LBR's stacks are whole or marked, recorded and imported" {
	use skylake_branches
	check_lbr_stacks
}

@test "BRS gets its own event, and a CPU without branch records says what they take" {
	use zen_branches
	check_amd_branches
}

scenario_zen_ibs() {
	guest_record group -e '{cycles,instructions}'
	guest_record precise_group -e '{cycles:p,instructions}'
	capture modes operf --db modes.db -e cycles:200003:upp \
		sh -c 'proportions 6000000; dd if=/dev/zero of=/dev/null bs=1 count=20000'
}

@test "on AMD the manual's group opens, also if precision is asked for" {
	use zen_ibs
	for name in group precise_group; do
		recall_success "$name"
		assert_three_to_one "event = 'cycles'"
		assert_three_to_one "event = 'instructions'"
	done
	assert_contains "$output" "cycles has precision 0 here, not 1, as its group cannot hold it"
}

@test "IBS samples one mode, though it cannot exclude the other" {
	use zen_ibs
	recall_success modes
	assert_equal "$(precision)" 2
	assert_three_to_one
	assert_no_samples "mode != 'user'"
}

scenario_zen_modes() {
	local work='dd if=/dev/zero of=/dev/null bs=1 count=100000'
	guest_load_model mode_skid=4
	set_kernel perf_event_paranoid 2
	capture user as_tester operf --db user.db -e cycles:200003 sh -c "$work"
	capture stacks as_tester operf --db stacks.db -g -e cycles:200003 sh -c "$work"
	capture kernel operf --db kernel.db -e cycles:200003:k sh -c "$work"
	perf record -q -N --no-bpf-event -o perf.data -e cycles:u -c 200003 sh -c "$work"
	perf script -F ip | grep -c ffffffff >strays
	capture imported opimport --db imported.db perf.data
	guest_load_model
}

@test "a sample that skids into another mode stays in the mode that was counted" {
	use zen_modes
	assert_between "$(<strays)" 10 1e6
	for name in user stacks; do
		recall_success "$name"
		assert_samples 100 "app = 'dd'"
		assert_no_samples "mode != 'user' OR image = '[skid]'"
		assert_lacks "$(report -l)" no-vmlinux
	done
	recall_success kernel
	assert_no_samples "mode != 'kernel'"
	recall_success imported
	assert_equal "$(count_where "image = '[skid]' AND mode = 'user'")" "$(<strays)"
}

scenario_apple_events() {
	guest_record default
	capture counts ocount -e cycles,instructions counted_loop 1000000
	ophelp >list
}

@test "a PMU that needs exclude_guest samples, counts and is listed" {
	use apple_events
	recall_success default
	assert_lacks "$output" "stands in"
	assert_three_to_one "event = 'CPU_CLK_UNHALTED'"
	recall_success counts
	assert_lacks "$output" "stands in"
	assert_lacks "$(grep -A2 '^instructions:' list)" "Cannot be opened"
}

scenario_hybrid_events() {
	local each='taskset 1 proportions 3000000; taskset 2 proportions 3000000'
	capture architectural operf --db architectural.db -e UNHALTED_CORE_CYCLES sh -c "$each"
	unset LIBPFM_FORCE_PMU
	# The ratio is that of CPU 0, whose counts are true only while CPU 1 is idle.
	capture lacking taskset 1 operf --db lacking.db -e L1-dcache-load-misses,cycles \
		sh -c 'proportions 10000000; taskset 2 proportions 3000000'
	capture forms operf --db forms.db -e 'cpu/event=0xc0/,cpu_atom/instructions/,RETIRED_UOPS' sh -c "$each"
	capture counts ocount --format=csv -f counts.csv -e L1-dcache-load-misses sh -c "$each"
	capture atom ocount --format=csv -f atom.csv -e L1-dcache-load-misses taskset 2 counted_loop 1000
	perf record -q -N --no-bpf-event -o perf.data -e cycles -e cpu_core/instructions/ sh -c "$each"
	capture imported opimport --db imported.db perf.data
}

# cores EVENT: the kinds of core on which it has a fair number of samples
cores() {
	csv_query "$(opreport --db "$DB" --by=core --format=csv "event:$1" 2>/dev/null)" \
		'SELECT core FROM t WHERE samples + 0 > 100 ORDER BY core' | xargs
}

@test "an event runs on each kind of core that has it, and the report names the others" {
	use hybrid_events
	recall_success lacking
	assert_equal "$(cores L1-dcache-load-misses), $(cores cycles)" "cpu_core, cpu_atom cpu_core"
	assert_contains "$(report)" "not counted on cpu_atom"
	assert_lacks "$(report)" multiplexed
	assert_near "$(csv_query "$(opreport --db "$DB" -l --format=csv --ratio L1-dcache-load-misses/cycles)" \
		"SELECT DISTINCT ratio FROM t WHERE symbol = 'spin_three'")" 0.05 0.005
	recall_success forms
	assert_equal "$(cores cpu/event=0xc0/), $(cores cpu_atom/instructions/), $(cores RETIRED_UOPS)" \
		"cpu_atom cpu_core, cpu_atom, cpu_atom cpu_core"
	recall_success architectural
	assert_equal "$(cores UNHALTED_CORE_CYCLES)" "cpu_atom cpu_core"
}

@test "ocount does not take time on a kind of core that lacks the event for multiplexing" {
	use hybrid_events
	for name in counts atom; do
		recall_success "$name"
		assert_contains "$output" "is not counted on the cpu_atom cores"
		assert_equal "$(csv_query "$(<"$name.csv")" 'SELECT running_percent + 0 > 99, scaled FROM t')" '1|false'
	done
}

@test "opimport makes one event of perf's event for each kind of core" {
	use hybrid_events
	recall_success imported
	assert_equal "$(sql 'SELECT event, absent_on FROM events')" $'cycles|\ninstructions|cpu_atom'
	assert_equal "$(cores cycles), $(cores instructions)" "cpu_atom cpu_core, cpu_core"
}

scenario_hybrid_starved() {
	start_recording holder operf -C 1 --db holder.db -F 99 -e "$(seq -f r%ga1 -s , 6)"
	capture held operf --db held.db -e r7a1 taskset 2 proportions 20000000
	stop_recording
}

@test "an event that is starved on one kind of core says which" {
	use hybrid_starved
	recall_success held
	assert_contains "$output" "r7a1 was never scheduled on a counter on the cpu_atom cores"
}

scenario_hybrid_package() {
	capture energy ocount --format=csv -f energy.csv -e package/energy-pkg/,instructions sleep 1
	capture text ocount -s -c -e energy-pkg --duration 1
	capture reads ocount -s --format=csv -f reads.csv \
		-e 'package/reads,channels=2/,package/event=0x1a5,channels=6/' --duration 1
	perf stat -a -x, -o perf.csv -e package/energy-pkg/ sleep 1
	capture sampled operf -s -e package/energy-pkg/ true
	capture user as_tester ocount -e energy-pkg true
}

@test "a package's counter is read once, in its own unit, whatever the target" {
	use hybrid_package
	recall_success energy
	assert_contains "$output" "counts for the whole machine"
	local watts
	watts=$(awk -F, '/Joules/ { print $1 * 1e9 / $4 }' perf.csv)
	assert_near "$(csv_query "$(<energy.csv)" "SELECT count / seconds / $watts FROM t
		WHERE unit = 'Joules'")" 1 0.05
	recall_success text
	assert_equal "$(grep -cE '^	energy-pkg +0 +[0-9]+\.[0-9]+ Joules' <<<"$output") $(grep -c Joules <<<"$output")" "1 1"
	assert_equal "$(csv_query "$(<reads.csv)" 'SELECT round(count / seconds / 1e6) FROM t' | xargs)" "6.0 2.0"
	recall sampled
	assert_contains "$output" "can be counted but not sampled" ocount
	recall user
	assert_contains "$output" "needs more privilege"
}
