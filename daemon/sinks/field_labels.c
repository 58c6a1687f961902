#include "daemon/sinks/field_labels.h"

#include <inttypes.h>

#include "lib/base/file.h"

/* So that a sum of weights stays within SQLite's integers. */
#define MAX_WEIGHT (UINT64_C(1) << 44)

enum {
	/* Many raw values can print alike, so the limit on values does not bound the cache. */
	MAX_CACHED_VALUES = 100000
};

struct known_key {
	const struct field_key *key;
	const char *label; /* in the pipeline's strings */
};

struct known_value {
	struct value_key {
		const struct field_key *field;
		uint64_t value; /* a frame, an integer's own, or else a hash of the bytes */
		uint64_t is_frame;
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

/*
 * Unlike a negative number of the usual size. The top 16 MiB hold nothing that KASLR moves, and
 * arm64's memory tags leave the top four bits set.
 */
static bool looks_like_kernel_address(uint64_t value)
{
	return value >> 60 == 0xf && value < -(UINT64_C(16) << 20);
}

/* As in a printk message, or a `char *` that printk_formats does not list. */
static bool spells_kernel_address(const char *text)
{
	static const char digits[] = "0123456789abcdefABCDEF";
	for (size_t length; *(text += strcspn(text, digits)); text += length) {
		length = strspn(text, digits);
		if (length == 16 && looks_like_kernel_address(strtoull(text, NULL, 16)))
			return true;
	}
	return false;
}

static struct error *print_value(const struct field_plan *plan, const struct field_key *key,
				 struct cursor bytes, struct text *text)
{
	const struct tracepoint_field *field = &key->printer.field;
	TRY(field_printer_print(&key->printer, bytes, text_string(&plan->kernel_strings), text));
	bool is_address = key->printer.style == STYLE_NUMBER
				  ? field->size == sizeof(uint64_t) &&
					    looks_like_kernel_address(field_integer(field, bytes))
				  : spells_kernel_address(text_string(text));
	if (is_address && key->hides_kernel_addresses) {
		text_deinit(text);
		*text = (struct text){0};
		text_add(text, HIDDEN_LABEL_VALUE);
	}
	return text_check(text);
}

/* Reports name it by its frame. The raw address differs with ASLR, and gives away KASLR. */
static struct error *print_code(const struct sink_context *context, uint32_t number,
				struct text *text)
{
	const struct batch_frame *frame = aggregator_frame_at(context->aggregator, number);
	const struct image_source *image =
		&images_at(context->resolver->images, frame->image)->source;
	if (image->mode == MODE_USER)
		text_add(text, "%s+0x%" PRIx64, base_name(image->path), frame->address);
	else
		text_add(text, "[kernel]");
	return text_check(text);
}

/* Sets label->value, given the key and the frame. It stays NULL if the key has no room for it. */
static struct error *find_value(struct field_labels *fields, const struct sink_context *context,
				const struct field_key *key, struct cursor bytes,
				struct label *label)
{
	struct value_key wanted = {
		key, label->frame ? label->frame : identify(&key->printer.field, bytes),
		label->frame != 0};
	struct known_value *known = table_find(&fields->values, &wanted);
	if (known) {
		label->value = known->text;
		return NULL;
	}
	struct text printed DEINIT(text_deinit) = {0};
	TRY(label->frame ? print_code(context, label->frame, &printed)
			 : print_value(fields->plan, key, bytes, &printed));
	struct label candidate = {0, label->key, text_string(&printed), label->frame};
	bool is_admitted;
	TRY(aggregator_admit_value(context->aggregator, candidate, key->max_values, &is_admitted));
	if (is_admitted)
		TRY_ALLOC(label->value = pool_intern(context->strings, candidate.value));
	if (fields->values.count < MAX_CACHED_VALUES) {
		TRY_ALLOC(known = table_upsert(&fields->values, &wanted, NULL));
		known->text = label->value;
	}
	return NULL;
}

static struct error *find_code(const struct sink_context *context, const struct record *record,
			       struct process *process, uint64_t address, uint32_t *frame)
{
	return is_in_kernel_half(address)
		       ? resolve_kernel_address(context->resolver, address, frame)
		       : resolve_user_address(context->resolver, process, address, record->time,
					      frame);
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
		struct label label = {.key = known->label};
		if (key->printer.style == STYLE_CODE)
			TRY(find_code(context, record, process,
				      field_integer(&key->printer.field, bytes), &label.frame));
		TRY(find_value(fields, context, key, bytes, &label));
		if (!label.value)
			label = (struct label){.key = label.key, .value = OTHER_LABEL_VALUE};
		TRY(aggregator_label(context->aggregator, label.key, label.value, label.frame,
				     labels));
	}
	if (event->weight)
		*weight = weigh(event, data, record->sample.period);
	return NULL;
}
