/*
 * daemon/help is ophelp's output: the event list, and --doctor, which tries each thing that
 * profiling needs and says how to get what is missing. It may open events, but changes no setting.
 */
#ifndef OPLITE_DAEMON_HELP_DOCTOR_H
#define OPLITE_DAEMON_HELP_DOCTOR_H

#include "lib/base/error.h"

/* The events that it opens are never enabled, so nothing is recorded. */
struct error *run_doctor(FILE *out);

#endif
