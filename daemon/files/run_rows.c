#include "daemon/files/run_rows.h"

struct error *run_rows_begin(struct store *store, const struct run_description *description,
			     struct run_ids *ids)
{
	*ids = (struct run_ids){0};
	TRY(store_begin_run(store, &description->run, &ids->run));
	vector_for_each(cpu, &description->cpus)
		TRY(store_put(store, (&(struct cpu){ids->run, cpu->number, cpu->core_kind}),
			      &(row_id){0}));
	vector_for_each(event, &description->events) {
		struct event row = *event;
		row_id id = 0;
		row.run = ids->run;
		TRY(store_put(store, &row, &id));
		ids->first_event = ids->first_event ? ids->first_event : id;
	}
	vector_for_each(note, &description->notes)
		TRY(store_put(store, (&(struct note){ids->run, note->text, note->is_warning}),
			      &(row_id){0}));
	return NULL;
}

struct error *run_rows_end(struct store *store, struct run_ids ids,
			   const struct rotation_point *point)
{
	for (uint32_t i = 0; i < point->events.count; i++) {
		struct event row = point->events.items[i];
		row.run = ids.run;
		TRY(store_put(store, &row, &(row_id){ids.first_event + i}));
	}
	store_set_command_end(store, point->exit_status, point->was_stopped);
	return store_commit_finished(store, point->duration);
}
