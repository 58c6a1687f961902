/*
 * Events as the kernel describes them in a PMU's folder. format/TERM says which bits of the
 * attributes a term sets, and events/NAME holds an event's terms, beside NAME.scale and NAME.unit.
 * See sysfs-bus-event_source-devices-format and -events in the kernel's Documentation/ABI.
 */
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "lib/base/parse.h"
#include "lib/cli/suggest.h"
#include "libpfm-glue/names.h"
#include "libpfm-glue/pmu_files.h"

/* One PMU's reading of an event's terms. */
struct encoding {
	const struct pmu_list *pmus;
	const struct pmu *pmu;
	struct pool *strings;
	struct event_spec event;
	const char *named_event;
	string_list terms_given, terms_needed;
	bool has_code;
};

static void encoding_deinit(struct encoding *encoding)
{
	vector_free(&encoding->terms_given);
	vector_free(&encoding->terms_needed);
}

static uint64_t *config_word(struct event_code *code, const char *name)
{
	return !strcasecmp(name, "config")    ? &code->config
	       : !strcasecmp(name, "config1") ? &code->config1
	       : !strcasecmp(name, "config2") ? &code->config2
					      : NULL;
}

/* A format such as "config:0-7,32-35" takes the value's bits from the lowest up. */
static struct error *set_field(struct encoding *encoding, const char *term, uint64_t value)
{
	struct path format = pmu_files_read(encoding->pmus, encoding->pmu, "format", term, "");
	char *ranges = format.text;
	const char *word_name = strsep(&ranges, ":");
	uint64_t *word = config_word(&encoding->event.code, word_name);
	if (!word || !ranges)
		return value ? error_new("%s goes in %s, which oplite cannot set", term, word_name)
			     : NULL;
	int_list bits CLEANUP_VECTOR = {0};
	TRY(parse_number_list(ranges, 0, 63, &bits));
	if (bits.count < 64 && value >> bits.count)
		return error_new("0x%" PRIx64 " is too large for %s, which is at most 0x%" PRIx64,
				 value, term, (UINT64_C(1) << bits.count) - 1);
	vector_for_each(bit, &bits) {
		*word = (*word & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	return NULL;
}

MAKES_ERROR static struct error *unknown_term(const struct encoding *encoding, const char *term)
{
	string_list fields CLEANUP_VECTOR = {0}, events CLEANUP_VECTOR = {0};
	struct text known DEINIT(text_deinit) = {0};
	const struct pmu *pmu = encoding->pmu;
	error_free(pmu_files_list(encoding->pmus, pmu, "events", encoding->strings, &events));
	struct suggestions nearest = {.typed = term};
	vector_for_each(name, &events)
		suggestions_consider(&nearest, *name, strlen(*name));
	suggestions_add_to(&nearest, &known);
	if (known.length)
		return error_new("%s has no event or term called %s; did you mean %s?", pmu->name,
				 term, known.data);
	error_free(pmu_files_list(encoding->pmus, pmu, "format", encoding->strings, &fields));
	vector_for_each(name, &fields)
		text_add(&known, "%s, ", *name);
	return error_new("%s has no event or term called %s; its terms are %sconfig, name, period "
			 "and freq, and '" OPHELP " --search %s/' lists its events",
			 pmu->name, term, text_string(&known), pmu->family);
}

/* `value` is NULL for a flag, and "?" where a named event leaves the value to the user. */
static struct error *set_term(struct encoding *encoding, const char *term, const char *value)
{
	struct event_spec *event = &encoding->event;
	const char *field =
		pmu_files_find(encoding->pmus, encoding->pmu, "format", encoding->strings, term);
	if (field && same_text(value, "?"))
		return vector_push(&encoding->terms_needed, field);
	uint64_t *word = config_word(&event->code, term), number = 1;
	bool is_period = !strcasecmp(term, "period"), is_frequency = !strcasecmp(term, "freq");
	if (!field && !(value && (word || is_period || is_frequency)))
		return unknown_term(encoding, term);
	if (value && !parse_unsigned(value, &number))
		return error_new("%s must be a whole number, such as 60 or 0x3c, not '%s'", term,
				 value);
	if (!field && is_period)
		return parse_in_range(value, 1, INT64_MAX, &event->period);
	if (!field && is_frequency)
		return parse_in_range(value, 1, INT32_MAX, &event->frequency);
	encoding->has_code = true;
	if (!field) {
		*word = number;
		return NULL;
	}
	TRY(vector_push(&encoding->terms_given, field));
	return set_field(encoding, field, number);
}

static struct error *take_named_event(struct encoding *encoding, const char *name)
{
	struct path terms = pmu_files_read(encoding->pmus, encoding->pmu, "events", name, "");
	for (char *rest = terms.text, *value; (value = strsep(&rest, ","));) {
		const char *term = trim(strsep(&value, "="));
		TRY(set_term(encoding, term, value ? trim(value) : NULL));
	}
	struct event_spec *event = &encoding->event;
	double scale = strtod(
		pmu_files_read(encoding->pmus, encoding->pmu, "events", name, ".scale").text, NULL);
	event->scale = isfinite(scale) && scale > 0 && scale != 1 ? scale : 0;
	struct path unit = pmu_files_read(encoding->pmus, encoding->pmu, "events", name, ".unit");
	event->unit = *unit.text ? unit.text : NULL;
	encoding->named_event = name;
	return pool_adopt(encoding->strings, &event->unit);
}

/* A word that names the whole event: the PMU's own name, a generic name on a core, or rNNNN. */
static struct error *take_event_name(struct encoding *encoding, const char *word, bool *taken)
{
	const struct pmu *pmu = encoding->pmu;
	const char *name = pmu_files_find(encoding->pmus, pmu, "events", encoding->strings, word);
	struct event_spec generic = {0};
	bool is_generic = !name && generic_find(encoding->strings, word, &generic) &&
			  (generic.code.type == PERF_TYPE_RAW ||
			   (pmu->is_core && event_is_hardware(&generic)));
	*taken = name || is_generic;
	if (!*taken)
		return NULL;
	if (encoding->named_event)
		return error_new("%s and %s are two events; give each its own %s/.../",
				 encoding->named_event, word, pmu->name);
	if (name)
		return take_named_event(encoding, name);
	encoding->named_event = generic.name;
	encoding->has_code = true;
	encoding->event.code.config = generic.code.config;
	if (generic.code.type != PERF_TYPE_RAW)
		encoding->event.code.type = generic.code.type;
	return NULL;
}

static struct error *set_name(struct encoding *encoding, char *name)
{
	size_t length = strlen(name);
	if (length >= 2 && strchr("'\"", *name) && name[length - 1] == *name) {
		name[length - 1] = '\0';
		name++;
	}
	if (!*name)
		return error_new("name= needs a name");
	encoding->event.is_renamed = true;
	TRY_ALLOC(encoding->event.name = pool_intern(encoding->strings, name));
	return NULL;
}

static struct error *check_needed_terms(const struct encoding *encoding)
{
	vector_for_each(needed, &encoding->terms_needed) {
		bool is_given = false;
		vector_for_each(given, &encoding->terms_given)
			is_given |= *given == *needed;
		if (!is_given)
			return error_new("%s needs a value for %s, as in %s/%s,%s=1/",
					 encoding->named_event, *needed, encoding->pmu->name,
					 encoding->named_event, *needed);
	}
	return NULL;
}

/* The event's name goes first wherever it is written, so that the other terms can change it. */
static struct error *encode_terms(struct encoding *encoding, const char *text, bool only_by_name)
{
	struct path copy = path_format("%s", text);
	VECTOR(char *) settings CLEANUP_VECTOR = {0};
	for (char *rest = copy.text, *term; (term = strsep(&rest, ","));) {
		bool taken = !*(term = trim(term));
		if (!taken && !strchr(term, '='))
			TRY(take_event_name(encoding, term, &taken));
		if (!taken && only_by_name)
			return unknown_term(encoding, term);
		if (!taken)
			TRY(vector_push(&settings, term));
	}
	vector_for_each(setting, &settings) {
		char *value = *setting;
		const char *term = trim(strsep(&value, "="));
		value = value ? trim(value) : NULL;
		TRY(value && !strcasecmp(term, "name") ? set_name(encoding, value)
						       : set_term(encoding, term, value));
	}
	if (encoding->pmu->is_core && !encoding->has_code)
		return error_new("name an event between the slashes, as in %s/event=0x3c/",
				 encoding->pmu->name);
	return check_needed_terms(encoding);
}

/* As in perf, "uncore_" and a number at the end may be left out. "cpu" is every kind of core. */
static bool is_called(const struct pmu *pmu, const char *typed)
{
	size_t length = strlen(typed);
	length -= ends_with(typed, "_*") ? 2 : ends_with(typed, "*");
	const char *const names[] = {pmu->name, pmu->family, pmu->is_core ? "cpu" : pmu->name};
	for (size_t i = 0; i < 2 * ARRAY_LENGTH(names); i++) {
		const char *name = names[i / 2];
		name += i % 2 && starts_with(name, "uncore_") ? strlen("uncore_") : 0;
		if (strlen(name) == length && !strncasecmp(name, typed, length))
			return true;
	}
	return false;
}

MAKES_ERROR static struct error *unknown_pmu(const struct pmu_list *pmus, const char *typed)
{
	if (starts_with(typed, "cpu") && !pmus->core_count)
		return error_new(
			"this machine has no hardware counters, and so no PMU called %s (a "
			"virtual machine needs its PMU turned on)",
			typed);
	struct text known DEINIT(text_deinit) = {0};
	vector_for_each(pmu, &pmus->pmus) {
		const struct pmu *first = pmus->pmus.items;
		while (strcmp(first->family, pmu->family) != 0)
			first++;
		if (first == pmu)
			text_add_item(&known, ", ", pmu->family);
	}
	return error_new("this machine has no PMU called %s; it has %s", typed,
			 text_string(&known));
}

static struct error *take_first(struct encoding *encoding, const char *pmu_name, const char *terms,
				struct event_spec *event)
{
	*event = encoding->event;
	struct text name DEINIT(text_deinit) = {0};
	for (; *terms; terms++) {
		if (*terms != ' ')
			text_add_bytes(&name, terms, 1);
	}
	const char *inside =
		encoding->named_event && !strcasecmp(text_string(&name), encoding->named_event)
			? encoding->named_event
			: text_string(&name);
	if (!event->name)
		TRY_ALLOC(event->name = pmu_name ? pool_format(encoding->strings, "%s/%s/",
							       pmu_name, inside)
						 : encoding->named_event);
	TRY_ALLOC(event->description = pool_format(encoding->strings, "Event of the %s PMU",
						   pmu_name ? pmu_name : encoding->pmu->family));
	return NULL;
}

/* Several PMUs make one event if they are the kinds of core, or the numbered parts of one device.
 */
static struct error *take_another(const struct encoding *encoding, const struct pmu *first,
				  const char *terms, struct event_spec *event)
{
	const struct pmu *pmu = encoding->pmu;
	bool are_cores = first->is_core && pmu->is_core;
	bool are_parts = !strcmp(first->family, pmu->family) && pmu->cpus.count &&
			 event->code.config == encoding->event.code.config;
	if ((!are_cores && !are_parts) || event->scale != encoding->event.scale)
		return error_new("it could be of %s or %s; write one, as in %s/%s/", first->name,
				 pmu->name, first->name, terms);
	if (!are_cores)
		TRY_ALLOC(event->pmu_family = pool_intern(encoding->strings, pmu->family));
	return NULL;
}

static const char *spelling_of(const struct pmu *pmu, const char *typed)
{
	if (!typed || !strcasecmp(typed, pmu->name))
		return typed ? pmu->name : NULL;
	return pmu->is_core                                           ? "cpu"
	       : strcasestr(pmu->family, typed) || strchr(typed, '*') ? pmu->family
								      : pmu->name;
}

struct error *sysfs_encode(const struct pmu_list *pmus, struct pool *strings, const char *pmu_name,
			   const char *terms, struct event_spec *event)
{
	const struct event_spec blank = *event;
	const struct pmu *first = NULL;
	struct error *refusal CLEANUP(error_free) = NULL;
	vector_for_each(pmu, &pmus->pmus) {
		if (pmu_name && !is_called(pmu, pmu_name))
			continue;
		struct encoding encoding DEINIT(encoding_deinit) = {
			.pmus = pmus, .pmu = pmu, .strings = strings, .event = blank};
		encoding.event.code = (struct event_code){.type = pmu->type};
		struct error *error = encode_terms(&encoding, terms, !pmu_name);
		if (error) {
			/* One kind of core may lack a name or a term that another has. */
			if (!pmu_name && encoding.named_event)
				error_free(TAKE(refusal));
			refusal = error_first(refusal, error);
			continue;
		}
		TRY(first ? take_another(&encoding, first, terms, event)
			  : take_first(&encoding, spelling_of(pmu, pmu_name), terms, event));
		first = first ? first : pmu;
		if (pmu->is_core && pmus->core_count > 1)
			event_add_core_code(event, pmu->type, encoding.event.code);
	}
	return first ? NULL : refusal ? TAKE(refusal) : unknown_pmu(pmus, or_empty(pmu_name));
}
