#include "daemon/probes/plan/resolve.h"

#include <inttypes.h>

enum {
	MAX_NESTING = 16, /* of anonymous records and base classes */
	MAX_SEARCHED = 10000,
	MAX_OFFSET = INT32_MAX - TEXT_BYTES
};

struct resolver {
	struct plan *plan;
	const struct planned_probe *probe;
	struct probe_fetches *fetches;
};

/* A value that is part of the way through an expression. */
struct operand {
	struct data_type type;
	int argument;     /* its place, if it is an argument itself */
	const char *base; /* otherwise, the fetch that gives the address of its object */
	uint64_t bit_offset;
	unsigned bits; /* of a bit field */
	uint8_t check; /* in a uprobe, the one that holds `base` */
};

static const struct call_arch *arch_of(const struct resolver *resolver)
{
	return resolver->probe->arch ? resolver->probe->arch : call_arch_native();
}

/* The kernel loads a whole word for each pointer, which is wrong for a 32-bit program. */
static bool can_read_memory(const struct resolver *resolver)
{
	return resolver->probe->arch && resolver->probe->arch->word_size == sizeof(uint64_t);
}

static struct data_type untyped(const struct resolver *resolver)
{
	return (struct data_type){.class = TYPE_INTEGER, .size = arch_of(resolver)->word_size};
}

static struct error *memory_place(struct resolver *resolver, const char *base, uint64_t offset,
				  const char **place)
{
	TRY_ALLOC(*place = pool_format(&resolver->plan->strings, "+%" PRIu64 "(%s)", offset, base));
	return offset <= MAX_OFFSET && fetch_place_fits(*place)
		       ? NULL
		       : error_new("it is too long a path for the kernel to follow");
}

static struct error *argument_place(struct resolver *resolver, unsigned argument,
				    const char **place)
{
	const struct call_arch *arch = arch_of(resolver);
	if (argument >= arch->argument_count)
		return memory_place(resolver, "$stack",
				    arch->stack_arguments +
					    (uint64_t)(argument - arch->argument_count) *
						    arch->word_size,
				    place);
	*place = arch->arguments[argument];
	return NULL;
}

static struct error *add_place(struct resolver *resolver, enum fetch_area area, const char *place,
			       uint8_t *number)
{
	*number = fetches_add(resolver->fetches, area, place);
	return *number ? NULL
		       : error_new("one probe can read at most %d numbers and %d strings",
				   MAX_WORDS, MAX_TEXTS);
}

/* Replaces a pointer by what it points to. */
static struct error *follow(struct resolver *resolver, struct operand *operand)
{
	if (!can_read_memory(resolver))
		return error_new("pointers are not followed in %s",
				 resolver->probe->arch ? "a 32-bit program" : "a system call");
	const char *place;
	TRY(operand->base ? memory_place(resolver, operand->base, operand->bit_offset / 8, &place)
			  : argument_place(resolver, (unsigned)operand->argument, &place));
	uint8_t check = 0;
	if (!resolver->fetches->in_kernel) {
		TRY(add_place(resolver, AREA_CHECKS, place, &check));
		resolver->fetches->parents[check - 1] = operand->check;
	}
	*operand = (struct operand){
		.type = type_target(&operand->type), .base = place, .check = check};
	return NULL;
}

struct member_search {
	const char *name;
	struct data_member found;
	struct text seen;
	unsigned visits;
};

/* A record's own members hide those of its base classes. */
static bool find_member(const struct data_type *record, int depth, struct member_search *search)
{
	struct data_member member;
	for (int pass = 0; pass < 2 && depth < MAX_NESTING; pass++) {
		for (unsigned i = 0;
		     search->visits++ < MAX_SEARCHED && record->reader->member(record, i, &member);
		     i++) {
			if (!pass && same_text(member.name, search->name)) {
				search->found = member;
				return true;
			}
			if (!pass && member.name)
				text_add_item(&search->seen, ", ", member.name);
			if (pass && !member.name && member.type.class == TYPE_RECORD &&
			    find_member(&member.type, depth + 1, search)) {
				search->found.bit_offset += member.bit_offset;
				return true;
			}
		}
	}
	return false;
}

