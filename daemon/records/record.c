#include "daemon/records/record.h"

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
		return;
	}
	if (record->type == RECORD_HIT) {
		sampled_stack_release(TAKE(record->hit.stack));
		sampled_stack_release(TAKE(record->values));
		return;
	}
	free(TAKE(record->text));
	if (record->type == RECORD_MAP) {
		free(TAKE(record->map));
	} else if (record->type == RECORD_SEAM) {
		free(TAKE(record->seam));
	} else if (record->type == RECORD_MODULE_LOADED && record->module.layout) {
		module_deinit(record->module.layout);
		free(TAKE(record->module.layout));
	}
}

struct error *round_add(struct round *round, struct record record, const char *text)
{
	if (text)
		record.text = strdup(text);
	struct error *error =
		text && !record.text ? error_no_memory() : vector_push(&round->records, record);
	if (error)
		record_deinit(&record);
	return error;
}

struct error *round_add_map(struct round *round, struct record record,
			    const struct mapped_file *map, const char *path)
{
	record.type = RECORD_MAP;
	TRY_ALLOC(record.map = malloc(sizeof(*map)));
	*record.map = *map;
	return round_add(round, record, path);
}

void round_deinit(struct round *round)
{
	vector_for_each(record, &round->records)
		record_deinit(record);
	vector_free(&round->records);
}

struct error *round_send(struct channel *channel, struct round *round)
{
	struct round *message = malloc(sizeof(*message));
	TRY_ALLOC(message);
	*message = *round;
	*round = (struct round){0};
	return channel_send(channel, message,
			    sizeof(*message) + message->records.count * sizeof(struct record) +
				    message->stack_bytes);
}

void round_dispose(void *message)
{
	round_deinit(message);
	free(message);
}
