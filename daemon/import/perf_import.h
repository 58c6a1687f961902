/*
 * daemon/import/ is opimport: it makes a profile from a perf.data, an OProfile session or other
 * oplite databases. A perf.data goes through the same pipeline as a live recording. It opens no
 * perf events, and writes its output through daemon/files/ and lib/store/.
 */
#ifndef OPLITE_DAEMON_IMPORT_PERF_IMPORT_H
#define OPLITE_DAEMON_IMPORT_PERF_IMPORT_H

#include "daemon/files/output.h"
#include "daemon/maps/jit_sources.h"
#include "lib/symbols/find/finder.h"

struct import_options {
	const char *name;          /* of the input, for messages */
	const char *cache;         /* perf's build-id cache; may be NULL */
	const char *keys, *weight; /* fields of tracepoints, as typed; may be NULL */
	struct output_options output;
	struct finder finder;
	struct jit_sources jit;
	uint64_t resolution; /* as in struct run, if has_resolution */
	bool has_resolution, skip_lines, quiet;
};

struct error *perf_import(struct import_options *options, FILE *input);

#endif
