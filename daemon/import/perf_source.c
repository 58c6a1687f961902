#include "daemon/import/perf_source.h"

#include <sys/utsname.h>

#include "daemon/import/perf_events.h"
#include "daemon/import/perf_traces.h"
#include "daemon/maps/images.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/symbols/find/binary.h"
#include "libpfm-glue/event.h"

/* Caps a batch, because some tools never write PERF_RECORD_FINISHED_ROUND. */
enum {
	MAX_BATCH_RECORDS = 1 << 20,
	MAX_BATCH_STACK_BYTES = 256 << 20
};

#define MAX_TIME (UINT64_C(1) << 62)

enum {
	KTHREADD_PID = 2
};

static uint64_t time_written(FILE *input)
{
	struct stat status;
	return !fstat(fileno(input), &status) && S_ISREG(status.st_mode)
		       ? timespec_nanoseconds(status.st_mtim)
		       : clock_read(CLOCK_REALTIME);
}

struct error *perf_source_open(struct perf_source *source, FILE *stream)
{
	*source = (struct perf_source){.decoder = {.streams = TABLE_OF(struct stream),
						   .arena = &source->arena,
						   .group_reads = &source->group_reads},
				       .arena = STACK_ARENA_EMPTY};
	source->written = time_written(stream);
	return perf_file_open(&source->file, stream);
}

void perf_source_deinit(struct perf_source *source)
{
	table_deinit(&source->decoder.streams);
	group_reads_deinit(&source->group_reads);
	stack_arena_deinit(&source->arena);
	perf_file_deinit(&source->file);
}

/* An unfinished file has no HEADER_ARCH, but perf's sample_regs_user identifies the machine. */
static const char *machine_of(const struct perf_header *header, uint64_t registers)
{
	if (header->architecture)
		return header->architecture;
	return registers == 0xff0fff                   ? "x86_64"
	       : (registers << 31) == UINT64_MAX << 31 ? "aarch64"
						       : "";
}

static struct error *add_streams(struct perf_source *source, struct perf_attr *event)
{
	const struct perf_header *header = &source->file.header;
	const struct perf_event_attr *attr = &event->attr;
	const struct perf_attr *first = perf_event_first_part(header, event);
	event->has_row = first == event && !perf_attr_is_dummy(event);
	event->event = event->has_row ? source->events++ : first->event;
	const char *machine = machine_of(header, attr->sample_regs_user);
	/* perf sets precise_ip on timers and Arm's PMUs too, which ignore it. */
	bool is_hardware = event_type_is_hardware(attr->type);
	bool is_arm = starts_with(machine, "aarch64") || starts_with(machine, "arm");
	const struct perf_core_kind *kind = perf_event_core_kind(header, event);
	struct stream stream = {.sample_type = attr->sample_type,
				.read_format = attr->read_format,
				.branch_type = perf_attr_branch_kinds(event),
				.user_registers = attr->sample_regs_user,
				.interrupt_registers = attr->sample_regs_intr,
				.makes = RECORD_SAMPLE,
				.event = event->event,
				.reads_group = (attr->sample_type & PERF_SAMPLE_READ) &&
					       (attr->read_format & PERF_FORMAT_ID),
				.is_inherited = attr->inherit,
				.access_kind = access_kind_of(attr),
				.keeps_fields = perf_attr_has_fields(event),
				.period = attr->freq ? 0 : attr->sample_period,
				.is_precise = attr->precise_ip && is_hardware && !is_arm,
				.lacks_kernel = is_hardware && attr->exclude_kernel,
				.lacks_user = is_hardware && attr->exclude_user};
	if (attr->sample_period > PERF_MAX_PERIOD)
		return error_new("an event has an impossible period");
	source->keeps_data_maps |= stream.access_kind != ACCESS_NONE;
	struct decoder *decoder = &source->decoder;
	if (!decoder->streams.count) {
		decoder->id_layout = attr->sample_type;
		decoder->lacks_trailers = !attr->sample_id_all;
	}
	for (size_t i = 0; i < event->ids.count || !decoder->streams.count; i++) {
		stream.key = event->ids.count ? event->ids.items[i] : 0;
		/* Unless PERF_RECORD_ID_INDEX says otherwise, the ids are in CPU order. */
		stream.has_cpu = kind && kind->cpus.count == event->ids.count && kind->cpus.count;
		stream.cpu = stream.has_cpu ? kind->cpus.items[i] : 0;
		struct stream *entry = table_upsert(&decoder->streams, &stream.key, NULL);
		TRY_ALLOC(entry);
		*entry = stream;
	}
	for (int is_32_bit = 0; attr->sample_regs_user && is_32_bit < 2; is_32_bit++)
		decoder->archs[is_32_bit] = unwind_arch_find(machine, is_32_bit);
	return NULL;
}

