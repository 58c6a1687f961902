#!/usr/bin/env bats
# optime's --args, --arg, --if and --sum, on a program whose arguments are known.
# shellcheck disable=SC2154 # `run` sets $stderr.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/lib/calls.bash
source "$BATS_TEST_DIRNAME/../lib/calls.bash"

setup_file() {
	build "$BIN/arguments" arguments.c -g
}

# record OPTIME_ARGUMENT...: of $PROGRAM, or else the usual build
record() {
	need_root
	[[ -e /sys/bus/event_source/devices/uprobe ]] || cannot_run_here "this kernel has no uprobes"
	bounded optime --quiet "$@" "${PROGRAM:-$BIN/arguments}"
}

# by KEY [OPREPORT_ARGUMENT]...: "value|calls" for each value
by() {
	report_query "SELECT \"$1\", calls FROM t ORDER BY 1" --calls --by "$@"
}

traced() {
	opreport --trace --no-header | sed -E '1d; s/^ +[0-9.]+  //; s/   [0-9.]+ [num]?s.*//; s/0x[0-9a-f]{6,}/ADDRESS/'
}

# refused MESSAGE OPTIME_ARGUMENT...
refused() {
	run record "${@:2}"
	assert_between "$status" 1 2
	assert_contains "$output" "$1"
}

@test "--args shows strings as text, and marks those that are bad or cut" {
	record -f say --args
	assert_equal "$(traced)" "$(
		cat <<-END
			say(text="a \\"b\\"\\n")
			say(text="")
			say(text=0x0)
			say(text=0x1230 [unreadable])
			say(text="$(printf 'x%.0s' {1..64})"...)
			say(text="yyyyyyyyyy"...)
		END
	)"
}

@test "--args has the right value or none past floats, structs and the last register" {
	[[ $(uname -m) == x86_64 ]] || cannot_run_here "the places are those of x86-64"
	local level after
	for level in 2:4 '0:?'; do
		after=${level#*:}
		build program arguments.c -g "-O${level%:*}"
		PROGRAM=./program record -f many,crowded,by_value,make_large --args
		assert_equal "$(traced)" "$(
			cat <<-END
				many(a=1, x=?, b=2, c=3, d=4, e=5, f=6, g=-7, h="eight")
				crowded(x=?, a=1, b=2, c=3, d=4, e=5, f=6, g=?)
				by_value(before=1, pair=?, after=$after)
				make_large(seed=42)
			END
		)"
	done
}

@test "--arg labels calls by members, and a bad pointer is not taken for 0" {
	record -f run_job --arg 'job->kind,job->owner->name' --arg 'job->owner->id' --arg 'job->tag'
	assert_equal "$(by 'job->kind')" "0|20 1|1 9|10 [unreadable]|2"
	assert_equal "$(by 'job->owner->id')" "0|15 77|15 [unreadable]|3"
	assert_equal "$(by 'job->owner->name')" "[unreadable]|3 ann|15 bob|15"
	assert_equal "$(by 'job->tag')" '""|1 [unreadable]|2 full|30'
	assert_equal "$(by 'job->owner->name' 'job->kind:9')" "ann|5 bob|5"
	assert_equal "$(calls "calls, timed" run_job)" "33|33"
	assert_equal "$(sql "SELECT sum(calls) FROM calls JOIN sample_labels USING (labels)
		WHERE key = 'job->kind' AND value = '9'")" 10
	opimport --db merged.db "$(find . -name '*.db' | head -1)"
	assert_equal "$(DB=merged.db by 'job->kind')" "0|20 1|1 9|10 [unreadable]|2"
	run opreport --calls --by kind
	assert_contains "$output" "'kind' is no key" "job->kind"
}

@test "a probe touches no page but those that its expression names" {
	cat >pages.c <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		#include <string.h>
		#include <sys/mman.h>
		#include <unistd.h>
		struct item { void *pointer; long number; const char *text; };
		__attribute__((noipa)) int use(struct item *item) { return item != NULL; }
		int main(void)
		{
			size_t page = getpagesize(), size = 5UL << 30, resident = 0;
			char *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
			unsigned char *pages = malloc(size / page);
			if (area == MAP_FAILED || !pages)
				return 1;
			madvise(area, size, MADV_NOHUGEPAGE);
			/* Each word that is read points into the middle of the area, and no NUL ends the page. */
			char *middle = area + size / 2;
			struct item *item = (struct item *)(area + page) - 1;
			*item = (struct item){middle, (long)middle, area};
			memcpy(area, &middle, sizeof(middle));
			use(item);
			item->text = (char *)-1;
			use(item);
			if (mincore(area, size, pages))
				return 1;
			for (size_t i = 0; i < size / page; i++)
				resident += pages[i] & 1;
			printf("resident pages: %zu.\n", resident);
		}
	END
	cc -O2 -g -o program pages.c
	PROGRAM=./program record -f use --arg 'item->pointer,item->number,item->text' >printed
	assert_contains "$(<printed)" "resident pages: 1."
	assert_equal "$(by 'item->pointer' | sed -E 's/0x[0-9a-f]{6,}/ADDRESS/')" "ADDRESS|2"
	assert_contains "$(by 'item->text')" '[unreadable]|1'
}

