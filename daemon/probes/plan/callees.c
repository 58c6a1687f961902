#include "daemon/probes/plan/callees.h"

#include "daemon/probes/plan/advice.h"
#include "daemon/probes/plan/call_targets.h"
#include "daemon/probes/plan/exits.h"
#include "daemon/probes/plan/placement.h"
#include "lib/symbols/elf/demangle.h"

enum {
	MAX_PIECE_SIZE = 4 << 20,
	FENTRY_OFFSET = 4 /* of ftrace's own call, at most: after an ENDBR64, or arm64's MOV */
};

struct callee {
	struct callee_key {
		struct scope_image *image;
		uint64_t address;
	} key;
	struct match function;
	uint32_t probe, level;
};

struct callee_search {
	struct plan *plan;
	struct scope *scope;
	struct table callees; /* in breadth-first order, the named functions first */
	struct traceable traceable;
	struct code_scan scan;       /* only for the CFI of the current image */
	string_list opaque, partial; /* functions with all, or some, of their calls unseen */
	size_t calls[2];             /* in user code, and in the kernel */

	/* The function that is being read, its cold parts, and the current one of those. */
	struct callee caller;
	match_list parts;
	struct code_piece piece;
	bool is_cold;
};

static void search_deinit(struct callee_search *search)
{
	table_deinit(&search->callees);
	traceable_deinit(&search->traceable);
	code_scan_deinit(&search->scan);
	vector_free(&search->opaque);
	vector_free(&search->partial);
	vector_free(&search->parts);
	vector_free(&search->piece.instructions);
}

static bool is_in_kernel(const struct callee_search *search)
{
	return search->caller.key.image->kind != IMAGE_FILE;
}

static struct error *list_caller(const struct callee_search *search, string_list *list)
{
	const char *name = search->caller.function.name;
	return list->count && list->items[list->count - 1] == name ? NULL : vector_push(list, name);
}

/* The number of the function's probe, which is added if it is new. */
static struct error *find_probe(struct callee_search *search, const struct match *function,
				uint32_t *number)
{
	struct plan *plan = search->plan;
	struct scope_image *image = function->key.image;
	struct callee_key key = {image,
				 function->size ? function_address(search->scope, function) : 0};
	struct callee *callee = table_upsert(&search->callees, &key, NULL);
	TRY_ALLOC(callee);
	if ((*number = callee->probe))
		return NULL;
	*number = (uint32_t)plan->probes.count + 1;
	*callee = (struct callee){key, *function, *number, search->caller.level + 1};
	struct text readable DEINIT(text_deinit) = {0};
	struct planned_probe probe = {
		.row = {.name = function->name,
			.demangled = demangle(function->name, &readable) ? readable.data : NULL,
			.parent = search->caller.probe,
			.image = image->name,
			.image_path = image->path,
			.module = image->module,
			.in_kernel = image->kind != IMAGE_FILE,
			.address = function->key.at.address},
		.arch = image->arch,
		/* The nearest in cost: two plain probes. */
		.ending = ENDING_INSTRUCTIONS,
		.is_stepped = true,
		/* A call site has no arguments fetched. */
		.signature = {.is_known = true, .has_more = true}};
	TRY(pool_adopt(&plan->strings, &probe.row.demangled));
	return vector_push(&plan->probes, probe);
}

static struct error *site_at(struct callee_search *search, uint64_t address, struct site **site)
{
	const struct scope_image *image = search->caller.key.image;
	struct site_key key = {address, -1, false};
	if (!is_in_kernel(search)) {
		key.location =
			scope_place(search->scope, image, (struct code_address){NULL, address});
		TRY(keep_probed_file(search->plan, image, &key.fd));
	}
	return plan_site(search->plan, key, image->arch, site);
}

static struct cursor code_at(const struct callee_search *search, const struct instruction *at)
{
	struct cursor code = search->piece.bytes;
	cursor_bytes(&code, at->address - search->piece.address);
	return code;
}

