#!/usr/bin/env bats
# opannotate --source, byte for byte, on made-up profiles.

load made_up

# write_source PATH LINE...: as old as the made-up recording needs
write_source() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "${@:2}" >"$1"
	touch -d 2020-01-01 "$1"
}

make_two_files() {
	write_source src/a.c 'int f(void)' '{' $'\treturn 1;' '}'
	write_source lib/b.c 'T g(T x) { return x; }'
	make_sealed_profile <<-EOF
		1|/opt/demo/app|/opt/demo/app|f|16|16|$PWD/src/a.c|2|2
		2|/opt/demo/app|/opt/demo/app|f|16|20|$PWD/src/a.c|2|3
		3|/opt/demo/app|/opt/demo/app|f|16|24|$PWD/src/a.c|2|3
		1|/opt/demo/app|/opt/demo/lib.so|g<int>|32|32|$PWD/lib/b.c|1|1
		1|/opt/demo/zed|/opt/demo/lib.so|g<long>|48|48|$PWD/lib/b.c|1|1
	EOF
}

# assert_lines OPANNOTATE_ARGUMENT...: stdin is what must stand outside the comments
assert_lines() {
	opannotate --source "$@" >out 2>err
	diff -u - <(grep -vE '^(/\* | \*|$)' out)
}

# assert_annotation_refused WORDS OPANNOTATE_ARGUMENT...
assert_annotation_refused() {
	run -1 opannotate "${@:2}"
	assert_contains "$output" "$1"
}

@test "files are listed hottest first, in OProfile's layout" {
	make_two_files
	opannotate -s >out 2>err
	assert_equal "$(<err)" ""
	diff -u - <(sed 's/ $/_/' out) <<-EOF
		/*_
		 * Command line: opannotate -s_
		 *_
		 * Interpretation of command line:
		 * Output annotated source file with samples
		 * Output all files
		 *_
		 * CPU: Test CPU, speed 2500 MHz (estimated)
		 * Counted CPU_CLK_UNHALTED events (Test) with a unit mask of 0x00 (No unit mask) count 750000
		 */
		/*_
		 * Total samples for file : "$PWD/src/a.c"
		 *_
		 *      6 75.0000
		 */


		               :int f(void)
		     1 12.5000 :{ /* f total:      6 75.0000 */
		     5 62.5000 :	return 1;
		               :}
		/*_
		 * Total samples for file : "$PWD/lib/b.c"
		 *_
		 *      2 25.0000
		 */


		     2 25.0000 :T g(T x) { return x; } /* g<int>      1 12.5000, g<long>      1 12.5000, total:      2 25.0000 */
	EOF
}

@test "each event or thread has a column, until they are merged" {
	write_source a.c one two three
	make_sealed_profile "UPDATE run SET separate_thread = 1" <<-EOF
		1|/opt/demo/app|/opt/demo/app||0|16|$PWD/a.c||1|0|0|7|7
		1234567|/opt/demo/app|/opt/demo/app||0|20|$PWD/a.c||3|0|0|7|8
	EOF
	assert_lines <<-'EOF'
		     1 100.000     0       0   :one
		                               :two
		     0       0 1234567 100.000   :three
	EOF
	assert_contains "$(<out)" " * Processes with a thread ID of 8"
	assert_lines --merge=tid <<-'EOF'
		     1 8.1e-05 :one
		               :two
		1234567 99.9999 :three
	EOF
}

@test "files are chosen by threshold, pattern, function and specification" {
	make_two_files
	local way
	for way in "-t 30" "--include-file a.*" "--include-file src" "--exclude-file lib,x" "-i f" -x \
		"--include-file */src/*.c" lib-image:app; do
		read -ra way <<<"$way"
		opannotate -s "${way[@]}" >out
		assert_equal "$(grep -o '[ab]\.c"' out)" 'a.c"'
	done
	assert_contains "$(opannotate -s -t 30)" "Output files where samples count reach 30% of the samples"
	assert_lines -t 80 </dev/null
	assert_contains "$(<err)" "the hottest has 75.00%"
	assert_lines --include-file c.c </dev/null
	assert_contains "$(<err)" "no sampled file passes"
}

