#include "daemon/probes/plan/exits.h"

#include "daemon/perf/stack_options.h"

enum {
	MAX_FUNCTION_SIZE = 4 << 20
};

void code_scan_deinit(struct code_scan *scan)
{
	for (size_t i = 0; i < scan->code.count; i++) {
		struct scanned_code *code = table_at(&scan->code, i);
		free(code->bytes);
		vector_free(&code->piece.instructions);
		vector_free(&code->exits);
		vector_free(&code->continuations);
		vector_free(&code->entered);
	}
	table_deinit(&scan->code);
	unwind_table_close(scan->unwind);
}

size_t code_scan_read(const struct scope_image *image, uint64_t address, void *bytes, size_t size)
{
	uint64_t offset;
	ssize_t length = binary_address_to_offset(image->binary, address, &offset)
				 ? pread(image->fd, bytes, size, (off_t)offset)
				 : 0;
	return length < 0 ? 0 : (size_t)length;
}

struct cursor code_scan_peek(const struct scope_image *image, uint64_t address,
			     unsigned char (*buffer)[48])
{
	return cursor_over(*buffer, code_scan_read(image, address, *buffer, sizeof(*buffer)));
}

struct error *code_scan_add(struct code_scan *scan, uint64_t address, uint64_t size)
{
	if (!scan->code.entry_size)
		scan->code = TABLE_OF(struct scanned_code);
	bool is_new;
	struct scanned_code *code = table_upsert(&scan->code, &address, &is_new);
	TRY_ALLOC(code);
	if (!is_new)
		return NULL;
	code->size = size <= MAX_FUNCTION_SIZE ? size : 0;
	TRY_ALLOC(code->bytes = malloc(code->size + 1));
	code->size = code_scan_read(scan->image, address, code->bytes, code->size);
	code->piece = (struct code_piece){.address = address,
					  .bytes = cursor_over(code->bytes, code->size)};
	code->is_invalid = !code->size;
	return NULL;
}

static bool can_probe(const struct code_scan *scan, uint64_t address)
{
	unsigned char bytes[48];
	return plan_can_probe(scan->plan, scan->image->arch,
			      code_scan_peek(scan->image, address, &bytes));
}

bool code_scan_has_frame(const struct code_scan *scan, uint64_t address)
{
	const struct unwind_arch *arch = native_unwind_arch(scan->image->arch->word_size == 4);
	uint64_t offset;
	if (!arch || !binary_address_to_offset(scan->image->binary, address, &offset))
		return false;
	struct unwind_rule rule = unwind_table_rule(scan->unwind, arch, offset);
	struct unwind_value here = rule.registers[UNWIND_SP],
			    bare = arch->at_entry.registers[UNWIND_SP];
	return rule.kind == RULE_CALL && (here.base != bare.base || here.offset != bare.offset);
}

static struct error *follow(struct code_scan *scan, size_t index, struct instruction at)
{
	struct scanned_code *code = table_at(&scan->code, index);
	bool is_direct = at.kind == INSTRUCTION_JUMP || at.kind == INSTRUCTION_BRANCH;
	code->is_invalid |= at.kind == INSTRUCTION_INVALID;
	if (is_direct && at.target == code->key)
		return vector_push(&code->entered, at.target);
	if (is_direct ? at.target - code->key < code->size
		      : at.kind != INSTRUCTION_RETURN && (at.kind != INSTRUCTION_INDIRECT_JUMP ||
							  code_scan_has_frame(scan, at.address)))
		return NULL;
	struct symtab_match next;
	if (is_direct &&
	    symtab_find(&scan->image->binary->symbols, (struct code_address){NULL, at.target},
			&next) &&
	    next.size && !ends_with(or_empty(next.name), "@plt")) {
		TRY(vector_push(&code->continuations, next.address));
		if (at.target == next.address)
			TRY(vector_push(&code->entered, at.target));
		return code_scan_add(scan, next.address, next.size);
	}
	/* A probe cannot tell whether a branch will be taken. Those calls are counted and not
	 * timed. */
	if (at.kind == INSTRUCTION_BRANCH)
		return NULL;
	code->is_invalid |= !can_probe(scan, at.address);
	return vector_push(&code->exits,
			   (struct code_exit){at.address, at.kind != INSTRUCTION_RETURN});
}

uint64_t code_piece_data_start(const struct code_piece *piece)
{
	uint64_t first = piece->address + cursor_left(&piece->bytes);
	vector_for_each(at, &piece->instructions) {
		if (at->kind == INSTRUCTION_LOAD && at->address < first &&
		    at->target > at->address && at->target < first)
			first = at->target;
	}
	return first;
}

struct error *code_scan_run(struct code_scan *scan)
{
	if (scan->code.count)
		TRY(unwind_table_open(scan->image->fd, &scan->unwind));
	/* Following a jump adds to the table, and may move its entries. */
	for (size_t i = 0; i < scan->code.count; i++) {
		struct scanned_code *code = table_at(&scan->code, i);
		TRY(scan->plan->request->decoder->disassemble(scan->image->arch, &code->piece));
		struct code_piece piece = code->piece;
		uint64_t data = code_piece_data_start(&piece);
		vector_for_each(instruction, &piece.instructions) {
			if (instruction->address < data)
				TRY(follow(scan, i, *instruction));
		}
	}
	return NULL;
}

void ways_out_deinit(struct ways_out *ways)
{
	vector_free(&ways->exits);
	vector_free(&ways->entered);
}

struct error *code_scan_ways_out(struct code_scan *scan, uint64_t address, struct ways_out *ways)
{
	VECTOR(uint64_t) waiting CLEANUP_VECTOR = {0};
	TRY(vector_push(&waiting, address));
	scan->visits++;
	while (waiting.count) {
		struct scanned_code *code =
			table_find(&scan->code, &waiting.items[--waiting.count]);
		if (!code || code->is_invalid) {
			ways->exits.count = 0;
			return NULL;
		}
		if (code->visit == scan->visits)
			continue;
		code->visit = scan->visits;
		vector_for_each(exit, &code->exits)
			TRY(vector_push(&ways->exits, *exit));
		vector_for_each(entry, &code->entered) {
			ways->loops |= *entry == address && code->key == address;
			TRY(vector_push(&ways->entered, *entry));
		}
		vector_for_each(next, &code->continuations)
			TRY(vector_push(&waiting, *next));
	}
	return NULL;
}

/*
 * The entry probe may skip instructions that uprobes refuse (vector, atomic, literal load, hint),
 * because none of those moves the stack pointer.
 */
uint64_t code_scan_first_probeable(const struct code_scan *scan, uint64_t address)
{
	const struct scanned_code *code = table_find(&scan->code, &address);
	if (!code || code->is_invalid)
		return 0;
	uint64_t first = 0;
	vector_for_each(at, &code->piece.instructions) {
		if (!first && can_probe(scan, at->address))
			first = at->address;
	}
	vector_for_each(at, &code->piece.instructions) {
		if ((at->kind == INSTRUCTION_JUMP || at->kind == INSTRUCTION_BRANCH) &&
		    at->target > address && at->target <= first)
			return 0;
	}
	return first;
}
