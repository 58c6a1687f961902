#include "daemon/between/endpoints.h"

#include <inttypes.h>

#include "daemon/probes/plan/planner.h"

void endpoints_deinit(struct endpoints *endpoints)
{
	for (enum side side = 0; side < SIDES; side++)
		tracepoint_format_deinit(&endpoints->traced[side].format);
	vector_free(&endpoints->probed);
}

static struct error *merge_type(struct endpoints *endpoints, size_t part, struct key_type type)
{
	struct key_type *known = &endpoints->types[part];
	const char *const *names = endpoints->request->parts[part].names;
	if (known->size && known->is_hashed != type.is_hashed)
		return error_new(
			"--key: %s at the start and %s at the end can never be equal, as only one of them is a number",
			names[SIDE_START], names[SIDE_END]);
	if (!known->size || type.size < known->size)
		*known = type;
	return NULL;
}

static struct error *explain_unknown(const char *event, const char *what, const char *name,
				     const struct text *real)
{
	return error_new(
		"--key: %s has no %s '%s'; it has %s. Where the two events' names differ, write START_NAME=END_NAME",
		event, what, name, real->length ? text_string(real) : "none");
}

static struct error *find_field(struct endpoints *endpoints, enum side side, size_t part)
{
	struct traced_endpoint *traced = &endpoints->traced[side];
	const char *name = endpoints->request->parts[part].names[side];
	const struct tracepoint_field *field = traced->fields[part] =
		tracepoint_format_find(&traced->format, name);
	if (!field) {
		struct text real DEINIT(text_deinit) = {0};
		vector_for_each(each, &traced->format.fields) {
			if (!each->is_common)
				text_add_item(&real, ", ", each->name);
		}
		return explain_unknown(traced->tracepoint.name, "field", name, &real);
	}
	bool is_number =
		field->layout == FIELD_SCALAR && field->size && field->size <= sizeof(uint64_t);
	return merge_type(
		endpoints, part,
		(struct key_type){.size = is_number ? (uint8_t)field->size : sizeof(uint64_t),
				  .is_signed = field->is_signed,
				  .is_address = field->is_pointer,
				  .is_hashed = !is_number});
}

struct error *endpoints_find_tracepoints(struct endpoints *endpoints)
{
	const struct between_request *request = endpoints->request;
	for (enum side side = 0; side < SIDES; side++) {
		if (!between_is_tracepoint(request, side))
			continue;
		struct traced_endpoint *traced = &endpoints->traced[side];
		int tracefs CLEANUP(close) = -1;
		TRY(tracefs_open(&tracefs));
		struct error *error = tracepoint_find(request->events[side], &traced->tracepoint);
		if (error)
			return error_wrap(error, "%s", request->events[side]);
		TRY(tracepoint_format_read(tracefs, traced->tracepoint.name, &traced->format));
		for (size_t i = 0; i < request->part_count; i++) {
			if (request->parts[i].source == KEY_FROM_EVENT)
				TRY(find_field(endpoints, side, i));
		}
	}
	uint64_t start = endpoints->traced[SIDE_START].tracepoint.id;
	endpoints->is_shared = start && start == endpoints->traced[SIDE_END].tracepoint.id;
	return NULL;
}

/* With no debug data, each argument register is taken as one. */
static struct error *find_argument(struct endpoints *endpoints, uint32_t number, enum side side,
				   size_t part)
{
	const struct planned_probe *probe = plan_probe(endpoints->plan, number);
	const struct signature *signature = &probe->signature;
	const char *name = endpoints->request->parts[part].names[side];
	struct text real DEINIT(text_deinit) = {0};
	size_t count = signature->is_known ? signature->count : probe->arch->argument_count;
	for (size_t i = 0; i < count; i++) {
		struct parameter parameter =
			signature->is_known
				? signature->parameters[i]
				: (struct parameter){.kind = VALUE_ADDRESS,
						     .size = (uint8_t)probe->arch->word_size,
						     .argument = (uint8_t)i};
		struct short_text place;
		snprintf(place.text, sizeof(place.text), "arg%u", (unsigned)i + 1);
		text_add_item(&real, ", ", place.text);
		if (parameter.name)
			text_add(&real, " (%s)", parameter.name);
		if (strcmp(name, place.text) != 0 && strcmp(name, or_empty(parameter.name)) != 0)
			continue;
		if (!parameter.size || parameter.argument >= probe->arch->argument_count)
			return error_new(
				"--key: %s of %s is not in an integer register; choose another",
				name, probe_label(&probe->row));
		endpoints->probed.items[number - 1].arguments[side][part] = parameter.argument;
		return merge_type(endpoints, part,
				  (struct key_type){.size = parameter.size,
						    .is_signed = parameter.kind == VALUE_SIGNED,
						    .is_address = parameter.kind == VALUE_ADDRESS});
	}
	return explain_unknown(probe_label(&probe->row), "argument", name, &real);
}

