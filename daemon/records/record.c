#include "daemon/records/record.h"

#include "daemon/records/run_description.h"
#include "lib/base/text.h"
#include "lib/base/work_queue.h"

size_t length_without_deleted(const char *path)
{
	static const char mark[] = " (deleted)";
	return strlen(path) - (ends_with(path, mark) ? strlen(mark) : 0);
}

void record_deinit(struct record *record)
{
	if (record->type == RECORD_SAMPLE) {
		sampled_stack_release(TAKE(record->sample.stack));
		hit_values_release(TAKE(record->sample.branches));
		hit_values_release(TAKE(record->values));
		return;
	}
	if (record->type == RECORD_HIT) {
		sampled_stack_release(TAKE(record->hit.stack));
		hit_values_release(TAKE(record->values));
		return;
	}
	free(TAKE(record->text));
	if (record->type == RECORD_MAP || record->type == RECORD_DATA_MAP) {
		free(TAKE(record->map));
	} else if (record->type == RECORD_ROTATE) {
		rotation_point_destroy(TAKE(record->point));
	} else if (record->type == RECORD_MODULE_LOADED && record->module.layout) {
		module_deinit(record->module.layout);
		free(TAKE(record->module.layout));
	}
}

struct error *record_batch_add(struct record_batch *records, struct record record, const char *text)
{
	if (text)
		record.text = strdup(text);
	struct error *error =
		text && !record.text ? error_no_memory() : vector_push(&records->all, record);
	if (error)
		record_deinit(&record);
	return error;
}

struct error *record_batch_add_map(struct record_batch *records, struct record record,
				   const struct mapped_file *map, const char *path)
{
	record.type = record.type == RECORD_DATA_MAP ? RECORD_DATA_MAP : RECORD_MAP;
	TRY_ALLOC(record.map = malloc(sizeof(*map)));
	*record.map = *map;
	return record_batch_add(records, record, path);
}

void record_batch_deinit(struct record_batch *records)
{
	vector_for_each(record, &records->all)
		record_deinit(record);
	vector_free(&records->all);
}

size_t record_batch_size(const struct record_batch *records)
{
	return sizeof(*records) + records->all.count * sizeof(struct record) + records->stack_bytes;
}

struct error *record_batch_send(struct work_queue *queue, struct record_batch *records,
				bool is_urgent)
{
	struct record_batch *message = malloc(sizeof(*message));
	TRY_ALLOC(message);
	*message = *records;
	*records = (struct record_batch){0};
	return (is_urgent ? work_queue_send : work_queue_leave)(queue, message,
								record_batch_size(message));
}

void record_batch_dispose(void *message)
{
	record_batch_deinit(message);
	free(message);
}
