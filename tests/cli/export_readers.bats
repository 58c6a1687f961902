#!/usr/bin/env bats
# opexport's pprof, callgrind and speedscope formats, as their own readers see them.

load made_up
load made_up_calls

SPEEDSCOPE=speedscope-1.25.0

make_two_events() {
	make_stacks "UPDATE event SET period = 0, frequency = 997 WHERE name = 'misses'" <<-'EOF'
		1|zed|main|cycles
		2|app|main;work;libc.so@copy|cycles
		4|app|main>step>inner;work|cycles
		8|app|main;work;walk;work;walk|cycles
		16|app|main;add|cycles
		3|app|main;add|misses|12345
	EOF
}

# reported COLUMN OPREPORT_ARGUMENT...: "function value", sorted
reported() {
	opreport --merge=lib --format=json "${@:2}" | jq -r --arg column "$1" '.rows | group_by(.symbol)[] |
		"\(.[0].symbol) \(map(.[$column]) | add)"' | sort
}

pprof() {
	HOME=$BATS_TEST_TMPDIR bounded go tool pprof "$@"
}

# pprof_top FIELD PPROF_ARGUMENT...: the same, from out.pprof; field 1 is flat and 4 cumulative
pprof_top() {
	pprof -top -nodefraction=0 "${@:2}" out.pprof |
		awk -v field="$1" 'rows && $field { print $6, $field } $1 == "flat" { rows = 1 }' | sort
}

# callgrind_top EVENT OPTION...: the same, from callgrind.out, without the applications
callgrind_top() {
	callgrind_annotate --auto=no --show-percs=no --threshold=100 --show="$1" --sort="$1" "${@:2}" \
		callgrind.out 2>&1 | tr -d , |
		awk '/WARNING|Use of/ { print } sub(/^\/src\/a.c:/, "", $2) && $1 + 0 { print $2, $1 }' | sort
}

# The schema comes with speedscope's package.
assert_fits_speedscope() {
	local folder=${OPLITE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/oplite}/$SPEEDSCOPE
	need_tools npm jsonschema
	if [[ ! -s $folder/schema.json ]]; then
		mkdir -p "$folder"
		bounded npm pack --silent "${SPEEDSCOPE/-/@}" >/dev/null ||
			cannot_run_here "speedscope's package cannot be fetched"
		tar -xzOf "$SPEEDSCOPE.tgz" package/dist/release/file-format-schema.json >"$folder/$$"
		mv "$folder/$$" "$folder/schema.json"
	fi
	jsonschema -i "$1" "$folder/schema.json"
}

# speedscope_stacks FILE PROFILE: as folded lines
speedscope_stacks() {
	jq -r --argjson index "$2" '.shared.frames as $frames | .profiles[$index] |
		[.samples, .weights] | transpose[] | "\(.[0] | map($frames[.].name) | join(";")) \(.[1])"' "$1" |
		sort
}

@test "pprof has opreport's totals for every event" {
	need_tools go
	make_two_events
	opexport -o out.pprof
	assert_equal "$(pprof_top 1 -noinlines -sample_index=cycles_samples)" \
		"$(reported samples -l event:cycles)"
	assert_equal "$(pprof_top 4 -noinlines -sample_index=cycles_samples)" \
		"$(reported samples --inclusive event:cycles)"
	assert_equal "$(pprof_top 4 -sample_index=cycles_samples)" \
		"$(reported samples --inclusive --inline event:cycles)"
	assert_equal "$(pprof_top 1 -sample_index=misses)" "add 12345"
	assert_equal "$(pprof_top 1 -tagfocus=app=zed)" "main 750000"
	run -0 pprof -raw out.pprof
	assert_contains "$output" "inner /src/a.c:99" "step /src/a.c:20" "main /src/a.c:10" \
		"/opt/demo/libc.so"
	assert_contains "$(pprof -top out.pprof)" "File: app"
}

@test "pprof takes filters, and does not inline twice" {
	need_tools go
	make_two_events
	opexport --inline --focus step -o out.pprof event:cycles
	assert_equal "$(pprof_top 4 -sample_index=samples | xargs)" "inner 4 step 4 work 4"
	assert_equal "$(pprof -traces out.pprof | grep -c inner)" 1
}

@test "callgrind has opreport's totals, also for recursion" {
	need_tools callgrind_annotate
	make_two_events
	opexport -o callgrind.out
	assert_equal "$(callgrind_top cycles)" "$(reported samples -l event:cycles)"
	assert_equal "$(callgrind_top cycles --inclusive=yes)" \
		"$(reported samples --inclusive event:cycles)"
	assert_equal "$(callgrind_top misses)" "add 12345"
	assert_contains "$(callgrind_annotate --show-percs=no callgrind.out | tr -s ' ')" \
		"31 12,345 PROGRAM TOTALS"
}

@test "callgrind puts samples on their lines, in the function's file or another" {
	need_tools callgrind_annotate
	printf '%s\n' one two three >a.c
	printf '%s\n' first second >b.h
	make_profile <<-EOF
		5|/opt/demo/app|/opt/demo/app|f|16|16|$PWD/a.c|1|2
		7|/opt/demo/app|/opt/demo/app|f|16|24|$PWD/a.c|1|3
		9|/opt/demo/app|/opt/demo/app|g|32|32|$PWD/a.c|1|3
		2|/opt/demo/app|/opt/demo/app|g|32|36|$PWD/a.c|1|2
	EOF
	sqlite3 oprofile_data/current.db "INSERT INTO source_file(id, path) VALUES (2, '$PWD/b.h');
		UPDATE frame SET file = 2 WHERE address = 36"
	opexport --format=callgrind >callgrind.out
	run -0 callgrind_annotate --show-percs=no --auto=yes callgrind.out
	assert_contains "$(tr -s ' ' <<<"$output")" "5 two" "16 three" "2 second"
	assert_lacks "$output" WARNING "=>"
}

