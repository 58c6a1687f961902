#include "daemon/records/rotation_point.h"

#include "lib/base/clock.h"

/* Periods meet exactly, unless the wall clock has been set meanwhile. */
static uint64_t wall_time_of(const struct last_rotation *last, uint64_t time)
{
	uint64_t read = monotonic_to_wall(time), expected = last->wall_time + (time - last->time);
	uint64_t step = read > expected ? read - expected : expected - read;
	return last->time && step < 100 * MILLISECOND ? expected : read;
}

/* The scheduler splits CPU time by its ticks, so this is an estimate. */
static double kernel_share(struct cpu_times before, struct cpu_times now)
{
	if (now.user < before.user || now.kernel <= before.kernel)
		return 0;
	uint64_t kernel = now.kernel - before.kernel;
	return (double)kernel / (double)(kernel + now.user - before.user);
}

struct error *rotation_point_create(struct last_rotation *last, const struct sampler *sampler,
				    uint64_t time, struct rotation_point **result)
{
	struct rotation_point *point = *result =
		calloc(1, sizeof(*point) + sampler->cpus.count * sizeof(int));
	TRY_ALLOC(point);
	vector_for_each(cpu, &sampler->cpus)
		point->cpus[point->cpu_count++] = *cpu;
	struct last_rotation next = {.time = time, .wall_time = wall_time_of(last, time)};
	point->wall_time = next.wall_time;
	point->duration = time - last->time;
	if (last->time)
		sampler_read_usage(sampler, next.usage);
	if (!target_is_whole_cpus(sampler->target->options))
		next.cpu_times = target_cpu_times(sampler->target);
	point->kernel_share = kernel_share(last->cpu_times, next.cpu_times);
	for (size_t i = 0; i < MAX_EVENTS; i++) {
		const struct event_usage *now = &next.usage[i], *before = &last->usage[i];
		point->usage[i] =
			(struct event_usage){now->time_enabled - before->time_enabled,
					     now->time_running - before->time_running,
					     now->count - before->count,
					     now->sampled - before->sampled,
					     sampler->usage[i].precision,
					     now->forgone - before->forgone,
					     now->ended_processes - before->ended_processes};
	}
	*last = next;
	return NULL;
}
