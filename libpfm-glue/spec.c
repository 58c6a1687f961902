/* The grammar of an event list: OProfile's fields, mixed freely with perf's and libpfm4's. */
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>

#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/tracefs/tracepoint.h"
#include "libpfm-glue/names.h"
#include "libpfm-glue/read_groups.h"

enum {
	MAX_SPEC_LENGTH = 1024
};
/* The kernel refuses a period with the top bit set. */
#define MAX_PERIOD ((uint64_t)INT64_MAX)

/* OProfile's positions. Words other than a named mask take none. */
enum position {
	AT_COUNT,
	AT_MASK,
	AT_KERNEL,
	AT_USER,
	AT_END
};

struct parser {
	enum event_use use;
	enum {
		FORM_NAME,
		FORM_TRACEPOINT,
		FORM_PMU,
		FORM_BREAKPOINT
	} form;
	const char *name;
	const char *terms;      /* what is between the slashes after a PMU's name */
	bool error_names_event; /* so it needs no prefix */
	enum position position;
	struct event_masks masks;
	bool has_period, named_modes, named_sides;
	struct event_spec event;
};

static void parser_deinit(struct parser *parser)
{
	vector_free(&parser->masks.words);
}

static const char *grammar(const struct parser *parser)
{
	return parser->use == EVENT_SAMPLING ? "name[:count[:unitmask[:kernel[:user]]]]"
					     : "name[:unitmask[:kernel[:user]]]";
}

static struct error *set_period(struct parser *parser, uint64_t period)
{
	if (period > MAX_PERIOD)
		return error_new("the count must be at most %" PRIu64, MAX_PERIOD);
	parser->event.period = period;
	parser->has_period = true;
	return NULL;
}

static struct error *take_number(struct parser *parser, const char *field, uint64_t number)
{
	/* libpfm4 writes a mask as NAME:0x41, and no hardware count is that small. */
	if (parser->position == AT_COUNT && !strncasecmp(field, "0x", 2) && number <= 0xff &&
	    parser->form == FORM_NAME && !strchr(parser->name, '-') && pfm_knows(parser->name))
		parser->position = AT_MASK;

	switch (parser->position++) {
	case AT_COUNT:
		return set_period(parser, number);
	case AT_MASK:
		if (number > 0xff && parser->use == EVENT_COUNTING)
			return error_new("%s is too large for a unit mask, and counting takes no "
					 "count: the form is %s",
					 field, grammar(parser));
		parser->masks.has_number = true;
		parser->masks.number = number;
		return NULL;
	case AT_KERNEL:
		parser->event.kernel = number;
		return number > 1 ? error_new("the kernel field must be 0 or 1, not %s", field)
				  : NULL;
	case AT_USER:
		parser->event.user = number;
		return number > 1 ? error_new("the user field must be 0 or 1, not %s", field)
				  : NULL;
	default:
		return error_new("there are too many fields: the form is %s", grammar(parser));
	}
}

/* Naming one mode leaves out those that are not named. */
static void name_mode(struct parser *parser, bool *mode, bool counted)
{
	if (!parser->named_modes && counted)
		parser->event.kernel = parser->event.user = false;
	parser->named_modes = true;
	*mode = counted;
}

/* The same for perf's G and H: virtual machines and their host. */
static void name_side(struct parser *parser, bool *excluded)
{
	if (!parser->named_sides)
		parser->event.exclude_guest = parser->event.exclude_host = true;
	parser->named_sides = true;
	*excluded = false;
}

static bool take_perf_modifiers(struct parser *parser, const char *field)
{
	if (field[strspn(field, "ukhpUKPGH")] ||
	    (strlen(field) > 1 && pfm_has_mask(parser->name, field)))
		return false;
	struct event_spec *event = &parser->event;
	for (; *field; field++) {
		if (*field == 'u' || *field == 'U')
			name_mode(parser, &event->user, true);
		else if (*field == 'k' || *field == 'K')
			name_mode(parser, &event->kernel, true);
		else if (*field == 'p')
			event->precision = event->precision < 0 ? 1 : event->precision + 1;
		else if (*field == 'P')
			event->precision = PRECISION_HIGHEST;
		else if (*field != 'h')
			name_side(parser,
				  *field == 'G' ? &event->exclude_guest : &event->exclude_host);
	}
	return true;
}

