#include "report/top/feed.h"

#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/store/dbfile.h"
#include "report/common/quality_warnings.h"

/* A piece of work is put off for this many times as long as it took, which bounds its share. */
enum {
	REST_AFTER_READ = 20,
	REST_AFTER_RELOAD = 100
};
#define SHORTEST_RELOAD (3 * SECOND)
#define LONGEST_ROTATION_GAP (2 * SECOND)

static void parts_free(struct part *part)
{
	while (part) {
		struct part *earlier = part->earlier;
		selection_deinit(&part->selection);
		profile_deinit(&part->profile);
		vector_free(&part->symbol_functions);
		vector_free(&part->image_functions);
		free(part);
		part = earlier;
	}
}
DEFINE_CLEANUP(struct part *, parts_free)

void feed_deinit(struct feed *feed)
{
	parts_free(TAKE(feed->newest));
	text_deinit(&feed->warnings);
}

bool is_being_recorded(const char *path)
{
	int fd CLEANUP(close) = open_regular(path);
	return fd >= 0 && dbfile_is_locked(fd);
}

static ino_t inode_of(const char *path)
{
	struct stat status;
	return stat(path, &status) ? 0 : status.st_ino;
}

static uint64_t whole_seconds(const struct part *part)
{
	return last_run(&part->profile)->duration / SECOND;
}

/* The slice that is this many seconds before the end of the last run, or else its first. */
static uint64_t slice_before_end(const struct part *part, uint64_t seconds)
{
	uint64_t length = whole_seconds(part);
	return last_run(&part->profile)->first_slice + (length > seconds ? length - seconds : 0);
}

/* Ends the read transaction too. */
static struct error *select_samples(const struct feed *feed, struct part *part,
				    struct feed_request wanted, uint64_t end_slice)
{
	part->options = feed->query->selected;
	part->options.merged = AXIS_CPU | AXIS_TID | AXIS_PID;
	part->options.needed =
		wanted.window ? AXIS_TASK | AXIS_TIME : wanted.needs_tasks * AXIS_TASK;
	if (wanted.window)
		part->options.first_slice = slice_before_end(part, wanted.window);
	if (end_slice < part->options.end_slice)
		part->options.end_slice = end_slice;
	struct selection selection;
	struct error *error = selection_make(&part->profile, &part->options, &selection);
	profile_release_files(&part->profile);
	selection_deinit(error ? &selection : &part->selection);
	if (!error)
		part->selection = selection;
	return error;
}

/* A NULL path is for what the query names. Free the result even if this fails. */
static struct error *load_part(struct feed *feed, const char *path, struct part **result)
{
	struct part *part = *result = calloc(1, sizeof(*part));
	TRY_ALLOC(part);
	uint64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	part->inode = inode_of(path ? path : feed->path.text);
	TRY(path ? profile_add_file(&part->profile, path)
		 : query_load(feed->query, NEED_FUNCTIONS, &part->profile));
	if (part->profile.events.count <= 1)
		return error_new("this profile has call timings and no samples; " OPREPORT
				 " --calls shows them");
	part->reload_at = monotonic_now() + SHORTEST_RELOAD +
			  REST_AFTER_RELOAD * (clock_read(CLOCK_PROCESS_CPUTIME_ID) - began);
	return NULL;
}

/* Where the file that we last read is now, as a rotation renames it. Empty if it is gone. */
static struct path find_renamed(const struct feed *feed)
{
	struct path folder = path_parent(feed->path.text);
	DIR *listing CLEANUP(closedir) = opendir(folder.text);
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		struct path path = path_format("%s/%s", folder.text, entry->d_name);
		if (ends_with(path.text, DBFILE_SUFFIX) &&
		    inode_of(path.text) == feed->newest->inode)
			return path;
	}
	return (struct path){0};
}

static bool is_same_run(const struct part *a, const struct part *b)
{
	return last_run(&a->profile)->started == last_run(&b->profile)->started;
}

static void make_newest(struct feed *feed, struct part *part)
{
	struct part *old = feed->newest;
	if (old && is_same_run(old, part))
		part->earlier = TAKE(old->earlier);
	parts_free(old);
	feed->newest = part;
}

static struct error *reload(struct feed *feed, const char *path, struct feed_request wanted)
{
	struct part *part CLEANUP(parts_free) = NULL;
	TRY(load_part(feed, path, &part));
	bool keeps_end = wanted.is_frozen && feed->newest && is_same_run(feed->newest, part);
	if (keeps_end)
		part->profile.runs.items[part->profile.runs.count - 1].duration =
			last_run(&feed->newest->profile)->duration;
	TRY(select_samples(feed, part, wanted, keeps_end ? feed->end_slice : UINT64_MAX));
	make_newest(feed, TAKE(part));
	return NULL;
}

static struct error *catch_up(struct feed *feed, struct feed_request wanted)
{
	struct part *part = feed->newest;
	uint64_t started = last_run(&part->profile)->started;
	struct error *problem CLEANUP(error_free) = profile_catch_up(&part->profile);
	if (!problem && last_run(&part->profile)->started == started)
		return select_samples(feed, part, wanted, UINT64_MAX);
	/* The file was swapped under us, so its rows may be mixed with another's. */
	parts_free(TAKE(feed->newest));
	return reload(feed, feed->path.text, wanted);
}

