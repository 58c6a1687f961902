#!/usr/bin/env bats
# optime's use of ftrace: counting whole modules, and the deepest stack.
# shellcheck source-path=SCRIPTDIR disable=SC2154,SC2016

source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

guest_prepare() {
	[ -e /sys/kernel/tracing/events ] || mount -t tracefs nodev /sys/kernel/tracing
	modprobe -a xfs loop
	insmod /work/bin/shapes.ko
	copy_kallsyms
}

guest_has_no_instance() {
	[[ $(ls /sys/kernel/tracing/instances) != *oplite* ]]
}

guest_stack_tracer_state() {
	cat /proc/sys/kernel/stack_tracer_enabled /sys/kernel/tracing/stack_max_size | paste -sd ' '
}

guest_stack_tracer_is() {
	[[ $(guest_stack_tracer_state) == "$1" ]]
}

# Another function tracer watches the same run, and is the reference.
scenario_module() {
	local theirs=/sys/kernel/tracing/instances/theirs
	truncate -s 300M /tmp/xfs.img
	mkfs.xfs -q /tmp/xfs.img
	mkdir $theirs /tmp/xfs
	echo 0 >$theirs/tracing_on
	echo 8192 >$theirs/buffer_size_kb
	echo ':mod:xfs' >$theirs/set_ftrace_filter
	echo function >$theirs/current_tracer
	echo 1 | tee $theirs/options/{function-fork,sym-offset}
	echo 0 >$theirs/options/context-info
	guest_time xfs -q --no-lines --count-only -f '*@xfs' sh -ec 'echo $$ >$0/set_ftrace_pid; echo 1 >$0/tracing_on
		mount -o loop /tmp/xfs.img /tmp/xfs
		for name in 1 2 3 4 5 6 7 8; do echo text >/tmp/xfs/$name; done
		sync /tmp/xfs/1; rm /tmp/xfs/2; umount /tmp/xfs' $theirs
	cat $theirs/trace >reference
	cat $theirs/current_tracer >their_tracer
	ls /sys/kernel/tracing/instances >instances
	rmdir $theirs
	rm /tmp/xfs.img
}

scenario_shapes() {
	local run='echo $0 >/sys/module/shapes/parameters/calls'
	guest_time kernel -q --count-only -f '*@shapes,*@kernel' --no-lines sh -c "$run" 100
	guest_time lossy --count-only -f '*@shapes,*@loop,vfs_*@kernel' --ring-pages 4 --no-lines \
		sh -c "$run" 20000
}

scenario_attached() {
	mkfifo go
	sh -c 'read -r _ <go; (echo 7 >/sys/module/shapes/parameters/calls)' &
	start_recording attached optime --db attached.db --count-only -f '*@shapes,vfs_*@kernel' \
		--no-lines -p $!
	echo 1000 >/sys/module/shapes/parameters/calls
	echo >go
	wait "$recording_job"
}

scenario_killed() {
	start_recording killed optime --db killed.db --count-only -f '*@xfs' -s
	ls /sys/kernel/tracing/instances >during
	kill -KILL "$(recorder_pid)"
	wait_until guest_has_no_instance
	cat /sys/kernel/tracing/enabled_functions >patched
	set_kernel ftrace_enabled 0
	guest_time off --count-only -f '*@xfs' true
	guest_time stack_off --deepest-stack true
	set_kernel ftrace_enabled 1
}

scenario_stack() {
	echo 15000 >/sys/kernel/tracing/stack_max_size
	guest_time deepest --deepest-stack sh -c 'echo 1 >/sys/module/shapes/parameters/stack'
	guest_stack_tracer_state >after
	cat /sys/kernel/tracing/stack_trace >reference
	guest_time killed --deepest-stack sh -c 'read -r on </proc/sys/kernel/stack_tracer_enabled
		echo $on >during; kill -KILL $PPID'
	wait_until guest_stack_tracer_is "0 15000"
	capture second flock /sys/kernel/tracing/stack_max_size optime --deepest-stack true
	echo 1 >/sys/kernel/tracing/stack_trace_filter
	guest_time filtered --deepest-stack true
	set_kernel stack_tracer_enabled 1
	guest_time busy --deepest-stack true
	guest_stack_tracer_state >theirs
	set_kernel stack_tracer_enabled 0
	: >/sys/kernel/tracing/stack_trace_filter
	echo 0 >/sys/kernel/tracing/stack_max_size
}

