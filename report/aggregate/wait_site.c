#include "report/aggregate/wait_site.h"

static const struct image *image_of(const struct profile *profile, row_id frame)
{
	return &profile->images.items[profile->frames.items[frame].image];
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
	const char *name = profile->symbols.items[profile->frames.items[frame].symbol].name;
	for (size_t i = 0; name && i < ARRAY_LENGTH(prefixes); i++) {
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return name && !strcmp(name, "kthread");
}

/* Its caller is _start, the only frame of a launcher whose main jumps into a library. */
static bool is_libc_start(const struct profile *profile, row_id frame)
{
	const char *name = profile->symbols.items[profile->frames.items[frame].symbol].name;
	return name && !strcmp(name, "__libc_start_main");
}

/*
 * The caller is the innermost frame in the program's own file. A stack that never gets there uses
 * the first frame outside the library that entered the kernel, and a kernel thread's uses its two
 * outermost functions.
 */
struct wait_site wait_site_find(const struct profile *profile, row_id app, row_id stack)
{
	struct wait_site outermost = {0}, in_library = {0};
	row_id callee = 0;
	bool has_left_library = false;
	for (; stack; stack = profile->stacks.items[stack].parent) {
		row_id frame = profile->stacks.items[stack].frame;
		const struct image *image = image_of(profile, frame);
		if (image->mode == MODE_KERNEL) {
			if (callee && is_kernel_entry(profile, frame))
				continue;
			outermost = callee ? (struct wait_site){callee, frame, true}
					   : (struct wait_site){.function = frame};
		} else if (image->path == profile->apps.items[app].path &&
			   !is_libc_start(profile, callee)) {
			return (struct wait_site){callee, frame,
						  !callee || image_of(profile, callee)->mode ==
								     MODE_KERNEL};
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
