/* The JSON files that are cited here are under tools/perf/pmu-events/arch in Linux 6.12. */
#include "libpfm-glue/topdown_methods.h"

#include "libpfm-glue/pmu_files.h"

#define X86_CLOCK                                                                                  \
	{                                                                                          \
		"topdown-cycles", "cpu-cycles", AS_CLOCK                                           \
	}
#define X86_SAMPLER                                                                                \
	{                                                                                          \
		"topdown-cycles", "cpu-cycles", AS_SAMPLER                                         \
	}
#define NAMED(event)                                                                               \
	{                                                                                          \
		.name = (event)                                                                    \
	}
#define FOUR_SHARES                                                                                \
	NAMED("topdown-retiring"), NAMED("topdown-bad-spec"), NAMED("topdown-fe-bound"),           \
		NAMED("topdown-be-bound")
#define SUM_OF_FOUR "$topdown-retiring + $topdown-bad-spec + $topdown-fe-bound + $topdown-be-bound"
#define BAD_SPECULATION_IS_THE_REST                                                                \
	"_$bad_speculation = max(_$slots - _$retiring - _$frontend_bound - _$backend_bound, 0)"

/* x86/skylake/skl-metrics.json, with the kernel's names for its events. Sysfs scales recovery. */
#define BUBBLE_EVENTS                                                                              \
	X86_CLOCK, NAMED("topdown-slots-issued"), NAMED("topdown-slots-retired"),                  \
		NAMED("topdown-recovery-bubbles"),                                                 \
	{                                                                                          \
		"topdown-fetch-bubbles", NULL, IN_SECOND_GROUP                                     \
	}
#define BUBBLE_FORMULAS                                                                            \
	"_$retiring = $topdown-slots-retired;"                                                     \
	"_$bad_speculation = $topdown-slots-issued - _$retiring + $topdown-recovery-bubbles;"      \
	"_$frontend_bound = _$k * $topdown-fetch-bubbles;"                                         \
	"_$backend_bound = _$slots - _$retiring - _$bad_speculation - _$frontend_bound"

static const struct method bubbles = {.events = {BUBBLE_EVENTS},
				      .formulas = "_$slots = _$width * _$cycles;" BUBBLE_FORMULAS};

/*
 * With SMT, topdown-total-slots is right only when both siblings' counts are added up. This is
 * tma_info_core_core_clks for one thread, which has all the slots while its sibling is idle.
 */
static const struct method bubbles_with_smt = {
	.events = {BUBBLE_EVENTS,
		   {"one-thread-active", "event=0x3c,umask=0x02", IN_SECOND_GROUP},
		   {"ref-xclk", "event=0x3c,umask=0x01", IN_SECOND_GROUP}},
	.formulas =
		"_$slots = _$width * _$cycles * (1 + d_ratio($one-thread-active, $ref-xclk));" BUBBLE_FORMULAS};

/* x86/icelake/icl-metrics.json and x86/sapphirerapids/spr-metrics.json; see add_corrections. */
static const struct method perf_metrics = {
	.events = {NAMED("slots"), X86_SAMPLER, FOUR_SHARES},
	.formulas =
		"_$slots = $slots;"
		"_$each = d_ratio($slots, " SUM_OF_FOUR ");"
		"_$retiring = _$each * $topdown-retiring;"
		"_$frontend_bound = _$each * $topdown-fe-bound - _$dropped;"
		"_$backend_bound = _$each * $topdown-be-bound + 5 * _$clears;" BAD_SPECULATION_IS_THE_REST};

/*
 * PERF_METRICS cannot interrupt. General counters can, and count the same slots:
 * UOPS_RETIRED.SLOTS, IDQ_UOPS_NOT_DELIVERED.CORE and TOPDOWN.BACKEND_BOUND_SLOTS in those CPUs'
 * pipeline.json and frontend.json.
 */
