#include "daemon/between/source.h"

#include "daemon/probes/attach/attach.h"

static struct error *open_event(struct evlist *evlist, const struct perf_target *where,
				const struct perf_event_attr *attr, struct stream stream)
{
	int fd = perf_target_open(where, attr, -1);
	if (fd < 0)
		return perf_target_explain(where, errno);
	stream.sample_type = attr->sample_type;
	stream.read_format = attr->read_format;
	stream.user_registers = attr->sample_regs_user;
	return evlist_add(evlist, fd, where->cpu, stream, NULL);
}

/* Without PERF_SAMPLE_PERIOD, a tracepoint that has a __perf_count gives that many samples. */
static struct perf_event_attr tracepoint_attr(const struct between_source *between, enum side side)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
				       .type = PERF_TYPE_TRACEPOINT,
				       .config = between->endpoints.traced[side].tracepoint.id,
				       .sample_period = 1,
				       .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD};
	add_common_attributes(&attr);
	if (side == SIDE_START)
		stack_options_apply(&between->session.stacks, &attr);
	evlist_prepare_attr(between->session.source.evlist, &attr);
	return attr;
}

static struct stream tracepoint_stream(enum side side, uint32_t origin)
{
	return (struct stream){.makes = RECORD_SAMPLE,
			       .event = EVENT_TRACEPOINT + side,
			       .origin = origin,
			       .keeps_fields = true};
}

static struct error *open_end_on_cpu(struct between_source *between, int cpu)
{
	struct evlist *evlist = between->session.source.evlist;
	/* Whole CPUs are opened once each, and again after hotplug; tasks share their CPUs. */
	if (!evlist->is_whole_cpus) {
		if (int_list_contains(&between->cpus_with_ends, cpu))
			return NULL;
		TRY(vector_push(&between->cpus_with_ends, cpu));
	}
	struct perf_event_attr attr = tracepoint_attr(between, SIDE_END);
	struct stream stream = tracepoint_stream(SIDE_END, 0);
	if (!attr.config) {
		const struct probe_events *events = &between->session.probe_events;
		attr = probe_event_attr(events, HIT_KERNEL_ENTRY, &(struct stack_options){0});
		evlist_prepare_attr(evlist, &attr);
		stream = probe_event_stream(events, HIT_KERNEL_ENTRY, &attr);
		stream.event = EVENT_END_FUNCTION;
	}
	if (!evlist->is_whole_cpus)
		attr.inherit = attr.disabled = attr.enable_on_exec = 0;
	return open_event(evlist,
			  &(struct perf_target){.pid = -1, .cpu = cpu, .attempt.whole_cpus = true},
			  &attr, stream);
}

static struct error *open_endpoints(struct event_source *source, const struct opening *opening)
{
	struct between_source *between = (struct between_source *)source;
	const struct endpoints *endpoints = &between->endpoints;
	if (between->session.is_detached)
		return NULL;
	if (endpoints->ends_anywhere)
		TRY(open_end_on_cpu(between, opening->perf_target.cpu));
	for (enum side side = SIDES; side--;) {
		if (!endpoints->traced[side].tracepoint.id ||
		    (side == SIDE_END && (endpoints->ends_anywhere || endpoints->is_shared)))
			continue;
		struct perf_event_attr attr = tracepoint_attr(between, side);
		TRY(open_event(source->evlist, &opening->perf_target, &attr,
			       tracepoint_stream(side, opening->origin)));
	}
	return between->probe_ops->open(source, opening);
}

/* An end from outside the target gives its time, CPU and key, and nothing about its task. */
static bool accept_record(struct event_source *source, struct record *record)
{
	const struct endpoints *endpoints = &((struct between_source *)source)->endpoints;
	if (!endpoints->ends_anywhere ||
	    (record->type != RECORD_SAMPLE && record->type != RECORD_HIT))
		return true;
	if (!endpoints_match(endpoints, record, SIDE_END))
		return endpoints_match(endpoints, record, SIDE_START);
	record->pid = record->tid = 0;
	return true;
}

struct error *between_source_open(struct between_source *between,
				  const struct probe_request *request, const struct target *target,
				  struct finder *finder, const struct pmu_list *pmus,
				  const struct stack_options *stacks)
{
	struct endpoints *endpoints = &between->endpoints;
	struct probe_session *session = &between->session;
	TRY(endpoints_find_tracepoints(endpoints));
	TRY(probe_session_open(session, request, target, finder, pmus, stacks));
	TRY(endpoints_find_functions(endpoints, &session->plan, target, finder));
	/* The plan may have exits, to tell tail calls. A probe that is never opened is not armed.
	 */
	for (enum hit_kind id = 0; id < HIT_KINDS; id++) {
		if (id != HIT_USER_ENTRY && id != HIT_KERNEL_ENTRY)
			session->probe_events.all[id].tracepoint = 0;
	}
	between->probe_ops = session->source.ops;
	between->ops = *between->probe_ops;
	between->ops.open = open_endpoints;
	between->ops.accept = accept_record;
	session->source.ops = &between->ops;
	session->source.events_per_target += SIDES;
	session->source.uses_kernel |=
		request->stacks && endpoints->traced[SIDE_START].tracepoint.id;
	const char *const *events = endpoints->request->events;
	return endpoints->ends_anywhere
		       ? plan_note(
				 &session->plan,
				 "%s is watched in all tasks, as an interrupt or another task may end what the target starts, and nothing else of those tasks is kept; %s counts only in the target, unless you give --system-wide",
				 events[SIDE_END], events[SIDE_START])
		       : NULL;
}

void between_source_close(struct between_source *between)
{
	probe_session_close(&between->session);
	endpoints_deinit(&between->endpoints);
	vector_free(&between->cpus_with_ends);
}
