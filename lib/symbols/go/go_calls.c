#include "lib/symbols/go/go_calls.h"

enum {
	MAX_SEARCHED_BYTES = 1 << 16
};

static size_t call_size(const struct unwind_arch *arch)
{
	return arch->machine == EM_AARCH64 ? 4 : 5;
}

/* Where the instruction goes if it is a direct call, and otherwise 0. */
static uint64_t call_target(const struct unwind_arch *arch, struct cursor code, uint64_t address)
{
	const unsigned call_near = 0xe8, bl = 0x25;
	if (arch->machine == EM_AARCH64) {
		uint32_t word = cursor_u32(&code);
		return word >> 26 == bl ? address + (uint64_t)(int64_t)((int32_t)(word << 6) / 16)
					: 0;
	}
	bool is_call = cursor_u8(&code) == call_near;
	int32_t distance = (int32_t)cursor_u32(&code);
	return is_call && !code.failed ? address + 5 + (uint64_t)(int64_t)distance : 0;
}

/* A function that never has a frame calls nothing, but may have jumped anywhere. */
static bool may_only_jump(struct go_table *table, const struct go_function *function)
{
	struct go_value size;
	return !function->writes_sp &&
	       !(go_table_frame_size(table, function, function->start, &size) &&
		 go_table_frame_size(table, function, size.end, &size));
}

enum go_route go_find_route(struct go_table *table, struct segment_reader *code,
			    const struct unwind_arch *arch, uint64_t return_address,
			    uint64_t callee, uint64_t *site)
{
	size_t size = call_size(arch), stride = arch->machine == EM_AARCH64 ? 4 : 1;
	uint64_t call = return_address - size;
	struct go_function wanted, called;
	if (!go_table_find(table, callee, &wanted) || !go_table_find(table, call, &called))
		return GO_ROUTE_NONE;
	uint64_t target = call_target(arch, segment_reader_read(code, call, size), call);
	if (!go_table_find(table, target, &called) || called.start != target)
		return GO_ROUTE_INDIRECT;
	if (target == wanted.start)
		return GO_ROUTE_DIRECT;
	if (may_only_jump(table, &called))
		return GO_ROUTE_INDIRECT;
	uint64_t length = called.end - called.start;
	if (length > MAX_SEARCHED_BYTES)
		return GO_ROUTE_ELSEWHERE;
	struct cursor body = segment_reader_read(code, called.start, (size_t)length);
	int sites = 0;
	for (uint64_t at = called.start; cursor_left(&body) >= size; at += stride) {
		if (call_target(arch, body, at) == wanted.start) {
			*site = at + size - 1;
			sites++;
		}
		cursor_bytes(&body, stride);
	}
	return sites == 1 ? GO_ROUTE_ONE_SITE : sites ? GO_ROUTE_SOME_SITE : GO_ROUTE_ELSEWHERE;
}
