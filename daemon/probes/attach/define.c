#include "daemon/probes/attach/define.h"

#include <fcntl.h>
#include <inttypes.h>

#include "daemon/probes/plan/advice.h"
#include "daemon/probes/plan/callees.h"
#include "lib/tracefs/format.h"

/* A kretprobe's maxactive: each call in progress, in any task, takes one instance. */
enum {
	FEWEST_INSTANCES = 512,
	INSTANCES_IN_ALL = 1 << 17
};

static bool is_in_kernel(enum hit_kind id)
{
	return id == HIT_KERNEL_ENTRY || id == HIT_KERNEL_POINT || id == HIT_KERNEL_RETURN;
}

static bool is_entry(enum hit_kind id)
{
	return id == HIT_USER_ENTRY || id == HIT_KERNEL_ENTRY;
}

static uint32_t count_registers(const struct plan *plan, enum hit_kind id)
{
	if (!request_needs_values(plan->request))
		return 0;
	return 1 + (is_entry(id) ? call_arch_native()->argument_count : 0);
}

/* Those of every probe have the same size. */
static const struct probe_fetches *fetches_of(const struct plan *plan, const struct site *site)
{
	return is_entry(site_hit_kind(site)) ? plan_probe(plan, site->function)->fetches : NULL;
}

static size_t count_instances(const struct plan *plan)
{
	size_t share = INSTANCES_IN_ALL / plan->probes.count;
	if (plan->request->max_active)
		return plan->request->max_active;
	return share > MAX_ACTIVE_CALLS   ? MAX_ACTIVE_CALLS
	       : share < FEWEST_INSTANCES ? FEWEST_INSTANCES
					  : share;
}

static void add_definition(const struct plan *plan, const struct probe_event *probe_event,
			   const struct site *site, bool has_symstr, struct text *line)
{
	text_add(line, site->key.is_return_probe ? "r" : "p");
	if (site->key.is_return_probe && site->key.fd < 0)
		text_add(line, "%zu", count_instances(plan));
	text_add(line, ":" PROBE_GROUP "/%s ", probe_event->name.text);
	/* By descriptor, as a path may hold spaces, be in a container, or be gone. */
	if (site->key.fd >= 0)
		text_add(line, "/proc/self/fd/%d:", site->key.fd);
	bool needs_caller = !site->key.is_return_probe && (site->function || site->exit);
	const char *target = site_target_fetch(plan, site);
	text_add(line, "0x%" PRIx64 " site=\\%u:u64 sp=$stack:x64 caller=%s:x64",
		 site->key.location, table_index(&plan->sites, site) + 1,
		 needs_caller ? site->arch->return_address
		 : target     ? target
			      : "\\0");
	for (uint32_t i = 0; i < count_registers(plan, site_hit_kind(site)); i++)
		text_add(line, " v%u=%s:x64", i,
			 i ? site->arch->arguments[i - 1] : site->arch->result);
	if (fetches_of(plan, site))
		fetches_define(fetches_of(plan, site), has_symstr, line);
	text_add(line, "\n");
}

/* A line without a probe passes its time to the one before. */
static struct error *take_refusal(struct plan *plan, const struct site *site, int cause)
{
	if (site->key.fd >= 0 || cause == ENOMEM)
		return error_os(cause, "the kernel refuses a probe%s%s",
				site->function ? " on " : "",
				site->function ? plan_probe(plan, site->function)->row.name : "");
	if (!site->function) {
		struct site refused = *site;
		if (refused.call)
			TRY(plan_replace_refused_call(plan, refused.call));
		return refused.ended_call ? plan_replace_refused_call(plan, refused.ended_call)
					  : NULL;
	}
	struct planned_probe *probe = plan_probe(plan, site->function);
	/* A callee's other call sites still time it. */
	if (probe->row.parent)
		return plan_note(
			plan,
			"not followed, and so part of self: some calls of %s, where the kernel allows no probe",
			probe->row.name);
	probe->is_refused |= !site->key.is_return_probe;
	probe->ending = ENDING_UNSEEN;
	probe->row.untimed = "the kernel allows no return probe on it";
	return NULL;
}

