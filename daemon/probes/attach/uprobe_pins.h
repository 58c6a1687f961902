/*
 * The kernel keeps a uprobe in a process only while some event's hw.target is one of its threads
 * (__uprobe_perf_filter). But perf_event_context_sched_out swaps the cloned contexts of related
 * threads and leaves hw.target, so one's exit can silently take the probes off another. From Linux
 * 6.12 an inherited event with PERF_SAMPLE_READ prevents the swap. Before that, each process gets
 * non-inherited events (pins) as soon as its FORK record is read, and exits that may have come too
 * early for that are counted.
 */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_UPROBE_PINS_H
#define OPLITE_DAEMON_PROBES_ATTACH_UPROBE_PINS_H

#include "daemon/probes/attach/define.h"
#include "daemon/records/record.h"

struct uprobe_pins {
	const struct probe_events *probe_events; /* NULL if none are needed */
	struct table by_thread, swappable;
	uint64_t early_exits;
};

void uprobe_pins_init(struct uprobe_pins *uprobe_pins, const struct probe_events *probe_events);
void uprobe_pins_deinit(struct uprobe_pins *uprobe_pins);
/* A thread that has gone, or that has one already, is no error. */
struct error *uprobe_pins_add(struct uprobe_pins *uprobe_pins, int32_t tid);
/* Follows the batch's forks and exits. */
struct error *uprobe_pins_pass(struct uprobe_pins *uprobe_pins, const struct record_batch *records);

#endif
