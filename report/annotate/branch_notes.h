/* The comments that say how often a branch was taken and mispredicted. */
#ifndef OPLITE_REPORT_ANNOTATE_BRANCH_NOTES_H
#define OPLITE_REPORT_ANNOTATE_BRANCH_NOTES_H

#include "report/aggregate/branch_rows.h"

struct line_note {
	const char *path; /* as the profile interned it */
	int32_t line;
	const char *text;
};

/* A zeroed one has none. */
struct branch_notes {
	branch_sites sites;
	VECTOR(struct line_note) lines; /* by path and line */
	struct pool strings;
};

/* Says what it must leave out. */
struct error *branch_notes_make(const struct selection *selection, struct branch_notes *notes);
void branch_notes_deinit(struct branch_notes *notes);
/* For a line of objdump's, at a frame's address. *note is NULL if there is nothing to say. */
struct error *branch_note_of_instruction(struct branch_notes *notes, row_id symbol,
					 uint64_t address, const char *text, const char **note);

#endif
