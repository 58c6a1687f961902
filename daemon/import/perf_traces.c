#include "daemon/import/perf_traces.h"

const char *perf_trace_name(struct cursor body)
{
	/* By enum auxtrace_type of tools/perf/util/auxtrace.h. */
	static const char *const names[] = {"of an unknown kind", "Intel PT", "Intel BTS",
					    "CoreSight",          "Arm SPE",  "s390 CPUM-SF",
					    "HiSilicon PTT"};
	uint32_t type = cursor_u32(&body);
	return names[type < ARRAY_LENGTH(names) ? type : 0];
}

struct message perf_trace_describe(const char *name)
{
	return message_format("its processor trace (%s) is skipped; 'perf inject --itrace --strip "
			      "-i FILE -o NEW' turns a trace into samples",
			      name);
}
