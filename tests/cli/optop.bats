#!/usr/bin/env bats
# optop in a real terminal: a tmux server of each test's own.

load made_up

FOREVER=100000000000

setup_file() {
	build "$BIN/proportions" proportions.c -g
}

setup() {
	need_tools sqlite3 tmux optop
	need_perf_events
	STARTED=()
	cd "$BATS_TEST_TMPDIR" || return
	mkdir scratch
	WIDTH=100 HEIGHT=20
}

teardown() {
	if [[ -S tmux.socket ]]; then
		screen
		terminal kill-server
	fi
	local pid
	for pid in "${STARTED[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
}

terminal() {
	LC_ALL=C.UTF-8 bounded tmux -u -f /dev/null -S tmux.socket "$@" 3>&-
}

# open_top ARGUMENT...: its pid goes to top.pid, and the terminal's modes to before and after
open_top() {
	cat >pane.sh <<-'EOF'
		ulimit -c 0
		trap : INT
		stty -g >before
		TMPDIR=scratch sh -c 'echo $$ >top.pid; exec "$0" "$@"' "$OPLITE_BUILD/optop" "$@"
		status=$?
		stty -g >after
		echo "optop ended with $status."
		read -r
	EOF
	if [[ -S tmux.socket ]]; then
		terminal new-window bash pane.sh "$@"
	else
		terminal new-session -d -x "$WIDTH" -y "$HEIGHT" bash pane.sh "$@"
	fi
}

screen() {
	terminal capture-pane -p "$@"
}

shows() {
	screen | LC_ALL=C.UTF-8 grep -qE -- "$1"
}

lacks() {
	local text
	text=$(screen) || return
	! LC_ALL=C.UTF-8 grep -qE -- "$1" <<<"$text"
}

# see PATTERN...: waits for each
see() {
	local pattern
	for pattern; do
		wait_until shows "$pattern" || return
	done
}

press() {
	terminal send-keys "$@"
}

# ends_with STATUS: and the terminal is as it was
ends_with() {
	see 'optop ended with' || return
	assert_contains "$(screen -J)" "optop ended with $1." || return
	assert_equal "$(<after)" "$(<before)" || return
	assert_equal "$(terminal display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" "0 1 0"
}

make_flat() {
	make_sealed_profile <<-'EOF'
		50|/opt/demo/server|/opt/demo/server|parse|16|20|a.c|1|3|0|0|100
		10|/opt/demo/server|/opt/demo/server|parse|16|24|a.c|1|4|3|0|100
		25|/opt/demo/server|/opt/demo/ext4.ko|write_page|16|16||||0|0|100
		15|/opt/demo/client|/opt/demo/libc.so|memcpy|16|16||||3|0|200
	EOF
	printf '%s\n' 'void parse(void)' '{' '	scan();' '	store();' '}' >a.c
}

@test "a saved profile: functions, modules, processes and lines" {
	make_flat
	open_top
	see 'SAVED +all 4.0 s, 100 samples' '^> +60.00% +60 .* server +parse' '25.00% .* ext4 +write_page'
	press Enter
	see '60.00% in parse' '^> +83.33% +50 +3 +scan' '16.67% +10 +4 +store' ' 1 +void parse'
	press n
	see '^>.*store'
	press a
	see '83.33% +50 +14 +a.c:3'
	press BSpace Tab
	see '\[Modules\]' '15.00% .* libc.so'
	press Down Enter
	see 'in ext4' '^> +25.00% .*write_page'
	lacks parse
	press Escape
	see '^> +25.00% .* ext4 *$'
	press 3
	see '85.00% .* 100 +server' '15.00% .* 200 +client'
	press End Enter
	see 'of client \(pid 200\)' '^> +15.00% .*memcpy'
	lacks parse
	press q
	ends_with 0
}

@test "the Keys view groups by labels and other keys, and leads to their functions" {
	make_profile <<-'EOF'
		70|/opt/demo/server|/opt/demo/server|parse|16|20||||0|0|100
		30|/opt/demo/client|/opt/demo/client|send|16|16||||0|1|200
	EOF
	label_by_cpu oprofile_data/current.db fd 3 7
	open_top --by comm
	see '\[Keys\]' '^> +70.00% .* comm=thread100'
	press b
	see '^> +70.00% .* fd=3' '30.00% .* fd=7'
	press Down Enter
	see 'with fd=7' '30.00% .*send'
	lacks parse
}

