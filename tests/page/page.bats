#!/usr/bin/env bats
# opexport's HTML page, in Chromium. What each visit expects is in scenarios.js.

load helpers

# Parsing is in the first second, saving in the next two, and zip in the last.
export_four_seconds() {
	make_stacks "UPDATE sample SET slice = CASE count WHEN 5 THEN 1 WHEN 25 THEN 2 WHEN 20 THEN 3
			ELSE 0 END + (count = 10 AND stack IN (SELECT stack.id FROM stack JOIN frame
			ON frame.id = frame JOIN symbol ON symbol.id = symbol WHERE name = 'sys_write'))" <<-'EOF'
		30|app|main;parse|cpu-clock
		10|app|main;parse;parse;libc.so@copy|cpu-clock
		5|app|main;save;libc.so@copy|cpu-clock
		10|app|main;save;vmlinux@sys_write|cpu-clock
		25|app|main;save;vmlinux@sys_write;disk.ko@disk_write|cpu-clock
		20|zip|main|cpu-clock
		7|app|main;parse|misses
	EOF
	opexport -o page.html
}

@test "the flame graph is coloured by kind, zooms and inverts" {
	export_four_seconds
	visit flame
}

@test "a search marks frames, narrows tables and counts each stack once" {
	export_four_seconds
	visit search
}

@test "a range of time, a process and an event filter every view" {
	export_four_seconds
	visit filters
}

@test "the keyboard moves, zooms, sorts, chooses a range and changes the theme" {
	export_four_seconds
	visit keyboard
}

@test "markup in any name stays text, and the policy would stop it too" {
	local markup="'</script><img src=x>'"
	make_stacks "UPDATE symbol SET name = $markup WHERE name = 'leaf';
		UPDATE symbol SET name = CAST(x'610affe280ae' AS TEXT) WHERE name = 'main';
		UPDATE app SET name = $markup; UPDATE image SET name = $markup;
		UPDATE event SET name = $markup; UPDATE run SET target = $markup, host = $markup;
		UPDATE source_file SET path = '<img src=x>'" <<<'3|app|main;leaf'
	opexport --with-arguments -o page.html
	visit markup
}

@test "a flat profile of an hour shows application, image and function, by process" {
	make_profile "UPDATE run SET duration = 3600e9" <<-'EOF'
		4|/opt/demo/app|/opt/demo/app|work|0|1||||0|0|11
		3|/opt/demo/app|/opt/demo/app|work|0|1||||9|0|12
		1|/opt/demo/app|vmlinux|schedule|0|2||||3590|0|11
		2|swapper|vmlinux|cpu_idle|8|8||||5
	EOF
	opexport -o page.html
	visit flat
}

@test "a real recording's functions have opreport's counts" {
	need_tools jq
	record -g sqlite3 :memory: "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n
		WHERE i < 150000) SELECT count(DISTINCT hex(randomblob(8))) FROM n"
	opexport -o page.html
	visit functions | sort >shown
	(($(wc -l <shown) > 20))
	opreport --inclusive --merge=lib --format=json |
		jq -r '.rows[] | "\(.symbol) \(.self_samples) \(.samples)"' | sort | diff -u - shown
}

@test "a stack of 20,000 calls opens either way up" {
	make_deep_stack 20000
	edit_counts oprofile_data/current.db "DELETE FROM sample; UPDATE run SET totals_until = 9;
		INSERT INTO sample SELECT 0, 1, stack, count, NULL FROM total"
	bounded opexport -o page.html
	visit deep
}

