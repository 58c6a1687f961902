#include "daemon/probes/attach/session.h"

#include <inttypes.h>

#include "daemon/probes/attach/attach.h"
#include "daemon/probes/attach/cost.h"
#include "daemon/probes/attach/refusals.h"
#include "daemon/probes/attach/watch.h"
#include "daemon/probes/plan/planner.h"
#include "daemon/probes/plan/resolve.h"
#include "daemon/probes/plan/syscalls.h"

static struct error *check_ftrace(struct plan *plan, const struct target *target)
{
	const struct probe_request *request = plan->request;
	if (!request->count_only || request->stacks || request_needs_values(request)) {
		plan->no_ftrace =
			"--count-only, with no stacks or arguments, uses ftrace, which is quick and has no limit";
		return NULL;
	}
	struct error *obstacle CLEANUP(error_free) = ftrace_check("function", target->options);
	if (obstacle)
		TRY_ALLOC(plan->no_ftrace = pool_format(
				  &plan->strings, "ftrace would be quick and have no limit, but %s",
				  obstacle->message));
	return NULL;
}

/* A refused site may move to the next instruction, which the kernel is then asked about too. */
static struct error *make_acceptable_plan(struct probe_session *session,
					  const struct target *target, struct finder *finder)
{
	struct plan *plan = &session->plan;
	for (;;) {
		size_t known = plan->refused_opcodes.count;
		TRY(check_ftrace(plan, target));
		TRY(plan_make(plan, target, finder));
		if (plan->request->syscalls && request_needs_values(plan->request))
			TRY(syscalls_read_signatures(plan));
		TRY(resolve_finish(plan));
		TRY(probes_find_refusals(plan, &session->owner));
		if (plan->refused_opcodes.count == known)
			return NULL;
		plan_restart(plan);
	}
}

static void start(struct event_source *source)
{
	function_hits_start(&((struct probe_session *)source)->function_hits);
}

static struct error *before_drain(struct event_source *source, bool is_last)
{
	return function_hits_mark(&((struct probe_session *)source)->function_hits, is_last);
}

static struct error *after_drain(struct event_source *source, struct record_batch *records,
				 bool is_last)
{
	(void)is_last;
	struct probe_session *session = (struct probe_session *)source;
	/* Every note so far is of a task or a CPU that could not be watched. */
	vector_for_each(record, &records->all)
		session->has_blind_spot |= record->type == RECORD_NOTE;
	TRY(watch_check_modules(&session->plan, records));
	TRY(function_hits_read(&session->function_hits, source->evlist->clock_offset, records));
	const char *rewritten = session->is_detached ? NULL : watch_find_rewritten(&session->plan);
	if (!rewritten)
		return uprobe_pins_pass(&session->uprobe_pins, records);
	session->is_detached = true;
	session->uprobe_pins.probe_events = NULL;
	uprobe_pins_deinit(&session->uprobe_pins);
	source->wants_quick_pass = session->plan.uses_ftrace;
	evlist_close_source(source->evlist);
	watch_release_files(&session->plan);
	return plan_add_caveat(&session->plan, "probing stopped when %s was opened for writing",
			       rewritten);
}

/* Puts in the plan the hits that were, or may have been, missed. */
static struct error *finish(struct event_source *source)
{
	struct probe_session *session = (struct probe_session *)source;
	struct plan *plan = &session->plan;
	uint64_t exits = session->uprobe_pins.early_exits;
	probes_read_misses(plan, &session->owner, &session->probe_events);
	TRY(watch_check_paths(plan));
	if (exits)
		TRY(plan_add_caveat(
			plan,
			"%s thread%s ended within moments of a related process starting, which before Linux 6.12 can take the probes off it; --system-wide and --cgroup are exact",
			group_digits(exits).text, plural(exits)));
	plan->syscall.may_be_short = session->has_blind_spot || session->is_detached;
	vector_for_each(probe, &plan->probes)
		probe->row.may_be_short = session->has_blind_spot || plan->caveats.count;
	return NULL;
}

static bool uses_kernel(const struct probe_session *session)
{
	const struct probe_request *request = session->plan.request;
	return session->probe_events.all[HIT_KERNEL_ENTRY].tracepoint ||
	       session->plan.uses_ftrace || (request->syscalls && request->stacks);
}

static size_t events_per_target(const struct probe_session *session)
{
	size_t probe_events = 0, counters = session->plan.request->counters.events.count;
	for (enum hit_kind id = 0; id < HIT_KINDS; id++)
		probe_events += session->probe_events.all[id].tracepoint != 0;
	return (counters ? 2 * probe_events + counters + 2 : probe_events + 1) +
	       (session->watches_faults ? FAULT_EVENTS : 0);
}

