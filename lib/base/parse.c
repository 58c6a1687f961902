#include "lib/base/parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "lib/base/text.h"

enum {
	MAX_LIST_LENGTH = 1 << 17,
	MAX_GROWTH_PERCENT = 1000000
};

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool take_unsigned(const char **text, uint64_t *value)
{
	const char *start = skip_space(*text);
	if (!isdigit((unsigned char)*start))
		return false;
	char *end;
	errno = 0;
	*value = strtoull(start, &end, strncasecmp(start, "0x", 2) ? 10 : 16);
	bool fits = errno == 0;
	*text = skip_space(end);
	return fits;
}

/* Not strtod alone: that would take "nan", "-1" and "0x1p3". */
static bool take_decimal(const char **text, double *value)
{
	const char *start = skip_space(*text);
	size_t length = strspn(start, "0123456789.");
	char *end;
	*value = strtod(start, &end);
	*text = skip_space(end);
	return length && end == start + length;
}

bool parse_unsigned(const char *text, uint64_t *value)
{
	return take_unsigned(&text, value) && !*text;
}

struct error *parse_in_range(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	if (parse_unsigned(text, value) && *value >= min && *value <= max)
		return NULL;
	return error_new("'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, min, max);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const char letters[] = "KMGT";
	if (parse_unsigned(text, bytes))
		return true;
	char *end;
	double number = strtod(text, &end);
	const char *unit = skip_space(end);
	const char *letter = *unit ? strchr(letters, toupper((unsigned char)*unit++)) : NULL;
	unit += !strncasecmp(unit, "ib", 2) ? 2 : !strncasecmp(unit, "b", 1);
	if (end == text || !letter || *skip_space(unit))
		return false;
	number *= (double)(UINT64_C(1024) << 10 * (letter - letters));
	bool fits = number >= 0 && number < 1e18;
	*bytes = fits ? (uint64_t)number : 0;
	return fits;
}

static double unit_nanoseconds(const char *name, size_t length)
{
	static const struct {
		const char *names[6];
		double nanoseconds;
	} units[] = {
		{{"ns"}, 1},
		{{"us"}, 1e3},
		{{"ms", "msec"}, 1e6},
		{{"s", "sec", "secs", "second", "seconds"}, 1e9},
		{{"m", "min", "mins", "minute", "minutes"}, 60e9},
		{{"h", "hr", "hour", "hours"}, 3600e9},
		{{"d", "day", "days"}, 86400e9},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
		for (const char *const *known = units[i].names; *known; known++) {
			if (strlen(*known) == length && !strncasecmp(*known, name, length))
				return units[i].nanoseconds;
		}
	}
	return 0;
}

struct error *parse_duration(const char *text, uint64_t *nanoseconds)
{
	double total = 0;
	const char *at = text;
	for (bool first = true; first || *at; first = false) {
		double value, unit = 0;
		if (take_decimal(&at, &value)) {
			size_t length = 0;
			while (isalpha((unsigned char)at[length]))
				length++;
			unit = first && !*at ? 1e9 : unit_nanoseconds(at, length);
			at = skip_space(at + length);
		}
		if (unit == 0)
			return error_new("'%s' is not a length of time, such as 30s, 500ms or 2m",
					 text);
		total += value * unit;
	}
	if (total > 1e18)
		return error_new("'%s' is too long a time", text);
	*nanoseconds = (uint64_t)(total + 0.25);
	return NULL;
}

struct error *parse_positive_duration(const char *text, uint64_t *nanoseconds)
{
	TRY(parse_duration(text, nanoseconds));
	return *nanoseconds ? NULL : error_new("it must be longer than 0");
}

struct error *parse_path(const char *text, const char **path)
{
	*path = text;
	return *text ? NULL : error_new("the path is empty");
}

static bool is_percent(const char *text, double max, double *percent)
{
	return take_decimal(&text, percent) && *percent <= max &&
	       !*skip_space(text + (*text == '%'));
}

struct error *parse_percent(const char *text, double *percent)
{
	if (is_percent(text, 100, percent))
		return NULL;
	return error_new("'%s' is not a percentage from 0 to 100", text);
}

struct error *parse_growth(const char *text, double *percent)
{
	if (is_percent(text, MAX_GROWTH_PERCENT, percent))
		return NULL;
	return error_new("'%s' is not a percentage, such as 10 or 2.5%%", text);
}

/* Past the bracket that closes the one at `open`, or `open` itself if none does. */
static const char *past_brackets(const char *open)
{
	int close = *open == '<' ? '>' : ')', depth = 0;
	for (const char *at = open; *at; at++) {
		depth += (*at == *open) - (*at == close);
		if (!depth)
			return at + 1;
	}
	return open;
}

struct error *parse_list(struct pool *pool, const char *text, string_list *list)
{
	char *item CLEANUP(free) = malloc(strlen(text) + 1);
	TRY_ALLOC(item);
	while (*text) {
		size_t length = 0;
		for (const char *past = text;
		     *text && *text != '\n' && (*text != ',' || text < past); text++) {
			item[length] = '\0';
			bool is_operator =
				ends_with(item, "operator") || ends_with(item, "operator<");
			if (text >= past && strchr("<(", *text) && !is_operator)
				past = past_brackets(text);
			if (text[0] == '\\' && text[1] == ',')
				text++;
			item[length++] = *text;
		}
		item[length] = '\0';
		text += *text != '\0'; /* past the comma, or a line's end, which does for one */
		const char *kept = trim(item);
		if (*kept) {
			TRY(pool_adopt(pool, &kept));
			TRY(vector_push(list, kept));
		}
	}
	return NULL;
}

static bool take_range(const char **text, uint64_t *first, uint64_t *last)
{
	if (!take_unsigned(text, first))
		return false;
	*last = *first;
	if (**text != '-')
		return true;
	++*text;
	return take_unsigned(text, last) && *last >= *first;
}

struct error *parse_number_list(const char *text, int min, int max, int_list *list)
{
	const char *at = text;
	do {
		uint64_t first, last;
		if (!take_range(&at, &first, &last))
			return error_new("'%s' is not a list of numbers, such as 1,3-5", text);
		if (first < (uint64_t)min || last > (uint64_t)max)
			return error_new("'%s' has a number outside %d to %d", text, min, max);
		if (last - first + list->count >= MAX_LIST_LENGTH)
			return error_new("'%s' has over %d numbers", text, MAX_LIST_LENGTH);
		for (uint64_t number = first; number <= last; number++)
			TRY(vector_push(list, (int)number));
		at = skip_space(at + (*at == ','));
	} while (*at);

	vector_sort(list, compare_ints);
	size_t kept = 0;
	vector_for_each(number, list) {
		if (!kept || list->items[kept - 1] != *number)
			list->items[kept++] = *number;
	}
	list->count = kept;
	return NULL;
}

struct error *parse_choice(const char *text, const char *const *choices, const char *what,
			   int *index)
{
	const char *word = skip_space(text);
	struct text known DEINIT(text_deinit) = {0};
	for (int i = 0; choices[i]; i++) {
		size_t length = strlen(choices[i]);
		if (!strncasecmp(word, choices[i], length) && !*skip_space(word + length)) {
			*index = i;
			return NULL;
		}
		text_add_item(&known, ", ", choices[i]);
	}
	return error_new("unknown %s '%s'; choose from %s", what, text, text_string(&known));
}

struct error *parse_choices(const char *text, const char *const *choices, const char *what,
			    int_list *chosen)
{
	struct pool strings DEINIT(pool_deinit) = {0};
	string_list words CLEANUP_VECTOR = {0};
	TRY(parse_list(&strings, text, &words));
	vector_for_each(word, &words) {
		int index = 0;
		TRY(parse_choice(*word, choices, what, &index));
		if (!int_list_contains(chosen, index))
			TRY(vector_push(chosen, index));
	}
	return NULL;
}
