#include "lib/symbols/go/go_rules.h"

/* The x86-64 registers, as unwind_arch_x86_64 numbers them. */
enum {
	X86_R12 = 13,
	X86_REGISTERS = 17
};

/* The runtime's functions that need more than a frame size. */
enum role {
	ORDINARY,
	STARTS,
	SWITCHES,
	SCHEDULES,
	ABANDONS,
	CALLS_BACK,
	STANDS_IN,
	IS_INJECTED,
	RETURNS_FROM_SIGNAL,
	IS_CALLED_BY_C,
	FORKS
};

/* By name, as each release numbers funcID anew. */
static enum role role_of(struct go_table *table, const struct go_function *function)
{
	static const struct {
		const char *name;
		enum role role;
	} roles[] = {
		{"runtime.goexit", STARTS},
		{"runtime.mstart", STARTS},
		{"runtime.rt0_go", STARTS},
		{"runtime.mcall", SCHEDULES},
		{"runtime.morestack", ABANDONS},
		{"runtime.switchToCrashStack0", ABANDONS},
		{"gogo", ABANDONS},
		{"runtime.cgocallback", CALLS_BACK},
		{"runtime.systemstack_switch", STANDS_IN},
		{"runtime.asyncPreempt", IS_INJECTED},
		{"runtime.sigpanic", IS_INJECTED},
		{"runtime.sigpanic0", IS_INJECTED},
		{"runtime.sigreturn", RETURNS_FROM_SIGNAL},
		{"runtime.sigreturn__sigaction", RETURNS_FROM_SIGNAL},
		{"crosscall2", IS_CALLED_BY_C},
		{"syscall.rawVforkSyscall", FORKS},
		/* These are marked as writing the SP, but keep their caller's stack. */
		{"runtime.clone", ORDINARY},
		{"runtime.morestack_noctxt", ORDINARY},
	};
	const char *name = or_empty(go_table_name(table, function->name));
	if (starts_with(name, "_rt0_") && !strstr(name, "_lib"))
		return STARTS;
	for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
		/* An ABI wrapper has the name of the function that it calls, but not its flags. */
		enum role role = roles[i].role;
		bool is_wrapper = role == STARTS ? !function->is_top_frame
						 : (role == SCHEDULES || role == ABANDONS ||
						    role == CALLS_BACK) &&
							   !function->writes_sp;
		if (!strcmp(name, roles[i].name))
			return is_wrapper ? ORDINARY : role;
	}
	return function->writes_sp ? SWITCHES : ORDINARY;
}

static bool take(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);
	return code->at && cursor_left(code) >= size && !memcmp(code->at, bytes, size) &&
	       cursor_bytes(code, size);
}

/* An instruction between RBP and N(%rsp), with a displacement of any size. */
static bool take_stack_access(struct cursor *code, const char *opcode)
{
	return take(code, opcode) &&
	       (take(code, "\x2c\x24") || (take(code, "\x6c\x24") && cursor_bytes(code, 1)) ||
		(take(code, "\xac\x24") && cursor_bytes(code, 4)));
}

/*
 * Whether RBP points at the function's own frame record. `grown` is where its frame size first
 * changes. From Go 1.21 a prologue pushes RBP; before, it makes the frame and then stores RBP.
 */
static bool is_linked_on_x86(struct segment_reader *reader, uint64_t grown, uint64_t address)
{
	struct cursor code = segment_reader_read(reader, grown - 1, 20);
	const unsigned char *start = code.at + 1;
	if (take(&code, "\x55\x48\x89\xe5")) /* push %rbp; mov %rsp, %rbp */
		return address >= grown + 3;
	if (!cursor_bytes(&code, 1) || !take_stack_access(&code, "\x48\x89") ||
	    !take_stack_access(&code, "\x48\x8d") || address < grown + (uint64_t)(code.at - start))
		return false;
	/* The epilogue has restored RBP by the time that it frees the frame and returns. */
	code = segment_reader_read(reader, address, 8);
	bool frees = ((take(&code, "\x48\x83\xc4") || take(&code, "\x48\x83\xec")) &&
		      cursor_bytes(&code, 1)) ||
		     (take(&code, "\x48\x81\xc4") && cursor_bytes(&code, 4));
	return !(frees && take(&code, "\xc3"));
}

