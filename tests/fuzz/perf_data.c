/* Reads a perf.data into rounds. It stops short of the pipeline, which would open the paths. */
#include "daemon/import/perf_source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct error *read_all(FILE *stream)
{
	struct perf_source source DEINIT(perf_source_deinit);
	TRY(perf_source_open(&source, stream));
	while (!source.ended) {
		struct record_batch records DEINIT(record_batch_deinit) = {0};
		TRY(perf_source_read(&source, &records));
		/* The writer turns this number into a row id unchecked. */
		vector_for_each(record, &records.all) {
			if (record->type == RECORD_SAMPLE && record->event >= source.events)
				abort();
		}
	}
	struct text skipped DEINIT(text_deinit) = {0};
	return perf_source_list_skipped(&source, &skipped);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *stream CLEANUP(fclose) = size ? fmemopen((void *)data, size, "r") : NULL;
	if (stream)
		error_free(read_all(stream));
	return 0;
}
