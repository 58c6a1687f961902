/* The processor traces of a perf.data, which an import does not decode. */
#ifndef OPLITE_DAEMON_IMPORT_PERF_TRACES_H
#define OPLITE_DAEMON_IMPORT_PERF_TRACES_H

#include "lib/base/cursor.h"
#include "lib/base/message.h"

enum {
	TOOL_AUXTRACE_INFO = 70
};

/* From the body of a PERF_RECORD_AUXTRACE_INFO. */
const char *perf_trace_name(struct cursor body);
/* Says that it was skipped, and how to get samples from it. */
struct message perf_trace_describe(const char *name);

#endif
