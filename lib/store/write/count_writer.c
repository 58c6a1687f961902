#include "lib/store/write/count_writer.h"

/*
 * A reader adds the slices after totals_until to the totals. So the totals are rewritten only when
 * that saves readers much work, which keeps reading proportional to the stacks and writing to the
 * samples.
 */
enum {
	ENTRIES_PER_TOTAL = 4,
	SLICES_PER_TOTALS = 60,
	ENTRIES_PER_TOTALS = 1000000,
	/* Beyond this many, the totals are written a last time and dropped from memory. */
	MAX_KEPT_TOTALS = 400000,
	/* So few fit in the page that the table has anyway. */
	FREE_TOTALS = 500
};

struct written_event {
	uint64_t period;
	bool has_own_weights, is_weighed_by_field;
};

struct queued_count {
	uint64_t owner; /* what the entries of a row share */
	struct stack_count entry;
	const struct sample *sample; /* NULL for a total */
	size_t by_weight; /* 1 + where its times begin in that vector; 0 if it has all the sample's
			   */
};

struct total {
	struct total_key {
		row_id event, app, stack;
	} key;
	uint64_t count, weight;
};

struct error *count_writer_init(struct count_writer *writer, const struct connection *connection)
{
	writer->connection = connection;
	writer->totals = TABLE_OF(struct total);
	TRY(connection_prepare(
		connection,
		"INSERT INTO sample(slice, part, context, counts, base) VALUES(?, ?, ?, ?, ?)",
		&writer->add_sample));
	TRY(connection_prepare(
		connection, "INSERT INTO total(id, event, app, counts, base) VALUES(?, ?, ?, ?, ?)",
		&writer->add_total));
	TRY(connection_prepare(connection,
			       "INSERT INTO sample_time(slice, part, times) VALUES(?, ?, ?)",
			       &writer->add_times));
	TRY(connection_prepare(connection, "DELETE FROM total WHERE id > ?", &writer->drop_totals));
	TRY(connection_get_last_id(connection, "total", &writer->last_total));
	writer->settled_total = writer->last_total;
	return NULL;
}

void count_writer_deinit(struct count_writer *writer)
{
	sqlite3_finalize(writer->add_sample);
	sqlite3_finalize(writer->add_total);
	sqlite3_finalize(writer->drop_totals);
	sqlite3_finalize(writer->add_times);
	vector_free(&writer->events);
	vector_free(&writer->times);
	vector_free(&writer->by_weight);
	vector_free(&writer->queued);
	sorter_deinit(&writer->sorter);
	table_deinit(&writer->totals);
}

struct error *count_writer_set_event(struct count_writer *writer, row_id id,
				     const struct event *event)
{
	TRY(vector_extend_to(&writer->events, (size_t)id + 1));
	writer->events.items[id] = (struct written_event){
		event->period, event_has_own_weights(event), event->weight_field != NULL};
	return NULL;
}

static struct written_event event_of(const struct count_writer *writer, row_id id)
{
	return id < writer->events.count ? writer->events.items[id] : (struct written_event){0};
}

static uint64_t usual_weight(const struct count_writer *writer, row_id event, uint64_t count)
{
	return count * event_of(writer, event).period;
}

static struct error *queue(struct count_writer *writer, uint64_t owner, row_id event,
			   struct stack_count entry, const struct sample *sample)
{
	entry.has_weight = entry.weight != usual_weight(writer, event, entry.count);
	TRY(sorter_add(&writer->sorter, entry.stack, writer->queued.count));
	return vector_push(&writer->queued, (struct queued_count){owner, entry, sample, 0});
}

static int compare_weights(const void *left, const void *right)
{
	const struct sample_time *a = left, *b = right;
	return a->weight != b->weight ? COMPARE(a->weight, b->weight)
				      : COMPARE(a->offset, b->offset);
}

/* An entry for each distinct weight keeps every sample's exactly, with nothing beside its time. */
static struct error *queue_by_weight(struct count_writer *writer, row_id context,
				     const struct sample *sample)
{
	size_t first = writer->by_weight.count, end = first + sample->count;
	TRY(vector_extend_to(&writer->by_weight, end));
	struct sample_time *times = writer->by_weight.items;
	memcpy(times + first, sample->times, sample->count * sizeof(*times));
	qsort(times + first, sample->count, sizeof(*times), compare_weights);
	while (first < end) {
		struct stack_count entry = {.stack = sample->stack};
		for (size_t i = first; i < end && times[i].weight == times[first].weight; i++)
			entry.count++;
		entry.weight = entry.count * times[first].weight;
		TRY(queue(writer, context, sample->event, entry, sample));
		writer->queued.items[writer->queued.count - 1].by_weight = first + 1;
		first += entry.count;
	}
	return NULL;
}

struct error *count_writer_queue(struct count_writer *writer, row_id context,
				 const struct sample *sample)
{
	struct total_key key = {sample->event, sample->app, sample->stack};
	struct total *total = table_upsert(&writer->totals, &key, NULL);
	TRY_ALLOC(total);
	total->count += sample->count;
	total->weight += sample->weight;
	writer->untotalled++;
	if (writer->resolution && sample->times &&
	    event_of(writer, sample->event).is_weighed_by_field)
		return queue_by_weight(writer, context, sample);
	return queue(writer, context, sample->event,
		     (struct stack_count){sample->stack, sample->count, .weight = sample->weight},
		     sample);
}

