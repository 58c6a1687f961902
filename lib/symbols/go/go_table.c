#include "lib/symbols/go/go_table.h"

#include "lib/symbols/go/go_module.h"

enum {
	READ_AHEAD = 4096,
	USUAL_STRING_SIZE = 256,
	MAX_STRING_SIZE = 1 << 16,
	MAX_RUN_SIZE = 10, /* two varints */
	MAX_RUNS = 1 << 20,
	MAX_INLINED_CALLS = 1 << 16,
};

/* The runtime's numbers, which have not changed since Go 1.18. Those of funcID have. */
enum {
	FLAG_TOP_FRAME = 1,
	FLAG_SP_WRITE = 2,
	PCDATA_INLINE_INDEX = 2,
	FUNCDATA_INLINE_TREE = 3
};

/* Each part has a window of its own, as a look-up goes back and forth between them. */
enum part {
	PART_NAMES,
	PART_FILES,
	PART_PC_VALUES,
	PART_FUNCTIONS,
	PART_OTHER,
	PARTS
};

struct index_entry {
	uint32_t start;  /* from the start of the text */
	uint32_t record; /* from the start of the index */
};

struct go_table {
	struct go_module module;
	struct segment_reader readers[PARTS];
	VECTOR(struct index_entry) index; /* and one more entry, for the end */
	bool covers_text;
};

static struct cursor read_part(struct go_table *table, enum part part, struct address_range range,
			       uint64_t offset, size_t size)
{
	uint64_t length = range.end - range.start;
	if (offset >= length)
		return cursor_over("", 0);
	return segment_reader_read(&table->readers[part], range.start + offset,
				   size < length - offset ? size : (size_t)(length - offset));
}

/* Leaves the index empty unless it is in order and spans the text, as it does if that is in one
 * piece. */
static struct error *read_index(struct go_table *table)
{
	const struct go_module *module = &table->module;
	uint32_t last = 0;
	for (uint64_t i = 0; i <= module->function_count; i++) {
		struct cursor bytes =
			read_part(table, PART_FUNCTIONS, module->functions,
				  i * sizeof(struct index_entry), sizeof(struct index_entry));
		struct index_entry entry = {.start = cursor_u32(&bytes)};
		if (bytes.failed || entry.start < last)
			break;
		entry.record = cursor_u32(&bytes);
		last = entry.start;
		TRY(vector_push(&table->index, entry));
	}
	if (table->index.count != module->function_count + 1 ||
	    last != module->text.end - module->text.start)
		table->index.count = 0;
	return NULL;
}

struct error *go_table_open(const struct elf_file *file, struct go_table **result)
{
	*result = NULL;
	if (!file->is_go)
		return NULL;
	struct go_table *table CLEANUP(go_table_close) = calloc(1, sizeof(*table));
	TRY_ALLOC(table);
	for (int part = 0; part < PARTS; part++)
		TRY(segment_reader_init(&table->readers[part], file, READ_AHEAD));
	if (go_module_find(file, &table->readers[PART_OTHER], &table->module))
		TRY(read_index(table));
	struct elf_section text;
	table->covers_text = elf_find_section(file->elf, ".text", &text) &&
			     text.header.sh_addr == table->module.text.start &&
			     !elf_find_section(file->elf, ".eh_frame", &text);
	if (table->index.count)
		*result = TAKE(table);
	return NULL;
}

void go_table_close(struct go_table *table)
{
	if (!table)
		return;
	for (int part = 0; part < PARTS; part++)
		segment_reader_deinit(&table->readers[part]);
	vector_free(&table->index);
	free(table);
}

bool go_table_covers_text(const struct go_table *table)
{
	return table->covers_text;
}

size_t go_table_count(const struct go_table *table)
{
	return table->index.count - 1;
}

/* One of the numbers that follow a function's record, or `absent` if it has fewer. */
static uint32_t nth_offset(struct cursor *record, uint32_t count, uint32_t n, uint32_t absent)
{
	struct cursor list = *record;
	cursor_bytes(record, (uint64_t)count * 4);
	cursor_bytes(&list, (uint64_t)n * 4);
	uint32_t offset = cursor_u32(&list);
	return n < count && !list.failed ? offset : absent;
}

bool go_table_function(struct go_table *table, size_t index, struct go_function *function)
{
	enum {
		MAX_RECORD_SIZE = 256
	};
	const struct go_module *module = &table->module;
	const struct index_entry *entry = &table->index.items[index];
	struct cursor record =
		read_part(table, PART_FUNCTIONS, module->functions, entry->record, MAX_RECORD_SIZE);
	*function = (struct go_function){.start = module->text.start + entry->start,
					 .end = module->text.start + entry[1].start};
	if (cursor_u32(&record) != entry->start)
		return false;
	function->name = cursor_u32(&record);
	cursor_bytes(&record, 8); /* args and deferreturn */
	function->frame_sizes = cursor_u32(&record);
	function->files = cursor_u32(&record);
	function->lines = cursor_u32(&record);
	uint32_t pcdata_count = cursor_u32(&record);
	function->unit = cursor_u32(&record);
	function->first_line = module->is_before_1_20 ? 0 : (int)cursor_u32(&record);
	cursor_u8(&record); /* funcID */
	uint8_t flags = cursor_u8(&record);
	function->is_top_frame = flags & FLAG_TOP_FRAME;
	function->writes_sp = flags & FLAG_SP_WRITE;
	cursor_u8(&record);
	uint8_t funcdata_count = cursor_u8(&record);
	if (record.failed)
		return false;
	function->inline_indexes = nth_offset(&record, pcdata_count, PCDATA_INLINE_INDEX, 0);
	uint32_t tree = nth_offset(&record, funcdata_count, FUNCDATA_INLINE_TREE, UINT32_MAX);
	if (tree != UINT32_MAX && module->function_data)
		function->inline_tree = module->function_data + tree;
	return true;
}

