/* Which build ran, for a recording that has no build ids. */
#ifndef OPLITE_SYMBOLS_FIND_GUESS_H
#define OPLITE_SYMBOLS_FIND_GUESS_H

#include "lib/symbols/find/binary.h"

struct guess {
	struct build_id build_id; /* empty if no file will do */
	struct message caveat; /* why there is none, or why it may be wrong; empty if it is sure */
	bool is_worrying;      /* there is a sign of another build, and not just a lack of proof */
};

/*
 * A file that has the recorded time, in seconds, is believed wherever it is. Failing that, one that
 * the user has pointed at is, as copying changes times. `modified` is 0 if it is not known.
 */
struct error *guess_build(struct finder *finder, const struct binary_request *request,
			  uint64_t modified, struct guess *guess);

/*
 * For a recording with mappings: the file under the root, or of that name in the folders, whose
 * segments are exactly those of request->mapping. `path` is empty if no build, or several, fit.
 */
struct error *guess_by_mapping(struct finder *finder, const struct binary_request *request,
			       struct path *path, struct build_id *id);
/* The warning that goes with such a file. */
struct message guess_describe_unverified(const char *path);

#endif
