#include "lib/symbols/unwind/unwind_scan.h"

enum {
	MAX_INSTRUCTIONS = 16384, /* unrolled vector code is long */
	MAX_TARGETS = 256,
	MAX_PATHS = 24,
	MAX_STORES = 16,
	MAX_OFFSET = 1 << 28,
	LONGEST_INSTRUCTION = 15,
	LONGEST_CALL = 8,
	/* As a base: the stack pointer that was loaded from memory, as a realigned frame's is. */
	RELOADED_SP = UNWIND_CFA
};

#define UNKNOWN ((struct unwind_value){.base = UNWIND_NOTHING})

/* Every value is in terms of the registers and the memory at the first address. */
struct code_path {
	uint64_t address;
	struct unwind_value registers[UNWIND_REGISTERS], reloaded_sp;
	struct {
		struct unwind_value slot, value;
	} stores[MAX_STORES];
	unsigned store_count;
	int32_t highest_call; /* the SP's offset at a call */
	bool has_moved_sp;
};

struct scan {
	struct segment_reader *code;
	const struct unwind_arch *arch;
	struct code_path pending[MAX_PATHS];
	uint64_t targets[MAX_TARGETS];
	unsigned pending_count, target_count, instructions;
	/* An indirect jump may be a tail call or a switch, so it counts only as a last resort. */
	struct unwind_rule doubtful;
};

static struct scan_instruction decode(const struct unwind_arch *arch, struct cursor code)
{
	return arch->machine == EM_AARCH64 ? scan_decode_arm64(code)
					   : scan_decode_x86(code, arch->word_size == 8);
}

static struct unwind_value plus(struct unwind_value value, int32_t amount)
{
	int64_t sum = (int64_t)(value.loads ? value.addend : value.offset) + amount;
	if (value.base == UNWIND_NOTHING || llabs(sum) > (value.loads ? INT16_MAX : MAX_OFFSET))
		return UNKNOWN;
	if (value.loads)
		value.addend = (int16_t)sum;
	else
		value.offset = (int32_t)sum;
	return value;
}

static bool is_same(struct unwind_value a, struct unwind_value b)
{
	return a.base == b.base && a.loads == b.loads && a.addend == b.addend &&
	       a.offset == b.offset;
}

static unsigned find_store(const struct code_path *path, struct unwind_value slot)
{
	unsigned i = 0;
	while (i < path->store_count && !is_same(path->stores[i].slot, slot))
		i++;
	return i;
}

static struct unwind_value load(const struct code_path *path, struct unwind_value slot)
{
	if (slot.base == UNWIND_NOTHING || slot.loads)
		return UNKNOWN;
	unsigned store = find_store(path, slot);
	slot.loads = true;
	return store < path->store_count ? path->stores[store].value : slot;
}

static struct unwind_value value_of(const struct code_path *path, int index)
{
	return index == UNWIND_NOTHING ? UNKNOWN : path->registers[index];
}

static void apply(struct code_path *path, const struct scan_effect *effect)
{
	struct unwind_value value = plus(value_of(path, effect->base), effect->offset);
	if (effect->action == EFFECT_STORE) {
		unsigned store = find_store(path, value);
		if (value.base == UNWIND_NOTHING || value.loads || store == MAX_STORES)
			return;
		path->store_count += store == path->store_count;
		path->stores[store].slot = value;
		path->stores[store].value = value_of(path, effect->subject);
		return;
	}
	if (effect->action == EFFECT_LOAD)
		value = load(path, value);
	if (effect->subject == UNWIND_SP && value.loads) {
		bool is_first = path->reloaded_sp.base == UNWIND_NOTHING;
		path->reloaded_sp = is_first ? value : path->reloaded_sp;
		value = is_first ? (struct unwind_value){.base = RELOADED_SP} : UNKNOWN;
	}
	path->has_moved_sp |= effect->subject == UNWIND_SP;
	if (effect->subject != UNWIND_NOTHING)
		path->registers[effect->subject] = value;
}

/* `sp` is the caller's stack pointer. */
static bool make_rule(const struct scan *scan, const struct code_path *path, struct unwind_value ip,
		      struct unwind_value sp, struct unwind_rule *rule)
{
	bool is_reloaded = sp.base == RELOADED_SP;
	struct unwind_value cfa = is_reloaded ? plus(path->reloaded_sp, sp.offset) : sp;
	if (ip.base == UNWIND_NOTHING || cfa.base == UNWIND_NOTHING)
		return false;
	*rule = (struct unwind_rule){.kind = RULE_CALL, .is_inferred = true};
	for (int i = 0; i < scan->arch->register_count; i++) {
		struct unwind_value value = i == UNWIND_IP ? ip : path->registers[i];
		if (value.base == RELOADED_SP && is_reloaded)
			value.offset -= sp.offset;
		else if (value.base == RELOADED_SP)
			value = UNKNOWN;
		if (i < UNWIND_FP)
			rule->registers[i] = i == UNWIND_SP ? cfa : value;
		else if (!is_same(value, (struct unwind_value){.base = (uint8_t)i}))
			unwind_rule_set(rule, i, value.loads ? value : UNKNOWN);
	}
	if (!scan->arch->pushes_return_address)
		unwind_rule_set(rule, UNWIND_LINK, UNKNOWN);
	return true;
}

