#include "daemon/probes/plan/expression.h"

#include <ctype.h>
#include <errno.h>

#include "lib/base/text.h"
#include "lib/store/model.h"

static const struct cast casts[] = {
	{"(int)", VALUE_SIGNED, 4, false},     {"(unsigned)", VALUE_UNSIGNED, 4, false},
	{"(long)", VALUE_SIGNED, 0, false},    {"(unsigned long)", VALUE_UNSIGNED, 0, false},
	{"(void *)", VALUE_ADDRESS, 0, false}, {"(char *)", VALUE_ADDRESS, 0, true},
};

static void skip_spaces(const char **at)
{
	while (isspace((unsigned char)**at))
		++*at;
}

/* A space in the token stands for any amount of white space. */
static bool take(const char **at, const char *token)
{
	skip_spaces(at);
	const char *next = *at;
	for (; *token; token++) {
		if (*token == ' ')
			skip_spaces(&next);
		else if (*next++ != *token)
			return false;
	}
	*at = next;
	return true;
}

static struct error *expected(const char *at, const char *what)
{
	return *at ? error_new("expected %s at '%s'", what, at)
		   : error_new("expected %s at the end", what);
}

static struct error *parse_name(const char **at, struct pool *strings, const char *what,
				const char **name)
{
	skip_spaces(at);
	const char *start = *at;
	if (!isalpha((unsigned char)*start) && *start != '_')
		return expected(start, what);
	while (isalnum((unsigned char)**at) || **at == '_')
		++*at;
	TRY_ALLOC(*name = pool_intern_bytes(strings, start, (size_t)(*at - start)));
	return NULL;
}

static struct error *parse_number(const char **at, const char *what, uint64_t *number)
{
	skip_spaces(at);
	if (!isdigit((unsigned char)**at))
		return expected(*at, what);
	char *end;
	errno = 0;
	*number = strtoull(*at, &end, 0);
	if (errno)
		return error_new("%.*s does not fit in 64 bits", (int)(end - *at), *at);
	*at = end;
	return NULL;
}

static struct error *parse_steps(const char **at, struct pool *strings, struct expression *out)
{
	for (const char *next = *at;; *at = next) {
		bool is_index = take(&next, "[");
		if (!is_index && !take(&next, "->") && !take(&next, "."))
			return NULL;
		/* One is kept for a leading star. */
		if (out->step_count == MAX_STEPS - 1)
			return error_new("an expression has at most %d steps", MAX_STEPS - 1);
		struct step *step = &out->steps[out->step_count++];
		TRY(is_index ? parse_number(&next, "an index", &step->index)
			     : parse_name(&next, strings, "a member's name", &step->member));
		if (is_index && !take(&next, "]"))
			return expected(next, "]");
	}
}

static struct error *parse_operand(const char **at, struct pool *strings, struct expression *out)
{
	skip_spaces(at);
	const char *start = *at;
	for (size_t i = 0; !out->cast && i < ARRAY_LENGTH(casts); i++)
		out->cast = take(at, casts[i].name) ? &casts[i] : NULL;
	if (!out->cast && **at == '(')
		return error_new(
			"parentheses are only for the casts (int), (unsigned), (long), (unsigned long), (void *) and (char *)");
	bool has_star = take(at, "*");
	TRY(parse_name(at, strings, "a parameter's name, argN or retval", &out->root));
	TRY(parse_steps(at, strings, out));
	out->step_count += has_star;
	if (expression_is_result(out) && (out->step_count || (out->cast && out->cast->is_text)))
		return error_new("only retval itself is recorded, and not what it points to");
	TRY_ALLOC(out->text = pool_intern_bytes(strings, start, (size_t)(*at - start)));
	return NULL;
}

static struct error *parse_string(const char **at, struct pool *strings, struct expression *out)
{
	size_t length = strcspn(*at, "\"");
	if (!(*at)[length])
		return expected("", "a closing quote");
	if (out->comparison > IS_UNEQUAL)
		return error_new("strings are compared only with == and !=");
	if (length >= TEXT_BYTES)
		return error_new("a string can have at most %d bytes", TEXT_BYTES - 1);
	TRY_ALLOC(out->string = pool_intern_bytes(strings, *at, length));
	*at += length + 1;
	return NULL;
}

