#!/usr/bin/env bats
# opexport's formats, byte for byte.

load made_up

# assert_folded OPEXPORT_ARGUMENT...: stdin is what it must write
assert_folded() {
	opexport --format=folded "$@" >export.out
	diff -u - export.out
}

@test "folded lines are merged by name and sorted" {
	make_stacks <<-'EOF'
		1|zed|main
		2|app|main;work;liba.so@copy
		4|app|main;work;libb.so@copy
		8|app|main>step;work
		16|app|main;work
		32|app|main;add
		1|app|[truncated];work
	EOF
	assert_folded <<-'EOF'
		app;[truncated];work 1
		app;main;add 32
		app;main;work 24
		app;main;work;copy 6
		zed;main 1
	EOF
	assert_folded --inline --focus step <<<'app;step;work 8'
	assert_folded zed <<<'zed;main 1'
	assert_folded -i add -f <<<'/opt/demo/app;main;add 32'
}

@test "a name cannot break a line or add a frame" {
	make_stacks "UPDATE symbol SET name = 'L;x' || char(10, 27) || ' 5' WHERE name = 'a';
		UPDATE symbol SET name = '' WHERE name = 'b'; UPDATE app SET name = 'x;y'" <<<'3|app|a;b'
	assert_folded <<<'x:y;L:x\x0a\x1b 5;? 3'
}

@test "several events need a choice, and varying periods count events" {
	make_stacks "UPDATE event SET period = 0, frequency = 997 WHERE name = 'misses'" <<-'EOF'
		3|app|main|cycles
		2|app|main|misses|12345
	EOF
	run -1 opexport
	assert_contains "$output" "here are cycles:750000, misses; choose with event:NAME"
	assert_folded event:cycles <<<'app;main 3'
	assert_folded event:misses <<<'app;main 12345'
}

@test "wall time is in microseconds" {
	make_stacks <<-'EOF'
		100|app|nap|cpu-clock
		2|app|nap;vmlinux@schedule|off-cpu|300000600
	EOF
	assert_folded <<-'EOF'
		app;nap 100000
		app;nap;schedule 300001
	EOF
	assert_folded event:off-cpu <<<'app;nap;schedule 300001'
	assert_folded event:cpu-clock <<<'app;nap 100'
}

@test "-o writes a file, but not over a profile or after a mistake" {
	make_stacks "UPDATE run SET separate_thread = 1, separate_cpu = 1" <<<'3|app|main'
	run -0 opexport -o out.folded
	assert_equal "$output|$(<out.folded)" "|app;main 3"
	run -1 opexport -o out.folded --focus absent
	assert_equal "$(<out.folded)" "app;main 3"
	run -1 opexport -o oprofile_data/current.db
	assert_contains "$output" "is a profile"
	run -1 opexport -o /dev/full
	run -1 opexport --format=png
	assert_contains "$output" folded
}

@test "a flat profile gives stacks of one, and a hint" {
	make_profile <<<'5|/opt/demo/app|/opt/demo/app|work'
	assert_folded 2>export.err <<<'app;work 5'
	assert_contains "$(<export.err)" "record with operf -g"
}

@test "a stack of 200,000 calls is one line" {
	make_deep_stack 200000
	edit_counts oprofile_data/current.db "DELETE FROM total WHERE stack < 200000"
	ulimit -s 512
	assert_equal "$(bounded opexport | tr ';' '\n' | uniq -c | xargs)" "1 app 199999 f 1 f 1"
}

@test "a large profile shows progress, on a terminal only" {
	need_tools script
	make_stacks "CREATE TABLE ballast AS SELECT zeroblob(5000000)" <<<'3|app|main'
	TERM=xterm run -0 script -qec "opexport -o out.folded" /dev/null </dev/null
	assert_contains "$output" "reading the samples" writing
	run -0 opexport
	assert_equal "$output" "app;main 3"
}

@test "a file's name chooses the format, and an unknown extension is told" {
	make_stacks <<<'1|app|f'
	opexport -o x.json
	jq -e .profiles x.json
	opexport -o x.pb
	opexport --format=pprof | cmp - x.pb
	run -0 opexport -o x.out
	assert_contains "$output" "so it gets folded text"
}

@test "--drift and --tolerance decide what a picture takes for a change" {
	make_stacks <<<$'5000|app|f\n5000|app|g'
	mv oprofile_data/current.db old.db
	make_stacks <<<$'7000|app|f\n7000|app|g'
	assert_contains "$(opexport --diff old.db --format=svg)" "+40.0%, taken for drift and noise"
	assert_contains "$(opexport --diff old.db --format=svg --drift 0)" "+40.0%)"
	assert_contains "$(opexport --diff old.db --format=svg --drift 0 --tolerance 50)" "+40.0%, within noise"
	run -1 opexport --drift 0
}

@test "folded stacks and callgrind count nominal periods, also if samples differ in weight" {
	make_stacks <<-'EOF'
		4|app|main;brief;a|cpu-clock|400000
		4|app|main;brief;b|cpu-clock|400000
		4|app|main;brief;c|cpu-clock|400000
		4|app|main;brief;d|cpu-clock|400000
		4|app|main;brief;e|cpu-clock|400000
		7|app|main;long|cpu-clock
	EOF
	assert_equal "$(opexport 2>&1)" $'app;main;brief;b 1\napp;main;brief;d 1\napp;main;long 7'
	assert_contains "$(opexport --format=callgrind)" "cpu-clock (samples)" "totals: 9"
	sqlite3 oprofile_data/current.db "UPDATE event SET is_clock = 0"
	assert_equal "$(opexport --format=speedscope | jq -c '.profiles[0] | [.name, .endValue, (.weights | add)]')" \
		'["cpu-clock (samples)",9,9]'
}
