#include "daemon/import/perf_file.h"

#include <byteswap.h>
#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/base/md5.h"
#include "lib/symbols/elf/decompress.h"

#define MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" on a little-endian machine */
#define CUT_SHORT "is cut short"
#define DAMAGED "is damaged"

enum {
	BUFFER_SIZE = UINT16_MAX + 1,
	FEATURE_WORDS = 4,
	MAX_SECTION_SIZE = 64 << 20
};

struct section {
	uint64_t offset, size;
};

/* The whole header of the pipe form (perf_pipe_file_header). */
struct opening {
	uint64_t magic, header_size;
};

struct layout {
	uint64_t attr_size;
	struct section attrs, data, event_types;
	uint64_t features[FEATURE_WORDS];
};

static bool read_on(struct perf_file *file, void *bytes, size_t size)
{
	size_t got = fread(bytes, 1, size, file->stream);
	file->position += got;
	return got == size;
}

static bool read_at(struct perf_file *file, struct section section, void *bytes)
{
	if (section.offset > file->size || fseeko(file->stream, (off_t)section.offset, SEEK_SET))
		return false;
	file->position = section.offset;
	return read_on(file, bytes, section.size);
}

/* The cursor is `failed` if the file does not hold the section. */
static struct error *load(struct perf_file *file, struct section section, unsigned char **bytes,
			  struct cursor *content)
{
	*content = (struct cursor){.failed = true};
	if (section.size > file->size || section.size > MAX_SECTION_SIZE)
		return NULL;
	TRY_ALLOC(*bytes = malloc(section.size + 1));
	if (read_at(file, section, *bytes))
		*content = cursor_over(*bytes, section.size);
	return NULL;
}

static struct error *read_attrs(struct perf_file *file, const struct layout *layout)
{
	unsigned char *bytes CLEANUP(free) = NULL;
	struct cursor attrs;
	TRY(load(file, layout->attrs, &bytes, &attrs));
	while (cursor_left(&attrs)) {
		uint64_t size = layout->attr_size - sizeof(struct section);
		const void *attr = cursor_bytes(&attrs, size);
		struct section section;
		section.offset = cursor_u64(&attrs);
		section.size = cursor_u64(&attrs);
		unsigned char *id_bytes CLEANUP(free) = NULL;
		struct cursor ids;
		TRY(load(file, section, &id_bytes, &ids));
		attrs.failed |= ids.failed;
		if (attrs.failed)
			break;
		TRY(perf_header_add_attr(&file->header, cursor_over(attr, size), ids));
	}
	return attrs.failed ? error_new("its list of events is cut short or damaged") : NULL;
}

/* After the data comes a perf_file_section (offset, size) for each feature bit that is set. */
static struct error *read_features(struct perf_file *file, const struct layout *layout)
{
	struct section entry = {file->data_end, sizeof(struct section)};
	for (unsigned feature = 0; feature < 64 * FEATURE_WORDS; feature++) {
		if (!(layout->features[feature / 64] >> feature % 64 & 1))
			continue;
		struct section section;
		unsigned char *bytes CLEANUP(free) = NULL;
		struct cursor body = {.failed = true};
		if (read_at(file, entry, &section))
			TRY(load(file, section, &bytes, &body));
		if (body.failed) {
			file->damage = CUT_SHORT;
			break;
		}
		TRY(perf_header_add_feature(&file->header, feature, body));
		entry.offset += entry.size;
	}
	return NULL;
}

static void measure(struct perf_file *file)
{
	if (fseeko(file->stream, 0, SEEK_END))
		return;
	file->size = (uint64_t)ftello(file->stream);
	rewind(file->stream);
}

/* The build ids are at the end, and are needed first. */
static struct error *copy_from_pipe(struct perf_file *file, const struct opening *opening)
{
	file->copy = tmpfile();
	bool good = file->copy && fwrite(opening, sizeof(*opening), 1, file->copy);
	for (size_t size; good && (size = fread(file->buffer, 1, BUFFER_SIZE, file->stream));)
		good = fwrite(file->buffer, size, 1, file->copy);
	if (!good || ferror(file->stream) || fflush(file->copy))
		return error_os(errno, "cannot copy it to a temporary file");
	file->stream = file->copy;
	measure(file);
	return NULL;
}

static struct error *read_layout(struct perf_file *file)
{
	struct layout layout;
	if (!read_at(file, (struct section){sizeof(struct opening), sizeof(layout)}, &layout))
		return error_new("it ends within its header");
	TRY(read_attrs(file, &layout));
	/* perf writes the data's size and the features last of all. */
	if (!layout.data.size) {
		file->damage = "was never finished by perf";
	} else {
		file->data_end = layout.data.offset + layout.data.size;
		TRY(read_features(file, &layout));
	}
	if (!read_at(file, (struct section){layout.data.offset, 0}, file->buffer))
		return error_new("it ends before its first record");
	return NULL;
}

static struct error *check_read(const struct perf_file *file)
{
	return ferror(file->stream) ? error_os(errno, "cannot read it") : NULL;
}

struct error *perf_file_open(struct perf_file *file, FILE *stream)
{
	*file = (struct perf_file){.stream = stream, .data_end = UINT64_MAX};
	perf_header_init(&file->header);
	TRY_ALLOC(file->buffer = malloc(BUFFER_SIZE));
	measure(file);
	struct opening opening = {0};
	bool is_whole = read_on(file, &opening, sizeof(opening));
	TRY(check_read(file));
	if (!file->position)
		return error_new("it is empty");
	if (opening.magic == bswap_64(MAGIC))
		return error_new("it was recorded on a machine of the other byte order; import it "
				 "on one like that");
	if (is_compressed(&opening, sizeof(opening)))
		return error_new(
			"it is compressed; unpack it first, or pipe it in from zcat, xzcat or zstdcat");
	if (opening.magic != MAGIC)
		return error_new("it is not a recording made by 'perf record'");
	if (is_whole && opening.header_size == sizeof(opening))
		return NULL;
	if (!file->size)
		TRY(copy_from_pipe(file, &opening));
	return read_layout(file);
}

