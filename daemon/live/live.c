#include "daemon/live/live.h"

#include <poll.h>

#include "daemon/target/proc.h"
#include "daemon/target/scan.h"
#include "lib/base/clock.h"
#include "lib/base/message.h"

/* While files are being mapped we look often, to open each before it can be deleted. */
#define SHORTEST_INTERVAL (10 * MILLISECOND)
#define LONGEST_INTERVAL (100 * MILLISECOND)
/* At a low rate, waking up is much of the cost. */
#define LONGEST_ALWAYS_ON_INTERVAL (200 * MILLISECOND)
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
	const struct target_options *options = live->target->options;
	int_list all CLEANUP_VECTOR = {0};
	if (target_is_whole_cpus(options))
		TRY(proc_list_processes(&all));
	vector_for_each(pid, target_is_whole_cpus(options) ? &all : &live->evlist.processes) {
		TRY(scan_process(*pid, time, live->source->wants_data_maps, records));
		TRY(evlist_drain_early(&live->evlist));
	}
	if (live->source->uses_kernel)
		TRY(scan_bpf_programs(time, records));
	if (live->watches_modules)
		TRY(module_watch_pass(&live->modules, false, records));
	const struct event_source_ops *ops = live->source->ops;
	return ops->after_scan ? ops->after_scan(live->source, records) : NULL;
}

