/*
 * usage: unwinding MILLISECONDS FUNCTION...
 *
 * Has drive() call each function of unwinding.S for that much CPU time. The thread bears the
 * function's name meanwhile. +FUNCTION runs a copy in anonymous memory, as a JIT would.
 * Link with -rdynamic.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

typedef void spinner(long rounds);

enum {
	LONGEST_COPY = 64
};

SEPARATE void drive(spinner *function, int milliseconds)
{
	FOR_MILLISECONDS(milliseconds)
	function(1000000);
}

static void *copy_of(const void *function)
{
	void *code = mmap(NULL, LONGEST_COPY, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(code != MAP_FAILED);
	return memcpy(code, function, LONGEST_COPY);
}

int main(int argc, char **argv)
{
	CHECK(argc > 2);
	for (char **name = argv + 2; *name; name++) {
		int is_copied = **name == '+';
		void *function = dlsym(RTLD_DEFAULT, *name + is_copied);
		CHECK(function);
		pthread_setname_np(pthread_self(), *name);
		drive((spinner *)(is_copied ? copy_of(function) : function), atoi(argv[1]));
	}
	pthread_setname_np(pthread_self(), "unwinding");
	return 0;
}
