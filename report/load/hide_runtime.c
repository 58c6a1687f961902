#include "report/load/hide_runtime.h"

#include "lib/symbolize/runtimes.h"
#include "report/load/function_key.h"
#include "report/load/hide_kernel.h"

enum code_kind {
	CODE_UNSEEN,
	CODE_NATIVE,   /* always stays: extensions, an embedding program and the kernel */
	CODE_SUPPORT,  /* stays only if native code called it */
	CODE_RUNTIME,  /* never stays */
	CODE_FUNCTION, /* of a language */
	CODE_UNNAMED,  /* made at run time, so inside a runtime it may be any function */
	CODE_OTHER_JIT /* inside a runtime that compiles, one of its stubs */
};

struct code {
	uint8_t kind, runtime, task;
	row_id symbol; /* of a function: the one that all its tiers share */
};

/* A stored stack's state, which follows from its parent's and from its own frame. */
struct path_state {
	row_id kept;      /* the new stack of the frames that stay */
	uint8_t runtime;  /* the one that the stack has entered last */
	uint8_t task;     /* the outermost that its frames show */
	bool is_inside;   /* the innermost frame, apart from support code, is not native */
	bool is_gap;      /* the innermost frame is a placeholder, such as [missing caller] */
	bool has_owner;   /* `kept` has a function or a stand-in, which takes the runtime's time */
	bool has_content; /* it has more than the code that starts a thread */
};

struct shared_symbol {
	struct function_key key;
	row_id id;
};

struct new_stack {
	struct stack key;
	row_id id;
};

struct fold {
	struct profile *profile;
	VECTOR(struct code) images, symbols;
	id_list frames; /* each one's copy with the shared symbol, if it needs one */
	VECTOR(struct path_state) paths;
	struct table functions, stacks;
	bool is_seen[RUNTIMES], has_functions[RUNTIMES];
	row_id stand_in_image, stand_ins[RUNTIMES][RUNTIME_TASKS]; /* frames */
};

static void fold_deinit(struct fold *fold)
{
	vector_free(&fold->images);
	vector_free(&fold->symbols);
	vector_free(&fold->frames);
	vector_free(&fold->paths);
	table_deinit(&fold->functions);
	table_deinit(&fold->stacks);
}

static struct code classify_image(const struct image *image)
{
	if (image->mode != MODE_USER || image->kind == IMAGE_UNKNOWN)
		return (struct code){.kind = CODE_NATIVE};
	if (image->kind == IMAGE_ANONYMOUS || image->kind == IMAGE_JIT)
		return (struct code){.kind = CODE_UNNAMED};
	if (image->kind == IMAGE_VDSO || is_support_library(image->path))
		return (struct code){.kind = CODE_SUPPORT};
	enum runtime runtime = runtime_of_library(image->path);
	/* A launcher stays native until its runtime has been seen. */
	return runtime ? (struct code){.kind = CODE_RUNTIME, .runtime = runtime}
		       : (struct code){.kind = CODE_NATIVE,
				       .runtime = runtime_of_launcher(image->path)};
}

/* "[ambiguous: A or B]" is one function if A and B are two of its tiers. */
static struct error *resolve_ambiguity(const char *names, struct text *plain, struct code *code)
{
	const char *middle = strstr(names, " or ");
	code->kind = CODE_UNNAMED;
	if (!middle || !ends_with(middle, "]"))
		return NULL;
	const char *rest = middle + strlen(" or ");
	char *first CLEANUP(free) = strndup(names, (size_t)(middle - names));
	char *second CLEANUP(free) = strndup(rest, strlen(rest) - 1);
	TRY_ALLOC(first && second);
	struct text other DEINIT(text_deinit) = {0};
	enum runtime runtime = runtime_of_function(first, plain);
	if (runtime_of_function(second, &other) == runtime &&
	    !strcmp(text_string(plain), text_string(&other)))
		code->runtime = runtime;
	return text_check(&other);
}

static struct error *classify_jit_symbol(struct fold *fold, const struct frame *frame,
					 struct code *code)
{
	static const char ambiguous[] = "[ambiguous: ";
	struct profile *profile = fold->profile;
	struct symbol symbol = profile->symbols.items[frame->symbol];
	const char *name = symbol_readable_name(&symbol);
	struct text plain DEINIT(text_deinit) = {0};
	if (starts_with(name, ambiguous))
		TRY(resolve_ambiguity(name + strlen(ambiguous), &plain, code));
	else if (!(code->runtime = runtime_of_function(name, &plain)))
		code->kind = runtime_of_stub(name) ? CODE_RUNTIME : CODE_OTHER_JIT;
	if (!code->runtime) {
		code->runtime = runtime_of_stub(name);
		return NULL;
	}
	TRY(text_check(&plain));
	TRY_ALLOC(symbol.name = pool_intern(&profile->strings, text_string(&plain)));
	struct shared_symbol *shared =
		table_upsert(&fold->functions,
			     &(struct function_key){symbol.name, .image_id = frame->image}, NULL);
	TRY_ALLOC(shared);
	symbol.demangled = NULL;
	if (!shared->id && symbol.name == name)
		shared->id = frame->symbol;
	else if (!shared->id)
		TRY(profile_add_row(&profile->symbols, symbol, &shared->id));
	code->kind = CODE_FUNCTION;
	code->symbol = shared->id;
	fold->has_functions[code->runtime] = true;
	return NULL;
}