/* So that samples in its exec, before its first MMAP, are charged to the command and not to us. */
static struct error *introduce_command(struct live *live, const struct command *command,
				       struct record_batch *records)
{
	struct path file = path_absolute(command->file.text);
	live->has_noted_detach = command_gains_privilege(command);
	if (live->has_noted_detach)
		TRY(record_batch_add(
			records, (struct record){.type = RECORD_NOTE},
			message_format(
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

struct error *live_open(struct live *live, const struct live_options *options,
			struct record_batch *records)
{
	struct target *target = options->target;
	*live = (struct live){
		.source = options->source,
		.target = target,
		.pmus = options->pmus,
		.is_always_on = options->is_always_on,
		.evlist = {.source = options->source,
			   .target = target,
			   .arena = options->arena,
			   .rings = {.pages = options->ring_pages,
				     .wakeup_bytes = options->wakeup_bytes}},
		.hotplug.fd = -1,
		.interval = SHORTEST_INTERVAL,
		.rescanned = TABLE_OF(struct rescanned_process),
		.exits = LOST_EXITS_NONE,
	};
	live->watches_modules = live->source->uses_kernel && module_watch_is_needed();
	live->evlist.wants_module_sideband = live->watches_modules;
	if (target_is_whole_cpus(target->options))
		hotplug_open(&live->hotplug);
	/* Events first: what changes during the scan is then in a record too. */
	uint64_t before = monotonic_now();
	TRY(evlist_open(&live->evlist));
	if (target->options->argv && !target_is_whole_cpus(target->options))
		TRY(introduce_command(live, &target->command, records));
	return scan_existing(live, before, records);
}

static bool poll_for(struct pollfd *watched, size_t count, uint64_t time)
{
	return ppoll(watched, count, &(struct timespec){.tv_nsec = (long)time}, NULL) != 0;
}

bool live_wait(struct live *live, bool for_rings, int other_fd)
{
	const struct rings *rings = for_rings ? &live->evlist.rings : NULL;
	const struct rings *alarm = for_rings ? live->source->alarm : NULL;
	struct pollfd watched[3 + (rings ? rings->all.count : 0) + (alarm ? alarm->all.count : 0)];
	watched[0] = (struct pollfd){live->target->signal_fd, POLLIN, 0};
	watched[1] = (struct pollfd){for_rings ? live->hotplug.fd : -1, POLLIN, 0};
	watched[2] = (struct pollfd){other_fd, POLLIN, 0};
	size_t count = 3 + rings_watch(rings, watched + 3);
	size_t alarms = rings_watch(alarm, watched + count);
	uint64_t interval =
		target_time_to_wait(live->target, for_rings ? live->interval : SHORTEST_INTERVAL);
	uint64_t now = monotonic_now(), armed = live->source->alarm_time;
	uint64_t unarmed = armed <= now ? 0 : armed - now < interval ? armed - now : interval;
	if (!unarmed || !poll_for(watched, count, unarmed))
		poll_for(watched, count + alarms, interval - unarmed);
	return watched[2].revents != 0;
}

static void mark_stale(struct live *live, uint64_t time)
{
	if (!live->rescan_is_due)
		live->stale_since = time;
	live->rescan_is_due = true;
}

/* A child that was forked before its parent was read again has the parent's stale state. */
static bool is_fork_of_known(const struct live *live, const struct record *record)
{
	if (record->type != RECORD_FORK || record->pid != record->tid)
		return false;
	const struct rescanned_process *parent = table_find(&live->rescanned, &record->parent.pid);
	return parent && parent->known_since <= record->time;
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
		bool starts_afresh = record.type == RECORD_EXEC || is_fork_of_known(live, &record);
		if ((record.type != RECORD_SAMPLE && record.type != RECORD_HIT && !starts_afresh) ||
		    record.pid <= 0 || record.time < live->stale_since)
			continue;
		bool added;
		struct rescanned_process *process =
			table_upsert(&live->rescanned, &record.pid, &added);
		TRY_ALLOC(process);
		if (!added)
			continue;
		if (starts_afresh) {
			process->known_since = record.time;
			continue;
		}
		/* Dated as it is read: it may show mappings that came after the sample. */
		uint64_t now = process->known_since = monotonic_now();
		TRY(scan_process(record.pid, now, live->source->wants_data_maps, records));
		live->next_rescan += RESCAN_REST_FACTOR * (monotonic_now() - now);
	}
	return NULL;
}

/* Exec of a privileged program detaches events with an EXIT record (begin_new_exec). */
static struct error *check_exit(struct live *live, struct record exit, struct record_batch *records)
{
	struct proc_stat stat;
	if (live->has_noted_detach || exit.pid != exit.tid ||
	    target_is_whole_cpus(live->target->options) ||
	    !proc_read_stat(exit.pid, exit.pid, &stat) || stat.is_exiting || stat.is_zombie ||
	    !proc_is_privileged(exit.pid))
		return NULL;
	live->has_noted_detach = true;
	struct message text =
		message_format("the kernel stopped sampling process %d (%s) when it gained "
			       "privilege; record with --system-wide to see such programs",
			       exit.pid, stat.name);
	return record_batch_add(records, (struct record){.type = RECORD_NOTE, .time = exit.time},
				text.text);
}

static struct error *complete_records(struct live *live, struct record_batch *records,
				      bool missed_records, bool is_last)
{
	size_t count = records->all.count;
	bool maps_changed = false;
	for (size_t i = 0; i < count; i++) {
		struct record record = records->all.items[i];
		maps_changed |= record.type == RECORD_MAP;
		live->throttles += record.type == RECORD_THROTTLE;
		if (record.type == RECORD_EXIT) {
			live->last_exit = record.time;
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
	size_t drained = records->all.count;
	TRY(live->source->ops->after_drain(live->source, records, is_last));
	/* Of the source's own buffers, which hold no sideband. */
	for (size_t i = drained; i < records->all.count; i++) {
		const struct record *record = &records->all.items[i];
		if (record->type == RECORD_LOSS && record->loss.cause == LOSS_OVERFLOW)
			live->lost += record->loss.count;
	}
	uint64_t longest = live->is_always_on ? LONGEST_ALWAYS_ON_INTERVAL : LONGEST_INTERVAL;
	if (maps_changed || live->rescan_is_due || live->source->wants_quick_pass)
		live->interval = SHORTEST_INTERVAL;
	else
		live->interval = live->interval < longest / 2 ? 2 * live->interval : longest;
	TRY(rescan_sampled(live, records, count));
	TRY(lost_exits_pass(&live->exits, missed_records, records));
	if (!live->watches_modules)
		return NULL;
	return module_watch_pass(&live->modules,
				 live->evlist.has_module_sideband && !missed_records, records);
}

static struct error *before_drain(struct event_source *source, bool is_last)
{
	return source->ops->before_drain ? source->ops->before_drain(source, is_last) : NULL;
}

struct error *live_read(struct live *live, struct record_batch *records)
{
	uint64_t now = monotonic_now();
	records->horizon =
		live->last_pass < now - WRITE_DELAY ? live->last_pass : now - WRITE_DELAY;
	live->last_pass = now;
	TRY(before_drain(live->source, false));
	TRY(evlist_drain(&live->evlist, records));
	bool missed_records = false;
	if (target_is_whole_cpus(live->target->options))
		TRY(hotplug_pass(&live->hotplug, &live->evlist, records, &missed_records));
	/* __perf_output_begin writes LOST only before another record, which may never come. */
	if (missed_records || live->evlist.may_have_overflowed)
		mark_stale(live, now);
	TRY(complete_records(live, records, missed_records, false));
	live->evlist.may_have_overflowed = false;
	return NULL;
}

struct error *live_stop(struct live *live, struct record_batch *records)
{
	TRY(before_drain(live->source, true));
	TRY(evlist_stop(&live->evlist, records));
	return complete_records(live, records, false, true);
}

void live_close(struct live *live)
{
	if (!live->target)
		return;
	hotplug_close(&live->hotplug);
	module_watch_deinit(&live->modules);
	evlist_deinit(&live->evlist);
	table_deinit(&live->rescanned);
	table_deinit(&live->exits.threads);
	live->target = NULL;
}
