/*
 * report/archive implements oparchive: it copies a profile's binaries, debug files, sources and
 * databases. It writes only under the archive's folder.
 */
#ifndef OPLITE_REPORT_GATHER_H
#define OPLITE_REPORT_GATHER_H

#include "lib/symbols/find/finder.h"
#include "report/archive/archive_folder.h"
#include "report/select/selection.h"

struct gathering {
	struct profile *profile;
	const struct selection *selection;
	struct finder *finder;
	bool with_sources;
	struct archive_folder *archive; /* NULL to list the files on `out` instead */
	FILE *out;
};

/* A file that cannot be found is a warning. The profile's files must not have been released. */
struct error *gather(const struct gathering *gathering);

#endif
