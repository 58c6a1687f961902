/* The known names that come nearest to one that was typed. */
#ifndef OPLITE_CLI_SUGGEST_H
#define OPLITE_CLI_SUGGEST_H

#include "lib/base/text.h"

enum {
	MAX_SUGGESTIONS = 4
};

/* Set `typed` in a zeroed one. It points to the names that it is shown. */
struct suggestions {
	const char *typed;
	struct suggestion {
		const char *name;
		size_t length, cost;
	} best[MAX_SUGGESTIONS];
};

void suggestions_consider(struct suggestions *all, const char *name, size_t length);
/* With commas between; nothing if none is near. */
void suggestions_add_to(const struct suggestions *all, struct text *text);

#endif
