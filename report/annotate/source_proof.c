#include "report/annotate/source_proof.h"

#include <sys/utsname.h>

#include "lib/symbolize/symbolize.h"
#include "lib/symbols/find/source_identity.h"

struct named_source {
	struct named_key {
		uint64_t image;
		const char *path; /* NULL in the entry for the image itself */
	} key;
	bool has_lines;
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

static struct error *read_named_files(const struct source_claim *claim, struct finder *finder,
				      bool *has_lines)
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
	*has_lines = binary->has_lines && !lookup.failure && !lookup.missing_part;
	return NULL;
}

/* `can_tell` is whether the debug data of the build that ran is here, and whole. */
static struct error *ask_binary(const struct source_claim *claim, struct finder *finder,
				bool *is_named, bool *can_tell)
{
	struct source_proofs *proofs = claim->proofs;
	if (!proofs->named.key_size)
		proofs->named = TABLE_OF(struct named_source);
	struct named_key key = {claim->image, NULL};
	struct named_source *image = table_find(&proofs->named, &key);
	if (!image) {
		bool has_lines = false;
		TRY(read_named_files(claim, finder, &has_lines));
		TRY_ALLOC(image = table_upsert(&proofs->named, &key, NULL));
		image->has_lines = has_lines;
	}
	*can_tell = image->has_lines;
	TRY_ALLOC(key.path = pool_intern(&proofs->strings, claim->path));
	*is_named = table_find(&proofs->named, &key);
	return NULL;
}

/* Whether this machine's recorder found the path in the debug data of code that ran. */
static bool is_sealed(const struct source_claim *claim)
{
	const struct profile *profile = claim->profile;
	struct utsname system;
	/* Clones of a machine can share its id. */
	if (uname(&system) ||
	    !same_text(profile->runs.items[profile->images.items[claim->image].run].host,
		       system.nodename))
		return false;
	struct md5 seal = source_seal(claim->path);
	profile_for_each(file, &profile->source_files) {
		if (*seal.text && same_text(file->seal, seal.text))
			return true;
	}
	return false;
}

static bool is_readable_by_all(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && (status.st_mode & S_IROTH);
}

static struct error *find_evidence(const struct source_claim *claim, struct finder *finder,
				   const struct source_candidate *file, bool has_the_sum,
				   bool *is_source)
{
	bool has_usual_name = source_has_usual_name(file->fd);
	*is_source = file->is_in_archive || (has_usual_name && has_the_sum) ||
		     ((has_usual_name || is_readable_by_all(file->fd)) && is_sealed(claim));
	/* A binary can come with the profile, so its word alone must not reach a key. */
	if (*is_source || (!has_usual_name && !has_the_sum))
		return NULL;
	bool is_named = claim->lookup, can_tell = false;
	if (!is_named)
		TRY(ask_binary(claim, finder, &is_named, &can_tell));
	*is_source = is_named || (!can_tell && file->is_in_given_folder);
	return NULL;
}

struct error *source_judge(const struct source_claim *claim, struct finder *finder,
			   const struct source_candidate *file, enum source_verdict *verdict)
{
	bool matches = false, differs = false, is_source;
	compare_sums(claim, md5_of(file->text, file->size).text, &matches, &differs);
	TRY(find_evidence(claim, finder, file, matches, &is_source));
	*verdict = !is_source ? SOURCE_REFUSED
		   : differs  ? SOURCE_DIFFERS
		   : matches  ? SOURCE_SAME
			      : SOURCE_UNCHECKED;
	return NULL;
}
