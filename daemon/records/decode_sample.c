/* A sample's fields come in the order of perf_event_open(2), each only if its type has its bit. */
#include "daemon/records/branch_stack.h"
#include "daemon/records/decode.h"

static enum cpu_mode mode_of(uint16_t misc)
{
	switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return MODE_USER;
	case PERF_RECORD_MISC_HYPERVISOR:
		return MODE_HYPERVISOR;
	case PERF_RECORD_MISC_GUEST_KERNEL:
	case PERF_RECORD_MISC_GUEST_USER:
		return MODE_GUEST;
	default:
		return MODE_KERNEL;
	}
}

static struct cursor take_items(struct cursor *body, uint64_t count, size_t size)
{
	uint64_t bytes = count <= UINT16_MAX ? count * size : UINT64_MAX;
	const void *start = cursor_bytes(body, bytes);
	return start ? cursor_over(start, bytes) : cursor_over(body->at, 0);
}

static void skip_words(struct cursor *body, uint64_t fields)
{
	take_items(body, (uint64_t)__builtin_popcountll(fields), sizeof(uint64_t));
}

static struct cursor take_counter_values(struct cursor *body, uint64_t format)
{
	uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;
	skip_words(body, format & PERF_FORMAT_GROUP ? format & FORMAT_TIMES : 0);
	return take_items(body, members, counter_value_size(format));
}

void decode_sample_head(const struct stream *stream, struct cursor *body, struct raw_sample *raw)
{
	struct record *record = &raw->record;
	uint64_t type = stream->sample_type;
	skip_words(body, type & PERF_SAMPLE_IDENTIFIER);
	record->sample.address = type & PERF_SAMPLE_IP ? cursor_u64(body) : 0;
	if (type & PERF_SAMPLE_TID)
		decode_task(body, record);
	record->time = type & PERF_SAMPLE_TIME ? cursor_u64(body) : 0;
	raw->data_address = type & PERF_SAMPLE_ADDR ? cursor_u64(body) : 0;
	skip_words(body, type & PERF_SAMPLE_ID);
	raw->stream_id = type & PERF_SAMPLE_STREAM_ID ? cursor_u64(body) : 0;
	if (type & PERF_SAMPLE_CPU) {
		record->cpu = (int32_t)cursor_u32(body);
		cursor_u32(body);
	}
	record->sample.period = type & PERF_SAMPLE_PERIOD ? cursor_u64(body) : stream->period;
	if (type & PERF_SAMPLE_READ)
		raw->counters = take_counter_values(body, stream->read_format);
}

