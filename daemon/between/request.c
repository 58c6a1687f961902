#include "daemon/between/request.h"

#include "daemon/probes/plan/pattern.h"

struct error *between_parse_events(struct between_request *request, struct pool *strings,
				   const char *text)
{
	if (request->events[SIDE_START])
		return error_new("one run times one pair of events; give it once");
	string_list names CLEANUP_VECTOR = {0};
	struct error *empty CLEANUP(error_free) = pattern_split(strings, text, &names);
	if (empty || names.count != SIDES)
		return error_new(
			"give two tracepoints or functions, as in block:block_rq_issue,block:block_rq_complete");
	for (enum side side = 0; side < SIDES; side++)
		request->events[side] = names.items[side];
	return NULL;
}

static struct error *parse_part(char *text, struct key_part *part)
{
	static const char *const own[] = {[KEY_FROM_THREAD] = "thread",
					  [KEY_FROM_PROCESS] = "process",
					  [KEY_FROM_CPU] = "cpu"};
	char *other = strchr(text, '=');
	if (other)
		*other++ = '\0';
	*part = (struct key_part){.names = {trim(text)}};
	part->names[SIDE_END] = other ? trim(other) : part->names[SIDE_START];
	if (!*part->names[SIDE_START] || !*part->names[SIDE_END])
		return error_new("each part is NAME, or START_NAME=END_NAME, as in pid=next_pid");
	/* So cpu=cpu still names a field that is called so. */
	for (size_t i = KEY_FROM_THREAD; !other && i < ARRAY_LENGTH(own); i++) {
		if (!strcmp(part->names[SIDE_START], own[i]))
			part->source = (enum key_source)i;
	}
	return NULL;
}

struct error *between_parse_key(struct between_request *request, struct pool *strings,
				const char *text)
{
	char *rest = pool_copy(strings, text, strlen(text));
	TRY_ALLOC(rest);
	for (char *item; (item = strsep(&rest, ","));) {
		if (request->part_count == MAX_KEY_PARTS)
			return error_new("a key has at most %d parts", MAX_KEY_PARTS);
		TRY(parse_part(item, &request->parts[request->part_count++]));
	}
	return NULL;
}

/* A C++ or Rust name has its colons in pairs. */
bool between_is_tracepoint(const struct between_request *request, enum side side)
{
	const char *name = request->events[side], *colon = strchr(name, ':');
	return colon && colon == strrchr(name, ':') && !strpbrk(name, "@[");
}

bool between_key_has(const struct between_request *request, enum key_source source)
{
	for (size_t i = 0; i < request->part_count; i++) {
		if (request->parts[i].source == source)
			return true;
	}
	return false;
}

static const char *find_option_of_calls(const struct probe_request *probes)
{
	const struct {
		bool is_given;
		const char *name;
	} options[] = {
		{probes->functions.count, "--function"},
		{probes->syscalls, "--syscalls"},
		{probes->count_only, "--count-only"},
		{probes->lines, "--lines"},
		{probes->counters.events.count, "--events"},
		{probes->arguments, "--args"},
		{probes->expressions.count, "--if, --arg or --sum"},
		{probes->callee_depth, "--callees"},
		{probes->exits, "--exits"},
		{probes->max_active, "--max-active"},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
		if (options[i].is_given)
			return options[i].name;
	}
	return NULL;
}

struct error *between_complete(struct between_request *request, struct probe_request *probes)
{
	if (!request->events[SIDE_START])
		return error_new("--key needs --between START,END");
	if (probes->slowest)
		return error_new("--slowest is for calls; --slower-than TIME keeps slow intervals");
	const char *other = find_option_of_calls(probes);
	if (other)
		return error_new("%s is for calls, and --between times intervals; choose one",
				 other);
	if (!request->part_count)
		request->parts[request->part_count++] =
			(struct key_part){KEY_FROM_THREAD, {"thread", "thread"}};
	for (enum side side = 0; side < SIDES; side++) {
		if (!between_is_tracepoint(request, side))
			TRY(vector_push(&probes->functions, request->events[side]));
	}
	probes->count_only = true;
	probes->arguments = between_key_has(request, KEY_FROM_EVENT);
	return NULL;
}
