#include "report/annotate/disassembly.h"

#include <ctype.h>
#include <inttypes.h>

#include "lib/symbols/elf/demangle.h"
#include "lib/symbols/find/unlinked_jumps.h"
#include "report/annotate/objdump.h"
#include "report/annotate/relocation.h"

#define HEX_DIGITS "0123456789abcdef"
#define FORMAT_MARK "     file format "
#define SECTION_MARK "Disassembly of section "

enum {
	LONGEST_INSTRUCTION = 15,
	/*
	 * The cost of starting objdump, in bytes of code that it could disassemble in that time. It
	 * grows with the symbol table.
	 */
	START_COST = 12000,
	START_COST_PER_SYMBOL = 4
};

/* One run of objdump, over ranges that are in order and near each other. */
struct run_of_ranges {
	struct disassembly *disassembly;
	struct code_range **ranges;
	size_t count, begun;
	uint64_t wanted_until;
	const char *section;
	size_t settled; /* the lines from here on are remarks that wait for their instruction */
	bool keeps_last;
};

void disassembly_deinit(struct disassembly *disassembly)
{
	vector_free(&disassembly->ranges);
	vector_free(&disassembly->lines);
	pool_deinit(&disassembly->strings);
}

/*
 * objdump calls an address after the nearest symbol below it, which in a stripped file is most
 * often another function's. So "1149 <name+0x9>" gets our name, or none unless objdump can know.
 */
static const char *with_true_target(struct disassembly *disassembly, const char *line)
{
	struct binary_code code = binary_code(disassembly->binary);
	const char *open = strstr(line, " <"), *close = strrchr(line, '>'), *digits = open;
	while (digits && digits > line && isxdigit((unsigned char)digits[-1]))
		digits--;
	if (code.is_relocatable || digits == open || !close || close < open)
		return pool_copy(&disassembly->strings, line, strlen(line));
	struct text text DEINIT(text_deinit) = {0}, readable DEINIT(text_deinit) = {0};
	struct code_address target = {NULL, strtoull(digits, NULL, 16)};
	struct symtab_match match;
	text_add_bytes(&text, line, (size_t)(open - line));
	if (symtab_find(&disassembly->binary->symbols, target, &match) && match.name) {
		bool is_readable = disassembly->demangles && demangle(match.name, &readable);
		const char *name = is_readable ? readable.data : match.name,
			   *version = strstr(name, "@@");
		text_add(&text, " <%.*s", (int)(version ? (size_t)(version - name) : strlen(name)),
			 name);
		if (target.address != match.address)
			text_add(&text, "+0x%" PRIx64, target.address - match.address);
		text_add(&text, ">");
	} else if (code.has_symtab || !(strstr(open, "+0x") || strstr(open, "-0x"))) {
		text_add_bytes(&text, open, (size_t)(close + 1 - open));
	}
	text_add(&text, "%s", close + 1);
	return text.failed ? NULL : pool_copy(&disassembly->strings, text.data, text.length);
}

static struct error *add_instruction(struct run_of_ranges *run, uint64_t address, const char *line)
{
	struct disassembly *disassembly = run->disassembly;
	for (; run->begun < run->count && run->ranges[run->begun]->start.address <= address;
	     run->begun++) {
		if (run->ranges[run->begun]->end > run->wanted_until)
			run->wanted_until = run->ranges[run->begun]->end;
		if (disassembly->on_progress)
			disassembly->on_progress(disassembly->context);
	}
	run->keeps_last = address < run->wanted_until;
	if (!run->keeps_last) {
		disassembly->lines.count = run->settled;
		return NULL;
	}
	const char *text = with_true_target(disassembly, line);
	TRY_ALLOC(text);
	TRY(vector_push(&disassembly->lines, (struct code_line){0, text, run->section, false}));
	for (; run->settled < disassembly->lines.count; run->settled++)
		disassembly->lines.items[run->settled].address = address;
	return NULL;
}

static struct error *apply_relocation(struct run_of_ranges *run, const char *line, bool *is_applied)
{
	struct disassembly *disassembly = run->disassembly;
	struct code_line *instruction = &disassembly->lines.items[run->settled - 1];
	while (instruction->is_remark)
		instruction--;
	struct text text DEINIT(text_deinit) = {0};
	relocation_apply(disassembly->binary, instruction->text, line, &text);
	*is_applied = text.length;
	if (*is_applied)
		TRY_ALLOC(instruction->text =
				  pool_copy(&disassembly->strings, text.data, text.length));
	return text_check(&text);
}

static struct error *add_remark(struct run_of_ranges *run, const char *line)
{
	struct disassembly *disassembly = run->disassembly;
	bool follows = starts_with(line, "\t\t\t") && run->settled == disassembly->lines.count;
	if (follows && !run->keeps_last)
		return NULL;
	bool is_applied = false;
	if (follows)
		TRY(apply_relocation(run, line, &is_applied));
	if (is_applied)
		return NULL;
	struct code_line remark = {follows ? disassembly->lines.items[run->settled - 1].address : 0,
				   pool_copy(&disassembly->strings, line, strlen(line)),
				   run->section, true};
	TRY_ALLOC(remark.text);
	run->settled += follows;
	return vector_push(&disassembly->lines, remark);
}

