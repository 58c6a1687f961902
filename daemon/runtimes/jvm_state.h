/* What can be known of a JVM from outside, without disturbing it. */
#ifndef OPLITE_DAEMON_RUNTIMES_JVM_STATE_H
#define OPLITE_DAEMON_RUNTIMES_JVM_STATE_H

#include <stdbool.h>

#include "lib/base/error.h"

/* Whether the process has loaded HotSpot. */
bool jvm_is_in(int pid);
/* Whether it has a jitdump mapped that still exists, and so lists its code already. */
bool jvm_has_dump(int pid);
/*
 * SIGQUIT asks a JVM to listen for attachers. It would kill one that has no handler yet, and make
 * one that allows no attaching print its threads. The error's errnum is EAGAIN if it is starting.
 */
struct error *jvm_check_may_signal(int pid);

#endif
