#include "daemon/sampling/event_watch.h"

#include "daemon/sampling/sampler.h"
#include "lib/base/message.h"
#include "libpfm-glue/open/negotiate.h"

#define LONGEST_INTERVAL (10 * SECOND)
/* Until then every counter is read, as another user may hold the counters of only some CPUs. */
#define WATCH_ALL_FOR (2 * SECOND)
/* Some drivers look for an overflow only at a timer tick. */
#define SILENT_AFTER (2 * LONGEST_TICK)
enum {
	MIN_PERIODS = 10,
	/* At a frequency the period starts at 1, which a driver may raise to a few hundred. */
	FIRST_PERIOD = 1000
};

struct event_health {
	bool has_sampled, has_told_fault;
	int starved_cpu;  /* plus 1: one on which it has had no counter, or 0 */
	uint64_t periods; /* the most that one of its counters has gone through */
	uint64_t enabled, running;
};

void event_watch_deinit(struct event_watch *watch)
{
	vector_free(&watch->health);
}

static size_t kinds_of(const struct sampler *sampler)
{
	return sampler->pmus->core_count ? sampler->pmus->core_count : 1;
}

/* NULL unless it is a hardware event that is still unproved on its kind of core. */
static struct event_health *health_of(const struct event_watch *watch,
				      const struct sampler *sampler,
				      const struct sampling_event *open)
{
	const struct event_spec *event = sampler_spec(sampler, open->event);
	if (!event_is_hardware(event) || event->is_only_read)
		return NULL;
	const struct pmu *core = pmu_of_cpu(sampler->pmus, open->cpu);
	struct event_health *health =
		&watch->health
			 .items[open->event * kinds_of(sampler) + (core ? core->core_index : 0)];
	return health->has_told_fault || (health->has_sampled && !watch->reads_all) ? NULL : health;
}

static void settle_sampled(const struct event_watch *watch, const struct sampler *sampler)
{
	vector_for_each(open, &sampler->opened) {
		struct event_health *health = health_of(watch, sampler, open);
		const struct stream *stream =
			health ? evlist_stream(sampler->source.evlist, open->id) : NULL;
		if (stream && stream->has_sampled)
			health->has_sampled = true;
	}
}

/* The twins of pacer.h take turns, and so are judged as one. Gives the fine one's whole periods. */
static uint64_t add_fine_twin(const struct sampler *sampler, const struct sampling_event *open,
			      struct event_reading *sum)
{
	if (!sampler->pacer.switched ||
	    !event_is_paced(&sampler->events->events.items[open->event]))
		return 0;
	for (const struct sampling_event *twin = open; twin != sampler->opened.items;) {
		twin--;
		if (twin->twin != TWIN_FINE || twin->event != open->event || twin->cpu != open->cpu)
			continue;
		struct event_reading reading = event_read(twin->fd);
		sum->enabled += reading.enabled;
		sum->running += reading.running;
		sum->lost += reading.lost;
		return reading.value / twin->period;
	}
	return 0;
}

static void read_counters(const struct event_watch *watch, const struct sampler *sampler)
{
	bool whole_cpus = target_is_whole_cpus(sampler->target->options);
	vector_for_each(open, &sampler->opened) {
		struct event_health *health = health_of(watch, sampler, open);
		if (!health || open->twin != TWIN_USUAL)
			continue;
		const struct event_spec *event = &sampler->events->events.items[open->event];
		struct event_reading reading =
			evlist_read(sampler->source.evlist, open->fd, open->id);
		uint64_t periods = reading.value / (event->period ? event->period : FIRST_PERIOD);
		periods += add_fine_twin(sampler, open, &reading);
		/* A task's event counts as enabled on other CPUs too, and not during a pause. */
		uint64_t on_cpu =
			whole_cpus ? reading.enabled : event_read(open->sideband_fd).running;
		on_cpu = on_cpu < reading.enabled ? on_cpu : reading.enabled;
		health->enabled += on_cpu;
		if (on_cpu >= UNSCHEDULED_AFTER && !reading.running)
			health->starved_cpu = open->cpu + 1;
		health->running += reading.running;
		if (periods > health->periods && reading.running >= SILENT_AFTER && !reading.lost)
			health->periods = periods;
	}
}

