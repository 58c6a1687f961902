#include "daemon/sampling/blocked_threads.h"

#include "daemon/target/proc.h"
#include "daemon/target/proc_stack.h"
#include "lib/symbols/kernel/kallsyms.h"

/* /proc/PID/stack has at most MAX_STACK_TRACE_DEPTH frames, and the chain begins with a marker. */
enum {
	MAX_CHAIN = 64 + 1
};

/* A frame's function as /proc/PID/stack prints it, which is by name and never by address. */
struct kernel_function {
	const char *key; /* interned: its name, size and module */
	uint64_t address;
};

struct stack_reader {
	const struct sampler *sampler;
	uint32_t event;
	const struct kallsyms *kallsyms;
	struct pool strings;
	struct table functions;
	unsigned char *memory;
};

static void stack_reader_deinit(struct stack_reader *reader)
{
	pool_deinit(&reader->strings);
	table_deinit(&reader->functions);
	free(reader->memory);
}

/* Static functions can share a name, and then the size decides. 0 if there is none. */
static uint64_t find_function(const struct kallsyms *kallsyms, const char *name, uint64_t size,
			      const char *module)
{
	if (*module) {
		vector_for_each(symbol, &kallsyms->module_symbols) {
			if (!strcmp(symbol->name, name) && !strcmp(symbol->module, module))
				return symbol->address;
		}
		return 0;
	}
	uint64_t address = 0;
	vector_for_each(entry, &kallsyms->core.entries) {
		if (!strcmp(entry->name, name) && (!address || entry->end - entry->start == size))
			address = kallsyms->text_start + entry->start;
	}
	return address;
}

/* "[<0>] xfs_ilock+0x4c/0x90 [xfs]". The address is 0 if it cannot be found. */
static struct error *parse_frame(struct stack_reader *reader, const char *line, uint64_t *address)
{
	char name[512], module[64] = "";
	unsigned long long offset, size;
	*address = 0;
	if (sscanf(line, "%*s %511[^+]+%llx/%llx [%63[^] ]", name, &offset, &size, module) < 3)
		return NULL;
	const char *key =
		pool_intern(&reader->strings, path_format("%s/%llx %s", name, size, module).text);
	TRY_ALLOC(key);
	bool is_new;
	struct kernel_function *function = table_upsert(&reader->functions, &key, &is_new);
	TRY_ALLOC(function);
	if (is_new)
		function->address = find_function(reader->kallsyms, name, size, module);
	*address = function->address ? function->address + offset : 0;
	return NULL;
}

static struct error *read_chain(struct stack_reader *reader, const struct record *thread,
				uint64_t chain[MAX_CHAIN], uint32_t *length)
{
	struct text stack DEINIT(text_deinit) = {0};
	*length = 0;
	chain[(*length)++] = (uint64_t)PERF_CONTEXT_KERNEL;
	if (reader->kallsyms->text_start)
		proc_read_kernel_stack(thread->pid, thread->tid, &stack);
	char *rest = stack.length ? stack.data : NULL;
	for (char *line; *length < MAX_CHAIN && (line = strsep(&rest, "\n"));) {
		TRY(parse_frame(reader, line, &chain[*length]));
		*length += chain[*length] != 0;
	}
	return NULL;
}