/* The settings of libpfm4's syntax that are perf_event's and not the CPU's. */
static struct error *take_setting(struct parser *parser, const char *field, bool *taken)
{
	enum {
		USER,
		KERNEL,
		PERIOD,
		FREQUENCY,
		PRECISE,
		GUEST,
		HOST,
		SETTINGS
	};
	static const char *const keys[] = {
		"u=", "k=", "period=", "freq=", "precise=", "mg=", "mh="};
	int key = 0;
	while (key < SETTINGS && strncasecmp(field, keys[key], strlen(keys[key])) != 0)
		key++;
	*taken = key < SETTINGS;
	if (!*taken)
		return NULL;
	uint64_t value, max = key == PRECISE ? MAX_PRECISION : 1;
	max = key == PERIOD ? MAX_PERIOD : key == FREQUENCY ? INT32_MAX : max;
	TRY(parse_in_range(field + strlen(keys[key]), key == FREQUENCY, max, &value));
	struct event_spec *event = &parser->event;
	if (key == PERIOD)
		return set_period(parser, value);
	if (key == FREQUENCY)
		event->frequency = value;
	else if (key == PRECISE)
		event->precision = (int)value;
	else if (key == GUEST || key == HOST)
		*(key == GUEST ? &event->exclude_guest : &event->exclude_host) = !value;
	else
		name_mode(parser, key == USER ? &event->user : &event->kernel, value);
	return NULL;
}

static struct error *take_field(struct parser *parser, const char *field)
{
	uint64_t number;
	if (!*field) {
		parser->position += parser->position < AT_END;
		return NULL;
	}
	if (parse_unsigned(field, &number))
		return take_number(parser, field, number);
	bool looks_numeric = isdigit((unsigned char)*field) || *field == '-' || *field == '+';
	if (looks_numeric && !pfm_has_mask(parser->name, field))
		return error_new("'%s' is not a whole number of at most 64 bits: the form is %s",
				 field, grammar(parser));
	bool taken = take_perf_modifiers(parser, field);
	if (!taken)
		TRY(take_setting(parser, field, &taken));
	if (taken)
		return NULL;
	if (parser->position == AT_MASK && !strchr(field, '='))
		parser->position++;
	return vector_push(&parser->masks.words, field);
}

/* The slash that opens the terms of "pmu/terms/", if the text starts with that form. */
static char *find_terms(char *text)
{
	char *end = text + strcspn(text, "/:,{}\r\n");
	return *end == '/' ? end : NULL;
}

/* perf's modifiers follow the last slash at once, and OProfile's fields after a colon. */
static struct error *take_terms(struct parser *parser, char **text)
{
	parser->form = FORM_PMU;
	parser->name = trim(strsep(text, "/"));
	parser->terms = strsep(text, "/");
	if (!*text || !*parser->name)
		return error_new("the form is PMU/TERM=VALUE,.../, with both slashes");
	*text = trim(*text);
	*text = **text == ':' ? *text + 1 : **text ? *text : NULL;
	return NULL;
}

