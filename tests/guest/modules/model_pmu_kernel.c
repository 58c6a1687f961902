// SPDX-License-Identifier: GPL-2.0
/* What the kernel does not offer to a PMU driver that is a module. */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/xarray.h>

#include "model_pmu.h"

unsigned long kernel_interrupt_entry;

static typeof(perf_event_overflow) *overflow;
static typeof(perf_callchain) *callchain;

int kernel_find_symbols(void)
{
	/* kallsyms_lookup_name is not exported either, but a kprobe resolves any function. */
	struct kprobe probe = {.symbol_name = "kallsyms_lookup_name",
			       .flags = KPROBE_FLAG_DISABLED};
	unsigned long (*lookup)(const char *name);
	int error = register_kprobe(&probe);

	if (error)
		return error;
	lookup = (void *)probe.addr;
	unregister_kprobe(&probe);
	overflow = (void *)lookup("perf_event_overflow");
	callchain = (void *)lookup("perf_callchain");
	kernel_interrupt_entry = lookup("asm_sysvec_apic_timer_interrupt");
	return overflow && callchain && kernel_interrupt_entry ? 0 : -ENOENT;
}

/* Writes a sample. Returns nonzero if the event is throttled. */
int kernel_overflow(struct perf_event *event, u64 period, struct pt_regs *regs,
		    struct pt_regs *chain_regs)
{
	struct perf_sample_data data;

	perf_sample_data_init(&data, 0, period);
	memory_fill_sample(event, regs, &data);
	/* perf_sample_save_callchain, which is inline and calls the unexported function. */
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
		data.callchain = callchain(event, chain_regs);
		data.sample_flags |= PERF_SAMPLE_CALLCHAIN;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
		data.dyn_size += (1 + data.callchain->nr) * sizeof(u64);
#endif
	}
	branches_save(event, &data, chain_regs);
	return overflow(event, &data, regs);
}

/*
 * Before Linux 6.2 a task's context points to the PMU until the task exits, even when its events
 * are closed. Each such task holds the module, because unloading would leave that pointer dangling.
 */
static DEFINE_XARRAY(holders);

int kernel_hold_for_task(struct task_struct *task)
{
	int error;

	if (HAS_PMU_CONTEXTS || !task || task->flags & PF_EXITING)
		return 0;
	error = xa_insert(&holders, (unsigned long)task, task, GFP_KERNEL);
	if (!error)
		__module_get(THIS_MODULE);
	return error == -EBUSY ? 0 : error;
}

void kernel_release_for_task(struct task_struct *task)
{
	if (xa_erase(&holders, (unsigned long)task))
		module_put(THIS_MODULE);
}
