// SPDX-License-Identifier: GPL-2.0
/* The module's parameters, and the order of loading and unloading. */
#include <linux/delay.h>
#include <linux/module.h>

#include "model_pmu.h"

static char *model = "skylake";
module_param(model, charp, 0444);
MODULE_PARM_DESC(model, "skylake, spr, zen, apple or hybrid");

static char *broken = "none";
module_param(broken, charp, 0444);
MODULE_PARM_DESC(broken, "A deliberate fault: count, silent, biased or precise");

unsigned int model_skid;
module_param_named(skid, model_skid, uint, 0644);
MODULE_PARM_DESC(skid, "The most instructions between a precise overflow and its interrupt");

unsigned int model_mode_skid = 200;
module_param_named(mode_skid, model_mode_skid, uint, 0644);
MODULE_PARM_DESC(mode_skid, "On zen and apple, one sample in so many is in the excluded mode");

bool model_watchdog;
module_param_named(watchdog, model_watchdog, bool, 0444);
MODULE_PARM_DESC(watchdog, "Hold a counter for cycles on each CPU, as the NMI watchdog does");

char model_vmm[TASK_COMM_LEN];
module_param_string(vmm, model_vmm, sizeof(model_vmm), 0444);
MODULE_PARM_DESC(vmm, "The user mode of tasks with this name stands for a KVM guest");

module_param_named(exact, clock_is_exact, bool, 0444);
MODULE_PARM_DESC(exact, "Set by the module: whether QEMU counts instructions");

enum fault model_fault;

static const char *const fault_names[] = {
	[FAULT_NONE] = "none",     [FAULT_COUNT] = "count",     [FAULT_SILENT] = "silent",
	[FAULT_BIASED] = "biased", [FAULT_PRECISE] = "precise",
};

static const struct machine {
	const char *name;
	const struct pmu_rules *first, *second;
} machines[] = {
	{"skylake", &skylake_rules},
	{"spr", &sapphire_rapids_rules},
	{"zen", &zen_rules, &ibs_rules},
	{"apple", &apple_rules},
	{"hybrid", &p_core_rules, &e_core_rules},
};

static const struct machine *find_machine(void)
{
	for (int i = 0; i < ARRAY_SIZE(machines); i++) {
		if (!strcmp(machines[i].name, model))
			return &machines[i];
	}
	return NULL;
}

static int register_pmus(const struct machine *machine)
{
	int error = core_register(machine->first);

	if (!error && machine->second)
		error = core_register(machine->second);
	if (!error)
		error = uncore_register();
	if (error)
		core_unregister_all();
	return error;
}

static int __init model_load(void)
{
	const struct machine *machine = find_machine();
	int fault = match_string(fault_names, ARRAY_SIZE(fault_names), broken);
	int error;

	if (!machine || fault < 0)
		return -EINVAL;
	model_fault = fault;
	error = kernel_find_symbols();
	if (error)
		return error;
	clock_calibrate();
	error = modes_start();
	if (error)
		return error;
	error = register_pmus(machine);
	if (error)
		modes_stop();
	return error;
}

static void __exit model_unload(void)
{
	/* perf_pmu_unregister does not cancel the multiplexing timer, which lapses after a tick. */
	msleep(jiffies_to_msecs(2));
	uncore_unregister();
	core_unregister_all();
	modes_stop();
}

module_init(model_load);
module_exit(model_unload);
MODULE_DESCRIPTION("A PMU that follows the rules of real drivers");
MODULE_LICENSE("GPL");