@test "callgrind has true call counts where calls were probed, with samples or without" {
	need_tools callgrind_annotate
	make_stacks <<-'EOF'
		6|app|main;left;leaf
		2|app|main;right;leaf
	EOF
	time_calls left:leaf:1000 left:leaf:234 right:leaf:77
	opexport -o callgrind.out
	run -0 callgrind_annotate --tree=caller --threshold=100 callgrind.out
	assert_contains "$output" "a.c:left (1,234x)" "a.c:right (77x)" "a.c:main (6x)"
	assert_equal "$(callgrind_top probed_ns)" "leaf 13110"
	assert_equal "$(callgrind_top CPU_CLK_UNHALTED)" "leaf 8"
	opexport -o callgrind.out --to 1s
	assert_lacks "$(<callgrind.out)" 1234 probed_ns

	sqlite3 oprofile_data/current.db "DELETE FROM sample; DELETE FROM total; DELETE FROM context;
		DELETE FROM event"
	opexport -o callgrind.out --inline
	run -0 callgrind_annotate --tree=caller --threshold=100 callgrind.out
	assert_contains "$output" "a.c:left (1,234x)" "a.c:right (77x)"
	assert_lacks "$output" WARNING
}

@test "speedscope fits its schema, with a profile for each event" {
	make_two_events
	opexport -o out.speedscope.json
	assert_equal "$(speedscope_stacks out.speedscope.json 0)" "$(opexport event:cycles | sort)"
	assert_equal "$(speedscope_stacks out.speedscope.json 1)" "app;main;add 12345"
	assert_equal "$(jq -r '.profiles[] | .name, .endValue' out.speedscope.json | xargs)" \
		"cycles (samples) $(opreport --format=json event:cycles | jq '.events[0].samples') misses (events) 12345"
	assert_fits_speedscope out.speedscope.json
}

@test "wall time is in nanoseconds" {
	need_tools go callgrind_annotate
	make_stacks <<-'EOF'
		100|app|nap|cpu-clock
		2|app|nap;vmlinux@schedule|off-cpu|300000600
	EOF
	opexport -o out.pprof
	opexport -o callgrind.out
	opexport -o out.speedscope.json
	assert_equal "$(pprof_top 1 -unit=ns | xargs)" "nap 100000000ns schedule 300000600ns"
	assert_equal "$(callgrind_top wall_time | xargs)" "nap 100000000 schedule 300000600"
	assert_equal "$(jq -c '.profiles[] | [.unit, .endValue]' out.speedscope.json)" \
		'["nanoseconds",400000600]'
}

@test "odd names stay names" {
	need_tools go callgrind_annotate
	make_stacks "UPDATE symbol SET name = '(9) x' || char(10, 27) || 'fn=\"y' WHERE name = 'a';
		UPDATE symbol SET name = '' WHERE name = 'b';
		UPDATE event SET name = '1 l2' || char(10)" <<<'3|app|b;a'
	opexport -o out.pprof
	opexport -o callgrind.out
	opexport -o out.speedscope.json
	assert_contains "$(pprof -top out.pprof)" 'x\x0a\x1bfn="y'
	run -0 callgrind_annotate --inclusive=yes callgrind.out
	assert_contains "$output" 'a.c:(9) x\x0a\x1bfn="y' 'a.c:?' event_1_l2_
	assert_lacks "$output" WARNING
	assert_equal "$(jq -c '[.shared.frames[].name]' out.speedscope.json)" \
		'["app","","(9) x\n\u001bfn=\"y"]'
}

@test "a stack of 200,000 calls, and a profile with no samples" {
	need_tools go callgrind_annotate
	make_deep_stack 200000
	edit_counts oprofile_data/current.db "DELETE FROM total WHERE stack < 200000"
	(
		ulimit -s 512
		bounded opexport -o out.pprof
		bounded opexport -o callgrind.out
		bounded opexport -o out.speedscope.json
	)
	assert_equal "$(pprof_top 4 -sample_index=samples)" "f 1"
	assert_equal "$(callgrind_top CPU_CLK_UNHALTED --inclusive=yes)" "f 1"
	assert_equal "$(jq '.profiles[0].samples[0] | length' out.speedscope.json)" 200001

	sqlite3 oprofile_data/current.db "DELETE FROM total; DELETE FROM sample"
	opexport -o out.pprof
	assert_contains "$(pprof -raw out.pprof)" "samples/count"
	assert_contains "$(opexport --format=callgrind)" "totals: 0"
	assert_equal "$(opexport --format=speedscope | jq -c '.profiles[0].samples')" "[]"
}

@test "callgrind keeps functions of one name apart where there is no debug data" {
	make_profile "UPDATE symbol SET name = 'twin'" <<<$'3|/app|/app|a|16|16\n5|/app|/app|b|32|32'
	assert_contains "$(opexport --format=callgrind)" "twin (/app+0x10)" "twin (/app+0x20)"
}
