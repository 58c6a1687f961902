#!/usr/bin/env bats
# opreport --diff, and OProfile's differential profiles.

load made_up

# side NAME [SQL]: NAME.db, from lines of count|app|root;...;leaf, at one sample a millisecond
side() {
	sed 's/^[^|]*|[^|]*|[^|]*$/&|cpu-clock/' | make_stacks "${2-}"
	mv oprofile_data/current.db "$1.db"
}

# flat NAME COUNT...: the functions f1, f2 and so on of one program
flat() {
	local count number=0
	for count in "${@:2}"; do echo "$count|app|f$((++number))"; done | side "$1"
}

# rows JQ_FILTER ARGUMENT...: of --diff old.db new.db, on one line
rows() {
	opreport --diff old.db new.db --format=json "${@:2}" |
		jq -r ".rows[] | select(.kind == \"row\") | $1" | paste -sd ' '
}

marked() {
	rows 'select(.significant) | .symbol // .module // .app' "$@"
}

@test "--diff compares weights across rates, and marks what grew" {
	flat old 4000 3000 2000 1000 3
	side new "UPDATE event SET period = 250000" <<-'EOF'
		16000|app|f1
		14400|app|f2
		8040|app|f3
		3960|app|f4
		400|app|libz.so@pack
	EOF
	assert_report --diff old.db new.db <<'EOF'
Old: old.db, 10,003 samples of cpu-clock
New: new.db, 42,800 samples of cpu-clock
The steady functions changed by +0.0%, which is taken for the machine's speed and left out of net.
* marks a net change that is beyond sampling noise.
    old ms     new ms  change ms  change     net   noise   image name               symbol name
   10003.0    10700.0     +697.0   +7.0%   +7.0%    1.1% * [total]
    3000.0     3600.0     +600.0  +20.0%  +20.1%    2.0% * app                      f2
       0.0      100.0     +100.0     new     new       - * libz.so                  pack
    2000.0     2010.0      +10.0   +0.5%   +0.5%    2.5%   app                      f3
    1000.0      990.0      -10.0   -1.0%   -1.0%    3.5%   app                      f4
       3.0        0.0       -3.0    gone    gone       -   app                      f5
    4000.0     4000.0       +0.0   +0.0%   +0.0%    1.8%   app                      f1
EOF
	assert_report --diff old.db new.db --format=csv -t 35 <<'EOF'
event,kind,old_samples,old_weight,new_samples,new_weight,change,change_percent,net_percent,noise_percent,significant,app,image,module,symbol
cpu-clock,total,10003,10003000000,42800,10700000000,697000000,6.9679,7.0138,1.1106,true,,,,
cpu-clock,steady,7003,7003000000,28000,7000000000,-3000000,-0.0428,0.0000,1.3361,false,,,,
cpu-clock,row,4000,4000000000,16000,4000000000,0,0.0000,0.0429,1.7678,false,app,app,[user space],f1
EOF
	assert_equal "$(rows .symbol -r -e f5)" "f1 f4 f3 pack f2"
	assert_equal "$(rows .image lib-image:app -i f1,f2)" "app app"
}

@test "--fail-above has a status of its own, and only for marked growth" {
	flat old 4000 3000 2000 30
	flat new 4000 3600 2000 45
	run -2 opreport --diff old.db new.db --fail-above 10%
	assert_contains "$output" "opreport: grew by more than 10%: f2 (+19.7%)"
	assert_contains "$output" "* f2"
	run -0 opreport --diff old.db new.db --fail-above 25
	run -3 opreport --diff old.db new.db --fail-above 1 -e f2
	run -2 opreport --diff old.db new.db --fail-above 1 -i f2
	flat old 40000 30000 20000 30
	flat new 40000 36000 20000 45
	run -0 opreport --diff old.db new.db --fail-above 1 -e f2
	run -0 opreport --diff new.db old.db --fail-above 0
	run -0 opreport --diff old.db new.db --fail-above 10 --tolerance 30
	run -1 opreport --diff old.db missing.db --fail-above 10
	run -1 opreport --diff old.db new.db --fail-above 10 -o /dev/full
}

