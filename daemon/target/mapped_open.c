#include "daemon/target/mapped_open.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "daemon/target/proc.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/symbols/elf/foreign.h"
#include "lib/symbols/find/binary.h"

enum {
	MAX_VDSO_SIZE = 1 << 16
};

enum route {
	THROUGH_ITS_ROOT,
	THROUGH_MAP_FILES,
	THROUGH_EXE,
	THROUGH_OUR_ROOT,
	ROUTES
};

static int open_by(enum route route, const struct record *record, const char *path)
{
	const struct mapped_file *map = record->map;
	switch (route) {
	case THROUGH_ITS_ROOT:
		return open_regular_in_root(path_format("/proc/%d/root", record->tid).text, path);
	case THROUGH_MAP_FILES:
		return open_regular(path_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						record->tid, map->start, map->start + map->size)
					    .text);
	case THROUGH_EXE:
		return open_regular(path_format("/proc/%d/exe", record->tid).text);
	default:
		return open_regular_in_root("/", path);
	}
}

static bool is_by_name(enum route route)
{
	return route == THROUGH_ITS_ROOT || route == THROUGH_OUR_ROOT;
}

static bool is_own_process(const struct record *record)
{
	struct proc_identity identity;
	return proc_read_identity(record->pid, record->tid, &identity) &&
	       !user_is_foreign(identity.user);
}

/* A time that is yet to come was written before the clock was set back. */
static bool is_since(struct timespec time, uint64_t since)
{
	return timespec_nanoseconds(time) > since &&
	       timespec_nanoseconds(time) <= clock_read(CLOCK_REALTIME);
}

/*
 * With no build id the match is heuristic. The inode is strong evidence, but overlayfs reports
 * another to stat, and a file can be rewritten in place.
 */
static bool is_the_mapped_file(struct opened_file *file, enum route route,
			       const struct record *record, const char *path)
{
	const struct mapped_file *map = record->map;
	/* Anyone can forge a build id, and with a mount put a file that they cannot read at a path.
	 */
	if (is_by_name(route) && file->status.st_ino != map->inode &&
	    !(file->status.st_mode & S_IROTH) && !geteuid() && !is_own_process(record))
		return false;
	uint64_t mapped = monotonic_to_wall(record->time);
	bool touched = !map->from_scan && is_since(file->status.st_ctim, mapped);
	file->is_late = touched;
	if (*map->build_id.text)
		return !strcmp(map->build_id.text, file->build_id.text) &&
		       (!touched || code_fit(file->fd, mapping_of(map)));
	/* cp -p restores the old mtime, but ETXTBSY stops it while the process lives. */
	if (file->status.st_ino == map->inode)
		return !touched ||
		       (route != THROUGH_OUR_ROOT && !is_since(file->status.st_mtim, mapped));
	bool deleted = strcmp(path, record->text) != 0;
	return route == THROUGH_ITS_ROOT && !deleted && !touched;
}

struct opened_file open_mapped_file(const struct record *record, const char *path)
{
	const char *problem = "it was gone before it could be opened";
	for (enum route route = 0; route < ROUTES; route++) {
		struct opened_file file = {.fd = open_by(route, record, path)};
		if (file.fd < 0) {
			if (errno == EACCES && route == THROUGH_OUR_ROOT)
				problem = "the recording user could not read it";
			else if (errno == EMFILE || errno == ENFILE)
				problem = "the recorder had run out of file descriptors";
			continue;
		}
		if (file_has_vast_holes(file.fd)) {
			close(file.fd);
			problem = "it is a sparse file with vast holes";
			break;
		}
		file.build_id = binary_read_build_id(file.fd);
		if (!fstat(file.fd, &file.status) && is_the_mapped_file(&file, route, record, path))
			return file;
		close(file.fd);
		if (is_by_name(route))
			problem = "another file had its path by the time it could be opened";
	}
	return (struct opened_file){
		.fd = -1, .problem = problem, .build_id = record->map->build_id};
}

bool mapped_file_is_unchanged(const struct record *record, const char *path,
			      const struct stat *status)
{
	struct stat now;
	if (stat(path_format("/proc/%d/root%s", record->tid, path).text, &now) && stat(path, &now))
		return false;
	return now.st_ino == status->st_ino &&
	       timespec_nanoseconds(now.st_ctim) == timespec_nanoseconds(status->st_ctim) &&
	       file_stamps_match(file_stamp(&now), file_stamp(status));
}

bool mapped_file_snapshot(int *fd, const struct stat *status)
{
	/* A snapshot is owned by us, so it would bypass the checks on another user's file. */
	if (user_is_foreign(status->st_uid))
		return false;
	int copy CLEANUP(close) = memfd_create("snapshot", MFD_CLOEXEC);
	if (copy < 0 ||
	    sendfile(copy, *fd, &(off_t){0}, (size_t)status->st_size) != status->st_size ||
	    file_has_changed(*fd, file_stamp(status)) ||
	    futimens(copy, (struct timespec[]){status->st_atim, status->st_mtim}))
		return false;
	close(*fd);
	*fd = take_fd(&copy);
	return true;
}

static int copy_vdso(const char *process, uint64_t address, uint64_t size)
{
	unsigned char image[MAX_VDSO_SIZE];
	int memory CLEANUP(close) =
		open(path_format("/proc/%s/mem", process).text, O_RDONLY | O_CLOEXEC);
	ssize_t length =
		pread(memory, image, size < sizeof(image) ? size : sizeof(image), (off_t)address);
	int fd CLEANUP(close) = length > 0 ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	return fd >= 0 && write(fd, image, (size_t)length) == length ? take_fd(&fd) : -1;
}

int open_own_vdso(uint64_t size)
{
	return copy_vdso("self", getauxval(AT_SYSINFO_EHDR), size);
}

struct opened_file open_mapped_vdso(const struct record *record)
{
	struct opened_file file = {.fd = -1,
				   .problem = "its process ended before it could be copied"};
	const struct mapped_file *map = record->map;
	/* All processes of our word size have the same vDSO, and our own cannot go away. */
	bool is_like_ours = (map->start > UINT32_MAX) == (sizeof(void *) == 8);
	int fd CLEANUP(close) = is_like_ours ? open_own_vdso(map->size) : -1;
	if (fd < 0)
		fd = copy_vdso(path_format("%d", record->tid).text, map->start, map->size);
	if (fd < 0)
		return file;
	file.build_id = binary_read_build_id(fd);
	if (*file.build_id.text)
		file.fd = take_fd(&fd);
	return file;
}
