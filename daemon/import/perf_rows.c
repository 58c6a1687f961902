/* The rows that say what perf recorded, where and how. */
#include "config.h"
#include "daemon/import/perf_events.h"
#include "daemon/import/perf_source.h"
#include "libpfm-glue/branch_kinds.h"

/* "cycles:ppp" is "cycles", as when operf records it. The colon of "sched:sched_switch" stays. */
static struct path without_modifiers(const char *name)
{
	const char *colon = strrchr(name, ':');
	bool has_them = colon && colon > name && !colon[1 + strspn(colon + 1, "ukhpPGHSDIWe")];
	return path_format("%.*s", (int)(has_them ? (size_t)(colon - name) : strlen(name)), name);
}

static struct error *add_event(const struct perf_header *header, const struct perf_attr *event,
			       struct run_description *description)
{
	const struct perf_event_attr *attr = &event->attr;
	struct path requested = perf_event_text(header, event);
	struct path name = without_modifiers(requested.text);
	struct text absent DEINIT(text_deinit) = {0};
	perf_event_add_absent_kinds(header, event, &absent);
	bool has_pmu_in_config =
		attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	struct event row = {
		.requested = requested.text,
		.name = name.text,
		.description = "recorded by perf",
		.period = attr->freq ? 0 : attr->sample_period,
		.frequency = attr->freq ? attr->sample_freq : 0,
		.kernel = !attr->exclude_kernel,
		.user = !attr->exclude_user,
		.is_clock = attr->type == PERF_TYPE_SOFTWARE &&
			    attr->config <= PERF_COUNT_SW_TASK_CLOCK,
		.precision = (int32_t)attr->precise_ip,
		.type = attr->type,
		.config = has_pmu_in_config ? (uint32_t)attr->config : attr->config,
		.absent_on = absent.data,
	};
	TRY(pool_adopt(&description->strings, &row.requested));
	TRY(pool_adopt(&description->strings, &row.name));
	TRY(branch_kinds_name(perf_attr_branch_kinds(event), &description->strings,
			      &row.branch_kinds));
	TRY(pool_adopt(&description->strings, &row.absent_on));
	return vector_push(&description->events, row);
}

static const char *callgraph_of(const struct perf_header *header)
{
	uint64_t fields = perf_header_sample_fields(header);
	if ((fields & PERF_SAMPLE_CALLCHAIN) &&
	    (perf_header_branch_kinds(header) & PERF_SAMPLE_BRANCH_CALL_STACK))
		return "lbr";
	return fields & PERF_SAMPLE_STACK_USER  ? "dwarf"
	       : fields & PERF_SAMPLE_CALLCHAIN ? "fp"
						: NULL;
}

/* Only with --clockid does perf note the time of day. Otherwise it ended when the file did. */
static uint64_t start_of(const struct perf_source *source)
{
	const struct perf_header *header = &source->file.header;
	if (header->wall_time)
		return header->wall_time + source->oldest - header->clock_time;
	uint64_t length = header->last_sample - header->first_sample;
	return length < source->written ? source->written - length : source->written;
}

static const char *or_unknown(const char *text)
{
	return text ? text : "unknown";
}

static struct run describe_run(const struct perf_source *source)
{
	const struct perf_header *header = &source->file.header;
	return (struct run){
		.version = PACKAGE_VERSION,
		.origin = ORIGIN_PERF,
		.host = or_unknown(header->host),
		.kernel_release = or_unknown(header->release),
		.architecture = or_unknown(header->architecture),
		.cpu_model = or_unknown(header->cpu_model),
		.command_line = or_unknown(header->command_line.data),
		.target = or_unknown(header->target.data ? header->target.data
							 : header->command_line.data),
		.callgraph = callgraph_of(header),
		.started = start_of(source),
		.digest = source->file.digest,
	};
}

static const char *kind_of_cpu(const struct perf_header *header, int cpu)
{
	vector_for_each(kind, &header->core_kinds) {
		if (int_list_contains(&kind->cpus, cpu))
			return kind->name;
	}
	return NULL;
}

struct error *perf_source_describe(const struct perf_source *source,
				   struct run_description *description)
{
	const struct perf_header *header = &source->file.header;
	description->run = describe_run(source);
	for (int32_t number = 0; number < header->cpus; number++)
		TRY(vector_push(&description->cpus,
				(struct cpu){0, number, kind_of_cpu(header, number)}));
	for (size_t i = 0; i < source->known_attrs; i++) {
		if (header->attrs.items[i].has_row)
			TRY(add_event(header, &header->attrs.items[i], description));
	}
	return NULL;
}