@test "a slower or faster machine marks nothing, and hides nothing" {
	flat old 40000 25000 15000 10000 5000 5000
	flat new 48000 30000 18000 12000 6000 6000
	run -3 opreport --diff old.db new.db --fail-above 10
	assert_contains "$output" "grew by 20.0%" "repeat both runs" --drift=0 --drift=21
	run -3 opreport --diff old.db new.db --fail-above 10 -i f2
	run -2 opreport --diff old.db new.db --fail-above 10 --drift 0
	run -0 opreport --diff old.db new.db --fail-above 25
	run -0 opreport --diff new.db old.db --fail-above 10
	run -0 opreport --diff old.db new.db --fail-above 10 --normalize
	run -0 opreport --diff old.db new.db --fail-above 1 --drift 21
	assert_lacks "$output" "% * "
	assert_contains "$output" "if its speed is constant, add --drift=0"
	assert_equal "$(marked --drift 0)" "f1 f2 f3 f4 f5 f6"
	# f1 takes as long as before, on a machine that is a sixth faster.
	flat new 40000 20833 12500 8333 4167 4167
	assert_equal "$(rows 'select(.significant) | .symbol, (.net_percent | round)')" "f1 20"
}

@test "of two functions, the one that changed is marked, however large it is" {
	flat old 15000 5000
	flat new 18500 5150
	assert_equal "$(marked)" f1
	flat new 14700 5900
	assert_equal "$(marked)" f2
	flat old 20000 100
	flat new 24000 100
	assert_equal "$(marked)" f1
	flat new 20800 104
	assert_equal "$(marked)" ""
}

@test "more work is a change, unless --normalize takes it out" {
	flat old 6000 3000 1000
	flat new 18000 9000 3000
	run -2 opreport --diff old.db new.db --fail-above 100
	assert_equal "$(rows '.change | fabs' --normalize --fail-above 0)" "0 0 0"
}

@test "chance marks none of many rows, nor a few samples at a lower rate" {
	# Two of them differ by 2.9 standard deviations, as one row in 270 would.
	# shellcheck disable=SC2046 # a word for each count
	flat old 1000 1134 $(yes 1000 | head -38)
	# shellcheck disable=SC2046
	flat new 1134 1000 $(yes 1000 | head -38)
	assert_equal "$(marked)" ""
	side old "UPDATE event SET period = 100000000" <<<$'50|app|f1\n50|app|f2'
	flat new 5000 5000 200
	assert_equal "$(marked)" ""
	flat new 5000 5000 2000
	assert_equal "$(marked)" f3
}

@test "where all functions scatter, only one that stands out is marked" {
	# shellcheck disable=SC2046 # a word for each count
	flat old $(yes 5000 | head -12)
	flat new 5000 5500 4500 5800 4300 5300 4700 6000 4100 5100 4900 12000
	assert_equal "$(marked)" f12
	# A few that changed do not pass for scatter.
	flat new 6000 6000 6000 5000 5000 5000 5000 5000 5000 5000 5000 5000
	assert_equal "$(marked)" "f1 f2 f3"
}

@test "a change that is a tiny part of the profile is marked only on request" {
	flat old 10000 10000 10
	flat new 10000 10000 90
	assert_equal "$(marked)" ""
	assert_equal "$(marked --tolerance 1)" f3
}

