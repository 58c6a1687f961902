#include "daemon/perf/evlist.h"

#include <sys/ioctl.h>

#include "daemon/perf/group_read.h"
#include "daemon/perf/ring_losses.h"
#include "lib/base/clock.h"

struct event_reading event_read(int fd)
{
	struct event_reading reading = {0};
	return read(fd, &reading, sizeof(reading)) < 0 ? (struct event_reading){0} : reading;
}

struct event_reading evlist_read(const struct evlist *evlist, int fd, uint64_t id)
{
	const struct stream *stream = evlist_stream(evlist, id);
	if (!stream || !stream->reads_group)
		return event_read(fd);
	struct group_reading group;
	size_t words = group_read(fd, &group);
	for (size_t i = 0; words && i < group.members; i++) {
		const uint64_t *member = &group.words[i * words];
		if (member[1] == id)
			return (struct event_reading){member[0], group.enabled, group.running,
						      words > 2 ? member[2] : 0};
	}
	return (struct event_reading){0};
}

void evlist_start(struct evlist *evlist, uint64_t now)
{
	struct event_source *source = evlist->source;
	evlist->started = true;
	if (source->ops->start)
		source->ops->start(source);
	evlist->start_time = now;
	evlist->decoder.first_sample_time = now - (uint64_t)evlist->clock_offset;
	/* Per-task events are enabled already, as a child forked just now could miss the ioctl. */
	if (!evlist->is_whole_cpus || source->is_paused)
		return;
	vector_for_each(event, &evlist->opened) {
		if (event->role == ROLE_SOURCE)
			ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

struct draining {
	struct evlist *evlist;
	int cpu;
	struct record_batch *records;
};

static struct error *decode_into_batch(void *context, const void *bytes, size_t size)
{
	const struct draining *draining = context;
	struct evlist *evlist = draining->evlist;
	struct event_source *source = evlist->source;
	struct record_batch *records = draining->records;
	size_t before = records->all.count;
	TRY(decode_record(&evlist->decoder, bytes, size, draining->cpu, records));
	for (size_t i = records->all.count; i-- > before;) {
		struct record *record = &records->all.items[i];
		record->time += (uint64_t)evlist->clock_offset;
		if (source->ops->accept && !source->ops->accept(source, record)) {
			record_deinit(record);
			vector_remove_unordered(&records->all, i);
		} else if (record->type == RECORD_LOSS && record->loss.cause == LOSS_OVERFLOW) {
			evlist->reported_lost.items[draining->cpu] += (int64_t)record->loss.count;
		}
	}
	return NULL;
}

static struct error *drain_rings(struct evlist *evlist, struct record_batch *records)
{
	vector_for_each(ring, &evlist->rings.all) {
		size_t before = records->all.count;
		TRY(ring_drain(&ring->ring, decode_into_batch,
			       &(struct draining){evlist, ring->cpu, records}));
		bool was_full = records->all.count > before && ring->ring.was_full;
		evlist->may_have_overflowed |= was_full;
		if (was_full && ring->ring.lacked_room) {
			struct record gap = {.type = RECORD_GAP, .gap_end = monotonic_now()};
			gap.time = records->all.items[records->all.count - 1].time;
			TRY(record_batch_add(records, gap, NULL));
		}
		if (was_full && ring->ring.lacked_room &&
		    !int_list_contains(&evlist->filled_cpus, ring->cpu))
			TRY(vector_push(&evlist->filled_cpus, ring->cpu));
	}
	return NULL;
}

struct early_switch {
	int32_t key; /* a tid */
	uint32_t index;
};

/* Only a thread's latest wait can last into the recording, so only that keeps its stack. */
static struct error *keep_latest_stack(struct evlist *evlist, uint32_t index)
{
	struct record *records = evlist->early.all.items;
	bool is_first;
	struct early_switch *latest =
		table_upsert(&evlist->early_switches, &records[index].tid, &is_first);
	TRY_ALLOC(latest);
	struct record *other = &records[latest->index], *own = &records[index];
	/* The two copies of an event that a thread may have (see marks_origins) take turns. */
	bool is_copy = other->sample.origin != own->sample.origin;
	if (!is_first && !is_copy)
		sampled_stack_release(TAKE((other->time < own->time ? other : own)->sample.stack));
	if (is_first || is_copy || own->sample.stack)
		latest->index = index;
	return NULL;
}

struct error *evlist_drain_early(struct evlist *evlist)
{
	if (!evlist->source->wants_resumes || evlist->started)
		return NULL;
	if (!evlist->early_switches.key_size)
		evlist->early_switches = TABLE_OF(struct early_switch);
	/* Whether origins are needed is known only once the attach is over. */
	bool marks_origins = evlist->decoder.marks_origins;
	evlist->decoder.marks_origins = true;
	size_t before = evlist->early.all.count;
	TRY(drain_rings(evlist, &evlist->early));
	evlist->decoder.marks_origins = marks_origins;
	for (size_t i = before; i < evlist->early.all.count; i++) {
		const struct record *record = &evlist->early.all.items[i];
		if (record->type == RECORD_SAMPLE && record->sample.is_off_cpu)
			TRY(keep_latest_stack(evlist, (uint32_t)i));
	}
	return NULL;
}

struct error *evlist_drain(struct evlist *evlist, struct record_batch *records)
{
	TRY(vector_reserve(&records->all, records->all.count + evlist->early.all.count));
	vector_for_each(record, &evlist->early.all) {
		if (record->type == RECORD_SAMPLE && !evlist->decoder.marks_origins)
			record->sample.origin = 0;
		records->all.items[records->all.count++] = *record;
	}
	vector_free(&evlist->early.all);
	group_reads_end_pass(&evlist->group_reads);
	return drain_rings(evlist, records);
}

static int64_t read_lost(const struct evlist *evlist, const struct open_event *event)
{
	return event->role == ROLE_MODULE_SIDEBAND
		       ? 0
		       : (int64_t)evlist_read(evlist, event->fd, event->id).lost;
}

void evlist_close_source(struct evlist *evlist)
{
	vector_for_each(event, &evlist->opened) {
		if (event->role == ROLE_SOURCE)
			close_fd(&event->fd);
	}
}

void evlist_close_cpu(struct evlist *evlist, int cpu)
{
	struct event_source *source = evlist->source;
	if (source->ops->close_cpu)
		source->ops->close_cpu(source, cpu);
	size_t kept = 0;
	vector_for_each(event, &evlist->opened) {
		if (event->cpu != cpu) {
			evlist->opened.items[kept++] = *event;
			continue;
		}
		evlist->reported_lost.items[cpu] -= read_lost(evlist, event);
		close(event->fd);
	}
	evlist->opened.count = kept;
	for (size_t i = evlist->cpus.count; i--;) {
		if (evlist->cpus.items[i] == cpu)
			vector_remove_unordered(&evlist->cpus, i);
	}
}

/*
 * Since Linux 6.0, PERF_FORMAT_LOST gives each event's count of the records that it failed to write
 * (__perf_output_begin).
 */
static struct error *add_unreported_losses(struct evlist *evlist, struct record_batch *records)
{
	VECTOR(int64_t) lost CLEANUP_VECTOR = {0};
	vector_for_each(event, &evlist->opened) {
		TRY(vector_extend_to(&lost, (size_t)event->cpu + 1));
		lost.items[event->cpu] += read_lost(evlist, event);
	}
	TRY(vector_extend_to(&lost, evlist->reported_lost.count));
	for (size_t cpu = 0; cpu < lost.count; cpu++) {
		int64_t reported = evlist->reported_lost.items[cpu];
		bool was_full = int_list_contains(&evlist->filled_cpus, (int)cpu);
		struct record record = {.type = RECORD_LOSS,
					.time = monotonic_now(),
					.cpu = (int32_t)cpu,
					.event = NO_EVENT,
					.loss = {was_full ? LOSS_OVERFLOW : LOSS_DROPPED,
						 (uint64_t)(lost.items[cpu] - reported)}};
		if (lost.items[cpu] > reported)
			TRY(record_batch_add(records, record, NULL));
	}
	return NULL;
}

static struct error *force_lost_records(struct evlist *evlist, struct record_batch *records)
{
	vector_for_each(cpu, &evlist->filled_cpus)
		ring_report_losses(rings_find(&evlist->rings, *cpu)->fd, *cpu);
	struct record_batch forced DEINIT(record_batch_deinit) = {0};
	TRY(evlist_drain(evlist, &forced));
	vector_for_each(record, &forced.all) {
		if (record->type == RECORD_LOSS)
			TRY(record_batch_add(records, *record, NULL));
	}
	return NULL;
}

struct error *evlist_stop(struct evlist *evlist, struct record_batch *records)
{
	/* In reverse, so that no sample is taken after the sideband has stopped. */
	for (size_t i = evlist->opened.count; i--;)
		ioctl(evlist->opened.items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
	TRY(evlist_drain(evlist, records));
	/* An overflow's LOST record precedes the next record that fits, and none may have come. */
	return evlist->kernel_has.lost_counts ? add_unreported_losses(evlist, records)
					      : force_lost_records(evlist, records);
}

void evlist_deinit(struct evlist *evlist)
{
	vector_for_each(event, &evlist->opened)
		close(event->fd);
	vector_free(&evlist->opened);
	vector_free(&evlist->processes);
	record_batch_deinit(&evlist->early);
	table_deinit(&evlist->early_switches);
	rings_close(&evlist->rings);
	table_deinit(&evlist->decoder.streams);
	group_reads_deinit(&evlist->group_reads);
	vector_free(&evlist->cpus);
	vector_free(&evlist->reported_lost);
	vector_free(&evlist->filled_cpus);
}