static struct error *classify_symbol(struct fold *fold, const struct frame *frame)
{
	struct code *code = &fold->symbols.items[frame->symbol];
	*code = fold->images.items[frame->image];
	if (fold->profile->images.items[frame->image].kind == IMAGE_JIT)
		TRY(classify_jit_symbol(fold, frame, code));
	const struct symbol *symbol = &fold->profile->symbols.items[frame->symbol];
	code->task = runtime_task_of(code->runtime, symbol_readable_name(symbol));
	fold->is_seen[code->runtime] |=
		code->kind != CODE_NATIVE || runtime_has_symbol(code->runtime, symbol->name);
	return NULL;
}

static struct error *classify(struct fold *fold)
{
	struct profile *profile = fold->profile;
	TRY(vector_extend_to(&fold->images, 1));
	profile_for_each(image, &profile->images)
		TRY(vector_push(&fold->images, classify_image(image)));
	TRY(vector_extend_to(&fold->symbols, profile->symbols.count));
	profile_for_each(frame, &profile->frames) {
		struct code image = fold->images.items[frame->image];
		fold->is_seen[image.runtime] |= image.kind == CODE_RUNTIME;
		if (frame->symbol && !fold->symbols.items[frame->symbol].kind)
			TRY(classify_symbol(fold, frame));
	}
	return vector_extend_to(&fold->frames, profile->frames.count);
}

/* What a frame is, given what called it. */
static struct code code_under(const struct fold *fold, const struct path_state *caller, row_id id)
{
	const struct frame *frame = &fold->profile->frames.items[id];
	struct code code = frame->symbol ? fold->symbols.items[frame->symbol]
					 : fold->images.items[frame->image];
	if (code.kind == CODE_NATIVE && code.runtime && fold->is_seen[code.runtime])
		code.kind = CODE_RUNTIME;
	if (code.kind == CODE_RUNTIME || code.kind == CODE_FUNCTION || code.kind == CODE_NATIVE)
		return code;
	code.runtime = caller->runtime;
	if (code.kind == CODE_SUPPORT)
		code.kind = caller->is_inside ? CODE_RUNTIME : CODE_SUPPORT;
	else if (code.kind == CODE_UNNAMED)
		code.kind = caller->is_inside ? CODE_FUNCTION : CODE_NATIVE;
	else /* Python makes no stubs, so under it this is another JIT's work, such as Numba's. */
		code.kind = (caller->is_inside || caller->is_gap) && caller->runtime &&
					    caller->runtime != RUNTIME_PYTHON
				    ? CODE_RUNTIME
				    : CODE_NATIVE;
	return code;
}

/* Extends *stack by a frame. `stored` is used again if it is that very stack. */
static struct error *extend(struct fold *fold, row_id frame, row_id stored, row_id *stack)
{
	struct profile *profile = fold->profile;
	struct stack wanted = {*stack, frame}, old = profile->stacks.items[stored];
	if (old.parent == wanted.parent && old.frame == wanted.frame) {
		*stack = stored;
		return NULL;
	}
	if (profile->stacks.count >= FOLDED_STACK)
		return error_new("there are too many stacks for --hide-runtime");
	struct new_stack *known = table_upsert(&fold->stacks, &wanted, NULL);
	TRY_ALLOC(known);
	if (!known->id)
		TRY(profile_add_row(&profile->stacks, wanted, &known->id));
	*stack = known->id;
	return NULL;
}

static struct error *add_stand_in(struct fold *fold, const struct path_state *path, row_id *frame)
{
	struct profile *profile = fold->profile;
	struct image image = {.run = 1, .kind = IMAGE_JIT, .names = NAMES_KERNEL};
	TRY_ALLOC(image.name = image.path = pool_intern(&profile->strings, "[runtime]"));
	if (!fold->stand_in_image)
		TRY(profile_add_row(&profile->images, image, &fold->stand_in_image));
	const char *task = runtime_task_name(path->task);
	struct symbol symbol = {.image = fold->stand_in_image, .named = true};
	TRY_ALLOC(symbol.name = pool_format(&profile->strings, "[%s runtime%s%s]",
					    runtime_name(path->runtime), task ? ": " : "",
					    or_empty(task)));
	/* Exports tell an image's functions apart by their addresses. */
	symbol.address = (uint64_t)path->runtime * RUNTIME_TASKS + path->task;
	struct frame row = {.image = symbol.image, .address = symbol.address};
	TRY(profile_add_row(&profile->symbols, symbol, &row.symbol));
	return profile_add_row(&profile->frames, row, frame);
}

