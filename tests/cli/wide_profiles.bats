#!/usr/bin/env bats
# What large inputs are handled differently for: many columns, long lists of names, and many runs.
# tests/bench/tenfold measures their cost.

load made_up

# Nine threads in two processes, which have different parts of the same stacks.
make_threads() {
	local i
	for i in {1..9}; do
		echo "$i|app|main;own$i;leaf"
		echo "$((10 * i))|app|main;shared$((i % 3));vmlinux@call$((i % 2))"
	done | awk -F '|' '{ sum[$3] += $1 } END { for (s in sum) print sum[s] "|app|" s }' | make_stacks \
		"CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n
			WHERE i < 9) SELECT i FROM n;
		INSERT INTO task(id, run, pid, tid, comm, app) SELECT 1 + i, 1, 100 + i / 5, i, 'app', 1 FROM n;
		INSERT INTO context(id, event, task, cpu) SELECT 1 + i, 1, 1 + i, 0 FROM n;
		INSERT INTO sample SELECT 0, 1 + i, stack, count + i, NULL FROM sample, n WHERE (stack * i) % 5 < 2;
		DELETE FROM sample WHERE context = 1; UPDATE run SET separate_thread = 1"
}

# rows_of TID OPREPORT_ARGUMENT...: that thread's, without the numbers of a tree's nodes
rows_of() {
	opreport --format=json "${@:2}" |
		jq -c ".rows[] | select(.tid == $1) | del(.node, .parent)" | sort
}

@test "each of many threads has the rows that it has alone" {
	make_threads
	local view tid
	for view in "" -d -c --inclusive "--tree -t 0" "--tree=callers -t 0" --modules --by=symbol; do
		for tid in 3 5; do
			# shellcheck disable=SC2086
			rows_of $tid $view tid:$tid >alone && rows_of $tid $view >together
			[[ -s alone ]]
			diff -u alone together
		done
	done
}

@test "a row of many threads is shown if any of them reaches the threshold" {
	make_threads
	opreport -l --format=json | jq -r '.rows[] | select(.percent >= 45).symbol' | sort -u >wanted
	[[ -s wanted ]]
	opreport -l -t 45 --format=json | jq -r '.rows[].symbol' | sort -u | diff -u wanted -
	assert_equal "$(opreport -l -n | awk '{ print NF }' | sort -u)" 20
}

@test "each of many threads has the XML that it has alone" {
	need_tools python3
	make_threads
	thread_of() {
		opreport --xml "$@" 2>/dev/null | python3 -c 'import sys
from xml.etree import ElementTree
root = ElementTree.parse(sys.stdin).getroot()
names = {each.get("id"): each.get("name") for each in root.iter("symboldata")}
for symbol in root.findall(".//thread[@tid=\"3\"]/module/symbol"):
    print(sorted((names[each.get("idref")], each.findtext("count", "")) for each in symbol.iter("symbol")))' | sort
	}
	local view
	for view in -l -c; do
		thread_of $view tid:3 >alone
		[[ -s alone ]]
		thread_of $view | diff -u alone -
	done
}

@test "a long list of names chooses what each name does alone" {
	make_stacks "UPDATE symbol SET demangled = 'int a::get<long>(char*) const' WHERE name = '_Z1a';
		UPDATE symbol SET aliases = 'other __copy' WHERE name = 'copy';
		UPDATE symbol SET name = 'move@@V2' WHERE name = 'move'" <<-'EOF'
		1|app|_Z1a
		2|app|copy
		4|app|move
		8|app|JS:*hot a.js:1:2
		16|app|py::warm:a.py
		32|app|int a.B.run(int)
		64|app|copy_all
	EOF
	local name wanted padding
	padding=$(seq -s , -f 'absent%g' 40)
	samples() { opreport -l --format=json "$@" 2>/dev/null | jq '[.rows[].samples] | add // 0'; }
	while IFS='|' read -r name wanted; do
		assert_equal "$name $(samples -i "$name")" "$name $wanted"
		assert_equal "$name $(samples -i "$padding,$name")" "$name $wanted"
		assert_equal "$name $(samples -e "$padding,$name")" "$name $((127 - wanted))"
	done <<-'EOF'
		_Z1a|1
		a::get|1
		int a::get<long>(char*) const|1
		get|0
		copy|2
		__copy|2
		move|4
		hot|8
		JS:*hot a.js:1:2|8
		warm|16
		a.B.run|32
		copy*|66
	EOF
	assert_contains "$(opreport -l -i "$padding,copy" 2>&1)" "no sampled function is called absent40"
}

@test "a flat comparison has the figures of a tree's leaves" {
	make_stacks <<<$'300|app|main;a;leaf\n200|app|main;b;leaf\n100|app|main;b'
	mv oprofile_data/current.db old.db
	make_stacks <<<$'100|app|main;c;leaf\n50|app|main;a'
	assert_equal "$(opreport --diff old.db oprofile_data/current.db --format=json |
		jq -r '.rows[] | select(.kind == "row") | "\(.symbol) \(.old_samples) \(.new_samples)"' | sort | xargs)" \
		"a 0 50 b 100 0 leaf 500 100"
}

@test "merging gives each run its own losses and notes, in whatever order they were stored" {
	make_stacks <<<'1|app|f'
	sqlite3 oprofile_data/current.db "INSERT INTO run(id, started, first_slice, totals_until, finished)
			VALUES (2, 1800000000e9, 9, 9, 1);
		INSERT INTO loss(run, slice, cause, count) VALUES (2, 10, 'lost', 1), (1, 2, 'lost', 2), (2, 9, 'lost', 4);
		INSERT INTO note(run, text) VALUES (2, 'second'), (1, 'first')"
	opimport --quiet oprofile_data/current.db --db merged.db
	assert_equal "$(sqlite3 merged.db "SELECT run, slice - first_slice, count FROM loss
		JOIN run ON run.id = run ORDER BY count" | xargs)" "2|1|1 1|2|2 2|0|4"
	assert_equal "$(opreport --info merged.db | grep -oE '^Run .*|first$|second$' | xargs)" \
		"Run 1 first Run 2 second"
}
