/* operf's options that label or weigh samples: --filter, --keys, --weight and --context. */
#ifndef OPLITE_DAEMON_SAMPLING_LABEL_OPTIONS_H
#define OPLITE_DAEMON_SAMPLING_LABEL_OPTIONS_H

#include "daemon/records/event_fields.h"
#include "libpfm-glue/event.h"

/* As in perf, it is for the events of the -e before it. With none before it, it is for all. */
struct event_option {
	const char *value;
	size_t first, end;
};

/* A zeroed one is empty. */
struct label_options {
	VECTOR(struct event_option) filters, weights;
	string_list keys;
	size_t first_event, end_event; /* of the last -e */
	enum context_choice {
		CONTEXT_BY_DEFAULT,
		CONTEXT_WANTED,
		CONTEXT_UNWANTED
	} context;
	struct field_plan plan;
};

void label_options_deinit(struct label_options *options);
struct error *label_options_add_filter(struct label_options *options, const char *filter);
struct error *label_options_add_weight(struct label_options *options, const char *field);
struct error *label_options_add_keys(struct label_options *options, const char *list);
/* Once the events have their rates: checks the options, makes the plan, and sets the filters. */
struct error *label_options_finish(struct label_options *options, struct event_list *events);

static inline bool label_options_want_context(const struct label_options *options, bool whole_cpus)
{
	return options->context == CONTEXT_BY_DEFAULT ? whole_cpus
						      : options->context == CONTEXT_WANTED;
}

#endif
