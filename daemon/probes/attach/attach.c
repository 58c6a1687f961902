#include "daemon/probes/attach/attach.h"

#include "daemon/probes/attach/session.h"

struct attachment {
	struct sampler *sampler;
	const struct event_place *place;
	uint32_t origin;
	int leader;
	uint32_t counters;
};

struct perf_event_attr channel_attr(const struct probe_channels *channels, enum channel_id id,
				    const struct stack_options *stacks)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
				       .type = PERF_TYPE_TRACEPOINT,
				       .config = channels->all[id].tracepoint,
				       .sample_period = 1,
				       .sample_type = PERF_SAMPLE_RAW};
	add_common_attributes(&attr);
	if (id == CHANNEL_USER_ENTRY || id == CHANNEL_KERNEL_ENTRY || id == CHANNEL_SYSCALL_ENTRY)
		stack_options_apply(stacks, &attr);
	/* Only for the task's width, which says whose numbers its system calls have. */
	if (id == CHANNEL_SYSCALL_ENTRY && !attr.sample_regs_user && native_unwind_arch(false)) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER;
		attr.sample_regs_user = 1;
	}
	return attr;
}

struct stream channel_stream(const struct probe_channels *channels, enum channel_id id,
			     const struct perf_event_attr *attr)
{
	return (struct stream){.sample_type = attr->sample_type,
			       .read_format = attr->read_format,
			       .user_registers = attr->sample_regs_user,
			       .makes = RECORD_HIT,
			       .event = id,
			       .field_offset = channels->all[id].offset,
			       .values = channels->all[id].values};
}

static struct perf_event_attr reading_attr(void)
{
	struct perf_event_attr attr = idle_event_attr();
	attr.disabled = attr.inherit = 1;
	attr.sample_type |= PERF_SAMPLE_READ;
	return attr;
}

bool can_read_inherited_events(void)
{
	struct perf_event_attr attr = reading_attr();
	int fd CLEANUP(close) = perf_open(&attr, 0, -1, -1, 0);
	return fd >= 0;
}

static void prepare(const struct sampler *sampler, struct perf_event_attr *attr)
{
	if (sampler->kernel_has.cgroups)
		attr->sample_type |= PERF_SAMPLE_CGROUP;
	attr->disabled = target_is_whole_cpus(sampler->target->options) && !sampler->started;
	sampler_set_lifetime(sampler, attr);
}

static struct error *open_hits(const struct attachment *attachment,
			       const struct perf_event_attr *attr, struct stream stream)
{
	const struct event_place *place = attachment->place;
	int fd = perf_open(attr, place->pid, place->cpu, attachment->leader,
			   place->is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
	if (fd < 0 && errno == KERNEL_ENOTSUPP)
		return error_new(
			"the kernel cannot probe one of these instructions; name fewer functions to find which");
	if (fd < 0)
		return event_place_is_gone(place, errno)
			       ? NULL
			       : explain_open_failure(errno, &place->attempt);
	stream.origin = attachment->origin;
	return sampler_keep(attachment->sampler,
			    (struct open_event){fd, place->cpu, ROLE_HITS, 0, 0}, stream);
}

static void prepare_counter(void *context, const struct event_spec *event,
			    struct perf_event_attr *attr)
{
	(void)event;
	const struct sampler *sampler = ((struct attachment *)context)->sampler;
	add_common_attributes(attr);
	prepare(sampler, attr);
	attr->inherit &= sampler->probes->can_read_inherited;
}

static struct error *keep_counter(void *context, uint32_t index, const struct perf_event_attr *attr,
				  int fd)
{
	struct attachment *attachment = context;
	(void)attr;
	attachment->leader = index ? attachment->leader : fd;
	attachment->counters++;
	return sampler_keep(attachment->sampler,
			    (struct open_event){fd, attachment->place->cpu, ROLE_HITS, 0, 0},
			    (struct stream){.makes = RECORD_NOTE});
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
	struct sampler *sampler = attachment->sampler;
	const struct probe_channels *channels = &sampler->probes->channels;
	const struct event_list *counters = &sampler->probes->plan.request->counters;
	TRY(event_set_open(&(struct event_set_request){counters, sampler->pmus, prepare_counter,
						       keep_counter, attachment},
			   attachment->place));
	/* On a hybrid CPU, this kind of core may lack one. */
	if (!attachment->counters || attachment->counters < counters->events.count)
		return NULL;
	for (enum channel_id id = 0; id < CHANNELS; id++) {
		struct perf_event_attr attr = channel_attr(channels, id, &sampler->stacks);
		struct stream stream = channel_stream(channels, id, &attr);
		stream.event += COUNTED_CHANNELS;
		if (channels->all[id].tracepoint)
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
static struct error *forbid_swaps(const struct attachment *attachment)
{
	struct probe_session *session = attachment->sampler->probes;
	if (target_is_whole_cpus(attachment->sampler->target->options) ||
	    !session->channels.all[CHANNEL_USER_ENTRY].tracepoint)
		return NULL;
	struct perf_event_attr attr = reading_attr();
	return session->can_read_inherited
		       ? open_hits(attachment, &attr, (struct stream){.makes = RECORD_NOTE})
		       : anchors_add(&session->anchors, attachment->place->pid);
}

struct error *probes_attach(struct sampler *sampler, const struct event_place *place,
			    uint32_t origin)
{
	struct attachment attachment = {sampler, place, origin, -1, 0};
	if (sampler->probes->is_detached)
		return NULL;
	TRY(forbid_swaps(&attachment));
	const struct probe_channels *channels = &sampler->probes->channels;
	for (enum channel_id id = 0; id < CHANNELS; id++) {
		if (!channels->all[id].tracepoint)
			continue;
		struct perf_event_attr attr = channel_attr(channels, id, &sampler->stacks);
		prepare(sampler, &attr);
		TRY(open_hits(&attachment, &attr, channel_stream(channels, id, &attr)));
	}
	return open_counted(&attachment);
}

void probes_detach(struct sampler *sampler)
{
	vector_for_each(event, &sampler->opened) {
		if (event->role == ROLE_HITS)
			close_fd(&event->fd);
	}
}
