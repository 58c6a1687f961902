/* Which fields of each tracepoint become labels, and which one is the samples' weight. */
#ifndef OPLITE_DAEMON_RECORDS_EVENT_FIELDS_H
#define OPLITE_DAEMON_RECORDS_EVENT_FIELDS_H

#include "lib/tracefs/field_printer.h"

struct field_key {
	struct field_printer printer;
	const char *label; /* the field's name, after FIELD_KEY_PREFIX if reports use that name */
	uint32_t max_values;
	bool hides_kernel_addresses; /* because the user did not name it */
};

/* A zeroed one is of an event that is no tracepoint. */
struct event_fields {
	const char *name, *format_text;
	struct tracepoint_format format;
	VECTOR(struct field_key) keys;
	const struct tracepoint_field *weight;
	/* Of a tracepoint that is sampled at each hit: __perf_count may set its period all the
	 * same. */
	bool ignores_period;
};

/* A zeroed one is empty. Once a sink has it, only the pipeline thread may print with it. */
struct field_plan {
	VECTOR(struct event_fields) events; /* by index; those at the end may be missing */
	struct text kernel_strings;         /* tracefs's printk_formats */
	struct pool strings;
};

void field_plan_deinit(struct field_plan *plan);
/* `format` is the text of the tracepoint's format file. */
struct error *field_plan_add_event(struct field_plan *plan, size_t event, const char *name,
				   const char *format);
/* NULL unless it has keys or a weight, and so needs PERF_SAMPLE_RAW. */
const struct event_fields *field_plan_of(const struct field_plan *plan, size_t event);
/* For each tracepoint that has a field of this name. It fails if none has. */
struct error *field_plan_add_key(struct field_plan *plan, const char *name);
/* Every field but data pointers and arrays, whose names are added to `left_out`. */
struct error *field_plan_add_usual_keys(struct field_plan *plan, struct text *left_out);
/* For each tracepoint that has a field of this name. It fails if none has. */
struct error *field_plan_set_weight(struct field_plan *plan, const char *name);
/* NULL if the event's samples are only counted. */
const char *field_plan_weight_name(const struct field_plan *plan, size_t event);
struct error *event_fields_set_weight(struct event_fields *fields, const char *name);
/* What goes before this field's name in its label: FIELD_KEY_PREFIX or nothing. */
const char *field_key_prefix(const char *name);
/* As in "the fields of kmem:kmalloc are call_site, ptr". */
void event_fields_list(const struct event_fields *fields, struct text *text);

#endif
