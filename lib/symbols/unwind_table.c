#include "lib/symbols/unwind_table.h"

#include <fcntl.h>

#include "lib/symbols/elf_file.h"
#include "lib/symbols/unwind_expression.h"

/* The dynamic loader's first code has no unwind data, and calls out within this many bytes. */
enum {
	ENTRY_CODE_SIZE = 96
};

struct unwind_table {
	struct elf_file *file;
	Dwarf_CFI *eh_frame;
	/* Mapped and opened only if .eh_frame lacks an address. */
	bool has_tried_debug_frame;
	Elf *mapped;
	Dwarf *dwarf;
};

DEFINE_CLEANUP(struct unwind_table *, unwind_table_close)

struct error *unwind_table_open(int fd, struct unwind_table **result)
{
	*result = NULL;
	struct unwind_table *table CLEANUP(unwind_table_close) = calloc(1, sizeof(*table));
	TRY_ALLOC(table);
	int own = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (own >= 0)
		error_free(elf_file_adopt(own, "", &table->file));
	if (!table->file)
		return NULL;
	table->file->is_guarded = table->file->is_foreign;
	table->eh_frame = dwarf_getcfi_elf(table->file->elf);
	*result = TAKE(table);
	return NULL;
}

void unwind_table_close(struct unwind_table *table)
{
	if (!table)
		return;
	dwarf_cfi_end(table->eh_frame);
	dwarf_end(table->dwarf);
	elf_end(table->mapped);
	elf_file_close(table->file);
	free(table);
}

