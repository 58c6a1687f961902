#!/usr/bin/env bats
# Bash completion, as a real interactive shell does it.

# shellcheck source=tests/lib/common.bash
source "$BATS_TEST_DIRNAME/../lib/common.bash"

LIBRARY=/usr/share/bash-completion/bash_completion

setup() {
	[[ -f $LIBRARY ]] || skip "bash-completion is not installed"
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p here/{oprofile_data,elsewhere}
	cd here || return
	touch oprofile_data/{current,previous}.db elsewhere/saved.db 'my profile.db'
}

# press KEY: types each line of standard input and that key, and prints what the line became.
press() {
	{
		echo "source $LIBRARY; source '$TESTS/../packaging/completion.bash'"
		sed "s/\$/$1\x01cat <<'END'\\x16\\n\x05|\\nEND/"
	} | BASH_COMPLETION_COMPAT_DIR=/none HISTFILE='' INPUTRC=/dev/null TERM=dumb \
		timeout 120 setsid --wait bash --norc -i 2>"$BATS_TEST_TMPDIR/terminal"
}

# assert_completes KEY, with lines of "TYPED|WHAT IT BECOMES|" on standard input
assert_completes() {
	local cases
	cases=$(cat)
	diff -u <(cut -d '|' -f 2- <<<"$cases") <(cut -d '|' -f 1 <<<"$cases" | press "$1")
}

TAB='\t' ALL='\x1b*'

@test "options and their values" {
	assert_completes "$TAB" <<-'EOF'
		operf --system-w|operf --system-wide |
		opship --he|opship --help |
		opreport -l --format=j|opreport -l --format=json |
		opreport --by cgroup,sym|opreport --by cgroup,symbol |
		opreport --by state,wa|opreport --by state,waker |
		operf --cpu-list su|operf --cpu-list su|
		opreport -lD sm|opreport -lD smart |
		opreport --tree=c|opreport --tree=callers |
		opreport --db my|opreport --db my\ profile.db |
		opreport --session-dir=el|opreport --session-dir=elsewhere/|
		opreport --threshold el|opreport --threshold el|
		opimport my|opimport my\ profile.db |
	EOF
	assert_completes "$ALL" <<-'EOF'
		opexport --format |opexport --format callgrind clickhouse folded html perf-script pprof speedscope svg trace |
		opreport --merge |opreport --merge all cpu lib tgid tid unitmask |
		opreport --sort |opreport --sort app-name debug image sample symbol vma |
		operf --callgraph=|operf --callgraph=auto dwarf fp lbr |
		operf --branches=any_|operf --branches=any_call any_ret |
		operf --memory=|operf --memory=loads stores |
		optime --by |optime --by app cgroup cpu process thread |
		optop --by |optop --by cgroup comm cpu mode thread |
		opreport --by co|opreport --by comm context core |
		opreport --by o|opreport --by o|
		optime --exits |optime --exits auto instructions return-address |
		opannotate --color=|opannotate --color=always auto never |
		ocount --format |ocount --format csv json text |
	EOF
}

@test "every command offers each option of its --help" {
	local commands command
	mapfile -t commands < <(find "$OPLITE_BUILD" -maxdepth 1 -name 'o[cp]*' -executable)
	for command in "${commands[@]}"; do
		"$command" --help | grep -oP '^  (-., |    )\K--[a-z-]+' | sort | xargs echo "$command"
	done >../expected
	assert_contains "$(<../expected)" --callgraph
	printf '%s --\n' "${commands[@]}" | press "$ALL" | sed 's/ |$//' | diff -u ../expected -
}

@test "specifications" {
	assert_completes "$TAB" <<-'EOF'
		opreport lib-i|opreport lib-image:|
		opreport com|opreport comm:|
		opannotate --source tg|opannotate --source tgid:|
		opreport session:current,p|opreport session:current,previous |
		opexport --session-dir=elsewhere session:|opexport --session-dir=elsewhere session:saved |
		optop session:c|optop session:current |
		opreport event:cpu-cl|opreport event:cpu-clock |
		opgprof archive:el|opgprof archive:elsewhere/|
		opreport -l my|opreport -l my\ profile.db |
	EOF
}

@test "events, and the command that is profiled" {
	assert_completes "$TAB" <<-'EOF'
		operf -e cpu-cl|operf -e cpu-clock |
		ocount --events=cpu-clock:u,MINOR-F|ocount --events=cpu-clock:u,minor-faults |
		ophelp major-f|ophelp major-faults |
		opreport --ratio cycles/page-f|opreport --ratio cycles/page-faults |
		operf -e cpu-clock:100000 opgpr|operf -e cpu-clock:100000 opgprof |
		ocount --events=cs:k -- opreport --format=j|ocount --events=cs:k -- opreport --format=json |
	EOF
}

@test "the events and masks are those of the CPU" {
	need_x86_64
	LIBPFM_FORCE_PMU=skl assert_completes "$TAB" <<-'EOF'
		operf -e l2_rq|operf -e L2_RQSTS |
		operf -e L2_RQSTS:200003:ALL_DEMAND_M|operf -e L2_RQSTS:200003:ALL_DEMAND_MISS |
	EOF
	LIBPFM_FORCE_PMU=amd64_fam17h_zen1 assert_completes "$TAB" <<<'operf -e l2_rq|operf -e l2_rq|'
}

@test "tracepoints" {
	[[ $(ophelp --search sched:sched_switch) == *Tracepoint\ * ]] ||
		cannot_run_here "this user may not list the tracepoints"
	assert_completes "$TAB" <<<'operf -e cs,sched:sched_swi|operf -e cs,sched:sched_switch |'
}
