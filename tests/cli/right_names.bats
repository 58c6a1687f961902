#!/usr/bin/env bats
# Names, lines and sources come only from the files that ran.

load helpers

ONE_ID=-Wl,--build-id=0x00112233445566778899aabbccddeeff00112233

# write_program FILE FUNCTION [STEP]: it spins for 40 ms of CPU time, in 40 parts, so that neither
# the time before its exec nor a burst of interrupts counts for much
write_program() {
	cat >"$1" <<-EOF
		#include <time.h>
		volatile long sink;
		__attribute__((noinline)) void $2(void) { for (long i = 0; i < 200000; i++) ${3:-sink += i}; }
		int main(void) { for (int i = 0; i < 40; i++) for (clock_t end = clock() + 1000; clock() < end;) $2(); }
	EOF
}

# make_program NAME FUNCTION [FLAG]..., with $COMPILER or cc
make_program() {
	write_program "$1.c" "$2"
	"${COMPILER:-cc}" -O1 -o "$1" "$1.c" "${@:3}"
}

# record_with_perf ARGUMENT...
record_with_perf() {
	need_tools perf
	export HOME=$BATS_TEST_TMPDIR
	bounded perf record -q -N --no-bpf-event -F 5000 "$@"
}

# record_in_turn CP_OPTION PROGRAM...: runs each as ./app, once the recorder has stored the one before
record_in_turn() {
	local each stored=0
	mkdir held
	(cd held && touch "${@:3}")
	# shellcheck disable=SC2016
	start_recorder operf "${TIMER[@]}" sh -c 'for each; do
		while [ -e "held/$each" ]; do sleep 0.05; done
		cp "$0" "$each" app && ./app
	done' "$@"
	for each in "${@:3}"; do
		wait_until has_stored_apps $((++stored))
		rm "held/$each"
	done
	finish "$RECORDER"
}

has_stored_apps() {
	[[ $(sql "SELECT count(DISTINCT pid) FROM samples WHERE image = 'app'" 2>/dev/null) == "$1" ]]
}

@test "builds that share a build id and a path keep their own names and code" {
	make_program first in_first "$ONE_ID"
	make_program renamed in_renamed "$ONE_ID"
	write_program other.c in_other 'sink ^= i + 77'
	cc -O1 -o other other.c "$ONE_ID"
	record_in_turn --remove-destination first renamed other
	assert_spun "symbol = 'in_first'" 40
	assert_spun "symbol = 'in_renamed'" 40
	assert_spun "symbol = 'in_other'" 40
	need_tools objdump
	assert_contains "$(opannotate -a -i in_other)" "<in_other>:"
	run -1 opannotate -a -i in_first
	assert_contains "$output" "has the recorded build id, but other code"
}

@test "a file whose segments do not fit the mapping gives no names, at import or later" {
	local kind
	mkdir right wrong
	for kind in -pie -no-pie; do
		make_program app hot "$ONE_ID" "$kind" -fPIE -Wl,-z,separate-code
		cc -O1 -o wrong/app app.c "$ONE_ID" "$kind" -fPIE -Wl,-z,separate-code,-z,max-page-size=0x20000
		record_with_perf -e cpu-clock:u ./app
		mv app right
		opimport -q perf.data --image-path wrong
		assert_none "image = 'app' AND symbol IS NOT NULL"
		run -0 opreport -l --image-path wrong
		assert_lacks "$output" " hot"
		assert_contains "$output$(opreport --info)" "do not fit the recorded mapping"
		assert_equal "$(hottest_reported --image-path wrong,right)" hot
	done
}

@test "an import names the code of a fixed executable that maps part of itself again, as V8 does" {
	cat >app.c <<-'EOF'
		#include <fcntl.h>
		#include <link.h>
		#include <sys/auxv.h>
		#include <sys/mman.h>
		#include <time.h>
		__attribute__((section(".far"))) void hot(void) { for (volatile int i = 0; i < 200000; i++); }
		int main(void) {
			ElfW(Phdr) *segment = (void *)getauxval(AT_PHDR);
			while (segment->p_vaddr != (long)hot) segment++;
			void (*view)(void) = mmap(0, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("app", O_RDONLY), segment->p_offset);
			for (int i = 0; i < 40; i++) for (clock_t end = clock() + 1000; clock() < end;) view();
		}
	EOF
	cc -O1 -fno-stack-protector -no-pie "$ONE_ID" -Wl,--section-start=.far=0x800000 -o app app.c
	record_with_perf -e cpu-clock:u ./app
	opimport -q perf.data
	assert_spun "symbol = 'hot'" 40
}