static bool can_probe(const struct callee_search *search, const struct instruction *at)
{
	return is_in_kernel(search) ||
	       plan_can_probe(search->plan, search->caller.key.image->arch, code_at(search, at));
}

static struct error *check_limit(struct callee_search *search)
{
	bool in_kernel = is_in_kernel(search);
	uint64_t limit = request_limit(search->plan->request, in_kernel);
	if (++search->calls[in_kernel] <= limit)
		return NULL;
	if (!search->caller.level)
		return error_new(
			"these functions have over %s call sites; name fewer, or raise --max-functions",
			group_digits(limit).text);
	return error_new(
		"there are over %s call sites at that depth; give --callees=%u, or raise --max-functions",
		group_digits(limit).text, search->caller.level);
}

static struct error *place_call(struct callee_search *search, const struct instruction *at,
				struct planned_call call)
{
	const struct instruction *end = search->piece.instructions.items +
					search->piece.instructions.count,
				 *after = at + 1;
	call.caller = search->caller.probe;
	call.is_in_cold_part = search->is_cold;
	call.address = at->address;
	call.length = (after < end ? after->address
				   : search->piece.address + cursor_left(&search->piece.bytes)) -
		      at->address;
	/* What uprobes refuse does not move the stack pointer; see code_scan_first_probeable. */
	while (after < end && !can_probe(search, after) &&
	       (after->kind == INSTRUCTION_OTHER || after->kind == INSTRUCTION_LOAD))
		after++;
	bool has_end = !call.is_tail_call && after < end;
	if (!can_probe(search, at) || (has_end && !can_probe(search, after)))
		return list_caller(search, &search->partial);
	struct site *site;
	TRY(site_at(search, at->address, &site));
	/* Two functions can share code, as those in assembly do. */
	if (site->call)
		return list_caller(search, &search->partial);
	TRY(check_limit(search));
	TRY(vector_push(&search->plan->calls, call));
	site->call = (uint32_t)search->plan->calls.count;
	if (!has_end)
		return NULL;
	TRY(site_at(search, after->address, &site));
	site->ended_call = (uint32_t)search->plan->calls.count;
	return NULL;
}

/* `fetch` reads the target in a probe event, and is empty if nothing can. */
static struct error *place_pointer_call(struct callee_search *search, const struct instruction *at,
					const char *fetch)
{
	struct planned_call call = {.is_tail_call = at->kind != INSTRUCTION_CALL &&
						    at->kind != INSTRUCTION_INDIRECT_CALL,
				    .is_by_pointer = true,
				    .target_fetch = *fetch ? fetch : NULL};
	TRY(pool_adopt(&search->plan->strings, &call.target_fetch));
	TRY(find_probe(
		search,
		&(struct match){.key.image = search->caller.key.image, .name = POINTER_CALLEE},
		&call.callee));
	return place_call(search, at, call);
}

/* A retpoline, such as __x86_indirect_thunk_rax, jumps to the register that it is named after. */
static bool is_retpoline(const char *name, struct short_text *fetch)
{
	const char *suffix = strstr(name, "_thunk_");
	if (!starts_with(name, "__x86_indirect_") || !suffix)
		return false;
	suffix += strlen("_thunk_");
	/* The kernel's symbol for the whole array is at the same address as the first. */
	if (!strcmp(suffix, "array"))
		suffix = "rax";
	bool is_numbered = *suffix && suffix[1] >= '0' && suffix[1] <= '9';
	snprintf(fetch->text, sizeof(fetch->text), "%%%s", suffix + (*suffix && !is_numbered));
	return true;
}

static bool has_frame(const struct callee_search *search, const struct instruction *at)
{
	return !is_in_kernel(search) && code_scan_has_frame(&search->scan, at->address);
}

static struct error *add_part(struct callee_search *search, const struct match *part)
{
	vector_for_each(known, &search->parts) {
		if (function_address(search->scope, known) == function_address(search->scope, part))
			return NULL;
	}
	return vector_push(&search->parts, *part);
}