static const struct method sampled_slots = {
	.events = {NAMED("slots"),
		   {"retiring-slots", "event=0xc2,umask=0x02", ALWAYS},
		   {"frontend-slots", "event=0x9c,umask=0x01", ALWAYS},
		   {"backend-slots", "event=0xa4,umask=0x02", ALWAYS}},
	.formulas = "_$slots = $slots;"
		    "_$retiring = $retiring-slots;"
		    "_$frontend_bound = $frontend-slots - _$dropped;"
		    "_$backend_bound = $backend-slots + 5 * _$clears;" BAD_SPECULATION_IS_THE_REST};

#define ATOM_FORMULAS                                                                              \
	"_$retiring = $topdown-retiring;"                                                          \
	"_$frontend_bound = $topdown-fe-bound;"                                                    \
	"_$backend_bound = $topdown-be-bound;"

/* x86/alderlake/adl-metrics.json, for cpu_atom, and x86/alderlaken/adln-metrics.json */
static const struct method gracemont = {
	.events = {X86_CLOCK, NAMED("topdown-retiring"), NAMED("topdown-fe-bound"),
		   NAMED("topdown-be-bound")},
	.formulas = "_$slots = 5 * _$cycles;" ATOM_FORMULAS BAD_SPECULATION_IS_THE_REST};

/* x86/meteorlake/mtl-metrics.json, for cpu_atom, and x86/sierraforest/srf-metrics.json */
static const struct method crestmont = {.events = {X86_CLOCK, FOUR_SHARES},
					.formulas = "_$slots = 6 * _$cycles;" ATOM_FORMULAS
						    "_$bad_speculation = $topdown-bad-spec"};

/* perf has no formulas for Tremont and Skymont. The kernel's four events cover all slots. */
static const struct method four_shares = {.events = {X86_SAMPLER, FOUR_SHARES},
					  .formulas = "_$slots = " SUM_OF_FOUR ";" ATOM_FORMULAS
						      "_$bad_speculation = $topdown-bad-spec"};

/*
 * x86/amdzen4/pipeline.json and x86/amdzen5/pipeline.json. SMT contention is taken as the rest,
 * because its own event would need the sixth counter, which the NMI watchdog usually holds.
 */
static const struct method zen = {
	.events = {X86_CLOCK,
		   {"ex_ret_ops", "event=0xc1", ALWAYS},
		   {"de_src_op_disp.all", "event=0xaa,umask=0x07", ALWAYS},
		   {"no_ops_from_frontend", "event=0x1a0,umask=0x01", ALWAYS},
		   {"backend_stalls", "event=0x1a0,umask=0x1e", ALWAYS}},
	.formulas = "_$slots = _$width * _$cycles;"
		    "_$retiring = $ex_ret_ops;"
		    "_$bad_speculation = $de_src_op_disp.all - $ex_ret_ops;"
		    "_$frontend_bound = $no_ops_from_frontend;"
		    "_$backend_bound = $backend_stalls;"
		    "_$smt_contention = _$slots - $de_src_op_disp.all - _$frontend_bound - "
		    "_$backend_bound",
	.has_smt_contention = true};

#define ARM_EVENTS                                                                                 \
	{"topdown-cycles", "cpu_cycles", AS_CLOCK}, NAMED("op_retired"), NAMED("op_spec"),         \
	{                                                                                          \
		"stall_slot_backend", NULL, IN_SECOND_GROUP                                        \
	}
#define ARM_STALL_EVENTS                                                                           \
	ARM_EVENTS, NAMED("stall_slot"),                                                           \
	{                                                                                          \
		"stall_slot_frontend", NULL, IN_SECOND_GROUP                                       \
	}

/* arm64/sbsa.json */
static const struct method sbsa = {
	.events = {ARM_STALL_EVENTS},
	.formulas = "_$slots = _$width * _$cycles;"
		    "_$retiring = d_ratio($op_retired, $op_spec) * (_$slots - $stall_slot);"
		    "_$bad_speculation = _$slots - $stall_slot - _$retiring;"
		    "_$frontend_bound = _$k * $stall_slot_frontend;"
		    "_$backend_bound = _$k * $stall_slot_backend"};

