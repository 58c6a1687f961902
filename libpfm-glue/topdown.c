#include "libpfm-glue/topdown.h"

#include <linux/capability.h>

#include "lib/base/file.h"
#include "libpfm-glue/topdown_methods.h"

enum {
	PERFMON_CAPABILITY = 38 /* CAP_PERFMON, which older headers lack */
};

/* Only some methods have the last. */
static const char *const shares[] = {"retiring", "bad_speculation", "frontend_bound",
				     "backend_bound", "smt_contention"};

struct kind {
	const struct pmu *core;
	struct method method;
	char prefix[sizeof(((struct pmu *)0)->name) + 1];
};

struct topdown_request topdown_request_here(const struct pmu_list *pmus, enum topdown_use use)
{
	struct topdown_request request = {
		.pmus = pmus,
		.cpu_folder = "/sys/devices/system/cpu",
		.has_watchdog = kernel_setting("nmi_watchdog", 0) > 0,
		/* intel_pmu_hw_config asks perf_allow_cpu of an event with any=1. */
		.may_count_siblings = kernel_setting("perf_event_paranoid", 2) <= 0 ||
				      have_capability(PERFMON_CAPABILITY) ||
				      have_capability(CAP_SYS_ADMIN),
		.use = use};
	cpu_info_read(&request.cpu);
	return request;
}

void topdown_plan_deinit(struct topdown_plan *plan)
{
	text_deinit(&plan->events);
	text_deinit(&plan->formulas);
}

static void add_formulas(struct topdown_plan *plan, const struct kind *kind, const char *formulas)
{
	for (; *formulas; formulas++) {
		if (*formulas == '$' || *formulas == ';')
			text_add(&plan->formulas, "%s", *formulas == '$' ? kind->prefix : "; ");
		else
			text_add_bytes(&plan->formulas, formulas, 1);
	}
}

static const char *clock_name(const struct topdown_plan *plan, bool is_second)
{
	return is_second ? "topdown-cycles2" : plan->has_lent_cycles ? "cycles" : "topdown-cycles";
}

static void add_group(const struct topdown_request *request, const struct kind *kind,
		      bool is_second, struct topdown_plan *plan)
{
	const struct method *method = &kind->method;
	const char *separator = plan->events.length ? ",{" : "{";
	for (size_t i = 0; i < MAX_METHOD_EVENTS && method->events[i].name; i++) {
		const struct method_event *event = &method->events[i];
		bool is_cycles = event->role == AS_CLOCK || event->role == AS_SAMPLER;
		if (is_cycles ? event->role == AS_SAMPLER && request->use != TOPDOWN_READ
			      : (method->is_split && event->role == IN_SECOND_GROUP) != is_second)
			continue;
		plan->has_lent_cycles |= is_cycles && request->lends_cycles && !*kind->prefix;
		text_add(&plan->events, "%s%s/%s,name=%s%s/", separator, kind->core->name,
			 event->terms ? event->terms : event->name, kind->prefix,
			 is_cycles ? clock_name(plan, is_second) : event->name);
		separator = ",";
	}
	bool reads = request->use == TOPDOWN_READ;
	text_add(&plan->events, "}%s%s%s", reads || request->modifiers ? ":" : "", reads ? "S" : "",
		 or_empty(request->modifiers));
}

static void add_kind(const struct topdown_request *request, const struct kind *kind,
		     struct topdown_plan *plan)
{
	const struct method *method = &kind->method;
	add_group(request, kind, false, plan);
	if (method->is_split)
		add_group(request, kind, true, plan);
	add_formulas(plan, kind, method->constants);
	if (method->events->role == AS_CLOCK)
		add_formulas(plan, kind,
			     path_format("_$cycles = $%s;", clock_name(plan, false)).text);
	if (strstr(method->formulas, "_$k"))
		add_formulas(plan, kind,
			     method->is_split ? "_$k = d_ratio(_$cycles, $topdown-cycles2);"
					      : "_$k = 1;");
	add_formulas(plan, kind, method->formulas);
}

static void add_sum(struct text *text, const struct kind *kinds, size_t count, const char *part)
{
	for (size_t i = 0; i < count; i++)
		text_add(text, "%s_%s%s", i ? " + " : "(", kinds[i].prefix, part);
	text_add(text, ")");
}

/* Several kinds of core are weighed by their slots. A difference of counts may fall below 0. */
static void add_shares(struct text *text, const struct kind *kinds, size_t count,
		       const char *prefix)
{
	for (size_t i = 0; i < ARRAY_LENGTH(shares) - !kinds->method.has_smt_contention; i++) {
		text_add(text, "; %s%s = 100 * min(max(", prefix, shares[i]);
		add_sum(text, kinds, count, shares[i]);
		text_add(text, " / ");
		add_sum(text, kinds, count, "slots");
		text_add(text, ", 0), 1)");
	}
}

MAKES_ERROR static struct error *lacks_hardware(const char *cause)
{
	return error_new(
		"%s; the split needs the counters of an Intel CPU from Skylake on, AMD Zen "
		"4 or 5, or an Arm core that has stall_slot events and caps/slots, and a "
		"virtual machine must pass them through",
		cause);
}

struct error *topdown_plan(const struct topdown_request *request, struct topdown_plan *plan)
{
	struct kind kinds[MAX_CORE_KINDS] = {0};
	size_t count = 0;
	bool is_hybrid = request->pmus->core_count > 1;
	vector_for_each(core, &request->pmus->pmus) {
		if (!core->is_core || (request->only && core != request->only) ||
		    (is_hybrid && !core->cpus.count) || count == MAX_CORE_KINDS)
			continue;
		struct kind *kind = &kinds[count++];
		kind->core = core;
		if (is_hybrid && !request->only)
			snprintf(kind->prefix, sizeof(kind->prefix), "%s.", core->name);
		TRY(topdown_find_method(request, core, &kind->method));
		if (!kind->method.formulas)
			return lacks_hardware(
				path_format("the PMU %s has no slot events", core->name).text);
	}
	if (!count)
		return lacks_hardware("this machine has no hardware counters");
	for (size_t i = 0; i < count; i++) {
		text_add(&plan->formulas, "%s", i ? "; " : "");
		add_kind(request, &kinds[i], plan);
	}
	add_shares(&plan->formulas, kinds, count, "");
	for (size_t i = 0; request->shows_kinds && count > 1 && i < count; i++)
		add_shares(&plan->formulas, &kinds[i], 1, kinds[i].prefix);
	TRY(text_check(&plan->events));
	return text_check(&plan->formulas);
}
