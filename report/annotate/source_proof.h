/*
 * Whether a file is the source that a profile says it is. A profile can name any path, so a file is
 * shown or copied only on evidence that does not come from the profile's word alone.
 */
#ifndef OPLITE_REPORT_SOURCE_PROOF_H
#define OPLITE_REPORT_SOURCE_PROOF_H

#include "lib/store/read/profile.h"
#include "lib/symbols/dwarf/lines.h"

/* Remembers which files each binary's debug data names. Start from a zeroed one. */
struct source_proofs {
	struct pool strings;
	struct table named;
};

struct source_claim {
	const struct profile *profile;
	row_id image;
	const char *path;
	const struct line_lookup *lookup; /* that gave the path, if the profile did not */
	struct source_proofs *proofs;
};

struct source_candidate {
	int fd;
	const char *text;
	size_t size;
	bool is_in_archive;
	bool is_in_given_folder; /* --search-dirs or --root */
};

enum source_verdict {
	SOURCE_UNCHECKED, /* it may be shown, but no checksum is known */
	SOURCE_SAME,
	SOURCE_DIFFERS,
	SOURCE_REFUSED,
};

struct error *source_judge(const struct source_claim *claim, struct finder *finder,
			   const struct source_candidate *file, enum source_verdict *verdict);
void source_proofs_deinit(struct source_proofs *proofs);

#endif
