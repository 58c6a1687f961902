#include "daemon/probes/plan/safety.h"

#include <fnmatch.h>
#include <sys/utsname.h>

const char *function_hazard(const struct match *function)
{
	static const char *const names[] = {
		"*setjmp*",      "*vfork",     "*clone",       "*clone3",     "*context",
		"dl*open",       "dl*sym",     "_dl_*",        "*mcount*",    "__fentry__",
		"__x86*_thunk*", "__restore*", "__morestack*", "*backtrace*", "_Unwind_*",
		"__cxa_*throw",  "*longjmp*"};
	if (function->key.at.address == function->key.image->traits.entry)
		return "it is not called, so it has no return address";
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (!fnmatch(names[i], function->name, 0))
			return "it uses its own return address";
	}
	return NULL;
}

/*
 * From Linux 6.11 the x86-64 trampoline makes the uretprobe system call
 * (arch/x86/kernel/uprobes.c), which seccomp filters refused until 6.14. A program can install a
 * filter at any time, so its present state proves nothing.
 */
static bool trampoline_meets_seccomp(void)
{
	struct utsname system;
	char *rest;
	if (uname(&system) || strcmp(system.machine, "x86_64") != 0 ||
	    strtoul(system.release, &rest, 10) != 6 || !*rest)
		return false;
	unsigned long minor = strtoul(rest + 1, NULL, 10);
	return minor >= 11 && minor < 14;
}

const char *return_probe_hazard(const struct scope *scope, const struct match *function)
{
	const struct scope_image *own = function->key.image;
	bool walks_stacks = false,
	     meets_other_code = !own->is_loaded ||
				(!own->is_program && target_is_whole_cpus(scope->target->options));
	vector_for_each(each, &scope->images) {
		const struct scope_image *image = *each;
		if (!image->is_loaded)
			continue;
		bool is_glibc = starts_with(image->name, "libc.so") ||
				starts_with(image->name, "libc-2") ||
				starts_with(image->name, "libpthread");
		walks_stacks |=
			image->traits.walks_stacks || (image->traits.has_handlers && !is_glibc);
		meets_other_code |= image->traits.loads_libraries ||
				    (image->traits.starts_programs && !own->is_program);
	}
	if (function_hazard(function))
		return function_hazard(function);
	if (walks_stacks)
		return "the program may throw exceptions or switch stacks";
	if (meets_other_code)
		return "it may meet code that throws exceptions or switches stacks";
	return trampoline_meets_seccomp() ? "this kernel's return probes are fatal under seccomp"
					  : NULL;
}
