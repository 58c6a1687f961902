#include "report/archive/gather.h"

#include "lib/base/confined.h"
#include "lib/base/escape.h"
#include "lib/cli/cli.h"
#include "lib/oprofile/session.h"
#include "lib/store/dbfile.h"
#include "lib/store/write/writer.h"
#include "lib/symbolize/profile_names.h"
#include "lib/symbolize/symbolize.h"
#include "lib/symbols/elf/decompress.h"
#include "lib/symbols/find/binary_files.h"
#include "report/annotate/source_text.h"

struct gatherer {
	const struct gathering *job;
	bool *wanted_images;
	struct table seen; /* interned paths of the originals */
	const char *first_missing_source;
	size_t missing_sources;
	struct source_proofs proofs;
};

static void gatherer_deinit(struct gatherer *work)
{
	free(work->wanted_images);
	table_deinit(&work->seen);
	source_proofs_deinit(&work->proofs);
}

/* With no specification, those that only called or were only timed are wanted too. */
static struct error *choose_images(struct gatherer *work)
{
	const struct profile *profile = work->job->profile;
	const struct selection *selection = work->job->selection;
	TRY_ALLOC(work->wanted_images = calloc(profile->images.count, sizeof(bool)));
	selection_for_each(group, selection)
		work->wanted_images[group_frame(profile, group)->image] = true;
	if (selection->options->own_code_only || selection->options->spec->filters.count)
		return NULL;
	profile_for_each(frame, &profile->frames)
		work->wanted_images[frame->image] = true;
	return NULL;
}

static struct error *note_path(struct gatherer *work, const char *path, bool *is_new)
{
	TRY(pool_adopt(&work->job->profile->strings, &path));
	TRY_ALLOC(table_upsert(&work->seen, &path, is_new));
	return NULL;
}

static struct error *list_path(const struct gatherer *work, const char *path)
{
	put_visible(work->job->out, path);
	fputc('\n', work->job->out);
	return NULL;
}

/*
 * A binary is archived under its recorded path, wherever it was found. A compressed file is stored
 * decompressed.
 */
static struct path destination_of(const struct gatherer *work, const struct image *image,
				  const struct binary_file *file)
{
	if (file->has_code && image->kind == IMAGE_FILE && *image->path == '/')
		return path_format("%s", image->path);
	const char *inner = path_below(or_empty(work->job->finder->root), file->path);
	const char *path = inner ? inner : file->path;
	return path_format("%.*s", (int)length_without_compression(path), path);
}

static struct error *add_binary_file(struct gatherer *work, const struct image *image,
				     const struct binary_file *file)
{
	struct archive_folder *archive = work->job->archive;
	bool is_new;
	TRY(note_path(work, file->path, &is_new));
	if (!is_new || !archive)
		return is_new ? list_path(work, file->path) : NULL;
	struct path destination = destination_of(work, image, file);
	/* Two builds may have had one path. A report finds either by its name and id. */
	if (archive_has_other(archive, destination.text, file->fd))
		destination = path_format(
			"%s/.build-%s/%s", path_parent(destination.text).text,
			image->build_id + (build_id_is_hash(image->build_id) ? strlen("hash:") : 0),
			base_name(destination.text));
	/* A decompressed copy has no time or permissions, so it takes the original's. */
	const char *inner = path_below(or_empty(work->job->finder->root), file->path);
	int original CLEANUP(close) =
		inner ? finder_open_source(work->job->finder, inner) : open_regular(file->path);
	struct stat status;
	if (fstat(original < 0 ? file->fd : original, &status))
		return error_os(errno, "cannot examine %s", file->path);
	return archive_copy(archive, destination.text, file->fd, &status);
}

static void explain_absence(const struct image *image, const struct binary *binary)
{
	const char *why =
		binary && binary->problem ? binary->problem : "no file of its build was found";
	if (image->kind == IMAGE_KERNEL)
		cli_say("the kernel's code is left out, so it cannot be annotated: %s; name it with --vmlinux",
			why);
	else if (image->kind != IMAGE_VDSO)
		cli_say("warning: the code of %s is left out: %s; name its folder with --image-path",
			image->path, why);
}

static struct error *add_image(struct gatherer *work, struct image *image)
{
	const struct gathering *job = work->job;
	struct binary_request request;
	if (!symbolize_request(image, job->profile->runs.items[image->run].kernel_release,
			       &request))
		return NULL;
	struct binary *binary CLEANUP(binary_close) = NULL;
	struct binary_files files DEINIT(binary_files_deinit) = {0};
	if (image->build_id) {
		TRY(binary_open(job->finder, &request, -1, &binary));
		TRY(binary_list_files(job->finder, binary, &files));
	}
	if (!files.count || !files.items[0].has_code)
		explain_absence(image, binary);
	for (size_t i = 0; i < files.count; i++)
		TRY(add_binary_file(work, image, &files.items[i]));
	bool needs_lines = binary && job->with_sources && image->lines != LINES_STORED;
	return needs_lines ? profile_name_from_binary(job->profile, image, binary, true) : NULL;
}

