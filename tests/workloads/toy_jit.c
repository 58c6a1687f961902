/*
 * usage: toy_jit [VERB ARGUMENT]...
 *
 * Runs copies of one loop from slots of anonymous memory, and names them as its arguments say; see
 * `verbs`. The slots have the same addresses in every run.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "workload.h"

enum {
	SLOT_SIZE = 256,
	REGION_SIZE = 1 << 16,
	RUN_MILLISECONDS = 30
};
enum {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO
};
#define REGION ((char *)0x20000000)

extern const char loop_start[] __asm__("__start_toy_loop"), loop_end[] __asm__("__stop_toy_loop");

static char *slot = REGION;
static FILE *map, *dump;
static clockid_t dump_clock;
static uint64_t loads;

__attribute__((section("toy_loop"), used)) static void loop(void)
{
	BURN(200000);
}

static void choose_slot(char **words)
{
	slot = REGION + atol(*words) * SLOT_SIZE;
}

static void run(char **words)
{
	CHECK(!prctl(PR_SET_NAME, *words));
	FOR_MILLISECONDS(RUN_MILLISECONDS)((void (*)(void))slot)();
}

/*
 * x86-64 code with .NET's frames. This slot has a method's first code, and the next one the code
 * that replaces it in the middle of a loop.
 */
static void make_osr_pair(char **words)
{
	(void)words;
	static const unsigned char first[] = {
		0x55, /* push %rbp */
		0x48, 0x89,
		0xe5, /* mov %rsp, %rbp */
		0x6a, 0,
		0x6a, 0, /* push $0, twice */
		0xe8, SLOT_SIZE - 13,
		0,    0,
		0, /* call the next slot */
		0x58, 0x58,
		0x5d, 0xc3, /* pop %rax, twice; pop %rbp; ret */
	};
	static const unsigned char second[] = {
		0xff, 0x75, 0,             /* push (%rbp) */
		0x48, 0x89, 0xe5,          /* mov %rsp, %rbp */
		0x6a, 0,                   /* push $0 */
		0xb9, 0,    0,    4,    0, /* mov $0x40000, %ecx */
		0xff, 0xc9, 0x75, 0xfc,    /* dec %ecx; jnz to that */
		0x58, 0x58, 0xc3,          /* pop %rax, twice; ret */
	};
	CHECK(!mprotect(REGION, REGION_SIZE, PROT_READ | PROT_WRITE));
	memcpy(slot, first, sizeof(first));
	memcpy(slot + SLOT_SIZE, second, sizeof(second));
	CHECK(!mprotect(REGION, REGION_SIZE, PROT_READ | PROT_EXEC));
}

static void flip_protection(char **words)
{
	size_t size = (size_t)atol(*words);
	CHECK(!mprotect(REGION, size, PROT_READ | PROT_WRITE));
	CHECK(!mprotect(REGION, size, PROT_READ | PROT_EXEC));
}

/* Runs the same code from a file that has no ELF header. */
static void map_from(int fd)
{
	CHECK(fd >= 0 && write(fd, REGION, REGION_SIZE) == REGION_SIZE);
	CHECK(mmap(REGION, REGION_SIZE, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, fd, 0) ==
	      REGION);
}

static void use_memfd(char **words)
{
	map_from(memfd_create(*words, 0));
}

static void use_file(char **words)
{
	map_from(open(*words, O_RDWR | O_CREAT | O_TRUNC, 0644));
}

static void restart_map(char **words)
{
	(void)words;
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	CHECK((!map || !fclose(map)) && (map = fopen(path, "w")));
}

static void write_text(char **words)
{
	if (!map)
		restart_map(words);
	CHECK(fputs(*words, map) >= 0 && !fflush(map));
}

static void begin_line(char **words)
{
	char start[64];
	snprintf(start, sizeof(start), "%" PRIxPTR " %x ", (uintptr_t)slot, SLOT_SIZE);
	write_text((char *[]){start});
	write_text(words);
}

static void write_line(char **words)
{
	begin_line(words);
	write_text((char *[]){"\n"});
}