/* The sample has no stack if /proc shows nothing of it. */
static struct error *read_stack(struct stack_reader *reader, struct record *record)
{
	uint64_t chain[MAX_CHAIN], ip, sp;
	uint32_t length;
	TRY(read_chain(reader, record, chain, &length));
	const struct unwind_arch *arch =
		proc_read_user_registers(record->pid, record->tid, &ip, &sp)
			? native_unwind_arch(proc_is_32_bit(record->pid, record->tid))
			: NULL;
	bool has_kernel = length > 1;
	if (!has_kernel && !arch)
		return NULL;
	size_t room = reader->sampler->stacks.size;
	/* A scan of every process holds all their stacks at once. */
	if (!room || (reader->sampler->source.evlist->is_whole_cpus && room > MODEST_STACK_SIZE))
		room = MODEST_STACK_SIZE;
	size_t size =
		arch ? proc_read_memory(record->pid, record->tid, sp, reader->memory, room) : 0;
	struct sampled_stack *stack = record->sample.stack =
		stack_arena_take(reader->sampler->source.evlist->arena, length, (uint32_t)size);
	TRY_ALLOC(stack);
	memcpy(stack->chain, chain, length * sizeof(*chain));
	memcpy(stack->chain + length, reader->memory, size);
	stack->arch = arch;
	stack->registers[UNWIND_IP] = ip;
	stack->registers[UNWIND_SP] = sp;
	stack->known_registers = 1 << UNWIND_IP | 1 << UNWIND_SP;
	record->sample.mode = has_kernel ? MODE_KERNEL : MODE_USER;
	/* proc_pid_stack leaves out the scheduler, so even the first frame is a return address. */
	record->sample.address = has_kernel ? chain[1] - 1 : ip;
	return NULL;
}

/*
 * The records are dated to before the stack is read. A thread that moves on in the meantime then
 * has a later PERF_RECORD_SWITCH, which ends this wait before the recording has begun.
 */
static struct error *add_thread(struct stack_reader *reader, struct record found,
				struct record_batch *records)
{
	struct record sample = {.type = RECORD_SAMPLE,
				.time = monotonic_now(),
				.pid = found.pid,
				.tid = found.tid,
				.event = reader->event,
				.sample.is_off_cpu = true};
	struct proc_stat stat;
	if (!proc_read_stat(found.pid, found.tid, &stat) || !stat.is_asleep || stat.is_zombie ||
	    (stat.is_kernel_thread && !stat.is_uninterruptible))
		return NULL;
	sample.cpu = stat.cpu;
	struct record leaving = {.type = RECORD_LEAVING,
				 .time = sample.time - 1,
				 .pid = found.pid,
				 .tid = found.tid,
				 .event = NO_EVENT,
				 .leaving.state = stat.is_uninterruptible ? WAIT_UNINTERRUPTIBLE
						  : stat.is_stopped       ? WAIT_STOPPED
									  : WAIT_SLEEPING};
	leaving.leaving.switches = proc_thread_state(found.pid, found.tid).switches;
	TRY(record_batch_add(records, leaving, NULL));
	TRY(read_stack(reader, &sample));
	return record_batch_add(records, sample, NULL);
}

/* The scan covers all processes, also those outside a cgroup or on other CPUs. */
static bool is_wanted(const struct sampler *sampler)
{
	const struct target_options *target = sampler->target->options;
	return sampler->sched.is_wanted && !sampler->source.is_paused && !target->cgroup &&
	       !target->cpus.count && (!target->argv || target->system_wide);
}

struct error *blocked_threads_prepare(struct sampler *sampler)
{
	return is_wanted(sampler) ? kallsyms_read(KALLSYMS_PATH, &sampler->kallsyms) : NULL;
}

struct error *blocked_threads_add(struct event_source *source, struct record_batch *records)
{
	struct sampler *sampler = (struct sampler *)source;
	if (!is_wanted(sampler))
		return NULL;
	struct kallsyms kallsyms DEINIT(kallsyms_deinit) = sampler->kallsyms;
	sampler->kallsyms = (struct kallsyms){0};
	struct stack_reader reader DEINIT(stack_reader_deinit) = {
		.sampler = sampler,
		.kallsyms = &kallsyms,
		.functions = TABLE_OF(struct kernel_function),
		.memory = malloc(MAX_STACK_SIZE)};
	TRY_ALLOC(reader.memory);
	while (!sampler_spec(sampler, reader.event)->is_off_cpu)
		reader.event++;
	for (size_t i = 0, scanned = records->all.count; i < scanned; i++) {
		struct record found = records->all.items[i];
		if (found.type != RECORD_FOUND_THREAD)
			continue;
		TRY(evlist_drain_early(source->evlist));
		TRY(add_thread(&reader, found, records));
	}
	return NULL;
}