/* Cuts the name off the text: "name", "pmu::name" or "subsystem:tracepoint". */
static struct error *take_name(struct parser *parser, struct pool *strings, char **text)
{
	char *start = *text, *colon = strchr(start, ':');
	if (colon && colon[1] == ':' && isalpha((unsigned char)colon[2])) {
		*colon = '\0';
		bool count_is_empty = event_name_is_known(trim(start));
		memset(start + strlen(start), ' ', (size_t)(colon - start) - strlen(start));
		*colon = ':';
		colon = count_is_empty ? colon : strchr(colon + 2, ':');
	}
	*text = colon ? colon + 1 : NULL;
	if (colon)
		*colon = '\0';
	parser->name = trim(start);
	if (!*parser->name)
		return error_new("the event has no name: the form is %s", grammar(parser));
	if (!*text || strstr(parser->name, "::"))
		return NULL;
	if (!strcasecmp(parser->name, "mem")) {
		parser->form = FORM_BREAKPOINT;
		return breakpoint_encode(strings, text, &parser->event);
	}
	const char *second = *text + strspn(*text, " ");
	size_t length = strcspn(second, ": ");
	bool is_field = length == strspn(second, "ukhpUKPGH") || isdigit((unsigned char)*second);
	struct event_spec generic;
	if (is_field || alias_exists(parser->name) || generic_find(strings, parser->name, &generic))
		return NULL;
	/* With debugfs mounted libpfm4 knows subsystems too, but no mask of theirs is a count. */
	if (event_name_is_known(parser->name) && !tracepoint_subsystem_exists(parser->name))
		return NULL;
	parser->form = FORM_TRACEPOINT;
	TRY_ALLOC(parser->name =
			  pool_format(strings, "%s:%s", parser->name, trim(strsep(text, ":"))));
	return NULL;
}

static struct error *unknown_tracepoint(struct parser *parser, struct pool *strings,
					struct error *cause)
{
	const char *name = parser->name;
	struct catalog catalog DEINIT(catalog_deinit) = {0};
	struct text nearest DEINIT(text_deinit) = {0};
	error_free(catalog_load(&catalog, true));
	catalog_suggest(&catalog, name, &nearest);
	const char *first = pool_intern_bytes(strings, name, strcspn(name, ":"));
	if (!nearest.length && first && !tracepoint_subsystem_exists(first))
		catalog_suggest(&catalog, first, &nearest);
	if (!nearest.length)
		return cause;
	error_free(cause);
	parser->error_names_event = true;
	return error_new("no event is called %s; did you mean %s?", name, nearest.data);
}

static struct error *refuse_masks(const struct parser *parser, const char *what)
{
	if (parser->masks.words.count)
		return error_new("%s takes no '%s'", what, parser->masks.words.items[0]);
	return parser->masks.number ? error_new("%s has no unit masks", what) : NULL;
}

static struct error *resolve_tracepoint(struct parser *parser, struct pool *strings)
{
	struct event_spec *event = &parser->event;
	struct tracepoint found;
	struct error *error = tracepoint_find(parser->name, &found);
	if (error)
		return unknown_tracepoint(parser, strings, error);
	TRY(refuse_masks(parser, "a tracepoint"));
	TRY_ALLOC(event->name = pool_intern(strings, found.name));
	event->tracepoint = event->name;
	event->description = "Tracepoint";
	event->code = (struct event_code){.type = PERF_TYPE_TRACEPOINT, .config = found.id};
	event->min_period = 1;
	return NULL;
}

static struct error *resolve_name(struct parser *parser, struct pool *strings)
{
	const char *name = event_name_find(strings, parser->name, &parser->masks);
	parser->error_names_event = !name;
	return name ? event_resolve(strings, name, &parser->masks, &parser->event)
		    : event_name_explain_unknown(parser->name);
}

static struct error *resolve_terms(struct parser *parser, struct pool *strings)
{
	uint64_t period = parser->event.period;
	TRY(event_resolve_in_sysfs(strings, parser->name, parser->terms, &parser->masks,
				   &parser->event));
	if (parser->has_period && period != parser->event.period)
		return error_new("period= and the count are two rates; leave out one");
	parser->has_period |= parser->event.period != 0;
	return NULL;
}

static struct error *resolve(struct parser *parser, struct pool *strings)
{
	switch (parser->form) {
	case FORM_TRACEPOINT:
		return resolve_tracepoint(parser, strings);
	case FORM_PMU:
		return resolve_terms(parser, strings);
	case FORM_BREAKPOINT:
		return refuse_masks(parser, "a breakpoint");
	default:
		return resolve_name(parser, strings);
	}
}

