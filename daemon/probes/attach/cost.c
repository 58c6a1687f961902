#include "daemon/probes/attach/cost.h"

#include <link.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "daemon/probes/attach/attach.h"
#include "lib/base/clock.h"
#include "lib/symbols/kernel/kallsyms.h"

enum {
	BATCHES = 7,
	CALLS = 12,
	RING_PAGES = 256,
	TARGET_WORDS = 1024
};

/* The first are the stubs' numbers. */
enum {
	USER_METHODS = 2 * (ENDING_INSTRUCTIONS + 1),
	METHOD_KERNEL = USER_METHODS,
	METHOD_SYSCALL,
	METHODS
};

struct trial {
	struct probe_request request;
	struct plan plan;
	struct probe_events probe_events;
	int_list events;
	struct ring ring;
	struct stack_arena arena;
	struct decoder decoder;
	struct record_batch hits;
	/* Each word points here, so that fetching an argument's members takes no fault. */
	void *target[TARGET_WORDS];
};

static void trial_deinit(struct trial *trial)
{
	record_batch_deinit(&trial->hits);
	ring_unmap(&trial->ring);
	vector_for_each(fd, &trial->events)
		close(*fd);
	vector_free(&trial->events);
	table_deinit(&trial->decoder.streams);
	stack_arena_deinit(&trial->arena);
	probe_events_deinit(&trial->probe_events);
	plan_deinit(&trial->plan);
}

static int method_of(const struct planned_probe *probe)
{
	return probe->row.in_kernel ? METHOD_KERNEL : 2 * (int)probe->ending + probe->is_stepped;
}

typedef void stub_function(void *, void *, void *, void *, void *, void *);

static void call_once(int method, void *target)
{
	if (method < USER_METHODS)
		((stub_function *)(call_arch_native()->stubs + (size_t)method * STUB_SPACING))(
			target, target, target, target, target, target);
	else
		syscall(method == METHOD_KERNEL ? SYS_getppid : SYS_getuid);
}

/* Turns an address in this program, which comes first, into an offset in its file. */
static int find_offset(struct dl_phdr_info *object, size_t size, void *context)
{
	uint64_t *location = context, address = *location - object->dlpi_addr;
	(void)size;
	for (const ElfW(Phdr) *part = object->dlpi_phdr;
	     part < object->dlpi_phdr + object->dlpi_phnum; part++) {
		if (part->p_type == PT_LOAD && address - part->p_vaddr < part->p_filesz)
			*location = address - part->p_vaddr + part->p_offset;
	}
	return 1;
}

static struct error *find_place(struct trial *trial, int method, struct site_key *key)
{
	const struct call_arch *arch = call_arch_native();
	if (method < USER_METHODS) {
		*key = (struct site_key){(uintptr_t)arch->stubs + (size_t)method * STUB_SPACING +
						 STUB_ENTRY,
					 trial->plan.files.items[0].fd, false};
		dl_iterate_phdr(find_offset, &key->location);
		return NULL;
	}
	*key = (struct site_key){.location = kallsyms_find(KALLSYMS_PATH, arch->getppid_function),
				 .fd = -1};
	return key->location ? NULL : error_new("the kernel has no %s", arch->getppid_function);
}

static struct error *add_sites(struct trial *trial, const struct planned_probe *like)
{
	const struct call_arch *arch = call_arch_native();
	struct plan *plan = &trial->plan;
	struct site_key key;
	struct site *site;
	TRY(find_place(trial, method_of(like), &key));
	TRY(vector_push(&plan->probes, *like));
	TRY(plan_site(plan, key, arch, &site));
	site->function = (uint32_t)plan->probes.count;
	if (like->ending == ENDING_UNSEEN)
		return NULL;
	key.is_return_probe = like->ending == ENDING_RETURN_PROBE;
	key.location += key.is_return_probe ? 0 : arch->stub_return - STUB_ENTRY;
	TRY(plan_site(plan, key, arch, &site));
	site->function = key.is_return_probe ? (uint32_t)plan->probes.count : 0;
	site->exit = key.is_return_probe ? SITE_STAYS : SITE_RETURNS;
	return NULL;
}

