/* A probe inside an instruction would wreck its program, so lengths are left to objdump. */
#include <elf.h>
#include <sys/mman.h>

#include "lib/base/file.h"
#include "lib/base/subprocess.h"
#include "lib/symbols/calls/call_arch.h"

/* So many NOPs follow each piece that a misread instruction cannot reach into the next. */
enum {
	PADDING = 16,
	NOP = 0x90
};

static const char *skip_prefixes(const char *text)
{
	static const char *const prefixes[] = {"rep ", "repz ",   "bnd ",    "cs ",
					       "ds ",  "data16 ", "addr32 ", "rex.W "};
	for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
		if (starts_with(text, prefixes[i]))
			return skip_prefixes(text + strlen(prefixes[i]));
	}
	return text;
}

/* By a table of addresses, or one of offsets that the instruction before added a base to. */
static bool is_switch(const char *operand, const char *before)
{
	const char *sum = strrchr(before, ',');
	return strstr(operand, "(,%") ||
	       (starts_with(before, "add") && sum && !strcmp(sum + 1, operand + 1));
}

/* A target is still an offset in what objdump was given. `notrack jmp` is always a switch. */
static struct instruction classify(const char *text, const char *before)
{
	text = skip_prefixes(text);
	const char *operand = text + strcspn(text, " ");
	operand += strspn(operand, " ");
	if (strstr(text, "(bad)") || starts_with(text, ".byte"))
		return (struct instruction){.kind = INSTRUCTION_INVALID};
	if (starts_with(text, "ret"))
		return (struct instruction){.kind = INSTRUCTION_RETURN};
	const char *place = strstr(text, "# 0x");
	if (place && *text != 'j' && !starts_with(text, "lea"))
		return (struct instruction){.target = strtoull(place + 2, NULL, 16),
					    .kind = INSTRUCTION_LOAD};
	if (*text != 'j' || (*operand == '*' && is_switch(operand, before)))
		return (struct instruction){.kind = INSTRUCTION_OTHER};
	if (*operand == '*')
		return (struct instruction){.kind = INSTRUCTION_INDIRECT_JUMP};
	return (struct instruction){.target = strtoull(operand, NULL, 16),
				    .kind = starts_with(text, "jmp") ? INSTRUCTION_JUMP
								     : INSTRUCTION_BRANCH};
}

/* "  1a:\tjmp    0x40" */
static struct error *read_listing(char *listing, struct code_piece *piece, size_t count)
{
	const struct code_piece *end = piece + count;
	uint64_t start = 0;
	const char *before = "";
	for (char *line, *text; (line = strsep(&listing, "\n"));) {
		uint64_t offset = strtoull(line, &text, 16);
		if (text == line || !starts_with(text, ":\t"))
			continue;
		for (; piece < end && offset >= start + cursor_left(&piece->bytes) + PADDING;
		     piece++)
			start += cursor_left(&piece->bytes) + PADDING;
		if (piece == end || offset >= start + cursor_left(&piece->bytes))
			continue;
		struct instruction found = classify(text = trim(text + 2), before);
		found.address = piece->address + (offset - start);
		found.target = piece->address + (uint64_t)(int32_t)(found.target - start);
		TRY(vector_push(&piece->instructions, found));
		before = text;
	}
	return NULL;
}

static struct error *disassemble_as(const char *machine, struct code_piece *pieces, size_t count)
{
	int code CLEANUP(close) = memfd_create("code", MFD_CLOEXEC);
	if (code < 0)
		return error_os(errno, "cannot make a file for objdump");
	char padding[PADDING];
	memset(padding, NOP, sizeof(padding));
	for (const struct code_piece *piece = pieces; piece < pieces + count; piece++) {
		TRY(write_fully(code, piece->bytes.at, cursor_left(&piece->bytes)));
		TRY(write_fully(code, padding, sizeof(padding)));
	}
	const char *argv[] = {
		objdump_name("objdump"), "-Dz", "-bbinary", machine, "--no-show-raw-insn",
		"/proc/self/fd/0",       NULL};
	struct text listing DEINIT(text_deinit) = {0};
	TRY(subprocess_output(argv, code, &listing));
	return read_listing(listing.data, pieces, count);
}

