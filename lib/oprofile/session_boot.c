#include "lib/oprofile/session_boot.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

enum {
	SLACK_SECONDS = 2
};

static bool is_on_local_disk(const char *folder)
{
	static const unsigned long local[] = {
		EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
		TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, 0x2fc12fc1 /* ZFS */};
	struct statfs status;
	if (statfs(folder, &status))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(local); i++) {
		if ((unsigned long)status.f_type == local[i])
			return true;
	}
	return false;
}

/* 0 unless the line has the form. */
static time_t read_time(const char *line, const char *form)
{
	struct tm local = {.tm_isdst = -1};
	return strptime(line, form, &local) ? mktime(&local) : 0;
}

bool session_is_of_this_boot(const char *folder, time_t oldest, time_t newest)
{
	time_t booted =
		(time_t)((clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME)) / SECOND);
	int fd CLEANUP(close) = is_on_local_disk(folder)
					? open_regular(path_format("%s/../operf.log", folder).text)
					: -1;
	FILE *log CLEANUP(fclose) = fd < 0 ? NULL : fopen(path_of_fd(fd).text, "re");
	time_t started = 0;
	for (char line[256]; log && fgets(line, sizeof(line), log);) {
		time_t stopped = read_time(line, "Profiling stopped at %a %b %d %T %Y");
		if (stopped && started >= booted && oldest >= started &&
		    newest <= stopped + SLACK_SECONDS)
			return true;
		started = read_time(line, "Profiling started at %a %b %d %T %Y");
	}
	return false;
}
