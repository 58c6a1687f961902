/*
 * lib/symbols/jit parses perf maps and jitdump files, in which a JIT compiler names its code. The
 * caller opens them, and both may still be growing.
 */
#ifndef OPLITE_SYMBOLS_JIT_JIT_FILES_H
#define OPLITE_SYMBOLS_JIT_JIT_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "lib/base/error.h"

enum {
	MAX_JIT_NAME = 1024
};

/* The positions in a jitdump of the records that describe a function; 0 for none. */
struct jit_details {
	uint64_t lines, calls, unwinding;
};

struct jit_code {
	uint64_t start, size;
	uint64_t time;  /* 0 in a perf map */
	uint64_t index; /* in a jitdump, what a move refers to */
	bool is_move;   /* and so has no name of its own */
	struct jit_details details;
	char name[MAX_JIT_NAME];
};

/* Reads the next "START SIZE name" line. Bad lines are skipped, and so is a last one with no end.
 */
bool perf_map_next(FILE *file, struct jit_code *code);

/* Set `file` in a zeroed one. */
struct jitdump_reader {
	FILE *file;
	uint64_t offset; /* of the next record; 0 until the header has been read */
	bool uses_cpu_clock, is_v8;
	/* For the next load, if it is at the addresses that the first two gave. */
	struct jit_details pending;
	uint64_t lines_address, calls_address;
};

/* Reads the next load or move. After giving false it can be asked again, once the file has grown.
 */
bool jitdump_next(struct jitdump_reader *reader, struct jit_code *code);

/* What follows a record's header. The caller frees `bytes`. */
struct jitdump_body {
	unsigned char *bytes;
	size_t size;
};

/* `bytes` is NULL if the position is 0, or the record is cut short or too large. */
struct error *jitdump_read_body(const struct jitdump_reader *reader, uint64_t position,
				struct jitdump_body *body);

#endif
