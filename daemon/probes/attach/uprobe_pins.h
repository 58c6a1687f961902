/*
 * The kernel keeps a uprobe in a process only while some event names one of its threads as target.
 * But it swaps the inherited events of related threads at a context switch and leaves their
 * targets, so one's exit can silently take the probes off another. From Linux 6.12 an event that
 * reads counters forbids the swap. Before that, each process is given events that are not
 * inherited, as soon as we hear of it, and exits that may have come too early for that are counted.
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
/* Follows the round's forks and exits. */
struct error *uprobe_pins_pass(struct uprobe_pins *uprobe_pins, const struct record_batch *records);

#endif
