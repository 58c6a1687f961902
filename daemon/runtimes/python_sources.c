#include "daemon/runtimes/python_sources.h"

#include "lib/base/file.h"
#include "lib/base/pool.h"
#include "lib/base/table.h"
#include "lib/symbols/jit/jit_files.h"

enum {
	MAX_FUNCTIONS = 1 << 20,
	MAX_SOURCES = 1 << 15,
	MAX_SOURCE_BYTES = 1 << 28 /* of them all */
};

struct known_source {
	const char *key;
};

/* The standard library never calls it, and is most of what a short process runs. */
static bool is_standard_library(const char *path)
{
	return strstr(path, "/lib/python3.") && !strstr(path, "-packages/");
}

/* The map's owner chose the path, so only what that user could read is read. */
static bool may_mention_it(const char *path, uid_t owner, off_t *budget)
{
	int fd CLEANUP(close) = open_regular(path);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || !status.st_size ||
	    (owner != geteuid() && owner != status.st_uid && !(status.st_mode & S_IROTH)))
		return false;
	*budget -= status.st_size < *budget ? status.st_size : *budget;
	char *source CLEANUP(free) = *budget ? malloc((size_t)status.st_size) : NULL;
	ssize_t length = source ? read(fd, source, (size_t)status.st_size) : -1;
	return length < 0 ||
	       memmem(source, (size_t)length, PYTHON_MAP_FUNCTION, strlen(PYTHON_MAP_FUNCTION));
}

bool python_sources_ask_for_map(int map)
{
	FILE *file CLEANUP(fclose) = fopen(path_of_fd(map).text, "re");
	struct stat status;
	if (!file || fstat(map, &status))
		return true;
	struct pool paths DEINIT(pool_deinit) = {0};
	struct table known DEINIT(table_deinit) = TABLE_OF(struct known_source);
	off_t budget = MAX_SOURCE_BYTES;
	struct jit_code code;
	for (int count = 0; perf_map_next(file, &code); count++) {
		if (count == MAX_FUNCTIONS || known.count == MAX_SOURCES)
			return true;
		const char *path = strstr(code.name, ":/"); /* "py::name:/app/job.py" */
		if (!path || is_standard_library(path))
			continue;
		bool is_new;
		path = pool_intern(&paths, path + 1);
		if (!path || !table_upsert(&known, &path, &is_new) ||
		    (is_new && may_mention_it(path, status.st_uid, &budget)))
			return true;
	}
	return false;
}
