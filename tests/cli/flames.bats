#!/usr/bin/env bats
# opexport's flame graphs: the picture, and what is put in the page. tests/page/ opens the page.

load made_up

# frames FILE: the left edge, width and title of each frame
frames() {
	need_tools python3
	python3 -c 'import sys, xml.etree.ElementTree as xml
for title, rect, *_ in xml.parse(sys.argv[1]).findall("{*}g"):
    print(rect.get("x"), rect.get("width"), title.text)' "$1"
}

# strongest_colour FILE FUNCTION: red, green, blue or grey
strongest_colour() {
	local fill red green blue
	fill=$(sed -nE "s/^<g><title>$2 .*fill=\"#(......)\".*/\\1/p" "$1")
	red=$((16#${fill:0:2})) green=$((16#${fill:2:2})) blue=$((16#${fill:4:2}))
	((red > blue + 20)) && echo red && return
	((green > blue + 20)) && echo green && return
	((blue > red + 20)) && echo blue || echo grey
}

# page_data FILE FILTER, by jq
page_data() {
	need_tools jq
	sed '1,/id="data">/d; /^<\/script>/,$d' "$1" | base64 -d | gunzip | jq -c "$2"
}

@test "a flame graph's frames have their shares of its width, and colours by kind" {
	make_stacks <<-'EOF'
		500|app|main;parse
		250|app|main;vmlinux@sys_write;disk.ko@disk_write
		1250|app|main
	EOF
	opexport -o flame.SVG
	diff -u - <(frames flame.SVG) <<-'EOF'
		10.00 1180.00 all (2,000 samples)
		10.00 1180.00 app (2,000 samples, 100.00%)
		10.00 1180.00 main in app (2,000 samples, 100.00%)
		10.00 295.00 parse in app (500 samples, 25.00%)
		305.00 147.50 sys_write in [kernel] (250 samples, 12.50%)
		305.00 147.50 disk_write in disk (250 samples, 12.50%)
	EOF
	assert_equal "$(for name in app parse sys_write disk_write; do
		strongest_colour flame.SVG $name
	done | xargs)" "grey blue red green"
	opexport --format=svg --focus sys_write >focus.svg
	assert_equal "$(frames focus.svg | cut -d ' ' -f 3 | xargs)" "all app sys_write disk_write"
	opexport --format=folded -o chosen.svg
	assert_contains "$(<chosen.svg)" "app;main;parse 500"
}

@test "a flat profile is drawn as application, image and function, and names stay text" {
	make_profile "UPDATE symbol SET name = '</title><a&]]>' || char(27, 65535) || CAST(x'ff' AS TEXT);
		UPDATE run SET target = '<b>'" <<<'5|/opt/demo/app|/opt/demo/libc.so|copy'
	opexport -o flame.svg
	diff -u - <(frames flame.svg | cut -d ' ' -f 3-) <<-'EOF'
		all (5 samples)
		app (5 samples, 100.00%)
		libc.so (5 samples, 100.00%)
		</title><a&]]>\x1b\xef\xbf\xbf\xff in libc.so (5 samples, 100.00%)
	EOF
}

@test "a real recording's picture and page have opreport's total" {
	build proportions proportions.c
	record -g ./proportions 20000000
	local total
	total=$(opreport -l --format=csv | awk -F , 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
		NR > 1 { sum += $at["samples"] } END { print sum }')
	((total > 0))
	opexport -o flame.svg
	assert_equal "$(frames flame.svg | head -n 1 | tr -d ,)" "10.00 1180.00 all ($total samples)"
	opexport -o page.html --with-arguments
	assert_equal "$(page_data page.html '.rows.count | add')" "$total"
	assert_equal "$(page_data page.html '.recordings[0].info' | jq -r .)" "$(opreport --info)"
	opexport --format=html --with-arguments | cmp - page.html
	run -1 opexport --format=html -o /dev/full
}

@test "a picture holds one event and wall time; the page holds all events" {
	make_stacks <<-'EOF'
		100|app|nap|cpu-clock
		2|app|nap;vmlinux@schedule|off-cpu|300000000
		3|app|nap|misses
	EOF
	run -1 opexport -o flame.svg
	assert_contains "$output" "the svg format holds one event"
	opexport -o flame.svg event:cpu-clock,off-cpu
	assert_contains "$(frames flame.svg)" "885.00 schedule in [kernel] (300 ms, 75.00%)"
	opexport -o page.html
	assert_equal "$(page_data page.html '[.events[].unit, (.rows | [.state, .weight] | transpose | map(select(.[0] > 0)[1]) | add)]')" '["wall","events",300000000]'
}

@test "a difference shows what grew, what has gone and what is noise" {
	printf '%s|app|main;%s|cpu-clock\n' 2000 dropped 1000 slower 5000 steady | make_stacks
	mv oprofile_data/current.db old.db
	printf '%s|app|main;%s|cpu-clock\n' 990 added 2000 slower 5010 steady | make_stacks
	opexport --diff old.db oprofile_data/current.db -o change.svg
	diff -u - <(frames change.svg | tail -n 4 | cut -d ' ' -f 3-) <<-'EOF'
		added in app (0.0 ms to 990 ms, new)
		dropped in app (2.0 s to 0.0 ms, -100.0%)
		slower in app (1.0 s to 2.0 s, +100.0%)
		steady in app (5.0 s to 5.0 s, +0.2%, within noise)
	EOF
	assert_equal "$(for name in dropped slower steady; do
		strongest_colour change.svg $name
	done | xargs)" "blue red grey"
	opexport '{' old.db '}' '{' '}' -o page.html
	# shellcheck disable=SC2016 # jq's variable
	assert_equal "$(page_data page.html '[.marks[0].functionSelf[] as $id | .functions[$id].name] | sort')" \
		'["added","dropped","slower"]'
	sqlite3 oprofile_data/current.db "UPDATE event SET period = 3 * period"
	opexport --diff --normalize old.db oprofile_data/current.db -o change.svg
	assert_contains "$(frames change.svg)" "slower in app (1.0 s to 2.0 s, +100.0%)"
	run -1 opexport --diff old.db oprofile_data/current.db
	assert_contains "$output" "choose --format=html or --format=svg"
}

@test "no samples, and a stack of 20,000 calls, still give a picture" {
	make_deep_stack 20000
	(ulimit -s 512 && bounded opexport -o deep.svg)
	assert_equal "$(frames deep.svg | wc -l)" 1000
	assert_contains "$(head deep.svg)" "only the first 1000 rows are drawn"
	sqlite3 oprofile_data/current.db "DELETE FROM sample; DELETE FROM total"
	opexport -o empty.svg
	assert_equal "$(frames empty.svg)" ""
	assert_contains "$(<empty.svg)" "no samples"
}