/* Spelt out from its parsed form, so that spacing does not make two conditions differ. */
static struct error *describe_condition(const struct expressions *all,
					struct run_description *description)
{
	static const char *const signs[] = {
		[IS_EQUAL] = "==", [IS_UNEQUAL] = "!=", [IS_AT_MOST] = "<=", [IS_AT_LEAST] = ">=",
		[IS_LESS] = "<",   [IS_MORE] = ">",     [SHARES_BITS] = "&"};
	struct text text DEINIT(text_deinit) = {0};
	const char *joint = "";
	for (const struct expression *each = all->items; each < all->items + all->count; each++) {
		if (each->use != USE_CONDITION)
			continue;
		text_add(&text, "%s%s %s ", joint, each->text, signs[each->comparison]);
		if (each->string)
			text_add(&text, "\"%s\"", each->string);
		else
			text_add(&text, "%s%" PRIu64, each->is_negative ? "-" : "",
				 each->is_negative ? -each->number : each->number);
		joint = each->ends_condition ? ", and " : each->ends_term ? " || " : " && ";
	}
	TRY(text_check(&text));
	description->run.condition = text.data;
	return pool_adopt(&description->strings, &description->run.condition);
}

static struct error *describe_probing(const struct probe_request *request,
				      struct run_description *description)
{
	struct text text DEINIT(text_deinit) = {0};
	if (request->callee_depth)
		text_add(&text, "--callees=%" PRIu64, request->callee_depth);
	const char *const options[] = {request->lines ? "--lines" : NULL,
				       request->stacks ? "--stacks" : NULL,
				       request_needs_values(request) ? "--args" : NULL,
				       request->counters.events.count ? "--events" : NULL};
	for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
		if (options[i])
			text_add_item(&text, " ", options[i]);
	}
	TRY(text_check(&text));
	description->run.probing = text.data;
	return pool_adopt(&description->strings, &description->run.probing);
}

static struct error *describe(struct event_source *source, struct run_description *description)
{
	const struct plan *plan = &((struct probe_session *)source)->plan;
	description->run.origin = ORIGIN_OPTIME;
	TRY(describe_condition(&plan->request->expressions, description));
	TRY(describe_probing(plan->request, description));
	vector_for_each(note, &plan->request->counters.notes)
		TRY(run_description_add_note(description, *note, false));
	vector_for_each(note, &plan->notes)
		TRY(run_description_add_note(description, *note, true));
	return NULL;
}

static const struct event_source_ops probe_ops = {
	.open = probes_attach,
	.describe = describe,
	.start = start,
	.before_drain = before_drain,
	.after_drain = after_drain,
	.finish = finish,
};

struct error *probe_session_open(struct probe_session *session, const struct probe_request *request,
				 const struct target *target, struct finder *finder,
				 const struct pmu_list *pmus, const struct stack_options *stacks)
{
	session->pmus = pmus;
	session->stacks = *stacks;
	plan_init(&session->plan, request);
	session->owner = PROBE_OWNER_NONE;
	if (request->functions.count)
		TRY(probe_owner_claim(&session->owner));
	TRY(make_acceptable_plan(session, target, finder));
	if (session->plan.uses_ftrace)
		TRY(function_hits_open(&session->function_hits, &session->plan, target,
				       session->ring_bytes, session->messages));
	else if (session->plan.kernel_functions > MANY_KERNEL_FUNCTIONS)
		sink_say(session->messages,
			 "setting kprobes on %s functions, one by one, which can take minutes; %s",
			 group_digits(session->plan.kernel_functions).text,
			 session->plan.no_ftrace);
	probes_measure_costs(&session->plan, &session->owner, stacks);
	TRY(probes_define(&session->plan, &session->owner, &session->probe_events));
	watch_files(&session->plan);
	vector_for_each(probe, &session->plan.probes)
		session->watches_faults |= fetches_follow_user_pointer(probe->fetches);
	session->source = (struct event_source){.ops = &probe_ops,
						.events_per_target = events_per_target(session),
						.uses_kernel = uses_kernel(session),
						.wants_quick_pass = session->plan.uses_ftrace,
						.wants_resumes = !request->count_only,
						.wants_suspends = !request->count_only};
	session->can_read_inherited = can_read_inherited_events();
	if (session->can_read_inherited || target_is_whole_cpus(target->options))
		return NULL;
	if (session->probe_events.all[HIT_USER_ENTRY].tracepoint) {
		session->source.wants_quick_pass = true;
		uprobe_pins_init(&session->uprobe_pins, &session->probe_events);
	}
	return request->counters.events.count
		       ? plan_note(
				 &session->plan,
				 "before Linux 6.12, --events covers only the threads that exist at the start, unless the target is --system-wide or --cgroup")
		       : NULL;
}

void probe_session_close(struct probe_session *session)
{
	if (!session->plan.request)
		return;
	uprobe_pins_deinit(&session->uprobe_pins);
	function_hits_close(&session->function_hits);
	probe_owner_release(&session->owner);
	probe_events_deinit(&session->probe_events);
	plan_deinit(&session->plan);
}
