#include "daemon/recorder/branch_options.h"

#include "libpfm-glue/branch_kinds.h"

/* 32 entries, and the sample's other fields. */
enum {
	BYTES_PER_SAMPLE = 1024
};

static struct error *check_lbr_stacks(const struct branch_request *request, bool off_cpu)
{
	if (request->kinds)
		return error_new("the LBR holds either the call stack or the last branches; use "
				 "--branches with -g, or --callgraph=lbr alone");
	if (off_cpu)
		return error_new("a wait has no call stack from the LBR; use --off-cpu with -g");
	return NULL;
}

struct error *branch_options_complete(struct recorder_options *options, bool off_cpu,
				      bool has_default_event)
{
	struct branch_request *request = &options->branches;
	char *const *command = options->target.argv;
	uint64_t kinds;
	if (request->kinds == PERF_SAMPLE_BRANCH_ANY && command && **command) {
		struct error *no_kinds CLEANUP(error_free) = branch_kinds_parse(*command, &kinds);
		if (!no_kinds)
			return error_new(
				"write --branches=%s; for a command of that name, give its path",
				*command);
	}
	if ((request->kinds & PERF_SAMPLE_BRANCH_CALL_STACK) && options->stacks.method)
		return error_new("for stacks from the LBR, write --callgraph=lbr alone");
	request->may_change_event = has_default_event;
	if (options->stacks.method != STACKS_LBR)
		return NULL;
	TRY(check_lbr_stacks(request, off_cpu));
	*request = (struct branch_request){LBR_CALL_STACK_KINDS, .is_for_stacks = true};
	return NULL;
}

struct error *branch_options_add_event(const struct branch_request *request,
				       struct event_list *events)
{
	if (!request->kinds || !request->may_change_event || !events->events.count)
		return NULL;
	vector_for_each(event, &events->events) {
		if (event_samples_memory(event) && !event->memory.is_ibs)
			return NULL;
	}
	return event_list_add_default(events);
}

size_t branch_options_ring_pages(const struct recorder_options *options,
				 const struct event_list *events, size_t pages)
{
	struct stack_options as_large = {.size = options->stacks.size + BYTES_PER_SAMPLE};
	size_t needed = options->branches.kinds ? stack_options_ring_pages(&as_large, events) : 0;
	return needed > pages ? needed : pages;
}
