/* Turns the file that was being written into a finished one with a name of its own. */
#ifndef OPLITE_DAEMON_FILES_FINALIZE_H
#define OPLITE_DAEMON_FILES_FINALIZE_H

#include "daemon/files/output.h"

struct finalization {
	uint64_t started;
	const char *saved_as; /* may be empty */
	bool is_period;       /* it gets a rotated name even if it is saved under another */
	bool is_to_be_shipped;

	bool is_copied; /* by output_seal */
	struct short_text rotated_name;
	char name[NAME_MAX + 1]; /* the one that it got */
};

/* Never replaces a file. If the WAL could not be checkpointed, it is renamed with the file. */
struct error *finalize_file(const struct output *output, struct finalization *finalization);

#endif
