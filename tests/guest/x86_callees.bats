#!/usr/bin/env bats
# optime --callees in the kernel and a stock module, with ftrace's function_graph as the truth.
# shellcheck source-path=SCRIPTDIR disable=SC2154

source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

guest_configure() {
	echo 'losetup --sector-size 512 /dev/loop0; losetup --sector-size 512 /dev/loop0'
}

guest_copy() {
	echo 'dd if=/dev/zero of=/dev/null bs=16k count=25 status=none'
}

# function_graph slows the whole of an emulated kernel, so it runs apart from optime.
guest_trace_graph() {
	local tracing=/sys/kernel/tracing
	echo lo_ioctl vfs_write read_zero >$tracing/set_graph_function
	echo 3 >$tracing/max_graph_depth
	echo 0 >$tracing/tracing_on
	echo function_graph >$tracing/current_tracer
	echo 1 >$tracing/options/funcgraph-proc
	echo 0 >$tracing/options/funcgraph-irqs
	echo 65536 >$tracing/buffer_size_kb
	echo 1 >$tracing/tracing_on
	sh -c "$(guest_configure); $(guest_copy)"
	echo 0 >$tracing/tracing_on
	cat $tracing/trace >graph
	echo 0 >$tracing/options/funcgraph-proc
	echo 1 >$tracing/options/funcgraph-irqs
	echo nop >$tracing/current_tracer
	echo 1 >$tracing/tracing_on
	echo 0 >$tracing/max_graph_depth
	: >$tracing/set_graph_function
}

scenario_graph() {
	local tracing=/sys/kernel/tracing
	[ -e $tracing/events ] || mount -t tracefs nodev $tracing
	modprobe loop
	truncate -s 1M disk
	losetup /dev/loop0 disk
	guest_time module -f lo_ioctl@loop --callees sh -c "$(guest_configure)"
	echo vfs_write >$tracing/set_ftrace_filter
	echo function >$tracing/current_tracer
	guest_time kernel -f vfs_write@kernel,read_zero@kernel --callees sh -c "$(guest_copy)"
	grep -c ' dd-.* vfs_write <-' $tracing/trace >theirs
	echo nop >$tracing/current_tracer
	: >$tracing/set_ftrace_filter
	guest_trace_graph
	losetup -d /dev/loop0
	cut -d ' ' -f 1 $tracing/available_filter_functions >traceable
}

setup_file() {
	# Tracing every function can outlast a tick of the host's clock, and starve an emulated kernel.
	run_scenarios "$X86_GUEST" --smp 1 --icount 0
}

# graph_callees FUNCTION: "callee|calls" for each. function_graph shows the first functions of an
# interrupt or a page fault as if they were callees.
graph_callees() {
	awk -F '|' -v wanted="$1" '$1 ~ / (dd|losetup)-[0-9]/ && $NF ~ /\(\)( \{|;)/ {
		depth = match($NF, /[^ ]/)
		name = substr($NF, depth)
		sub(/[ (].*/, "", name)
		open[depth] = name
		if (open[depth - 2] == wanted && name !~ /^(irq_|__sysvec_|__common_interrupt)/ &&
			name !~ /^(handle_mm_fault|lock_mm_and_find_vma|up_read)$/)
			calls[name]++
	} END { for (name in calls) print name "|" calls[name] }' graph | LC_ALL=C sort | paste -sd ' '
}

# timed_callees FUNCTION: the same from the timed tree, without those that ftrace cannot see
timed_callees() {
	report_query "SELECT t.function, t.calls FROM t JOIN t AS up ON t.parent = up.node
		WHERE up.function = '$1' AND t.calls = t.timed" --tree | tr ' ' '\n' |
		awk -F '|' 'NR == FNR { known[$1]; next } $1 in known' traceable - |
		LC_ALL=C sort | paste -sd ' '
}

@test "a stock module's callees and their counts are function_graph's" {
	use_scenario graph
	recall_success module
	assert_contains "$(graph_callees lo_ioctl)" "|2"
	assert_equal "$(timed_callees lo_ioctl)" "$(graph_callees lo_ioctl)"
}

@test "so are the kernel's, through pointers and static calls, while another tracer runs" {
	use_scenario graph
	recall_success kernel
	assert_matches "$output" '^ +25 .* kernel +write_null  \(by pointer; not followed\)$'
	assert_equal "$(timed_callees vfs_write)" "$(graph_callees vfs_write)"
	assert_contains "$(graph_callees read_zero)" "__cond_resched|100"
	assert_equal "$(timed_callees read_zero)" "$(graph_callees read_zero)"
	assert_equal "$(<theirs)" 25
}
