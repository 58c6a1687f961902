/* Finds the source files that debug data names, and reads them as lines. It prints nothing. */
#ifndef OPLITE_REPORT_SOURCE_TEXT_H
#define OPLITE_REPORT_SOURCE_TEXT_H

#include "report/annotate/source_proof.h"

enum {
	MAX_SOURCE_BYTES = 256 << 20
};

struct source_search {
	struct finder *finder;
	string_list folders;  /* tried first, with the file's path after them */
	string_list prefixes; /* the first that the path starts with is left out for that */
};

/* As --search-dirs and --base-dirs do, these replace what was there. */
struct error *source_search_set_folders(struct source_search *search, struct pool *strings,
					const char *list);
struct error *source_search_set_prefixes(struct source_search *search, struct pool *strings,
					 const char *list);
void source_search_deinit(struct source_search *search);

struct source_text {
	const char *path;            /* where it is or should be; without the finder's root */
	int failure;                 /* why it could not be read, as an errno; else 0 */
	enum source_verdict verdict; /* one that is refused has the failure EPERM */
	struct stat status;
	string_list lines; /* from line 1, without their ends */
	struct pool strings;
};

/* Start from a zeroed one. A file that is missing or refused is no error. */
struct error *source_text_read(const struct source_search *search, const struct source_claim *claim,
			       struct source_text *text);
/*
 * The same, but it gives the file, open at its start, and not its lines. `fd` is -1 on a failure.
 */
struct error *source_text_open(const struct source_search *search, const struct source_claim *claim,
			       struct source_text *text, int *fd);
/* Why it could not be read, in words. */
const char *source_text_problem(const struct source_text *text);
void source_text_deinit(struct source_text *text);

#endif
