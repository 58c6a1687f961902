/* Runs the command of --on-rotate for each finished file, one at a time, until it succeeds. */
#ifndef OPLITE_DAEMON_FILES_SHIPPER_H
#define OPLITE_DAEMON_FILES_SHIPPER_H

#include "daemon/files/rotated.h"
#include "lib/base/subprocess.h"

/* Set the first two members of a zeroed one. */
struct shipper {
	const char *command, *folder_path;

	struct subprocess child; /* its pid is 0 unless the command is running */
	struct short_text file;  /* the last that was tried */
	uint64_t deadline, next_try, retry_delay;
	bool is_idle; /* nothing was left when it last looked */
};

struct error *shipper_check_command(const char *command);
/* Root runs nothing on files that others could have put there. */
struct error *shipper_check_folder(int folder, const char *path);

/* Ships until that time, until nothing is left, or until a failure starts a backoff. */
void shipper_work(struct shipper *shipper, int folder, uint64_t until);
/* Tries each unshipped file once, with no backoff, and stops at that time. */
void shipper_finish(struct shipper *shipper, int folder, uint64_t until);
/* Kills a command that still runs. Its file stays unshipped. */
void shipper_stop(struct shipper *shipper);

#endif
