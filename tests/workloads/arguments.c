/* Calls whose arguments are known, for optime's --args, --arg, --if and --sum. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

struct owner {
	const char *name;
	long id;
};

struct job {
	short kind;
	unsigned urgent : 1;
	int delta : 5;
	union {
		unsigned long size;
		void *unused;
	};
	struct owner *owner;
	char tag[4];
	int parts[3];
};

struct pair {
	long left, right;
};

struct large {
	long words[4];
};

static volatile long kept;

SEPARATE int take_turn(int number)
{
	kept = number;
	return number;
}

SEPARATE int run_job(const struct job *job, int turn)
{
	kept = (long)job;
	kept = take_turn(turn);
	return turn % 5 ? turn : -1;
}

SEPARATE void say(const char *text)
{
	kept = (long)text;
}

SEPARATE void many(long a, double x, long b, long c, long d, long e, long f, int g, const char *h)
{
	kept = a + (long)x + b + c + d + e + f + g + h[0];
}

/* The long double is on the stack, in front of g. */
SEPARATE void crowded(long double x, long a, long b, long c, long d, long e, long f, long g)
{
	kept = (long)x + a + b + c + d + e + f + g;
}

SEPARATE void by_value(int before, struct pair pair, int after)
{
	kept = before + pair.left + pair.right + after;
}

SEPARATE struct large make_large(long seed)
{
	return (struct large){{seed}};
}

SEPARATE int descend(int depth)
{
	if (depth)
		kept = descend(depth - 1);
	return depth;
}

static void *volatile block;

SEPARATE void allocate_often(void)
{
	for (int i = 0; i < 20; i++) {
		block = malloc(10);
		free(block);
	}
}

SEPARATE void allocate_much(void)
{
	block = malloc(70000);
	free(block);
}

/* Of 30 good jobs, every third is of kind 9. Then come a bad owner, a bad job and no job. */
static void jobs(void)
{
	struct owner owners[] = {{"ann", 0}, {"bob", 77}};
	for (int turn = 1; turn <= 30; turn++) {
		struct job job = {.kind = turn % 3 ? 0 : 9,
				  .urgent = turn <= 4,
				  .delta = -3,
				  .size = 100,
				  .owner = &owners[turn % 2],
				  .tag = {'f', 'u', 'l', 'l'},
				  .parts = {-1, -1, turn}};
		run_job(&job, turn);
	}
	run_job(&(struct job){.kind = 1, .owner = (struct owner *)0x1230}, 31);
	run_job((struct job *)0x1230, 32);
	run_job(NULL, 33);
}

static void strings(void)
{
	size_t page = 1 << 16;
	char *memory =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED || mprotect(memory + page, page, PROT_NONE))
		exit(1);
	say("a \"b\"\n");
	say("");
	say(NULL);
	say((const char *)0x1230);
	/* As a string field, this would overflow the kernel's buffer for a uprobe's hit. */
	memset(memory, 'x', 4090);
	say(memory);
	memset(memory + page - 10, 'y', 10);
	say(memory + page - 10);
}

int main(void)
{
	jobs();
	strings();
	many(1, 0.5, 2, 3, 4, 5, 6, -7, "eight");
	crowded(0.5L, 1, 2, 3, 4, 5, 6, 7);
	by_value(1, (struct pair){2, 3}, 4);
	kept = make_large(42).words[0];
	descend(5);
	allocate_often();
	allocate_much();
	return 0;
}
