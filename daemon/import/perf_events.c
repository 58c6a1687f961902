#include "daemon/import/perf_events.h"

#include <inttypes.h>

/* The names are at the end of the file, so one that is cut short has none. */
static struct path name_of(const struct perf_attr *event)
{
	static const char *const generic[][3] = {
		[PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references"},
		[PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults"},
	};
	uint64_t type = event->attr.type, config = event->attr.config;
	/* The upper 32 bits are a hybrid PMU's type (PERF_PMU_TYPE_SHIFT). */
	config = type == PERF_TYPE_HARDWARE ? (uint32_t)config : config;
	if (event->name)
		return path_format("%.200s", event->name);
	if (type < ARRAY_LENGTH(generic) && config < ARRAY_LENGTH(generic[0]))
		return path_format("%s", generic[type][config]);
	return path_format("type%" PRIu64 "-0x%" PRIx64, type, config);
}

const struct perf_core_kind *perf_event_core_kind(const struct perf_header *header,
						  const struct perf_attr *event)
{
	vector_for_each(kind, &header->core_kinds) {
		if (starts_with(or_empty(event->name), kind->name) &&
		    event->name[strlen(kind->name)] == '/')
			return kind;
	}
	return NULL;
}

/* perf has written both cpu_core/cycles:ppp/ and cpu_core/cycles/ppp. */
struct path perf_event_text(const struct perf_header *header, const struct perf_attr *event)
{
	struct path name = name_of(event);
	char *opening = strchr(name.text, '/'), *closing = strrchr(name.text, '/');
	if (!perf_event_core_kind(header, event) || opening == closing)
		return name;
	*closing = '\0';
	const char *inside = opening + 1, *modifiers = closing + 1;
	modifiers += *modifiers == ':';
	return strpbrk(inside, "=,")
		       ? path_format("cpu/%s/%s", inside, modifiers)
		       : path_format("%s%s%s", inside, *modifiers ? ":" : "", modifiers);
}

static bool are_alike(const struct perf_header *header, const struct perf_attr *left,
		      const struct perf_attr *right)
{
	const struct perf_event_attr *a = &left->attr, *b = &right->attr;
	return perf_event_core_kind(header, left) && perf_event_core_kind(header, right) &&
	       a->freq == b->freq && a->sample_period == b->sample_period &&
	       a->exclude_kernel == b->exclude_kernel && a->exclude_user == b->exclude_user &&
	       !strcmp(strchr(left->name, '/'), strchr(right->name, '/'));
}

/* An event that is asked for twice stays two: the nth of each kind of core go together. */
static size_t count_repeats(const struct perf_header *header, const struct perf_attr *event)
{
	size_t repeats = 0;
	for (const struct perf_attr *other = header->attrs.items; other < event; other++)
		repeats += perf_event_core_kind(header, other) ==
				   perf_event_core_kind(header, event) &&
			   are_alike(header, other, event);
	return repeats;
}

const struct perf_attr *perf_event_first_part(const struct perf_header *header,
					      const struct perf_attr *event)
{
	size_t wanted = count_repeats(header, event), seen[PERF_MAX_CORE_KINDS] = {0};
	for (const struct perf_attr *other = header->attrs.items; other < event; other++) {
		if (are_alike(header, other, event) &&
		    seen[perf_event_core_kind(header, other) - header->core_kinds.items]++ ==
			    wanted)
			return other;
	}
	return event;
}

void perf_event_add_absent_kinds(const struct perf_header *header, const struct perf_attr *event,
				 struct text *kinds)
{
	vector_for_each(kind, &header->core_kinds) {
		bool is_there = !perf_event_core_kind(header, event);
		vector_for_each(other, &header->attrs)
			is_there = is_there || (perf_event_core_kind(header, other) == kind &&
						are_alike(header, other, event));
		if (!is_there)
			text_add_item(kinds, ", ", kind->name);
	}
}
