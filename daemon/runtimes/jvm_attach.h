/* Loads the agent into a running HotSpot JVM, by the protocol that jcmd uses. */
#ifndef OPLITE_DAEMON_RUNTIMES_JVM_ATTACH_H
#define OPLITE_DAEMON_RUNTIMES_JVM_ATTACH_H

#include "daemon/runtimes/jvm_state.h"

struct attached_jvm {
	int tmp_folder; /* its own /tmp, if the agent was asked to write there for us */
	int inner_pid;
};

#define ATTACHED_JVM_NONE ((struct attached_jvm){.tmp_folder = -1})

/* It changes our effective user for a while. Call jvm_detach even if it fails. */
struct error *jvm_attach(int pid, const char *agent, struct attached_jvm *jvm);
/* Deletes the jitdump, which makes the agent stop. A JVM cannot unload an agent. */
void jvm_detach(struct attached_jvm *jvm);

#endif
