/* optime --deepest-stack: a source with no events of its own, and a sink for its one result. */
#include "daemon/ftrace/stack_tracer.h"
#include "daemon/recorder/mode.h"

struct stack_source {
	struct event_source source;
	struct stack_tracer tracer;
	struct error *failure; /* to start */
	struct pool strings;
	deepest_frames frames;
};

struct stack_sink {
	struct sink sink;
	const deepest_frames *frames;
};

struct stack_mode {
	struct recorder_mode mode;
	struct stack_source stack;
};

static struct error *open_nothing(struct event_source *source, const struct opening *opening)
{
	(void)source;
	(void)opening;
	return NULL;
}

static struct error *describe(struct event_source *source, struct run_description *description)
{
	(void)source;
	description->run.origin = ORIGIN_OPTIME;
	return NULL;
}

static void start(struct event_source *source)
{
	struct stack_source *stack = (struct stack_source *)source;
	stack->failure = stack_tracer_start(&stack->tracer);
}

static struct error *after_drain(struct event_source *source, struct record_batch *records,
				 bool is_last)
{
	(void)records;
	struct stack_source *stack = (struct stack_source *)source;
	TRY(TAKE(stack->failure));
	return is_last ? stack_tracer_stop(&stack->tracer, &stack->strings, &stack->frames) : NULL;
}

static struct error *open_source(struct recorder_mode *mode, const struct perf_host *host,
				 struct live_options *live)
{
	static const struct event_source_ops ops = {.open = open_nothing,
						    .describe = describe,
						    .start = start,
						    .after_drain = after_drain};
	(void)host;
	struct stack_source *stack = &((struct stack_mode *)mode)->stack;
	stack->source.ops = &ops;
	live->source = &stack->source;
	return stack_tracer_claim(&stack->tracer);
}

static struct error *take_nothing(struct sink *sink, const struct record *record,
				  struct thread *thread)
{
	(void)sink;
	(void)record;
	(void)thread;
	return NULL;
}

static struct error *add_frames(struct sink *sink, uint64_t end_time)
{
	(void)end_time;
	vector_for_each(frame, ((struct stack_sink *)sink)->frames)
		TRY(vector_push(&sink->context.batch->calls.deepest_frames, *frame));
	sink->counted = 1;
	return NULL;
}

static struct error *add_sinks(struct recorder_mode *mode, struct sinks *sinks)
{
	static const struct sink_ops ops = {.take = take_nothing, .finish = add_frames};
	struct stack_sink *sink = sinks_add(sinks, &ops, sizeof(*sink));
	TRY_ALLOC(sink);
	sink->frames = &((struct stack_mode *)mode)->stack.frames;
	return NULL;
}

static void close_source(struct recorder_mode *mode)
{
	struct stack_source *stack = &((struct stack_mode *)mode)->stack;
	stack_tracer_close(&stack->tracer);
	error_free(stack->failure);
	vector_free(&stack->frames);
	pool_deinit(&stack->strings);
}

struct error *record_deepest_stack(struct recorder_options *options, struct recorder_result *result)
{
	struct stack_mode stack = {.mode = {.unit = "stack",
					    .ends_in_report = true,
					    .open_source = open_source,
					    .add_sinks = add_sinks,
					    .close = close_source}};
	return record(options, &stack.mode, result);
}
