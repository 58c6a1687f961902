#include "report/common/runtime_warnings.h"

#include <fnmatch.h>

#include "lib/cli/cli.h"
#include "lib/symbolize/runtimes.h"

#define WORRYING_SHARE 5.0

/* Which runtimes a profile has, and whether they named their programs' functions. */
struct survey {
	bool is_seen[RUNTIMES], has_functions[RUNTIMES];
	bool has_interpreted_javascript;
};

/* The recorder's command line ends with the target, whose options are its own. */
static bool was_recorded_with_jit(const struct profile *profile, const struct image *image)
{
	const struct run *run = &profile->runs.items[image->run];
	const char *line = or_empty(run->command_line), *target = or_empty(run->target);
	const char *option = strstr(line, " --jit ");
	return option && (!ends_with(line, target) || strlen(option) > strlen(target));
}

/* The recorder has stored the remedy for a runtime's anonymous memory, if it knew the runtime. */
static enum runtime runtime_of_image(const struct image *image)
{
	if (image->kind == IMAGE_ANONYMOUS)
		return runtime_of_remedy(or_empty(image->problem));
	if (image->kind != IMAGE_FILE)
		return NO_RUNTIME;
	enum runtime runtime = runtime_of_library(image->path);
	return runtime ? runtime : runtime_of_launcher(image->path);
}

struct message runtime_image_remedy(const struct profile *profile, const struct image *image)
{
	enum runtime runtime = runtime_of_image(image);
	if (!runtime)
		return (struct message){0};
	const char *python = runtime == RUNTIME_PYTHON ? strstr(image->path, "python") : NULL;
	for (const char *later; python && (later = strstr(python + 1, "python"));)
		python = later;
	char *end = NULL;
	long major = python ? strtol(python + strlen("python"), &end, 10) : 0;
	long minor = major && *end == '.' ? strtol(end + 1, NULL, 10) : -1;
	if (minor >= 0 && (major == 2 || (major == 3 && minor < 12)))
		return message_format("Python %ld.%ld is too old to name its functions; " OPERF
				      " --jit needs Python 3.12 or later",
				      major, minor);
	/* The JVM's remedy covers both cases. */
	if (runtime == RUNTIME_JAVA || !was_recorded_with_jit(profile, image))
		return message_format("%s", runtime_remedy(runtime));
	return message_format(
		"the %s runtime was asked to name its code, but did not name this; %s",
		runtime_name(runtime),
		runtime == RUNTIME_PYTHON
			? "it may be older than 3.12, or have -E, -I or a fresh environment"
			: "it may have had a fresh environment, or left this code out of its list");
}

static void survey_profile(const struct profile *profile, const enum runtime *owners,
			   struct survey *survey)
{
	profile_for_each(image, &profile->images) {
		if (image->kind == IMAGE_ANONYMOUS ||
		    (image->kind == IMAGE_FILE && runtime_of_library(image->path)))
			survey->is_seen[owners[profile_id_of(image, &profile->images)]] = true;
	}
	profile_for_each(symbol, &profile->symbols) {
		enum runtime owner = owners[symbol->image];
		if (owner && symbol->name && !survey->is_seen[owner])
			survey->is_seen[owner] = runtime_has_symbol(owner, symbol->name);
		if (profile->images.items[symbol->image].kind != IMAGE_JIT || !symbol->name)
			continue;
		struct text plain DEINIT(text_deinit) = {0};
		survey->has_functions[runtime_of_function(symbol->name, &plain)] = true;
		survey->has_interpreted_javascript |= strstr(symbol->name, ":~") != NULL;
	}
}

/*
 * A runtime that named nothing hides the program in all of its own samples. A flat report has not
 * loaded the stacks, so those in the C library and the kernel beneath it are not counted.
 */
static bool hides_function(const struct survey *survey, enum runtime runtime,
			   const struct image *image, const char *function)
{
	if (!runtime || !survey->is_seen[runtime])
		return false;
	if (image->kind == IMAGE_ANONYMOUS || !survey->has_functions[runtime])
		return true;
	return !survey->has_interpreted_javascript && function &&
	       (!strcmp(function, "Builtins_InterpreterEntryTrampoline") ||
		!fnmatch("Builtins_*Handler", function, 0));
}

static struct message language_remedy(const struct profile *profile, const char *language)
{
	profile_for_each(image, &profile->images) {
		enum runtime runtime = runtime_of_image(image);
		if (runtime && !strcmp(runtime_name(runtime), language))
			return runtime_image_remedy(profile, image);
	}
	return message_format("record with " OPERF " --jit");
}

struct error *warn_of_runtimes(const struct selection *selection, group_share *share_of,
			       uint64_t samples, struct text *remarks)
{
	const struct profile *profile = selection->profile;
	enum runtime *owners CLEANUP(free) = calloc(profile->images.count + 1, sizeof(*owners));
	double *by_image CLEANUP(free) = calloc(profile->images.count + 1, sizeof(*by_image));
	TRY_ALLOC(owners && by_image);
	bool has_runtime = false;
	profile_for_each(image, &profile->images) {
		row_id id = profile_id_of(image, &profile->images);
		owners[id] = runtime_of_image(image);
		has_runtime |= owners[id] != NO_RUNTIME;
	}
	if (!has_runtime)
		return NULL;
	struct survey survey = {0};
	survey_profile(profile, owners, &survey);
	double shares[RUNTIMES] = {0};
	row_id worst[RUNTIMES] = {0};
	selection_for_each(group, selection) {
		const struct frame *frame = group_frame(profile, group);
		enum runtime runtime = owners[frame->image];
		if (!hides_function(&survey, runtime, &profile->images.items[frame->image],
				    profile->symbols.items[frame->symbol].name))
			continue;
		double share = share_of(selection, group, samples);
		shares[runtime] += share;
		by_image[frame->image] += share;
		if (by_image[frame->image] > by_image[worst[runtime]])
			worst[runtime] = frame->image;
	}
	for (enum runtime runtime = NO_RUNTIME + 1; runtime < RUNTIMES; runtime++) {
		if (shares[runtime] >= WORRYING_SHARE)
			cli_remark(
				remarks,
				"warning: at least %.0f%% of the samples do not show the program's own function: %s",
				shares[runtime],
				runtime_image_remedy(profile,
						     &profile->images.items[worst[runtime]])
					.text);
	}
	return NULL;
}

void warn_of_language(const struct selection *selection, group_share *share_of, uint64_t samples,
		      struct text *remarks)
{
	const struct profile *profile = selection->profile;
	const char *language = selection->options->unnamed_language;
	struct message stand_in = message_format("[%s runtime", language);
	double share = 0;
	selection_for_each(group, selection) {
		const char *name = profile->symbols.items[group_frame(profile, group)->symbol].name;
		if (name && starts_with(name, stand_in.text))
			share += share_of(selection, group, samples);
	}
	if (share >= WORRYING_SHARE)
		cli_remark(
			remarks,
			"warning: no %s function has a name in this profile, so --hide-runtime can show none; %s",
			language, language_remedy(profile, language).text);
}
