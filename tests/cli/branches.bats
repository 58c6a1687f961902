#!/usr/bin/env bats
# Branch records, from made-up and real recordings. guest/model_branches.bash records some.

load helpers

CALL_STACK=0x801

# import_made_up CASE [NAME=VALUE]...: into the current session
import_made_up() {
	need_tools python3
	export HOME=$BATS_TEST_TMPDIR
	python3 -B "$TESTS/cli/made_up_branches.py" "$@" >perf.data
	opimport perf.data
}

# edges [ARGUMENT]...: the first five columns, on one line
edges() {
	opreport --branches --format=csv -n "$@" 2>/dev/null | cut -d , -f 1-5 | paste -sd ' '
}

# Its code is at 0x401000, and each function has 16 bytes.
make_program() {
	need_x86_64
	cat >program.s <<-'END'
		.macro function name
		.p2align 4; .globl \name; .type \name, @function; \name: .cfi_startproc
		.endm
		.macro end name
		.cfi_endproc; .size \name, . - \name
		.endm
		function _start
			.cfi_undefined rip
			call choose
		end _start
		function choose
		1:	js 2f   # 1010, never
			jne 2f  # 1012, mostly
			nop
		2:	call leaf
			jmp 1b  # 101a
		end choose
		function leaf
			nop
			ret     # 1021
		end leaf
	END
	cc -g -nostdlib -static -Wl,--build-id=0xcdcdcdcdcdcdcdcd,-z,separate-code -o program program.s
}

# Three rounds of the loop take the jne, one of them against the prediction, and one does not.
import_rounds() {
	local ending='40101a/401010 401021/40101a 401015/401020'
	make_program
	import_made_up given "program=$PWD/program" "$@" <<-END
		401010 $ending 401012/401015 $ending 401012/401015/M 40101a/401010
		401020 $ending $ending 401012/401015 40101a/401010
	END
}

folded() {
	opexport --format=folded 2>/dev/null | sed 's/000$//' | cut -d ';' -f 2- | sort | paste -sd ' '
}

KERNEL_EDGE='[kernel]+0x10,some_fs:(module)+0x30,1,0,'
JIT_EDGE='anon (tgid:4242 range:0x7f0000000000-0x7f0000000fff)+0x7f0000000008,[unknown]+0x1234,1,,'
MIXED_EDGES="made-up+0x30,made-up+0x10,4,1,30 $KERNEL_EDGE $JIT_EDGE made-up+0x18,made-up+0x900,1,0,"

@test "edges have addresses where binaries are absent, and what is unknown is not 0" {
	run -0 import_made_up mixed
	assert_lacks "$output" dropped
	assert_equal "$(opreport --branches --format=csv 2>/dev/null | head -n 1 | cut -d , -f 1-5)" \
		from,to,count,mispredicted,cycles
	assert_equal "$(edges)" "$MIXED_EDGES"
	assert_equal "$(opreport --branches --format=json 2>/dev/null | jq -c '[.rows[] |
		[.mispredicted_percent, .mean_cycles, .wrong_path, .type]]')" \
		'[[33.33,10,0,null],[0,null,0,"call"],[null,null,0,null],[0,null,1,null]]'
	assert_contains "$(opreport --branches 2>/dev/null | tr -s ' ')" ' 4 57.1 1 33.3 10.0 0 - made-up' \
		' 1 14.3 - - - 0 - anon'
	assert_equal "$(sql 'SELECT tid, count, mispredicted, predicted, cycles, timed FROM branches
		WHERE count > 1 OR from_image GLOB "anon*"' | paste -sd ' ')" '4242|3|1|1|27|2 4243|1||||0'
	assert_contains "$(opreport --info 2>&1)" "any; --branches shows them"
}

@test "where the kernel's addresses are hidden, its ends have none" {
	import_made_up mixed hidden=1
	assert_equal "$(edges mode:kernel)" 'no-vmlinux,some_fs:(module)+0x30,1,0,'
}

@test "a sample in a guest or a hypervisor stores no kernel's address" {
	local mode name
	for mode in 3:hypervisor 4:guest 5:guest; do
		name="[${mode#*:}]"
		import_made_up given "mode=${mode%:*}" <<<'1000 ffffffff81234567/2000 ffffffff9a000010/ffffffff81234560'
		assert_equal "$(edges)" "$name,$name,1,0, $name,$name+0x2000,1,0,"
		assert_equal "$(sql_rows 'SELECT count(*) FROM frame WHERE address NOT IN (0, 0x2000)')" 0
	done
}

@test "a range spans a wrong path, and never an empty entry" {
	import_made_up mixed
	assert_equal "$(sql 'SELECT substr(from_address, 15), substr(to_address, 15), count
		FROM branch_ranges')" '0010|0030|1'
}

