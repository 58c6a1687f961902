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
	struct sample_key key = {
		.event = record->event, .task = thread->task, .stack = stack, .cpu = record->cpu};
	return leaf.frame ? aggregator_skidded_sample(context->aggregator, key, record->time,
						      record->sample.period, leaf)
			  : aggregator_sample(context->aggregator, key, record->time,
					      record->sample.period);
}

struct error *counts_add_sink(struct sinks *sinks)
{
	static const struct sink_ops ops = {.take = take};
	return sinks_add(sinks, &ops, sizeof(struct sink)) ? NULL : error_no_memory();
}
