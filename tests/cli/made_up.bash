# Builds a profile from a table in the test, so that a report's every byte is known.
# shellcheck shell=bash

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

MADE_UP=$(dirname "${BASH_SOURCE[0]}")

# edit_counts FILE SQL...: runs the statements as if `sample` and `total` had a row for each stack
edit_counts() {
	sqlite3 -bail "$1" "PRAGMA synchronous = OFF" ".read '$MADE_UP/unpack_counts.sql'" "${@:2}" \
		".read '$MADE_UP/pack_counts.sql'"
}

# make_profile [SQL], from lines on stdin of
#   count|app|image|symbol|start|address|file|symbol line|line|second|cpu|pid|tid|event
# where the fields after the symbol may be left out. An image is a module if it ends in .ko.
make_profile() {
	operf --quiet --events cpu-clock:100000000 true 2>/dev/null
	awk -F '|' -v OFS='|' '{ NF = 14; print }' >given.txt
	edit_counts oprofile_data/current.db ".read '$MADE_UP/made_up.sql'" "$@"
}

# As make_profile, with its source paths sealed as this user's recorder does it.
make_sealed_profile() {
	make_profile "$@"
	export HOME=$BATS_TEST_TMPDIR/home
	local id path key=$HOME/.local/state/oplite/seal-key
	install -D -m 600 <(printf %032d 7) "$key"
	sqlite3 oprofile_data/current.db "SELECT id, path FROM source_file" >paths.txt
	while IFS='|' read -r id path; do
		echo "UPDATE source_file SET seal = '$(printf %s "$path" | md5sum | head -c 32 |
			cat "$key" - | md5sum | head -c 32)' WHERE id = $id;"
	done <paths.txt | sqlite3 -bail oprofile_data/current.db
}

# make_stacks [SQL], from lines on stdin of
#   count|app|root;...;leaf|event|weight
# where the last two may be left out. A frame is FUNCTION in the app, or IMAGE@FUNCTION. In
# outer>middle>inner the last two were inlined, by calls at lines 10 and 20 of a.c; every frame is
# itself at line 99. The events cpu-clock, with a period of 1 ms, and off-cpu are as in operf.
make_stacks() {
	awk -F '|' -f "$BATS_TEST_DIRNAME/made_up_stacks.awk" >frames.txt
	make_profile ".read stacks.sql" "$@" <frames.txt
}

# make_deep_stack DEPTH: one function that calls itself, with a sample at each depth
make_deep_stack() {
	make_stacks "WITH RECURSIVE n(id) AS (SELECT 2 UNION ALL SELECT id + 1 FROM n WHERE id < $1)
		INSERT INTO stack SELECT id, id - 1, 1 FROM n;
		INSERT INTO total SELECT 1, 1, id, 1, NULL FROM stack WHERE id > 1" <<<'1|app|f'
}

# assert_report OPREPORT_ARGUMENT...: stdin is what must follow the CPU and Counted lines
assert_report() {
	opreport "$@" >report.out
	diff -u - <(grep -vE '^(CPU:|Counted) ' report.out)
}

# assert_refused WORDS OPREPORT_ARGUMENT...: one line that has the words, and exit 1
assert_refused() {
	local status=0
	opreport "${@:2}" >report.out 2>report.err || status=$?
	assert_contains "$(<report.err)" "$1"
	assert_equal "$status, $(wc -l <report.err)" "1, 1"
}

# label_by_cpu FILE KEY VALUE...: gives the samples of CPU 0 the first value, and so on
label_by_cpu() {
	local value cpu=0
	for value in "${@:3}"; do
		sqlite3 -bail "$1" "INSERT INTO label(key, value) VALUES ('$2', '$value');
			UPDATE context SET labels = last_insert_rowid() WHERE cpu = $((cpu++))" || return
	done
}