static struct cursor stop(struct perf_file *file, const char *damage)
{
	if (!file->damage)
		file->damage = damage;
	file->data_end = 0;
	file->is_unpacking = false;
	return (struct cursor){0};
}

static struct cursor read_record(struct perf_file *file)
{
	if (file->is_unpacking) {
		struct cursor inner = perf_unpacker_next(file->unpacker);
		if (inner.failed)
			return stop(file, DAMAGED);
		if (cursor_left(&inner))
			return inner;
		file->is_unpacking = false;
	}
	uint64_t start = file->position;
	struct perf_event_header header;
	if (start >= file->data_end || !read_on(file, &header, sizeof(header))) {
		bool is_end = file->position == start &&
			      (start >= file->data_end || file->data_end == UINT64_MAX) &&
			      !perf_unpacker_is_within_record(file->unpacker);
		return stop(file, is_end ? NULL : CUT_SHORT);
	}
	if (header.size < sizeof(header))
		return stop(file, DAMAGED);
	memcpy(file->buffer, &header, sizeof(header));
	if (!read_on(file, file->buffer + sizeof(header), header.size - sizeof(header)))
		return stop(file, CUT_SHORT);
	return cursor_over(file->buffer, header.size);
}

/* Reads the bytes that follow a record outside its size. `kept` may be NULL. */
static void read_payload(struct perf_file *file, uint64_t size, struct text *kept)
{
	char bytes[4096];
	for (size_t part; size; size -= part) {
		part = size < sizeof(bytes) ? size : sizeof(bytes);
		if (!read_on(file, bytes, part)) {
			stop(file, CUT_SHORT);
			return;
		}
		if (kept && kept->length < MAX_SECTION_SIZE)
			text_add_bytes(kept, bytes, part);
	}
}

static struct error *take_attr(struct perf_file *file, struct cursor body)
{
	struct cursor ids = body;
	cursor_u32(&body);
	uint32_t size = cursor_u32(&body);
	const unsigned char *attr = cursor_bytes(&ids, size);
	return perf_header_add_attr(&file->header,
				    cursor_over(attr ? attr : ids.at, attr ? size : 0), ids);
}

static struct error *take_packed(struct perf_file *file, struct perf_record *record)
{
	struct cursor packed = record->body;
	/* PERF_RECORD_COMPRESSED2 is padded, and so carries its true size. */
	uint64_t size = record->header.type == TOOL_COMPRESSED2 ? cursor_u64(&packed)
								: cursor_left(&packed);
	const void *bytes = cursor_bytes(&packed, size);
	if (!bytes || file->is_unpacking) {
		stop(file, DAMAGED);
		return NULL;
	}
	TRY(perf_unpacker_feed(&file->unpacker, cursor_over(bytes, size)));
	file->is_unpacking = true;
	return NULL;
}

static struct error *take_if_ours(struct perf_file *file, struct perf_record *record, bool *taken)
{
	struct cursor body = record->body;
	*taken = true;
	switch (record->header.type) {
	case TOOL_ATTR:
		return take_attr(file, body);
	case TOOL_FEATURE: {
		uint64_t feature = cursor_u64(&body);
		return perf_header_add_feature(&file->header, feature, body);
	}
	case TOOL_BUILD_ID:
		return perf_header_add_build_id(&file->header, &record->whole);
	case TOOL_EVENT_UPDATE:
		return perf_header_update_event(&file->header, body);
	case TOOL_COMPRESSED:
	case TOOL_COMPRESSED2:
		return take_packed(file, record);
	case TOOL_TRACING_DATA:
		read_payload(file, cursor_u32(&body), &file->header.tracing_data);
		return text_check(&file->header.tracing_data);
	case TOOL_AUXTRACE:
		read_payload(file, cursor_u64(&body), NULL);
		break;
	default:
		break;
	}
	*taken = false;
	return NULL;
}

static struct error *find_next(struct perf_file *file, struct perf_record *record)
{
	for (bool taken = true; taken;) {
		struct cursor bytes = read_record(file);
		*record = (struct perf_record){.whole = bytes, .body = bytes};
		if (!bytes.at)
			return check_read(file);
		memcpy(&record->header, bytes.at, sizeof(record->header));
		cursor_bytes(&record->body, sizeof(record->header));
		TRY(take_if_ours(file, record, &taken));
	}
	return NULL;
}

void perf_file_deinit(struct perf_file *file)
{
	if (file->copy)
		fclose(file->copy);
	perf_unpacker_destroy(file->unpacker);
	free(file->buffer);
	perf_header_deinit(&file->header);
}

static void add_to_digest(struct perf_file *file, const struct perf_record *record)
{
	struct path both = path_format("%" PRIx64 "%s", file->digest,
				       md5_of(record->whole.at, record->header.size).text);
	/* 60 bits, because SQLite's integers are signed. */
	file->digest = strtoull(
		path_format("%.15s", md5_of(both.text, strlen(both.text)).text).text, NULL, 16);
	file->has_sample = record->header.type == PERF_RECORD_SAMPLE;
}

struct error *perf_file_next(struct perf_file *file, struct perf_record *record)
{
	TRY(find_next(file, record));
	if (!file->has_sample && record->header.size && record->header.type < TOOL_ATTR)
		add_to_digest(file, record);
	return NULL;
}
