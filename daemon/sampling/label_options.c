#include "daemon/sampling/label_options.h"

#include <sys/ioctl.h>

#include "lib/base/parse.h"
#include "libpfm-glue/open/negotiate.h"

void label_options_deinit(struct label_options *options)
{
	vector_free(&options->filters);
	vector_free(&options->weights);
	vector_free(&options->keys);
	field_plan_deinit(&options->plan);
}

static struct event_option for_last_events(const struct label_options *options, const char *value)
{
	return (struct event_option){value, options->first_event,
				     options->end_event ? options->end_event : SIZE_MAX};
}

struct error *label_options_add_filter(struct label_options *options, const char *filter)
{
	if (!filter[strspn(filter, " \t")])
		return error_new("it needs an expression, such as 'bytes_req > 512'");
	return vector_push(&options->filters, for_last_events(options, filter));
}

struct error *label_options_add_weight(struct label_options *options, const char *field)
{
	return vector_push(&options->weights, for_last_events(options, field));
}

struct error *label_options_add_keys(struct label_options *options, const char *list)
{
	size_t before = options->keys.count;
	TRY(parse_list(&options->plan.strings, list, &options->keys));
	return options->keys.count > before ? NULL : error_new("it needs the name of a field");
}

static struct error *read_formats(struct field_plan *plan, const struct event_list *events)
{
	int tracefs CLEANUP(close) = -1;
	vector_for_each(event, &events->events) {
		if (!event->tracepoint)
			continue;
		if (tracefs < 0)
			TRY(tracefs_open(&tracefs));
		struct text format DEINIT(text_deinit) = {0};
		size_t index = (size_t)(event - events->events.items);
		TRY(tracepoint_format_read_text(tracefs, event->tracepoint, &format));
		TRY(field_plan_add_event(plan, index, event->tracepoint, text_string(&format)));
		plan->events.items[index].ignores_period = event->period == 1;
	}
	/* Without it, a `const char *` is shown as an address. */
	if (tracefs >= 0)
		error_free(read_file(tracefs_path(tracefs, "printk_formats").text,
				     &plan->kernel_strings));
	return NULL;
}

/*
 * The kernel's own parser is the judge, though ftrace_profile_set_filter discards its message. An
 * event that does not open is left for the negotiation to explain.
 */
static struct error *try_filter(const struct event_spec *event, const struct event_fields *fields,
				const char *filter)
{
	struct perf_event_attr attr = event_attr(event);
	attr.disabled = 1;
	int fd CLEANUP(close) = perf_open(&attr, 0, -1, -1, 0);
	if (fd < 0 || !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		return NULL;
	struct text known DEINIT(text_deinit) = {0};
	event_fields_list(fields, &known);
	return error_new("the kernel refuses '%s'; %s. Compare numbers with == != < <= > >= or &, "
			 "compare quoted strings with == != or ~, and join tests with && or ||",
			 filter, text_string(&known));
}

static struct error *apply_filter(struct field_plan *plan, struct event_list *events, size_t index,
				  const char *filter)
{
	struct event_spec *event = &events->events.items[index];
	TRY(try_filter(event, &plan->events.items[index], filter));
	TRY_ALLOC(event->filter = event->filter ? pool_format(&events->strings, "(%s) && (%s)",
							      event->filter, filter)
						: pool_intern(&events->strings, filter));
	return NULL;
}

static struct error *apply_weight(struct field_plan *plan, struct event_list *events, size_t index,
				  const char *field)
{
	(void)events;
	return event_fields_set_weight(&plan->events.items[index], field);
}

static struct error *apply(struct field_plan *plan, struct event_list *events, const char *name,
			   const struct event_option *option, __typeof__(apply_filter) *to_event)
{
	bool has_tracepoint = false;
	for (size_t i = option->first; i < option->end && i < plan->events.count; i++) {
		if (!plan->events.items[i].name)
			continue;
		has_tracepoint = true;
		struct error *error = to_event(plan, events, i, option->value);
		if (error)
			return error_wrap(error, "%s", name);
	}
	return has_tracepoint
		       ? NULL
		       : error_new("%s must follow the -e of a tracepoint, such as -e kmem:kmalloc",
				   name);
}

struct error *label_options_finish(struct label_options *options, struct event_list *events)
{
	struct field_plan *plan = &options->plan;
	if (!options->filters.count && !options->weights.count && !options->keys.count)
		return NULL;
	TRY(read_formats(plan, events));
	vector_for_each(filter, &options->filters)
		TRY(apply(plan, events, "--filter", filter, apply_filter));
	vector_for_each(weight, &options->weights)
		TRY(apply(plan, events, "--weight", weight, apply_weight));
	vector_for_each(key, &options->keys) {
		struct error *error = field_plan_add_key(plan, *key);
		if (error)
			return error_wrap(error, "--keys");
	}
	return NULL;
}
