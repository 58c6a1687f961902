#!/usr/bin/env bats
# Go programs: names, lines, inlined calls and stacks from the runtime's own table.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/stacks.bash
source "$BATS_TEST_DIRNAME/../lib/stacks.bash"
# shellcheck source=tests/lib/calls.bash
source "$BATS_TEST_DIRNAME/../lib/calls.bash"
# shellcheck source=tests/lib/go.bash
source "$BATS_TEST_DIRNAME/../lib/go.bash"

# shellcheck disable=SC2034 # for the helpers
TIMER=(--events cpu-clock:500000:0:0:1 --ring-pages 2048)
# Small copies, so that the rings hold a second of samples while the recorder waits for a CPU.
STACKS=(-g --stack-size 8K)

setup_file() {
	command -v "$GO" >/dev/null || return 0
	build_go "$BIN/full" ""
	build_go "$BIN/stripped" "-s -w"
	build_cgo "$BIN/with_c" "" -buildmode=pie
	strip -o "$BIN/bare_with_c" "$BIN/with_c"
}

# import_everywhere PROGRAM STEP
import_everywhere() {
	need_tools python3
	python3 "$TESTS/cli/sample_everywhere.py" "$@" >perf.data
	rm -rf oprofile_data
	HOME=$PWD opimport --quiet perf.data
}

# Lines of "ADDRESS FUNCTION FILE:LINE", for the frames that have a line.
our_places() {
	sql_rows "SELECT printf('0x%x %s %s:%d', frame.address, symbol.name, source_file.path, frame.line)
		FROM frame JOIN symbol ON symbol.id = frame.symbol
			JOIN source_file ON source_file.id = frame.file ORDER BY frame.address"
}

# go_places PROGRAM: the same from Go's own tool, for all the frames
go_places() {
	sql_rows "SELECT printf('0x%x', address) FROM frame ORDER BY address" >addresses
	"$GO" tool addr2line "$1" <addresses | paste -d ' ' - - >places
	paste -d ' ' addresses places | grep -vE ':(0|-[0-9]+)$'
}

@test "each release's layout gives the same names, lines and inlined calls" {
	local form
	need_tools python3
	for form in 1.18 1.20 1.26 "1.20 lld" "1.26 lld arm64"; do
		# shellcheck disable=SC2086
		python3 "$TESTS/cli/made_up_go.py" $form >program
		import_everywhere program 16
		assert_equal "$(inline_chains "frame.address < 0x1140")" "|0x1100|main.go:10
|0x1110|main.middle main.go:21;main.go:11
|0x1120|main.inner inner.go:31;main.middle main.go:21;main.go:11
|0x1130|main.go:5"
		assert_equal "$(sql "SELECT name, size, line FROM symbol ORDER BY address" | paste -sd ' ')" \
			"main.outer|48|10 runtime.asmcgocall|48|5 runtime.cgocallback|48|5 runtime.goexit|48|5"
	done
}

@test "names and lines are those of go tool addr2line, stripped or not" {
	need_tools "$GO"
	local program
	for program in stripped full; do
		import_everywhere "$BIN/$program" 61
		our_places >ours
		assert_between "$(wc -l <ours)" 5000 100000
		diff ours <(go_places "$BIN/$program")
	done
}

@test "a stripped program's inlined calls are those of the DWARF that it has lost" {
	need_tools "$GO" llvm-addr2line
	# In a file that cgo has rewritten, it is the DWARF of Go 1.19 that has calls on wrong lines.
	local has_line="frame.file IS NOT NULL AND
		symbol.file IN (SELECT id FROM source_file WHERE path GLOB '*/scenes.go')"
	import_everywhere "$BIN/bare_with_c" 11
	assert_contains "$(inline_chains "$has_line")" " time.go:" ";scenes.go:"
	assert_chains_agree "$has_line" llvm-addr2line -e "$BIN/with_c"
}

@test "a program that lld has linked is read by its relocations" {
	need_tools "$GO" ld.lld
	build_cgo program "-s -w -extldflags=-fuse-ld=lld" -buildmode=pie
	record ./program plain=30
	assert_equal "$(hottest_reported)" main.spin
}

# record_in_turns PROGRAM SCENE=MILLISECONDS...: ten rounds, so that lost samples favour no scene
record_in_turns() {
	# shellcheck disable=SC2046
	record "${STACKS[@]}" "$1" $(repeated 10 "${*:2} ") >truth
}

# assert_shares SCENE...: each is within 5 points of its measured share, and 95% of stacks are whole
assert_shares() {
	local scene all
	all=$(count_where 1)
	for scene; do
		assert_near "$((1000 * $(count_matching "$PLAY;main\.$scene(;.*)?") / all))" \
			"$(awk -v scene="$scene" '{ all += $2 } $1 == scene { own += $2 }
				END { print 1000 * own / all }' truth)" 50
	done
	assert_between "$(cuts '*')" 0 $((all / 20))
}

@test "a stripped program has its true shares and whole stacks" {
	need_tools "$GO"
	record_in_turns "$BIN/stripped" plain=40 inlined=20 wide=10
	assert_shares plain inlined wide
	assert_mostly 'main\.wide' "$PLAY;main\.wide;main\.roomy(;.*)?"
	assert_contains "$(opexport --format=folded --inline)" \
		"main.play;main.inlined;main.middle;main.inner;main.spin"
	assert_lacks "$(opreport --info)" "is stripped"
}

