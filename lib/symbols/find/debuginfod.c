#include "lib/symbols/find/debuginfod.h"

#include "config.h"
#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

#ifdef HAVE_DEBUGINFOD
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <inttypes.h>
#endif

struct debuginfod {
	const struct message_sink *sink;
	uint64_t limit, spent;
	bool has_given_up;
#ifdef HAVE_DEBUGINFOD
	debuginfod_client *client;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_debuginfo) *find[2]; /* by part */
	const char *name;
	uint64_t started;
	uint64_t users_maxtime; /* in seconds; 0 for none */
	struct progress progress;
#endif
};

bool debuginfod_is_wanted(uint64_t limit)
{
	const char *urls = or_empty(getenv("DEBUGINFOD_URLS"));
	return limit && urls[strspn(urls, " ")];
}

struct error *debuginfod_open(uint64_t limit, const struct message_sink *sink,
			      struct debuginfod **servers)
{
	if (!debuginfod_is_wanted(limit))
		return NULL;
	TRY_ALLOC(*servers = calloc(1, sizeof(**servers)));
	(*servers)->limit = limit;
	(*servers)->sink = sink;
	return NULL;
}

#ifdef HAVE_DEBUGINFOD

#define LIBRARY "libdebuginfod.so.1"

/* How far past the limit a library that ignores DEBUGINFOD_MAXTIME may go. */
#define GRACE (3 * SECOND)

/* Called about once a second even while a server is silent. Non-zero ends the download. */
static int on_progress(debuginfod_client *client, long done, long size)
{
	/* The callback gets only the client, so it must find debuginfod_get_user_data by dlsym. */
	__typeof__(debuginfod_get_user_data) *get_data =
		dlsym(RTLD_DEFAULT, "debuginfod_get_user_data");
	struct debuginfod *fetching = get_data(client);
	struct message amount = {""};
	if (size > 0 && done >= 0)
		amount = message_format(": %s of %s", format_size((uint64_t)done).text,
					format_size((uint64_t)size).text);
	progress_show(&fetching->progress, "Downloading debug data for %s%s", fetching->name,
		      amount.text);
	uint64_t spent = fetching->spent + (monotonic_now() - fetching->started);
	return spent > GRACE && spent - GRACE >= fetching->limit;
}

/*
 * Loaded on first use, as it brings in libcurl and some thirty other libraries. They stay loaded.
 */
static bool load_library(struct debuginfod *servers)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
	if (!library)
		return false;
	__typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
	__typeof__(debuginfod_set_progressfn) *set_progress =
		dlsym(library, "debuginfod_set_progressfn");
	__typeof__(debuginfod_set_user_data) *set_data = dlsym(library, "debuginfod_set_user_data");
	servers->end = dlsym(library, "debuginfod_end");
	servers->find[DEBUGINFOD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
	servers->find[DEBUGINFOD_EXECUTABLE] = dlsym(library, "debuginfod_find_executable");
	if (!begin || !set_progress || !set_data || !servers->end ||
	    !servers->find[DEBUGINFOD_DEBUG_FILE] || !servers->find[DEBUGINFOD_EXECUTABLE] ||
	    !(servers->client = begin()))
		return false;
	set_data(servers->client, servers);
	set_progress(servers->client, on_progress);
	if (!parse_unsigned(or_empty(getenv("DEBUGINFOD_MAXTIME")), &servers->users_maxtime))
		servers->users_maxtime = 0;
	/* Each retry of a download that we ended would overrun the limit by another second. */
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
	return true;
}

static void put_maxtime(uint64_t seconds)
{
	setenv("DEBUGINFOD_MAXTIME", message_format("%" PRIu64, seconds).text, true);
}

/*
 * The library caches a download that on_progress ends as a miss, so that for ten minutes a longer
 * limit would be of no use. One that runs into DEBUGINFOD_MAXTIME (elfutils 0.186) is not cached.
 * That counts whole seconds, and 0 is no limit. Gives false if the user's own value is shorter.
 */
static bool set_maxtime(const struct debuginfod *servers)
{
	uint64_t seconds = (servers->limit - servers->spent) / SECOND;
	seconds = seconds ? seconds : 1;
	bool is_ours = !servers->users_maxtime || seconds <= servers->users_maxtime;
	put_maxtime(is_ours ? seconds : servers->users_maxtime);
	return is_ours;
}

/*
 * Otherwise the next client, as for the other side of --diff, would take our value for the user's.
 */
static void restore_maxtime(const struct debuginfod *servers)
{
	put_maxtime(servers->users_maxtime);
}

char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_part part, const char *build_id,
		       const char *name)
{
	if (!servers->has_given_up && !servers->client && !load_library(servers)) {
		sink_say(servers->sink,
			 "warning: DEBUGINFOD_URLS is not used, as " LIBRARY " cannot be loaded");
		servers->has_given_up = true;
	}
	if (servers->has_given_up)
		return NULL;
	servers->name = name;
	servers->progress = progress_start(servers->sink);
	servers->started = monotonic_now();
	bool has_our_limit = set_maxtime(servers);
	char *path = NULL;
	int fd CLEANUP(close) =
		servers->find[part](servers->client, (const unsigned char *)build_id, 0, &path);
	progress_clear(&servers->progress);
	restore_maxtime(servers);
	servers->spent += monotonic_now() - servers->started;
	servers->has_given_up = servers->spent >= servers->limit || (fd == -ETIME && has_our_limit);
	if (servers->has_given_up)
		sink_say(
			servers->sink,
			"warning: gave up on debuginfod at %s after %s, so names may be missing; --debuginfod-limit allows longer",
			name, format_duration(servers->limit).text);
	return fd >= 0 ? path : NULL;
}

void debuginfod_close(struct debuginfod *servers)
{
	if (servers && servers->client)
		servers->end(servers->client);
	free(servers);
}

#else

char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_part part, const char *build_id,
		       const char *name)
{
	(void)part, (void)build_id, (void)name;
	if (!servers->has_given_up)
		sink_say(
			servers->sink,
			"warning: DEBUGINFOD_URLS is not used, as this oplite was built without debuginfod");
	servers->has_given_up = true;
	return NULL;
}

void debuginfod_close(struct debuginfod *servers)
{
	free(servers);
}

#endif
