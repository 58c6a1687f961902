#include "daemon/probes/attach/session.h"

#include "daemon/probes/attach/attach.h"
#include "daemon/probes/attach/cost.h"
#include "daemon/probes/attach/refusals.h"
#include "daemon/probes/attach/watch.h"
#include "daemon/probes/plan/planner.h"
#include "daemon/probes/plan/resolve.h"
#include "daemon/probes/plan/syscalls.h"

/* A refused site may move to the next instruction, which the kernel is then asked about too. */
static struct error *make_acceptable_plan(struct probe_session *session,
					  const struct target *target, struct finder *finder)
{
	struct plan *plan = &session->plan;
	for (;;) {
		size_t known = plan->refused_opcodes.count;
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

static struct error *after_drain(struct event_source *source, struct record_batch *records,
				 bool is_last)
{
	(void)is_last;
	struct probe_session *session = (struct probe_session *)source;
	/* Every note so far is of a task or a CPU that could not be watched. */
	vector_for_each(record, &records->all)
		session->has_blind_spot |= record->type == RECORD_NOTE;
	TRY(watch_check_modules(&session->plan, records));
	const char *rewritten = session->is_detached ? NULL : watch_find_rewritten(&session->plan);
	if (!rewritten)
		return uprobe_pins_pass(&session->uprobe_pins, records);
	session->is_detached = true;
	session->uprobe_pins.probe_events = NULL;
	uprobe_pins_deinit(&session->uprobe_pins);
	source->wants_quick_pass = false;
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
	       (request->syscalls && request->stacks);
}

static size_t events_per_target(const struct probe_session *session)
{
	size_t probe_events = 0, counters = session->plan.request->counters.events.count;
	for (enum hit_kind id = 0; id < HIT_KINDS; id++)
		probe_events += session->probe_events.all[id].tracepoint != 0;
	return counters ? 2 * probe_events + counters + 2 : probe_events + 1;
}

static struct error *describe(struct event_source *source, struct run_description *description)
{
	const struct plan *plan = &((struct probe_session *)source)->plan;
	description->run.origin = ORIGIN_OPTIME;
	vector_for_each(note, &plan->request->counters.notes)
		TRY(run_description_add_note(description, *note, false));
	vector_for_each(note, &plan->notes)
		TRY(run_description_add_note(description, *note, true));
	return NULL;
}

static const struct event_source_ops probe_ops = {
	.open = probes_attach,
	.describe = describe,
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
	probes_measure_costs(&session->plan, &session->owner, stacks);
	TRY(probes_define(&session->plan, &session->owner, &session->probe_events));
	watch_files(&session->plan);
	session->source = (struct event_source){.ops = &probe_ops,
						.events_per_target = events_per_target(session),
						.uses_kernel = uses_kernel(session),
						.wants_resumes = !request->count_only,
						.wants_suspends = !request->count_only};
	session->can_read_inherited = can_read_inherited_events();
	if (session->can_read_inherited || target_is_whole_cpus(target->options))
		return NULL;
	session->source.wants_quick_pass = session->probe_events.all[HIT_USER_ENTRY].tracepoint;
	if (session->source.wants_quick_pass)
		uprobe_pins_init(&session->uprobe_pins, &session->probe_events);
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
	probe_owner_release(&session->owner);
	probe_events_deinit(&session->probe_events);
	plan_deinit(&session->plan);
}