@test "zeros from unmapped or protected memory are marked, and real ones are not" {
	cat >zeros.c <<-'END'
		#define _GNU_SOURCE
		#include <pthread.h>
		#include <stdlib.h>
		#include <sys/mman.h>
		#include <sys/wait.h>
		#include <unistd.h>
		struct item { long first, number; };
		enum { SIZE = 1 << 16 };
		__attribute__((noipa)) int bad(struct item *item, const char *text) { return item && text; }
		__attribute__((noipa)) int good(struct item *item, const char *text) { return item || text; }
		__attribute__((noipa)) int either(struct item *item) { return !item; }
		#define BAD(at) bad((void *)(at), (char *)(at) + 8)
		#define GOOD(at) ({ char *start = (at); good((void *)start, start + 8); })
		static char bss[SIZE];
		static char *map(int rights) { return mmap(NULL, 2 * SIZE, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
		static void *in_thread(void *other)
		{
			char own[128] = {0};
			GOOD(own), GOOD(other), BAD(0xdeadbeef000);
			return NULL;
		}
		int main(void)
		{
			char stack[128] = {0}, *guard = map(PROT_NONE), *block = map(PROT_READ), *freed = map(PROT_READ);
			int ends[2];
			pthread_t thread;
			GOOD(stack), GOOD(bss + SIZE / 2), GOOD(calloc(1, 128)), GOOD(freed);
			munmap(freed, 2 * SIZE);
			BAD(freed), BAD(guard), BAD(0xdeadbeef000);
			mprotect(block + SIZE, SIZE, PROT_NONE);
			BAD(block + SIZE - 8), GOOD(block + SIZE - 16);
			GOOD(mremap(block, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, guard));
			BAD(block);
			/* Neither a system call's fault nor an earlier probe's is held against a later read. */
			char *late = map(PROT_NONE);
			either((void *)late);
			mprotect(late, SIZE, PROT_READ | PROT_WRITE);
			*(volatile char *)late = 0;
			either((void *)late);
			if (pipe(ends) || write(ends[1], late + SIZE, 1) != -1)
				return 1;
			mprotect(late + SIZE, SIZE, PROT_READ | PROT_WRITE);
			*(volatile char *)(late + SIZE) = 0;
			GOOD(late + SIZE);
			pthread_create(&thread, NULL, in_thread, stack);
			pthread_join(thread, NULL);
			if (fork())
				return wait(NULL) < 0;
			GOOD(guard), BAD(guard + SIZE);
			return 0;
		}
	END
	cc -O2 -g -pthread -o program zeros.c
	PROGRAM=./program record -f good,bad --args --arg 'item->number'
	assert_equal "$(by 'item->number')" "0|10 [unreadable]|7"
	assert_equal "$(traced | grep -c 'good(.*text="")')" 10
	assert_equal "$(traced | grep -c 'bad(.*unreadable.)')" 7
	PROGRAM=./program record -f good --if 'item->number == 0 && retval'
	assert_equal "$(calls calls good)" 10
	PROGRAM=./program record -f either --arg 'item->number,retval'
	assert_equal "$(by 'item->number')" "0|1 [unreadable]|1"
}

@test "bit fields, unions and elements are read from DWARF 4 and 5" {
	local version
	for version in 4 5; do
		build program arguments.c -gdwarf-$version
		PROGRAM=./program record -f run_job --if 'turn <= 30' --arg 'job->urgent' \
			--sum 'job->delta,job->size,job->parts[2],*job->owner->name'
		assert_equal "$(by 'job->urgent')" "0|26 1|4"
		assert_equal "$(calls '"sum(job->delta)", "sum(job->size)", "sum(job->parts[2])",
			"sum(*job->owner->name)"' run_job)" "-90|3000|465|$((15 * 97 + 15 * 98))"
	done
}

@test "--if chooses calls, and leaves alone a function that lacks the parameter" {
	record -f run_job,take_turn --if 'job->kind == 9 && job->owner->name != "bob" || turn & 32' --trace
	assert_equal "$(calls "calls, timed" run_job) $(calls calls take_turn)" "7|7 33"
	assert_equal "$(report_query "SELECT count(*) FROM t WHERE function = 'run_job'" --trace)" 7
	assert_contains "$(opreport --calls 2>&1)" "the comparison does not apply in 1 function (take_turn"
	record -f run_job,take_turn --if 'job->kind == 9' --if 'number > 29'
	local apart
	apart="$(calls calls run_job) $(calls calls take_turn)"
	record -f run_job,take_turn --if 'job->kind == 9 && number > 29'
	assert_equal "$(calls calls run_job) $(calls calls take_turn)" "$apart"
	assert_equal "${apart% *}" 10
	record -f run_job --if 'job->kind != 9' --if 'turn > 27'
	assert_equal "$(calls calls run_job)" 3
	assert_contains "$(opreport --calls 2>&1)" "--if left out 2 calls in which a value could not be read"
}

@test "retval chooses, labels and sums calls, however their ends are seen" {
	local exits
	for exits in return-address instructions; do
		record -f run_job --exits $exits --if 'retval < 0 || turn == 7' --arg retval --sum retval --args
		assert_equal "$(by retval) $(calls '"sum(retval)"' run_job)" "'-1|6 7|1 1"
		assert_equal "$(report_query "SELECT count(*) FROM t" --trace)" 7
		assert_equal "$(sql "SELECT count(*) FROM calls WHERE NOT calls")" 0
	done
}

@test "recursion through calls that are not chosen counts each moment once" {
	record -f descend --if 'depth & 1'
	assert_equal "$(calls "calls, wall_ns = max_ns, wall_ns = self_ns" descend)" "3|1|1"
}

@test "--sum ranks malloc's callers by bytes" {
	record -f malloc@libc.so.6 --sum arg1
	assert_equal "$(report_query "SELECT caller, calls, \"sum(arg1)\" FROM t
		WHERE caller GLOB 'allocate_*'" --callers)" "allocate_much|1|70000 allocate_often|20|200"
	assert_contains "$(opreport --callers | grep allocate_much)" ' 70,000 '
}

@test "without debug data, casts give registers their types" {
	build bare arguments.c
	PROGRAM=./bare record -f run_job --if '(int)retval == -1' --sum '(int)arg2'
	assert_equal "$(calls 'calls, "sum((int)arg2)"' run_job)" "6|105"
	PROGRAM=./bare record -f say --if '(char *)arg1 == ""'
	assert_equal "$(calls calls say)" 1
	PROGRAM=./bare refused "build it with -g" -f run_job --arg 'arg1->kind'
	PROGRAM=./bare refused "cast it to (int)" -f run_job --if 'retval == -1'
}

@test "a clone's parameters are where it has them, and C++ members are found in base classes" {
	need_tools g++
	g++ -O2 -g -o program -x c++ - <<-'END'
		volatile int kept;
		struct Pad { long pad = -1; };
		struct Base { static int shared; int id = 6; };
		struct Task : Pad, Base { __attribute__((noipa)) void work(const int &amount) { kept = id + amount; } };
		extern "C" { static __attribute__((noinline)) void keep(int unused, int second, int third) { kept = second; kept = third; } }
		int main(int argc, char **) { keep(argc, argc + 20, argc + 30); keep(argc + 1, argc + 21, argc + 31); Task().work(7); }
	END
	PROGRAM=./program record -f Task::work --arg 'this->id' --sum '*amount'
	assert_equal "$(by 'this->id') $(calls '"sum(*amount)"' '*work*')" "6|1 7"
	PROGRAM=./program record -f keep --sum arg2,third
	assert_equal "$(calls '"sum(arg2)", "sum(third)"' 'keep.*')" "43|63"
	PROGRAM=./program refused "its place at the probe is not known" -f keep --arg unused
	strip --strip-debug program
	PROGRAM=./program refused "to test its sign" -f main --if 'arg1 < 0'
	PROGRAM=./program refused "places of its parameters are not known" -f keep --arg arg2
}

@test "system calls are chosen by their arguments and results" {
	record --syscalls --if 'arg2 == 131072 && retval > 0'
	assert_equal "$(report_query "SELECT function, calls FROM t WHERE function GLOB 'mm*'" --calls)" "mmap|1"
	assert_equal "$(calls calls execve)" ""
}

@test "a wrong expression is explained" {
	refused "job has no member 'knd'; its members are kind, urgent, delta, owner, tag, parts, size, unused" \
		-f run_job --arg 'job->knd'
	refused "no parameter 'task'; it has job, turn" -f run_job --if task
	refused "name one of its members: name, id" -f run_job --arg '*job->owner'
	refused "only 3 elements" -f run_job --sum 'job->parts[3]'
	refused "only numbers can be added up" -f run_job --sum job
	refused "it is not a string" -f run_job --if 'turn == "x"'
	refused "never negative" -f run_job --if 'job->size < -1'
	refused "returns nothing" -f say --arg retval
	refused "neither an integer nor a pointer" -f by_value --arg pair.left
	refused "expected ==, !=" -f run_job --if 'turn = 1'
	refused "expected a member's name at the end" -f run_job --arg 'job->'
	refused "--count-only" -f run_job --count-only --if retval
	refused "--by" -f run_job --arg turn --by job
}

@test "an export selects by a label, and holds its values only with --with-arguments" {
	record -f run_job --arg 'job->kind'
	assert_equal "$(opexport --format=folded 'job->kind:9' 2>/dev/null | awk '{ sum += $NF } END { print sum }')" \
		"$(report_query "SELECT self_ns FROM t WHERE calls = '10'" --calls 'job->kind:9')"
	assert_lacks "$(opexport --format=pprof 2>&1 >plain.pprof)" 'job->kind'
	assert_equal "$(zcat plain.pprof | grep -ac 'job->kind')" 0
	assert_equal "$(opexport --format=pprof --with-arguments 2>/dev/null | zcat | grep -ac 'job->kind')" 1
}
