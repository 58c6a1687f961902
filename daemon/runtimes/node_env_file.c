#include "daemon/runtimes/node_env_file.h"

#include "lib/base/file.h"

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

/* A quoted value may span lines, and any other ends at a comment. Gives what follows it. */
static const char *read_value(const char *at, struct text *value)
{
	const char *quote = *at && strchr("\"'`", *at) ? strchr(at + 1, *at) : NULL;
	const char *start = quote ? at + 1 : at, *end = quote ? quote : at + strcspn(at, "#\r\n");
	if (value) {
		text_deinit(value);
		text_add(value, "%.*s", (int)(end - start), start);
	}
	return end;
}

static void find_options(const char *at, struct text *options)
{
	for (; *at; at += strcspn(at, "\n"), at += *at != '\0') {
		at = skip_blanks(at);
		const char *name =
			starts_with(at, "export ") ? skip_blanks(at + strlen("export ")) : at;
		size_t length = strcspn(name, "= \t\n#");
		const char *sign = skip_blanks(name + length);
		bool is_wanted =
			length == strlen("NODE_OPTIONS") && starts_with(name, "NODE_OPTIONS");
		if (*sign == '=')
			at = read_value(skip_blanks(sign + 1), is_wanted ? options : NULL);
	}
}

/* The file that an argument names, or NULL. */
static const char *named_file(char *const *word)
{
	static const char *const options[] = {"--env-file", "--env-file-if-exists"};
	for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
		const char *rest =
			starts_with(*word, options[i]) ? *word + strlen(options[i]) : "-";
		if (!*rest || *rest == '=')
			return *rest ? rest + 1 : word[1];
	}
	return NULL;
}

struct error *node_env_file_options(char *const *argv, struct text *options)
{
	for (; *argv && strcmp(*argv, "--") != 0; argv++) {
		/* A pipe can be read only once, and is left for node. So is the report of an error.
		 */
		const char *path = named_file(argv);
		int fd CLEANUP(close) = path ? open_regular(path) : -1;
		struct text content DEINIT(text_deinit) = {0};
		if (fd < 0)
			continue;
		TRY(read_file(path_of_fd(fd).text, &content));
		find_options(text_string(&content), options);
	}
	return text_check(options);
}
