#include "lib/symbols/find/guess.h"

#include "lib/symbols/find/search.h"

enum evidence {
	NO_FILE,
	IS_UNPROVED, /* it is at the recorded path of this machine, without a recorded time */
	HAS_THE_NAME,
	HAS_THE_PATH,
	HAS_THE_TIME,
	WAS_NAMED_BY_USER,
};

struct candidates {
	struct finder *finder;
	uint64_t modified;
	enum evidence evidence; /* of the best so far */
	struct build_id build_id;
	struct path path;
	bool has_the_time, is_ambiguous;
};

static struct build_id identify(const struct elf_file *file)
{
	return *file->build_id.text ? file->build_id : elf_file_content_hash(file);
}

static void consider(struct candidates *best, const char *path, enum evidence evidence)
{
	struct elf_file *file CLEANUP(elf_file_close) = NULL;
	struct error *refusal CLEANUP(error_free) = finder_open_elf(best->finder, path, &file);
	if (refusal || !file->has_code)
		return;
	bool has_the_time = best->modified && (uint64_t)file->status.st_mtime == best->modified;
	if (has_the_time && evidence < HAS_THE_TIME)
		evidence = HAS_THE_TIME;
	struct build_id id = identify(file);
	if (evidence == best->evidence && evidence == HAS_THE_NAME)
		best->is_ambiguous |= strcmp(id.text, best->build_id.text) != 0;
	if (evidence > best->evidence)
		*best = (struct candidates){best->finder, best->modified,          evidence,
					    id,           path_format("%s", path), has_the_time,
					    false};
}

static struct error *consider_named(struct candidates *best, const char *folder, const char *name)
{
	string_list paths CLEANUP_VECTOR = {0};
	TRY(finder_list_named(best->finder, folder, name, &paths));
	vector_for_each(path, &paths)
		consider(best, *path, HAS_THE_NAME);
	return NULL;
}

static struct error *consider_all(struct candidates *best, const struct binary_request *request,
				  const char *name)
{
	struct finder *finder = best->finder;
	const char *root = or_empty(finder->root);
	if (request->kind == BINARY_KERNEL && finder->vmlinux)
		consider(best, finder->vmlinux, WAS_NAMED_BY_USER);
	if (request->kind != BINARY_MODULE)
		consider(best, path_format("%s%s", root, request->path).text,
			 *root || (finder->root && !best->modified) ? HAS_THE_PATH : IS_UNPROVED);
	if (best->evidence >= HAS_THE_TIME)
		return NULL;
	vector_for_each(folder, &finder->folders)
		TRY(consider_named(best, *folder, name));
	bool searches_archive =
		request->kind == BINARY_MODULE && finder->is_archive && !best->evidence;
	return searches_archive ? consider_named(best, root, name) : NULL;
}

struct error *guess_build(struct finder *finder, const struct binary_request *request,
			  uint64_t modified, struct guess *guess)
{
	struct candidates best = {.finder = finder, .modified = modified};
	struct path name = request->module ? path_format("%s.ko", request->module)
					   : path_format("%s", base_name(request->path));
	TRY(consider_all(&best, request, name.text));
	*guess = (struct guess){.is_worrying = best.evidence && (modified || best.is_ambiguous)};
	if (!best.evidence) {
		if (!request->module)
			guess->caveat = message_format(
				"%s was not found; name its folder with --image-path",
				request->path);
	} else if (best.evidence == IS_UNPROVED && !modified) {
		guess->caveat = message_format(
			"%s is not used, as nothing shows that it is the build that ran; if it is, give --root=/",
			best.path.text);
	} else if (best.evidence == IS_UNPROVED) {
		guess->caveat =
			message_format("%s has been written to since it was recorded, so its names "
				       "are not used; name a folder that has the recorded build "
				       "with --image-path (its own, if it is only a copy)",
				       best.path.text);
	} else if (best.is_ambiguous) {
		guess->caveat =
			message_format("several builds of %s were found, so none is used; give "
				       "--image-path only the folder of the recorded one",
				       name.text);
	} else {
		guess->build_id = best.build_id;
		if (!best.has_the_time)
			guess->caveat = message_format(
				"%s %s, so its names are right only if it is the "
				"build that ran",
				best.path.text,
				modified ? "does not have the recorded time" : "cannot be checked");
	}
	return NULL;
}

struct error *guess_by_mapping(struct finder *finder, const struct binary_request *request,
			       struct path *path, struct build_id *id)
{
	string_list paths CLEANUP_VECTOR = {0};
	struct path rooted = finder_under_root(finder, request->path);
	*path = (struct path){0};
	if (finder->root)
		TRY(vector_push(&paths, rooted.text));
	vector_for_each(folder, &finder->folders)
		TRY(finder_list_named(finder, *folder, base_name(request->path), &paths));
	vector_for_each(candidate, &paths) {
		struct elf_file *file CLEANUP(elf_file_close) = NULL;
		error_free(finder_open_elf(finder, *candidate, &file));
		if (!file || !file->has_code || code_fit(file->fd, request->mapping) != FIT_WHOLE)
			continue;
		if (!*path->text) {
			*path = path_format("%s", *candidate);
			*id = identify(file);
		} else if (strcmp(id->text, identify(file).text) != 0) {
			*path = (struct path){0};
			break;
		}
	}
	return NULL;
}

struct message guess_describe_unverified(const char *path)
{
	return message_format(
		"the names of %.2000s are unverified: the recording has no build id for it, so only its segments were checked",
		path);
}
