#include "report/annotate/source_proof.h"

#include <sys/utsname.h>

#include "lib/base/clock.h"
#include "lib/symbolize/symbolize.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/elf/foreign.h"
#include "lib/symbols/find/source_identity.h"
#include "lib/symbols/find/source_seal.h"
#include "report/annotate/source_fit.h"

struct named_source {
	struct named_key {
		uint64_t image;
		const char *path; /* NULL in the entry for the image itself */
	} key;
	/* The rest is of the entry for the image. */
	struct debug_facts {
		bool has_lines; /* the debug data of the build that ran is here, and whole */
		bool was_here;  /* and is no other user's, and was here during the recording */
	} facts;
};

void source_proofs_deinit(struct source_proofs *proofs)
{
	table_deinit(&proofs->named);
	pool_deinit(&proofs->strings);
}

/* One path can have several sums, if the file was edited between two builds that both ran. */
static void compare_sums(const struct source_claim *claim, const char *own, bool *matches,
			 bool *differs)
{
	const char *compiled = claim->lookup ? line_lookup_md5(claim->lookup, claim->path) : NULL;
	if (compiled) {
		*(strcmp(compiled, own) ? differs : matches) = true;
		return;
	}
	profile_for_each(file, &claim->profile->source_files) {
		if (file->md5 && !strcmp(file->path, claim->path))
			*(strcmp(file->md5, own) ? differs : matches) = true;
	}
}

static struct error *ask_for_frames(const struct source_claim *claim, const struct binary *binary,
				    struct line_lookup *lookup)
{
	const struct profile *profile = claim->profile;
	profile_for_each(frame, &profile->frames) {
		if (frame->image != claim->image)
			continue;
		const struct symbol *symbol = &profile->symbols.items[frame->symbol];
		struct line_query own = {
			.at = {frame->section, binary->text_start + frame->address}};
		struct line_query entry = {
			.at = {symbol->section, binary->text_start + symbol->address},
			.is_entry = true};
		TRY(vector_push(&lookup->queries, own));
		TRY(vector_push(&lookup->queries, entry));
	}
	return binary_find_lines(binary, lookup, &claim->proofs->strings);
}

static struct error *note_named(const struct source_claim *claim, const char *path)
{
	if (path)
		TRY_ALLOC(table_upsert(&claim->proofs->named,
				       &(struct named_key){claim->image, path}, NULL));
	return NULL;
}

static const struct run *run_of(const struct source_claim *claim)
{
	return &claim->profile->runs.items[claim->profile->images.items[claim->image].run];
}

static bool is_of_this_host(const struct run *run)
{
	struct utsname system;
	return !uname(&system) && same_text(run->host, system.nodename);
}

/*
 * A file that came with the profile has a ctime after the recording, and no archive can set that.
 */
static bool predates_run(const struct elf_file *file, const struct run *run)
{
	uint64_t end = run->started + run->duration;
	return !file || (timespec_nanoseconds(file->status.st_ctim) <= end &&
			 end <= clock_read(CLOCK_REALTIME));
}

static struct error *read_named_files(const struct source_claim *claim, struct finder *finder,
				      struct debug_facts *facts)
{
	const struct image *image = &claim->profile->images.items[claim->image];
	struct binary_request request;
	if (!image->build_id ||
	    !symbolize_request(image, claim->profile->runs.items[image->run].kernel_release,
			       &request))
		return NULL;
	struct binary *binary CLEANUP(binary_close) = NULL;
	struct line_lookup lookup DEINIT(line_lookup_deinit) = {0};
	TRY(binary_open(finder, &request, -1, &binary));
	TRY(ask_for_frames(claim, binary, &lookup));
	vector_for_each(query, &lookup.queries)
		TRY(note_named(claim, query->file));
	vector_for_each(call, &lookup.inlined)
		TRY(note_named(claim, call->file));
	const struct run *run = run_of(claim);
	facts->has_lines = binary->has_lines && !lookup.failure && !lookup.missing_part;
	facts->was_here = binary->has_lines && source_paths_are_trusted(binary) &&
			  is_of_this_host(run) && predates_run(binary->main, run) &&
			  predates_run(binary->debug, run);
	return NULL;
}

