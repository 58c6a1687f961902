#include "daemon/control/remote.h"

#include <fcntl.h>

#include "daemon/files/rotated.h"
#include "lib/base/escape.h"
#include "lib/cli/cli.h"
#include "lib/store/dbfile.h"

#define OWN_RECORDER_VARIABLE "OPLITE_RECORDER"

struct error *remote_tell_command(const struct output_options *place)
{
	if (!place)
		unsetenv(OWN_RECORDER_VARIABLE);
	else if (setenv(OWN_RECORDER_VARIABLE, path_absolute_name(output_path(place).text).text, 1))
		return error_no_memory();
	return NULL;
}

struct error *remote_set_save_name(struct request *request, const char *name)
{
	if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX - 32)
		return error_new(
			"'%s' is no name for a file in the session folder; choose one such as before",
			name);
	snprintf(request->argument, sizeof(request->argument), "%s%s", name,
		 ends_with(name, DBFILE_SUFFIX) ? "" : DBFILE_SUFFIX);
	if (!strcmp(request->argument, PREVIOUS_SESSION DBFILE_SUFFIX) ||
	    !strcmp(request->argument, CURRENT_SESSION DBFILE_SUFFIX))
		return error_new("the next recording would replace '%s'; choose another name",
				 name);
	return NULL;
}

/* A local session folder wins, or a --stop meant for a dead recorder would end the system's. */
static struct path find_database(const struct output_options *place)
{
	const char *own = or_empty(getenv(OWN_RECORDER_VARIABLE));
	if (*own && !place->database && !place->session_dir)
		return path_format("%s", own);
	struct path system =
		output_path(&(struct output_options){.session_dir = SYSTEM_SESSION_FOLDER});
	bool is_local = place->database || place->session_dir || !access(SESSION_FOLDER, F_OK);
	return is_local || !control_exists(system.text) ? output_path(place) : system;
}

/* Counted here, as the recorder's main thread must not wait for a disk. */
static struct error *add_finished_files(const char *database, struct text *status)
{
	int folder CLEANUP(close) =
		open(path_parent(database).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	rotated_list files CLEANUP_VECTOR = {0};
	if (folder >= 0)
		TRY(rotated_list_read(folder, &files));
	uint64_t size = 0, unshipped = 0;
	vector_for_each(file, &files) {
		size += file->stamp.size;
		unshipped += file->is_unshipped;
	}
	if (files.count)
		text_add(status, "finished: %s file%s (%s), %s waiting to be shipped\n",
			 group_digits(files.count).text, plural(files.count),
			 format_size(size).text, group_digits(unshipped).text);
	return text_check(status);
}

struct error *remote_run(const struct request *request, const struct output_options *place,
			 bool quiet)
{
	struct path database = find_database(place);
	struct text answer DEINIT(text_deinit) = {0};
	TRY(control_ask(database.text, request, &answer));
	if (request->kind != REQUEST_STATUS) {
		if (answer.length && !quiet)
			cli_say("%s", answer.data);
		return NULL;
	}
	TRY(add_finished_files(database.text, &answer));
	for (char *rest = quiet ? NULL : answer.data, *line;
	     (line = strsep(&rest, "\n")) && *line;) {
		put_visible(stdout, line);
		putchar('\n');
	}
	return cli_close_output(stdout, NULL);
}
