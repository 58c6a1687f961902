#include "daemon/maps/jit_sources.h"

#include <fnmatch.h>

#include "lib/base/file.h"
#include "lib/base/parse.h"

static struct error *add_source(struct jit_sources *sources, const char *path)
{
	int fd CLEANUP(close) = open_regular(path);
	bool is_folder = fd < 0 && errno == EISDIR;
	if (fd < 0 && !is_folder)
		return error_os(errno, "cannot read %s", path);
	if (!is_folder && fnmatch("perf-[0-9]*.map", base_name(path), 0) &&
	    fnmatch("jit-*.dump", base_name(path), 0))
		return error_new(
			"the name of %s does not say whose code it lists; call it perf-PID.map or jit-PID.dump",
			path);
	return vector_push(&sources->all, (struct jit_source){path, is_folder, false});
}

struct error *jit_sources_add(struct jit_sources *sources, const char *list)
{
	string_list paths CLEANUP_VECTOR = {0};
	TRY(parse_list(&sources->strings, list, &paths));
	if (!paths.count)
		return error_new("name a perf map, a jitdump or their folder, such as /tmp");
	vector_for_each(path, &paths)
		TRY(add_source(sources, *path));
	return NULL;
}

void jit_sources_deinit(struct jit_sources *sources)
{
	vector_free(&sources->all);
	pool_deinit(&sources->strings);
}

FILE *jit_sources_open(struct jit_sources *sources, const char *name)
{
	vector_for_each(source, &sources->all) {
		int fd CLEANUP(close) = -1;
		if (source->is_folder)
			fd = open_regular(path_format("%s/%s", source->path, name).text);
		else if (!strcmp(base_name(source->path), name))
			fd = open_regular(source->path);
		FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
		if (file) {
			take_fd(&fd);
			source->was_used = true;
			return file;
		}
	}
	return NULL;
}