@test "the index and the counters of a branch stack are passed over, a group's too" {
	local fields
	# The second names no kind of branch, as in what perf inject makes of a trace.
	for fields in kinds=0x20008 kinds=0x20000 kinds=0xa0008 member=0x80008; do
		run -0 import_made_up mixed $fields
		[[ $fields == kinds=0x2000? ]] || assert_contains "$output" "events' counts at each branch"
		assert_equal "$fields $(edges)" "$fields $MIXED_EDGES"
		assert_equal "$(sql 'SELECT DISTINCT cgroup FROM samples')" /last-field
	done
}

@test "both ends have their names and lines, and filters look at the branch instruction" {
	import_rounds
	assert_equal "$(opreport --branches=mispredicted -n -t 1 | tr -s ' ')" \
		' 3 100.0 1 33.3 - choose+0x2 program.s:13 choose+0x5 program.s:15'
	assert_equal "$(edges -i leaf)" 'leaf+0x1,choose+0xa,4,0,'
	assert_equal "$(edges -e choose)" 'leaf+0x1,choose+0xa,4,0,'
	assert_equal "$(edges -r -t 20)" 'leaf+0x1,choose+0xa,4,0, choose+0x5,leaf+0x0,4,0, choose+0xa,choose+0x0,6,0,'
	import_made_up mixed
	assert_equal "$(edges tid:4243 lib-image:made-up)" 'made-up+0x30,made-up+0x10,1,0,3'
	assert_equal "$(edges mode:kernel event:cycles)" "$KERNEL_EDGE"
	assert_equal "$(edges event:instructions)" ''
}

@test "what branches cannot obey is refused" {
	local options message
	import_made_up mixed
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086 # several options
		run -1 opreport --branches $options
		assert_contains "$output" "$message"
	done <<-'END'
		cpu:1|cannot be chosen by cpu:
		--from 1s|cannot be chosen by --from or --to
		--focus main|cannot be chosen by --focus
		--sort symbol|--branches=mispredicted
		--diff|this view
		--metric x=cycles|cannot be used with --metric
		--hide-runtime|cannot be used with --hide-runtime
		-l|choose one view
	END
	python3 "$TESTS/cli/made_up_perf.py" file | opimport -
	run -1 opreport --branches
	assert_contains "$output" "this profile has no branches; record them with operf --branches"
}

@test "opannotate says how often a branch is taken and mispredicted" {
	import_rounds
	assert_equal "$(opannotate --assembly -i choose 2>/dev/null | sed -nE 's/.*\t(j[a-z]+) .*\/\*/\1/p')" \
		"js taken 0.0% of 4 */
jne taken 75.0% of 4, mispredicted 33.3% of 3 taken */
jmp taken 100.0% of 4, mispredicted 0.0% of 6 taken */"
	assert_equal "$(opannotate --source --search-dirs=/ 2>/dev/null | sed -n '/branch taken/s/.*# //p')" \
		'1012, mostly /* branch taken 75.0% of 4, mispredicted 33.3% of 3 taken */'
	run -0 opannotate --assembly cpu:1
	assert_contains "$output" "branches are not shown"
	assert_lacks "$output" taken
}

@test "with some kinds of branch left out, opannotate gives no rate of taking" {
	import_rounds kinds=0x400
	run -0 opannotate --assembly -i choose
	assert_contains "$output" "only if all kinds are recorded" "taken 3 times, mispredicted 33.3%"
	assert_lacks "$output" "taken 75" "taken 0" "taken 100"
}

@test "branches survive --append, merging and an archive" {
	import_rounds
	cp oprofile_data/current.db first.db
	python3 -B "$TESTS/cli/made_up_branches.py" given "program=$PWD/program" <<<'401020 401021/40101a/M' >more.data
	opimport --append more.data
	opimport --db second.db more.data
	opimport --db merged.db first.db second.db
	oparchive -o archive
	local profile
	for profile in session:current 'first.db second.db' merged.db archive:archive; do
		# shellcheck disable=SC2086 # one is two files
		assert_equal "$profile $(edges -i leaf $profile)" "$profile leaf+0x1,choose+0xa,5,1,"
	done
}

@test "past the limits, edges lose their thread and then their ends, and none is uncounted" {
	import_made_up flood kinds=0x400
	assert_equal "$(sql "SELECT count(*), sum(count) FROM branch GROUP BY is_pooled, [from] IS NULL" |
		paste -sd ' ')" '100000|100001 300000|300000 1|20000'
	run -0 opreport --branches --format=csv -t 1
	assert_contains "$output" '[other],[other],20000,0,' "20,000 of the 420,001 branch records are under [other]"
	run -0 opreport --branches -t 1 tid:4243
	assert_contains "$output" "320,000 branch records are left out that may match"
}

@test "a damaged branch row is refused" {
	import_made_up mixed
	sqlite3 oprofile_data/current.db 'UPDATE branch SET [to] = 999'
	run -1 opreport --branches
	assert_contains "$output" "is damaged" branch.to
}