static struct error *check_event(const struct parser *parser)
{
	const struct event_spec *event = &parser->event;
	if (!event->kernel && !event->user)
		return error_new("kernel and user are both 0, which leaves nothing to count");
	if (!event->kernel && event->code.type == PERF_TYPE_SOFTWARE &&
	    event_happens_only_in_kernel(event))
		return error_new(
			"it happens only in the kernel, so user mode has nothing to count");
	if (event->precision > MAX_PRECISION)
		return error_new("the highest precision is ppp");
	if (parser->use == EVENT_COUNTING && (parser->has_period || event->frequency))
		return error_new("counting takes no period or frequency");
	if (parser->has_period && event->frequency)
		return error_new("a count and a frequency are two rates; leave out one");
	if (event->exclude_guest && event->exclude_host)
		return error_new("mg and mh are both 0, which leaves nothing to count");
	if (parser->has_period && event->period < event->min_period)
		return error_new("a count of %" PRIu64
				 " is too small to be safe; use at least %" PRIu64
				 "%s, or leave it out and set a rate with --frequency",
				 event->period, event->min_period,
				 event_is_clock(event) ? " (nanoseconds)" : "");
	return NULL;
}

/* perf's cycles/period=N/ gives settings to a named event, where there is no PMU of that name. */
static struct error *take_terms_as_fields(struct parser *parser)
{
	parser->form = FORM_NAME;
	struct path terms = path_format("%s", parser->terms);
	for (char *rest = terms.text, *term; (term = strsep(&rest, ","));) {
		bool taken = !*(term = trim(term));
		if (!taken)
			TRY(take_setting(parser, term, &taken));
		if (!taken)
			return error_new(
				"after an event's name, only period= and freq= can be between "
				"slashes, not '%s'",
				term);
	}
	return NULL;
}

static struct error *parse_event(struct parser *parser, struct pool *strings, char *text)
{
	TRY(find_terms(text) ? take_terms(parser, &text) : take_name(parser, strings, &text));
	struct event_spec generic;
	if (parser->form == FORM_PMU &&
	    (alias_exists(parser->name) || generic_find(strings, parser->name, &generic)))
		TRY(take_terms_as_fields(parser));
	for (char *field; (field = strsep(&text, ":"));)
		TRY(take_field(parser, trim(field)));
	TRY(resolve(parser, strings));
	return check_event(parser);
}

static bool is_same_event(const struct event_spec *a, const struct event_spec *b)
{
	return same_text(a->name, b->name) && a->code.type == b->code.type &&
	       a->code.config == b->code.config && a->code.config1 == b->code.config1 &&
	       a->code.config2 == b->code.config2 && a->period == b->period &&
	       a->frequency == b->frequency && a->kernel == b->kernel && a->user == b->user &&
	       a->exclude_guest == b->exclude_guest && a->exclude_host == b->exclude_host &&
	       a->precision == b->precision && a->group == b->group;
}

static struct error *add_event(struct event_list *list, const char *text, const char *suffix,
			       enum event_use use, int group)
{
	struct parser parser DEINIT(parser_deinit) = {
		.use = use,
		.position = use == EVENT_SAMPLING ? AT_COUNT : AT_MASK,
		.event = {.text = pool_format(&list->strings, "%s%s", text, suffix),
			  .kernel = true,
			  .user = true,
			  .precision = PRECISION_DEFAULT,
			  .group = group},
	};
	TRY_ALLOC(parser.event.text);
	char *copy CLEANUP(free) = strdup(parser.event.text);
	TRY_ALLOC(copy);
	struct error *error = parse_event(&parser, &list->strings, copy);
	if (error)
		return parser.error_names_event ? error
						: error_wrap(error, "%s", parser.event.text);
	vector_for_each(known, &list->events) {
		if (is_same_event(known, &parser.event))
			return NULL;
	}
	if (list->events.count == MAX_EVENTS)
		return error_new("the wildcards match over %d tracepoints; narrow them",
				 MAX_EVENTS);
	return vector_push(&list->events, parser.event);
}

struct expansion {
	struct event_list *list;
	const char *pattern, *fields;
	enum event_use use;
	int group;
	size_t matches;
};