static struct error *add_times(struct count_writer *writer, const struct queued_count *queued)
{
	const struct sample *sample = queued->sample;
	const struct sample_time *times =
		queued->by_weight ? &writer->by_weight.items[queued->by_weight - 1] : sample->times;
	struct time_layout layout = {writer->resolution,
				     event_of(writer, sample->event).has_own_weights};
	size_t bytes = time_layout_bytes(layout), at = writer->times.count;
	if (!at)
		writer->times_part = writer->parts;
	TRY(vector_extend_to(&writer->times, at + queued->entry.count * bytes));
	for (uint64_t i = 0; i < queued->entry.count; i++)
		time_list_put(layout, times ? times[i] : (struct sample_time){0, 1},
			      writer->times.items + at + i * bytes);
	return NULL;
}

static struct error *write_times(struct count_writer *writer)
{
	sqlite3_bind_int64(writer->add_times, 1, (int64_t)writer->slice);
	sqlite3_bind_int64(writer->add_times, 2, writer->times_part);
	sqlite3_bind_blob64(writer->add_times, 3, writer->times.items, writer->times.count,
			    SQLITE_STATIC);
	writer->times.count = 0;
	return connection_execute(writer->connection, writer->add_times);
}

/* Binds the three columns before `counts`, and gives the statement. */
typedef sqlite3_stmt *row_starter(struct count_writer *writer, uint64_t owner);

/* By owner, and then by stack. That shortens the lists, and a reader meets stacks in order. */
static struct error *sort_queue(struct count_writer *writer)
{
	TRY(sorter_sort(&writer->sorter));
	vector_for_each(next, &writer->sorter.order)
		next->key = writer->queued.items[next->index].owner;
	return sorter_sort(&writer->sorter);
}

static struct error *write_queue(struct count_writer *writer, row_starter *start_row)
{
	TRY(sort_queue(writer));
	const struct sort_key *end = writer->sorter.order.items + writer->sorter.order.count;
	struct count_list list = {0};
	uint64_t base = 0;
	vector_for_each(next, &writer->sorter.order) {
		const struct queued_count *queued = &writer->queued.items[next->index];
		struct stack_count entry = queued->entry;
		base = list.length ? base : entry.stack;
		entry.stack -= base;
		count_list_add(&list, entry);
		if (queued->sample && writer->resolution)
			TRY(add_times(writer, queued));
		if (next + 1 < end && next[1].key == next->key && list.length < COUNT_LIST_FULL)
			continue;
		sqlite3_stmt *statement = start_row(writer, next->key);
		sqlite3_bind_text(statement, 4, list.text, (int)list.length, SQLITE_STATIC);
		sqlite3_bind_int64(statement, 5, (int64_t)base);
		TRY(connection_execute(writer->connection, statement));
		list.length = 0;
		if (writer->times.count >= (next + 1 < end ? TIME_LIST_FULL : 1))
			TRY(write_times(writer));
	}
	writer->queued.count = writer->sorter.order.count = writer->by_weight.count = 0;
	return NULL;
}

static sqlite3_stmt *start_sample(struct count_writer *writer, uint64_t context)
{
	sqlite3_bind_int64(writer->add_sample, 1, (int64_t)writer->slice);
	sqlite3_bind_int64(writer->add_sample, 2, writer->parts++);
	sqlite3_bind_int64(writer->add_sample, 3, (int64_t)context);
	return writer->add_sample;
}

struct error *count_writer_flush(struct count_writer *writer, uint64_t slice)
{
	writer->parts = slice == writer->slice ? writer->parts : 0;
	writer->slice = slice;
	return writer->queued.count ? write_queue(writer, start_sample) : NULL;
}

static bool must_settle(const struct count_writer *writer)
{
	return writer->stacks_were_compacted || writer->totals.count > MAX_KEPT_TOTALS;
}

bool count_writer_totals_are_due(const struct count_writer *writer, uint64_t totals_until,
				 uint64_t slice)
{
	bool is_worth_it =
		writer->untotalled >= ENTRIES_PER_TOTAL * (uint64_t)writer->totals.count &&
		(slice >= totals_until + SLICES_PER_TOTALS ||
		 writer->untotalled >= ENTRIES_PER_TOTALS);
	return slice > writer->slice && writer->untotalled && (is_worth_it || must_settle(writer));
}

bool count_writer_last_totals_are_due(const struct count_writer *writer)
{
	return writer->totals.count <= FREE_TOTALS || writer->last_total > writer->settled_total ||
	       writer->untotalled >= 2 * (uint64_t)writer->totals.count;
}

void count_writer_settle(struct count_writer *writer)
{
	writer->untotalled = 0;
	writer->stacks_were_compacted = false;
	writer->settled_total = writer->last_total;
	table_deinit(&writer->totals);
}

static sqlite3_stmt *start_total(struct count_writer *writer, uint64_t event_and_app)
{
	sqlite3_bind_int64(writer->add_total, 1, ++writer->last_total);
	sqlite3_bind_int64(writer->add_total, 2, (int64_t)(event_and_app >> 32));
	sqlite3_bind_int64(writer->add_total, 3, (row_id)event_and_app);
	return writer->add_total;
}

struct error *count_writer_write_totals(struct count_writer *writer)
{
	sqlite3_bind_int64(writer->drop_totals, 1, writer->settled_total);
	TRY(connection_execute(writer->connection, writer->drop_totals));
	writer->last_total = writer->settled_total;
	for (size_t i = 0; i < writer->totals.count; i++) {
		const struct total *total = table_at(&writer->totals, i);
		TRY(queue(writer, (uint64_t)total->key.event << 32 | total->key.app,
			  total->key.event,
			  (struct stack_count){total->key.stack, total->count,
					       .weight = total->weight},
			  NULL));
	}
	if (writer->queued.count)
		TRY(write_queue(writer, start_total));
	vector_free(&writer->queued);
	sorter_deinit(&writer->sorter);
	writer->untotalled = 0;
	if (must_settle(writer))
		count_writer_settle(writer);
	return NULL;
}
