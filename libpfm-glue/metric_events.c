#include "libpfm-glue/metric_events.h"

#include <strings.h>

static bool is_written_as(const struct event_spec *event, const char *name)
{
	return !strcasecmp(event->is_renamed ? event->name : event->text, name);
}

/* In cycles:u/cycles the second is an event of its own, and not a short name for the first. */
static bool is_named_in_full(const struct metric_set *set, const struct event_spec *event)
{
	vector_for_each(name, &set->events) {
		if (is_written_as(event, *name))
			return true;
	}
	return false;
}

static bool counts_the_same(const struct event_spec *a, const struct event_spec *b)
{
	return (a->is_cycles && b->is_cycles && !a->is_renamed) ||
	       (same_text(a->name, b->name) && a->code.type == b->code.type &&
		a->code.config == b->code.config);
}

static struct error *parse_one(struct event_list *list, const char *name, enum event_use use)
{
	struct error *error = event_list_parse(list, name, use);
	if (error && strchr(name, '-'))
		return error_wrap(error, "--metric (a minus before a name needs a space after it)");
	if (error)
		return error_wrap(error, "--metric");
	return list->events.count == 1 && !list->groups
		       ? NULL
		       : error_new("--metric: %s is not a single event", name);
}

/* The last that fits, as --summary and --topdown add their events after the user's. */
static struct error *find_event(struct event_list *list, const struct metric_set *set,
				const char *name, enum event_use use, int *index)
{
	const struct event_spec *events = list->events.items;
	for (*index = (int)list->events.count; (*index)--;) {
		if (is_written_as(&events[*index], name))
			return NULL;
	}
	struct event_list alone DEINIT(event_list_deinit) = {0};
	TRY(parse_one(&alone, name, use));
	const struct event_spec *wanted = alone.events.items;
	for (*index = (int)list->events.count; (*index)--;) {
		const struct event_spec *event = &events[*index];
		bool has_its_modes = event->kernel == wanted->kernel && event->user == wanted->user;
		if (counts_the_same(event, wanted) &&
		    (has_its_modes ||
		     (wanted->kernel && wanted->user && !is_named_in_full(set, event))))
			return NULL;
	}
	TRY(event_list_parse(list, name, use));
	*index = (int)list->events.count - 1;
	return NULL;
}

struct error *metric_events_find(struct event_list *list, const struct metric_set *set,
				 enum event_use use, int_list *indexes)
{
	while (indexes->count < set->events.count) {
		const char *name = set->events.items[indexes->count];
		int index = ELAPSED_TIME;
		if (strcmp(name, DURATION_EVENT) != 0)
			TRY(find_event(list, set, name, use, &index));
		else if (use == EVENT_SAMPLING)
			return error_new("--metric: a function has no " DURATION_EVENT
					 "; use cpu-clock for its time, or count with " OCOUNT);
		if (index != ELAPSED_TIME)
			list->events.items[index].is_in_metric = true;
		TRY(vector_push(indexes, index));
	}
	return NULL;
}