static struct error *add_if_matching(void *context, const char *name)
{
	struct expansion *expansion = context;
	if (fnmatch(expansion->pattern, name, FNM_CASEFOLD))
		return NULL;
	__auto_type events = &expansion->list->events;
	size_t before = events->count;
	expansion->matches++;
	TRY(add_event(expansion->list, name, expansion->fields, expansion->use, expansion->group));
	if (events->items && events->count > before)
		events->items[before].from_wildcard = true;
	return NULL;
}

/* "sched:sched_*:1" becomes each tracepoint that matches, with the same fields. */
static struct error *add_matches(struct event_list *list, const char *text, enum event_use use,
				 int group)
{
	const char *colon = strchr(text, ':'), *fields = strchrnul(colon + 1, ':');
	struct path subsystem = path_format("%.*s", (int)(colon - text), text);
	struct path name = path_format("%.*s", (int)(fields - colon - 1), colon + 1);
	struct path pattern = path_format("%s:%s", trim(subsystem.text), trim(name.text));
	struct expansion expansion = {list, pattern.text, fields, use, group, 0};
	TRY(tracepoint_for_each(add_if_matching, &expansion));
	return expansion.matches
		       ? NULL
		       : error_new("no tracepoint matches %s; " OPHELP " --tracepoints lists them",
				   pattern.text);
}

static struct error *add_item(struct event_list *list, char *item, const char *suffix,
			      enum event_use use, int group)
{
	if (strlen(item) + strlen(suffix) > MAX_SPEC_LENGTH)
		return error_new("an event's text is over %d bytes long", MAX_SPEC_LENGTH);
	size_t before = list->events.count;
	if (strpbrk(item, "*?[") && strchr(item, ':') && !find_terms(item))
		TRY(add_matches(list, path_format("%s%s", item, suffix).text, use, group));
	else
		TRY(add_event(list, item, suffix, use, group));
	if (list->events.count > before && ++list->written > MAX_WRITTEN_EVENTS)
		return error_new("there can be at most %d events", MAX_WRITTEN_EVENTS);
	return NULL;
}

/* As strsep, but the commas between a PMU's slashes separate terms and not events. */
static char *take_item(char **items)
{
	char *item = *items, *opening = item ? find_terms(item) : NULL;
	char *closing = opening ? strchr(opening + 1, '/') : NULL;
	*items = closing ? closing : item;
	strsep(items, ",\r\n");
	return item;
}

static struct error *add_each(struct event_list *list, char *items, const char *suffix,
			      enum event_use use, int group)
{
	if (strpbrk(items, "{}") || strpbrk(suffix, "{}"))
		return error_new(
			"a group is written {a,b}, with commas around it and no group inside");
	for (char *item; (item = take_item(&items));) {
		item = trim(item);
		if (*item)
			TRY(add_item(list, item, suffix, use, group));
	}
	return NULL;
}

struct error *event_list_parse(struct event_list *list, const char *text, enum event_use use)
{
	if (!text[strspn(text, " \t\n\v\f\r,{}")])
		return error_new("no event is named; " OPHELP " lists them");
	char *copy CLEANUP(free) = strdup(text);
	TRY_ALLOC(copy);
	for (char *rest = copy; rest;) {
		TRY(add_each(list, strsep(&rest, "{"), "", use, 0));
		if (!rest)
			break;
		char *members = strsep(&rest, "}");
		if (!rest)
			return error_new("a group's { has no }");
		if (!members[strspn(members, " \t\n\v\f\r,")])
			return error_new("a group has no event in it; write it as {a,b}");
		char *suffix = trim(strsep(&rest, ",\r\n"));
		if (*suffix && *suffix != ':')
			return error_new("only modifiers such as :u can follow a group, not '%s'",
					 suffix);
		bool is_read = read_group_take_modifier(suffix);
		size_t first = list->events.count;
		TRY(add_each(list, members, suffix, use, ++list->groups));
		for (size_t i = first; i < list->events.count; i++)
			list->events.items[i].reads_group = is_read;
	}
	return NULL;
}