@test "with no build ids, a file that the user gives and that fits is used, as unverified" {
	make_program app hot -Wl,-z,separate-code
	mkdir -p "root$PWD" wrong
	cc -O1 -o wrong/app app.c -Wl,-z,separate-code,-z,max-page-size=0x20000
	record_with_perf -B -e cpu-clock:u ./app
	cp app "root$PWD"
	rm app
	opimport -q perf.data --image-path wrong
	assert_none "image = 'app' AND symbol IS NOT NULL"
	run -0 opreport -l --root root
	assert_contains "$output" " hot" unverified
	opimport -q perf.data --root root
	run -0 opreport -l
	assert_contains "$output" " hot" unverified
}

@test "each member of a :S group weighs what its counter gained, as in perf" {
	make_program app hot
	record_with_perf -d -e '{cpu-clock,page-faults}:Su' ./app
	run -0 opimport perf.data
	assert_lacks "$output" dropped
	assert_equal "$(sql "SELECT event, sum(count), sum(weight) FROM samples GROUP BY 1 ORDER BY 1")" \
		"$(perf script -F event,period | awk '{ sub(/:.*/, "", $2); n[$2]++; sum[$2] += $1 }
			END { for (e in n) printf "%s|%d|%d\n", e, n[e], sum[e] }' | sort)"
	assert_contains "$(opreport)" "read at each sample of its group"
	gzip perf.data
	run -1 opimport perf.data.gz
	assert_contains "$output" "it is compressed"
	run -1 opreport perf.data.gz
	assert_contains "$output" "it is compressed"
}

@test "a program that is started through its loader is its own application" {
	need_tools readelf
	make_program app hot
	record "$(readelf -l app | sed -n 's/.*interpreter: \(.*\)]/\1/p')" ./app
	assert_equal "$(distinct app "symbol = 'hot'")" app
}

@test "a source is flagged by its text, whatever its time" {
	make_program app hot -g
	record ./app
	assert_equal "$(sql "SELECT md5 FROM source_file WHERE path = '$PWD/app.c'")  -" "$(md5sum <app.c)"
	touch -d tomorrow app.c
	assert_lacks "$(opannotate -s -x 2>&1)" "lines may have moved"
	sed -i '1i /* one more line */' app.c
	touch -d yesterday app.c
	rm app
	assert_contains "$(opannotate -s -x 2>&1)" "app.c differs from the source" "sink += i"
}

@test "the compiler's checksum shows a source that was replaced before the recording" {
	need_tools clang objdump
	COMPILER=clang make_program app hot -gdwarf-5
	cp app.c compiled
	sed -i '1i /* one more line */' app.c
	touch -d yesterday app.c
	record ./app
	assert_contains "$(opannotate -s -x 2>&1)" "app.c differs from the source"
	assert_contains "$(opannotate -sa -x 2>&1)" "app.c differs from the source"
	cp compiled app.c
	assert_lacks "$(opannotate -s -x 2>&1)" "lines may have moved"
}

@test "with no checksum, an older source that came after the build is flagged" {
	make_program app hot -g
	sleep 0.02
	sed '1i /* one more line */' app.c >backup
	touch -d yesterday backup
	mv backup app.c
	record ./app
	[[ $(opannotate -s -x 2>&1) =~ app.c\ (was\ moved|differs) ]]
}

@test "a source that was edited before a copy of its program was recorded is flagged by its text" {
	make_program app hot -g
	cp app.c compiled
	local edit
	for edit in '1i #include <stdio.h>\n#include <stdlib.h>' '3i /* one\nmore */' '2a int added;' 2d; do
		sed "$edit" compiled >app.c
		cp app installed
		record ./installed
		assert_contains "$(opannotate -s -x 2>&1)" "app.c differs from the source"
	done
}

