/* Which words of the command line name the old profile, which the new, and which apply to both. */
#include <fnmatch.h>
#include <strings.h>

#include "report/compare/comparison.h"

static bool is_brace(const char *word)
{
	return !strcmp(word, "{") || !strcmp(word, "}") || !strcmp(word, "{}");
}

bool has_braces(char *const *operands)
{
	while (*operands && !is_brace(*operands))
		operands++;
	return *operands;
}

static struct error *add_own_word(struct compared_profile *side, const char *word)
{
	text_add_item(&side->title, " ", word);
	return vector_push(&side->words, word);
}

static struct error *split_at_braces(struct comparison *comparison, char *const *word,
				     string_list *common)
{
	size_t closed = 0;
	bool is_open = false;
	for (; *word; word++) {
		if (!is_brace(*word)) {
			TRY(is_open ? add_own_word(&comparison->sides[closed], *word)
				    : vector_push(common, *word));
			continue;
		}
		if (closed == SIDES || is_open == (**word == '{'))
			break;
		is_open = !strchr(*word, '}');
		closed += !is_open;
	}
	if (*word || closed != SIDES)
		return error_new("a differential profile needs two pairs of braces, each brace a "
				 "word of its own: { session:previous } { session:current }");
	return comparison->sides[OLD].words.count
		       ? NULL
		       : error_new("the first braces are empty; name the old profile in them, as "
				   "in { session:previous } { }");
}

static struct error *names_profile(const char *word, bool *does)
{
	struct profile_spec spec DEINIT(spec_deinit) = {0};
	TRY(spec_add_word(&spec, word));
	*does = !spec.filters.count && !spec.excluded_sessions.count;
	return NULL;
}

/* It would be taken for an image's name, and the other database for the old one. */
static bool is_mistyped_database(const char *word)
{
	return !strchr(word, ':') && !fnmatch("*.db?", word, 0) && access(word, F_OK);
}

static struct error *split_at_profiles(struct comparison *comparison, char *const *word,
				       string_list *common)
{
	string_list profiles CLEANUP_VECTOR = {0};
	for (; *word; word++) {
		bool does;
		TRY(names_profile(*word, &does));
		if (!does && is_mistyped_database(*word))
			return error_os(errno, "cannot read %s", *word);
		TRY(vector_push(does ? &profiles : common, *word));
	}
	/* Two sessions of one archive. */
	if ((profiles.count == 1 || profiles.count == SIDES + 1) &&
	    !strncasecmp(profiles.items[0], "archive:", strlen("archive:"))) {
		TRY(vector_push(common, profiles.items[0]));
		memmove(profiles.items, profiles.items + 1, --profiles.count * sizeof(char *));
	}
	if (profiles.count > SIDES)
		return error_new("--diff compares two profiles, and %zu are named; group the words "
				 "of each, as in { a.db b.db } { c.db }",
				 profiles.count);
	TRY(add_own_word(&comparison->sides[OLD],
			 profiles.count > OLD ? profiles.items[OLD] : "session:previous"));
	return add_own_word(&comparison->sides[NEW],
			    profiles.count > NEW ? profiles.items[NEW] : "session:current");
}

struct error *comparison_split_operands(struct comparison *comparison, const struct query *query,
					char *const *operands, string_list *common)
{
	if (has_braces(operands))
		return split_at_braces(comparison, operands, common);
	if (query->spec.databases.count)
		return error_new("--db would be on both sides; write --diff OLD NEW");
	return split_at_profiles(comparison, operands, common);
}