/*
 * arm64/arm/neoverse-v1/metrics.json and arm64/arm/neoverse-n2-v2/metrics.json. A mispredicted
 * branch's four cycles move from the two ends to bad speculation. With the erratum, stall_slot and
 * stall_slot_frontend count one too many in each cycle.
 */
static const struct method neoverse = {
	.events = {ARM_STALL_EVENTS, NAMED("br_mis_pred")},
	.formulas =
		"_$slots = _$width * _$cycles;"
		"_$excess = _$erratum * _$cycles;"
		"_$busy = _$slots - ($stall_slot - _$excess);"
		"_$flushed = _$width * $br_mis_pred;"
		"_$retiring = d_ratio($op_retired, $op_spec) * _$busy;"
		"_$bad_speculation = _$busy - _$retiring + 4 * _$flushed;"
		"_$frontend_bound = _$k * $stall_slot_frontend - _$excess - _$front * _$flushed;"
		"_$backend_bound = _$k * $stall_slot_backend - (4 - _$front) * _$flushed"};

/* arm64/ampere/ampereone/metrics.json and arm64/ampere/ampereonex/metrics.json */
static const struct method ampere = {
	.events = {ARM_EVENTS},
	.formulas = "_$slots = _$width * _$cycles;"
		    "_$retiring = $op_retired;"
		    "_$bad_speculation = $op_spec - $op_retired;"
		    "_$backend_bound = _$k * $stall_slot_backend;"
		    "_$frontend_bound = _$slots - $op_spec - _$backend_bound"};

static struct path read_event(const struct topdown_request *request, const struct pmu *core,
			      const char *name)
{
	return pmu_files_read(request->pmus, core, "events", name, "");
}

static bool has_events(const struct topdown_request *request, const struct pmu *core,
		       const struct method *method)
{
	for (size_t i = 0; i < MAX_METHOD_EVENTS && method->events[i].name; i++) {
		const struct method_event *event = &method->events[i];
		if (!event->terms && !*read_event(request, core, event->name).text)
			return false;
	}
	return true;
}

/*
 * INT_MISC.UOP_DROPPING, and on Ice Lake INT_MISC.CLEARS_COUNT. That release of perf has no
 * formulas for Granite Rapids, which has Meteor Lake's core, or for Lunar Lake, which lacks the
 * first event.
 */
static void add_corrections(const struct pmu *core, struct method *method)
{
	bool is_icelake = !strcmp(core->model, "icelake");
	bool drops = is_icelake || ends_with(core->model, "_rapids") ||
		     !strcmp(core->model, "alderlake_hybrid") ||
		     !strcmp(core->model, "meteorlake_hybrid");
	struct method_event *next = method->events;
	while (next->name)
		next++;
	if (drops)
		*next++ = (struct method_event){
			"uop-dropping",
			is_icelake ? "event=0x0d,umask=0x10" : "event=0xad,umask=0x10", ALWAYS};
	if (is_icelake)
		*next = (struct method_event){"clears-count",
					      "event=0x0d,umask=0x01,cmask=1,edge=1", ALWAYS};
	snprintf(method->constants, sizeof(method->constants), "_$dropped = %s;_$clears = %s;",
		 drops ? "$uop-dropping" : "0", is_icelake ? "$clears-count" : "0");
}

static struct error *use_bubbles(const struct topdown_request *request, const struct pmu *core,
				 struct method *method)
{
	/* events_ht_sysfs_show gives the events that count both siblings while SMT is on. */
	bool has_smt = strstr(read_event(request, core, "topdown-total-slots").text, "any=1");
	if (has_smt && !request->may_count_siblings)
		return error_new(
			"with Hyper-Threading, this CPU's split counts an event of both of "
			"a core's threads; use sudo, or run 'sudo sysctl "
			"kernel.perf_event_paranoid=0'");
	double width = strtod(read_event(request, core, "topdown-total-slots.scale").text, NULL);
	if (width < 1)
		return NULL;
	*method = has_smt ? bubbles_with_smt : bubbles;
	method->is_split = has_smt || request->has_watchdog;
	snprintf(method->constants, sizeof(method->constants), "_$width = %g;", width);
	return NULL;
}

