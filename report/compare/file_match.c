#include "report/compare/file_match.h"

#include "report/compare/stable_names.h"

struct file {
	const char *key;
	const char *partner; /* its name on the other side, if that differs */
	bool is_in[SIDES], is_app;
	const char *build_id; /* the first that was seen */
	bool has_other_builds;
	double weight;
};

struct file_function {
	struct file_function_key {
		const char *file, *name;
	} key;
	double weight;
};

struct stem {
	const char *key;
	struct file *files[SIDES];
	size_t count;
};

struct file_match file_match_of(struct pool *strings)
{
	return (struct file_match){strings, TABLE_OF(struct file), TABLE_OF(struct file_function)};
}

void file_match_deinit(struct file_match *match)
{
	table_deinit(&match->files);
	table_deinit(&match->functions);
}

struct error *file_match_add_app(struct file_match *match, enum side side, const char *name)
{
	struct file *file = table_upsert(&match->files, &name, NULL);
	TRY_ALLOC(file);
	file->is_in[side] = file->is_app = true;
	return NULL;
}

struct error *file_match_add_code(struct file_match *match, enum side side, const char *name,
				  const char *build_id, const char *function, double weight)
{
	struct file *file = table_upsert(&match->files, &name, NULL);
	TRY_ALLOC(file);
	file->is_in[side] = true;
	file->weight += weight;
	file->build_id = file->build_id ? file->build_id : build_id;
	file->has_other_builds |= !build_id || !same_text(build_id, file->build_id);
	if (!function)
		return NULL;
	struct file_function *row =
		table_upsert(&match->functions, &(struct file_function_key){name, function}, NULL);
	TRY_ALLOC(row);
	row->weight += weight;
	return NULL;
}

static bool is_single(const struct file *file)
{
	return file->is_in[OLD] != file->is_in[NEW] && !file->partner;
}

static enum side side_of(const struct file *file)
{
	return file->is_in[NEW] ? NEW : OLD;
}

static void join(struct file *const files[SIDES])
{
	struct file *old = files[OLD], *new = files[NEW];
	old->partner = new->key;
	new->partner = old->key;
	old->has_other_builds = new->has_other_builds = old->has_other_builds ||
							new->has_other_builds ||
							!same_text(old->build_id, new->build_id);
}

static struct error *pair_versions(struct file_match *match)
{
	struct table stems DEINIT(table_deinit) = TABLE_OF(struct stem);
	for (size_t i = 0; i < match->files.count; i++) {
		struct file *file = table_at(&match->files, i);
		if (!is_single(file))
			continue;
		struct text text DEINIT(text_deinit) = {0};
		unversioned_name(file->key, &text);
		TRY(text_check(&text));
		const char *name = pool_intern(match->strings, text_string(&text));
		struct stem *stem = name ? table_upsert(&stems, &name, NULL) : NULL;
		TRY_ALLOC(stem);
		stem->files[side_of(file)] = file;
		stem->count++;
	}
	for (size_t i = 0; i < stems.count; i++) {
		const struct stem *stem = table_at(&stems, i);
		if (stem->count == SIDES && stem->files[OLD] && stem->files[NEW])
			join(stem->files);
	}
	return NULL;
}

/* Whether most of a file's weight is in functions that the other has too. */
static bool is_mostly_in(const struct file_match *match, const struct file *file,
			 const struct file *other)
{
	double shared = 0;
	for (size_t i = 0; i < match->functions.count; i++) {
		const struct file_function *row = table_at(&match->functions, i);
		if (row->key.file == file->key && strcmp(row->key.name, "main") != 0 &&
		    table_find(&match->functions,
			       &(struct file_function_key){other->key, row->key.name}))
			shared += row->weight;
	}
	return 2 * shared > file->weight;
}

/* Two builds that are kept side by side often have names such as "before" and "after". */
static void pair_renamed(struct file_match *match, bool apps)
{
	struct file *hottest[SIDES] = {0};
	size_t count = 0;
	for (size_t i = 0; i < match->files.count; i++) {
		struct file *file = table_at(&match->files, i), **best = &hottest[side_of(file)];
		count += file->is_app;
		if (is_single(file) && file->is_app == apps &&
		    (!*best || file->weight > (*best)->weight))
			*best = file;
	}
	if (!hottest[OLD] || !hottest[NEW])
		return;
	bool are_the_only_apps = apps && count == SIDES;
	if (!are_the_only_apps && !(is_mostly_in(match, hottest[OLD], hottest[NEW]) &&
				    is_mostly_in(match, hottest[NEW], hottest[OLD])))
		return;
	cli_say("taking %s as the new %s", hottest[NEW]->key, hottest[OLD]->key);
	join(hottest);
}

struct error *file_match_finish(struct file_match *match)
{
	TRY(pair_versions(match));
	pair_renamed(match, true);
	pair_renamed(match, false);
	return NULL;
}

const char *file_match_name(const struct file_match *match, const char *name)
{
	const struct file *file = table_find(&match->files, &name);
	return file->partner && side_of(file) == OLD ? file->partner : name;
}

bool file_match_has_one_build(const struct file_match *match, const char *name)
{
	return !((const struct file *)table_find(&match->files, &name))->has_other_builds;
}
