#!/usr/bin/env bats
# What the importers of Perfetto, the Firefox Profiler and FlameGraph need of names and ids.
# tests/page/speedscope.bats has a real reader.

# shellcheck source=tests/cli/made_up.bash
source "$BATS_TEST_DIRNAME/made_up.bash"

@test "in perf script text no function begins with a parenthesis, and a module is the kernel's" {
	make_stacks "UPDATE run SET resolution = 0;
		UPDATE symbol SET name = '(anonymous namespace)::save(int)' WHERE name = 'save';
		UPDATE symbol SET name = '(open' WHERE name = 'open'" <<<'1|app|save;open;vmlinux@sys_write;disk.ko@put'
	assert_equal "$(opexport --format=perf-script | sed -nE 's/^\t *\w+ //p')" \
		"put ([kernel.kallsyms].disk)
sys_write ([kernel.kallsyms])
{open (/opt/demo/app)
{anonymous namespace}::save(int) (/opt/demo/app)"
}

@test "in perf script text a thread's name cannot be taken for anything else" {
	make_stacks "UPDATE run SET resolution = 0" <<<'1|app|main'
	local pair
	for pair in '|_' '#a|_#a' '{a}|_{a}' ' a|_ a' 'GC 12|GC_12' 'a 1.5: b|a_1.5: b' 'V8 Worker|V8 Worker'; do
		sqlite3 oprofile_data/current.db "UPDATE task SET comm = '${pair%|*}', pid = 5, tid = 6"
		assert_equal "$(opexport --format=perf-script | sed -n 's/ \[000\].*//p')" "${pair#*|}  5/6"
	done
}

@test "in a trace, a task that has lost its ids does not share the idle task's track" {
	need_tools jq
	make_profile "UPDATE run SET resolution = 0; UPDATE event SET is_clock = 1;
		UPDATE task SET pid = -1, tid = -1 WHERE tid = 7" <<-'EOF'
		5|swapper|/vmlinux|wait|16|16||||0|0|0|0
		5|/app|/vmlinux|do_exit|32|32||||0|1|7|7
	EOF
	assert_equal "$(opexport --format=trace | jq -c '[.traceEvents[] | select(.ph == "B") | [.pid, .tid]] | sort')" \
		"[[0,0],[0,4194304]]"
}
