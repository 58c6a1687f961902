/* The layout is that which tracing_data_get writes, in tools/perf/util/trace-event-info.c. */
#include "daemon/import/perf_tracing.h"

#define MAGIC "\027\010\104tracing"

static struct cursor take_file(struct cursor *data, uint64_t size)
{
	const void *bytes = cursor_bytes(data, size);
	return bytes ? cursor_over(bytes, size) : cursor_over("", 0);
}

static struct error *add_format(const struct perf_header *header, const char *subsystem,
				struct cursor file, struct field_plan *plan)
{
	char *format CLEANUP(free) = strndup((const char *)file.at, cursor_left(&file));
	TRY_ALLOC(format);
	const char *id = strstr(format, "\nID: ");
	if (!id || !starts_with(format, "name: "))
		return NULL;
	const char *own = format + strlen("name: ");
	struct path name = path_format("%.100s:%.*s", subsystem, (int)strcspn(own, "\n"), own);
	uint64_t config = strtoull(id + strlen("\nID: "), NULL, 10);
	vector_for_each(event, &header->attrs) {
		const struct perf_event_attr *attr = &event->attr;
		bool is_known = event->event < plan->events.count &&
				plan->events.items[event->event].format.fields.count;
		if (!event->has_row || !perf_attr_has_fields(event) || attr->config != config ||
		    is_known)
			continue;
		struct error *damage CLEANUP(error_free) =
			field_plan_add_event(plan, event->event, name.text, format);
		if (!damage)
			plan->events.items[event->event].ignores_period =
				!attr->freq && attr->sample_period == 1;
	}
	return NULL;
}

static struct error *add_subsystem(const struct perf_header *header, const char *subsystem,
				   struct cursor *data, struct field_plan *plan)
{
	for (uint32_t left = cursor_u32(data); left && !data->failed; left--)
		TRY(add_format(header, subsystem, take_file(data, cursor_u64(data)), plan));
	return NULL;
}

struct error *perf_tracing_add_events(const struct perf_header *header, struct field_plan *plan)
{
	struct cursor data =
		cursor_over(text_string(&header->tracing_data), header->tracing_data.length);
	const void *magic = cursor_bytes(&data, strlen(MAGIC));
	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return NULL;
	cursor_string(&data);           /* the version */
	cursor_bytes(&data, 1 + 1 + 4); /* the byte order, and the sizes of a long and a page */
	for (int file = 0; file < 2; file++) {
		cursor_string(&data); /* header_page, header_event */
		take_file(&data, cursor_u64(&data));
	}
	TRY(add_subsystem(header, "ftrace", &data, plan));
	for (uint32_t left = cursor_u32(&data); left && !data.failed; left--)
		TRY(add_subsystem(header, cursor_string(&data), &data, plan));
	take_file(&data, cursor_u32(&data)); /* kallsyms, which perf leaves empty */
	struct cursor strings = take_file(&data, cursor_u32(&data));
	text_add_bytes(&plan->kernel_strings, (const char *)strings.at, cursor_left(&strings));
	return text_check(&plan->kernel_strings);
}