# One sleep, so long that no wait for a busy CPU comes before it in a list.
make_waits() {
	need_root
	[[ -e $BIN/waits.db ]] || bounded operf -q --off-cpu --db "$BIN/waits.db" sleep 1.2
	install -D -m 600 "$BIN/waits.db" oprofile_data/current.db
}

@test "the Waits view names the call that waited, and --hide-kernel hides the scheduler" {
	make_waits
	open_top --hide-kernel
	see '^>.* libc.*nanosleep'
	lacks schedule
	press 5
	see '\[Waits\]' '^>.* [1-9]\.[0-9]+ s .*nanosleep <- .*, max [1-9]\.[0-9]+ s'
}

@test "--hide-runtime lists the language's functions" {
	make_stacks "UPDATE image SET kind = 'jit' WHERE name = 'jit'" <<<'5|python3|jit@py::hot;PyEval'
	open_top --hide-runtime
	see '^> *100.00% .*py::hot'
	lacks PyEval
}

@test "a profile with waits opens in the Waits view" {
	make_waits
	open_top
	see '\[Waits\]' '^>.*nanosleep <- '
	press 1
	see '^>.*schedule'
}

@test "a folder is opened, and not run" {
	make_flat
	mv oprofile_data elsewhere
	open_top elsewhere
	see 'SAVED +all 4.0 s, 100 samples'
}

@test "search, sort, the window and help" {
	make_flat
	open_top --window 1s oprofile_data/current.db
	see 'last 1 s, 25 samples' '^> +60.00% .*memcpy'
	press w
	see '100 samples' '^>.*parse'
	press s
	see '^> +15.00% .*memcpy'
	press / P A G q
	see 'Nothing matches'
	press BSpace Enter
	see '^> +25.00% .*write_page'
	lacks memcpy
	press Escape
	see memcpy
	press '?'
	see 'sort by self, total or name'
}

@test "callers and callees, with recursion counted once" {
	make_stacks <<-'EOF'
		60|app|main;read;copy
		20|app|main;walk;walk;walk;copy
		20|app|main;walk;walk
	EOF
	open_top
	see '^> +80.00% +80.00% .*copy' ' 20.00% +40.00% .*walk' '^ +100.00% .*main'
	press Enter
	see '80.00% in copy' '75.00% +60 .*<- read' '25.00% +20 .*<- walk'
	press End Enter
	see '40.00% in walk' '100.00% +40 .*<- main' '100.00% +40 .*<- walk'
	press Tab
	see '50.00% +20 .*-> copy'
}

@test "events are shown one at a time" {
	make_stacks <<<$'3|app|main;busy|cycles\n5|app|main;missing|misses'
	open_top
	see '3 samples of cycles' '^> ?100.00% .*busy'
	press e
	see '5 samples of misses' '^> ?100.00% .*missing'
}

@test "wide and hostile names stay text, at any size" {
	make_stacks "UPDATE symbol SET name = 'a' || char(27) || ']2;title' || char(7, 10, 8238) ||
		CAST(x'ff' AS TEXT) || '%n' WHERE name = 'evil';
		UPDATE symbol SET name = replace(hex(zeroblob(9000)), '00', '漢') WHERE name = 'wide'" \
		<<<$'3|app|wide\n2|app|evil\n1|app|last'
	open_top
	see '^> +50.00% .*漢漢…' 'a\\x1b]2;title\\x07\\x0a\\xe2\\x80\\xae\\xff%n' last
	terminal resize-window -x 20 -y 3
	see '^> 50.00% +(漢)+…$' 'q quit'
	terminal resize-window -x 4 -y 1
	wait_until lacks optop
	press End Enter '?' End '?' BSpace Home
	terminal resize-window -x 90 -y 12
	see '^> +50.00% +3 ' '16.67% .*last'
}

@test "NO_COLOR is honoured" {
	make_flat
	NO_COLOR='' open_top
	see write_page 'q quit'
	assert_contains "$(screen -e)" $'\e[31m'
	terminal set-environment NO_COLOR 1
	open_top
	see write_page 'q quit'
	assert_lacks "$(screen -e)" $'\e[31m' $'\e[32m' $'\e[36m'
}