@test "names match across clones, versions, kernels and runs" {
	side old <<-'EOF'
		10|app-1.9|parse.isra.0
		10|app-1.9|parse.cold
		20|app-1.9|libssl.so.1.1@seal
		30|app-1.9|libc-2.31.so@copy
		40|app-1.9|5.10-vmlinux@schedule
		50|app-1.9|my-fs.ko@fs_read.part.3
		60|app-1.9|bpf@bpf_prog_0123456789abcdef_filter
		70|app-1.9|anon (tgid:7 range:0x1000-0x1fff)@
		80|app-1.9|sha1sum@digest
		5|app-1.9|_Z3runi.constprop.0
	EOF
	side new <<-'EOF'
		20|app-2.0|parse.constprop.2.llvm.4711
		20|app-2.0|libssl.so.3@seal
		30|app-2.0|libc.so.6@copy
		40|app-2.0|6.1-vmlinux@schedule
		50|app-2.0|my_fs.ko@fs_read
		60|app-2.0|bpf@bpf_prog_fedcba9876543210_filter
		70|app-2.0|anon (tgid:9 range:0x5000-0x5fff)@
		80|app-2.0|sha256sum@other
		5|app-2.0|_Z3runi.isra.0
	EOF
	assert_equal "$(rows 'select(.change != 0) | .image')" "sha256sum sha1sum"
	assert_equal "$(rows 'select(.change == 0) | .symbol' -D none)" \
		"(no symbols) bpf_prog_filter fs_read schedule copy parse seal _Z3runi"
}

@test "a renamed program is known by its functions, and another is not taken for it" {
	side old <<<$'90|before|work\n10|sh|main'
	side new <<<$'90|after|work\n10|sh|main'
	run -0 opreport --diff old.db new.db --by=app -n
	assert_contains "$output" "taking after as the new before"
	assert_equal "$(rows .change)" "0 0"
	side new <<<$'90|other|play\n10|sh|main'
	assert_equal "$(rows .app)" "other before sh"
}

@test "a stripped file's addresses match only within one build" {
	local strip="UPDATE symbol SET named = 0; UPDATE image SET build_id ="
	side old "$strip 'aa'" <<<$'100|app|app+0x10\n20|app|app+0x20'
	side new "$strip 'aa'" <<<$'100|app|app+0x10\n95|app|app+0x20'
	assert_equal "$(rows .symbol)" "app+0x20 app+0x10"
	sqlite3 new.db "UPDATE image SET build_id = 'bb'"
	assert_equal "$(rows '.symbol, .old_samples, .new_samples')" "(no symbols) 120 195"
}

@test "--diff by stack, by caller and by module" {
	side old <<-'EOF'
		3000|app|main;load;copy
		3000|app|main;save;copy
		4000|app|main;think;think
		2000|app|main;fs.ko@write
	EOF
	side new <<-'EOF'
		3000|app|main;load;copy
		4500|app|main;save.isra.0;copy
		4000|app|main;think;think
		2000|app|main;fs.ko@write
	EOF
	assert_report --diff old.db new.db --tree -n <<'EOF'
   12000.0    13500.0    +1500.0  +12.5%  +12.5%    1.3% * app
   12000.0    13500.0    +1500.0  +12.5%  +12.5%    1.3% *   main
    3000.0     4500.0    +1500.0  +50.0%  +50.0%    2.4% *     save
    3000.0     4500.0    +1500.0  +50.0%  +50.0%    2.4% *       copy
    4000.0     4000.0       +0.0   +0.0%   +0.0%    2.2%       think
    4000.0     4000.0       +0.0   +0.0%   +0.0%    2.2%         think
    3000.0     3000.0       +0.0   +0.0%   +0.0%    2.6%       load
    3000.0     3000.0       +0.0   +0.0%   +0.0%    2.6%         copy
    2000.0     2000.0       +0.0   +0.0%   +0.0%    3.2%       write
EOF
	assert_equal "$(rows .new_samples --tree --focus save)" "4500 4500 4500"
	assert_equal "$(rows '.symbol, .new_samples' --inclusive -i save,think)" "save 4500 think 4000"
	assert_equal "$(rows '.module, .change_percent' --modules)" "[user space] 15 fs 0"
	assert_equal "$(rows .image --by=image)" "app fs.ko"
}

@test "events are paired by name, and scaled if they shared a counter" {
	side old <<<$'100|app|f|misses\n100|app|f|loads\n100|app|f|stores'
	side new "UPDATE event SET time_enabled = 4, time_running = 1 WHERE name = 'loads'" \
		<<<$'25|app|f|loads\n200|app|f|misses'
	assert_equal "$(rows '.event, .change_percent')" "loads 0 misses 100"
	run -0 opreport --diff old.db new.db --tree
	assert_contains "$output" "only the old profile has stores"
	flat new 100
	assert_refused "counted loads, misses, stores and the new one cpu-clock" --diff old.db new.db
}