@test "sources that have moved are found, and those that are gone are listed by number" {
	make_two_files
	mkdir -p "new place" "root$PWD"
	mv src "new place"
	assert_lines -i f <<-'EOF'
		     1 16.6667 :a.c:2 /* f total:      6 100.000 */
		     5 83.3333 :a.c:3
	EOF
	assert_contains "$(<err)" "cannot read $PWD/src/a.c" --search-dirs
	assert_contains "$(opannotate -s -b "/none,$PWD/" -d "lib,new place")" "return 1;" "return x;"
	assert_contains "$(opannotate -s -b src -d "new place/src")" "return 1;"
	cp -a "new place/src" "root$PWD"
	assert_contains "$(opannotate -s -d root)" "return 1;"
	assert_contains "$(opannotate -s --root root)" "return 1;"
	mkdir src
	mkfifo src/a.c
	assert_contains "$(bounded opannotate -s 2>&1)" "not a regular file"
}

@test "a source that is newer or shorter is flagged, and keeps its samples" {
	make_two_files
	touch src/a.c
	opannotate -s >out 2>err
	assert_equal "$(grep -c newer out), $(grep -c "src/a.c is newer than the app" err)" "1, 1"
	write_source src/a.c one two
	assert_lines -i f <<-'EOF'
		               :one
		     1 16.6667 :two /* f total:      6 100.000 */
		     5 83.3333 :a.c:3
	EOF
	assert_contains "$(<err)" "a.c differs from the source"
	write_source src/a.c '#line 1' two
	assert_contains "$(opannotate -s 2>&1)" "too few lines"
}

@test "many missing or newer sources are summed up" {
	echo code | tee {1..5}.c
	for i in {1..9}; do
		echo "1|/opt/demo/app|/opt/demo/app|f$i|$i|$i|$PWD/$i.c|1|1"
	done | make_sealed_profile
	opannotate -s >out 2>err
	assert_equal "$(grep -c 'is newer' out) $(grep -c 'is newer' err) $(grep -c 'cannot read' err)" "5 3 3"
	assert_contains "$(<err)" "5 source files are newer" "4 source files are shown by line number"
	assert_equal "$(opannotate -s -V all 2>&1 >out | grep -c 'is newer\|cannot read')" 9
}

