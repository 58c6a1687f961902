#include "report/load/inlines.h"

#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/symbols/elf/demangle.h"
#include "report/load/function_key.h"

/* Far beyond what a compiler does. It bounds how much a damaged file can be made to grow. */
enum {
	MAX_INLINED_CALLS = 256
};

struct source_function {
	struct function_key key;
	row_id symbol;
	bool is_ambiguous;
};

/* The frames that were added for the functions into which a frame's code was inlined. */
struct outer_frames {
	row_id innermost, count;
};

struct expansion {
	struct profile *profile;
	struct table functions;
	bool *is_used;     /* of symbols: unify_images leaves some behind */
	id_list originals; /* for each symbol, the one that it is a clone of, or itself */
	VECTOR(struct outer_frames) outer;
	VECTOR(struct stack) stacks;
};

static void expansion_deinit(struct expansion *work)
{
	table_deinit(&work->functions);
	free(work->is_used);
	vector_free(&work->originals);
	vector_free(&work->outer);
	vector_free(&work->stacks);
}

/* Finds the image's function of this name, or else adds the model as that function. */
static struct error *find_function(struct expansion *work, struct symbol model, row_id *symbol)
{
	struct profile *profile = work->profile;
	size_t length = source_name_length(model.name);
	bool has_suffix = model.name[length];
	TRY_ALLOC(model.name = pool_intern_bytes(&profile->strings, model.name, length));
	struct source_function *function =
		table_upsert(&work->functions,
			     &(struct function_key){model.name, .image_id = model.image}, NULL);
	TRY_ALLOC(function);
	if (!function->symbol) {
		struct text readable DEINIT(text_deinit) = {0};
		if (has_suffix && demangle(model.name, &readable))
			TRY_ALLOC(model.demangled =
					  pool_intern(&profile->strings, text_string(&readable)));
		else if (has_suffix)
			model.demangled = NULL;
		function->symbol = (row_id)profile->symbols.count;
		TRY(vector_push(&profile->symbols, model));
	}
	*symbol = function->symbol;
	return NULL;
}

static bool is_clone(const struct profile *profile, const struct symbol *symbol)
{
	return symbol->named && profile->images.items[symbol->image].kind != IMAGE_JIT &&
	       symbol->name[source_name_length(symbol->name)];
}

/* Two static functions may share a name. Neither is then given the code that was made from one. */
static struct error *list_functions(struct expansion *work)
{
	struct profile *profile = work->profile;
	TRY_ALLOC(work->is_used = calloc(profile->symbols.count, sizeof(bool)));
	profile_for_each(frame, &profile->frames) {
		struct symbol *symbol = &profile->symbols.items[frame->symbol];
		if (!frame->symbol || work->is_used[frame->symbol])
			continue;
		work->is_used[frame->symbol] = true;
		symbol->image = frame->image;
		if (is_clone(profile, symbol))
			continue;
		struct source_function *function = table_upsert(
			&work->functions,
			&(struct function_key){symbol->name, .image_id = frame->image}, NULL);
		TRY_ALLOC(function);
		function->is_ambiguous |= function->symbol != 0;
		function->symbol = function->is_ambiguous ? 0 : frame->symbol;
	}
	return NULL;
}

static struct error *find_originals(struct expansion *work)
{
	for (row_id id = 0, stored = (row_id)work->profile->symbols.count; id < stored; id++) {
		struct symbol symbol = work->profile->symbols.items[id];
		row_id original = id;
		if (work->is_used[id] && is_clone(work->profile, &symbol))
			TRY(find_function(work, symbol, &original));
		TRY(vector_push(&work->originals, original));
	}
	return NULL;
}