/* Per-task samples lack PERF_SAMPLE_CPU, so PERF_RECORD_ID_INDEX gives the CPU and its kind. */
static void read_id_index(struct perf_source *source, struct cursor body)
{
	for (uint64_t left = cursor_u64(&body); left && !body.failed; left--) {
		uint64_t id = cursor_u64(&body);
		cursor_u64(&body); /* its buffer */
		uint64_t cpu = cursor_u64(&body);
		cursor_u64(&body); /* its thread */
		struct stream *stream = table_find(&source->decoder.streams, &id);
		if (stream && !body.failed) {
			stream->has_cpu = cpu < (uint64_t)source->file.header.cpus;
			stream->cpu = (int32_t)cpu;
		}
	}
}

static void drop_last(struct record_batch *records)
{
	record_deinit(&records->all.items[--records->all.count]);
}

/* Nothing says what a process that was already running is, but its program is mapped lowest, unless
 * it was started as `ld.so PROGRAM` or an unlimited stack has put the libraries there. */
static struct error *note_found_program(struct perf_source *source, struct record_batch *records)
{
	struct record *last = &records->all.items[records->all.count - 1];
	last->map->from_scan = true;
	if (last->pid == source->last_found || *last->text != '/' || anonymous_label(last->text) ||
	    ends_with(last->text, ".so") || strstr(base_name(last->text), ".so."))
		return NULL;
	source->last_found = last->pid;
	struct record found = {.type = RECORD_FOUND_PROCESS, .pid = last->pid, .tid = last->pid};
	char *path CLEANUP(free) = strndup(last->text, length_without_deleted(last->text));
	TRY_ALLOC(path);
	return record_batch_add(records, found, path);
}

static void place_in_time(struct perf_source *source, struct record *record)
{
	/* Without times the file's order is all that there is. */
	if (!(source->decoder.id_layout & PERF_SAMPLE_TIME))
		record->time = source->newest + 1;
	else if (source->decoder.lacks_trailers && record->type != RECORD_SAMPLE)
		record->time = source->newest;
	if (record->time > source->newest)
		source->newest = record->time;
	if (record->time && (!source->oldest || record->time < source->oldest))
		source->oldest = record->time;
}

/* Adapts the batch's last record. Those that perf synthesized have no timestamp. */
static struct error *adapt(struct perf_source *source, struct perf_event_header header,
			   struct record_batch *records)
{
	struct record *record = &records->all.items[records->all.count - 1];
	bool is_made_up = !record->time;
	unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	place_in_time(source, record);
	if (record->type == RECORD_LOSS) {
		/*
		 * perf ends with synthesized LOST_SAMPLES totals, which repeat the kernel's LOST
		 * records.
		 */
		if (is_made_up && header.type == PERF_RECORD_LOST_SAMPLES)
			drop_last(records);
		else
			source->lost += record->loss.count;
	} else if (record->type == RECORD_FORK && (header.misc & PERF_RECORD_MISC_FORK_EXEC)) {
		/* A synthesized FORK is of a task that ran already, so it inherits nothing. */
		if (record->pid == record->tid && record->parent.pid == KTHREADD_PID) {
			record->type = RECORD_FOUND_PROCESS;
			record->found.is_kernel_thread = true;
			record->found.has_maps = false;
		} else {
			drop_last(records);
		}
	} else if (record->type == RECORD_MAP && mode != PERF_RECORD_MISC_USER) {
		struct record map DEINIT(record_deinit) = *record;
		records->all.count--;
		if (mode == PERF_RECORD_MISC_KERNEL)
			return perf_kernel_add_map(&source->kernel, &source->file.header, &map,
						   records);
	} else if (record->type == RECORD_MAP && !record->time) {
		return note_found_program(source, records);
	}
	return NULL;
}

