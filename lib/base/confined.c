#include "lib/base/confined.h"

#include <fcntl.h>

enum {
	MAX_LINKS = 40 /* as in the kernel */
};

static struct path no_path(int errnum)
{
	errno = errnum;
	return (struct path){0};
}

/*
 * openat2's RESOLVE_IN_ROOT does the same, but needs Linux 5.6, fails with ENOSYS under systemd's
 * RestrictSUIDSGID, and gives no path for SQLite or for a file that is yet to be made.
 */
struct path confined_path(const char *root, const char *path)
{
	struct path done = path_format("%s", root), pending = path_format("/%s", path);
	size_t top = strlen(root);
	int links = 0;
	for (char *rest = pending.text; rest;) {
		if (!*done.text || (rest == pending.text && !*rest))
			return no_path(ENAMETOOLONG);
		const char *name = strsep(&rest, "/");
		if (!*name || !strcmp(name, "."))
			continue;
		if (!strcmp(name, "..")) {
			if (done.text[top])
				*strrchr(done.text, '/') = '\0';
			continue;
		}
		struct path next = path_format("%s/%s", done.text, name), target = {0};
		if (readlink(next.text, target.text, sizeof(target.text) - 1) < 0) {
			done = next;
			continue;
		}
		if (++links > MAX_LINKS)
			return no_path(ELOOP);
		if (*target.text == '/')
			done.text[top] = '\0';
		target = path_format("%s/%s", target.text, or_empty(rest));
		pending = target;
		rest = pending.text;
	}
	return *done.text ? done : no_path(ENAMETOOLONG);
}

int confined_open(const char *root, const char *path)
{
	struct path found = confined_path(root, path);
	return *found.text ? open_regular_in_root(root, found.text + strlen(root)) : -1;
}

int confined_open_folder(const char *root, const char *path)
{
	struct path found = confined_path(root, path);
	int folder = *found.text ? open(root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	for (char *rest = found.text + strlen(root); folder >= 0 && rest;) {
		const char *name = strsep(&rest, "/");
		int inner = openat(folder, *name ? name : ".",
				   O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		close_fd(&folder);
		folder = inner;
	}
	return folder;
}

struct error *confined_make_root(const char *root)
{
	for (size_t end = strspn(root, "/"); root[end]; end += strspn(root + end, "/")) {
		end += strcspn(root + end, "/");
		struct path folder = path_format("%.*s", (int)end, root);
		if (mkdir(folder.text, 0777) && errno != EEXIST)
			return error_os(errno, "cannot make the folder %s", folder.text);
	}
	return strcmp(path_absolute(root).text, "/")
		       ? NULL
		       : error_new(
				 "writing under / would replace this machine's own files; name another folder");
}

struct error *confined_make_parent(const char *root, const char *path, int *parent)
{
	int folder CLEANUP(close) = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return error_os(errno, "cannot open %s", root);
	struct path names = path_format("%s", path);
	char *rest = names.text;
	for (const char *name; name = strsep(&rest, "/"), rest;) {
		if (!*name)
			continue;
		if (mkdirat(folder, name, 0777) && errno != EEXIST)
			return error_os(errno, "cannot make the folder %s", name);
		struct stat status;
		if (!fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISLNK(status.st_mode))
			return error_new(
				"%s is a symbolic link, which could lead out of the output folder; remove it",
				name);
		int inner = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (inner < 0)
			return error_os(errno, "cannot enter %s", name);
		close_fd(&folder);
		folder = inner;
	}
	*parent = take_fd(&folder);
	return NULL;
}

const char *path_below(const char *root, const char *path)
{
	size_t length = strlen(root);
	return starts_with(path, root) && (path[length] == '/' || !path[length]) ? path + length
										 : NULL;
}