static struct error *ask_binary(const struct source_claim *claim, struct finder *finder,
				bool *is_named, struct debug_facts *facts)
{
	struct source_proofs *proofs = claim->proofs;
	if (!proofs->named.key_size)
		proofs->named = TABLE_OF(struct named_source);
	struct named_key key = {claim->image, NULL};
	struct named_source *image = table_find(&proofs->named, &key);
	if (!image) {
		TRY(read_named_files(claim, finder, facts));
		TRY_ALLOC(image = table_upsert(&proofs->named, &key, NULL));
		image->facts = *facts;
	}
	*facts = image->facts;
	TRY_ALLOC(key.path = pool_intern(&proofs->strings, claim->path));
	*is_named = table_find(&proofs->named, &key);
	return NULL;
}

static bool is_sealed(const struct source_claim *claim)
{
	profile_for_each(file, &claim->profile->source_files) {
		if (same_text(file->path, claim->path) &&
		    source_seal_is_ours(file->path, file->seal))
			return true;
	}
	return false;
}

/* `permission` is S_IROTH or S_IXOTH. An owner can always chmod. Groups are not counted. */
static bool permits(const struct stat *status, uid_t user, mode_t permission)
{
	return status->st_uid == user || (status->st_mode & permission);
}

static bool has_public_mode(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && permits(&status, ANY_USER, S_IROTH);
}

/* By the modes of the file and of every folder above it. */
static bool is_readable_by(uid_t user, int fd)
{
	struct stat status;
	struct path path = path_absolute(path_of_fd(fd).text);
	if (fstat(fd, &status) || !permits(&status, user, S_IROTH) || !status.st_nlink)
		return false;
	for (char *slash; (slash = strrchr(path.text, '/')) && slash > path.text;) {
		*slash = '\0';
		if (stat(path.text, &status) || !permits(&status, user, S_IXOTH))
			return false;
	}
	return true;
}

/* Profiles that are read together share their rows, so each one's writer counts for every path. */
static bool is_readable_by_writers(const struct profile *profile, int fd)
{
	vector_for_each(file, &profile->files) {
		if (user_is_foreign(file->writer) && !is_readable_by(file->writer, fd))
			return false;
	}
	return true;
}

/* The rules under SOURCES in opannotate(1), in their order. */
static struct error *find_evidence(const struct source_claim *claim, struct finder *finder,
				   const struct source_candidate *file, bool has_the_sum,
				   bool *is_source)
{
	bool has_usual_name = source_has_usual_name(file->fd);
	bool is_offered = has_usual_name && file->is_in_given_folder;
	*is_source = file->is_in_archive;
	if (*is_source || !(is_offered || is_readable_by_writers(claim->profile, file->fd)))
		return NULL;

	*is_source = (has_usual_name && has_the_sum) ||
		     ((has_usual_name || has_public_mode(file->fd)) && is_sealed(claim));
	/* A binary can come with the profile, so its word alone must not reach a key. */
	if (*is_source || !(has_usual_name || has_the_sum))
		return NULL;

	bool is_open = has_the_sum || is_offered || is_readable_by(ANY_USER, file->fd);
	bool is_named = false;
	struct debug_facts facts = {0};
	if (!claim->lookup || !is_open)
		TRY(ask_binary(claim, finder, &is_named, &facts));
	/* One's own builds often lie under a private home folder. */
	is_open |= facts.was_here && has_public_mode(file->fd);
	*is_source = is_named || claim->lookup ? is_open : is_offered && !facts.has_lines;
	return NULL;
}

struct error *source_judge(const struct source_claim *claim, struct finder *finder,
			   const struct source_candidate *file, enum source_verdict *verdict)
{
	bool matches = false, differs = false, is_source;
	compare_sums(claim, md5_of(file->text, file->size).text, &matches, &differs);
	TRY(find_evidence(claim, finder, file, matches, &is_source));
	if (is_source && !differs)
		TRY(source_find_moved_lines(claim->profile, claim->path, file->text, file->size,
					    &differs));
	*verdict = !is_source ? SOURCE_REFUSED
		   : differs  ? SOURCE_DIFFERS
		   : matches  ? SOURCE_SAME
			      : SOURCE_UNCHECKED;
	return NULL;
}
