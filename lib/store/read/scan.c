#include "lib/store/count_list.h"
#include "lib/store/read/reading.h"
#include "lib/store/time_list.h"

struct scan_state {
	const struct profile *profile;
	const struct profile_scan *scan;
	/* Kept to prove that no sum over the samples can overflow. */
	int64_t count, weight;
	uint64_t text_bytes; /* of this file */
	/* Steps through `sample_time` alongside `sample`. NULL if no times are wanted. */
	sqlite3_stmt *time_query;
	struct cursor time_list;
	VECTOR(struct sample_time) times;
};

static void scan_state_deinit(struct scan_state *state)
{
	sqlite3_finalize(state->time_query);
	vector_free(&state->times);
}

static bool fits_in_sums(struct scan_state *state, const struct sample *sample)
{
	return !__builtin_add_overflow(state->count, sample->count, &state->count) &&
	       !__builtin_add_overflow(state->weight, sample->weight, &state->weight);
}

static struct error *scan_memory(struct scan_state *state, const struct profile_file *file)
{
	const struct profile_scan *scan = state->scan;
	if (scan->detailed && (scan->first_slice || !scan->end_slice))
		return NULL;
	vector_for_each(kept, &file->samples) {
		if (!fits_in_sums(state, kept))
			return error_new("%s is damaged (its counts are impossibly large)",
					 file->path);
		TRY(scan->on_sample(scan->context, kept));
	}
	return NULL;
}

/* What the entries of a row of `total` or of `sample` have in common. */
static struct sample owner_of_row(const struct profile *profile, const struct profile_file *file,
				  sqlite3_stmt *query, bool is_total)
{
	int64_t first = sqlite3_column_int64(query, 0), second = sqlite3_column_int64(query, 1);
	if (is_total)
		return (struct sample){.event = resolve(file, TABLE_EVENT, first),
				       .app = resolve(file, TABLE_APP, second)};
	const struct context *context =
		&profile->contexts.items[resolve(file, TABLE_CONTEXT, second)];
	return (struct sample){.slice = (uint64_t)first,
			       .event = context->event,
			       .task = context->task,
			       .app = profile->tasks.items[context->task].app,
			       .cpu = context->cpu,
			       .labels = context->labels};
}

static struct error *impossible_sample(const struct profile_file *file)
{
	return connection_damaged(&file->source->connection,
				  "a sample has an impossible id or count");
}

static struct error *mismatched_times(const struct profile_file *file)
{
	return connection_damaged(&file->source->connection,
				  "its samples' times do not match its samples");
}

static struct error *next_time_list(struct scan_state *state, const struct profile_file *file)
{
	int status = sqlite3_step(state->time_query);
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		return connection_error(&file->source->connection);
	state->time_list = status == SQLITE_ROW ? connection_column_bytes(state->time_query, 1)
						: cursor_over("", 0);
	state->text_bytes += cursor_left(&state->time_list);
	return NULL;
}

static struct error *take_times(struct scan_state *state, const struct profile_file *file,
				struct sample *sample)
{
	const struct event *event = &state->profile->events.items[sample->event];
	struct time_layout layout = {state->profile->runs.items[event->run].resolution,
				     event_has_own_weights(event)};
	if (!layout.resolution)
		return NULL;
	if (!cursor_left(&state->time_list))
		TRY(next_time_list(state, file));
	bool is_there = sample->count <= cursor_left(&state->time_list) &&
			(uint64_t)sqlite3_column_int64(state->time_query, 0) == sample->slice;
	if (is_there)
		TRY(vector_extend_to(&state->times, sample->count));
	if (!is_there || !time_list_take(layout, &state->time_list, sample, state->times.items))
		return mismatched_times(file);
	sample->times = state->times.items;
	return NULL;
}

static struct error *scan_list(struct scan_state *state, const struct profile_file *file,
			       struct sample sample, const char *list, uint64_t base)
{
	uint64_t period = state->profile->events.items[sample.event].period;
	struct list_reader reader = {.at = list};
	struct stack_count entry;
	enum list_step step;
	while ((step = count_list_next(&reader, &entry)) == LIST_ENTRY) {
		sample.stack = resolve(file, TABLE_STACK, (int64_t)(base + entry.stack));
		sample.count = entry.count;
		sample.weight = entry.weight;
		if ((!entry.has_weight &&
		     __builtin_mul_overflow(entry.count, period, &sample.weight)) ||
		    !sample.stack || !sample.count || !fits_in_sums(state, &sample))
			return impossible_sample(file);
		if (state->time_query)
			TRY(take_times(state, file, &sample));
		TRY(state->scan->on_sample(state->scan->context, &sample));
	}
	return step == LIST_END ? NULL : impossible_sample(file);
}

