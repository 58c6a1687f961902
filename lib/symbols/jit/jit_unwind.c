#include "lib/symbols/jit/jit_unwind.h"

#include "lib/symbols/jit/jitdump_format.h"
#include "lib/symbols/unwind/cfi_row.h"

#define NO_RULE ((struct unwind_rule){.kind = RULE_MISSING})

enum {
	UNWINDING_HEAD_SIZE = 24,
	MAX_EH_FRAME_SIZE = 1 << 20,
	MAX_ENTRIES = 64,      /* a function has a CIE and an FDE */
	CODE_ADDRESS = 1 << 16 /* any will do, as the addresses in it are relative */
};

/* The record has .eh_frame and then .eh_frame_hdr, as if they followed the code at a multiple of 8.
 */
static bool find_eh_frame(const struct jitdump_reader *reader, uint64_t position,
			  uint64_t code_size, GElf_Phdr *segment)
{
	unsigned char bytes[JITDUMP_RECORD_HEADER_SIZE + UNWINDING_HEAD_SIZE];
	if (pread(fileno(reader->file), bytes, sizeof(bytes), (off_t)position) != sizeof(bytes))
		return false;
	struct cursor head = cursor_over(bytes, sizeof(bytes));
	cursor_u32(&head); /* kind */
	uint64_t record_size = cursor_u32(&head);
	cursor_u64(&head); /* time */
	uint64_t size = cursor_u64(&head), table_size = cursor_u64(&head);
	*segment = (GElf_Phdr){.p_offset = position + sizeof(bytes),
			       .p_vaddr = CODE_ADDRESS + (code_size + 7) / 8 * 8,
			       .p_filesz = size - table_size};
	return table_size < size && size <= MAX_EH_FRAME_SIZE &&
	       sizeof(bytes) + size <= record_size;
}

struct unwind_rule jitdump_rule(const struct jitdump_reader *reader, uint64_t position,
				const struct unwind_arch *arch, uint64_t size, uint64_t offset)
{
	GElf_Phdr segment;
	if (size > INT32_MAX || !find_eh_frame(reader, position, size, &segment))
		return NO_RULE;
	struct cfi_index index DEINIT(cfi_index_deinit) = {
		.is_64_bit = arch->word_size == 8,
		.reader = {.fd = fileno(reader->file), .read_ahead = 4096},
		.cies = TABLE_OF(struct cfi_cie)};
	struct error *error CLEANUP(error_free) = vector_push(&index.reader.segments, segment);
	uint64_t at = segment.p_vaddr, address = CODE_ADDRESS + offset;
	for (int i = 0; !error && i < MAX_ENTRIES; i++) {
		struct cursor head = segment_reader_read(&index.reader, at, sizeof(uint32_t));
		uint32_t length = cursor_u32(&head);
		if (!length)
			break;
		struct cfi_fde fde;
		if (cfi_index_read(&index, at, &fde) && address - fde.start < fde.size) {
			struct unwind_rule rule = cfi_rule_at(&index, &fde, arch, address);
			return rule.kind == RULE_CALL ? rule : NO_RULE;
		}
		at += sizeof(length) + (uint64_t)length;
	}
	return NO_RULE;
}

bool is_python_trampoline(const char *name)
{
	return starts_with(name, "py::");
}

/* A frame of two words, the upper of which is the return address. */
static struct unwind_rule two_word_frame(uint8_t base, bool has_saved_fp)
{
	struct unwind_rule rule = {RULE_CALL,
				   .registers = {{base, true, 0, 8}, {base, false, 0, 16}}};
	if (has_saved_fp)
		unwind_rule_set(&rule, UNWIND_FP, (struct unwind_value){base, true, 0, 0});
	return rule;
}

/*
 * On x86-64 the stub is one of these, perhaps after an ENDBR64, and its size tells which:
 *     sub $8,%rsp; call *%rcx; add $8,%rsp; ret
 *     push %rbp; mov %rsp,%rbp; call *%rcx; pop %rbp; ret
 * On arm64 it always has a frame record, and needs no rule.
 */
struct unwind_rule python_trampoline_rule(const struct unwind_arch *arch, uint64_t size,
					  uint64_t offset)
{
	enum {
		ENDBR_SIZE = 4,
		PLAIN_SIZE = 11,
		FRAMED_SIZE = 8,
		CALL_OFFSET = 4
	};
	bool is_plain = size == PLAIN_SIZE || size == PLAIN_SIZE + ENDBR_SIZE;
	bool is_framed = size == FRAMED_SIZE || size == FRAMED_SIZE + ENDBR_SIZE;
	if (arch->machine != EM_X86_64 || (!is_plain && !is_framed))
		return NO_RULE;
	uint64_t start = size - (is_plain ? PLAIN_SIZE : FRAMED_SIZE);
	if (offset <= start || offset == size - 1)
		return arch->at_entry;
	return two_word_frame(is_framed && offset >= start + CALL_OFFSET ? UNWIND_FP : UNWIND_SP,
			      is_framed);
}