static bool is_linked_on_arm64(struct segment_reader *reader, uint64_t grown, uint64_t address)
{
	const uint32_t link = 0xd10023fd; /* sub x29, sp, #8 */
	struct cursor code = segment_reader_read(reader, grown, 12);
	for (uint64_t at = grown; at < address && cursor_left(&code); at += 4) {
		if (cursor_u32(&code) == link)
			return true;
	}
	return false;
}

static struct unwind_value word_at(uint8_t base, int32_t offset)
{
	return (struct unwind_value){.base = base, .loads = true, .offset = offset};
}

/*
 * On x86 the frame record is at the top of a frame. On arm64 the return address is at the SP, and
 * the caller's frame pointer just below it.
 */
static struct unwind_rule frame_rule(const struct unwind_arch *arch, int32_t size, bool is_linked)
{
	struct unwind_rule rule = arch->at_entry;
	rule.go = is_linked ? GO_LINKED : GO_UNLINKED;
	rule.registers[UNWIND_SP].offset += size;
	if (size)
		rule.registers[UNWIND_IP] =
			word_at(UNWIND_SP, arch->pushes_return_address ? size : 0);
	if (is_linked)
		unwind_rule_set(&rule, UNWIND_FP,
				word_at(UNWIND_SP, arch->pushes_return_address ? size - 8 : -8));
	return rule;
}

/* The SP may be on another stack by now, but the frame pointer has stayed behind. */
static struct unwind_rule switch_rule(const struct unwind_arch *arch, int32_t size, bool is_linked)
{
	struct unwind_rule rule = arch->in_frame;
	rule.go = is_linked ? GO_SWITCH : GO_UNLINKED_SWITCH;
	if (!arch->pushes_return_address)
		rule.registers[UNWIND_SP].offset = 8 + size;
	return rule;
}

/* The kernel's ucontext is at the SP, and has the registers in an order of its own. */
static struct unwind_rule x86_signal_rule(void)
{
	enum {
		AT_REGISTERS = 40
	};
	static const uint8_t places[X86_REGISTERS] = {16, 15, 10, 11, 13, 14, 12, 9, 8,
						      0,  1,  2,  3,  4,  5,  6,  7};
	struct unwind_rule rule = {.kind = RULE_SIGNAL, .go = GO_SIGNAL_RETURN};
	for (int i = 0; i < X86_REGISTERS; i++)
		unwind_rule_set(&rule, i, word_at(UNWIND_SP, AT_REGISTERS + 8 * places[i]));
	rule.changed = rule.changed >> UNWIND_FP << UNWIND_FP;
	return rule;
}

/* On arm64 the handler pushes the interrupted function's link register, in 16 bytes. */
static void mark_injected(const struct unwind_arch *arch, struct unwind_rule *rule)
{
	rule->go = GO_INJECTED;
	if (arch->pushes_return_address)
		return;
	rule->restores_sp = true;
	rule->saved_sp = (struct unwind_value){.base = UNWIND_CFA, .offset = 16};
	unwind_rule_set(rule, UNWIND_LINK, word_at(UNWIND_CFA, 0));
}

/* Go keeps no register across a call, so its C caller's are unknown. */
static void mark_called_by_c(const struct unwind_arch *arch, int32_t size, struct unwind_rule *rule)
{
	for (int i = UNWIND_FP + 1; size && i < arch->register_count; i++)
		unwind_rule_set(rule, i, (struct unwind_value){.base = UNWIND_NOTHING});
	/* On arm64 it saves the pair at the top of its frame, and links no record. */
	if (size && !arch->pushes_return_address) {
		rule->registers[UNWIND_IP] = word_at(UNWIND_CFA, -8);
		unwind_rule_set(rule, UNWIND_FP, word_at(UNWIND_CFA, -16));
	}
}

