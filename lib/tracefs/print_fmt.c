#include "lib/tracefs/print_fmt.h"

#include <ctype.h>

#define OPENING "\nprint fmt: \""
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* libtraceevent's parser is recursive. */
enum {
	MAX_DEPTH = 64,
	MAX_ARGUMENT_LENGTH = 32768,
	MAX_CONVERSION_LENGTH = 8
};

struct span {
	const char *start, *end;
};

/* Conversions that follow one another with only punctuation between, as in "%d,%d". */
struct conversion_run {
	struct span conversions, arguments;
	bool has_names;
};

void field_print_fmt_deinit(struct field_print_fmt *found)
{
	text_deinit(&found->conversions);
	text_deinit(&found->arguments);
}

/* Gives the closing quote, or the end of the text. */
static const char *end_of_literal(const char *opening)
{
	const char *at = opening + 1;
	while (*at && *at != *opening)
		at += *at == '\\' && at[1] ? 2 : 1;
	return at;
}

static bool is_word(const char *at, size_t length, const char *word)
{
	return length == strlen(word) && !strncmp(at, word, length);
}

struct argument {
	struct span text; /* from its comma */
	bool has_field, has_names, is_unusable;
};

static const char *take_word(const char *at, const char *field, struct argument *argument)
{
	size_t length = strspn(at, WORD_CHARACTERS);
	const char *end = at + length;
	if (is_word(at, length, "REC")) {
		at = end + (starts_with(end, "->") ? 2 : 0);
		length = strspn(at, WORD_CHARACTERS);
		*(is_word(at, length, field) ? &argument->has_field : &argument->is_unusable) =
			true;
		return at + length;
	}
	if (end[strspn(end, " ")] == '(') {
		bool gives_names = is_word(at, length, "__print_flags") ||
				   is_word(at, length, "__print_symbolic");
		*(gives_names ? &argument->has_names : &argument->is_unusable) = true;
	}
	return end;
}

static struct argument take_argument(const char **next, const char *field)
{
	const char *at = *next + strspn(*next, " ");
	struct argument argument = {.text.start = at, .is_unusable = *at != ','};
	int depth = 0;
	for (at += *at == ','; *at && *at != '\n' && (depth > 0 || *at != ',');) {
		if (*at == '"' || *at == '\'') {
			at = end_of_literal(at);
			at += *at != '\0';
		} else if (strchr(WORD_CHARACTERS, *at)) {
			at = take_word(at, field, &argument);
		} else {
			depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
			argument.is_unusable |= strchr("/%[;", *at) || depth > MAX_DEPTH;
			at++;
		}
	}
	argument.is_unusable |= depth || at - argument.text.start > MAX_ARGUMENT_LENGTH;
	*next = argument.text.end = at;
	return argument;
}

static const char *end_of_conversion(const char *percent)
{
	const char *at = percent + 1;
	at += strspn(at, "#0123456789+- .*hlLzZtj");
	if (*at != 'p')
		return at + (isalpha((unsigned char)*at) != 0);
	while (isalnum((unsigned char)*at))
		at++;
	return at;
}

/* libtraceevent has no %c, and a huge width would make a huge label. */
static bool is_printable(struct span conversion)
{
	const char *width = conversion.start + strcspn(conversion.start, "123456789diouxXsp");
	return conversion.end - conversion.start <= MAX_CONVERSION_LENGTH &&
	       (conversion.start[1] == 'p' || strchr("diouxXs", conversion.end[-1])) &&
	       strtoul(width, NULL, 10) < 100;
}

static bool continues(const struct conversion_run *run, const char *conversion)
{
	const char *end = run->conversions.end;
	return end && (end == conversion || (end + 1 == conversion && strchr(",:.|", *end)));
}

struct error *print_fmt_find_field(const char *format, const char *field,
				   struct field_print_fmt *found)
{
	const char *start = strstr(format, OPENING);
	if (!start)
		return NULL;
	start += strlen(OPENING);
	const char *end = end_of_literal(start - 1), *arguments = end + (*end != '\0');
	struct conversion_run run = {0}, best = {0};
	for (const char *at = start; at < end && (at = memchr(at, '%', (size_t)(end - at)));) {
		if (at[1] == '%') {
			at += 2;
			continue;
		}
		struct span conversion = {at, end_of_conversion(at)};
		bool has_star = false;
		for (; at < conversion.end; at++) {
			if (*at == '*')
				take_argument(&arguments, field);
			has_star |= *at == '*';
		}
		struct argument argument = take_argument(&arguments, field);
		if (!argument.has_field || argument.is_unusable || has_star ||
		    !is_printable(conversion)) {
			run = (struct conversion_run){0};
			continue;
		}
		if (!continues(&run, conversion.start)) {
			run = (struct conversion_run){conversion, argument.text, false};
			if (conversion.start - start >= 2 &&
			    starts_with(conversion.start - 2, "0x"))
				run.conversions.start -= 2;
			else if (at[-1] == 'o' && conversion.start[-1] == '0')
				run.conversions.start--;
		}
		run.conversions.end = conversion.end;
		run.arguments.end = argument.text.end;
		run.has_names |= argument.has_names;
		/* Of "vec=%u [action=%s]", the name is the more useful. */
		if (!best.conversions.start || best.conversions.start == run.conversions.start ||
		    (run.has_names && !best.has_names))
			best = run;
	}
	if (!best.conversions.start)
		return NULL;
	text_add_bytes(&found->conversions, best.conversions.start,
		       (size_t)(best.conversions.end - best.conversions.start));
	text_add_bytes(&found->arguments, best.arguments.start,
		       (size_t)(best.arguments.end - best.arguments.start));
	TRY(text_check(&found->conversions));
	return text_check(&found->arguments);
}
