// SPDX-License-Identifier: GPL-2.0
/* Known tail calls, and a large stack frame. Writing N to a parameter runs its function N times. */
#include <linux/module.h>

#define __shape __attribute__((noipa))

static int total;

static __shape void leaf(void)
{
	total++;
}

static __shape void other_leaf(void)
{
	total--;
}

static __shape void jumps_to_leaf(void)
{
	total += 2;
	leaf();
}

static __shape void jumps_twice(void)
{
	total += 3;
	jumps_to_leaf();
}

static __shape void call_pointer(void (*function)(void))
{
	function();
	barrier();
}

/* The first two calls through the pointer look just like a tail call to the function tracer. */
static __shape void call_all(void)
{
	call_pointer(other_leaf);
	call_pointer(leaf);
	call_pointer(jumps_to_leaf);
	jumps_twice();
	leaf();
	barrier();
}

static __shape void large_frame(void)
{
	char bytes[6000];

	barrier_data(bytes);
	leaf();
	barrier_data(bytes);
}

static __shape int repeat(const char *text, const struct kernel_param *parameter)
{
	void (*function)(void) = parameter->arg;
	unsigned int count;
	int error = kstrtouint(text, 0, &count);

	while (!error && count--)
		function();
	return error;
}

static const struct kernel_param_ops repeat_ops = {.set = repeat};
module_param_cb(calls, &repeat_ops, call_all, 0200);
module_param_cb(stack, &repeat_ops, large_frame, 0200);

MODULE_DESCRIPTION("Known tail calls and stack frames");
MODULE_LICENSE("GPL");
