#include "daemon/perf/sampler.h"

#include <sys/ioctl.h>

#include "daemon/perf/ring_losses.h"
#include "lib/base/clock.h"

static bool has_twin(const struct sampler *sampler, const struct open_event *event)
{
	return event->role == ROLE_FINE_SAMPLES ||
	       (event->role == ROLE_SAMPLES && sampler->pacer.events.count &&
		event_is_paced(&sampler->events->events.items[event->event]));
}

static bool is_resting(const struct sampler *sampler, const struct open_event *event)
{
	return has_twin(sampler, event) &&
	       (event->role == ROLE_FINE_SAMPLES) != sampler->pacer.is_fine;
}

static void switch_events(const struct sampler *sampler, unsigned long request)
{
	vector_for_each(event, &sampler->opened) {
		if ((takes_samples(event) || event->role == ROLE_HITS) &&
		    !is_resting(sampler, event))
			ioctl(event->fd, request, 0);
	}
}

void sampler_switch_twins(const struct sampler *sampler, bool enables)
{
	vector_for_each(event, &sampler->opened) {
		if (has_twin(sampler, event) && is_resting(sampler, event) != enables)
			ioctl(event->fd, enables ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	}
}

/* The events of running processes have been counting since they were opened. */
static void discount_attaching(struct sampler *sampler)
{
	struct event_usage before[MAX_EVENTS];
	sampler_read_usage(sampler, before);
	for (size_t i = 0; i < sampler->events->events.count; i++)
		sampler->usage[i].count -= before[i].count;
}

void sampler_start(struct sampler *sampler, uint64_t now)
{
	sampler->started = true;
	if (sampler->processes.count)
		discount_attaching(sampler);
	sampler->start_time = now;
	sampler->decoder.first_sample_time = now - (uint64_t)sampler->clock_offset;
	/* A task's events are on already: one inherited just now could miss being enabled. */
	if (target_is_whole_cpus(sampler->target->options) && !sampler->is_paused)
		switch_events(sampler, PERF_EVENT_IOC_ENABLE);
}

struct draining {
	struct sampler *sampler;
	int cpu;
	struct record_batch *records;
};

static void forgo_periods(struct sampler *sampler, uint64_t periods, bool ends_process)
{
	vector_for_each(event, &sampler->events->events) {
		struct event_usage *usage = &sampler->usage[event - sampler->events->events.items];
		usage->ended_processes += ends_process;
		if (event_is_clock(event))
			usage->forgone += periods * pacer_timer_period(&sampler->pacer, event);
	}
}

static struct error *decode_into_batch(void *context, const void *bytes, size_t size)
{
	const struct draining *draining = context;
	struct sampler *sampler = draining->sampler;
	struct record_batch *records = draining->records;
	size_t before = records->all.count;
	TRY(decode_record(&sampler->decoder, bytes, size, draining->cpu, records));
	for (size_t i = records->all.count; i-- > before;) {
		struct record *record = &records->all.items[i];
		record->time += (uint64_t)sampler->clock_offset;
		if (!pacer_weigh(sampler, record)) {
			record_deinit(record);
			vector_remove_unordered(&records->all, i);
		} else if (record->type == RECORD_SAMPLE) {
			sampler->usage[record->event].sampled += record->sample.period;
		} else if (record->type == RECORD_EXIT) {
			forgo_periods(sampler, 1, record->pid == record->tid);
		} else if (record->type == RECORD_LOSS && record->loss.cause == LOSS_OVERFLOW) {
			forgo_periods(sampler, record->loss.count, false);
			sampler->reported_lost.items[draining->cpu] += (int64_t)record->loss.count;
		}
	}
	return NULL;
}

struct error *sampler_drain(struct sampler *sampler, struct record_batch *records)
{
	vector_for_each(ring, &sampler->rings.all) {
		size_t before = records->all.count;
		TRY(ring_drain(&ring->ring, decode_into_batch,
			       &(struct draining){sampler, ring->cpu, records}));
		bool was_full = records->all.count > before && ring->ring.was_full;
		sampler->may_have_overflowed |= was_full;
		if (was_full && ring->ring.lacked_room) {
			struct record gap = {.type = RECORD_GAP, .gap_end = monotonic_now()};
			gap.time = records->all.items[records->all.count - 1].time;
			TRY(record_batch_add(records, gap, NULL));
		}
		if (was_full && !int_list_contains(&sampler->filled_cpus, ring->cpu))
			TRY(vector_push(&sampler->filled_cpus, ring->cpu));
	}
	return NULL;
}

/* A task's event counts as enabled while it runs on other CPUs too; the news event shows how long
 * it ran on this one. */
static uint64_t add_usage(const struct sampler *sampler, const struct open_event *event,
			  struct event_usage *usage)
{
	struct event_reading reading = {0};
	if (event->role == ROLE_MODULE_SIDEBAND || read(event->fd, &reading, sizeof(reading)) < 0)
		return 0;
	bool whole_cpus = target_is_whole_cpus(sampler->target->options);
	if (takes_samples(event)) {
		usage[event->event].count += reading.value;
		usage[event->event].time_running += reading.running;
		usage[event->event].time_enabled += whole_cpus ? reading.enabled : 0;
	}
	const struct open_event *end = sampler->opened.items + sampler->opened.count;
	for (const struct open_event *next = event + 1;
	     !whole_cpus && event->role == ROLE_TASK_SIDEBAND && next < end &&
	     next->role == ROLE_SAMPLES;
	     next++)
		usage[next->event].time_enabled += reading.running;
	return reading.lost;
}

void sampler_read_usage(const struct sampler *sampler, struct event_usage usage[MAX_EVENTS])
{
	memcpy(usage, sampler->usage, sizeof(sampler->usage));
	vector_for_each(event, &sampler->opened)
		add_usage(sampler, event, usage);
	for (size_t i = 0; sampler->is_paused && i < MAX_EVENTS; i++)
		usage[i].time_enabled = sampler->usage_at_pause[i].time_enabled;
}

void sampler_set_paused(struct sampler *sampler, bool is_paused)
{
	struct event_usage now[MAX_EVENTS];
	sampler->is_paused = false;
	sampler_read_usage(sampler, now);
	/* A task's time enabled comes from its news event, which runs on during a pause. */
	for (size_t i = 0; i < MAX_EVENTS; i++) {
		if (is_paused)
			sampler->usage_at_pause[i] = now[i];
		else
			sampler->usage[i].time_enabled -=
				now[i].time_enabled - sampler->usage_at_pause[i].time_enabled;
	}
	sampler->is_paused = is_paused;
	/* Twice, for a task that inherited its events just as they were switched. */
	for (int pass = 0; pass < 2; pass++)
		switch_events(sampler, is_paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE);
}

void sampler_close_cpu(struct sampler *sampler, int cpu)
{
	size_t kept = 0;
	vector_for_each(event, &sampler->opened) {
		if (event->cpu != cpu) {
			sampler->opened.items[kept++] = *event;
			continue;
		}
		sampler->reported_lost.items[cpu] -=
			(int64_t)add_usage(sampler, event, sampler->usage);
		close(event->fd);
	}
	sampler->opened.count = kept;
	for (size_t i = sampler->cpus.count; i--;) {
		if (sampler->cpus.items[i] == cpu)
			vector_remove_unordered(&sampler->cpus, i);
	}
}

/* Since Linux 6.0 events count what they lose, also for other reasons than a full ring. */
static struct error *add_unreported_losses(struct sampler *sampler, struct record_batch *records)
{
	VECTOR(int64_t) lost CLEANUP_VECTOR = {0};
	struct event_usage unused[MAX_EVENTS] = {0};
	vector_for_each(event, &sampler->opened) {
		TRY(vector_extend_to(&lost, (size_t)event->cpu + 1));
		lost.items[event->cpu] += (int64_t)add_usage(sampler, event, unused);
	}
	TRY(vector_extend_to(&lost, sampler->reported_lost.count));
	for (size_t cpu = 0; cpu < lost.count; cpu++) {
		int64_t reported = sampler->reported_lost.items[cpu];
		const struct cpu_ring *ring = rings_find(&sampler->rings, (int)cpu);
		struct record record = {
			.type = RECORD_LOSS,
			.time = monotonic_now(),
			.cpu = (int32_t)cpu,
			.event = NO_EVENT,
			.loss = {ring && ring->ring.was_full ? LOSS_OVERFLOW : LOSS_DROPPED,
				 (uint64_t)(lost.items[cpu] - reported)}};
		if (lost.items[cpu] > reported)
			TRY(record_batch_add(records, record, NULL));
	}
	return NULL;
}

static struct error *draw_out_losses(struct sampler *sampler, struct record_batch *records)
{
	vector_for_each(cpu, &sampler->filled_cpus)
		ring_report_losses(rings_find(&sampler->rings, *cpu)->fd, *cpu);
	struct record_batch drawn DEINIT(record_batch_deinit) = {0};
	TRY(sampler_drain(sampler, &drawn));
	vector_for_each(record, &drawn.all) {
		if (record->type == RECORD_LOSS)
			TRY(record_batch_add(records, *record, NULL));
	}
	return NULL;
}

struct error *sampler_stop(struct sampler *sampler, struct record_batch *records)
{
	/* In reverse, so that no sample is taken after the news has stopped. */
	for (size_t i = sampler->opened.count; i--;)
		ioctl(sampler->opened.items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
	TRY(sampler_drain(sampler, records));
	/* An overflow is reported with the next record that fits, and none may have come. */
	return sampler->kernel_has.lost_counts ? add_unreported_losses(sampler, records)
					       : draw_out_losses(sampler, records);
}

void sampler_deinit(struct sampler *sampler)
{
	vector_for_each(event, &sampler->opened)
		close(event->fd);
	vector_free(&sampler->opened);
	vector_for_each(fd, &sampler->pins)
		close(*fd);
	vector_free(&sampler->pins);
	vector_free(&sampler->processes);
	vector_free(&sampler->pacer.events);
	rings_close(&sampler->rings);
	table_deinit(&sampler->decoder.streams);
	vector_free(&sampler->cpus);
	vector_free(&sampler->reported_lost);
	vector_free(&sampler->filled_cpus);
}
