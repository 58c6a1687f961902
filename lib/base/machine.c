#include "lib/base/machine.h"

#include <linux/capability.h>
#include <mntent.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/base/file.h"
#include "lib/base/parse.h"

/* The initial namespaces have fixed inode numbers (include/linux/proc_ns.h). */
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU

void cpu_info_read(struct cpu_info *info)
{
	*info = (struct cpu_info){0};
	/* The first CPU's entry is enough; the whole file is slow to make on a large machine. */
	char buffer[1024], implementer[16] = "", part[16] = "";
	read_small_file("/proc/cpuinfo", buffer, sizeof(buffer));
	for (char *rest = buffer, *line; (line = strsep(&rest, "\n")) && *line;) {
		const char *key = trim(strsep(&line, ":"));
		const char *value = line ? trim(line) : "";
		if (!strcmp(key, "model name"))
			snprintf(info->model, sizeof(info->model), "%s", value);
		else if (!strcmp(key, "vendor_id"))
			snprintf(info->vendor, sizeof(info->vendor), "%s", value);
		else if (!strcmp(key, "cpu family"))
			info->family = (unsigned)strtoul(value, NULL, 10);
		else if (!strcmp(key, "model"))
			info->model_number = (unsigned)strtoul(value, NULL, 10);
		else if (!strcmp(key, "cpu MHz"))
			info->mhz = strtod(value, NULL);
		else if (!strcmp(key, "CPU implementer"))
			snprintf(implementer, sizeof(implementer), "%s", value);
		else if (!strcmp(key, "CPU part"))
			snprintf(part, sizeof(part), "%s", value);
	}
	if (!*info->model && *part)
		snprintf(info->model, sizeof(info->model), "Arm implementer %s part %s",
			 implementer, part);
	else if (!*info->model)
		snprintf(info->model, sizeof(info->model), "unknown");
	/* cpuinfo gives the speed of this instant, which on an idle CPU is far too low. */
	long long khz = read_number_or("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", 0);
	if (khz > 0)
		info->mhz = (double)khz / 1000;
}

struct error *cpu_list_read(const char *which, int_list *cpus)
{
	struct path path = path_format("/sys/devices/system/cpu/%s", which);
	char buffer[4096];
	if (read_small_file(path.text, buffer, sizeof(buffer)) < 0)
		return error_os(errno, "/sys must be mounted: cannot read %s", path.text);
	cpus->count = 0;
	return parse_number_list(buffer, 0, MAX_CPU_NUMBER, cpus);
}

long long kernel_setting(const char *name, long long fallback)
{
	return read_number_or(path_format("/proc/sys/kernel/%s", name).text, fallback);
}

static bool in_namespace(const char *path, ino_t inode)
{
	struct stat status;
	return stat(path, &status) || status.st_ino == inode;
}

bool have_capability(int capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
	return !syscall(SYS_capget, &header, sets) &&
	       (sets[capability / 32].effective >> (capability % 32) & 1) &&
	       in_namespace("/proc/self/ns/user", INITIAL_USER_NAMESPACE);
}

bool under_seccomp_filter(void)
{
	return prctl(PR_GET_SECCOMP) > 0;
}

bool in_initial_pid_namespace(void)
{
	return in_namespace("/proc/self/ns/pid", INITIAL_PID_NAMESPACE);
}

DEFINE_CLEANUP(FILE *, endmntent)

bool find_mount(const char *type, const char *option, char *path, size_t size)
{
	FILE *mounts CLEANUP(endmntent) = setmntent("/proc/self/mounts", "re");
	struct mntent entry;
	char buffer[PATH_MAX];
	while (mounts && getmntent_r(mounts, &entry, buffer, sizeof(buffer))) {
		if (!strcmp(entry.mnt_type, type) && (!option || hasmntopt(&entry, option)))
			return (size_t)snprintf(path, size, "%s", entry.mnt_dir) < size;
	}
	return false;
}