static void read_rest(const struct stream *stream, struct cursor *body, struct raw_sample *raw)
{
	uint64_t type = stream->sample_type;
	if (type & PERF_SAMPLE_CALLCHAIN)
		raw->chain = take_items(body, cursor_u64(body), sizeof(uint64_t));
	if (type & PERF_SAMPLE_RAW)
		raw->tracepoint_data = take_items(body, cursor_u32(body), 1);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		raw->branches = branch_stack_take(body, stream->branch_type);
	raw->register_width = type & PERF_SAMPLE_REGS_USER ? cursor_u64(body) : 0;
	if (raw->register_width)
		raw->registers =
			take_items(body, (uint64_t)__builtin_popcountll(stream->user_registers),
				   sizeof(uint64_t));
	uint64_t room = type & PERF_SAMPLE_STACK_USER ? cursor_u64(body) : 0;
	if (room) {
		raw->memory = take_items(body, room, 1);
		uint64_t used = cursor_u64(body);
		if (used < cursor_left(&raw->memory))
			raw->memory.end = raw->memory.at + used;
	}
	if (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
		raw->latency = cursor_u64(body);
	/* The struct's upper half has the instruction's latency, beside the access's own. */
	if (!(type & PERF_SAMPLE_WEIGHT))
		raw->latency = (uint32_t)raw->latency;
	raw->data_source = type & PERF_SAMPLE_DATA_SRC ? cursor_u64(body) : 0;
	if (!(type & PERF_SAMPLE_CGROUP))
		return;
	skip_words(body, type & PERF_SAMPLE_TRANSACTION);
	if ((type & PERF_SAMPLE_REGS_INTR) && cursor_u64(body))
		skip_words(body, stream->interrupt_registers);
	skip_words(body, type & PERF_SAMPLE_PHYS_ADDR);
	raw->record.sample.cgroup = cursor_u64(body);
}

/* The name is a __data_loc field: its offset is the low half of a word. */
static struct error *add_module_record(const struct stream *stream, const struct raw_sample *raw,
				       struct record_batch *records)
{
	struct cursor field = raw->tracepoint_data, name = field;
	cursor_bytes(&field, stream->field_offset);
	cursor_bytes(&name, cursor_u32(&field) & 0xffff);
	const char *text = cursor_string(&name);
	struct record record = {
		.type = stream->makes, .time = raw->record.time, .cpu = raw->record.cpu};
	return field.failed || name.failed ? NULL : record_batch_add(records, record, text);
}

/* Its only user register is the instruction pointer. A kernel thread has none. */
static struct error *add_fault(struct raw_sample *raw, struct record_batch *records)
{
	raw->record.type = RECORD_FAULT;
	raw->record.fault.address = raw->data_address;
	raw->record.fault.user_address = raw->register_width ? cursor_u64(&raw->registers) : 0;
	return record_batch_add(records, raw->record, NULL);
}

static uint64_t user_register(const struct stream *stream, const struct raw_sample *raw, int number)
{
	struct cursor registers = raw->registers;
	skip_words(&registers, stream->user_registers & ((UINT64_C(1) << number) - 1));
	return stream->user_registers >> number & 1 ? cursor_u64(&registers) : 0;
}

/* Where the task entered the kernel, or 0 if the sample does not say. */
static uint64_t find_user_address(const struct decoder *decoder, const struct stream *stream,
				  const struct raw_sample *raw)
{
	for (struct cursor chain = raw->chain; cursor_left(&chain);) {
		if (cursor_u64(&chain) == (uint64_t)PERF_CONTEXT_USER)
			return cursor_u64(&chain);
	}
	const struct unwind_arch *arch = decoder->archs[0];
	return arch && raw->register_width
		       ? user_register(stream, raw, arch->perf_numbers[UNWIND_IP])
		       : 0;
}

/*
 * A counter's interrupt comes late, and by then the CPU may be in a mode that is not counted. The
 * sample belongs to the mode that is, and the kernel's address is not this user's to keep.
 */
static bool keep_to_counted_modes(const struct decoder *decoder, const struct stream *stream,
				  struct raw_sample *raw)
{
	__auto_type sample = &raw->record.sample;
	bool in_kernel = sample->mode == MODE_KERNEL;
	if (in_kernel ? !stream->lacks_kernel : sample->mode != MODE_USER || !stream->lacks_user)
		return true;
	sample->mode = in_kernel ? MODE_USER : MODE_KERNEL;
	sample->address = in_kernel ? find_user_address(decoder, stream, raw) : 0;
	sample->is_astray = !sample->address;
	sample->is_precise = false;
	return !stream->filters_modes;
}

/* NULL unless the sample has the registers that every walk starts from. */
static const struct unwind_arch *arch_of(const struct decoder *decoder, const struct stream *stream,
					 const struct raw_sample *raw)
{
	const struct unwind_arch *arch =
		decoder->archs[raw->register_width == PERF_SAMPLE_REGS_ABI_32];
	bool has_both = arch && (stream->user_registers >> arch->perf_numbers[UNWIND_IP] & 1) &&
			(stream->user_registers >> arch->perf_numbers[UNWIND_SP] & 1);
	return raw->register_width && has_both && (stream->sample_type & PERF_SAMPLE_STACK_USER)
		       ? arch
		       : NULL;
}

static void copy_registers(const struct stream *stream, const struct raw_sample *raw,
			   struct sampled_stack *stack)
{
	uint64_t by_number[64];
	struct cursor registers = raw->registers;
	for (uint64_t left = stream->user_registers; left; left &= left - 1)
		by_number[__builtin_ctzll(left)] = cursor_u64(&registers);
	for (int i = 0; i < stack->arch->register_count; i++) {
		int number = stack->arch->perf_numbers[i];
		if (!(stream->user_registers >> number & 1))
			continue;
		stack->registers[i] = by_number[number];
		stack->known_registers |= UINT64_C(1) << i;
	}
}

static struct error *copy_stack(const struct decoder *decoder, const struct stream *stream,
				struct raw_sample *raw, struct record_batch *records)
{
	size_t chain_size = cursor_left(&raw->chain), memory_size = cursor_left(&raw->memory);
	const struct unwind_arch *arch = arch_of(decoder, stream, raw);
	if (arch)
		memory_size = stack_arena_useful_size(
			decoder->arena, raw->record.tid,
			user_register(stream, raw, arch->perf_numbers[UNWIND_SP]), raw->memory.at,
			memory_size);
	struct sampled_stack *stack = raw->record.sample.stack = stack_arena_take(
		decoder->arena, (uint32_t)(chain_size / sizeof(uint64_t)), (uint32_t)memory_size);
	TRY_ALLOC(stack);
	if (chain_size)
		memcpy(stack->chain, raw->chain.at, chain_size);
	if (memory_size)
		memcpy(stack->chain + stack->chain_length, raw->memory.at, memory_size);
	stack->arch = arch;
	if (arch)
		copy_registers(stream, raw, stack);
	records->stack_bytes += sizeof(*stack) + chain_size + memory_size;
	return NULL;
}

static struct error *copy_fields(const struct decoder *decoder, struct raw_sample *raw,
				 struct record_batch *records)
{
	size_t size = cursor_left(&raw->tracepoint_data);
	struct hit_values *values = raw->record.values =
		stack_arena_take_values(decoder->arena, (uint32_t)(1 + (size + 7) / 8));
	if (!values) {
		record_deinit(&raw->record);
		return error_no_memory();
	}
	values->items[0] = size;
	memcpy(values->items + 1, raw->tracepoint_data.at, size);
	records->stack_bytes += sizeof(*values) + size;
	return NULL;
}

struct error *decode_sample(const struct decoder *decoder, struct stream *stream,
			    struct cursor body, uint16_t misc, int cpu,
			    struct record_batch *records)
{
	struct raw_sample raw = {.record = {.type = RECORD_SAMPLE,
					    .cpu = stream->has_cpu ? stream->cpu : cpu,
					    .event = stream->event}};
	decode_sample_head(stream, &body, &raw);
	read_rest(stream, &body, &raw);
	if (body.failed || stream->makes == RECORD_NONE)
		return NULL;
	if (stream->makes == RECORD_FAULT)
		return add_fault(&raw, records);
	if (stream->makes == RECORD_LEAVING || stream->makes == RECORD_WAKEUP)
		return decode_sched(stream, &raw, records);
	if (stream->makes != RECORD_SAMPLE && stream->makes != RECORD_HIT)
		return add_module_record(stream, &raw, records);
	stream->has_sampled = true;
	/* An inherited copy has a stream id of its own. The tid is no guide, as exec can change it.
	 */
	if (stream->keeps_only_inherited && raw.stream_id == stream->key)
		return NULL;
	stream->busy_samples = raw.record.pid ? stream->busy_samples + 1 : 0;
	stream->last_idle = raw.record.pid ? stream->last_idle : raw.record.time;
	/* A wait that begins earlier can last into the recording. */
	if (raw.record.time < decoder->first_sample_time && !stream->is_off_cpu)
		return NULL;
	if (stream->access_kind)
		raw.record.sample.access = data_access_decode(stream->access_kind, raw.data_address,
							      raw.data_source, raw.latency);
	raw.record.sample.mode = mode_of(misc);
	raw.record.sample.is_off_cpu = stream->is_off_cpu;
	raw.record.sample.is_precise = stream->is_precise || (misc & PERF_RECORD_MISC_EXACT_IP);
	if (!keep_to_counted_modes(decoder, stream, &raw))
		return NULL;
	raw.record.sample.origin = decoder->marks_origins ? stream->origin : 0;
	if (stream->markers)
		raw.record.sample.context =
			(uint8_t)(raw.record.sample.mode == MODE_KERNEL
					  ? context_of_chain(stream->markers, raw.chain)
					  : CONTEXT_TASK);
	if ((stream->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) &&
	    !stream->drops_chain)
		TRY(copy_stack(decoder, stream, &raw, records));
	if (raw.branches.at && stream->makes == RECORD_SAMPLE)
		TRY(branch_stack_keep(&raw.record, stream->branch_type, raw.branches,
				      decoder->arena, records));
	if (stream->keeps_fields && cursor_left(&raw.tracepoint_data))
		TRY(copy_fields(decoder, &raw, records));
	return stream->makes == RECORD_HIT ? decode_hit(decoder, stream, &raw, records)
					   : record_batch_add(records, raw.record, NULL);
}