static struct error *scan_query(struct scan_state *state, const struct profile_file *file,
				sqlite3_stmt *query, bool is_total)
{
	int status;
	while ((status = sqlite3_step(query)) == SQLITE_ROW) {
		struct sample owner = owner_of_row(state->profile, file, query, is_total);
		const char *list = (const char *)sqlite3_column_text(query, 2);
		/* In a crafted file, many rows can share the overflow pages of one long text. */
		state->text_bytes += (uint64_t)sqlite3_column_bytes(query, 2);
		if (state->text_bytes > most_bytes(file))
			return connection_overfull(&file->source->connection);
		int64_t base = sqlite3_column_int64(query, 3);
		if (!owner.event || !owner.app || !list || base < 0)
			return impossible_sample(file);
		TRY(scan_list(state, file, owner, list, (uint64_t)base));
	}
	return status == SQLITE_DONE ? NULL : connection_error(&file->source->connection);
}

static struct error *prepare_range(const struct profile_file *file, const char *sql, uint64_t first,
				   uint64_t end, sqlite3_stmt **query)
{
	TRY(connection_prepare(&file->source->connection, sql, query));
	sqlite3_bind_int64(*query, 1, (int64_t)first);
	sqlite3_bind_int64(*query, 2, end < INT64_MAX ? (int64_t)end : INT64_MAX);
	return NULL;
}

#define IN_RANGE " WHERE slice >= ? AND slice < ? ORDER BY slice, part"

static struct error *scan_slices(struct scan_state *state, const struct profile_file *file,
				 uint64_t first, uint64_t end)
{
	if (first >= end || first >= INT64_MAX)
		return NULL;
	const struct connection *connection = &file->source->connection;
	sqlite3_stmt *query CLEANUP(sqlite3_finalize) = NULL;
	TRY(prepare_range(file,
			  connection->format < 2
				  ? "SELECT slice, context, counts, 0 FROM sample" IN_RANGE
				  : "SELECT slice, context, counts, base FROM sample" IN_RANGE,
			  first, end, &query));
	if (state->scan->detailed && state->scan->with_times && connection->format >= 2) {
		TRY(connection_check_table(connection, "sample_time"));
		TRY(prepare_range(file, "SELECT slice, times FROM sample_time" IN_RANGE, first, end,
				  &state->time_query));
		state->time_list = cursor_over("", 0);
	}
	struct error *error = scan_query(state, file, query, false);
	if (!error && state->time_query && cursor_left(&state->time_list))
		error = mismatched_times(file);
	sqlite3_finalize(TAKE(state->time_query));
	return error;
}

static struct error *scan_totals(struct scan_state *state, const struct profile_file *file)
{
	const struct connection *connection = &file->source->connection;
	sqlite3_stmt *query CLEANUP(sqlite3_finalize) = NULL;
	TRY(connection_prepare(connection,
			       connection->format < 2
				       ? "SELECT event, app, counts, 0 FROM total"
				       : "SELECT event, app, counts, base FROM total",
			       &query));
	TRY(scan_query(state, file, query, true));

	const struct run *runs = &state->profile->runs.items[file->first[TABLE_RUN] + 1];
	for (size_t i = 0, count = file->count[TABLE_RUN]; i < count; i++) {
		uint64_t end = i + 1 < count ? runs[i + 1].first_slice : UINT64_MAX;
		if (runs[i].totals_until < runs[i].first_slice || end < runs[i].first_slice)
			return profile_bad_value(file, "run", "first_slice");
		TRY(scan_slices(state, file, runs[i].totals_until, end));
	}
	return NULL;
}

struct error *profile_scan(const struct profile *profile, const struct profile_scan *scan)
{
	if (profile->parts)
		return profile->parts->scan(profile->parts, scan);
	struct scan_state state DEINIT(scan_state_deinit) = {.profile = profile, .scan = scan};
	vector_for_each(file, &profile->files) {
		if (file->in_memory) {
			TRY(scan_memory(&state, file));
			continue;
		}
		state.text_bytes = 0;
		connection_set_step_limit(&file->source->connection, most_bytes(file));
		TRY(connection_check_table(&file->source->connection, "sample"));
		TRY(connection_check_table(&file->source->connection, "total"));
		if (scan->detailed)
			TRY(scan_slices(&state, file, scan->first_slice, scan->end_slice));
		else
			TRY(scan_totals(&state, file));
	}
	return NULL;
}
