#include "report/annotate/source_proof.h"

#include <sys/utsname.h>

#include "lib/base/clock.h"
#include "lib/symbolize/symbolize.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/find/source_identity.h"

struct named_source {
	struct named_key {
		uint64_t image;
		const char *path; /* NULL in the entry for the image itself */
	} key;
	/* The rest is of the entry for the image. */
	struct debug_facts {
		bool has_lines; /* the debug data of the build that ran is here, and whole */
		bool was_here;  /* and was on this machine when the profile was recorded */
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
	facts->was_here = binary->has_lines && is_of_this_host(run) &&
			  predates_run(binary->main, run) && predates_run(binary->debug, run);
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

/* Whether this machine's recorder found the path in the debug data of code that ran. */
static bool is_sealed(const struct source_claim *claim)
{
	const struct profile *profile = claim->profile;
	/* Clones of a machine can share its id. */
	if (!is_of_this_host(run_of(claim)))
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

/* Whether every folder above it lets everyone pass. */
static bool is_reachable_by_all(int fd)
{
	struct path path = path_absolute(path_of_fd(fd).text);
	for (char *slash; (slash = strrchr(path.text, '/')) && slash > path.text;) {
		struct stat status;
		*slash = '\0';
		if (stat(path.text, &status) || !(status.st_mode & S_IXOTH))
			return false;
	}
	return true;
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
	bool is_open = has_the_sum || file->is_in_given_folder ||
		       (is_readable_by_all(file->fd) && is_reachable_by_all(file->fd));
	bool is_named = false;
	struct debug_facts facts = {0};
	if (!claim->lookup || !is_open)
		TRY(ask_binary(claim, finder, &is_named, &facts));
	/* One's own builds often lie under a private home folder. */
	is_open |= facts.was_here && is_readable_by_all(file->fd);
	*is_source =
		is_named || claim->lookup ? is_open : !facts.has_lines && file->is_in_given_folder;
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
