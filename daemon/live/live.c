#include "daemon/live/live.h"

#include <poll.h>

#include "daemon/probes/attach/session.h"
#include "daemon/target/proc.h"
#include "daemon/target/scan.h"
#include "lib/base/clock.h"

/* While files are being mapped we look often, to open each before it can be deleted. */
#define SHORTEST_PAUSE (10 * MILLISECOND)
#define LONGEST_PAUSE (100 * MILLISECOND)
/* At a low rate, waking up is much of the cost. */
#define LONGEST_ALWAYS_ON_PAUSE (200 * MILLISECOND)
/* How long after its time stamp a record may reach its ring, say on a preempted virtual CPU. */
#define WRITE_DELAY (20 * MILLISECOND)
/* Under a lasting overload, reading /proc again takes at most a twentieth of the time. */
enum {
	RESCAN_REST_FACTOR = 20
};

/*
 * Dated to before the events were opened, so that every record is applied on top of it: a child
 * that is forked before its parent has been scanned still inherits its mappings.
 */
static struct error *scan_existing(struct live *live, uint64_t time, struct record_batch *records)
{
	const struct target_options *options = live->sampler.target->options;
	int_list all CLEANUP_VECTOR = {0};
	if (target_is_whole_cpus(options))
		TRY(proc_list_processes(&all));
	vector_for_each(pid, target_is_whole_cpus(options) ? &all : &live->sampler.processes)
		TRY(scan_process(*pid, time, records));
	if (sampler_samples_kernel(&live->sampler))
		TRY(scan_bpf_programs(time, records));
	return live->watches_modules ? module_watch_pass(&live->modules, false, records) : NULL;
}

/* Samples taken in its exec, before its first mapping, are then the command's and not ours. */
static struct error *introduce_command(struct live *live, const struct command *command,
				       struct record_batch *records)
{
	struct path file = path_absolute(command->file.text);
	live->has_noted_detach = command_gains_privilege(command);
	if (live->has_noted_detach)
		TRY(record_batch_add(
			records, (struct record){.type = RECORD_NOTE},
			path_format(
				"%s gains privilege when it runs, or is unreadable, so the kernel does not "
				"sample it; record with --system-wide to see such programs",
				file.text)
				.text));
	struct record record = {
		.type = RECORD_FOUND_PROCESS, .pid = command->pid, .tid = command->pid};
	TRY(record_batch_add(records, record, file.text));
	record.type = RECORD_FOUND_THREAD;
	return record_batch_add(records, record,
				path_format("%.15s", base_name(command->file.text)).text);
}

struct error *live_open(struct live *live, const struct sampler *settings,
			struct record_batch *records)
{
	const struct target *target = settings->target;
	*live = (struct live){
		.sampler = *settings,
		.hotplug.fd = -1,
		.pause = SHORTEST_PAUSE,
		.rescanned = SET_OF(int32_t),
		.exits = LOST_EXITS_NONE,
	};
	live->watches_modules = sampler_samples_kernel(&live->sampler) && module_watch_is_needed();
	live->sampler.wants_module_sideband = live->watches_modules;
	if (target_is_whole_cpus(target->options))
		hotplug_open(&live->hotplug);
	/* Events first: what changes during the scan is then in a record too. */
	uint64_t before = monotonic_now();
	TRY(sampler_open(&live->sampler));
	if (target->options->argv && !target_is_whole_cpus(target->options))
		TRY(introduce_command(live, &target->command, records));
	return scan_existing(live, before, records);
}

static bool has_waiting_exit(const struct rings *rings)
{
	vector_for_each(ring, &rings->all) {
		if (ring_holds(&ring->ring, PERF_RECORD_EXIT))
			return true;
	}
	return false;
}

bool live_wait(struct live *live, bool for_rings, int other_fd)
{
	const struct target *target = live->sampler.target;
	size_t count = 3 + (for_rings ? live->sampler.rings.all.count : 0);
	struct pollfd watched[count];
	watched[0] = (struct pollfd){target->signal_fd, POLLIN, 0};
	watched[1] = (struct pollfd){for_rings ? live->hotplug.fd : -1, POLLIN, 0};
	watched[2] = (struct pollfd){other_fd, POLLIN, 0};
	for (size_t i = 3; i < count; i++)
		watched[i] = (struct pollfd){live->sampler.rings.all.items[i - 3].fd, POLLIN, 0};
	uint64_t pause = target_time_to_wait(target, for_rings ? live->pause : SHORTEST_PAUSE);
	/* A glance for the first exits costs far less than a pass, which wakes the pipeline too. */
	uint64_t glance =
		live->is_always_on ? pause : pacer_longest_pause(&live->sampler.pacer, pause);
	do {
		glance = glance < pause ? glance : pause;
		pause -= glance;
	} while (!ppoll(watched, count, &(struct timespec){.tv_nsec = (long)glance}, NULL) &&
		 pause && !has_waiting_exit(&live->sampler.rings));
	return watched[2].revents != 0;
}

static void mark_stale(struct live *live, uint64_t time)
{
	if (!live->rescan_is_due)
		live->stale_since = time;
	live->rescan_is_due = true;
}