static bool rule_at_return(const struct scan *scan, const struct code_path *path,
			   struct unwind_rule *rule)
{
	struct unwind_value sp = path->registers[UNWIND_SP];
	/* No function returns with more on the stack: this path has run into the next one. */
	if (sp.base == UNWIND_SP && sp.offset < 0)
		return false;
	if (!scan->arch->pushes_return_address)
		return make_rule(scan, path, path->registers[UNWIND_LINK], sp, rule);
	/*
	 * Compiled code makes no call with its return address on top, so such a path has run past a
	 * call that never returns, into the next function. Assembly that has no frame at all does.
	 */
	bool calls_bare = sp.base == UNWIND_SP && sp.offset <= path->highest_call;
	struct unwind_value ip = load(path, sp);
	if ((calls_bare && path->has_moved_sp) || !ip.loads ||
	    !make_rule(scan, path, ip, plus(sp, (int32_t)scan->arch->word_size), rule))
		return false;
	rule->is_doubtful = calls_bare;
	return true;
}

/* After `leave` the return address is on top, however the function goes on to use it. */
static bool has_left_frame(const struct scan *scan, const struct code_path *path)
{
	return scan->arch->pushes_return_address &&
	       is_same(path->registers[UNWIND_FP], scan->arch->in_frame.registers[UNWIND_FP]) &&
	       is_same(path->registers[UNWIND_SP],
		       (struct unwind_value){UNWIND_FP, .offset = (int32_t)scan->arch->word_size});
}

static void pass_call(const struct scan *scan, struct code_path *path)
{
	struct unwind_value sp = path->registers[UNWIND_SP];
	if (!scan->arch->pushes_return_address)
		path->registers[UNWIND_LINK] = UNKNOWN;
	else if (sp.base == UNWIND_SP && sp.offset > path->highest_call)
		path->highest_call = sp.offset;
}

static void add_path(struct scan *scan, const struct code_path *from, uint64_t target)
{
	for (unsigned i = 0; i < scan->target_count; i++) {
		if (scan->targets[i] == target)
			return;
	}
	if (scan->target_count == MAX_TARGETS)
		return;
	scan->targets[scan->target_count++] = target;
	/* With no room the newest path gives way, as a jump has no other way to go on. */
	scan->pending_count -= scan->pending_count == MAX_PATHS;
	scan->pending[scan->pending_count] = *from;
	scan->pending[scan->pending_count++].address = target;
}

/* A call may never return, so the paths that make fewer of them go first. */
static bool postpone(struct scan *scan, const struct code_path *path)
{
	if (!scan->pending_count || scan->pending_count == MAX_PATHS)
		return false;
	memmove(scan->pending + 1, scan->pending, scan->pending_count++ * sizeof(*path));
	scan->pending[0] = *path;
	return true;
}

static bool follow(struct scan *scan, struct code_path path, struct unwind_rule *rule)
{
	while (scan->instructions++ < MAX_INSTRUCTIONS) {
		struct scan_instruction next =
			decode(scan->arch,
			       segment_reader_read(scan->code, path.address, LONGEST_INSTRUCTION));
		if (next.flow == FLOW_STOP)
			return false;
		for (unsigned i = 0; i < next.effect_count; i++)
			apply(&path, &next.effects[i]);
		if (next.flow == FLOW_RETURN || has_left_frame(scan, &path))
			return rule_at_return(scan, &path, rule);
		if (next.flow == FLOW_CALL)
			pass_call(scan, &path);
		if (next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP)
			add_path(scan, &path, path.address + (uint64_t)next.distance);
		if (next.flow == FLOW_INDIRECT_JUMP && scan->doubtful.kind == RULE_MISSING)
			rule_at_return(scan, &path, &scan->doubtful);
		if (next.flow == FLOW_JUMP || next.flow == FLOW_INDIRECT_JUMP)
			return false;
		path.address += next.size;
		if (next.flow == FLOW_CALL && postpone(scan, &path))
			return false;
	}
	return false;
}

struct unwind_rule unwind_scan(struct segment_reader *code, const struct unwind_arch *arch,
			       uint64_t address, bool follows_call)
{
	struct scan scan = {.code = code, .arch = arch, .doubtful.kind = RULE_MISSING};
	struct code_path first = {.reloaded_sp = UNKNOWN, .highest_call = INT32_MIN};
	for (int i = 0; i < UNWIND_REGISTERS; i++)
		first.registers[i].base = (uint8_t)i;
	if (follows_call)
		pass_call(&scan, &first);
	add_path(&scan, &first, address);
	struct unwind_rule rule;
	while (scan.pending_count) {
		if (!follow(&scan, scan.pending[--scan.pending_count], &rule))
			continue;
		if (!rule.is_doubtful)
			return rule;
		scan.doubtful = rule;
	}
	scan.doubtful.is_doubtful = scan.doubtful.is_inferred;
	return scan.doubtful;
}

uint64_t unwind_scan_straight_size(struct segment_reader *code, const struct unwind_arch *arch,
				   uint64_t address, uint64_t limit)
{
	uint64_t size = 0;
	while (size < limit) {
		struct scan_instruction next = decode(
			arch, segment_reader_read(code, address + size, LONGEST_INSTRUCTION));
		if (next.flow == FLOW_CALL && next.distance > next.size &&
		    size + (uint64_t)next.distance < limit)
			limit = size + (uint64_t)next.distance;
		size += next.size;
		if (next.flow != FLOW_NEXT && next.flow != FLOW_CALL && next.flow != FLOW_BRANCH)
			break;
	}
	return size;
}

bool unwind_scan_follows_call(struct segment_reader *code, const struct unwind_arch *arch,
			      uint64_t address)
{
	for (unsigned size = LONGEST_CALL; size; size--) {
		struct scan_instruction call =
			decode(arch, segment_reader_read(code, address - size, size));
		if (call.flow == FLOW_CALL && call.size == size)
			return true;
	}
	return false;
}
