#!/usr/bin/env bats
# What opreport reads: specifications, sessions, and files that are not what they should be.

load made_up

profile() {
	make_profile "$@" <<-'EOF'
		1|/opt/demo/alpha|/opt/demo/alpha|work|||||||0|10|10
		2|/opt/demo/alpha|/opt/demo/libz.so|pack|||||||1|10|11
		4|/opt/demo/beta|/opt/demo/libz.so|pack||||||1|2|20|20
		8|/opt/demo/beta|/opt/demo/my-fs.ko|fs_write||||||2|3|20|20
		16|/opt/demo/beta|/opt/demo/vmlinux|memcpy||||||3|3|20|20|page-faults
	EOF
}

# The counts are powers of two, so a total names the rows that were chosen.
total() {
	opreport --by=mode --format=csv "$@" | awk -F , 'NR > 1 { sum += $2 } END { print sum }'
}

@test "words are ANDed and lists are ORed" {
	profile
	local expected words
	while read -r expected words; do
		read -ra words <<<"$words"
		assert_equal "${words[*]}: $(total "${words[@]}")" "${words[*]}: $expected"
	done <<-'EOF'
		3 alpha
		7 alpha libz.so
		6 *libz*
		3 image:/opt/*/alpha
		4 image:beta lib-image:libz.so
		8 lib-image:my_fs
		8 my-fs
		16 kernel
		25 image-exclude:libz.so
		28 image-exclude:alpha
		16 event:PAGE-FAULTS
		15 event:cycles count:750000 unit-mask:0x0
		31 event:all cpu:all
		3 cpu:0-1
		5 CPU:0,2
		4 cpu:0 cpu:2
		2 tid:11
		28 tgid:20
		12 --from=1 --to=3s
	EOF
}

@test "a relative path names an image" {
	profile "UPDATE image SET path = '$(pwd -P)/out/libz.so' WHERE name = 'libz.so'"
	assert_equal "$(total ./out/libz.so)" 6
}

@test "a database is named in any of five ways, and several add up" {
	profile
	cp oprofile_data/current.db oprofile_data/saved.db
	cp oprofile_data/current.db 'odd ?name#%41'
	assert_equal "$(total --db 'odd ?name#%41')" 31
	assert_equal "$(total 'odd ?name#%41')" 31
	assert_equal "$(total db:oprofile_data/saved.db)" 31
	assert_equal "$(cd / && total --session-dir "$OLDPWD/oprofile_data/" session:saved)" 31
	assert_equal "$(total session:current,saved)" 31
	sqlite3 oprofile_data/saved.db "UPDATE run SET started = started + 5000000000"
	assert_equal "$(total session:current,saved,saved)" 62
	assert_equal "$(total session:current,saved session-exclude:saved)" 31
	assert_equal "$(opreport -ln session:current,saved | wc -l)" 5
	assert_refused "that folder has session:" session:previous
}

@test "a specification that matches nothing says why, after a valid empty result" {
	need_tools jq
	profile
	assert_refused "the profile has CPU_CLK_UNHALTED:750000, page-faults:750000" event:LLC_MISSES --format=json
	assert_equal "$(jq -c .rows report.out)" "[]"
	assert_refused "no samples match image:gamma" image:gamma
	assert_refused "the recording lasted 4.0 s" --from 9s
	run -0 opreport -l -i nothing
	assert_contains "$output" "no sampled function passes"
}

@test "a profile with no samples is a result" {
	profile "DELETE FROM sample; DELETE FROM total"
	run -0 opreport -l
	assert_contains "$output" "Counted CPU_CLK_UNHALTED" "Counted page-faults" "has no samples"
}

@test "a file that is no usable profile gets one line" {
	profile
	assert_refused "there is no elsewhere/current.db" --session-dir elsewhere
	assert_refused "No such file" missing.db
	: >empty.db
	assert_refused "is empty" empty.db
	echo hello >foreign
	assert_refused "is not an oplite profile" foreign
	sqlite3 other.db "CREATE TABLE run(id)"
	assert_refused "SQLite database, but not an oplite profile" other.db
	head -c 20000 oprofile_data/current.db >cut.db
	assert_refused "is truncated" cut.db
	head -c 50 oprofile_data/current.db >cut.db
	assert_refused "is truncated" cut.db
	mkfifo pipe.db
	assert_refused "not a regular file" --db pipe.db
	mkdir bare
	assert_refused "is a folder with no databases" --db bare
	sql_write "PRAGMA user_version = 99"
	assert_refused "has format 99"
}

sql_write() {
	sqlite3 oprofile_data/current.db "$1"
}

@test "a hostile database is refused, and its views are never run" {
	profile
	cp oprofile_data/current.db good.db
	local damage
	while read -r damage; do
		cp good.db oprofile_data/current.db
		sql_write "$damage"
		assert_refused "is damaged" -l
	done <<-'EOF'
		UPDATE stack SET parent = id
		UPDATE frame SET image = 999
		UPDATE frame SET id = id + 1000
		UPDATE total SET counts = '[100]'
		UPDATE total SET counts = '[1]', base = 100
		UPDATE total SET counts = '[2]', base = -1
		UPDATE total SET counts = '[[1,-5]]'
		UPDATE total SET counts = '[[1,0]]'
		UPDATE total SET counts = '[[1,9000000000000000000,1],[1,9000000000000000000,1]]'
		UPDATE total SET counts = '[[1,18446744073709551617]]'
		UPDATE total SET counts = '[1,'
		UPDATE total SET counts = '[1]x'
		UPDATE total SET counts = ''
		UPDATE image SET kind = 'martian'
		ALTER TABLE symbol DROP COLUMN aliases
		DROP TABLE total; CREATE VIEW total(event, app, counts) AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT n, n, '[1]' FROM r
	EOF
}

@test "flipped bytes never crash a report" {
	profile
	cp oprofile_data/current.db good.db
	local round flip status pages byte place
	pages=$(($(stat -c %s good.db) / 4096))
	RANDOM=7
	for ((round = 0; round < 40; round++)); do
		cp good.db bad.db
		# Small tables lie at the ends of their pages.
		for flip in 1 2 3; do
			# Outside the pipeline, since a subshell gives RANDOM a new seed.
			byte=$((RANDOM % 4))$((RANDOM % 8))$flip
			place=$(((1 + RANDOM % pages) * 4096 - 1 - RANDOM % 60))
			printf '%b' "\\0$byte" | dd of=bad.db bs=1 seek=$place conv=notrunc status=none
		done
		for view in -dg --by=thread,time --info; do
			status=0
			bounded opreport $view bad.db >/dev/null 2>report.err || status=$?
			((status <= 1)) && ! grep -qv '^opreport: ' report.err || fail "round $round: $(<report.err)"
		done
	done
}

@test "a report changes nothing, and never overwrites a profile" {
	profile "PRAGMA journal_mode = WAL" >/dev/null
	local before
	before=$(ls -A oprofile_data && cksum oprofile_data/*)
	opreport -l -o report.txt
	assert_contains "$(<report.txt)" fs_write
	assert_refused "would overwrite" -o oprofile_data/current.db
	assert_equal "$(ls -A oprofile_data && cksum oprofile_data/*)" "$before"
	assert_refused "No space left" -o /dev/full
}

@test "bad options name the fix" {
	profile
	assert_refused "-g needs -l" -g
	assert_refused "choose from sample, image" -l -s size
	assert_refused "choose from app, image" --by=colour
	assert_refused "not a percentage" -t 101
	assert_refused "choose one view" -l --modules
	assert_refused "--to must be later" --from 2 --to 1
	assert_refused "could mean" --de
	assert_refused "--format needs a value" --format
	assert_refused "cannot search" -p no-such-folder
	assert_refused "not a list of numbers" cpu:x
}

@test "losses and missing names are warned of when they matter" {
	profile "INSERT INTO loss(run, cause, count, nanoseconds) VALUES(1, 'lost', 1200, 0), (1, 'throttled', 3, 12e6);
		UPDATE symbol SET named = 0 WHERE name = 'pack';
		UPDATE image SET names = 'exports', build_id = 'abcdef' WHERE name = 'libz.so'"
	opreport -l >report.out 2>report.err
	assert_contains "$(<report.err)" "1,200 records were lost" "throttled sampling 3 times, for 12 ms" \
		"19% of the samples have no function name, all in libz.so"
	assert_lacks "$(<report.out)" warning
	assert_contains "$(opreport --info)" "lost       1,200" "6 of 31 samples" \
		/usr/lib/debug/.build-id/ab/cdef.debug
}

@test "the manual's queries run" {
	profile
	awk '/^```/ { inside = /sql/; next } inside' "$TESTS/../doc/database.md" >queries.sql
	run -0 sqlite3 -bail -readonly oprofile_data/current.db <queries.sql
	assert_contains "$output" "my_fs|fs_write|6000000"
}

@test "a template is selected by any part of its name, and a name that matches nothing is told of" {
	profile "UPDATE symbol SET demangled = 'void zip::pack<int, pack>(int)', name = '_Zp' WHERE name = 'pack'"
	assert_equal "$(total -i zip::pack)" 6
	assert_equal "$(total -i 'void zip::pack')" 6
	assert_equal "$(total -i 'zip::pack<int\, pack>')" 6
	assert_contains "$(opreport -l -i work,pack 2>&1)" "no sampled function is called pack"
	assert_contains "$(opreport --by=line 2>&1)" "100% of the samples have no source line"
	assert_equal "$(opreport oprofile_data)" "$(opreport)"
}

@test "ocount does not write over a profile" {
	profile
	run -1 ocount -f oprofile_data/current.db -e page-faults true
	assert_contains "$output" "would overwrite"
	assert_equal "$(total)" 31
}