@test "so has a stripped PIE that calls C, and its C gets names later" {
	need_tools "$GO"
	need_x86_64
	record_in_turns "$BIN/bare_with_c" plain=10 inC=40 callback=20
	assert_shares plain inC callback
	assert_contains "$(opreport --info)" "it is stripped"
	assert_equal "$(hottest_reported --image-path "$BIN")" c_spin
	assert_equal "$(opreport -lg --image-path "$BIN" --format=json |
		jq -r '.rows[:2][] | tostring' | grep -oE '[a-z_]*scenes\.go' | paste -sd ' ')" \
		"c_scenes.go scenes.go"
}

@test "stacks cross between Go and C, and say where they cannot" {
	need_tools "$GO"
	need_x86_64
	local to_c='main\._Cfunc_[a-z_]*;(runtime\.cgocall;)+' stub='(runtime\.asmcgocall;)+_cgo_[^;]*'
	local back='calledBack;crosscall2;(runtime\.cgocallback[g1]*;)+_cgoexp_[^;]*;main\.spin'
	record "${STACKS[@]}" "$BIN/with_c" inC=60 callback=60 bareCallback=60 clobber=60 foreignThread=15
	assert_mostly 'c_outer;c_spin' "$PLAY;main\.inC;$to_c$stub;c_outer;c_spin"
	assert_mostly 'main\.callback;.*main\.spin' "$PLAY;main\.callback;$to_c$stub;c_calls_back;$back"
	assert_mostly 'c_bare_calls_back;.*main\.spin' \
		"$PLAY;main\.bareCallback;$to_c<\[missing caller\]>;c_bare_calls_back;$back"
	assert_mostly 'c_thread;.*main\.spin' "<libc>;c_thread;c_calls_back;$back"
	assert_mostly 'c_clobbers;c_spin' "\[truncated\];$stub;c_clobbers;c_spin"
	assert_between "$(cuts switched)" "$(count_matching '.*;c_clobbers;c_spin')" "$(count_where 1)"
	assert_contains "$(opreport --info)" "-fno-omit-frame-pointer to CGO_CFLAGS"
}

@test "a stack that a callback has moved gets no callers from the goroutines that take its place" {
	need_tools "$GO"
	need_x86_64
	GOMAXPROCS=1 record "${STACKS[@]}" "$BIN/with_c" moved=100
	assert_mostly 'c_outlives_stack;c_spin' \
		'(\[truncated\]|runtime\.goexit;main\.moved\.func1);.*c_outlives_stack;c_spin'
	assert_no_path 'runtime\.(gopark|goready);main\.(nest|_Cfunc)'
}

@test "stacks cross the vDSO, systemstack and signals, and start at the scheduler" {
	need_tools "$GO"
	need_x86_64
	local method
	for method in --callgraph=fp "${STACKS[*]}"; do
		# shellcheck disable=SC2086
		record $method "$BIN/stripped" clock=60 collect=300 signal=400 fault=60 \
			yield=60 grow=60
		assert_mostly 'time\.now' "$PLAY;main\.clock;time\.Now(;.*)?"
		assert_mostly 'runtime\.ReadMemStats\.func1' \
			"$PLAY;main\.collect;runtime\.ReadMemStats;runtime\.systemstack;runtime\.ReadMemStats\.func1.*"
		assert_mostly 'runtime\.copystack' '\[truncated\];runtime\.morestack;runtime\.newstack;.*'
		assert_no_path '[^]];runtime\.morestack;runtime\.newstack'
		assert_no_path ';runtime\.mcall;runtime\.(park_m|gosched_m|goexit0)'
		assert_mostly 'runtime\.mcall;' 'runtime\.mcall;.*'
	done
	assert_mostly 'main\.rescue;main\.spin' "$PLAY;main\.fault;main\.load;runtime\.sigpanic;.*"
	assert_mostly 'Tgkill.*runtime\.sigtramp' \
		"$PLAY;main\.signal;syscall\.Tgkill;.*Syscall6?;runtime\.sigreturn[a-z_]*;runtime\.sigtramp.*"
}

@test "reports find the lines that the recorder left out, also in an archive" {
	need_tools "$GO" objdump
	cp "$BIN/stripped" program
	record "${STACKS[@]}" --no-lines ./program inlined=40
	assert_none "line IS NOT NULL"
	assert_contains "$(opannotate --source)" "sink = sink*31 + i"
	assert_contains "$(opannotate --assembly -i main.spin)" main.spin
	oparchive -o archive
	rm program
	assert_contains "$(opexport --format=folded --inline archive:archive)" \
		"main.inlined;main.middle;main.inner;main.spin"
}

@test "optime counts the calls of a stripped program, and knows what was inlined" {
	need_tools "$GO"
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	"$GO" build -o grows -ldflags='-s -w' "$WORKLOADS/grows.go"
	assert_equal "$(bounded optime --quiet -f 'main.*' ./grows)" "depth 1000"
	assert_equal "$(calls calls main.descend)" 1000
	run ! bounded optime -f main.inner "$BIN/stripped"
	assert_contains "$output" "it is inlined into main.inlined" "//go:noinline"
	run -0 bounded optime -f main.plain "$BIN/bare_with_c" plain=1
	assert_contains "$output" "main.plain is also inlined into main.foreignThread"
}
