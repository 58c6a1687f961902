#!/usr/bin/env bats
# Each sample goes to the code that was at its address, in its process, at its time.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	build "$BIN/steps" steps.c
	build "$BIN/rebuilt" steps.c -DFIRST=spin_newer
	build_plugin "$BIN/a.so" hot_in_a
	build_plugin "$BIN/b.so" hot_in_b
}

# replace_while_running OLD NEW: the recorder is stopped, so it finds NEW at the path of OLD
replace_while_running() {
	cp "$1" program
	cp "$2" newcomer
	start_recorder operf "${TIMER[@]}" "$BIN/steps" announce ready await go \
		exec ./program announce running first 40 await replaced
	wait_until test -e ready
	freeze "$RECORDER"
	touch go
	wait_until test -e running
	mv newcomer program
}

@test "a thousand short-lived children are all named from their parent's maps" {
	# On a busy machine each child waits its turn for a CPU.
	PATIENCE=300 record "$BIN/steps" load "$BIN/a.so" children 1000 call 1
	assert_spun "symbol = 'hot_in_a' AND app = 'steps'" 1000
	assert_between "$(distinct pid "symbol = 'hot_in_a'" | wc -w)" 990 1000
	assert_all_placed
}

@test "short-lived programs are named after they have gone" {
	record "$BIN/steps" children 100 exec "$BIN/rebuilt" first 2
	assert_spun "symbol = 'spin_newer' AND app = 'rebuilt' AND comm = 'rebuilt'" 200
	assert_none "symbol = 'spin_first'"
	assert_all_placed
}

@test "a library that is mapped on one CPU and run on another is known in time" {
	need_two_cpus
	local steps=() i
	for ((i = 0; i < 20; i++)); do
		steps+=(load "$BIN/a.so" cpu "$CPU_A" call 2 load "$BIN/b.so" cpu "$CPU_B" call 2)
	done
	record "$BIN/steps" "${steps[@]}"
	assert_equal "$(distinct "symbol, cpu" "symbol LIKE 'hot_in%'")" \
		"hot_in_a|$CPU_A hot_in_b|$CPU_B"
	assert_spun "symbol LIKE 'hot_in%'" 80
	assert_all_placed
}

# bats test_tags=quick,threads
@test "a library at the address of a closed one gets only its own samples" {
	record "$BIN/steps" name in-a load "$BIN/a.so" call 40 name in-b load "$BIN/b.so" call 40 \
		name again load "$BIN/a.so" call 40 >addresses
	assert_equal "$(sort -u addresses | wc -l)" 1
	assert_equal "$(distinct "comm, image, symbol" "symbol LIKE 'hot_in%'")" \
		"again|a.so|hot_in_a in-a|a.so|hot_in_a in-b|b.so|hot_in_b"
}

@test "a library that is rewritten in place between loads is two images" {
	local id
	for id in sha1 none; do
		build_plugin a.so hot_in_a -Wl,--build-id=$id
		build_plugin b.so hot_in_b -Wl,--build-id=$id
		rm -rf unloaded go oprofile_data
		cp a.so plugin.so
		start_recorder operf "${TIMER[@]}" "$BIN/steps" name old load ./plugin.so call 30 \
			load "$BIN/a.so" announce unloaded await go name new load ./plugin.so call 30
		wait_until test -e unloaded
		wait_until has_committed "symbol = 'hot_in_a'"
		cat b.so >plugin.so
		touch go
		finish "$RECORDER"
		assert_equal "$(distinct "comm, symbol" "symbol LIKE 'hot_in%'")" \
			"new|hot_in_b old|hot_in_a"
	done
}

@test "a rename keeps the maps, and an exec replaces them" {
	build old steps.c -no-pie
	build new steps.c -no-pie -DFIRST=spin_newer
	assert_equal "$(address_of spin_first old)" "$(address_of spin_newer new)"
	record ./old first 30 name renamed second 30 exec ./new first 30
	assert_equal "$(distinct "symbol, app, comm" "symbol LIKE 'spin%' AND mode = 'user'")" \
		"spin_first|old|old spin_newer|new|new spin_second|old|renamed"
	assert_all_placed
}

@test "an exec by a thread that is not the main one is followed" {
	record "$BIN/steps" threads 1 first 30 exec "$BIN/rebuilt" first 30
	assert_spun "symbol = 'spin_first' AND app = 'steps' AND tid != pid" 30
	assert_spun "symbol = 'spin_newer' AND app = 'rebuilt' AND tid = pid" 30
	assert_all_placed
}