/* The frame becomes the innermost function's. Each caller gets a copy, at the line of its call. */
static struct error *expand_frame(struct expansion *work, row_id id)
{
	struct profile *profile = work->profile;
	const struct frame whole = profile->frames.items[id];
	struct outer_frames outer = {(row_id)profile->frames.count, 0};
	for (row_id next = whole.inlining; next && outer.count < MAX_INLINED_CALLS; outer.count++) {
		const struct inlining *call = &profile->inlinings.items[next];
		struct symbol model = {.image = whole.image,
				       .section = whole.section,
				       .address = whole.address,
				       .name = call->name,
				       .demangled = call->demangled,
				       .named = true};
		TRY(find_function(work, model, &profile->frames.items[id].symbol));
		struct frame caller = whole;
		caller.file = call->file;
		caller.line = call->line;
		id = (row_id)profile->frames.count;
		TRY(vector_push(&profile->frames, caller));
		next = call->parent;
	}
	profile->frames.items[id].symbol = work->originals.items[whole.symbol];
	return vector_push(&work->outer, outer);
}

static struct error *add_stack(struct expansion *work, row_id frame, row_id *stack)
{
	if (work->stacks.count == UINT32_MAX)
		return error_new("there are too many stacks for --inline");
	TRY(vector_push(&work->stacks, (struct stack){*stack, frame}));
	*stack = (row_id)work->stacks.count - 1;
	return NULL;
}

/* The new id of a stored stack, without the functions that were inlined at its last address. */
static row_id outermost(const struct expansion *work, const id_list *moved, row_id stored)
{
	row_id stack = moved->items[stored];
	row_id inlined = work->outer.items[work->profile->stacks.items[stored].frame].count;
	while (inlined--)
		stack = work->stacks.items[stack].parent;
	return stack;
}

/*
 * A timing's stack ends at a function's entry, and that of a tail call has another entry above it.
 * An entry stands for its function, whatever code the compiler inlined at that address.
 */
static struct error *move_timings(struct expansion *work, const id_list *moved)
{
	struct profile *profile = work->profile;
	id_list tail_calls CLEANUP_VECTOR = {0}; /* by stored stack */
	if (profile->timings.count <= 1)
		return NULL;
	TRY(vector_extend_to(&tail_calls, profile->stacks.count));
	profile_for_each(timing, &profile->timings) {
		row_id stored = timing->stack, jumper = profile->stacks.items[stored].parent;
		timing->stack = outermost(work, moved, stored);
		if (!timing->is_tail_call || outermost(work, moved, jumper) == moved->items[jumper])
			continue;
		if (!tail_calls.items[stored]) {
			tail_calls.items[stored] = outermost(work, moved, jumper);
			TRY(add_stack(work, work->stacks.items[timing->stack].frame,
				      &tail_calls.items[stored]));
		}
		timing->stack = tail_calls.items[stored];
	}
	return NULL;
}

static struct error *expand_stacks(struct expansion *work, id_list *moved)
{
	struct profile *profile = work->profile;
	TRY(vector_extend_to(&work->stacks, 1));
	TRY(vector_extend_to(moved, 1));
	profile_for_each(stack, &profile->stacks) {
		struct outer_frames outer = work->outer.items[stack->frame];
		row_id id = moved->items[stack->parent];
		while (outer.count--)
			TRY(add_stack(work, outer.innermost + outer.count, &id));
		TRY(add_stack(work, stack->frame, &id));
		TRY(vector_push(moved, id));
	}
	TRY(move_timings(work, moved));
	free(profile->stacks.items);
	profile->stacks.items = TAKE(work->stacks.items);
	profile->stacks.count = work->stacks.count;
	profile->stacks.capacity = work->stacks.capacity;
	return NULL;
}

struct error *expand_inlines(struct profile *profile, id_list *moved)
{
	struct expansion work DEINIT(expansion_deinit) = {
		.profile = profile, .functions = TABLE_OF(struct source_function)};
	TRY(list_functions(&work));
	TRY(find_originals(&work));
	for (row_id id = 0, stored = (row_id)profile->frames.count; id < stored; id++)
		TRY(expand_frame(&work, id));
	return expand_stacks(&work, moved);
}
