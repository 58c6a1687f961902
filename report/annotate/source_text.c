#include "report/annotate/source_text.h"

#include "lib/base/confined.h"
#include "lib/base/parse.h"

struct error *source_search_set_folders(struct source_search *search, struct pool *strings,
					const char *list)
{
	search->folders.count = 0;
	TRY(parse_list(strings, list, &search->folders));
	vector_for_each(folder, &search->folders) {
		if (access(*folder, X_OK))
			return error_os(errno, "cannot search %s", *folder);
	}
	return NULL;
}

struct error *source_search_set_prefixes(struct source_search *search, struct pool *strings,
					 const char *list)
{
	search->prefixes.count = 0;
	return parse_list(strings, list, &search->prefixes);
}

void source_search_deinit(struct source_search *search)
{
	vector_free(&search->folders);
	vector_free(&search->prefixes);
}

void source_text_deinit(struct source_text *text)
{
	vector_free(&text->lines);
	pool_deinit(&text->strings);
}

static const char *without_prefix(const struct source_search *search, const char *path)
{
	vector_for_each(prefix, &search->prefixes) {
		struct path given = path_format("%s", *prefix);
		for (size_t end = strlen(given.text); end && given.text[end - 1] == '/';)
			given.text[--end] = '\0';
		/* Debug data has no "./", and may have the real path of what was typed. */
		const char *rest =
			path_below(given.text + (starts_with(given.text, "./") ? 2 : 0), path);
		rest = rest ? rest : path_below(path_absolute(*prefix).text, path);
		if (rest)
			return rest;
	}
	return path;
}

/* By real paths, because a link or a ".." in the folder can lead out of it. */
static bool lies_under(const char *folder, int fd)
{
	struct path root = path_absolute(folder), real = path_absolute(path_of_fd(fd).text);
	return !strcmp(root.text, "/") || path_below(root.text, real.text);
}

static bool lies_in_given_folder(const struct source_search *search, int fd)
{
	vector_for_each(folder, &search->folders) {
		if (lies_under(*folder, fd))
			return true;
	}
	return *or_empty(search->finder->root) && lies_under(search->finder->root, fd);
}

/* Sets where the file was found. */
static int open_source(const struct source_search *search, const char *path, struct path *found,
		       struct source_candidate *file)
{
	const char *rest = without_prefix(search, path);
	vector_for_each(folder, &search->folders) {
		struct path root = path_absolute(*folder);
		*found = path_absolute(path_format("%s/%s", root.text, rest).text);
		int fd = search->finder->is_archive ? confined_open(root.text, rest)
						    : open_regular(found->text);
		if (fd >= 0)
			return fd;
	}
	file->is_in_archive = search->finder->is_archive;
	int fd = finder_open_source(search->finder, path);
	bool is_in_this_folder = fd >= 0 && *path != '/' && !search->finder->is_archive;
	int cause = errno;
	*found = is_in_this_folder ? path_absolute(path) : path_format("%s", path);
	errno = cause;
	return fd;
}

/* A line ends at LF, CR LF or a lone CR, as for the compiler that numbered it. */
static struct error *split_lines(struct source_text *text, char *content, size_t size)
{
	for (size_t start = 0, at = 0; start < size; at++) {
		if (at < size && content[at] != '\n' && content[at] != '\r') {
			if (!content[at])
				content[at] = '?';
			continue;
		}
		const char *line = pool_copy(&text->strings, content + start, at - start);
		TRY_ALLOC(line);
		TRY(vector_push(&text->lines, line));
		at += at + 1 < size && content[at] == '\r' && content[at + 1] == '\n';
		start = at + 1;
	}
	return NULL;
}

static struct error *load(const struct source_search *search, const struct source_claim *claim,
			  struct source_text *text, int *fd, char **content, size_t *size)
{
	struct path found;
	struct source_candidate file = {0};
	*fd = file.fd = open_source(search, claim->path, &found, &file);
	if (*fd < 0 || fstat(*fd, &text->status))
		text->failure = errno;
	else if (text->status.st_size > MAX_SOURCE_BYTES)
		text->failure = EFBIG;
	TRY_ALLOC(text->path = pool_intern(&text->strings, found.text));
	if (text->failure)
		return NULL;
	TRY_ALLOC(file.text = *content = malloc((size_t)text->status.st_size + 1));
	ssize_t length;
	while ((length = pread(*fd, *content + file.size, (size_t)text->status.st_size - file.size,
			       (off_t)file.size)) > 0)
		file.size += (size_t)length;
	text->failure = length < 0 ? errno : 0;
	*size = file.size;
	file.is_in_given_folder = lies_in_given_folder(search, *fd);
	if (!text->failure)
		TRY(source_judge(claim, search->finder, &file, &text->verdict));
	if (text->verdict == SOURCE_REFUSED)
		text->failure = EPERM;
	return NULL;
}

struct error *source_text_read(const struct source_search *search, const struct source_claim *claim,
			       struct source_text *text)
{
	int fd CLEANUP(close) = -1;
	char *content CLEANUP(free) = NULL;
	size_t size = 0;
	TRY(load(search, claim, text, &fd, &content, &size));
	return text->failure ? NULL : split_lines(text, content, size);
}

struct error *source_text_open(const struct source_search *search, const struct source_claim *claim,
			       struct source_text *text, int *result)
{
	int fd CLEANUP(close) = -1;
	char *content CLEANUP(free) = NULL;
	TRY(load(search, claim, text, &fd, &content, &(size_t){0}));
	*result = text->failure ? -1 : take_fd(&fd);
	return NULL;
}

const char *source_text_problem(const struct source_text *text)
{
	return text->verdict == SOURCE_REFUSED ? "nothing shows that it is this code's source"
	       : text->failure == EINVAL       ? "it is not a regular file"
					       : strerror(text->failure);
}
