#!/usr/bin/env bats
# Every view and export tells the same story, says what it leaves out, and holds no secret.

load made_up

export PYTHONDONTWRITEBYTECODE=1

# page_data OPEXPORT_ARGUMENT...: the page's JSON
page_data() {
	opexport --format=html "$@" | python3 "$BATS_TEST_DIRNAME/export_parsers.py"
}

# every_export OPEXPORT_ARGUMENT...: all of them, unpacked
every_export() {
	local format
	for format in folded svg pprof callgrind speedscope trace perf-script clickhouse; do
		opexport --format "$format" "$@" | gzip -cdf | tr -d '\0'
	done
	page_data "$@"
}

@test "random selections give the same totals, weights and callers everywhere" {
	need_tools python3 tmux optop
	need_root
	mkdir empty
	cp "$TESTS/frozen/format-1.db" all.db
	chmod u+w all.db
	# An empty run brings it up to today's format.
	operf --quiet --append --db all.db --events major-faults:1000000 true
	build hiccup hiccup.c
	operf --quiet --db timed.db --off-cpu --ring-pages 2048 --events cpu-clock:1000000 ./hiccup >/dev/null
	LC_ALL=C.UTF-8 python3 "$BATS_TEST_DIRNAME/views_agree.py" all.db "${OPLITE_SEED:-1}" "${OPLITE_CASES:-8}" timed.db
}

@test "--inline names the inlined caller of a timed call, and changes no other" {
	make_stacks <<-'EOF'
		1|app|main>helper;leaf_a>body
		1|app|main;jumper>start;leaf_b
		1|app|main;other;leaf_c
	EOF
	# shellcheck source=tests/cli/made_up_calls.bash
	source "$BATS_TEST_DIRNAME/made_up_calls.bash"
	time_calls main:leaf_a:3 jumper:leaf_b:2 other:leaf_c:1
	sqlite3 oprofile_data/current.db "UPDATE timing SET is_tail_call = 1 WHERE calls = 2;
		UPDATE probe SET address = id"
	assert_equal "$(opreport --callers --inline --format=csv -n | cut -d, -f1,2 | xargs)" \
		"leaf_a,helper leaf_b,jumper leaf_c,other"
	assert_equal "$(opreport --stacks --inline --format=csv -n | cut -d, -f2 | xargs)" \
		"main;helper;leaf_a main;jumper;leaf_b main;other;leaf_c"
}

@test "warnings follow weights" {
	make_stacks "UPDATE symbol SET named = 0 WHERE name = 'heavy'" <<-'EOF'
		99|app|main;light|cpu-clock|1000000
		1|app|[truncated];heavy|cpu-clock|1000000
	EOF
	run -0 opreport --tree
	assert_contains "$output" "50% of the samples have no function name"
	assert_contains "$output" "50% of the stacks are cut short"
}

@test "a report says that it holds several runs, and that a command failed" {
	need_tools python3 jq
	record awk 'BEGIN { for (i = 0; i < 500000; i++) s += i }'
	assert_lacks "$(opreport -l)" "Counted in"
	record --append sh -c 'exit 7'
	local runs="Counted in 2 runs, added up: awk; sh"
	local failure="Counted in a command that failed with exit status 7"
	assert_equal "$(opreport -l | grep 'Counted in')" "$runs"$'\n'"$failure"
	assert_equal "$(page_data | jq -r '.scope[]')" "$runs"$'\n'"$failure"
	assert_contains "$(opreport --format=csv 2>&1 >/dev/null)" "$runs"
	assert_equal "$(opreport --info --format=json | jq -c '[.runs[].exit_status]')" "[0,7]"
	assert_contains "$(opreport --info)" "Exit       status 7"
}

