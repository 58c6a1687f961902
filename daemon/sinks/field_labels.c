#include "daemon/sinks/field_labels.h"

/* So that a sum of weights stays within SQLite's integers. */
#define MAX_WEIGHT (UINT64_C(1) << 44)

struct known_key {
	const struct field_key *key;
	const char *label; /* in the pipeline's strings */
	uint32_t values;
};

struct known_value {
	struct value_key {
		const struct field_key *field;
		uint64_t value; /* an integer's own, or else a hash of the bytes */
	} key;
	const char *text;
};

void field_labels_init(struct field_labels *fields, const struct field_plan *plan)
{
	*fields = (struct field_labels){plan, TABLE_OF(struct known_key),
					TABLE_OF(struct known_value)};
}

void field_labels_deinit(struct field_labels *fields)
{
	table_deinit(&fields->keys);
	table_deinit(&fields->values);
}

void field_labels_forget(struct field_labels *fields)
{
	table_clear(&fields->keys);
	table_clear(&fields->values);
}

static uint64_t identify(const struct tracepoint_field *field, struct cursor bytes)
{
	size_t size = cursor_left(&bytes);
	/* After its NUL, a string of fixed size holds whatever the buffer held before. */
	if (field->is_string)
		return hash_bytes(0, bytes.at, strnlen((const char *)bytes.at, size));
	return field_is_integer(field) ? field_integer(field, bytes)
				       : hash_bytes(0, bytes.at, size);
}

/* On x86-64 and arm64 the kernel has the upper half of the address space. */
static bool is_in_kernel(uint64_t address)
{
	return address >> 63;
}

/* The text is NULL once the key has had its fill of values. */
static struct error *find_text(struct field_labels *fields, struct pool *strings,
			       struct known_key *key, struct cursor bytes, const char **text)
{
	const struct field_printer *printer = &key->key->printer;
	struct value_key wanted = {key->key, identify(&printer->field, bytes)};
	struct known_value *known = table_find(&fields->values, &wanted);
	if (!known && key->values < key->key->max_values) {
		struct text printed DEINIT(text_deinit) = {0};
		/* Its frame names it. The raw address would give away the KASLR offset. */
		if (printer->style == STYLE_CODE && is_in_kernel(wanted.value))
			text_add(&printed, "[kernel]");
		else
			TRY(field_printer_print(printer, bytes,
						text_string(&fields->plan->kernel_strings),
						&printed));
		TRY_ALLOC(known = table_upsert(&fields->values, &wanted, NULL));
		TRY_ALLOC(known->text = pool_intern(strings, text_string(&printed)));
		key->values++;
	}
	*text = known ? known->text : NULL;
	return NULL;
}

static struct error *find_code(const struct sink_context *context, const struct record *record,
			       struct process *process, uint64_t address, uint32_t *frame)
{
	return is_in_kernel(address) ? resolve_kernel_address(context->resolver, address, frame)
				     : resolve_user_address(context->resolver, process, address,
							    record->time, frame);
}

/* A negative value, such as a system call's error, weighs nothing. */
static uint64_t weigh(const struct event_fields *event, struct cursor data, uint64_t period)
{
	uint64_t weight = field_integer(event->weight, tracepoint_field_bytes(event->weight, data));
	if (weight >> 63)
		return 0;
	bool overflows =
		__builtin_mul_overflow(weight, event->ignores_period ? 1 : period, &weight);
	return overflows || weight > MAX_WEIGHT ? MAX_WEIGHT : weight;
}

struct error *field_labels_apply(struct field_labels *fields, const struct sink_context *context,
				 const struct record *record, struct process *process,
				 uint32_t *labels, uint64_t *weight)
{
	const struct event_fields *event = field_plan_of(fields->plan, record->event);
	if (!event || !record->values)
		return NULL;
	struct cursor data = sample_fields(record);
	vector_for_each(key, &event->keys) {
		struct cursor bytes = tracepoint_field_bytes(&key->printer.field, data);
		if (bytes.failed)
			continue;
		struct known_key *known = table_upsert(&fields->keys, &key, NULL);
		TRY_ALLOC(known);
		if (!known->label)
			TRY_ALLOC(known->label = pool_intern(context->strings, key->label));
		const char *text;
		uint32_t frame = 0;
		TRY(find_text(fields, context->strings, known, bytes, &text));
		if (text && key->printer.style == STYLE_CODE)
			TRY(find_code(context, record, process,
				      field_integer(&key->printer.field, bytes), &frame));
		if (!text)
			TRY_ALLOC(text = pool_intern(context->strings, OTHER_LABEL_VALUE));
		TRY(aggregator_label(context->aggregator, known->label, text, frame, labels));
	}
	if (event->weight)
		*weight = weigh(event, data, record->sample.period);
	return NULL;
}