/* Records that describe neither an event that happened nor any code. */
static bool is_of_no_account(const struct perf_source *source, struct perf_event_header header)
{
	switch (header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return (header.misc & PERF_RECORD_MISC_MMAP_DATA) &&
		       (!source->keeps_data_maps ||
			(header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER);
	case TOOL_EVENT_TYPE:
	case TOOL_ID_INDEX:
	case TOOL_THREAD_MAP:
	case TOOL_CPU_MAP:
	case TOOL_TIME_CONV:
	case TOOL_FINISHED_INIT:
		return true;
	default:
		return false;
	}
}

/* Sums of damaged numbers would overflow, and spoil the whole profile. */
static bool is_plausible(const struct record *record)
{
	uint64_t amount = record->type == RECORD_SAMPLE ? record->sample.period
			  : record->type == RECORD_LOSS ? record->loss.count
							: 0;
	return record->time <= MAX_TIME && amount <= PERF_MAX_PERIOD;
}

/* One sample of a :S group makes several records. */
static struct error *add_samples(struct perf_source *source, size_t kept,
				 struct record_batch *records)
{
	for (size_t i = kept; i < records->all.count; i++) {
		struct record *sample = &records->all.items[i];
		if (!is_plausible(sample)) {
			record_deinit(sample);
			source->skipped[PERF_RECORD_SAMPLE]++;
			continue;
		}
		place_in_time(source, sample);
		source->samples++;
		records->all.items[kept++] = *sample;
	}
	records->all.count = kept;
	return NULL;
}

static struct error *add_record(struct perf_source *source, const struct perf_record *record,
				struct record_batch *records)
{
	struct perf_header *header = &source->file.header;
	/* Samples need their event's row, and those are written once the first has come. */
	while (!source->samples && source->known_attrs < header->attrs.count)
		TRY(add_streams(source, &header->attrs.items[source->known_attrs++]));
	if (record->header.type == TOOL_ID_INDEX && header->core_kinds.count)
		read_id_index(source, record->body);
	if (record->header.type == TOOL_AUXTRACE_INFO)
		source->trace = perf_trace_name(record->body);
	if (is_of_no_account(source, record->header))
		return NULL;
	uint32_t type = record->header.type;
	size_t before = records->all.count;
	uint64_t group_samples = source->group_reads.samples;
	if (source->events && type != PERF_RECORD_SWITCH && type != PERF_RECORD_SWITCH_CPU_WIDE)
		TRY(decode_record(&source->decoder, record->whole.at, record->header.size, -1,
				  records));
	if ((records->all.count > before && type == PERF_RECORD_SAMPLE) ||
	    source->group_reads.samples > group_samples)
		return add_samples(source, before, records);
	if (records->all.count > before && !is_plausible(&records->all.items[before]))
		drop_last(records);
	if (records->all.count > before)
		return adapt(source, record->header, records);
	source->skipped[type < PERF_RECORD_KINDS ? type : PERF_RECORD_KINDS]++;
	return NULL;
}

/*
 * perf reads build ids by path when it ends. On the machine that recorded, we can detect that the
 * file had been replaced since it was mapped.
 */
static bool was_replaced(const struct perf_source *source, const struct record *record)
{
	struct utsname system;
	struct stat status;
	const struct mapped_file *map = record->map;
	if (!*map->build_id.text || uname(&system) ||
	    !same_text(source->file.header.host, system.nodename) || stat(record->text, &status) ||
	    status.st_dev != map->device || status.st_ino == map->inode ||
	    timespec_nanoseconds(status.st_ctim) > source->written)
		return false;
	int fd CLEANUP(close) = open_regular(record->text);
	return !strcmp(binary_read_build_id(fd).text, map->build_id.text);
}

/* Last of all, since in a pipe an id follows its mapping. */
static void add_build_ids(const struct perf_source *source, struct record_batch *records)
{
	const struct perf_header *header = &source->file.header;
	vector_for_each(record, &records->all) {
		if (record->type != RECORD_MAP || *record->map->build_id.text)
			continue;
		bool is_vdso32 =
			!strcmp(record->text, "[vdso]") && record->map->start <= UINT32_MAX;
		record->map->build_id =
			perf_header_build_id(header, is_vdso32 ? "[vdso32]" : record->text);
		if (was_replaced(source, record))
			record->map->build_id = (struct build_id){0};
	}
}

struct error *perf_source_read(struct perf_source *source, struct record_batch *records)
{
	records->stack_bytes = 0;
	while (!source->samples || (records->all.count < MAX_BATCH_RECORDS &&
				    records->stack_bytes < MAX_BATCH_STACK_BYTES)) {
		struct perf_record record;
		TRY(perf_file_next(&source->file, &record));
		source->ended = !record.header.size;
		if (source->ended || (record.header.type == TOOL_FINISHED_ROUND && source->samples))
			break;
		if (record.header.type != TOOL_FINISHED_ROUND)
			TRY(add_record(source, &record, records));
	}
	add_build_ids(source, records);
	group_reads_end_pass(&source->group_reads);
	/*
	 * PERF_RECORD_FINISHED_ROUND ends one pass over perf's rings; the next may overlap it in
	 * time.
	 */
	records->horizon = source->newest_before;
	source->newest_before = source->newest;
	return NULL;
}

struct error *perf_source_list_skipped(const struct perf_source *source, struct text *list)
{
	/* By number, as the kernel's headers may be older than the file. */
	static const char *const names[PERF_RECORD_KINDS + 1] = {
		[1] = "malformed MMAP",
		[3] = "malformed COMM",
		[8] = "READ",
		[9] = "malformed SAMPLE",
		[10] = "malformed MMAP2",
		[11] = "AUX",
		[12] = "ITRACE_START",
		[14] = "SWITCH",
		[15] = "SWITCH_CPU_WIDE",
		[16] = "NAMESPACES",
		[18] = "BPF_EVENT",
		[20] = "TEXT_POKE",
		[21] = "AUX_OUTPUT_HW_ID",
		[22] = "CALLCHAIN_DEFERRED",
		[70] = "AUXTRACE_INFO",
		[71] = "AUXTRACE",
		[72] = "AUXTRACE_ERROR",
		[75] = "STAT_CONFIG",
		[76] = "STAT",
		[77] = "STAT_ROUND",
		[PERF_RECORD_KINDS] = "of unknown types",
	};
	for (unsigned kind = 0; kind <= PERF_RECORD_KINDS; kind++) {
		if (!source->skipped[kind])
			continue;
		text_add_item(list, ", ", group_digits(source->skipped[kind]).text);
		if (names[kind])
			text_add(list, " %s", names[kind]);
		else
			text_add(list, " of type %u", kind);
	}
	return text_check(list);
}
