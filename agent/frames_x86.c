/*
 * JVMTI does not give a frame's size, but HotSpot's compilers make every frame with one of two
 * prologues and leave it by one epilogue. A frame has a fixed size, and RBP is always saved just
 * below the return address. So a few byte patterns give the rows of an .eh_frame.
 */
#include "agent/frames.h"

#include "lib/base/cleanup.h"

#ifdef __x86_64__

/* DWARF's numbers. */
enum {
	RBP = 6,
	RSP = 7,
	RETURN_ADDRESS = 16,
	ADVANCE_LOC4 = 0x04,
	SAME_VALUE = 0x08,
	DEF_CFA = 0x0c,
	SAVED_AT = 0x80, /* plus a register; the operand counts words below the CFA */
	PCREL_SDATA4 = 0x1b,
	DATAREL_SDATA4 = 0x3b,
	UDATA4 = 0x03
};
enum {
	WORD = 8,
	CIE_SIZE = 24,
	FDE_HEAD_SIZE = 17,
	TABLE_SIZE = 20,
	/* Before it come the checks of the inline cache and of class initialization. */
	LATEST_PROLOGUE = 256
};

struct frame {
	uint8_t base; /* the CFA is this register plus the offset */
	uint32_t offset;
	bool has_saved_rbp;
};

#define NO_FRAME ((struct frame){RSP, WORD, false})
#define PUSHED_RBP ((struct frame){RSP, 2 * WORD, true})
#define RBP_FRAME ((struct frame){RBP, 2 * WORD, true})

struct scan {
	const unsigned char *code;
	size_t size, at, described;
	struct bytes rows;
};

static void scan_deinit(struct scan *scan)
{
	bytes_deinit(&scan->rows);
}

/* From the scan's position on, the frame is this. */
static void add_row(struct scan *scan, struct frame frame)
{
	BYTES_ADD(&scan->rows, uint8_t, ADVANCE_LOC4);
	BYTES_ADD(&scan->rows, uint32_t, (uint32_t)(scan->at - scan->described));
	scan->described = scan->at;
	BYTES_ADD(&scan->rows, uint8_t, DEF_CFA, frame.base);
	for (; frame.offset > 0x7f; frame.offset >>= 7)
		BYTES_ADD(&scan->rows, uint8_t, (uint8_t)(frame.offset | 0x80));
	BYTES_ADD(&scan->rows, uint8_t, (uint8_t)frame.offset);
	if (frame.has_saved_rbp)
		BYTES_ADD(&scan->rows, uint8_t, SAVED_AT + RBP, 2);
	else
		BYTES_ADD(&scan->rows, uint8_t, SAME_VALUE, RBP);
}

/* Passes an instruction that starts with these bytes, none of them 0, and ends in an operand. */
static bool take(struct scan *scan, const char *opcode, size_t operand_size, uint32_t *operand)
{
	size_t length = strlen(opcode);
	if (scan->size - scan->at < length + operand_size ||
	    memcmp(scan->code + scan->at, opcode, length) != 0)
		return false;
	if (operand) {
		*operand = 0;
		memcpy(operand, scan->code + scan->at + length, operand_size);
	}
	scan->at += length + operand_size;
	return true;
}

static bool skip(struct scan *scan, const char *opcode, size_t operand_size)
{
	return take(scan, opcode, operand_size, NULL);
}

static bool take_sub_rsp(struct scan *scan, uint32_t *amount)
{
	return take(scan, "\x48\x83\xec", 1, amount) || take(scan, "\x48\x81\xec", 4, amount);
}

static bool skip_mov_rsp_to_rbp(struct scan *scan)
{
	return skip(scan, "\x48\x8b\xec", 0) || skip(scan, "\x48\x89\xe5", 0);
}

/* push %rbp; [mov %rsp,%rbp]; [sub $N,%rsp]. A lone push counts only after a stack bang. */
static bool take_pushing_prologue(struct scan *scan, struct frame *body)
{
	size_t start = scan->at;
	bool has_banged = false;
	while (skip(scan, "\x89\x84\x24", 4))
		has_banged = true;
	uint32_t size = 0;
	bool has_pushed = skip(scan, "\x55", 0);
	size_t pushed = scan->at;
	bool keeps_rbp = has_pushed && skip_mov_rsp_to_rbp(scan);
	if (!has_pushed || !(keeps_rbp || take_sub_rsp(scan, &size) || has_banged)) {
		scan->at = start;
		return false;
	}
	size_t end = scan->at;
	scan->at = pushed;
	add_row(scan, PUSHED_RBP);
	scan->at = end;
	*body = keeps_rbp ? RBP_FRAME : (struct frame){RSP, size + 2 * WORD, true};
	return true;
}

/* sub $N,%rsp; mov %rbp,N-8(%rsp); [mov %rsp,%rbp; [add $N-8,%rbp]] */
static bool take_storing_prologue(struct scan *scan, struct frame *body)
{
	size_t start = scan->at;
	uint32_t size, slot = 0;
	bool has_lowered = take_sub_rsp(scan, &size);
	size_t lowered = scan->at;
	if (!has_lowered ||
	    !(skip(scan, "\x48\x89\x2c\x24", 0) || take(scan, "\x48\x89\x6c\x24", 1, &slot) ||
	      take(scan, "\x48\x89\xac\x24", 4, &slot)) ||
	    slot + WORD != size) {
		scan->at = start;
		return false;
	}
	size_t stored = scan->at;
	scan->at = lowered;
	add_row(scan, (struct frame){RSP, size + WORD, false});
	scan->at = stored;
	*body = (struct frame){RSP, size + WORD, true};
	add_row(scan, *body);
	if (skip_mov_rsp_to_rbp(scan) &&
	    (!slot || skip(scan, "\x48\x83\xc5", 1) || skip(scan, "\x48\x81\xc5", 4)))
		*body = RBP_FRAME;
	return true;
}

