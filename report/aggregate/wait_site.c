#include "report/aggregate/wait_site.h"

#include "report/load/label_sets.h"

static const struct image *image_of(const struct profile *profile, row_id frame)
{
	return &profile->images.items[profile->frames.items[frame].image];
}

static const char *name_of(const struct profile *profile, row_id frame)
{
	return or_empty(profile->symbols.items[profile->frames.items[frame].symbol].name);
}

static bool has_any_prefix(const char *name, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return false;
}

/* What every system call, exception or kernel thread passes through, on x86 and arm64. */
static bool is_kernel_entry(const struct profile *profile, row_id frame)
{
	static const char *const prefixes[] = {"entry_",
					       "asm_",
					       "do_syscall_",
					       "x64_sys_call",
					       "ia32_sys_call",
					       "do_fast_syscall",
					       "__do_fast_syscall",
					       "el0",
					       "do_el0_",
					       "invoke_syscall",
					       "ret_from_fork"};
	const char *name = name_of(profile, frame);
	return has_any_prefix(name, prefixes, ARRAY_LENGTH(prefixes)) || !strcmp(name, "kthread");
}

/* Its caller is _start, the only frame of a launcher whose main jumps into a library. */
static bool is_libc_start(const struct profile *profile, row_id frame)
{
	return !strcmp(name_of(profile, frame), "__libc_start_main");
}

/*
 * The caller is the innermost frame in the program's own file. A stack that never gets there uses
 * the first frame outside the library that entered the kernel, and a kernel thread's uses its two
 * outermost functions.
 */
static struct wait_site find_call(const struct selection *selection, row_id app, row_id stack)
{
	const struct profile *profile = selection->profile;
	struct wait_site outermost = {0}, in_library = {0};
	row_id callee = 0;
	bool has_left_library = false;
	for (; stack; stack = profile->stacks.items[stack].parent) {
		row_id frame = profile->stacks.items[stack].frame;
		const struct image *image = image_of(profile, frame);
		if (image->mode == MODE_KERNEL) {
			if (callee && is_kernel_entry(profile, frame))
				continue;
			outermost = callee ? (struct wait_site){.function = callee, .caller = frame}
					   : (struct wait_site){.function = frame};
		} else if (counts_as_own_code(selection->options, &profile->apps.items[app],
					      image) &&
			   !is_libc_start(profile, callee)) {
			return (struct wait_site){.function = callee, .caller = frame};
		} else if (!in_library.function ||
			   (!has_left_library && image == image_of(profile, in_library.function))) {
			in_library.function = frame;
		} else if (!has_left_library) {
			has_left_library = true;
			in_library.caller = frame;
		}
		callee = frame;
	}
	return in_library.function ? in_library : outermost;
}

/* How the thread came to be in the kernel. The later of these take precedence. */
enum kernel_path {
	PATH_UNKNOWN,
	PATH_INTERRUPT,
	PATH_PAGE_FAULT,
	PATH_SYSTEM_CALL,
	PATH_STOP
};

static enum kernel_path path_through(const char *name, const char *callee)
{
	static const char *const stops[] = {"do_signal_stop", "ptrace_stop", "do_freezer_trap",
					    "__refrigerator"};
	static const char *const calls[] = {"entry_SYS", "entry_INT80", "asm_int80", "do_syscall_",
					    "el0_svc"};
	static const char *const faults[] = {"asm_exc_page_fault", "el0_da", "el0_ia"};
	static const char *const interrupts[] = {"asm_sysvec_", "asm_common_interrupt",
						 "el0t_64_irq", "el1h_64_irq"};
	/* get_signal calls the scheduler itself only where one of the stops was inlined. */
	if (has_any_prefix(name, stops, ARRAY_LENGTH(stops)) ||
	    (!strcmp(name, "get_signal") && !strcmp(callee, "schedule")))
		return PATH_STOP;
	return has_any_prefix(name, calls, ARRAY_LENGTH(calls))             ? PATH_SYSTEM_CALL
	       : has_any_prefix(name, faults, ARRAY_LENGTH(faults))         ? PATH_PAGE_FAULT
	       : has_any_prefix(name, interrupts, ARRAY_LENGTH(interrupts)) ? PATH_INTERRUPT
									    : PATH_UNKNOWN;
}

static enum kernel_path find_kernel_path(const struct profile *profile, row_id stack)
{
	enum kernel_path path = PATH_UNKNOWN;
	for (const char *callee = ""; stack; stack = profile->stacks.items[stack].parent) {
		row_id frame = profile->stacks.items[stack].frame;
		if (image_of(profile, frame)->mode != MODE_KERNEL)
			break;
		enum kernel_path own = path_through(name_of(profile, frame), callee);
		path = own > path ? own : path;
		callee = name_of(profile, frame);
	}
	return path;
}

/* The innermost user frame outside the C library, or else the innermost one. 0 if there is none. */
static row_id find_library_code(const struct profile *profile, row_id stack)
{
	static const char *const runtime[] = {"libc.so", "libc-",  "libm.so",  "libpthread",
					      "ld-",     "[vdso]", "libstdc++"};
	row_id innermost = 0;
	for (; stack; stack = profile->stacks.items[stack].parent) {
		row_id frame = profile->stacks.items[stack].frame;
		const struct image *image = image_of(profile, frame);
		if (image->mode == MODE_KERNEL || image->kind == IMAGE_UNKNOWN)
			continue;
		if (!has_any_prefix(base_name(image->name), runtime, ARRAY_LENGTH(runtime)))
			return frame;
		innermost = innermost ? innermost : frame;
	}
	return innermost;
}

/* A thread that is preempted in a library's system call, such as sched_yield, keeps that call. */
static const char *find_cause(const struct profile *profile, const struct sample_group_key *key,
			      struct wait_site call)
{
	const char *state = label_set_value(profile, key->labels, STATE_LABEL);
	enum kernel_path path = find_kernel_path(profile, key->stack);
	bool is_library_call = path == PATH_SYSTEM_CALL && call.function &&
			       image_of(profile, call.function)->mode != MODE_KERNEL;
	if (path == PATH_STOP || same_text(state, STATE_STOPPED))
		return "[stopped]";
	if (same_text(state, STATE_RUNNABLE) && !is_library_call &&
	    !label_set_value(profile, key->labels, WAKER_LABEL))
		return "[preempted]";
	/* The totals have no states, but only a preemption leaves the CPU from an interrupt. */
	if (!state && path == PATH_INTERRUPT)
		return "[preempted]";
	return path == PATH_PAGE_FAULT ? "[page fault]" : NULL;
}

struct wait_site wait_site_find(const struct selection *selection,
				const struct sample_group_key *key)
{
	const struct profile *profile = selection->profile;
	struct wait_site call = find_call(selection, key->app, key->stack);
	const char *cause = find_cause(profile, key, call);
	if (!cause)
		return call;
	bool is_in_program = call.caller &&
			     counts_as_own_code(selection->options, &profile->apps.items[key->app],
						image_of(profile, call.caller));
	row_id in_library = is_in_program ? 0 : find_library_code(profile, key->stack);
	return (struct wait_site){.caller = in_library ? in_library : call.caller, .cause = cause};
}
