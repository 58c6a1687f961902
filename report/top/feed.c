#include "report/top/feed.h"

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/store/combine/combine.h"
#include "lib/store/dbfile.h"
#include "report/aggregate/wait_rows.h"
#include "report/common/quality_warnings.h"
#include "report/load/hide_kernel.h"
#include "report/load/label_sets.h"

/* A read or reload waits this many times its own CPU time, which bounds optop's load. */
enum {
	REST_AFTER_READ = 20,
	REST_AFTER_RELOAD = 100
};
#define SHORTEST_RELOAD (3 * SECOND)
#define LONGEST_ROTATION_GAP (2 * SECOND)

static void feed_files_free(struct feed_file *file)
{
	while (file) {
		struct feed_file *earlier = file->earlier;
		selection_deinit(&file->selection);
		profile_deinit(&file->profile);
		vector_free(&file->moved_stacks);
		vector_free(&file->symbol_functions);
		vector_free(&file->image_functions);
		free(file);
		file = earlier;
	}
}
DEFINE_CLEANUP(struct feed_file *, feed_files_free)

void feed_deinit(struct feed *feed)
{
	feed_files_free(TAKE(feed->newest));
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

static uint64_t whole_seconds(const struct feed_file *file)
{
	return last_run(&file->profile)->duration / SECOND;
}

/* The slice that is this many seconds before the end of the last run, or else its first. */
static uint64_t slice_before_end(const struct feed_file *file, uint64_t seconds)
{
	uint64_t length = whole_seconds(file);
	return last_run(&file->profile)->first_slice + (length > seconds ? length - seconds : 0);
}

/* Ends the read transaction too. */
static struct error *select_samples(const struct feed *feed, struct feed_file *file,
				    struct feed_request wanted, uint64_t end_slice)
{
	file->options = feed->query->selected;
	file->options.moved_stacks = file->moved_stacks;
	file->options.merged = BY_CPU | BY_THREAD | BY_PID;
	file->options.needed = wanted.needs | (wanted.window ? BY_TASK | BY_TIME : 0);
	if (wanted.needs_waits)
		wait_rows_prepare_selection(&file->options);
	if (wanted.window)
		file->options.first_slice = slice_before_end(file, wanted.window);
	if (end_slice < file->options.end_slice)
		file->options.end_slice = end_slice;
	TRY(spec_find_labels(&feed->query->spec, &file->profile));
	struct selection selection;
	struct error *error = selection_make(&file->profile, &file->options, &selection);
	profile_release_files(&file->profile);
	selection_deinit(error ? &selection : &file->selection);
	if (!error)
		file->selection = selection;
	return error;
}

static bool moves_stacks(const struct query *query)
{
	return query->hides_kernel || query->selected.hides_runtime;
}

/* A NULL path is for what the query names. Free the result even if this fails. */
static struct error *load_file(struct feed *feed, const char *path, struct feed_file **result)
{
	struct feed_file *file = *result = calloc(1, sizeof(*file));
	TRY_ALLOC(file);
	uint64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	file->inode = inode_of(path ? path : feed->path.text);
	TRY(path ? profile_add_file(&file->profile, path)
		 : query_load(feed->query, NEED_FUNCTIONS, &file->profile));
	if (path)
		TRY(name_code_labels(&file->profile));
	if (moves_stacks(feed->query) && !path) {
		file->moved_stacks = feed->query->selected.moved_stacks;
		feed->query->selected.moved_stacks = (id_list){0};
	}
	if (feed->query->selected.hides_runtime && path)
		TRY(query_hide_runtime(feed->query, &file->profile, &file->moved_stacks));
	if (feed->query->hides_kernel && path)
		TRY(hide_kernel(&file->profile, &file->moved_stacks));
	if (file->profile.events.count <= 1)
		return error_new("this profile has call timings and no samples; " OPREPORT
				 " --calls shows them");
	file->reload_at = monotonic_now() + SHORTEST_RELOAD +
			  REST_AFTER_RELOAD * (clock_read(CLOCK_PROCESS_CPUTIME_ID) - began);
	return NULL;
}

/* Where the file that we last read is now, as a rotation renames it. Empty if it is gone. */
static struct path find_renamed(const struct feed *feed)
{
	struct pool strings DEINIT(pool_deinit) = {0};
	string_list paths CLEANUP_VECTOR = {0};
	error_free(list_all_databases(path_parent(feed->path.text).text, &strings, &paths));
	vector_for_each(path, &paths) {
		if (inode_of(*path) == feed->newest->inode)
			return path_format("%s", *path);
	}
	return (struct path){0};
}

static bool is_same_run(const struct feed_file *a, const struct feed_file *b)
{
	return last_run(&a->profile)->started == last_run(&b->profile)->started;
}

static void make_newest(struct feed *feed, struct feed_file *file)
{
	struct feed_file *old = feed->newest;
	if (old && is_same_run(old, file))
		file->earlier = TAKE(old->earlier);
	feed_files_free(old);
	feed->newest = file;
}

static struct error *reload(struct feed *feed, const char *path, struct feed_request wanted)
{
	struct feed_file *file CLEANUP(feed_files_free) = NULL;
	TRY(load_file(feed, path, &file));
	bool keeps_end = wanted.is_frozen && feed->newest && is_same_run(feed->newest, file);
	if (keeps_end)
		file->profile.runs.items[file->profile.runs.count - 1].duration =
			last_run(&feed->newest->profile)->duration;
	TRY(select_samples(feed, file, wanted, keeps_end ? feed->end_slice : UINT64_MAX));
	make_newest(feed, TAKE(file));
	return NULL;
}

static struct error *catch_up(struct feed *feed, struct feed_request wanted)
{
	struct feed_file *file = feed->newest;
	uint64_t started = last_run(&file->profile)->started;
	struct error *problem CLEANUP(error_free) = profile_catch_up(&file->profile);
	if (!problem && last_run(&file->profile)->started == started) {
		TRY(name_code_labels(&file->profile));
		return select_samples(feed, file, wanted, UINT64_MAX);
	}
	/* A rotation replaced the file during the read, so its rows may be mixed with another's. */
	feed_files_free(TAKE(feed->newest));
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
		   !moves_stacks(feed->query) && monotonic_now() < feed->newest->reload_at) {
		return catch_up(feed, wanted);
	}
	return reload(feed, path, wanted);
}

