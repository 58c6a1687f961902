/*
 * daemon/control/ lets other processes steer a recording: the control socket, the client behind
 * --status and --stop, and becoming a daemon. It runs on the main thread, and reaches the other
 * threads only by adding records.
 */
#ifndef OPLITE_DAEMON_CONTROL_SERVICE_H
#define OPLITE_DAEMON_CONTROL_SERVICE_H

#include "daemon/control/control.h"
#include "daemon/control/detach.h"
#include "daemon/files/housekeeper.h"
#include "daemon/live/live.h"

struct service {
	struct rotation *rotation;
	struct live *live;
	struct event_source *source; /* which can be paused */
	const struct target *target;
	const struct run_description *description;
	struct detach *detach; /* NULL unless it is a daemon */

	struct control control;
	bool is_asked; /* set it when control_fd is readable */
	struct housekeeper housekeeper;
	uint64_t start_time, rotations, next_check;
	struct request save; /* that waits for its rotation point, or to be sent one */
	uint64_t rotation_of_save;
	int_list stoppers; /* clients that wait for the end */
};

/* Set the members down to `detach` in this. */
#define SERVICE_NONE ((struct service){.control = CONTROL_NONE})

/* Once the output is claimed, and before the command can ask for anything. */
struct error *service_open(struct service *service);
struct error *service_start(struct service *service, uint64_t start_time,
			    struct record_batch *records);
/* Before each pass over the rings. It adds its records to the batch. */
struct error *service_pass(struct service *service, uint64_t samples, struct record_batch *records);
/* Sends the result to the --stop clients, which then wait for this process to exit. */
void service_close(struct service *service, const struct error *error, const char *summary);

#endif