static struct error *take_member(struct resolver *resolver, const char *name,
				 struct operand *operand)
{
	if (operand->type.class == TYPE_POINTER)
		TRY(follow(resolver, operand));
	const struct data_type *record = &operand->type;
	const char *record_name = record->name ? record->name : "that struct";
	if (record->class != TYPE_RECORD)
		return error_new("what comes before '%s' is not a struct or a pointer to one",
				 name);
	if (record->is_incomplete)
		return error_new(
			"%s is only declared in this function's debug data; probe a function whose source file defines it",
			record_name);
	struct member_search search = {.name = name};
	bool is_found = find_member(record, 0, &search);
	struct text seen DEINIT(text_deinit) = search.seen;
	if (!is_found)
		return error_new("%s has no member '%s'; its members are %s", record_name, name,
				 seen.length ? seen.data : "none");
	operand->type = search.found.type;
	operand->bit_offset += search.found.bit_offset;
	operand->bits = search.found.bits;
	return NULL;
}

static struct error *take_element(struct resolver *resolver, uint64_t index,
				  struct operand *operand)
{
	uint64_t size = 0;
	if (operand->type.class == TYPE_POINTER) {
		TRY(follow(resolver, operand));
	} else if (operand->type.class == TYPE_ARRAY) {
		size = operand->type.size;
		operand->type = type_target(&operand->type);
	} else {
		return error_new("* and [] need a pointer or an array");
	}
	uint64_t each = operand->type.size;
	if (!each)
		return error_new("the type of its elements is not known");
	/* An array of one element may be a flexible one, in the old style. */
	if (size > each && index >= size / each)
		return error_new("the array has only %" PRIu64 " elements", size / each);
	if (index > MAX_OFFSET / each)
		return error_new("the index is too large");
	operand->bit_offset += index * each * 8;
	return NULL;
}

static struct error *add_memory(struct resolver *resolver, enum fetch_area area, const char *base,
				uint64_t offset, uint8_t *number)
{
	const char *place;
	TRY(memory_place(resolver, base, offset, &place));
	return add_place(resolver, area, place, number);
}

/* `size` is 0 if only a NUL ends the text. */
static struct error *fetch_characters(struct resolver *resolver, const struct operand *first,
				      uint64_t size, struct fetch *fetch)
{
	uint64_t start = first->bit_offset / 8;
	fetch->text_size = size <= TEXT_BYTES ? (uint8_t)size : 0;
	if (!resolver->fetches->in_kernel) {
		fetch->head_check = first->check;
		return add_memory(resolver, AREA_TEXTS, first->base, start, &fetch->text);
	}
	TRY(add_memory(resolver, AREA_CHECKS, first->base, start & ~UINT64_C(7),
		       &fetch->head_check));
	/* A flexible array may end anywhere, so a failed read past it would prove nothing. */
	if (size || fetch->source != FETCH_ARRAY) {
		uint64_t last = start + (fetch->text_size ? fetch->text_size : TEXT_BYTES) - 1;
		TRY(add_memory(resolver, AREA_CHECKS, first->base, last & ~UINT64_C(7),
			       &fetch->tail_check));
	}
	return add_memory(resolver, AREA_TEXTS, first->base, start, &fetch->text);
}

static struct error *fetch_string(struct resolver *resolver, struct operand pointer,
				  struct fetch *fetch)
{
	TRY(follow(resolver, &pointer));
	return fetch_characters(resolver, &pointer, 0, fetch);
}