@test "the sides default to the two sessions, and bad requests are refused" {
	flat old 100
	flat new 200
	cp old.db oprofile_data/previous.db
	cp new.db oprofile_data/current.db
	local expected
	expected=$(opreport --diff -n old.db new.db)
	assert_equal "$(opreport --diff -n)" "$expected"
	assert_equal "$(opreport --diff -n app old.db)" "$expected"
	assert_equal "$(opreport --diff -n '{' session:previous '}' '{}')" "$expected"
	mkdir -p saved/var/lib
	cp -r oprofile_data saved/var/lib/oprofile
	cp old.db saved/var/lib/oprofile/first.db
	assert_equal "$(opreport --diff -n archive:saved session:first session:current)" "$expected"
	assert_refused "3 are named" --diff old.db new.db old.db
	assert_refused "the old profile: no samples match nothing" --diff nothing
	assert_refused "needs --diff" --fail-above 3
	assert_refused "not a percentage" --diff --fail-above nan
	assert_refused "cannot match by pid" --diff --by=pid
	assert_refused "cannot be used with -c" --diff -c
	assert_refused "cannot be used with --xml" -X '{' old.db '}' '{' '}'
	assert_refused "two pairs of braces" -l '{' old.db '}'
	assert_refused "two pairs of braces" -l '{' '{' old.db '}' '}'
	assert_refused "two pairs of braces" -l '{' old.db '}' '{}' '{}'
	assert_refused "first braces are empty" -l '{}' '{' old.db '}'
}

@test "a differential profile has OProfile's layout" {
	side old <<<$'500|app|leaf\n250|app|heavy\n150|app|libspin.so@spin\n100|app|same'
	side new <<<$'400|app|leaf\n300|app|heavy\n200|app|extra\n100|app|same'
	assert_report -l '{' old.db '}' '{' new.db '}' <<'EOF'
samples  %        diff %    image name               symbol name
400      40.0000  -20.0000  app                      leaf
300      30.0000  +20.0000  app                      heavy
200      20.0000  +++       app                      extra
150      ---      ---       libspin.so               spin
100      10.0000        0   app                      same
EOF
	assert_report -lga -t 3 -s symbol -x '{' old.db '}' '{' new.db '}' <<'EOF'
samples  cum. samples  %        cum. %     diff %    linenr info                 symbol name
200      200           20.0000  20.0000    +++       a.c:1                       extra
400      600           40.0000  60.0000    -32.0000  a.c:1                       leaf
100      700           10.0000  70.0000    -15.0000  a.c:1                       same
EOF
}

@test "a real rebuild at another rate: only the function with more work is marked" {
	build before shares.c
	build after shares.c -O1 -no-pie
	record --db old.db ./before 500 20 20 20 20 20
	bounded operf --quiet --events cpu-clock:150000:0:0:1 --db new.db ./after 500 20 20 80 20 20
	# A loaded machine's speed can differ by any amount.
	assert_equal "$(marked -x --drift 1000 --tolerance 50 -t 5)" share_2
}

@test "a hot function that slowed is not taken for the machine, however small the others are" {
	# shellcheck disable=SC2046 # a word for each count
	flat old 6000 $(yes 20 | head -200)
	# shellcheck disable=SC2046
	flat new 7200 $(yes 20 | head -200)
	run -2 opreport --diff old.db new.db --fail-above 10
	assert_contains "$output" "f1 (+20.0%)"
	# shellcheck disable=SC2046
	flat old 12000 $(yes 40 | head -200)
	# shellcheck disable=SC2046
	flat new 14400 $(yes 48 | head -200)
	run -3 opreport --diff old.db new.db --fail-above 10
	run -0 opreport --diff old.db new.db --fail-above 10 --drift 50
	flat old 9500 500
	flat new 11400 510
	assert_equal "$(marked)" f1
	flat new 11400 600
	assert_equal "$(marked)" ""
}

