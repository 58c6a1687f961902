#include "daemon/sinks/counts.h"

#include "daemon/sinks/field_labels.h"

struct counts {
	struct sink sink;
	const struct sinks *sinks;
	struct field_labels fields;
	int_list auxiliary_events;
	uint32_t context_labels[CONTEXT_COUNT]; /* the set that has only that label, or 0 */
};

static struct error *label_context(struct counts *counts, enum interrupt_context which,
				   uint32_t *labels)
{
	const struct sink_context *context = &counts->sink.context;
	uint32_t *known = &counts->context_labels[which];
	if (which != CONTEXT_UNKNOWN && !*known) {
		const char *key = pool_intern(context->strings, CONTEXT_LABEL);
		const char *value = pool_intern(context->strings, interrupt_context_name(which));
		TRY_ALLOC(key && value);
		TRY(aggregator_label(context->aggregator, key, value, 0, known));
	}
	*labels = *known;
	return NULL;
}

static struct error *take(struct sink *sink, const struct record *record, struct thread *thread)
{
	if (record->type != RECORD_SAMPLE || record->sample.is_off_cpu)
		return NULL;
	struct counts *counts = (struct counts *)sink;
	const struct sink_context *context = &sink->context;
	TRY(tasks_find(context->tasks, thread, record->sample.cgroup));
	struct sample_key key = {.event = record->event, .task = thread->task, .cpu = record->cpu};
	uint64_t weight = record->sample.period;
	TRY(unwind_sample(context->unwinder, record, thread->process, &key.stack));
	TRY(label_context(counts, record->sample.context, &key.labels));
	TRY(sinks_label(counts->sinks, record, thread->process, &key.labels, &weight));
	TRY(field_labels_apply(&counts->fields, context, record, thread->process, &key.labels,
			       &weight));
	sink->counted += !record->sample.is_read &&
			 !int_list_contains(&counts->auxiliary_events, (int)record->event);
	struct precise_leaf leaf = context->unwinder->precise_leaf;
	return leaf.frame ? aggregator_skidded_sample(context->aggregator, key, record->time,
						      weight, leaf)
			  : aggregator_sample(context->aggregator, key, record->time, weight);
}

static struct error *carry_over(struct sink *sink, struct compaction *compaction)
{
	(void)compaction;
	struct counts *counts = (struct counts *)sink;
	memset(counts->context_labels, 0, sizeof(counts->context_labels));
	field_labels_forget(&counts->fields);
	return NULL;
}

static void deinit(struct sink *sink)
{
	field_labels_deinit(&((struct counts *)sink)->fields);
	vector_free(&((struct counts *)sink)->auxiliary_events);
}

struct error *counts_add_sink(struct sinks *sinks, const struct field_plan *fields,
			      const int_list *auxiliary_events)
{
	static const struct sink_ops ops = {
		.take = take, .carry_over = carry_over, .deinit = deinit};
	struct counts *counts = sinks_add(sinks, &ops, sizeof(*counts));
	TRY_ALLOC(counts);
	counts->sinks = sinks;
	field_labels_init(&counts->fields, fields);
	for (size_t i = 0; auxiliary_events && i < auxiliary_events->count; i++)
		TRY(vector_push(&counts->auxiliary_events, auxiliary_events->items[i]));
	return NULL;
}
