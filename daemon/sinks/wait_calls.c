#include "daemon/sinks/wait_calls.h"

#include <linux/futex.h>
#include <linux/perf_event.h>
#include <sys/wait.h>

enum {
	ARGUMENTS = 4
};

static enum wait_call call_of_function(const char *name)
{
	/* A system call's wrappers are listed too, as the compiler may inline into any of them. */
	static const struct {
		const char *name;
		enum wait_call call;
	} known[] = {
		{"schedule", CALL_SCHEDULE},         {"__schedule", CALL_SCHEDULE},
		{"get_signal", CALL_GET_SIGNAL},     {"do_freezer_trap", CALL_FREEZER},
		{"__refrigerator", CALL_FREEZER},    {"kernel_wait4", CALL_WAIT4},
		{"__do_sys_wait4", CALL_WAIT4},      {"__se_sys_wait4", CALL_WAIT4},
		{"__x64_sys_wait4", CALL_WAIT4},     {"__arm64_sys_wait4", CALL_WAIT4},
		{"kernel_waitid", CALL_WAITID},      {"__do_sys_waitid", CALL_WAITID},
		{"__se_sys_waitid", CALL_WAITID},    {"__x64_sys_waitid", CALL_WAITID},
		{"__arm64_sys_waitid", CALL_WAITID}, {"futex_wait", CALL_FUTEX},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
		if (!strcmp(name, known[i].name))
			return known[i].call;
	}
	return CALL_OTHER;
}

struct error *wait_calls_init(struct wait_calls *calls, const struct kallsyms *kallsyms)
{
	uint64_t base = kallsyms->text_start;
	vector_for_each(entry, &kallsyms->core.entries) {
		struct wait_function function = {base + entry->start, base + entry->end,
						 call_of_function(entry->name)};
		if (base && function.call != CALL_OTHER)
			TRY(vector_push(&calls->functions, function));
	}
	return NULL;
}

void wait_calls_deinit(struct wait_calls *calls)
{
	vector_free(&calls->functions);
}

static enum wait_call call_at(const struct wait_calls *calls, uint64_t return_address)
{
	uint64_t address = return_address - 1;
	size_t count = vector_count_up_to(&calls->functions, start, address);
	const struct wait_function *function = count ? &calls->functions.items[count - 1] : NULL;
	return function && address < function->end ? function->call : CALL_OTHER;
}

/* The innermost one. get_signal calls the scheduler itself only if do_freezer_trap was inlined. */
static enum wait_call call_of_stack(const struct wait_calls *calls,
				    const struct sampled_stack *stack)
{
	if (!stack || !stack->chain_length || stack->chain[0] != (uint64_t)PERF_CONTEXT_KERNEL)
		return CALL_OTHER;
	bool calls_scheduler = true;
	for (uint32_t i = 1;
	     i < stack->chain_length && stack->chain[i] < (uint64_t)PERF_CONTEXT_MAX; i++) {
		enum wait_call call = call_at(calls, stack->chain[i]);
		if (call == CALL_GET_SIGNAL)
			return calls_scheduler ? CALL_FREEZER : CALL_OTHER;
		if (call != CALL_OTHER && call != CALL_SCHEDULE)
			return call;
		calls_scheduler = call == CALL_SCHEDULE;
	}
	return CALL_OTHER;
}

bool wait_is_frozen(const struct wait_calls *calls, const struct sampled_stack *stack)
{
	return call_of_stack(calls, stack) == CALL_FREEZER;
}

/* The low halves of a 64-bit task's system call arguments, which stay in its saved registers. */
static bool read_arguments(const struct sampled_stack *stack, int32_t arguments[ARGUMENTS])
{
	/* By their DWARF numbers: rdi, rsi, rdx and r10; x0 to x3. */
	static const uint8_t x86_64[ARGUMENTS] = {5, 4, 1, 10}, arm64[ARGUMENTS] = {0, 1, 2, 3};
	const uint8_t *numbers = stack->arch == &unwind_arch_x86_64  ? x86_64
				 : stack->arch == &unwind_arch_arm64 ? arm64
								     : NULL;
	if (!numbers)
		return false;
	for (int i = 0; i < ARGUMENTS; i++) {
		int index = unwind_arch_register(stack->arch, numbers[i]);
		if (index == UNWIND_NOTHING || !(stack->known_registers >> index & 1))
			return false;
		arguments[i] = (int32_t)stack->registers[index];
	}
	return true;
}

/* No record tells a child's process group, its exit signal or which thread is its parent. */
static struct awaited_task awaited_child(bool is_any, int32_t pid, int32_t options)
{
	if ((uint32_t)options & (__WCLONE | __WNOTHREAD) || (!is_any && pid <= 0))
		return (struct awaited_task){0};
	return (struct awaited_task){is_any ? AWAITS_ANY_CHILD : AWAITS_CHILD, pid};
}

struct awaited_task wait_awaited_task(const struct wait_calls *calls,
				      const struct sampled_stack *stack)
{
	enum wait_call call = call_of_stack(calls, stack);
	int32_t arguments[ARGUMENTS];
	if (call == CALL_OTHER || !read_arguments(stack, arguments))
		return (struct awaited_task){0};
	if (call == CALL_WAIT4)
		return awaited_child(arguments[0] == -1, arguments[0], arguments[2]);
	if (call == CALL_WAITID && arguments[3] & WEXITED)
		return awaited_child(arguments[0] == P_ALL,
				     arguments[0] == P_PID ? arguments[1] : 0, arguments[3]);
	/*
	 * pthread_join waits while a word holds the thread's tid, until mm_release clears it. That
	 * wake-up is of a shared futex, where a process's own locks use private ones.
	 */
	int32_t operation = arguments[1] & ~FUTEX_CLOCK_REALTIME;
	if (call == CALL_FUTEX && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	    arguments[2] > 0)
		return (struct awaited_task){AWAITS_THREAD, arguments[2]};
	return (struct awaited_task){0};
}