@test "macros, templates, lambdas and generated code do not pass for an edit" {
	need_tools c++
	cat >app.cc <<-'EOF'
		volatile long sink;
		const char *raw = R"x(" /* )x", *plain = "/*";
		#define SPIN for (long i = 0; i < 10'000'000; i++) sink = sink + i
		#define define_visit(type) void visit(type) { SPIN; }
		define_visit(int)
		void visit(char) { SPIN; }
		template <class T> struct Box {
			T item;
			Box()
				: item{1}
			{ SPIN; }
			auto get(T = T{}) const
				-> T
			{ SPIN; return item; }
			void put();
		};
		template <class T> void Box<T>::
		put()
		{ SPIN; }
	EOF
	printf '\n\n\n' >grammar.y
	printf '#line 2 "grammar.y"\nvoid parse() { for (volatile int i = 0; i < 9999999;) i = i + 1; }\n' >parse.cc
	echo 'void parse(); int main() { visit(1); visit(*raw); Box<int>().get(); Box<int>().put(); parse();
		[] { SPIN; }(); }' >>app.cc
	c++ -g -o app app.cc parse.cc
	record ./app
	run -0 opannotate -s -x
	assert_contains "$output" "visit(int) total" "visit(char) total" "get(int) const total"
	assert_lacks "$output" "differs"
}

# assert_kept_secret PATH [OPTION]...
assert_kept_secret() {
	sqlite3 oprofile_data/current.db "UPDATE source_file SET path = '$1'"
	opannotate -s -x "${@:2}" >listing 2>&1
	assert_contains "$(<listing)" "nothing shows that it is this code's source"
	oparchive -x -o saved --sources
	assert_equal "$(grep -rl TOKEN listing saved)" ""
}

@test "a profile cannot have a file shown or copied that is not its code's source" {
	make_program app hot -g
	record ./app
	mkdir given
	echo TOKEN | tee key >private.c
	ln -s key link.c
	assert_kept_secret "$PWD/key"
	assert_kept_secret "$PWD/private.c"
	rm app
	assert_kept_secret "$PWD/key" --search-dirs /
	assert_kept_secret "$PWD/link.c"
	assert_kept_secret "$PWD/private.c"
	assert_kept_secret "$PWD/private.c" --root=/
	sqlite3 oprofile_data/current.db "UPDATE run SET host = 'elsewhere'"
	assert_kept_secret ../private.c --search-dirs given
	sqlite3 oprofile_data/current.db "UPDATE source_file SET path = '$PWD/app.c'"
	assert_contains "$(opannotate -s -x)" "sink += i"
	sqlite3 oprofile_data/current.db "UPDATE source_file SET md5 = NULL, seal = NULL"
	assert_contains "$(opannotate -s -x 2>&1)" "--search-dirs=/ shows"
	assert_contains "$(opannotate -s -x --search-dirs=/)" "sink += i"
}

@test "a source with an unusual name is shown only from a recording that was made here" {
	write_program app.in hot
	chmod a+r app.in
	cc -O1 -g -x c -o app app.in
	record ./app
	assert_contains "$(opannotate -s -x)" "sink += i"
	sqlite3 oprofile_data/current.db "UPDATE source_file SET seal = NULL"
	assert_lacks "$(opannotate -s -x)$(opannotate -sa -x)" "sink += i"
}

@test "another user's profile reaches nothing that its writer could not read" {
	need_root
	enter_open_folder
	mkdir -m 700 closed home own
	chown 65534 home
	echo TOKEN | tee closed/.env closed/open.c >keys.h
	chmod 644 closed/.env closed/open.c
	chmod 600 keys.h
	assert_no_token() {
		rm -rf saved
		opannotate -s -x "$1" >listing 2>&1
		assert_contains "$(<listing)" "nothing shows that it is this code's source"
		oparchive -x -o saved --sources "$1"
		assert_equal "$(grep -rl TOKEN listing saved)" ""
	}
	export HOME=$PWD/own
	local secret
	for secret in closed/.env closed/open.c keys.h; do
		write_program app.c hot
		sed -i "3i #line 1 \"$PWD/$secret\"" app.c
		cc -O1 -g -o app app.c
		chown 65534 app
		HOME=$PWD/home unprivileged operf --quiet "${TIMER[@]}" --db theirs.db ./app
		assert_equal "$(sqlite3 theirs.db "SELECT length(seal) FROM source_file WHERE path = '$PWD/$secret'")" 32
		assert_no_token theirs.db
		# A copy is root's own file, but its seals are not root's.
		install -m 600 theirs.db copy.db
		assert_no_token copy.db
		rm app
		assert_no_token copy.db
		sqlite3 theirs.db "UPDATE source_file SET md5 = '$(md5sum <keys.h | head -c 32)'"
		assert_no_token theirs.db
	done
	make_program own/app hot -g
	record --db mine.db own/app
	rm own/app
	echo >>own/app.c
	assert_contains "$(opannotate -s -x mine.db)" "sink += i"
	chmod g+w mine.db
	assert_lacks "$(opannotate -s -x mine.db)" "sink += i"
	assert_contains "$(opannotate -s -x mine.db --search-dirs own)" "sink += i"
}

@test "a recording under sudo is sealed for sudo's caller" {
	need_root
	need_tools unshare
	enter_open_folder
	cp "$OPLITE_BUILD/opannotate" ..
	mkdir -m 700 home
	make_program home/app hot -g
	chown -R 65534 home
	echo "caller:x:65534:65534::$PWD/home:/bin/sh" >passwd
	unshare -m true || skip "needs a mount namespace"
	# shellcheck disable=SC2016
	local sudo=(unshare -m sh -c 'mount --bind passwd /etc/passwd && exec "$@"' - env SUDO_UID=65534 SUDO_GID=65534)
	bounded "${sudo[@]}" operf --quiet "${TIMER[@]}" --db home/p.db home/app
	assert_equal "$(stat -c '%u %a' home/.local/state/oplite/seal-key)" "65534 600"
	rm home/app
	echo >>home/app.c
	assert_contains "$(HOME=$PWD/home unprivileged opannotate -s -x home/p.db)" "sink += i"
	assert_contains "$("${sudo[@]}" opannotate -s -x home/p.db)" "sink += i"
}

@test "debug data that is truncated while libdw has it mapped kills nothing" {
	make_program app hot -g -gsplit-dwarf
	cc -shared -fPIC -o truncating.so "$WORKLOADS/truncate_on_map.c"
	record --no-lines ./app
	local preload=(env "LD_PRELOAD=$PWD/truncating.so" "ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0")
	run -0 "${preload[@]}" TRUNCATED=.dwo opreport --by=line
	assert_contains "$output" "has been written to"
	# Only a very large file is mapped at all.
	make_program large hot -g
	head -c 70M /dev/zero >>large
	bounded "${preload[@]}" TRUNCATED=/large operf --quiet "${TIMER[@]}" ./large
	[[ ! -s large ]]
	assert_spun "symbol = 'hot'" 40
}

@test "a symbol's version is shown only beside a namesake" {
	cat >versions.c <<-'EOF'
		volatile long sink;
		#define SPIN(name, as) void name(void) { for (long i = 0; i < 20000000; i++) sink += i; } \
			__asm__(".symver " #name ", " as ", remove");
		SPIN(a, "twice@OLD") SPIN(b, "twice@@NEW") SPIN(c, "once@OLD")
	EOF
	echo 'OLD {}; NEW {};' >script
	cc -O1 -shared -fPIC -o libversions.so versions.c -Wl,--version-script=script
	echo 'void twice(void), older(void), once(void); int main(void) { twice(); older(); once(); }
		__asm__(".symver older, twice@OLD; .symver once, once@OLD");' |
		cc -x c - -o app -L. -lversions "-Wl,-rpath,$PWD"
	record ./app
	assert_equal "$(opreport -l lib-image:libversions.so | grep -oE '(once|twice).*' | sort | xargs)" \
		"once twice twice@OLD"
	assert_equal "$(hottest_reported -i twice@@NEW)" twice
	assert_none "symbol LIKE '%@@%'"
}

@test "code with neither a symbol nor an unwind entry is shown as a range" {
	make_program app hot -s -fno-asynchronous-unwind-tables -fno-unwind-tables
	record ./app
	[[ $(hottest_reported) =~ ^app\+0x[0-9a-f]+\.\.(0x[0-9a-f]+)?$ ]]
}

@test "a module's calls show their true targets, and no false arrows" {
	need_x86_64
	need_tools python3 objdump
	mkdir modules
	cc -x assembler -c -o modules/mod.ko - <<-'EOF'
		.globl work; .type work, STT_FUNC
		work: call kvfree; call helper; jmp helper + 1; cmpl $1, limit + 8(%rip); ret
		.size work, . - work
		.section .text.unlikely, "ax"; nop
		.type helper, STT_FUNC; helper: nop; ret; .size helper, 2
	EOF
	python3 "$TESTS/cli/made_up_oprofile.py" \
		'oprofile_data/samples/current/{kern}/mod/{dep}/{kern}/mod/CYCLES.100000.0.all.all.all' kernel=1 0:1
	local options
	for options in -Matt --visualize-jumps; do
		run -0 opannotate -a -p modules "--objdump-params=$options"
		assert_contains "$(tr -s ' ' <<<"$output")" "call kvfree" "call helper" "jmp helper+0x1" "# limit+0x8"
		assert_lacks "$output" R_X86_64 "<work+" "->" "-X"
	done
}

@test "optime says at once that an offset, a line or a tracepoint is no function" {
	make_program app hot -g
	local pattern words
	while read -r pattern words; do
		run -1 optime --list "$pattern" ./app
		assert_contains "$output" "$words"
	done <<-'EOF'
		hot+0x20 not at an offset; write hot,
		hot+32@app not at an offset; write hot,
		app+0x1 no function starts at 0x1
		app.c:3 is a line
		block:block_rq_issue form of a tracepoint
	EOF
}

@test "builds with no id, one size and one old time keep their own names" {
	make_program first in_one -Wl,--build-id=none
	write_program other.c in_two 'sink ^= i'
	cc -O1 -o other other.c -Wl,--build-id=none
	truncate -s 64K first other
	touch -d 2020-01-01 first other
	record_in_turn -p first other
	assert_spun "symbol = 'in_one'" 40
	assert_spun "symbol = 'in_two'" 40
}

@test "builds that keep overwriting one file keep their names" {
	make_program first in_one
	make_program other in_two
	# shellcheck disable=SC2016
	record sh -c 'for i in $(seq 15); do cp first app; ./app; cp other app; ./app; done'
	assert_between "$(percent_where "symbol = 'in_one'" "image = 'app'")" 35 65
	assert_between "$(percent_where "symbol = 'in_two'" "image = 'app'")" 35 65
}

@test "a binary's word alone reaches no private file" {
	need_tools objdump
	mkdir private
	write_program private/app.c hot
	echo '/* TOKEN */' >>private/app.c
	chmod 700 private
	chmod 644 private/app.c
	cc -O1 -g -o app "$PWD/private/app.c"
	record ./app
	assert_hidden() {
		rm -rf saved
		opannotate -s -x "$@" >listing 2>&1
		assert_contains "$(<listing)" "nothing shows that it is this code's source"
		assert_lacks "$(opannotate -sa -x "$@" 2>&1)" "sink += i"
		oparchive -x -o saved --sources
		assert_equal "$(grep -rl TOKEN listing saved)" ""
	}
	chmod 600 private/app.c
	assert_contains "$(opannotate -s -x)" TOKEN
	# As in a file of format 1.
	sqlite3 oprofile_data/current.db "UPDATE source_file SET md5 = NULL, seal = NULL"
	assert_hidden
	assert_contains "$(opannotate -s -x --search-dirs private)" TOKEN
	mkdir given
	ln -s ../private/app.c given
	assert_hidden --search-dirs given --base-dirs "$PWD/private"
	chmod 644 private/app.c
	assert_contains "$(opannotate -s -x)" TOKEN
	# The binary now arrives after the recording, as one from elsewhere does.
	cp -p app copy
	mv copy app
	assert_hidden
}
