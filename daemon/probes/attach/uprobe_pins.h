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

struct anchors {
	const struct probe_channels *channels; /* NULL if none are needed */
	struct table by_thread, swappable;
	uint64_t early_exits;
};

void anchors_init(struct anchors *anchors, const struct probe_channels *channels);
void anchors_deinit(struct anchors *anchors);
/* A thread that has gone, or that has one already, is no error. */
struct error *anchors_add(struct anchors *anchors, int32_t tid);
/* Follows the round's forks and exits. */
struct error *anchors_pass(struct anchors *anchors, const struct round *round);

#endif