@test "--fail-above fails when a gain may as well be a loss, and sees rows that -t hides" {
	flat old 15000 5000
	flat new 15750 4375
	run -2 opreport --diff old.db new.db --fail-above 10
	assert_contains "$output" "f1 (+20.0% if the machine's change was -12.5%"
	flat new 15000 4000
	run -0 opreport --diff old.db new.db --fail-above 10
	flat new 15000 6000
	run -2 opreport --diff old.db new.db --fail-above 10 -t 50
	run -2 opreport --diff old.db new.db --fail-above 10 -t 50 --tree
	run -1 opreport --diff old.db new.db --fail-above 10 -i f9
	assert_contains "$output" "nothing to check"
}

@test "the total has one verdict in every view, and stacks are needed on both sides" {
	side old <<<$'200|app|main;hot\n185|app|main;cold'
	side new <<<$'400|app|main;hot\n179|app|main;cold'
	assert_equal "$(marked --tree)" "app main hot"
	assert_contains "$(opreport --diff old.db new.db --inclusive)" "* [total]"
	side new <<<$'400|app|f(int, int)\n179|app|g'
	assert_equal "$(rows .new_samples -i 'f(int, int)')" 400
	assert_refused "cannot read new.dbb" --diff old.db new.dbb
	side new "UPDATE run SET callgraph = NULL" <<<'400|app|hot'
	assert_refused "the new profile has no call stacks" --diff old.db new.db --tree
}

@test "an appended run that has an event twice counts once" {
	flat old 200
	side new "CREATE TEMP TABLE r AS SELECT * FROM run; UPDATE r SET id = 2;
		INSERT INTO run SELECT * FROM r;
		CREATE TEMP TABLE e AS SELECT * FROM event;
		UPDATE e SET id = 2, run = 2, period = 500000; INSERT INTO event SELECT * FROM e;
		UPDATE e SET id = 3, period = 250000; INSERT INTO event SELECT * FROM e;
		INSERT INTO total SELECT 2, app, stack, 200, NULL FROM total WHERE event = 1;
		INSERT INTO total SELECT 3, app, stack, 400, NULL FROM total WHERE event = 1" <<<'100|app|f1'
	assert_equal "$(rows .new_weight)" 200000000
}

@test "--fail-above cannot decide if the commands ended differently, or records are missing" {
	flat old 40000 30000
	flat new 40000 30000
	local old new expected
	while read -r old new expected; do
		sqlite3 old.db "UPDATE run SET exit_status = $old"
		sqlite3 new.db "UPDATE run SET exit_status = $new"
		run "-$expected" opreport --diff old.db new.db --fail-above 10
	done <<-'EOF'
		1 1 0
		NULL 0 0
		1 0 3
		1 139 3
		NULL 1 3
		0 134 3
	EOF
	assert_contains "$output" "only the new command failed, with exit status 134 (Aborted)"
	run -0 opreport --diff old.db new.db
	assert_contains "$output" "failed with exit status 134 (Aborted) (new)"
	sqlite3 new.db "UPDATE run SET exit_status = NULL, finished = 0"
	run -3 opreport --diff old.db new.db --fail-above 10
	sqlite3 new.db "UPDATE run SET finished = 1;
		INSERT INTO loss(run, slice, cpu, cause, count) VALUES (1, 0, 0, 'lost', 9000)"
	run -3 opreport --diff old.db new.db --fail-above 10
}