static uint64_t dump_time(void)
{
	struct timespec now;
	clock_gettime(dump_clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void put(const void *bytes, size_t size)
{
	CHECK(fwrite(bytes, 1, size, dump) == size);
}

#define PUT(type, ...) put((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

/* The times of "tsc" are good ones, so that only its flag can tell. */
static void open_dump(char **words)
{
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump_clock = !strcmp(*words, "realtime") ? CLOCK_REALTIME
		     : !strcmp(*words, "cpu")    ? CLOCK_PROCESS_CPUTIME_ID
						 : CLOCK_MONOTONIC;
	CHECK(dump = fopen(path, "w+"));
	PUT(uint32_t, 0x4A695444, 1, 40, 0, 0, (uint32_t)getpid());
	PUT(uint64_t, dump_time(), !strcmp(*words, "tsc"));
	CHECK(!fflush(dump));
	CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED);
}

static void begin_record(uint32_t kind, size_t size)
{
	PUT(uint32_t, kind, (uint32_t)(24 + size));
	PUT(uint64_t, dump_time());
	PUT(uint32_t, (uint32_t)getpid(), (uint32_t)gettid());
}

static void put_load(uintptr_t address, const char *name, size_t size)
{
	begin_record(CODE_LOAD, 32 + strlen(name) + 1 + size);
	loads++;
	PUT(uint64_t, address, address, size, loads);
	put(name, strlen(name) + 1);
	put(REGION, size);
}

static void load_unflushed(char **words)
{
	begin_record(CODE_DEBUG_INFO, 8);
	PUT(uint64_t, 0);
	put_load((uintptr_t)slot, *words, SLOT_SIZE);
}

static void load(char **words)
{
	load_unflushed(words);
	CHECK(!fflush(dump));
}

static void load_with_line(char **words)
{
	static const char file[] = "/src/script.toy";
	PUT(uint32_t, CODE_DEBUG_INFO, 48 + sizeof(file));
	PUT(uint64_t, dump_time(), (uintptr_t)slot, 1, (uintptr_t)slot);
	PUT(uint32_t, 7, 0);
	put(file, sizeof(file));
	put_load((uintptr_t)slot, *words, SLOT_SIZE);
	CHECK(!fflush(dump));
}

/* In no order of address, as from a heap with holes in it. */
static void load_many(char **words)
{
	for (uint32_t i = (uint32_t)atol(*words); i > 0; i--) {
		char name[32];
		snprintf(name, sizeof(name), "unused_%" PRIu32, i);
		put_load((uintptr_t)REGION + REGION_SIZE + (i * 2654435761U % (1U << 24)) * 16,
			 name, 16);
	}
	CHECK(!fflush(dump));
}

/* Each claims to be of 4 MiB, and has no code. */
static void load_wide(char **words)
{
	for (uint64_t i = (uint64_t)atol(*words); i > 0; i--) {
		begin_record(CODE_LOAD, 32 + sizeof("wide"));
		loads++;
		PUT(uint64_t, i << 32, i << 32, 4 << 20, loads);
		put("wide", sizeof("wide"));
	}
}

static void move(char **words)
{
	uintptr_t from = (uintptr_t)slot;
	choose_slot(words);
	begin_record(CODE_MOVE, 40);
	PUT(uint64_t, (uintptr_t)slot, from, (uintptr_t)slot, SLOT_SIZE, loads);
	CHECK(!fflush(dump));
}

static void enter(char **words)
{
	CHECK(!chdir(*words));
}

static void announce(char **words)
{
	CHECK(!close(creat(*words, 0644)));
}

static void await(char **words)
{
	while (access(*words, F_OK))
		usleep(10000);
}

static void become(char **words)
{
	CHECK(!setuid((uid_t)atol(*words)));
}

static void exec(char **words)
{
	CHECK(!execv(*words, words));
}

static void note_pid(char **words)
{
	FILE *file = fopen(*words, "a");
	CHECK(file && fprintf(file, "%d\n", getpid()) > 0 && !fclose(file));
}

static void go_on_in_child(char **words)
{
	int status;
	pid_t child = fork();
	if (child) {
		CHECK(child > 0 && waitpid(child, &status, 0) == child && !status);
		exit(0);
	}
	alarm(LONGEST_LIFE_SECONDS);
	map = NULL;
	note_pid(words);
}

static const struct verb {
	const char *name;
	void (*run)(char **words);
} verbs[] = {
	{"slot", choose_slot},      /* NUMBER: the one that later verbs mean */
	{"run", run},               /* TEXT: under this thread name */
	{"osr", make_osr_pair},     /* ANYTHING: in this slot and the next */
	{"flip", flip_protection},  /* BYTES: makes them writable, then executable again */
	{"memfd", use_memfd},       /* NAME: the slots are mapped from it */
	{"file", use_file},         /* FILE: the same */
	{"map", write_line},        /* NAME: a line of the perf map */
	{"partial", begin_line},    /* NAME: the same with no newline */
	{"text", write_text},       /* TEXT: added to the perf map */
	{"restart", restart_map},   /* ANYTHING: empties the perf map */
	{"dump", open_dump},        /* monotonic, realtime, cpu or tsc */
	{"load", load},             /* NAME: a record of the jitdump */
	{"buffer", load_unflushed}, /* NAME: the same, but written later */
	{"lined", load_with_line},  /* NAME: as load, all from line 7 of /src/script.toy */
	{"loads", load_many},       /* COUNT: of functions that never run */
	{"wide", load_wide},        /* COUNT: the same, far apart and huge */
	{"move", move},             /* NUMBER: the last load goes to this slot */
	{"cd", enter},              /* FOLDER */
	{"announce", announce},     /* FILE: creates it */
	{"await", await},           /* FILE: sleeps until it exists */
	{"user", become},           /* UID */
	{"exec", exec},             /* PROGRAM ARGUMENT... */
	{"pid", note_pid},          /* FILE: adds the process's id to it */
	{"fork", go_on_in_child},   /* FILE: the same, in a child that takes the remaining steps */
};

int main(int argc, char **argv)
{
	CHECK(argc > 0 && loop_end - loop_start <= SLOT_SIZE);
	alarm(LONGEST_LIFE_SECONDS);
	/* So that Yama lets a sibling look at it. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	CHECK(mmap(REGION, REGION_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		   0) == REGION);
	for (char *code = REGION; code < REGION + REGION_SIZE; code += SLOT_SIZE)
		memcpy(code, loop_start, (size_t)(loop_end - loop_start));
	__builtin___clear_cache(REGION, REGION + REGION_SIZE);
	CHECK(!mprotect(REGION, REGION_SIZE, PROT_READ | PROT_EXEC));
	for (char **word = argv + 1; *word; word += 2) {
		const struct verb *verb = verbs, *end = verbs + sizeof(verbs) / sizeof(*verbs);
		while (verb < end && strcmp(verb->name, *word) != 0)
			verb++;
		CHECK(verb < end && word[1]);
		verb->run(word + 1);
	}
	return 0;
}
