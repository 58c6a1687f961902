#include "daemon/sinks/sink.h"

void *sinks_add(struct sinks *sinks, const struct sink_ops *ops, size_t size)
{
	struct sink *sink CLEANUP(free) = calloc(1, size);
	struct error *error CLEANUP(error_free) = sink ? vector_push(&sinks->all, sink) : NULL;
	if (!sink || error)
		return NULL;
	*sink = (struct sink){.ops = ops, .context = sinks->context};
	return TAKE(sink);
}

void sinks_deinit(struct sinks *sinks)
{
	vector_for_each(sink, &sinks->all) {
		if ((*sink)->ops->deinit)
			(*sink)->ops->deinit(*sink);
		free(*sink);
	}
	vector_free(&sinks->all);
}

struct error *sinks_take(struct sinks *sinks, const struct record *record, struct thread *thread)
{
	vector_for_each(sink, &sinks->all)
		TRY((*sink)->ops->take(*sink, record, thread));
	return NULL;
}

struct error *sinks_label(const struct sinks *sinks, const struct record *record,
			  const struct process *process, uint32_t *labels, uint64_t *weight)
{
	vector_for_each(sink, &sinks->all) {
		if ((*sink)->ops->label)
			TRY((*sink)->ops->label(*sink, record, process, labels, weight));
	}
	return NULL;
}

struct error *sinks_flush(struct sinks *sinks, uint64_t time)
{
	vector_for_each(sink, &sinks->all) {
		if ((*sink)->ops->flush)
			TRY((*sink)->ops->flush(*sink, time));
	}
	return NULL;
}

struct error *sinks_carry_over(struct sinks *sinks, struct compaction *compaction)
{
	vector_for_each(sink, &sinks->all) {
		if ((*sink)->ops->carry_over)
			TRY((*sink)->ops->carry_over(*sink, compaction));
	}
	return NULL;
}

struct error *sinks_finish(struct sinks *sinks, uint64_t end_time)
{
	vector_for_each(sink, &sinks->all) {
		if ((*sink)->ops->finish)
			TRY((*sink)->ops->finish(*sink, end_time));
	}
	return NULL;
}

uint64_t sinks_counted(const struct sinks *sinks)
{
	uint64_t counted = 0;
	vector_for_each(sink, &sinks->all)
		counted += (*sink)->counted;
	return counted;
}
