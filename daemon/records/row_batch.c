#include "daemon/records/row_batch.h"

void image_source_deinit(struct image_source *source)
{
	close_fd(&source->fd);
	module_deinit(&source->module);
}

void row_batch_deinit(struct row_batch *batch)
{
	vector_for_each(source, &batch->images)
		image_source_deinit(source);
	vector_free(&batch->images);
	vector_free(&batch->frames);
	vector_free(&batch->renamed_frames);
	vector_free(&batch->inlined_calls);
	vector_free(&batch->stacks);
	vector_free(&batch->tasks);
	vector_free(&batch->samples);
	vector_free(&batch->losses);
	vector_free(&batch->skids);
	vector_free(&batch->branches);
	vector_free(&batch->labels);
	vector_free(&batch->times);
	vector_free(&batch->calls.deepest_frames);
	vector_free(&batch->calls.probes);
	vector_free(&batch->calls.timings);
	vector_free(&batch->calls.buckets);
	vector_free(&batch->calls.counters);
	vector_free(&batch->calls.calls);
	vector_free(&batch->calls.carried_timings);
	vector_free(&batch->notes);
	vector_free(&batch->closed_images);
	pool_deinit(&batch->strings);
	rotation_point_destroy(TAKE(batch->point));
}

struct error *row_batch_add_note(struct row_batch *batch, const char *note)
{
	TRY_ALLOC(note);
	return vector_push(&batch->notes, note);
}
