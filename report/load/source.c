#include "report/load/source.h"

#include <glob.h>

#include "lib/base/confined.h"
#include "lib/oprofile/session.h"
#include "lib/store/combine/merge.h"
#include "lib/store/dbfile.h"

struct source {
	const char *key; /* its real path */
	const char *path;
	unsigned flags; /* of enum part_flags */
};

/* A session folder, and the list that its sessions are added to. */
struct session_search {
	const struct message_sink *sink;
	const char *archive; /* that the folder is in; may be NULL */
	const char *folder;
	struct pool *strings;
	struct table *sources;
	string_list *folders; /* those that were listed */
};

static bool is_folder(const char *path)
{
	struct stat status;
	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static struct error *add_source(const struct session_search *search, const char *path,
				unsigned flags)
{
	const char *real = pool_intern(search->strings, path_absolute(path).text);
	TRY_ALLOC(real);
	TRY(pool_adopt(search->strings, &path));
	struct source *source = table_upsert(search->sources, &real, NULL);
	TRY_ALLOC(source);
	if (!source->path || !(flags & PART_OPTIONAL))
		*source = (struct source){real, path, flags};
	return NULL;
}

static struct error *add_once(const struct session_search *search, const char *path)
{
	return add_source(search, path, search->archive ? PART_ARCHIVED : 0);
}

static bool is_excluded(const struct profile_spec *spec, const char *session)
{
	vector_for_each(excluded, &spec->excluded_sessions) {
		if (!strcmp(*excluded, session))
			return true;
	}
	return false;
}

static bool is_period(const char *name)
{
	return dbfile_is_rotated_name(name) || !strcmp(name, CURRENT_SESSION DBFILE_SUFFIX);
}

static size_t count_rotated_files(const struct session_search *search)
{
	string_list paths CLEANUP_VECTOR = {0};
	error_free(list_databases(search->folder, search->strings, &paths));
	size_t count = 0;
	vector_for_each(path, &paths)
		count += dbfile_is_rotated_name(base_name(*path));
	return count;
}

static struct error *refuse_folder(const char *folder)
{
	if (!is_folder(folder))
		return error_new("there is no folder %s", folder);
	struct path inner = path_format("%s%s*/", folder, ends_with(folder, "/") ? "" : "/");
	glob_t found DEINIT(globfree) = {0};
	bool has_deeper =
		!glob(path_format("%s*" DBFILE_SUFFIX, inner.text).text, GLOB_NOSORT, NULL, &found);
	return error_new("%s is a folder with no databases (*" DBFILE_SUFFIX "); %s%s", folder,
			 has_deeper ? "try " : "for OProfile's sessions, use --session-dir",
			 has_deeper ? inner.text : "");
}

/* A word that names no profile is taken for an image's name, which a folder may have too. */
static struct error *check_meant_no_folder(const struct profile_spec *spec, bool has_profile)
{
	vector_for_each(word, &spec->either_images) {
		if (ends_with(*word, "/") || (!has_profile && is_folder(*word)))
			return refuse_folder(*word);
	}
	return NULL;
}

static bool is_excluded_file(const struct profile_spec *spec, const char *name)
{
	int length = (int)(strlen(name) - strlen(DBFILE_SUFFIX));
	return is_excluded(spec, path_format("%.*s", length, name).text);
}

/* A recorder may be deleting its old files meanwhile, so each is PART_OPTIONAL. */
static struct error *add_folder(const struct profile_spec *spec,
				const struct session_search *search, const char *folder,
				bool periods_only)
{
	string_list paths CLEANUP_VECTOR = {0};
	TRY(list_databases(folder, search->strings, &paths));
	if (!paths.count)
		return refuse_folder(folder);
	vector_for_each(path, &paths) {
		const char *name = base_name(*path);
		if ((periods_only && !is_period(name)) || is_excluded_file(spec, name))
			continue;
		if (paths.count > 1 && !strcmp(name, PREVIOUS_SESSION DBFILE_SUFFIX))
			sink_say(
				search->sink,
				"%s is counted too; --session-dir %s reads only the last recording",
				*path, folder);
		TRY(add_source(search, *path, paths.count > 1 ? PART_OPTIONAL : 0));
	}
	return vector_push(search->folders, folder);
}

/*
 * A rotation may have renamed current.db between listing and opening, so the folders are listed
 * again.
 */
static struct error *add_newly_rotated(const struct profile_spec *spec,
				       const struct session_search *search)
{
	string_list paths CLEANUP_VECTOR = {0};
	vector_for_each(folder, search->folders)
		TRY(list_databases(*folder, search->strings, &paths));
	search->folders->count = 0;
	vector_for_each(path, &paths) {
		const char *name = base_name(*path);
		if (dbfile_is_rotated_name(name) && !is_excluded_file(spec, name))
			TRY(add_source(search, *path, PART_OPTIONAL));
	}
	return NULL;
}

static struct path locate(const struct session_search *search, const char *name, const char *suffix)
{
	struct path path = path_format("%s%s%s%s", search->folder,
				       ends_with(search->folder, "/") ? "" : "/", name, suffix);
	return search->archive ? confined_path(search->archive, path.text) : path;
}

/* Lists oplite's sessions, and then OProfile's. */
static struct error *list_sessions(const struct session_search *search, string_list *names)
{
	for (int pass = 0; pass < 2; pass++) {
		const char *inner = pass ? OPROFILE_SAMPLES "/" : "";
		DIR *listing CLEANUP(closedir) = opendir(locate(search, inner, "").text);
		for (const struct dirent *entry; listing && (entry = readdir(listing));) {
			const char *name = entry->d_name;
			if (*name == '.' || !(pass ? is_folder(locate(search, inner, name).text)
						   : ends_with(name, DBFILE_SUFFIX)))
				continue;
			size_t length = strlen(name) - (pass ? 0 : strlen(DBFILE_SUFFIX));
			TRY_ALLOC(name = pool_intern_bytes(search->strings, name, length));
			TRY(vector_push(names, name));
		}
	}
	vector_sort(names, compare_strings);
	return NULL;
}

static struct error *no_such_session(const struct session_search *search, const char *path)
{
	string_list names CLEANUP_VECTOR = {0};
	TRY(list_sessions(search, &names));
	struct text found DEINIT(text_deinit) = {0};
	for (size_t i = 0; i < names.count && found.length < 200; i++) {
		if (!i || names.items[i] != names.items[i - 1])
			text_add(&found, "%ssession:%s", i ? ", " : "", names.items[i]);
	}
	if (found.length)
		return error_new("there is no %s; that folder has %s", path, found.data);
	if (search->archive)
		return error_new(
			"%s is no archive, as it has no profile in %s; name the folder that " OPARCHIVE
			" wrote",
			search->archive, search->folder + 1);
	return error_new("there is no %s; record a profile with " OPERF ", or name one with "
			 "--session-dir or --db",
			 path);
}

static struct error *add_session_at(struct session_search search, const char *name)
{
	bool is_whole = ends_with(name, DBFILE_SUFFIX) || !access(name, F_OK);
	struct path path = path_format("%s%s", name, is_whole ? "" : DBFILE_SUFFIX);
	struct path parent = path_parent(path.text);
	search.archive = NULL;
	search.folder = parent.text;
	if (access(path.text, F_OK) && errno == ENOENT)
		return no_such_session(&search, path.text);
	return add_once(&search, path.text);
}

static struct error *add_session(const struct session_search *search, const char *name)
{
	if (*name == '.' || *name == '/')
		return add_session_at(*search, name);
	struct path ours =
		locate(search, name, ends_with(name, DBFILE_SUFFIX) ? "" : DBFILE_SUFFIX);
	if (!access(ours.text, F_OK) || errno != ENOENT)
		return add_once(search, ours.text);
	struct path old = locate(search, OPROFILE_SAMPLES "/", name);
	return !access(old.text, F_OK) || errno == EACCES ? add_once(search, old.text)
							  : no_such_session(search, ours.text);
}

/* An archive of one session needs no name for it. */
static struct error *add_default_session(const struct profile_spec *spec,
					 const struct session_search *search)
{
	string_list names CLEANUP_VECTOR = {0};
	if (search->archive)
		TRY(list_sessions(search, &names));
	const char *name = names.count == 1 ? names.items[0] : CURRENT_SESSION;
	return is_excluded(spec, name) ? NULL : add_session(search, name);
}

const char *default_session_folder(const struct message_sink *sink)
{
	if (is_folder(SESSION_FOLDER) || !is_folder(SYSTEM_SESSION_FOLDER))
		return SESSION_FOLDER;
	sink_say(sink, "using " SYSTEM_SESSION_FOLDER ", as this folder has no " SESSION_FOLDER);
	return SYSTEM_SESSION_FOLDER;
}

static struct error *find_sources(const struct profile_spec *spec, const char *session_dir,
				  bool by_clock, struct session_search search)
{
	vector_for_each(path, &spec->databases) {
		TRY(is_folder(*path) && !oprofile_is_session(*path)
			    ? add_folder(spec, &search, *path, false)
			    : add_once(&search, *path));
	}
	if (spec->databases.count && !spec->sessions.count)
		return NULL;
	search.archive = spec->archive;
	search.folder = spec->archive ? SYSTEM_SESSION_FOLDER
			: session_dir ? session_dir
				      : default_session_folder(search.sink);
	if (!spec->archive && !access(search.folder, F_OK) && !is_folder(search.folder))
		return error_new("%s is not a folder; a database is named with --db",
				 search.folder);
	vector_for_each(session, &spec->sessions) {
		if (!is_excluded(spec, *session))
			TRY(add_session(&search, *session));
	}
	if (spec->sessions.count)
		return NULL;
	if (spec->archive)
		return add_default_session(spec, &search);
	size_t rotated = count_rotated_files(&search);
	bool has_current = !access(locate(&search, CURRENT_SESSION, DBFILE_SUFFIX).text, F_OK);
	TRY(check_meant_no_folder(spec,
				  has_current || rotated ||
					  is_folder(locate(&search, OPROFILE_SAMPLES, "").text)));
	/* A rotating recorder that has stopped leaves no current session. */
	if (rotated && (by_clock || !has_current))
		return add_folder(spec, &search, search.folder, true);
	if (rotated)
		sink_say(
			search.sink,
			"%s finished file%s not read; add --from -1h, or name the folder as an argument",
			group_digits(rotated).text, rotated == 1 ? " is" : "s are");
	return add_default_session(spec, &search);
}

static bool is_oprofile_session(const struct source *source)
{
	return !(source->flags & PART_OPTIONAL) && is_folder(source->path);
}

static struct error *read_source(const struct source *source, struct finder *finder,
				 struct profile *profile)
{
	if (is_oprofile_session(source))
		return oprofile_read_session(profile, source->path, finder, false);
	return source->flags & PART_ARCHIVED ? profile_add_archived_file(profile, source->path)
					     : profile_add_file(profile, source->path);
}

struct error *source_open(const struct profile_spec *spec, const char *session_dir,
			  const struct window *window, struct finder *finder,
			  struct profile *profile)
{
	struct combination combination DEINIT(combination_deinit) = {.sink = finder->sink};
	struct table sources DEINIT(table_deinit) = TABLE_OF(struct source);
	bool by_clock = window_is_on_clock(window);
	bool omits_large_tables = profile->omits_large_tables;
	string_list folders CLEANUP_VECTOR = {0};
	struct session_search search = {.sink = finder->sink,
					.strings = &combination.strings,
					.sources = &sources,
					.folders = &folders};
	TRY(find_sources(spec, session_dir, by_clock, search));
	if (!sources.count)
		return error_new("session-exclude: leaves no session to read");
	for (size_t i = 0; i < sources.count; i++) {
		const struct source *source = table_at(&sources, i);
		bool is_part = sources.count > 1 && !is_oprofile_session(source);
		unsigned flags =
			source->flags | (omits_large_tables ? PART_WITHOUT_LARGE_TABLES : 0);
		TRY(is_part ? combination_add_file(&combination, source->path, flags)
			    : read_source(source, finder, profile));
		if (i + 1 == sources.count)
			TRY(add_newly_rotated(spec, &search));
		if (is_part)
			continue;
		/* The runs of one plain file follow each other, with no gaps. */
		if (sources.count == 1 && !by_clock && !spec->hosts.count &&
		    !profile_was_merged(profile))
			return NULL;
		TRY(combination_add_profile(&combination, profile));
	}
	if (!combination.runs.count)
		return error_new("none of the databases could be read");
	TRY(choose_runs(&combination, spec, window));
	TRY(combination_load(&combination, profile));
	profile->time_zero = find_time_zero(&combination);
	if (combination.repeats)
		sink_say(finder->sink, "left out %zu repeat%s of a run", combination.repeats,
			 plural(combination.repeats));
	return NULL;
}
