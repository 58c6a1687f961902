/* A recursive-descent parser turns each expression into postfix steps, which run on a stack. */
#include "lib/base/metric.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

enum {
	MAX_STEPS = 256,
	MAX_DEPTH = 32,
	MAX_NAME_LENGTH = 256
};

enum operation {
	PUSH_NUMBER,
	PUSH_EVENT,
	PUSH_METRIC,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	DIVIDE_OR_ZERO,
	MINIMUM,
	MAXIMUM
};

struct metric_step {
	enum operation operation;
	size_t index;
	double number;
};

struct parser {
	struct metric_set *set;
	const char *at;
	struct metric metric;
	int depth;
};

void metric_set_deinit(struct metric_set *set)
{
	pool_deinit(&set->strings);
	vector_free(&set->events);
	vector_free(&set->metrics);
	vector_free(&set->steps);
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool take(struct parser *parser, char wanted)
{
	bool is_next = peek(parser) == wanted;
	parser->at += is_next;
	return is_next;
}

MAKES_ERROR static struct error *expected(struct parser *parser, const char *what)
{
	return peek(parser) ? error_new("expected %s at '%.20s'", what, parser->at)
			    : error_new("expected %s at the end", what);
}

static struct error *emit(struct parser *parser, struct metric_step step)
{
	if (++parser->metric.step_count > MAX_STEPS)
		return error_new("the expression has over %d terms and operators; define a part "
				 "of it first, as _part=...",
				 MAX_STEPS);
	return vector_push(&parser->set->steps, step);
}

static bool starts_name(char letter)
{
	return isalpha((unsigned char)letter) || letter == '_';
}

/* A hyphen is a minus unless a letter follows it, as in branch-misses. */
static bool continues_name(const char *at)
{
	return isalnum((unsigned char)*at) || (*at && strchr("_.:@", *at)) ||
	       (*at == '\\' && at[1]) || (*at == '-' && isalpha((unsigned char)at[1]));
}

/* As in perf's metrics, a backslash escapes a character, and @ stands for a PMU's slash. */
static void read_bare_name(struct parser *parser, struct text *name)
{
	for (; continues_name(parser->at); parser->at++) {
		bool is_escaped = *parser->at == '\\';
		parser->at += is_escaped;
		text_add_bytes(name, *parser->at == '@' && !is_escaped ? "/" : parser->at, 1);
	}
}

static struct error *emit_event(struct parser *parser, const struct text *name)
{
	TRY(text_check(name));
	if (!name->length || name->length > MAX_NAME_LENGTH)
		return error_new("an event's name must have 1 to %d characters", MAX_NAME_LENGTH);
	string_list *events = &parser->set->events;
	size_t index = 0;
	while (index < events->count && strcmp(events->items[index], name->data) != 0)
		index++;
	if (index == MAX_METRIC_EVENTS)
		return error_new("the metrics name over %d events", MAX_METRIC_EVENTS);
	if (index == events->count) {
		const char *copy = pool_intern(&parser->set->strings, name->data);
		TRY_ALLOC(copy);
		TRY(vector_push(events, copy));
	}
	parser->metric.events |= UINT64_C(1) << index;
	return emit(parser, (struct metric_step){PUSH_EVENT, .index = index});
}

static struct error *parse_sum(struct parser *parser);

static struct error *parse_call(struct parser *parser, const char *name)
{
	enum operation operation = !strcasecmp(name, "min")       ? MINIMUM
				   : !strcasecmp(name, "max")     ? MAXIMUM
				   : !strcasecmp(name, "d_ratio") ? DIVIDE_OR_ZERO
								  : PUSH_NUMBER;
	if (operation == PUSH_NUMBER)
		return error_new("there is no function %.40s; there are min, max and d_ratio",
				 name);
	TRY(parse_sum(parser));
	if (!take(parser, ','))
		return expected(parser, "a comma and a second argument");
	TRY(parse_sum(parser));
	return take(parser, ')') ? emit(parser, (struct metric_step){.operation = operation})
				 : expected(parser, "')'");
}

static struct error *parse_name(struct parser *parser)
{
	struct text name DEINIT(text_deinit) = {0};
	if (take(parser, '"')) {
		const char *end = strchr(parser->at, '"');
		if (!end)
			return error_new("the quote before '%.20s' is never closed", parser->at);
		text_add_bytes(&name, parser->at, (size_t)(end - parser->at));
		parser->at = end + 1;
		return emit_event(parser, &name);
	}
	read_bare_name(parser, &name);
	if (take(parser, '('))
		return parse_call(parser, text_string(&name));
	for (size_t i = parser->set->metrics.count; i--;) {
		const struct metric *earlier = &parser->set->metrics.items[i];
		if (strcmp(earlier->name, text_string(&name)) != 0)
			continue;
		parser->metric.events |= earlier->events;
		if (earlier->earliest < parser->metric.earliest)
			parser->metric.earliest = earlier->earliest;
		return emit(parser, (struct metric_step){PUSH_METRIC, .index = i});
	}
	return emit_event(parser, &name);
}

static struct error *parse_operand(struct parser *parser)
{
	if (take(parser, '(')) {
		TRY(parse_sum(parser));
		return take(parser, ')') ? NULL : expected(parser, "an operator or ')'");
	}
	if (starts_name(*parser->at) || *parser->at == '"')
		return parse_name(parser);
	char *end;
	double number = strtod(parser->at, &end);
	if (end == parser->at || !(isdigit((unsigned char)*parser->at) || *parser->at == '.'))
		return expected(parser, "an event, a number or '('");
	if (!isfinite(number))
		return error_new("the number at '%.20s' is too large", parser->at);
	parser->at = end;
	return emit(parser, (struct metric_step){PUSH_NUMBER, .number = number});
}

static struct error *parse_signed(struct parser *parser)
{
	if (!take(parser, '-'))
		return parse_operand(parser);
	TRY(emit(parser, (struct metric_step){.operation = PUSH_NUMBER}));
	TRY(parse_operand(parser));
	return emit(parser, (struct metric_step){.operation = SUBTRACT});
}

static struct error *parse_product(struct parser *parser)
{
	TRY(parse_signed(parser));
	while (peek(parser) == '*' || peek(parser) == '/') {
		enum operation operation = *parser->at++ == '*' ? MULTIPLY : DIVIDE;
		TRY(parse_signed(parser));
		TRY(emit(parser, (struct metric_step){.operation = operation}));
	}
	return NULL;
}

static struct error *parse_sum(struct parser *parser)
{
	if (++parser->depth > MAX_DEPTH)
		return error_new("the parentheses are over %d deep", MAX_DEPTH);
	TRY(parse_product(parser));
	while (peek(parser) == '+' || peek(parser) == '-') {
		enum operation operation = *parser->at++ == '+' ? ADD : SUBTRACT;
		TRY(parse_product(parser));
		TRY(emit(parser, (struct metric_step){.operation = operation}));
	}
	parser->depth--;
	return NULL;
}

static struct error *parse_expression(struct parser *parser)
{
	TRY(parse_sum(parser));
	if (peek(parser) == '=' || peek(parser) == ',')
		return error_new("unexpected '%c'; put ';' between metrics, and an event with "
				 "slashes in double quotes, as in \"cpu/event=0xc0/\"",
				 *parser->at);
	return !peek(parser) || peek(parser) == ';' ? NULL : expected(parser, "an operator");
}

/* A metric's name is also the title of its column in CSV, and its key in JSON. */
static bool is_column_of_reports(const char *name)
{
	static const char *const titles[] = {"event",  "samples", "weight",  "percent", "ratio",
					     "pid",    "tid",     "cpu",     "app",     "image",
					     "symbol", "section", "address", "file",    "line",
					     "kind",   "module",  "name",    "aliases"};
	for (size_t i = 0; i < ARRAY_LENGTH(titles); i++) {
		if (!strcmp(name, titles[i]))
			return true;
	}
	return false;
}

static struct error *add_metric(struct metric_set *set, struct metric metric)
{
	size_t shown = !metric.is_hidden;
	vector_for_each(earlier, &set->metrics) {
		earlier->is_hidden |= earlier->name == metric.name;
		shown += !earlier->is_hidden;
	}
	if (shown > MAX_SHOWN_METRICS || set->metrics.count == MAX_METRICS)
		return error_new("there are too many metrics: at most %d, of which %d are shown",
				 MAX_METRICS, MAX_SHOWN_METRICS);
	return vector_push(&set->metrics, metric);
}

static struct error *parse_definition(struct parser *parser)
{
	struct metric_set *set = parser->set;
	bool has_name = starts_name(peek(parser));
	const char *start = parser->at, *name;
	while (has_name && continues_name(parser->at) && !strchr(":@\\", *parser->at))
		parser->at++;
	size_t length = (size_t)(parser->at - start);
	if (!has_name || length > MAX_NAME_LENGTH || !take(parser, '='))
		return error_new("'%.40s' is not NAME=EXPRESSION, as in ipc=instructions/cycles",
				 start);
	TRY_ALLOC(name = pool_intern_bytes(&set->strings, start, length));
	if (is_column_of_reports(name))
		return error_new("reports have a column called %s; choose another name", name);
	parser->metric =
		(struct metric){name, .is_hidden = *name == '_', .earliest = set->metrics.count,
				.first_step = set->steps.count};
	struct error *error = parse_expression(parser);
	return error ? error_wrap(error, "%s", name) : add_metric(set, parser->metric);
}

/* Sets *end to the end of the last expression, before any semicolon. */
static struct error *parse_all(struct metric_set *set, const char *text, const char **end)
{
	struct parser parser = {.set = set, .at = text};
	do {
		TRY(parse_definition(&parser));
		*end = parser.at;
	} while (take(&parser, ';') && peek(&parser));
	return NULL;
}

struct error *metric_set_parse(struct metric_set *set, const char *text)
{
	return parse_all(set, text, &text);
}

struct error *metric_option_add(struct text *definitions, const char *value)
{
	struct metric_set trial DEINIT(metric_set_deinit) = {0};
	const char *end;
	if (definitions->length)
		TRY(metric_set_parse(&trial, definitions->data));
	TRY(parse_all(&trial, value, &end));
	text_add(definitions, "%s%.*s", definitions->length ? "; " : "", (int)(end - value), value);
	return text_check(definitions);
}

static double apply(enum operation operation, double left, double right)
{
	if (isnan(left) || isnan(right))
		return NAN;
	switch (operation) {
	case ADD:
		return left + right;
	case SUBTRACT:
		return left - right;
	case MULTIPLY:
		return left * right;
	case MINIMUM:
		return fmin(left, right);
	case MAXIMUM:
		return fmax(left, right);
	default:
		return right != 0 ? left / right : operation == DIVIDE ? NAN : 0;
	}
}

void metric_set_evaluate(const struct metric_set *set, const double *counts, double *values)
{
	double stack[MAX_STEPS] = {0};
	vector_for_each(metric, &set->metrics) {
		size_t height = 0;
		for (size_t i = 0; i < metric->step_count; i++) {
			const struct metric_step *step = &set->steps.items[metric->first_step + i];
			if (step->operation == PUSH_NUMBER) {
				stack[height++] = step->number;
			} else if (step->operation == PUSH_EVENT) {
				stack[height++] = counts[step->index];
			} else if (step->operation == PUSH_METRIC) {
				stack[height++] = values[step->index];
			} else if (height >= 2) {
				height--;
				stack[height - 1] =
					apply(step->operation, stack[height - 1], stack[height]);
			}
		}
		/* Adding 0 turns a negative zero into a plain one. */
		values[metric - set->metrics.items] = isfinite(*stack) ? *stack + 0.0 : NAN;
	}
}

int metric_decimals(double value)
{
	return isnormal(value) ? (int)fmin(fmax(5 - floor(log10(fabs(value))), 6), 20) : 6;
}

struct short_text format_metric(double value)
{
	struct short_text result = {"-"};
	double size = fabs(value);
	if (isfinite(value))
		snprintf(result.text, sizeof(result.text),
			 size == 0 || (size >= 0.01 && size < 1e6) ? "%.3f" : "%.3e", value);
	return result;
}
