/* Turns sample files into a profile's rows. Private to lib/oprofile. */
#ifndef OPLITE_OPROFILE_SESSION_ROWS_H
#define OPLITE_OPROFILE_SESSION_ROWS_H

#include "lib/oprofile/sample_file.h"
#include "lib/oprofile/session.h"

struct session_image {
	struct session_image_key {
		const char *identity;
		uint64_t kind;
	} key;
	row_id id;
	uint64_t modified; /* as in struct sample_file */
};

struct session_rows {
	struct profile *profile;
	row_id run;
	bool is_of_this_boot;
	struct table images; /* of struct session_image */
	struct table events, apps, tasks, frames, pairs;
};

/* Adds the run, in a part of the profile that is held in memory. */
struct error *session_rows_begin(struct session_rows *rows, struct profile *profile,
				 const char *folder);
void session_rows_deinit(struct session_rows *rows);
/* Files of pairs must come last, as they tell less about an image. */
struct error *session_rows_add(struct session_rows *rows, const struct sample_path *path,
			       struct sample_file *file);
struct error *session_rows_note(struct session_rows *rows, bool is_warning, const char *text);
/* From session_names.c: finds each image's file, and names its frames. */
struct error *session_rows_name(struct session_rows *rows, struct finder *finder, bool with_lines);

#endif