static struct error *on_line(void *context, char *line)
{
	struct run_of_ranges *run = context;
	struct pool *strings = &run->disassembly->strings;
	const char *number = line + strspn(line, " "), *after = number + strspn(number, HEX_DIGITS);
	if (run->section && after > number && starts_with(after, ":\t"))
		return add_instruction(run, strtoull(number, NULL, 16), line);
	if (starts_with(line, OBJDUMP_INPUT ":" FORMAT_MARK))
		TRY_ALLOC(run->disassembly->file_format = pool_intern(
				  strings, line + strlen(OBJDUMP_INPUT ":" FORMAT_MARK)));
	if (starts_with(line, SECTION_MARK) && ends_with(line, ":")) {
		line[strlen(line) - 1] = '\0';
		TRY_ALLOC(run->section = pool_intern(strings, line + strlen(SECTION_MARK)));
		return NULL;
	}
	bool is_label = after > line && starts_with(after, " <") && ends_with(after, ">:");
	return run->section && *line && !is_label ? add_remark(run, line) : NULL;
}

static struct error *make_options(struct run_of_ranges *run, uint64_t end, string_list *options)
{
	struct disassembly *disassembly = run->disassembly;
	struct code_address start = run->ranges[0]->start;
	struct pool *strings = &disassembly->strings;
	/* objdump must not follow .gnu_debuglink, which could lead out of an archive. */
	const char *words[] = {
		"-d",
		"--disassemble-zeroes",
		"--no-show-raw-insn",
		"--dwarf=no-follow-links",
		pool_format(strings, "--start-address=0x%" PRIx64, start.address),
		pool_format(strings, "--stop-address=0x%" PRIx64,
			    end > UINT64_MAX - LONGEST_INSTRUCTION ? end
								   : end + LONGEST_INSTRUCTION),
		/* A module's call targets are known only from its relocations. */
		"--reloc",
		pool_format(strings, "--section=%s", or_empty(start.section)),
	};
	for (size_t i = 0; i < ARRAY_LENGTH(words) - (start.section ? 0 : 2); i++) {
		TRY_ALLOC(words[i]);
		TRY(vector_push(options, words[i]));
	}
	vector_for_each(option, disassembly->extra_options)
		TRY(vector_push(options, *option));
	return NULL;
}

static struct error *run_objdump(struct disassembly *disassembly, const struct binary_code *code,
				 struct code_range **ranges, size_t count, uint64_t end)
{
	size_t first = disassembly->lines.count;
	struct run_of_ranges run = {disassembly, ranges, count, .settled = first};
	string_list options CLEANUP_VECTOR = {0};
	TRY(make_options(&run, end, &options));
	struct error *error CLEANUP(error_free) = objdump_run(code, &options, on_line, &run);
	if (binary_has_changed(disassembly->binary))
		return error_new("it was overwritten while it was read");
	TRY(TAKE(error));
	disassembly->lines.count = run.settled;
	const struct code_line *lines = disassembly->lines.items;
	for (size_t i = 0; i < count; i++) {
		while (first < run.settled && lines[first].address < ranges[i]->start.address)
			first++;
		size_t last = first;
		while (last < run.settled && lines[last].address < ranges[i]->end)
			last++;
		ranges[i]->first = first;
		ranges[i]->count = last - first;
	}
	return NULL;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_address *a = &(*(struct code_range *const *)left)->start;
	const struct code_address *b = &(*(struct code_range *const *)right)->start;
	int order = strcmp(or_empty(a->section), or_empty(b->section));
	return order ? order : COMPARE(a->address, b->address);
}

/*
 * Data between functions can desynchronize objdump's linear sweep from the next function's
 * instructions.
 */
static bool is_in_step(const struct disassembly *disassembly, const struct code_range *range)
{
	return range->count &&
	       disassembly->lines.items[range->first].address == range->start.address;
}

static bool draws_jumps(const struct disassembly *disassembly)
{
	vector_for_each(option, disassembly->extra_options) {
		if (starts_with(*option, "--vis"))
			return true;
	}
	return false;
}

struct error *disassemble(struct disassembly *disassembly)
{
	struct binary_code code = binary_code(disassembly->binary);
	int copy CLEANUP(close) = -1;
	if (code.is_relocatable && draws_jumps(disassembly)) {
		TRY(binary_copy_with_far_jumps(disassembly->binary, &copy));
		code.fd = copy;
	}
	VECTOR(struct code_range *) order CLEANUP_VECTOR = {0};
	vector_for_each(range, &disassembly->ranges)
		TRY(vector_push(&order, range));
	vector_sort(&order, compare_ranges);
	uint64_t largest_gap =
		START_COST + START_COST_PER_SYMBOL * disassembly->binary->symbols.entries.count;
	for (size_t first = 0, next; first < order.count; first = next) {
		uint64_t end = order.items[first]->end;
		for (next = first + 1; next < order.count; next++) {
			const struct code_range *range = order.items[next];
			if (!same_text(range->start.section, order.items[first]->start.section) ||
			    (range->start.address > end &&
			     range->start.address - end > largest_gap))
				break;
			end = range->end > end ? range->end : end;
		}
		TRY(run_objdump(disassembly, &code, &order.items[first], next - first, end));
		for (size_t i = first + 1; i < next && order.items[first]->count; i++) {
			if (!is_in_step(disassembly, order.items[i]))
				TRY(run_objdump(disassembly, &code, &order.items[i], 1,
						order.items[i]->end));
		}
	}
	return NULL;
}
