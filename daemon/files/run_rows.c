#include "daemon/files/run_rows.h"

#include "config.h"
#include "daemon/probes/attach/session.h"

/*
 * The scheduler books all of a process that met no tick as user time (cputime_adjust). A timer runs
 * on in the kernel, so what its samples lack for no other reason corrects that, by up to a tick
 * each.
 */
static uint64_t unseen_kernel_time(const struct event_spec *spec, const struct event_usage *usage,
				   double kernel_share)
{
	if (spec->kernel || !(event_is_clock(spec) || event_is_hardware(spec)))
		return 0;
	uint64_t booked = (uint64_t)(kernel_share * (double)usage->time_enabled);
	uint64_t explained = usage->sampled + usage->forgone + booked;
	if (!event_is_clock(spec) || explained >= usage->count)
		return booked;
	uint64_t rest = usage->count - explained, most = usage->ended_processes * LONGEST_TICK;
	return booked + (rest < most ? rest : most);
}

struct event run_rows_event(const struct sampler *sampler, size_t index,
			    const struct event_usage *usage, double kernel_share)
{
	const struct event_spec *spec = &sampler->events->events.items[index];
	const struct target_options *target = sampler->target->options;
	struct perf_event_attr attr = event_attr(spec);
	/* A whole CPU's clock runs on through idle time, which its timer does not always sample. */
	bool has_count = !spec->is_off_cpu &&
			 !(event_is_clock(spec) && target->system_wide && !target->cgroup);
	return (struct event){
		.requested = spec->text,
		.name = spec->name,
		.description = spec->description,
		.stands_for = spec->stands_for,
		.unit_mask = spec->unit_mask,
		.mask_name = spec->mask_name,
		.is_off_cpu = spec->is_off_cpu,
		.period = attr.freq || spec->is_off_cpu ? 0 : attr.sample_period,
		.frequency = spec->frequency,
		.kernel = spec->kernel,
		.user = spec->user,
		.is_clock = event_is_clock(spec),
		.precision = usage->precision,
		.type = spec->code.type,
		.config = spec->code.config,
		.group = spec->group,
		.scale = spec->scale,
		.unit = spec->unit,
		.absent_on = spec->absent_on,
		.time_enabled = usage->time_enabled,
		/* Only hardware events take turns; other gaps come of reading them in turn. */
		.time_running = event_is_hardware(spec) && usage->time_running < usage->time_enabled
					? usage->time_running
					: usage->time_enabled,
		/* A PMU that cannot exclude a mode counts it, though we drop its samples. */
		.counted = has_count && !spec->filters_modes ? usage->count : 0,
		.sampled = has_count && !spec->filters_modes ? usage->sampled : 0,
		.unseen_kernel_time = unseen_kernel_time(spec, usage, kernel_share),
		.kernel_refused = spec->kernel_refused,
	};
}

static struct error *put_events(struct run_rows *rows, struct store *store,
				const struct rotation_point *point)
{
	const struct sampler *sampler = rows->sampler;
	bool is_new = !rows->first_event;
	for (uint32_t i = 0; i < sampler->events->events.count; i++) {
		struct event_usage unused = {.precision = point->usage[i].precision};
		struct event row = run_rows_event(sampler, i, is_new ? &unused : &point->usage[i],
						  point->kernel_share);
		row.run = rows->run;
		row_id id = is_new ? 0 : rows->first_event + i;
		TRY(store_put(store, &row, &id));
		rows->first_event = id - i;
	}
	return NULL;
}

static struct error *put_cpus(const struct run_rows *rows, struct store *store,
			      const struct rotation_point *point)
{
	for (size_t i = 0; i < point->cpu_count; i++) {
		const struct pmu *core = pmu_of_cpu(rows->sampler->pmus, point->cpus[i]);
		struct cpu row = {rows->run, point->cpus[i], core ? core->name : NULL};
		TRY(store_put(store, &row, &(row_id){0}));
	}
	return NULL;
}

struct error *run_rows_init(struct run_rows *rows, struct run run, char *const *argv,
			    const struct sampler *sampler)
{
	rows->sampler = sampler;
	uname(&rows->system);
	cpu_info_read(&rows->cpu);
	for (char *const *word = argv; *word; word++) {
		text_add(&rows->command_line, "%s", word == argv ? "" : " ");
		text_add_shell_word(&rows->command_line, word == argv ? base_name(*word) : *word);
	}
	target_describe(sampler->target->options, &rows->target);
	TRY(text_check(&rows->command_line));
	TRY(text_check(&rows->target));
	run.version = PACKAGE_VERSION;
	run.origin = sampler->probes ? ORIGIN_OPTIME : ORIGIN_OPERF;
	run.host = rows->system.nodename;
	run.kernel_release = rows->system.release;
	run.architecture = rows->system.machine;
	run.cpu_model = rows->cpu.model;
	run.cpu_mhz = rows->cpu.mhz;
	run.command_line = text_string(&rows->command_line);
	run.target = text_string(&rows->target);
	rows->row = run;
	return NULL;
}

struct error *run_rows_begin(struct run_rows *rows, struct store *store,
			     const struct rotation_point *point)
{
	const struct sampler *sampler = rows->sampler;
	rows->row.started = point->wall_time;
	rows->first_event = 0;
	TRY(store_begin_run(store, &rows->row, &rows->run));
	TRY(put_cpus(rows, store, point));
	TRY(put_events(rows, store, point));
	vector_for_each(text, &sampler->events->notes)
		TRY(store_put(store, (&(struct note){rows->run, *text, false}), &(row_id){0}));
	for (size_t i = 0; sampler->probes && i < sampler->probes->plan.notes.count; i++)
		TRY(store_put(
			store,
			(&(struct note){rows->run, sampler->probes->plan.notes.items[i], true}),
			&(row_id){0}));
	return NULL;
}

struct error *run_rows_end(struct run_rows *rows, struct store *store,
			   const struct rotation_point *point)
{
	TRY(put_events(rows, store, point));
	store_set_command_end(store, point->exit_status, point->was_stopped);
	return store_commit_finished(store, point->duration);
}

void run_rows_deinit(struct run_rows *rows)
{
	text_deinit(&rows->command_line);
	text_deinit(&rows->target);
}