/* The rotated file that began last before this one did. Empty if there is none. */
static struct path find_earlier(const struct feed *feed, const struct feed_file *file)
{
	struct short_text own = dbfile_rotated_name(last_run(&file->profile)->started);
	struct pool strings DEINIT(pool_deinit) = {0};
	string_list paths CLEANUP_VECTOR = {0};
	if (*feed->path.text)
		error_free(list_databases(path_parent(feed->path.text).text, &strings, &paths));
	const char *latest = ""; /* rotated names sort by time */
	vector_for_each(path, &paths) {
		const char *name = base_name(*path);
		if (dbfile_is_rotated_name(name) && strcmp(name, own.text) < 0)
			latest = *path;
	}
	return path_format("%s", latest);
}

static struct error *load_earlier(struct feed *feed, struct feed_file *later)
{
	struct path path = find_earlier(feed, later);
	struct feed_file *file CLEANUP(feed_files_free) = NULL;
	if (!*path.text)
		return NULL;
	TRY(load_file(feed, path.text, &file));
	const struct run *run = last_run(&file->profile);
	uint64_t end = run->started + run->duration, start = last_run(&later->profile)->started;
	if (run->started >= start ||
	    (start > end ? start - end : end - start) > LONGEST_ROTATION_GAP)
		return NULL;
	TRY(select_samples(feed, file, feed->wanted, UINT64_MAX));
	later->earlier = TAKE(file);
	return NULL;
}

/* Divides the time window among the files, and frees those that lie before it. */
static void fit_window(struct feed *feed)
{
	uint64_t left = feed->wanted.window;
	feed->span = 0;
	feed_for_each(file, feed) {
		uint64_t length = (last_run(&file->profile)->duration + SECOND / 2) / SECOND;
		uint64_t share = length < left ? length : left;
		file->first_shown = left ? slice_before_end(file, left) : 0;
		feed->span += share * SECOND;
		left -= share;
		/* If that file has been deleted, the window is just shorter. */
		if (left && !file->earlier && !file->sought_earlier)
			error_free(load_earlier(feed, file));
		file->sought_earlier = left > 0;
		if (!left)
			feed_files_free(TAKE(file->earlier));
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
	TRY(error);
	struct text remarks DEINIT(text_deinit) = {0};
	TRY(quality_list_warnings(&feed->newest->selection, true, false, &remarks));
	remarks_for_each(line, &remarks)
		text_add(&feed->warnings, "%s: %s\n", OPTOP, line);
	return NULL;
}

static void keep_warning(void *context, const char *text)
{
	char *visible CLEANUP(free) = visible_string(text);
	text_add(&((struct feed *)context)->warnings, "%s: %s\n", OPTOP, or_empty(visible));
}

struct error *feed_read(struct feed *feed, struct feed_request wanted)
{
	text_deinit(&feed->warnings);
	feed->sink = (struct message_sink){.say = keep_warning, .context = feed};
	feed->query->finder.sink = &feed->sink;
	uint64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	struct error *error = read_samples(feed, wanted);
	uint64_t rest = REST_AFTER_READ * (clock_read(CLOCK_PROCESS_CPUTIME_ID) - began);
	uint64_t period = feed->newest && feed->span ? SECOND : SECOND / 5;
	feed->next_read = monotonic_now() + (rest > period ? rest : period);
	return error;
}

bool feed_is_due(struct feed *feed, struct feed_request wanted)
{
	unsigned kept = feed->wanted.needs | (wanted.window ? BY_TASK | BY_TIME : 0);
	if (wanted.window != feed->wanted.window || (wanted.needs & ~kept) ||
	    wanted.needs_waits != feed->wanted.needs_waits)
		return true;
	if (wanted.is_frozen || monotonic_now() < feed->next_read)
		return false;
	return feed->is_live || feed->wanted.is_frozen || !feed->newest ||
	       is_being_recorded(feed->path.text);
}