@test "maps outlive the main thread" {
	start_recorder operf "${TIMER[@]}" "$BIN/steps" survivors 2 until never
	# By now the recorder has forgotten the thread that exited.
	wait_until has_committed "second >= 2 AND symbol = 'spin_until'"
	kill -INT "$RECORDER"
	finish "$RECORDER"
	assert_equal "$(distinct "app, tid = pid" "symbol = 'spin_until'")" "steps|0"
	assert_all_placed
}

@test "a process whose main thread has exited can be attached to" {
	start "$BIN/steps" load "$BIN/a.so" survivors 2 await go call 40 >/dev/null
	local target=$!
	wait_until has_state "$target" Z
	start_recorder operf "${TIMER[@]}" --pid "$target"
	touch go
	finish "$RECORDER"
	assert_spun "symbol = 'hot_in_a' AND app = 'steps'" 80
	assert_all_placed
}

@test "attaching amid new threads and mappings misses none and doubles none" {
	build churn churn.c
	local i target
	for i in {1..40}; do
		cp "$BIN/a.so" "plugin$i.so"
	done
	for i in {1..5}; do
		rm -f go
		start ./churn go ./plugin*.so >truth
		target=$!
		wait_until has_state "$target" Z
		# The rings hold seconds of this, in case the recorder must wait for a CPU.
		start_recorder operf -e page-faults:1 --ring-pages 2048 --pid "$target"
		touch go
		finish "$RECORDER"
		finish "$target"
		[[ -s truth ]]
		assert_equal "$(sql "SELECT tid, image, sum(count) FROM samples
			WHERE symbol = 'touch_pages' GROUP BY 1, 2 ORDER BY 1")" "$(sort -n truth)"
	done
}

@test "a program that is replaced while it runs keeps its own names" {
	replace_while_running "$BIN/steps" "$BIN/rebuilt"
	kill -CONT "$RECORDER"
	wait_until has_committed "image = 'program'"
	touch replaced
	finish "$RECORDER"
	assert_spun "image = 'program' AND symbol = 'spin_first'" 40
}

@test "a program that is replaced and gone before it is seen gets no names, until it is found" {
	need_tools jq
	local id
	for id in none sha1; do
		rm -f ready go running replaced
		build old steps.c -Wl,--build-id=$id
		build new steps.c -Wl,--build-id=$id -DFIRST=spin_newer
		replace_while_running old new
		touch replaced
		wait_until has_ended "$(<running)"
		kill -CONT "$RECORDER"
		finish "$RECORDER"
		assert_spun "image = 'program'" 40
		assert_none "image = 'program' AND symbol IS NOT NULL"
		assert_contains "$(opreport --info)" "another file had its path"
	done
	mkdir kept
	mv old kept/program
	# Kernels before 5.12 do not say which build was mapped.
	[[ -z $(distinct build_id "image = 'program'") ]] ||
		assert_equal "$(hottest_reported --image-path kept)" spin_first
}

@test "a program that was deleted before the attach is named" {
	cp "$BIN/steps" program
	start ./program announce ready await go first 40
	wait_until test -e ready
	rm program
	cp "$BIN/rebuilt" program
	start_recorder operf "${TIMER[@]}" --pid "$(<ready)"
	touch go
	finish "$RECORDER"
	assert_spun "app = 'program' AND image = 'program' AND symbol = 'spin_first'" 40
}

@test "a program that is run from a memfd is named" {
	cp "$BIN/rebuilt" program
	start_recorder operf "${TIMER[@]}" "$BIN/steps" memfd ./program first 40 await go
	wait_until has_committed "image LIKE 'memfd:%'"
	touch go
	finish "$RECORDER"
	assert_spun "image = 'memfd:in-memory' AND symbol = 'spin_newer'" 40
}

@test "odd characters in a path survive both kinds of discovery" {
	local name=$'a b\n(deleted).so'
	cp "$BIN/a.so" "$name"
	record "$BIN/steps" load "./$name" call 30
	assert_spun "symbol = 'hot_in_a' AND image = '$name'" 30
	start "$BIN/steps" load "./$name" announce ready await go call 30 >/dev/null
	wait_until test -e ready
	start_recorder operf "${TIMER[@]}" --pid "$(<ready)"
	touch go
	finish "$RECORDER"
	assert_spun "symbol = 'hot_in_a' AND image = '$name'" 30
}

@test "text that is moved to anonymous memory keeps its names or is called anonymous" {
	build moved moved_text.c
	record ./moved remap
	assert_spun "image = 'moved' AND symbol = 'spin_moved'" 60
	record ./moved overwrite
	assert_spun "image LIKE 'anon (tgid:%' AND symbol IS NULL" 60
	assert_none "symbol = 'spin_moved'"
	assert_spun "image = 'moved' AND symbol = 'main'" 60
	assert_all_placed
}
