#include "daemon/import/merge_import.h"

#include "lib/cli/cli.h"
#include "lib/store/combine/additions.h"
#include "lib/store/combine/combine.h"
#include "lib/store/combine/merge.h"
#include "lib/store/dbfile.h"

bool is_mergeable(const char *path)
{
	int fd CLEANUP(close) = open_regular(path);
	return fd >= 0 ? dbfile_read_header(fd).kind == DBFILE_PROFILE : has_databases(path);
}

/* A rotation may have renamed current.db between listing the folder and opening the file. */
static struct error *add_newly_rotated(struct combination *combination, const char *folder,
				       const string_list *known)
{
	string_list paths CLEANUP_VECTOR = {0};
	TRY(list_databases(folder, &combination->strings, &paths));
	size_t next = 0;
	vector_for_each(path, &paths) {
		while (next + 1 < known->count && strcmp(known->items[next], *path) < 0)
			next++;
		if (dbfile_is_rotated_name(base_name(*path)) &&
		    !same_text(known->items[next], *path))
			TRY(combination_add_file(combination, *path, 0));
	}
	return NULL;
}

static struct error *add_path(struct combination *combination, const char *path)
{
	struct stat status;
	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		return combination_add_file(combination, path, 0);
	string_list paths CLEANUP_VECTOR = {0};
	TRY(list_databases(path, &combination->strings, &paths));
	if (!paths.count)
		return error_new("%s is a folder with no databases (*" DBFILE_SUFFIX ") to merge",
				 path);
	vector_for_each(inner, &paths)
		TRY(combination_add_file(combination, *inner, 0));
	return add_newly_rotated(combination, path, &paths);
}

static struct error *add_paths(struct combination *combination, char *const *paths)
{
	for (; *paths; paths++)
		TRY(add_path(combination, *paths));
	return NULL;
}

struct overlap {
	size_t skipped; /* runs that the target has already */
	bool has_grown; /* it has only the start of one, which was still being recorded */
};

static struct error *skip_present(struct combination *combination, const char *path,
				  struct overlap *overlap)
{
	struct profile present DEINIT(profile_deinit) = {0};
	TRY(profile_peek_at_file(&present, path, false));
	TRY(combination_skip_present(combination, &present, &overlap->has_grown));
	vector_for_each(found, &combination->runs)
		overlap->skipped += found->is_unwanted;
	return NULL;
}

/* `output` is claimed here, unless it has been. */
static struct error *write_merged(struct combination *combination, struct output *output,
				  const struct output_options *where, size_t skipped, bool quiet)
{
	struct profile profile DEINIT(profile_deinit) = {0};
	TRY(combination_load(combination, &profile));
	uint64_t samples;
	if (output->fd < 0)
		TRY(output_claim(output, where));
	TRY(output_open_draft(output));
	TRY(store_merge(output->store, &profile, where->rewrites ? output->shown.text : NULL,
			&samples));
	profile_release_files(&profile);
	if (where->rewrites) {
		store_close(TAKE(output->store));
		TRY(store_copy_additions(output_path_of(output, output->name).text,
					 output_path_of(output, output->temporary).text,
					 output->shown.text));
	}
	TRY(output_publish_draft(output));
	if (quiet)
		return NULL;
	skipped += combination->repeats;
	if (skipped)
		cli_say("left out %zu repeat%s of a run%s", skipped, plural(skipped),
			where->rewrites ? ", and kept the longest copy" : "");
	size_t runs = profile.runs.count - 1;
	cli_say("%s run%s, %s sample%s, %s in %s", group_digits(runs).text, plural(runs),
		group_digits(samples).text, plural(samples), format_size(output_size(output)).text,
		output->shown.text);
	return NULL;
}

/* Runs share rows, so none can be cut out of a file. The file is merged into a new one instead. */
static struct error *rewrite(struct output_options where, char *const *paths, bool quiet)
{
	where.append = false;
	where.rewrites = true;
	struct output output DEINIT(output_close) = OUTPUT_NONE;
	TRY(output_claim(&output, &where));
	struct combination combination DEINIT(combination_deinit) = {.sink = &cli_sink};
	TRY(combination_add_file(&combination, output.shown.text, 0));
	TRY(add_paths(&combination, paths));
	return write_merged(&combination, &output, &where, 0, quiet);
}

struct error *merge_import(const struct output_options *where, char *const *paths, bool quiet)
{
	struct combination combination DEINIT(combination_deinit) = {.sink = &cli_sink};
	TRY(add_paths(&combination, paths));
	struct path target = output_path(where);
	struct overlap overlap = {0};
	if (where->append && is_mergeable(target.text))
		TRY(skip_present(&combination, target.text, &overlap));
	if (overlap.has_grown) {
		combination_deinit(&combination);
		combination = (struct combination){0};
		return rewrite(*where, paths, quiet);
	}
	if (overlap.skipped == combination.runs.count) {
		if (!quiet)
			cli_say("%s has %s already", target.text,
				overlap.skipped == 1 ? "this run" : "all of these runs");
		return NULL;
	}
	struct output output DEINIT(output_close) = OUTPUT_NONE;
	return write_merged(&combination, &output, where, overlap.skipped, quiet);
}
