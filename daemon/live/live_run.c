/* The rows that say what is recorded on this machine, and how. */
#include <sys/utsname.h>

#include "config.h"
#include "daemon/live/live.h"
#include "lib/base/machine.h"

static struct error *list_cpus(const struct live *live, cpu_rows *cpus)
{
	vector_for_each(number, &live->evlist.cpus) {
		const struct pmu *core = pmu_of_cpu(live->pmus, *number);
		TRY(vector_push(cpus, (struct cpu){0, *number, core ? core->name : NULL}));
	}
	return NULL;
}

struct error *live_describe(const struct live *live, char *const *argv,
			    struct run_description *description)
{
	struct utsname system;
	struct cpu_info cpu;
	struct text command_line DEINIT(text_deinit) = {0}, target DEINIT(text_deinit) = {0};
	uname(&system);
	cpu_info_read(&cpu);
	for (char *const *word = argv; *word; word++) {
		text_add(&command_line, "%s", word == argv ? "" : " ");
		text_add_shell_word(&command_line, word == argv ? base_name(*word) : *word);
	}
	target_describe(live->target->options, &target);
	TRY(text_check(&command_line));
	TRY(text_check(&target));
	struct run *run = &description->run;
	run->version = PACKAGE_VERSION;
	run->host = system.nodename;
	run->kernel_release = system.release;
	run->architecture = system.machine;
	run->cpu_model = cpu.model;
	run->cpu_mhz = cpu.mhz;
	run->command_line = text_string(&command_line);
	run->target = text_string(&target);
	const char **texts[] = {&run->host,      &run->kernel_release, &run->architecture,
				&run->cpu_model, &run->command_line,   &run->target};
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		TRY(pool_adopt(&description->strings, texts[i]));
	return live->source->ops->describe(live->source, description);
}

/* One file's end is exactly the next one's start, unless the wall clock has been set meanwhile. */
static uint64_t wall_time_of(const struct live *live, uint64_t time)
{
	uint64_t read = monotonic_to_wall(time);
	uint64_t expected = live->point_wall_time + (time - live->point_time);
	uint64_t step = read > expected ? read - expected : expected - read;
	return live->point_time && step < 100 * MILLISECOND ? expected : read;
}

struct error *live_rotation_point(struct live *live, uint64_t time, struct rotation_point **result)
{
	struct rotation_point *point CLEANUP(rotation_point_destroy) = calloc(1, sizeof(*point));
	TRY_ALLOC(point);
	point->duration = time - live->point_time;
	point->wall_time = live->point_wall_time = wall_time_of(live, time);
	live->point_time = time;
	TRY(list_cpus(live, &point->cpus));
	if (live->source->ops->count)
		TRY(live->source->ops->count(live->source, &point->events));
	*result = TAKE(point);
	return NULL;
}