static struct error *fetch_number(struct resolver *resolver, const struct operand *operand,
				  struct fetch *fetch)
{
	unsigned bits = operand->bits ? operand->bits : 8 * (unsigned)operand->type.size;
	*fetch = (struct fetch){FETCH_WORD, operand->type.kind, .bits = (uint8_t)bits};
	if (!operand->base && operand->argument < (int)arch_of(resolver)->argument_count) {
		fetch->source = FETCH_REGISTER;
		fetch->index = (uint8_t)operand->argument;
		return NULL;
	}
	const char *place;
	if (operand->base) {
		/* An aligned word does not reach past the end of a page, unlike one at the member.
		 */
		uint64_t unit = operand->bit_offset % 64 + bits <= 64 ? 64 : 8;
		fetch->shift = (uint8_t)(operand->bit_offset % unit);
		if (bits > 64U - fetch->shift)
			return error_new("the bit field spans more than 8 bytes");
		TRY(memory_place(resolver, operand->base, (operand->bit_offset - fetch->shift) / 8,
				 &place));
		fetch->check = operand->check;
		if (resolver->fetches->in_kernel)
			TRY(add_place(resolver, AREA_CHECKS, place, &fetch->check));
	} else {
		TRY(argument_place(resolver, (unsigned)operand->argument, &place));
	}
	TRY(add_place(resolver, AREA_WORDS, place, &fetch->index));
	fetch->index--;
	return NULL;
}

/* N for "argN", and otherwise 0. */
static unsigned position_of(const char *name)
{
	if (!starts_with(name, "arg") || name[3] < '1' || name[3] > '9')
		return 0;
	char *end;
	unsigned long position = strtoul(name + 3, &end, 10);
	return !*end && position <= MAX_PARAMETERS ? (unsigned)position : 0;
}

static const struct parameter *find_parameter(const struct signature *signature, const char *name)
{
	for (size_t i = 0; i < signature->count; i++) {
		if (same_text(signature->parameters[i].name, name))
			return &signature->parameters[i];
	}
	unsigned position = position_of(name);
	return position && position <= signature->count ? &signature->parameters[position - 1]
							: NULL;
}

static struct error *no_such_parameter(const struct signature *signature, const char *name)
{
	struct text names DEINIT(text_deinit) = {0};
	for (size_t i = 0; i < signature->count; i++) {
		const char *own = signature->parameters[i].name;
		text_add_item(&names, ", ", own ? own : path_format("arg%zu", i + 1).text);
	}
	return error_new("it has no parameter '%s'; it has %s", name,
			 names.length ? names.data : "none that can be read");
}

static struct operand operand_of(const struct parameter *parameter)
{
	struct operand operand = {.type = parameter->type, .argument = parameter->argument};
	if (!operand.type.reader)
		operand.type = (struct data_type){
			.class = parameter->kind == VALUE_ADDRESS ? TYPE_POINTER : TYPE_INTEGER,
			.kind = parameter->kind,
			.size = parameter->size};
	return operand;
}

static struct error *find_root(struct resolver *resolver, const struct expression *expression,
			       struct operand *operand, bool *is_absent)
{
	const struct signature *signature = &resolver->probe->signature;
	bool is_result = expression_is_result(expression);
	if (!signature->is_known) {
		unsigned position = position_of(expression->root);
		unsigned count = resolver->probe->arch ? resolver->probe->arch->argument_count
						       : SYSCALL_ARGUMENTS;
		*operand =
			(struct operand){.type = untyped(resolver), .argument = (int)position - 1};
		if (is_result && signature->result.size)
			*operand = operand_of(&signature->result);
		*is_absent = !is_result && (!position || position > count);
		if (*is_absent || expression->step_count)
			return error_new(
				"its types are not known, so only arg1 to arg%u and retval can be used; %s",
				count,
				resolver->probe->row.in_kernel
					? "install the kernel's debug package, as no BTF describes it"
					: "build it with -g, or install its debug symbols");
		return NULL;
	}
	if (signature->hides_parameters && !is_result)
		return error_new("the places of its parameters are not known");
	const struct parameter *parameter =
		is_result ? &signature->result : find_parameter(signature, expression->root);
	*is_absent = !parameter || (is_result && signature->returns_nothing);
	if (*is_absent)
		return is_result ? error_new("it returns nothing")
				 : no_such_parameter(signature, expression->root);
	if (!parameter->size)
		return error_new("%s cannot be read, as %s", expression->root,
				 parameter->type.reader && !type_is_scalar(&parameter->type)
					 ? "it is neither an integer nor a pointer"
					 : "its place at the probe is not known");
	*operand = operand_of(parameter);
	return NULL;
}

