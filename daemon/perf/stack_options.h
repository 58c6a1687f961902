/* Whether and how stacks are recorded. */
#ifndef OPLITE_DAEMON_PERF_STACK_OPTIONS_H
#define OPLITE_DAEMON_PERF_STACK_OPTIONS_H

#include "lib/symbols/elf/unwind_rule.h"
#include "libpfm-glue/event.h"

enum stack_method {
	STACKS_NONE,
	STACKS_AUTO,
	STACKS_FRAME_POINTERS,
	STACKS_DWARF,
	STACKS_LBR
};
extern const char *const stack_method_names[]; /* NULL for STACKS_NONE */

/*
 * The default is the most that a record can hold: a third of clang's stacks are over 32 KiB, and
 * perf_output_sample_ustack stops copying where a stack ends. But every sample reserves the whole
 * size in its ring, so bursty events and small rings get the modest size.
 */
enum {
	MODEST_STACK_SIZE = 32768,
	MIN_STACK_SIZE = 256,
	MAX_STACK_SIZE = 65528
};

struct stack_options {
	enum stack_method method;
	uint32_t size; /* of each sample's copy of the user stack */
	bool has_default_size;
};

struct error *stack_options_parse_method(const char *text, struct stack_options *options);
struct error *stack_options_parse_size(const char *text, struct stack_options *options);
/* Fills in the defaults, for this machine. `option` is the long name of -g, for errors. */
struct error *stack_options_complete(struct stack_options *options, const char *option);
/* NULL if tasks of this width cannot be unwound on this machine. */
const struct unwind_arch *native_unwind_arch(bool is_32_bit);
void stack_options_apply(const struct stack_options *options, struct perf_event_attr *attr);
/* Makes a default size modest if the ring would hold only a few samples. */
void stack_options_fit_ring(struct stack_options *options, size_t ring_bytes);
/* Enough for what the events can produce between two drains. */
size_t stack_options_ring_pages(const struct stack_options *options,
				const struct event_list *events);

#endif
