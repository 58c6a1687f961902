/*
 * libpfm-glue turns the text of --events into a perf_event_attr, by libpfm4, sysfs and tracefs. It
 * is the only user of libpfm4, and leaves opening events to open/. doc/events.md has the grammar.
 */
#ifndef OPLITE_GLUE_EVENT_H
#define OPLITE_GLUE_EVENT_H

#include <linux/perf_event.h>

#include "lib/base/pool.h"
#include "lib/base/vector.h"

enum {
	MAX_WRITTEN_EVENTS = 24,
	MAX_EVENTS = 1024, /* once wildcards have been expanded */
	MAX_CORE_KINDS = 8,
	MAX_PRECISION = 3,
	PRECISION_HIGHEST = -1, /* perf's :P */
	PRECISION_DEFAULT = -2
};
/* A prime, so that sampling does not fall into step with the timer tick or a periodic task. */
enum {
	DEFAULT_FREQUENCY = 997
};
/* A prime too, and such that a default ring holds the stacks of 8,000 page faults. */
enum {
	FAULTS_PER_STACK = 31
};
/* perf_swevent_start_hrtimer silently raises any shorter period of a timer to this. */
enum {
	MIN_CLOCK_PERIOD = 10000
};

/* When counting, an event's text has no count field. */
enum event_use {
	EVENT_SAMPLING,
	EVENT_COUNTING
};

/* A breakpoint's address and length are in config1 and config2, as in perf_event_attr. */
struct event_code {
	uint32_t type, breakpoint_type;
	uint64_t config, config1, config2;
};

/* An event's code on one kind of core of a hybrid CPU. */
struct core_code {
	uint32_t pmu_type;
	struct event_code code;
};

struct event_spec {
	const char *text; /* as typed */
	const char *name, *description;
	const char *stands_for; /* the name that was asked for, if another had to stand in */
	uint64_t unit_mask;
	const char *mask_name;
	const char *tracepoint; /* "subsystem:name" if it is one, whatever name= calls it */
	const char *filter;     /* for PERF_EVENT_IOC_SET_FILTER; may be NULL */
	/* From sysfs: a count times the scale is in this unit. The scale is 0 if there is none. */
	double scale;
	const char *unit;

	struct event_code code;
	/* Set by memory_events.c. */
	struct {
		bool loads, stores, is_ibs, weighs_latency;
		struct event_code leader; /* of an event that must lead it on that PMU, or zeroes */
	} memory;
	/* On a hybrid CPU these come first. Other kinds take `code` only if it is for any core. */
	struct core_code core_codes[MAX_CORE_KINDS];
	size_t core_code_count;
	bool for_any_core;
	const char *pmu_family; /* if it is counted by several like PMUs, such as uncore_imc_N */
	bool is_cycles;
	bool has_pebs;      /* Intel documents it as a precise event */
	bool outruns_limit; /* a timer that the kernel will throttle */
	bool is_off_cpu;    /* its samples are context switches, which time off-CPU intervals */
	bool from_wildcard;
	bool is_renamed; /* by name= */
	uint64_t min_period;

	uint64_t period, frequency; /* at most one is set */
	bool has_default_rate;      /* the user named neither */
	bool kernel, user;
	bool exclude_guest, exclude_host;
	int precision;
	int group; /* events with the same positive number are scheduled together */
	/* Of a :S group. All have the first until read_groups_settle has chosen the one that
	 * samples. */
	bool reads_group, is_only_read;
	bool is_in_metric;        /* so no timer may stand in for it */
	bool is_auxiliary;        /* it is there only for --topdown */
	uint64_t branch_kinds;    /* its branch_sample_type; see open/branches.h */
	const char *branch_names; /* the same in words */

	/* What the negotiation found. */
	uint32_t absent_kinds; /* a bit for each kind of core that lacks it, by pmu.core_index */
	const char *absent_on; /* their names; NULL if there are none */
	bool filters_modes;    /* its PMU cannot exclude a mode, so we drop those samples */
	bool kernel_refused;   /* kernel mode was asked for, and this user may not count it */
	bool failed_trial;     /* it opened as asked, did not work, and has been changed */
};

/* A zeroed one is empty. */
struct event_list {
	struct pool strings;
	VECTOR(struct event_spec) events;
	int groups, written;
	string_list notes; /* each way in which what will be opened differs from what was asked */
	const char *topdown, *metrics; /* formulas over the events, for the profile; may be NULL */
};

void event_list_deinit(struct event_list *list);
/* Adds the events of "a,b,{c,d}". An event that is already there is not added again. */
struct error *event_list_parse(struct event_list *list, const char *text, enum event_use use);
/* Adds this CPU's cycles. */
struct error *event_list_add_default(struct event_list *list);
/* Adds the event that times waits, and a timer unless there is one. Before setting rates. */
struct error *event_list_add_off_cpu(struct event_list *list);
/* Before setting rates, if each sample will copy its stack: gives page faults a count. */
struct error *event_list_limit_faults(struct event_list *list);
/* Gives a rate to each event that has none. `frequency` is 0 if the user named none. */
struct error *event_list_set_rates(struct event_list *list, uint64_t frequency);

/* Adds a note, unless the list has it already. */
struct error *event_list_note(struct event_list *list, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether a PMU counts it, and not the kernel's own code. */
static inline bool event_type_is_hardware(uint32_t type)
{
	return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
	       type != PERF_TYPE_BREAKPOINT;
}

bool event_is_hardware(const struct event_spec *event);
bool event_is_clock(const struct event_spec *event);
bool event_samples_memory(const struct event_spec *event);
/* Whether the recorder may sample it more often while the target's tasks are short. */
bool event_is_paced(const struct event_spec *event);
bool event_happens_only_in_kernel(const struct event_spec *event);
/* Sets what the event itself decides: its code, rate, modes and precision. */
struct perf_event_attr event_attr(const struct event_spec *event);
void event_code_apply(const struct event_code *code, struct perf_event_attr *attr);
/* Gives the event this code on one kind of core, unless it has one there. */
void event_add_core_code(struct event_spec *event, uint32_t pmu_type, struct event_code code);

/* Marks an error as the hardware's lack, and not a mistake of usage. */
static inline struct error *as_unsupported(struct error *error)
{
	if (error != error_no_memory())
		error->errnum = ENOTSUP;
	return error;
}

#endif