static bool find_address(const struct unwind_table *table, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(table->file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

static Dwarf_CFI *debug_frame(struct unwind_table *table)
{
	struct elf_section section;
	if (!table->has_tried_debug_frame &&
	    elf_find_section(table->file->elf, ".debug_frame", &section) &&
	    elf_file_has_modest_dwarf(table->file)) {
		table->mapped = elf_file_begin_dwarf(table->file);
		table->dwarf =
			table->mapped ? dwarf_begin_elf(table->mapped, DWARF_C_READ, NULL) : NULL;
	}
	table->has_tried_debug_frame = true;
	return table->dwarf && !elf_file_has_changed(table->file) ? dwarf_getcfi(table->dwarf)
								  : NULL;
}

enum saved_state {
	SAVED_SOMEHOW,
	SAVED_UNCHANGED,
	SAVED_UNDEFINED,
	SAVED_UNUSABLE
};

static enum saved_state find_saved(Dwarf_Frame *row, int number,
				   const struct expression_place *place, struct unwind_value *value)
{
	Dwarf_Op room[3], *operations;
	size_t count;
	if (dwarf_frame_register(row, number, room, &operations, &count))
		return SAVED_UNUSABLE;
	if (!count)
		return operations ? SAVED_UNDEFINED : SAVED_UNCHANGED;
	return reduce_location(operations, count, place, value) ? SAVED_SOMEHOW : SAVED_UNUSABLE;
}

/* A rule's SP is its CFA. Where the SP is saved instead, the rest must do without the CFA. */
static void use_saved_stack_pointer(Dwarf_Frame *row, const struct expression_place *place,
				    struct unwind_rule *rule)
{
	struct unwind_value cfa = rule->registers[UNWIND_SP], saved;
	if (cfa.loads ||
	    find_saved(row, place->arch->dwarf_numbers[UNWIND_SP], place, &saved) !=
		    SAVED_SOMEHOW ||
	    !saved.loads)
		return;
	rule->registers[UNWIND_SP] = saved;
	for (int i = 0; i < UNWIND_REGISTERS; i++) {
		struct unwind_value *value = &rule->registers[i];
		if (value->base != UNWIND_CFA)
			continue;
		value->base = cfa.base;
		if (__builtin_add_overflow(value->offset, cfa.offset, &value->offset))
			rule->kind = RULE_UNUSABLE;
	}
}

static struct unwind_rule reduce_row(Dwarf_Frame *row, const struct expression_place *place)
{
	const int *numbers = place->arch->dwarf_numbers;
	bool is_signal = false;
	int return_column = dwarf_frame_info(row, NULL, NULL, &is_signal);
	struct unwind_rule rule = {.kind = is_signal ? RULE_SIGNAL : RULE_CALL};
	enum saved_state returns =
		find_saved(row, return_column, place, &rule.registers[UNWIND_IP]);
	if (returns == SAVED_UNDEFINED)
		return (struct unwind_rule){.kind = RULE_ROOT};
	bool has_link_register = return_column == numbers[UNWIND_EXTRA];
	if (returns == SAVED_UNCHANGED && has_link_register)
		rule.registers[UNWIND_IP] = (struct unwind_value){.base = UNWIND_EXTRA};
	else if (returns != SAVED_SOMEHOW)
		return (struct unwind_rule){.kind = RULE_UNUSABLE};

	Dwarf_Op *operations;
	size_t count;
	if (dwarf_frame_cfa(row, &operations, &count) ||
	    !reduce_value(operations, count, place, &rule.registers[UNWIND_SP]))
		return (struct unwind_rule){.kind = RULE_UNUSABLE};
	for (int i = UNWIND_FP; i < UNWIND_REGISTERS; i++) {
		/* libdw calls some registers undefined that the ABI says a callee keeps. */
		enum saved_state state = find_saved(row, numbers[i], place, &rule.registers[i]);
		bool is_lost =
			state == SAVED_UNUSABLE || (numbers[i] == return_column && !is_signal);
		if (is_lost || state != SAVED_SOMEHOW)
			rule.registers[i] = (struct unwind_value){.base = is_lost ? UNWIND_NOTHING
										  : (uint8_t)i};
	}
	if (is_signal)
		use_saved_stack_pointer(row, place, &rule);
	return rule;
}

static struct unwind_rule described_rule(struct unwind_table *table, const struct unwind_arch *arch,
					 uint64_t address)
{
	Dwarf_Frame *row CLEANUP(free) = NULL;
	if (dwarf_cfi_addrframe(table->eh_frame, address, &row) &&
	    dwarf_cfi_addrframe(debug_frame(table), address, &row))
		return (struct unwind_rule){.kind = RULE_MISSING};
	return reduce_row(row, &(struct expression_place){.arch = arch, .address = address});
}

/* It is looked for where the instruction is and, as for any return address, one byte on. */
static bool is_signal_code(const struct unwind_table *table, const struct unwind_arch *arch,
			   uint64_t offset)
{
	unsigned char code[16];
	size_t size = arch->signal_code_size;
	if (!size || pread(table->file->fd, code, size + 1, (off_t)offset) != (ssize_t)size + 1)
		return false;
	return !memcmp(code, arch->signal_code, size) || !memcmp(code + 1, arch->signal_code, size);
}

/*
 * Only GNU ld on x86 describes its PLT. Elsewhere a stub is entered and left with no frame. Nothing
 * describes _init and _fini, whose first instruction often takes a page fault.
 */
static bool is_frameless_by_section(const struct unwind_table *table, uint64_t address)
{
	for (struct elf_section section = {0}; elf_next_section(table->file->elf, &section);) {
		if (address - section.header.sh_addr >= section.header.sh_size ||
		    !(section.header.sh_flags & SHF_EXECINSTR))
			continue;
		if (!strcmp(section.name, ".init") || !strcmp(section.name, ".fini"))
			return address == section.header.sh_addr;
		return starts_with(section.name, ".plt") || !strcmp(section.name, ".iplt");
	}
	return false;
}

/* i386 code finds its address by calling "mov (%esp), REGISTER; ret", which crti.o leaves bare. */
static bool is_in_pc_thunk(const struct unwind_table *table, uint64_t offset)
{
	unsigned char code[7];
	if (table->file->header.e_machine != EM_386 ||
	    pread(table->file->fd, code, sizeof(code), (off_t)offset - 3) != sizeof(code))
		return false;
	for (const unsigned char *start = code; start <= code + 3; start += 3) {
		if (start[0] == 0x8b && (start[1] & 0xc7) == 0x04 && start[2] == 0x24 &&
		    start[3] == 0xc3)
			return true;
	}
	return false;
}

static bool is_bare_entry_code(struct unwind_table *table, const struct unwind_arch *arch,
			       uint64_t address)
{
	uint64_t entry = table->file->header.e_entry;
	return entry && address - entry < ENTRY_CODE_SIZE &&
	       described_rule(table, arch, entry).kind == RULE_MISSING;
}

struct unwind_rule unwind_table_rule(struct unwind_table *table, const struct unwind_arch *arch,
				     uint64_t offset)
{
	uint64_t address;
	if (!table || table->file->header.e_machine != arch->machine ||
	    !find_address(table, offset, &address))
		return (struct unwind_rule){.kind = RULE_MISSING};
	if (is_signal_code(table, arch, offset))
		return arch->at_signal_code;
	struct unwind_rule rule = described_rule(table, arch, address);
	if (rule.kind != RULE_MISSING)
		return rule;
	if (is_bare_entry_code(table, arch, address))
		return (struct unwind_rule){.kind = RULE_ROOT};
	if (is_frameless_by_section(table, address) || is_in_pc_thunk(table, offset))
		return arch->at_entry;
	/*
	 * A return to the very start of a function was planted, for a signal handler or a
	 * coroutine. No call made it, so the frame pointer says nothing about it.
	 */
	rule = described_rule(table, arch, address + 1);
	return rule.kind == RULE_CALL ? (struct unwind_rule){.kind = RULE_UNUSABLE} : rule;
}

bool unwind_table_call_target(const struct unwind_table *table, uint64_t offset, uint64_t *target)
{
	enum {
		CALL_NEAR = 0xe8
	};
	unsigned char code[5];
	unsigned machine = table ? table->file->header.e_machine : EM_NONE;
	if ((machine != EM_X86_64 && machine != EM_386) ||
	    pread(table->file->fd, code, sizeof(code), (off_t)(offset - sizeof(code))) !=
		    sizeof(code) ||
	    code[0] != CALL_NEAR)
		return false;
	int32_t distance;
	memcpy(&distance, code + 1, sizeof(distance));
	*target = offset + (uint64_t)(int64_t)distance;
	uint64_t from, to;
	return find_address(table, offset, &from) && find_address(table, *target, &to) &&
	       to - from == *target - offset;
}
