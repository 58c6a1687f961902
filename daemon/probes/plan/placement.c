#include "daemon/probes/plan/placement.h"

#include <fcntl.h>

#include "daemon/probes/plan/advice.h"
#include "daemon/probes/plan/exits.h"
#include "daemon/probes/plan/resolve.h"
#include "daemon/probes/plan/safety.h"
#include "lib/symbols/dwarf/lines.h"
#include "lib/symbols/elf/demangle.h"

enum {
	MAX_LINE_SITES = 5000
};

struct placement {
	struct plan *plan;
	struct scope *scope;
	struct scope_image *image;
	int fd; /* the plan's own */
	struct code_scan scan;
	size_t line_sites;
	struct table entries; /* the addresses of the functions */
};

static void placement_deinit(struct placement *placement)
{
	code_scan_deinit(&placement->scan);
	table_deinit(&placement->entries);
}

static struct error *site_at(struct placement *placement, struct code_address at,
			     bool is_return_probe, struct site **site)
{
	struct site_key key = {scope_place(placement->scope, placement->image, at), placement->fd,
			       is_return_probe};
	return plan_site(placement->plan, key, placement->image->arch, site);
}

static bool can_probe_at(const struct placement *placement, uint64_t address)
{
	unsigned char bytes[48];
	return placement->fd < 0 ||
	       plan_can_probe(placement->plan, placement->image->arch,
			      code_scan_peek(placement->image, address, &bytes));
}

/* A uretprobe replaces the return address, which also truncates the stacks of nested calls. */
static enum ending choose_ending(const struct placement *placement, const struct match *function)
{
	const struct probe_request *request = placement->plan->request;
	/*
	 * Kernel code is not disassembled, so only a kretprobe reveals a tail call between two
	 * probed functions.
	 */
	if (placement->fd < 0 && placement->plan->kernel_functions > 1 &&
	    !placement->plan->uses_ftrace)
		return ENDING_RETURN_PROBE;
	if (request->count_only || placement->image->traits.is_go)
		return ENDING_UNSEEN;
	if (placement->fd < 0 ||
	    (request->exits == EXITS_RETURN_ADDRESS && !function_hazard(function)))
		return ENDING_RETURN_PROBE;
	bool is_safe = request->exits == EXITS_AUTO && !request->stacks &&
		       !return_probe_hazard(placement->scope, function);
	return is_safe ? ENDING_RETURN_PROBE : ENDING_INSTRUCTIONS;
}

static struct error *scan_code(struct placement *placement, const match_list *functions)
{
	vector_for_each(function, functions) {
		uint64_t address = function->key.at.address;
		TRY_ALLOC(table_upsert(&placement->entries, &address, NULL));
		if (!placement->image->traits.is_go)
			TRY(code_scan_add(&placement->scan, address, function->size));
	}
	return code_scan_run(&placement->scan);
}

static struct error *place_exits(struct placement *placement, const struct ways_out *ways)
{
	vector_for_each(exit, &ways->exits) {
		struct site *site;
		TRY(site_at(placement, (struct code_address){NULL, exit->address}, false, &site));
		site->exit = exit->is_jump ? SITE_JUMPS_AWAY : SITE_RETURNS;
	}
	return NULL;
}