# Five levels of ten calls each, and then five calls that no other stack shares, over 100 seconds.
@test "100,000 stacks of 5,000 functions zoom, search and filter" {
	make_stacks "CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
			(SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 611111) SELECT i FROM n;
		INSERT INTO symbol(id, image, address, name, named)
			SELECT i, 1, i, printf('step_%04d', i - 2), 1 FROM n WHERE i <= 5001;
		INSERT INTO frame(id, image, address, symbol) SELECT i, 1, i, i FROM n WHERE i <= 5001;
		INSERT INTO stack SELECT i, iif(i <= 111111, (i + 8) / 10, i - 100000),
			2 + iif(i <= 111111, i - 2, i * i / 7919 * 31) % 5000 FROM n;
		DELETE FROM sample; UPDATE run SET duration = 100e9, totals_until = 100;
		INSERT INTO sample SELECT i % 100, 1, i, 1, NULL FROM n WHERE i > 511111" <<<'1|app|main|cpu-clock'
	bounded opexport -o page.html
	visit wide >figures
	echo "# $(($(stat -c %s page.html) / 1024)) KiB; $(<figures)" >&3
}

# time_samples, from lines on stdin as timed.py takes them
time_samples() {
	need_tools python3
	python3 "$TESTS/page/timed.py" oprofile_data/current.db
}

export_waits() {
	make_stacks "$@" <<-'EOF'
		1|app|main;work|cpu-clock
		1|app|main;take;libc.so@lock;vmlinux@schedule|off-cpu|1
		1|app|main;load;libc.so@read;vmlinux@io_schedule|off-cpu|1
	EOF
	time_samples <<-'EOF'
		11|victim|work|0|500|1
		11|victim|schedule|500|3000||sleeping|holder
		11|victim|schedule|3000|3100||runnable|holder
		11|victim|io_schedule|3200|3202||uninterruptible|</script><img src=x>
		11|victim|io_schedule|3300|3303||uninterruptible|</script><img src=x>
		12|holder|work|0|4000|1
	EOF
	opexport -o page.html
}

@test "tracks tell running, blocked and runnable apart, zoom to a millisecond and filter the waits" {
	export_waits
	visit states
}

@test "waits that are kept by the second say what they lack" {
	make_stacks <<-'EOF'
		1|app|main|cpu-clock
		3|app|main;libc.so@read;vmlinux@schedule|off-cpu|300000000
		1|zip|main|misses
	EOF
	opexport -o page.html
	visit seconds
}

@test "a real recording's waits are those of opreport --waits" {
	need_tools jq
	build wait_kinds wait_kinds.c
	record --off-cpu ./wait_kinds mutex
	opexport -o page.html
	visit waits | sort >shown
	grep -q 'mutex_lock.* victim' shown
	opreport --waits --threshold 0 --format=json |
		jq -r '.rows[] | "\(.function // "-") \(.caller // "-") \(.count)"' | sort | diff -u - shown
}

@test "Back, reload and a link restore the view, and a range keeps the zoom" {
	export_four_seconds
	visit address
}

@test "a search leads to a match under a narrow frame, and agrees with the tables" {
	make_stacks <<-'EOF'
		50000|app|main;a
		1|app|main;b;c;needle
		50000|app|main;d
	EOF
	opexport -o page.html
	visit needle
}

@test "names and line numbers are whole at 1024 and 390 pixels, and a line leads to its tab" {
	export_waits "UPDATE symbol SET name = 'wait_for_the_next_item_of_the_ordered_queue' WHERE name = 'take';
		UPDATE source_file SET path = '/src/the_rather_long_name_of_a_source_file.c'"
	visit narrow
}

@test "a timed function has its callers and backtraces" {
	make_stacks <<<'1|app|main;load;lookup'
	# shellcheck source=tests/cli/made_up_calls.bash
	source "$BATS_TEST_DIRNAME/made_up_calls.bash"
	time_calls load:lookup:5
	opexport -o page.html
	visit origins
}

# export_crowd MILLISECONDS: 1,000 threads for 10 s, each with a sample that often
export_crowd() {
	make_stacks "UPDATE run SET duration = 10e9" <<<'1|app|main;f|cpu-clock'
	seq 1000 | sed "s/.*/&|worker|f|0|10000|$1/" | time_samples
	bounded opexport -o page.html
	visit crowd >figures
	echo "# $(($(stat -c %s page.html) / 1024)) KiB; $(head -1 figures)" >&3
}

