/* gprof's gmon.out, version 1: a histogram of one image's addresses, and its calls to itself. */
#ifndef OPLITE_REPORT_GMON_H
#define OPLITE_REPORT_GMON_H

#include "lib/symbols/elf/symtab.h"
#include "report/export/call_graph.h"

struct gmon_bin {
	uint64_t address, count;
};

struct gmon_arc {
	uint64_t from, to, count;
};

/* The function under which gprof will show one of the profile's. */
struct gmon_home {
	enum {
		HOME_ELSEWHERE, /* in another image */
		HOME_UNNAMED,
		HOME_OWN,
		HOME_ORIGIN, /* it is a clone, such as f.cold, of that function */
		HOME_ORPHAN  /* a clone whose function is not in the binary */
	} kind;
	uint64_t entry;
};

/* Set the first members of a zeroed one. */
struct gmon {
	row_id image;
	uint64_t base; /* added to its addresses */
	bool is_64_bit, is_big_endian;
	const struct symtab *symbols; /* of the binary; NULL if it was not found */
	bool keeps_clones;            /* at their own addresses, for gprof -S */
	double threshold; /* functions with a smaller percentage of the samples get none */

	uint32_t rate;                  /* the units of a bin that make one sample */
	VECTOR(struct gmon_home) homes; /* by the graph's function */
	VECTOR(struct gmon_bin) bins;   /* by address */
	VECTOR(struct gmon_arc) arcs;
	uint64_t unnamed;  /* samples that were left out, as their code has no name */
	uint64_t orphaned; /* and those of HOME_ORPHAN */
	row_id orphan;     /* the symbol of one of these */
	bool has_true_counts, has_sample_counts; /* what the arcs' counts are */
};

/* The graph has its arcs, and one column at most. */
struct error *gmon_fill(struct gmon *gmon, const struct call_graph *graph);
void gmon_write(const struct gmon *gmon, FILE *out);
void gmon_deinit(struct gmon *gmon);

#endif