static struct error *disassemble_64(struct code_piece *pieces, size_t count)
{
	return disassemble_as("-mi386:x86-64", pieces, count);
}

static struct error *disassemble_32(struct code_piece *pieces, size_t count)
{
	return disassemble_as("-mi386", pieces, count);
}

/*
 * The kernel refuses LOCK, most segment prefixes and traps. It looks up a VEX or EVEX opcode as if
 * it were a plain one, and so can take a vector instruction for a jump and emulate that.
 */
static bool can_probe(struct cursor code)
{
	uint8_t first = cursor_u8(&code);
	while (first == 0x66 && !code.failed)
		first = cursor_u8(&code);
	static const uint8_t refused[] = {0xf0, 0x26, 0x2e, 0x36, 0x3e, 0xcc,
					  0xcd, 0xf4, 0xc4, 0xc5, 0x62};
	return !code.failed && !memchr(refused, first, sizeof(refused));
}

/* Pushes of a register, calls and jumps. */
static bool is_emulated(struct cursor code)
{
	uint8_t first = cursor_u8(&code);
	if (first == 0x41)
		return (cursor_u8(&code) & 0xf8) == 0x50;
	return (first & 0xf8) == 0x50 || (first & 0xf0) == 0x70 || first == 0xe8 || first == 0xe9 ||
	       first == 0xeb;
}

/* It compares SP, or R12 for a large frame, with 16(R14), and jumps if below or equal. */
static size_t go_prologue_size(struct cursor code)
{
	for (size_t at = 0; at < 24 && at + 6 <= cursor_left(&code); at++) {
		const unsigned char *bytes = code.at + at;
		if ((bytes[0] & 0xfb) != 0x49 || memcmp(bytes + 1, "\x3b\x66\x10", 3) != 0)
			continue;
		return bytes[4] == 0x76                       ? at + 6
		       : bytes[4] == 0x0f && bytes[5] == 0x86 ? at + 10
							      : 0;
	}
	return 0;
}

#ifdef __x86_64__
__asm__(".pushsection .text; .balign 16; oplite_stubs: .rept 3;"
	"endbr64; push %rbp; pop %rbp; ret; .balign 16;"
	"endbr64; mov %eax, %eax; ret; .balign 16;"
	".endr; .popsection");
extern const char oplite_stubs[] __attribute__((visibility("hidden")));
#endif

const struct call_arch call_arch_x86_64 = {
#ifdef __x86_64__
	.stubs = oplite_stubs,
#endif
	.stub_return = 6,
	.getppid_function = "__x64_sys_getppid",
	.machine = EM_X86_64,
	.word_size = 8,
	.address_mask = UINT64_MAX,
	.return_address = "$stack0",
	.result = "%ax",
	.arguments = {"%di", "%si", "%dx", "%cx", "%r8", "%r9"},
	.argument_count = 6,
	.dwarf_arguments = {5, 4, 1, 2, 8, 9},
	.result_address_is_argument = true,
	.disassemble = disassemble_64,
	.can_probe = can_probe,
	.is_emulated = is_emulated,
	.go_prologue_size = go_prologue_size,
};

const struct call_arch call_arch_i386 = {
	.machine = EM_386,
	.word_size = 4,
	.address_mask = UINT32_MAX,
	.return_address = "$stack0",
	.result = "%ax",
	.arguments = {"+4(%sp)", "+8(%sp)", "+12(%sp)", "+16(%sp)", "+20(%sp)", "+24(%sp)"},
	.argument_count = 6,
	.result_address_is_argument = true,
	.disassemble = disassemble_32,
	.can_probe = can_probe,
	.is_emulated = is_emulated,
	.go_prologue_size = go_prologue_size,
};