@test "a million samples of 1,000 threads keep their times" {
	export_crowd 10
	assert_equal "$(tail -n +2 figures)" "cpu-clock: 1,000 samples, 1.00 s; recorded for 10.0 s"
}

@test "two million samples get coarser times, and the page says so" {
	export_crowd 5
	assert_contains "$(<figures)" "cpu-clock: 2,000 samples, 2.00 s"
	assert_contains "$(<figures)" "Times are rounded to 10"
}

@test "a difference is red, blue or grey" {
	printf '%s|app|main;%s|cpu-clock\n' 2000 dropped 1000 slower 5000 steady | make_stacks
	mv oprofile_data/current.db old.db
	printf '%s|app|main;%s|cpu-clock\n' 1000 added 2000 slower 5010 steady | make_stacks
	opexport --diff old.db oprofile_data/current.db -o page.html
	visit diff
}

@test "call timings are drawn by self time, with no timeline or lines" {
	make_stacks "INSERT INTO probe(run, kind, name, image, image_path, address) VALUES
			(1, 'function', 'lookup', 'app', '/opt/demo/app', 16);
		INSERT INTO timing(probe, task, stack, calls, timed, wall, self, shortest, longest)
			SELECT 1, 1, id, 4, 4, 8e6, 6e6, 2e6, 2e6 FROM stack WHERE parent;
		UPDATE run SET duration = 5e9" <<<'9|app|main;lookup'
	opexport -o page.html event:self-time
	visit selfTime
}

@test "call timings make a page without samples, with histograms, by process" {
	make_profile "DELETE FROM sample; DELETE FROM total;
		INSERT INTO probe(run, kind, name, image, image_path, address, inner_cost) VALUES
			(1, 'function', 'lookup', 'app', '/opt/demo/app', 16, 500),
			(1, 'function', '</script><img src=x>', 'app', '/opt/demo/app', 32, 0);
		INSERT INTO timing(probe, task, calls, timed, wall, on_cpu, self, shortest, longest) VALUES
			(1, 1, 90, 90, 92880, 90000, 80000, 1032, 1032), (1, 2, 10, 10, 2e7, 1e6, 1e7, 2e6, 2e6),
			(2, 1, 3, 0, 0, 0, 0, 0, 0);
		INSERT INTO bucket(timing, least, count) VALUES (1, 1024, 90), (2, 1998848, 10)" <<-'EOF'
		1|/opt/demo/app|/opt/demo/app|work|0|1||||0|0|11
		1|/opt/demo/app|/opt/demo/app|work|0|1||||0|0|12
	EOF
	run -0 opexport -o page.html
	assert_equal "$output" ""
	visit calls
	run -1 opexport -o page.html absent
	assert_contains "$output" "no calls match"
}

@test "a page with no samples, and one that was cut short, say so" {
	make_stacks "DELETE FROM sample; DELETE FROM total" <<<'1|app|main'
	opexport -o page.html
	visit empty
	truncate -s -200 page.html
	visit damaged
}

@test "the runtime's switch folds every view, and is kept in the address" {
	make_stacks "UPDATE image SET kind = 'jit' WHERE name = 'jit'" <<-'EOF'
		6|python3|Py_RunMain;jit@py::main;PyEval;jit@py::hot;PyEval
		4|python3|Py_RunMain;jit@py::main;PyEval
	EOF
	opexport -o page.html
	visit runtime
}

@test "the heading names filters and warnings" {
	make_stacks "INSERT INTO note(run, text, is_warning) VALUES (1, 'it rained', 1);
		UPDATE symbol SET name = '</script><img src=x>' WHERE name = 'f'" <<<'1|app|main;f'
	opexport -o page.html --focus '</script><img src=x>'
	visit remarks
}
