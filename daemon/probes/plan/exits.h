/* Reads user functions' machine code: where a probe may go, and where their calls end. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_EXITS_H
#define OPLITE_DAEMON_PROBES_PLAN_EXITS_H

#include "daemon/probes/plan/plan.h"
#include "daemon/probes/plan/scope.h"
#include "lib/symbols/unwind/unwind_table.h"

struct code_exit {
	uint64_t address;
	bool is_jump; /* to code that cannot be followed */
};

/* A function, or code that one jumps to. */
struct scanned_code {
	uint64_t key; /* its address */
	uint64_t size;
	unsigned char *bytes;
	struct code_piece piece;
	bool is_invalid;
	VECTOR(struct code_exit) exits;
	VECTOR(uint64_t) continuations; /* its cold parts and tail calls */
	VECTOR(uint64_t) entered; /* the functions that it jumps to the start of, perhaps itself */
	uint32_t visit;
};

/* Set `plan` and `image` in a zeroed one. The image's symbols must have been read. */
struct code_scan {
	const struct plan *plan;
	const struct scope_image *image;
	struct table code;
	struct unwind_table *unwind;
	uint32_t visits;
};

/* The exits of a function, and of all the code that it jumps to. */
struct ways_out {
	bool loops;                     /* its own code jumps to its start */
	VECTOR(struct code_exit) exits; /* none if some of the code cannot be read or probed */
	VECTOR(uint64_t) entered;
};

void ways_out_deinit(struct ways_out *ways);

void code_scan_deinit(struct code_scan *scan);
size_t code_scan_read(const struct scope_image *image, uint64_t address, void *bytes, size_t size);
/*
 * Whether the CFI shows a stack frame here. An indirect jump with a frame is no tail call, but
 * something like an interpreter's dispatch, which is too hot to probe.
 */
bool code_scan_has_frame(const struct code_scan *scan, uint64_t address);
/* Hand-written code can end in constants, which may look like a return or a call. */
uint64_t code_piece_data_start(const struct code_piece *piece);
/* The first bytes at an address. */
struct cursor code_scan_peek(const struct scope_image *image, uint64_t address,
			     unsigned char (*buffer)[48]);
/* Queues a function. code_scan_run then disassembles those and all that they jump to. */
struct error *code_scan_add(struct code_scan *scan, uint64_t address, uint64_t size);
struct error *code_scan_run(struct code_scan *scan);
struct error *code_scan_ways_out(struct code_scan *scan, uint64_t address, struct ways_out *ways);
/* The first instruction that can take a probe and that each call runs just once; 0 if none. */
uint64_t code_scan_first_probeable(const struct code_scan *scan, uint64_t address);

#endif
