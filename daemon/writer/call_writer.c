#include "daemon/writer/call_writer.h"

static struct error *put(struct call_writer *writer, enum table_id table, uint32_t number,
			 const void *row)
{
	TRY(vector_extend_to(&writer->ids[table], (size_t)number + 1));
	return store_put_row(writer->store, table, row, &writer->ids[table].items[number]);
}

static void renumber(const struct call_writer *writer, enum table_id table, row_id *reference)
{
	if (*reference)
		*reference = writer->ids[table].items[*reference];
}

static struct error *write_single_calls(struct call_writer *writer, struct batch_calls *batch)
{
	if (batch->replaces_calls && writer->first_call)
		TRY(store_remove_calls(writer->store, writer->first_call));
	vector_for_each(call, &batch->calls) {
		row_id id = 0;
		renumber(writer, TABLE_TIMING, &call->timing);
		TRY(store_put(writer->store, call, &id));
		writer->first_call = writer->first_call ? writer->first_call : id;
	}
	return NULL;
}

struct error *call_writer_write(struct call_writer *writer, struct batch_calls *batch)
{
	vector_for_each(probe, &batch->probes) {
		probe->row.run = writer->run;
		renumber(writer, TABLE_PROBE, &probe->row.parent);
		TRY(put(writer, TABLE_PROBE, probe->number, &probe->row));
	}
	vector_for_each(timing, &batch->timings) {
		renumber(writer, TABLE_PROBE, &timing->row.probe);
		TRY(put(writer, TABLE_TIMING, timing->number, &timing->row));
	}
	vector_for_each(bucket, &batch->buckets) {
		renumber(writer, TABLE_TIMING, &bucket->row.timing);
		TRY(put(writer, TABLE_BUCKET, bucket->number, &bucket->row));
	}
	vector_for_each(counter, &batch->counters) {
		renumber(writer, TABLE_TIMING, &counter->row.timing);
		TRY(put(writer, TABLE_COUNTER, counter->number, &counter->row));
	}
	vector_for_each(number, &batch->carried_timings) {
		TRY(vector_extend_to(&writer->carried_timings, 1));
		TRY(vector_push(&writer->carried_timings,
				writer->ids[TABLE_TIMING].items[*number]));
	}
	return write_single_calls(writer, batch);
}

void call_writer_carry_over(struct call_writer *writer, struct call_writer *old)
{
	writer->ids[TABLE_PROBE] = old->ids[TABLE_PROBE];
	memset(&old->ids[TABLE_PROBE], 0, sizeof(old->ids[TABLE_PROBE]));
	writer->ids[TABLE_TIMING] = old->carried_timings;
	old->carried_timings = (row_ids){0};
	writer->first_call = old->first_call;
}

void call_writer_deinit(struct call_writer *writer)
{
	for (size_t i = 0; i < TABLE_COUNT; i++)
		vector_free(&writer->ids[i]);
	vector_free(&writer->carried_timings);
}