/* Only the code can show whether an entry was reached by a call, a jump or a loop. */
static struct error *follow_code(struct placement *placement, const struct match *function,
				 uint32_t number)
{
	struct planned_probe *probe = plan_probe(placement->plan, number);
	struct ways_out ways DEINIT(ways_out_deinit) = {0};
	TRY(code_scan_ways_out(&placement->scan, function->key.at.address, &ways));
	vector_for_each(entry, &ways.entered) {
		TRY_ALLOC(table_upsert(&placement->plan->jumps, &(struct jump_key){number, *entry},
				       NULL));
		/*
		 * Even to count calls, a function that may tail-call a probed one needs its exits
		 * probed. So does one that jumps to its own entry, which would soon exceed the
		 * kernel's limit of 64 nested uretprobes (MAX_URETPROBE_DEPTH).
		 */
		bool needs_exits = probe->ending == ENDING_UNSEEN
					   ? table_find(&placement->entries, entry) != NULL
					   : *entry == function->key.at.address &&
						     !placement->plan->request->exits;
		if (needs_exits && ways.exits.count)
			probe->ending = ENDING_INSTRUCTIONS;
	}
	probe->may_loop = ways.loops;
	if (probe->ending != ENDING_INSTRUCTIONS)
		return NULL;
	const char *hazard = return_probe_hazard(placement->scope, function);
	vector_for_each(exit, &ways.exits)
		probe->may_be_cut_short |= exit->is_jump;
	/* Prefer a uretprobe's exact time to the backtraces of nested calls, which it truncates. */
	if (probe->may_be_cut_short && !hazard && !placement->plan->request->exits &&
	    !probe->row.untimed && !probe->may_loop) {
		probe->may_be_cut_short = false;
		probe->ending = ENDING_RETURN_PROBE;
		return NULL;
	}
	if (ways.exits.count)
		return place_exits(placement, &ways);
	probe->ending = hazard ? ENDING_UNSEEN : ENDING_RETURN_PROBE;
	if (hazard)
		probe->row.untimed = "it has no return instruction that can be probed";
	return NULL;
}

/* 0 for nowhere. Go runs a prologue again after growing the stack, so the probe follows it. */
static uint64_t entry_address(const struct placement *placement, const struct match *function)
{
	uint64_t address = function->key.at.address;
	unsigned char bytes[48];
	if (placement->image->traits.is_go)
		address += placement->plan->request->decoder->go_prologue_size(
			placement->image->arch, code_scan_peek(placement->image, address, &bytes));
	if (can_probe_at(placement, address))
		return address;
	return placement->scan.code.count ? code_scan_first_probeable(&placement->scan, address)
					  : 0;
}

static struct error *place_function(struct placement *placement, const struct match *function,
				    uint32_t number)
{
	struct planned_probe *probe = plan_probe(placement->plan, number);
	struct code_address entry = {function->key.at.section, entry_address(placement, function)};
	if (!probe->row.in_kernel && !entry.address) {
		probe->is_refused = true;
		probe->row.untimed = "the kernel cannot probe its first instruction";
		return NULL;
	}
	unsigned char bytes[48];
	probe->is_stepped =
		!probe->row.in_kernel &&
		!placement->plan->request->decoder->is_emulated(
			probe->arch, code_scan_peek(placement->image, entry.address, &bytes));
	probe->ending = choose_ending(placement, function);
	if (probe->ending == ENDING_UNSEEN || placement->plan->request->count_only)
		probe->row.untimed =
			placement->plan->request->count_only
				? "--count-only"
				: "Go moves its stacks, and its goroutines between threads";
	if (placement->scan.code.count)
		TRY(follow_code(placement, function, number));
	struct site *site;
	if (probe->ending == ENDING_RETURN_PROBE) {
		TRY(site_at(placement, entry, true, &site));
		site->function = number;
	}
	TRY(site_at(placement, entry, false, &site));
	site->function = number;
	return NULL;
}

static struct error *find_line_probe(struct plan *plan, uint32_t function,
				     const struct statement *statement, uint32_t *number)
{
	for (*number = (uint32_t)plan->probes.count; *number > function; --*number) {
		const struct probe *row = &plan_probe(plan, *number)->row;
		if (row->line == statement->line && row->file == statement->file)
			return NULL;
	}
	struct planned_probe line = *plan_probe(plan, function);
	line.ending = ENDING_UNSEEN;
	line.is_stepped = !line.row.in_kernel;
	line.row.kind = PROBE_LINE;
	line.row.parent = function;
	line.row.address += (uint64_t)statement->offset;
	line.row.file = statement->file;
	line.row.line = statement->line;
	*number = (uint32_t)plan->probes.count + 1;
	return vector_push(&plan->probes, line);
}