static struct error *explain_non_scalar(struct operand operand)
{
	if (operand.type.class == TYPE_RECORD) {
		struct member_search search = {.name = ""};
		find_member(&operand.type, 0, &search);
		struct text seen DEINIT(text_deinit) = search.seen;
		return error_new("it is a struct; name one of its members: %s", text_string(&seen));
	}
	return operand.type.class == TYPE_ARRAY
		       ? error_new("it is an array; name an element, as in [0]")
		       : error_new("it is neither an integer, a pointer nor a string");
}

static struct error *apply_cast(struct resolver *resolver, const struct cast *cast,
				struct fetch *fetch)
{
	unsigned bits = 8 * (cast->size ? cast->size : arch_of(resolver)->word_size);
	if (bits > fetch->bits &&
	    (cast->is_text || (fetch->kind == VALUE_SIGNED && cast->kind != VALUE_SIGNED)))
		return error_new("it has only %u bits, which are too few for %s", fetch->bits,
				 cast->name);
	/* A narrower value keeps its own sign as it widens. */
	if (bits <= fetch->bits || cast->kind != VALUE_SIGNED)
		fetch->kind = cast->kind;
	fetch->bits = bits < fetch->bits ? (uint8_t)bits : fetch->bits;
	return NULL;
}

static bool holds_characters(const struct data_type *type)
{
	if (type->class != TYPE_POINTER && type->class != TYPE_ARRAY)
		return false;
	struct data_type target = type_target(type);
	return type_is_char(&target);
}

static struct error *resolve(struct resolver *resolver, const struct expression *expression,
			     struct fetch *fetch, bool *is_absent)
{
	struct operand operand = {0};
	TRY(find_root(resolver, expression, &operand, is_absent));
	for (const struct step *step = expression->steps;
	     step < expression->steps + expression->step_count; step++)
		TRY(step->member ? take_member(resolver, step->member, &operand)
				 : take_element(resolver, step->index, &operand));
	bool wants_text = expression->use == USE_LABEL || expression->string;
	bool has_chars = holds_characters(&operand.type);
	if (operand.type.class == TYPE_ARRAY && has_chars && wants_text && !expression->cast) {
		*fetch = (struct fetch){.source = FETCH_ARRAY};
		return fetch_characters(resolver, &operand,
					operand.type.size > 1 ? operand.type.size : 0, fetch);
	}
	if (!type_is_scalar(&operand.type))
		return explain_non_scalar(operand);
	bool is_result = expression_is_result(expression);
	if (is_result)
		*fetch = (struct fetch){FETCH_RESULT, operand.type.kind,
					.bits = (uint8_t)(8 * operand.type.size)};
	else
		TRY(fetch_number(resolver, &operand, fetch));
	if (expression->cast)
		TRY(apply_cast(resolver, expression->cast, fetch));
	bool is_string = expression->cast ? expression->cast->is_text : has_chars && !is_result;
	if (expression->string && !is_string)
		return error_new("it is not a string");
	if (expression->use == USE_SUM && fetch->kind == VALUE_ADDRESS)
		return error_new("it is a pointer, and only numbers can be added up");
	if (expression->is_negative && fetch->kind == VALUE_NONE)
		return error_new(
			"its size is not known, so cast it to (int) or (long) to compare it with a negative number");
	bool tests_sign = expression->use == USE_CONDITION && !expression->string &&
			  !expression->number && expression->comparison != IS_EQUAL &&
			  expression->comparison != IS_UNEQUAL;
	if (tests_sign && fetch->kind == VALUE_NONE)
		return error_new(
			"its size is not known, so cast it to (int) or (long) to test its sign");
	if (expression->is_negative && fetch->kind != VALUE_SIGNED)
		return error_new("it is never negative; cast it to (int) or (long)");
	return is_string && wants_text ? fetch_string(resolver, operand, fetch) : NULL;
}

