#include "daemon/self_test/self_test.h"

#include <sched.h>
#include <sys/utsname.h>

#include "config.h"
#include "daemon/self_test/checks.h"
#include "lib/base/escape.h"
#include "lib/base/machine.h"
#include "libpfm-glue/catalog.h"
#include "libpfm-glue/open/negotiate.h"

static void print_line(FILE *out, const char *subject, const char *verdict, const char *text)
{
	fprintf(out, "%-14s%-*s", subject, *verdict ? 8 : 0, verdict);
	put_visible(out, text);
	fputc('\n', out);
	fflush(out);
}

/* What a bug report needs, and nothing that names the machine or its user. */
static void print_machine(FILE *out, const struct pmu_list *pmus)
{
	struct utsname system;
	struct cpu_info cpu;
	uname(&system);
	cpu_info_read(&cpu);
	const char *table, *description;
	print_line(out, "Self-test", "", PACKAGE_STRING);
	print_line(out, "Kernel", "",
		   path_format("Linux %s on %s", system.release, system.machine).text);
	print_line(out, "CPU", "",
		   path_format("%s (libpfm4: %s)", cpu.model,
			       catalog_cpu_type(&table, &description) ? table : "unknown")
			   .text);
	struct text cores DEINIT(text_deinit) = {0};
	vector_for_each(pmu, &pmus->pmus) {
		if (pmu->is_core)
			text_add_item(&cores, ", ", pmu->name);
		if (*pmu->model)
			text_add(&cores, " (%s)", pmu->model);
	}
	print_line(out, "PMU", "", cores.length ? cores.data : "none");
	print_line(out, "Settings", "",
		   path_format("perf_event_paranoid=%lld nmi_watchdog=%lld, %s",
			       kernel_setting("perf_event_paranoid", 2),
			       kernel_setting("nmi_watchdog", 0),
			       geteuid() ? "not root" : "as root")
			   .text);
}

static struct error *check_can_test(const struct pmu_list *pmus)
{
	if (!pmus->core_count)
		return error_new("this machine has no PMU (no hardware counters), as is usual in a "
				 "virtual machine; " OPERF " samples by timer here");
	struct perf_event_attr attr = dummy_event_attr();
	int fd CLEANUP(close) = perf_open(&attr, 0, -1, -1, 0);
	return fd < 0 ? explain_open_failure(errno, &(struct open_attempt){0}) : NULL;
}

static void run_checks(FILE *out, const struct pmu_list *pmus, unsigned totals[VERDICTS])
{
	static const char *const words[VERDICTS] = {
		[VERDICT_HELD] = "ok", [VERDICT_FAILED] = "FAILED", [VERDICT_ABSENT] = "absent"};
	for (const struct pmu_check *check = pmu_checks; check->subject; check++) {
		struct finding finding = {0};
		struct error *error CLEANUP(error_free) =
			check->run(pmus, check->argument, &finding);
		enum verdict verdict = error ? VERDICT_FAILED : finding.verdict;
		print_line(out, check->subject, words[verdict],
			   error ? error->message : text_string(&finding.detail));
		totals[verdict]++;
		text_deinit(&finding.detail);
	}
}

static bool move_to_kind(const struct pmu *core, const cpu_set_t *allowed)
{
	cpu_set_t chosen;
	CPU_ZERO(&chosen);
	vector_for_each(cpu, &core->cpus) {
		if (*cpu < CPU_SETSIZE && CPU_ISSET(*cpu, allowed))
			CPU_SET(*cpu, &chosen);
	}
	return !sched_setaffinity(0, sizeof(chosen), &chosen);
}

struct error *run_self_test(FILE *out, enum self_test_result *result)
{
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	TRY(pmu_list_read(PMU_FOLDER, &pmus));
	print_machine(out, &pmus);
	*result = SELF_TEST_IMPOSSIBLE;
	struct error *obstacle CLEANUP(error_free) = check_can_test(&pmus);
	if (obstacle) {
		fputc('\n', out);
		print_line(out, "Result", "",
			   path_format("nothing was tested: %s", obstacle->message).text);
		return NULL;
	}
	unsigned totals[VERDICTS] = {0};
	cpu_set_t allowed;
	CPU_ZERO(&allowed);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	vector_for_each(pmu, &pmus.pmus) {
		if (!pmu->is_core)
			continue;
		fputc('\n', out);
		bool is_reachable = pmus.core_count == 1 || move_to_kind(pmu, &allowed);
		if (pmus.core_count > 1)
			fprintf(out, "On the %s cores%s\n", pmu->name,
				is_reachable ? ""
					     : ": not tested, as this process may run on none");
		if (is_reachable)
			run_checks(out, &pmus, totals);
	}
	if (totals[VERDICT_FAILED] || totals[VERDICT_HELD])
		*result = totals[VERDICT_FAILED] ? SELF_TEST_FAILED : SELF_TEST_PASSED;
	fputc('\n', out);
	print_line(out, "Result", "",
		   path_format("%u passed, %u failed, %u absent", totals[VERDICT_HELD],
			       totals[VERDICT_FAILED], totals[VERDICT_ABSENT])
			   .text);
	return NULL;
}
