#include "lib/cli/suggest.h"

#include <ctype.h>

enum {
	MAX_COMPARED = 96
};

static int fold(char letter)
{
	return letter == '-' ? '_' : tolower((unsigned char)letter);
}

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t row[MAX_COMPARED + 1];
	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 0; i < a_length; i++) {
		size_t diagonal = row[0]++;
		for (size_t j = 0; j < b_length; j++) {
			size_t replaced = diagonal + (fold(a[i]) != fold(b[j]));
			size_t moved = (row[j] < row[j + 1] ? row[j] : row[j + 1]) + 1;
			diagonal = row[j + 1];
			row[j + 1] = replaced < moved ? replaced : moved;
		}
	}
	return row[b_length];
}

void suggestions_consider(struct suggestions *all, const char *name, size_t length)
{
	const char *typed = all->typed;
	struct suggestion *best = all->best;
	size_t typed_length = strnlen(typed, MAX_COMPARED);
	if (length > MAX_COMPARED)
		return;
	size_t distance = edit_distance(typed, typed_length, name, length);
	const char *inside = typed_length >= 3 ? strcasestr(name, typed) : NULL;
	bool is_part = inside && inside + typed_length <= name + length;
	if (!is_part && distance > (typed_length < 6 ? 2 : typed_length / 3))
		return;
	/* A name that contains the word ranks just after one at an edit distance of 2. */
	struct suggestion candidate = {name, length,
				       is_part && distance > 2 ? 200 + distance : distance * 100};
	for (int i = 0; i < MAX_SUGGESTIONS && candidate.name; i++) {
		if (best[i].name && best[i].length == candidate.length &&
		    !strncasecmp(best[i].name, candidate.name, candidate.length))
			return;
		if (!best[i].name || candidate.cost < best[i].cost) {
			struct suggestion displaced = best[i];
			best[i] = candidate;
			candidate = displaced;
		}
	}
}

void suggestions_add_to(const struct suggestions *all, struct text *text)
{
	const struct suggestion *best = all->best;
	for (int i = 0; i < MAX_SUGGESTIONS && best[i].name; i++) {
		if (best[i].cost <= best[0].cost + 200)
			text_add(text, "%s%.*s", i ? ", " : "", (int)best[i].length, best[i].name);
	}
}
