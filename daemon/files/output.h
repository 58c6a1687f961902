/*
 * The database file on disk. It is claimed before the recording starts and published once that has
 * worked, so that a failed start leaves the earlier profiles as they were.
 */
#ifndef OPLITE_DAEMON_FILES_OUTPUT_H
#define OPLITE_DAEMON_FILES_OUTPUT_H

#include "daemon/files/history.h"
#include "lib/store/write/writer.h"

struct output_options {
	const char *session_dir, *database; /* either or both may be NULL */
	bool append, quiet;
	bool rewrites; /* the new file has all of the old one's runs, so that one is not kept */
	bool keep_root_owned; /* a folder that we create is not given to sudo's caller */
};

struct output {
	struct path shown; /* as the user would write it */
	struct path folder_path;
	char name[NAME_MAX + 1], temporary[NAME_MAX + 1];
	struct history history;
	bool keeps_old;
	bool is_provisional; /* a new file is published, but closing would restore the old one */
	size_t made_folders; /* how many trailing folders of its path we created */
	struct message appended_to; /* describes the old contents; empty once reported */
	int folder, fd, old_fd;
	struct store *store;
};

#define OUTPUT_NONE ((struct output){.folder = -1, .fd = -1, .old_fd = -1})

struct error *output_claim(struct output *output, const struct output_options *options);
/* Rotates the old profile away, unless appending, and opens `store`. */
struct error *output_publish(struct output *output);
/* Call it once the store has a run. It makes the publication final, and prunes old profiles. */
void output_confirm(struct output *output);
/* After store_leave_log. If a reader kept the file in WAL mode, a complete copy replaces it. */
void output_finish(struct output *output);
/* Checkpoints the WAL into the closed file, or if a reader prevents that, into output_copy_name. */
struct error *output_seal(const struct output *output, bool *is_copied);
struct path output_copy_name(const struct output *output);
/* Like output_publish, for work that may fail late: leaves the old profile for now. */
struct error *output_open_draft(struct output *output);
/* Closes the finished store, and only then rotates. */
struct error *output_publish_draft(struct output *output);
/* Creates the next file of a rotation, to be published once the current one has been renamed. */
struct error *output_prepare_next(struct output *output, const struct output_options *options);
struct error *output_publish_next(struct output *output, const struct output_options *options);
/* Fails if the file has been deleted, say by a command that cleans its folder. */
struct error *output_check_still_there(const struct output *output);
/* Whether the published file lives on, but no longer at its path. */
bool output_was_moved(const struct output *output);
uint64_t output_size(const struct output *output);
/* Of another file in its folder. */
struct path output_path_of(const struct output *output, const char *name);
/* Deletes the published file, once its store is closed. */
void output_remove(const struct output *output);
void output_close(struct output *output);

/* Creates what is missing. Root follows no symbolic link that another user may have made. */
struct error *output_open_folder(const char *path, bool keep_root_owned, int *folder);
/* Whether the path leads to another file than the descriptor's, or to none. */
bool output_path_has_left(const char *path, int fd);
/* Under sudo, what we create is the caller's. The descriptor may be of O_PATH. */
struct error *output_give_to_user(int fd, const char *shown);
/* Creates a private file, replacing whatever had the name. */
struct error *output_create_file(int folder, const char *name, int flags, int *fd);
/* Where the options put the profile. */
struct path output_path(const struct output_options *options);

#endif