bool go_table_find(struct go_table *table, uint64_t address, struct go_function *function)
{
	if (!table || address < table->module.text.start || address >= table->module.text.end)
		return false;
	size_t after = vector_count_up_to(&table->index, start, address - table->module.text.start);
	return after && go_table_function(table, after - 1, function);
}

static const char *read_string(struct go_table *table, enum part part, struct address_range range,
			       uint32_t offset)
{
	for (size_t size = USUAL_STRING_SIZE; size <= MAX_STRING_SIZE; size *= 16) {
		struct cursor bytes = read_part(table, part, range, offset, size);
		const char *text = cursor_string(&bytes);
		if (!bytes.failed)
			return text;
	}
	return NULL;
}

const char *go_table_name(struct go_table *table, uint32_t name)
{
	return read_string(table, PART_NAMES, table->module.names, name);
}

bool go_table_next_name(struct go_table *table, uint32_t *name)
{
	const char *text = go_table_name(table, *name);
	return text && !__builtin_add_overflow(*name, strlen(text) + 1, name);
}

/*
 * A pc-value table is a list of runs. Each is the change in the value, in zigzag form, and the
 * run's length. The value starts at -1, and a later change of 0 ends the list.
 */
struct run_reader {
	uint64_t offset;
	uint32_t count;
	struct go_value run;
};

static struct run_reader begin_runs(const struct go_function *function, uint32_t offset)
{
	return (struct run_reader){.offset = offset, .run = {-1, function->start}};
}

static bool next_run(struct go_table *table, struct run_reader *reader)
{
	if (!reader->offset || reader->count == MAX_RUNS)
		return false;
	struct cursor bytes = read_part(table, PART_PC_VALUES, table->module.pc_values,
					reader->offset, MAX_RUN_SIZE);
	const unsigned char *start = bytes.at;
	uint32_t change = (uint32_t)cursor_uleb128(&bytes);
	uint32_t length = (uint32_t)cursor_uleb128(&bytes);
	if (bytes.failed || (!change && reader->count))
		return false;
	reader->offset += (uint64_t)(bytes.at - start);
	reader->count++;
	reader->run.value = (int32_t)((uint32_t)reader->run.value + (change >> 1 ^ -(change & 1)));
	reader->run.end += (uint64_t)length * table->module.instruction_unit;
	return true;
}

static bool find_value(struct go_table *table, const struct go_function *function, uint32_t offset,
		       uint64_t address, struct go_value *found)
{
	for (struct run_reader reader = begin_runs(function, offset); next_run(table, &reader);) {
		*found = reader.run;
		if (address < found->end)
			return true;
	}
	return false;
}

bool go_table_frame_size(struct go_table *table, const struct go_function *function,
			 uint64_t address, struct go_value *size)
{
	return find_value(table, function, function->frame_sizes, address, size);
}

const char *go_table_line(struct go_table *table, const struct go_function *function,
			  uint64_t address, int *line)
{
	struct go_value file, number;
	if (!find_value(table, function, function->files, address, &file) || file.value < 0 ||
	    !find_value(table, function, function->lines, address, &number) || number.value <= 0)
		return NULL;
	struct cursor entry = read_part(table, PART_OTHER, table->module.units,
					((uint64_t)function->unit + (uint64_t)file.value) * 4, 4);
	uint32_t offset = cursor_u32(&entry);
	*line = number.value;
	return entry.failed ? NULL : read_string(table, PART_FILES, table->module.files, offset);
}

static bool read_inlined_call(struct go_table *table, const struct go_function *function,
			      uint32_t index, struct go_inlined_call *call)
{
	size_t size = table->module.is_before_1_20 ? 20 : 16;
	struct cursor entry = segment_reader_read(&table->readers[PART_OTHER],
						  function->inline_tree + index * size, size);
	cursor_bytes(&entry, table->module.is_before_1_20 ? 12 : 4);
	call->index = index;
	call->name = cursor_u32(&entry);
	call->site = function->start + cursor_u32(&entry);
	return !entry.failed && call->site < function->end;
}

bool go_table_inlined_call(struct go_table *table, const struct go_function *function,
			   uint64_t address, struct go_inlined_call *call)
{
	struct go_value index;
	return function->inline_tree &&
	       find_value(table, function, function->inline_indexes, address, &index) &&
	       index.value >= 0 && read_inlined_call(table, function, (uint32_t)index.value, call);
}

bool go_table_inlines(struct go_table *table, const struct go_function *function, uint32_t name)
{
	/* The tree's length is not stored, but each call's index is on some instruction. */
	int32_t last = -1;
	for (struct run_reader reader = begin_runs(function, function->inline_indexes);
	     function->inline_tree && reader.run.end < function->end && next_run(table, &reader);)
		last = reader.run.value > last ? reader.run.value : last;
	struct go_inlined_call call;
	for (int32_t i = 0; i <= last && i < MAX_INLINED_CALLS &&
			    read_inlined_call(table, function, (uint32_t)i, &call);
	     i++) {
		if (call.name == name)
			return true;
	}
	return false;
}