/* The new stack of a sample that ends here, and so the caller of native code beneath it. */
static struct error *find_end(struct fold *fold, const struct path_state *path, row_id *stack)
{
	*stack = path->kept;
	if (!path->is_inside || path->has_owner)
		return NULL;
	row_id *frame = &fold->stand_ins[path->runtime][path->task];
	if (!*frame)
		TRY(add_stand_in(fold, path, frame));
	return extend(fold, *frame, 0, stack);
}

static struct error *share_frame(struct fold *fold, row_id symbol, row_id *id)
{
	struct frame frame = fold->profile->frames.items[*id];
	if (!symbol || symbol == frame.symbol)
		return NULL;
	frame.symbol = symbol;
	if (!fold->frames.items[*id])
		TRY(profile_add_row(&fold->profile->frames, frame, &fold->frames.items[*id]));
	*id = fold->frames.items[*id];
	return NULL;
}

static bool is_program_entry(const struct profile *profile, struct stack stack)
{
	return !stack.parent &&
	       same_text(profile->symbols.items[profile->frames.items[stack.frame].symbol].name,
			 "_start");
}

static struct error *fold_stack(struct fold *fold, row_id id)
{
	struct stack stack = fold->profile->stacks.items[id];
	struct path_state path = fold->paths.items[stack.parent];
	struct code code = code_under(fold, &path, stack.frame);
	bool is_inside = code.kind == CODE_RUNTIME || code.kind == CODE_FUNCTION;
	if (is_inside) {
		path.kept = path.has_content ? path.kept : 0;
		path.task = path.task && path.runtime == code.runtime ? path.task : code.task;
		path.runtime = code.runtime;
	} else {
		TRY(find_end(fold, &path, &path.kept));
		path.has_owner |= path.is_inside;
	}
	if (code.kind != CODE_RUNTIME) {
		TRY(share_frame(fold, code.symbol, &stack.frame));
		TRY(extend(fold, stack.frame, id, &path.kept));
	}
	path.is_inside = is_inside;
	const struct profile *profile = fold->profile;
	path.is_gap = profile->images.items[profile->frames.items[stack.frame].image].kind ==
		      IMAGE_UNKNOWN;
	path.has_owner |= code.kind == CODE_FUNCTION;
	path.has_content |= code.kind != CODE_SUPPORT && !is_program_entry(fold->profile, stack);
	return vector_push(&fold->paths, path);
}

static struct error *move_timings(struct fold *fold)
{
	struct profile *profile = fold->profile;
	profile_for_each(timing, &profile->timings) {
		row_id stored = timing->stack;
		struct stack stack = profile->stacks.items[stored];
		if (!stored)
			continue;
		TRY(find_end(fold, &fold->paths.items[stack.parent], &timing->stack));
		TRY(extend(fold, stack.frame, stored, &timing->stack));
	}
	return NULL;
}

struct error *hide_runtime(struct profile *profile, id_list *moved, bool moves_timings,
			   struct runtime_findings *findings)
{
	struct fold fold DEINIT(fold_deinit) = {.profile = profile,
						.functions = TABLE_OF(struct shared_symbol),
						.stacks = TABLE_OF(struct new_stack)};
	row_id count = (row_id)profile->stacks.count;
	TRY(classify(&fold));
	TRY(vector_extend_to(&fold.paths, 1));
	/* A stack comes after its parent, so one pass does. */
	for (row_id id = 1; id < count; id++)
		TRY(fold_stack(&fold, id));
	for (row_id id = 0, stored = moved->count ? 0 : count; id < stored; id++)
		TRY(vector_push(moved, id));
	vector_for_each(stack, moved) {
		row_id mark = *stack & FOLDED_STACK;
		TRY(find_end(&fold, &fold.paths.items[*stack & ~mark], stack));
		*stack |= mark;
	}
	*findings = (struct runtime_findings){0};
	for (enum runtime runtime = NO_RUNTIME + 1; runtime < RUNTIMES; runtime++) {
		findings->has_functions |= fold.has_functions[runtime];
		if (fold.is_seen[runtime] && !fold.has_functions[runtime])
			findings->unnamed = runtime_name(runtime);
	}
	return moves_timings ? move_timings(&fold) : NULL;
}

bool profile_has_jit_code(const struct profile *profile)
{
	profile_for_each(image, &profile->images) {
		if (image->kind == IMAGE_JIT)
			return true;
	}
	return false;
}