@test "the page has each scaling and warning" {
	need_tools python3 jq
	make_stacks "UPDATE event SET time_enabled = 4e9, time_running = 1e9, counted = 1e9, sampled = 1e8;
		INSERT INTO loss(run, slice, cpu, cause, count) VALUES (1, 0, 0, 'lost', 9)" <<<'100|app|main;f'
	local db=oprofile_data/current.db
	run -0 jq -r '.scope[], .warnings[]' <(page_data)
	assert_contains "$output" "for 25.0% of the time (multiplexed), and did not scale it up"
	assert_contains "$output" "the samples cover 10% of"
	assert_contains "$output" "9 records were lost"
	run -0 jq -r '.scope[], .warnings[]' <(page_data --diff $db $db --normalize)
	assert_contains "$output" "and scaled it up"
	assert_contains "$output" "--normalize"
	assert_contains "$output" "9 records were lost"
}

@test "exports name the program without its arguments, unless --with-arguments is given" {
	need_tools python3 jq
	record --db SECRET.db awk 'BEGIN { for (i = 0; i < 500000; i++) s += i }' --key=SECRET
	mv SECRET.db p.db
	assert_lacks "$(every_export p.db)" SECRET
	assert_lacks "$(page_data --diff p.db p.db)" SECRET
	assert_equal "$(page_data p.db | jq -r '.recordings[0].name')" awk
	run -0 page_data p.db --with-arguments
	assert_contains "$output" "--key=SECRET"
	assert_contains "$output" "--db SECRET.db"
}

@test "no form of target lets an argument through" {
	need_tools jq
	make_stacks <<<'1|app|f'
	local origin line target expected
	while IFS='|' read -r origin line target expected; do
		sqlite3 oprofile_data/current.db "UPDATE run SET origin = '$origin',
			command_line = '${line//\'/\'\'}', target = '${target//\'/\'\'}'"
		assert_equal "$(opexport --format=speedscope | jq -r .name)" "$expected"
	done <<-'EOF'
		operf|operf 'a b'\''c' x|'a b'\''c' x|'a b'\''c'
		operf|operf -s a x|the whole system while running a x, on CPUs 0,1|the whole system while running a, on CPUs 0,1
		operf|operf process x while running y|process x while running y|process
		operf|operf a ', on CPU x'|a ', on CPU x'|a
		operf|operf --pid 1,2|processes 1,2|processes 1,2
		perf|perf record -- ./app x|./app x|./app
		perf|perf record ./app x|perf record ./app x|app
		perf|perf record ./app -- x|x|app
	EOF
}

@test "perf's options are answered with ours" {
	make_stacks <<<'1|app|f'
	cp oprofile_data/current.db x.db
	assert_refused "x.db is a profile; write --db x.db" -l -i x.db
	assert_refused "write --db oprofile_data" -i oprofile_data
	assert_refused "leave it out" --stdio
	assert_refused "write -t PERCENT" --percent-limit=1
	assert_contains "$(opannotate --stdio 2>&1)" "write --assembly"
	touch f
	opreport -l -i f
}

@test "the recorder's own samples stand apart" {
	need_tools python3 jq
	make_stacks "UPDATE app SET kind = 'recorder' WHERE name = 'operf'" <<<$'30|app|f\n10|operf|g'
	local db=oprofile_data/current.db
	assert_equal "$(page_data | jq -r '.places[] | select(.kind == "recorder").name')" "[recorder]"
	assert_contains "$(opexport --format=svg)" ">recorder</text>"
	assert_contains "$(opreport --diff $db $db)" "Counted without the recorder's own 10 samples"
}

@test "many light functions do not outweigh a heavy one in XML" {
	{
		echo '100|app|heavy|cpu-clock|100000000'
		seq -f '1|app|light%g|cpu-clock|50000' 100
	} | make_stacks
	# The first count is the binary's, and the second that of the heaviest function.
	opreport --xml | sed -n 's/^\([0-9]*\)<\/count>/\1/p' >counts
	awk 'NR == 2 { heavy = $1 } NR > 1 { all += $1 } END { exit (100 * heavy / all - 95.2) ^ 2 > 1 }' counts
}
