#!/usr/bin/env bats
# ophelp's options. --doctor tries whole CPUs, so its tests are in guest/x86_counting.bats.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"

# entry NAME: that event's lines of $output
entry() {
	awk -v start="$1: (counter: all)" '!/^\t/ { inside = $0 == start } inside' <<<"$output"
}

on_skylake() {
	need_x86_64
	run "${STATUS:--0}" ophelp --cpu-type i386/skylake "$@"
}

# bats test_tags=quick
@test "the list has OProfile's layout, with descriptions and masks" {
	on_skylake
	assert_contains "${lines[0]}" 'available events for CPU type "Intel Skylake"'
	assert_equal "$(entry INST_RETIRED)" "INST_RETIRED: (counter: all)
	Instructions retired (min count: 6000)
	Also called RETIRED_INSTRUCTIONS"
	assert_contains "$(entry L2_RQSTS)" $'\n\tUnit masks (default 0xff)\n\t----------\n' \
		$'\n\t0x3f: (name=MISS) '
	assert_lacks "$output" "Cannot be opened here" syscalls:
}

@test "the list marks what cannot be opened here" {
	run -0 ophelp
	assert_contains "$(entry page-faults)" "Page faults (min count: 1)"
	assert_lacks "$(entry page-faults)" "Cannot be opened"
	if ocount -e instructions:u true &>/dev/null; then
		assert_lacks "$(entry instructions)" "Cannot be opened"
	else
		assert_contains "$(entry instructions)" "Cannot be opened here"
	fi
}

@test "--search looks in names, masks and descriptions, in any case" {
	on_skylake --search llc_miss
	assert_contains "$output" "LLC_MISSES: "
	assert_lacks "$output" "page-faults: "
	on_skylake --search stlb_any
	assert_contains "$output" "TLB_FLUSH: "
	on_skylake --search "WAITED for storage"
	assert_equal "$(grep -c 'counter: all' <<<"$output") ${lines[1]}" "1 major-faults: (counter: all)"
}

@test "a search that finds nothing fails, with the nearest names" {
	run -1 ophelp --search page-fualts
	assert_contains "$output" "no event mentions 'page-fualts'" page-faults
}

@test "--tracepoints and --search list tracepoints" {
	need_root
	grep -qw tracefs /proc/filesystems || cannot_run_here "this kernel has no tracefs"
	ophelp --tracepoints | grep -c '^sched:sched_switch: (counter: all)$'
	ophelp --search sched_switch | grep -c '^sched:sched_switch: (counter: all)$'
}

@test "--xml is well formed, with OProfile's elements" {
	need_tools xmllint
	on_skylake --xml
	assert_equal "$(xmllint --xpath 'string(/help_events/header/@title)' - <<<"$output")" \
		"Intel Skylake"
	assert_equal "$(xmllint --xpath 'string(/help_events/event[@event_name="L2_RQSTS"]
		/unit_masks/unit_mask[@name="MISS"]/@mask)' - <<<"$output")" 63
}

@test "--cpu-type takes libpfm4's names too, and lists them if it is wrong" {
	need_x86_64
	run -0 ophelp -c hsw -r
	assert_equal "$output" "Intel Haswell"
	run -1 ophelp -c pentium9
	assert_contains "$output" "no CPU type 'pentium9'" " skl, " amd64_fam19h_zen3
}

@test "--get-cpu-type prints one line" {
	run -0 ophelp --get-cpu-type
	assert_equal "${#lines[@]}" 1
}

@test "--get-default-event prints a specification that is accepted" {
	run -0 ophelp --get-default-event
	[[ $output =~ ^CPU_(CLK_UNHALTED|CYCLES):100000:0:1:1$ ]]
	ophelp --check-events "$output"
}

@test "a name alone gives its code in decimal" {
	on_skylake CPU_CLK_UNHALTED LLC_MISSES
	assert_equal "$output" $'60\n46'
	run -0 ophelp -c amd64_fam17h_zen2 RETIRED_FUSED_INSTRUCTIONS
	assert_equal "$output" $((0x1d0))
}

@test "--check-events numbers good events and refuses bad ones" {
	on_skylake --check-events CPU_CLK_UNHALTED:100000 LLC_MISSES:6000:0x41
	assert_equal "$output" "0 1 "
	STATUS=-1 on_skylake -e CPU_CLK_UNHALTED:100
	STATUS=-1 on_skylake -e
}

@test "--ignore-count reads events as ocount does" {
	on_skylake --ignore-count --unit-mask L2_RQSTS:63:0:1
	assert_equal "$output" 63
	STATUS=-1 on_skylake -i -e CPU_CLK_UNHALTED:100000
	assert_contains "$output" "counting takes no count"
}

@test "--callgraph asks for fifteen times the least count" {
	on_skylake --callgraph 8 -e CPU_CLK_UNHALTED:90000
	on_skylake --callgraph 0 -e CPU_CLK_UNHALTED:89999
	STATUS=-1 on_skylake --callgraph 8 -e CPU_CLK_UNHALTED:89999
	assert_contains "$output" "at least 90000"
}

@test "--unit-mask gives the default mask, and --extra-mask the bits above it" {
	on_skylake -u LLC_MISSES:6000
	assert_equal "$output" 65
	on_skylake --extra-mask CYCLE_ACTIVITY:100000:STALLS_TOTAL
	assert_equal "$output" $((4 << 24))
}

# bats test_tags=quick
@test "--encode prints one line for each event" {
	on_skylake --encode LLC_MISSES:6000:0x41:0:1
	assert_equal "$output" "type=4 config=0x412e config1=0x0 config2=0x0 period=6000 \
exclude_kernel=1 exclude_user=0 precise_ip=best name=LLC_MISSES"
	on_skylake --encode cycles,cs,cycles
	assert_equal "${#lines[@]}" 2
}

@test "--help and --version succeed, and misuse does not" {
	run -0 ophelp --help
	assert_contains "$output" --search --doctor
	run -0 ophelp --version
	run -1 ophelp -r -d
	assert_contains "$output" "one at a time"
	run -1 ophelp --search two words
	run -1 ophelp --no-such-option
	run -1 sh -c 'ophelp -d >/dev/full'
}