static struct error *follow(struct feed *feed, struct feed_request wanted)
{
	const char *path = feed->path.text;
	bool was_live = feed->is_live;
	feed->is_live = is_being_recorded(path);
	if (feed->newest && feed->newest->inode != inode_of(path)) {
		bool stays = !feed->is_live || wanted.is_frozen;
		struct path renamed = stays ? find_renamed(feed) : (struct path){0};
		if (*renamed.text)
			return reload(feed, renamed.text, wanted);
		if (!feed->is_live)
			return NULL;
	} else if (feed->newest && was_live && feed->is_live && !wanted.is_frozen &&
		   monotonic_now() < feed->newest->reload_at) {
		return catch_up(feed, wanted);
	}
	return reload(feed, path, wanted);
}

/* The rotated file that began last before this part did. Empty if there is none. */
static struct path find_earlier(const struct feed *feed, const struct part *part)
{
	struct short_text own = dbfile_rotated_name(last_run(&part->profile)->started), best = {""};
	struct path folder = path_parent(feed->path.text);
	DIR *listing CLEANUP(closedir) = *feed->path.text ? opendir(folder.text) : NULL;
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		const char *name = entry->d_name;
		if (dbfile_is_rotated_name(name) && strcmp(name, own.text) < 0 &&
		    strcmp(name, best.text) > 0)
			snprintf(best.text, sizeof(best.text), "%.*s", (int)sizeof(best.text) - 1,
				 name);
	}
	return *best.text ? path_format("%s/%s", folder.text, best.text) : (struct path){0};
}

static struct error *load_earlier(struct feed *feed, struct part *later)
{
	struct path path = find_earlier(feed, later);
	struct part *part CLEANUP(parts_free) = NULL;
	if (!*path.text)
		return NULL;
	TRY(load_part(feed, path.text, &part));
	const struct run *run = last_run(&part->profile);
	uint64_t end = run->started + run->duration, start = last_run(&later->profile)->started;
	if (run->started >= start ||
	    (start > end ? start - end : end - start) > LONGEST_ROTATION_GAP)
		return NULL;
	TRY(select_samples(feed, part, feed->wanted, UINT64_MAX));
	later->earlier = TAKE(part);
	return NULL;
}

/* Shares the window out among the parts, and lets go of those that it has left behind. */
static void fit_window(struct feed *feed)
{
	uint64_t left = feed->wanted.window;
	feed->span = 0;
	feed_for_each(part, feed) {
		uint64_t length = (last_run(&part->profile)->duration + SECOND / 2) / SECOND;
		uint64_t share = length < left ? length : left;
		part->first_shown = left ? slice_before_end(part, left) : 0;
		feed->span += share * SECOND;
		left -= share;
		/* If that file has been deleted, the window is just shorter. */
		if (left && !part->earlier && !part->sought_earlier)
			error_free(load_earlier(feed, part));
		part->sought_earlier = left > 0;
		if (!left)
			parts_free(TAKE(part->earlier));
	}
	if (!feed->wanted.window) {
		profile_for_each(run, &feed->newest->profile.runs)
			feed->span += run->duration;
	}
}

static struct error *read_samples(struct feed *feed, struct feed_request wanted)
{
	bool follows = feed->is_live || is_being_recorded(feed->path.text) ||
		       (feed->newest && feed->newest->inode != inode_of(feed->path.text));
	struct error *error = follows ? follow(feed, wanted) : reload(feed, NULL, wanted);
	feed->wanted = wanted;
	if (!feed->newest)
		return error;
	fit_window(feed);
	if (!wanted.is_frozen)
		feed->end_slice = slice_before_end(feed->newest, 0) + !feed->is_live;
	return error ? error : quality_warn(&feed->newest->selection, true, false);
}

struct error *feed_read(struct feed *feed, struct feed_request wanted)
{
	/* The reports' code warns on stderr, which is the screen. */
	int caught CLEANUP(close) = memfd_create("warnings", MFD_CLOEXEC);
	int screen CLEANUP(close) = dup(STDERR_FILENO);
	if (caught < 0 || screen < 0 || dup2(caught, STDERR_FILENO) < 0)
		return error_os(errno, "cannot collect warnings");
	uint64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	struct error *error = read_samples(feed, wanted);
	uint64_t rest = REST_AFTER_READ * (clock_read(CLOCK_PROCESS_CPUTIME_ID) - began);
	uint64_t period = feed->newest && feed->span ? SECOND : SECOND / 5;
	feed->next_read = monotonic_now() + (rest > period ? rest : period);
	dup2(screen, STDERR_FILENO);

	char block[1 << 14];
	ssize_t length = pread(caught, block, sizeof(block), 0);
	text_deinit(&feed->warnings);
	text_add_bytes(&feed->warnings, block, length > 0 ? (size_t)length : 0);
	return error;
}

bool feed_is_due(struct feed *feed, struct feed_request wanted)
{
	bool lacks_tasks = wanted.needs_tasks && !feed->wanted.needs_tasks && !wanted.window;
	if (wanted.window != feed->wanted.window || lacks_tasks)
		return true;
	if (wanted.is_frozen || monotonic_now() < feed->next_read)
		return false;
	return feed->is_live || feed->wanted.is_frozen || !feed->newest ||
	       is_being_recorded(feed->path.text);
}