static struct error *place_lines(struct placement *placement, const struct match *function,
				 uint32_t number)
{
	struct scope_image *image = placement->image;
	statement_list statements CLEANUP_VECTOR = {0};
	TRY(function_statements(image->info, scope_linked_address(image, function->key.at),
				&statements));
	if (!statements.count && function->is_named)
		return error_new(
			"--lines needs debug data for %s, and %s has none; %s", function->name,
			image->name,
			image->kind == IMAGE_FILE
				? "build it with -g, or install its debug symbols"
				: "install the kernel's debug package, or give --vmlinux or --image-path");
	if ((placement->line_sites += statements.count) > MAX_LINE_SITES)
		return error_new("--lines would need over %d probes; name fewer functions",
				 MAX_LINE_SITES);
	vector_for_each(statement, &statements) {
		struct code_address at = function->key.at;
		at.address += (uint64_t)statement->offset;
		/* A module's cold code is in another section, at a distance that we do not know. */
		if ((image->module && (uint64_t)statement->offset >= function->size) ||
		    !can_probe_at(placement, at.address))
			continue;
		struct site *site;
		TRY(site_at(placement, at, false, &site));
		TRY(find_line_probe(placement->plan, number, statement, &site->line));
	}
	return NULL;
}

static struct error *note_inlined_copies(struct placement *placement, const struct match *function)
{
	string_list holders CLEANUP_VECTOR = {0};
	struct text names DEINIT(text_deinit) = {0};
	TRY(function_inlined_nearby(placement->image->info,
				    scope_linked_address(placement->image, function->key.at),
				    &holders));
	add_function_names(&holders, &names);
	struct plan *plan = placement->plan;
	if (holders.count == 1 && !strcmp(holders.items[0], function->name))
		return plan_note(
			plan,
			"some of the recursive calls of %s were inlined, and those are not counted",
			probe_label(&plan->probes.items[plan->probes.count - 1].row));
	return holders.count
		       ? plan_note(plan,
				   "%s is also inlined into %s, and those calls are not counted",
				   probe_label(&plan->probes.items[plan->probes.count - 1].row),
				   text_string(&names))
		       : NULL;
}

/* Whether the probe follows an instruction that may have changed the arguments. */
static bool is_entry_late(const struct placement *placement, const struct match *function)
{
	uint64_t start = function->key.at.address;
	if (placement->fd < 0)
		return false;
	uint64_t entry = entry_address(placement, function);
	for (uint64_t at = start; at < entry; at += sizeof(opcode)) {
		unsigned char bytes[48];
		opcode code = opcode_of(code_scan_peek(placement->image, at, &bytes));
		/* arm64's hints, such as BTI and PACIASP; ENDBR64 and ENDBR32. */
		bool is_harmless = placement->image->arch->machine == EM_AARCH64
					   ? (code & 0xfffff01f) == 0xd503201f
					   : (code & 0xfeffffff) == 0xfa1e0ff3;
		if (!is_harmless)
			return true;
	}
	return false;
}

/* DWARF knows the places better, but BTF also has the structs that a source file only declares. */
static struct error *add_btf_types(struct placement *placement, const struct match *function,
				   struct signature *signature)
{
	struct signature from_btf = {0};
	TRY(scope_btf_signature(placement->scope, placement->image,
				placement->plan->request->btf_reader, function->name, &from_btf));
	if (!signature->is_known)
		*signature = from_btf;
	for (size_t i = 0; signature->count == from_btf.count && i < from_btf.count; i++) {
		struct parameter *own = &signature->parameters[i];
		if (own->type.class == TYPE_POINTER &&
		    from_btf.parameters[i].type.class == TYPE_POINTER &&
		    same_text(own->name, from_btf.parameters[i].name))
			own->type = from_btf.parameters[i].type;
	}
	return NULL;
}