static struct error *rescan_sampled(struct live *live, struct record_batch *records, size_t count)
{
	if (live->rescan_is_due && monotonic_now() >= live->next_rescan) {
		table_clear(&live->rescanned);
		live->rescan_is_due = false;
		live->next_rescan = monotonic_now();
	}
	for (size_t i = 0; live->next_rescan && i < count; i++) {
		struct record record = records->all.items[i];
		bool is_process = record.pid > 0 && record.pid == record.tid;
		if (record.type == RECORD_EXIT && is_process)
			table_remove(&live->rescanned, &record.pid);
		bool starts_afresh = record.type == RECORD_EXEC ||
				     (record.type == RECORD_FORK && is_process &&
				      table_find(&live->rescanned, &record.parent.pid));
		if ((record.type != RECORD_SAMPLE && record.type != RECORD_HIT && !starts_afresh) ||
		    record.pid <= 0 || record.time < live->stale_since)
			continue;
		bool added;
		TRY_ALLOC(table_upsert(&live->rescanned, &record.pid, &added));
		if (!added || starts_afresh)
			continue;
		/* Dated as it is read: it may show mappings that came after the sample. */
		uint64_t now = monotonic_now();
		TRY(scan_process(record.pid, now, records));
		live->next_rescan += RESCAN_REST_FACTOR * (monotonic_now() - now);
	}
	return NULL;
}

/* The kernel takes its events off a process that gains privilege, and reports that as an exit. */
static struct error *check_exit(struct live *live, struct record exit, struct record_batch *records)
{
	struct proc_stat stat;
	if (live->has_noted_detach || exit.pid != exit.tid ||
	    target_is_whole_cpus(live->sampler.target->options) ||
	    !proc_read_stat(exit.pid, exit.pid, &stat) || stat.is_exiting || stat.is_zombie ||
	    !proc_is_privileged(exit.pid))
		return NULL;
	live->has_noted_detach = true;
	struct path text = path_format("the kernel stopped sampling process %d (%s) when it gained "
				       "privilege; record with --system-wide to see such programs",
				       exit.pid, stat.name);
	return record_batch_add(records, (struct record){.type = RECORD_NOTE, .time = exit.time},
				text.text);
}

static struct error *complete_records(struct live *live, struct record_batch *records,
				      bool missed_records)
{
	size_t count = records->all.count;
	bool maps_changed = false, has_exits = false;
	for (size_t i = 0; i < count; i++) {
		struct record record = records->all.items[i];
		maps_changed |= record.type == RECORD_MAP;
		live->throttles += record.type == RECORD_THROTTLE;
		if (record.type == RECORD_EXIT) {
			live->last_exit = record.time;
			has_exits = true;
			TRY(check_exit(live, record, records));
		} else if (record.type == RECORD_LOSS) {
			live->lost += record.loss.count;
			if (record.loss.cause != LOSS_OVERFLOW)
				continue;
			live->overflowed += record.loss.count;
			missed_records = true;
			mark_stale(live, record.time);
		}
	}
	const struct pacer *pacer = &live->sampler.pacer;
	uint64_t longest = live->is_always_on ? LONGEST_ALWAYS_ON_PAUSE : LONGEST_PAUSE;
	live->pause = maps_changed || live->rescan_is_due || (pacer->events.count && has_exits) ||
				      (live->sampler.probes &&
				       live->sampler.probes->uprobe_pins.probe_events)
			      ? SHORTEST_PAUSE
		      : live->pause < longest / 2 ? 2 * live->pause
						  : longest;
	if (live->sampler.probes)
		TRY(probe_session_pass(live->sampler.probes, &live->sampler, records));
	TRY(rescan_sampled(live, records, count));
	TRY(lost_exits_pass(&live->exits, missed_records, records));
	if (!live->watches_modules)
		return NULL;
	return module_watch_pass(&live->modules,
				 live->sampler.has_module_sideband && !missed_records, records);
}

struct error *live_read(struct live *live, struct record_batch *records)
{
	uint64_t now = monotonic_now();
	records->horizon =
		live->last_pass < now - WRITE_DELAY ? live->last_pass : now - WRITE_DELAY;
	live->last_pass = now;
	TRY(event_watch_look(&live->event_watch, &live->sampler, false));
	TRY(sampler_drain(&live->sampler, records));
	pacer_pass(&live->sampler);
	TRY(event_watch_judge(&live->event_watch, &live->sampler, false, records));
	bool missed_records = false;
	if (target_is_whole_cpus(live->sampler.target->options))
		TRY(hotplug_pass(&live->hotplug, &live->sampler, records, &missed_records));
	/* A loss is told of only with the ring's next record, and the target may have left that
	 * CPU. */
	if (missed_records || live->sampler.may_have_overflowed)
		mark_stale(live, now);
	live->sampler.may_have_overflowed = false;
	return complete_records(live, records, missed_records);
}

struct error *live_stop(struct live *live, struct record_batch *records)
{
	TRY(event_watch_look(&live->event_watch, &live->sampler, true));
	TRY(sampler_stop(&live->sampler, records));
	TRY(event_watch_judge(&live->event_watch, &live->sampler, true, records));
	return complete_records(live, records, false);
}

void live_close(struct live *live)
{
	if (!live->sampler.target)
		return;
	hotplug_close(&live->hotplug);
	event_watch_deinit(&live->event_watch);
	module_watch_deinit(&live->modules);
	sampler_deinit(&live->sampler);
	table_deinit(&live->rescanned);
	table_deinit(&live->exits.threads);
	live->sampler.target = NULL;
}
