/* operf --status, --stop, --pause, --resume and --save: the side that asks. */
#ifndef OPLITE_DAEMON_CONTROL_REMOTE_H
#define OPLITE_DAEMON_CONTROL_REMOTE_H

#include "daemon/control/control.h"

struct error *remote_set_save_name(struct request *request, const char *name);
/* Directs the launched command's requests to this database; NULL for the usual search. */
struct error *remote_tell_command(const struct output_options *place);
/* Prints the answer. With no path and no local session folder, it asks the system's recorder. */
struct error *remote_run(const struct request *request, const struct output_options *place,
			 bool quiet);

#endif