static struct error *follow_direct(struct callee_search *search, const struct instruction *at)
{
	bool is_call = at->kind == INSTRUCTION_CALL;
	struct match target;
	struct short_text fetch;
	TRY(find_function_at(search->scope, search->caller.key.image, at->target, &target));
	if (!target.key.image)
		return at->kind == INSTRUCTION_BRANCH ? list_caller(search, &search->partial)
						      : place_pointer_call(search, at, "");
	uint64_t start = function_address(search->scope, &target);
	if (strstr(target.name, "return_thunk") || starts_with(target.name, "__x86.get_pc_thunk") ||
	    (start == search->caller.key.address && (!is_call || start != at->target)))
		return NULL;
	bool is_stub = ends_with(target.name, "@plt");
	/* In a stripped file, only a live stack frame tells a cold part from a tail call. */
	if (!is_call && !is_stub && (symbol_is_fragment(target.name) || has_frame(search, at)))
		return add_part(search, &target);
	/* A probe cannot tell whether a branch will be taken. */
	if (at->kind == INSTRUCTION_BRANCH)
		return list_caller(search, &search->partial);
	if (is_retpoline(target.name, &fetch))
		return place_pointer_call(search, at, fetch.text);
	struct planned_call call = {.is_tail_call = !is_call,
				    .is_by_stub = is_stub,
				    .distance = at->target - at->address};
	if (is_stub)
		TRY(resolve_plt_stub(search->scope, &target));
	TRY(find_probe(search, &target, &call.callee));
	call.callee_address = function_address(search->scope, &target);
	/* A function that was named has probes of its own. */
	return plan_probe(search->plan, call.callee)->row.parent ? place_call(search, at, call)
								 : NULL;
}

static struct error *follow(struct callee_search *search, const struct instruction *at)
{
	const struct code_piece *piece = &search->piece;
	uint64_t offset = at->target - piece->address;
	bool stays = offset < cursor_left(&piece->bytes);
	if (at->kind == INSTRUCTION_CALL && is_in_kernel(search) && !search->is_cold &&
	    at->address - piece->address <= FENTRY_OFFSET)
		return NULL;
	if (at->kind == INSTRUCTION_CALL
		    ? !stays || !offset
		    : !stays && (at->kind == INSTRUCTION_JUMP || at->kind == INSTRUCTION_BRANCH))
		return follow_direct(search, at);
	if (at->kind != INSTRUCTION_INDIRECT_CALL &&
	    (at->kind != INSTRUCTION_INDIRECT_JUMP || has_frame(search, at)))
		return NULL;
	return place_pointer_call(
		search, at,
		search->plan->request->decoder
			->target_fetch(search->caller.key.image->arch, code_at(search, at))
			.text);
}

static struct error *read_part(struct callee_search *search, struct match part)
{
	const struct scope_image *image = part.key.image;
	size_t size = part.size <= MAX_PIECE_SIZE ? part.size : 0;
	VECTOR(unsigned char) bytes CLEANUP_VECTOR = {0};
	struct code_piece *piece = &search->piece;
	TRY(vector_extend_to(&bytes, size + 1));
	piece->address = function_address(search->scope, &part);
	if (image->kind == IMAGE_FILE)
		size = code_scan_read(image, piece->address, bytes.items, size);
	else
		TRY(read_kernel_code(piece->address, bytes.items, size));
	piece->bytes = cursor_over(bytes.items, size);
	piece->instructions.count = 0;
	TRY(search->plan->request->decoder->disassemble(image->arch, piece));
	uint64_t data = code_piece_data_start(piece);
	vector_for_each(at, &piece->instructions) {
		if (at->address >= data)
			break;
		if (at->kind == INSTRUCTION_INVALID)
			return list_caller(search, &search->partial);
		TRY(follow(search, at));
	}
	return size ? NULL : list_caller(search, &search->partial);
}

