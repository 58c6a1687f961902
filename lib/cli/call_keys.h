/* What calls can be told apart by, besides their function: the keys of optime's and opreport's
 * --by. */
#ifndef OPLITE_CLI_CALL_KEYS_H
#define OPLITE_CLI_CALL_KEYS_H

#include "lib/base/error.h"

enum calls_key {
	CALLS_PER_APP = 1,
	CALLS_PER_PROCESS = 2,
	CALLS_PER_THREAD = 4,
	CALLS_PER_CPU = 8,
	CALLS_PER_CGROUP = 16,
	CALLS_PER_HOST = 32,
};

struct error *parse_call_keys(const char *text, unsigned *keys);

#endif
