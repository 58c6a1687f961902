# The scenarios and checks of model_counters.bats that are about branch records.
# shellcheck shell=bash disable=SC2154,SC2034

# build_branching NAME [FLAG]...
build_branching() {
	cc -O1 -g -fno-reorder-blocks -fomit-frame-pointer -fno-stack-protector -nostdlib -static \
		-Wl,--build-id "${@:2}" -o "$RESULTS/bin/$1" "$GUEST/workloads/branching.c"
}

# guest_import_perf NAME OPTION... COMMAND
guest_import_perf() {
	perf record -q -N --no-bpf-event -o "$1.data" "${@:2}"
	capture "$1" opimport --db "$1.db" "$1.data"
}

scenario_skylake_branches() {
	capture any operf --db any.db --branches -e cycles:100003 branching
	capture calls operf --db calls.db --branches=any_call,u,save_type -e cycles:700001 branching
	capture rotated operf --session-dir rotated --rotate 100ms --branches -e cycles:400009 branching
	capture lbr operf --db lbr.db --callgraph=lbr -e cycles:200003 deep_calls
	capture jit operf --db jit.db --branches -e cycles:200003 toy_jit map first run a slot 1 map second run b
	guest_import_perf perf_any -b -e cycles:u -c 100003 branching
	guest_import_perf perf_lbr --call-graph lbr -e cycles:u -c 200003 deep_calls
	[[ -d /sys/module/hot_spots ]] || insmod /opt/test-modules/hot-spots.ko
	copy_kallsyms
	capture module operf --db module.db --no-lines --branches=k -e cycles:200003:0:1:0 \
		sh -c 'echo 4000000 >/proc/hot_spots'
	rmmod hot_spots
	mount --bind /run/short_kallsyms /proc/kallsyms
}

scenario_zen_branches() {
	capture none operf --db none.db --branches branching
	capture no_stack operf --db no_stack.db --callgraph=lbr branching
	guest_load_model brs=1
	capture brs operf --db brs.db --branches proportions 40000000
	capture named operf --db named.db --branches -e cycles branching
	guest_load_model
}

# equal_to_perf edges|stacks NAME
equal_to_perf() {
	python3 "$TESTS/cli/perf_branches.py" "$1" perf "$2.data" "$2.db"
}

# Each of 480 samples has about 7 rounds of the loop, whose pattern repeats after 4. So the ratio's
# deviation is under 0.06, and that of the mispredictions among 2,500 branches is 0.9 points.
assert_branching_proportions() {
	local calls="from_symbol = 'decide' AND to_symbol"
	assert_between "$(sql "SELECT sum(count) FROM branches WHERE $calls = 'often'")" 2000 1e6
	assert_near "$(sql "SELECT total(count) FILTER (WHERE to_symbol = 'often')
		/ total(count) FILTER (WHERE to_symbol = 'rare') FROM branches WHERE from_symbol = 'decide'")" 4 0.3
	assert_equal "$(sql 'SELECT DISTINCT from_line FROM branches WHERE mispredicted')" \
		"$(grep -n 'three in four' "$GUEST/workloads/branching.c" | cut -d : -f 1)"
	assert_near "$(sql 'SELECT 100.0 * sum(mispredicted) / sum(count) FROM branches WHERE mispredicted')" 25 6
	# The model's cycles are instructions: the functions' own, with the return.
	assert_equal "$(sql "SELECT from_symbol, 1.0 * sum(cycles) / sum(timed) FROM branches
		WHERE from_symbol IN ('often', 'rare') GROUP BY 1" | paste -sd ' ')" 'often|7.0 rare|3.0'
}

report_sum() {
	opreport --branches --format=csv -n "$1" 2>/dev/null | awk -F , '{ sum += $3 } END { print sum }'
}

