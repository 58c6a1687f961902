#include "report/load/timed_stacks.h"

#include <strings.h>

#include "lib/base/text.h"

struct made_image {
	const char *key;
	row_id id;
};

struct made_frame {
	struct made_frame_key {
		const char *image_path, *name;
	} key;
	row_id id;
};

struct stack_maker {
	struct profile *profile;
	struct table images, frames;
};

static void stack_maker_deinit(struct stack_maker *maker)
{
	table_deinit(&maker->images);
	table_deinit(&maker->frames);
}

/* A system call or an interval has no code, so it gets a made-up image, symbol and frame. */
static struct error *make_frame(struct stack_maker *maker, const struct probe *probe, row_id *id)
{
	struct profile *profile = maker->profile;
	struct made_image *image = table_upsert(&maker->images, &probe->image_path, NULL);
	struct made_frame *frame = table_upsert(
		&maker->frames, &(struct made_frame_key){probe->image_path, probe->name}, NULL);
	TRY_ALLOC(image && frame);
	if (!image->id) {
		struct image row = {.run = probe->run,
				    .mode = probe_mode(probe),
				    .name = or_empty(probe->image),
				    .path = or_empty(probe->image_path),
				    .names = NAMES_SYMBOL_TABLE};
		TRY(profile_add_row(&profile->images, row, &image->id));
	}
	if (!frame->id) {
		struct symbol symbol = {.image = image->id,
					.address = probe->address,
					.name = probe->name,
					.demangled = probe->demangled,
					.named = true};
		struct frame row = {.image = image->id, .address = probe->address};
		TRY(profile_add_row(&profile->symbols, symbol, &row.symbol));
		TRY(profile_add_row(&profile->frames, row, &frame->id));
	}
	*id = frame->id;
	return NULL;
}

static struct error *find_stack(struct stack_maker *maker, const struct timing *timing, row_id *id)
{
	struct profile *profile = maker->profile;
	const struct probe *probe = &profile->probes.items[timing->probe];
	struct stack stack = profile->stacks.items[timing->stack];
	/* A callee's stack ends at the target of the call instruction, which may be only a stub. */
	const char *top =
		profile->symbols.items[profile_top_frame(profile, timing->stack)->symbol].name;
	bool is_behind_stub = top && ends_with(top, "@plt") && probe->name != top;
	if (probe->kind == PROBE_SYSCALL || probe->kind == PROBE_INTERVAL || !timing->stack ||
	    is_behind_stub) {
		/* A system call's backtrace runs on into the kernel's tracing code. */
		stack.parent = timing->stack;
		while (stack.parent &&
		       profile->images.items[profile_top_frame(profile, stack.parent)->image]
				       .mode != MODE_USER)
			stack.parent = profile->stacks.items[stack.parent].parent;
		TRY(make_frame(maker, probe, &stack.frame));
	} else if (profile_top_frame(profile, timing->stack)->inlining) {
		/* The time is the function's, and not that of what was inlined at its entry. */
		struct frame frame = *profile_top_frame(profile, timing->stack);
		frame.inlining = 0;
		frame.file = profile->symbols.items[frame.symbol].file;
		frame.line = profile->symbols.items[frame.symbol].line;
		TRY(profile_add_row(&profile->frames, frame, &stack.frame));
	} else {
		*id = timing->stack;
		return NULL;
	}
	return profile_add_row(&profile->stacks, stack, id);
}

struct error *find_timed_stacks(struct profile *profile, id_list *stacks)
{
	struct stack_maker maker DEINIT(stack_maker_deinit) = {profile, TABLE_OF(struct made_image),
							       TABLE_OF(struct made_frame)};
	TRY(vector_extend_to(stacks, profile->timings.count));
	bool has_calls = false;
	profile_for_each(probe, &profile->probes)
		has_calls |= probe->kind != PROBE_INTERVAL;
	profile_for_each(timing, &profile->timings) {
		/* Lines and intervals would count the calls' time again. */
		int kind = profile->probes.items[timing->probe].kind;
		if (kind != PROBE_LINE && !(kind == PROBE_INTERVAL && has_calls))
			TRY(find_stack(&maker, timing,
				       &stacks->items[profile_id_of(timing, &profile->timings)]));
	}
	return NULL;
}

bool wants_self_time(const struct profile *profile, const struct profile_spec *spec)
{
	if (profile->events.count > 1 && !spec->events.count)
		return false;
	vector_for_each(name, &spec->events) {
		if (strcasecmp(*name, SELF_TIME_EVENT) != 0)
			return false;
	}
	profile_for_each(timing, &profile->timings) {
		if (timing->self)
			return true;
	}
	return false;
}

struct error *add_self_time_event(struct profile *profile, row_id *event)
{
	const char *name = pool_intern(&profile->strings, SELF_TIME_EVENT);
	TRY_ALLOC(name);
	struct event row = {.run = profile->probes.items[profile->probes.count - 1].run,
			    .requested = name,
			    .name = name,
			    .kernel = true,
			    .user = true,
			    .is_clock = true,
			    .scale = 1};
	return profile_add_row(&profile->events, row, event);
}