@test "a call stack from the LBR is whole only if it reaches the start of its thread" {
	make_program
	import_made_up given kinds=$CALL_STACK "program=$PWD/program" <<-END
		401020 401015/401020 401000/401010
		401020 401015/401020
		401012
		ffffffff9a000010,401021 401015/401020 401000/401010
	END
	assert_equal "$(folded)" \
		'[truncated];choose 1 [truncated];choose;leaf 1 _start;choose;leaf 1 _start;choose;leaf;[kernel] 1'
	assert_contains "$(opreport --info 2>&1)" --callgraph=lbr "went on beyond the LBR"
}

@test "without its binary, a stack that fills the LBR is cut, and so is each later one" {
	import_made_up given kinds=$CALL_STACK <<-END
		401020 401015/401020
		401020 $(printf '401015/401020 %.0s' {1..32})
		401020 401015/401020
	END
	assert_equal "$(sql 'SELECT cause, count FROM losses')" 'stack beyond the LBR|2'
}

@test "skid between a precise sample and its LBR gives no false caller" {
	make_program
	# The LBR as at the interrupt: after a call, and after a return. Then as at the sample.
	# The last sample is in a kernel that has no names, and its interrupt is elsewhere in it.
	import_made_up given kinds=$CALL_STACK precise=1 "program=$PWD/program" <<-END
		401012,401020 401015/401020 401000/401010
		401020,40101a 401000/401010
		401020,40101a 401015/401020 401000/401010
		ffffffff9a000020,401012 401000/401010
	END
	assert_equal "$(folded)" \
		'[truncated];leaf 1 _start;choose 1 _start;choose;[unproved callers];[kernel] 1 _start;choose;leaf 1'
}

@test "an import names a processor trace as skipped" {
	run -0 import_made_up trace trace=1 <<<401020
	assert_contains "$output" "its processor trace (Intel PT) is skipped"
	assert_contains "$(opreport 2>&1)" "Intel PT"
	run -1 import_made_up trace trace=4 </dev/null
	assert_contains "$output" "no samples" "Arm SPE" "perf inject"
	run -1 import_made_up trace trace=3 </dev/null
	assert_contains "$output" CoreSight
}

@test "operf refuses branch options that cannot work, before the command runs" {
	local options message
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086 # several options
		run ! operf $options touch ran
		assert_contains "$output" "$message"
	done <<-'END'
		--branches=jumps|any_call
		--branches any_call|write --branches=any_call
		--branches=any,counter|leave out counter
		--branches --callgraph=lbr|either the call stack or the last branches
		--callgraph=lbr --off-cpu|use --off-cpu with -g
		--callgraph=lbr --stack-size 8K|copies no stack
		-b|write --branches
		--branches -e cpu-clock|hardware
		--callgraph=lbr -e cpu-clock|hardware
	END
	[[ ! -e ran ]]
}

@test "a machine without counters says which hardware records branches" {
	need_perf_events
	[[ $(ophelp --self-test) == *"has no PMU"* ]] || cannot_run_here "this machine has a PMU"
	run -2 operf --branches true
	assert_contains "$output" "no hardware counters" LBR BRS LbrExtV2 BRBE
}

@test "real recordings have perf's edges, mispredictions, cycles and call stacks" {
	local folder=${PERF_RECORDINGS:-$TESTS/../../shared/recordings} name what totals
	[[ -e $folder/lbr-any.data ]] || cannot_run_here "PERF_RECORDINGS names no folder with lbr-any.data"
	need_tools python3 "${PERF:-perf}"
	# Distinct ones, records or samples, and for edges the mispredicted, the predicted and cycles.
	while read -r name what totals; do
		opimport --db "$name.$what.db" "$folder/$name.data"
		run -0 python3 "$TESTS/cli/perf_branches.py" "$what" "${PERF:-perf}" "$folder/$name.data" "$name.$what.db"
		assert_equal "$name $output" "$name $totals"
	done <<-'END'
		lbr-any edges 221 387 21 366 50938
		lbr-and-chains edges 8617 29400 1716 27684 0
		branches-amd edges 45 128 9 119 0
		lbr-call-stacks edges 8 69 0 0 0
		lbr-call-stacks stacks 8 29
	END
}

@test "a share of no cycles is blank, and --info has every run's kinds" {
	import_rounds kinds=0x400
	cp oprofile_data/current.db cond.db
	import_rounds kinds=0x10
	sqlite3 oprofile_data/current.db "UPDATE run SET host = 'other'"
	assert_contains "$(opreport --info cond.db oprofile_data/current.db)" "cond or any_call;"
	sqlite3 cond.db "UPDATE branch SET cycles = 0, timed = 0"
	assert_equal "$(opreport --branches=cycles -n cond.db 2>/dev/null | awk '{ print $2 }' | sort -u)" -
}