@test "any line end will do, and a source cannot drive the terminal" {
	make_two_files
	printf 'a\r\nb\033[2J\0\xe9\rc' >src/a.c
	assert_lines -i f <<-'EOF'
		               :a
		     1 16.6667 :b\x1b[2J?\xe9 /* f total:      6 100.000 */
		     5 83.3333 :c
	EOF
}

@test "--hot shows the regions around hot lines, under their function" {
	write_source a.c {1..40}
	write_source b.c cold
	make_sealed_profile <<-EOF
		900|/opt/demo/app|/opt/demo/app|f|16|16|$PWD/a.c|2|12
		90|/opt/demo/app|/opt/demo/app|f|16|20|$PWD/a.c|2|40
		5|/opt/demo/app|/opt/demo/app|f|16|24|$PWD/a.c|2|25
		5|/opt/demo/app|/opt/demo/app|g|32|32|$PWD/b.c|1|1
	EOF
	assert_lines --hot <<-'EOF'
		               :... a.c:2
		               :2 /* f total:    995 99.5000 */
		               :... a.c:9
		               :9
		               :10
		               :11
		   900 90.0000 :12
		               :13
		               :14
		               :15
		               :... a.c:37
		               :37
		               :38
		               :39
		    90  9.0000 :40
	EOF
	assert_lacks "$(opannotate -s --hot=10%)" :40
	assert_contains "$(opannotate -s --hot=0.5)" :25 :cold
	assert_contains "$(opannotate -s --hot=95 2>&1)" "the hottest has 90.00%"
}

@test "colour is for a terminal, unless NO_COLOR is set" {
	need_tools script
	make_two_files
	export TERM=xterm
	unset NO_COLOR
	assert_contains "$(script -qec "opannotate -s" /dev/null </dev/null)" $'\e[1;31m\treturn 1;\e[m'
	assert_lacks "$(NO_COLOR=1 script -qec "opannotate -s" /dev/null </dev/null)" $'\e'
	assert_lacks "$(script -qec "opannotate -s --color=never" /dev/null </dev/null)" $'\e'
	assert_equal "$(opannotate -s --color | sed 's/\x1b\[[0-9;]*m//g; s/ --color//')" "$(opannotate -s)"
}

@test "--output-dir keeps line numbers, and replaces only its own files" {
	make_two_files
	run -0 opannotate -s -o new/tree
	assert_equal "$output" ""
	opannotate -s -o new/tree/
	assert_equal "$(sed -n 3p "new/tree$PWD/src/a.c")" $'     5 62.5000 :\treturn 1;'
	assert_contains "$(tail -n +5 "new/tree$PWD/src/a.c")" "Total samples for file" "Command line"
	echo mine >"new/tree$PWD/src/a.c"
	assert_annotation_refused "is in the way" -s -o new/tree
	assert_equal "$(<"new/tree$PWD/src/a.c")" mine
	assert_annotation_refused "cannot make the folder" -s -o src/a.c/x
}

@test "no path or link leads out of --output-dir" {
	mkdir -p deep/er/tree outside
	make_sealed_profile <<-EOF
		3|/opt/demo/app|/opt/demo/app|f|16|16|../../outside/a.c|1|1
		2|/opt/demo/app|/opt/demo/app|g|32|32|/x/../../../b.c|1|1
		1|/opt/demo/app|/opt/demo/app|h|48|48|/link/c.c|1|1
	EOF
	ln -s "$PWD/outside" deep/er/tree/link
	assert_annotation_refused "link is a symbolic link" -s -o deep/er/tree
	assert_equal "$(find deep outside -type f | sort | xargs)" "deep/er/tree/b.c deep/er/tree/outside/a.c"

	rm deep/er/tree/link
	mkdir deep/er/tree/link
	ln -s "$PWD/outside/c.c" deep/er/tree/link/c.c
	assert_annotation_refused "is in the way" -s -o deep/er/tree
	rm deep/er/tree/link/c.c
	ln deep/er/tree/b.c outside/b.c
	cp outside/b.c before
	opannotate -s -o deep/er/tree -t 0
	cmp before outside/b.c
	assert_equal "$(ls outside)" b.c
}

@test "mistakes are named" {
	make_two_files
	assert_annotation_refused "--source, --assembly or both"
	assert_annotation_refused "--output-dir is for source" -sa -o out
	assert_annotation_refused "-i or -e" -a --include-file a.c
	assert_annotation_refused "needs --assembly" -s --objdump-params=-Mintel
	assert_annotation_refused "needs --search-dirs" -s -b /src
	assert_annotation_refused "cannot search absent" -s -d absent
	assert_annotation_refused unitmask -s -m lib
	assert_annotation_refused "no samples match" -s absent
	run -1 bash -c 'opannotate -s >/dev/full'
	assert_contains "$output" "cannot write to standard output"
	sqlite3 oprofile_data/current.db "UPDATE frame SET file = NULL"
	assert_annotation_refused "build app with -g" -s
}

@test "the warning of missing lines names the image that lacks most" {
	make_sealed_profile <<-'EOF'
		5|/app|/one|f|16|16
		4|/app|/many|g|16|16
		4|/app|/many|h|32|32
		1|/app|/app|i|16|16|/a.c|1|1
	EOF
	run -0 opannotate -s
	assert_contains "$output" "no source line, in /many"
}
