#!/usr/bin/env bats
# Event names and their grammar, and sampling by events other than time.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"

INTEL=(hsw skl icl spr)
ZEN=(amd64_fam17h_zen1 amd64_fam17h_zen2 amd64_fam19h_zen3 amd64_fam19h_zen4)

setup_file() {
	build "$BIN/counted_faults" counted_faults.c
}

# encode PMU EVENTS
encode() {
	LIBPFM_FORCE_PMU=$1 ophelp --encode "$2" 2>&1
}

# assert_codes PMU [EVENT RAW_CODE]...
assert_codes() {
	local pmu=$1
	need_x86_64
	shift
	while (($#)); do
		assert_equal "$pmu $1 $(encode "$pmu" "$1" | cut -d' ' -f1,2)" "$pmu $1 type=4 config=$2"
		shift 2
	done
}

# assert_refused PMU EVENTS WORDS...
assert_refused() {
	need_x86_64
	run -1 encode "$1" "$2"
	assert_contains "$output" "${@:3}"
}

# assert_encodes EVENTS PART...
assert_encodes() {
	run -0 ophelp --encode "$1"
	assert_contains "$output " "${@:2}"
}

need_tracepoints() {
	need_root
	grep -qw tracefs /proc/filesystems || cannot_run_here "this kernel has no tracefs"
}

@test "the common names have OProfile's codes on Haswell, Skylake, Ice Lake and Sapphire Rapids" {
	for pmu in "${INTEL[@]}"; do
		assert_codes "$pmu" CPU_CLK_UNHALTED 0x3c INST_RETIRED 0xc0 \
			UNHALTED_REFERENCE_CYCLES 0x13c LLC_MISSES 0x412e LLC_REFS 0x4f2e \
			BR_INST_RETIRED 0xc4 BR_MISS_PRED_RETIRED 0xc5
	done
}

@test "the common names have OProfile's codes on Zen 1 to 4" {
	for pmu in "${ZEN[@]}"; do
		assert_codes "$pmu" CPU_CLK_UNHALTED 0x76 RETIRED_INSTRUCTIONS 0xc0 \
			RETIRED_BRANCH_INSTRUCTIONS 0xc2 RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS 0xc3 \
			RETIRED_UOPS 0xc1 DATA_CACHE_ACCESSES 0x40 INSTRUCTION_CACHE_MISSES 0x81
		# OProfile's code for this is older than Zen, where it counts something else.
		assert_contains "$(encode "$pmu" DATA_CACHE_MISSES)" "type=3 config=0x10000 "
	done
}

@test "one maker's name means the same on another's CPU" {
	for pmu in "${INTEL[@]}"; do
		assert_codes "$pmu" CPU_CYCLES 0x3c RETIRED_INSTRUCTIONS 0xc0 BR_MIS_PRED 0xc5 \
			RETIRED_BRANCH_INSTRUCTIONS 0xc4 L2D_CACHE 0xff24 L2D_CACHE_REFILL 0x3f24
	done
	for pmu in "${ZEN[@]}"; do
		assert_codes "$pmu" CPU_CYCLES 0x76 INST_RETIRED 0xc0 BR_INST_RETIRED 0xc2 \
			BR_MISS_PRED_RETIRED 0xc3
		assert_contains "$(encode "$pmu" LLC_MISSES:100000:0x41)" "type=0 config=0x3 "
	done
}

@test "Intel's masks for cycles and instructions never give a code that older kernels lack" {
	for pmu in "${INTEL[@]}"; do
		assert_codes "$pmu" cpu_clk_unhalted:2000003:thread 0x3c CPU_CLK_UNHALTED.THREAD 0x3c \
			inst_retired:2000003:any 0xc0 INST_RETIRED.ANY 0xc0 INST_RETIRED:ANY_P 0xc0
	done
	assert_codes skl cpu_clk_unhalted:2000003:ref_tsc 0x300 CPU_CLK_UNHALTED.REF_TSC 0x300
	assert_codes icl CPU_CLK_UNHALTED.REF_TSC 0x300 icl::INST_RETIRED:ANY 0x100
}

@test "masks are taken by name or number, in OProfile's syntax or libpfm4's" {
	assert_codes skl L2_RQSTS:100000:MISS 0x3f24 L2_RQSTS:100000:0x3f 0x3f24 \
		L2_RQSTS:100000:63 0x3f24 L2_RQSTS:MISS 0x3f24 L2_RQSTS.MISS 0x3f24 \
		skl::L2_RQSTS:MISS 0x3f24 L2_RQSTS:0x3f 0x3f24 UOPS_ISSUED:ANY:c=1:i 0x180010e \
		MEM_LOAD_RETIRED:100000:0x03 0x3d1
	assert_codes hsw br_inst_retired:400009:0x01 0x1c4
	assert_contains "$(encode skl OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE)" "config1=0x10001 "
}

@test "a mask's number brings along the threshold that belongs to it" {
	assert_codes skl CYCLE_ACTIVITY:100000:STALLS_TOTAL 0x40004a3 \
		CYCLE_ACTIVITY:100000:0x04 0x40004a3
	assert_refused icl UOPS_ISSUED:100000:0x40 "not a valid unit mask"
	assert_refused hsw UOPS_EXECUTED:100000:0x01 "several unit masks"
}

# listed_events PMU: each event of libpfm4's that has a default, and each with each of its masks
listed_events() {
	ophelp --cpu-type "$1" | awk '
		/^# / { own = /own events/ }
		!own { next }
		/: \(counter: all\)$/ { if (bare) print bare; bare = name = substr($1, 1, length($1) - 1) }
		/^\tUnit masks \(no default\)/ { bare = "" }
		/^\t0x/ { print name ":" substr($2, 7, length($2) - 7) }
		END { if (bare) print bare }'
}

@test "every event and mask that libpfm4 lists for Skylake and Zen 4 is accepted" {
	need_x86_64
	for pmu in skl amd64_fam19h_zen4; do
		listed_events "$pmu" >events
		assert_between "$(wc -l <events)" 250 1e4
		xargs -n 24 ophelp --cpu-type "$pmu" --check-events <events
		tr '[:upper:]' '[:lower:]' <events | xargs -n 24 ophelp --cpu-type "$pmu" -i --check-events
	done
}

@test "letter case makes no difference" {
	assert_codes skl cpu_clk_unhalted 0x3c Llc_Misses 0x412e SKL::l2_rqsts:Miss 0x3f24 R3C 0x3c
	assert_encodes CPU-Clock "type=1 config=0x0 " "name=cpu-clock"
	assert_encodes l1-DCACHE-load-misses "type=3 config=0x10000 "
}

@test "the fields are count, mask, kernel and user, and an empty one keeps its place" {
	assert_encodes cycles:100000:0:0:1 "period=100000 exclude_kernel=1 exclude_user=0"
	assert_encodes cycles:100000:0:1:0 "exclude_kernel=0 exclude_user=1"
	assert_encodes cycles:100000::0:1 "period=100000 exclude_kernel=1 exclude_user=0"
	assert_encodes cycles::0:1:0 "freq=997 exclude_kernel=0 exclude_user=1"
	assert_encodes cycles:0x186a0 "period=100000 "
	assert_encodes cycles:5000000000 "period=5000000000 "
}

@test "perf's modifiers and raw codes are taken" {
	assert_encodes cycles:u "exclude_kernel=1 exclude_user=0 precise_ip=best"
	assert_encodes instructions:kpp "config=0x1 " "exclude_kernel=0 exclude_user=1 precise_ip=2"
	assert_encodes r1a8:uk "type=4 config=0x1a8 " "exclude_kernel=0 exclude_user=0"
	assert_encodes page-faults "type=1 config=0x2 " "period=1 "
}

# bats test_tags=quick
@test "an unknown name suggests the nearest" {
	assert_refused skl LLC_MISES "did you mean LLC_MISSES"
	assert_refused skl cycels "did you mean cycles"
	assert_refused skl L2_RQST:100000 "did you mean L2_RQSTS"
	assert_refused amd64_fam19h_zen3 UOPS_ISSUED_BY_NOTHING "on this CPU (amd64_fam19h_zen3)"
}

@test "a bad mask lists the valid ones" {
	assert_refused skl L2_RQSTS:100000:0x80 "0x80 is not a valid unit mask" "MISS (0x3f)"
	assert_refused skl L2_RQSTS:100000:nonsense "MISS (0x3f)"
	assert_refused icl L2_RQSTS:100000 "a unit mask is missing" "DEMAND_DATA_RD_MISS (0x21)"
	assert_refused skl LLC_MISSES:100000:0x4f "takes only 0x41"
}

@test "a count that is too small says what is safe" {
	assert_refused skl CPU_CLK_UNHALTED:5999 "use at least 6000"
	assert_refused skl BR_INST_RETIRED:0 "use at least 500"
	assert_refused skl cpu-clock:9999 "use at least 10000 (nanoseconds)"
	assert_codes skl CPU_CLK_UNHALTED:6000 0x3c BR_INST_RETIRED:500 0xc4
}

@test "what makes no sense is refused with the reason" {
	assert_refused skl cycles:100000:0:0:0 "nothing to count"
	assert_refused skl cycles:mg=0:mh=0 "nothing to count"
	assert_refused skl cycles:100000:0:2 "must be 0 or 1"
	assert_refused skl cycles:100000:0:1:1:1 "too many fields"
	assert_refused skl cycles:1e6 "not a whole number"
	assert_refused skl cycles:100000:freq=100 "two rates"
	assert_refused skl '{cycles,instructions' "has no }"
	assert_refused skl $'{\v},' "no event is named"
}

@test "operf and ocount refuse a bad event before they run the command" {
	run -1 operf -e cycels touch ran
	assert_contains "$output" "did you mean cycles"
	run -1 ocount -e cycels touch ran
	assert_contains "$output" "did you mean cycles"
	[[ ! -e ran ]]
}

@test "a tracepoint has a sample for each time that it is passed" {
	need_tracepoints
	bounded operf -e SYSCALLS:sys_enter_write:1 dd if=/dev/zero of=/dev/null count=123 status=none
	assert_equal "$(sql 'SELECT event, app, sum(count) FROM samples GROUP BY 1, 2')" \
		"syscalls:sys_enter_write|dd|123"
}

@test "a mistyped tracepoint suggests the nearest" {
	need_tracepoints
	run -1 ophelp --encode syscalls:sys_enter_writ
	assert_contains "$output" "did you mean syscalls:sys_enter_write"
}

@test "with a count, every so many page faults make a sample" {
	# The kernel keeps a count for each CPU, so each may hold back part of a sample.
	bounded operf -e page-faults:100:u "$BIN/counted_faults" 5000
	assert_near "$(count_where "symbol = 'fault_quickly'")" 150 5
	assert_near "$(count_where "symbol = 'fault_slowly'")" 50 5
}

@test "by frequency, shares follow the page faults and not the samples" {
	bounded operf -F 4000 -e page-faults:u "$BIN/counted_faults" 20000
	local row samples share
	row=$(opreport -l --format=json | jq -r '.rows[0] | "\(.symbol) \(.samples) \(.percent)"')
	read -r _ samples share <<<"$row"
	assert_equal "${row%% *}" fault_quickly
	assert_near "$share" 75 4
	assert_equal "$samples" "$(count_where "symbol = 'fault_quickly'")"
	assert_between "$((100 * samples / $(count_where 1)))" 1 65
}
