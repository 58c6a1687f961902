#include "daemon/runtimes/node_switch.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "daemon/runtimes/node_env_file.h"
#include "daemon/target/command.h"
#include "lib/base/subprocess.h"

/*
 * The jitdump has times and lines, but is buffered, so only the perf map survives a signal.
 * agent/preload.cjs takes these out of the variable again.
 */
#define FILE_OPTIONS "--perf-basic-prof --perf-prof"
#define FRAMES_OPTION "--interpreted-frames-native-stack"

/* Older ones refuse to start with these in NODE_OPTIONS, or put no pid in the name of their log. */
enum {
	OLDEST_NODE = 14
};

/* The major version, or 0 if it gives none. */
static long node_version(const char *name)
{
	struct path file;
	struct text said DEINIT(text_deinit) = {0};
	struct error *error CLEANUP(error_free) = command_find(name, &file);
	if (!error)
		error = subprocess_output((const char *[]){file.text, "--version", NULL}, -1,
					  &said);
	return !error && *text_string(&said) == 'v' ? strtol(said.data + 1, NULL, 10) : 0;
}

/* Also looks inside each argument, which may be a shell's script. */
static bool mentions(char *const *argv, const char *options, const char *word)
{
	for (; *argv; argv++) {
		if (strstr(*argv, word))
			return true;
	}
	return strstr(options, word);
}

/* V8 makes files here, and maps one executable. access() would tell root that /proc will do. */
static bool working_folder_suits_v8(void)
{
	int fd CLEANUP(close) = open(".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	struct statvfs system;
	return fd >= 0 && !fstatvfs(fd, &system) && !(system.f_flag & ST_NOEXEC) && system.f_bavail;
}

/* Only V8's own jitdump has lines. A snapshot loads only under the options that it was built with.
 */
static const char *choose_perf_options(char *const *argv, const char *users)
{
	if (mentions(argv, users, "--snapshot-blob") || mentions(argv, users, "--build-s") ||
	    mentions(argv, users, "--experimental-sea-config") || !working_folder_suits_v8() ||
	    node_version(argv[0]) < OLDEST_NODE)
		return NULL;
	/* V8 aborts if it is to make frames for its interpreter and may make no code. */
	return mentions(argv, users, "--jitless") ? FILE_OPTIONS : FILE_OPTIONS " " FRAMES_OPTION;
}

static void add_preload(struct text *value, const char *folder)
{
	/* Node.js 10 knows no quotes. */
	const char *quote = strpbrk(folder, " \"\\") ? "\"" : "";
	text_add(value, "--require %s", quote);
	for (; *folder; folder++)
		text_add(value, "%s%c", strchr("\"\\", *folder) ? "\\" : "", *folder);
	text_add(value, "/" NODE_PRELOAD_FILE "%s", quote);
}

struct error *node_switch_make(char *const *argv, const char *folder, struct text *value,
			       const char **perf_options)
{
	bool is_node = !strcmp(base_name(argv[0]), "node") || !strcmp(base_name(argv[0]), "nodejs");
	struct text from_file DEINIT(text_deinit) = {0};
	if (is_node)
		TRY(node_env_file_options(argv, &from_file));
	const char *users = getenv("NODE_OPTIONS");
	users = users ? users : text_string(&from_file);
	/* The permission model would refuse to read the preload, and end the program. */
	if (folder && !mentions(argv, users, "--permission") &&
	    !mentions(argv, users, "--experimental-permission"))
		add_preload(value, folder);
	*perf_options = is_node ? choose_perf_options(argv, users) : NULL;
	if (*perf_options)
		text_add(value, "%s%s", value->length ? " " : "", *perf_options);
	if (value->length && *users)
		text_add(value, " %s", users);
	return text_check(value);
}