/* Between an epilogue and its return, in the forms of Java 16 and later, of 11, and of 8. */
static bool skip_safepoint_poll(struct scan *scan)
{
	return skip(scan, "\x49\x3b\xa7", 4) || skip(scan, "\x49\x3b\x67", 1) ||
	       skip(scan, "\x0f\x87", 4) || skip(scan, "\x4d\x8b\x97", 4) ||
	       skip(scan, "\x4d\x8b\x57", 1) || skip(scan, "\x41\x85\x02", 0) ||
	       skip(scan, "\x85\x05", 4);
}

/* add $N,%rsp; pop %rbp, or leave; and then a return or a jump. */
static bool take_epilogue(struct scan *scan, struct frame body)
{
	size_t start = scan->at;
	uint32_t size;
	bool has_popped =
		(take(scan, "\x48\x83\xc4", 1, &size) || take(scan, "\x48\x81\xc4", 4, &size)) &&
		(body.base == RBP || size + 2 * WORD == body.offset) && skip(scan, "\x5d", 0);
	if (has_popped) {
		scan->at--;
		add_row(scan, PUSHED_RBP);
		scan->at++;
	} else {
		scan->at = start;
		if (body.base != RBP || !skip(scan, "\xc9\xc3", 0))
			return false;
		scan->at--;
	}
	add_row(scan, NO_FRAME);
	while (skip_safepoint_poll(scan))
		continue;
	scan->at += scan->at < scan->size;
	return true;
}

static bool describe_by_prologue(struct scan *scan, size_t latest_start)
{
	struct frame body;
	while (!take_pushing_prologue(scan, &body) && !take_storing_prologue(scan, &body)) {
		if (++scan->at > latest_start || scan->at >= scan->size)
			return false;
	}
	add_row(scan, body);
	while (scan->at < scan->size) {
		unsigned char first = scan->code[scan->at];
		if ((first == 0x48 || first == 0xc9) && take_epilogue(scan, body))
			add_row(scan, body);
		else
			scan->at++;
	}
	return true;
}

/* Addresses are relative, as if the .eh_frame followed the code at a multiple of 8. */
static void add_eh_frame(struct dumped_code *code, const struct bytes *rows)
{
	uint32_t padding = (uint32_t)(-(FDE_HEAD_SIZE + rows->size) % WORD);
	uint32_t fde_size = (uint32_t)(FDE_HEAD_SIZE + rows->size + padding);
	uint32_t size = CIE_SIZE + fde_size + (uint32_t)sizeof(uint32_t);
	uint32_t code_size = (uint32_t)(code->size + WORD - 1) / WORD * WORD;
	struct bytes *out = &code->unwinding;
	out->failed = rows->failed;
	BYTES_ADD(out, uint64_t, size + TABLE_SIZE, TABLE_SIZE, 0);

	BYTES_ADD(out, uint32_t, CIE_SIZE - 4, 0);
	BYTES_ADD(out, uint8_t, 1, 'z', 'R', 0, 1, 0x80 - WORD, RETURN_ADDRESS, 1, PCREL_SDATA4);
	BYTES_ADD(out, uint8_t, DEF_CFA, RSP, WORD, SAVED_AT + RETURN_ADDRESS, 1, 0, 0);

	BYTES_ADD(out, uint32_t, fde_size - 4, CIE_SIZE + 4, -(code_size + CIE_SIZE + 8),
		  (uint32_t)code->size);
	BYTES_ADD(out, uint8_t, 0);
	bytes_add(out, rows->data, rows->size);
	bytes_add(out, (char[WORD + sizeof(uint32_t)]){0}, padding + sizeof(uint32_t));

	BYTES_ADD(out, uint8_t, 1, PCREL_SDATA4, UDATA4, DATAREL_SDATA4);
	BYTES_ADD(out, uint32_t, -(size + 4), 1, -(code_size + size), -(size - CIE_SIZE));
}

void describe_method_frame(struct dumped_code *code)
{
	struct scan scan DEINIT(scan_deinit) = {.code = code->start, .size = code->size};
	if (describe_by_prologue(&scan, LATEST_PROLOGUE))
		add_eh_frame(code, &scan.rows);
}

void describe_stub_frame(struct dumped_code *code)
{
	struct scan scan DEINIT(scan_deinit) = {.code = code->start, .size = code->size};
	if (!strcmp(code->name, "Interpreter")) {
		/* It moves a compiled caller's RSP to make room for locals, and saves the old one.
		 */
		add_row(&scan, RBP_FRAME);
		BYTES_ADD(&scan.rows, uint8_t, SAVED_AT + RSP, 3);
	} else if (strstr(code->name, "table stub") || !strcmp(code->name, "vtable chunks") ||
		   !strcmp(code->name, "InlineCacheBuffer") ||
		   !strcmp(code->name, "flush_icache_stub")) {
		add_row(&scan, NO_FRAME);
	} else if (!describe_by_prologue(&scan, 0)) {
		return;
	}
	add_eh_frame(code, &scan.rows);
}

#else

void describe_method_frame(struct dumped_code *code)
{
	(void)code;
}

void describe_stub_frame(struct dumped_code *code)
{
	(void)code;
}

#endif