static bool has_function(const struct plan *plan, const struct probe *wanted)
{
	vector_for_each(probe, &plan->probes) {
		if (probe->row.address == wanted->address &&
		    !strcmp(or_empty(probe->row.image_path), or_empty(wanted->image_path)) &&
		    !strcmp(or_empty(probe->row.module), or_empty(wanted->module)))
			return true;
	}
	return false;
}

static struct error *add_function(struct endpoints *endpoints, uint32_t number, enum side side)
{
	const struct between_request *request = endpoints->request;
	struct probed_endpoint *probed = &endpoints->probed.items[number - 1];
	probed->is_on[side] = true;
	endpoints->is_shared |= probed->is_on[SIDE_START] && probed->is_on[SIDE_END];
	bool in_kernel = plan_probe(endpoints->plan, number)->row.in_kernel;
	(in_kernel ? endpoints->has_kernel : endpoints->has_user)[side] = true;
	for (size_t i = 0; i < request->part_count; i++) {
		if (request->parts[i].source == KEY_FROM_EVENT)
			TRY(find_argument(endpoints, number, side, i));
	}
	return NULL;
}

/* A plan does not say which pattern a probe came from, so each of two is also planned alone. */
static struct error *find_side(struct endpoints *endpoints, enum side side,
			       const struct target *target, struct finder *finder)
{
	const struct plan *plan = endpoints->plan;
	const char *pattern = endpoints->request->events[side];
	struct probe_request request = *plan->request;
	request.functions = (string_list){.items = &pattern, .count = 1};
	request.arguments = false;
	struct plan alone DEINIT(plan_deinit);
	plan_init(&alone, &request);
	bool has_both = plan->request->functions.count == SIDES;
	if (has_both)
		TRY(plan_make(&alone, target, finder));
	for (uint32_t number = 1; number <= plan->probes.count; number++) {
		const struct planned_probe *probe = plan_probe(plan, number);
		if (!probe->is_refused && (!has_both || has_function(&alone, &probe->row)))
			TRY(add_function(endpoints, number, side));
	}
	return endpoints->has_user[side] || endpoints->has_kernel[side]
		       ? NULL
		       : error_new("the kernel allows no probe on %s; choose a function near it",
				   pattern);
}

struct error *endpoints_find_functions(struct endpoints *endpoints, const struct plan *plan,
				       const struct target *target, struct finder *finder)
{
	const struct between_request *request = endpoints->request;
	endpoints->plan = plan;
	TRY(vector_extend_to(&endpoints->probed, plan->probes.count));
	for (enum side side = 0; side < SIDES; side++) {
		if (!between_is_tracepoint(request, side))
			TRY(find_side(endpoints, side, target, finder));
	}
	endpoints->starts_may_come_twice =
		!target_is_whole_cpus(target->options) && !endpoints->is_shared &&
		tracepoint_hits_two_tasks(endpoints->traced[SIDE_START].tracepoint.name);
	/* Kernel work often ends in an interrupt or a kworker, where a task's events are blind. */
	endpoints->ends_anywhere = !target->options->system_wide && !endpoints->is_shared &&
				   !endpoints->has_user[SIDE_END] &&
				   !between_key_has(request, KEY_FROM_THREAD) &&
				   !between_key_has(request, KEY_FROM_PROCESS);
	return NULL;
}

