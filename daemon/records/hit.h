/* What the `event` and `site` of a RECORD_HIT mean. */
#ifndef OPLITE_DAEMON_RECORDS_HIT_H
#define OPLITE_DAEMON_RECORDS_HIT_H

/* Each kind comes from one trace event. They are enabled in this order. */
enum hit_kind {
	HIT_USER_RETURN,
	HIT_KERNEL_RETURN,
	HIT_SYSCALL_EXIT,
	HIT_USER_POINT,
	HIT_KERNEL_POINT,
	HIT_USER_ENTRY,
	HIT_KERNEL_ENTRY,
	HIT_SYSCALL_ENTRY,
	HIT_KINDS
};

/*
 * A hit's `event` is its kind. With counters, each probe is opened a second time in a group with
 * them, and those hits are paired apart: calls then stay exact while the counters take turns.
 */
enum {
	COUNTED_KINDS = HIT_KINDS,      /* added to the kind */
	COUNTED_SWITCH = 2 * HIT_KINDS, /* the counters as a thread leaves a CPU */
};

enum {
	SYSCALL_ARGUMENTS = 6,
	INVALID_SYSCALL = 4095,      /* stands for all higher numbers too */
	SYSCALL_OF_32_BITS = 1 << 29 /* added to its number */
};

#endif
