#include "report/annotate/output_tree.h"

#include <fcntl.h>

#include "lib/base/confined.h"

/* Makes the path absolute and resolves "." and ".." lexically; ".." at the root stays there. */
static struct path normalise(const char *path)
{
	struct path parts = path_format("%s", path), result = {0};
	for (char *rest = parts.text; rest;) {
		const char *name = strsep(&rest, "/");
		if (!strcmp(name, "..") && *result.text)
			*strrchr(result.text, '/') = '\0';
		else if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			result = path_format("%s/%s", result.text, name);
	}
	return result;
}

static bool is_replaceable(int folder, const char *name, const char *mark)
{
	struct stat status;
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW))
		return true;
	if (!S_ISREG(status.st_mode))
		return false;
	char tail[1 << 16];
	off_t start =
		status.st_size > (off_t)sizeof(tail) ? status.st_size - (off_t)sizeof(tail) : 0;
	int fd CLEANUP(close) =
		openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	ssize_t length = pread(fd, tail, sizeof(tail), start);
	return !status.st_size || (length > 0 && memmem(tail, (size_t)length, mark, strlen(mark)));
}

struct error *output_tree_create(const char *top, const char *path, const char *mark,
				 struct path *shown, FILE **out)
{
	struct path inner = normalise(path);
	*shown = path_format("%.*s%s", (int)(strlen(top) - ends_with(top, "/")), top, inner.text);
	if (!*inner.text)
		return error_new("the profile names a source file \"%s\", which cannot be one",
				 path);
	int folder CLEANUP(close) = -1;
	struct error *error = confined_make_parent(top, inner.text, &folder);
	if (error)
		return error_wrap(error, "cannot write to %s", shown->text);
	const char *name = base_name(inner.text);
	if (!is_replaceable(folder, name, mark))
		return error_new(
			"%s is in the way, and is not an earlier output; remove it, or name another folder",
			shown->text);
	/* Unlinked first, because writing into the old file would also change its hard links. */
	if (unlinkat(folder, name, 0) && errno != ENOENT)
		return error_os(errno, "cannot replace %s", shown->text);
	int fd CLEANUP(close) = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!file)
		return error_os(errno, "cannot write to %s", shown->text);
	take_fd(&fd);
	*out = file;
	return NULL;
}