const struct site *endpoints_site_of(const struct endpoints *endpoints, const struct record *record)
{
	const struct table *sites = &endpoints->plan->sites;
	if (record->type != RECORD_HIT || !record->hit.site || record->hit.site > sites->count)
		return NULL;
	const struct site *site = table_at(sites, record->hit.site - 1);
	return site->function && !site->key.is_return_probe ? site : NULL;
}

bool endpoints_match(const struct endpoints *endpoints, const struct record *record, enum side side)
{
	if (record->type == RECORD_SAMPLE)
		return record->values &&
		       (endpoints->is_shared || record->event == EVENT_TRACEPOINT + side);
	const struct site *site = endpoints_site_of(endpoints, record);
	if (!site || !endpoints->probed.items[site->function - 1].is_on[side])
		return false;
	/* All kernel functions share a trace event, which is then open twice. */
	return !endpoints->ends_anywhere ||
	       (record->event == EVENT_END_FUNCTION) == (side == SIDE_END);
}

static uint64_t read_field(const struct tracepoint_field *field, const struct key_type *type,
			   const struct record *record)
{
	struct cursor bytes = tracepoint_field_bytes(field, sample_fields(record));
	size_t size = bytes.failed ? 0 : cursor_left(&bytes);
	if (!size)
		return 0;
	/* What follows a string's end in its array is left over from earlier records. */
	if (type->is_hashed)
		return hash_bytes(0, bytes.at,
				  field->is_string ? strnlen((const char *)bytes.at, size) : size);
	switch (size) {
	case sizeof(uint8_t):
		return cursor_u8(&bytes);
	case sizeof(uint16_t):
		return cursor_u16(&bytes);
	case sizeof(uint32_t):
		return cursor_u32(&bytes);
	default:
		return cursor_u64(&bytes);
	}
}

static unsigned unused_bits(const struct key_type *type)
{
	return 64 - 8U * type->size;
}

static uint64_t read_part(const struct endpoints *endpoints, const struct record *record,
			  enum side side, size_t part)
{
	const struct key_type *type = &endpoints->types[part];
	const struct site *site = endpoints_site_of(endpoints, record);
	/* A hit's first value is the result. */
	uint64_t value =
		site ? record->values->items[1 + endpoints->probed.items[site->function - 1]
							 .arguments[side][part]]
		     : read_field(endpoints->traced[side].fields[part], type, record);
	return value << unused_bits(type) >> unused_bits(type);
}

void endpoints_read_key(const struct endpoints *endpoints, const struct record *record,
			enum side side, uint64_t parts[MAX_KEY_PARTS])
{
	for (size_t i = 0; i < endpoints->request->part_count; i++) {
		switch (endpoints->request->parts[i].source) {
		case KEY_FROM_EVENT:
			parts[i] = read_part(endpoints, record, side, i);
			break;
		case KEY_FROM_THREAD: /* each CPU has an idle task, and all have tid 0 */
			parts[i] = (uint32_t)(record->tid ? record->tid : -2 - record->cpu);
			break;
		case KEY_FROM_PROCESS:
			parts[i] = (uint32_t)record->pid;
			break;
		case KEY_FROM_CPU:
			parts[i] = (uint32_t)record->cpu;
			break;
		}
	}
}

void endpoints_add_key_text(const struct endpoints *endpoints, const uint64_t parts[MAX_KEY_PARTS],
			    struct text *text)
{
	for (size_t i = 0; i < endpoints->request->part_count; i++) {
		const struct key_part *part = &endpoints->request->parts[i];
		const struct key_type *type = &endpoints->types[i];
		if (part->source != KEY_FROM_EVENT || type->is_hashed)
			continue;
		text_add_item(text, ", ", part->names[SIDE_START]);
		if (type->is_address)
			text_add(text, "=0x%" PRIx64, parts[i]);
		else if (type->is_signed)
			text_add(text, "=%" PRId64,
				 (int64_t)(parts[i] << unused_bits(type)) >> unused_bits(type));
		else
			text_add(text, "=%" PRIu64, parts[i]);
	}
}
