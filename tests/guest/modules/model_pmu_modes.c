// SPDX-License-Identifier: GPL-2.0
/*
 * Follows each CPU's privilege level, which real counters get from the core. Tracepoints and the
 * die notifier mark entries into the kernel, and a user return notifier marks each exit.
 */
#include <linux/cpuhotplug.h>
#include <linux/kdebug.h>
#include <linux/sched/task_stack.h>
#include <linux/tracepoint.h>
#include <linux/user-return-notifier.h>

#include <asm/debugreg.h>

#include "model_pmu.h"

static DEFINE_PER_CPU(struct user_return_notifier, return_notifiers);
static int hotplug_state;

/* Cycles are unhalted cycles, so the idle task counts nothing. */
static enum mode kernel_mode_of(const struct task_struct *task)
{
	return is_idle_task(task) ? MODE_NONE : MODE_KERNEL;
}

enum mode mode_of(const struct pt_regs *regs)
{
	if (!user_mode((struct pt_regs *)regs))
		return kernel_mode_of(current);
	return *model_vmm && !strcmp(current->comm, model_vmm) ? MODE_GUEST : MODE_USER;
}

static void enter_kernel(const struct task_struct *task)
{
	enum mode mode = kernel_mode_of(task);
	struct model_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&model_cpus);
	if (cpu->is_skidding)
		skid_end(cpu);
	clock_set_mode(cpu, mode);
	overflow_arm(cpu, mode);
	local_irq_restore(flags);
}

static void on_entry(void *unused)
{
	enter_kernel(current);
}

static void on_timer_entry(void *unused)
{
	struct model_cpu *cpu = this_cpu_ptr(&model_cpus);

	if (!clock_backdate_interrupt(cpu))
		enter_kernel(current);
	else
		overflow_arm(cpu, MODE_KERNEL);
}

static void on_switch(void *unused, bool preempt, struct task_struct *previous,
		      struct task_struct *next, unsigned int state)
{
	enter_kernel(next);
}

static void on_exit(void *unused, struct task_struct *task)
{
	kernel_release_for_task(task);
}

static int on_exception(struct notifier_block *block, unsigned long kind, void *data)
{
	struct die_args *args = data;

	if (!args->regs || !user_mode(args->regs))
		return NOTIFY_DONE;
	/* notify_debug passes the address of DR6 as the error code. */
	if (kind == DIE_DEBUG && *(unsigned long *)args->err & DR_STEP &&
	    skid_take_trap(this_cpu_ptr(&model_cpus)))
		return NOTIFY_STOP;
	enter_kernel(current);
	return NOTIFY_DONE;
}

static void on_user_return(struct user_return_notifier *notifier)
{
	struct model_cpu *cpu = this_cpu_ptr(&model_cpus);
	struct pt_regs *regs = task_pt_regs(current);
	enum mode mode = mode_of(regs);

	if (cpu->is_skidding || !(cpu->armed_modes & BIT(mode))) {
		clock_set_mode(cpu, MODE_NONE);
		/* The timer may have found a user-only counter due while the kernel was running. */
		if (!cpu->is_skidding)
			overflow_check(cpu, regs);
		if (cpu->is_skidding && skid_step(cpu))
			return;
		overflow_arm(cpu, mode);
	}
	clock_set_mode(cpu, mode);
}

static struct hook {
	const char *name;
	void *probe;
	struct tracepoint *attached;
} hooks[] = {
	{"sys_enter", on_entry},
	{"page_fault_user", on_entry},
	{"local_timer_entry", on_timer_entry},
	{"reschedule_entry", on_entry},
	{"call_function_entry", on_entry},
	{"call_function_single_entry", on_entry},
	{"irq_work_entry", on_entry},
	{"irq_handler_entry", on_entry},
	{"softirq_entry", on_entry},
	{"sched_switch", on_switch},
	{"sched_process_exit", on_exit},
};

/* Ahead of uprobes, which must not see the model's trap flag. */
static struct notifier_block exception_notifier = {.notifier_call = on_exception,
						   .priority = INT_MAX};

static unsigned int guest_state(void)
{
	return this_cpu_read(model_cpus.is_sampling_guest) ? PERF_GUEST_ACTIVE : 0;
}

static unsigned long guest_ip(void)
{
	return task_pt_regs(current)->ip;
}

/* As kvm_register_perf_callbacks does; perf_misc_flags then marks the sample as a guest's. */
static struct perf_guest_info_callbacks guest_callbacks = {.state = guest_state,
							   .get_ip = guest_ip};

static void attach(struct tracepoint *tracepoint, void *data)
{
	struct hook *hook = data;

	if (!strcmp(tracepoint->name, hook->name) &&
	    !tracepoint_probe_register(tracepoint, hook->probe, NULL))
		hook->attached = tracepoint;
}

static void detach_all(void)
{
	for (struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (hook->attached)
			tracepoint_probe_unregister(hook->attached, hook->probe, NULL);
	}
	tracepoint_synchronize_unregister();
}

static int attach_all(void)
{
	for (struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		for_each_kernel_tracepoint(attach, hook);
		if (!hook->attached) {
			pr_err("model_pmu: cannot attach to the tracepoint %s\n", hook->name);
			return -ENOENT;
		}
	}
	return 0;
}

/* Hotplug callbacks run on the CPU that they are for. */
static int start_cpu(unsigned int number)
{
	struct user_return_notifier *notifier = per_cpu_ptr(&return_notifiers, number);

	notifier->on_user_return = on_user_return;
	preempt_disable();
	user_return_notifier_register(notifier);
	preempt_enable();
	return 0;
}

static int stop_cpu(unsigned int number)
{
	struct model_cpu *cpu = per_cpu_ptr(&model_cpus, number);

	local_irq_disable();
	user_return_notifier_unregister(per_cpu_ptr(&return_notifiers, number));
	hrtimer_cancel(&cpu->timer);
	cpu->expiry = KTIME_MAX;
	local_irq_enable();
	return 0;
}

int modes_start(void)
{
	int number, error;

	for_each_possible_cpu(number)
	{
		INIT_LIST_HEAD(&per_cpu(model_cpus, number).counters);
		overflow_init_cpu(per_cpu_ptr(&model_cpus, number));
	}
	error = attach_all();
	hotplug_state = error
				?: cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "model_pmu:online",
						     start_cpu, stop_cpu);
	if (hotplug_state < 0) {
		detach_all();
		return hotplug_state;
	}
	register_die_notifier(&exception_notifier);
	if (*model_vmm)
		perf_register_guest_info_callbacks(&guest_callbacks);
	return 0;
}

void modes_stop(void)
{
	if (*model_vmm)
		perf_unregister_guest_info_callbacks(&guest_callbacks);
	unregister_die_notifier(&exception_notifier);
	cpuhp_remove_state(hotplug_state);
	detach_all();
}
