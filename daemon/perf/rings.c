#include "daemon/perf/rings.h"

#include <poll.h>
#include <time.h>

#include "daemon/records/decode.h"
#include "lib/base/machine.h"
#include "libpfm-glue/open/negotiate.h"

void add_common_attributes(struct perf_event_attr *attr)
{
	attr->sample_type |= BASE_SAMPLE_TYPE;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
}

struct perf_event_attr idle_event_attr(void)
{
	struct perf_event_attr attr = dummy_event_attr();
	add_common_attributes(&attr);
	return attr;
}

static struct error *no_locked_memory(void)
{
	struct error *error = error_new(
		"no locked memory is left for the sample buffers: this user's other "
		"recorders hold kernel.perf_event_mlock_kb (%lld KiB a CPU), and 'ulimit -l' "
		"allows no more; stop one, or raise either limit",
		kernel_setting("perf_event_mlock_kb", 516));
	if (!error->errnum)
		error->errnum = EAGAIN;
	return error;
}

struct error *rings_add(struct rings *rings, int cpu)
{
	struct perf_event_attr attr = idle_event_attr();
	attr.disabled = 1;
	attr.watermark = 1;
	size_t quarter = rings->pages * (size_t)getpagesize() / 4;
	attr.wakeup_watermark = (uint32_t)(rings->wakeup_bytes && rings->wakeup_bytes < quarter
						   ? rings->wakeup_bytes
						   : quarter);
	TRY(vector_reserve(&rings->all, rings->all.count + 1));
	int fd CLEANUP(close) = perf_open(&attr, 0, cpu, -1, 0);
	if (fd < 0)
		return explain_open_failure(errno, &(struct open_attempt){0});
	struct cpu_ring added = {.cpu = cpu};
	if (!ring_map(&added.ring, fd, rings->pages))
		return errno == EPERM ? no_locked_memory()
				      : error_os(errno, "cannot make a sample buffer of %zu pages",
						 rings->pages);
	added.fd = take_fd(&fd);
	rings->all.items[rings->all.count++] = added;
	return NULL;
}

static struct error *add_all(struct rings *rings, const int_list *cpus)
{
	vector_for_each(cpu, cpus)
		TRY(rings_add(rings, *cpu));
	return NULL;
}

struct error *rings_open(struct rings *rings, const int_list *cpus)
{
	for (;; rings->pages /= 2) {
		struct error *error = add_all(rings, cpus);
		if (!error || (error->errnum != EAGAIN && error->errnum != ENOMEM) ||
		    rings->pages == 1)
			return error;
		error_free(error);
		rings_close(rings);
	}
}

const struct cpu_ring *rings_find(const struct rings *rings, int cpu)
{
	vector_for_each(ring, &rings->all) {
		if (ring->cpu == cpu)
			return ring;
	}
	return NULL;
}

void rings_close(struct rings *rings)
{
	vector_for_each(ring, &rings->all) {
		ring_unmap(&ring->ring);
		close(ring->fd);
	}
	vector_free(&rings->all);
}

size_t rings_watch(const struct rings *rings, struct pollfd *watched)
{
	for (size_t i = 0; rings && i < rings->all.count; i++)
		watched[i] = (struct pollfd){rings->all.items[i].fd, POLLIN, 0};
	return rings ? rings->all.count : 0;
}
