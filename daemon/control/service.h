/* What the main thread does for a recording besides draining: seams, requests and its folder. */
#ifndef OPLITE_DAEMON_CONTROL_SERVICE_H
#define OPLITE_DAEMON_CONTROL_SERVICE_H

#include "daemon/control/control.h"
#include "daemon/control/detach.h"
#include "daemon/files/housekeeper.h"
#include "daemon/live/live.h"

struct service {
	struct rotation *rotation;
	struct live *live;
	struct detach *detach; /* NULL unless it is a daemon */

	struct control control;
	bool is_asked; /* set it when control_fd is readable */
	struct housekeeper housekeeper;
	struct last_rotation last_rotation;
	uint64_t start_time, rotations, next_check;
	struct request save; /* that waits for its seam, or to be sent one */
	uint64_t rotation_of_save;
	int_list stoppers; /* clients that wait for the end */
};

/* Set the first three members of this. */
#define SERVICE_NONE ((struct service){.control = CONTROL_NONE})

/* Once the output is claimed, and before the command can ask for anything. */
struct error *service_open(struct service *service);
struct error *service_start(struct service *service, uint64_t start_time,
			    struct record_batch *records);
/* Before each pass over the rings. It adds its records to the round. */
struct error *service_pass(struct service *service, uint64_t samples, struct record_batch *records);
/* Tells those who asked for the stop how it went. They wait on until the process has gone. */
void service_close(struct service *service, const struct error *error, const char *summary);

#endif