@test "--fail-above says how many samples it needs, and that many are enough" {
	flat old 50 33 17
	flat new 66 33 17
	run -3 opreport --diff old.db new.db --fail-above 10
	[[ ${output//,/} =~ about\ ([0-9]+)\ samples\ of\ cpu-clock\ are\ needed ]]
	local n=${BASH_REMATCH[1]}
	flat old $((n / 2)) $((n / 3)) $((n / 6))
	flat new $((n * 56 / 100)) $((n / 3)) $((n / 6))
	run -2 opreport --diff old.db new.db --fail-above 10
	run -0 opreport --diff old.db old.db --fail-above 10
	run -3 opreport --diff old.db old.db --fail-above 10 -i f3
	flat old $((n / 4)) $((n / 6)) $((n / 12))
	run -3 opreport --diff old.db old.db --fail-above 10
}

@test "a few heavy samples among many light ones are noisy" {
	local heavy="INSERT INTO sample SELECT 1, context, stack, 4, 4000000000 FROM sample WHERE count = 1000;
		UPDATE total SET count = 1004, weight = 5000000000 WHERE count = 1000"
	flat old 1000 20000 20000
	side new "$heavy" <<<$'1000|app|f1\n20000|app|f2\n20000|app|f3'
	# The root of 1 / 1000 + (1000 + 4 * 1000^2) / 5000^2
	assert_equal "$(rows 'select(.symbol == "f1") | .noise_percent | round')" 40
}

@test "--fail-above cannot decide if one command was stopped, or the new work escaped the samples" {
	flat old 40000 30000
	flat new 40000 30000
	sqlite3 new.db "UPDATE run SET exit_status = NULL, was_stopped = 1"
	run -3 opreport --diff old.db new.db --fail-above 10
	assert_contains "$output" "only the new command was stopped"
	run -0 opreport --diff new.db new.db --fail-above 10
	local cover="UPDATE event SET time_enabled = 7e10, time_running = 7e10, sampled = 7e10, counted"
	sqlite3 old.db "$cover = 7e10"
	cp old.db new.db
	sqlite3 new.db "$cover = 14e10"
	run -3 opreport --diff old.db new.db --fail-above 10
	assert_contains "$output" "cover 100% of cpu-clock and the new ones only 50%"
	run -0 opreport --diff new.db new.db --fail-above 10
}

@test "--fail-above cannot decide if a command failed before its first sample" {
	flat old 40000 30000
	side new "DELETE FROM sample; DELETE FROM total; UPDATE run SET exit_status = 139" <<<'1|app|f1'
	run -3 opreport --diff old.db new.db --fail-above 10
	assert_contains "$output" "the new command failed, with exit status 139" "at least 1,800 are needed"
	run -1 opreport --diff old.db new.db
	run -1 opreport --diff old.db old.db --fail-above 10 image:nothing
}

@test "--fail-above names a small row that probably grew, and the samples that would prove it" {
	flat old 3600 100
	flat new 3600 139
	run -3 opreport --diff old.db new.db --fail-above 20
	assert_contains "$output" "f2 seems to have grown by more than 20%"
	[[ ${output//,/} =~ about\ ([0-9]+)\ samples\ of\ cpu-clock\ are\ needed ]]
	local n=$((BASH_REMATCH[1] / 37))
	run -3 opreport --diff old.db new.db --fail-above 20 -t 10
	run -0 opreport --diff old.db new.db --fail-above 50
	run -0 opreport --diff new.db old.db --fail-above 20
	flat old $((n * 36)) $n
	flat new $((n * 36)) $((n * 125 / 100))
	run -2 opreport --diff old.db new.db --fail-above 20
	# One of twenty such rows grows this much by chance.
	flat old 3600 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100
	flat new 3600 130 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100
	run -0 opreport --diff old.db new.db --fail-above 20
}

@test "--fail-above judges lost records by the weight that is missing" {
	local lose="INSERT INTO loss(run, slice, cpu, cause, count) VALUES (1, 0, 0, 'lost',"
	local cover="UPDATE event SET time_enabled = 7e10, time_running = 7e10, sampled = 7e10, counted"
	flat old 40000 30000
	# Many light samples of short tasks were lost, which had 1% of the time.
	side new "$lose 9000); $cover = 707e8" <<<$'40000|app|f1\n30000|app|f2'
	run -0 opreport --diff old.db new.db --fail-above 10
	# Among many light samples, a few heavy ones were lost, which had 13% of it.
	side new "$lose 9000); $cover = 79e9" <<<$'400000|app|f1|cpu-clock|40000000000\n30000|app|f2'
	run -3 opreport --diff old.db new.db --fail-above 10
	assert_contains "$output" "lost 9000 records"
}
