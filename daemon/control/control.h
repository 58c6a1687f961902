/*
 * Requests to a running recorder, through a socket beside its database. A request is one packet:
 * its letter and an argument. The answer is another: '+' or '-', and a text for the user.
 */
#ifndef OPLITE_DAEMON_CONTROL_CONTROL_H
#define OPLITE_DAEMON_CONTROL_CONTROL_H

#include "daemon/files/output.h"

enum request_kind {
	REQUEST_NONE,
	REQUEST_STATUS = 'i',
	REQUEST_STOP = 'x',
	REQUEST_PAUSE = 'p',
	REQUEST_RESUME = 'r',
	REQUEST_SAVE = 's'
};

struct request {
	enum request_kind kind;
	char argument[NAME_MAX + 1];
	int client; /* until it is answered */
};

struct control {
	int folder, listener;
	struct path name;
	int client; /* that has connected, and has yet to ask */
	uint64_t client_deadline;
};

#define CONTROL_NONE ((struct control){.folder = -1, .listener = -1, .client = -1})

/* Readable when control_receive has something to do; -1 if it never has. */
static inline int control_fd(const struct control *control)
{
	return control->client >= 0 ? control->client : control->listener;
}

/* The folder's path has no symbolic links. It fails with EADDRINUSE if a recorder is there. */
struct error *control_listen(struct control *control, const char *database, bool keep_root_owned);
bool control_was_moved(const struct control *control, const char *database);
bool control_is_in_place(const struct control *control);
/* Gives false if nobody is asking. It never waits. */
bool control_receive(struct control *control, struct request *request);
void control_answer(int client, bool is_done, const char *text);
void control_close(struct control *control);

/* Sends a request to the database's recorder; a stop waits for its exit. ESRCH: no recorder. */
struct error *control_ask(const char *database, const struct request *request, struct text *answer);
/* Whether a recorder listens there, whoever may ask it. */
bool control_exists(const char *database);

#endif