static struct error *open_probe_event(struct trial *trial, enum hit_kind id,
				      const struct stack_options *stacks)
{
	struct perf_event_attr attr = probe_event_attr(&trial->probe_events, id, stacks);
	struct stream stream = probe_event_stream(&trial->probe_events, id, &attr);
	TRY(vector_reserve(&trial->events, HIT_KINDS));
	int fd = perf_open(&attr, 0, -1, -1, 0);
	if (fd >= 0)
		trial->events.items[trial->events.count++] = fd;
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &stream.key) ||
	    (trial->ring.control ? ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, trial->events.items[0])
				 : !ring_map(&trial->ring, fd, RING_PAGES)))
		return error_os(errno, "cannot open a probe on ourselves");
	struct stream *entry = table_upsert(&trial->decoder.streams, &stream.key, NULL);
	TRY_ALLOC(entry);
	*entry = stream;
	return NULL;
}

static uint64_t time_calls(struct trial *trial, int method)
{
	uint64_t start = monotonic_now();
	for (int i = 0; i < CALLS; i++)
		call_once(method, trial->target);
	return (monotonic_now() - start) / CALLS;
}

static struct error *keep_hit(void *context, const void *bytes, size_t size)
{
	struct trial *trial = context;
	return decode_record(&trial->decoder, bytes, size, 0, &trial->hits);
}

/* The quickest of several, as the others were disturbed. */
static void keep_least(uint64_t *least, uint64_t value)
{
	*least = !*least || value < *least ? value : *least;
}

static struct error *measure(struct trial *trial, int method, uint64_t unprobed,
			     struct probe *costs)
{
	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t probed = time_calls(trial, method);
		keep_least(&costs->cost, probed > unprobed ? probed - unprobed : 1);
		record_batch_deinit(&trial->hits);
		TRY(ring_drain(&trial->ring, keep_hit, trial));
		const struct record *hits = trial->hits.all.items;
		for (size_t i = 1; i < trial->hits.all.count; i++) {
			if (hits[i - 1].event >= HIT_USER_ENTRY && hits[i].event < HIT_USER_ENTRY)
				keep_least(&costs->inner_cost, hits[i].time - hits[i - 1].time);
		}
	}
	return NULL;
}

static struct error *run_trial(const struct plan *plan, struct probe_owner *owner,
			       const struct stack_options *stacks, struct probe *costs)
{
	struct trial trial DEINIT(trial_deinit) = {.request = *plan->request,
						   .arena = STACK_ARENA_EMPTY};
	trial.decoder = (struct decoder){.streams = TABLE_OF(struct stream),
					 .id_layout = BASE_SAMPLE_TYPE,
					 .arena = &trial.arena};
	plan_init(&trial.plan, &trial.request);
	for (size_t i = 0; i < TARGET_WORDS; i++)
		trial.target[i] = trial.target;
	TRY(vector_push(&trial.plan.files,
			(struct probed_file){.fd = open_regular("/proc/self/exe")}));
	bool is_used[METHODS] = {[METHOD_SYSCALL] = plan->request->syscalls};
	vector_for_each(probe, &plan->probes) {
		if (plan->uses_ftrace && probe->row.in_kernel)
			continue;
		if (!probe->is_refused && !is_used[method_of(probe)])
			TRY(add_sites(&trial, probe));
		is_used[method_of(probe)] |= !probe->is_refused;
	}
	uint64_t unprobed[METHODS] = {0};
	for (int i = 0; i < METHODS * BATCHES; i++) {
		if (is_used[i / BATCHES])
			keep_least(&unprobed[i / BATCHES], time_calls(&trial, i / BATCHES));
	}
	TRY(probes_define(&trial.plan, owner, &trial.probe_events));
	for (enum hit_kind id = 0; id < HIT_KINDS; id++) {
		if (trial.probe_events.all[id].tracepoint)
			TRY(open_probe_event(&trial, id, stacks));
	}
	for (int method = 0; trial.ring.control && method < METHODS; method++) {
		if (is_used[method])
			TRY(measure(&trial, method, unprobed[method], &costs[method]));
	}
	return NULL;
}

void probes_measure_costs(struct plan *plan, struct probe_owner *owner,
			  const struct stack_options *stacks)
{
	struct probe costs[METHODS] = {0};
	/* Whatever stops the trial will stop the recording too, or else costs only this figure. */
	error_free(run_trial(plan, owner, stacks, costs));
	probe_owner_clear(owner);
	vector_for_each(probe, &plan->probes) {
		probe->row.cost = costs[method_of(probe)].cost;
		probe->row.inner_cost = costs[method_of(probe)].inner_cost;
	}
	plan->syscall.cost = costs[METHOD_SYSCALL].cost;
	plan->syscall.inner_cost = costs[METHOD_SYSCALL].inner_cost;
}
