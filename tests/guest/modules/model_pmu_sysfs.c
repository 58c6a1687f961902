// SPDX-License-Identifier: GPL-2.0
/* Registers a PMU with a sysfs folder that is made from tables of text. */
#include <linux/slab.h>

#include "model_pmu.h"

enum {
	MAX_GROUPS = 4,
	MAX_FILES = 32
};

struct group {
	struct attribute_group group;
	struct attribute *list[MAX_FILES + 1];
	struct perf_pmu_events_attr files[MAX_FILES];
};

struct folder {
	const struct attribute_group *list[MAX_GROUPS + 1];
	struct group groups[MAX_GROUPS];
	int count;
	char cpus[64];
};

static void add_group(struct folder *folder, const char *name, const struct sysfs_file *files)
{
	struct group *group = &folder->groups[folder->count];

	if (!files)
		return;
	for (int i = 0; files[i].name && !WARN_ON(i == MAX_FILES); i++) {
		struct perf_pmu_events_attr *file = &group->files[i];

		sysfs_attr_init(&file->attr.attr);
		file->attr.attr.name = files[i].name;
		file->attr.attr.mode = 0444;
		file->attr.show = perf_event_sysfs_show;
		file->event_str = files[i].text;
		group->list[i] = &file->attr.attr;
	}
	group->group.name = name;
	group->group.attrs = group->list;
	folder->list[folder->count++] = &group->group;
}

/* cpus_name names the file that lists the CPUs, or is NULL for none. */
int sysfs_register_pmu(struct pmu *pmu, const char *name, int type, const struct sysfs_files *files,
		       const char *cpus_name, const struct cpumask *cpus)
{
	struct folder *folder = kzalloc(sizeof(*folder), GFP_KERNEL);
	int error;

	if (!folder)
		return -ENOMEM;
	snprintf(folder->cpus, sizeof(folder->cpus), "%*pbl", cpumask_pr_args(cpus));
	if (cpus_name)
		add_group(folder, NULL, (struct sysfs_file[]){{cpus_name, folder->cpus}, {}});
	add_group(folder, "format", files->format);
	add_group(folder, "events", files->events);
	add_group(folder, "caps", files->caps);
	pmu->attr_groups = folder->list;
	error = perf_pmu_register(pmu, name, type);
	if (error)
		kfree(folder);
	return error;
}

void sysfs_unregister_pmu(struct pmu *pmu)
{
	perf_pmu_unregister(pmu);
	kfree(container_of(pmu->attr_groups, struct folder, list[0]));
}
