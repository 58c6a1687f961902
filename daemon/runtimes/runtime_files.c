#include "daemon/runtimes/runtime_files.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "daemon/runtimes/python_sources.h"
#include "daemon/target/proc.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/symbols/jit/jitdump_format.h"

#define LOG_SUFFIX "-v8.log"

int runtime_file_pid(const char *name)
{
	const char *digits = NULL;
	if (!fnmatch("perf-*.map", name, 0) || !fnmatch("jit-*.dump", name, 0)) {
		digits = strchr(name, '-') + 1;
	} else if (!fnmatch("isolate-*-*" LOG_SUFFIX, name, 0)) {
		digits = name + strlen(name) - strlen(LOG_SUFFIX);
		while (digits[-1] != '-')
			digits--;
	}
	long pid = digits ? strtol(digits, NULL, 10) : 0;
	return pid > 0 && pid <= INT_MAX ? (int)pid : 0;
}

/*
 * An older file of that name is an earlier process's, even if this one has added to it. One of our
 * own user's may be from before the process changed its user.
 */
static bool is_of_writer(int folder, const char *name, struct file_writer writer)
{
	struct statx status = {0};
	if (statx(folder, name, AT_SYMLINK_NOFOLLOW,
		  STATX_TYPE | STATX_UID | STATX_BTIME | STATX_MTIME, &status) ||
	    (status.stx_uid != writer.user && (status.stx_uid != geteuid() || writer.is_contained)))
		return false;
	struct statx_timestamp made =
		status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime;
	return S_ISREG(status.stx_mode) &&
	       (uint64_t)made.tv_sec * SECOND + made.tv_nsec + FILE_TIME_SLACK >= writer.started;
}

/* Which runtime wrote it, by the names that each lists first; 0 for any other. */
static unsigned kind_by_content(int fd)
{
	static const struct {
		const char *text;
		unsigned kind;
	} signs[] = {
		{" py::", PYTHON_MAP},          {"stub<", DOTNET_FILES},
		{"PerfMapData<", DOTNET_FILES}, {"System.Private.CoreLib", DOTNET_FILES},
		{" Builtin:", NODE_MAP},        {" node:", NODE_MAP},
		{" internal/", NODE_MAP},
	};
	char start[1 << 16];
	ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof(start));
	for (size_t i = 0; length > 0 && i < ARRAY_LENGTH(signs); i++) {
		if (memmem(start, (size_t)length, signs[i].text, strlen(signs[i].text)))
			return signs[i].kind;
	}
	return 0;
}

/* For a name that several runtimes use. */
static bool was_caused_by_us(int folder, const char *name, unsigned kinds)
{
	int fd CLEANUP(close) = open_regular_in_root(path_of_fd(folder).text, name);
	unsigned kind = kind_by_content(fd) & kinds;
	return kind == PYTHON_MAP ? !python_sources_ask_for_map(fd) : kind;
}

void remove_from_tmp(struct file_writer writer)
{
	static const struct {
		const char *name;
		unsigned kinds;
		bool is_shared; /* other runtimes use the name too */
	} files[] = {
		{"perf-%d.map", PYTHON_MAP | NODE_MAP | DOTNET_FILES, true},
		{"jit-%d.dump", DOTNET_FILES, true},
		{"perfinfo-%d.map", DOTNET_FILES, false},
		{TEMPORARY_DUMP_NAME, AGENT_DUMP, false},
	};
	int tmp CLEANUP(close) = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	for (size_t i = 0; tmp >= 0 && i < ARRAY_LENGTH(files); i++) {
		char name[64];
		snprintf(name, sizeof(name), files[i].name, writer.pid);
		unsigned kinds = files[i].kinds & writer.files;
		if (kinds && is_of_writer(tmp, name, writer) &&
		    (!files[i].is_shared || was_caused_by_us(tmp, name, kinds)))
			unlinkat(tmp, name, 0);
	}
}

void remove_from_folder(struct file_writer writer, const char *path, bool *is_node, int *dump)
{
	DIR *listing CLEANUP(closedir) =
		writer.files & (NODE_DUMP | NODE_LOG) ? opendir(path) : NULL;
	if (!listing)
		return;
	/* The kernel gave the path, so a symbolic link in it has been put there since. */
	int folder = dirfd(listing);
	struct path opened = {0};
	if (readlink(path_of_fd(folder).text, opened.text, sizeof(opened.text) - 1) < 0 ||
	    strcmp(opened.text, path) != 0)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const char *name = entry->d_name;
		if (!ends_with(name, LOG_SUFFIX) || runtime_file_pid(name) != writer.pid ||
		    !is_of_writer(folder, name, writer))
			continue;
		*is_node = true;
		if (writer.files & NODE_LOG)
			unlinkat(folder, name, 0);
	}
	struct path name = path_format("jit-%d.dump", writer.pid);
	if (!*is_node || !(writer.files & NODE_DUMP) || !is_of_writer(folder, name.text, writer))
		return;
	if (dump && *dump < 0)
		*dump = open_regular_in_root(path_of_fd(folder).text, name.text);
	unlinkat(folder, name.text, 0);
}
