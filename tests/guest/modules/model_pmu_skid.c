// SPDX-License-Identifier: GPL-2.0
/*
 * The instructions that run between a precise overflow and its interrupt. The task is
 * single-stepped through them while the clock stands still. The trap flag is set only on the way
 * out to user mode and is cleared at the next entry, so no signal frame or child inherits it.
 */
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "model_pmu.h"

enum {
	OPCODE_PUSHF = 0x9c
};

/* Returns false if the sample has no skid, and so is the caller's to deliver. */
bool skid_begin(struct model_cpu *cpu, struct counter *counter, const struct pt_regs *regs)
{
	unsigned int most = READ_ONCE(model_skid), least = DIV_ROUND_UP(most, 20);
	bool skids = most && counter->capture != CAPTURE_INTERRUPT;
	bool takes_branches = branches_need_steps(counter->event);

	/* A debugger or a uprobe may be using the trap flag. */
	if (!(skids || takes_branches) || mode_of(regs) != MODE_USER ||
	    regs->flags & X86_EFLAGS_TF || current->ptrace)
		return false;
	cpu->record = *regs;
	cpu->steps_left = takes_branches ? branches_begin(counter->event)
					 : least + model_random(cpu, most - least + 1);
	cpu->is_skidding = counter->is_skidding = true;
	return true;
}

/* PUSHF would save the trap flag, for a later POPF to set when nobody expects it. */
static bool can_step(const struct pt_regs *regs)
{
	u8 opcode;

	return !copy_from_user_nofault(&opcode, (void __user *)regs->ip, 1) &&
	       opcode != OPCODE_PUSHF;
}

/* Lets one more instruction run, or ends the skid and returns false. */
bool skid_step(struct model_cpu *cpu)
{
	struct pt_regs *regs = task_pt_regs(current);

	if (!branches_step(regs) || !cpu->steps_left || !can_step(regs)) {
		skid_end(cpu);
		return false;
	}
	cpu->steps_left--;
	cpu->has_trap_flag = true;
	regs->flags |= X86_EFLAGS_TF;
	return true;
}

/* Clears the trap flag and returns true if the model had set it. */
bool skid_take_trap(struct model_cpu *cpu)
{
	if (!cpu->has_trap_flag)
		return false;
	cpu->has_trap_flag = false;
	task_pt_regs(current)->flags &= ~X86_EFLAGS_TF;
	return true;
}

/* The interrupt arrives. Any other entry into the kernel brings it forward. */
void skid_end(struct model_cpu *cpu)
{
	struct counter *counter;

	skid_take_trap(cpu);
	cpu->is_skidding = false;
	cpu->armed_modes = 0;
	list_for_each_entry(counter, &cpu->counters, link)
	{
		if (counter->is_skidding && counter->is_running)
			sample_deliver(cpu, counter, &cpu->record, task_pt_regs(current));
		counter->is_skidding = false;
	}
	branches_end();
}
