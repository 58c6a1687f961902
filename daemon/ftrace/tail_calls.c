#include "daemon/ftrace/tail_calls.h"

#include <elf.h>

enum {
	LARGEST_FUNCTION = 1 << 20,
	ENTRY_STEP = 4,
	LATEST_ENTRY = 8
};

struct call_target {
	uint64_t key;      /* a return address */
	uint64_t function; /* 0 unless the call is direct, and to a probed function */
};

const struct site *kernel_entry_near(const struct plan *plan, uint64_t address)
{
	const struct site *site = NULL;
	for (uint64_t offset = 0; !site && offset <= LATEST_ENTRY; offset += ENTRY_STEP)
		site = table_find(&plan->sites, &(struct site_key){address - offset, -1, false});
	/* Such as a retpoline thunk, which '*@kernel' matches but ftrace cannot trace. */
	return site && !plan_probe(plan, site->function)->is_refused ? site : NULL;
}

struct error *tail_calls_open(struct tail_calls *tail_calls, const struct plan *plan)
{
	*tail_calls = (struct tail_calls){.plan = plan,
					  .targets = TABLE_OF(struct call_target),
					  .scanned = SET_OF(uint64_t),
					  .jumps = SET_OF(struct jump_key)};
	return kcore_open(&tail_calls->kcore);
}

/* The target of the CALL rel32 or the BL that ends at the address; 0 if it is neither. */
static uint64_t read_call_target(const struct tail_calls *tail_calls, uint64_t return_address)
{
	unsigned char code[5];
	if (!kcore_read(&tail_calls->kcore, return_address - sizeof(code), code, sizeof(code)))
		return 0;
	struct cursor last = cursor_over(code + 1, sizeof(uint32_t));
	uint32_t word = cursor_u32(&last);
	if (call_arch_native()->machine == EM_AARCH64)
		return word >> 26 == 0x25
			       ? return_address - 4 + (uint64_t)((int32_t)(word << 6) >> 4)
			       : 0;
	return code[0] == 0xe8 ? return_address + (uint64_t)(int32_t)word : 0;
}

static struct error *find_target(struct tail_calls *tail_calls, uint64_t return_address,
				 uint64_t *function)
{
	bool is_new;
	struct call_target *target = table_upsert(&tail_calls->targets, &return_address, &is_new);
	TRY_ALLOC(target);
	const struct site *site =
		is_new ? kernel_entry_near(tail_calls->plan,
					   read_call_target(tail_calls, return_address))
		       : NULL;
	if (site)
		target->function = site->key.location;
	*function = target->function;
	return NULL;
}

static struct error *scan_jumps(struct tail_calls *tail_calls, uint64_t function)
{
	bool is_new;
	TRY_ALLOC(table_upsert(&tail_calls->scanned, &function, &is_new));
	if (!is_new)
		return NULL;
	const struct plan *plan = tail_calls->plan;
	const struct site *site = kernel_entry_near(plan, function);
	uint64_t size = plan_probe(plan, site->function)->size;
	if (!size || size > LARGEST_FUNCTION)
		return NULL;
	void *code CLEANUP(free) = malloc(size);
	TRY_ALLOC(code);
	if (!kcore_read(&tail_calls->kcore, function, code, size))
		return NULL;
	struct code_piece piece = {.address = function, .bytes = cursor_over(code, size)};
	struct error *error = plan->request->decoder->disassemble(site->arch, &piece);
	vector_for_each(instruction, &piece.instructions) {
		bool leaves = (instruction->kind == INSTRUCTION_JUMP ||
			       instruction->kind == INSTRUCTION_BRANCH) &&
			      instruction->target - function >= size;
		const struct site *to =
			leaves ? kernel_entry_near(plan, instruction->target) : NULL;
		if (to && !error &&
		    !table_upsert(&tail_calls->jumps,
				  &(struct jump_key){function, to->key.location}, NULL))
			error = error_no_memory();
	}
	vector_free(&piece.instructions);
	return error;
}

struct error *tail_calls_find(struct tail_calls *tail_calls, struct table *last_entries,
			      struct last_entry entry, uint64_t *jumper)
{
	*jumper = 0;
	struct last_entry *last = table_upsert(last_entries, &entry.key, NULL);
	TRY_ALLOC(last);
	uint64_t before = last->function, target;
	last->function = entry.function;
	if (!before)
		return NULL;
	TRY(find_target(tail_calls, entry.key.return_address, &target));
	if (target) {
		*jumper = target == entry.function ? 0 : before;
		return NULL;
	}
	TRY(scan_jumps(tail_calls, before));
	if (table_find(&tail_calls->jumps, &(struct jump_key){before, entry.function}))
		*jumper = before;
	return NULL;
}

void tail_calls_close(struct tail_calls *tail_calls)
{
	if (!tail_calls->plan)
		return;
	kcore_close(&tail_calls->kcore);
	table_deinit(&tail_calls->targets);
	table_deinit(&tail_calls->scanned);
	table_deinit(&tail_calls->jumps);
}