static struct error *find_layout(const char *name, const char *first_field,
				 struct probe_event *probe_event)
{
	struct tracepoint tracepoint;
	TRY(tracepoint_find(name, &tracepoint));
	probe_event->tracepoint = tracepoint.id;
	return tracepoint_field_offset(&tracepoint, first_field, &probe_event->offset);
}

static struct error *open_list(const struct probe_owner *owner, bool in_kernel, int *fd)
{
	*fd = openat(owner->tracefs, in_kernel ? "kprobe_events" : "uprobe_events",
		     O_WRONLY | O_APPEND | O_CLOEXEC);
	if (*fd >= 0)
		return NULL;
	const char *kind = in_kernel ? "kernel" : "user";
	return errno == ENOENT
		       ? error_new(
				 "this kernel cannot probe %s functions, as it was built without CONFIG_%cPROBE_EVENTS",
				 kind, in_kernel ? 'K' : 'U')
		       : error_os(errno, "cannot probe %s functions", kind);
}

/* The probe whose calls are short if the site is missed. */
static uint32_t site_probe(const struct plan *plan, const struct site *site)
{
	uint32_t call = site->call ? site->call : site->ended_call;
	return site->function ? site->function : call ? plan_call(plan, call)->callee : site->line;
}

/* The README of tracefs lists the types of fetch arguments. */
static bool kernel_has_symstr(const struct probe_owner *owner)
{
	struct text manual DEINIT(text_deinit) = {0};
	error_free(read_file(path_format("/proc/self/fd/%d/README", owner->tracefs).text, &manual));
	return strstr(text_string(&manual), "symstr");
}

static struct error *define_probe_event(struct plan *plan, struct probe_owner *owner,
					enum hit_kind id, struct probe_event *probe_event)
{
	int list CLEANUP(close) = -1;
	probe_event->name = probe_owner_name(owner);
	bool has_symstr = plan->fetches.count && is_in_kernel(id) && kernel_has_symstr(owner);
	for (size_t i = 0; i < plan->sites.count; i++) {
		const struct site *site = table_at(&plan->sites, i);
		if (site_hit_kind(site) != id || (plan->uses_ftrace && is_in_kernel(id)))
			continue;
		const struct probe_fetches *fetches = fetches_of(plan, site);
		probe_event->values =
			count_registers(plan, id) + (fetches ? fetches_size(fetches) : 0);
		if (list < 0)
			TRY(open_list(owner, is_in_kernel(id), &list));
		struct text line DEINIT(text_deinit) = {0};
		add_definition(plan, probe_event, site, has_symstr, &line);
		TRY(text_check(&line));
		if (write(list, line.data, line.length) < 0)
			TRY(take_refusal(plan, site, errno));
		else
			TRY(vector_push(&probe_event->probes, site_probe(plan, site)));
	}
	return probe_event->probes.count
		       ? find_layout(path_format(PROBE_GROUP ":%s", probe_event->name.text).text,
				     "site", probe_event)
		       : NULL;
}

