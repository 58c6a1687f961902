/* The text of --events, as operf and as ocount read it. */
#include <strings.h>

#include "lib/tracefs/tracepoint.h"
#include "libpfm-glue/catalog.h"
#include "libpfm-glue/event.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* These three take the place of tracepoint.c, as tracefs is slow and differs between machines. */
static const struct tracepoint only_tracepoint = {"sched:sched_switch", 300};

struct error *tracepoint_find(const char *name, struct tracepoint *tracepoint)
{
	*tracepoint = only_tracepoint;
	return strcasecmp(name, only_tracepoint.name) ? error_new("no such tracepoint") : NULL;
}

bool tracepoint_subsystem_exists(const char *name)
{
	return !strcasecmp(name, "sched");
}

struct error *tracepoint_for_each(struct error *(*visit)(void *context, const char *name),
				  void *context)
{
	return visit(context, only_tracepoint.name);
}

/*
 * The linker puts this in the place of pfm_list, which lists the CPU's events for suggestions. That
 * takes no input, and took three quarters of the time, as most inputs have a mistyped name.
 */
/* NOLINTBEGIN(clang-diagnostic-reserved-identifier) */
struct error *__wrap_pfm_list(struct catalog *catalog);
struct error *__wrap_pfm_list(struct catalog *catalog)
{
	static const char *const names[] = {"CPU_CLK_UNHALTED", "INST_RETIRED", "L2_RQSTS"};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		TRY(vector_push(&catalog->entries, (struct catalog_entry){.source = SOURCE_CPU,
									  .name = names[i],
									  .description = ""}));
	return NULL;
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */

static bool makes_sense(const struct event_spec *event, enum event_use use)
{
	struct perf_event_attr attr = event_attr(event);
	bool has_rate = event->period || event->frequency;
	return *event->name && *event->text && event->description &&
	       !(attr.exclude_kernel && attr.exclude_user) &&
	       !(attr.exclude_guest && attr.exclude_host) && event->precision <= MAX_PRECISION &&
	       !(event->period && (event->frequency || event->period < event->min_period)) &&
	       !(has_rate && use == EVENT_COUNTING);
}

static void parse(const char *text, enum event_use use)
{
	struct event_list list DEINIT(event_list_deinit) = {0};
	struct error *error CLEANUP(error_free) = event_list_parse(&list, text, use);
	if (error ? !*error->message : !list.events.count)
		abort();
	vector_for_each(event, &list.events) {
		if (!makes_sense(event, use))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* A table with masks and modifiers, whatever this CPU is. */
	setenv("LIBPFM_FORCE_PMU", "skl", 0);
	char *text CLEANUP(free) = strndup(size ? (const char *)data : "", size);
	if (text) {
		parse(text, EVENT_SAMPLING);
		parse(text, EVENT_COUNTING);
	}
	return 0;
}