struct error *event_watch_look(struct event_watch *watch, const struct sampler *sampler,
			       bool is_last)
{
	uint64_t now = monotonic_now(), age = now - sampler->source.evlist->start_time;
	watch->has_looked = is_last || (now >= watch->next_look && age >= UNSCHEDULED_AFTER);
	if (!watch->has_looked)
		return NULL;
	watch->reads_all = age < WATCH_ALL_FOR;
	watch->next_look = now + (age < LONGEST_INTERVAL ? age / 2 : LONGEST_INTERVAL);
	TRY(vector_extend_to(&watch->health, sampler->events->events.count * kinds_of(sampler)));
	vector_for_each(health, &watch->health)
		*health = (struct event_health){.has_sampled = health->has_sampled,
						.has_told_fault = health->has_told_fault};
	settle_sampled(watch, sampler);
	read_counters(watch, sampler);
	return NULL;
}

static struct message describe_kind(const struct pmu_list *pmus, size_t kind)
{
	vector_for_each(pmu, &pmus->pmus) {
		if (pmus->core_count > 1 && pmu->is_core && pmu->core_index == kind)
			return message_format(" on the %s cores", pmu->name);
	}
	return (struct message){""};
}

/* Empty if nothing is known to be wrong. */
static struct message describe_fault(const struct event_watch *watch, const struct sampler *sampler,
				     size_t index, bool is_last)
{
	const struct event_health *health = &watch->health.items[index];
	const struct event_spec *event = &sampler->events->events.items[index / kinds_of(sampler)];
	struct message kind = describe_kind(sampler->pmus, index % kinds_of(sampler));
	/* A task that only passed through one kind of core has lost nothing worth a warning. */
	bool has_waited =
		health->enabled >= UNSCHEDULED_AFTER || (is_last && health->enabled && !*kind.text);
	if (!health->running && has_waited)
		return message_format(
			"%s was never scheduled on a counter%s%s: %s", event->text, kind.text,
			is_last ? "" : " so far",
			explain_unscheduled(sampler->events, event, health->enabled).text);
	if (health->starved_cpu)
		return message_format(
			"%s gets no counter on CPU %d, whose work is therefore missing: %s",
			event->text, health->starved_cpu - 1,
			explain_unscheduled(sampler->events, event, UNSCHEDULED_AFTER).text);
	/* Each task that inherits the event begins a period of its own. */
	bool is_inherited = !target_is_whole_cpus(sampler->target->options);
	if (health->has_sampled ||
	    health->periods < MIN_PERIODS + (is_inherited ? watch->forks : 0))
		return (struct message){""};
	return message_format(
		"%s counts but gives no samples%s: %s", event->text, kind.text,
		event->precision ? "this CPU cannot sample it precisely; write :precise=0"
				 : "its counter's interrupts do not arrive, as in some virtual "
				   "machines; count it with ocount, or sample cpu-clock");
}

struct error *event_watch_judge(struct event_watch *watch, const struct sampler *sampler,
				bool is_last, struct record_batch *records)
{
	vector_for_each(record, &records->all)
		watch->forks += record->type == RECORD_FORK;
	if (!watch->has_looked)
		return NULL;
	settle_sampled(watch, sampler);
	for (size_t i = 0; i < watch->health.count; i++) {
		struct event_health *health = &watch->health.items[i];
		if (health->has_told_fault || !health->enabled)
			continue;
		struct message fault = describe_fault(watch, sampler, i, is_last);
		health->has_told_fault = *fault.text;
		if (health->has_told_fault)
			TRY(record_batch_add(
				records,
				(struct record){.type = RECORD_NOTE, .time = monotonic_now()},
				fault.text));
	}
	return NULL;
}