static struct error *add_source(struct gatherer *work, row_id image, row_id id)
{
	const char *path = work->job->profile->source_files.items[id].path;
	bool is_new = false;
	if (path)
		TRY(note_path(work, path, &is_new));
	if (!is_new)
		return NULL;
	struct source_claim claim = {work->job->profile, image, path, .proofs = &work->proofs};
	struct source_text text DEINIT(source_text_deinit) = {0};
	int fd CLEANUP(close) = -1;
	TRY(source_text_open(&(struct source_search){.finder = work->job->finder}, &claim, &text,
			     &fd));
	if (text.verdict == SOURCE_REFUSED)
		cli_say("warning: %s is left out: %s", path, source_text_problem(&text));
	else if (fd < 0 && !work->missing_sources++)
		work->first_missing_source = path;
	else if (text.verdict == SOURCE_DIFFERS)
		cli_say("warning: %s differs from the source that was compiled", path);
	if (fd < 0)
		return NULL;
	return work->job->archive
		       ? archive_copy(work->job->archive, path, fd, &text.status)
		       : list_path(work, finder_source_path(work->job->finder, path).text);
}

static struct error *add_sources(struct gatherer *work)
{
	const struct profile *profile = work->job->profile;
	bool *has_calls CLEANUP(free) = calloc(profile->inlinings.count, sizeof(bool));
	TRY_ALLOC(has_calls);
	profile_for_each(frame, &profile->frames) {
		if (!work->wanted_images[frame->image])
			continue;
		TRY(add_source(work, frame->image, frame->file));
		TRY(add_source(work, frame->image, profile->symbols.items[frame->symbol].file));
		for (row_id call = frame->inlining; call && !has_calls[call];
		     call = profile->inlinings.items[call].parent) {
			has_calls[call] = true;
			TRY(add_source(work, frame->image, profile->inlinings.items[call].file));
		}
	}
	if (work->missing_sources)
		cli_say("warning: %zu source file%s could not be read, such as %s",
			work->missing_sources, plural(work->missing_sources),
			work->first_missing_source);
	return NULL;
}

/* Converts an OProfile session to a database, symbolizing it while its binaries are at hand. */
static struct error *convert_session(const struct gathering *job, const char *folder,
				     const struct archive_draft *draft)
{
	struct profile session DEINIT(profile_deinit) = {0};
	TRY(oprofile_read_session(&session, folder, job->finder, true));
	struct store *store CLEANUP(store_close) = NULL;
	TRY(store_create(draft->temporary.text, draft->path.text));
	TRY(store_open(draft->temporary.text, draft->path.text, &store));
	TRY(store_add_profile(store, &session));
	return store_finish(store, 0);
}

/* A session keeps its name, and a lone database is `current`. */
static struct path session_name(const struct gathering *job, const struct profile_file *file)
{
	const struct profile_spec *spec = job->selection->options->spec;
	if (spec->databases.count && job->profile->files.count == 1)
		return path_format(CURRENT_SESSION);
	struct path name = path_format("%s", base_name(path_absolute(file->path).text));
	if (ends_with(name.text, DBFILE_SUFFIX))
		name.text[strlen(name.text) - strlen(DBFILE_SUFFIX)] = '\0';
	return name;
}

static struct error *check_session_names(const struct gathering *job)
{
	vector_for_each(file, &job->profile->files) {
		for (const struct profile_file *other = job->profile->files.items; other < file;
		     other++) {
			if (!strcmp(session_name(job, file).text, session_name(job, other).text))
				return error_new(
					"%s and %s would be one session of the archive; rename one",
					other->path, file->path);
		}
	}
	return NULL;
}

static struct error *add_database(const struct gathering *job, const struct profile_file *file)
{
	struct stat status;
	if (stat(file->path, &status))
		return error_os(errno, "cannot examine %s", file->path);
	status.st_mode &= 0666;
	struct archive_draft draft DEINIT(archive_draft_deinit) = ARCHIVE_DRAFT_NONE;
	TRY(archive_draft_begin(
		job->archive,
		path_format(SYSTEM_SESSION_FOLDER "/%s" DBFILE_SUFFIX, session_name(job, file).text)
			.text,
		&draft));
	TRY(file->in_memory ? convert_session(job, file->path, &draft)
			    : profile_copy_file(file, draft.temporary.text, draft.path.text));
	return archive_draft_publish(job->archive, &draft, &status, true);
}

struct error *gather(const struct gathering *gathering)
{
	struct gatherer work DEINIT(gatherer_deinit) = {gathering, .seen = SET_OF(const char *)};
	struct profile *profile = gathering->profile;
	TRY(check_session_names(gathering));
	TRY(choose_images(&work));
	profile_for_each(image, &profile->images) {
		if (work.wanted_images[profile_id_of(image, &profile->images)])
			TRY(add_image(&work, image));
	}
	if (gathering->with_sources)
		TRY(add_sources(&work));
	/* Last, so that a new archive that was left half made does not pass for a whole one. */
	vector_for_each(file, &profile->files)
		TRY(gathering->archive ? add_database(gathering, file)
				       : list_path(&work, path_absolute(file->path).text));
	return NULL;
}
