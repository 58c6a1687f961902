#include "daemon/perf/stack_options.h"

#include <ctype.h>
#include <sys/utsname.h>

#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "libpfm-glue/open/negotiate.h"

/* A ring holds this fraction of a second's samples, up to a size that a large machine can still
 * lock. */
enum {
	RING_FILLS_PER_SECOND = 16,
	FEWEST_SAMPLES = 8,
	MAX_RING_BYTES = 16 << 20
};
/* For events whose rate we cannot know. */
enum {
	ASSUMED_RATE = 4000
};

const char *const stack_method_names[] = {NULL, "auto", "fp", "dwarf", "lbr", NULL};

struct error *stack_options_parse_method(const char *text, struct stack_options *options)
{
	int index = 0;
	if (*text)
		TRY(parse_choice(text, stack_method_names + 1, "method", &index));
	options->method = (enum stack_method)(index + 1);
	return NULL;
}

struct error *stack_options_parse_size(const char *text, struct stack_options *options)
{
	uint64_t size;
	if (!parse_size(text, &size) || size < MIN_STACK_SIZE || size > UINT16_MAX + 1)
		return error_new("'%s' is not a size from %d bytes to 64K", text, MIN_STACK_SIZE);
	options->size = size < MAX_STACK_SIZE ? (uint32_t)size / 8 * 8 : MAX_STACK_SIZE;
	return NULL;
}

const struct unwind_arch *native_unwind_arch(bool is_32_bit)
{
	struct utsname system;
	return uname(&system) ? NULL : unwind_arch_find(system.machine, is_32_bit);
}

static bool copies_no_stack(const struct stack_options *options)
{
	return options->method == STACKS_FRAME_POINTERS || options->method == STACKS_LBR;
}

struct error *stack_options_complete(struct stack_options *options, const char *option)
{
	if (options->size && copies_no_stack(options))
		return error_new("--%s=%s copies no stack, so --stack-size has nothing to set",
				 option, stack_method_names[options->method]);
	if (options->size && !options->method)
		return error_new("--stack-size needs --%s", option);
	if (!native_unwind_arch(false) && options->method == STACKS_DWARF)
		return error_new("unwind data is understood only on x86-64 and arm64; use --%s=fp",
				 option);
	if (!native_unwind_arch(false) && options->method == STACKS_AUTO)
		options->method = STACKS_FRAME_POINTERS;
	if (!options->size && (options->method == STACKS_AUTO || options->method == STACKS_DWARF)) {
		options->size = MAX_STACK_SIZE;
		options->has_default_size = true;
	}
	return NULL;
}

void stack_options_apply(const struct stack_options *options, struct perf_event_attr *attr)
{
	if (!options->method)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* Or newer kernels' perf_event_open calls perf_allow_kernel, despite exclude_kernel. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->exclude_callchain_user = options->method == STACKS_DWARF;
	if (copies_no_stack(options))
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = unwind_arch_register_mask(native_unwind_arch(false));
	/* Probes, context switches and faults can come far faster than a timer or a counter's
	 * samples. */
	bool is_bursty =
		attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT ||
		(attr->type == PERF_TYPE_SOFTWARE && attr->config != PERF_COUNT_SW_CPU_CLOCK &&
		 attr->config != PERF_COUNT_SW_TASK_CLOCK);
	attr->sample_stack_user = options->has_default_size && is_bursty && !attr->freq
					  ? MODEST_STACK_SIZE
					  : options->size;
}

void stack_options_fit_ring(struct stack_options *options, size_t ring_bytes)
{
	if (options->has_default_size && ring_bytes < FEWEST_SAMPLES * (size_t)options->size)
		options->size = MODEST_STACK_SIZE;
}

size_t stack_options_ring_pages(const struct stack_options *options,
				const struct event_list *events)
{
	uint64_t rate = 0;
	vector_for_each(event, &events->events) {
		if (event->is_only_read)
			continue;
		rate += event->frequency                         ? event->frequency
			: event_is_clock(event) && event->period ? SECOND / event->period
								 : ASSUMED_RATE;
	}
	/* A sample takes the whole size in the ring, however little of the stack is in use. */
	size_t bytes = DEFAULT_RING_BYTES;
	while (bytes < MAX_RING_BYTES && bytes < rate * options->size / RING_FILLS_PER_SECOND)
		bytes *= 2;
	return bytes / (size_t)getpagesize();
}
