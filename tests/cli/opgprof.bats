#!/usr/bin/env bats
# opgprof, as the real gprof reads it.

load made_up
load made_up_calls

# Puts a made-up profile's functions where a real program has them: packed, at odd addresses too.
place_in_program() {
	need_tools gprof
	printf 'void %s(void) {}\n' left right leaf main >app.c
	cc -w -O0 -o app app.c
	nm -S app | while read -r address size _ name; do
		[[ -z $name ]] || echo "UPDATE symbol SET address = 0x$address, size = 0x$size WHERE name = '$name';"
	done >place.sql
	sqlite3 -bail oprofile_data/current.db ".read place.sql" "UPDATE frame SET address =
		(SELECT address + size - 1 FROM symbol WHERE id = frame.symbol);
		UPDATE image SET path = '$PWD/app', build_id = '$(readelf -n app | awk '/Build ID/ { print $3 }')'
			WHERE name = 'app';
		UPDATE app SET path = '$PWD/app' WHERE name = 'app'"
}

# "function samples", sorted
flat() {
	gprof -bp "$@" | awk '$3 + 0 && $1 ~ /^[0-9]/ { printf "%s %d\n", $NF, $3 }' | sort | xargs
}

# callers_of FUNCTION: "caller calls/all", sorted
callers_of() {
	gprof -bq app | awk -v name="$1" '/^-/ { count = 0 }
		/^\[/ && $(NF - 1) == name { for (i = 0; i < count; i++) print above[i] }
		NF == 5 && !/^\[/ { above[count++] = $4 " " $3 }' | sort | xargs
}

make_calls() {
	make_stacks <<-'EOF'
		200000|app|main;left;leaf
		50000|app|main;right;leaf
		7|app|main;left
		3|app|main;right
		1|app|main
		40|app|main;right;libc.so@copy
	EOF
	place_in_program
}

@test "gprof has every sample, beyond 16 bits and at a function's last byte" {
	make_calls
	run -0 opgprof
	assert_equal "$output" ""
	assert_equal "$(flat app)" "leaf 250000 left 7 main 1 right 3"
	assert_equal "$(callers_of leaf)" "left 200000/250000 right 50000/250000"
	assert_equal "$(callers_of right)" "main 50043/50043"
	opgprof -t 1 -o other.out ./app
	assert_equal "$(flat app other.out)" "leaf 250000"
	opgprof -e leaf
	assert_equal "$(flat app)" "left 7 main 1 right 3"
}

@test "probed functions have their true counts, with samples or without" {
	make_calls
	time_calls left:leaf:12 right:leaf:5000000000
	run -0 opgprof
	assert_contains "$output" "true counts for the functions that were probed"
	assert_equal "$(callers_of leaf)" "left 12/5000000012 right 5000000000/5000000012"
	assert_equal "$(callers_of left)" "main 200007/200007"
	sqlite3 oprofile_data/current.db "DELETE FROM sample; DELETE FROM total; DELETE FROM context;
		DELETE FROM event"
	opgprof
	assert_equal "$(callers_of leaf)" "left 12/5000000012 right 5000000000/5000000012"
}

@test "OProfile's caller-callee pairs are arcs" {
	need_tools callgrind_annotate
	make_profile <<-'EOF'
		9|/opt/demo/app|/opt/demo/app|leaf|0|1
		1|/opt/demo/app|/opt/demo/app|left|0|2
		1|/opt/demo/app|/opt/demo/app|right|0|3
	EOF
	sqlite3 -bail oprofile_data/current.db "INSERT INTO pair(event, task, cpu, caller, callee, count)
		SELECT 1, 1, 0, id, (SELECT id FROM frame WHERE address = 1), 2 * address
		FROM frame WHERE address > 1"
	place_in_program
	opgprof
	assert_equal "$(callers_of leaf)" "left 4/10 right 6/10"
	opexport -o callgrind.out
	assert_contains "$(callgrind_annotate --tree=caller callgrind.out)" "left (4x)" "right (6x)"
}

@test "a clone that gprof would pass over goes to its own function or to none" {
	make_calls
	objcopy --localize-symbol right.part.0 --redefine-sym right=right.part.0 app
	sqlite3 oprofile_data/current.db "UPDATE symbol SET name = 'right.part.0' WHERE name = 'right'"
	run -0 opgprof
	assert_contains "$output" "left out 3 samples in clones such as right.part.0"
	assert_equal "$(flat app)" "leaf 250000 left 7 main 1"
	opgprof --clones
	nm -n app >symbols
	assert_equal "$(flat -S symbols app)" "leaf 250000 left 7 main 1 right.part.0 3"
	objcopy --redefine-sym right.part.0=main.cold app
	sqlite3 oprofile_data/current.db "UPDATE symbol SET name = 'main.cold' WHERE name = 'right.part.0'"
	opgprof
	assert_equal "$(flat app)" "leaf 250000 left 7 main 4"
	assert_equal "$(callers_of leaf)" "left 200000/250000 main 50000/250000"
}

@test "a real recording has opreport's totals" {
	need_tools gprof jq
	build proportions proportions.c
	record -g ./proportions 30000000
	opgprof
	assert_equal "$(flat proportions | grep -o 'spin_[a-z]* [0-9]*')" "$(opreport -l --format=json \
		-i spin_one,spin_three | jq -r '.rows[] | "\(.symbol) \(.samples)"' | sort)"
	assert_contains "$(gprof -bq proportions)" "main ["
}

@test "the specification must come down to one image and one event" {
	make_stacks <<-'EOF'
		1|app|main;libc.so@copy|cycles
		1|zed|main|cycles
		1|zed|main;nfs.ko@nfs_read|misses
	EOF
	run -1 opgprof
	assert_contains "$output" "cycles:750000, misses:750000; choose with event:NAME"
	run -1 opgprof event:cycles
	assert_contains "$output" "/opt/demo/app, /opt/demo/zed; name one"
	run -1 opgprof event:misses nfs.ko
	assert_contains "$output" "--format=callgrind"
	[[ ! -e gmon.out ]]
	run -0 opgprof event:cycles libc.so
	assert_contains "$output" /opt/demo/libc.so
	run -1 opgprof event:cycles zed -o oprofile_data/current.db
	assert_contains "$output" "is a profile"
	run -1 opgprof event:cycles zed -o /dev/full
	assert_contains "$output" "cannot write"
}

@test "samples with no name go to no neighbour, and the program is not overwritten" {
	make_calls
	sqlite3 oprofile_data/current.db "UPDATE symbol SET named = 0 WHERE name = 'left'"
	run -0 opgprof
	assert_contains "$output" "left out 7 samples"
	assert_equal "$(flat app)" "leaf 250000 main 1 right 3"
	cp app before
	run -1 opgprof -o app
	cmp app before
}
