#include "daemon/help/doctor.h"

#include <linux/capability.h>
#include <sys/mman.h>

#include "lib/base/escape.h"
#include "lib/base/file.h"
#include "lib/base/machine.h"
#include "lib/symbols/kernel/kallsyms.h"
#include "lib/tracefs/tracepoint.h"
#include "libpfm-glue/catalog.h"
#include "libpfm-glue/open/host.h"

/* Each check gives the remedy as its error, and may add what it found to `detail`. */
typedef struct error *check(const struct pmu_list *pmus, struct text *detail);

static struct error *try_opening(const struct pmu_list *pmus, const char *text, bool whole_cpus)
{
	struct event_list list DEINIT(event_list_deinit) = {0};
	TRY(event_list_parse(&list, text, EVENT_SAMPLING));
	struct event_spec *event = list.events.items;
	event->precision = 0;
	struct perf_host host = perf_host_detect(pmus, whole_cpus);
	int cause =
		event_is_hardware(event) ? event_fit(&host, event) : events_try(&host, event, 1);
	return cause ? explain_open_failure(cause, &(struct open_attempt){.event = event,
									  .whole_cpus = whole_cpus})
		     : NULL;
}

static struct error *check_own_programs(const struct pmu_list *pmus, struct text *detail)
{
	text_add(detail, "kernel.perf_event_paranoid is %lld",
		 kernel_setting("perf_event_paranoid", 2));
	return try_opening(pmus, "cpu-clock:1000000:u", false);
}

static struct error *check_pmu(const struct pmu_list *pmus, struct text *detail)
{
	if (!pmus->core_count)
		return error_new(
			"this machine has none, so a timer stands in for cycles; give a virtual "
			"machine a PMU (QEMU: -enable-kvm -cpu host), or use a real one");
	TRY(try_opening(pmus, "cycles:1000003:u", false));
	vector_for_each(pmu, &pmus->pmus) {
		if (pmu->is_core)
			text_add_item(detail, ", ", pmu->name);
	}
	return NULL;
}

static struct error *check_event_tables(const struct pmu_list *pmus, struct text *detail)
{
	(void)pmus;
	const char *name, *description;
	if (!catalog_cpu_type(&name, &description))
		return error_new(
			"libpfm4 does not know this CPU; the common and generic names, those in sysfs and rNNNN "
			"need no table, and a newer libpfm4 may add the rest");
	text_add(detail, "%s (%s)", description, name);
	return NULL;
}

static struct error *check_kernel_samples(const struct pmu_list *pmus, struct text *detail)
{
	(void)detail;
	return try_opening(pmus, "cpu-clock:1000000", false);
}

static struct error *check_system_wide(const struct pmu_list *pmus, struct text *detail)
{
	(void)detail;
	return try_opening(pmus, "cpu-clock:1000000", true);
}

static struct error *check_kernel_symbols(const struct pmu_list *pmus, struct text *detail)
{
	(void)pmus;
	struct kallsyms kallsyms DEINIT(kallsyms_deinit) = {0};
	TRY(kallsyms_read(KALLSYMS_PATH, &kallsyms));
	if (!kallsyms.text_start)
		return error_new("their addresses are hidden; %s", kallsyms_hidden_remedy());
	text_add(detail, "%s functions in kallsyms",
		 group_digits(kallsyms.core.entries.count).text);
	return NULL;
}

static struct error *check_tracepoints(const struct pmu_list *pmus, struct text *detail)
{
	int tracefs CLEANUP(close) = -1;
	TRY(tracefs_open(&tracefs));
	return check_kernel_samples(pmus, detail);
}

static struct error *check_probe_kind(const struct pmu_list *pmus, const char *name,
				      const char *option)
{
	bool exists = false;
	vector_for_each(pmu, &pmus->pmus)
		exists |= !strcmp(pmu->name, name);
	if (!exists)
		return error_new("this kernel was built without %s", option);
	if (!have_capability(CAP_SYS_ADMIN))
		return error_new("placing one needs root; use sudo");
	int tracefs CLEANUP(close) = -1;
	TRY(tracefs_open(&tracefs));
	return tracefs_check_probe_syntax(tracefs);
}

static struct error *check_user_probes(const struct pmu_list *pmus, struct text *detail)
{
	(void)detail;
	return check_probe_kind(pmus, "uprobe", "CONFIG_UPROBE_EVENTS");
}

static struct error *check_kernel_probes(const struct pmu_list *pmus, struct text *detail)
{
	(void)detail;
	char lockdown[64];
	if (strstr(read_line_of("/sys/kernel/security/lockdown", lockdown, sizeof(lockdown)),
		   "[confidentiality]"))
		return error_new("the kernel is locked down; boot with lockdown=integrity");
	return check_probe_kind(pmus, "kprobe", "CONFIG_KPROBE_EVENTS");
}

/* Holds a buffer for each CPU at once, as a recording does. */
static struct error *lock_buffers(size_t count, size_t size)
{
	if (!count)
		return NULL;
	struct perf_event_attr attr = dummy_event_attr();
	attr.disabled = 1;
	int fd CLEANUP(close) = perf_open(&attr, 0, -1, -1, 0);
	if (fd < 0)
		return error_new("it cannot be tried until your own programs can be profiled");
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return error_new(
			"too little is left for %s a CPU, so buffers will be smaller; stop other "
			"recorders, or raise 'ulimit -l' or kernel.perf_event_mlock_kb (now %lld)",
			format_size(size).text, kernel_setting("perf_event_mlock_kb", 0));
	close_fd(&fd);
	struct error *error = lock_buffers(count - 1, size);
	munmap(memory, size);
	return error;
}

static struct error *check_locked_memory(const struct pmu_list *pmus, struct text *detail)
{
	(void)pmus;
	int_list cpus CLEANUP_VECTOR = {0};
	TRY(cpu_list_read("online", &cpus));
	text_add(detail, "enough for a buffer of %s on each CPU",
		 format_size(DEFAULT_RING_BYTES).text);
	return lock_buffers(cpus.count, DEFAULT_RING_BYTES + (size_t)getpagesize());
}

struct error *run_doctor(FILE *out)
{
	static const struct {
		const char *subject;
		check *run;
	} checks[] = {
		{"Your own programs", check_own_programs}, {"Hardware counters", check_pmu},
		{"CPU event names", check_event_tables},   {"Kernel samples", check_kernel_samples},
		{"System-wide", check_system_wide},        {"Kernel symbols", check_kernel_symbols},
		{"Tracepoints", check_tracepoints},        {"User probes", check_user_probes},
		{"Kernel probes", check_kernel_probes},    {"Locked memory", check_locked_memory},
	};
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	TRY(pmu_list_read(PMU_FOLDER, &pmus));
	for (size_t i = 0; i < ARRAY_LENGTH(checks); i++) {
		struct text detail DEINIT(text_deinit) = {0};
		struct error *remedy CLEANUP(error_free) = checks[i].run(&pmus, &detail);
		const char *words = remedy ? remedy->message : text_string(&detail);
		fprintf(out, "%-19s%-*s", checks[i].subject, *words ? 5 : 0, remedy ? "no" : "yes");
		put_visible(out, words);
		fputc('\n', out);
	}
	return NULL;
}
