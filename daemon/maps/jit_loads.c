/*
 * Follows a process's files as they grow, to know which code is at an address when it is sampled.
 * That gives reused addresses new frames, and finds the code's unwind data.
 */
#include "daemon/maps/jit_process.h"
#include "lib/symbols/jit/jit_unwind.h"

/* Reuse of an address further into a function than this goes unnoticed, and so is ambiguous. */
enum {
	ZONE_SIZE = 1 << 16,
	MAX_ZONES_PER_LOAD = 64,
	MAX_ZONES = 1 << 16 /* 4 GiB of code; without a limit, a small file could take gigabytes */
};

struct zone {
	uint64_t key;        /* its addresses, divided by ZONE_SIZE */
	address_space loads; /* `image` is the generation, and `offset` is in the function */
};

/* Code for which there are unwind rules. */
struct described_code {
	uint64_t key; /* its generation; or in `by_index`, the index of its load */
	uint64_t size, unwinding;
	bool is_trampoline, is_osr;
};

/* .NET's tier, as in "[OptimizedTier1OSR]". */
static bool is_osr(const char *name)
{
	return ends_with(name, "OSR]");
}

/* Neither runtime reuses the address of such code, so it needs no time. */
static bool has_frame_known_by_name(const char *name)
{
	return is_python_trampoline(name) || is_osr(name);
}

void jit_loads_init(struct jit_loads *loads)
{
	*loads = (struct jit_loads){.zones = TABLE_OF(struct zone),
				    .described = TABLE_OF(struct described_code),
				    .by_index = TABLE_OF(struct described_code)};
}

void jit_loads_deinit(struct jit_loads *loads)
{
	for (size_t i = 0; i < loads->zones.count; i++)
		vector_free(&((struct zone *)table_at(&loads->zones, i))->loads);
	table_deinit(&loads->zones);
	table_deinit(&loads->described);
	table_deinit(&loads->by_index);
}

static struct error *put_description(struct table *table, uint64_t key, struct described_code code)
{
	struct described_code *entry = table_upsert(table, &key, NULL);
	TRY_ALLOC(entry);
	*entry = code;
	entry->key = key;
	return NULL;
}

static struct error *describe(struct jit_loads *loads, const struct jit_code *code,
			      uint32_t generation)
{
	if (code->is_move) {
		const struct described_code *moved = table_find(&loads->by_index, &code->index);
		return moved ? put_description(&loads->described, generation, *moved) : NULL;
	}
	struct described_code described = {.size = code->size,
					   .unwinding = code->details.unwinding,
					   .is_trampoline = is_python_trampoline(code->name),
					   .is_osr = is_osr(code->name)};
	if (described.unwinding)
		TRY(put_description(&loads->by_index, code->index, described));
	return described.unwinding || described.is_trampoline || described.is_osr
		       ? put_description(&loads->described, generation, described)
		       : NULL;
}

static struct error *add_load(struct jit_loads *loads, const struct jit_code *code,
			      uint32_t generation)
{
	struct mapping load = {
		.start = code->start, .end = code->start + code->size, .image = generation};
	uint64_t first = load.start / ZONE_SIZE, last = (load.end - 1) / ZONE_SIZE;
	for (uint64_t key = first; key <= last && key - first < MAX_ZONES_PER_LOAD; key++) {
		if (loads->zones.count == MAX_ZONES && !table_find(&loads->zones, &key))
			continue;
		struct zone *zone = table_upsert(&loads->zones, &key, NULL);
		TRY_ALLOC(zone);
		TRY(address_space_add(&zone->loads, load));
	}
	return describe(loads, code, generation);
}

static struct error *follow_dump(struct jit_process *process, uint64_t time, uint32_t *generations)
{
	struct jit_loads *loads = &process->loads;
	const struct jit_code *code = &loads->next;
	while (!loads->is_at_end && loads->count < MAX_JIT_ENTRIES) {
		if (!loads->has_next) {
			loads->has_next = jitdump_next(&process->dump, &loads->next);
			loads->is_at_end = !loads->has_next;
			if (loads->has_next)
				jit_process_trusts_time(process, code->time);
		}
		bool is_timed = !process->dump_has_other_clock;
		if (!loads->has_next || (is_timed && code->time > time))
			break;
		loads->has_next = false;
		loads->count++;
		if (is_timed || has_frame_known_by_name(code->name))
			TRY(add_load(loads, code, ++*generations));
	}
	return NULL;
}

/* Reads the whole lines from *position on, and moves that past them. */
static struct error *follow_map(struct jit_loads *loads, FILE *file, off_t *position, off_t end,
				uint32_t *generations)
{
	struct jit_code code;
	if (fseeko(file, *position, SEEK_SET))
		return NULL;
	while (*position < end && loads->count < MAX_JIT_ENTRIES && perf_map_next(file, &code)) {
		*position = ftello(file);
		loads->count++;
		if (has_frame_known_by_name(code.name))
			TRY(add_load(loads, &code, ++*generations));
	}
	return NULL;
}

static struct error *follow_maps(struct jit_process *process, uint32_t *generations)
{
	struct jit_loads *loads = &process->loads;
	if (loads->is_at_end)
		return NULL;
	loads->is_at_end = true;
	for (; loads->inherited_maps < process->inherited.count; loads->inherited_maps++) {
		const struct inherited_map *map = &process->inherited.items[loads->inherited_maps];
		TRY(follow_map(loads, map->file, &(off_t){0}, map->size, generations));
	}
	if (!process->map)
		jit_process_open_map(process);
	return process->map ? follow_map(loads, process->map, &loads->map_position, INT64_MAX,
					 generations)
			    : NULL;
}

static const struct mapping *find_load(const struct jit_loads *loads, uint64_t address)
{
	const struct zone *zone = table_find(&loads->zones, &(uint64_t){address / ZONE_SIZE});
	return zone ? address_space_find(&zone->loads, address) : NULL;
}

struct error *jit_process_generation(struct jit_process *process, uint64_t address, uint64_t time,
				     uint32_t *generations, uint32_t *generation)
{
	if (process->dump.file)
		TRY(follow_dump(process, time, generations));
	else if (process->is_unwound)
		TRY(follow_maps(process, generations));
	const struct mapping *load = find_load(&process->loads, address);
	*generation = load ? load->image : process->first_generation;
	return NULL;
}

bool jit_process_is_osr(const struct jit_process *process, uint64_t address)
{
	const struct mapping *load = find_load(&process->loads, address);
	const struct described_code *code =
		load ? table_find(&process->loads.described, &(uint64_t){load->image}) : NULL;
	return code && code->is_osr;
}

struct unwind_rule jit_process_rule(const struct jit_process *process,
				    const struct unwind_arch *arch, uint64_t address)
{
	struct unwind_rule rule = {.kind = RULE_MISSING};
	const struct mapping *load = find_load(&process->loads, address);
	const struct described_code *code =
		load ? table_find(&process->loads.described, &(uint64_t){load->image}) : NULL;
	if (!code)
		return rule;
	uint64_t offset = address - load->start + load->offset;
	if (code->is_trampoline)
		rule = python_trampoline_rule(arch, code->size, offset);
	if (rule.kind == RULE_MISSING && code->unwinding)
		rule = jitdump_rule(&process->dump, code->unwinding, arch, code->size, offset);
	return rule;
}
