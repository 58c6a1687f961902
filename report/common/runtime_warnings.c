#include "report/common/runtime_warnings.h"

#include <fnmatch.h>

#include "lib/base/message.h"
#include "lib/cli/cli.h"

#define WORRYING_SHARE 5.0

static const struct interpreter {
	const char *functions[2];
	const char *named; /* what the functions that it runs are called, if they have frames */
	const char *remedy;
} interpreters[] = {
	{{"_PyEval_EvalFrameDefault*", "_TAIL_CALL_*"},
	 "py::*",
	 "Python 3.12 and later names its functions only if it is started with " OPERF " --jit"},
	{{"Builtins_InterpreterEntryTrampoline", "Builtins_*Handler"},
	 "*:~*",
	 "Node.js names interpreted functions only if it is started with " OPERF " --jit"},
};

struct hidden_share {
	const char *remedy;
	double percent;
};

/* A bit for each interpreter that has no such frames. A flat report has not loaded the stacks. */
static unsigned find_opaque_interpreters(const struct profile *profile)
{
	unsigned opaque = ~0U;
	profile_for_each(symbol, &profile->symbols) {
		if (profile->images.items[symbol->image].kind != IMAGE_JIT)
			continue;
		for (size_t i = 0; i < ARRAY_LENGTH(interpreters); i++) {
			if ((opaque >> i & 1) && !fnmatch(interpreters[i].named, symbol->name, 0))
				opaque &= ~(1U << i);
		}
	}
	return opaque;
}

static const char *interpreter_remedy(const char *function, unsigned opaque)
{
	for (size_t i = 0; function && i < ARRAY_LENGTH(interpreters); i++) {
		for (size_t j = 0; (opaque >> i & 1) && j < ARRAY_LENGTH(interpreters[i].functions);
		     j++) {
			const char *pattern = interpreters[i].functions[j];
			if (*pattern == *function && !fnmatch(pattern, function, 0))
				return interpreters[i].remedy;
		}
	}
	return NULL;
}

/* The recorder has stored the remedy for a runtime's anonymous memory, if it knew the runtime. */
static const char *remedy_for(const struct profile *profile, const struct sample_group *group,
			      unsigned opaque)
{
	const struct frame *frame = group_frame(profile, group);
	const struct image *image = &profile->images.items[frame->image];
	if (image->kind == IMAGE_ANONYMOUS)
		return strstr(or_empty(image->problem), " --jit") ? image->problem : NULL;
	return interpreter_remedy(profile->symbols.items[frame->symbol].name, opaque);
}

void warn_of_runtimes(const struct selection *selection, group_share *share_of, uint64_t samples,
		      struct text *remarks)
{
	/* A profile from elsewhere can have any number of different remedies. */
	struct hidden_share shares[8] = {0};
	struct hidden_share *const end = shares + ARRAY_LENGTH(shares);
	unsigned opaque = find_opaque_interpreters(selection->profile);
	selection_for_each(group, selection) {
		const char *remedy = remedy_for(selection->profile, group, opaque);
		struct hidden_share *share = remedy ? shares : end;
		while (share < end && share->remedy && strcmp(share->remedy, remedy) != 0)
			share++;
		if (share < end)
			*share = (struct hidden_share){
				remedy, share->percent + share_of(selection, group, samples)};
	}
	for (const struct hidden_share *share = shares; share < end; share++) {
		if (share->percent >= WORRYING_SHARE)
			cli_remark(
				remarks,
				"warning: %.0f%% of the samples do not show the program's own function: %s",
				share->percent, share->remedy);
	}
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
			"warning: no %s function has a name in this profile, so --hide-runtime can show none; record with " OPERF
			" --jit",
			language);
}
