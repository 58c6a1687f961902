#include "libpfm-glue/open/trial.h"

#include <sched.h>
#include <sys/mman.h>

#include "lib/base/clock.h"
#include "libpfm-glue/open/negotiate.h"

/* Long enough for a timer tick, at which some PMUs' drivers look for an overflow. */
#define SILENT_AFTER (25 * MILLISECOND)
enum {
	MIN_PERIODS = 10,
	WORK_BYTES = 64 << 10,
	CACHE_LINE_BYTES = 64
};

/* Fresh pages cause faults and misses in the TLB. Their lines are cached until they are flushed. */
static void cause_events(void)
{
	volatile char *memory =
		mmap(NULL, WORK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return;
	for (size_t i = 0; i < WORK_BYTES; i += CACHE_LINE_BYTES) {
		memory[i]++;
#if defined(__x86_64__)
		__asm__ volatile("clflush %0" : "+m"(memory[i]));
#endif
	}
	for (size_t i = 0; i < WORK_BYTES; i += CACHE_LINE_BYTES)
		memory[i]++;
	munmap((void *)memory, WORK_BYTES);
}

static bool has_record(const struct perf_event_mmap_page *ring)
{
	return __atomic_load_n(&ring->data_head, __ATOMIC_RELAXED) != 0;
}

static enum trial_result watch(int fd, const struct perf_event_mmap_page *ring, uint64_t period)
{
	struct {
		uint64_t value, enabled, running;
	} now = {0};
	while (now.running < SILENT_AFTER && now.enabled < UNSCHEDULED_AFTER) {
		cause_events();
		if (has_record(ring) || read(fd, &now, sizeof(now)) != sizeof(now))
			return TRIAL_PASSED;
	}
	if (!now.running)
		return TRIAL_UNSCHEDULED;
	cause_events();
	bool had_time = now.running >= SILENT_AFTER && now.value / MIN_PERIODS >= period;
	return had_time && !has_record(ring) ? TRIAL_SILENT : TRIAL_PASSED;
}

static enum trial_result open_and_watch(struct perf_event_attr attr, int cpu, bool whole_cpu)
{
	attr.sample_type = PERF_SAMPLE_IP;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	int fd CLEANUP(close) = perf_open(&attr, whole_cpu ? -1 : 0, cpu, -1, 0);
	size_t size = 2 * (size_t)getpagesize();
	void *ring = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return TRIAL_PASSED;
	enum trial_result result = watch(fd, ring, attr.sample_period);
	munmap(ring, size);
	return result;
}

enum trial_result trial_sample(const struct perf_event_attr *attr, int cpu, bool whole_cpu)
{
	cpu_set_t allowed, only;
	if (cpu >= CPU_SETSIZE || sched_getaffinity(0, sizeof(allowed), &allowed) ||
	    !CPU_ISSET(cpu, &allowed))
		return TRIAL_PASSED;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		return TRIAL_PASSED;
	enum trial_result result = open_and_watch(*attr, cpu, whole_cpu);
	sched_setaffinity(0, sizeof(allowed), &allowed);
	return result;
}