static struct error *explain_refusals(struct plan *plan, bool is_fatal)
{
	string_list in_kernel CLEANUP_VECTOR = {0};
	vector_for_each(probe, &plan->probes) {
		if (probe->is_refused && probe->row.in_kernel)
			TRY(vector_push(&in_kernel, probe->row.name));
		else if (probe->is_refused && is_fatal)
			return error_new("%s cannot be probed: %s; time its callers",
					 probe_label(&probe->row), probe->row.untimed);
		else if (probe->is_refused)
			TRY(plan_note(plan, "%s is left out: %s", probe_label(&probe->row),
				      probe->row.untimed));
	}
	if (!in_kernel.count)
		return NULL;
	struct text text DEINIT(text_deinit) = {0};
	struct traceable traceable DEINIT(traceable_deinit) = {0};
	text_add(&text, "the kernel allows no probe on ");
	add_function_names(&in_kernel, &text);
	if (in_kernel.count > 1) {
		text_add(&text, " (%zu functions; --list marks them)", in_kernel.count);
	} else {
		text_add(&text, ", which is marked notrace or is needed to handle probes");
	}
	if (is_fatal) {
		TRY(traceable_read(&traceable));
		traceable_suggest(&traceable, in_kernel.items[0], &text);
	}
	return is_fatal ? error_new("%s", text_string(&text))
			: plan_note(plan, "%s", text_string(&text));
}

struct error *probes_define(struct plan *plan, struct probe_owner *owner,
			    struct probe_events *probe_events)
{
	/*
	 * The newest probe at an address runs first (consumer_add, add_new_kprobe), so an entry
	 * probe defined last sees the true return address. Kernel points come first, as a refused
	 * call site is replaced by sites of other kinds.
	 */
	if (plan->sites.count)
		TRY(define_probe_event(plan, owner, HIT_KERNEL_POINT,
				       &probe_events->all[HIT_KERNEL_POINT]));
	for (enum hit_kind id = 0; plan->sites.count && id < HIT_KINDS; id++) {
		if (id != HIT_KERNEL_POINT)
			TRY(define_probe_event(plan, owner, id, &probe_events->all[id]));
	}
	bool has_entries = probe_events->all[HIT_USER_ENTRY].tracepoint ||
			   probe_events->all[HIT_KERNEL_ENTRY].tracepoint;
	vector_for_each(probe, &plan->probes)
		has_entries |= plan->uses_ftrace && probe->row.in_kernel && !probe->is_refused;
	TRY(explain_refusals(plan, !has_entries));
	if (!plan->request->syscalls)
		return NULL;
	TRY(find_layout("raw_syscalls:sys_enter", "id", &probe_events->all[HIT_SYSCALL_ENTRY]));
	probe_events->all[HIT_SYSCALL_ENTRY].values =
		request_needs_values(plan->request) ? 1 + SYSCALL_ARGUMENTS : 0;
	return plan->request->count_only ? NULL
					 : find_layout("raw_syscalls:sys_exit", "id",
						       &probe_events->all[HIT_SYSCALL_EXIT]);
}

/* "  t1234_2      HITS      MISSES", a line for each probe */
void probes_read_misses(struct plan *plan, const struct probe_owner *owner,
			const struct probe_events *probe_events)
{
	struct text list DEINIT(text_deinit) = {0};
	size_t seen[HIT_KINDS] = {0};
	if (owner->tracefs >= 0)
		error_free(read_file(tracefs_path(owner->tracefs, "kprobe_profile").text, &list));
	for (char *rest = list.data, *line; (line = strsep(&rest, "\n"));) {
		line = trim(line);
		const char *last_column = strrchr(line, ' ');
		line[strcspn(line, " ")] = '\0';
		for (enum hit_kind id = 0; last_column && id < HIT_KINDS; id++) {
			const struct probe_event *probe_event = &probe_events->all[id];
			if (strcmp(line, probe_event->name.text) != 0 ||
			    seen[id] >= probe_event->probes.count)
				continue;
			struct probe *row =
				&plan_probe(plan, probe_event->probes.items[seen[id]++])->row;
			uint64_t missed = strtoull(last_column + 1, NULL, 10);
			/* A return that is missed loses no count. */
			if (!plan->request->count_only || id != HIT_KERNEL_RETURN)
				row->missed = missed > row->missed ? missed : row->missed;
		}
	}
}

void probe_events_deinit(struct probe_events *probe_events)
{
	for (enum hit_kind id = 0; id < HIT_KINDS; id++)
		vector_free(&probe_events->all[id].probes);
}
