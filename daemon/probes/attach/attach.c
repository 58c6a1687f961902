#include "daemon/probes/attach/attach.h"

#include "daemon/probes/attach/session.h"

struct attachment {
	struct probe_session *session;
	struct evlist *evlist;
	const struct perf_target *perf_target;
	uint32_t origin;
	int leader;
	uint32_t counters;
};

struct perf_event_attr probe_event_attr(const struct probe_events *probe_events, enum hit_kind id,
					const struct stack_options *stacks)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
				       .type = PERF_TYPE_TRACEPOINT,
				       .config = probe_events->all[id].tracepoint,
				       .sample_period = 1,
				       .sample_type = PERF_SAMPLE_RAW};
	add_common_attributes(&attr);
	if (id == HIT_USER_ENTRY || id == HIT_KERNEL_ENTRY || id == HIT_SYSCALL_ENTRY)
		stack_options_apply(stacks, &attr);
	/* Only for the sample's ABI (32 or 64 bits), which selects the system call table. */
	if (id == HIT_SYSCALL_ENTRY && !attr.sample_regs_user && native_unwind_arch(false)) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER;
		attr.sample_regs_user = 1;
	}
	return attr;
}

struct stream probe_event_stream(const struct probe_events *probe_events, enum hit_kind id,
				 const struct perf_event_attr *attr)
{
	return (struct stream){.sample_type = attr->sample_type,
			       .read_format = attr->read_format,
			       .user_registers = attr->sample_regs_user,
			       .makes = RECORD_HIT,
			       .event = id,
			       .field_offset = probe_events->all[id].offset,
			       .values = probe_events->all[id].values};
}

static struct perf_event_attr reading_attr(void)
{
	struct perf_event_attr attr = idle_event_attr();
	attr.disabled = attr.inherit = 1;
	attr.sample_type |= PERF_SAMPLE_READ;
	return attr;
}

static struct error *open_hits(const struct attachment *attachment,
			       const struct perf_event_attr *attr, struct stream stream)
{
	const struct perf_target *perf_target = attachment->perf_target;
	int fd = perf_target_open(perf_target, attr, attachment->leader);
	if (fd < 0 && errno == KERNEL_ENOTSUPP)
		return error_new(
			"the kernel cannot probe one of these instructions; name fewer functions to find which");
	if (fd < 0)
		return perf_target_explain(perf_target, errno);
	stream.origin = attachment->origin;
	return evlist_add(attachment->evlist, fd, perf_target->cpu, stream, NULL);
}

static void prepare_counter(void *context, const struct event_spec *event,
			    struct perf_event_attr *attr)
{
	(void)event;
	const struct attachment *attachment = context;
	add_common_attributes(attr);
	evlist_prepare_attr(attachment->evlist, attr);
	attr->inherit &= attachment->session->can_read_inherited;
}

static struct error *keep_counter(void *context, uint32_t index, const struct perf_event_attr *attr,
				  int fd)
{
	struct attachment *attachment = context;
	(void)attr;
	attachment->leader = index ? attachment->leader : fd;
	attachment->counters++;
	return evlist_add(attachment->evlist, fd, attachment->perf_target->cpu,
			  (struct stream){.makes = RECORD_NONE}, NULL);
}

static struct error *open_reader(struct attachment *attachment, struct perf_event_attr attr,
				 struct stream stream)
{
	prepare_counter(attachment, NULL, &attr);
	attr.disabled = attr.enable_on_exec = 0;
	stream.sample_type = attr.sample_type |= PERF_SAMPLE_READ;
	stream.read_format = attr.read_format |= PERF_FORMAT_GROUP;
	stream.values = attachment->counters;
	return open_hits(attachment, &attr, stream);
}

static struct error *open_counted(struct attachment *attachment)
{
	const struct probe_session *session = attachment->session;
	const struct probe_events *probe_events = &session->probe_events;
	const struct event_list *counters = &session->plan.request->counters;
	TRY(event_set_open(&(struct event_set_request){counters, session->pmus, prepare_counter,
						       keep_counter, attachment},
			   attachment->perf_target));
	/* On a hybrid CPU, this kind of core may lack one. */
	if (!attachment->counters || attachment->counters < counters->events.count)
		return NULL;
	for (enum hit_kind id = 0; id < HIT_KINDS; id++) {
		struct perf_event_attr attr = probe_event_attr(probe_events, id, &session->stacks);
		struct stream stream = probe_event_stream(probe_events, id, &attr);
		stream.event += COUNTED_KINDS;
		if (probe_events->all[id].tracepoint)
			TRY(open_reader(attachment, attr, stream));
	}
	struct perf_event_attr switches = {.size = sizeof(switches),
					   .type = PERF_TYPE_SOFTWARE,
					   .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
					   .sample_period = 1};
	return open_reader(attachment, switches,
			   (struct stream){.makes = RECORD_HIT, .event = COUNTED_SWITCH});
}

/* See uprobe_pins.h. */
static struct error *prevent_context_swap(const struct attachment *attachment)
{
	struct probe_session *session = attachment->session;
	if (attachment->evlist->is_whole_cpus ||
	    !session->probe_events.all[HIT_USER_ENTRY].tracepoint)
		return NULL;
	struct perf_event_attr attr = reading_attr();
	return session->can_read_inherited
		       ? open_hits(attachment, &attr, (struct stream){.makes = RECORD_NONE})
		       : uprobe_pins_add(&session->uprobe_pins, attachment->perf_target->pid);
}

/* See daemon/calls/page_faults.h. The program's own faults are left out. */
static struct error *open_faults(const struct attachment *attachment)
{
	static const uint64_t configs[FAULT_EVENTS] = {PERF_COUNT_SW_PAGE_FAULTS_MIN,
						       PERF_COUNT_SW_PAGE_FAULTS_MAJ,
						       PERF_COUNT_SW_PAGE_FAULTS};
	const struct unwind_arch *arch = native_unwind_arch(false);
	for (size_t i = 0; arch && i < FAULT_EVENTS; i++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = PERF_TYPE_SOFTWARE,
			.config = configs[i],
			.sample_period = 1,
			.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER,
			.sample_regs_user = UINT64_C(1) << arch->perf_numbers[UNWIND_IP],
			.exclude_user = 1};
		add_common_attributes(&attr);
		evlist_prepare_attr(attachment->evlist, &attr);
		TRY(open_hits(attachment, &attr,
			      (struct stream){.sample_type = attr.sample_type,
					      .user_registers = attr.sample_regs_user,
					      .makes = RECORD_FAULT,
					      .event = configs[i] == PERF_COUNT_SW_PAGE_FAULTS
							       ? FAULT_BEGUN
							       : FAULT_RESOLVED}));
	}
	return NULL;
}

struct error *probes_attach(struct event_source *source, const struct opening *opening)
{
	struct probe_session *session = (struct probe_session *)source;
	struct attachment attachment = {
		session, source->evlist, &opening->perf_target, opening->origin, -1, 0};
	if (session->is_detached)
		return NULL;
	TRY(prevent_context_swap(&attachment));
	if (session->watches_faults)
		TRY(open_faults(&attachment));
	const struct probe_events *probe_events = &session->probe_events;
	for (enum hit_kind id = 0; id < HIT_KINDS; id++) {
		if (!probe_events->all[id].tracepoint)
			continue;
		struct perf_event_attr attr = probe_event_attr(probe_events, id, &session->stacks);
		evlist_prepare_attr(source->evlist, &attr);
		TRY(open_hits(&attachment, &attr, probe_event_stream(probe_events, id, &attr)));
	}
	return open_counted(&attachment);
}