/* The ranges are those of bsp_init_amd, in arch/x86/kernel/cpu/amd.c. */
static int zen_width(const struct cpu_info *cpu)
{
	unsigned row = cpu->model_number >> 4;
	if (strcmp(cpu->vendor, "AuthenticAMD") != 0)
		return 0;
	if (cpu->family == 0x19)
		return row == 1 || (row >= 6 && row <= 0xa) ? 6 : 0;
	bool is_zen5 = row <= 2 || row == 4 || row == 6 || row == 7 ||
		       (cpu->model_number >= 0xd0 && cpu->model_number <= 0xd7);
	return cpu->family == 0x1a && is_zen5 ? 8 : 0;
}

static void use_arm(const struct topdown_request *request, const struct pmu *core,
		    struct method *method)
{
	/* MIDR_EL1, without its variant and revision. Cobalt 100 is an N2 of revision r0p0. */
	enum {
		VERSION_BITS = 0x00f0000f,
		NEOVERSE_V1 = 0x410fd400,
		NEOVERSE_N2 = 0x410fd490,
		NEOVERSE_V2 = 0x410fd4f0,
		COBALT_100 = 0x6d0fd490,
		AMPERE_ONE = 0xc00fac30,
		AMPERE_ONE_X = 0xc00fac40
	};
	unsigned long width =
		strtoul(pmu_files_read(request->pmus, core, "caps", "slots", "").text, NULL, 0);
	if (!width)
		return;
	char text[32];
	read_line_of(path_format("%s/cpu%d/regs/identification/midr_el1", request->cpu_folder,
				 core->cpus.count ? core->cpus.items[0] : 0)
			     .text,
		     text, sizeof(text));
	uint32_t midr = (uint32_t)strtoul(text, NULL, 16), part = midr & ~(uint32_t)VERSION_BITS;
	bool has_erratum = (part == NEOVERSE_N2 && (midr & VERSION_BITS) < 3) || part == COBALT_100;
	bool is_neoverse = part == NEOVERSE_V1 || part == NEOVERSE_N2 || part == NEOVERSE_V2 ||
			   part == COBALT_100;
	const struct method *chosen = is_neoverse                                  ? &neoverse
				      : part == AMPERE_ONE || part == AMPERE_ONE_X ? &ampere
										   : &sbsa;
	if (!has_events(request, core, chosen))
		return;
	*method = *chosen;
	/* Its seven events take every counter. */
	method->is_split = is_neoverse && request->has_watchdog;
	snprintf(method->constants, sizeof(method->constants),
		 is_neoverse ? "_$width = %lu;_$erratum = %d;_$front = %d;" : "_$width = %lu;",
		 width, has_erratum, part == NEOVERSE_V1 ? 4 : 1);
}

struct error *topdown_find_method(const struct topdown_request *request, const struct pmu *core,
				  struct method *method)
{
	*method = (struct method){0};
	const char *model = core->model;
	if (has_events(request, core, &perf_metrics)) {
		*method = request->use == TOPDOWN_SAMPLE ? sampled_slots : perf_metrics;
		add_corrections(core, method);
	} else if (pmu_is_atom(core) && has_events(request, core, &four_shares)) {
		*method = !strcmp(model, "alderlake_hybrid") || !strcmp(model, "gracemont")
				  ? gracemont
			  : !strcmp(model, "meteorlake_hybrid") || !strcmp(model, "crestmont")
				  ? crestmont
				  : four_shares;
	} else if (has_events(request, core, &bubbles)) {
		return use_bubbles(request, core, method);
	} else if (zen_width(&request->cpu)) {
		*method = zen;
		snprintf(method->constants, sizeof(method->constants), "_$width = %d;",
			 zen_width(&request->cpu));
	} else {
		use_arm(request, core, method);
	}
	return NULL;
}
