#!/usr/bin/env bats
# oparchive, and archive: in the report tools.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

ARCHIVED=var/lib/oprofile/current.db

# make_program [FLAG]...: work/program, from a source beside it
make_program() {
	mkdir -p work
	cp "$WORKLOADS/proportions.c" work
	cc -O2 -g -o work/program "$PWD/work/proportions.c" "$@"
}

# Without lines, so that a report can have them only from the files.
record_program() {
	record --no-lines "$@" work/program 10000000
}

split_debug_file() {
	objcopy --only-keep-debug work/program "$1"
	objcopy --strip-all --add-gnu-debuglink="$1" work/program
}

# has_lines OPREPORT_ARGUMENT...
has_lines() {
	bounded opreport -lg "$@" >report.out 2>report.err
	grep -q 'proportions\.c:[0-9].* spin_three' report.out
}

assert_no_lines() {
	! has_lines "$@" || fail "it read a file that it should not have:" "$(<report.out)" || return
	assert_contains "$(<report.out)" "symbol name"
}

# bats test_tags=quick
@test "an archive reports and annotates with the originals gone" {
	make_program
	split_debug_file work/program.debug
	touch -d 2020-01-01 work/proportions.c
	record_program -g
	local listed
	listed=$(oparchive -l --sources)
	assert_contains "$listed" "$PWD"/{work/program,work/program.debug,work/proportions.c,oprofile_data/current.db} libc.so
	run -0 oparchive -o new/saved --sources
	assert_contains "$output" "copied $(wc -l <<<"$listed") files" "archive:new/saved"
	assert_equal "$(find new/saved -type f | wc -l), $(find new/saved ! -type f ! -type d)" "$(wc -l <<<"$listed"), "
	chmod u+w,go-w work/*
	assert_equal "$(stat -c '%a %Y' "new/saved$PWD"/work/*)" "$(stat -c '%a %Y' work/*)"
	opreport -dg --root=/ -x >before
	mv new/saved moved
	rm -r work oprofile_data
	opreport -dg archive:moved -x | diff before -
	has_lines moved/
	assert_contains "$(opannotate --source archive:moved)" "$PWD/work/proportions.c" "STEP(value);"
	assert_contains "$(opannotate --assembly archive:moved -i spin_three)" "<spin_three>:"
}

@test "a specification chooses the binaries, and a rebuilt one is left out" {
	make_program
	record_program
	assert_equal "$(oparchive -l -x)" "$PWD/work/program"$'\n'"$PWD/oprofile_data/current.db"
	run -1 oparchive -o saved nothing
	assert_contains "$output" "no samples match nothing"
	[[ ! -e saved ]]
	mkdir kept
	mv work/program kept/renamed
	make_program -O1
	run -0 oparchive -o saved -x
	assert_contains "$output" "$PWD/work/program is left out" "another build"
	assert_equal "$(find saved -type f)" saved/$ARCHIVED
	oparchive -o saved -x -p kept
	cmp kept/renamed "saved$PWD/work/program"
	cmp saved/$ARCHIVED{,.old}
}

@test "two builds of one path both survive, with build ids and without" {
	local id
	for id in sha1 none; do
		make_program -Wl,--build-id=$id
		record_program
		oparchive -o $id -x
		make_program -Wl,--build-id=$id -O1
		record_program --db oprofile_data/second.db
		oparchive -o $id -x session:second
		rm -r work
		has_lines archive:$id
		has_lines archive:$id session:second
	done
	run -1 opreport archive:sha1 session:third
	assert_contains "$output" "has session:current, session:second"
	rm sha1/$ARCHIVED
	has_lines archive:sha1
}

@test "a running recording is copied whole, as one file" {
	make_program
	start_recorder operf "${TIMER[@]}" work/program 100000000000
	wait_until has_committed "symbol = 'spin_three'"
	oparchive -o saved -x
	kill -INT "$RECORDER"
	finish "$RECORDER"
	run -0 opreport -l archive:saved
	assert_contains "$output" spin_three "while the recording went on"
	assert_equal "$(ls -A saved/var/lib/oprofile)" current.db
	assert_equal "$(sqlite3 saved/$ARCHIVED 'PRAGMA integrity_check; PRAGMA journal_mode')" $'ok\ndelete'
}

@test "one of OProfile's sessions is converted, and its binaries taken along" {
	need_tools python3
	make_program
	local program="{root}$PWD/work/program"
	python3 "$BATS_TEST_DIRNAME/made_up_oprofile.py" \
		"oprofile_data/samples/current/$program/{dep}/$program/CYCLES.100000.0.all.all.all" \
		"mtime=$(stat -c %Y work/program)" \
		"$(objdump -dF work/program | sed -n 's/.* <spin_three> (File Offset: \(.*\)):/\1/p'):10"
	oparchive -o saved
	cmp {"saved$PWD/",}work/program
	rm -r work "saved$PWD/work"
	has_lines archive:saved
}

@test "no link, FIFO or path in an archive leads a report out of it" {
	make_program
	record_program
	oparchive -o saved -x
	local copy=saved$PWD/work/program up
	up=$(printf '../%.0s' {1..30})
	has_lines archive:saved
	ln -sf "$PWD/work/program" "$copy"
	assert_no_lines archive:saved
	ln -sf "$up$PWD/work/program" "$copy"
	assert_no_lines archive:saved
	rm "$copy"
	mkfifo "$copy" saved/$ARCHIVED-{wal,shm,journal}
	assert_no_lines archive:saved
	rm -r "saved$PWD/work"
	ln -s "$up$PWD/work" "saved$PWD/work"
	assert_no_lines archive:saved
	rm "saved$PWD/work" saved/$ARCHIVED-*
	sqlite3 saved/$ARCHIVED "UPDATE image SET path = '/$up' || path"
	assert_no_lines archive:saved

	# A link that stays inside is followed, as if the archive were the root.
	mkdir saved/store
	mv saved/$ARCHIVED saved/store/profile
	ln -s /store/profile saved/$ARCHIVED
	assert_no_lines archive:saved
	ln -sf "$PWD/oprofile_data/current.db" saved/$ARCHIVED
	run -1 opreport archive:saved
	assert_contains "$output" "there is no $PWD/saved$PWD/oprofile_data/current.db"
}

@test "a source outside the archive is not read" {
	make_program
	record work/program 10000000
	oparchive -o saved -x
	assert_lacks "$(opannotate --source archive:saved 2>&1)" "STEP(value);"
	ln -s "$PWD/work/proportions.c" "saved$PWD/work"
	assert_lacks "$(opannotate --source archive:saved 2>&1)" "STEP(value);"
	run -0 oparchive archive:saved -o again -x --sources
	assert_contains "$output" "could not be read"
	assert_equal "$(find again -name '*.c')" ""
	cp --remove-destination work/proportions.c "saved$PWD/work"
	assert_contains "$(opannotate --source archive:saved)" "STEP(value);"
}

@test "dwz's shared file is archived, and debug data names nothing outside" {
	need_tools dwz
	make_program
	cp work/program twin
	dwz -m work/shared.debug -M "$PWD/work/shared.debug" work/program twin
	record_program
	oparchive -o saved -x
	cmp {"saved$PWD/",}work/shared.debug
	rm work/shared.debug
	mkfifo work/shared.debug
	has_lines archive:saved
	assert_lacks "$(<report.err)" shared.debug
	bounded opannotate --source --assembly archive:saved -i spin_three
	rm "saved$PWD/work/shared.debug"
	assert_no_lines archive:saved
	assert_contains "$(<report.err)" "shared.debug was not found"

	make_program -gsplit-dwarf
	record_program
	oparchive -o split -x
	local part
	part=$(find . -name '*.dwo')
	rm "$part"
	mkfifo "$part"
	has_lines archive:split
	bounded opannotate --source --assembly archive:split -i spin_three
}

@test "oparchive writes nothing outside its folder" {
	make_program
	record work/program 10000000
	mkdir -p outside "saved$PWD"
	ln -s "$PWD/outside" "saved$PWD/work"
	ln -s ../outside saved/var
	sqlite3 oprofile_data/current.db "UPDATE source_file SET path = '/../../../../../..' || path"
	oparchive -o saved -x --sources
	assert_equal "$(ls -A outside)" ""
	cmp work/proportions.c "saved$PWD/outside/proportions.c"
	assert_contains "$(opreport -l archive:saved)" spin_three
}

@test "mistakes are explained" {
	record true
	local words arguments
	touch file
	mkdir empty
	while IFS='|' read -r words arguments; do
		read -ra arguments <<<"$arguments"
		run -1 "${arguments[@]}"
		assert_contains "$output" "$words"
	done <<-'EOF'
		with -o DIR|oparchive
		Not a directory|oparchive -o file/inner
		Not a directory|oparchive -o file
		cannot open the archive|opreport archive:missing
		unpack it first|opreport archive:file
		is no archive|opreport archive:empty
		choose one|opreport archive:empty --root empty
	EOF
	run -1 bash -c 'oparchive -l >/dev/full'
	assert_contains "$output" "No space left"
	run -1 bash -c 'trap "" XFSZ; ulimit -f 8; oparchive -o small'
	assert_equal "$(find small -type f -name '.*' -o -name '*.db')" ""
}

@test "adding to an archive loses nothing, and a file of /proc is no source" {
	make_program
	record work/program 10000000
	local version
	for version in 1 2 3; do
		echo "/* $version */" >>work/proportions.c
		oparchive -o saved -x --sources
	done
	assert_equal "$(cd saved/var/lib/oprofile && echo *)" "current.db current.db.old current.db.old.2"
	assert_equal "$(tail -qn1 "saved$PWD"/work/proportions.c{.old,.old.2,} | tr -dc 0-9)" 123
	cp -r saved copy
	assert_lacks "$(opannotate --hot archive:copy 2>&1)" newer
	sqlite3 oprofile_data/current.db "UPDATE source_file SET path = '/proc/self/status'
		WHERE path LIKE '%proportions.c'"
	oparchive -o other -x --sources
	[[ ! -e other/proc/self/status ]]
}
