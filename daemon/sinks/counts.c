#include "daemon/sinks/counts.h"

static struct error *take(struct sink *sink, const struct record *record, struct thread *thread)
{
	if (record->type != RECORD_SAMPLE || record->sample.is_off_cpu)
		return NULL;
	const struct sink_context *context = &sink->context;
	uint32_t stack;
	TRY(tasks_find(context->tasks, thread, record->sample.cgroup));
	TRY(unwind_sample(context->unwinder, record, thread->process, &stack));
	sink->counted++;
	struct precise_leaf leaf = context->unwinder->precise_leaf;
	return leaf.frame ? aggregator_skidded_sample(context->aggregator, record, thread->task,
						      stack, leaf)
			  : aggregator_sample(context->aggregator, record, thread->task, stack);
}

struct error *counts_add_sink(struct sinks *sinks)
{
	static const struct sink_ops ops = {.take = take};
	return sinks_add(sinks, &ops, sizeof(struct sink)) ? NULL : error_no_memory();
}