/* In the kernel, a char * that is not const is most often a buffer that has yet to be filled. */
static struct error *resolve_parameter(struct resolver *resolver, const struct parameter *parameter,
				       struct fetch *fetch)
{
	struct operand operand = operand_of(parameter);
	*fetch = (struct fetch){.source = FETCH_UNKNOWN};
	if (!parameter->size)
		return NULL;
	struct fetch found;
	TRY(fetch_number(resolver, &operand, &found));
	*fetch = found;
	if (operand.type.class != TYPE_POINTER || !can_read_memory(resolver))
		return NULL;
	struct data_type target = type_target(&operand.type);
	if (type_is_char(&target) && (target.is_const || !resolver->probe->row.in_kernel))
		TRY(fetch_string(resolver, operand, &found));
	*fetch = found;
	return NULL;
}

static struct error *note_misfit(struct resolver *resolver, size_t index, struct error *cause,
				 bool is_absent)
{
	struct error *error CLEANUP(error_free) = cause;
	struct misfit *misfit = &resolver->plan->misfits[index][is_absent];
	if (!misfit->count++)
		TRY_ALLOC(misfit->reason =
				  pool_format(&resolver->plan->strings, "%s: %s",
					      probe_label(&resolver->probe->row), error->message));
	return NULL;
}

struct error *resolve_fetches(struct plan *plan, struct planned_probe *probe)
{
	TRY(vector_reserve(&plan->fetches, plan->fetches.count + 1));
	struct probe_fetches *fetches = calloc(1, sizeof(*fetches));
	TRY_ALLOC(fetches);
	probe->fetches = plan->fetches.items[plan->fetches.count++] = fetches;
	fetches->in_kernel = probe->row.in_kernel;
	struct resolver resolver = {plan, probe, fetches};
	const struct expressions *expressions = &plan->request->expressions;
	for (size_t i = 0; i < expressions->count; i++) {
		bool is_absent = false;
		struct error *error = resolve(&resolver, &expressions->items[i],
					      &fetches->expressions[i], &is_absent);
		if (!error)
			continue;
		fetches->expressions[i] =
			(struct fetch){.source = is_absent ? FETCH_ABSENT : FETCH_UNKNOWN};
		TRY(note_misfit(&resolver, i, error, is_absent));
	}
	/* Past a probe's limits, a string is shown as its address, and a number as unknown. */
	for (size_t i = 0; plan->request->arguments && i < probe->signature.count; i++)
		error_free(resolve_parameter(&resolver, &probe->signature.parameters[i],
					     &fetches->parameters[i]));
	return NULL;
}

static struct error *report_misfits(struct plan *plan, size_t index)
{
	static const char *const outcomes[][2] = {
		[USE_LABEL] = {"the value is ?", "the value is [none]"},
		[USE_SUM] = {"nothing is added up", "nothing is added up"},
		[USE_CONDITION] = {"the comparison is false", "the comparison does not apply"}};
	const struct expression *expression = &plan->request->expressions.items[index];
	const struct misfit *misfits = plan->misfits[index];
	size_t all = misfits[0].count + misfits[1].count;
	if (all && all == plan->fetches.count)
		return error_new("%s %s: %s", expression_option(expression), expression->text,
				 misfits[!misfits[0].count].reason);
	for (int is_absent = 0; is_absent < 2; is_absent++) {
		if (misfits[is_absent].count)
			TRY(plan_note(plan, "%s %s: %s in %zu function%s (%s)",
				      expression_option(expression), expression->text,
				      outcomes[expression->use][is_absent],
				      misfits[is_absent].count, plural(misfits[is_absent].count),
				      misfits[is_absent].reason));
	}
	return NULL;
}

struct error *resolve_finish(struct plan *plan)
{
	uint8_t room[FETCH_AREAS] = {0};
	vector_for_each(fetches, &plan->fetches) {
		for (int area = 0; area < FETCH_AREAS; area++) {
			if ((*fetches)->counts[area] > room[area])
				room[area] = (*fetches)->counts[area];
		}
	}
	vector_for_each(fetches, &plan->fetches) {
		(*fetches)->registers = (uint8_t)call_arch_native()->argument_count;
		memcpy((*fetches)->room, room, sizeof(room));
	}
	for (size_t i = 0; i < plan->request->expressions.count; i++)
		TRY(report_misfits(plan, i));
	return NULL;
}