static bool is_linked_at(struct segment_reader *code, const struct unwind_arch *arch,
			 uint64_t grown, uint64_t address)
{
	return arch->machine == EM_AARCH64
		       ? is_linked_on_arm64(code, grown, address)
		       : arch->machine == EM_X86_64 && is_linked_on_x86(code, grown, address);
}

static struct unwind_rule rule_in(struct go_table *table, struct segment_reader *code,
				  const struct unwind_arch *arch,
				  const struct go_function *function, uint64_t address)
{
	enum {
		MAX_FRAME_SIZE = 1 << 30
	};
	const struct unwind_rule root = {.kind = RULE_ROOT, .go = GO_UNLINKED};
	const struct unwind_rule abandoned = {.kind = RULE_UNUSABLE, .go = GO_ABANDONED};
	enum role role = role_of(table, function);
	struct go_value first, size;
	if (role == STARTS)
		return root;
	if (!go_table_frame_size(table, function, function->start, &first) ||
	    !go_table_frame_size(table, function, address, &size))
		return (struct unwind_rule){.kind = RULE_MISSING};
	if (role == FORKS && arch->machine == EM_X86_64 && size.value == -8) {
		/* It holds its return address in R12, as the child would overwrite the stack. */
		struct unwind_rule rule = frame_rule(arch, size.value, false);
		rule.registers[UNWIND_IP] = (struct unwind_value){.base = X86_R12};
		return rule;
	}
	if (size.value < 0 || size.value > MAX_FRAME_SIZE)
		return (struct unwind_rule){.kind = RULE_UNUSABLE};
	bool is_linked = size.value && is_linked_at(code, arch, first.end, address);
	struct unwind_rule rule = frame_rule(arch, size.value, is_linked);
	/* No function has switched stacks at its entry, in its prologue or in its epilogue. */
	bool links_somewhere =
		first.end < function->end && is_linked_at(code, arch, first.end, function->end);
	bool may_have_switched = address != function->start && (is_linked || !links_somewhere);
	/*
	 * mcall puts its goroutine aside and starts the thread's own stack afresh, so Go's
	 * tracebacks end there too. Under morestack they go on to the goroutine, which is waiting
	 * for the work.
	 */
	if (role == SCHEDULES && may_have_switched)
		return root;
	if (role == ABANDONS && may_have_switched)
		return abandoned;
	if (role == SWITCHES && may_have_switched)
		return is_linked || arch->machine == EM_X86_64
			       ? switch_rule(arch, size.value, is_linked)
			       : abandoned;
	if (role == CALLS_BACK && may_have_switched)
		rule.go = GO_CALLBACK;
	else if (role == STANDS_IN)
		rule.go = GO_STAND_IN;
	else if (role == IS_INJECTED)
		mark_injected(arch, &rule);
	else if (role == IS_CALLED_BY_C)
		mark_called_by_c(arch, size.value, &rule);
	/* From Go 1.21 the assembler gives crosscall2 a frame record, besides the one that it
	 * makes. */
	if (role == IS_CALLED_BY_C && arch->machine == EM_X86_64 && size.value > 8 &&
	    go_table_frame_size(table, function, first.end, &first) && first.value == 8)
		rule.go = GO_LINKED_TWICE;
	return rule;
}

struct unwind_rule go_rule_at(struct go_table *table, struct segment_reader *code,
			      const struct unwind_arch *arch, uint64_t address)
{
	/* A handler returns to the very start of sigreturn, so that is looked up one byte early. */
	struct go_function function;
	if (arch->machine == EM_X86_64 && go_table_find(table, address + 1, &function) &&
	    role_of(table, &function) == RETURNS_FROM_SIGNAL)
		return x86_signal_rule();
	return go_table_find(table, address, &function)
		       ? rule_in(table, code, arch, &function, address)
		       : (struct unwind_rule){.kind = RULE_MISSING};
}
