#include "lib/cli/group_keys.h"

#include "lib/base/parse.h"

struct error *parse_call_keys(const char *text, unsigned *keys)
{
	static const char *const names[] = {"thread", "tid",    "process", "pid", "app",
					    "cpu",    "cgroup", "host",    NULL};
	static const unsigned meanings[] = {BY_THREAD, BY_THREAD, BY_PID,    BY_PID,
					    BY_APP,    BY_CPU,    BY_CGROUP, BY_HOST};
	int_list chosen CLEANUP_VECTOR = {0};
	TRY(parse_choices(text, names, "key for calls", &chosen));
	*keys = 0;
	vector_for_each(index, &chosen)
		*keys |= meanings[*index];
	return NULL;
}
