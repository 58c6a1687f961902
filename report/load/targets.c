#include "report/load/targets.h"

#include "lib/base/file.h"

enum {
	MAX_TITLE_TARGETS = 3
};

/* The length of the first word of a command that text_add_shell_word quoted. */
static size_t word_length(const char *command)
{
	const char *at = command;
	for (bool is_quoted = false; *at && (is_quoted || *at != ' '); at++) {
		if (*at == '\'')
			is_quoted = !is_quoted;
		else if (*at == '\\' && !is_quoted && at[1])
			at++;
	}
	return (size_t)(at - command);
}

/* Where the ", on CPUs 0-3" that may end a target begins; or else the target's end. */
static const char *find_cpus(const char *target)
{
	for (const char *at = target; (at = strstr(at, ", on CPU")); at++) {
		const char *numbers = at + strlen(", on CPU");
		numbers += *numbers == 's';
		if (!numbers[strspn(numbers, "0123456789,- ")])
			return at;
	}
	return target + strlen(target);
}

/* Where the command begins in what target_describe wrote, up to `end`; NULL if there was none. */
static const char *find_command(const struct run *run, const char *end)
{
	static const char *const attached[] = {"cgroup ",    "the whole system", "process ",
					       "processes ", "thread ",          "threads "};
	/*
	 * Tells a command named "process" from a --pid target: only a command also ends the
	 * recorder's command line.
	 */
	size_t length = (size_t)(end - run->target), whole = strlen(run->command_line);
	if (whole > length && run->command_line[whole - length - 1] == ' ' &&
	    !memcmp(run->command_line + whole - length, run->target, length))
		return run->target;
	for (size_t i = 0; i < ARRAY_LENGTH(attached); i++) {
		if (!starts_with(run->target, attached[i]))
			continue;
		const char *link = strstr(run->target, " while running ");
		return link ? link + strlen(" while running ") : NULL;
	}
	return run->target;
}

/*
 * perf stores one command line, in which even the word after "--" may be an argument of the
 * program's. So that word is believed only if a program of its name ran.
 */
static void add_perf_target(const struct profile *profile, const struct run *run, struct text *text)
{
	struct path word = path_format("%.*s", (int)word_length(run->target), run->target);
	bool is_guess = !strcmp(run->target, run->command_line), has_several = false;
	const char *program = NULL;
	profile_for_each(task, &profile->tasks) {
		const struct app *app = &profile->apps.items[task->app];
		if (task->run != profile_id_of(run, &profile->runs) || app->kind != APP_PROGRAM)
			continue;
		const char *name = base_name(word.text);
		if (!is_guess && (!strcmp(name, app->name) || !strcmp(name, task->comm))) {
			text_add(text, "%s", word.text);
			return;
		}
		if (!strcmp(app->name, "perf") || !strcmp(task->comm, "perf-exec"))
			continue;
		has_several |= program && program != app->name;
		program = app->name;
	}
	text_add(text, "%s", program && !has_several ? program : "a recording by perf");
}

void add_bare_target(const struct profile *profile, const struct run *run, struct text *text)
{
	if (run->origin == ORIGIN_PERF) {
		add_perf_target(profile, run, text);
		return;
	}
	const char *cpus = find_cpus(run->target);
	const char *command = run->origin == ORIGIN_OPROFILE ? NULL : find_command(run, cpus);
	const char *end = command ? command + word_length(command) : cpus;
	text_add(text, "%.*s%s", (int)((end < cpus ? end : cpus) - run->target), run->target, cpus);
}

struct error *hide_arguments(struct profile *profile)
{
	profile_for_each(run, &profile->runs) {
		struct text bare DEINIT(text_deinit) = {0};
		add_bare_target(profile, run, &bare);
		TRY(text_check(&bare));
		TRY_ALLOC(run->target = pool_intern(&profile->strings, text_string(&bare)));
		TRY_ALLOC(run->command_line =
				  pool_intern(&profile->strings, run_origin_names[run->origin]));
	}
	return NULL;
}

void add_profile_title(const struct profile *profile, struct text *title)
{
	const char *named[MAX_TITLE_TARGETS];
	size_t count = 0;
	profile_for_each(run, &profile->runs) {
		bool is_named = false;
		for (size_t i = 0; i < count; i++)
			is_named |= !strcmp(named[i], run->target);
		if (is_named)
			continue;
		text_add_item(title, "; ", count < MAX_TITLE_TARGETS ? run->target : "...");
		if (count == MAX_TITLE_TARGETS)
			return;
		named[count++] = run->target;
	}
}
