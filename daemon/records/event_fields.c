#include "daemon/records/event_fields.h"

#include <strings.h>

#include "lib/store/model.h"

enum {
	/* For a number that nobody asked for, which may be an address, a time or a sector. */
	MAX_UNASKED_NUMBERS = 1000,
	MAX_LISTED_EVENTS = 8,
	MAX_USUAL_KEYS = 64
};

void field_plan_deinit(struct field_plan *plan)
{
	vector_for_each(fields, &plan->events) {
		vector_for_each(key, &fields->keys)
			field_printer_deinit(&key->printer);
		vector_free(&fields->keys);
		tracepoint_format_deinit(&fields->format);
	}
	vector_free(&plan->events);
	text_deinit(&plan->kernel_strings);
	pool_deinit(&plan->strings);
}

struct error *field_plan_add_event(struct field_plan *plan, size_t event, const char *name,
				   const char *format)
{
	TRY(vector_extend_to(&plan->events, event + 1));
	struct event_fields *fields = &plan->events.items[event];
	struct error *error = tracepoint_format_parse(format, &fields->format);
	if (error)
		return error_wrap(error, "cannot read the format of %s", name);
	TRY_ALLOC(fields->name = pool_intern(&plan->strings, name));
	TRY_ALLOC(fields->format_text = pool_copy(&plan->strings, format, strlen(format)));
	return NULL;
}

const struct event_fields *field_plan_of(const struct field_plan *plan, size_t event)
{
	const struct event_fields *fields =
		plan && event < plan->events.count ? &plan->events.items[event] : NULL;
	return fields && (fields->keys.count || fields->weight) ? fields : NULL;
}

void event_fields_list(const struct event_fields *fields, struct text *text)
{
	size_t count = 0;
	text_add(text, "the fields of %s are", fields->name);
	vector_for_each(field, &fields->format.fields) {
		if (!field->is_common)
			text_add(text, "%s %s", count++ ? "," : "", field->name);
	}
	text_add(text, "%s", count ? "" : " only the common ones, such as common_pid");
}

/* The keys of opreport --by, the recorder's own labels, and the columns that every CSV has. */
const char *field_key_prefix(const char *name)
{
	static const char *const reserved[] = {
		"app",    "image",   "module", "symbol", "file",  "line",    "pid",    "process",
		"thread", "tid",     "comm",   "cpu",    "core",  "cgroup",  "mode",   "time",
		"host",   "context", "state",  "waker",  "event", "samples", "weight", "percent"};
	for (size_t i = 0; i < ARRAY_LENGTH(reserved); i++) {
		if (!strcasecmp(name, reserved[i]))
			return FIELD_KEY_PREFIX;
	}
	return "";
}

/* The new key is the last. A field that is a key already is not added again. */
static struct error *add_key(struct field_plan *plan, struct event_fields *fields,
			     const struct tracepoint_field *field)
{
	vector_for_each(key, &fields->keys) {
		if (!strcmp(key->printer.field.name, field->name))
			return NULL;
	}
	struct field_key key = {.max_values = MAX_LABEL_VALUES};
	TRY_ALLOC(key.label = pool_format(&plan->strings, "%s%s", field_key_prefix(field->name),
					  field->name));
	TRY(vector_push(&fields->keys, key));
	return field_printer_init(&fields->keys.items[fields->keys.count - 1].printer,
				  fields->format_text, field);
}

static const struct tracepoint_field *find_field(const struct event_fields *fields,
						 const char *name)
{
	name += starts_with(name, FIELD_KEY_PREFIX) ? strlen(FIELD_KEY_PREFIX) : 0;
	return fields->name ? tracepoint_format_find(&fields->format, name) : NULL;
}

static struct error *no_such_field(const struct event_fields *events, size_t count,
				   const char *name)
{
	struct text known DEINIT(text_deinit) = {0};
	for (size_t i = 0, listed = 0; i < count && listed < MAX_LISTED_EVENTS; i++) {
		if (!events[i].name)
			continue;
		text_add(&known, "; ");
		event_fields_list(&events[i], &known);
		listed++;
	}
	return error_new("there is no field '%s'%s", name,
			 known.length ? known.data
				      : ", as no event is a tracepoint with a known format");
}

struct error *field_plan_add_key(struct field_plan *plan, const char *name)
{
	bool is_found = false;
	vector_for_each(fields, &plan->events) {
		const struct tracepoint_field *field = find_field(fields, name);
		if (field)
			TRY(add_key(plan, fields, field));
		is_found |= field != NULL;
	}
	return is_found ? NULL : no_such_field(plan->events.items, plan->events.count, name);
}

static struct error *add_usual_key(struct field_plan *plan, struct event_fields *fields,
				   const struct tracepoint_field *field, bool *is_kept)
{
	size_t index = fields->keys.count;
	if (index < MAX_USUAL_KEYS)
		TRY(add_key(plan, fields, field));
	*is_kept = fields->keys.count > index;
	if (!*is_kept)
		return NULL;
	struct field_key *key = &fields->keys.items[index];
	*is_kept = key->printer.style != STYLE_POINTER && key->printer.style != STYLE_ARRAY;
	key->hides_kernel_addresses = true;
	if (key->printer.style == STYLE_NUMBER)
		key->max_values = MAX_UNASKED_NUMBERS;
	if (!*is_kept)
		field_printer_deinit(&fields->keys.items[--fields->keys.count].printer);
	return NULL;
}

struct error *field_plan_add_usual_keys(struct field_plan *plan, struct text *left_out)
{
	struct table told DEINIT(table_deinit) = SET_OF(const char *);
	vector_for_each(fields, &plan->events) {
		vector_for_each(field, &fields->format.fields) {
			/* The event's name says which system call it is. */
			if (!fields->name || field->is_common ||
			    !strcmp(field->name, "__syscall_nr"))
				continue;
			bool is_kept, is_new;
			TRY(add_usual_key(plan, fields, field, &is_kept));
			if (is_kept)
				continue;
			const char *name = pool_intern(&plan->strings, field->name);
			TRY_ALLOC(name && table_upsert(&told, &name, &is_new));
			if (is_new)
				text_add_item(left_out, ", ", name);
		}
	}
	return text_check(left_out);
}

struct error *event_fields_set_weight(struct event_fields *fields, const char *name)
{
	const struct tracepoint_field *field = find_field(fields, name);
	if (!field)
		return no_such_field(fields, 1, name);
	if (!field_is_integer(field) || field->is_pointer || field->is_string)
		return error_new(
			"%s is a '%s', which cannot be added up; to group by it, write --keys %s",
			field->name, field->type, field->name);
	if (fields->weight && fields->weight != field)
		return error_new("%s is weighed by %s already, and a sample has only one weight",
				 fields->name, fields->weight->name);
	fields->weight = field;
	return NULL;
}

struct error *field_plan_set_weight(struct field_plan *plan, const char *name)
{
	bool is_found = false;
	vector_for_each(fields, &plan->events) {
		if (!find_field(fields, name))
			continue;
		TRY(event_fields_set_weight(fields, name));
		is_found = true;
	}
	return is_found ? NULL : no_such_field(plan->events.items, plan->events.count, name);
}

const char *field_plan_weight_name(const struct field_plan *plan, size_t event)
{
	const struct event_fields *fields = field_plan_of(plan, event);
	return fields && fields->weight ? fields->weight->name : NULL;
}