check_recorded_branches() {
	local name edges=()
	for name in any perf_any; do
		recall_success $name
		assert_branching_proportions
		edges+=("$(sql "SELECT DISTINCT from_address, to_address FROM branches
			WHERE from_symbol IN ('decide', 'often', 'rare') AND to_symbol != 'run' ORDER BY 1, 2")")
	done
	assert_equal "${edges[0]}" "${edges[1]}"
	equal_to_perf edges perf_any
	recall_success rotated
	for DB in rotated/*.db; do
		assert_equal "$(sql 'SELECT (SELECT total(count) FROM branches) <= 32 * total(count) FROM samples')" 1
	done
	assert_between "$(report_sum rotated)" 1500 1e6
	DB=any.db
	assert_matches "$(report --branches=mispredicted -n | head -n 1)" \
		' 100\.0 .* decide\+0x[0-9a-f]+ +branching\.c:[0-9]+ +decide\+0x'
}

# rates_on TEXT: the percentages in the note on the first line of standard input that has the text
rates_on() {
	sed -nE "/$1/s/.*taken ([0-9.]+)% of [0-9]+(, mispredicted ([0-9.]+)%)?.*/\\1 \\3/p" | head -n 1
}

check_annotated_branches() {
	local annotate=(opannotate --db any.db --image-path "$RESULTS/bin" --search-dirs=/) taken missed listing
	listing=$("${annotate[@]}" --assembly -i decide)
	read -r taken missed < <(rates_on 'jne ' <<<"$(grep -A 1 'test  *.0x3' <<<"$listing")")
	assert_near "$taken" 75 3
	assert_near "$missed" 25 6
	assert_equal "$(rates_on 'js ' <<<"$listing")" '0.0 '
	assert_equal "$(rates_on 'call.*often' <<<"$listing")" '100.0 0.0'
	assert_equal "$("${annotate[@]}" --source | rates_on 'three in four')" "$taken $missed"
}

check_filtered_branches() {
	recall_success calls
	assert_equal "$(sql "SELECT DISTINCT to_symbol, type FROM branches WHERE from_symbol = 'decide'
		ORDER BY 1" | paste -sd ' ') $(sql 'SELECT count(*) FROM branch_ranges')" 'often|call rare|call 0'
	recall_success jit
	assert_equal "$(sql "SELECT DISTINCT from_symbol, to_symbol FROM branches WHERE count > 100
		AND from_symbol IN ('first', 'second') ORDER BY 1" | paste -sd ' ')" 'first|first second|second'
	recall_success module
	assert_equal "$(sql "SELECT DISTINCT to_symbol, to_section FROM branches WHERE from_module = 'hot_spots'
		AND to_symbol GLOB 'hot_*' ORDER BY 1" | paste -sd ' ')" \
		'hot_cold|.text.unlikely hot_one|.text hot_three|.text'
	assert_equal "$(sql "SELECT DISTINCT from_symbol FROM branches WHERE to_symbol = 'vfs_write'")" ksys_write
}

check_lbr_stacks() {
	local name
	for name in lbr perf_lbr; do
		recall_success $name
		assert_equal "$(opexport --db "$DB" --format=folded 2>/dev/null | awk '$1 ~ /;spin$/ && $2 > 100 {
			print gsub(/;descend/, "", $1), $1 }' | sort)" \
			$'0 deep_calls;_start;run;shallow;spin\n32 deep_calls;[truncated];spin'
		assert_contains "$(report --info)" "went on beyond the LBR"
	done
	equal_to_perf stacks perf_lbr
}

check_amd_branches() {
	recall none
	assert_equal "$status" 2
	assert_contains "$output" "this CPU records no branches" "Zen 4" BRBE
	recall no_stack
	assert_contains "$output" "Intel CPU from Haswell on"
	recall named
	assert_contains "$output" "AMD's BRS" "-e rc4:"
	recall_success brs
	assert_contains "$output" "every 1000003 taken branches"
	assert_equal "$(sql "SELECT count(*) > 0, max(mispredicted) IS NULL, max(cycles) IS NULL FROM branches
		WHERE from_symbol GLOB 'spin_*'")" '1|1|1'
}
