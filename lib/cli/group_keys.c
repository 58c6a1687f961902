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

struct error *parse_call_keys_and_labels(const char *text, struct pool *strings, unsigned *keys,
					 const char *labels[MAX_CALL_LABELS])
{
	string_list words CLEANUP_VECTOR = {0};
	TRY(parse_list(strings, text, &words));
	if (!words.count)
		return parse_call_keys(text, keys);
	size_t count = 0;
	*keys = 0;
	vector_for_each(word, &words) {
		unsigned key = 0;
		struct error *unknown CLEANUP(error_free) = parse_call_keys(*word, &key);
		*keys |= unknown ? BY_LABELS : key;
		if (unknown && count == MAX_CALL_LABELS)
			return error_new("it takes at most %d labels", MAX_CALL_LABELS);
		if (unknown)
			labels[count++] = *word;
	}
	return NULL;
}