@test "a command is recorded, kept off the screen and ended, and the last profile is left alone" {
	make_flat
	cksum oprofile_data/* >sums
	open_top "${TIMER[@]}" sh -c "printf 'some noise\\033[2J\\n'; echo more noise >/dev/tty
		$BIN/proportions $FOREVER & echo \$! >child; wait"
	see 'LIVE +last [1-9]' '^>.*spin_three'
	# With spaces, so that no function's name can hold them.
	assert_lacks "$(screen -S 1)" 'some noise' 'more noise'
	press Enter
	see '<- main'
	press Enter
	see '\[Source\]' '^>.*(STEP\(value\)|left--)'
	press a
	see '\[Assembly\]' '[0-9a-f]+ +i?mul'
	press o
	see 'noise\\x1b\[2J'
	press q
	ends_with 0
	wait_until has_ended "$(<child)"
	assert_equal "$(ls -A scratch)" ""
	assert_equal "$(cksum oprofile_data/*)" "$(<sums)"
}

@test "a command that ends stays on the screen, and --save keeps it" {
	open_top --save kept.db --no-callgraph "${TIMER[@]}" "$BIN/proportions" 20000000
	see 'ENDED +all' spin_three
	see " $(DB=kept.db count_where 1 | sed -E 's/([0-9])([0-9]{3})$/\1,\2/') samples"
	press q
	ends_with 0
}

@test "the terminal is restored after a signal, and the target lives on without its recorder" {
	start sleep 600
	local target=$! signal
	for signal in INT TERM HUP USR1 ABRT; do
		# A file for each, as a recorder still holds its own for a moment after it has finished.
		open_top --save "$signal.db" --pid "$target"
		see LIVE
		kill -s "$signal" "$(<top.pid)"
		ends_with $((128 + $(kill -l "$signal")))
		wait_until is_finished "$signal.db"
	done
	has_state "$target" S
}

is_finished() {
	opreport --db "$1" --info 2>&1 | grep -qw finished
}

@test "a running recorder is followed across rotations, paused, and seen to end" {
	start "$BIN/proportions" "$FOREVER"
	start_recorder operf --rotate 1s --pid $!
	open_top
	see 'LIVE +last ([3-9]|10) s' spin_three
	press p
	see PAUSED 'p resume .*q quit'
	local frozen files
	frozen=$(screen) files=$(find oprofile_data -name '2*.db' | wc -l)
	wait_until has_files $((files + 2))
	assert_equal "$(screen)" "$frozen"
	assert_lacks "$(readlink "/proc/$(<top.pid)"/fd/*)" .db
	press p
	see LIVE
	kill "$RECORDER"
	finish "$RECORDER"
	see SAVED spin_three
}

has_files() {
	(($(find oprofile_data -name '2*.db' | wc -l) >= $1))
}

@test "refusals say what to do" {
	run -1 optop --system-wide
	assert_contains "$output" "not a terminal" opreport
	run -1 optop --frequency 99
	assert_contains "$output" "needs something to record"
	run -1 optop --db a.db true
	assert_contains "$output" "--save FILE"
	open_top ./missing
	ends_with 1
	assert_contains "$(screen -J)" "cannot run ./missing"
	assert_equal "$(ls -A scratch)" ""
	terminal new-window 'TERM=dumb optop touch ran; read -r _'
	see "type 'dumb' cannot"
	[[ ! -e ran ]]
	[[ ! -e /var/lib/oprofile ]] || return 0
	open_top
	ends_with 1
	assert_contains "$(screen -J)" "no recorder is running" "optop COMMAND"
}

@test "a function that the recorder ran too has a row for each, and shares follow weights" {
	make_stacks "UPDATE app SET kind = 'recorder' WHERE name = 'operf'" <<-'EOF'
		3|server|libc.so@memcpy|cpu-clock|3000000
		20|operf|libc.so@memcpy|cpu-clock|1000000
	EOF
	open_top
	see '75.00% .* libc.so +memcpy' '25.00% .* \[recorder\] +memcpy'
}