static struct error *read_signature(struct placement *placement, const struct match *function,
				    const struct line_query *source, struct signature *signature)
{
	struct scope_image *image = placement->image;
	/* Go has a calling convention of its own. */
	if (image->traits.is_go) {
		*signature = (struct signature){
			.is_known = true, .has_more = true, .hides_parameters = true};
		return NULL;
	}
	bool is_clone = symbol_is_clone(function->name);
	TRY(function_signature(image->info, source->at, image->arch, is_clone, signature));
	if (image->kind != IMAGE_FILE && !is_clone)
		TRY(add_btf_types(placement, function, signature));
	bool is_late = is_entry_late(placement, function);
	for (size_t i = 0; is_late && i < signature->count; i++)
		signature->parameters[i].size = 0;
	/* Without types, argN would be taken for the Nth parameter, which it need not be. */
	if (!signature->is_known && (is_late || is_clone))
		*signature = (struct signature){
			.is_known = true,
			.has_more = true,
			.hides_parameters = true,
			.result.size = is_clone ? 0 : (uint8_t)image->arch->word_size};
	return NULL;
}

static struct error *add_function(struct placement *placement, const struct match *function,
				  const struct line_query *source)
{
	struct plan *plan = placement->plan;
	const struct scope_image *image = placement->image;
	struct text readable DEINIT(text_deinit) = {0};
	struct planned_probe probe = {
		.row = {.name = function->name,
			.demangled = demangle(function->name, &readable) ? readable.data : NULL,
			.image = image->name,
			.image_path = image->path,
			.module = image->module,
			.in_kernel = image->kind != IMAGE_FILE,
			.address = function->key.at.address,
			.file = source->file,
			.line = source->line},
		.arch = image->arch,
		.size = function->size,
	};
	TRY(pool_adopt(&plan->strings, &probe.row.demangled));
	if (request_needs_values(plan->request)) {
		TRY(read_signature(placement, function, source, &probe.signature));
		TRY(resolve_fetches(plan, &probe));
	}
	TRY(vector_push(&plan->probes, probe));
	uint32_t number = (uint32_t)plan->probes.count;
	if (image->info && function->is_named)
		TRY(note_inlined_copies(placement, function));
	TRY(place_function(placement, function, number));
	return plan->request->lines && !plan_probe(plan, number)->row.untimed
		       ? place_lines(placement, function, number)
		       : NULL;
}

struct error *keep_probed_file(struct plan *plan, const struct scope_image *image, int *fd)
{
	vector_for_each(file, &plan->files) {
		*fd = file->fd;
		if (file->status.st_dev == image->status.st_dev &&
		    file->status.st_ino == image->status.st_ino)
			return NULL;
	}
	TRY(vector_reserve(&plan->files, plan->files.count + 1));
	if ((*fd = fcntl(image->fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return error_os(errno, "cannot keep %s open", image->path);
	plan->files.items[plan->files.count++] =
		(struct probed_file){.fd = *fd, .path = image->path, .status = image->status};
	return NULL;
}

struct error *place_probes(struct plan *plan, struct scope *scope, const match_list *functions)
{
	struct scope_image *image = functions->items[0].key.image;
	struct placement placement DEINIT(placement_deinit) = {
		.plan = plan,
		.scope = scope,
		.image = image,
		.fd = -1,
		.scan = {.plan = plan, .image = image},
		.entries = SET_OF(uint64_t)};
	if (image->kind == IMAGE_FILE) {
		TRY(keep_probed_file(plan, image, &placement.fd));
		TRY(scan_code(&placement, functions));
	}
	/* The kernel's debug data takes seconds to open, so only if it is needed. */
	if (image->kind == IMAGE_FILE || request_needs_values(plan->request) ||
	    plan->request->lines)
		TRY(scope_open_debug_info(scope, image));
	struct line_lookup sources DEINIT(line_lookup_deinit) = {0};
	vector_for_each(function, functions) {
		struct code_address at = image->info ? scope_linked_address(image, function->key.at)
						     : function->key.at;
		TRY(vector_push(&sources.queries, (struct line_query){.at = at, .is_entry = true}));
	}
	if (image->info)
		TRY(binary_find_lines(image->binary, &sources, &plan->strings));
	for (size_t i = 0; i < sources.queries.count; i++)
		TRY(add_function(&placement, &functions->items[i], &sources.queries.items[i]));
	return NULL;
}