# If there can be no guest, run_scenarios says why.
build_shapes() {
	local cache objects=$BATS_FILE_TMPDIR/shapes
	cache=$("$GUEST/prepare" "$X86_GUEST" 2>/dev/null) || return 0
	mkdir -p "$objects" "$RESULTS/bin"
	cp "$GUEST"/modules_ftrace/* "$objects"
	env -i PATH="$PATH" make -s -C "$(realpath "$cache/headers/source")" \
		O="$(realpath "$cache/headers/build")" M="$objects" CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp "$objects/shapes.ko" "$RESULTS/bin"
}

setup_file() {
	build_shapes
	# Tracing every function can outlast a tick of the host's clock, and starve an emulated kernel.
	run_scenarios "$X86_GUEST" --smp 1 --icount 0
}

# sites CONDITION: "function caller calls" for each call site, with a * after a caller that jumped
sites() {
	sql "SELECT function || ' ' || stacks.symbol || iif(tail_call, '* ', ' ') || sum(calls)
		FROM calls JOIN stacks AS entry USING (stack) JOIN stacks ON stacks.stack = entry.caller
		WHERE $1 GROUP BY function, entry.caller, tail_call" | LC_ALL=C sort
}

# The reference has lines such as "xfs_iget+0x4/0x9a0 [xfs] <-xfs_lookup+0xd2/0x110 [xfs]".
@test "a stock module's counts equal those of a function tracer that runs undisturbed beside it" {
	use_scenario module
	recall_success xfs
	assert_equal "$(<their_tracer) $(<instances)" "function theirs"
	assert_between "$(sql "SELECT count(DISTINCT function) FROM calls WHERE calls")" 300 3000
	assert_equal "$(calls "calls, exact" xfs_file_fsync)" "1|true"
	diff <(sql "SELECT function || ' ' || sum(calls) FROM calls WHERE calls GROUP BY function" | sort) \
		<(awk -F+ '/<-/ { n[$1]++ } END { for (f in n) print f, n[f] }' reference | sort)
	# The function tracer credits a tail call to the wrong caller, so those are left out.
	local query="SELECT function FROM calls WHERE tail_call"
	sql "$query" >jumped
	diff <(sites "function NOT IN ($query)") <(awk -F '[+]|<-' '
		NR == FNR { jumped[$0]; next }
		/<-/ && !($1 in jumped) { n[$0]++; name[$0] = $1 " " $3 }
		END { for (site in n) print name[site], n[site] }' jumped reference | LC_ALL=C sort)
}

@test "with the whole kernel counted, tail calls are told from calls through one pointer" {
	use_scenario shapes
	recall_success kernel
	assert_equal "$(sites "function GLOB '*leaf' AND calls.image GLOB 'shapes*'")" "\
jumps_to_leaf call_pointer 100
jumps_to_leaf jumps_twice* 100
leaf call_all 100
leaf call_pointer 100
leaf jumps_to_leaf* 200
other_leaf call_pointer 100"
	assert_equal "$(calls "calls, exact" param_attr_store)" "1|true"
}

@test "what a full buffer drops is counted" {
	use_scenario shapes
	recall_success lossy
	assert_contains "$output" "records were lost"
	assert_lacks "$output" " 0 lost"
	assert_equal "$(calls exact leaf)" false
	# call_all and all beneath it are 12 calls. The shell makes a few of the others.
	assert_between "$(sql "SELECT (SELECT sum(calls) FROM calls) + sum(count) FROM losses
		WHERE cause = 'lost'")" 240000 240100
}

@test "a running process is followed into its children, and no other is counted" {
	use_scenario attached
	recall_success attached
	assert_equal "$(calls "calls, exact" call_all)" "7|true"
}

@test "after SIGKILL no instance is left, and no function is patched" {
	use_scenario killed
	assert_contains "$(<during)" oplite-
	assert_lacks "$(<patched)" xfs
}

@test "with ftrace switched off, both uses say so" {
	use_scenario killed
	local name
	for name in off stack_off; do
		recall $name
		assert_equal "$status" 2
		assert_contains "$output" "ftrace is switched off"
	done
}

@test "a module's large frame is in the deepest stack, which is stored as the kernel gave it" {
	use_scenario stack
	recall_success deepest
	assert_matches "$output" '^ +[0-9]+ +60[0-9][0-9]  shapes +large_frame\+0x'
	assert_equal "$(report_query "SELECT depth_bytes, size_bytes, function || '+' || offset FROM t" \
		--deepest-stack)" "$(awk -F '[ /]+' '$2 ~ /^[0-9]+\)/ { print $3 "|" $4 "|" $5 }' reference |
		paste -sd ' ')"
	assert_equal "$(sql "SELECT function, module FROM deepest_stacks ORDER BY size_bytes DESC LIMIT 1")" \
		"large_frame|shapes"
	assert_contains "$(opreport --db "$DB")" large_frame
	assert_equal "$(opreport --db "$DB" --deepest-stack --format json | jq '.rows[0].position')" 0
	opimport --db merged.db "$DB" ../shapes/lossy.db
	assert_contains "$(opreport --db merged.db --deepest-stack)" large_frame
}

@test "the stack tracer is put back, even after SIGKILL, and is left alone while in use" {
	use_scenario stack
	assert_equal "$(<during) $(<after)" "1 0 15000"
	recall filtered
	assert_contains "$output" stack_trace_filter
	recall second
	assert_contains "$output" "another optime --deepest-stack is running"
	recall busy
	assert_equal "$status $(<theirs)" "2 1 15000"
	assert_contains "$output" "stack tracer is in use"
}
