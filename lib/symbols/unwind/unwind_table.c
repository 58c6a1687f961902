#include "lib/symbols/unwind/unwind_table.h"

#include <fcntl.h>

#include "lib/symbols/go/go_calls.h"
#include "lib/symbols/go/go_rules.h"
#include "lib/symbols/unwind/cfi_row.h"
#include "lib/symbols/unwind/thread_start.h"
#include "lib/symbols/unwind/unwind_scan.h"

enum {
	CODE_READ_AHEAD = 2048,
	MAX_KNOWN_ROUTES = 1 << 16
};

struct known_route {
	struct route_key {
		uint64_t offset, callee;
	} key;
	uint64_t site;
	enum go_route route;
};

struct unwind_table {
	struct elf_file *file;
	const struct unwind_arch *arch;
	struct segment_reader code;
	struct thread_starts starts;
	struct go_table *go;
	struct table go_routes;
	struct cfi_index eh_frame;
	/* Read only if .eh_frame lacks an address. */
	bool has_tried_debug_frame;
	struct cfi_index debug_frame;
};

DEFINE_CLEANUP(struct unwind_table *, unwind_table_close)

static const struct unwind_arch *arch_of(const struct elf_file *file)
{
	const struct unwind_arch *const all[] = {&unwind_arch_x86_64, &unwind_arch_i386,
						 &unwind_arch_arm64};
	for (size_t i = 0; i < ARRAY_LENGTH(all); i++) {
		if (all[i]->machine == file->header.e_machine)
			return all[i];
	}
	return NULL;
}

struct error *unwind_table_open(int fd, struct unwind_table **result)
{
	*result = NULL;
	struct unwind_table *table CLEANUP(unwind_table_close) = calloc(1, sizeof(*table));
	TRY_ALLOC(table);
	int own = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (own >= 0)
		error_free(elf_file_adopt(own, "", &table->file));
	if (!table->file || !(table->arch = arch_of(table->file)))
		return NULL;
	TRY(segment_reader_init(&table->code, table->file, CODE_READ_AHEAD));
	TRY(cfi_index_open_eh_frame(&table->eh_frame, table->file));
	table->go_routes = TABLE_OF(struct known_route);
	TRY(go_table_open(table->file, &table->go));
	thread_starts_init(&table->starts, table->file, &table->code, table->arch);
	*result = TAKE(table);
	return NULL;
}

void unwind_table_close(struct unwind_table *table)
{
	if (!table)
		return;
	cfi_index_deinit(&table->eh_frame);
	cfi_index_deinit(&table->debug_frame);
	go_table_close(table->go);
	table_deinit(&table->go_routes);
	segment_reader_deinit(&table->code);
	elf_file_close(table->file);
	free(table);
}

const struct unwind_arch *unwind_table_arch(const struct unwind_table *table)
{
	return table ? table->arch : NULL;
}

static bool find_address(const struct unwind_table *table, uint64_t offset, uint64_t *address)
{
	return table && segment_reader_code_address(&table->code, offset, address);
}

/* Stripping moves .debug_frame to the debug file, which packages install under its build id. */
static struct error *open_debug_frame(struct unwind_table *table)
{
	TRY(cfi_index_open_debug_frame(&table->debug_frame, table->file));
	const char *id = table->file->build_id.text;
	if (table->debug_frame.listings.count || !*id || build_id_is_hash(id))
		return NULL;
	struct elf_file *debug CLEANUP(elf_file_close) = NULL;
	TRY(elf_file_open(debug_path_of_build(id).text, &debug));
	cfi_index_deinit(&table->debug_frame);
	return !strcmp(id, debug->build_id.text)
		       ? cfi_index_open_debug_frame(&table->debug_frame, debug)
		       : NULL;
}

/* The index that has an entry for the address, or NULL. */
static const struct cfi_index *find_entry(struct unwind_table *table, uint64_t address,
					  struct cfi_fde *fde)
{
	if (cfi_index_find(&table->eh_frame, address, fde))
		return &table->eh_frame;
	if (!table->has_tried_debug_frame)
		error_free(open_debug_frame(table));
	table->has_tried_debug_frame = true;
	return cfi_index_find(&table->debug_frame, address, fde) ? &table->debug_frame : NULL;
}

static bool is_old_go(const struct unwind_table *table)
{
	return table->file->is_go && !table->go;
}

