/*
 * agent/ is the code that runs inside a profiled runtime: a JVMTI agent that writes a jitdump, a
 * stand-in for libjvm.so that loads it, and the like for Node.js. It links to nothing but the C
 * library, prints nothing, and gives up quietly rather than disturb its host.
 *
 * This file writes the jitdump. Any thread may call it.
 */
#ifndef OPLITE_AGENT_DUMP_H
#define OPLITE_AGENT_DUMP_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/symbols/jit/jitdump_format.h"

/* A zeroed one is empty. A failed allocation is remembered. */
struct bytes {
	unsigned char *data;
	size_t size, capacity;
	bool failed;
};

void bytes_add(struct bytes *bytes, const void *data, size_t size);
void bytes_deinit(struct bytes *bytes);

#define BYTES_ADD(bytes, type, ...)                                                                \
	bytes_add(bytes, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static inline void bytes_add_string(struct bytes *bytes, const char *text)
{
	bytes_add(bytes, text, strlen(text) + 1);
}

/* One function, and the bodies of the records that describe it. Those may be empty. */
struct dumped_code {
	const char *name;
	const unsigned char *start;
	size_t size;
	struct bytes lines, calls, unwinding;
};

void dumped_code_deinit(struct dumped_code *code);

struct dump {
	pthread_mutex_t lock;
	int fd;
	void *marker;
	uint64_t loads, last_unload;
};

bool dump_open(struct dump *dump, const char *path);
/* False once the file has been deleted or cannot be written; it is then closed for good. */
bool dump_add(struct dump *dump, const struct dumped_code *code);
/* `index` is what `loads` was once that code had been added. */
bool dump_move(struct dump *dump, uint64_t index, const void *from, const void *to, size_t size);
void dump_note_unload(struct dump *dump);

#endif