/* A value alone is compared with 0. */
static struct error *parse_comparison(const char **at, struct pool *strings, struct expression *out)
{
	static const char *const signs[] = {"==", "!=", "<=", ">=", "<", ">", "&"};
	out->comparison = IS_UNEQUAL;
	skip_spaces(at);
	if (!**at || starts_with(*at, "&&") || starts_with(*at, "||"))
		return NULL;
	size_t sign = 0;
	while (sign < ARRAY_LENGTH(signs) && !take(at, signs[sign]))
		sign++;
	if (sign == ARRAY_LENGTH(signs))
		return expected(*at, "==, !=, <, <=, >, >= or &");
	out->comparison = (enum comparison)sign;
	if (take(at, "\""))
		return parse_string(at, strings, out);
	if (take(at, "NULL") || take(at, "false") || (out->number = take(at, "true")))
		return NULL;
	bool has_minus = take(at, "-");
	TRY(parse_number(at, "a number or a \"string\"", &out->number));
	if (has_minus && out->number > (uint64_t)INT64_MAX + 1)
		return error_new("the negative number does not fit in 64 bits");
	out->is_negative = has_minus && out->number;
	out->number = has_minus ? -out->number : out->number;
	return NULL;
}

/* A label that --by would take for one of its own keys gets a prefix, as a tracepoint's field does.
 */
static const char *key_of(const struct expression *expression, struct pool *strings)
{
	if (expression->use == USE_SUM)
		return pool_format(strings, SUM_PREFIX "%s)", expression->text);
	struct error *unknown CLEANUP(error_free) =
		parse_call_keys(expression->text, &(unsigned){0});
	return pool_format(strings, "%s%s", unknown ? "" : FIELD_KEY_PREFIX, expression->text);
}

static struct error *add(struct expressions *all, const struct expression *expression)
{
	static const size_t limits[] = {MAX_CALL_LABELS, MAX_SUMS, MAX_COMPARISONS};
	size_t count = 0;
	for (size_t i = 0; i < all->count; i++) {
		if (all->items[i].use != expression->use)
			continue;
		if (expression->use != USE_CONDITION && all->items[i].text == expression->text)
			return NULL;
		count++;
	}
	if (count == limits[expression->use])
		return error_new("there can be at most %zu %s", count,
				 expression->use == USE_CONDITION ? "comparisons" : "of these");
	all->items[all->count++] = *expression;
	all->uses_result |= expression_is_result(expression);
	all->has_condition |= expression->use == USE_CONDITION;
	return NULL;
}

struct error *expressions_parse(struct expressions *all, struct pool *strings,
				enum expression_use use, const char *text)
{
	for (bool goes_on = true; goes_on;) {
		struct expression expression = {.use = use};
		TRY(parse_operand(&text, strings, &expression));
		TRY_ALLOC(expression.key = key_of(&expression, strings));
		if (use == USE_CONDITION) {
			TRY(parse_comparison(&text, strings, &expression));
			expression.ends_term = !take(&text, "&&");
			expression.ends_condition = expression.ends_term && !take(&text, "||");
		}
		goes_on = use == USE_CONDITION ? !expression.ends_condition : take(&text, ",");
		TRY(add(all, &expression));
	}
	return *text ? expected(text, use == USE_CONDITION ? "&& or ||" : "->, ., [ or a comma")
		     : NULL;
}

static struct error *check_key(const struct expressions *all, const char *word)
{
	for (size_t i = 0; i < all->count; i++) {
		if (all->items[i].use == USE_LABEL && !strcmp(all->items[i].key, word))
			return NULL;
	}
	return parse_call_keys(word, &(unsigned){0});
}

struct error *expressions_complete_by(const struct expressions *all, struct pool *strings,
				      const char **by)
{
	if (*by) {
		const char *labels[MAX_CALL_LABELS] = {0};
		struct error *error =
			parse_call_keys_and_labels(*by, strings, &(unsigned){0}, labels);
		for (size_t i = 0; !error && i < MAX_CALL_LABELS && labels[i]; i++)
			error = check_key(all, labels[i]);
		return error ? error_wrap(error, "--by") : NULL;
	}
	for (size_t i = 0; i < all->count; i++) {
		if (all->items[i].use == USE_LABEL)
			TRY_ALLOC(*by = pool_format(strings, "%s%s%s", or_empty(*by),
						    *by ? "," : "", all->items[i].key));
	}
	return NULL;
}

const char *expression_option(const struct expression *expression)
{
	return (const char *const[]){"--arg", "--sum", "--if"}[expression->use];
}
