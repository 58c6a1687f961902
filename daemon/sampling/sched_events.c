#include "daemon/sampling/sched_events.h"

#include "lib/tracefs/format.h"

static const struct {
	const char *name, *field;
	enum record_type makes;
} kinds[SCHED_EVENTS] = {
	{"sched:sched_switch", "prev_state", RECORD_LEAVING},
	/* sched_wakeup can fire on the woken task's CPU (ttwu_queue_wakelist), after the waker. */
	{"sched:sched_waking", "pid", RECORD_WAKEUP},
};

/*
 * Each switch takes a whole stack copy in the ring, and a server makes 10,000 a second on a CPU.
 * This holds 0.2 s of those, for when the recorder itself waits for a CPU or a disk.
 */
enum {
	WANTED_RING_BYTES = 64 << 20,
	MOST_BYTES_OF_ALL_RINGS = 512 << 20,
	MEMORY_PER_RING_BYTE = 16
};

size_t sched_events_ring_pages(size_t pages)
{
	size_t page = (size_t)getpagesize(), cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
	size_t most = (size_t)sysconf(_SC_PHYS_PAGES) / MEMORY_PER_RING_BYTE;
	most = most < MOST_BYTES_OF_ALL_RINGS / page ? most : MOST_BYTES_OF_ALL_RINGS / page;
	while (pages * page < WANTED_RING_BYTES && 2 * pages * cpus <= most)
		pages *= 2;
	return pages;
}

static struct perf_event_attr attr_of(const struct sched_tracepoint *tracepoint)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
				       .type = PERF_TYPE_TRACEPOINT,
				       .config = tracepoint->id,
				       .sample_period = 1,
				       .sample_type = PERF_SAMPLE_RAW};
	add_common_attributes(&attr);
	return attr;
}

static struct error *try_tracepoint(struct sched_tracepoint *found, size_t kind)
{
	struct tracepoint tracepoint;
	TRY(tracepoint_find(kinds[kind].name, &tracepoint));
	TRY(tracepoint_field_offset(&tracepoint, kinds[kind].field, &found->field_offset));
	/* prev_state is a long, of which the decoder reads the low 32 bits. */
	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ && kinds[kind].makes == RECORD_LEAVING)
		found->field_offset += sizeof(long) - sizeof(uint32_t);
	found->id = tracepoint.id;
	struct perf_event_attr attr = attr_of(found);
	attr.disabled = 1;
	found->trial_fd = perf_open(&attr, 0, -1, -1, 0);
	return found->trial_fd < 0 ? error_os(errno, "cannot open %s", kinds[kind].name) : NULL;
}

void sched_events_init(struct sched_events *events)
{
	events->is_wanted = events->is_available = true;
	for (size_t i = 0; i < SCHED_EVENTS; i++) {
		events->tracepoints[i].trial_fd = -1;
		struct error *refusal CLEANUP(error_free) =
			try_tracepoint(&events->tracepoints[i], i);
		events->is_available &= !refusal;
	}
}

void sched_events_deinit(struct sched_events *events)
{
	for (size_t i = 0; events->is_wanted && i < SCHED_EVENTS; i++)
		close_fd(&events->tracepoints[i].trial_fd);
}

struct error *sched_events_open(const struct sched_events *events, struct evlist *evlist,
				const struct perf_target *where)
{
	const int_list *chosen = &evlist->target->options->cpus;
	if (!events->is_available || (chosen->count && !int_list_contains(chosen, where->cpu)))
		return NULL;
	for (size_t i = 0; i < SCHED_EVENTS; i++) {
		struct perf_event_attr attr = attr_of(&events->tracepoints[i]);
		evlist_prepare_attr(evlist, &attr);
		/* They run through a pause, as a wait that outlasts it may be woken within it. */
		attr.disabled &= !(evlist->is_whole_cpus && evlist->source->is_paused);
		int fd = perf_target_open(where, &attr, -1);
		if (fd < 0)
			return perf_target_explain(where, errno);
		struct stream stream = {.sample_type = attr.sample_type,
					.makes = kinds[i].makes,
					.event = NO_EVENT,
					.field_offset = events->tracepoints[i].field_offset};
		TRY(evlist_add(evlist, fd, where->cpu, stream, NULL));
	}
	return NULL;
}
