#include "report/load/improve.h"

#include "lib/symbolize/profile_names.h"
#include "lib/symbolize/symbol_versions.h"
#include "lib/symbolize/symbolize.h"
#include "lib/symbols/find/guess.h"
#include "report/load/function_key.h"

/*
 * A perf.data may have no build ids. A file that the user gave is then accepted if its segments fit
 * the mapping.
 */
static struct error *adopt_unverified(struct profile *profile, struct image *image,
				      struct finder *finder, struct binary_request *request)
{
	struct path path;
	struct build_id id;
	TRY(guess_by_mapping(finder, request, &path, &id));
	if (!*path.text)
		return NULL;
	TRY_ALLOC(request->build_id = image->build_id = pool_intern(&profile->strings, id.text));
	struct message warning = guess_describe_unverified(image->path);
	struct note note = {image->run, warning.text, true};
	TRY(pool_adopt(&profile->strings, &note.text));
	return vector_push(&profile->notes, note);
}

static struct error *improve_image(struct profile *profile, struct image *image,
				   struct finder *finder, bool needs_lines)
{
	struct binary_request request;
	if (!symbolize_request(image, profile->runs.items[image->run].kernel_release, &request))
		return NULL;
	if (!image->build_id && request.mapping.size)
		TRY(adopt_unverified(profile, image, finder, &request));
	if (!image->build_id)
		return NULL;
	struct binary *binary CLEANUP(binary_close) = NULL;
	TRY(binary_open(finder, &request, -1, &binary));
	if (binary->problem && !same_text(binary->problem, image->problem))
		sink_say(finder->sink, "warning: %s", binary->problem);
	TRY(profile_name_from_binary(profile, image, binary, needs_lines));
	if (needs_lines && symbolize_has_unread_lines(image))
		sink_say(finder->sink, "warning: %s: %s", image->path, image->problem);
	return NULL;
}

static struct error *check_vmlinux(const struct profile *profile, const char *vmlinux)
{
	struct error *refusal = NULL;
	profile_for_each(image, &profile->images) {
		if (image->kind != IMAGE_KERNEL)
			continue;
		error_free(refusal);
		if (!strcmp(image->name, HIDDEN_KERNEL_NAME))
			refusal = error_new("--vmlinux cannot help: %s", or_empty(image->problem));
		else
			refusal = binary_check_vmlinux(
				vmlinux, image->build_id,
				profile->runs.items[image->run].kernel_release);
		if (!refusal)
			break;
	}
	return refusal;
}

static bool was_told_of_files(const struct finder *finder)
{
	return finder->looks_again || finder->root || finder->folders.count;
}

bool may_improve_names(const struct finder *finder)
{
	return was_told_of_files(finder) || finder->vmlinux;
}

static bool could_improve(const struct image *image, const struct finder *finder, bool needs_lines)
{
	bool was_told =
		was_told_of_files(finder) || (finder->vmlinux && image->kind == IMAGE_KERNEL);
	if (needs_lines && image->lines != LINES_STORED)
		return was_told || finder->debuginfod || image->lines == LINES_PENDING;
	/* A kernel's debug file is too large to download for names that kallsyms has given. */
	return image->names != NAMES_SYMBOL_TABLE &&
	       (was_told || (finder->debuginfod && image->names != NAMES_KERNEL));
}

struct function_lines {
	struct function_key key;
	bool has_line;
};

/*
 * After unify_images, a function has two symbols if only some runs stored its lines. Such an
 * image's lines are read again.
 */
static struct error *reopen_mixed_images(struct profile *profile)
{
	struct table functions DEINIT(table_deinit) = TABLE_OF(struct function_lines);
	profile_for_each(symbol, &profile->symbols) {
		struct image *image = &profile->images.items[symbol->image];
		if (image->lines != LINES_STORED)
			continue;
		bool is_new, has_line = symbol->file != 0;
		struct function_key key = {.section = symbol->section,
					   .address = symbol->address,
					   .image_id = symbol->image};
		struct function_lines *function = table_upsert(&functions, &key, &is_new);
		TRY_ALLOC(function);
		if (!is_new && function->has_line != has_line)
			image->lines = LINES_PENDING;
		function->has_line = has_line;
	}
	return NULL;
}

/*
 * A format 1 file may mark an image as having its lines although they could not be read, as from a
 * compressed debug file. Such an image has no line at all.
 */
static struct error *reopen_lineless_images(struct profile *profile)
{
	bool *has_line CLEANUP(free) = calloc(profile->images.count, sizeof(bool));
	TRY_ALLOC(has_line);
	profile_for_each(frame, &profile->frames)
		has_line[frame->image] |= frame->file != 0;
	for (row_id id = 1; id < profile->images.count; id++) {
		if (profile->images.items[id].lines == LINES_STORED && !has_line[id])
			profile->images.items[id].lines = LINES_PENDING;
	}
	bool has_several_runs = profile->runs.count > 2;
	return has_several_runs ? reopen_mixed_images(profile) : NULL;
}

struct known_build {
	struct build_key {
		const char *path, *build_id;
	} key;
	uint64_t code_hash;
};

/* An image with no hash, as in format 1, is taken for the first of its path and id that has one. */
static struct error *share_code_hashes(struct profile *profile)
{
	struct table builds DEINIT(table_deinit) = TABLE_OF(struct known_build);
	for (int pass = 0; pass < 2; pass++) {
		profile_for_each(image, &profile->images) {
			struct known_build *build = table_upsert(
				&builds, &(struct build_key){image->path, image->build_id}, NULL);
			TRY_ALLOC(build);
			build->code_hash = build->code_hash ? build->code_hash : image->code_hash;
			image->code_hash = image->code_hash ? image->code_hash : build->code_hash;
		}
	}
	return NULL;
}

struct image_heat {
	row_id image;
	uint64_t count;
};

struct ranking {
	const struct profile *profile;
	VECTOR(struct image_heat) images;
};

static void ranking_deinit(struct ranking *ranking)
{
	vector_free(&ranking->images);
}

static struct error *add_heat(void *context, const struct sample *sample)
{
	struct ranking *ranking = context;
	const struct profile *profile = ranking->profile;
	row_id image = profile->frames.items[profile->stacks.items[sample->stack].frame].image;
	ranking->images.items[image - 1].count += sample->count;
	return NULL;
}

static int compare_heat(const void *left, const void *right)
{
	const struct image_heat *a = left, *b = right;
	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->image, b->image);
}

struct error *improve_names(struct profile *profile, struct finder *finder, bool needs_lines)
{
	if (finder->vmlinux)
		TRY(check_vmlinux(profile, finder->vmlinux));
	TRY(reopen_lineless_images(profile));
	struct ranking ranking DEINIT(ranking_deinit) = {.profile = profile};
	for (row_id id = 1; id < profile->images.count; id++)
		TRY(vector_push(&ranking.images, (struct image_heat){id, 0}));
	/* debuginfod has a time limit, so the hottest images are fetched first. */
	if (finder->debuginfod)
		TRY(profile_scan(profile, &(struct profile_scan){.on_sample = add_heat,
								 .context = &ranking}));
	vector_sort(&ranking.images, compare_heat);
	vector_for_each(ranked, &ranking.images) {
		struct image *image = &profile->images.items[ranked->image];
		if (could_improve(image, finder, needs_lines))
			TRY(improve_image(profile, image, finder,
					  needs_lines && (image->lines != LINES_STORED ||
							  image->names == NAMES_GO_TABLE)));
	}
	TRY(share_code_hashes(profile));
	return profile_hide_symbol_versions(profile);
}
