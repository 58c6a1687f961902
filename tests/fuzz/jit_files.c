/* The input as a perf map and as a jitdump, followed and then named as the recorder does. */
#include "daemon/maps/jit_process.h"
#include "lib/base/clock.h"
#include "tests/fuzz/fuzz.h"

static struct error *name_frames(struct jit_process *process)
{
	uint32_t generations = 0, generation;
	for (uint32_t number = 1; number <= 16; number++) {
		uint64_t address = number < 16 ? 0x1000 + 0x40 * number : UINT64_MAX - 1;
		TRY(jit_process_generation(process, address, number, &generations, &generation));
		struct jit_frame *frame = table_upsert(&process->frames, &number, NULL);
		TRY_ALLOC(frame);
		*frame = (struct jit_frame){number, address, number, .last_seen = number + 4};
		struct unwind_rule rule = jit_process_rule(process, &unwind_arch_x86_64, address);
		require(rule.kind == RULE_MISSING || rule.kind == RULE_CALL);
	}
	struct pool strings DEINIT(pool_deinit) = {0};
	struct row_batch batch DEINIT(row_batch_deinit) = {0};
	for (int reading = 0; reading < 2; reading++)
		TRY(jit_process_name_frames(process, &strings, 1, &batch));
	vector_for_each(renamed, &batch.renamed_frames) {
		require(renamed->number >= 1 && renamed->number <= 16 && *renamed->frame.section);
		require(!renamed->place.file == !renamed->place.line && renamed->place.line >= 0);
		require(renamed->first_call + renamed->call_count <= batch.inlined_calls.count);
	}
	vector_for_each(call, &batch.inlined_calls)
		require(*call->name && call->place.line >= 0);
	return NULL;
}

static void try_as(const uint8_t *data, size_t size, bool has_dump)
{
	struct jit_process *process;
	require(!jit_process_create(getpid(), getpid(), monotonic_now(), &process));
	close_fd(&process->tmp_folder);
	process->is_unwound = true;
	process->map = fdopen(file_of(data, size), "r");
	if (has_dump)
		process->dump.file = fdopen(file_of(data, size), "r");
	else if (jit_process_has_trampolines(process))
		require(!jit_process_inherit(process, process));
	require(!name_frames(process));
	jit_process_destroy(process);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	try_as(data, size, true);
	try_as(data, size, false);
	return 0;
}