static struct error *read_caller(struct callee_search *search)
{
	const struct match *function = &search->caller.function;
	const struct scope_image *image = function->key.image;
	if (image->traits.is_go)
		return error_new(
			"--callees needs to see calls end, which it cannot in Go; sample %s with " OPERF
			" -g",
			image->name);
	if (is_in_kernel(search) && !search->traceable.names.entry_size)
		TRY(traceable_read(&search->traceable));
	if (ends_with(function->name, "@plt") ||
	    plan_probe(search->plan, search->caller.probe)->row.untimed ||
	    (is_in_kernel(search) && !traceable_has(&search->traceable, function->name)))
		return list_caller(search, &search->opaque);
	if (!is_in_kernel(search) && search->scan.image != image) {
		code_scan_deinit(&search->scan);
		search->scan = (struct code_scan){.plan = search->plan, .image = image};
		TRY(unwind_table_open(image->fd, &search->scan.unwind));
	}
	search->parts.count = 0;
	TRY(add_part(search, function));
	for (size_t i = 0; i < search->parts.count; i++) {
		search->is_cold = i;
		TRY(read_part(search, search->parts.items[i]));
	}
	return NULL;
}

static struct error *note_unfollowed(struct plan *plan, const string_list *functions,
				     const char *calls, const char *reason)
{
	struct text names DEINIT(text_deinit) = {0};
	add_function_names(functions, &names);
	return functions->count
		       ? plan_note(plan, "not followed, and so part of self: %s made by %s, %s",
				   calls, text_string(&names), reason)
		       : NULL;
}

static struct error *add_named(struct callee_search *search, const struct match *function)
{
	struct callee_key key = {function->key.image, function_address(search->scope, function)};
	const struct plan *plan = search->plan;
	for (uint32_t number = 1; number <= plan->probes.count; number++) {
		const struct probe *row = &plan_probe(plan, number)->row;
		if (row->kind != PROBE_FUNCTION || row->name != function->name ||
		    row->image_path != key.image->path || row->address != function->key.at.address)
			continue;
		struct callee *callee = table_upsert(&search->callees, &key, NULL);
		TRY_ALLOC(callee);
		*callee = (struct callee){key, *function, number, 0};
	}
	return NULL;
}

struct error *plan_callees(struct plan *plan, struct scope *scope, const struct table *matches)
{
	struct callee_search search DEINIT(search_deinit) = {
		.plan = plan, .scope = scope, .callees = TABLE_OF(struct callee)};
	for (size_t i = 0; i < matches->count; i++)
		TRY(add_named(&search, table_at(matches, i)));
	for (size_t i = 0; i < search.callees.count; i++) {
		search.caller = *(struct callee *)table_at(&search.callees, i);
		if (search.caller.level < plan->request->callee_depth && search.caller.key.address)
			TRY(read_caller(&search));
	}
	TRY(note_unfollowed(plan, &search.opaque, "any calls",
			    "whose code is notrace or was not found"));
	return note_unfollowed(plan, &search.partial, "some calls",
			       "at conditional jumps or at instructions that take no probe");
}

struct error *plan_replace_refused_call(struct plan *plan, uint32_t number)
{
	struct planned_call *call = plan_call(plan, number);
	call->is_refused = true;
	if (call->is_by_pointer)
		return plan_note(
			plan,
			"not followed, and so part of self: a call through a pointer in %s, where the kernel allows no probe",
			plan_probe(plan, call->caller)->row.name);
	plan_probe(plan, call->callee)->ending = ENDING_RETURN_PROBE;
	for (uint32_t is_return_probe = 0; is_return_probe < 2; is_return_probe++) {
		struct site *site;
		TRY(plan_site(plan, (struct site_key){call->callee_address, -1, is_return_probe},
			      call_arch_native(), &site));
		site->function = call->callee;
	}
	return NULL;
}