static struct unwind_rule described_rule(struct unwind_table *table, uint64_t address)
{
	struct cfi_fde fde;
	const struct cfi_index *index = find_entry(table, address, &fde);
	if (!index)
		return (struct unwind_rule){.kind = RULE_MISSING};
	/* An entry point that is written in C claims to have a caller. */
	if (table->starts.is_program && fde.start == table->starts.entry)
		return (struct unwind_rule){.kind = RULE_ROOT};
	struct unwind_rule rule = cfi_rule_at(index, &fde, table->arch, address);
	rule.go = is_old_go(table) && index == &table->debug_frame ? GO_BY_DWARF : GO_NONE;
	/* A goroutine counts as a thread. A coroutine's first function has no caller either. */
	if (rule.kind == RULE_ROOT && !rule.go &&
	    !thread_starts_at(&table->starts, fde.start, address))
		rule.kind = RULE_UNUSABLE;
	return rule;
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

struct unwind_rule unwind_table_rule(struct unwind_table *table, const struct unwind_arch *arch,
				     uint64_t offset)
{
	uint64_t address;
	if (!find_address(table, offset, &address) || table->arch != arch)
		return (struct unwind_rule){.kind = RULE_MISSING};
	if (is_signal_code(table, arch, offset))
		return arch->at_signal_code;
	if (is_old_go(table) && thread_starts_in_go(&table->starts, address))
		return (struct unwind_rule){.kind = RULE_ROOT, .go = GO_BY_DWARF};
	struct unwind_rule rule = go_rule_at(table->go, &table->code, arch, address);
	if (rule.kind != RULE_MISSING)
		return rule;
	rule = described_rule(table, address);
	/*
	 * PERF_SAMPLE_STACK_USER starts at the SP (perf_output_sample_ustack), and OpenSSL's SHA-2
	 * for AVX2 keeps its CFA below that.
	 */
	struct unwind_value cfa = rule.registers[UNWIND_SP];
	if (cfa.base == UNWIND_SP && cfa.loads && cfa.offset < 0)
		return (struct unwind_rule){.kind = RULE_MISSING};
	if (rule.kind != RULE_MISSING)
		return rule;
	/* The dynamic loader's first code has no unwind data. */
	if (thread_starts_near_entry(&table->starts, address) &&
	    described_rule(table, table->file->header.e_entry).kind == RULE_MISSING)
		return (struct unwind_rule){.kind = RULE_ROOT};
	if (is_frameless_by_section(table, address) || is_in_pc_thunk(table, offset))
		return arch->at_entry;
	/*
	 * A return to the very start of a function was planted, for a signal handler or a
	 * coroutine. No call made it, so the frame pointer says nothing about it.
	 */
	rule = described_rule(table, address + 1);
	return rule.kind == RULE_CALL ? (struct unwind_rule){.kind = RULE_UNUSABLE} : rule;
}

struct unwind_rule unwind_table_infer_rule(struct unwind_table *table, uint64_t offset,
					   bool is_caller)
{
	uint64_t address;
	return find_address(table, offset, &address)
		       ? unwind_scan(&table->code, table->arch, address + is_caller, is_caller)
		       : (struct unwind_rule){.kind = RULE_MISSING};
}

bool unwind_table_is_return_address(struct unwind_table *table, uint64_t offset)
{
	uint64_t address;
	return find_address(table, offset - 1, &address) &&
	       (unwind_scan_follows_call(&table->code, table->arch, address + 1) ||
		unwind_table_rule(table, table->arch, offset - 1).kind == RULE_SIGNAL);
}

static void find_go_route(struct unwind_table *table, struct known_route *found)
{
	uint64_t call, callee;
	if (!find_address(table, found->key.offset - 1, &call) ||
	    !find_address(table, found->key.callee, &callee) ||
	    !unwind_scan_follows_call(&table->code, table->arch, call + 1))
		return;
	found->route =
		go_find_route(table->go, &table->code, table->arch, call + 1, callee, &found->site);
	found->site += found->key.callee - callee;
}

enum go_route unwind_table_go_route(struct unwind_table *table, uint64_t offset, uint64_t callee,
				    uint64_t *site)
{
	if (!table)
		return GO_ROUTE_NONE;
	if (table->go_routes.count == MAX_KNOWN_ROUTES)
		table_clear(&table->go_routes);
	bool is_new;
	struct known_route *known =
		table_upsert(&table->go_routes, &(struct route_key){offset, callee}, &is_new);
	if (!known)
		return GO_ROUTE_NONE;
	if (is_new)
		find_go_route(table, known);
	*site = known->site;
	return known->route;
}

bool unwind_table_function(struct unwind_table *table, uint64_t offset, uint64_t *start)
{
	uint64_t address;
	struct cfi_fde fde;
	if (!find_address(table, offset, &address) || !find_entry(table, address, &fde))
		return false;
	*start = fde.start;
	return true;
}

bool unwind_table_calls_main(struct unwind_table *table, uint64_t offset)
{
	uint64_t address;
	struct cfi_fde fde;
	return find_address(table, offset, &address) && find_entry(table, address, &fde) &&
	       thread_starts_calls_main(&table->starts, fde.start, address);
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
