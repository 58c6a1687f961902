#include "report/views/sessions.h"

#include "lib/base/escape.h"
#include "lib/base/message.h"
#include "lib/cli/cli.h"
#include "lib/cli/moment.h"
#include "lib/cli/row_writer.h"
#include "lib/store/combine/combine.h"
#include "lib/store/dbfile.h"
#include "report/load/source.h"

/* The start, state and target are those of a file's last run. */
struct session {
	const char *name, *state, *target;
	uint64_t age; /* 0 for current, then previous, then the rest */
	uint64_t started, duration, size, runs;
};

typedef VECTOR(struct session) session_list;

static struct message describe_state(const struct profile *profile, const struct run *run)
{
	if (!run->finished)
		return message_format(profile->files.items->being_recorded ? "recording"
									   : "unfinished");
	return run->exit_status.is_known && run->exit_status.value
		       ? message_format("exit %d", run->exit_status.value)
		       : message_format("finished");
}

static struct error *read_session(const char *path, struct pool *strings, struct session *session)
{
	const char *name = base_name(path);
	name = pool_intern_bytes(strings, name, strlen(name) - strlen(DBFILE_SUFFIX));
	TRY_ALLOC(name);
	*session = (struct session){.name = name, .state = "unreadable", .target = "", .age = 2};
	if (!strcmp(name, CURRENT_SESSION) || !strcmp(name, PREVIOUS_SESSION))
		session->age = !strcmp(name, PREVIOUS_SESSION);
	struct profile profile DEINIT(profile_deinit) = {0};
	struct error *error CLEANUP(error_free) = profile_peek_at_file(&profile, path, false);
	if (error) {
		cli_say("warning: %s", error->message);
		return NULL;
	}
	session->size = profile.files.items->size;
	session->state = "empty";
	profile_for_each(run, &profile.runs) {
		session->runs++;
		session->duration += run->duration;
		session->started = run->started;
		TRY_ALLOC(session->target = pool_intern(strings, run->target));
		TRY_ALLOC(session->state =
				  pool_intern(strings, describe_state(&profile, run).text));
	}
	return NULL;
}

static int compare_sessions(const void *left, const void *right)
{
	const struct session *a = left, *b = right;
	int order = COMPARE(a->age, b->age);
	order = order ? order : COMPARE(b->started, a->started);
	return order ? order : strcmp(a->name, b->name);
}

static void print_text(FILE *out, const session_list *sessions, bool has_titles)
{
	int width = (int)strlen("session");
	vector_for_each(session, sessions)
		width = (int)strlen(session->name) > width ? (int)strlen(session->name) : width;
	if (has_titles)
		fprintf(out, "%-*s  %-25s  %10s  %9s  %4s  %-10s  %s\n", width, "session",
			"started", "length", "size", "runs", "state", "target");
	vector_for_each(session, sessions) {
		put_visible(out, session->name);
		fprintf(out, "%*s  %-25s  %10s  %9s  %4s  %-10s  ",
			width - (int)strlen(session->name), "",
			session->runs ? format_clock(session->started / SECOND).text : "",
			format_duration(session->duration).text, format_size(session->size).text,
			group_digits(session->runs).text, session->state);
		put_visible(out, session->target);
		fputc('\n', out);
	}
}

static void print_rows(struct row_writer *writer, const session_list *sessions)
{
	row_writer_add_columns(writer, "session", "started", "seconds", "bytes", "runs", "state",
			       "target");
	row_writer_begin(writer);
	vector_for_each(session, sessions) {
		row_writer_text(writer, session->name);
		row_writer_number_or_empty(writer, session->runs, session->started / SECOND);
		row_writer_decimal(writer, (double)session->duration / SECOND, 3);
		row_writer_number(writer, session->size);
		row_writer_number(writer, session->runs);
		row_writer_text(writer, session->state);
		row_writer_text(writer, session->target);
	}
	row_writer_end(writer);
}

struct error *show_sessions(const struct query *query)
{
	const string_list *named = &query->spec.databases;
	if (named->count > 1 || query->spec.filters.count || query->spec.sessions.count ||
	    query->spec.archive)
		return error_new("--sessions lists one session folder, and takes no specification");
	const char *folder = named->count         ? *named->items
			     : query->session_dir ? query->session_dir
						  : default_session_folder(&cli_sink);
	struct pool strings DEINIT(pool_deinit) = {0};
	string_list paths CLEANUP_VECTOR = {0};
	if (!access(folder, F_OK) || errno != ENOENT)
		TRY(list_all_databases(folder, &strings, &paths));
	if (!paths.count)
		return error_new("there are no recordings in %s; make one with " OPERF ", or name "
				 "another folder with --session-dir",
				 folder);
	session_list sessions CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&sessions, paths.count));
	for (size_t i = 0; i < paths.count; i++)
		TRY(read_session(paths.items[i], &strings, &sessions.items[i]));
	vector_sort(&sessions, compare_sessions);
	struct row_writer writer = {.format = query->shown.format,
				    .no_titles = query->shown.no_header};
	TRY(query_open_output(query, &writer.out));
	if (writer.format == FORMAT_TEXT)
		print_text(writer.out, &sessions, !writer.no_titles);
	else
		print_rows(&writer, &sessions);
	return cli_close_output(writer.out, query->output_file);
}
