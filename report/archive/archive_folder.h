/* Writes files into an archive. No path and no link that is there already leads out of it. */
#ifndef OPLITE_REPORT_ARCHIVE_FOLDER_H
#define OPLITE_REPORT_ARCHIVE_FOLDER_H

#include <signal.h>

#include "lib/base/file.h"
#include "lib/cli/status_line.h"

struct archive_folder {
	struct path path; /* the real one */
	struct status_line status;
	uint64_t files, bytes;
};

/* Creates the folder, and those above it, if they are missing. */
struct error *archive_folder_open(struct archive_folder *archive, const char *path);
void archive_folder_close(struct archive_folder *archive);

/* A file that takes its place only once it is whole. */
struct archive_draft {
	int folder, fd;
	struct path path, temporary; /* real paths */
	bool holds_signals;
	sigset_t old_mask;
};
#define ARCHIVE_DRAFT_NONE ((struct archive_draft){.folder = -1, .fd = -1})

struct error *archive_draft_begin(const struct archive_folder *archive, const char *path,
				  struct archive_draft *draft);
/* Gives it the original's permissions and time. If `keeps_old`, what had its name is renamed. */
struct error *archive_draft_publish(struct archive_folder *archive, struct archive_draft *draft,
				    const struct stat *original, bool keeps_old);
void archive_draft_deinit(struct archive_draft *draft);

/* Whether the path is taken by a file with another content. */
bool archive_has_other(const struct archive_folder *archive, const char *path, int fd);
/* Another file that had the path is kept under a new name. */
struct error *archive_copy(struct archive_folder *archive, const char *path, int fd,
			   const struct stat *original);

#endif
