#include "report/annotate/relocation.h"

#include <ctype.h>
#include <elf.h>
#include <inttypes.h>

#include "lib/symbols/find/unlinked_jumps.h"

struct relocation {
	uint64_t site;
	struct path type, symbol;
	int64_t addend;
};

/* As in "a3c8a: R_X86_64_PLT32\tkvfree-0x4", perhaps after the lines of --visualize-jumps. */
static bool parse_relocation(const char *line, struct relocation *relocation)
{
	const char *type = strstr(line, ": R_"), *symbol = type ? strchr(type, '\t') : NULL;
	if (!symbol)
		return false;
	const char *plus = strstr(symbol, "+0x"), *addend = plus ? plus : strstr(symbol, "-0x");
	relocation->site = strtoull(line, NULL, 16);
	relocation->type = path_format("%.*s", (int)(symbol - type - 2), type + 2);
	symbol++;
	relocation->symbol = path_format(
		"%.*s", (int)(addend ? (size_t)(addend - symbol) : strlen(symbol)), symbol);
	relocation->addend = addend ? strtoll(addend, NULL, 16) : 0;
	return true;
}

static bool is_relative(const char *type)
{
	static const char *const kinds[] = {"_PC32",          "_PLT32",           "_CALL26",
					    "_JUMP26",        "_CONDBR19",        "_TSTBR14",
					    "_ADR_PREL_LO21", "_ADR_PREL_PG_HI21"};
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		if (ends_with(type, kinds[i]))
			return true;
	}
	return false;
}

static void add_name(const char *name, int64_t offset, struct text *text)
{
	text_add(text, "%s", name);
	if (offset)
		text_add(text, "%c0x%" PRIx64, offset < 0 ? '-' : '+',
			 offset < 0 ? -(uint64_t)offset : (uint64_t)offset);
}

void relocation_apply(const struct binary *binary, const char *instruction, const char *remark,
		      struct text *text)
{
	struct relocation relocation;
	const char *open = strrchr(instruction, '<'), *close = open ? strchr(open, '>') : NULL;
	if (!close || open == instruction || !parse_relocation(remark, &relocation) ||
	    !is_relative(relocation.type.text))
		return;
	const char *digits = open - 1;
	while (digits > instruction && isxdigit((unsigned char)digits[-1]))
		digits--;
	/*
	 * An x86 PC-relative operand counts from the instruction's end, which objdump shows as the
	 * target. The addend allows for that.
	 */
	unsigned machine = binary_code(binary).machine;
	uint64_t offset = (uint64_t)relocation.addend,
		 shown = strtoull(digits, NULL, 16) - relocation.site;
	if (machine == EM_X86_64)
		offset += shown % UNLINKED_JUMP_DISTANCE;
	else if (machine == EM_386)
		offset += (uint64_t)(int32_t)shown;
	text_add_bytes(text, instruction, (size_t)(digits - instruction));
	/* A local function is given as its section and an offset. */
	struct symtab_match match;
	if (!symtab_find(&binary->symbols, (struct code_address){relocation.symbol.text, offset},
			 &match) ||
	    !match.name)
		add_name(relocation.symbol.text, (int64_t)offset, text);
	else
		add_name(match.name, (int64_t)(offset - match.address), text);
	text_add(text, "%s", close + 1);
}
