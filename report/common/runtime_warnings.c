#include "report/common/runtime_warnings.h"

#include <fnmatch.h>

#include "lib/cli/cli.h"

#define WORRYING_SHARE 5.0

static const struct interpreter {
	const char *functions[2];
	const char *remedy;
} interpreters[] = {
	{{"_PyEval_EvalFrameDefault*", "_TAIL_CALL_*"},
	 "Python 3.12 and later names its functions only if it is started with " OPERF " --jit"},
	{{"Builtins_InterpreterEntryTrampoline", "Builtins_*Handler"},
	 "Node.js names interpreted functions only if it is started with " OPERF " --jit"},
};

struct hidden_share {
	const char *remedy;
	double percent;
};

static const char *interpreter_remedy(const char *function)
{
	for (size_t i = 0; function && i < ARRAY_LENGTH(interpreters); i++) {
		for (size_t j = 0; j < ARRAY_LENGTH(interpreters[i].functions); j++) {
			const char *pattern = interpreters[i].functions[j];
			if (*pattern == *function && !fnmatch(pattern, function, 0))
				return interpreters[i].remedy;
		}
	}
	return NULL;
}

static bool has_jit_frame(const struct profile *profile, row_id stack)
{
	for (; stack; stack = profile->stacks.items[stack].parent) {
		const struct frame *frame =
			&profile->frames.items[profile->stacks.items[stack].frame];
		if (profile->images.items[frame->image].kind == IMAGE_JIT)
			return true;
	}
	return false;
}

/* The recorder has stored the remedy for a runtime's anonymous memory, if it knew the runtime. */
static const char *remedy_for(const struct profile *profile, const struct sample_group *group)
{
	const struct frame *frame = group_frame(profile, group);
	const struct image *image = &profile->images.items[frame->image];
	if (image->kind == IMAGE_ANONYMOUS)
		return strstr(or_empty(image->problem), " --jit") ? image->problem : NULL;
	const char *remedy = interpreter_remedy(profile->symbols.items[frame->symbol].name);
	return remedy && !has_jit_frame(profile, group->key.stack) ? remedy : NULL;
}

void warn_of_runtimes(const struct selection *selection, group_share *share_of, uint64_t samples,
		      struct text *remarks)
{
	/* A profile from elsewhere can have any number of different remedies. */
	struct hidden_share shares[8] = {0};
	struct hidden_share *const end = shares + ARRAY_LENGTH(shares);
	selection_for_each(group, selection) {
		const char *remedy = remedy_for(selection->profile, group);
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
